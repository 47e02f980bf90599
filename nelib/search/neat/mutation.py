"""NEAT's mutation operators. Each modifies the given `rows` of a population in place."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from nelib.core import Genome, Schema
from nelib.core.genome import EMPTY_ID, pad_genomes


@dataclass
class InnovationCounter:
    """The next unused historical markings. Identical mutations in one call share a marking."""

    node: int  # next node id
    link: int  # next innovation number

    def assign_node_ids(self, split_links: np.ndarray) -> np.ndarray:
        """Return a new node id for each innovation number in `split_links`, equal for equal numbers."""
        unique, inverse = np.unique(split_links, return_inverse=True)
        self.node += len(unique)
        return self.node - len(unique) + inverse

    def assign_link_ids(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return a new innovation number for each pair of node ids in `sources` and `targets`."""
        unique, inverse = np.unique(sources.astype(np.int64) << 32 | targets, return_inverse=True)
        self.link += len(unique)
        return self.link - len(unique) + inverse


def count_genes(ids: np.ndarray) -> np.ndarray:
    """Return the number of used slots in each row of `ids`, which is also its first free slot."""
    return (ids != EMPTY_ID).sum(axis=-1)


def ensure_capacity(
    schema: Schema, genomes: Genome, rows: np.ndarray, extra_nodes: int, extra_links: int
) -> Genome:
    """Return `genomes`, padded if needed so that `rows` can gain `extra_nodes` and `extra_links` genes."""
    required = (
        count_genes(genomes.node_id[rows]).max(initial=0) + extra_nodes,
        count_genes(genomes.innovation[rows]).max(initial=0) + extra_links,
    )
    if required[0] <= genomes.eval_index.shape[1] and required[1] <= genomes.source.shape[1]:
        return genomes
    return pad_genomes(
        genomes,
        *np.maximum(schema.get_capacity(*required), (genomes.eval_index.shape[1], genomes.source.shape[1])),
    )


def sample_true_index(rng: Generator, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which rows of `mask` have a True entry, and a uniformly sampled True column for each of them."""
    has_candidate = np.asarray(mask.any(axis=1))
    candidates = mask[has_candidate]
    return has_candidate, np.argmax(candidates * (1 + rng.random(candidates.shape, np.float32)), axis=1)


def mutate_attributes(rng: Generator, schema: Schema, genomes: Genome, rows: np.ndarray) -> None:
    """Mutate every attribute of `schema` in the given `rows` of `genomes`, sampling with `rng`."""
    for values, name, attribute in schema.list_attributes(genomes):
        values[name][rows] = attribute.mutate(rng, values[name][rows])


def _append_link(
    rng: Generator,
    schema: Schema,
    genomes: Genome,
    innovations: InnovationCounter,
    rows: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
) -> np.ndarray:
    """Append an enabled link from `source` to `target` to each of `rows`, and return its slots."""
    slot = count_genes(genomes.innovation[rows])
    genomes.innovation[rows, slot] = innovations.assign_link_ids(
        genomes.node_id[rows, source], genomes.node_id[rows, target]
    )
    genomes.source[rows, slot], genomes.target[rows, slot], genomes.enabled[rows, slot] = source, target, True
    for name, attribute in schema.link:
        genomes.link[name][rows, slot] = attribute.sample(rng, rows.shape)
    return slot


def add_link(
    rng: Generator, schema: Schema, genomes: Genome, innovations: InnovationCounter, rows: np.ndarray
) -> None:
    """Add a link between two unconnected nodes, sampled with `rng`, to each of the `rows` of `genomes`.

    Unless `schema` is recurrent, the source must precede the target in the evaluation order. A genome without
    such a pair is unchanged. `innovations` numbers the new links.
    """
    is_used, eval_index = genomes.node_id[rows] != EMPTY_ID, genomes.eval_index[rows]
    allowed = is_used[:, :, None] & is_used[:, None, :]  # (rows, source, target)
    allowed[:, :, : schema.sensors] = False
    allowed[:, schema.sensors : schema.sensors + schema.outputs] &= schema.allows_links_from_outputs
    if not schema.recurrent:
        allowed &= eval_index[:, :, None] < eval_index[:, None, :]
    allowed[np.arange(len(rows))[:, None], genomes.source[rows], genomes.target[rows]] = False
    has_candidate, pair = sample_true_index(rng, allowed.reshape(len(rows), eval_index.shape[1] ** 2))
    _append_link(
        rng, schema, genomes, innovations, rows[has_candidate], *np.divmod(pair, eval_index.shape[1])
    )


def add_node(
    rng: Generator, schema: Schema, genomes: Genome, innovations: InnovationCounter, rows: np.ndarray
) -> None:
    """Split an enabled link, sampled with `rng`, with a new node in each of the `rows` of `genomes`.

    The link is disabled. The new incoming link has weight 1, and the outgoing link has the old attributes.
    `schema` declares the new genes' attributes, and `innovations` numbers them.
    """
    is_from_bias = genomes.source[rows] == schema.inputs
    has_candidate, split_link = sample_true_index(rng, genomes.enabled[rows] & ~is_from_bias)
    rows = rows[has_candidate]
    source, target = genomes.source[rows, split_link], genomes.target[rows, split_link]
    new_node = count_genes(genomes.node_id[rows])
    genomes.enabled[rows, split_link] = False
    genomes.node_id[rows, new_node] = innovations.assign_node_ids(genomes.innovation[rows, split_link])
    for name, attribute in schema.node:
        genomes.node[name][rows, new_node] = attribute.sample(rng, rows.shape)

    # The new node is evaluated after the source and, if the link was feed-forward, before the target.
    earliest = np.maximum(genomes.eval_index[rows, source] + 1, schema.sensors)
    latest = genomes.eval_index[rows, target]
    if not schema.allows_links_from_outputs:  # outputs then come after all hidden nodes
        latest = np.minimum(latest, genomes.eval_index[rows, schema.sensors])
    position = rng.integers(earliest, np.maximum(earliest, latest), endpoint=True)
    eval_index = genomes.eval_index[rows]
    genomes.eval_index[rows] += (eval_index >= position[:, None]) & (eval_index < new_node[:, None])
    genomes.eval_index[rows, new_node] = position

    incoming = _append_link(rng, schema, genomes, innovations, rows, source, new_node)
    outgoing = _append_link(rng, schema, genomes, innovations, rows, new_node, target)
    for values in genomes.link.values():
        values[rows, outgoing] = values[rows, split_link]
    genomes.link["weight"][rows, incoming] = 1
