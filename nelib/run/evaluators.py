"""The two basic evaluators: the mean return of episodes, and an objective function."""

from collections.abc import Callable
from typing import Annotated

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Agent, HostTask, NelibError, PyTree, Scores, Task
from nelib.core.compatibility import check_agent
from nelib.core.settings import Count, Size, settings
from nelib.core.traits import get_traits
from nelib.run.rollout import run_episodes
from nelib.tasks.validation import check_task_members


@settings
class Episodes:
    """Fitness is the mean return over episodes that are resampled in each generation.

    All individuals of a generation run the same episodes (common random numbers).
    """

    agent: Agent  # the agent whose genome is evolved
    task: Task | HostTask  # the task for training and testing
    episodes: Annotated[Count, Size.EPISODES] = 1  # episodes per individual and generation

    def __post_init__(self) -> None:
        check_task_members(self.task)
        check_agent(self.agent, self.task.inputs, self.task.actions)

    def init(self, key: Array) -> tuple[PyTree, None]:
        """Return an initial genome, sampled with `key`, and the carry, which is None."""
        return self.agent.init(key), None

    def __call__(self, key: Array, carry: None, population: PyTree) -> tuple[None, Scores]:
        """Return `carry`, and the scores of `population` on episodes sampled with `key`."""
        returns, step_counts = run_episodes(self.agent, self.task, key, population, self.episodes)
        return None, Scores.from_episodes(returns, step_counts)

    def test(self, key: Array, genome: PyTree) -> Array:
        """Return the returns of `genome` on test episodes sampled with `key`."""
        population = jax.tree.map(lambda x: x[None], genome)
        episodes = get_traits(self.task).test_schedule.episodes
        return run_episodes(self.agent, self.task, key, population, episodes)[0][0]


@settings
class Objective:
    """Fitness is `function(genome)`, for a real vector `genome`. Each call counts as one step."""

    function: Callable[[Array], Array]  # the JAX function to maximise, which returns one number
    origin: tuple[float, ...]  # the genome at which the search starts

    def __post_init__(self) -> None:
        if not (np.size(self.origin) and np.isfinite(self.origin).all()):
            raise NelibError(f"origin must hold at least one number, and only finite ones, not {self.origin}")

    def compute_fitness(self, genome: Array) -> Array:
        """Return `function(genome)` as a float scalar."""
        fitness = jnp.asarray(self.function(genome), float)
        if fitness.size != 1:
            raise NelibError(f"the objective must return one number, not an array of shape {fitness.shape}")
        return fitness.reshape(())

    def init(self, key: Array) -> tuple[Array, None]:
        """Return `origin` and the carry, which is None. `key` is unused."""
        return jnp.array(self.origin, float), None

    def __call__(self, key: Array, carry: None, population: Array) -> tuple[None, Scores]:
        """Return `carry`, and the scores of `population` (individuals, genes). `key` is unused."""
        return None, Scores(jax.vmap(self.compute_fitness)(population), jnp.ones(len(population), int))

    def test(self, key: Array, genome: Array) -> Array:
        """Return the fitness of `genome`. `key` is unused."""
        return self.compute_fitness(genome)
