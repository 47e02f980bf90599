"""The exercises of the lesson on meta-learning."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.exercises.checking import Exercise
from nelib.search.adapting import select_best_candidate, standardise_scores


def compute_success_probability(genome: Array) -> Array:
    """Return the probability that one guess solves `genome`: 0 is incorrect, 1 correct, 2 and 3 plastic."""
    return jnp.where(jnp.any(genome == 0), 0.0, 0.5 ** jnp.sum(genome >= 2))


def compute_meta_gradient(theta: float, c: np.ndarray, k: np.ndarray, alpha: float) -> np.floating:
    """Return d/d`theta` of the mean loss `k` (w - `c`)² / 2, where w is one step of size `alpha` from θ."""
    adapted = theta - alpha * k * (theta - c)
    return np.mean(k * (adapted - c) * (1 - alpha * k))  # the last factor is d adapted / d theta


_OPTIMA, _CURVATURES = np.array([-1.0, 3.0]), np.array([1.0, 4.0])
_THETA, _CANDIDATES = np.array([0.5, 0.5]), np.array([[1.0, 2], [3, 4], [5, 6]])

EXERCISES = [
    Exercise(
        compute_success_probability,
        [
            (np.array(genes),)
            for genes in ([1, 2, 1, 2], [1, 1, 1], [2, 0, 1, 2], [3, 2, 1, 3], [0, 1] * 10, [1, 1, 2, 1] * 5)
        ],
        [
            "Each open switch is guessed correctly with probability 0.5, and all must be correct.",
            "Can any guess make up for a switch that is fixed wrong?",
        ],
        [
            (lambda g: 0.5 ** np.sum(g >= 2), "One switch that is fixed wrong spoils every guess."),
            (lambda g: np.all(g > 0) * 0.5 ** np.sum(g == 2), "Both 2 and 3 mean open."),
            (lambda g: 0.5 ** np.sum(g != 1), "A switch that is fixed wrong cannot be guessed at."),
        ],
    ),
    Exercise(
        compute_meta_gradient,
        [
            (0.0, _OPTIMA[1:], _CURVATURES[1:], 0.1),
            (0.5, _OPTIMA, _CURVATURES, 0.2),
            (2.0, _OPTIMA, _CURVATURES, 0.0),
        ],
        [
            "The gradient of one task's loss at w is k * (w - c). Use it to write the adapted weight.",
            "By the chain rule: the gradient at the adapted weight, times d adapted / d theta.",
            "The adapted weight changes with theta at the rate 1 - alpha * k.",
        ],
        [
            (
                lambda t, c, k, a: np.mean(k * (t - c)),
                "That is the gradient before adapting, as in pretraining.",
            ),
            (
                lambda t, c, k, a: np.mean(k * (t - c) * (1 - a * k)),
                "That is first-order MAML: it ignores that the adapted weight depends on theta.",
            ),
            (
                lambda t, c, k, a: len(c) * compute_meta_gradient(t, c, k, a),
                "Take the mean over tasks, not the sum.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        standardise_scores,
        [(np.array([1.0, 2, 6]),), (np.array([-400.0, -400, -90, -400]),), (np.full(4, -400.0),)],
        [
            "Subtract the mean, and divide by the standard deviation.",
            "When no rollout finds a corner, all scores are equal. Which way should θ move then?",
        ],
        [
            (
                lambda s: (s - s.mean()) / s.std(),
                "Equal scores give 0 / 0, and one NaN makes θ NaN permanently.",
            ),
            (
                lambda s: s - s.mean(),
                "Divide by the standard deviation too, or the step depends on the units of reward.",
            ),
        ],
    ),
    Exercise(
        select_best_candidate,
        [
            (_THETA, -5.0, _CANDIDATES, np.array([-4.0, -1, -9])),
            (_THETA, 2.0, _CANDIDATES, np.array([1.0, -1, 0])),
            (_THETA, -400.0, _CANDIDATES, np.full(3, -400.0)),
            (_THETA, -np.inf, _CANDIDATES[[1, 1, 1, 1]], np.full(4, -7.0)),  # the first round of the lesson
        ],
        [
            "Find the best candidate with argmax, and then decide whether to move at all.",
            "jnp.where(condition, a, b) takes whole vectors. A tie is no reason to move.",
        ],
        [
            (lambda t, s, r, f: r[np.argmax(f)], "That moves even when every candidate is worse."),
            (
                lambda t, s, r, f: r[np.argmax(f)] if f.max() >= s else t,
                "On a constant reward, θ would drift: stay on a tie.",
            ),
            (
                lambda t, s, r, f: r[np.argmax(f > s)] if f.max() > s else t,
                "Take the best candidate, not the first good one.",
            ),
        ],
    ),
]
