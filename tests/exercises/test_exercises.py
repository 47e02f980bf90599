"""Every exercise accepts an independently written answer, and explains common mistakes."""

from collections import deque
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse.csgraph
import scipy.special
import scipy.stats

from nelib.core.errors import NelibError
from nelib.exercises import EXERCISES, check, hint, solution, yours


def name_answer(name, function):
    def answer(*arguments):
        return function(*arguments)

    answer.__name__ = name
    return answer


def sum_rewards_in_loop(rewards, done):
    total = 0
    for reward, is_done in zip(rewards, done, strict=True):
        total += reward
        if is_done:
            break
    return total


def compute_target_in_place(steps, next_value, gamma):
    next_value[steps.terminated] = 0
    return steps.reward + gamma * next_value


def find_step_after_last_failure(steps, scores, target_score):
    below = [i for i, score in enumerate(scores) if score < target_score]
    return [*steps, float("inf")][max(below, default=-1) + 1]


def assign_outcomes_in_loop(fitness, tournaments, elites, elite_first=True):
    winners = [max(row, key=lambda i: fitness[i]) for row in tournaments]
    top = [i for i in np.argsort(fitness)[-elites:] if elite_first or i not in winners]
    return [0 if i in top else 1 if i in winners else 2 for i in range(len(fitness))]


def compute_shortest_path(walls, start, goal):
    cells = np.argwhere(~walls)
    moves = scipy.sparse.csgraph.shortest_path(np.abs(cells[:, None] - cells).sum(axis=2) == 1)
    length = moves[cells.tolist().index(list(start)), cells.tolist().index(list(goal))]
    return length if np.isfinite(length) else -1


def iterate_weight_update(change, decay, limit):
    w = 0 * change
    for _ in range(500):
        w = np.clip(w + change - decay * w, -limit, limit)
    return w


def simulate_ball(genomes, states, steps=1, euler=False):
    """Return the final states and the returns of the lab's ball task after `steps` steps."""

    def step(_, carry):
        (x, v), total = carry[0].T, carry[1]
        push = jnp.tanh((genomes * jnp.stack([x, v, x * 0 + 1], axis=1)).sum(axis=1)) + jnp.sin(x) / 2
        x = x + (v if euler else v + push / 20) / 20
        return jnp.stack([x, v + push / 20], axis=1), total - abs(x)

    return jax.lax.fori_loop(0, steps, step, (states + 0 * genomes[:, :2], 0 * genomes[:, 0]))


def step_ball_batch(x, v, t, action, end=100, squash=lambda a: a):
    v = v + squash(action.ravel()) / 20 + np.sin(x) / 40
    return [x + v / 20, v, t + 1, -abs(x + v / 20), t + 1 == end]


def sample_noise(seeds, genes):
    return np.array([np.random.default_rng(seed).normal(size=genes) for seed in seeds])


def apply_dense_perturbations(x, w, a, b, sigma):
    return np.array([x_i @ (w + sigma * a_i @ b_i.T) for x_i, a_i, b_i in zip(x, a, b, strict=True)])


def find_non_dominated(seconds, steps):
    runs = list(zip(seconds, steps, strict=True))
    return [a[0] < np.inf and all(b == a or b[0] > a[0] or b[1] > a[1] for b in runs) for a in runs]


