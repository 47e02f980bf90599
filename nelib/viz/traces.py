"""Heat maps of an agent's internal variables over time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nelib.run import Episode
from nelib.viz.mazes import FrameUpdater
from nelib.viz.picture import INK, Picture, Source, figure


def create_fixed_axes(source: Source, height: float, *rectangles: Any) -> tuple[Figure, list[Axes]]:
    """Return a figure labelled `source`, `height` inches high, with axes at `rectangles`.

    Each rectangle is (left, bottom, width, height). A fixed layout keeps a widget's redraw fast.
    """
    fig, default_ax = figure(source, height=height)
    default_ax.remove()
    fig.set_layout_engine(None)
    return fig, [fig.add_axes(rectangle) for rectangle in rectangles]


def draw_traces(
    ax: Axes, traces: Mapping[str, np.ndarray], steps: np.ndarray, highlighted_steps: Sequence[int]
) -> None:
    """Draw `traces`, with values in [-1, 1], at `steps` on `ax`, and frame `highlighted_steps`."""
    values, extent = (
        [trace[steps] for trace in traces.values()],
        (steps[0], steps[-1] + 1, len(traces) - 0.5, -0.5),
    )
    ax.imshow(values, "RdBu", vmin=-1, vmax=1, aspect="auto", interpolation="nearest", extent=extent)
    ax.axvspan(highlighted_steps[0], highlighted_steps[-1] + 1, fill=False, edgecolor=INK, linewidth=2)
    ax.set_yticks(range(len(traces)), list(traces), size=9)


def plot_trial_traces(
    draw_scene: Callable[[Axes, Any, str], FrameUpdater],
    task: Any,
    episode: Episode,
    traces: Mapping[str, np.ndarray],
    trial: int,
    outbound_steps: int,
    colour: str,
    source: Source = "live",
) -> Picture:
    """Return a figure of one maze trial, every trial's reward, and the traces in the five nearest trials.

    Args:
        draw_scene: draws the maze, as an entry of `SCENES` does.
        task: the maze task.
        episode: the recorded lifetime.
        traces: by name, a value in [-1, 1] per step.
        trial: the index of the trial.
        outbound_steps: how many steps of the trial are drawn in the maze.
        colour: the agent's colour.
        source: the figure's source label.
    """
    rectangles = ((0.02, 0.62, 0.4, 0.35), (0.52, 0.68, 0.45, 0.26), (0.2, 0.1, 0.77, 0.46))
    fig, (maze_ax, reward_ax, trace_ax) = create_fixed_axes(source, 4.8, *rectangles)
    trial_indices = np.pad(episode.states.trial[:-1], (1, 0))  # per step
    steps = np.flatnonzero(trial_indices == trial).tolist()
    draw_scene(maze_ax, task, colour)(episode.states, steps[min(len(steps), outbound_steps) - 1])
    reward_ax.plot(np.bincount(trial_indices, episode.timesteps.reward), ".", color=colour)
    reward_ax.axvline(trial, color=INK, linewidth=1)
    reward_ax.set(xlabel="trial", ylabel="reward")
    draw_traces(trace_ax, traces, np.flatnonzero(np.abs(trial_indices - trial) <= 2), steps)
    trace_ax.set_xlabel("step (this trial is framed; blue is positive, and red negative)")
    return Picture.of(fig)
