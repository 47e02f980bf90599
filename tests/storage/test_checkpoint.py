"""Saving, loading and resuming runs, including corrupt files, failed writes and competing runs."""

import errno
import json
import os
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from probes import assert_same_run, create_small_evolution, run_gym_episode

import nelib
from nelib.core.errors import NelibError
from nelib.experiments.plans import plan
from nelib.run import Run
from nelib.run.budget import Budget
from nelib.search import OpenES

METHODS = {
    "es": ("cartpole-es", {}),
    "ga, recurrent and stochastic": ("cartpole-ga", {"network": "rnn", "stochastic": True}),
    "cma": ("cartpole-cma", {}),
    "neat": ("cartpole-neat", {"population": 20, "add_node": 0.3}),
    "dqn": ("cartpole-dqn", {}),
    "ppo": ("pendulum-ppo", {}),
}


@pytest.fixture
def run_directory(tmp_path):
    Run(create_small_evolution(), 0, tmp_path / "run").train(3)
    return tmp_path / "run"


def read_files(run_directory):
    return {path.name: path.read_bytes() for path in run_directory.iterdir()}


@pytest.mark.parametrize("name", METHODS)
def test_interrupted_run_resumes_to_same_result_and_curve(name, tmp_path):
    experiment, changes = METHODS[name]
    method = plan(experiment, "quick", changes).method
    training = Run(method, 5, tmp_path).iterate_training(Budget(generations=8))
    for _ in range(3):
        next(training)
    with pytest.raises(KeyboardInterrupt):
        training.throw(KeyboardInterrupt)
    unfinished = nelib.load_run(tmp_path)
    assert (unfinished.generations, unfinished.score) == (3, None)
    resumed, uninterrupted = Run(method, 5, tmp_path).train(8), Run(method, 5).train(8)
    assert_same_run(resumed, uninterrupted)
    assert_same_run(nelib.load_run(tmp_path), uninterrupted)
    np.testing.assert_array_equal(resumed.curve[::4], uninterrupted.curve[::4])


@pytest.mark.parametrize(
    ("create_run", "message"),
    [
        (
            lambda run_directory: Run(create_small_evolution(), 0, run_directory, resume=False),
            "already holds a run",
        ),
        (lambda run_directory: Run(create_small_evolution(), 1, run_directory), "seed was 0, now 1"),
        (
            lambda run_directory: Run(create_small_evolution(search=OpenES(10, sigma=0.2)), 0, run_directory),
            "sigma was 0.1, now 0.2",
        ),
    ],
)
def test_run_refuses_to_overwrite_other_run(run_directory, create_run, message):
    original_files = read_files(run_directory)
    with pytest.raises(NelibError, match=message):
        create_run(run_directory).train(5)
    assert read_files(run_directory) == original_files


@pytest.mark.parametrize("seed", [0, 1])
def test_run_refuses_directory_claimed_after_its_creation(tmp_path, seed):
    earlier_run = Run(create_small_evolution(), seed, tmp_path)
    Run(create_small_evolution(), 0, tmp_path).train(5)
    original_files = read_files(tmp_path)
    with pytest.raises(NelibError, match="already holds a run"):
        earlier_run.train(2)
    assert read_files(tmp_path) == original_files


def test_run_starts_when_config_file_is_empty(tmp_path):
    (tmp_path / "run.json").touch()
    assert Run(create_small_evolution(), 0, tmp_path).train(2).result.generations == 2


def flip_bit(content):
    offset = content.index(b"champion.0.npy") + 200
    return content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1 :]


