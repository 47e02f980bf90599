"""Termination, truncation and non-finite values in the EvoJAX adapters and the wrappers."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from evojax.task.cartpole import CartPoleSwingUp
from probes import KEY, ConstantReward

from nelib.core.errors import NelibError
from nelib.core.records import percept
from nelib.tasks import ActionRepeat, Delayed, Discretised, Sparse
from nelib.tasks.evojax import FromEvoJAX, ToEvoJAX


class CountdownState(NamedTuple):
    obs: jax.Array


class Countdown:
    """An EvoJAX task without a step counter in its state, which is done after `length` steps."""

    multi_agent_training, obs_shape, act_shape = False, (1,), (1,)

    def __init__(self, length, max_steps):
        self.length, self.max_steps = length, max_steps

    def reset(self, key):
        return CountdownState(jnp.full((1, 1), float(self.length)))

    def step(self, state, action):
        return CountdownState(state.obs - 1), jnp.ones(1), state.obs[0] == 1


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        (FromEvoJAX(CartPoleSwingUp(max_steps=4)), (4, False, True)),
        (ActionRepeat(Delayed(FromEvoJAX(CartPoleSwingUp(max_steps=4))), 2), (2, False, True)),
        (FromEvoJAX(Countdown(3, max_steps=3)), (3, False, True)),
        (FromEvoJAX(Countdown(2, max_steps=3)), (2, True, False)),
        (FromEvoJAX(Countdown(1, max_steps=1)), (1, True, False)),
    ],
)
def test_from_evojax_reports_only_the_time_limit_as_truncation(task, expected):
    timesteps = jax.lax.scan(task.step, task.reset(KEY)[0], jnp.zeros((task.horizon, 1)))[1]
    index = np.argmax(timesteps.done)
    assert (index + 1, timesteps.terminated[index], timesteps.truncated[index]) == expected


class NanAfterEnd(ConstantReward):
    def step(self, t, action):
        return t + 1, percept([1], jnp.where(t == 0, 1, jnp.nan), True)


def test_to_evojax_ranks_a_failure_last_and_ignores_steps_after_the_end():
    task, outputs = ToEvoJAX(NanAfterEnd()), jnp.array([[0, 1], [0, jnp.nan]])
    state, first_rewards, _ = task.step(task.reset(jax.random.split(KEY)), outputs)
    assert (first_rewards.tolist(), task.step(state, outputs)[1].tolist()) == ([1, -np.inf], [0, 0])


def test_wrappers_keep_a_failure_non_finite():
    assert np.isnan(Sparse(ConstantReward(), 0.5).alter(None, percept([0], jnp.nan))[1].reward)
    assert np.isnan(Discretised(ConstantReward(continuous=True)).act(jnp.int32(-1))).all()


def test_action_repeat_respects_horizon_and_delayed_reward():
    task = ActionRepeat(ConstantReward(), 10)
    assert task.step(task.reset(KEY)[0], jnp.int32(0))[1].reward == 3
    with pytest.raises(NelibError, match="skip=2 must divide horizon=3"):
        ActionRepeat(Delayed(ConstantReward()), 2)
