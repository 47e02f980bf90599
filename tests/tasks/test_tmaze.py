"""The T-maze, against trials worked by hand."""

import jax
import numpy as np
import pytest

from nelib.tasks.tmaze import TMaze

KEY = jax.random.PRNGKey(0)
step = jax.jit(TMaze.step)


def take_actions(task, actions, state=None):
    state, rewards = state or task.reset(KEY)[0], []
    for action in actions:
        state, timestep = step(task, state, np.float32([action]))
        rewards.append(float(timestep.reward))
    return state, rewards


@pytest.mark.parametrize(
    ("turns", "actions", "rewards"),
    [
        (1, [0, 0, -1, 0, 0, 0, 1, 0], [0, 0, 0, 1, 0, 0, 0, 0]),
        (1, [0, 0, 1, 0, 0, 0, -1, 0], [0, 0, 0, 0.2, 0, 0, 0, 0]),
        (1, [0, 0, -1, 0, 0, 0, -1], [0, 0, 0, 1, 0, 0, -0.3]),
        (1, [0, 0, 0], [0, 0, -0.4]),
        (1, [0, 1], [0, -0.4]),
        (2, [0, 0, -1, 0, -1, 0, 0, 0, 1, 0, 1, 0], [0] * 5 + [1] + [0] * 6),
        (2, [0, 0, -1, 0, 1, 0, 0, 0, -1, 0, 1, 0], [0] * 5 + [0.2] + [0] * 6),
        (2, [0, 0, -1, 0, 1, 0, 0, 0, 1], [0] * 5 + [0.2, 0, 0, -0.3]),
    ],
)
def test_trial_gives_expected_rewards_and_ends_at_home(turns, actions, rewards):
    state, actual_rewards = take_actions(TMaze(turns), actions)
    assert actual_rewards == pytest.approx(rewards)
    assert (state.trial, state.position) == (1, 0)


def test_high_reward_moves_to_another_end_at_jittered_trials():
    switch_trials, switch_ends = jax.vmap(TMaze(2, 200).reset)(jax.random.split(KEY, 300))[
        0
    ].schedule.swapaxes(0, 1)
    assert (np.diff(switch_ends, prepend=0) != 0).all()
    assert set(switch_ends[:, 0].tolist()) == {1, 2, 3}
    assert (np.abs(switch_trials - np.array([50, 100, 150])).max(axis=0) == 15).all()
