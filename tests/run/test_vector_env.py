"""The task step and the transition builder that all episode loops share."""

import jax.numpy as jnp
import pytest
from probes import KEY, ConstantReward, Corridor, create_policy

from nelib.run import record
from nelib.run.vector_env import create_transition, step_task


@pytest.mark.parametrize(("step_count", "expected"), [(None, False), (2, False), (3, True)])
def test_step_task_truncates_at_horizon(step_count, expected):
    task = ConstantReward()
    _, next_timestep = step_task(task, *task.reset(KEY), jnp.int32(0), step_count)
    assert (next_timestep.truncated, next_timestep.terminated) == (expected, False)


def test_record_truncates_only_last_step():
    agent = create_policy(ConstantReward())
    assert record(agent, ConstantReward(), agent.init(KEY)).timesteps.truncated.tolist() == [
        False,
        False,
        True,
    ]


def test_create_transition_pairs_consecutive_timesteps():
    state, timestep = Corridor().reset(KEY)
    _, next_timestep = step_task(Corridor(), state, timestep, jnp.int32(1))
    transition = create_transition(timestep, jnp.int32(1), next_timestep)
    assert [field.tolist() for field in transition] == [[1, 0], 1, 0.5, [0, 1], True, False]
