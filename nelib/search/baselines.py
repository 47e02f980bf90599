"""Hill climbing and random search, the baselines for the other searches.

Both put the best genome so far first in every population. It is re-evaluated on the same episodes as the
candidates, and is replaced only by one with strictly higher fitness.
"""

from typing import Annotated, NamedTuple

import jax.numpy as jnp
from jax import Array

from nelib.core.settings import AtLeastTwo, Positive, Size, settings
from nelib.search.noise import sample_normal
from nelib.search.ranks import best_first


class IncumbentState(NamedTuple):
    """The state of hill climbing and random search."""

    best: Array  # (genes,) the best genome so far
    origin: Array  # (genes,) the initial genome


@settings
class HillClimbing:
    """Batch hill climbing: the candidates are Gaussian mutations of the best genome so far."""

    population: Annotated[AtLeastTwo, Size.POPULATION] = (
        16  # population size, including the best genome so far
    )
    sigma: Positive = 0.1  # standard deviation of the mutations

    inherits = True

    def get_sampling_mean(self, state: IncumbentState) -> Array:
        """Return the genome around which candidates are sampled: the best so far."""
        return state.best

    def init(self, key: Array, origin: Array) -> IncumbentState:
        """Return the initial state, with `origin` (genes,) as the best genome."""
        return IncumbentState(origin, origin)

    def ask(self, key: Array, state: IncumbentState) -> Array:
        """Return the best genome followed by the candidates, shape (population, genes)."""
        noise = sample_normal(key, self.population - 1, len(state.best))
        return jnp.concatenate([state.best[None], self.get_sampling_mean(state) + self.sigma * noise])

    def tell(self, key: Array, state: IncumbentState, population: Array, fitness: Array) -> IncumbentState:
        """Keep the member of `population` with the highest `fitness`."""
        return state._replace(best=population[best_first(fitness)[0]])

    def best(self, state: IncumbentState) -> Array:
        """Return the best genome so far."""
        return state.best


@settings
class RandomSearch(HillClimbing):
    """Random search: the candidates are sampled around the initial genome, whatever was found before."""

    population: Annotated[AtLeastTwo, Size.POPULATION] = (
        64  # population size, including the best genome so far
    )
    sigma: Positive = 1.0  # standard deviation of the samples

    def get_sampling_mean(self, state: IncumbentState) -> Array:
        """Return the genome around which candidates are sampled: the initial one."""
        return state.origin
