"""An answer to every exercise in plain Python and NumPy, with `if`, masks and in-place updates.

Each is executed in its notebook's namespace, so it may use only `np` and what it imports itself.
"""

import numpy as np


def choose_push_direction(observation):
    if observation[2] + observation[3] > 0:
        return 1
    return 0


def compute_episode_return(rewards, done):
    return rewards[np.cumsum(done) - done == 0].sum()


def select_fittest(population, fitness):
    fitness[np.isnan(fitness)] = -np.inf
    return list(population[np.argmax(fitness)])


def compute_elite_mean(population, fitness, k):
    return population[np.argsort(fitness)[-k:]].mean(axis=0).tolist()


def sample_gaussian_action(y, noise):
    return np.tanh(y[: len(noise)] + np.exp(y[len(noise) :]) * noise)


def estimate_winner_return(returns, k):
    return np.mean(max(returns.tolist(), key=lambda row: sum(row[:k]))[k:])


def count_mismatches(a, b):
    excess = np.sum(a > b[-1]) + np.sum(b > a[-1])
    return [excess, len(np.setxor1d(a, b)) - excess]


def compute_offspring_shares(fitness, species):
    fitness -= min(0, fitness.min())
    means = np.bincount(species, fitness) / np.bincount(species)
    return list(means / means.sum())


def apply_link_budget(fitness, links, budget):
    too_large = links > budget
    fitness[too_large] = budget - links[too_large]
    return fitness


def compute_q_target(steps, next_value, gamma):
    next_value[steps.terminated] = 0
    return steps.reward + gamma * next_value


def compute_rank_utilities(fitness):
    from scipy.stats import rankdata

    return (rankdata(fitness) - 1) / (len(fitness) - 1) - 0.5


def count_steps_to_target(steps, scores, target_score):
    return [*steps, np.inf][max(np.flatnonzero(scores < target_score), default=-1) + 1]


def compute_policy_diversity(actions):
    return np.mean(actions[:, None] != actions) * len(actions) / (len(actions) - 1)


def assign_outcomes(fitness, tournaments, elites):
    result = np.full(len(fitness), 2.0)
    for row in tournaments:
        result[row[np.argmax(fitness[row])]] = 1
    result[np.argsort(-fitness, kind="stable")[:elites]] = 0
    return result


def inject_actor(actors, actor, generation, period):
    if generation in range(period, generation + 1, period):
        actors[-1] = actor
    return actors


def compute_learner_fraction(stored, capacity):
    sources = []
    for population_steps, learner_steps in stored:
        sources += [0] * population_steps + [1] * learner_steps
    return np.mean(sources[-capacity:])


def find_min_discount(early_rewards, late_rewards, gammas):
    gammas.sort()
    return next(
        (gamma for gamma in gammas if np.polyval((late_rewards - early_rewards)[::-1], gamma) > 0), np.nan
    )


def update_q_table(q, s, a, r, next_s, terminated, alpha):
    q[s, a] = (1 - alpha) * q[s, a] + alpha * (r if terminated else r + max(q[next_s]))
    return q


def inherit_weights(initial, learned, lamarckian):
    return [new if lamarckian and np.isfinite(new).all() else initial[i] for i, new in enumerate(learned)]


def compute_episode_probabilities(fitness, tau):
    fitness -= max(fitness)
    return np.exp(fitness / tau) / np.exp(fitness / tau).sum()


def compute_success_probability(genome):
    return 0 if 0 in genome else 0.5 ** np.count_nonzero(genome > 1)


def compute_meta_gradient(theta, c, k, alpha):
    return np.mean(k * (1 - alpha * k) ** 2 * (theta - c))


def standardise_scores(scores):
    if np.ptp(scores) == 0:
        return [0] * len(scores)
    return (scores - np.mean(scores)) / np.std(scores)


def select_best_candidate(theta, score, candidates, scores):
    return [theta, *candidates][np.argmax([score, *scores])]


def postsynaptic_rule(w, pre, post):
    return np.multiply(post, np.subtract(pre, w))


def compute_layer_update(genes, pre, post):
    eta, a, b, c, d = genes
    return eta * (a * np.outer(post, pre) + b * pre + c * post[:, None] + d)


def compute_steady_state(delta, rate, bound):  # the lesson passes `decay=` and `limit=`
    w = np.zeros_like(delta)
    for _ in range(500):
        w = np.clip(w + delta - rate * w, -bound, bound)
    return w


def compute_homing_turns(turns):
    return [-turn for turn in reversed(turns)]


def compute_ideal_return(
    trial_count, end_count, switch_count
):  # the lesson passes the stub's names as keywords
    return trial_count - 0.8 * (np.mean(range(end_count)) + switch_count * np.mean(range(1, end_count)))


