"""The single and double T-maze with homing (Soltoggio et al. 2008; Section 12.3.2).

The maze is a sequence of positions, without geometry. A trial of the single maze is home, corridor, junction,
corridor, maze end, corridor, junction, corridor.
"""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Box, TimeStep, percept
from nelib.core.settings import Constraint, Count, DynamicCount, Fraction, Horizon, settings

HIGH_REWARD, LOW_REWARD, CRASH_REWARD, WRONG_TURN_REWARD = 1.0, 0.2, -0.4, -0.3
LEFT, STRAIGHT, RIGHT = -1, 0, 1


class TMazeState(NamedTuple):
    """The agent's position in the current trial, and the schedule of the high reward."""

    position: Array  # steps since the trial began; 0 is home
    end: Array  # the turns still to be undone, as the digits of a binary number with 1 for right
    trial: Array  # the index of the current trial
    high_end: Array  # the maze end with the high reward
    schedule: Array  # (2, switches) the trials at which the high reward moves, and the ends that it moves to
    crashed: Array  # whether the last step hit a wall
    lost: Array  # whether the last step took a wrong turn on the way home


@settings
class TMaze:
    """A T-maze whose high reward moves between its ends. An episode is a lifetime of many trials.

    The observation is (at a junction, at home, at a maze end, the reward there). An action below -1/3 turns
    left, and one above 1/3 turns right. A crash or a wrong turn on the way home ends the trial.
    """

    # Junctions on the way to an end: 1 for the single maze, and 2 for the double maze.
    turns: Annotated[int, Constraint("1, 2 or 3", lambda x: x in (1, 2, 3))] = 1
    trials: Horizon = 100  # trials per episode
    switch_interval: Count = 50  # the mean number of trials after which the high reward moves
    jitter: Fraction = 0.3  # a switch is early or late by up to this fraction of `switch_interval`
    initial_high_end: DynamicCount = 0.0  # the end at which the high reward starts, modulo their number
    constant_reward_input: Fraction = 0.0  # 1 is the ablation in which every end shows the high reward

    inputs = 4
    actions = Box((-1.0,), (1.0,))

    @property
    def steps_per_trial(self) -> int:
        """The length of a complete trial. The maze end is reached after half of it."""
        return 4 * self.turns + 4

    @property
    def horizon(self) -> int:
        """The length of an episode in which every trial is complete."""
        return self.trials * self.steps_per_trial

    def is_at_junction(self, position: Array) -> Array:
        """Return whether `position` is a junction, on the way out or home."""
        return (position % 2 == 0) & (position % (self.steps_per_trial // 2) > 0)

    def get_end_reward(self, state: TMazeState) -> Array:
        """Return the reward at the maze end that `state` is at, or 0 at any other position."""
        reward = jnp.where(state.end == state.high_end, HIGH_REWARD, LOW_REWARD)
        return (state.position == self.steps_per_trial // 2) * reward

    def get_observation(self, state: TMazeState) -> list[Array]:
        """Return the four inputs in `state`."""
        is_at_end, ablation = state.position == self.steps_per_trial // 2, self.constant_reward_input
        reward_input = ablation * HIGH_REWARD * is_at_end + (1 - ablation) * self.get_end_reward(state)
        return [self.is_at_junction(state.position), state.position == 0, is_at_end, reward_input]

    def reset(self, key: Array) -> tuple[TMazeState, TimeStep]:
        """Return the state at home, with a reward schedule sampled with `key`, and its timestep."""
        end_count, switch_count = 2**self.turns, (self.trials - 1) // self.switch_interval
        trial_samples, end_samples = jax.random.uniform(key, (2, switch_count))
        times = jnp.arange(1, switch_count + 1) + self.jitter * (2 * trial_samples - 1)
        ends = (self.initial_high_end + jnp.cumsum(1 + jnp.floor(end_samples * (end_count - 1)))) % end_count
        state = TMazeState(
            position=jnp.int32(0),
            end=jnp.int32(0),
            trial=jnp.int32(0),
            high_end=jnp.asarray(self.initial_high_end % end_count, int),
            schedule=jnp.array([jnp.round(self.switch_interval * times), ends], int),
            crashed=jnp.array(False),
            lost=jnp.array(False),
        )
        return state, percept(self.get_observation(state))

    def step(self, state: TMazeState, action: Array) -> tuple[TMazeState, TimeStep]:
        """Return the next state and timestep after `action`, shape (1,), in `state`."""
        turns_right, turns = action[0] > 1 / 3, jnp.abs(action[0]) > 1 / 3
        at_junction, is_homing = (
            self.is_at_junction(state.position),
            state.position > self.steps_per_trial // 2,
        )
        # At a maze end the agent is turned around, whatever its action.
        crashed = (turns != at_junction) & (state.position != self.steps_per_trial // 2)
        # A right turn is undone by a left turn.
        lost = at_junction & is_homing & turns & (turns_right == state.end % 2)
        end = jnp.where(
            at_junction, jnp.where(is_homing, state.end // 2, 2 * state.end + turns_right), state.end
        )

        ends_trial = crashed | lost | (state.position == self.steps_per_trial - 1)
        trial = state.trial + ends_trial
        is_switch = state.schedule[0] == trial
        high_end = jnp.where(
            is_switch.any(), jnp.max(state.schedule[1] * is_switch, initial=0), state.high_end
        )
        state = TMazeState(
            ~ends_trial * (state.position + 1),
            ~ends_trial * end,
            trial,
            high_end,
            state.schedule,
            crashed,
            lost,
        )
        reward = self.get_end_reward(state) + CRASH_REWARD * crashed + WRONG_TURN_REWARD * lost
        return state, percept(
            self.get_observation(state),
            jnp.where(jnp.isnan(action[0]), jnp.nan, reward),
            trial >= self.trials,
        )
