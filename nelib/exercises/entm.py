"""The exercises of lesson 10, on the evolvable neural Turing machine (Section 12.3.4)."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.exercises.checking import Exercise


def compute_euclidean_similarity(cells: Array, key: Array) -> Array:
    """Return 1 - the root mean square difference between each of `cells` (rows, M, ...) and `key`."""
    return 1 - jnp.sqrt(jnp.mean((cells - key) ** 2, axis=1))


def apply_repeated_writes(cell: np.ndarray, a: np.ndarray, w: float, write_count: int) -> np.ndarray:
    """Return `cell` (M,) after `write_count` writes of the vector `a` with write interpolation `w`."""
    return a + (cell - a) * (1 - w) ** write_count


def compute_forgetting_score(years: int, days: int) -> float:
    """Return the expected accuracy over `years` years of an agent that forgets after every `days` days."""
    # It guesses on the first day of every season. The first year's two such days are not scored.
    return 1 - 0.5 * (2 * years - 2) / (2 * years * days - 2)


_CELLS, _KEY = np.array([[1.0, 0, 0], [0.2, 0.9, 0.4]]), np.array([1.0, 0.5, 0])
_BATCH = np.stack([_CELLS, _CELLS[::-1] / 2], axis=-1), np.stack([_KEY, 1 - _KEY], axis=-1)
_GRID = np.sin(np.arange(120.0)).reshape(5, 4, 3, 2) ** 2, np.cos(np.arange(24.0)).reshape(4, 3, 2) ** 2

EXERCISES = [
    Exercise(
        compute_euclidean_similarity,
        [(_CELLS, _KEY), (_CELLS, _CELLS[1]), _BATCH, _GRID],
        [
            "cells - key broadcasts as it is. Then square, take the mean over axis 1, and take the root.",
            "A perfect match must score 1, so subtract that distance from 1.",
        ],
        [
            (
                lambda cells, key: 1 - compute_euclidean_similarity(cells, key),
                "That is the distance. The head jumps to the largest value.",
            ),
            (
                lambda cells, key: 1 - np.abs(cells - key).mean(axis=1),
                "That is the authors' L1 similarity, which has no squares.",
            ),
            (
                lambda cells, key: 1 - np.linalg.norm(cells - key, axis=1),
                "Take the mean of the squares, not their sum.",
            ),
            (
                lambda cells, key: 1 - np.sqrt(np.mean((cells - key) ** 2, axis=-1)),
                "For a batch of tapes, the last axis is the batch. Use axis 1.",
            ),
        ],
        batching="vectorized",
    ),
    Exercise(
        apply_repeated_writes,
        [
            (_KEY, _CELLS[1], 0.25, 1),
            (_KEY, _CELLS[1], 0.25, 3),
            (_KEY, _CELLS[0], 0.01, 100),
            (np.ones(1), np.zeros(1), 0.001, 1000),
        ],
        [
            "One write multiplies the difference between the cell and a by 1 - w.",
            "Use a loop, or raise that factor to a power.",
        ],
        [
            (
                lambda cell, a, w, n: apply_repeated_writes(cell, a, 1 - w, n),
                "w is the weight of the new vector, not of the old one.",
            ),
            (
                lambda cell, a, w, n: cell + n * w * (a - cell),
                "Each write interpolates with the result of the last one.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        compute_forgetting_score,
        [(1, 5), (2, 2), (3, 5), (20, 4)],
        [
            "Count in days, as each has the same number of meals. Two days of an episode are not scored.",
            "On the first day of every later season, the agent is correct half of the time.",
        ],
        [
            (
                lambda years, days: 1 - (years * 2 - 2) / (2 * years * days - 2),
                "A guess is correct half of the time.",
            ),
            (lambda years, days: 1 - 0.5 / days, "The first presentation of each food is not scored."),
        ],
        traced=False,
    ),
]
