"""The classic genetic algorithm for discrete genes: roulette-wheel selection and one-point crossover."""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core.settings import AtLeastTwo, Fraction, NonNegativeInt, Size, settings
from nelib.search.ranks import best_first, check_elite_count, replace_non_finite


class RouletteGAState(NamedTuple):
    """The last population of a `RouletteGA`."""

    ranked: Array  # (population, genes) integers, fittest first
    fitness: Array  # (population,) in the same order
    is_scored: Array  # False until the first `tell`


@settings
class RouletteGA:
    """A GA for integer genomes that selects parents with probability proportional to their fitness."""

    population: Annotated[AtLeastTwo, Size.POPULATION] = 1000  # individuals per generation
    alleles: AtLeastTwo = 4  # a gene is an integer from 0 to alleles - 1
    crossover: Fraction = 1.0  # each offspring's probability of one-point crossover
    mutation: Fraction = 0.0  # each gene's probability of being resampled
    elites: NonNegativeInt = 0  # the number of fittest individuals that are copied unchanged

    inherits = True

    def __post_init__(self) -> None:
        check_elite_count(self.elites, self.population)

    def _sample_genomes(self, key: Array, gene_count: int) -> Array:
        return jax.random.randint(key, (self.population, gene_count), 0, self.alleles)

    def init(self, key: Array, origin: Array) -> RouletteGAState:
        """Return a state with uniformly random genomes, sampled with `key`, of the length of `origin`."""
        genomes = self._sample_genomes(key, len(origin))
        return RouletteGAState(genomes, jnp.ones(self.population), jnp.array(False))

    def ask(self, key: Array, state: RouletteGAState) -> Array:
        """Return offspring of the population in `state`, sampled with `key`, or itself if not yet scored."""
        (size, gene_count), keys = state.ranked.shape, jax.random.split(key, 5)
        weights = jnp.maximum(replace_non_finite(state.fitness), 0) + 1e-12  # probabilities must be positive
        first, second = state.ranked[jax.random.choice(keys[0], size, (2, size), p=weights / weights.sum())]
        cut = jax.random.randint(keys[1], (size, 1), 1, gene_count)
        is_crossed = jax.random.bernoulli(keys[2], self.crossover, (size, 1))
        offspring = jnp.where(is_crossed & (jnp.arange(gene_count) >= cut), second, first)
        is_mutated = jax.random.bernoulli(keys[3], self.mutation, offspring.shape)
        offspring = jnp.where(is_mutated, self._sample_genomes(keys[4], gene_count), offspring)
        offspring = offspring.at[: self.elites].set(state.ranked[: self.elites])
        return jnp.where(state.is_scored, offspring, state.ranked)

    def tell(self, key: Array, state: RouletteGAState, population: Array, fitness: Array) -> RouletteGAState:
        """Return the next state: `population`, sorted by `fitness`. `key` and the old `state` are unused."""
        order = best_first(fitness)
        return RouletteGAState(population[order], fitness[order], jnp.array(True))

    def best(self, state: RouletteGAState) -> Array:
        """Return the fittest genome in `state`."""
        return state.ranked[0]
