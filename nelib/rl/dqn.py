"""Deep Q-networks (DQN; Mnih et al. 2015), with the double-Q target of van Hasselt et al. (2016)."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import jax.numpy as jnp
import optax
from jax import Array

from nelib.core import Actions, Discrete, FeedForward, PyTree, Transition
from nelib.core.actions import check_action_type, gather_by_action
from nelib.core.settings import Count, Fraction, Positive, Size, settings
from nelib.rl.optimizer import (
    TrainState,
    apply_adam_step,
    check_feedforward_outputs,
    create_train_state,
    decay_learning_rate,
)
from nelib.rl.replay import ReplayBuffer, add_transitions, create_buffer, sample_transitions
from nelib.rl.returns import compute_td_target, sample_epsilon_greedy


class DQNState(NamedTuple):
    """The state of `DQN`."""

    online: TrainState  # of the Q-network that is trained
    target_params: PyTree  # of the target network: an exponential moving average of the online parameters
    replay: ReplayBuffer


@settings
class DQN:
    """Learns the action values Q(s, a) from a replay buffer, and acts ε-greedily."""

    network: FeedForward  # the Q-network, with one output per action
    actions: Actions  # the task's action space, which must be Discrete
    learning_rate: Positive = 2e-3  # the initial Adam step size
    half_life: Positive = 100_000.0  # environment steps in which the learning rate halves
    gamma: Fraction = 0.99  # the discount factor
    tau: Fraction = 0.02  # the step size of the target network's moving average
    epsilon: Fraction = 0.05  # the final probability of a random action (CleanRL's end_e)
    exploration: Positive = 20_000.0  # ε falls linearly from 1, by 1 / exploration per environment step
    batch_size: Annotated[Count, Size.BATCH] = 64  # transitions sampled for each update
    buffer_size: Count = 100_000  # transitions that the replay buffer holds
    num_envs: Annotated[Count, Size.NUM_ENVS] = 8  # parallel environments; one update follows each step
    # (transitions, V(s'), γ) -> the regression targets
    target: Callable[[Transition, Array, float], Array] = compute_td_target

    unroll_length = 1

    def __post_init__(self) -> None:
        check_action_type(self.actions, Discrete, "DQN")
        check_feedforward_outputs(self.network, self.actions.size, "Q-network")

    def init(self, key: Array) -> DQNState:
        """Return the initial state, with weights drawn from `key` and an empty buffer."""
        params = self.network.init(key)
        return DQNState(
            create_train_state(params),
            params,
            create_buffer(self.buffer_size, self.network.inputs, jnp.int32(0)),
        )

    def act(self, key: Array, state: DQNState, observation: Array) -> tuple[Array, Array]:
        """Return an ε-greedy action for `observation` twice: to store, and to execute."""
        epsilon = jnp.maximum(self.epsilon, 1 - state.replay.added_count / self.exploration)
        action = sample_epsilon_greedy(key, self.network(state.online.params, observation), epsilon)
        return action, action

    def update(self, key: Array, state: DQNState, transitions: Transition) -> DQNState:
        """Store `transitions`, then regress Q(s, a) toward its TD target on a minibatch drawn with `key`."""
        buffer = add_transitions(state.replay, transitions)
        minibatch = sample_transitions(key, buffer, self.batch_size)
        s, a, next_s = minibatch.observation, minibatch.action, minibatch.next_observation
        # Double Q-learning limits overestimation: one network selects the action, and the other values it.
        next_a = jnp.argmax(self.network(state.online.params, next_s), axis=-1)
        next_value = gather_by_action(self.network(state.target_params, next_s), next_a)
        y = self.target(minibatch, next_value, self.gamma)

        def compute_loss(params: PyTree) -> Array:
            return jnp.mean((gather_by_action(self.network(params, s), a) - y) ** 2)

        online = apply_adam_step(
            state.online,
            compute_loss,
            decay_learning_rate(self.learning_rate, buffer.added_count, self.half_life),
        )
        return DQNState(
            online, optax.incremental_update(online.params, state.target_params, self.tau), buffer
        )

    def best(self, state: DQNState) -> PyTree:
        """Return the target parameters in `state`, whose policy is more stable than the online one."""
        return state.target_params
