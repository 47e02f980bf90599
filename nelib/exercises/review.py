"""The exercises of lesson 14, the review."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.exercises.checking import Exercise


def choose_next_well(well: Array, water: Array) -> Array:
    """Return `well` (0 or 1) if it had `water`, and otherwise the other well: win-stay, lose-shift."""
    return jnp.where(water, well, 1 - well)


def compute_reflex_return(reflex: np.ndarray, schedule: np.ndarray) -> int:
    """Return the total reward of a memoryless policy, given the well with water at each step in `schedule`.

    `reflex` holds the well that the policy selects at first, after water, and after no water.
    """
    total, choice = 0, reflex[0]
    for well in schedule:
        total += choice == well
        choice = reflex[1] if choice == well else reflex[2]
    return total


def compute_win_rate(a: np.ndarray, b: np.ndarray) -> float:
    """Return the probability that a score from `a` exceeds one from `b`, with a tie counted as half."""
    return np.mean((a[:, None] > b) + 0.5 * (a[:, None] == b))


_WATER_SCHEDULE, _SCORES = np.array([0, 0, 0, 1, 1, 1, 1]), np.array([28.0, 22, 28, 19])

EXERCISES = [
    Exercise(
        choose_next_well,
        [(0, 1), (0, 0), (1, 1), (1, 0)],
        [
            "If there was water, go back. If not, there is only one other place.",
            "The other well is 1 - well.",
        ],
        [
            (lambda well, water: water, "The outcome alone is not enough: it matters which well it was."),
            (lambda well, water: 1 - water, "The outcome alone is not enough: it matters which well it was."),
            (
                lambda well, water: 1 - choose_next_well(well, water),
                "That leaves the well that has the water.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        compute_reflex_return,
        [
            (np.array(reflex), schedule)
            for reflex in ([0, 0, 1], [1, 1, 0], [0, 1, 1])
            for schedule in (_WATER_SCHEDULE, 1 - _WATER_SCHEDULE)
        ],
        [
            "Loop over the days, keeping today's choice and a total.",
            "Whether today's choice equals the well with water picks tomorrow's entry of the reflex.",
        ],
        [
            (lambda r, schedule: (schedule == r[0]).sum(), "reflex[0] is the choice on the first day only."),
            (
                lambda r, schedule: compute_reflex_return(r[[0, 2, 1]], schedule),
                "The entries for water and for none are swapped.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        compute_win_rate,
        [(_SCORES, np.array([18.0, 20])), (_SCORES, _SCORES), (_SCORES[1:], np.array([28.0, 19, 25, 25]))],
        [
            "a[:, None] > b compares every run of a with every run of b.",
            "Add half of the fraction of equal pairs.",
        ],
        [
            (lambda a, b: np.mean(a[:, None] > b), "A tie counts as half a win."),
            (lambda a, b: np.mean(a[:, None] >= b), "A tie counts as only half a win."),
            (lambda a, b: compute_win_rate(b, a), "That is how often b wins."),
        ],
        traced=False,
    ),
]
