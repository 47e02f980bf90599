"""The replay buffer of DQN and DDPG (Mnih et al. 2015): a ring buffer of the latest transitions."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import NelibError, Transition


class ReplayBuffer(NamedTuple):
    """A fixed-size buffer of transitions."""

    transitions: Transition  # every array has a leading axis (buffer_size,)
    added_count: Array  # the number of transitions ever added, including those overwritten


def create_buffer(buffer_size: int, observation_size: int, action: Array) -> ReplayBuffer:
    """Return an empty buffer for `buffer_size` transitions with observations (observation_size,).

    `action` is an example, which gives the shape and dtype of the stored ones.
    """
    observation, flag = jnp.zeros(observation_size), jnp.array(False)
    example = Transition(observation, action, jnp.zeros(()), observation, flag, flag)
    return ReplayBuffer(
        jax.tree.map(lambda x: jnp.zeros((buffer_size, *x.shape), x.dtype), example), jnp.int32(0)
    )


def add_transitions(buffer: ReplayBuffer, transitions: Transition, mask: Array | None = None) -> ReplayBuffer:
    """Append `transitions` to `buffer`, overwriting the oldest entries. Skip those where `mask` is False."""
    count, buffer_size = transitions.reward.size, len(buffer.transitions.reward)
    if count > buffer_size:
        raise NelibError(f"buffer_size={buffer_size} must be at least the {count} transitions added at once")
    mask = jnp.ones(count, bool) if mask is None else mask.ravel()
    # Skipped entries get distinct out-of-bounds indices, and JAX drops such writes.
    indices = jnp.where(
        mask, (buffer.added_count + jnp.cumsum(mask) - 1) % buffer_size, buffer_size + jnp.arange(count)
    )

    def write_rows(stored: Array, new: Array) -> Array:
        return stored.at[indices].set(new.reshape(count, *stored.shape[1:]), unique_indices=True)

    return ReplayBuffer(
        jax.tree.map(write_rows, buffer.transitions, transitions), buffer.added_count + mask.sum()
    )


def sample_transitions(key: Array, buffer: ReplayBuffer, batch_size: int) -> Transition:
    """Return `batch_size` transitions of `buffer`, sampled with `key`, uniformly and with replacement."""
    stored_count = jnp.minimum(buffer.added_count, len(buffer.transitions.reward))
    indices = jax.random.bits(key, (batch_size,)) % stored_count.astype(jnp.uint32)  # half of randint's work
    return jax.tree.map(lambda x: x[indices], buffer.transitions)
