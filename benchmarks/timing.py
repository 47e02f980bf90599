"""Timing and Markdown table output, shared by the benchmarks."""

import statistics
import time
from collections.abc import Callable, Iterable


def measure_median_seconds(
    function: Callable[[], object], min_calls: int = 3, min_seconds: float = 1.5
) -> float:
    """Return the median duration of `function` over at least `min_calls` and `min_seconds`.

    Two warm-up calls, which include compilation, are not timed.
    """
    function(), function()
    durations: list[float] = []
    while len(durations) < min_calls or sum(durations) < min_seconds:
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return statistics.median(durations)


def measure_rate(function: Callable[[], int]) -> float:
    """Return items per second, where `function` returns the number of items that it processed."""
    counts = []
    duration = measure_median_seconds(lambda: counts.append(function()), min_seconds=1)
    return counts[-1] / duration


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_heading(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def format_values(values: Iterable[float]) -> str:
    return ", ".join(f"{value:,.0f}" for value in values)
