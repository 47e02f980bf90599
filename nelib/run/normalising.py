"""Observation normalisation with running statistics.

A robot's joint angles vary by tenths and its velocities by tens. Without normalisation, one mutation scale
would be too small for some weights and too large for others.
"""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Actions, Agent, HostTask, PyTree, Scores, Task, TimeStep, Transition
from nelib.core.compatibility import check_input_count
from nelib.core.settings import Count, NonNegativeInt, Size, settings
from nelib.nets import AgentWrapper
from nelib.run.evaluators import Episodes
from nelib.run.rollout import Monitor, run_monitored_episodes
from nelib.tasks import replace_task_settings


class Moments(NamedTuple):
    """The running statistics of the observations."""

    n: Array  # the number of observations
    mean: Array  # (inputs,)
    variance: Array  # (inputs,)


def update_moments(moments: Moments, observations: Array, mask: Array) -> Moments:
    """Return `moments` updated with the finite rows of `observations` (n, inputs) where `mask` is True."""
    mask &= jnp.isfinite(observations).all(axis=1)
    n, deviations = moments.n + mask.sum(), jnp.where(mask[:, None], observations - moments.mean, 0)
    mean_shift = deviations.sum(axis=0) / n
    excess_squares = (deviations**2).sum(axis=0) - mask.sum() * moments.variance
    return Moments(n, moments.mean + mean_shift, moments.variance + excess_squares / n - mean_shift**2)


def merge_moments(initial: Moments, updated: list[Moments]) -> Moments:
    """Return the pooled moments of `updated`, each of which is `initial` updated with other observations."""
    n, mean, variance = (np.array(field, float) for field in zip(initial, *updated, strict=True))
    n[0] *= 1 - len(updated)  # a negative weight, so that `initial` counts only once
    pooled_mean = np.average(mean, axis=0, weights=n)
    pooled_variance = np.average(variance + (mean - pooled_mean) ** 2, axis=0, weights=n)
    return Moments(*(jnp.asarray(x, jnp.float32) for x in (n.sum(), pooled_mean, pooled_variance)))


class NormalisedGenome(NamedTuple):
    """The genome of a `Normalised` agent whose wrapped genome is not a float vector, such as a NEAT graph."""

    genome: PyTree  # of the wrapped agent
    mean: Array  # (inputs,)
    std: Array  # (inputs,)


def attach_statistics(genome: PyTree, mean: Array, std: Array) -> Array | NormalisedGenome:
    """Return `genome` joined with `mean` and `std` (inputs,). A float vector stays a vector."""
    if isinstance(genome, Array | np.ndarray) and genome.ndim == 1 and genome.dtype.kind == "f":
        return jnp.concatenate([genome, mean, std])
    return NormalisedGenome(genome, mean, std)


@settings
class Normalised(AgentWrapper):
    """An agent that passes (observation - mean) / std to the wrapped agent.

    The mean and the standard deviation follow the wrapped agent's genome, so they are saved with a champion.
    """

    inputs: Count  # the size of an observation

    def check_spaces(self, inputs: int, actions: Actions) -> None:
        """Raise NelibError unless the statistics and the wrapped agent fit `inputs` and `actions`."""
        check_input_count(self, self.inputs, inputs)
        super().check_spaces(inputs, actions)

    def init(self, key: Array) -> PyTree:
        """Return an initial genome, sampled with `key`, with mean 0 and standard deviation 1."""
        return attach_statistics(self.agent.init(key), jnp.zeros(self.inputs), jnp.ones(self.inputs))

    def develop(self, genome: Array | NormalisedGenome) -> PyTree:
        """Return the wrapped agent's parameters in `genome`, and the mean and std, shape (2, inputs)."""
        if isinstance(genome, NormalisedGenome):
            return self.agent.develop(genome.genome), jnp.stack([genome.mean, genome.std])
        return self.agent.develop(genome[: -2 * self.inputs]), genome[-2 * self.inputs :].reshape(2, -1)

    def start(self, key: Array, params: PyTree) -> PyTree:
        """Return the wrapped agent's initial memory for `key` and its part of `params`."""
        return self.agent.start(key, params[0])

    def step(self, params: PyTree, memory: PyTree, timestep: TimeStep) -> tuple[PyTree, Array]:
        """Step the wrapped agent from `memory`, with `timestep` normalised by the statistics in `params`."""
        agent_params, (mean, std) = params
        return self.agent.step(
            agent_params, memory, timestep._replace(observation=(timestep.observation - mean) / std)
        )


@settings
class NormalisedEpisodes:
    """An evaluator like `Episodes` that normalises observations. Its carry is their running `Moments`."""

    raw_agent: Agent  # the agent that is evolved, with any kind of genome
    task: Task | HostTask  # the task, in JAX or on the host
    episodes: Annotated[Count, Size.EPISODES] = 1  # episodes per individual and generation
    # If above 0, the horizon of training episodes. Tests use the task's own.
    train_horizon: Annotated[NonNegativeInt, Size.HORIZON] = 0

    @property
    def agent(self) -> Normalised:
        """The agent that acts: `raw_agent` with normalised observations."""
        return Normalised(self.raw_agent, self.task.inputs)

    @property
    def train_task(self) -> Task | HostTask:
        """The task with the training horizon."""
        return (
            replace_task_settings(self.task, horizon=self.train_horizon) if self.train_horizon else self.task
        )

    def init(self, key: Array) -> tuple[PyTree, Moments]:
        """Return an initial genome, sampled with `key`, and moments with mean 0 and variance 1."""
        inputs = self.task.inputs
        return self.raw_agent.init(key), Moments(jnp.float32(1), jnp.zeros(inputs), jnp.ones(inputs))

    def complete_genome(self, moments: Moments, genome: PyTree) -> PyTree:
        """Return the evolved `genome` joined with the mean and standard deviation in `moments`."""
        # The minimum variance keeps the rounding errors of a constant input from being amplified.
        return attach_statistics(genome, moments.mean, jnp.sqrt(jnp.maximum(moments.variance, 1e-4)))

    def __call__(self, key: Array, moments: Moments, population: PyTree) -> tuple[Moments, Scores]:
        """Return the updated `moments`, and the scores of `population` on episodes sampled with `key`."""

        def observe(moments: Moments, transitions: Transition, mask: Array) -> Moments:
            return update_moments(moments, transitions.observation, mask)

        genomes = jax.vmap(self.complete_genome, in_axes=(None, 0))(moments, population)
        returns, steps, next_moments, _ = run_monitored_episodes(
            self.agent, self.train_task, key, genomes, self.episodes, Monitor(observe, moments)
        )
        return next_moments, Scores.from_episodes(returns, steps)

    def test(self, key: Array, genome: PyTree) -> Array:
        """Return the returns of the complete `genome` on test episodes sampled with `key`."""
        return Episodes(self.agent, self.task).test(key, genome)
