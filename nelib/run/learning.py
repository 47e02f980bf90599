"""The reinforcement-learning loop: collect transitions in parallel environments, then update the learner."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import HostTask, Learner, PyTree, Report, Task, Transition
from nelib.core.settings import Positive, settings
from nelib.nets import Policy
from nelib.run import vector_env
from nelib.run.backend.compilation import compile_function
from nelib.run.evaluators import Episodes

# Enough steps to amortise the return to Python, and few enough for a smooth learning curve.
STEPS_PER_ITERATION = 1000


class LearningState(NamedTuple):
    """The training state of `Learning`."""

    key: Array  # the random key of the next iteration
    learner: PyTree  # the learner's state
    envs: vector_env.VectorEnvState  # the training environments
    running_returns: Array  # (num_envs,) sum of the rewards in each current episode
    returns: Array  # (num_envs,) return of the last completed episode, or NaN before the first


@settings
class Learning:
    """A method that trains a reinforcement-learning algorithm on a task."""

    learner: Learner  # the algorithm, such as DQN or PPO
    task: Task | HostTask  # the task for training and testing
    # Multiplies the learner's rewards, but not the reported returns. Networks fit values near 1 most easily.
    reward_scale: Positive = 1.0

    def __post_init__(self) -> None:
        Episodes(self.agent, self.task)  # checks the inputs and actions

    @property
    def agent(self) -> Policy:
        """The greedy policy of the learner's network, which tests use."""
        return Policy(self.learner.network, self.learner.actions)

    @property
    def updates_per_iteration(self) -> int:
        """The number of updates in one call of the compiled program."""
        return max(1, STEPS_PER_ITERATION // (self.learner.num_envs * self.learner.unroll_length))

    def init(self, key: Array) -> LearningState:
        """Return the initial learner and environments, sampled with `key`."""
        key, learner_key, env_key = jax.random.split(key, 3)
        num_envs = self.learner.num_envs
        envs = vector_env.reset_envs(self.task, jax.random.split(env_key, num_envs))
        learner_state = self.learner.init(learner_key)
        return LearningState(key, learner_state, envs, jnp.zeros(num_envs), jnp.full(num_envs, jnp.nan))

    def step(self, state: LearningState, keys: Array) -> tuple[LearningState, Transition]:
        """Step every environment of `state` once, and return the next state and the transitions.

        `keys` holds one key for the resets, followed by one for the action in each environment.
        """
        timestep = state.envs.timestep
        select_actions = jax.vmap(self.learner.act, in_axes=(0, None, 0))
        raw_actions, actions = select_actions(keys[1:], state.learner, timestep.observation)
        envs = vector_env.step_envs(self.task, state.envs, actions)
        running_returns = state.running_returns + envs.timestep.reward
        state = state._replace(
            envs=vector_env.reset_done_envs(self.task, keys[0], envs),
            running_returns=jnp.where(envs.timestep.done, 0, running_returns),
            returns=jnp.where(envs.timestep.done, running_returns, state.returns),
        )
        transitions = vector_env.create_transition(timestep, raw_actions, envs.timestep)
        return state, transitions._replace(reward=self.reward_scale * transitions.reward)

    def run_iteration(self, state: LearningState) -> tuple[LearningState, Array]:
        """Return `state` after `updates_per_iteration` updates, and the mean of the latest returns."""
        learner, update_count = self.learner, self.updates_per_iteration

        def collect_and_update(state: LearningState, keys: tuple[Array, Array]) -> tuple[LearningState, None]:
            step_keys, update_key = keys
            state, transitions = jax.lax.scan(self.step, state, step_keys)
            return state._replace(learner=learner.update(update_key, state.learner, transitions)), None

        key, step_key, update_key = jax.random.split(state.key, 3)
        step_keys = jax.random.split(step_key, (update_count, learner.unroll_length, learner.num_envs + 1))
        vector_env.restore_envs(self.task, state.envs)
        update_keys = jax.random.split(update_key, update_count)
        state, _ = jax.lax.scan(collect_and_update, state, (step_keys, update_keys))
        return state._replace(key=key), jnp.nanmean(state.returns)

    def iterate(self, state: LearningState) -> Iterator[tuple[LearningState, Report]]:
        """Yield each successor of `state` and the report of its iteration, indefinitely."""
        run_iteration = compile_function(Learning.run_iteration, self)
        step_count = self.updates_per_iteration * self.learner.unroll_length * self.learner.num_envs
        while True:
            state, mean_return = run_iteration(state)
            yield state, Report(step_count, float(mean_return))

    def champion(self, state: LearningState) -> Array:
        """Return the network parameters in `state`, flattened into a genome of `agent`."""
        return self.agent.encode(self.learner.best(state.learner))

    def test(self, key: Array, state: LearningState) -> Array:
        """Return the returns of the greedy policy of `state` on test episodes sampled with `key`."""
        return Episodes(self.agent, self.task).test(key, self.champion(state))
