"""ES with low-rank perturbations (Sarkar et al. 2025, arXiv 2511.16652).

Individual i has the weight matrix W + σ AᵢBᵢᵀ/√r, which is never formed. The large product x @ W is then
shared, and is computed for the whole population in one operation.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from nelib.core import NelibError, PyTree, Report, Scores, TimeStep
from nelib.core.settings import Count, settings
from nelib.nets import MLP, Policy
from nelib.nets.mlp import ACTIVATIONS, Layer
from nelib.run import Episodes, Evolution, compile_function
from nelib.run.backend.distributed import WorkerGroup, distribute_evaluation
from nelib.run.evolution import EvolutionState, compile_evaluator, create_report
from nelib.run.rollout import Monitor, run_group_episodes
from nelib.run.validation import check_evolution
from nelib.search import OpenES
from nelib.search.noise import sample_normal


class LowRankFactors(NamedTuple):
    """One individual's noise for one layer. For a population, every array has an additional first axis."""

    a: Array  # (r, inputs): Aᵀ
    b: Array  # (r, outputs): Bᵀ
    c: Array  # (outputs,): full-rank noise for the biases


def apply_perturbed_layer(layer: Layer, noise: LowRankFactors, sigma: float, x: Array) -> Array:
    """Return x W + b + σ ((x A) Bᵀ / √r + c), for `layer` = (W, b), `noise` = (A, B, c) and input `x`."""
    offset = sum(jnp.sum(x * a) * b for a, b in zip(noise.a, noise.b, strict=True)) / len(noise.a) ** 0.5
    return x @ layer.w + layer.b + sigma * (offset + noise.c)


def apply_perturbed_mlp(
    network: MLP, layers: list[Layer], noise: list[LowRankFactors], sigma: float, x: Array
) -> Array:
    """Return the output of `network` for `x`, with each of `layers` perturbed by `sigma` times `noise`."""
    for layer, factors in zip(layers[:-1], noise, strict=False):
        x = ACTIVATIONS[network.activation](apply_perturbed_layer(layer, factors, sigma, x))
    return apply_perturbed_layer(layers[-1], noise[-1], sigma, x)


def sample_low_rank_factors(key: Array, network: MLP, population: int, rank: int) -> list[LowRankFactors]:
    """Sample with `key` the factors of rank `rank` for each layer of `network` and `population` individuals.

    Sampling is antithetic: the second half of the population negates A and c, and therefore A Bᵀ.
    """
    widths, pair_count, noise = (network.inputs, *network.hidden, network.outputs), population // 2, []
    for layer_key, n, m in zip(jax.random.split(key, len(widths) - 1), widths, widths[1:], strict=False):
        samples = sample_normal(layer_key, pair_count, rank * (n + m) + m)
        a, b, c = jnp.split(samples, [rank * n, rank * (n + m)], axis=1)
        a, b = a.reshape(pair_count, rank, n), b.reshape(pair_count, rank, m)
        noise.append(LowRankFactors(*map(jnp.concatenate, ([a, -a], [b, b], [c, -c]))))
    return noise


def compute_low_rank_gradient(noise: LowRankFactors, utility: Array) -> Layer:
    """Return the means of uᵢ AᵢBᵢᵀ/√r and of uᵢ cᵢ, for a population's `noise` and `utility` (population,).

    Each antithetic pair adds up to r to the rank of the result.
    """
    population, rank = noise.a.shape[:2]
    w = jnp.einsum("pri,pro->io", noise.a * utility[:, None, None], noise.b) / rank**0.5
    return Layer(w / population, utility @ noise.c / population)


class _PerturbedPolicy(NamedTuple):
    """An agent whose genome is only its noise, which perturbs the shared `layers` of `policy`."""

    policy: Any
    layers: list[Layer]
    sigma: float

    def develop(self, noise: list[LowRankFactors]) -> list[LowRankFactors]:
        return noise

    def start(self, key: Array, noise: PyTree) -> None:
        return None

    def step(self, noise: list[LowRankFactors], memory: None, timestep: TimeStep) -> tuple[None, Array]:
        y = apply_perturbed_mlp(self.policy.network, self.layers, noise, self.sigma, timestep.observation)
        return None, self.policy.actions.greedy(y)


@settings
class _PerturbedEpisodes:
    """An evaluator of perturbations of θ. It takes θ together with the key, so that θ is not sharded."""

    episodes: Episodes
    sigma: float

    @property
    def task(self) -> Any:
        return self.episodes.task

    def __call__(self, key_and_theta: tuple[Array, Array], carry: None, noise: PyTree) -> tuple[None, Scores]:
        (key, theta), policy = key_and_theta, self.episodes.agent
        agent: Any = _PerturbedPolicy(policy, policy.develop(theta), self.sigma)
        keys = jax.random.split(key, self.episodes.episodes)
        returns, steps, *_ = run_group_episodes(agent, self.task, keys, noise, Monitor())
        return None, Scores.from_episodes(returns, steps)


@settings
class LowRankES(Evolution):
    """OpenAI ES in which the noise of each weight matrix is A Bᵀ/√r, for Gaussian A and B of rank r."""

    search: OpenES  # supplies the population size, σ, the fitness shaping and the optimiser
    evaluate: Episodes  # of a deterministic Policy with an MLP
    rank: Count = 1  # r, at most 64

    def __post_init__(self) -> None:
        agent = self.evaluate.agent
        if not (isinstance(agent, Policy) and isinstance(agent.network, MLP)) or agent.stochastic:
            raise NelibError("low-rank ES needs a deterministic Policy with an MLP")
        check_evolution(self.search, self.evaluate)
        if self.rank > 64:
            raise NelibError(f"rank must be at most 64, not {self.rank}")

    def ask(self, key: Array) -> tuple[Array, Array, list[LowRankFactors]]:
        """Split `key`, and return the next key, the episodes' key, and the population's noise by layer."""
        key, noise_key, episode_key = jax.random.split(key, 3)
        network = self.evaluate.agent.network  # type: ignore[attr-defined]
        noise = sample_low_rank_factors(noise_key, network, self.search.population, self.rank)
        return key, episode_key, noise

    def tell(self, state: PyTree, noise: list[LowRankFactors], fitness: Array) -> PyTree:
        """Return the search's `state` after one gradient step, estimated from `noise` and its `fitness`."""
        utility = self.search.shaping(fitness)
        gradient = [compute_low_rank_gradient(factors, utility) for factors in noise]
        return self.search.apply_gradient(state, ravel_pytree(gradient)[0])

    def iterate(
        self, state: EvolutionState, worker_group: WorkerGroup | None = None
    ) -> Iterator[tuple[EvolutionState, Report]]:
        """Yield the state and report of each generation after `state`, sharing work in `worker_group`."""
        ask, tell = compile_function(LowRankES.ask, self), compile_function(LowRankES.tell, self)
        evaluator: Any = _PerturbedEpisodes(self.evaluate, self.search.sigma)
        evaluate = distribute_evaluation(compile_evaluator(evaluator, None), worker_group)
        while True:
            key, episode_key, noise = ask(state.key)
            _, scores = evaluate((episode_key, state.search.theta), None, noise)
            state = EvolutionState(key, tell(state.search, noise, scores.fitness), None)
            yield state, create_report(scores)
