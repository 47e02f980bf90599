"""Deep GA (Section 12.4; Such et al. 2017): truncation selection and Gaussian mutation, without crossover.

A genome is a chain of seeds. The first initialises a network, each later one generates a mutation, and zeros
pad the end. Only the parents are stored as weights, so decoding a child costs one vector addition.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Agent, HostTask, NelibError, PyTree, Report, Task, TestScores
from nelib.core.settings import AtLeastTwo, Count, NonNegative, Size, settings
from nelib.core.traits import get_raw_agent
from nelib.nets import AgentWrapper
from nelib.run import Episodes, NormalisedEpisodes, compile_function
from nelib.run.backend.distributed import WorkerGroup
from nelib.run.chunking import create_chunked_evaluator
from nelib.run.evolution import create_report
from nelib.run.validation import check_evolution
from nelib.search import best_first
from nelib.search.noise import sample_normal_from_seed

CHAIN_BLOCK_SIZE = 64  # chains grow by this many entries at a time, because each new length recompiles


def _sample_seeds(key: Array, count: int) -> Array:
    """Return `count` nonzero 32-bit seeds. Zero is reserved for padding."""
    return jnp.maximum(jax.random.bits(key, (count,), jnp.uint32), 1)


@settings
class SeedChainAgent(AgentWrapper):
    """An agent whose genome is a seed chain, which encodes the weight vector θ of the wrapped `agent`."""

    sigma: NonNegative = 0.002  # σ, the standard deviation of a mutation

    def init(self, key: Array) -> Array:
        """Return a chain of one seed, sampled with `key`, and zero padding."""
        return jnp.pad(_sample_seeds(key, 1), (0, CHAIN_BLOCK_SIZE - 1))

    def init_weights(self, seed: Array) -> Array:
        """Return the initial θ that `seed`, the first of a chain, generates."""
        return self.agent.init(jax.random.PRNGKey(seed))

    def mutate(self, theta: Array, seed: Array) -> Array:
        """Return `theta` + σ ε, where `seed` generates ε ~ N(0, I). Seed 0 leaves `theta` unchanged."""
        return jnp.where(seed > 0, theta + self.sigma * sample_normal_from_seed(seed, len(theta)), theta)

    def decode(self, chain: Array) -> Array:
        """Return θ for `chain`: initialise it from the first seed, then apply each later seed's mutation."""
        seeds, length = jnp.asarray(chain), jnp.count_nonzero(chain)
        return jax.lax.fori_loop(
            1, length, lambda i, theta: self.mutate(theta, seeds[i]), self.init_weights(seeds[0])
        )

    def develop(self, genome: Array) -> PyTree:
        """Return the wrapped agent's parameters for the seed chain `genome`."""
        return self.agent.develop(self.decode(genome))


