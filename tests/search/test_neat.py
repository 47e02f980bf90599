"""NEAT's genomes, operators and networks, against plain Python references."""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from probes import KEY

from nelib.core.genome import (
    EMPTY_ID,
    Choice,
    Real,
    Schema,
    Topology,
    get_network_size,
    get_topology,
    select_genomes,
)
from nelib.nets import Graph
from nelib.search import NEAT
from nelib.search.neat.alignment import compare_genomes, crossover
from nelib.search.neat.mutation import InnovationCounter, add_node
from nelib.search.neat.species import allocate_offspring, assign_species, compute_shared_fitness

ACTIVATIONS = ("tanh", "sigmoid", "sine", "gaussian")
REFERENCE_ACTIVATIONS = [
    math.tanh,
    lambda x: 1 / (1 + math.exp(-4.9 * x)),
    math.sin,
    lambda x: math.exp(-x * x),
]
SMALL_SCHEMA = Schema(2, 1)


def create_rich_schema(recurrent):
    link = (("weight", Real(init_scale=1.0, mutate_power=0.3, limit=1.5)), ("rate", Real()))
    return Schema(3, 2, recurrent, link, (("activation", Choice(4)),), (("eta", Real()),))


def create_minimal_population(schema, n):
    return jax.tree.map(
        lambda x: np.repeat(x[None], n, axis=0), schema.create_genome(schema.create_layered_topology())
    )


def run_generations(search, fitness, generations):
    state = jax.jit(search.init)(KEY, search.schema.create_genome(search.schema.create_layered_topology()))
    for key in jax.random.split(KEY, generations):
        population = search.ask(key, state)
        state = search.tell(key, state, population, fitness(population).astype(np.float32))
        yield state


@pytest.fixture(scope="module", params=[False, True], ids=["feed-forward", "recurrent"])
def evolved_population(request):
    """Return a schema and 24 genomes, after 60 generations of frequent crossover and mutation."""
    search = NEAT(
        create_rich_schema(request.param),
        24,
        crossover=1.0,
        interspecies=0.3,
        add_node=0.25,
        add_link=0.8,
        mutate=1.0,
        species=3,
    )
    rng = np.random.default_rng(0)
    *_, state = run_generations(search, lambda population: rng.random(24), 60)
    return search.schema, state.genomes


def run_reference_network(schema, genome, inputs, weights=None):
    """Return the outputs for a sequence of `inputs`, updating one node at a time in plain Python."""
    weights = genome.link["weight"].astype(float) if weights is None else weights
    nodes = [slot for slot in np.argsort(genome.eval_index) if genome.node_id[slot] != EMPTY_ID]
    value, outputs = dict.fromkeys(nodes, 0.0), []
    for x in inputs:
        value.update(enumerate([*x, 1.0]))
        for node in nodes[schema.sensors :]:
            links = np.flatnonzero(genome.enabled & (genome.target == node))
            kind = int(genome.node["activation"][node]) if node >= schema.sensors + schema.outputs else 0
            value[node] = REFERENCE_ACTIVATIONS[kind](
                sum(weights[link] * value[genome.source[link]] for link in links)
            )
        outputs.append([value[schema.sensors + i] for i in range(schema.outputs)])
    return np.array(outputs)


def test_graph_step_matches_reference_network(evolved_population):
    schema, genomes = evolved_population
    graph, inputs = Graph(schema, ACTIVATIONS), np.random.default_rng(1).normal(size=(4, 3))

    def run(genome):
        params = graph.develop(genome)
        return jax.lax.scan(
            lambda neurons, x: graph.step(params, neurons, x), graph.init_hidden(params), inputs
        )[1]

    assert get_network_size(schema, genomes)[0].max() > 8  # the capacity has doubled twice
    expected = [run_reference_network(schema, select_genomes(genomes, i), inputs) for i in range(24)]
    np.testing.assert_allclose(jax.jit(jax.vmap(run))(genomes), expected, atol=2e-4)


