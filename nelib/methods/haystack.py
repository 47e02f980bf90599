"""The Baldwin effect on a needle-in-a-haystack landscape (Hinton and Nowlan 1987; Section 12.2.3).

Exactly one setting of the binary switches has a high fitness. Each gene fixes its switch to the incorrect or
the correct value, or leaves it plastic, to be guessed again in each trial of a lifetime. Guesses are never
inherited.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Scores
from nelib.core.settings import Count, settings

# Higher alleles are plastic too, so half of four alleles are, as in the paper.
INCORRECT_ALLELE, CORRECT_ALLELE, PLASTIC_ALLELE = 0, 1, 2


def compute_success_probability(genome: Array) -> Array:
    """Return the probability that one random guess at the plastic switches of `genome` sets all correctly."""
    return jnp.where(jnp.any(genome == INCORRECT_ALLELE), 0.0, 0.5 ** jnp.sum(genome >= PLASTIC_ALLELE))


@settings
class Haystack:
    """An evaluator whose fitness is 1 + 19 n / `guesses`, with n guesses remaining at the first success."""

    switches: Count = 20  # the genome's length
    guesses: Count = 1000  # learning trials in one lifetime
    success_probability: Callable[[Array], Array] = (
        compute_success_probability  # genome -> probability that one guess succeeds
    )

    def init(self, key: Array) -> tuple[Array, None]:
        """Return a genome of zeros, which gives the search its shape, and no carry."""
        return jnp.zeros(self.switches, int), None

    def run_lifetime(self, key: Array, genome: Array) -> tuple[Array, Array]:
        """Return the fitness of `genome` in a lifetime sampled with `key`, and its number of guesses."""
        probability = self.success_probability(genome)
        # The number of failures before the first success is geometric, so one sample replaces all guesses.
        failure_count = jnp.floor(jnp.log1p(-jax.random.uniform(key)) / jnp.log1p(-probability))
        failure_count = jnp.where(probability > 0, jnp.minimum(failure_count, self.guesses), self.guesses)
        fitness = 1 + 19 * (1 - failure_count / self.guesses)
        return fitness, jnp.minimum(failure_count + 1, self.guesses).astype(int)

    def __call__(self, key: Array, carry: None, population: Array) -> tuple[None, Scores]:
        """Return no carry, and the scores of `population` (population_size, switches), sampled with `key`."""
        # Each key depends on its genome's content, so sharding the population does not change the result.
        hashes = (population.clip(0, PLASTIC_ALLELE) * 3 ** jnp.arange(self.switches, dtype=jnp.uint32)).sum(
            axis=1
        )
        keys = jax.vmap(jax.random.fold_in, in_axes=(None, 0))(key, hashes)
        return None, Scores(*jax.vmap(self.run_lifetime)(keys, population))

    def test(self, key: Array, genome: Array) -> dict[str, Array]:
        """Return the fitness of `genome` in 20 lifetimes sampled with `key`, and its plastic gene count."""
        fitness, _ = jax.vmap(self.run_lifetime, in_axes=(0, None))(jax.random.split(key, 20), genome)
        return {"score": fitness, "open": jnp.sum(genome >= PLASTIC_ALLELE)}
