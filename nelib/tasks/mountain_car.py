"""Driving an underpowered car out of a valley: Gymnasium's MountainCar-v0, in JAX."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Discrete, TimeStep, percept
from nelib.core.settings import Horizon, settings
from nelib.core.trig import sin_cos

MIN_POSITION, GOAL_POSITION, MAX_POSITION, MAX_SPEED = -1.2, 0.5, 0.6, 0.07
BIN_COUNT = 10


class MountainCarState(NamedTuple):
    """The state of the car."""

    x: Array  # position
    v: Array  # velocity


@settings
class MountainCar:
    """Gymnasium's MountainCar-v0. The observation is (x, v), and the reward is -1 per step until the goal."""

    horizon: Horizon = 200  # maximum episode length

    inputs = 2
    actions = Discrete(3)

    def reset(self, key: Array) -> tuple[MountainCarState, TimeStep]:
        """Return a state at rest, with x uniform from -0.6 to -0.4, and its timestep."""
        state = MountainCarState(jax.random.uniform(key, minval=-0.6, maxval=-0.4), jnp.zeros(()))
        return state, percept(list(state))

    def step(self, state: MountainCarState, action: Array) -> tuple[MountainCarState, TimeStep]:
        """Advance `state` by one step. `action` 0 pushes left, 1 coasts, and 2 pushes right."""
        slope = sin_cos(3 * state.x)[1]
        v = jnp.clip(state.v + 0.001 * (action - 1) - 0.0025 * slope, -MAX_SPEED, MAX_SPEED)
        x = jnp.clip(state.x + v, MIN_POSITION, MAX_POSITION)
        v = jnp.where((x <= MIN_POSITION) & (v < 0), 0.0, v)  # inelastic collision with the left wall
        return MountainCarState(x, v), percept([x, v], -1.0, (x >= GOAL_POSITION) & (v >= 0))


@settings
class BinnedCar(MountainCar):
    """The mountain car of Whiteson and Stone (2006): random starts, and x and v in ten bins each."""

    horizon: Horizon = 500  # maximum episode length; the paper's is 2,500

    inputs = 2 * BIN_COUNT

    def observe(self, state: MountainCarState) -> Array:
        """Return the one-hot position bin and the one-hot velocity bin of `state`, concatenated: (20,)."""
        fractions = (
            (state.x - MIN_POSITION) / (GOAL_POSITION - MIN_POSITION),
            (state.v + MAX_SPEED) / (2 * MAX_SPEED),
        )
        x, v = (jnp.clip(jnp.floor(BIN_COUNT * fraction), 0, BIN_COUNT - 1) for fraction in fractions)
        return ((jnp.arange(2 * BIN_COUNT) == x) | (jnp.arange(2 * BIN_COUNT) == BIN_COUNT + v)).astype(float)

    def reset(self, key: Array) -> tuple[MountainCarState, TimeStep]:
        """Return a state with uniformly random position and velocity, and its timestep."""
        x, v = jax.random.uniform(key, (2,))
        state = MountainCarState(MIN_POSITION + x * (GOAL_POSITION - MIN_POSITION), (2 * v - 1) * MAX_SPEED)
        return state, percept(self.observe(state))

    def step(self, state: MountainCarState, action: Array) -> tuple[MountainCarState, TimeStep]:
        """Advance `state` as `MountainCar` does, and return the binned observation."""
        state, timestep = super().step(state, action)
        return state, timestep._replace(observation=self.observe(state))
