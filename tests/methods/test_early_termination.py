"""The meta-learners on tasks whose episodes end before the horizon."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY

from nelib.core.actions import Discrete
from nelib.core.records import Transition, percept
from nelib.core.settings import settings
from nelib.methods.es_maml import ESMAML
from nelib.methods.maml import MAML, Baldwinian, FewShot, ReinforceProblem
from nelib.methods.maml_baldwin import ActorCriticAgent, MAMLBaldwin
from nelib.nets import MLP, Policy
from nelib.rl import A2C
from nelib.run import GradientDescent
from nelib.search.adapting import HillClimb
from nelib.tasks.families import SingleTask

NETWORK = MLP(1, (), 2)


LEARNER = A2C(NETWORK, Discrete(2), MLP(1, (), 1), learning_rate=0.1, unroll_length=2)


@settings
class ThreeSteps:
    """Terminates after 3 steps, and returns NaN from then on. The reward is 1 + `bonus` * action."""

    horizon: int = 8
    bonus: float = 0.0
    last_observation: float = 1.0
    inputs, actions = 1, Discrete(2)

    def reset(self, key):
        return jnp.int32(0), percept([1])

    def step(self, step_index, action):
        observation = jnp.select([step_index < 2, step_index == 2], [1, self.last_observation], jnp.nan)
        return step_index + 1, percept(
            [observation], jnp.where(step_index < 3, 1 + self.bonus * action, jnp.nan), step_index == 2
        )


def create_learner(task):
    return FewShot(ReinforceProblem(NETWORK, SingleTask(task), rollouts=4), alpha=0.1)


@pytest.mark.parametrize(
    ("create_evaluator", "episode_count"),
    [
        (lambda task: Baldwinian(create_learner(task), tasks=2), 2 * 2 * 4),
        (lambda task: MAMLBaldwin(ActorCriticAgent(LEARNER), SingleTask(task), tasks=2), 2),
        (
            lambda task: ESMAML(Policy(NETWORK, task.actions), SingleTask(task), HillClimb(4), tasks=2),
            2 * (4 + 1),
        ),
    ],
)
def test_fitness_and_step_count_stop_at_termination(create_evaluator, episode_count):
    @jax.jit
    def evaluate(evaluator):
        return evaluator(KEY, None, evaluator.init(KEY)[0][None])[1]

    scores = evaluate(create_evaluator(ThreeSteps()))
    assert (scores.fitness.tolist(), scores.steps.tolist()) == ([3], [3 * episode_count])
    assert np.isnan(evaluate(create_evaluator(ThreeSteps(last_observation=np.inf))).fitness).all()


def test_maml_reports_steps_taken_and_keeps_finite_weights():
    method = GradientDescent(MAML(create_learner(ThreeSteps(horizon=2000, bonus=1.0)), tasks=2))
    state, report = next(method.iterate(method.init(KEY)))
    assert report.steps == 2 * 2 * 4 * 3  # tasks, batches, rollouts, steps
    assert np.isfinite(method.champion(state)).all()


def test_reinforce_gradient_ignores_steps_after_termination():
    params = NETWORK.init(KEY)
    short, long = (
        jax.jit(create_learner(task).adapt)(params, KEY, task)[0][0].b
        for task in (ThreeSteps(3, bonus=1.0), ThreeSteps(8, bonus=1.0))
    )
    assert short[1] > params[0].b[1]
    np.testing.assert_allclose(long, short, rtol=1e-5)


def test_update_masked_matches_update_on_unmasked_steps():
    state, update = LEARNER.init(KEY), jax.jit(A2C.update_masked)
    observations, terminated = jnp.array([[1.0], [-2], [0], [0]]), jnp.arange(4) == 1
    actions, rewards = jnp.array([1, 0, 0, 0]), jnp.array([1.0, -3, 0, 0])
    transitions = Transition(observations, actions, rewards, observations / 2, terminated, jnp.zeros(4, bool))
    expected = jax.jit(LEARNER.update)(KEY, state, jax.tree.map(lambda x: x[:2], transitions))
    updated = update(LEARNER, state, transitions, jnp.arange(4) < 2)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-4), updated, expected)
    jax.tree.map(
        np.testing.assert_array_equal, update(LEARNER, updated, transitions, jnp.zeros(4, bool)), updated
    )
