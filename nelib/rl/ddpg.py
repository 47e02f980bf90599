"""Deep deterministic policy gradient (DDPG; Lillicrap et al. 2016), for continuous actions."""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from nelib.core import Box, FeedForward, NelibError, PyTree, Transition
from nelib.core.actions import check_action_type
from nelib.core.settings import Count, Fraction, NonNegative, NonNegativeInt, Positive, Size, settings
from nelib.rl.optimizer import TrainState, apply_adam_step, check_feedforward_outputs, create_train_state
from nelib.rl.replay import ReplayBuffer, add_transitions, create_buffer, sample_transitions
from nelib.rl.returns import compute_td_target


class DDPGState(NamedTuple):
    """The state of `DDPG`."""

    actor: TrainState
    critic: TrainState
    target_params: tuple[PyTree, PyTree]  # of the target actor and critic: exponential moving averages
    replay: ReplayBuffer


@settings
class DDPG:
    """A critic learns Q(s, a) from a replay buffer, and a deterministic actor π maximises Q(s, π(s)).

    The networks and the buffer use actions scaled to [-1, 1].
    """

    network: FeedForward  # the actor
    critic: FeedForward  # maps an observation, concatenated with an action, to Q(s, a)
    actions: Box  # the task's action space, which must be bounded
    learning_rate: Positive = 1e-3  # the actor's Adam step size
    critic_learning_rate: Positive = 2e-3  # the critic's Adam step size
    gamma: Fraction = 0.98  # the discount factor
    tau: Fraction = 0.01  # the step size of the target networks' moving averages
    noise: NonNegative = 0.2  # σ of the Gaussian noise on each action (CleanRL's exploration_noise)
    warmup: NonNegativeInt = 1000  # initial environment steps that take random actions
    batch_size: Annotated[Count, Size.BATCH] = 64  # transitions sampled for each update
    buffer_size: Count = 100_000  # transitions that the replay buffer holds
    num_envs: Annotated[Count, Size.NUM_ENVS] = 2  # parallel environments; one update follows each step

    unroll_length = 1

    def __post_init__(self) -> None:
        check_action_type(self.actions, Box, "DDPG")
        if not self.actions.bounded.all():
            raise NelibError("DDPG needs bounded actions; methods that handle these: es, ga, cma, ppo")
        check_feedforward_outputs(self.network, self.actions.size, "actor")
        check_feedforward_outputs(self.critic, 1, "critic")
        if self.critic.inputs != (expected := self.network.inputs + self.actions.size):
            raise NelibError(f"the critic has {self.critic.inputs} inputs, but needs {expected}")

    def compute_action(self, params: PyTree, observation: Array) -> Array:
        """Return π(`observation`) in [-1, 1], for the actor's `params`."""
        return jnp.tanh(self.network(params, observation))

    def compute_q(self, params: PyTree, observation: Array, action: Array) -> Array:
        """Return Q(`observation`, `action`), for the critic's `params`."""
        return self.critic(params, jnp.concatenate([observation, action], axis=-1))[..., 0]

    def init(self, key: Array) -> DDPGState:
        """Return the initial state, with weights drawn from `key` and an empty buffer."""
        actor_key, critic_key = jax.random.split(key)
        actor, critic = self.network.init(actor_key), self.critic.init(critic_key)
        buffer = create_buffer(self.buffer_size, self.network.inputs, jnp.zeros(self.actions.size))
        return DDPGState(create_train_state(actor), create_train_state(critic), (actor, critic), buffer)

    def act(self, key: Array, state: DDPGState, observation: Array) -> tuple[Array, Array]:
        """Return π(`observation`) plus noise drawn with `key`: in [-1, 1], and in the task's range."""
        normal_sample = jax.random.normal(key, (self.actions.size,))
        noisy_action = self.compute_action(state.actor.params, observation) + self.noise * normal_sample
        action = jnp.where(state.replay.added_count < self.warmup, normal_sample, noisy_action).clip(-1, 1)
        return action, self.actions.scale_from_unit(action)

    def update(self, key: Array, state: DDPGState, transitions: Transition) -> DDPGState:
        """Store `transitions` in the buffer of `state`, then update on a minibatch drawn with `key`."""
        return self.update_from_replay(key, state._replace(replay=add_transitions(state.replay, transitions)))

    def update_from_replay(self, key: Array, state: DDPGState) -> DDPGState:
        """Return `state` after one update of critic, actor and targets, on a minibatch drawn with `key`.

        The update is off-policy, so any policy may have produced the transitions.
        """
        minibatch = sample_transitions(key, state.replay, self.batch_size)
        s, a, next_s = minibatch.observation, minibatch.action, minibatch.next_observation
        target_actor, target_critic = state.target_params
        next_value = self.compute_q(target_critic, next_s, self.compute_action(target_actor, next_s))
        y = compute_td_target(minibatch, next_value, self.gamma)

        critic = apply_adam_step(
            state.critic, lambda w: jnp.mean((self.compute_q(w, s, a) - y) ** 2), self.critic_learning_rate
        )
        actor = apply_adam_step(
            state.actor,
            lambda w: -jnp.mean(self.compute_q(critic.params, s, self.compute_action(w, s))),
            self.learning_rate,
        )
        target_params = optax.incremental_update((actor.params, critic.params), state.target_params, self.tau)
        return DDPGState(actor, critic, target_params, state.replay)

    def best(self, state: DDPGState) -> PyTree:
        """Return the target actor's parameters in `state`, which are more stable than the latest ones."""
        return state.target_params[0]
