"""CMA-ES (Hansen 2016, arXiv 1604.00772) and its diagonal form (Ros and Hansen 2008).

Offspring are drawn from N(m, σ²C). Each generation moves the mean m toward the best offspring, stretches the
covariance C along their steps, and adapts the step size σ from the length of the mean's recent path.
"""

from typing import Annotated, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, tree

from nelib.core.settings import AtLeastFour, Positive, Size, settings
from nelib.search.noise import sample_normal
from nelib.search.ranks import best_first, is_flat

SIGMA_RANGE = (1e-30, 1e8)  # in which σ and the steps that it scales are ordinary float32 numbers


class CMAState(NamedTuple):
    """The search distribution, with C = B diag(D²) Bᵀ. The diagonal form has C as a vector, and no B."""

    generation: Array  # number of updates so far
    mean: Array  # (genes,) mean m
    sigma: Array  # step size σ
    p_sigma: Array  # (genes,) the evolution path for σ, in whitened coordinates
    p_c: Array  # (genes,) the evolution path for C
    c: Array  # (genes, genes) covariance matrix C
    b: Array | None  # (genes, genes) the eigenvectors of C, as columns
    d: Array  # (genes,) the standard deviation along each eigenvector


class CMAConstants(NamedTuple):
    """The strategy parameters of CMA-ES, under the symbols of Hansen (2016)."""

    weights: np.ndarray  # (population,) by rank. The positive ones sum to 1; the negative ones only shrink C
    mu_eff: float  # the effective number of parents
    c_sigma: float  # learning rate of p_sigma
    d_sigma: float  # damping of σ
    c_c: float  # learning rate of p_c
    c_1: float  # learning rate of the rank-one update
    c_mu: float  # learning rate of the rank-μ update
    chi: float  # the expected length of a standard normal vector


