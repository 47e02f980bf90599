"""The five agents of lesson 14, on a user's tasks."""

import jax.numpy as jnp
import numpy as np
import pytest

from nelib.core.actions import Box
from nelib.core.errors import NelibError
from nelib.core.records import percept
from nelib.methods.contest import AGENT_BUILDERS, evolution, static
from nelib.run import Run


class TwoMotors:
    """Two motors with different ranges, which should both go to the top."""

    inputs, actions, horizon = 1, Box((0, -4), (1, -2)), 3

    def reset(self, key):
        return jnp.zeros(2), percept([1])

    def step(self, state, action):
        return action, percept([1], action.sum())


@pytest.mark.slow
@pytest.mark.parametrize("kind", AGENT_BUILDERS)
def test_each_agent_learns_user_task_with_continuous_actions(kind):
    run = Run(evolution(AGENT_BUILDERS[kind](TwoMotors()), TwoMotors(), 50, 2), curve=False).train(
        generations=30
    )
    assert -4.5 < run.score <= -3  # outputs of 0 give -7.5, and -3 is the most there is


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"inputs": 2}, r"inputs is 2, but the observation of reset has shape \(1,\)"),
        ({"actions": 2}, "must be Discrete"),
        ({"horizon": 0}, "horizon must be"),
        ({"step": lambda self, state, action: percept([1])}, "step must return the state and percept"),
        ({"step": lambda self, state, action: (state[0], percept([1]))}, "shapes change"),
        ({"step": lambda self, state, action: (state, percept([1 if action[0] else 0]))}, "jnp.where"),
        ({"reset": lambda self, key: 1 / 0}, "reset raised ZeroDivisionError"),
        ({"step": lambda self, state, action: (state, percept([[1, 2][action.argmax()]]))}, "into a list"),
        (
            {
                "reset": lambda self, key: (jnp.array([0]), percept([1])),
                "step": lambda self, state, action: (state + action[0], percept([1])),
            },
            "int32 after reset, but float32 after step",
        ),
    ],
)
def test_malformed_task_is_refused_with_correction(changes, message):
    with pytest.raises(NelibError, match=message):
        static(type("UserTask", (TwoMotors,), changes)())


class MutatingTask(TwoMotors):
    t = 0

    def step(self, state, action):
        self.t += 1
        return state, percept([self.t])


class HostRandomTask(TwoMotors):
    rng = np.random.default_rng(0)

    def reset(self, key):
        return super().reset(key)[0], percept([self.rng.integers(2)])


class BranchingTask(TwoMotors):
    def reset(self, key):
        return 0, percept([0])

    def step(self, t, action):
        if t > 3:
            t = 0
        return t + 1, percept([t])


@pytest.mark.parametrize(
    ("task", "message"),
    [
        (MutatingTask, "step changes MutatingTask.t"),
        (HostRandomTask, "reset changes HostRandomTask.rng"),
        (BranchingTask, "at `if t > 3:`"),
    ],
)
def test_impure_or_untraceable_task_is_refused(task, message):
    with pytest.raises(NelibError, match=message):
        Run(evolution(static(TwoMotors()), task()))
