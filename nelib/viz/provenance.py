"""Derives a figure's source label from the results that it shows."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import numpy as np

from nelib.core.files import get_bundled_directory
from nelib.run import Result, Run
from nelib.viz.picture import Source


@cache
def _load_stored_fingerprints() -> frozenset[tuple[float, float, float]]:
    """Return (score, steps, seconds) of every run in `data/`. No other run repeats the measured seconds."""
    fingerprints: set[tuple[float, float, float]] = set()
    for path in get_bundled_directory("data").glob("*.npz"):
        with np.load(path) as arrays:
            for totals in arrays.get("totals", ()):
                fingerprints.update((score, steps, seconds) for score, _, _, steps, seconds, _ in totals)
    return frozenset(fingerprints)


def _collect_origins(data: Any, default: bool) -> set[bool]:
    """Return whether each leaf of `data` ships with nelib. A leaf that is no run counts as `default`."""
    if isinstance(data, Result):
        return {(data.score, data.steps, data.seconds) in _load_stored_fingerprints()}
    if isinstance(data, Mapping | list | tuple):
        items: Iterable[Any] = data.values() if isinstance(data, Mapping) else data
        return set().union(*(_collect_origins(item, default) for item in items))
    return {default and not isinstance(data, Run)}


def infer_source(data: Any, declared: Source | None = None) -> Source:
    """Return the label for `data`: runs and results, nested in mappings, lists and tuples.

    `declared="stored"` applies only to values of unknown origin, such as a genome, and never to a user's
    own run. Any other declared label is returned unchanged.
    """
    if declared not in (None, "stored"):
        return declared
    origins = _collect_origins(data, default=declared == "stored")
    if True not in origins:
        return "live"
    return "live and stored" if False in origins else "stored"
