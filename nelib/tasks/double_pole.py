"""Double pole balancing, the benchmark of Stanley and Miikkulainen (2002): two poles on one cart."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Box, TimeStep, percept
from nelib.core.settings import Finite, Horizon, settings
from nelib.core.trig import sin_cos

GRAVITY, CART_MASS, HINGE_FRICTION, FORCE, DT = 9.8, 1.0, 2e-6, 10.0, 0.01
POLES = ((0.1, 0.5), (0.01, 0.05))  # mass and half-length
X_THRESHOLD, THETA_THRESHOLD = 2.4, math.radians(36)
OBSERVATION_SCALES = (4.8, 2.0, 0.52, 2.0, 0.52, 2.0)


class DoublePoleState(NamedTuple):
    """The state of the cart and its two poles."""

    x: Array  # cart position
    v: Array  # cart velocity
    theta1: Array  # long pole's angle from upright
    omega1: Array  # long pole's angular velocity
    theta2: Array  # short pole's angle from upright
    omega2: Array  # short pole's angular velocity


def compute_derivative(state: DoublePoleState, force: Array) -> DoublePoleState:
    """Return the time derivative of `state` under `force`, in newtons."""
    effective_force, effective_mass, poles = force, jnp.array(CART_MASS), []
    for (m, half_length), theta, omega in zip(POLES, state[2::2], state[3::2], strict=True):
        sin, cos = sin_cos(theta)
        gravity_term = GRAVITY * sin - HINGE_FRICTION * omega / (m * half_length)
        effective_force += m * half_length * omega**2 * sin - 0.75 * m * cos * gravity_term
        effective_mass += m * (1 - 0.75 * cos**2)
        poles.append((gravity_term, cos, half_length))
    x_acc = effective_force / effective_mass
    theta1_acc, theta2_acc = (
        0.75 / half_length * (gravity_term - x_acc * cos) for gravity_term, cos, half_length in poles
    )
    return DoublePoleState(state.v, x_acc, state.omega1, theta1_acc, state.omega2, theta2_acc)


def step_runge_kutta(state: DoublePoleState, force: Array) -> DoublePoleState:
    """Advance `state` by DT seconds under `force`, with one fourth-order Runge-Kutta step."""
    slopes = [compute_derivative(state, force)]
    for h in (DT / 2, DT / 2, DT):
        slopes.append(
            compute_derivative(
                DoublePoleState(*(s + h * k for s, k in zip(state, slopes[-1], strict=True))), force
            )
        )
    return jax.tree.map(lambda s, k1, k2, k3, k4: s + DT / 6 * (k1 + 2 * k2 + 2 * k3 + k4), state, *slopes)


@settings
class DoublePole:
    """Balancing two poles of different lengths. The reward is 1 for each step that ends within the limits."""

    velocities: bool = True  # if False, observe only (x, θ₁, θ₂), which makes the task non-Markovian
    initial_angle: Finite = 1.0  # of the long pole, in degrees; the paper's code uses 4
    horizon: Horizon = 100_000  # maximum episode length

    actions = Box((-1.0,), (1.0,))

    @property
    def inputs(self) -> int:
        """The observation size."""
        return 6 if self.velocities else 3

    def observe(self, state: DoublePoleState) -> list[Array]:
        """Return the scaled components of `state`, without the velocities unless `velocities` is set."""
        scaled = [value / scale for value, scale in zip(state, OBSERVATION_SCALES, strict=True)]
        return scaled if self.velocities else scaled[::2]

    def reset(self, key: Array) -> tuple[DoublePoleState, TimeStep]:
        """Return the deterministic initial state, at rest at `initial_angle`, and its timestep."""
        state = DoublePoleState(*jnp.zeros(6))._replace(theta1=jnp.radians(jnp.float32(self.initial_angle)))
        return state, percept(self.observe(state))

    def step(self, state: DoublePoleState, action: Array) -> tuple[DoublePoleState, TimeStep]:
        """Advance `state` by 0.02 s, with a force of 10 N times `action` (1,), clipped to ±1."""
        force = FORCE * jnp.clip(action[0], -1, 1)
        state = jax.lax.fori_loop(0, 2, lambda _, state: step_runge_kutta(state, force), state)
        is_balanced = (
            (jnp.abs(state.x) <= X_THRESHOLD)
            & (jnp.abs(state.theta1) <= THETA_THRESHOLD)
            & (jnp.abs(state.theta2) <= THETA_THRESHOLD)
        )
        return state, percept(self.observe(state), is_balanced, ~is_balanced)
