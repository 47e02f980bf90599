"""Ranking individuals by fitness. Non-finite fitness marks a failed evaluation, and ranks last."""

import jax.numpy as jnp
from jax import Array

from nelib.core import NelibError


def replace_non_finite(fitness: Array) -> Array:
    """Replace NaN and infinite values of `fitness` with -inf, so that a failed evaluation ranks last."""
    return jnp.where(jnp.isfinite(fitness), fitness, -jnp.inf)


def best_first(fitness: Array) -> Array:
    """Return the indices that sort `fitness` in descending order. Ties keep their original order."""
    return jnp.argsort(-replace_non_finite(fitness), stable=True)


def is_flat(fitness: Array) -> Array:
    """Return whether all values of `fitness` are tied, counting failed evaluations as equal."""
    return replace_non_finite(fitness).max() == replace_non_finite(fitness).min()


def check_elite_count(elites: int, population: int) -> None:
    """Raise NelibError unless `elites` leaves at least one member of `population` for offspring."""
    if elites >= population:
        raise NelibError(f"elites={elites} must be fewer than the population size {population}")


def centred_ranks(fitness: Array) -> Array:
    """Return the ranks of `fitness` (n,), scaled from -0.5 (worst) to 0.5 (best).

    Ties share their mean rank, so constant fitness gives a zero gradient.
    """
    fitness = replace_non_finite(fitness)
    # jax.scipy.stats.rankdata gives the same values, but takes about twice as long to compile.
    ordered = jnp.sort(fitness)
    worse_count = jnp.searchsorted(ordered, fitness, side="left")
    better_count = len(fitness) - jnp.searchsorted(ordered, fitness, side="right")
    return (worse_count - better_count) / (2 * (len(fitness) - 1))
