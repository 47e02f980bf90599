"""The exercises of the lesson on fundamentals."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.exercises.checking import Exercise


def compute_elite_mean(population: Array, fitness: Array, k: int) -> Array:
    """Return the mean of the `k` rows of `population` (n, genes) with the highest `fitness` (n,)."""
    return jnp.asarray(population)[jnp.argsort(-fitness)[:k]].mean(axis=0)


def sample_gaussian_action(y: Array, noise: Array) -> Array:
    """Return tanh(μ + σ `noise`), where the network output `y` holds every μ, then every log σ."""
    mu, log_sigma = jnp.split(y, 2)
    return jnp.tanh(mu + jnp.exp(log_sigma) * noise)


def estimate_winner_return(returns: np.ndarray, k: int) -> float:
    """Select the best row of `returns` on its first `k` columns, and return its mean on the others."""
    winner = returns[:, :k].mean(axis=1).argmax()
    return float(returns[winner, k:].mean())


_POPULATION, _FITNESS = np.array([[0.0, 1], [4, 2], [2, 8], [-6, 3]]), np.array([1.0, 7, 3, -2])
_RETURNS = np.array([[9.0, 0, 1, 2, 0], [6, 7, 5, 6, 4], [1, 2, 9, 8, 9]])

EXERCISES = [
    Exercise(
        compute_elite_mean,
        [(_POPULATION, _FITNESS, 1), (_POPULATION, _FITNESS, 2), (_POPULATION, -_FITNESS, 3)],
        [
            "jnp.argsort(-fitness) lists the individuals from the best down.",
            "Take k rows, and average over axis 0.",
        ],
        [
            (
                lambda p, f, k: compute_elite_mean(p, -f, k),
                "Those are the k worst: argsort counts from the lowest.",
            ),
            (lambda p, f, k: p[np.argsort(-f)[:k]].mean(), "Average each gene on its own, with axis=0."),
        ],
        traced=False,
    ),
    Exercise(
        sample_gaussian_action,
        [(np.array([0.5, -1.0]), np.array([2.0])), (np.array([0.2, -0.4, 0.0, -2.0]), np.array([1.0, -0.5]))],
        [
            "The first half of y is μ, and the second is log σ.",
            "A sample of N(μ, σ) is μ + σ · noise. Squash that with tanh.",
        ],
        [
            (
                lambda y, e: np.tanh(y[: len(e)] + y[len(e) :] * e),
                "The network gives log σ, so that σ is never negative.",
            ),
            (
                lambda y, e: np.tanh(y[: len(e)]) + np.exp(y[len(e) :]) * e,
                "Squash last, or the noise can carry the action out of its range.",
            ),
            (lambda y, e: y[: len(e)] + np.exp(y[len(e) :]) * e, "A motor takes only -1 to 1: use tanh."),
        ],
        traced=False,
    ),
    Exercise(
        estimate_winner_return,
        [(_RETURNS, 1), (_RETURNS, 2), (_RETURNS, 4)],
        [
            "Average the first k columns, and find the row that is best.",
            "Then average the other columns of that row.",
        ],
        [
            (
                lambda r, k: r[:, :k].mean(axis=1).max(),
                "That is the winner's fitness, which includes the selection bias.",
            ),
            (
                lambda r, k: r[r[:, :k].mean(axis=1).argmax()].mean(),
                "Leave out the terrains that it was chosen on: they bias the estimate upward.",
            ),
            (
                lambda r, k: r[:, k:].mean(axis=1).max(),
                "Choose on the first k terrains, not on the later ones.",
            ),
        ],
        traced=False,
    ),
]
