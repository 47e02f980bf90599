"""ES-HyperNEAT's published recursive quadtree, as an independent reference for the masked version."""

from dataclasses import dataclass, field

import numpy as np

CORNERS = [(-1, -1), (-1, 1), (1, -1), (1, 1)]
NEIGHBOURS = [(-1, 0), (1, 0), (0, -1), (0, 1)]


@dataclass
class Cell:
    x: float
    y: float
    half_width: float
    level: int
    value: float = 0.0
    children: list = field(default_factory=list)

    def get_leaf_values(self):
        return [value for child in self.children for value in child.get_leaf_values()] or [self.value]


def extract_connections_recursively(tree, f):
    """Return {position: weight} for the pattern `f(x, y)`, with the depths and thresholds of `tree`."""
    queue, connections = [root := Cell(0, 0, 1, 1)], {}
    for cell in queue:
        h = cell.half_width / 2
        centres = [(cell.x + i * h, cell.y + j * h) for i, j in CORNERS]
        cell.children = [Cell(x, y, h, cell.level + 1, f(x, y)) for x, y in centres]
        varies = np.var(cell.get_leaf_values()) > tree.division_threshold
        if cell.level < tree.depth and (cell.level < tree.initial_depth or varies):
            queue += cell.children

    def prune(cell):
        for c in cell.children:
            if np.var(c.get_leaf_values()) > tree.variance_threshold:
                prune(c)
                continue
            d = [
                abs(c.value - f(c.x + i * cell.half_width, c.y + j * cell.half_width)) for i, j in NEIGHBOURS
            ]
            if max(min(d[:2]), min(d[2:])) > tree.band_threshold and c.value:
                connections[c.x, c.y] = c.value

    prune(root)
    return connections
