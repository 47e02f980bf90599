"""The wells task, and its copy in lesson 14."""

import jax
import jax.numpy as jnp
import nbformat
import numpy as np

from nelib.core.files import get_bundled_directory
from nelib.core.records import percept
from nelib.tasks.wells import Wells


def collect_rewards(task, seed, policy):
    (state, _), well, rewards = task.reset(jax.random.PRNGKey(seed)), 0, []
    for _ in range(task.horizon):
        state, timestep = task.step(state, well)
        rewards.append(float(timestep.reward))
        well = policy(well, *timestep.observation)
    return rewards


def test_water_moves_once_in_middle_third_and_win_stay_misses_at_most_twice():
    for seed in range(6):
        (switch_step,) = np.flatnonzero(np.diff(collect_rewards(Wells(), seed, lambda *_: 0)))
        assert 10 <= switch_step + 1 <= 20
        assert sum(collect_rewards(Wells(), seed, lambda well, wet, dry: well if wet else 1 - well)) in (
            28,
            29,
        )


def test_lesson_task_gives_same_rewards_as_wells():
    cells = nbformat.read(get_bundled_directory("chapters") / "14_review.ipynb", 4).cells
    namespace = {"jax": jax, "jnp": jnp, "percept": percept, "Discrete": type(Wells.actions)}
    exec(next(cell.source for cell in cells if cell.source.startswith("class MyTask")), namespace)
    for seed in range(3):
        assert (
            len(
                {
                    tuple(collect_rewards(task, seed, lambda _, wet, dry: dry))
                    for task in (namespace["task"], Wells())
                }
            )
            == 1
        )
