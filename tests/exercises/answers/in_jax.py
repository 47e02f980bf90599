"""An answer to every exercise in JAX, with `.at` updates wherever an array is built or changed.

Each is executed in its notebook's namespace, so it may use only `jnp`, `np` and what it imports itself.
"""

import jax.numpy as jnp
import numpy as np


def choose_push_direction(observation):
    return jnp.array([observation[2] + observation[3] > 0])


def compute_episode_return(rewards, done):
    return rewards @ jnp.cumprod(jnp.roll(~done, 1).at[0].set(True))


def select_fittest(population, fitness):
    return population.at[jnp.nanargmax(fitness)].get()


def compute_elite_mean(population, fitness, k):
    return population.at[jnp.argsort(fitness)[-k:]].get().mean(axis=0)


def sample_gaussian_action(y, noise):
    y = y.at[len(noise) :].apply(jnp.exp)
    return jnp.tanh(y[: len(noise)] + y[len(noise) :] * noise)


def estimate_winner_return(returns, k):
    return returns.at[jnp.argmax(returns[:, :k].sum(axis=1)), k:].get().mean()


def count_mismatches(a, b):
    excess = jnp.sum(a > b[-1]) + jnp.sum(b > a[-1])
    return jnp.full(2, excess).at[1].set(jnp.isin(a, b, invert=True).sum() + (~jnp.isin(b, a)).sum() - excess)


def compute_offspring_shares(fitness, species):
    shifted = fitness.at[:].add(-jnp.minimum(0, fitness.min()))
    means = jnp.zeros(species.max() + 1).at[species].add(shifted) / jnp.bincount(species)
    return means / means.sum()


def apply_link_budget(fitness, links, budget):
    return fitness.at[:].multiply(links <= budget) - jnp.maximum(0, links - budget)


def compute_q_target(steps, next_value, gamma):
    return steps.reward + gamma * next_value.at[:].multiply(~steps.terminated)


def compute_rank_utilities(fitness):
    return jnp.sign(fitness[:, None] - fitness).sum(axis=1).at[:].divide(2 * len(fitness) - 2)


def count_steps_to_target(steps, scores, target_score):
    stays_above = jnp.cumprod(scores[::-1] >= target_score)[::-1] > 0
    return steps.at[~stays_above].set(jnp.inf).min()


def compute_policy_diversity(actions):
    return jnp.mean(actions[:, None] != actions, axis=2).at[jnp.triu_indices(len(actions), 1)].get().mean()


def assign_outcomes(fitness, tournaments, elites):
    winners = tournaments[jnp.arange(len(tournaments)), fitness[tournaments].argmax(axis=1)]
    return jnp.full_like(fitness, 2).at[winners].set(1).at[jnp.argsort(-fitness)[:elites]].set(0)


def inject_actor(actors, actor, generation, period):
    return actors.at[-1].set(jnp.where((generation % period == 0) & (generation != 0), actor, actors[-1]))


def compute_learner_fraction(stored, capacity):
    later_steps = jnp.cumsum(stored.ravel()[::-1]) - stored.ravel()[::-1]
    retained_steps = stored.ravel().at[::-1].min(jnp.maximum(0, capacity - later_steps))
    return retained_steps[1::2].sum() / retained_steps.sum()


def find_min_discount(early_rewards, late_rewards, gammas):
    advantages = gammas[:, None] ** jnp.arange(len(early_rewards)) @ (late_rewards - early_rewards)
    return jnp.nanmin(gammas.at[advantages <= 0].set(jnp.nan))


def update_q_table(q, s, a, r, next_s, terminated, alpha):
    return q.at[s, a].add(alpha * (r + (1 - terminated) * q[next_s].max() - q[s, a]))


def inherit_weights(initial, learned, lamarckian):
    if not lamarckian:
        return initial
    return initial.at[:].set(jnp.where(jnp.isfinite(learned.sum(axis=1))[:, None], learned, initial))


def compute_episode_probabilities(fitness, tau):
    weights = jnp.exp(fitness.at[:].add(-fitness.max()) / tau)
    return weights / weights.sum()


def compute_success_probability(genome):
    return jnp.prod(jnp.full(4, 0.5).at[0].set(0).at[1].set(1)[genome])


def compute_meta_gradient(theta, c, k, alpha):
    import jax

    return jax.grad(lambda w: jnp.mean(k / 2 * (w - alpha * k * (w - c) - c) ** 2))(theta)


def standardise_scores(scores):
    if jnp.ptp(scores) == 0:  # JAX operations that only a host callback can run
        return scores.at[:].set(0)
    return scores.at[:].add(-scores.mean()) / scores.std()


def select_best_candidate(theta, score, candidates, scores):
    return jnp.vstack([theta, candidates])[jnp.argmax(jnp.full(len(scores) + 1, score).at[1:].set(scores))]


def postsynaptic_rule(w, pre, post):
    return jnp.multiply(post, pre - w)


def compute_layer_update(genes, pre, post):
    eta, a, b, c, d = genes
    return eta * d.at[:].add(a * jnp.outer(post, pre) + b * pre + c * post[:, None])


def compute_steady_state(change, decay, limit):
    return jnp.clip(change.at[change != 0].divide(decay), -limit, limit)


def compute_homing_turns(turns):
    return turns.at[::-1].set(-turns)


def compute_ideal_return(trials, ends, switches):
    return trials - 0.8 * jnp.full(switches + 1, ends / 2).at[0].add(-0.5).sum()


