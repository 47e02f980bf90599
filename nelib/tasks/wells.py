"""A two-armed bandit with one reversal, which requires memory (lesson 14)."""

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Discrete, TimeStep, percept
from nelib.core.settings import Horizon, settings


@settings
class Wells:
    """One of two wells has water, which moves to the other once, in the middle third of the episode.

    The action selects a well, and the reward is 1 for water. The observation is the last outcome, one-hot.
    """

    horizon: Horizon = 30  # steps per episode

    inputs = 2
    actions = Discrete(2)

    def reset(self, key: Array) -> tuple[Array, TimeStep]:
        """Return the state, which is the well with water at each step, sampled with `key`, and a timestep."""
        side_sample, time_sample = jax.random.uniform(key, (2,))
        has_moved = jnp.arange(self.horizon) >= self.horizon * (1 + time_sample) / 3
        return has_moved != (side_sample < 0.5), percept([0, 0])

    def step(self, state: Array, action: Array) -> tuple[Array, TimeStep]:
        """Return `state` advanced by one step, and the outcome of selecting the well `action`."""
        has_water = action == state[0]
        return jnp.roll(state, -1), percept([has_water, ~has_water], has_water)
