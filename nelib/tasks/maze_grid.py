"""Parsing a maze from text: # is a wall, a dot is floor, S is the start and G the goal."""

from collections import deque
from functools import cache
from typing import NamedTuple

import numpy as np

from nelib.core import NelibError
from nelib.tasks.maze_text import MAX_MAZE_SIZE, SIZE_MESSAGE

Cell = tuple[int, int]  # (row, column)


class MazeGrid(NamedTuple):
    """A parsed maze, padded with a wall on every side."""

    walls: np.ndarray  # (rows, columns) booleans
    start: Cell  # the cell S
    distance: np.ndarray  # (rows, columns) moves to the goal; -1 in walls and in unreachable cells


def _find_unique_cell(rows: list[str], symbol: str, role: str) -> Cell:
    """Return the padded grid's cell that holds `symbol`, or raise NelibError unless there is exactly one."""
    cells = [(y, x) for y, row in enumerate(rows, 1) for x, cell in enumerate(row, 1) if cell == symbol]
    if len(cells) != 1:
        count = f"{len(cells)}, in rows {', '.join(str(y) for y, _ in cells[:5])}" if cells else "none"
        raise NelibError(f"a maze needs one {symbol} for its {role}, and this has {count}")
    return cells[0]


def _check_rows(rows: list[str]) -> None:
    """Raise NelibError unless `rows` are within the size limit, equally long, and of known symbols."""
    widths = list(map(len, rows))
    if max(len(rows), *widths) > MAX_MAZE_SIZE:
        raise NelibError(SIZE_MESSAGE)
    expected_width = max(widths, key=widths.count)
    for number, row in enumerate(rows, 1):
        if unknown := [symbol for symbol in row if symbol not in "#.SG"]:
            raise NelibError(
                f"row {number} of the maze has {unknown[0]!r} in column {row.index(unknown[0]) + 1}; "
                "use # for walls, dots or spaces for floor, S and G"
            )
        if len(row) != expected_width:
            raise NelibError(
                f"row {number} of the maze has {len(row)} cells, "
                f"but row {widths.index(expected_width) + 1} has {expected_width}; "
                "indentation and trailing spaces do not count, so start and end rows with # or a dot"
            )


def _compute_distances(walls: np.ndarray, goal: Cell) -> np.ndarray:
    """Return each cell's number of moves to `goal` around `walls`, by breadth-first search, or -1."""
    distance, queue = np.full(walls.shape, -1), deque([goal])
    distance[goal] = 0
    while queue:
        y, x = queue.popleft()
        for neighbour in ((y + 1, x), (y - 1, x), (y, x + 1), (y, x - 1)):
            if not walls[neighbour] and distance[neighbour] < 0:
                distance[neighbour] = distance[y, x] + 1
                queue.append(neighbour)
    return distance


@cache
def parse_maze(text: str) -> MazeGrid:
    """Return the grid of `text`, a result of `normalise_maze_text`, or raise NelibError if it is invalid."""
    rows = text.split("\n")
    _check_rows(rows)
    start, goal = _find_unique_cell(rows, "S", "start"), _find_unique_cell(rows, "G", "goal")
    walls = np.pad([[symbol == "#" for symbol in row] for row in rows], 1, constant_values=True)
    distance = _compute_distances(walls, goal)
    if distance[start] < 0:
        raise NelibError(
            f"the goal (row {goal[0]}) cannot be reached from the start (row {start[0]}): "
            "walls block every path, and the robot cannot move diagonally through a corner"
        )
    return MazeGrid(walls, start, distance)
