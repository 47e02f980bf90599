import jax
import numpy as np
import pytest
from probes import KEY

from nelib.tasks import PALETTES, ColourMaze, Palettes
from nelib.tasks.colour_maze import FORWARD, LEFT, RIGHT


def run_actions(*actions):
    """Return a row (*observation, reward) for each of `actions`, and the number of completed trials."""
    maze = ColourMaze(high_colour=0.3, low_colour=0.8)
    state, rows = maze.reset(KEY)[0], []
    for action in actions:
        state, timestep = maze.step(state, action)
        rows.append([*timestep.observation.tolist(), float(timestep.reward)])
    return np.array(rows), int(state.trial)


def test_complete_trial_has_expected_observations_and_rewards():
    rows, trial_count = run_actions(FORWARD, FORWARD, RIGHT, *[FORWARD] * 4)
    corridor, junction, turned, end = [1, 0, 1, 0, 0], [0, 1, 0, 0, 0], [1, 0, 0, 0, 0], [1, 1, 1, 0.8, 0.2]
    expected = [corridor, junction, turned, corridor, corridor, end, corridor]
    np.testing.assert_allclose(rows, expected, atol=1e-6)
    assert trial_count == 1


@pytest.mark.parametrize("actions", [[LEFT], [FORWARD] * 3], ids=["turn in corridor", "no turn at junction"])
def test_crash_is_penalised_and_ends_trial(actions):
    rows, trial_count = run_actions(*actions)
    assert (rows[-1, -1], trial_count) == (pytest.approx(-0.4), 1)


def test_palettes_covers_every_side_and_palette_with_one_task_per_draw():
    mazes = [Palettes(ColourMaze(), PALETTES).draw(key, 1) for key in jax.random.split(KEY, 40)]
    assert len({(int(maze.initial_high_end[0]) % 2, float(maze.high_colour[0])) for maze in mazes}) == 4
