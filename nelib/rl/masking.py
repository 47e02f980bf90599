"""Statistics over the steps of a fixed-length rollout that precede the end of its episode."""

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import PyTree


def apply_mask(values: PyTree, mask: Array) -> PyTree:
    """Return `values`, or zeros where `mask` is False. Unlike a product, this also removes NaN."""
    return jax.tree.map(lambda x: jnp.where(mask, x, jnp.zeros_like(x)), values)


def compute_masked_mean(values: Array, mask: Array | None, axis: int | None = None) -> Array:
    """Return the mean of `values` along `axis` where `mask` is True or None, or 0 if it is True nowhere."""
    if mask is None:
        return values.mean(axis)
    size = mask.size if axis is None else mask.shape[axis]
    # For a full mask the factor is exactly 1, so the result equals values.mean(axis).
    return apply_mask(values, mask).mean(axis) * (size / jnp.maximum(mask.sum(axis), 1))


def standardize_masked(values: Array, mask: Array) -> Array:
    """Return `values` with mean 0 and standard deviation 1 where `mask` is True, and 0 elsewhere."""
    centered = apply_mask(values - compute_masked_mean(values, mask), mask)
    return centered / (jnp.sqrt(compute_masked_mean(centered**2, mask)) + 1e-8)
