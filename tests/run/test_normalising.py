"""Observation normalisation."""

import gymnasium
import jax.numpy as jnp
import numpy as np
import pytest

from nelib import load_run
from nelib.core.genome import Schema
from nelib.core.records import percept
from nelib.experiments.plans import plan
from nelib.experiments.stored import stored, typical
from nelib.nets import Graph, GraphPolicy
from nelib.run import Evolution, Run
from nelib.run.normalising import Moments, NormalisedEpisodes, update_moments
from nelib.search import NEAT
from nelib.tasks import Pendulum


def test_update_moments_matches_numpy_and_skips_masked_and_non_finite_rows():
    x = np.random.default_rng(0).normal([100, 0], [1, 20], (60, 2)).astype(np.float32)
    mask = np.arange(60) % 4 > 0
    x[0], x[1] = 1e6, np.nan
    moments = Moments(jnp.float32(1), x[2], jnp.zeros(2))
    for rows in np.split(np.arange(60), 6):
        moments = update_moments(moments, x[rows], jnp.array(mask[rows]))
    included = np.vstack([x[2], x[mask][1:]])
    np.testing.assert_allclose(moments.mean, included.mean(axis=0), rtol=1e-4)
    np.testing.assert_allclose(moments.variance, included.var(axis=0), rtol=1e-3)


def test_saved_policy_normalises_raw_observations(tmp_path):
    run = plan("cheetah-es", "quick", {"generations": 3, "horizon": 50, "train_horizon": 30}).run(0, tmp_path)
    assert run.steps == 3 * 16 * 30
    w, b, mean, std = np.split(run.champion, [17 * 6, 18 * 6, 18 * 6 + 17])
    np.testing.assert_allclose(mean, run.progress.state.carry.mean)
    assert std.max() > 10 * std.min()
    x = np.linspace(-1, 1, 17)
    expected = np.tanh((x - mean) / std @ w.reshape(17, 6) + b)
    np.testing.assert_allclose(load_run(tmp_path).policy()(x), expected, atol=1e-5)


@pytest.mark.slow
def test_saved_neat_champion_normalises_raw_observations(tmp_path):
    task, schema = Pendulum(horizon=20), Schema(3, 1)
    agent = GraphPolicy(Graph(schema), task.actions)
    method = Evolution(NEAT(schema, 10), NormalisedEpisodes(agent, task))
    run = Run(method, folder=tmp_path, curve=False).train(generations=2)
    moments, observation = run.progress.state.carry, np.array([0.6, -0.8, 0.3])
    assert moments.variance[2] > 1  # the angular velocity; the initial variance is 1
    params = agent.develop(run.champion.genome)
    timestep = percept((observation - moments.mean) / np.sqrt(moments.variance))
    _, expected = agent.step(params, agent.start(None, params), timestep)
    np.testing.assert_allclose(load_run(tmp_path).policy()(observation), expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("study", "arm", "name"),
    [
        ("marks", "cheetah-es", "HalfCheetah"),
        ("erl-swimmer", "ERL", "Swimmer"),
        ("erl-double", "PPO", "InvertedDoublePendulum"),
    ],
)
def test_stored_champions_score_equally_in_gymnasium(study, arm, name, tmp_path, monkeypatch):
    result = typical(stored(study)[arm])
    monkeypatch.chdir(tmp_path)  # Gymnasium's own cheetah writes a log file
    env, returns = gymnasium.make(f"{name}-v5"), np.zeros(12)
    for seed in range(12):
        (observation, _), act, is_done = env.reset(seed=seed), result.policy(), False
        while not is_done:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            returns[seed], is_done = returns[seed] + reward, terminated or truncated
    assert returns.mean() == pytest.approx(result.score, rel=0.03, abs=float(returns.std()))
