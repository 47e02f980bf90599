"""The exercises of lesson 09, on adaptive HyperNEAT (Section 12.3.3)."""

from collections.abc import Callable

import numpy as np

from nelib.exercises.checking import Exercise


def get_synapse_coordinates(presynaptic: np.ndarray, postsynaptic: np.ndarray) -> np.ndarray:
    """Return (x₁, y₁, x₂, y₂), shape (m, n, 4), for points `presynaptic` (n, 2) and `postsynaptic` (m, 2)."""
    return np.array([[[*pre, *post] for pre in presynaptic] for post in postsynaptic])


def compute_threshold_accuracy(colours: np.ndarray, is_high: np.ndarray) -> float:
    """Return the best accuracy with which one threshold on `colours` (n,) predicts `is_high` (n,)."""
    accuracies = [np.mean((colours >= threshold) == is_high) for threshold in colours]
    return max(*accuracies, 1 - min(accuracies))


def is_in_band(f: np.ndarray, threshold: float) -> bool:
    """Return whether the centre of `f` (3, 3) differs from both neighbours on an axis by over `threshold`."""
    d = np.abs(f - f[1, 1])
    return max(min(d[0, 1], d[2, 1]), min(d[1, 0], d[1, 2])) > threshold


def _create_band_mistake(outer: Callable, inner: Callable, distance: Callable = np.abs) -> Callable:
    """Return `is_in_band` with `outer` for its max, `inner` for its min and `distance` for its abs."""

    def answer(f: np.ndarray, threshold: float) -> bool:
        d = distance(f - f[1, 1])
        return outer(inner(d[0, 1], d[2, 1]), inner(d[1, 0], d[1, 2])) > threshold

    return answer


_LOW, _HIGH = np.array([[-1.0, -0.5], [0.0, -1.0]]), np.array([[0.5, 1.0], [1.0, 0.8]])
_RIDGE, _EDGE = np.array([[0.0, 0, 0], [1, 1, 1], [0, 0, 0]]), np.array([[0.0, 0, 0], [1, 1, 1], [1, 1, 1]])

EXERCISES = [
    Exercise(
        get_synapse_coordinates,
        [(_LOW, _HIGH), (_HIGH, _LOW[::-1]), (np.vstack([_LOW, _HIGH]), np.vstack([_HIGH, _LOW])[:3])],
        [
            "Entry [j, i] belongs to the synapse from presynaptic neuron i to postsynaptic neuron j.",
            "Use two nested loops, with the postsynaptic neurons in the outer one.",
        ],
        [
            (
                lambda pre, post: get_synapse_coordinates(pre, post).swapaxes(0, 1),
                "Postsynaptic neurons belong in rows, and presynaptic neurons in columns.",
            ),
            (
                lambda pre, post: get_synapse_coordinates(post, pre).swapaxes(0, 1),
                "The presynaptic neuron's position comes first.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        compute_threshold_accuracy,
        [
            (np.array([1.0, 0.1]), np.array([True, False])),
            (np.array([0.3, 0.8]), np.array([True, False])),
            (np.array([0.9, 0.2, 0.5, 0.7, 0.6]), np.array([True, True, False, False, True])),
            (np.array([0.9, 0.8, 0.7, 0.6]), np.array([True, True, True, False])),
        ],
        [
            "There are only as many distinct thresholds as colours. Try each colour as the threshold.",
            "High rewards may also lie below the threshold. That classifier has 1 - the other's accuracy.",
        ],
        [
            (
                lambda colours, is_high: max(np.mean((colours >= t) == is_high) for t in colours),
                "A negative weight would let the high rewards lie below the threshold.",
            ),
            (
                lambda colours, is_high: max(accuracy := np.mean((colours > 0.5) == is_high), 1 - accuracy),
                "The threshold need not be 0.5.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        is_in_band,
        [(_RIDGE, 0.3), (_EDGE, 0.3), (-_RIDGE.T, 0.3), (_RIDGE, 1.5), (0 * _RIDGE, 0.3), (-_RIDGE, 0.3)],
        [
            "The cell is f[1, 1]. Its neighbours along one axis are f[0, 1] and f[2, 1].",
            'Along one axis, "both differ" is the smaller difference. "Either axis" is the larger of two.',
        ],
        [
            (_create_band_mistake(max, max), "That also accepts an edge, where only one neighbour differs."),
            (_create_band_mistake(min, min), "That accepts only a dot. One axis is enough."),
            (
                _create_band_mistake(max, min, np.negative),
                "A trough is a band too: use absolute differences.",
            ),
        ],
        traced=False,
    ),
]
