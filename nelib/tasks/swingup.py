"""Swinging up and balancing a pole without leaving the track: EvoJAX's CartPoleSwingUp."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Box, TimeStep, percept
from nelib.core.settings import Horizon, settings
from nelib.core.trig import sin_cos

GRAVITY, CART_MASS, POLE_MASS, LENGTH, FRICTION, FORCE, DT = 9.82, 0.5, 0.5, 0.6, 0.1, 10.0, 0.01
X_THRESHOLD = 2.4  # the episode terminates beyond this


class SwingUpState(NamedTuple):
    """The state of the cart and its pole."""

    x: Array  # cart position
    v: Array  # cart velocity
    theta: Array  # pole angle from upright
    omega: Array  # pole angular velocity
    cos: Array  # cos(theta), cached so that each step computes it once
    sin: Array  # sin(theta), likewise


def create_swingup_state(x: Array, v: Array, theta: Array, omega: Array) -> tuple[SwingUpState, TimeStep]:
    """Return the state for `x`, `v`, `theta` and `omega`, and the timestep of arriving in it."""
    sin, cos = sin_cos(theta)
    reward = (1 + cos) / 2 * sin_cos(jnp.pi / 2 * x / X_THRESHOLD)[1]
    timestep = percept([x, v, cos, sin, omega], reward, jnp.abs(x) > X_THRESHOLD)
    return SwingUpState(x, v, theta, omega, cos, sin), timestep


@settings
class SwingUp:
    """EvoJAX's CartPoleSwingUp. The observation is (x, v, cos θ, sin θ, ω).

    The reward is at most 1 per step, for an upright pole at the centre of the track.
    """

    # If True, start at any position and speed, which may be unrecoverable; otherwise start hanging nearly
    # still.
    harder: bool = True
    horizon: Horizon = 1000  # maximum episode length

    inputs = 5
    actions = Box((-1.0,), (1.0,))

    def reset(self, key: Array) -> tuple[SwingUpState, TimeStep]:
        """Return a random initial state, as `harder` selects, and its timestep."""
        if self.harder:
            bounds = jnp.array([X_THRESHOLD, 10, jnp.pi / 2, 10])
            x, v, angle_offset, omega = jax.random.uniform(key, (4,), minval=-bounds, maxval=bounds)
        else:
            x, v, angle_offset, omega = 0.2 * jax.random.normal(key, (4,))
        state, timestep = create_swingup_state(x, v, jnp.pi + angle_offset, omega)
        return state, percept(timestep.observation)

    def step(self, state: SwingUpState, action: Array) -> tuple[SwingUpState, TimeStep]:
        """Advance `state` by one Euler step, with a force of 10 N times `action` (1,), clipped to ±1."""
        x, v, theta, omega, cos, sin = state
        mass = CART_MASS + POLE_MASS
        net_force = FORCE * jnp.clip(action[0], -1, 1) - FRICTION * v
        centripetal = POLE_MASS * LENGTH * omega**2 * sin
        inertia = 4 * mass - 3 * POLE_MASS * cos**2
        x_acc = (4 * net_force - 2 * centripetal + 3 * POLE_MASS * GRAVITY * sin * cos) / inertia
        theta_acc = (6 * mass * GRAVITY * sin + (6 * net_force - 3 * centripetal) * cos) / (LENGTH * inertia)
        return create_swingup_state(x + DT * v, v + DT * x_acc, theta + DT * omega, omega + DT * theta_acc)
