"""Aligning genomes by their historical markings, for crossover and the compatibility distance."""

import numpy as np
from numpy.random import Generator

from nelib.core import EMPTY_ID, Genome, Schema
from nelib.search.neat.mutation import count_genes


def count_common_prefix(ids: np.ndarray, other_ids: np.ndarray) -> int:
    """Return the number of leading slots in which all rows of `ids` and `other_ids` agree.

    The genes of the initial topology occupy the same slots in every genome, so they need no search.
    """
    n = min(ids.shape[1], other_ids.shape[1]) - 1
    return int(np.argmin(np.append((ids[:, :n] == other_ids[:, :n]).all(axis=0), False)))


def align_genes(ids: np.ndarray, other_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Match the genes `ids` (genomes, slots) against `other_ids`, which has one row or one per genome.

    Returns:
        Whether each gene has a match, and the match's index in `other_ids.ravel()`. Both are shaped like
        `ids`.
    """
    prefix, row = count_common_prefix(ids, other_ids), np.arange(len(other_ids), dtype=np.int64)[:, None]
    # With the row index in the high bits, one searchsorted call serves all rows.
    queries, sorted_ids = ids[:, prefix:] + (row << 32), (other_ids[:, prefix:] + (row << 32)).ravel()
    positions = np.minimum(np.searchsorted(sorted_ids, queries), len(sorted_ids) - 1)
    matching, match_index = ids != EMPTY_ID, np.empty(ids.shape, int)
    matching[:, prefix:] &= sorted_ids[positions] == queries
    match_index[:, :prefix] = np.arange(prefix) + row * other_ids.shape[1]
    match_index[:, prefix:] = positions + prefix * (row + 1)
    return matching, match_index


def crossover(
    rng: Generator, schema: Schema, fitter: Genome, other: Genome, averaging: float, stay_disabled: float
) -> Genome:
    """Return one child per row of the parent populations `fitter` and `other`.

    A child has the topology of `fitter`, including its disjoint and excess genes. Each matching gene comes
    from either parent with equal probability.

    Args:
        rng: Source of randomness.
        schema: Declares the attributes to cross.
        fitter: The fitter parent of each pair.
        other: The other parent of each pair.
        averaging: Probability that a child averages its matching genes instead.
        stay_disabled: Probability that a gene disabled in either parent is disabled in the child.
    """
    is_averaged = rng.random((len(fitter.eval_index), 1)) < averaging

    def cross(
        declarations: tuple, values: dict, others: dict, matching: np.ndarray, match_index: np.ndarray
    ) -> dict:
        takes_other, crossed = rng.random(matching.shape, np.float32) < 0.5, {}
        for name, attribute in declarations:
            a, b = values[name].reshape(matching.shape), others[name].ravel()[match_index]
            inherited = np.where(is_averaged, attribute.average(a, b), np.where(takes_other, b, a))
            crossed[name] = np.where(matching, inherited, a).reshape(values[name].shape)
        return crossed

    matching, match_index = align_genes(fitter.innovation, other.innovation)
    was_disabled = matching & ~(fitter.enabled & other.enabled.ravel()[match_index])
    rows = np.arange(len(is_averaged))[:, None]
    return fitter._replace(
        enabled=np.where(
            was_disabled, rng.random(matching.shape, np.float32) >= stay_disabled, fitter.enabled
        ),
        link=cross(schema.link, fitter.link, other.link, matching, match_index),
        node=cross(schema.node, fitter.node, other.node, *align_genes(fitter.node_id, other.node_id))
        if schema.node
        else {},
        shared=cross(schema.shared, fitter.shared, other.shared, rows >= 0, rows),
    )


def _compute_mean_distance(
    declarations: tuple, values: dict, other_values: dict, matching: np.ndarray, match_index: np.ndarray
) -> np.ndarray:
    """Return each genome's attribute distance, averaged over its `matching` genes."""
    distances = sum(
        attribute.compute_distance(values[name], other_values[name].ravel()[match_index]) * matching
        for name, attribute in declarations
    )
    return np.sum(distances, axis=1) / np.maximum(1, matching.sum(axis=1))


def _get_max_ids(ids: np.ndarray) -> np.ndarray:
    """Return the largest used id in each row of `ids`, shape (genomes, 1)."""
    return ids[np.arange(len(ids)), count_genes(ids) - 1, None]


def compare_genomes(
    schema: Schema, genomes: Genome, reference: Genome
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the excess gene count E, the disjoint gene count D and W̄, each of shape (genomes,).

    Each of `genomes` is compared with `reference`, which has one row or one per genome. W̄ is the mean weight
    difference of matching genes, plus the same term for every other attribute of `schema`.
    """
    ids, other_ids = genomes.innovation, reference.innovation
    matching, match_index = align_genes(ids, other_ids)
    gene_count = count_genes(ids) + count_genes(other_ids)
    # Excess genes lie beyond the other genome's largest id. The remaining mismatches are disjoint.
    excess = (
        gene_count
        - (ids <= _get_max_ids(other_ids)).sum(axis=1)
        - (other_ids <= _get_max_ids(ids)).sum(axis=1)
    )
    distance = _compute_mean_distance(schema.link, genomes.link, reference.link, matching, match_index)
    if schema.node:
        distance += _compute_mean_distance(
            schema.node, genomes.node, reference.node, *align_genes(genomes.node_id, reference.node_id)
        )
    for name, attribute in schema.shared:
        distance += attribute.compute_distance(genomes.shared[name], reference.shared[name])
    return excess, gene_count - 2 * matching.sum(axis=1) - excess, distance
