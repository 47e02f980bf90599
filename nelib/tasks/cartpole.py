"""Balancing a pole by pushing its cart left or right: Gymnasium's CartPole-v1, in JAX."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Discrete, TimeStep, percept
from nelib.core.settings import Finite, Horizon, settings
from nelib.core.trig import sin_cos

GRAVITY, CART_MASS, POLE_MASS, HALF_LENGTH, DT = 9.8, 1.0, 0.1, 0.5, 0.02
X_THRESHOLD, THETA_THRESHOLD = 2.4, math.radians(12)  # the episode terminates beyond either


class CartPoleState(NamedTuple):
    """The state of the cart and its pole."""

    x: Array  # cart position
    v: Array  # cart velocity
    theta: Array  # pole angle from upright
    omega: Array  # pole angular velocity


@settings
class CartPole:
    """Gymnasium's CartPole-v1. The observation is (x, v, θ, ω), and the reward is 1 per step."""

    force: Finite = 10.0  # in newtons; a negative force swaps left and right
    horizon: Horizon = 500  # maximum episode length

    inputs = 4
    actions = Discrete(2)

    def reset(self, key: Array) -> tuple[CartPoleState, TimeStep]:
        """Return a state with each component uniform in ±0.05, and its timestep."""
        start = jax.random.uniform(key, (4,), minval=-0.05, maxval=0.05)
        return CartPoleState(*start), percept(start)

    def step(self, state: CartPoleState, action: Array) -> tuple[CartPoleState, TimeStep]:
        """Advance `state` by one Euler step. `action` 0 pushes left, and 1 pushes right."""
        x, v, theta, omega = state
        (sin, cos), mass = sin_cos(theta), CART_MASS + POLE_MASS
        force_per_mass = (self.force * (2 * action - 1) + POLE_MASS * HALF_LENGTH * omega**2 * sin) / mass
        theta_acc = (GRAVITY * sin - cos * force_per_mass) / (
            HALF_LENGTH * (4 / 3 - POLE_MASS * cos**2 / mass)
        )
        x_acc = force_per_mass - POLE_MASS * HALF_LENGTH * theta_acc * cos / mass
        state = CartPoleState(x + DT * v, v + DT * x_acc, theta + DT * omega, omega + DT * theta_acc)
        terminated = (jnp.abs(state.x) > X_THRESHOLD) | (jnp.abs(state.theta) > THETA_THRESHOLD)
        return state, percept(list(state), 1.0, terminated)
