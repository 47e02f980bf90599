"""REINFORCE (Williams 1992): the policy gradient, estimated from Monte Carlo returns."""

from functools import partial
from typing import Annotated

import jax.numpy as jnp
from jax import Array

from nelib.core import Transition
from nelib.core.settings import Count, Fraction, Horizon, NonNegative, Positive, Size, settings
from nelib.rl.optimizer import apply_adam_step, create_train_state, decay_learning_rate
from nelib.rl.policy_gradient import PolicyGradient, PolicyGradientState
from nelib.rl.returns import compute_discounted_sums


@settings
class Reinforce(PolicyGradient):
    """Raises the log-probability of each action in proportion to the discounted return that followed it.

    A step has a return only if its episode ends within the rollout, so `unroll_length` should be at least
    the task's horizon.
    """

    learning_rate: Positive = 0.01  # the initial Adam step size
    half_life: Positive = 2e6  # environment steps in which the learning rate halves
    gamma: Fraction = 0.99  # the discount factor
    entropy: NonNegative = 0.0  # the coefficient of the entropy bonus (CleanRL's ent_coef)
    num_envs: Annotated[Count, Size.NUM_ENVS] = 8  # parallel environments
    unroll_length: Horizon = 1000  # steps in each environment between updates

    def init(self, key: Array) -> PolicyGradientState:
        """Return the initial state, with weights drawn from `key`."""
        return PolicyGradientState(create_train_state(self.network.init(key)), jnp.int32(0))

    def update(self, key: Array, state: PolicyGradientState, transitions: Transition) -> PolicyGradientState:
        """Return `state` after one policy-gradient step on `transitions` (unroll_length, num_envs)."""
        done = transitions.terminated | transitions.truncated
        returns = compute_discounted_sums(transitions.reward, done, self.gamma)
        has_return = jnp.cumsum(done[::-1], axis=0)[::-1] > 0
        # The mean return is a baseline: it reduces the gradient's variance and keeps its direction.
        advantages = jnp.where(has_return, returns - returns.mean(where=has_return), 0.0)
        actor = apply_adam_step(
            state.actor,
            partial(self.compute_actor_loss, transitions, advantages, self.entropy),
            decay_learning_rate(self.learning_rate, state.step_count, self.half_life),
        )
        return PolicyGradientState(actor, state.step_count + transitions.reward.size)
