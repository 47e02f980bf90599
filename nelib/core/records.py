"""The named tuples that tasks, agents, learners and training loops exchange."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

PyTree = Any  # arrays nested in tuples, lists or dicts
TestScores = Array | dict[str, Array]  # in a dict, the scores are under "score", next to other metrics


class TimeStep(NamedTuple):
    """The output of a task's `reset` or `step`. The fields mean what they do in Gymnasium."""

    observation: Array  # shape (inputs,)
    reward: Array  # for the step just taken
    terminated: Array  # a terminal state was reached, so the remaining return is 0
    truncated: Array  # the time limit was reached, so a learner should bootstrap

    @property
    def done(self) -> Array:
        """Whether the episode has terminated or has been truncated."""
        return self.terminated | self.truncated


def percept(
    observation: ArrayLike | list, reward: ArrayLike = 0.0, terminated: ArrayLike = False
) -> TimeStep:
    """Return a TimeStep with a float32 `observation`, a scalar `reward` and a boolean `terminated`.

    `truncated` is False: the episode loops set it at the task's horizon.
    """
    observation, reward = jnp.asarray(observation, jnp.float32), jnp.asarray(reward, jnp.float32)
    return TimeStep(
        observation, reward.reshape(()), jnp.asarray(terminated, bool).reshape(()), jnp.array(False)
    )


class Transition(NamedTuple):
    """A step (s, a, r, s'). A learner receives a batch with leading axes (unroll_length, num_envs)."""

    observation: Array  # s
    action: Array  # a, as the learner represents it: for example, before squashing
    reward: Array  # r
    next_observation: Array  # s', which is the final observation if the episode ended, not the reset one
    terminated: Array  # s' is terminal
    truncated: Array  # the time limit was reached at s'


class Scores(NamedTuple):
    """The result of evaluating a population. Every array has one row per individual."""

    fitness: Array  # higher is better
    steps: Array  # environment steps used
    inherited_genomes: PyTree = None  # Lamarckian inheritance: genomes that replace the population as parents
    episode_counts: Array | None = None  # episodes per individual, if they differ

    @staticmethod
    def from_episodes(returns: Array, steps: Array, inherited_genomes: PyTree = None) -> "Scores":
        """Return the mean of `returns` and the sum of `steps`, both of shape (individuals, episodes).

        `inherited_genomes` is passed on unchanged.
        """
        return Scores(returns.mean(axis=1), steps.sum(axis=1), inherited_genomes)


class Report(NamedTuple):
    """The summary of one generation, or of one iteration of a learner."""

    steps: int  # environment steps used
    fitness: float  # the mean over individuals, or over recent training episodes, with a finite value
    failures: int = 0  # individuals whose fitness was NaN or infinite
