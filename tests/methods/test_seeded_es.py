"""SeededES, and the seeded noise and chunked evaluation that it shares with DeepGA."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from probes import KEY, ContinuousBandit, assert_same_run, create_policy

import nelib
from nelib.experiments import plan
from nelib.methods import DeepGA, SeededES
from nelib.run import Episodes, NormalisedEpisodes, Objective, Run, chunking
from nelib.search import OpenES
from nelib.search.noise import sample_normal_from_seed
from nelib.tasks import Pendulum

EVALUATOR = Episodes(create_policy(ContinuousBandit()), ContinuousBandit(), 8)


def test_noise_of_adjacent_seeds_is_normal_and_uncorrelated():
    vectors = np.array([sample_normal_from_seed(np.uint32(seed), 50_000) for seed in (0, 1, 2, 3, 2**32 - 1)])
    assert min(scipy.stats.kstest(vector, "norm").pvalue for vector in vectors) > 0.001
    for lag in (0, 1):
        correlations = np.corrcoef(vectors, np.roll(vectors, lag, axis=1))[:5, 5:]
        assert np.abs(correlations - np.eye(5) * (lag == 0)).max() < 0.02


def test_seeded_es_update_matches_open_es_on_decoded_population():
    method = SeededES(
        OpenES(12, weight_decay=0.01), Objective(lambda x: -jnp.sum((x - 1) ** 2), (0.0, 2.0, -1.0))
    )
    state = method.init(KEY)
    population = method.decode(state.search.theta, method.ask(state.key)[2])
    np.testing.assert_allclose(population[:6] + population[6:], np.tile([0, 4, -2], (6, 1)), atol=1e-6)
    fitness = method.evaluate(KEY, None, population)[1].fitness
    expected = method.search.tell(KEY, state.search, population, fitness)
    next_state, _ = next(method.iterate(state))
    for actual_leaf, expected_leaf in zip(*map(jax.tree.leaves, (next_state.search, expected)), strict=True):
        np.testing.assert_allclose(actual_leaf, expected_leaf, rtol=1e-4)


@pytest.mark.parametrize("method", [SeededES(OpenES(10), EVALUATOR), DeepGA(EVALUATOR, 10, 3, 0.1, 3, 2)])
def test_chunked_and_resumed_run_matches_uninterrupted_run(method, tmp_path, monkeypatch):
    expected = Run(method, curve=False).train(6)
    monkeypatch.setattr(chunking, "CPU_BYTES", 100)
    assert chunking.get_chunk_size(13) == 2
    Run(method, 0, tmp_path, curve=False).train(3)
    assert_same_run(Run(method, 0, tmp_path, curve=False).train(6), expected)


def test_chunking_preserves_observation_normalisation(monkeypatch):
    task = Pendulum(horizon=20)
    method = SeededES(OpenES(10), NormalisedEpisodes(create_policy(task), task))
    state, report = next(method.iterate(method.init(KEY)))
    monkeypatch.setattr(chunking, "CPU_BYTES", 100)
    chunked_state, chunked_report = next(method.iterate(method.init(KEY)))
    assert chunked_report.fitness == pytest.approx(report.fitness, rel=1e-5)
    for actual, expected in zip(chunked_state.carry, state.carry, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["humanoid-es", "humanoid-deep-ga"])
def test_saved_humanoid_champion_includes_observation_statistics(name, tmp_path):
    plan(name, "quick", {"population": 10, "horizon": 10, "generations": 2}).run(0, tmp_path)
    result = nelib.load_run(tmp_path)
    assert result.champion[-2 * 348] == pytest.approx(1.3, abs=0.15)  # the torso's mean height
    assert np.abs(result.policy()(np.zeros(348))).max() <= np.float32(0.4)
