"""The progress of a run, and the budget that limits it."""

from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import jax

from nelib.core import NelibError, PyTree
from nelib.core.settings import NonNegative, NonNegativeInt, settings
from nelib.storage.checkpoint import Checkpoint, Curve, Findings
from nelib.storage.migrations.format_1 import add_step_counter


class Progress(NamedTuple):
    """The mutable part of a run. It is replaced in one assignment, so Ctrl-C leaves it consistent."""

    state: PyTree  # the method's training state
    points: tuple[Curve, ...] = ()  # the learning curve, one entry per test
    generations: int = 0  # generations completed
    steps: int = 0  # environment steps used
    seconds: float = 0.0  # training time
    failures: int = 0  # evaluations whose fitness was NaN or infinite
    score: float | None = None  # the final test score, once a budget is reached
    findings: Findings = MappingProxyType({})  # the other measurements of the final test
    previous_seconds: float = 0.0  # training time before the latest generation


def restore_progress(checkpoint: Checkpoint, state_shapes: PyTree, directory: Path) -> Progress:
    """Return the progress in `checkpoint`, which was read from `directory`.

    Its leaves must match `state_shapes` in rank and dtype, but not in size, since NEAT genomes grow.
    """
    (record, leaves, metadata), (expected, structure) = checkpoint, jax.tree.flatten(state_shapes)
    if metadata["format"] == 1:
        paths = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(state_shapes)]
        leaves = add_step_counter(leaves, paths)
    if [(x.ndim, x.dtype) for x in leaves] != [(x.ndim, x.dtype) for x in expected]:
        raise NelibError(f"the checkpoint in {directory} does not fit this method; load_run still opens it")
    points = tuple(Curve(*point) for point in zip(*record.curve, strict=True))
    totals = (record.generations, record.steps, record.seconds, record.failures, record.score)
    previous_seconds = metadata.get("previous_seconds", points[max(0, len(points) - 2)].seconds)
    return Progress(jax.tree.unflatten(structure, leaves), points, *totals, record.findings, previous_seconds)


@settings
class Budget:
    """Limits on a run's totals. Training stops at the first limit reached; 0 means no limit."""

    generations: NonNegativeInt = 0  # generations; for a learner, calls of about a thousand steps
    steps: NonNegative = 0.0  # environment steps
    seconds: NonNegative = 0.0  # training time, excluding compilation, testing and saving
    until_solved: bool = False  # also stop at the method's goal, testing after every generation

    def __post_init__(self) -> None:
        if not (self.generations or self.steps or self.seconds):
            raise NelibError("give a budget above 0: generations, steps or seconds")

    def get_fraction_used(self, progress: Progress) -> float:
        """Return the largest fraction of any limit that `progress` has used."""
        limits = {name: getattr(self, name) for name in ("generations", "steps", "seconds")}
        return float(max(getattr(progress, name) / limit for name, limit in limits.items() if limit))

    def find_excess(self, progress: Progress, goal: float | None) -> str | None:
        """Describe the limit, or `goal`, at which this budget would have stopped before `progress`."""
        if 0 < self.generations < progress.generations:
            return f"{progress.generations:,} generations, more than generations={self.generations:,}"
        if 0 < self.steps < progress.steps and progress.generations > 1:  # the first one always counts
            return f"{progress.steps:,} steps, more than steps={self.steps:,.0f}"
        if 0 < self.seconds <= progress.previous_seconds:  # the last generation always overshoots
            return f"{progress.seconds:,.3g} seconds, more than seconds={self.seconds:,g}"
        if self.until_solved and goal is not None and any(p.score >= goal for p in progress.points[:-1]):
            return f"{progress.generations:,} generations, more than until_solved needed"
        return None
