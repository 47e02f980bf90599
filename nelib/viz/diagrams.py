"""Box-and-arrow diagrams."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes

from nelib.viz.picture import BLUE, GREY, INK, RED, Picture, figure

CORNERS = [(0.24, 0.8), (0.76, 0.8), (0.76, 0.2), (0.24, 0.2)]  # clockwise


def draw_flowchart(
    ax: Axes,
    boxes: Mapping[Any, tuple[float, float, str, str]],
    arrows: Sequence[tuple[Any, Any, str]],
    arcs: Sequence[tuple[Any, Any, float]] = (),
) -> None:
    """Draw a flowchart on `ax`.

    `boxes` maps a name to (x, y, text, colour). `arrows` holds (start, end, label) for arrows between
    named boxes, and `arcs` holds (start, end, curvature) for curved ones.
    """
    ax.set_axis_off()
    style = {"boxstyle": "round,pad=0.5", "facecolor": "white", "linewidth": 1.5}
    texts = {
        name: ax.text(x, y, text, ha="center", va="center", size=9, bbox=style | {"edgecolor": colour})
        for name, (x, y, text, colour) in boxes.items()
    }
    for start, end, curvature in [*((start, end, 0.0) for start, end, _ in arrows), *arcs]:
        patches = {"patchA": texts[start].get_bbox_patch(), "patchB": texts[end].get_bbox_patch()}
        arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 3, "shrinkB": 3, **patches}
        ax.annotate(
            "",
            boxes[end][:2],
            boxes[start][:2],
            arrowprops=arrow | {"connectionstyle": f"arc3,rad={curvature}"},
            zorder=4,
        )
    for start, end, label in arrows:
        x, y = (boxes[start][0] + boxes[end][0]) / 2, (boxes[start][1] + boxes[end][1]) / 2
        ax.text(x, y + 0.02, label, ha="center", va="bottom", size=9, color=GREY)


def draw_cycle(ax: Axes, title: str, stages: Sequence[str], colour: str) -> None:
    """Draw four `stages` on `ax` as a clockwise cycle in `colour`, under `title`."""
    ax.set_title(title, size=11, color=colour, weight="bold")
    boxes = {i: (*corner, text, colour) for i, (corner, text) in enumerate(zip(CORNERS, stages, strict=True))}
    draw_flowchart(ax, boxes, [(i, (i + 1) % 4, "") for i in boxes])


def plot_training_loops() -> Picture:
    """Return a diagram of the training loops of reinforcement learning and neuroevolution."""
    fig, (left, right) = figure("diagram", 2, height=2.7)
    rl_stages = [
        "one network",
        "add noise to\nits actions",
        "keep every step:\ns, a, r, s′",
        "backpropagate\nwhich steps paid",
    ]
    evolution_stages = [
        "one network\nor many",
        "add noise to\nthe weights",
        "keep one number\nper life: F",
        "move toward\nthe best lives",
    ]
    draw_cycle(left, "Reinforcement learning", rl_stages, BLUE)
    draw_cycle(right, "Neuroevolution", evolution_stages, RED)
    return Picture.of(fig)
