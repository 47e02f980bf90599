"""Drawings of the Khepera mazes and the T-mazes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Circle

from nelib.run import Episode
from nelib.tasks import ColourMaze, Errand, LoopingMaze, TMaze
from nelib.tasks.khepera import ROBOT_RADIUS
from nelib.viz.picture import GREEN, GREY, INK, PALE, Picture, Source, assign_colours, escape_label, figure

# Given the states of an episode and a step, updates a drawing and returns the artists that changed.
FrameUpdater = Callable[[Any, int], list[Artist]]


def draw_robot(ax: Axes, task: LoopingMaze | Errand, colour: str) -> FrameUpdater:
    """Draw the maze of `task` on `ax`, and return the updater of a robot in `colour` and its trail."""
    walls, _, distance = task.grid
    rows, columns = walls.shape
    ax.imshow(walls, cmap=ListedColormap(["white", PALE]), extent=(0, columns, rows, 0))
    ax.set(xlim=(0.8, columns - 0.8), ylim=(rows - 0.8, 0.8))
    ax.set_axis_off()
    if isinstance(task, Errand):
        ax.plot(*np.argwhere(distance == 0)[0, ::-1] + 0.5, "*", color=GREEN, ms=14)
    (trail,), (heading_line,) = (
        ax.plot([], [], color=colour, linewidth=1),
        ax.plot([], [], color=INK, zorder=4),
    )
    ax.add_patch(body := Circle((0, 0), ROBOT_RADIUS, color=colour, zorder=3))

    def update(states: Any, t: int) -> list[Artist]:
        x, y, heading = states.x[t], states.y[t], states.heading[t]
        trail.set_data(states.x[: t + 1], states.y[: t + 1])
        body.set_center((x, y))
        heading_line.set_data(
            [x, x + ROBOT_RADIUS * np.cos(heading)], [y, y + ROBOT_RADIUS * np.sin(heading)]
        )
        return [trail, body, heading_line]

    return update


def plot_robot_paths(
    task: LoopingMaze | Errand, episodes: Mapping[str, Episode], source: Source = "live"
) -> Picture:
    """Return a panel per label in `episodes`, with the robot's path in `task`. `source` labels the figure."""
    fig, axes = figure(source, len(episodes), height=2.6, width=min(8, 4 * len(episodes)), squeeze=False)
    for ax, (label, colour) in zip(axes[0], assign_colours(episodes).items(), strict=True):
        draw_robot(ax, task, colour)(episodes[label].states, len(episodes[label].actions) - 1)
        ax.set_title(escape_label(label), size=10)
    return Picture.of(fig)


def _compute_route(end: int, turns: int) -> np.ndarray:
    """Return the coordinates (positions, 2) from home to `end`, whose `turns` binary digits are its turns."""
    heading, points = 1j, [0j, 1j, 2j]
    for digit in reversed(range(turns)):
        heading *= -1j if end >> digit & 1 else 1j
        points += [points[-1] + heading * k * (0.7 if digit < turns - 1 else 1) for k in (1, 2)]
    return np.column_stack([np.real(points), np.imag(points)])


def _draw_corridors(
    ax: Axes, turns: int, colour: str, hide_reward: bool = False
) -> tuple[list[np.ndarray], Any, Any]:
    """Draw a T-maze, and return the route to each end and the markers of the high reward and the agent."""
    routes = [_compute_route(end, turns) for end in range(2**turns)]
    for path in routes:
        ax.plot(*path.T, color=PALE, linewidth=16, solid_capstyle="projecting", solid_joinstyle="miter")
    ax.set(xlim=(-2.9, 2.9), ylim=(-0.5, np.max(routes, axis=(0, 1))[1] + 0.5), aspect="equal")
    ax.set_axis_off()
    (star,) = ax.plot([], [], "*", color=GREEN, ms=17, visible=not hide_reward)
    (marker,) = ax.plot([], [], "o-", color=colour, markevery=[-1], ms=9)
    return routes, star, marker


def draw_colour_maze(ax: Axes, task: ColourMaze, colour: str) -> FrameUpdater:
    """Draw the colour maze `task` on `ax`, and return the updater of an agent in `colour` and the reward."""
    routes, star, marker = _draw_corridors(ax, 1, colour)
    path_offsets = np.array([0, 1, 2, 2, 2.7, 3.3, 4])  # the distance along the route of each position

    def update(states: Any, t: int) -> list[Artist]:
        path, offsets = routes[int(states.went_right[t])], path_offsets[: states.position[t] + 1]
        marker.set_data([np.interp(offsets, range(len(path)), axis) for axis in path.T])
        star.set_data(routes[int(states.high_is_right[t])][-1:].T)
        return [star, marker]

    return update


def draw_tmaze(ax: Axes, task: TMaze, colour: str, hide_reward: bool = False) -> FrameUpdater:
    """Draw the T-maze `task` on `ax`, and return the updater of an agent in `colour`.

    A star marks the high reward, unless `hide_reward` is True.
    """
    (routes, star, marker), end_position = (
        _draw_corridors(ax, task.turns, colour, hide_reward),
        task.steps_per_trial // 2,
    )
    ax.text(0.35, 0, "home", color=GREY, va="center", size=9)

    def update(states: Any, t: int) -> list[Artist]:
        position = int(states.position[t])
        if position > end_position:
            path = routes[states.end[t - (position - end_position)]][::-1][: position - end_position + 1]
        else:
            path = routes[states.end[t] << (task.turns - max(0, position - 1) // 2)][: position + 1]
        marker.set_data(path.T)
        star.set_data(routes[states.high_end[t]][-1:].T)
        return [star, marker]

    return update
