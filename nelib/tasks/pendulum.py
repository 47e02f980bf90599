"""Swinging up a pendulum with a motor too weak to lift it directly: Gymnasium's Pendulum-v1, in JAX."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Box, TimeStep, percept
from nelib.core.settings import Finite, Horizon, settings
from nelib.core.trig import sin_cos

MAX_TORQUE, MAX_SPEED, DT = 2.0, 8.0, 0.05


class PendulumState(NamedTuple):
    """The state of the pendulum."""

    theta: Array  # angle from upright
    omega: Array  # angular velocity
    sin: Array  # sin(theta), cached because the observation and the next step both need it


def _create_state(theta: Array, omega: Array, reward: Array | float = 0.0) -> tuple[PendulumState, TimeStep]:
    """Return the state for `theta` and `omega`, and its timestep with `reward`."""
    sin, cos = sin_cos(theta)
    return PendulumState(theta, omega, sin), percept([cos, sin, omega], reward)


@settings
class Pendulum:
    """Gymnasium's Pendulum-v1. The observation is (cos θ, sin θ, ω).

    The reward is -(θ² + 0.1 ω² + 0.001 torque²) per step, with θ wrapped to ±π.
    """

    gravity: Finite = 10.0  # gravitational acceleration
    horizon: Horizon = 200  # episode length

    inputs = 3
    actions = Box((-MAX_TORQUE,), (MAX_TORQUE,))

    def reset(self, key: Array) -> tuple[PendulumState, TimeStep]:
        """Return a state with θ uniform in ±π and ω uniform in ±1, and its timestep."""
        unit_angle, omega = jax.random.uniform(key, (2,), minval=-1, maxval=1)
        return _create_state(jnp.pi * unit_angle, omega)

    def step(self, state: PendulumState, action: Array) -> tuple[PendulumState, TimeStep]:
        """Advance `state` by one step, with the torque `action` (1,) clipped to ±2."""
        theta, omega, sin = state
        torque = jnp.clip(action[0], -MAX_TORQUE, MAX_TORQUE)
        wrapped_theta = theta - 2 * jnp.pi * jnp.round(theta / (2 * jnp.pi))
        cost = wrapped_theta**2 + 0.1 * omega**2 + 0.001 * torque**2
        omega = jnp.clip(omega + DT * (1.5 * self.gravity * sin + 3 * torque), -MAX_SPEED, MAX_SPEED)
        return _create_state(theta + DT * omega, omega, -cost)
