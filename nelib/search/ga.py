"""A genetic algorithm: truncation selection, elitism, Gaussian mutation and optional crossover."""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core.settings import AtLeastTwo, Fraction, NonNegative, NonNegativeInt, Size, settings
from nelib.search.noise import sample_normal
from nelib.search.ranks import best_first, check_elite_count


class GAState(NamedTuple):
    """The state of the genetic algorithm."""

    ranked: Array  # (population, genes) the last generation, fittest first
    is_evaluated: Array  # False until the initial population has been evaluated


def uniform_crossover(key: Array, mother: Array, father: Array) -> Array:
    """Return children that take each gene from `mother` or `father` with equal probability."""
    return jnp.where(jax.random.bernoulli(key, shape=mother.shape), mother, father)


@settings
class GA:
    """A genetic algorithm with truncation selection, elitism and Gaussian mutation."""

    population: Annotated[AtLeastTwo, Size.POPULATION] = 64  # population size
    sigma: NonNegative = 0.05  # standard deviation of the mutations
    init_scale: NonNegative = 0.3  # standard deviation of the initial population
    truncation: Fraction = 0.125  # fraction of the population that become parents
    elites: NonNegativeInt = 1  # number of fittest genomes copied unchanged
    crossover: bool = False  # whether to apply uniform crossover before mutation

    inherits = True

    def __post_init__(self) -> None:
        check_elite_count(self.elites, self.population)

    def init(self, key: Array, origin: Array) -> GAState:
        """Return the state with a Gaussian initial population around `origin` (genes,)."""
        initial = origin + self.init_scale * sample_normal(key, self.population, len(origin))
        return GAState(initial, jnp.array(False))

    def ask(self, key: Array, state: GAState) -> Array:
        """Return the initial population, or the offspring of the last generation: (population, genes)."""
        return jnp.where(state.is_evaluated, self.create_offspring(key, state.ranked), state.ranked)

    def create_offspring(self, key: Array, ranked: Array) -> Array:
        """Return the elites and mutated children of `ranked` (population, genes), sorted fittest first."""
        selection_key, crossover_key, mutation_key = jax.random.split(key, 3)
        parent_count = jnp.maximum(1, jnp.round(self.truncation * self.population)).astype(int)
        mothers, fathers = jax.random.randint(
            selection_key, (2, self.population - self.elites), 0, parent_count
        )
        children = ranked[mothers]
        if self.crossover:
            children = uniform_crossover(crossover_key, children, ranked[fathers])
        children += self.sigma * sample_normal(mutation_key, *children.shape)
        # Elites are re-evaluated in every generation, so one lucky episode cannot keep them first.
        return jnp.concatenate([ranked[: self.elites], children])

    def tell(self, key: Array, state: GAState, population: Array, fitness: Array) -> GAState:
        """Store `population`, sorted by descending `fitness`."""
        return GAState(population[best_first(fitness)], jnp.array(True))

    def best(self, state: GAState) -> Array:
        """Return the fittest genome of the last generation."""
        return state.ranked[0]
