"""An evaluator that averages the return over several tasks of a family."""

from functools import partial
from typing import Annotated

import jax
from jax import Array

from nelib.core import Agent, Family, PyTree, Scores, Task
from nelib.core.settings import Count, Size, settings
from nelib.core.traits import get_traits, is_batch_last
from nelib.run.batch_last import run_batch_last_episodes
from nelib.run.rollout import get_group_size
from nelib.run.single_episode import run_episode


@settings
class MultiTaskEpisodes:
    """Fitness is the mean return over one episode in each of `task_count` tasks.

    The tasks are resampled in each generation, and are the same for all individuals.
    """

    agent: Agent  # the agent whose genome is evolved
    family: Family  # the distribution of training tasks
    task_count: Annotated[Count, Size.EPISODES] = 2  # tasks per generation
    test_family: Family | None = None  # the distribution of test tasks, if it differs from `family`

    @property
    def task(self) -> Task:
        """The representative test task."""
        return (self.test_family or self.family).task

    def init(self, key: Array) -> tuple[PyTree, None]:
        """Return an initial genome, sampled with `key`, and the carry, which is None."""
        return self.agent.init(key), None

    def sample_tasks(self, key: Array, family: Family, batch_count: int = 1) -> tuple[Task, Array]:
        """Return `batch_count` * `task_count` stacked tasks of `family`, sampled with `key`, and their keys.

        The tasks of one batch share an episode key (common random numbers), which reduces the variance.
        """
        task_key, episode_key = jax.random.split(key)
        keys = jax.random.split(episode_key, batch_count).repeat(self.task_count, axis=0)
        return family.draw(task_key, len(keys)), keys

    def run_episodes(self, tasks: Task, keys: Array, genome: PyTree) -> tuple[Array, Array]:
        """Return the returns and step counts of `genome` in the stacked `tasks`, with one of `keys` each."""
        return jax.vmap(run_episode, in_axes=(None, 0, 0, None))(self.agent, tasks, keys, genome)

    def __call__(self, key: Array, carry: None, population: PyTree) -> tuple[None, Scores]:
        """Return `carry`, and the scores of `population` on training tasks sampled with `key`."""
        tasks, keys = self.sample_tasks(key, self.family)
        if is_batch_last(self.agent):
            results = run_batch_last_episodes(self.agent, tasks, keys, population)
        else:
            group_size = get_group_size(self.task, population, self.task_count)
            results = jax.lax.map(partial(self.run_episodes, tasks, keys), population, batch_size=group_size)
        return None, Scores.from_episodes(*results)

    def test(self, key: Array, genome: PyTree) -> Array:
        """Return the returns of `genome` on test tasks sampled with `key`."""
        batch_count = max(1, get_traits(self.task).test_schedule.episodes // self.task_count)
        tasks, keys = self.sample_tasks(key, self.test_family or self.family, batch_count)
        return self.run_episodes(tasks, keys, genome)[0]
