import jax
import numpy as np
import pytest
from probes import KEY

from nelib.nets import MLP, Policy
from nelib.run import record
from nelib.tasks import CheetahDirection, CheetahVelocity, Corner, Navigation, Quadruped
from nelib.tasks.families import Corners, Directions, DomainRandomisation, Goals, Speeds


@pytest.mark.parametrize(
    "family", [Goals(Navigation()), Directions(CheetahDirection(20)), Speeds(CheetahVelocity(20))]
)
def test_family_goal_changes_reward_but_not_observation(family):
    agent = Policy(MLP(family.task.inputs, (), family.task.actions.size), family.task.actions)
    tasks = family.draw(KEY, 2)
    first, second = (
        record(agent, jax.tree.map(lambda x, i=i: float(x[i]), tasks), agent.init(KEY)).timesteps
        for i in (0, 1)
    )
    np.testing.assert_array_equal(first.observation, second.observation)
    assert (first.reward != second.reward).all()


def test_draw_returns_documented_task_settings():
    corners = Corners(Corner()).draw(KEY, 4)
    goals = sorted(zip(corners.goal_x.tolist(), corners.goal_y.tolist(), strict=True))
    assert goals == [(-2, -2), (-2, 2), (2, -2), (2, 2)]
    increasing, shuffled = (Speeds(CheetahVelocity(), shuffled=x).draw(KEY, 10).target for x in (False, True))
    np.testing.assert_allclose(increasing, 0.2 * np.arange(1, 11), rtol=1e-6)
    assert sorted(shuffled.tolist()) == increasing.tolist() != shuffled.tolist()
    morphologies = DomainRandomisation(Quadruped()).draw(KEY, 500)
    assert 0.16 <= morphologies.motors.min() < morphologies.motors.max() <= 0.24
    assert morphologies.friction.min() >= 0.8
    assert morphologies.payload.max() <= 0.2
    assert not morphologies.side.any()
