import jax.numpy as jnp
import numpy as np
import pytest

from nelib.methods.wired import PLACEHOLDER_GENOME, ScriptedPolicy
from nelib.nets import MLP, Policy
from nelib.run import record
from nelib.tasks import Corner, Navigation

LINEAR_POLICY = Policy(MLP(2, (), 2), Navigation.actions)


def move_toward_goal(task, position):
    return jnp.array([task.goal_x, task.goal_y]) - position


def test_navigation_and_corner_returns_match_analytic_values():
    scripted = record(ScriptedPolicy(move_toward_goal, Corner()), Corner(), np.array(PLACEHOLDER_GENOME))
    assert scripted.total == pytest.approx(-40.3, abs=0.01)
    assert record(LINEAR_POLICY, Corner(), np.zeros(6, np.float32)).total == -400
    assert record(LINEAR_POLICY, Navigation(0.3, -0.4), np.zeros(6, np.float32)).total == pytest.approx(-50)
