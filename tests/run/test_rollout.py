"""Population rollouts, against a Python loop."""

import jax
import numpy as np
from probes import KEY, create_policy

from nelib.run import rollout, run_episodes
from nelib.tasks import CartPole


def sample_population(agent, size):
    return 10 * jax.vmap(agent.init)(jax.random.split(KEY, size))


def test_run_episodes_matches_python_loop_for_any_group_size(monkeypatch):
    task = CartPole(horizon=30)
    agent = create_policy(task)
    genomes, step, step_agent = sample_population(agent, 7), jax.jit(task.step), jax.jit(agent.step)

    def run_python_loop(genome, key):
        params, (state, timestep), episode_return = (
            agent.develop(genome),
            task.reset(jax.random.split(key)[0]),
            0,
        )
        while episode_return < task.horizon and not timestep.terminated:
            state, timestep = step(state, step_agent(params, agent.start(key, params), timestep)[1])
            episode_return += int(timestep.reward)
        return episode_return

    expected = [[run_python_loop(genome, key) for key in jax.random.split(KEY, 2)] for genome in genomes]
    assert len(np.unique(expected)) > 3
    for max_num_envs in (6, 1000):
        monkeypatch.setattr(rollout, "MAX_CPU_GROUP_ENVS", max_num_envs)
        returns, steps = run_episodes(agent, task, KEY, genomes, 2)
        assert returns.tolist() == steps.tolist() == expected
