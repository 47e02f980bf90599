"""Hebbian networks, against loops over their synapses."""

import jax
import numpy as np
import pytest

from nelib.core.actions import Box
from nelib.core.errors import NelibError
from nelib.core.records import percept
from nelib.experiments.plans import plan
from nelib.nets.plastic import Hebbian, Plasticity, freeze_weights
from nelib.run import record
from nelib.storage.serialization import deserialize_settings, serialize_settings
from nelib.tasks.khepera import Errand

KEY = jax.random.PRNGKey(0)


def test_hebbian_step_matches_synapse_loop_and_ignores_reward():
    agent = Hebbian(3, (4,), Box((-1.0,) * 2, (1.0,) * 2), Plasticity(decay=0.1, limit=0.3), init_std=0.5)
    genome = agent.init(KEY)
    params, genes = agent.develop(genome), np.asarray(genome).reshape(5, -1).T
    memory = agent.start(KEY, params)
    weights = [np.array(w) for w in memory.w]
    for x in np.random.default_rng(0).normal(size=(4, 3)):
        memory, action = agent.step(params, memory, percept(x, reward=100 * x[0]))
        pre, rules = x, iter(genes)
        for w in weights:
            post = np.tanh(w @ pre)
            for (j, i), (eta, a, b, c, d) in zip(np.ndindex(w.shape), rules, strict=False):
                change = eta * (a * pre[i] * post[j] + b * pre[i] + c * post[j] + d)
                w[j, i] = np.clip(0.9 * w[j, i] + change, -0.3, 0.3)
            pre = post
        np.testing.assert_allclose(action, post, atol=1e-5)


def test_quadruped_agent_has_published_size_and_resamples_initial_weights():
    agent = plan("lame-quadruped-hebbian").method.agent
    params = agent.develop(genome := agent.init(KEY))
    first, second = (agent.start(key, params).w[0] for key in jax.random.split(KEY))
    assert genome.shape == (61_440,)
    assert (first != second).all()
    assert 0.099 < abs(first).max() <= 0.1


def test_freeze_weights_stops_updates_at_freeze_step():
    agent = freeze_weights(Hebbian(9, (), Errand.actions), 3)
    (w,) = record(agent, Errand(horizon=6), agent.init(KEY)).memories.w
    assert (np.diff(w, axis=0) != 0).any(axis=(1, 2)).tolist() == [True, True, False, False, False]


def test_serialization_restores_builtin_rule_and_refuses_user_rule():
    agent = plan("maze-hebbian").method.agent
    assert deserialize_settings(serialize_settings(agent)) == agent
    with pytest.raises(NelibError, match=r"the rule .*lambda.* is not part of nelib"):
        deserialize_settings(serialize_settings(Plasticity(lambda genes, w, pre, post: w)))
