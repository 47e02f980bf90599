"""ERL's genetic algorithm, against the rates of the authors' code."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from nelib.nets import MLP, Policy
from nelib.nets.normed import NormedMLP
from nelib.search.tournament import (
    DISCARDED,
    ELITE,
    SELECTED,
    TournamentGA,
    TournamentGAState,
    assign_outcomes,
    get_gene_layout,
)
from nelib.tasks import Pendulum

KEY = jax.random.PRNGKey(0)
NETWORK = NormedMLP(30, (40,), 20)
LAYOUT = get_gene_layout(NETWORK)


def sample_uniform_inputs(*shape):
    return np.random.default_rng(0).random((*shape, len(LAYOUT.array_index)), np.float32)


def test_assign_outcomes_matches_known_tournaments():
    fitness, tournaments = jnp.array([5.0, np.nan, 9, 1, 3]), jnp.array([[1, 3, 4], [0, 2, 4], [1, 1, 3]])
    assert assign_outcomes(fitness, tournaments, 1).tolist() == [
        DISCARDED,
        DISCARDED,
        ELITE,
        SELECTED,
        SELECTED,
    ]


def test_get_gene_layout_groups_weights_by_neuron():
    layers = Policy(MLP(2, (), 1), Pendulum.actions).develop(jnp.arange(3.0))
    assert (layers[0].w.ravel().tolist(), layers[0].b.tolist()) == ([0, 1], [2])
    layout = get_gene_layout(MLP(2, (), 3))
    assert layout.neuron.tolist() == [0, 1, 2, 0, 1, 2, 3, 4, 5]
    assert layout.fan_in.tolist() == [2] * 6 + [0] * 3


def test_mutate_matches_published_rates_and_skips_vectors():
    parent = jnp.full(len(LAYOUT.array_index), 1000.0)
    children = np.asarray(
        jax.vmap(TournamentGA(NETWORK).mutate, (0, None))(sample_uniform_inputs(1500, 5), parent)
    )
    assert (children[:, LAYOUT.fan_in == 0] == 1000).all()
    weights = children[:, LAYOUT.fan_in > 0]
    mutated = weights[weights != 1000]
    assert mutated.size / weights.size == pytest.approx(0.9 * 0.75 * 0.05, rel=0.06)
    assert np.mean(abs(mutated) < 6) == pytest.approx(0.05, abs=0.005)  # reset
    assert np.mean(abs(mutated - 1000) > 1500) == pytest.approx(0.05 * 0.88, abs=0.005)  # super-mutation
    assert mutated[abs(mutated - 1000) < 500].std() == pytest.approx(100, rel=0.03)


def test_crossover_swaps_whole_neurons_at_reference_rate():
    zeros = jnp.zeros(len(LAYOUT.array_index))
    children = np.asarray(
        jax.vmap(TournamentGA(NETWORK).crossover, (0, None, None))(
            sample_uniform_inputs(2000, 3), zeros, zeros + 1
        )
    )
    first = children[:, LAYOUT.array_index == 0].reshape(-1, 30, 40)
    assert (first == first[:, :1]).all()
    rng, reference_means = np.random.default_rng(0), []
    for _ in range(2000):
        pair = np.array([np.zeros(40), np.ones(40)])
        for _ in range(rng.integers(80)):
            row, destination = rng.integers(40), rng.integers(2)
            pair[destination, row] = pair[1 - destination, row]
        reference_means.append(pair[rng.integers(2)].mean())
    assert (first.mean(), first.mean(axis=(1, 2)).std()) == pytest.approx(
        (0.5, np.std(reference_means)), abs=0.02
    )


def test_ask_copies_elites_keeps_selected_and_replaces_discarded():
    search = TournamentGA(NETWORK, population=6, mutation=0)
    actors = jnp.arange(6.0)[:, None] * jnp.ones(len(LAYOUT.array_index))
    outcomes = jnp.array([DISCARDED, SELECTED, DISCARDED, DISCARDED, ELITE, DISCARDED])
    state = TournamentGAState(actors, jnp.array([4, 3, 1, 0, 2, 5]), outcomes)
    offspring = np.asarray(search.ask(KEY, state))
    assert [set(row) for row in offspring[:3]] == [{4}, {4}, {1}]
    assert set(offspring[3:].ravel()) == {1, 4}
    mutated = np.asarray(replace(search, mutation=1, mutation_fraction=1).ask(KEY, state))
    assert set(mutated[0]) == {4} != set(mutated[1:].ravel()) - {1}
