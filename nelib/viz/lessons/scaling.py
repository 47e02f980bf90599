"""The figures of lessons 12 and 13, on throughput and distributed ES (Section 12.4)."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator

from nelib.experiments import estimate_generation_time
from nelib.viz.diagrams import draw_flowchart
from nelib.viz.picture import BLUE, GREEN, GREY, INK, ORANGE, RED, Picture, Source, escape_label, figure
from nelib.viz.traces import create_fixed_axes

# Population sizes, and each implementation's steps per second at those sizes.
ThroughputCurves = tuple[Sequence[int], Mapping[str, Sequence[float]]]


def _set_log_axes(ax: Axes, xlabel: str, ylabel: str) -> None:
    ax.set(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel)
    ax.minorticks_off()
    for axis, (low, high) in ((ax.xaxis, ax.dataLim.intervalx), (ax.yaxis, ax.dataLim.intervaly)):
        if high < 100 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        # Plain numbers also render much faster than powers of ten.
        axis.set_major_formatter(lambda x, _: EngFormatter(sep="")(x) if x >= 1 else f"{x:g}")


def plot_throughput(machines: Mapping[str, ThroughputCurves]) -> Picture:
    """Plot steps per second against population size for each of `machines`, of which the first is live."""
    source: Source = "live" if len(machines) == 1 else "live and stored"
    fig, axes = figure(source, len(machines), sharex=True, sharey=True, squeeze=False)
    lines = {}
    for ax, (name, (populations, curves)) in zip(axes[0], machines.items(), strict=True):
        for (label, speeds), colour in zip(curves.items(), (GREY, ORANGE, RED, BLUE), strict=False):
            (lines[escape_label(label)],) = ax.plot(populations, speeds, "o-", color=colour, ms=4)
        _set_log_axes(ax, "population", "steps a second" * (ax is axes[0, 0]))
        ax.set_title(escape_label(name), size=10)
    fig.legend(lines.values(), lines, loc="outside lower center", ncols=4, frameon=False)
    return Picture.of(fig)


def plot_workers_diagram() -> Picture:
    """Plot a flowchart of one generation of ES on three workers that exchange only fitness values."""
    fig, ax = figure("diagram", height=2.9)
    boxes = {"gather": (0.6, 0.5, "everyone's\nfitness values", RED)}
    arrows = []
    for i, y in enumerate((0.87, 0.5, 0.13)):
        boxes[f"ask{i}"] = (0.1, y, f"worker {i}: draw\nall the seeds", GREY)
        boxes[f"run{i}"] = (0.35, y, "play only\nits own share", BLUE)
        boxes[f"tell{i}"] = (0.87, y, "redraw every ε,\nand update θ", GREY)
        arrows += [(f"ask{i}", f"run{i}", ""), (f"run{i}", "gather", ""), ("gather", f"tell{i}", "")]
    draw_flowchart(ax, boxes, arrows)
    return Picture.of(fig)


def plot_projected_speedup(costs: dict[str, float], population: int, steps: int) -> Picture:
    """Plot the modelled speed-up against the number of workers, and the fraction of time in each phase.

    `costs`, `population` and `steps` are the arguments of `estimate_generation_time`.
    """
    workers = np.unique(np.append(np.geomspace(1, 10_000, 50).astype(int), 1440))
    phases = estimate_generation_time(workers, population, steps, costs)
    total = np.sum(list(phases.values()), axis=0)
    fig, (left, right) = create_fixed_axes("model", 3.3, (0.09, 0.16, 0.36, 0.68), (0.56, 0.16, 0.28, 0.68))
    left.plot(workers, workers, ":", color=GREY)
    left.plot(workers, total[0] / total, color=INK)
    left.axvline(1440, color=GREY, linewidth=0.6)
    _set_log_axes(left, "workers", "speed-up (dotted: perfect)")
    seconds = dict(zip(workers.tolist(), total, strict=True))
    left.set_title(f"1,440 workers: {seconds[1] / seconds[1440]:,.0f} times as fast as one", size=10)
    right.stackplot(
        workers, *(phase / total for phase in phases.values()), labels=phases, colors=(BLUE, RED, GREY)
    )
    right.set(xscale="log", xlabel="workers", ylabel="share of the time", xlim=(1, 10_000), ylim=(0, 1))
    right.minorticks_off()
    right.xaxis.set_major_formatter(EngFormatter(sep=""))
    right.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize=9)
    return Picture.of(fig)


def plot_perturbation_rank(rank: int, population: int) -> Picture:
    """Plot one 32 x 32 perturbation of rank `rank`, and a randomly weighted sum of `population` of them."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, population, 32, rank))
    perturbations = a @ b.transpose(0, 2, 1) / rank**0.5
    update = np.tensordot(rng.normal(size=population), perturbations, 1)
    fig, axes = create_fixed_axes("live", 2.8, (0.1, 0.03, 0.35, 0.8), (0.55, 0.03, 0.35, 0.8))
    for ax, name, matrix in zip(
        axes, ("One individual", f"An update from {population}"), (perturbations[0], update), strict=True
    ):
        ax.imshow(matrix / matrix.std(), "RdBu", vmin=-3, vmax=3)
        ax.set_title(f"{name}: rank {np.linalg.matrix_rank(matrix)}", size=10)
        ax.set_axis_off()
    return Picture.of(fig)


def plot_log_log_curve(
    x: Sequence[float], y: Sequence[float], xlabel: str, ylabel: str, marked_x: float, source: Source = "live"
) -> Picture:
    """Plot `y` against `x` on logarithmic axes named `xlabel` and `ylabel`, with a ring at `marked_x`.

    `source` labels where the data came from.
    """
    fig, (ax,) = create_fixed_axes(source, 3.0, (0.1, 0.17, 0.85, 0.72))
    ax.plot(x, y, "o-", color=RED)
    ax.plot(marked_x, np.interp(marked_x, x, y), "o", ms=14, mfc="none", color=INK)
    _set_log_axes(ax, xlabel, ylabel)
    return Picture.of(fig)


def plot_pareto_front(
    populations: Sequence[int],
    seconds: np.ndarray,
    steps: np.ndarray,
    is_on_front: np.ndarray,
    source: Source = "live",
) -> Picture:
    """Plot the `seconds` against the `steps` to solve a task, with a point for each of `populations`.

    Points are green where `is_on_front`. `source` labels where the data came from.
    """
    fig, (ax,) = create_fixed_axes(source, 3.2, (0.1, 0.17, 0.85, 0.72))
    for population, x, y, is_optimal in zip(populations, steps, seconds, is_on_front, strict=True):
        if np.isfinite(x):
            ax.plot(x, y, "o", color=GREEN if is_optimal else GREY)
            ax.annotate(f"{population:,}", (x, y), (6, 4), textcoords="offset points", size=9)
    _set_log_axes(ax, "steps to solve it", "seconds to solve it")
    ax.margins(0.15)
    ax.set_title("Each point is named by its population. Green ones are unbeaten.", size=10, loc="left")
    return Picture.of(fig)
