"""The builder of the five agents that lesson 14 compares on the wells task."""

from nelib.core import Method
from nelib.core.settings import AtLeastTwo, Count
from nelib.experiments.overrides import Overrides
from nelib.methods import contest
from nelib.tasks import Wells


def build_wells(kind: str, overrides: Overrides) -> Method:
    """Return the evolution of the agent of this `kind` on the wells task, with `overrides`."""
    task = overrides.build(Wells)
    return contest.evolution(
        contest.AGENT_BUILDERS[kind](task),
        task,
        population=overrides.get("population", AtLeastTwo, 100),
        episodes=overrides.get("episodes", Count, 8),
    )
