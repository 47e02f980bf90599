"""A deceptive navigation task: the direct path to the goal ends in a U-shaped wall."""

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Discrete, TimeStep, percept
from nelib.core.settings import Fraction, Horizon, settings

START, GOAL = (0.0, -0.3), (0.0, 0.8)  # the arena is [-1, 1]²
STEP_SIZE, WALL_THICKNESS = 0.08, 0.1  # a wall is thicker than a step, so no step crosses it
MOVES = ((0, 1), (1, 0), (0, -1), (-1, 0))  # up, right, down, left


@settings
class Trap:
    """Navigation with a local optimum. The observation is (x, y), and the reward is -distance to the goal.

    The path around the wall has lower rewards at first, and a higher return.
    """

    width: Fraction = 0.4  # half-width of the U; 0 removes the wall
    depth: Fraction = 0.2  # length of the U's sides
    horizon: Horizon = 80  # episode length

    inputs = 2
    actions = Discrete(4)

    def in_wall(self, x: Array, y: Array) -> Array:
        """Return whether the point (`x`, `y`) lies inside the wall."""
        in_bounding_box = (
            (jnp.abs(x) < self.width + WALL_THICKNESS) & (y > -self.depth) & (y < WALL_THICKNESS)
        )
        in_interior = (jnp.abs(x) < self.width) & (y < 0)
        return in_bounding_box & ~in_interior & (self.width > 0)

    def reset(self, key: Array) -> tuple[Array, TimeStep]:
        """Return a position within ±0.05 of the start, and its timestep."""
        position = jnp.array(START) + jax.random.uniform(key, (2,), minval=-0.05, maxval=0.05)
        return position, percept(position)

    def step(self, position: Array, action: Array) -> tuple[Array, TimeStep]:
        """Move `position` one step up, right, down or left (`action` 0 to 3), unless the wall blocks it."""
        target = jnp.clip(position + STEP_SIZE * jnp.array(MOVES)[action], -1, 1)
        position = jnp.where(self.in_wall(*target), position, target)
        return position, percept(position, -jnp.linalg.norm(position - jnp.array(GOAL)))
