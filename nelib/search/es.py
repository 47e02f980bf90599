"""The evolution strategy of Salimans et al. (2017), known as OpenAI ES (Section 12.4)."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import jax.numpy as jnp
import optax
from jax import Array

from nelib.core.settings import EvenCount, NonNegative, Positive, Size, settings
from nelib.search.noise import sample_normal
from nelib.search.ranks import centred_ranks


class ESState(NamedTuple):
    """The state of the evolution strategy."""

    theta: Array  # (genes,) mean θ of the search distribution
    adam: optax.OptState  # state of the Adam optimizer


def compute_es_gradient(epsilon: Array, utility: Array) -> Array:
    """Return the ES gradient estimate (1/n) Σᵢ uᵢ εᵢ, shape (genes,).

    `epsilon` (n, genes) holds the perturbations, and `utility` (n,) their shaped fitness values u. The
    constant factor 1/σ is left out.
    """
    return utility @ epsilon / len(utility)


@settings
class OpenES:
    """OpenAI ES: gradient ascent on θ, with the gradient estimated from Gaussian perturbations."""

    population: Annotated[EvenCount, Size.POPULATION] = 64  # twice the number of antithetic pairs
    sigma: Positive = 0.1  # standard deviation σ of the perturbations
    learning_rate: Positive = 0.03  # Adam's step size
    # L2 coefficient; the paper's 0.005 dominates a small population's gradient.
    weight_decay: NonNegative = 0.0
    shaping: Callable[[Array], Array] = centred_ranks  # fitness shaping: fitness (n,) to utility (n,)

    inherits = False

    def init(self, key: Array, origin: Array) -> ESState:
        """Return the initial state, with θ = `origin` (genes,)."""
        return ESState(origin, optax.adam(self.learning_rate).init(origin))

    def ask(self, key: Array, state: ESState) -> Array:
        """Return the antithetic (mirrored) pairs θ + σε and θ - σε, shape (population, genes)."""
        epsilon = sample_normal(key, self.population // 2, len(state.theta))
        return state.theta + self.sigma * jnp.concatenate([epsilon, -epsilon])

    def tell(self, key: Array, state: ESState, population: Array, fitness: Array) -> ESState:
        """Estimate the gradient from `population` and its `fitness`, and take one Adam step."""
        epsilon = (population - state.theta) / self.sigma
        return self.apply_gradient(state, compute_es_gradient(epsilon, self.shaping(fitness)))

    def apply_gradient(self, state: ESState, gradient: Array) -> ESState:
        """Return `state` after one Adam ascent step along `gradient` (genes,), with weight decay."""
        ascent = gradient - self.weight_decay * state.theta
        step, adam = optax.adam(self.learning_rate).update(-ascent, state.adam)  # optax minimises
        return ESState(state.theta + step, adam)

    def best(self, state: ESState) -> Array:
        """Return θ, the mean of the search distribution."""
        return state.theta


@settings
class DecayingES(OpenES):
    """OpenAI ES with an exponentially decaying learning rate.

    The decay averages out the noise of a small population or minibatch.
    """

    half_life: Positive = 1000.0  # generations in which the learning rate halves
    mirrored: bool = True  # antithetic sampling; at a tiny σ, the second of a pair adds no information

    def ask(self, key: Array, state: ESState) -> Array:
        """Return the population (population, genes): antithetic pairs, or independent samples."""
        if self.mirrored:
            return super().ask(key, state)
        return state.theta + self.sigma * sample_normal(key, self.population, len(state.theta))

    def apply_gradient(self, state: ESState, gradient: Array) -> ESState:
        """Take the Adam step along `gradient`, scaled by 0.5 ** (generation / `half_life`)."""
        updated = super().apply_gradient(state, gradient)
        decay = 0.5 ** (optax.tree_utils.tree_get(state.adam, "count") / self.half_life)
        return updated._replace(theta=state.theta + decay * (updated.theta - state.theta))
