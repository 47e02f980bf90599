"""The exercises of lessons 07 (Hebbian rules), 08 (neuromodulation) and 11 (the adaptation lab)."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.exercises.checking import Exercise


def postsynaptic_rule(w: Array, pre: Array, post: Array) -> Array:
    """Return Δw of Floreano and Mondada's postsynaptic rule, for `w`, `pre` and `post` in [0, 1]."""
    return (1 - w) * pre * post - w * (1 - pre) * post


def compute_layer_update(genes: tuple[Array, ...], pre: Array, post: Array) -> Array:
    """Return Δw (post_size, pre_size) of Equation 12.34, for `genes` = (η, A, B, C, D), `pre` and `post`."""
    eta, a, b, c, d = genes
    pre, post = pre[None, :], post[:, None]  # a row and a column, which broadcast to the matrix
    return eta * (a * pre * post + b * pre + c * post + d)


def compute_steady_state(change: np.ndarray, decay: float, limit: float) -> np.ndarray:
    """Return the fixed point of w ← clip(w + `change` - `decay` w, ±`limit`), starting from w = 0."""
    return np.clip(change / decay, -limit, limit) if decay else limit * np.sign(change)


def compute_homing_turns(turns: np.ndarray) -> np.ndarray:
    """Return the turns that lead home after the outward `turns`, with -1 for left and 1 for right."""
    return -turns[::-1]


def compute_gate(w: Array, o: Array, modulatory: Array) -> Array:
    """Return tanh(m / 2), where m sums the weights `w` times the outputs `o` of the `modulatory` neurons."""
    return jnp.tanh(jnp.sum(w * o * modulatory, axis=0) / 2)


def compute_ideal_return(trials: int, ends: int, switches: int) -> float:
    """Return the optimal expected return of `trials` trials with `ends` maze ends and `switches` switches."""
    # After a switch it misses once at the old end, and then searches the others.
    misses = (ends - 1) / 2 + switches * (1 + (ends - 2) / 2)
    return trials - 0.8 * misses


def compute_path_length(walls: np.ndarray, start: tuple[int, int], goal: tuple[int, int]) -> int:
    """Return the fewest moves from `start` to `goal` around `walls`, or -1 if there is no path."""
    visited, frontier, distance = set(), {start}, 0
    while frontier and goal not in frontier:
        visited |= frontier
        neighbours = {cell for y, x in frontier for cell in ((y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1))}
        frontier, distance = {cell for cell in neighbours - visited if not walls[cell]}, distance + 1
    return distance if frontier else -1


def oja_rule(genes: tuple[Array, ...], w: Array, pre: Array, post: Array) -> Array:
    """Return Δw = η (`pre` `post` - `post`² `w`), where η is the first of `genes`."""
    return genes[0] * (pre * post - post**2 * w)


def interpolate_weights(initial: Array, learned: Array, lamarck: float) -> Array:
    """Return `initial` (genes,), moved the fraction `lamarck` to the mean of `learned` (episodes, genes)."""
    return initial + lamarck * (learned.mean(axis=0) - initial)


def compute_mean_score(generations: np.ndarray, scores: np.ndarray) -> float:
    """Return the mean score over all generations, interpolating the `scores` tested at `generations`."""
    return float(np.interp(np.arange(generations[-1] + 1), generations, scores).mean())


_W, _PRE, _POST = np.array([[0.5, 0.2], [0.9, 0.0]]), np.array([[1.0, 0.3]]), np.array([[0.0], [0.8]])
_GENES = tuple(np.arange(20.0).reshape(5, 2, 2) / 10 + 0.5)
_RECTANGULAR_GENES = tuple(np.cos(np.arange(30.0)).reshape(5, 2, 3))
_SYNAPSE_BATCH = tuple(  # w, pre and post of a 2 x 3 layer, with two batch axes
    np.sin(np.arange(np.prod(shape))).reshape(shape) ** 2
    for shape in ((2, 3, 4, 5), (1, 3, 4, 5), (2, 1, 4, 5))
)
_WEIGHTS, _OUTPUTS, _MODULATORY = np.array([2.0, -1, 3]), np.array([1.0, 0.5, -0.4]), np.array([0.0, 1, 1])
_CHANGES = np.array([0.02, -0.5, 0.0])
_DETOUR_MAZE = np.pad([[0, 1, 0], [0, 1, 0], [0, 0, 0]], 1, constant_values=1).astype(bool)
_BLOCKED_MAZE = np.pad([[0, 1], [1, 0]], 1, constant_values=1).astype(bool)
_OPEN_MAZE = np.pad([[0, 0, 1, 0, 0], [0, 0, 0, 0, 0], [0, 0, 0, 0, 0]], 1, constant_values=1).astype(bool)
_INITIAL, _LEARNED = np.array([1.0, -2]), np.array([[3.0, 0], [5, -2], [1, 5]])

