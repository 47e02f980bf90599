from dataclasses import replace

import jax.numpy as jnp
import pytest
from probes import KEY

from nelib.methods.es_maml import ESMAML
from nelib.nets import MLP, Policy
from nelib.search.adapting import HillClimb
from nelib.tasks import Navigation
from nelib.tasks.families import SingleTask

LINEAR_POLICY = Policy(MLP(2, (), 2), Navigation.actions)


def test_es_maml_counts_all_rollouts_and_scores_a_new_episode():
    es_maml = ESMAML(LINEAR_POLICY, SingleTask(Navigation()), HillClimb(4), rounds=3, tasks=2, noise=1e3)
    scores = es_maml(KEY, None, jnp.zeros((3, 6)))[1]
    assert scores.steps.tolist() == [2 * (3 * 4 + 1) * 100] * 3
    assert -800 < scores.fitness[0] < 0  # the noisy return of the selected candidate is far above this range
    returns = replace(es_maml, noise=0.0, rounds=10).test(KEY, jnp.zeros(6))
    assert returns["before"].mean() == pytest.approx(-100 * 0.18**0.5, rel=1e-4)
    assert returns["score"].mean() > returns["before"].mean() + 5