def compute_constants(population: int, n: int, is_diagonal: bool) -> CMAConstants:
    """Return the defaults of Hansen's Table 1, for `population` offspring with `n` genes each.

    `is_diagonal` selects the larger learning rates of the diagonal form.
    """
    raw = np.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
    positive, negative = np.maximum(raw, 0), np.minimum(raw, 0)
    mu_eff, mu_eff_negative = (w.sum() ** 2 / np.sum(w**2) for w in (positive, negative))
    speedup = (n + 2) / 3 if is_diagonal else 1  # a diagonal has n entries to learn, not n²/2
    c_1 = speedup * 2 / ((n + 1.3) ** 2 + mu_eff)
    c_mu = min(1 - c_1, speedup * 2 * (mu_eff - 1.75 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))
    # The last bound keeps C positive definite.
    negative_sum = min(1 + c_1 / c_mu, 1 + 2 * mu_eff_negative / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    weights = positive / positive.sum() - negative_sum * negative / negative.sum()
    c_sigma = (mu_eff + 2) / (n + mu_eff + 5)
    d_sigma = 1 + 2 * max(0, ((mu_eff - 1) / (n + 1)) ** 0.5 - 1) + c_sigma
    c_c = (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    chi = n**0.5 * (1 - 1 / (4 * n) + 1 / (21 * n**2))
    return CMAConstants(weights, mu_eff, c_sigma, d_sigma, c_c, c_1, c_mu, chi)


def update_path(path: Array, step: Array, rate: float, mu_eff: float) -> Array:
    """Return the evolution `path`, decayed at `rate`, with the mean's latest `step` added.

    `mu_eff` scales the step so that the path keeps its distribution under random selection.
    """
    return (1 - rate) * path + (rate * (2 - rate) * mu_eff) ** 0.5 * step


@settings
class CMAES:
    """Covariance matrix adaptation evolution strategy (Hansen 2016).

    Memory grows with the square of the genome size, and time with its cube.
    """

    population: Annotated[AtLeastFour, Size.POPULATION] = 64  # population size λ
    sigma: Positive = 0.1  # initial step size σ

    inherits = False

    def init(self, key: Array, origin: Array) -> CMAState:
        """Return the state with mean `origin` (genes,) and the identity as covariance."""
        zeros, identity = jnp.zeros(len(origin)), self.create_identity(len(origin))
        b = identity if identity.ndim == 2 else None
        return CMAState(jnp.int32(0), origin, jnp.float32(self.sigma), zeros, zeros, identity, b, zeros + 1)

    def ask(self, key: Array, state: CMAState) -> Array:
        """Return the offspring m + σ B D z for standard normal z, shape (population, genes)."""
        z = sample_normal(key, self.population, len(state.mean))
        return state.mean + state.sigma * self.rotate(state, state.d * z)

    def tell(self, key: Array, state: CMAState, population: Array, fitness: Array) -> CMAState:
        """Update the distribution, unless all of `fitness` is tied and so gives no ranking."""
        y = (population[best_first(fitness)] - state.mean) / state.sigma
        updated = self.update_distribution(state, y)
        return tree.map(lambda old, new: jnp.where(is_flat(fitness), old, new), state, updated)

    def best(self, state: CMAState) -> Array:
        """Return the distribution's mean."""
        return state.mean

    def update_distribution(self, state: CMAState, y: Array) -> CMAState:
        """Apply Hansen's Equations 41 to 47, given the steps `y` = (x - m) / σ sorted best first."""
        n, generation = len(state.mean), state.generation + 1
        k = compute_constants(self.population, n, is_diagonal=state.b is None)
        z = self.whiten(state, y)
        # At convergence, rounding error dominates y. Only such steps are long enough to be clipped here.
        length = jnp.maximum(jnp.linalg.norm(z, axis=1), 1e-10)
        scale = jnp.minimum(1, (n**0.5 + 5) / length)
        parent_weights = np.maximum(k.weights, 0) * scale
        mean_step = parent_weights @ y

        p_sigma = update_path(state.p_sigma, parent_weights @ z, k.c_sigma, k.mu_eff)
        path_length = jnp.linalg.norm(p_sigma) / k.chi
        sigma = state.sigma * jnp.exp(jnp.minimum(1, k.c_sigma / k.d_sigma * (path_length - 1)))

        # While σ is far too small, h stalls the update of p_c. Otherwise C would grow in place of σ.
        h = path_length / jnp.sqrt(1 - (1 - k.c_sigma) ** (2 * generation)) < 1.4 + 2 / (n + 1)
        p_c = update_path(state.p_c, h * mean_step, k.c_c, k.mu_eff)
        decay = k.c_1 * (1 - (1 - h) * k.c_c * (2 - k.c_c)) + k.c_mu * k.weights.sum()
        weights = k.weights * jnp.where(k.weights >= 0, scale**2, n / length**2)
        rank_one, rank_mu = self.sum_outer(jnp.ones(1), p_c[None]), self.sum_outer(weights, y)
        c, b, d = self.decompose((1 - decay) * state.c + k.c_1 * rank_one + k.c_mu * rank_mu)

        # Moving C's scale into σ leaves the distribution as it is, and C can then never underflow.
        unit, mean = d.max(), state.mean + state.sigma * mean_step
        sigma = jnp.clip(sigma * unit, *SIGMA_RANGE)
        return CMAState(generation, mean, sigma, p_sigma, p_c / unit, c / unit**2, b, d / unit)

    # The linear algebra, which the diagonal form replaces.

    def create_identity(self, n: int) -> Array:
        """Return the identity covariance for `n` genes."""
        return jnp.eye(n)

    def rotate(self, state: CMAState, rows: Array) -> Array:
        """Return B x for each row x of `rows`."""
        return jnp.inner(rows, jnp.asarray(state.b))

    def whiten(self, state: CMAState, y: Array) -> Array:
        """Return C^(-1/2) y for each row of `y`."""
        return self.rotate(state, y @ jnp.asarray(state.b) / state.d)

    def sum_outer(self, weights: Array, y: Array) -> Array:
        """Return Σᵢ wᵢ yᵢ yᵢᵀ for the `weights` w and the rows of `y`."""
        return (weights * y.T) @ y

    def decompose(self, c: Array) -> tuple[Array, Array | None, Array]:
        """Return C, B and D for `c`, with its condition number limited to 10⁷, the resolution of float32."""
        c = (c + c.T) / 2
        variances, b = jnp.linalg.eigh(c)
        floor = 1e-7 * variances.max() + 1e-20
        shift = jnp.maximum(0, floor - variances.min())
        return c + shift * jnp.eye(len(c)), b, jnp.sqrt(jnp.maximum(variances + shift, floor))


@settings
class SepCMAES(CMAES):
    """Separable CMA-ES (Ros and Hansen 2008), whose covariance matrix is diagonal.

    It learns the diagonal (genes + 2) / 3 times as fast, in linear time and memory.
    """

    def create_identity(self, n: int) -> Array:
        """Return the diagonal of the identity for `n` genes."""
        return jnp.ones(n)

    def rotate(self, state: CMAState, rows: Array) -> Array:
        """Return `rows` unchanged, because B is the identity."""
        return rows

    def whiten(self, state: CMAState, y: Array) -> Array:
        """Return C^(-1/2) y for each row of `y`."""
        return y / state.d

    def sum_outer(self, weights: Array, y: Array) -> Array:
        """Return the diagonal of Σᵢ wᵢ yᵢ yᵢᵀ for the `weights` w and the rows of `y`."""
        return weights @ y**2

    def decompose(self, c: Array) -> tuple[Array, Array | None, Array]:
        """Return the diagonal `c` with a lower bound applied, no B, and D."""
        c = jnp.maximum(c, 1e-14 * c.max() + 1e-20)
        return c, None, jnp.sqrt(c)