def append_seeds(chains: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Return `chains` (n, capacity) with one of `seeds` (n,) appended to each, enlarged if one is full."""
    chains = np.pad(chains, ((0, 0), (0, CHAIN_BLOCK_SIZE * int(chains[:, -1].any()))))
    chains[np.arange(len(chains)), np.count_nonzero(chains, axis=1)] = seeds
    return chains


class DeepGAState(NamedTuple):
    """The state of `DeepGA` between generations."""

    key: Array
    chains: Any  # (parents, capacity): the parents' seed chains, with the elite first
    has_parents: Any  # False until the first generation has been evaluated
    carry: PyTree  # the evaluator's state


@settings
class DeepGA:
    """The genetic algorithm of Such et al. (2017), for networks with millions of weights.

    Each generation mutates `population` children from uniformly chosen parents. The best children and the
    previous elite are evaluated again, to choose the new elite. It and the best children are the new parents.
    """

    evaluate: Episodes | NormalisedEpisodes  # evaluates weight vectors
    population: Annotated[AtLeastTwo, Size.POPULATION] = 1000  # N, the children per generation
    parents: Count = 20  # T, the truncation size, including the elite
    sigma: NonNegative = 0.002  # σ, the standard deviation of a mutation
    candidates: AtLeastTwo = 10  # candidates for the elite: the previous elite and the best children
    retests: Annotated[Count, Size.TEST_EPISODES] = 30  # additional episodes for each candidate

    has_heredity = True
    inherits = False  # a seed chain cannot store weights learned in a lifetime

    def __post_init__(self) -> None:
        check_evolution(self, self.evaluate)
        for name, value in (("parents", self.parents), ("candidates", self.candidates)):
            if value > self.population:
                raise NelibError(f"{name}={value} must not exceed population={self.population}")

    @property
    def code(self) -> SeedChainAgent:
        """The seed-chain encoding. `code.decode(chain)` returns a chain's weights."""
        return SeedChainAgent(get_raw_agent(self.evaluate), self.sigma)

    @property
    def agent(self) -> Agent:
        """The champion's agent. Its genome is a chain, unless it includes observation statistics."""
        return self.code if isinstance(self.evaluate, Episodes) else self.evaluate.agent

    @property
    def task(self) -> Task | HostTask:
        """The evaluator's task."""
        return self.evaluate.task

    def init(self, key: Array) -> DeepGAState:
        """Return the initial state, whose elite is a random network sampled with `key`."""
        key, init_key = jax.random.split(key)
        chains = self.code.init(init_key)[None]
        return DeepGAState(key, chains, jnp.array(False), self.evaluate.init(init_key)[1])

    def sample_children(self, key: Array) -> tuple[Array, Array, Array]:
        """Split `key` into the next key and two evaluation keys, and sample a generation's children.

        Return those three keys, and each child's parent index and mutation seed, shape (population + 1,).
        Entry 0 is the unchanged elite.
        """
        parent_key, seed_key, *keys = jax.random.split(key, 5)
        parent_indices = jax.random.randint(parent_key, (self.population,), 0, self.parents)
        seeds = _sample_seeds(seed_key, self.population)
        return jnp.array(keys), jnp.pad(parent_indices, (1, 0)), jnp.pad(seeds, (1, 0))

    def iterate(
        self, state: DeepGAState, worker_group: WorkerGroup | None = None
    ) -> Iterator[tuple[DeepGAState, Report]]:
        """Yield the state and report of each generation after `state`, sharing work in `worker_group`."""
        sample_children = compile_function(DeepGA.sample_children, self)
        init_weights = compile_function(SeedChainAgent.init_weights, self.code)
        mutate = compile_function(SeedChainAgent.mutate, self.code)
        parents = [reduce(mutate, c[c > 0][1:], init_weights(c[0])) for c in np.asarray(state.chains)]
        evaluate, retest = (
            create_chunked_evaluator(evaluator, state.carry, len(parents[0]), worker_group)
            for evaluator in (self.evaluate, replace(self.evaluate, episodes=self.retests))
        )

        def decode_child(i: int) -> Array:
            """Return the weights of child `i` of the current generation. Child 0 is the elite."""
            if i == 0:
                return parents[0]
            return mutate(parents[parent_indices[i]], seeds[i]) if mutates else init_weights(seeds[i])

        def decode(indices: np.ndarray) -> Array:
            return jnp.stack([decode_child(i) for i in indices])

        while True:
            (key, episode_key, retest_key), parent_indices, seeds = jax.device_get(sample_children(state.key))
            chains, mutates = np.asarray(state.chains), bool(state.has_parents) and self.has_heredity
            carry, scores = evaluate(decode, episode_key, state.carry, np.arange(1, len(seeds)))
            ranked = 1 + np.asarray(best_first(scores.fitness))
            # The best score of one episode has selection bias, so the elite is chosen on new episodes.
            candidates = np.concatenate([[0], ranked[: self.candidates - 1]])
            carry, retest_scores = retest(decode, retest_key, carry, candidates)
            elite = candidates[np.asarray(best_first(retest_scores.fitness))[0]]
            selected = np.append(elite, ranked[ranked != elite])[: self.parents if self.has_heredity else 1]
            prefixes = chains[parent_indices[selected]] if mutates else chains[:1] * (selected == 0)[:, None]
            parents = [decode_child(i) for i in selected]
            state = DeepGAState(key, append_seeds(prefixes, seeds[selected]), np.array(True), carry)
            report = create_report(scores)
            yield state, report._replace(steps=report.steps + create_report(retest_scores).steps)

    def champion(self, state: DeepGAState) -> Array:
        """Return the elite of `state`: its seed chain, or its weights with the observation statistics."""
        if isinstance(self.evaluate, Episodes):
            return state.chains[0]
        return self.evaluate.complete_genome(state.carry, self.code.decode(state.chains[0]))

    def test(self, key: Array, state: DeepGAState) -> TestScores:
        """Return the returns of the champion of `state` in test episodes sampled with `key`."""
        return Episodes(self.agent, self.task).test(key, self.champion(state))


@settings
class DeepRandomSearch(DeepGA):
    """The random-search baseline: `DeepGA`'s loop, in which every child is a newly initialised network."""

    has_heredity = False
