"""Benchmark one library on MuJoCo bodies. Prints steps, or DDPG updates, per second.

All rollouts use the same linear policies for 200 steps. Their weights are small, so no episode terminates.
"""

import json
import sys
import tempfile
from contextlib import chdir

import gymnasium
import jax
import numpy as np
from timing import measure_rate

from nelib import tasks
from nelib.core import hardware
from nelib.nets import MLP, Policy
from nelib.rl import DDPG
from nelib.run import Episodes, Learning, Run
from nelib.run.backend.compilation import compile_function
from nelib.run.backend.sharding import configure_devices, shard_evaluator
from nelib.tasks.mujoco.models import compile_model

HORIZON, UPDATE_COUNT = 200, 50


def sample_policies(body: str, population_size: int) -> np.ndarray:
    """Return linear policies, shape (population_size, inputs + 1, actions). The last row is the bias."""
    task = getattr(tasks, body)
    shape = (population_size, task.inputs + 1, task.actions.size)
    return np.random.default_rng(0).normal(0, 0.2 / task.inputs**0.5, shape).astype(np.float32)


def compute_actions(weights: np.ndarray, observations: np.ndarray) -> np.ndarray:
    return np.tanh(np.einsum("ni,nia->na", observations, weights[:, :-1]) + weights[:, -1])


def measure_nelib(body: str, population_size: int) -> float:
    configure_devices()
    task = getattr(tasks, body)(HORIZON)
    population = sample_policies(body, population_size).reshape(population_size, -1)
    evaluate_population = shard_evaluator(
        Episodes(Policy(MLP(task.inputs, (), task.actions.size), task.actions), task), True
    )
    return measure_rate(
        lambda: int(evaluate_population(jax.random.PRNGKey(0), None, population)[1].steps.sum())
    )


def measure_batch_step(body: str, population_size: int) -> float:
    """Return the rate of `Batch.step` alone, on the actions that the same policies take in Gymnasium."""
    from mujoco.batch import Batch

    envs = gymnasium.make_vec(f"{body}-v5", population_size, "sync")
    weights = sample_policies(body, population_size)
    actions = []
    observations, _ = envs.reset(seed=0)
    initial_states = [(env.unwrapped.data.qpos.copy(), env.unwrapped.data.qvel.copy()) for env in envs.envs]
    for _ in range(HORIZON):
        actions.append(compute_actions(weights, observations))
        observations = envs.step(actions[-1])[0]
    blueprint = getattr(tasks, body).model_config
    batch = Batch(compile_model(blueprint), population_size, hardware.get_core_count())
    ctrl = batch.bind("ctrl")

    def run_episodes_once() -> int:
        batch.reset()
        batch.qpos, batch.qvel = zip(*initial_states, strict=True)
        for ctrl[:] in actions:
            batch.step(None, blueprint.substeps)
        return population_size * HORIZON

    return measure_rate(run_episodes_once)


def _measure_vector_env(body: str, population_size: int, mode: str) -> float:
    envs = gymnasium.make_vec(f"{body}-v5", population_size, mode)
    weights = sample_policies(body, population_size)

    def run_episodes_once() -> int:
        observations, _ = envs.reset(seed=0)
        for _ in range(HORIZON):
            observations = envs.step(compute_actions(weights, observations))[0]
        return population_size * HORIZON

    step_rate = measure_rate(run_episodes_once)
    envs.close()
    return step_rate


def measure_gymnasium_best(body: str, population_size: int) -> float:
    """Return the best rate of Gymnasium's vector environments: synchronous, or 1 or 8 processes per core."""
    return max(
        _measure_vector_env(body, min(population_size, 32), "sync"),
        *(_measure_vector_env(body, k * hardware.get_core_count(), "async") for k in (1, 8)),
    )


def _run_updates(learner: DDPG, key: jax.Array, state: tuple) -> tuple:
    keys = jax.random.split(key, UPDATE_COUNT)
    return jax.lax.scan(lambda s, key: (learner.update_from_replay(key, s), None), state, keys)[0]


def measure_nelib_ddpg(hidden: list[int], batch_size: int) -> float:
    task = tasks.HalfCheetah()
    networks = MLP(17, hidden, 6, "relu"), MLP(23, hidden, 1, "relu")
    learner = DDPG(*networks, task.actions, batch_size=batch_size, buffer_size=2000, num_envs=50)
    state = Run(Learning(learner, task), curve=False).train(steps=2000).progress.state.learner
    updates = compile_function(_run_updates, learner)
    return measure_rate(
        lambda: UPDATE_COUNT * bool(jax.block_until_ready(updates(jax.random.PRNGKey(0), state)))
    )


def measure_sb3_ddpg(hidden: list[int], batch_size: int) -> float:
    import stable_baselines3
    import torch

    options = {"buffer_size": 2000, "learning_starts": 2000, "policy_kwargs": {"net_arch": hidden}}
    agent = stable_baselines3.DDPG("MlpPolicy", "HalfCheetah-v5", device="cpu", **options).learn(2000)
    rates = []
    for threads in {1, hardware.get_core_count()}:
        torch.set_num_threads(threads)
        rates.append(measure_rate(lambda: agent.train(UPDATE_COUNT, batch_size) or UPDATE_COUNT))
    return max(rates)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as directory,
        chdir(directory),
    ):  # Gymnasium's cheetah writes a log file
        print(globals()[f"measure_{sys.argv[1]}"](*json.loads(sys.argv[2])))