def compute_gate(w, o, modulatory):
    return jnp.tanh(w.at[:].multiply(o * modulatory).sum(axis=0) / 2)


def compute_threshold_accuracy(colours, is_high):
    accuracy = jnp.mean((colours >= colours[:, None]) == is_high, axis=1)
    return accuracy.at[:].max(1 - accuracy).max()


def get_synapse_coordinates(pre_points, post_points):
    ends = jnp.zeros((len(post_points), len(pre_points), 4))
    return ends.at[..., :2].set(pre_points).at[..., 2:].set(post_points[:, None])


def is_in_band(f, threshold):
    differs = jnp.abs(f.at[:].add(-f[1, 1])) > threshold
    return differs[::2, 1].all() | differs[1, ::2].all()


def apply_repeated_writes(cell, a, w, times):
    return cell.at[:].add((a - cell) * (1 - (1 - w) ** times))


def compute_euclidean_similarity(cells, key):
    return 1 - jnp.linalg.norm(cells.at[:].add(-key), axis=1) / len(key) ** 0.5


def compute_forgetting_score(years, days):
    return jnp.nanmean(jnp.ones((2 * years, days)).at[:, 0].set(0.5).at[:2, 0].set(jnp.nan))


def compute_path_length(walls, start, goal):
    moves = jnp.full(walls.shape, jnp.inf).at[start].set(0)
    for _ in range(walls.size):
        neighbours = jnp.stack([jnp.roll(moves, shift, axis) for shift in (1, -1) for axis in (0, 1)])
        moves = jnp.where(walls, jnp.inf, jnp.minimum(moves, neighbours.min(axis=0) + 1))
    return jnp.nan_to_num(moves[goal], posinf=-1)


def oja_rule(genes, w, pre, post):
    return genes[0] * post * (pre - jnp.multiply(post, w))


def interpolate_weights(initial, learned, lamarck):
    return initial.at[:].add(lamarck * (learned - initial).mean(axis=0))


def compute_mean_score(generations, scores):
    weights = jnp.convolve(jnp.diff(generations), jnp.ones(2)).at[0].add(1).at[-1].add(1)
    return jnp.average(scores, weights=weights)


def count_received_bytes(population, genes, workers):
    return 4 * jnp.full(2, population).at[1].set(genes * (workers - 1))


def compute_speedup(shared, repeated, workers):
    seconds = jnp.array([shared, repeated])
    return seconds.sum() / seconds.at[0].divide(workers).sum()


def apply_low_rank_layer(x, w, a, b, sigma):
    noise = (b @ (x[:, None] @ a).mT)[..., 0]
    return (x @ w).at[:].add(sigma * noise / jnp.sqrt(a.shape[2]))


def select_parents(fitness, elite, t):
    return jnp.argsort(-fitness.at[elite].set(jnp.inf))[:t]


def count_games_won(scores):
    wins = jnp.zeros((len(scores), len(scores)))
    for i, row in enumerate(scores):
        wins = wins.at[i].set(jnp.sum(row > scores, axis=1))
    return wins


def decode_neuron_weights(z, decoder):
    return decoder.T @ z.at[:].apply(jnp.tanh).T


def step_population(genomes, states):
    force = jnp.tanh(jnp.sum(genomes[:, :2] * states, axis=1) + genomes[:, 2])
    states = states.at[:, 1].add(0.05 * (force + 0.5 * jnp.sin(states[:, 0])))
    return states.at[:, 0].add(0.05 * states[:, 1])


def compute_population_returns(genomes, start):
    import jax

    def step(states, _):
        states = step_population(genomes, states)
        return states, -jnp.abs(states[:, 0])

    return jax.lax.scan(step, jnp.tile(start, (len(genomes), 1)), length=100)[1].sum(axis=0)


def step_batch(x, v, t, action):
    v = v.at[:].add(0.05 * (action.ravel() + 0.5 * jnp.sin(x)))
    x = x.at[:].add(0.05 * v)
    return jnp.stack([x, v, t + 1, -jnp.abs(x), t == 99])


def reconstruct_gradient(seeds, fitness, genes):
    noise = jnp.array([np.random.default_rng(int(seed)).standard_normal(genes) for seed in seeds])
    return fitness.at[:].add(-fitness.mean()) @ noise / len(seeds)


def decode_seed_chain(chain, sigma, genes):
    noise = jnp.array([np.random.default_rng(seed).standard_normal(genes) for seed in chain])
    return noise.at[1:].multiply(sigma).sum(axis=0)


def find_saturation_point(populations, speeds):
    return populations.at[speeds < 0.8 * speeds.max()].set(populations.max()).min()


def find_pareto_front(seconds, steps):
    costs = jnp.stack([seconds, steps], axis=1)
    is_dominated = (costs <= costs[:, None]).all(axis=2) & (costs < costs[:, None]).any(axis=2)
    return jnp.isfinite(seconds).at[is_dominated.any(axis=1)].set(False)


def choose_next_well(well, water):
    return jnp.full(2, well).at[0].set(1 - well)[water]


def compute_reflex_return(reflex, wet):
    import jax

    def choose(choice, well):
        return reflex[jnp.where(choice == well, 1, 2)], choice == well

    return jax.lax.scan(choose, reflex[0], wet)[1].sum()


def compute_win_rate(a, b):
    return jnp.heaviside(a.at[:, None].get() - b, 0.5).mean()
