"""2D navigation to an unobserved goal (Finn et al. 2017), and its four-corner variant (Song et al. 2019)."""

import jax.numpy as jnp
from jax import Array

from nelib.core import Box, TimeStep, percept
from nelib.core.settings import Finite, Horizon, settings

MAX_DISPLACEMENT = 0.1  # along each axis, in one step
MAX_POSITION = 5.0  # along each axis


@settings
class Navigation:
    """A point starts at the origin and observes its position. The reward is minus the goal's distance."""

    goal_x: Finite = 0.3  # the goal's x coordinate
    goal_y: Finite = 0.3  # the goal's y coordinate
    horizon: Horizon = 100  # steps in an episode

    inputs = 2
    actions = Box((-1.0, -1.0), (1.0, 1.0))  # a displacement, which is clipped to MAX_DISPLACEMENT

    def compute_cost(self, squared_distance: Array) -> Array:
        """Return minus the reward at `squared_distance` from the goal: the Euclidean distance."""
        return jnp.sqrt(squared_distance)

    def reset(self, key: Array) -> tuple[Array, TimeStep]:
        """Return the origin as the state, and the first timestep."""
        return jnp.zeros(2), percept(jnp.zeros(2))

    def step(self, position: Array, action: Array) -> tuple[Array, TimeStep]:
        """Return `position` (2,) displaced by the clipped `action` (2,), and the timestep."""
        displacement = jnp.clip(action, -MAX_DISPLACEMENT, MAX_DISPLACEMENT)
        x, y = position = jnp.clip(position + displacement, -MAX_POSITION, MAX_POSITION)
        return position, percept(
            position, -self.compute_cost((x - self.goal_x) ** 2 + (y - self.goal_y) ** 2)
        )


@settings
class Corner(Navigation):
    """Navigation whose reward is constant beyond a distance of 2 from the goal, which needs exploration."""

    goal_x: Finite = 2.0  # the goal's x coordinate
    goal_y: Finite = 2.0  # the goal's y coordinate

    def compute_cost(self, squared_distance: Array) -> Array:
        """Return minus the reward at `squared_distance` from the goal: that value, capped at 4."""
        return jnp.minimum(squared_distance, 4)
