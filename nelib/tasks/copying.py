"""The copy task (Graves et al. 2014; Section 12.3.4): observe a sequence of bit vectors, then output it."""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Box, TaskTraits, TimeStep, percept
from nelib.core.settings import Count, DynamicCount, Fraction, Horizon, require_one_of, settings


def score_within_tolerance(error: Array, tolerance: float) -> Array:
    """Return 1 where `error` < `tolerance`, else 0. NaN propagates, so that a tape overflow is detected."""
    return jnp.where(jnp.isnan(error), error, error < tolerance)


# The score of one bit, as a function of its absolute error.
SCORINGS = {
    "bits": lambda error: score_within_tolerance(error, 0.5),
    "paper": lambda error: jnp.maximum(0, 1 - error / 0.25),
    # An exponent of 2 penalises every uninformed output, so links to the outputs vanish and the search
    # stalls. With an exponent of 1, random outputs cost nothing, and their noise hides small improvements.
    "graded": lambda error: 1 - error**1.4,
}
Scoring = Annotated[str, require_one_of(*SCORINGS)]


class CopyState(NamedTuple):
    """The state of a `Copy` task."""

    t: Array  # steps taken
    sequence: Array  # (longest, bits), of which the first L rows are used


@settings
class Copy:
    """The copy task, for a sequence of L random bit vectors.

    The observation is (start, delimiter, *bits). An episode shows the start flag, the L vectors, the
    delimiter, and then zeros for L steps, in which the agent must output the vectors. The return is the mean
    score of those output bits.
    """

    bits: Count = 1  # size of each vector
    longest: Horizon = 10  # maximum sequence length
    length_reduction: DynamicCount = 0.0  # L = longest - length_reduction; changing it does not recompile
    inverted: Fraction = 0.0  # 1 flips every bit of the sequence
    scoring: Scoring = "bits"  # a bit's score: "bits" (0 or 1), "paper" or "graded"
    sample_index: DynamicCount = 0.0  # each index gives a different sequence for the same key

    traits = TaskTraits(is_scripted=True)

    @property
    def inputs(self) -> int:
        """The size of an observation."""
        return 2 + self.bits

    @property
    def actions(self) -> Box:
        """One output from 0 to 1 for each bit."""
        return Box((0.0,) * self.bits, (1.0,) * self.bits)

    @property
    def horizon(self) -> int:
        """The number of steps for a sequence of the maximum length."""
        return 2 * self.longest + 2

    @property
    def length(self) -> Array:
        """The sequence length L."""
        return jnp.asarray(self.longest - self.length_reduction, int)

    def get_observation(self, state: CopyState) -> Array:
        """Return (start, delimiter, *bits) in `state`."""
        vector = state.sequence[state.t - 1] * (state.t >= 1) * (state.t <= self.length)
        return jnp.append(jnp.array([state.t == 0, state.t == self.length + 1]), vector)

    def get_target(self, state: CopyState) -> tuple[Array, Array]:
        """Return the target vector (bits,) in `state`, and whether this step is scored."""
        index = state.t - self.length - 2
        return state.sequence[index], (index >= 0) & (index < self.length)

    def reset(self, key: Array) -> tuple[CopyState, TimeStep]:
        """Return the initial state and time step, with the sequence sampled with `key`."""
        key = jax.random.fold_in(key, self.length + self.longest * jnp.int32(self.sample_index))
        sequence = jax.random.bernoulli(key, shape=(self.longest, self.bits))
        state = CopyState(jnp.int32(0), jnp.abs(sequence - jnp.float32(self.inverted)))
        return state, percept(self.get_observation(state))

    def step(self, state: CopyState, action: Array) -> tuple[CopyState, TimeStep]:
        """Score `action` (bits,) against the target in `state`, and return the next state and time step."""
        target, is_scored = self.get_target(state)
        reward = is_scored * SCORINGS[self.scoring](jnp.abs(action - target)).mean() / self.length
        state = state._replace(t=state.t + 1)
        return state, percept(self.get_observation(state), reward, state.t >= 2 * self.length + 2)
