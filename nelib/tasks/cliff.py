"""A 4 by 12 grid world with a cliff, small enough for tabular methods: Gymnasium's CliffWalking-v1."""

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Discrete, TimeStep, percept
from nelib.core.settings import Horizon, settings

ROWS, COLUMNS = 4, 12
START, GOAL = 36, 47  # the two ends of the bottom row; the cells between them are the cliff


@settings
class Cliff:
    """Gymnasium's CliffWalking-v1. The observation is the one-hot cell.

    The reward is -1 per step, or -100 for entering the cliff, which returns the agent to the start.
    """

    horizon: Horizon = 100  # maximum episode length

    inputs = ROWS * COLUMNS
    actions = Discrete(4)  # up, right, down, left

    def reset(self, key: Array) -> tuple[Array, TimeStep]:
        """Return the start cell and its timestep."""
        return jnp.int32(START), percept(jax.nn.one_hot(START, self.inputs))

    def step(self, cell: Array, action: Array) -> tuple[Array, TimeStep]:
        """Move from `cell` in the direction `action`, and return the new cell and its timestep."""
        row = jnp.clip(cell // COLUMNS + jnp.array([-1, 0, 1, 0])[action], 0, ROWS - 1)
        column = jnp.clip(cell % COLUMNS + jnp.array([0, 1, 0, -1])[action], 0, COLUMNS - 1)
        cell = row * COLUMNS + column
        is_cliff = (cell > START) & (cell < GOAL)
        cell = jnp.where(is_cliff, START, cell)
        return cell, percept(jax.nn.one_hot(cell, self.inputs), jnp.where(is_cliff, -100, -1), cell == GOAL)
