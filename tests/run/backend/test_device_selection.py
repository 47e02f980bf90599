"""The choice of device and matrix precision for a run."""

import jax
import numpy as np
import pytest

from nelib.core import device
from nelib.experiments.catalog import EXPERIMENTS
from nelib.experiments.plans import plan
from nelib.run.backend import device_selection


@pytest.mark.parametrize(
    ("name", "size", "expected"),
    [
        ("cartpole-es", "quick", True),
        ("cartpole-dqn", "quick", True),
        ("xor-neat", "quick", True),
        ("cheetah-es", "quick", True),
        ("cartpole-es", "paper", False),
        ("mnist-es", "quick", False),
        ("atari-deep-ga", "quick", False),
        ("wide-low-rank", "quick", False),
        ("mjx-es", "quick", False),
    ],
)
def test_is_faster_on_cpu_only_for_small_jobs(name, size, expected):
    assert device_selection.is_faster_on_cpu(plan(name, size).method, cores=2) == expected


@pytest.mark.slow
def test_select_platform_handles_every_experiment_with_gpu(monkeypatch):
    methods = [plan(name).method for name in EXPERIMENTS]
    monkeypatch.setattr(device, "is_on_cpu", lambda: False)
    assert {device_selection.select_platform(method) for method in methods} == {"cpu", None}


def test_run_stays_on_selected_device_with_same_result():
    small_plan, second_device = plan("cliff-q", changes={"generations": 1}), jax.devices()[1]
    with jax.default_device(second_device):
        run = small_plan.start()
    state = run.train(generations=1).progress.state
    assert state.key.devices() == {second_device}
    np.testing.assert_array_equal(run.champion, small_plan.run().champion)


def test_gpu_matmul_precision_is_highest_unless_selected(monkeypatch):
    run = plan("cliff-q").start()
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    with run.compute_context():
        assert "HIGHEST" in jax.jit(lambda x: x @ x).lower(np.eye(2)).as_text()
    with jax.default_matmul_precision("default"), run.compute_context():
        assert "HIGHEST" not in jax.jit(lambda x: x @ x).lower(np.eye(2)).as_text()
