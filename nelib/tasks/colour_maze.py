"""The T-maze of Risi and Stanley (2010), in which rewards are observed only as colours (Section 12.3.3)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Discrete, TimeStep, percept
from nelib.core.settings import Count, DynamicCount, Fraction, Horizon, settings
from nelib.tasks.tmaze import CRASH_REWARD, HIGH_REWARD, LOW_REWARD

FORWARD, LEFT, RIGHT = 0, 1, 2
# A trial advances by one position per step. The turn at the junction takes a step of its own.
JUNCTION_POSITION, TURNED_POSITION, END_POSITION = 2, 3, 6
PALETTES = ((1.0, 0.1), (0.3, 0.8))  # pairs of colours, for the high and the low reward


class ColourMazeState(NamedTuple):
    """The state of a `ColourMaze`."""

    position: Array  # steps taken in this trial
    went_right: Array  # whether the last turn was to the right
    trial: Array  # number of completed trials
    high_is_right: Array  # whether the high reward is in the right arm
    switch_trials: Array  # the trials at which the two rewards switch arms


@settings
class ColourMaze:
    """A discrete T-maze without homing, whose high and low rewards switch arms during an episode.

    The observation is (wall left, wall ahead, wall right, colour). The colour is 0 except at the end of an
    arm. The actions are forward, left and right. Turning in a corridor, or not turning at the junction, is a
    crash, which ends the trial. At the end of an arm, any action starts the next trial.
    """

    trials: Horizon = 100  # trials per episode
    switch_interval: Count = 50  # trials between reward switches
    jitter: Fraction = 0.1  # each switch moves at random by up to this fraction of `switch_interval`
    initial_high_end: DynamicCount = (
        0.0  # the high reward starts on the left if this is even, else on the right
    )
    high_colour: Fraction = PALETTES[0][0]  # observed colour of the high reward
    low_colour: Fraction = PALETTES[0][1]  # observed colour of the low reward
    constant_reward_input: Fraction = 0.0  # 1 shows `high_colour` for both rewards, as an ablation

    inputs = 4
    actions = Discrete(3)

    @property
    def horizon(self) -> int:
        """The number of steps in an episode without crashes."""
        return self.trials * (END_POSITION + 1)

    def get_observation(self, state: ColourMazeState) -> list[Array]:
        """Return (wall left, wall ahead, wall right, colour) in `state`."""
        has_turned, at_junction, at_end = (
            state.position == position for position in (TURNED_POSITION, JUNCTION_POSITION, END_POSITION)
        )
        shows_high = (state.went_right == state.high_is_right) | (self.constant_reward_input > 0.5)
        colour = at_end * jnp.where(shows_high, self.high_colour, self.low_colour)
        # Directly after a turn, the stem of the T is open on the side to which the agent turned.
        left, right = (~at_junction & ~(has_turned & side) for side in (~state.went_right, state.went_right))
        return [left, at_junction | at_end, right, colour]

    def reset(self, key: Array) -> tuple[ColourMazeState, TimeStep]:
        """Return the initial state and time step, with the switch trials sampled with `key`."""
        switch_count = (self.trials - 1) // self.switch_interval
        offsets = self.jitter * jax.random.uniform(key, (switch_count,), minval=-1)
        switches = self.switch_interval * (jnp.arange(1, switch_count + 1) + offsets)
        zero, high_is_right = jnp.int32(0), jnp.asarray(self.initial_high_end % 2 == 1)
        state = ColourMazeState(zero, jnp.array(False), zero, high_is_right, jnp.round(switches).astype(int))
        return state, percept(self.get_observation(state))

    def step(self, state: ColourMazeState, action: Array) -> tuple[ColourMazeState, TimeStep]:
        """Apply `action` in `state`, and return the next state and time step."""
        at_junction, at_end = state.position == JUNCTION_POSITION, state.position == END_POSITION
        crashed = ((action != FORWARD) != at_junction) & ~at_end
        trial_ends = crashed | at_end
        position, trial = ~trial_ends * (state.position + 1), state.trial + trial_ends
        went_right = jnp.where(at_junction, action == RIGHT, state.went_right)
        high_is_right = state.high_is_right != (trial_ends & (state.switch_trials == trial).any())
        arm_reward = jnp.where(went_right == high_is_right, HIGH_REWARD, LOW_REWARD)
        reward = CRASH_REWARD * crashed + (position == END_POSITION) * arm_reward
        state = ColourMazeState(position, went_right, trial, high_is_right, state.switch_trials)
        return state, percept(self.get_observation(state), reward, trial >= self.trials)
