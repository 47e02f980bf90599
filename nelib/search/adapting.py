"""The adaptation operators of ES-MAML (Song et al. 2019, 2020): searches for a budget of a few rollouts."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import jax.numpy as jnp
from jax import Array

from nelib.core.settings import AtLeastTwo, Count, NonNegative, Positive, Size, require_one_of, settings
from nelib.search.es import compute_es_gradient
from nelib.search.noise import sample_normal
from nelib.search.ranks import replace_non_finite


def standardise_scores(scores: Array) -> Array:
    """Return `scores` (n,) with mean 0 and standard deviation 1, or zeros if they are all equal."""
    return jnp.where(scores.max() > scores.min(), (scores - scores.mean()) / scores.std(), 0)


@settings
class ESStep:
    """One plain gradient-ascent step on the ES gradient, estimated from θ and K perturbations. State: θ."""

    rollouts: Annotated[AtLeastTwo, Size.INNER_EPISODES] = 20  # K + 1: the perturbations, and θ itself
    sigma: Positive = 0.1  # the standard deviation σ of a perturbation
    alpha: NonNegative = 0.05  # the step size α
    standardise: Callable[[Array], Array] = standardise_scores  # returns (rollouts,) -> their weights z

    inherits = False

    def init(self, key: Array, origin: Array) -> Array:
        """Return the initial state, θ = `origin`."""
        return origin

    def ask(self, key: Array, theta: Array) -> Array:
        """Return `theta`, then K Gaussian perturbations of it drawn with `key`: (rollouts, genome_size)."""
        return theta + self.sigma * sample_normal(key, self.rollouts, len(theta)).at[0].set(0)

    def tell(self, key: Array, theta: Array, population: Array, fitness: Array) -> Array:
        """Return θ + α / (σ K) Σ z h, for perturbations h in `population` and standardised `fitness` z."""
        is_finite = jnp.isfinite(fitness)  # a failed rollout gets the lowest finite fitness
        fitness = jnp.where(is_finite, fitness, jnp.min(fitness, where=is_finite, initial=jnp.inf))
        h, z = (population[1:] - theta) / self.sigma, self.standardise(fitness)[1:]
        return theta + self.alpha / self.sigma * compute_es_gradient(h, z)

    def best(self, theta: Array) -> Array:
        """Return `theta`."""
        return theta


class HillClimbState(NamedTuple):
    """The state of `HillClimb`."""

    theta: Array  # the incumbent
    score: Array  # the incumbent's noisy return when it was selected; it is never evaluated again
    is_scored: Array  # False until the first round has evaluated the initial θ


def select_best_candidate(theta: Array, score: Array, candidates: Array, scores: Array) -> Array:
    """Return the best of `candidates` (P, genes) by `scores` (P,) if it beats `score`, or else `theta`."""
    return jnp.where(scores.max() > score, candidates[jnp.argmax(scores)], theta)


@settings
class HillClimb:
    """Hill climbing on noisy returns (Song et al. 2020). The first round evaluates the initial θ.

    Each later round evaluates P candidates once each ("batch"), or one candidate P times ("average").
    With P = 1, both are sequential hill climbing.
    """

    rollouts: Annotated[Count, Size.INNER_EPISODES] = 5  # P, the rollouts in each round
    sigma: Positive = 0.1  # the standard deviation σ of a perturbation
    variant: Annotated[str, require_one_of("batch", "average")] = (
        "batch"  # P candidates, or the mean of P rollouts
    )
    # (θ, its score, candidates, their scores) -> the next θ
    climb: Callable[[Array, Array, Array, Array], Array] = select_best_candidate

    inherits = False

    def init(self, key: Array, origin: Array) -> HillClimbState:
        """Return the initial state, in which θ = `origin` has no score."""
        return HillClimbState(origin, jnp.float32(-jnp.inf), jnp.array(False))

    def ask(self, key: Array, state: HillClimbState) -> Array:
        """Return the genomes to evaluate, (rollouts, genome_size): θ of `state`, perturbed with `key`."""
        h = sample_normal(key, self.rollouts if self.variant == "batch" else 1, len(state.theta))
        candidates = state.theta + state.is_scored * self.sigma * h
        return jnp.broadcast_to(candidates, (self.rollouts, len(state.theta)))

    def tell(self, key: Array, state: HillClimbState, population: Array, fitness: Array) -> HillClimbState:
        """Return `state`, moved to the best of `population` if its `fitness` exceeds the stored score."""
        is_single_candidate = ~state.is_scored | (self.variant == "average")
        scores = replace_non_finite(jnp.where(is_single_candidate, fitness.mean(), fitness))
        theta = self.climb(state.theta, state.score, population, scores)
        return HillClimbState(theta, jnp.maximum(state.score, scores.max()), jnp.array(True))

    def best(self, state: HillClimbState) -> Array:
        """Return the incumbent θ of `state`."""
        return state.theta