# Answers as students might write them, which share no code with the solutions.
INDEPENDENT_ANSWERS = {
    "choose_next_well": lambda well, water: (well + water + 1) % 2,
    "compute_reflex_return": lambda reflex, wet: reduce(
        lambda carry, well: (carry[0] + (carry[1] == well), reflex[1 if carry[1] == well else 2]),
        wet,
        (0, reflex[0]),
    )[0],
    "compute_win_rate": lambda a, b: scipy.stats.mannwhitneyu(a, b).statistic / len(a) / len(b),
    "compute_elite_mean": lambda p, f, k: p[f >= np.sort(f)[-k]].sum(axis=0) / k,
    "sample_gaussian_action": lambda y, e: [
        np.tanh(y[i] + np.e ** y[len(e) + i] * z) for i, z in enumerate(e)
    ],
    "estimate_winner_return": lambda r, k: np.mean(max(r.tolist(), key=lambda row: sum(row[:k]))[k:]),
    "count_received_bytes": lambda p, g, w: [p * 4, 4 * g * w - 4 * g],
    "compute_speedup": lambda s, r, w: 1 / (r / (s + r) + s / (s + r) / w),
    "apply_low_rank_layer": lambda x, w, a, b, s: apply_dense_perturbations(
        x, w, a, b, s / np.sqrt(a.shape[2])
    ),
    "select_parents": lambda f, e, t: sorted(range(len(f)), key=lambda i: (i != e, -f[i]))[:t],
    "count_games_won": lambda s: [[sum(a > b) for b in s] for a in s],
    "decode_neuron_weights": lambda z, d: np.column_stack([np.tanh(row) @ d for row in z]),
    "step_population": lambda g, s: simulate_ball(g, s)[0],
    "compute_population_returns": lambda g, s: simulate_ball(g, s, 100)[1],
    "step_batch": step_ball_batch,
    "reconstruct_gradient": lambda s, f, g: [np.cov(f, e, bias=True)[0, 1] for e in sample_noise(s, g).T],
    "decode_seed_chain": lambda c, s, g: np.array([1] + [s] * (len(c) - 1)) @ sample_noise(c, g),
    "find_saturation_point": lambda p, s: next(n for n, v in zip(p, s, strict=True) if v / max(s) >= 0.8),
    "find_pareto_front": find_non_dominated,
    "get_synapse_coordinates": lambda s, r: np.concatenate(np.broadcast_arrays(s[None], r[:, None]), axis=2),
    "compute_threshold_accuracy": lambda c, high: max(
        np.mean((sign * c > sign * t) == high) for t in np.linspace(-0.005, 1.005, 102) for sign in (1, -1)
    ),
    "is_in_band": lambda f, t: any((abs(line[::2] - line[1]) > t).all() for line in (f[1], f[:, 1])),
    "compute_euclidean_similarity": lambda c, k: 1 - np.linalg.norm(c - k, axis=1) / len(k) ** 0.5,
    "apply_repeated_writes": lambda c, a, w, n: reduce(lambda cell, _: cell * (1 - w) + a * w, range(n), c),
    "compute_forgetting_score": lambda y, d: np.mean(
        [1] * 2 * (d - 1) + ([0.5] + [1] * (d - 1)) * 2 * (y - 1)
    ),
    "postsynaptic_rule": lambda w, pre, post: post * (pre - w),
    "compute_layer_update": lambda g, x, y: g[0] * (g[1] * np.outer(y, x) + g[2] * x + (g[3].T * y).T + g[4]),
    "compute_steady_state": iterate_weight_update,
    "compute_homing_turns": lambda turns: [-turn for turn in reversed(turns)],
    "compute_gate": lambda w, o, modulatory: 2 * scipy.special.expit(sum(w * o * modulatory)) - 1,
    "compute_ideal_return": lambda t, e, s: t - 0.8 * (np.mean(range(e)) + s * np.mean(range(1, e))),
    "compute_path_length": compute_shortest_path,
    "oja_rule": lambda genes, w, pre, post: genes[0] * post * (pre - post * w),
    "interpolate_weights": lambda initial, learned, share: np.mean(
        [(1 - share) * initial + share * w for w in learned], axis=0
    ),
    "compute_mean_score": lambda g, s: (np.trapezoid(s, g) + (s[0] + s[-1]) / 2) / (g[-1] + 1),
    "choose_push_direction": lambda o: 1 if o[2] + o[3] > 0 else 0,
    "compute_episode_return": sum_rewards_in_loop,
    "select_fittest": lambda population, fitness: list(population[np.nanargmax(fitness)]),
    "compute_q_target": compute_target_in_place,
    "compute_rank_utilities": lambda f: (scipy.stats.rankdata(f) - 1) / (len(f) - 1) - 0.5,
    "compute_policy_diversity": lambda a: jnp.mean(a[:, None] != a) * len(a) / (len(a) - 1),
    "count_steps_to_target": find_step_after_last_failure,
    "count_mismatches": lambda a, b: [
        (e := (a > b[-1]).sum() + (b > a[-1]).sum()),
        len(np.setxor1d(a, b)) - e,
    ],
    "compute_offspring_shares": lambda f, s: (
        (m := np.bincount(s, (f - f.min() * (f.min() < 0)) / np.bincount(s)[s])) / m.sum()
    ),
    "apply_link_budget": lambda f, links, budget: [
        x if n <= budget else 1 / n - 1 for x, n in zip(f, links, strict=True)
    ],
    "update_q_table": lambda q, s, a, r, n, end, k: q.at[s, a].set(
        (1 - k) * q[s, a] + k * (r + (1 - end) * q[n].max())
    ),
    "inherit_weights": lambda initial, learned, lamarckian: [
        w if lamarckian and np.isfinite(sum(w)) else b for b, w in zip(initial, learned, strict=True)
    ],
    "compute_episode_probabilities": lambda f, tau: scipy.special.softmax(f / tau),
    "assign_outcomes": assign_outcomes_in_loop,
    "inject_actor": lambda a, b, g, p: np.vstack([a[:-1], b]) if g in range(p, 100, p) else a,
    "compute_learner_fraction": lambda s, c: np.mean(
        deque((who for row in s for who in (0, 1) for _ in range(row[who])), c)
    ),
    "find_min_discount": lambda q, s, gs: next(
        (g for g in sorted(gs) if np.polyval((s - q)[::-1], g) > 0), np.nan
    ),
    "compute_success_probability": lambda genome: np.prod([[0, 1, 0.5, 0.5][gene] for gene in genome]),
    "compute_meta_gradient": lambda theta, c, k, alpha: jax.grad(
        lambda t: jnp.mean(k / 2 * (t - alpha * k * (t - c) - c) ** 2)
    )(theta),
    "standardise_scores": lambda s: (s - s.mean()) / (s.std() + 1e-8),
    "select_best_candidate": lambda theta, score, candidates, scores: [theta, *candidates][
        np.argmax([score, *scores])
    ],
}
WRONG_ANSWERS = [
    ("choose_next_well", lambda well, water: water, "which well it was"),
    ("choose_next_well", lambda well, water: abs(well - water), "leaves the well"),
    ("compute_reflex_return", lambda reflex, wet: sum(wet == reflex[0]), "first day only"),
    (
        "compute_reflex_return",
        lambda r, wet: EXERCISES["compute_reflex_return"].solution(r[[0, 2, 1]], wet),
        "swapped",
    ),
    ("compute_win_rate", lambda a, b: np.mean([x > y for x in a for y in b]), "tie"),
    (
        "compute_win_rate",
        lambda a, b: np.mean([(1 + np.sign(y - x)) / 2 for x in a for y in b]),
        "how often b wins",
    ),
    ("compute_elite_mean", lambda p, f, k: p[f.argsort()[:k]].mean(0), "the k worst"),
    ("compute_elite_mean", lambda p, f, k: np.mean(p[f.argsort()[-k:]]), "axis=0"),
    (
        "sample_gaussian_action",
        lambda y, e: np.tanh(np.split(y, 2)[0] + np.split(y, 2)[1] * e),
        "gives log σ",
    ),
    ("sample_gaussian_action", lambda y, e: np.split(y, 2)[0] + np.exp(np.split(y, 2)[1]) * e, "use tanh"),
    ("estimate_winner_return", lambda r, k: max(np.mean(row[:k]) for row in r), "selection bias"),
    (
        "estimate_winner_return",
        lambda r, k: np.mean(max(r, key=lambda row: sum(row[:k]))),
        "bias the estimate",
    ),
    ("count_received_bytes", lambda p, g, w: (p, g * (w - 1)), "4 bytes"),
    ("count_received_bytes", lambda p, g, w: (p * 4, w * g * 4), "its own gradient"),
    ("compute_speedup", lambda s, r, w: (s / w + r) / (s + r), "the reciprocal"),
    ("compute_speedup", lambda s, r, w: (s + r) / ((s + r) / w), "each of them repeats"),
    ("apply_low_rank_layer", apply_dense_perturbations, "Divide by √r"),
    (
        "apply_low_rank_layer",
        lambda x, w, a, b, s: apply_dense_perturbations(x, 0, a, b, s / a.shape[2] ** 0.5),
        "only the noise",
    ),
    ("select_parents", lambda f, e, t: f.argsort()[::-1][:t], "must stay"),
    ("select_parents", lambda f, e, t: np.append(e, f.argsort()[::-1])[:t], "twice"),
    ("count_games_won", lambda s: [[sum(a < b) for b in s] for a in s], "Row i should count"),
    ("count_games_won", lambda s: [[sum(a >= b) for b in s] for a in s], "A draw is no win"),
    ("decode_neuron_weights", lambda z, d: np.tanh(z) @ d, "in a column"),
    ("decode_neuron_weights", lambda z, d: np.tanh(d.T @ z.T), "Apply tanh to the embedding"),
    ("step_population", lambda g, s: simulate_ball(g, s, euler=True)[0], "the new velocity"),
    (
        "step_population",
        lambda g, s: [simulate_ball(a[None], b)[0][0] for a, b in zip(g, s, strict=True)],
        "unrolls",
    ),
    (
        "step_population",
        lambda g, s: np.array([np.array(simulate_ball(a[None], b)[0][0]) for a, b in zip(g, s, strict=True)]),
        "a Python loop executes",
    ),
    ("compute_population_returns", lambda g, s: -simulate_ball(g, s, 100)[1], "minus the distance"),
    ("compute_population_returns", lambda g, s: simulate_ball(g, s, 100)[1] / 100, "Sum the rewards"),
    ("step_batch", lambda *given: step_ball_batch(*given, end=101), "one step late"),
    ("step_batch", lambda *given: step_ball_batch(*given, squash=np.tanh), "tanh already"),
    (
        "reconstruct_gradient",
        lambda s, f, g: np.mean(f[:, None] * sample_noise(s, g), axis=0),
        "Subtract the mean",
    ),
    ("reconstruct_gradient", lambda s, f, g: (f - np.mean(f)) @ sample_noise(s, g), "not the sum"),
    ("decode_seed_chain", lambda c, s, g: sum(s * sample_noise(c, g)), "initial θ is not scaled"),
    ("decode_seed_chain", lambda c, s, g: sum(sample_noise(c, g)), "Each mutation is scaled"),
    ("find_saturation_point", lambda p, s: p[np.argmax(s)], "That is the fastest"),
    ("find_saturation_point", lambda p, s: np.flatnonzero(s >= 0.8 * max(s))[0], "That is an index"),
    ("find_pareto_front", lambda s, n: np.logical_not(find_non_dominated(s, n)), "True should mean"),
    (
        "find_pareto_front",
        lambda s, n: [a == min(s) or b == min(n) for a, b in zip(s, n, strict=True)],
        "A compromise",
    ),
    (
        "get_synapse_coordinates",
        lambda s, r: [[[*a, *b] for b in r] for a in s],
        "Postsynaptic neurons belong in rows",
    ),
    ("get_synapse_coordinates", lambda s, r: [[[*b, *a] for a in s] for b in r], "position comes first"),
    (
        "compute_threshold_accuracy",
        lambda c, high: ((c >= c[:, None]) == high).mean(axis=1).max(),
        "negative weight",
    ),
    (
        "compute_threshold_accuracy",
        lambda c, high: 0.5 + abs(np.mean((c < 0.5) == high) - 0.5),
        "need not be 0.5",
    ),
    ("is_in_band", lambda f, t: (abs(f.ravel()[1::2] - f[1, 1]) > t).any(), "accepts an edge"),
    ("is_in_band", lambda f, t: (abs(f.ravel()[1::2] - f[1, 1]) > t).all(), "only a dot"),
    ("compute_euclidean_similarity", lambda c, k: ((c - k) ** 2).mean(axis=1) ** 0.5, "That is the distance"),
    ("compute_euclidean_similarity", lambda c, k: 1 - ((c - k) ** 2).sum(axis=1) ** 0.5, "not their sum"),
    ("apply_repeated_writes", lambda c, a, w, n: c * w**n + a * (1 - w**n), "weight of the new vector"),
    ("apply_repeated_writes", lambda c, a, w, n: c * (1 - n * w) + a * n * w, "result of the last one"),
    ("compute_forgetting_score", lambda y, d: y * (d - 1) / (y * d - 1), "half of the time"),
    ("compute_forgetting_score", lambda y, d: (d - 0.5) / d, "first presentation"),
    ("postsynaptic_rule", lambda w, pre, post: pre * (post - w), "swapped"),
    ("postsynaptic_rule", lambda w, pre, post: pre * post - w * pre * post, "only ever grows"),
    ("compute_layer_update", lambda g, x, y: INDEPENDENT_ANSWERS["compute_layer_update"](g, y, x), "swapped"),
    (
        "compute_layer_update",
        lambda g, x, y: g[0] * ((g[1] * x + g[3]) * y + g[2] * x + g[4]),
        "must be a column",
    ),
    ("compute_steady_state", lambda change, decay, limit: (change / decay).clip(-limit, limit), "0 / 0"),
    (
        "compute_steady_state",
        lambda c, d, m: c / d if d > 0 else iterate_weight_update(c, d, m),
        "limit holds",
    ),
    ("compute_homing_turns", lambda turns: -1 * turns, "last junction"),
    ("compute_homing_turns", np.flip, "undone by a left"),
    ("compute_gate", lambda w, o, modulatory: np.tanh(sum(w * o) / 2), "standard neurons too"),
    ("compute_gate", lambda w, o, modulatory: np.tanh(sum(w * o * modulatory)), "not tanh(m)"),
    ("compute_ideal_return", lambda t, e, s: t - 0.8 * (s + 1) * np.mean(range(e)), "always moves"),
    ("compute_ideal_return", lambda t, e, s: t - 0.8 * s * e / 2, "first reward"),
    (
        "compute_path_length",
        lambda walls, start, goal: compute_shortest_path(walls & False, start, goal),
        "through walls",
    ),
    ("compute_path_length", lambda *maze: compute_shortest_path(*maze) + 1 or -1, "Count the moves"),
    ("oja_rule", lambda genes, w, pre, post: genes[0] * pre * (post - pre * w), "swapped"),
    ("oja_rule", lambda genes, w, pre, post: genes[0] * post * pre, "without end"),
    (
        "interpolate_weights",
        lambda initial, learned, share: sum(learned) / len(learned),
        "leaking into a Darwinian",
    ),
    (
        "interpolate_weights",
        lambda initial, learned, share: (1 - share) * initial + share * learned[-1],
        "only the last episode",
    ),
    ("compute_mean_score", lambda generations, scores: np.mean(scores), "count for too much"),
    ("compute_mean_score", lambda generations, scores: scores[-1], "happened to end"),
    ("assign_outcomes", lambda f, t, e: assign_outcomes_in_loop(-f, t, e), "least fit"),
    (
        "assign_outcomes",
        lambda f, t, e: assign_outcomes_in_loop(f, t, e, elite_first=False),
        "still an elite",
    ),
    ("inject_actor", lambda a, b, g, p: a if g % p else np.vstack([a[:-1], b]), "still untrained"),
    ("inject_actor", lambda a, b, g, p: a if g % p or not g else np.vstack([b, a[1:]]), "slot 0"),
    ("compute_learner_fraction", lambda s, c: s[:, 1].sum() / s.sum(), "already been overwritten"),
    (
        "compute_learner_fraction",
        lambda s, c: INDEPENDENT_ANSWERS["compute_learner_fraction"](s, c) * min(c, s.sum()) / c,
        "not yet full",
    ),
    ("find_min_discount", lambda q, s, g: INDEPENDENT_ANSWERS["find_min_discount"](s, q, g), "swapped"),
    (
        "find_min_discount",
        lambda q, s, gs: next((g for g in gs if np.polyval((s - q)[::-1], g) > 0), np.nan),
        "first in the list",
    ),
    ("compute_success_probability", lambda genome: 1 / 2 ** (genome > 1).sum(), "spoils every guess"),
    (
        "compute_success_probability",
        lambda genome: 0 if 0 in genome else 0.5 ** list(genome).count(2),
        "Both 2 and 3",
    ),
    ("compute_meta_gradient", lambda t, c, k, a: np.mean(k * (t - a * k * (t - c) - c)), "first-order"),
    ("compute_meta_gradient", lambda t, c, k, a: k @ (t - c) / len(c), "before adapting"),
    ("standardise_scores", lambda s: (s - np.mean(s)) / np.std(s), "0 / 0"),
    ("standardise_scores", lambda s: s - np.mean(s), "units of reward"),
    (
        "select_best_candidate",
        lambda theta, score, candidates, scores: candidates[scores.argmax()],
        "every candidate is worse",
    ),
    (
        "select_best_candidate",
        lambda theta, score, candidates, scores: [*candidates, theta][np.argmax([*scores, score])],
        "stay on a tie",
    ),
    ("count_mismatches", lambda a, b: INDEPENDENT_ANSWERS["count_mismatches"](a, b)[::-1], "swapped"),
    (
        "count_mismatches",
        lambda a, b: ((a > b[-1]).sum(), len(np.setdiff1d(a[a < b[-1]], b))),
        "only the first genome",
    ),
    (
        "compute_offspring_shares",
        lambda f, s: np.bincount(s, f := f - min(f.min(), 0)) / f.sum(),
        "Without sharing",
    ),
    (
        "compute_offspring_shares",
        lambda f, s: (m := np.array([f[s == i].mean() for i in set(s)])) / m.sum(),
        "negative fitness",
    ),
    ("apply_link_budget", lambda f, links, budget: f * (links <= budget) - (links > budget), "networks tie"),
    ("apply_link_budget", lambda f, links, budget: f - 0.1 * np.maximum(0, links - budget), "must lose even"),
    ("apply_link_budget", lambda f, links, budget: f - 2 * (links > budget), "fewer links must win"),
    ("inherit_weights", lambda initial, learned, lamarckian: learned if lamarckian else initial, "blew up"),
    (
        "apply_link_budget",
        lambda f, links, budget: jnp.where(links >= budget, budget - links, f),
        "at most `budget`",
    ),
    (
        "update_q_table",
        lambda q, s, a, r, n, end, k: q.at[s, a].add(k * (r + q[n].max() - q[s, a])),
        "past a terminal state",
    ),
    (
        "update_q_table",
        lambda q, s, a, r, n, end, k: q.at[s, a].add(k * (r + (1 - end) * q[n, a] - q[s, a])),
        "best action",
    ),
    ("inherit_weights", lambda initial, learned, lamarckian: learned + 0, "leaking into a Darwinian genome"),
    (
        "inherit_weights",
        lambda initial, learned, lamarckian: jnp.where(lamarckian, initial, learned),
        "swapped",
    ),
    (
        "compute_episode_probabilities",
        lambda f, tau: jnp.exp(f / tau) / jnp.exp(f / tau).sum(),
        "rounds to 0",
    ),
    ("compute_episode_probabilities", lambda f, tau: jax.nn.softmax(f * tau), "Divide by tau"),
    ("choose_push_direction", lambda o: int(o[2] + o[3] < 0), "push away from the fall"),
    ("choose_push_direction", lambda o: int(o[2] > 0), "ignores how fast"),
    ("choose_push_direction", lambda o: np.sign(o[2] + o[3]), "Return 0 (left) or 1 (right)"),
    ("compute_episode_return", lambda rewards, done: jnp.sum(rewards), "after the episode ended"),
    (
        "compute_episode_return",
        lambda rewards, done: jnp.sum(rewards * jnp.cumprod(1 - done)),
        "drops the last step's reward",
    ),
    ("select_fittest", lambda population, fitness: population[jnp.argmax(fitness)], "NaN wins argmax"),
    ("select_fittest", lambda population, fitness: population[jnp.nanargmin(fitness)], "picks the worst"),
    ("compute_q_target", lambda s, value, gamma: s.reward + gamma * value, "past a terminal state"),
    (
        "compute_q_target",
        lambda s, v, g: jnp.where(s.terminated | s.truncated, s.reward, s.reward + g * v),
        "time-out as an ending",
    ),
    (
        "compute_rank_utilities",
        lambda f: jnp.argsort(jnp.argsort(f)) / (len(f) - 1) - 0.5,
        "Ties get different",
    ),
    ("compute_rank_utilities", lambda f: jnp.argsort(f) / (len(f) - 1) - 0.5, "the index at each rank"),
    ("compute_policy_diversity", lambda a: np.mean([p != q for p in a for q in a]), "with itself"),
    (
        "compute_policy_diversity",
        lambda a: np.mean([a[i] == a[j] for i in range(len(a)) for j in range(i)]),
        "how often they agree",
    ),
    (
        "count_steps_to_target",
        lambda s, y, m: None if y[-1] < m else find_step_after_last_failure(s, y, m),
        "returned nothing.",
    ),
    ("count_steps_to_target", lambda s, y, m: min(s[y >= m], default=np.inf), "first time it gets there"),
    (
        "count_steps_to_target",
        lambda s, y, m: find_step_after_last_failure(range(len(s)), y, m),
        "position in the array",
    ),
]


