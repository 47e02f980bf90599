import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY

from nelib.methods.maml import FewShot, ReinforceProblem, Sinusoids
from nelib.nets import MLP
from nelib.tasks import Navigation
from nelib.tasks.families import SingleTask


def test_meta_gradient_matches_finite_difference():
    learner = FewShot(problem := Sinusoids(MLP(1, (5,), 1)), alpha=0.05)
    theta, direction = problem.agent.init(KEY), np.random.default_rng(0).normal(size=16)

    def compute_loss(genome):
        return learner.evaluate_adapted(problem.agent.develop(genome), KEY, 4)[0]

    finite_difference = (
        compute_loss(theta + 0.003 * direction) - compute_loss(theta - 0.003 * direction)
    ) / 0.006
    assert jax.grad(compute_loss)(theta) @ direction == pytest.approx(float(finite_difference), rel=0.01)


def test_adapt_with_reinforce_moves_policy_toward_goal():
    problem = ReinforceProblem(MLP(2, (), 4), SingleTask(Navigation(0.5, -0.5)), rollouts=200)
    x, y = (
        FewShot(problem, alpha=1)
        .adapt(problem.agent.develop(jnp.zeros(12)), KEY, problem.family.task)[0][0]
        .b[:2]
    )
    assert x > 0 > y
