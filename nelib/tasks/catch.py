"""Catch: a 10 x 10 pixel game that replaces Atari where a run must take seconds (Section 12.4)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Discrete, TimeStep, percept
from nelib.core.settings import Count, settings

SCREEN_SIZE = 10


class CatchState(NamedTuple):
    """The state of a `Catch` game."""

    columns: Array  # (balls,): the column in which each ball falls
    paddle: Array  # the column of the paddle's centre
    t: Array  # steps taken


@settings
class Catch:
    """Balls fall one at a time, and a paddle three pixels wide moves left, stays or moves right.

    The observation is the flattened screen. The return is the fraction of balls caught: 0.3 for a paddle that
    does not move, and 1 for an optimal policy.
    """

    balls: Count = 10  # balls per episode

    shape, inputs, actions = (SCREEN_SIZE, SCREEN_SIZE, 1), SCREEN_SIZE * SCREEN_SIZE, Discrete(3)

    @property
    def horizon(self) -> int:
        """The number of steps in an episode."""
        return self.balls * (SCREEN_SIZE - 1)

    def render_screen(self, state: CatchState) -> Array:
        """Return the screen of `state`, a Boolean image of shape (10, 10)."""
        ball, ball_row = divmod(state.t, SCREEN_SIZE - 1)
        row, column = np.arange(SCREEN_SIZE)[:, None], np.arange(SCREEN_SIZE)
        paddle = (row == SCREEN_SIZE - 1) & (abs(column - state.paddle) <= 1)
        return paddle | ((row == ball_row) & (column == state.columns[ball % self.balls]))

    def reset(self, key: Array) -> tuple[CatchState, TimeStep]:
        """Return the initial state and time step, with the balls' columns shuffled with `key`."""
        columns = jax.random.permutation(key, jnp.arange(max(self.balls, SCREEN_SIZE)) % SCREEN_SIZE)
        state = CatchState(columns[: self.balls], jnp.int32(SCREEN_SIZE // 2), jnp.int32(0))
        return state, percept(self.render_screen(state).ravel())

    def step(self, state: CatchState, action: Array) -> tuple[CatchState, TimeStep]:
        """Move the paddle of `state` by `action` - 1 columns, and return the next state and time step."""
        ball, ball_row = jnp.divmod(state.t, SCREEN_SIZE - 1)
        paddle = jnp.clip(state.paddle + action - 1, 1, SCREEN_SIZE - 2)
        is_caught = (ball_row == SCREEN_SIZE - 2) & (jnp.abs(state.columns[ball] - paddle) <= 1)
        state = CatchState(state.columns, paddle, state.t + 1)
        return state, percept(self.render_screen(state).ravel(), is_caught / self.balls)