def test_graph_gradients_match_finite_differences(evolved_population):
    schema, genome = evolved_population[0], select_genomes(evolved_population[1], 0)
    graph, x, weights = (
        Graph(schema, ACTIVATIONS),
        np.array([0.3, -0.7, 0.5]),
        genome.link["weight"].astype(float),
    )
    gradient = jax.jit(
        jax.grad(lambda w: graph(graph.develop(genome._replace(link={"weight": w})), x).sum())
    )(weights)
    perturbed = [
        [run_reference_network(schema, genome, [x], weights + h).sum() for h in step * np.eye(len(weights))]
        for step in (1e-6, -1e-6)
    ]
    np.testing.assert_allclose(gradient, np.subtract(*perturbed) / 2e-6, atol=2e-4)
    assert np.count_nonzero(gradient) > 10


def test_reproduction_keeps_genomes_valid_and_innovations_unique(evolved_population):
    (schema, genomes), endpoints_by_id, recurrent_count = evolved_population, {}, 0
    for genome in (select_genomes(genomes, i) for i in range(24)):
        is_used = genome.innovation != EMPTY_ID
        endpoints = list(
            zip(genome.node_id[genome.source[is_used]], genome.node_id[genome.target[is_used]], strict=True)
        )
        assert sorted(genome.eval_index) == list(range(len(genome.eval_index)))
        assert (np.diff(genome.innovation[is_used]) > 0).all()
        assert len(set(endpoints)) == len(endpoints)
        assert genome.target[is_used].min() >= schema.sensors
        assert not genome.enabled[~is_used].any()
        assert all(
            endpoints_by_id.setdefault(i, pair) == pair
            for i, pair in zip(genome.innovation, endpoints, strict=False)
        )
        recurrent_count += np.sum(
            genome.eval_index[genome.source[is_used]] >= genome.eval_index[genome.target[is_used]]
        )
    assert bool(recurrent_count) == schema.recurrent
    assert len(np.unique(genomes.shared["eta"])) > 1


def test_compare_genomes_matches_set_reference(evolved_population):
    schema, genomes = evolved_population
    schema = replace(schema, link=schema.link[:1], node=(), shared=())
    genes = [
        {i: w for i, w in zip(ids, ws, strict=True) if i != EMPTY_ID}
        for ids, ws in zip(genomes.innovation, genomes.link["weight"], strict=True)
    ]
    for j in (0, 11, 23):
        expected = []
        for a, b in ((a, genes[j]) for a in genes):
            excess = sum(i > min(max(a), max(b)) for i in a.keys() ^ b.keys())
            expected.append(
                [
                    excess,
                    len(a.keys() ^ b.keys()) - excess,
                    np.mean([abs(a[i] - b[i]) for i in a.keys() & b.keys()]),
                ]
            )
        np.testing.assert_allclose(
            np.transpose(compare_genomes(schema, genomes, select_genomes(genomes, [j]))), expected, atol=1e-5
        )


@pytest.mark.parametrize("representative_count", [0, 3, 17])
def test_assign_species_matches_pairwise_comparison(evolved_population, representative_count):
    schema, genomes = evolved_population
    search, singletons = NEAT(schema), [select_genomes(genomes, [i]) for i in range(24)]
    delta = np.array([[search.compute_distance(a, b)[0] for b in singletons] for a in singletons])
    for threshold in np.quantile(delta[delta > 0], [0.05, 0.2, 0.6]) + 1e-4:
        representatives, expected = list(range(23, 23 - representative_count, -1)), []
        actual = assign_species(
            genomes,
            select_genomes(genomes, np.array(representatives, int)),
            search.create_compatibility_test(genomes, threshold),
        )
        for i in range(24):
            if not (delta[i, representatives] < threshold).any():
                representatives.append(i)
            expected.append(np.argmax(delta[i, representatives] < threshold))
        assert actual.tolist() == expected
        assert len(set(expected)) > 1


def test_get_topology_rebuilds_same_network(evolved_population):
    schema, genome = evolved_population[0], select_genomes(evolved_population[1], 0)
    rebuilt = schema.create_genome(get_topology(genome))
    rebuilt.link["weight"][: genome.enabled.sum()] = genome.link["weight"][genome.enabled]
    n = len(get_topology(genome).order)
    rebuilt.node["activation"][:n] = genome.node["activation"][:n]
    np.testing.assert_allclose(
        run_reference_network(schema, rebuilt, np.eye(3)), run_reference_network(schema, genome, np.eye(3))
    )


