"""Each branch that only a GPU takes, run on the CPU against the CPU's branch."""

from typing import NamedTuple

import jax
import numpy as np
import pytest

from nelib.core.actions import Actions
from nelib.nets import MLP, Policy, mlp
from nelib.run import Episodes, rollout
from nelib.run.batch_last import run_batch_last_episodes
from nelib.run.normalising import NormalisedEpisodes
from nelib.tasks import MJX, CartPole, HalfCheetah, Pendulum, Quadruped
from nelib.tasks.copying import Copy
from nelib.tasks.families import variants
from nelib.tasks.mujoco import mjx
from nelib.tasks.mujoco.models import ModelParameters, compile_model
from nelib.tasks.wells import Wells
from nelib.tasks.wrappers import Noisy

KEY = jax.random.PRNGKey(0)


class ConstantAgent(NamedTuple):
    """A batch-last agent whose genome is its network output at every step."""

    actions: Actions

    def develop(self, genome):
        return genome

    def start(self, key, params):
        return None

    def step(self, params, memory, timestep):
        return None, jax.vmap(self.actions.greedy, -1, -1)(params)


@pytest.mark.parametrize(
    "task", [CartPole(horizon=31), Pendulum(horizon=31)], ids=["terminated", "truncated"]
)
def test_rollout_in_blocks_matches_rollout_by_steps(task, monkeypatch):
    """Two blocks of 16 steps overshoot the horizon, which must not reach the scores or the moments."""
    evaluate = NormalisedEpisodes(Policy(MLP(task.inputs, (), task.actions.size), task.actions), task, 3)
    genome, moments = evaluate.init(KEY)
    population = jax.random.normal(KEY, (8, len(genome)))
    expected = jax.jit(lambda: evaluate(KEY, moments, population))()
    monkeypatch.setattr(rollout, "is_on_cpu", lambda: False)
    assert rollout.get_block_length(task) == 16
    actual = jax.jit(lambda: evaluate(KEY, moments, population))()
    np.testing.assert_array_equal(actual[1].steps, expected[1].steps)
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, rtol=1e-4, atol=1e-6), actual, expected)


@pytest.mark.parametrize("task", [Copy(longest=12), Wells(horizon=31)], ids=["scripted", "unscripted"])
def test_batch_last_rollout_in_blocks_matches_rollout_by_steps(task, monkeypatch):
    """The last block overshoots the horizon, which must not reach the returns or the step counts."""
    agent = ConstantAgent(task.actions)
    population, tasks = jax.random.normal(KEY, (6, task.actions.size)), jax.vmap(lambda: task, axis_size=2)()
    expected = jax.jit(lambda: run_batch_last_episodes(agent, tasks, jax.random.split(KEY), population))()
    monkeypatch.setattr(rollout, "is_on_cpu", lambda: False)
    monkeypatch.setattr(rollout, "MAX_BLOCK_LENGTH", 7)
    assert task.horizon % rollout.get_block_length(task)
    actual = jax.jit(lambda: run_batch_last_episodes(agent, tasks, jax.random.split(KEY), population))()
    assert np.ptp(expected[0]) > 0
    jax.tree.map(np.testing.assert_array_equal, actual, expected)


def test_unrolled_rollout_with_summed_layers_matches_cpu_rollout(monkeypatch):
    task = Pendulum(horizon=11)  # two unrolled groups of five steps, and a remainder
    evaluate = Episodes(Policy(MLP(task.inputs, (9,), 1), task.actions), task, 2)
    population = jax.random.normal(KEY, (4, len(evaluate.init(KEY)[0])))
    expected = jax.jit(lambda: evaluate(KEY, None, population)[1])()
    for module in (rollout, mlp):
        monkeypatch.setattr(module, "is_on_cpu", lambda: False)
    actual = jax.jit(lambda: evaluate(KEY, None, population)[1])()
    np.testing.assert_array_equal(actual.steps, 22)
    np.testing.assert_allclose(actual.fitness, expected.fitness, rtol=1e-4)


@pytest.mark.parametrize(("input_count", "output_count"), [(9, 1), (32, 3), (33, 3)])
def test_gpu_affine_matches_matrix_product(input_count, output_count, monkeypatch):
    monkeypatch.setattr(mlp, "is_on_cpu", lambda: False)
    rng = np.random.default_rng(0)
    w, b, x = (rng.normal(size=size) for size in ((input_count, output_count), output_count, input_count))
    np.testing.assert_allclose(jax.jit(mlp.apply_affine)(mlp.Layer(w, b), x), x @ w + b, atol=1e-5)


def test_expensive_simulators_take_no_surplus_steps(monkeypatch):
    monkeypatch.setattr(rollout, "is_on_cpu", lambda: False)
    assert rollout.get_block_length(Noisy(HalfCheetah())) == 1


def test_mjx_family_keeps_shared_settings_static():
    tasks = variants(MJX(Quadruped(payload=0.5)), motors=np.array([0.25, 0.75]))
    np.testing.assert_array_equal(jax.tree.leaves(tasks), [[0.25, 0.75]])
    assert tasks.task.payload == 0.5


def test_mjx_model_from_traced_parameters_matches_compiled_model():
    config, parameters = Quadruped.model_config, ModelParameters(0.5, 0.125, 0.25, 0.75, 1, 0.5)
    packed_fields = jax.jit(lambda parameters: mjx._fetch_fields(config, parameters))(parameters)
    actual, expected = mjx._build_model(config, parameters, packed_fields), compile_model(config, parameters)
    for path, leaf in jax.tree.leaves_with_path(actual):
        name = path[0].name
        if hasattr(expected, name) and len(path) == 1 and not name.startswith(("cam_", "light_")):
            np.testing.assert_allclose(np.ravel(leaf), np.ravel(getattr(expected, name)), 1e-6, err_msg=name)


@pytest.mark.slow
def test_mjx_family_with_gpu_solver_limits_matches_mujoco(monkeypatch):
    monkeypatch.setattr(mjx, "is_on_cpu", lambda: False)
    actions = np.random.default_rng(0).uniform(-1, 1, (8, 8)).astype(np.float32)
    settings = {"length": [1, 0.25], "payload": [0, 0.3], "motors": [0.2, 0.3], "friction": [1, 0.6]}

    def simulate_positions(task):
        return jax.lax.scan(task.step, task.reset(KEY)[0], actions)[1].observation[:, :13]

    actual, expected = (
        jax.jit(jax.vmap(simulate_positions))(variants(task, **{k: np.array(v) for k, v in settings.items()}))
        for task in (MJX(Quadruped()), Quadruped())
    )
    assert np.abs(expected[0] - expected[1]).max() > 0.1
    np.testing.assert_allclose(actual, expected, atol=2e-3)