def compute_gate(w, o, modulatory):
    return 2 / (1 + np.exp(-np.sum(w * o * modulatory, axis=0))) - 1


def compute_threshold_accuracy(colours, is_high):
    return max(np.mean((sign * colours >= sign * t) == is_high) for t in colours for sign in (1, -1))


def get_synapse_coordinates(pre_points, post_points):
    return np.concatenate(np.broadcast_arrays(pre_points[None], post_points[:, None]), axis=2)


def is_in_band(f, threshold):
    return any((abs(line[::2] - line[1]) > threshold).all() for line in (f[1], f[:, 1]))


def apply_repeated_writes(cell, a, w, times):
    for _ in range(times):
        cell += w * (a - cell)
    return cell


def compute_euclidean_similarity(cells, key):
    return 1 - np.linalg.norm(cells - key, axis=1) / np.sqrt(len(key))


def compute_forgetting_score(years, days):
    return np.mean([1] * 2 * (days - 1) + ([0.5] + [1] * (days - 1)) * 2 * (years - 1))


def compute_path_length(walls, start, goal):
    visited, queue = {start}, [(start, 0)]
    for (y, x), moves in queue:
        if (y, x) == goal:
            return moves
        neighbours = {(y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)} - visited
        queue.extend((cell, moves + 1) for cell in neighbours if not walls[cell])
        visited |= neighbours
    return -1


def oja_rule(genes, w, pre, post):
    return genes[0] * (pre * post - np.square(post) * w)


def interpolate_weights(initial, learned, lamarck):
    return initial if lamarck == 0 else (1 - lamarck) * initial + lamarck * np.average(learned, axis=0)


def compute_mean_score(generations, scores):
    return np.mean([np.interp(generation, generations, scores) for generation in range(generations[-1] + 1)])


def count_received_bytes(population, genes, workers):
    return np.array([population, genes * (workers - 1)]) * 4.0


def compute_speedup(shared, repeated, workers):
    return np.divide(workers * (shared + repeated), shared + workers * repeated)


def apply_low_rank_layer(x, w, a, b, sigma):
    return np.dot(x, w) + sigma / np.sqrt(a.shape[2]) * np.matmul(np.matmul(x[:, None], a), b.mT)[:, 0]


def select_parents(fitness, elite, t):
    fitness[elite] = np.inf
    return np.argsort(-fitness)[:t]


def count_games_won(scores):
    return [[sum(row > other) for other in scores] for row in scores]


def decode_neuron_weights(z, decoder):
    return np.column_stack([np.tanh(row) @ decoder for row in z])


def step_population(genomes, states):
    x, v = states.T
    v += 0.05 * (np.tanh(genomes[:, 0] * x + genomes[:, 1] * v + genomes[:, 2]) + 0.5 * np.sin(x))
    x += 0.05 * v
    return states


def compute_population_returns(genomes, start):
    import jax

    def step(state, _):
        x, v = state
        v = v + 0.05 * (jax.numpy.tanh(genes[0] * x + genes[1] * v + genes[2]) + 0.5 * jax.numpy.sin(x))
        return (x + 0.05 * v, v), abs(x + 0.05 * v)

    genes = np.array(genomes).T  # the exercise requires scan, so NumPy can only prepare its inputs
    return -jax.lax.scan(step, tuple(np.outer(start, np.ones(len(genomes)))), length=100)[1].sum(axis=0)


def step_batch(x, v, t, action):
    v += 0.05 * (action.ravel() + 0.5 * np.sin(x))
    x += 0.05 * v
    return np.stack([x, v, t + 1, -np.abs(x), t == 99])


def reconstruct_gradient(seeds, fitness, genes):
    fitness -= fitness.mean()
    terms = [fitness[i] * np.random.default_rng(seed).normal(size=genes) for i, seed in enumerate(seeds)]
    return np.mean(terms, axis=0)


def decode_seed_chain(chain, sigma, genes):
    theta = np.random.default_rng(chain[0]).normal(size=genes)
    for seed in chain[1:]:
        theta += sigma * np.random.default_rng(seed).normal(size=genes)
    return theta


def find_saturation_point(populations, speeds):
    speeds /= speeds.max()
    return populations[np.flatnonzero(speeds >= 0.8)[0]]


def find_pareto_front(seconds, steps):
    runs = list(zip(seconds, steps, strict=True))
    return [int(a[0] < np.inf and all(b == a or b[0] > a[0] or b[1] > a[1] for b in runs)) for a in runs]


def choose_next_well(well, water):
    return well == water


def compute_reflex_return(reflex, wet):
    choices = [reflex[0]]
    for well in wet[:-1]:
        choices.append(reflex[1 + abs(choices[-1] - well)])
    return np.sum(choices == wet)


def compute_win_rate(a, b):
    return np.mean(np.sign(np.subtract.outer(a, b)) + 1) / 2