@pytest.mark.parametrize("name", EXERCISES)
def test_check_accepts_solution_and_independent_answer(name):
    assert check(EXERCISES[name].solution).ready
    assert check(name_answer(name, INDEPENDENT_ANSWERS[name]))
    assert sum(case[0] == name for case in WRONG_ANSWERS) >= 2


@pytest.mark.parametrize("name", EXERCISES)
def test_blank_or_raising_answer_fails_and_yours_returns_solution(name):
    for answer, message in (
        (lambda *_: None, "Not started"),
        (lambda *_: 1 / 0, "raised ZeroDivisionError"),
        (lambda *_: "<b>", "returned '<b>', of type str"),
    ):
        feedback = check(name_answer(name, answer))
        assert not feedback
        assert message in feedback.message
        assert "<b>" not in feedback._repr_html_()
        assert yours(name_answer(name, answer)) is EXERCISES[name].solution


@pytest.mark.parametrize(("name", "answer", "message"), WRONG_ANSWERS)
def test_check_explains_common_mistake(name, answer, message):
    feedback = check(name_answer(name, answer))
    assert not feedback
    assert message in feedback.message


def test_hint_is_incremental_and_displayed_solution_runs(monkeypatch):
    shown = []
    monkeypatch.setattr("nelib.exercises.display", lambda output: shown.append(output.data))
    for _ in range(4):
        hint("compute_rank_utilities")
    assert [html.count("<li>") for html in shown] == [1, 2, 3, 3]
    for name in EXERCISES:
        solution(name)
        notebook = {}  # the solution imports what it needs
        exec(shown[-1].removeprefix("```python").removesuffix("```"), notebook)
        assert check(notebook[name])


def test_unknown_exercise_name_suggests_closest_match():
    with pytest.raises(NelibError, match="did you mean compute_q_target"):
        check(name_answer("q_targets", None))


@pytest.mark.parametrize("function", [check, yours, hint, solution])
def test_exercise_name_from_earlier_release_is_explained(function):
    with pytest.raises(NelibError, match=r"unknown exercise 'old_name'.*renamed.*nelib lab"):
        function(name_answer("old_name", None))
