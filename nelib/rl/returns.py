"""Value targets, discounted returns and advantage estimates, shared by the learners (Section 12.2.2)."""

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Transition


def compute_td_target(transitions: Transition, next_value: Array, gamma: float) -> Array:
    """Return the temporal-difference target r + `gamma` V(s') of `transitions`; V(s') is `next_value`.

    V(s') counts as 0 after a terminal state. A truncated episode would have continued, so it bootstraps.
    """
    return transitions.reward + gamma * jnp.where(transitions.terminated, 0.0, next_value)


def compute_discounted_sums(values: Array, done: Array, discount: float) -> Array:
    """Return values[t] + discount * values[t+1] + discount² * values[t+2] + ... for every t.

    `values` and `done` have shape (T, ...). Each sum stops after the first step where `done` is True.
    """

    def accumulate(next_sum: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        value, is_done = step
        total = value + discount * jnp.where(is_done, 0.0, next_sum)
        return total, total

    return jax.lax.scan(accumulate, jnp.zeros_like(values[0]), (values, done), reverse=True)[1]


def compute_gae(
    transitions: Transition, value: Array, next_value: Array, gamma: float, gae_lambda: float
) -> Array:
    """Return the generalised advantage estimates (Schulman et al. 2016), shape (T, num_envs).

    Args:
        transitions: consecutive steps, with leading axes (T, num_envs).
        value: the critic's V(s) for each transition.
        next_value: the critic's V(s') for each transition.
        gamma: the discount factor γ.
        gae_lambda: λ. 0 gives the one-step TD error, and 1 the discounted return minus V(s).
    """
    td_error = compute_td_target(transitions, next_value, gamma) - value
    return compute_discounted_sums(
        td_error, transitions.terminated | transitions.truncated, gamma * gae_lambda
    )


def sample_epsilon_greedy(key: Array, q_values: Array, epsilon: Array | float) -> Array:
    """Return the argmax of `q_values` (actions,) or, with probability `epsilon`, an action from `key`."""
    explore_sample, action_sample = jax.random.uniform(key, (2,))
    random_action = (action_sample * len(q_values)).astype(int)
    return jnp.where(explore_sample < epsilon, random_action, jnp.argmax(q_values))
