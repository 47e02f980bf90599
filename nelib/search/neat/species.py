"""Speciation and explicit fitness sharing.

Genomes compete mainly within their species, which gives a new topology time to optimise its weights.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from nelib.core import Genome, select_genomes


def assign_species(
    genomes: Genome, representatives: Genome, is_compatible: Callable[[np.ndarray, Genome], np.ndarray]
) -> np.ndarray:
    """Assign each of `genomes` to the first compatible of `representatives`, or to a new species.

    `is_compatible(rows, candidates)` compares those rows of `genomes` with each candidate representative, and
    returns a mask of shape (rows, candidates).

    Returns:
        The species index of each genome. New species are numbered after the representatives.
    """
    species, unassigned = np.zeros(len(genomes.eval_index), np.int32), np.arange(len(genomes.eval_index))
    next_species, representative_count = 0, len(representatives.eval_index)
    # The fixed cost of a call outweighs the few comparisons that batching wastes.
    batch_size = 1 + representative_count // 8
    while len(unassigned):
        is_new_species = next_species >= representative_count
        candidates = (
            select_genomes(genomes, unassigned[:1])
            if is_new_species
            else select_genomes(representatives, np.s_[next_species : next_species + batch_size])
        )
        compatible = is_compatible(unassigned, candidates)
        compatible[0] |= is_new_species
        is_assigned = compatible.any(axis=1)
        species[unassigned[is_assigned]] = next_species + compatible[is_assigned].argmax(axis=1)
        unassigned, next_species = unassigned[~is_assigned], next_species + compatible.shape[1]
    return species


def compute_shared_fitness(fitness: np.ndarray, species: np.ndarray) -> np.ndarray:
    """Return each species' total adjusted fitness: the mean of `fitness` over its members in `species`.

    Sharing needs non-negative values, so `fitness` is first shifted by its minimum if that is negative. NaN
    and -inf count as 0.
    """
    finite = fitness[np.isfinite(fitness)].astype(float)
    offset = finite.min(initial=0.0)
    shifted = np.nan_to_num(
        fitness - offset, nan=0.0, neginf=0.0, posinf=finite.max(initial=0.0) - offset + 1
    )
    return np.bincount(species, shifted) / np.bincount(species)


def allocate_offspring(rng: Generator, weights: np.ndarray, total: int) -> np.ndarray:
    """Split `total` offspring among the species in proportion to `weights`, with stochastic rounding."""
    edges = np.floor(np.cumsum(weights) / weights.sum() * total + rng.random()).clip(max=total).astype(int)
    edges[edges == edges[-1]] = total
    return np.diff(edges, prepend=0)
