"""The exercises of lessons 12 and 12b, on distributed ES and Deep GA (Section 12.4)."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.exercises.checking import Exercise


def count_received_bytes(population: int, gene_count: int, worker_count: int) -> tuple[float, float]:
    """Return the bytes that one of `worker_count` workers receives in a generation, by two protocols.

    With shared seeds it receives `population` fitness values. Otherwise it receives a gradient of
    `gene_count` values from every other worker.
    """
    return 4 * population, 4 * gene_count * (worker_count - 1)


def compute_speedup(parallel_seconds: float, serial_seconds: float, worker_count: int) -> float:
    """Return Amdahl's speed-up if `worker_count` workers divide `parallel_seconds`, not `serial_seconds`."""
    return (parallel_seconds + serial_seconds) / (parallel_seconds / worker_count + serial_seconds)


def apply_low_rank_layer(x: Array, w: Array, a: Array, b: Array, sigma: float) -> Array:
    """Return x (W + σ A Bᵀ / √r) for each individual's row of `x`, `a` and `b`, and shared `w`, `sigma`."""
    noise = jnp.einsum("pr,por->po", jnp.einsum("pi,pir->pr", x, a), b)
    return x @ w + sigma * noise / a.shape[-1] ** 0.5


def select_parents(fitness: np.ndarray, elite: int, parent_count: int) -> list[int]:
    """Return `parent_count` indices: the index `elite`, then the others in descending order of `fitness`."""
    return [elite, *[i for i in np.argsort(-fitness) if i != elite][: parent_count - 1]]


def count_games_won(scores: np.ndarray) -> np.ndarray:
    """Return, at [i, j], the number of games in which method i beats j, given `scores` (methods, games)."""
    return (scores[:, None] > scores[None, :]).sum(axis=2)


def decode_neuron_weights(z: Array, decoder: Array) -> Array:
    """Return the weights (inputs, neurons) for embeddings `z` (neurons, size), `decoder` (size, inputs)."""
    return (jnp.tanh(z) @ decoder).T


def _create_low_rank_case(rank: int, population: int = 2) -> tuple[np.ndarray, ...]:
    """Return integer-valued x, w, a and b for `population` individuals and noise of rank `rank`."""
    rng = np.random.default_rng(rank)
    shapes = (population, 3), (3, 2), (population, 3, rank), (population, 2, rank)
    return tuple(rng.integers(-2, 3, shape) * 1.0 for shape in shapes)


_FITNESS = np.array([3.0, 9, 1, 7, 5])
_SCORES = np.array([[1.0, 5, -3, 2], [2, 4, -9, 2], [0, 9, -1, 8]])
_Z, _DECODER = np.array([[1.0, -2], [0.5, 0], [0, 3]]), np.array([[1.0, 2, 0], [-1, 0, 4]])

EXERCISES = [
    Exercise(
        count_received_bytes,
        [(100, 1000, 2), (10_000, 160_000, 1000), (64, 5, 4)],
        [
            "With shared seeds, a worker receives one number for each individual.",
            "A gradient has one number for each gene, and each of the other workers sends its own.",
        ],
        [
            (
                lambda p, g, w: np.divide(count_received_bytes(p, g, w), 4),
                "Those are counts of numbers. Each takes 4 bytes.",
            ),
            (lambda p, g, w: (4 * p, 4 * g * w), "A worker does not receive its own gradient."),
        ],
        traced=False,
    ),
    Exercise(
        compute_speedup,
        [(90.0, 10.0, 9), (1000.0, 1.0, 1440), (5.0, 0.0, 4)],
        [
            "One worker takes parallel_seconds + serial_seconds.",
            "More workers shorten only the first term.",
        ],
        [
            (lambda p, s, w: 1 / compute_speedup(p, s, w), "That is the reciprocal: a speed-up is above 1."),
            (lambda p, s, w: w, "More workers do not shorten the part that each of them repeats."),
        ],
        traced=False,
    ),
    Exercise(
        apply_low_rank_layer,
        [
            (*_create_low_rank_case(1), 0.5),
            (*_create_low_rank_case(4), 0.1),
            (*_create_low_rank_case(1, population=5), 0.1),
        ],
        [
            "x (A Bᵀ) = (x A) Bᵀ, and x A is only r numbers for each individual.",
            'jnp.einsum("pi,pir->pr", x, a) is x A for the whole population. A second einsum applies Bᵀ.',
        ],
        [
            (lambda x, w, a, b, s: apply_low_rank_layer(x, w, a, b, s * a.shape[-1] ** 0.5), "Divide by √r."),
            (
                lambda x, w, a, b, s: apply_low_rank_layer(x, 0 * w, a, b, s),
                "That is only the noise. Add x @ w.",
            ),
        ],
    ),
    Exercise(
        select_parents,
        [(_FITNESS, 1, 2), (_FITNESS, 2, 3), (_FITNESS, 3, 4)],
        [
            "np.argsort(-fitness) ranks the population.",
            "Remove the elite from that ranking, and then put it first.",
        ],
        [
            (lambda f, e, n: np.argsort(-f)[:n], "The elite must stay, even after a low-scoring episode."),
            (lambda f, e, n: [e, *np.argsort(-f)[: n - 1]], "That can select the elite twice."),
        ],
        traced=False,
    ),
    Exercise(
        count_games_won,
        [(_SCORES[:2],), (_SCORES,)],
        ["Use two loops.", "Or compare scores[:, None] with scores[None, :], and sum over the games."],
        [
            (lambda scores: count_games_won(scores).T, "Row i should count the games that method i wins."),
            (lambda scores: scores.shape[1] - count_games_won(scores).T, "A draw is no win."),
        ],
        traced=False,
    ),
    Exercise(
        decode_neuron_weights,
        [
            (_Z, _DECODER),
            (_Z[:2], _DECODER),
            (np.sin(np.arange(12.0)).reshape(3, 4), np.arange(20.0).reshape(4, 5)),
        ],
        ["jnp.tanh(z) @ decoder has one row for each neuron.", "A layer has one column for each: transpose."],
        [
            (
                lambda z, decoder: decode_neuron_weights(z, decoder).T,
                "Each neuron's weights belong in a column, not a row.",
            ),
            (lambda z, decoder: np.tanh(z @ decoder).T, "Apply tanh to the embedding, not to the weights."),
        ],
    ),
]
