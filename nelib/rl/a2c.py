"""Advantage actor-critic (A2C), the synchronous form of A3C (Mnih et al. 2016)."""

from functools import partial
from typing import Annotated

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import FeedForward, Transition
from nelib.core.settings import Count, Fraction, Horizon, NonNegative, Positive, Size, settings
from nelib.rl.optimizer import apply_adam_step, decay_learning_rate
from nelib.rl.policy_gradient import (
    PolicyGradient,
    PolicyGradientState,
    compute_advantages_and_targets,
    init_actor_critic,
    update_critic,
)


@settings
class A2C(PolicyGradient):
    """A policy gradient whose advantages bootstrap from a learned value function V(s)."""

    critic: FeedForward  # the value network, with one output
    learning_rate: Positive = 2e-3  # the actor's initial Adam step size
    critic_learning_rate: Positive = 5e-3  # the critic's Adam step size, which is constant
    half_life: Positive = 200_000.0  # environment steps in which the actor's learning rate halves
    gamma: Fraction = 0.99  # the discount factor
    gae_lambda: Fraction = 1.0  # λ of generalised advantage estimation
    entropy: NonNegative = 0.001  # the coefficient of the entropy bonus (CleanRL's ent_coef)
    num_envs: Annotated[Count, Size.NUM_ENVS] = 16  # parallel environments
    unroll_length: Horizon = 16  # steps in each environment between updates

    def init(self, key: Array) -> PolicyGradientState:
        """Return the initial state, with weights drawn from `key`."""
        return init_actor_critic(key, self.network, self.critic)

    def update(self, key: Array, state: PolicyGradientState, transitions: Transition) -> PolicyGradientState:
        """Return `state` after one step of actor and critic on `transitions` (unroll_length, num_envs)."""
        return self.update_masked(state, transitions, jnp.ones(transitions.reward.shape, bool))

    def update_masked(
        self, state: PolicyGradientState, transitions: Transition, mask: Array
    ) -> PolicyGradientState:
        """Return `state` after one step of actor and critic on the `transitions` where `mask` is True."""
        advantages, targets = compute_advantages_and_targets(
            self.critic, state.critic.params, transitions, self.gamma, self.gae_lambda
        )
        actor = apply_adam_step(
            state.actor,
            partial(self.compute_actor_loss, transitions, advantages, self.entropy, mask=mask),
            decay_learning_rate(self.learning_rate, state.step_count, self.half_life),
        )
        critic = update_critic(
            self.critic, state.critic, transitions.observation, targets, self.critic_learning_rate, mask
        )
        updated = PolicyGradientState(actor, state.step_count + mask.sum(), critic)
        # With an empty mask the gradient is 0, but Adam's momentum would still move the weights.
        return jax.tree.map(partial(jnp.where, mask.any()), updated, state)
