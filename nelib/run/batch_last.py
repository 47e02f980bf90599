"""Rollouts of many small networks, with the population as the last axis of every array.

`vmap` puts the population first, so a CPU vectorises over a network's ten or so neurons. With the population
last, each SIMD instruction serves several networks. An agent opts in with `supports_batch_last = True`.
"""

from functools import partial
from math import ceil

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Agent, PyTree, Task
from nelib.core.device import is_on_cpu
from nelib.core.traits import get_traits
from nelib.run.backend.sharding import get_population_size, pad_population
from nelib.run.rollout import RolloutState, step_until_done
from nelib.run.vector_env import step_task

MAX_GROUP_SIZE = 256  # individuals that a CPU runs together


def _run_episode(agent: Agent, params: PyTree, size: int, task: Task, key: Array) -> tuple[Array, Array]:
    """Return the returns and step counts of the `size` individuals in `params`, in the episode of `key`."""
    env_key, agent_key = jax.random.split(key)
    state_axis = None if get_traits(task).is_scripted else -1  # all individuals share a scripted task's state
    step_tasks = jax.vmap(partial(step_task, task), (state_axis, -1, -1, -1), (state_axis, -1))

    def step(state: RolloutState) -> RolloutState:
        task_state, timestep = state.envs
        memory, action = agent.step(params, state.memory, timestep)
        step_counts = state.step_counts + state.is_running
        task_state, timestep = step_tasks(task_state, timestep, action, step_counts)
        returns = state.returns + jnp.where(state.is_running, timestep.reward, 0)
        is_running = state.is_running & ~timestep.done
        return RolloutState((task_state, timestep), memory, returns, step_counts, is_running)

    envs = jax.vmap(lambda: task.reset(env_key), out_axes=(state_axis, -1), axis_size=size)()
    memory = jax.vmap(agent.start, (None, -1), -1)(agent_key, params)
    state = RolloutState(envs, memory, jnp.zeros(size), jnp.zeros(size, int), jnp.ones(size, bool))
    state = step_until_done(task, step, state)
    return state.returns, state.step_counts


def run_batch_last_episodes(
    agent: Agent, tasks: Task, keys: Array, population: PyTree
) -> tuple[Array, Array]:
    """Run `agent` with each genome of `population` for one episode of each of the stacked `tasks`.

    `keys` has one key per task. Returns the returns and the step counts, each of shape (individuals, tasks).
    """
    size = get_population_size(population)
    group_size = ceil(size / ceil(size / MAX_GROUP_SIZE)) if is_on_cpu() else size
    padded = pad_population(population, group_size)
    groups = jax.tree.map(lambda x: x.reshape(-1, group_size, *x.shape[1:]), padded)

    def run_group(genomes: PyTree) -> tuple[Array, Array]:
        params = jax.vmap(agent.develop, out_axes=-1)(genomes)
        return jax.lax.map(lambda pair: _run_episode(agent, params, group_size, *pair), (tasks, keys))

    results = jax.lax.map(run_group, groups)  # each (groups, tasks, group_size)
    returns, step_counts = (jnp.moveaxis(x, 1, 2).reshape(-1, len(keys))[:size] for x in results)
    return returns, step_counts