def test_add_node_splits_link_and_shares_ids_of_identical_mutations():
    genomes, innovations = create_minimal_population(SMALL_SCHEMA, 30), InnovationCounter(node=4, link=3)
    genomes.link["weight"][:, :3] = [0.25, 0.5, 0.75]
    add_node(np.random.default_rng(0), SMALL_SCHEMA, genomes, innovations, np.arange(30))
    split = np.argmin(genomes.enabled, axis=1)
    assert innovations == InnovationCounter(node=6, link=7)  # only two links could be split
    np.testing.assert_array_equal(genomes.node_id[:, 4], 4 + split)
    np.testing.assert_array_equal(genomes.link["weight"][:, 3:5].T, [np.ones(30), 0.25 + 0.25 * split])
    np.testing.assert_array_equal(genomes.source[:, 3], split)


def test_crossover_mixes_matching_genes_and_takes_others_from_fitter_parent():
    rng, fitter, other = (
        np.random.default_rng(0),
        create_minimal_population(SMALL_SCHEMA, 4000),
        create_minimal_population(SMALL_SCHEMA, 4000),
    )
    fitter.innovation[:, 3], other.innovation[:, 3:5], fitter.enabled[:, 3] = 5, [4, 6], True
    fitter.link["weight"][:], other.link["weight"][:], other.enabled[:, 0] = 1, 3, False
    child = crossover(rng, SMALL_SCHEMA, fitter, other, averaging=0.4, stay_disabled=0.75)
    np.testing.assert_array_equal(child.innovation, fitter.innovation)
    assert (child.link["weight"][:, 3] == 1).all()
    assert [np.mean(child.link["weight"][:, 1] == w) for w in (1, 2, 3)] == pytest.approx(
        [0.3, 0.4, 0.3], abs=0.03
    )
    assert child.enabled[:, :4].mean(axis=0) == pytest.approx([0.25, 1, 1, 1], abs=0.03)


def test_compute_shared_fitness_shifts_negative_values_and_zeroes_nan():
    np.testing.assert_allclose(
        compute_shared_fitness(np.array([-10, -30, -50, np.nan]), np.array([0, 0, 1, 2])), [30, 0, 0]
    )


@given(st.lists(st.integers(0, 50), min_size=1, max_size=8).filter(any), st.integers(1, 500))
def test_allocate_offspring_sums_to_total_and_is_proportional(weights, total):
    offspring = allocate_offspring(np.random.default_rng(total), np.array(weights, float), total)
    assert offspring.sum() == total
    assert (abs(offspring - total * np.divide(weights, sum(weights))) < 1).all()


@pytest.mark.parametrize("offset", [0, -1000])
def test_neat_best_fitness_is_monotonic_with_negative_and_nan_fitness(offset):
    def fitness(population):
        w = population.link["weight"]
        return np.where(w[:, 2] > 2, np.nan, offset + 20 - abs(w[:, 0] - 1) - abs(w[:, 1] + 2))

    best = [state.fitness[0] for state in run_generations(NEAT(SMALL_SCHEMA, 60), fitness, 40)]
    assert (np.diff(best) >= 0).all()
    assert best[-1] > offset + 19.8


def test_neat_removes_stagnant_species_and_stays_finite_under_all_nan():
    search = NEAT(
        SMALL_SCHEMA, 60, threshold=0.4, stagnation=3, add_node=0, add_link=0, mutate=0, crossover=0
    )
    counts = [len(set(state.species)) for state in run_generations(search, lambda population: np.ones(60), 7)]
    assert counts[2] > 3
    assert counts[-1] < counts[2]
    *_, state = run_generations(NEAT(SMALL_SCHEMA, 20), lambda population: np.full(20, np.nan), 25)
    assert np.isfinite(state.genomes.link["weight"]).all()


def test_graph_recurrent_link_carries_previous_step():
    schema = Schema(1, 1, recurrent=True)
    genome = schema.create_genome(Topology((0, 1, 2), ((0, 2), (2, 2))))
    genome.link["weight"][:2] = [1, 0.5]
    graph = Graph(schema, ("identity",))
    params = graph.develop(genome)
    _, outputs = jax.lax.scan(
        lambda h, x: graph.step(params, h, x), graph.init_hidden(params), jnp.array([[8.0], [0], [0]])
    )
    assert outputs.ravel().tolist() == [8, 4, 2]
