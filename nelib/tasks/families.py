"""Task families: distributions of tasks with the same spaces, which differ in their goal or dynamics.

`draw(key, n)` returns n tasks, stacked: each float setting has become an array of shape (n,).
"""

from math import ceil

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Task
from nelib.core.settings import Fraction, NonNegative, Positive, settings
from nelib.tasks.wrappers import replace_task_settings, unwrap_task


def variants(task: Task, **values: Array) -> Task:
    """Return n stacked copies of `task`, in which each float setting named in `values` is that array (n,).

    Use `jax.vmap` or `jax.lax.scan` to run them.
    """
    return jax.vmap(lambda row: replace_task_settings(task, **row))(values)


@settings
class SingleTask:
    """The family that contains one task."""

    task: Task  # any task

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked copies of the task."""
        return jax.vmap(lambda: self.task, axis_size=n)()


@settings
class Goals:
    """Navigation tasks whose goal is uniformly distributed in a square around the origin."""

    task: Task  # with the settings goal_x and goal_y
    goal_range: Positive = 0.5  # the maximum absolute value of each goal coordinate

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks, with goals sampled with `key`."""
        x, y = self.goal_range * jax.random.uniform(key, (2, n), minval=-1)
        return variants(self.task, goal_x=x, goal_y=y)


@settings
class Corners:
    """Navigation tasks whose goal is one of the four corners (±2, ±2)."""

    task: Task  # with the settings goal_x and goal_y

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks that cycle through the corners, from one sampled with `key`."""
        index = jnp.arange(n) + jax.random.randint(key, (), 0, 4)
        return variants(self.task, goal_x=2.0 * (-1) ** (index % 2), goal_y=2.0 * (-1) ** (index // 2))


@settings
class Directions:
    """Locomotion tasks that reward forward or backward velocity."""

    task: Task  # with the setting direction

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks that alternate between forward and backward."""
        return variants(self.task, direction=(-1.0) ** jnp.arange(n))


@settings
class Speeds:
    """Locomotion tasks with evenly spaced target speeds."""

    task: Task  # with a target speed
    max_speed: Positive = 2.0  # the highest target speed, in m/s
    shuffled: bool = False  # the control: the same speeds in random order, instead of increasing order

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks with speeds from `max_speed` / n to `max_speed`. `key` shuffles them."""
        targets = self.max_speed * jnp.arange(1, n + 1) / n
        return variants(self.task, target=jax.random.permutation(key, targets) if self.shuffled else targets)


@settings
class DomainRandomisation:
    """One morphology with random motor strength, friction and payload. The payload is always centred."""

    task: Task  # a MuJoCo task
    tolerance: Fraction = 0.2  # the maximum relative deviation of motor strength and friction
    max_payload: NonNegative = 0.2  # the maximum payload, in kg

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks, whose three parameters are sampled uniformly with `key`."""
        samples, nominal = jax.random.uniform(key, (3, n)), unwrap_task(self.task)
        motor_scale, friction_scale = 1 + self.tolerance * (2 * samples[:2] - 1)
        return variants(
            self.task,
            motors=nominal.motors * motor_scale,
            friction=nominal.friction * friction_scale,
            payload=self.max_payload * samples[2],
        )


@settings
class IntactAndDamaged:
    """A morphology that is intact, or damaged by shortening the leg that the task selects."""

    task: Task  # a MuJoCo task
    damaged_length: Fraction = 0.25  # the damaged leg's length, relative to the original

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks that alternate between intact and damaged."""
        return variants(
            self.task, length=jnp.where(jnp.arange(n) % 2, self.damaged_length, unwrap_task(self.task).length)
        )


@settings
class ForceDirections:
    """Cart-pole tasks in which the force on the cart has its usual sign, or is reversed."""

    task: Task  # with the setting force

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks that alternate between the usual and the reversed force."""
        return variants(self.task, force=unwrap_task(self.task).force * (-1.0) ** jnp.arange(n))


@settings
class RewardPositions:
    """T-mazes whose high reward starts at each end equally often, so that no fixed route has an advantage."""

    task: Task  # a single or double T-maze

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks that cycle through the ends, from one sampled with `key`."""
        return variants(
            self.task, initial_high_end=jnp.arange(n, dtype=float) + jax.random.randint(key, (), 0, 8)
        )


@settings
class Mirrored:
    """Antithetic pairs of tasks: the second has every target inverted, so no constant output beats chance."""

    task: Task  # a copy or season task

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks, in consecutive pairs."""
        pair_index, inverted = jnp.divmod(jnp.arange(n, dtype=float), 2)
        return variants(self.task, sample_index=pair_index, inverted=inverted)


@settings
class Lengths:
    """Antithetic pairs of copy tasks, whose sequence lengths are stratified from 1 to the task's maximum."""

    task: Task  # a copy task

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks, in consecutive pairs. `key` samples the offset of the strata."""
        (pair_index, inverted), pair_count = jnp.divmod(jnp.arange(n, dtype=float), 2), (n + 1) // 2
        quantile, max_length = (
            (pair_index + jax.random.uniform(key)) / pair_count,
            unwrap_task(self.task).longest,
        )
        length_reduction = jnp.floor(quantile * max_length).clip(max=max_length - 1)
        sequence_index = pair_index % ceil(pair_count / max_length)  # distinguishes pairs of equal length
        return variants(
            self.task, length_reduction=length_reduction, sample_index=sequence_index, inverted=inverted
        )


@settings
class Palettes:
    """Colour mazes for every combination of the high reward's initial side and a pair of reward colours."""

    task: Task  # a colour maze
    palettes: tuple[tuple[float, float], ...]  # the colours of the (high, low) reward

    def draw(self, key: Array, n: int) -> Task:
        """Return `n` stacked tasks that cycle through the combinations. `key` may sample the first."""
        index, case_count = jnp.arange(n), 2 * len(self.palettes)
        if n % case_count:  # then some cases occur less often, and a random offset varies which ones
            index += jax.random.randint(key, (), 0, case_count)
        high, low = jnp.array(self.palettes)[index % case_count // 2].T
        return variants(self.task, initial_high_end=1.0 * index, high_colour=high, low_colour=low)
