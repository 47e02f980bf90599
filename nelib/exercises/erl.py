"""The exercises of the lesson on ERL: solutions, test cases, hints and common mistakes."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.exercises.checking import Exercise
from nelib.methods.erl import inject_actor


def assign_outcomes(fitness: Array, tournaments: Array, elites: int) -> Array:
    """Return 0 (elite), 1 (selected) or 2 (discarded) for each entry of `fitness` (population,).

    The best `elites` are elite. Each row of `tournaments` holds the indices of one tournament's entrants.
    """
    rank = jnp.argsort(jnp.argsort(-fitness))  # 0 for the fittest
    winners = rank[tournaments].min(axis=1)  # identified by their ranks
    return jnp.where(rank < elites, 0, jnp.where(jnp.isin(rank, winners), 1, 2))


def compute_learner_fraction(transition_counts: np.ndarray, buffer_size: int) -> float:
    """Return the fraction of a replay buffer of size `buffer_size` that the learner contributed.

    Each row of `transition_counts` (generations, 2) holds the transitions that the population and then the
    learner added.
    """
    # One entry for each transition, oldest first.
    is_learner = np.repeat(np.tile([0, 1], len(transition_counts)), np.ravel(transition_counts))
    return float(is_learner[-buffer_size:].mean())


def find_min_discount(early_rewards: np.ndarray, late_rewards: np.ndarray, gammas: np.ndarray) -> float:
    """Return the least of `gammas` at which `late_rewards` has a higher return than `early_rewards`.

    The result is NaN if there is none.
    """
    t = np.arange(len(early_rewards))
    return float(min((g for g in gammas if g**t @ late_rewards > g**t @ early_rewards), default=np.nan))


_FITNESS = np.array([-3.0, 9, 4, -7, 5, 0])
_ACTORS, _ACTOR = np.arange(6.0).reshape(3, 2), np.array([8.0, 9])
_EARLY, _LATE = np.array([3.0, 0, 0, 0, 0]), np.array([0.0, 1, 1, 1, 1])

EXERCISES = [
    Exercise(
        assign_outcomes,
        [
            (_FITNESS, np.array([[0, 2, 3], [3, 5, 0]]), 1),
            (_FITNESS, np.array([[0, 3, 3], [1, 2, 4], [2, 2, 5]]), 2),
            (_FITNESS[::-1], np.array([[0, 1, 2], [4, 4, 5]]), 1),
            (np.arange(10.0) * 7 % 10, np.arange(27).reshape(9, 3) * 4 % 9, 1),
        ],
        [
            "First give each actor its rank, 0 for the fittest. argsort twice does that.",
            "rank[tournaments] has the entrants' ranks, and the lowest in a row wins. Try jnp.isin.",
            "Nest two jnp.where, and ask about elites first: an elite that wins a tournament is still elite.",
        ],
        [
            (lambda f, t, e: assign_outcomes(-f, t, e), "That favours the least fit."),
            (
                lambda f, t, e: np.where(assign_outcomes(f, t, 0) == 1, 1, assign_outcomes(f, t, e)),
                "An elite that also wins a tournament is still an elite.",
            ),
            (
                lambda f, t, e: assign_outcomes(f, t.reshape(-1, 1), e),
                "Entering a tournament is not enough: only the fittest entrant is selected.",
            ),
        ],
        static_argnames=("elites",),
    ),
    Exercise(
        inject_actor,
        [(_ACTORS, _ACTOR, generation, period) for generation, period in ((4, 2), (5, 2), (0, 3), (9, 3))],
        [
            "Build the population with its last row replaced, and choose between old and new with jnp.where.",
            "generation % period == 0 is also true at generation 0. What has DDPG learned by then?",
        ],
        [
            (
                lambda a, b, g, p: inject_actor(a, b, g + p, p),
                "At generation 0 the learner is still untrained.",
            ),
            (
                lambda a, b, g, p: inject_actor(a[::-1], b, g, p)[::-1],
                "That overwrites slot 0, the elite's safe copy.",
            ),
            (lambda a, b, g, p: inject_actor(a, b, 1, 1), "That injects in every generation."),
        ],
    ),
    Exercise(
        compute_learner_fraction,
        [
            (np.array([[8, 2]]), 100),
            (np.array([[10, 10], [9, 1]]), 10),
            (np.array([[4, 6], [8, 1], [7, 2]]), 20),
            (np.array([[4, 6], [8, 3]]), 5),
        ],
        [
            "Write out who took each step, oldest first: np.repeat can build that list from the counts.",
            "Keep the last `buffer_size` entries. The oldest generation may survive only in part.",
        ],
        [
            (
                lambda s, c: compute_learner_fraction(s, 10**6),
                "That counts steps that have already been overwritten.",
            ),
            (lambda s, c: 1 - compute_learner_fraction(s, c), "That is the population's share."),
            (
                lambda s, c: compute_learner_fraction(s, c) * min(1, s.sum() / c),
                "A buffer that is not yet full holds fewer steps than its capacity.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        find_min_discount,
        [
            (_EARLY, _LATE, np.array([0.5, 0.8, 0.9, 0.99])),
            (_EARLY, _LATE, np.array([0.99, 0.1, 0.95, 0.85])),
            (_EARLY, _LATE / 2, np.array([0.5, 0.99])),
        ],
        [
            "The discounted return is the sum of gamma**t * reward[t], with t from 0.",
            "The gammas may come in any order, and none of them may be enough.",
        ],
        [
            (lambda q, s, g: find_min_discount(s, q, g), "The two episodes are swapped."),
            (
                lambda q, s, g: next((x for x in g if find_min_discount(q, s, x[None]) == x), np.nan),
                "That is the first in the list that works, which need not be the smallest.",
            ),
        ],
        traced=False,
    ),
]