@pytest.mark.parametrize(
    ("name", "corrupt"),
    [
        ("checkpoint.npz", lambda content: content[: len(content) // 2]),
        ("checkpoint.npz", lambda content: b""),
        ("checkpoint.npz", flip_bit),
        ("run.json", lambda content: content[:50]),
        ("run.json", lambda content: b"[]"),
        ("run.json", lambda content: b'{"format": 1}'),
    ],
)
def test_corrupt_file_is_reported_and_unchanged(run_directory, name, corrupt):
    (run_directory / name).write_bytes(corrupt((run_directory / name).read_bytes()))
    original_files = read_files(run_directory)
    for open_run in (
        nelib.load_run,
        lambda run_directory: Run(create_small_evolution(), 0, run_directory).train(5),
    ):
        with pytest.raises(NelibError, match=f"{name} is damaged"):
            open_run(run_directory)
    assert read_files(run_directory) == original_files


def test_load_run_rejects_pickled_array(run_directory):
    np.savez(run_directory / "checkpoint.npz", curve=np.array([{}], object))
    with pytest.raises(NelibError, match="damaged"):
        nelib.load_run(run_directory)


def test_load_run_reports_newer_format_and_missing_run(run_directory):
    (run_directory / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(NelibError, match=r"format 99.*upgrade"):
        nelib.load_run(run_directory)
    with pytest.raises(NelibError, match="holds no saved run"):
        nelib.load_run(run_directory / "nowhere")


def test_format_1_run_loads_acts_and_resumes(tmp_path):
    run_directory = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run")
    result = nelib.load_run(run_directory)
    assert (result.generations, result.score, len(result.curve.steps)) == (40, 500, 29)
    assert run_gym_episode(gymnasium.make("CartPole-v1"), result.policy(), seed=0) == 500
    saved_plan = plan("cartpole-es", None, result.config["settings"])
    assert saved_plan.start(0, run_directory).train(41).steps > result.steps


@pytest.mark.slow
def test_policy_applies_training_wrappers():
    run = plan(
        "mountain-car-ga", None, {"hidden": (), "population": 128, "init_scale": 1.0, "generations": 30}
    ).run()
    env = gymnasium.make("MountainCar-v0")
    assert run.score > -150
    assert np.mean([run_gym_episode(env, run.policy(), seed) for seed in range(20)]) == pytest.approx(
        run.score, abs=15
    )
    act = plan("pendulum3-ga", None, {"generations": 1}).run().policy()
    assert act([1.0, 0.0, 0.0]).tolist() in ([-2], [0], [2])


def test_policy_starts_with_initial_memory():
    run = plan("pendulum-es", None, {"network": "rnn", "population": 2, "generations": 1}).run()
    act, observation = run.policy(), [0.0, 1.0, 2.0]
    first, second = act(observation), act(observation)
    assert first != second
    assert run.policy()(observation) == first


def test_stale_run_does_not_overwrite_newer_checkpoint(run_directory):
    stale = Run(create_small_evolution(), 0, run_directory)
    Run(create_small_evolution(), 0, run_directory).train(9)
    with pytest.raises(NelibError, match="something else has changed"):
        stale.train(4)
    assert nelib.load_run(run_directory).generations == 9


@pytest.mark.parametrize("budget", [{"generations": 2}, {"steps": 100}, {"seconds": 1e-9}])
def test_budget_below_the_runs_totals_is_refused(run_directory, budget):
    original_files = read_files(run_directory)
    with pytest.raises(NelibError, match="already used"):
        Run(create_small_evolution(), 0, run_directory).train(**budget)
    assert read_files(run_directory) == original_files


@pytest.mark.parametrize("budget", [{"generations": 2}, {"steps": 1}, {"steps": 2000}, {"seconds": 0.01}])
def test_same_budget_returns_the_same_result(tmp_path, budget):
    first = Run(create_small_evolution(), 0, tmp_path).train(**budget)
    assert_same_run(Run(create_small_evolution(), 0, tmp_path).train(**budget), first)


def test_checkpoint_of_another_run_is_refused(run_directory, tmp_path):
    Run(create_small_evolution(), 1, tmp_path / "other").train(3)
    for source in (tmp_path / "other", Path(__file__).with_name("format-1")):
        shutil.copy(source / "checkpoint.npz", run_directory)
        for open_run in (
            nelib.load_run,
            lambda run_directory: Run(create_small_evolution(), 0, run_directory),
        ):
            with pytest.raises(NelibError, match="belongs to another run"):
                open_run(run_directory)


def fail_writes(monkeypatch):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)


def test_failed_save_keeps_the_guard_against_overwriting(run_directory, monkeypatch):
    run = Run(create_small_evolution(), 0, run_directory)
    with monkeypatch.context() as patch:
        fail_writes(patch)
        with pytest.raises(NelibError, match="No space left"):
            run.train(4)
    Run(create_small_evolution(), 0, run_directory).train(9)
    with pytest.raises(NelibError, match="something else has changed"):
        run.train(5)
    assert nelib.load_run(run_directory).generations == 9


def test_run_whose_first_save_failed_saves_once_there_is_space(tmp_path, monkeypatch):
    run = Run(create_small_evolution(), 0, tmp_path)
    with monkeypatch.context() as patch:
        fail_writes(patch)
        with pytest.raises(NelibError, match=r"cannot save.*No space left"):
            run.train(1)
    run.train(2)
    assert nelib.load_run(tmp_path).generations == 2