EXERCISES = [
    Exercise(
        postsynaptic_rule,
        [(0.5, 1.0, 1.0), (0.5, 0.0, 1.0), (0.5, 1.0, 0.0), (_W, _PRE, _POST), _SYNAPSE_BATCH],
        [
            '"Both are active" is pre * post, and "the presynaptic neuron is inactive" is 1 - pre.',
            "Write the growth and the loss as two products, and subtract one from the other.",
        ],
        [
            (
                lambda w, x, y: postsynaptic_rule(w, y, x),
                "Pre and post are swapped: that is the presynaptic rule.",
            ),
            (lambda w, x, y: (1 - w) * x * y, "That only ever grows: it is plain Hebb."),
        ],
        batching="vectorized",
    ),
    Exercise(
        compute_layer_update,
        [
            (_GENES, np.array([1.0, -0.5]), np.array([0.2, 0.7])),
            (_GENES, np.array([0.0, 0.0]), np.array([1.0, -1.0])),
            (_RECTANGULAR_GENES, np.array([0.3, -1.0, 0.6]), np.array([0.5, -0.2])),
            (tuple(gene[:1] for gene in _RECTANGULAR_GENES), np.array([0.3, -1.0, 0.6]), np.array([0.5])),
        ],
        [
            "Row j, column i is the synapse from presynaptic neuron i to postsynaptic neuron j.",
            "pre[None, :] is a row and post[:, None] a column. Their product is the whole matrix.",
        ],
        [
            (
                lambda g, x, y: compute_layer_update(g, y, x),
                "Pre and post are swapped: presynaptic neurons belong in columns.",
            ),
            (
                lambda g, x, y: g[0] * (g[1] * x * y + g[2] * x + g[3] * y + g[4]),
                "Both vectors are broadcast as rows. The postsynaptic one must be a column.",
            ),
        ],
        no_callback_reason="The lesson calls it about 100 million times, which is too slow in Python.",
    ),
    Exercise(
        compute_steady_state,
        [(_CHANGES, 0.1, 1.0), (_CHANGES, 0.5, 0.3), (_CHANGES, 0.0, 2.0)],
        [
            "A weight is at rest where change - decay * w is zero, unless the limit stops it first.",
            "Without decay, any change at all carries it to a limit. Treat that case apart.",
        ],
        [
            (lambda c, d, m: np.clip(c / d, -m, m), "With neither change nor decay that is 0 / 0."),
            (lambda c, d, m: c / d if d else m * np.sign(c), "The limit holds with decay too."),
        ],
        traced=False,
    ),
    Exercise(
        compute_homing_turns,
        [(np.array(turns),) for turns in ([1], [-1, -1], [-1, 1], [1, 1, -1])],
        [
            "Which junction do you reach first on the way back?",
            "Walk it with a finger, facing the way you go.",
        ],
        [
            (lambda t: -t, "The last junction on the way out is the first on the way home."),
            (lambda t: t[::-1], "Coming back, a right turn is undone by a left one."),
        ],
        traced=False,
    ),
    Exercise(
        compute_gate,
        [
            (_WEIGHTS, _OUTPUTS, _MODULATORY),
            (_WEIGHTS, _OUTPUTS, 0 * _MODULATORY),
            tuple(np.stack([x, x[::-1]], axis=1) for x in (_WEIGHTS, _OUTPUTS, _MODULATORY)),
            tuple(np.resize(x, (4, 2, 5)) for x in (_WEIGHTS, _OUTPUTS, _MODULATORY)),
        ],
        [
            "Multiply the three arrays, so that standard neurons drop out.",
            "Sum with axis=0: the last tests have a batch of networks along the later axes.",
        ],
        [
            (lambda w, o, m: compute_gate(w, o, 1 + 0 * m), "That sums over the standard neurons too."),
            (
                lambda w, o, m: compute_gate(2 * w, o, m),
                "The stretched logistic curve is tanh(m / 2), not tanh(m).",
            ),
            (
                lambda w, o, m: abs(compute_gate(w, o, m)),
                "The gate keeps its sign: below 0 it reverses the rule.",
            ),
        ],
        no_callback_reason="The lesson calls it for every neuron in every step, which is too slow in Python.",
    ),
    Exercise(
        compute_ideal_return,
        [(50, 2, 0), (100, 2, 1), (50, 4, 0), (200, 4, 3)],
        [
            "Each miss costs 0.8. Searching n ends in turn takes (n - 1) / 2 misses on average.",
            "A switch is found out only by a miss. After that, one end is ruled out.",
        ],
        [
            (lambda t, e, s: t - 0.4 * (e - 1) * (s + 1), "The reward always moves, so a switch costs more."),
            (
                lambda t, e, s: compute_ideal_return(t, e, s) + 0.4 * (e - 1),
                "It has to find the first reward too.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        compute_path_length,
        [
            (_DETOUR_MAZE, (1, 1), (3, 1)),
            (_DETOUR_MAZE, (1, 1), (1, 3)),
            (_BLOCKED_MAZE, (1, 1), (2, 2)),
            (_OPEN_MAZE, (3, 4), (1, 2)),
        ],
        [
            "Search breadth-first: expand a frontier of cells from the start, and keep the visited ones.",
            "If the frontier is empty before it holds the goal, there is no path. Tuples can go in a set.",
        ],
        [
            (lambda w, s, g: np.abs(np.subtract(s, g)).sum(), "That walks through walls."),
            (
                lambda w, s, g: (d := compute_path_length(w, s, g)) + (d >= 0),
                "Count the moves, not the cells: the start is 0 from itself.",
            ),
        ],
        traced=False,
    ),
    Exercise(
        oja_rule,
        [
            ((0.5,), 0.2, 1.0, -0.5),
            ((_GENES[0],), _W, _PRE, _POST),
            ((_SYNAPSE_BATCH[0] - 0.5,), *_SYNAPSE_BATCH),
        ],
        [
            "Δw = η (pre * post - w * f), where η is genes[0]. The task is to find f.",
            "Multiply by w, and sum over the synapses: Σ w * pre is post, and Σ w² is 1. That must give 0.",
        ],
        [
            (
                lambda g, w, x, y: oja_rule(g, w, y, x),
                "Pre and post are swapped: the decay depends on post.",
            ),
            (lambda g, w, x, y: g[0] * y * (x - w), "Close, but then Σ w Δw is η (post² - post), and not 0."),
            (lambda g, w, x, y: g[0] * x * y, "That is Hebb's term alone, which grows without end."),
        ],
        batching="vectorized",
    ),
    Exercise(
        interpolate_weights,
        [(_INITIAL, _LEARNED, lamarck) for lamarck in (0.0, 1.0, 0.25)],
        [
            "Average over episodes, which is axis 0.",
            "Start at initial, and move the fraction lamarck of the way to the mean.",
        ],
        [
            (lambda b, w, s: w.mean(axis=0), "Learned weights are leaking into a Darwinian genome."),
            (
                lambda b, w, s: b + s * w.mean(axis=0),
                "The learned weights already include the initial weights.",
            ),
            (lambda b, w, s: interpolate_weights(b, w[-1:], s), "That uses only the last episode."),
        ],
    ),
    Exercise(
        compute_mean_score,
        [
            (np.array([0, 1, 2]), np.array([0.0, 0.5, 0.7])),
            (np.array([0, 1, 2, 10]), np.array([0.0, 0, 1, 0.6])),
            (np.array([0, 3]), np.array([0.1, 0.4])),
        ],
        ["np.interp fills in the generations that were not tested.", "Include both the first and the last."],
        [
            (lambda g, s: s.mean(), "Early tests are closer together, and would count for too much."),
            (lambda g, s: s[-1], "That is only where it happened to end."),
        ],
        traced=False,
    ),
]
