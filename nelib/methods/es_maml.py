"""ES-MAML (Song et al. 2019; Section 12.2.3): meta-learning in which both loops are black-box searches."""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Agent, Family, PyTree, Scores, Search, Task
from nelib.core.device import is_on_cpu
from nelib.core.settings import Count, NonNegative, NonNegativeInt, Size, settings
from nelib.run import run_episode

CPU_BATCH_SIZE = 32  # individuals that a CPU evaluates at once


class Adaptation(NamedTuple):
    """The trajectory of the inner search on one task."""

    thetas: Array  # (rounds + 1, genome_size): the initial weights, then those after each round
    candidates: Array  # (rounds, rollouts, genome_size): the weights that each round evaluated
    step_count: Array  # environment steps of all rollouts


@settings
class ESMAML:
    """An evaluator whose fitness is the mean return of U(θ, T): the genome θ after adaptation to a task T.

    The agent does not observe the task, so the inner search can identify it only from returns.
    """

    agent: Agent  # whose genome is θ
    family: Family  # the task distribution
    inner: Search  # the adaptation operator U, such as ESStep or HillClimb
    rounds: NonNegativeInt = 1  # iterations of the inner search; 0 is the baseline that never adapts
    tasks: Annotated[Count, Size.INNER_EPISODES] = 1  # tasks per generation, shared by all genomes
    noise: NonNegative = 0.0  # σ of the Gaussian noise on each return that the inner search receives
    test_tasks: Annotated[Count, Size.TEST_EPISODES] = 4  # tasks sampled in each test

    @property
    def task(self) -> Task:
        return self.family.task

    def init(self, key: Array) -> tuple[Array, None]:
        """Return an initial genome drawn from `key`, and no carry."""
        return self.agent.init(key), None

    def adapt(self, key: Array, task: Task, theta: Array) -> Adaptation:
        """Run the inner search on `task` from the genome `theta`. The last of its thetas is U(θ, T)."""

        def run_round(state: PyTree, key: Array) -> tuple[PyTree, PyTree]:
            ask_key, rollout_key, noise_key, tell_key = jax.random.split(key, 4)
            candidates = self.inner.ask(ask_key, state)
            # No common random numbers: on a real robot, no two rollouts start from the same state.
            keys = jax.random.split(rollout_key, len(candidates))
            returns, step_counts = jax.vmap(run_episode, (None, None, 0, 0))(
                self.agent, task, keys, candidates
            )
            returns += self.noise * jax.random.normal(noise_key, returns.shape)
            state = self.inner.tell(tell_key, state, candidates, returns)
            return state, (self.inner.best(state), candidates, step_counts.sum())

        init_key, rounds_key = jax.random.split(key)
        _, (thetas, candidates, step_counts) = jax.lax.scan(
            run_round, self.inner.init(init_key, theta), jax.random.split(rounds_key, self.rounds)
        )
        return Adaptation(jnp.concatenate([theta[None], thetas]), candidates, step_counts.sum())

    def run_lifetime(self, key: Array, task: Task, theta: Array) -> tuple[Array, Array]:
        """Adapt `theta` to `task`. Return the return of one further episode, and the total step count."""
        adapt_key, episode_key = jax.random.split(key)
        adaptation = self.adapt(adapt_key, task, theta)
        # A new episode, because the best return during adaptation has a selection bias.
        episode_return, step_count = run_episode(self.agent, task, episode_key, adaptation.thetas[-1])
        return episode_return, adaptation.step_count + step_count

    def __call__(self, key: Array, carry: None, population: Array) -> tuple[None, Scores]:
        """Return no carry, and the scores of `population` on tasks sampled with `key`."""
        task_key, lifetime_key = jax.random.split(key)
        tasks, keys = self.family.draw(task_key, self.tasks), jax.random.split(lifetime_key, self.tasks)

        def evaluate_genome(theta: Array) -> tuple[Array, Array]:
            return jax.vmap(self.run_lifetime, in_axes=(0, 0, None))(keys, tasks, theta)

        batch_size = CPU_BATCH_SIZE if is_on_cpu() else len(population)
        return None, Scores.from_episodes(*jax.lax.map(evaluate_genome, population, batch_size=batch_size))

    def compute_adaptation_curves(self, key: Array, theta: Array) -> Array:
        """Return the returns of `theta` before adaptation and after each round: (test_tasks, rounds + 1).

        The tasks are sampled with `key`, and each return is that of a new episode.
        """

        def compute_curve(key: Array, task: Task) -> Array:
            adapt_key, episode_key = jax.random.split(key)
            thetas = self.adapt(adapt_key, task, theta).thetas
            return jax.vmap(lambda theta: run_episode(self.agent, task, episode_key, theta)[0])(thetas)

        task_key, lifetime_key = jax.random.split(key)
        keys = jax.random.split(lifetime_key, self.test_tasks)
        return jax.vmap(compute_curve)(keys, self.family.draw(task_key, self.test_tasks))

    def test(self, key: Array, theta: Array) -> dict[str, Array]:
        """Return the returns of `theta` after ("score") and before adaptation to tasks sampled with `key`."""
        returns = self.compute_adaptation_curves(key, theta)
        return {"score": returns[:, -1], "before": returns[:, 0]}
