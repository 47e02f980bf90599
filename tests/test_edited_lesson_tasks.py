"""After a student edits a lesson's task, rerunning a training cell never shows the old task's results."""

import jax.numpy as jnp
import pytest
from lesson_cells import add_dependencies, execute_cell, find_cell, read_code_cells

from nelib.methods import have_equal_episodes
from nelib.tasks.khepera import Errand
from nelib.tasks.wells import Wells


class RecordingLesson:
    """Executes a lesson's `targets` cells and their dependencies, with `live` recording its arguments."""

    def __init__(self, lesson, targets):
        self.cells, self.namespace = read_code_cells(lesson), {"__name__": "__main__"}
        self.overrides = {
            "animate": lambda *_: None,
            "create_table": lambda header, rows: (header, rows),
        }
        for source in add_dependencies(self.cells, [find_cell(self.cells, text) for text in targets]):
            self.execute_source(source)

    def execute_source(self, source):
        calls = []
        overrides = self.overrides | {
            "live": lambda runs, baselines, **options: calls.append((runs, baselines, options))
        }
        value = execute_cell(source, self.namespace, overrides)
        return calls[0] if calls else value

    def execute_cell(self, text, old="", new=""):
        """Execute the cell that contains `text`, with `old` replaced by `new`."""
        source = find_cell(self.cells, text)
        assert old in source
        return self.execute_source(source.replace(old, new))


@pytest.mark.slow
def test_new_maze_gets_new_runs_and_titles_and_the_old_maze_keeps_its_runs():
    training_cells = [f"plot_training({name}," for name in ("rule_runs", "steady", "drifting", "sudden")]
    lesson = RecordingLesson("11_lab_adaptation", [*training_cells, "yours(compute_mean_score)"])
    original = [lesson.execute_cell(text) for text in training_cells]
    original[1][0]["static"].train(generations=1)
    assert float(lesson.execute_cell("yours(compute_mean_score)")[1][0][1]) >= -1

    lesson.execute_cell("errand = Errand(", "#S..#.....#", "#S........#")
    edited_maze = lesson.namespace["errand"].maze
    for text, (_, old_baselines, old_options) in zip(training_cells, original, strict=True):
        runs, baselines, options = lesson.execute_cell(text)
        assert {(run.method.task.maze, run.steps) for run in runs.values()} == {(edited_maze, 0)}
        assert baselines["random actions"] != old_baselines["random actions"]
        assert "the original maze" in old_options["title"]
        assert "your maze" in options["title"]
    header, rows = lesson.execute_cell("yours(compute_mean_score)")
    assert "your maze" in header[0]
    assert {cell for row in rows for cell in row[1:]} == {"not run yet"}

    lesson.execute_cell("errand = Errand(")
    assert lesson.namespace["errand"] == Errand()  # the maze of the stored studies
    assert lesson.execute_cell(training_cells[1])[0] is original[1][0]


@pytest.mark.slow
def test_edited_capstone_task_gets_new_runs_and_no_baselines_of_the_wells():
    lesson = RecordingLesson("14_review", ["live(runs"])
    runs, baselines, _ = lesson.execute_cell("live(runs")
    assert set(baselines) == {"best reflex", "with memory"}
    assert lesson.execute_cell("live(runs")[0] is runs

    lesson.execute_cell("class MyTask", "reward=water", "reward=2.0 * water")
    runs, baselines, _ = lesson.execute_cell("live(runs")
    assert all(run.method.task is lesson.namespace["task"] for run in runs.values())
    assert baselines == {}


class WellsWithAction(Wells):
    def step(self, state, action):
        state, timestep = super().step(state, action)
        return state, timestep._replace(observation=timestep.observation.at[1].set(jnp.float32(action)))


@pytest.mark.parametrize(
    ("task", "expected"), [(Wells(), True), (Wells(31), False), (WellsWithAction(), False)]
)
def test_have_equal_episodes_compares_horizon_and_observations(task, expected):
    assert have_equal_episodes(task, Wells()) == expected
