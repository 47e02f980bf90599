"""Figures of NEAT genomes, as networks and as lists of genes."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from nelib.core import EMPTY_ID, Genome, Schema, get_network_size
from nelib.viz.picture import BLUE, GREEN, GREY, INK, ORANGE, PALE, PINK, RED, SKY, Picture, Source, figure


def _compute_positions(schema: Schema, genome: Genome) -> np.ndarray:
    """Return the node positions (nodes, 2): sensors at the bottom, outputs on top, the rest by depth."""
    n, first_hidden = int(np.sum(genome.node_id != EMPTY_ID)), schema.sensors + schema.outputs
    depth = (np.arange(n) >= schema.sensors).astype(int)
    for link in sorted(
        np.flatnonzero(genome.innovation != EMPTY_ID), key=lambda link: genome.eval_index[genome.target[link]]
    ):
        source, target = genome.source[link], genome.target[link]
        if source >= first_hidden and genome.eval_index[source] < genome.eval_index[target]:
            depth[target] = max(depth[target], depth[source] + 1)
    depth[schema.sensors : first_hidden] = top = depth[first_hidden:].max(initial=0) + 1
    positions = np.zeros((n, 2))
    for level in np.unique(depth):
        row = np.flatnonzero(depth == level)
        stagger = 0.13 * (-1) ** level * (0 < level < top)  # keeps a chain from hiding its links
        positions[row] = np.column_stack(
            [(np.arange(len(row)) + 0.5) / len(row) + stagger / len(row), 0 * row + level / top]
        )
    return positions


def draw_network(
    ax: Axes, schema: Schema, genome: Genome, names: Sequence[str] = (), hide_direct: bool = False
) -> None:
    """Draw the enabled links and the nodes of `genome` on `ax`. Line width shows weight magnitude.

    `names` labels the first slots, and other nodes show their ids. `hide_direct` omits the links of the
    minimal topology.
    """
    positions, is_shown = _compute_positions(schema, genome), genome.enabled.copy()
    if hide_direct:
        is_shown &= genome.innovation >= schema.sensors * schema.outputs
    source, target, weight = genome.source[is_shown], genome.target[is_shown], genome.link["weight"][is_shown]
    t, paths = np.linspace(0, 1, 24)[:, None], []
    recurrent = genome.eval_index[source] >= genome.eval_index[target]
    for start, end, is_recurrent in zip(positions[source], positions[target], recurrent, strict=True):
        bend = 0.5 * (is_recurrent or start[1] == end[1]) * (end - start)[::-1] * [1, -1]
        loop = 0.07 * (start == end).all() * np.hstack([1 - np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)])
        paths.append(start + t * (end - start) + t * (1 - t) * bend + loop)
    styles = np.where(recurrent, "--", "-").tolist()
    colours, widths = np.where(weight > 0, BLUE, RED).tolist(), 0.5 + 0.55 * np.abs(weight).clip(max=4)
    ax.add_collection(
        LineCollection(paths, colors=colours, linewidths=widths, linestyles=styles or "-", alpha=0.7)
    )
    is_crowded, is_hidden = len(positions) > 20, np.arange(len(positions)) >= schema.sensors + schema.outputs
    ax.scatter(
        positions[:, 0],
        positions[:, 1],
        s=70 if is_crowded else 430,
        c=np.where(is_hidden, "#FBE3B0", "white"),
        edgecolors=INK,
        zorder=3,
    )
    for slot, position in enumerate([] if is_crowded else positions):
        name = names[slot] if slot < len(names) else str(genome.node_id[slot])
        ax.text(position[0], position[1], name, ha="center", va="center", size=8, zorder=4)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.12, 1.12))
    ax.set_axis_off()


def plot_networks(
    schema: Schema,
    genomes: Mapping[str, Genome],
    names: Sequence[str] = (),
    source: Source = "live",
    hide_direct: bool = False,
) -> Picture:
    """Plot each of `genomes`, which follow `schema`, as a network titled with its key and its size.

    `names` and `hide_direct` are passed to `draw_network`. `source` labels the origin of the data.
    """
    fig, axes = figure(source, len(genomes), height=3.3, width=min(8, 5.5 * len(genomes)), squeeze=False)
    for ax, (label, genome) in zip(axes[0], genomes.items(), strict=True):
        draw_network(ax, schema, genome, names, hide_direct)
        hidden, links = get_network_size(schema, genome)
        ax.set_title(f"{label}: {hidden} hidden, {links} links", size=10)
    fig.supxlabel("blue: positive   red: negative   dashed: recurrent", size=8, color=GREY)
    return Picture.of(fig)


def _format_gene(genome: Genome, slot: int, separator: str) -> str:
    node_ids = genome.node_id[[genome.source[slot], genome.target[slot]]]
    return f"{node_ids[0]}→{node_ids[1]}{separator}{genome.link['weight'][slot]:+.1f}"


def plot_genes_and_network(schema: Schema, genome: Genome, previous: Genome, title: str) -> Picture:
    """Plot the link genes of `genome` beside its network. Genes that differ from `previous` are green."""
    fig, (genes_ax, network_ax) = figure("live", 2, height=3.6, width_ratios=[2, 3])
    previous_genes = {
        int(i): (enabled, w)
        for i, enabled, w in zip(previous.innovation, previous.enabled, previous.link["weight"], strict=True)
    }
    slots = np.flatnonzero(genome.innovation != EMPTY_ID)
    genes_ax.text(0, 0, "  id  link    weight", family="monospace", weight="bold", size=9)
    for slot in slots:
        enabled, innovation = genome.enabled[slot], int(genome.innovation[slot])
        is_changed = previous_genes.get(innovation) != (enabled, genome.link["weight"][slot])
        colour = GREEN if is_changed else INK if enabled else GREY
        text = f"{innovation:4}  {_format_gene(genome, int(slot), '     ')}{'' if enabled else '  disabled'}"
        genes_ax.text(0, slot + 1, text, family="monospace", color=colour, size=9)
    genes_ax.set(ylim=(max(14, len(slots)), -1))
    genes_ax.set_axis_off()
    genes_ax.set_title(title, loc="left", size=11)
    draw_network(network_ax, schema, genome)
    return Picture.of(fig)


def plot_alignment(fitter: Genome, other: Genome, child: Genome) -> Picture:
    """Plot the genes of the parents `fitter` and `other`, and of `child`, aligned by innovation number.

    Each gene of the child has the colour of the parent that it came from.
    """
    rows = {"fitter parent": fitter, "other parent": other, "child": child}
    slots = [{int(i): slot for slot, i in enumerate(g.innovation) if i != EMPTY_ID} for g in rows.values()]
    ids, excess_boundary = sorted({*slots[0], *slots[1]}), min(max(slots[0]), max(slots[1]))
    fig, ax = figure("live", height=2.7)
    for column, innovation in enumerate(ids):
        is_matching = innovation in slots[0] and innovation in slots[1]
        kind = "match" if is_matching else "excess" if innovation > excess_boundary else "disjoint"
        ax.text(column, -0.75, f"{innovation}\n{kind}", ha="center", va="center", size=8, color=INK)
        for row, genome in enumerate(rows.values()):
            if (slot := slots[row].get(innovation)) is None:
                continue
            is_from_fitter = (
                innovation in slots[0]
                and genome.link["weight"][slot] == fitter.link["weight"][slots[0][innovation]]
            )
            colour = "#BFE3F7" if row == 0 or (row == 2 and is_from_fitter) else "#FBE3B0"
            box = {
                "boxstyle": "round,pad=0.25",
                "facecolor": colour,
                "edgecolor": INK if genome.enabled[slot] else "none",
            }
            text_colour = INK if genome.enabled[slot] else GREY
            ax.text(
                column,
                row,
                _format_gene(genome, slot, "\n"),
                ha="center",
                va="center",
                size=8,
                bbox=box,
                color=text_colour,
            )
    ax.set(xlim=(-0.6, len(ids) - 0.4), ylim=(2.5, -1.2), xticks=[], yticks=range(3), yticklabels=list(rows))
    ax.spines[:].set_visible(False)
    ax.set_xlabel("a gene without a border is disabled", size=8, color=GREY)
    return Picture.of(fig)


def plot_species_sizes(species: Sequence[np.ndarray]) -> Picture:
    """Plot the size of each species over time, from the species ids of each generation in `species`."""
    ids = np.unique(np.concatenate(species))
    counts = np.array([np.bincount(np.searchsorted(ids, members), minlength=len(ids)) for members in species])
    fig, ax = figure("live", height=3.0)
    palette = [BLUE, ORANGE, SKY, RED, GREEN, PINK, PALE]
    ax.stackplot(np.arange(1, len(species) + 1), counts.T, colors=palette, linewidth=0)
    ax.set(xlabel="generation", ylabel="individuals", xlim=(1, len(species)), ylim=(0, len(species[0])))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set_title(f"{len(ids)} species in all, {np.count_nonzero(counts[-1])} at the end", loc="left", size=11)
    return Picture.of(fig)
