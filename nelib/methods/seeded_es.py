"""OpenAI ES with shared seeds (Section 12.4; Salimans et al. 2017): an individual is a seed and a sign."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import PyTree, Report
from nelib.core.device import is_on_cpu
from nelib.core.settings import settings
from nelib.run import Evolution, compile_function
from nelib.run.backend.distributed import WorkerGroup
from nelib.run.chunking import create_chunked_evaluator
from nelib.run.evolution import EvolutionState, create_report
from nelib.search import OpenES
from nelib.search.noise import sample_normal_from_seed


class SignedSeeds(NamedTuple):
    """The individuals θ ± σ ε of antithetic sampling. Each array has one entry per individual."""

    seed: Array  # generates ε
    sign: Array  # +1 or -1


@settings
class SeededES(Evolution):
    """OpenAI ES that regenerates each ε from its seed, so memory does not grow with the population.

    `evaluate` scores the decoded weights, one chunk of the population at a time.
    """

    search: OpenES  # supplies the population size, σ, the fitness shaping and the optimiser

    def ask(self, key: Array) -> tuple[Array, Array, SignedSeeds]:
        """Split `key`, and return the next key, the episodes' key, and a population of antithetic pairs."""
        key, seed_key, episode_key = jax.random.split(key, 3)
        seeds = jax.random.bits(seed_key, (self.search.population // 2,), jnp.uint32)
        signs = jnp.repeat(jnp.array([1.0, -1.0]), len(seeds))
        return key, episode_key, SignedSeeds(jnp.tile(seeds, 2), signs)

    def decode(self, theta: Array, individuals: SignedSeeds) -> Array:
        """Return the weights `theta` ± σ ε of `individuals`, shape (individuals, genes)."""

        def perturb(x: SignedSeeds) -> Array:
            return theta + x.sign * self.search.sigma * sample_normal_from_seed(x.seed, len(theta))

        return jax.lax.map(perturb, individuals) if is_on_cpu() else jax.vmap(perturb)(individuals)

    def tell(self, state: PyTree, population: SignedSeeds, fitness: Array) -> PyTree:
        """Return the search's `state` after one step along Σ (u₊ - u₋) ε / N, summed over antithetic pairs.

        u is the shaped `fitness`. Each ε is regenerated from its seed in `population`, as any worker can.
        """
        plus, minus = jnp.split(self.search.shaping(fitness), 2)

        def add_pair(i: Array, total: Array) -> Array:
            return total + (plus[i] - minus[i]) * sample_normal_from_seed(population.seed[i], len(total))

        total = jax.lax.fori_loop(0, len(plus), add_pair, jnp.zeros_like(state.theta))
        return self.search.apply_gradient(state, total / len(fitness))

    def iterate(
        self, state: EvolutionState, worker_group: WorkerGroup | None = None
    ) -> Iterator[tuple[EvolutionState, Report]]:
        """Yield the state and report of each generation after `state`, sharing work in `worker_group`."""
        ask, decode, tell = (
            compile_function(f, self) for f in (SeededES.ask, SeededES.decode, SeededES.tell)
        )
        evaluate = create_chunked_evaluator(self.evaluate, state.carry, len(state.search.theta), worker_group)
        while True:
            key, episode_key, population = ask(state.key)
            carry, scores = evaluate(
                partial(decode, state.search.theta), episode_key, state.carry, population
            )
            state = EvolutionState(key, tell(state.search, population, np.asarray(scores.fitness)), carry)
            yield state, create_report(scores)
