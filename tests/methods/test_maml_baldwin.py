import jax
import numpy as np
import pytest
from probes import KEY

from nelib.core.errors import NelibError
from nelib.experiments.plans import plan
from nelib.methods.maml_baldwin import ActorCriticAgent, MAMLBaldwin
from nelib.nets import MLP
from nelib.rl import A2C
from nelib.tasks import Navigation
from nelib.tasks.families import SingleTask


@pytest.mark.parametrize("learning", ["none", "baldwinian", "lamarckian"])
def test_learned_weights_carry_over_only_in_lamarckian_mode(learning):
    learner = A2C(MLP(2, (), 4), Navigation.actions, MLP(2, (), 1), learning_rate=0.05, unroll_length=10)
    evaluator = MAMLBaldwin(ActorCriticAgent(learner), SingleTask(Navigation(horizon=40)), 2, learning)
    genome = evaluator.agent.init(KEY)
    learned, _ = evaluator.run_lifetime(KEY, evaluator.family.draw(KEY, 2), genome)
    scores = evaluator(KEY, None, genome[None])[1]
    assert (learned[0] == genome).all() == (learning == "none")
    start = learned[0] if learning == "lamarckian" else genome
    second, _ = evaluator.run_episode(jax.random.split(KEY)[1], evaluator.task, start)
    np.testing.assert_allclose(learned[1], second, atol=1e-5)
    assert (scores.inherited_genomes is not None, scores.steps[0]) == (learning == "lamarckian", 80)


def test_maml_baldwin_rejects_unroll_length_that_does_not_divide_horizon():
    with pytest.raises(NelibError, match="unroll_length=7 must divide horizon=600"):
        plan("cheetah-direction-baldwin", "quick", {"unroll_length": 7})
