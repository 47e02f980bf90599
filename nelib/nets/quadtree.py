"""ES-HyperNEAT's quadtree, which places neurons where a weight pattern varies (Risi and Stanley 2012).

The published algorithm is recursive. To keep array shapes fixed, this one queries the CPPN at every cell of
every level at once, and expresses division and pruning as masks. Level l has 2^l cells per side, indexed
[x, y]. Trailing axes, written "...", hold independent patterns.
"""

from typing import Annotated, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core.settings import NonNegative, require_between, settings

Depth = Annotated[int, require_between(1, 6)]


def get_cell_centres(level: int, margin: int = 0) -> np.ndarray:
    """Return the cell centres of `level` along one axis of [-1, 1], with `margin` more beyond each edge."""
    return (2 * np.arange(-margin, 2**level + margin) + 1) / 2**level - 1


def _repeat_for_children(x: Array) -> Array:
    """Copy each entry of `x` (side, side, ...) to the cell's four children."""
    return jnp.repeat(jnp.repeat(x, 2, axis=0), 2, axis=1)


def _sum_children(x: Array) -> Array:
    """Sum `x` (side, side, ...) over the four children of each parent cell."""
    return x[::2, ::2] + x[1::2, ::2] + x[::2, 1::2] + x[1::2, 1::2]


def _compute_sibling_variance(x: Array) -> Array:
    """Return the variance of `x` (side, side, ...) over the four children of each parent cell."""
    return x.reshape(len(x) // 2, 2, len(x) // 2, 2, *x.shape[2:]).var(axis=(1, 3))


def _compute_band_level(f: Array) -> Array:
    """Return β = max(min(d_left, d_right), min(d_below, d_above)) for the inner cells of the pattern `f`.

    Each d is the absolute difference between a cell and that neighbour.
    """
    centre = f[1:-1, 1:-1]
    left, right, below, above = (
        jnp.abs(centre - x) for x in (f[:-2, 1:-1], f[2:, 1:-1], f[1:-1, :-2], f[1:-1, 2:])
    )
    return jnp.maximum(jnp.minimum(left, right), jnp.minimum(below, above))


class QuadtreeLevel(NamedTuple):
    """One level of a quadtree after division and pruning. Each array has shape (side, side, ...)."""

    values: Array  # the pattern at the cell centres
    exists: Array  # cells that division created
    is_leaf: Array  # cells at which pruning stopped
    is_expressed: Array  # leaves that lie in a band, and therefore get a connection


@settings
class Quadtree:
    """The division, pruning and band extraction that select connections from a CPPN's weight pattern."""

    initial_depth: Depth = 1  # all cells down to this level are created, regardless of the pattern
    depth: Depth = 2  # maximum level
    division_threshold: NonNegative = 0.03  # four siblings are divided if their variance exceeds this
    variance_threshold: NonNegative = 0.03  # pruning descends into a cell whose leaves' variance exceeds this
    band_threshold: NonNegative = 0.3  # a leaf is expressed if its band level exceeds this

    def _list_centres(self, margin: int) -> np.ndarray:
        sides = (get_cell_centres(level, margin) for level in range(1, self.depth + 1))
        return np.array([(x, y) for side in sides for x in side for y in side])

    @property
    def positions(self) -> np.ndarray:
        """All possible neuron positions, shape (positions, 2): the cell centres of each level in turn."""
        return self._list_centres(0)

    @property
    def query_points(self) -> np.ndarray:
        """Where the pattern is needed, shape (points, 2): `positions` plus a margin of one cell per level."""
        return self._list_centres(1)

    def _divide(self, values: list[Array]) -> list[Array]:
        """Return, for each level of `values`, a mask of the cells that the division phase creates."""
        exists = [jnp.ones(values[0].shape, bool)]
        for level, x in enumerate(values[:-1], start=1):
            varies = _repeat_for_children(_compute_sibling_variance(x) > self.division_threshold)
            exists.append(_repeat_for_children(exists[-1] & (varies | (level < self.initial_depth))))
        return exists

    def _compute_leaf_variances(self, values: list[Array], exists: list[Array]) -> list[Array]:
        """Return, for each cell of each level, the variance of `values` over the leaves under it."""
        moments = [jnp.stack([jnp.ones_like(x), x, x**2], axis=-1) for x in values]
        for i in reversed(range(len(values) - 1)):
            has_children = exists[i + 1][::2, ::2, ..., None]
            moments[i] = jnp.where(has_children, _sum_children(moments[i + 1]), moments[i])
        return [m[..., 2] / m[..., 0] - (m[..., 1] / m[..., 0]) ** 2 for m in moments]

    def compute_levels(self, pattern: Array) -> list[QuadtreeLevel]:
        """Divide and prune the tree for `pattern` (points, ...), the CPPN's values at `query_points`."""
        sides = [2**level + 2 for level in range(1, self.depth + 1)]
        parts = jnp.split(pattern, np.cumsum(np.square(sides))[:-1])
        padded = [x.reshape(side, side, *x.shape[1:]) for x, side in zip(parts, sides, strict=True)]
        values = [x[1:-1, 1:-1] for x in padded]
        exists = self._divide(values)
        levels, is_reached = [], exists[0]
        for i, variance in enumerate(self._compute_leaf_variances(values, exists)):
            descends = variance > self.variance_threshold
            if i + 1 < self.depth:
                descends &= exists[i + 1][::2, ::2]
            is_leaf = is_reached & ~(descends & (i + 1 < self.depth))
            is_expressed = is_leaf & (_compute_band_level(padded[i]) > self.band_threshold)
            levels.append(QuadtreeLevel(values[i], exists[i], is_leaf, is_expressed))
            is_reached = _repeat_for_children(is_reached & descends)
        return levels

    def extract_connections(self, pattern: Array) -> Array:
        """Return the weights (positions, ...) for `pattern` (points, ...), with 0 where none is expressed."""
        weights = [level.values * level.is_expressed for level in self.compute_levels(pattern)]
        return jnp.concatenate([w.reshape(-1, *w.shape[2:]) for w in weights])
