"""Neuromodulated networks, against their equations and a hand-coded genome."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from nelib.core.genome import Real, select_genomes
from nelib.core.records import percept
from nelib.nets.modulated import Modulated, create_modulated_schema
from nelib.run import record
from nelib.run.multi_task import MultiTaskEpisodes
from nelib.search import NEAT
from nelib.tasks.families import RewardPositions
from nelib.tasks.tmaze import TMaze

KEY = jax.random.PRNGKey(0)
SCHEMA = create_modulated_schema(4, Real(init_scale=1.0, limit=1.0))
TURN, HOME, END, REWARD, BIAS, OUT = range(6)


def test_hand_coded_network_returns_home_only_with_modulation():
    """One modulator opens the gate at every junction, and the rule -η pre post then reverses the turn."""
    agent, modulator = Modulated(SCHEMA, hidden_nodes=1), 6
    genome, links = agent.init(KEY), {(TURN, OUT): -1, (TURN, modulator): 1, (modulator, OUT): 1}
    weight = [
        links.get(link, 0.0) for link in zip(genome.source.tolist(), genome.target.tolist(), strict=True)
    ]
    genome = genome._replace(
        link={"weight": jnp.array(weight, float)},
        node={"modulatory": 1.0 * (jnp.arange(len(genome.eval_index)) == modulator)},
        shared=genome.shared | {"eta": jnp.float32(1), "a": jnp.float32(-1)},
    )
    maze = TMaze(trials=10, switch_interval=5, jitter=0.0)
    assert record(agent, maze, genome).total == pytest.approx(5 * 1 + 5 * 0.2)
    assert record(replace(agent, modulation=0.0), maze, genome).total == pytest.approx(6 - 10 * 0.3)


def sample_population(agent, n):
    search = NEAT(SCHEMA, n, add_node=0.5)
    state = search.init(KEY, agent.init(KEY))
    return search.ask(KEY, search.tell(KEY, state, search.ask(KEY, state), np.zeros(n)))


@pytest.mark.parametrize("kind", ["fixed", "plastic", "modulated"])
def test_step_matches_equations_link_by_link(kind):
    agent = Modulated(SCHEMA, kind)
    genome = select_genomes(sample_population(agent, 8), 5)
    params = agent.develop(genome)
    memory, (eta, a, b, c, d) = agent.start(KEY, params), np.array(params.rule)
    genes = zip(genome.source, genome.target, genome.enabled * 10 * genome.link["weight"] ** 3, strict=True)
    w = {(j, i): weight for j, i, weight in genes if abs(weight) >= 0.1}
    modulatory = (
        (genome.node["modulatory"] > 0) & (np.arange(len(genome.eval_index)) > OUT) & (kind == "modulated")
    )
    o = np.zeros(len(genome.eval_index))
    for x in np.random.default_rng(0).random((3, 4)):
        memory, action = agent.step(params, memory, percept(x))
        o[:5] = *x, 1
        for i in np.argsort(genome.eval_index)[5:]:
            inputs = {j: o[j] for j, target in w if target == i}
            m = sum(w[j, i] * pre for j, pre in inputs.items() if modulatory[j])
            o[i] = np.tanh(sum(w[j, i] * pre for j, pre in inputs.items() if not modulatory[j]) / 2)
            gate = np.tanh({"fixed": 0, "plastic": 1, "modulated": m}[kind] / 2)
            for j, pre in inputs.items():
                change = gate * eta * (a * pre * o[i] + b * pre + c * o[i] + d)
                w[j, i] = np.clip(w[j, i] + change * ~modulatory[j], -10, 10)
        assert action[0] == pytest.approx(o[OUT], abs=2e-3)


def test_batch_last_rollout_matches_single_rollouts():
    agent = Modulated(SCHEMA, "fixed", 1)  # plastic ones would blow rounding errors up
    evaluator, population = (
        MultiTaskEpisodes(agent, RewardPositions(TMaze(trials=6, switch_interval=3))),
        sample_population(agent, 40),
    )
    batch_scores = jax.jit(MultiTaskEpisodes.__call__)(evaluator, KEY, None, population)[1]
    single_results = jax.jit(
        jax.vmap(lambda x: evaluator.run_episodes(*evaluator.sample_tasks(KEY, evaluator.family), x))
    )(population)
    assert len(set(batch_scores.steps.tolist())) > 1
    np.testing.assert_allclose(batch_scores.fitness, single_results[0].mean(axis=1), atol=1e-5)
    np.testing.assert_array_equal(batch_scores.steps, single_results[1].sum(axis=1))


def test_each_output_reads_its_own_neuron():
    agent = Modulated(create_modulated_schema(1, Real(), outputs=2), "fixed", hidden_nodes=0)
    genome = agent.init(None)
    weight = np.where(genome.source == 0, np.where(genome.target == 2, 0.5, -0.4), 0)
    params = agent.develop(genome._replace(link={"weight": jnp.asarray(weight, float)}))
    _, outputs = agent.step(params, agent.start(None, params), percept([1]))
    np.testing.assert_allclose(outputs, np.tanh([10 * 0.5**3 / 2, -10 * 0.4**3 / 2]), rtol=1e-5)
