"""Polynomial sine and cosine, which vectorise on a CPU, unlike `jnp.sin` and `jnp.cos`."""

import math

import jax.numpy as jnp
from jax import Array


def sin_cos(angle: Array) -> tuple[Array, Array]:
    """Return the sine and cosine of `angle`, with an absolute error below 3e-7 up to 1,000 radians."""
    half_turns = jnp.round(angle / math.pi)
    # Cody-Waite range reduction: the first part of π is exact in float32, which avoids cancellation error.
    x = (angle - half_turns * 3.140625) - half_turns * (math.pi - 3.140625)
    sign = 1 - 2 * (half_turns - 2 * jnp.floor(half_turns / 2))
    sin = cos = jnp.ones_like(x)
    for n in range(12, 0, -2):  # Taylor series, by Horner's method
        sin, cos = 1 - x * x * sin * (1 / (n * (n + 1))), 1 - x * x * cos * (1 / (n * (n - 1)))
    return sign * x * sin, sign * cos
