"""The NEAT search: `ask` reproduces the last generation, and `tell` divides the new one into species."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from nelib.core import EMPTY_ID, Genome, Schema, select_genomes
from nelib.core.settings import (
    AtLeastTwo,
    Count,
    Fraction,
    NonNegative,
    NonNegativeInt,
    Positive,
    Size,
    settings,
)
from nelib.search.neat.alignment import compare_genomes, count_common_prefix, crossover
from nelib.search.neat.mutation import (
    InnovationCounter,
    add_link,
    add_node,
    count_genes,
    ensure_capacity,
    mutate_attributes,
)
from nelib.search.neat.species import allocate_offspring, assign_species, compute_shared_fitness


class NEATState(NamedTuple):
    """The last evaluated generation, fittest first. Each member holds a copy of its species' statistics."""

    genomes: Genome  # the population
    fitness: Any  # (population,)
    species: Any  # (population,) species ids, which persist across generations
    species_best: Any  # (population,) best fitness that the species has ever had
    stagnant_generations: Any  # (population,) generations since `species_best` improved
    next_ids: Any  # (3,) next unused node id, innovation number and species id
    threshold: Any  # current compatibility threshold δ_t
    generation: Any  # number of generations evaluated
    population_best: Any  # (2,) best fitness so far, and the generation that reached it


@settings
class NEAT:
    """NeuroEvolution of Augmenting Topologies (Stanley and Miikkulainen 2002).

    Evolves weights and topologies together, with historical markings for crossover and speciation by the
    compatibility distance δ = (c₁ E + c₂ D) / N + c₃ W̄. The defaults are the paper's wherever it gives one.
    """

    schema: Schema  # the genomes' inputs, outputs and gene attributes
    population: Annotated[AtLeastTwo, Size.POPULATION] = 150  # population size
    c1: NonNegative = 1.0  # coefficient of the excess gene count E
    c2: NonNegative = 1.0  # coefficient of the disjoint gene count D
    c3: NonNegative = 0.4  # coefficient of the mean weight difference W̄
    normalise: bool = False  # if True, N is the larger genome's size, from 20 genes up; otherwise 1
    threshold: Positive = 3.0  # initial compatibility threshold δ_t
    species: NonNegativeInt = 0  # target number of species, toward which δ_t adapts; 0 keeps δ_t fixed
    survival: Fraction = 0.2  # survival threshold: the fraction of each species that reproduces
    stagnation: Count = 15  # generations without improvement until a species stops reproducing
    # Generations without improvement of the whole population until only the best two species reproduce.
    population_stagnation: Count = 20
    crossover: Fraction = 0.75  # probability that a child has two parents
    interspecies: Fraction = 0.001  # probability that the second parent is drawn from any species
    averaging: Fraction = 0.4  # probability that a crossover averages the matching genes
    stay_disabled: Fraction = 0.75  # probability that a gene disabled in either parent stays disabled
    add_node: Fraction = 0.03  # probability of the add-node mutation
    add_link: Fraction = 0.05  # probability of the add-link mutation, if no node was added
    mutate: Fraction = 0.8  # probability of mutating the attributes, if neither was added
    # If True, `best` returns the fittest genome among the species that have just improved.
    new_champions: bool = False
    # If nonzero, each initial genome gets from 1 to this many random hidden nodes (the paper's ablation).
    initial_hidden_nodes: Annotated[NonNegativeInt, Size.GRAPH_NODES] = 0

    inherits = True
    on_host = True

    def init(self, key: Array, origin: Genome) -> NEATState:
        """Return the state before the first generation: `population` copies of the genome `origin`."""
        n = self.population
        copies = jax.tree.map(lambda x: jnp.repeat(jnp.asarray(x)[None], n, axis=0), origin)
        zeros, worst = jnp.zeros(n, int), jnp.full(n, -jnp.inf)
        max_ids = [jnp.where(ids == EMPTY_ID, 0, ids).max() for ids in (origin.node_id, origin.innovation)]
        next_ids = jnp.array([*max_ids, 0]) + 1
        return NEATState(
            copies, worst, zeros, worst, zeros, next_ids, self.threshold, 0, jnp.array([-jnp.inf, 0])
        )

    def best(self, state: NEATState) -> Genome:
        """Return the fittest genome of the last generation, subject to `new_champions`."""
        return select_genomes(
            state.genomes, jnp.argmax(state.stagnant_generations == 0) if self.new_champions else 0
        )

    def ask(self, key: Array, state: NEATState) -> Genome:
        """Return the initial population, or the offspring of the generation in `state`."""
        rng, state = np.random.default_rng(jax.random.key_data(key).tolist()), jax.device_get(state)
        if state.generation == 0:
            return self.create_initial_population(rng, state)
        mothers, fathers, is_champion = self.select_parents(rng, state)
        # The last generation is sorted, with ties in random order, so the lower row is the fitter parent.
        is_crossed = ~is_champion & (rng.random(self.population) < self.crossover)
        children = select_genomes(state.genomes, np.where(is_crossed, np.minimum(mothers, fathers), mothers))
        other_parents = select_genomes(state.genomes, np.maximum(mothers, fathers)[is_crossed])
        crossed = crossover(
            rng,
            self.schema,
            select_genomes(children, is_crossed),
            other_parents,
            self.averaging,
            self.stay_disabled,
        )
        jax.tree.map(lambda x, new: x.__setitem__(is_crossed, new), children, crossed)
        return self.mutate_offspring(
            rng, children, InnovationCounter(*state.next_ids[:2].tolist()), np.flatnonzero(~is_champion)
        )

    def create_initial_population(self, rng: Generator, state: NEATState) -> Genome:
        """Return genomes with the initial topology in `state` and randomly sampled attributes."""
        genomes = select_genomes(state.genomes, np.arange(self.population))
        innovations = InnovationCounter(*state.next_ids[:2].tolist())
        hidden_counts = rng.random(self.population) * self.initial_hidden_nodes
        for n in range(self.initial_hidden_nodes):
            genomes = ensure_capacity(self.schema, genomes, rows := np.flatnonzero(hidden_counts > n), 1, 4)
            for mutation in (add_node, add_link, add_link):
                mutation(rng, self.schema, genomes, innovations, rows)
        for values, name, attribute in self.schema.list_attributes(genomes):
            values[name] = attribute.sample(rng, values[name].shape)
        return genomes

    def select_parents(self, rng: Generator, state: NEATState) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Allocate the offspring to the species in `state`, and select two parents for each child.

        Returns:
            The mothers' rows, the fathers' rows, and whether each child is an unchanged copy of its species'
            champion. Each has shape (population,).
        """
        _, champion_row, species, sizes = np.unique(state.species, True, True, True)
        species_rank = np.argsort(np.argsort(champion_row))  # 0 for the species with the fittest member
        reproduces = (state.stagnant_generations[champion_row] < self.stagnation) | (species_rank == 0)
        stagnant_generations = state.generation - state.population_best[1]
        if stagnant_generations and stagnant_generations % self.population_stagnation == 0:
            reproduces = species_rank < 2
        weights = compute_shared_fitness(state.fitness, species) * reproduces
        offspring_counts = allocate_offspring(
            rng, weights if weights.any() else 1.0 * reproduces, self.population - 1
        )
        offspring_counts[species_rank == 0] += 1  # reserved for the fittest genome, which is never lost

        mother_species = np.repeat(np.arange(len(sizes)), offspring_counts)
        father_species = np.where(
            rng.random(len(mother_species)) < self.interspecies,
            rng.choice(mother_species, len(mother_species)),
            mother_species,
        )
        members, start = np.argsort(species, kind="stable"), np.cumsum(sizes) - sizes
        parent_counts = np.floor(self.survival * sizes).astype(int).clip(max=sizes - 1) + 1
        mothers, fathers = (
            members[start[s] + rng.integers(parent_counts[s])] for s in (mother_species, father_species)
        )
        keeps_champion = (sizes > 5) | (species_rank == 0)
        is_champion = (np.diff(mother_species, prepend=-1) > 0) & keeps_champion[mother_species]
        return np.where(is_champion, champion_row[mother_species], mothers), fathers, is_champion

    def mutate_offspring(
        self, rng: Generator, genomes: Genome, innovations: InnovationCounter, rows: np.ndarray
    ) -> Genome:
        """Apply at most one mutation to each of `rows`: add a node, add a link, or mutate the attributes."""
        uniform = rng.random((3, len(rows)))
        adds_node = uniform[0] < self.add_node
        adds_link = ~adds_node & (uniform[1] < self.add_link)
        mutate_attributes(
            rng, self.schema, genomes, rows[~adds_node & ~adds_link & (uniform[2] < self.mutate)]
        )
        genomes = ensure_capacity(self.schema, genomes, rows[adds_node], 1, 2)
        genomes = ensure_capacity(self.schema, genomes, rows[adds_link], 0, 1)
        add_node(rng, self.schema, genomes, innovations, rows[adds_node])
        add_link(rng, self.schema, genomes, innovations, rows[adds_link])
        return genomes

    def compute_distance(self, genomes: Genome, reference: Genome) -> np.ndarray:
        """Return δ = (c₁ E + c₂ D) / N + c₃ W̄ between each of `genomes` and `reference`, shape (genomes,)."""
        excess, disjoint, weight_difference = compare_genomes(self.schema, genomes, reference)
        n: np.ndarray | int = 1
        if self.normalise:
            larger = np.maximum(count_genes(genomes.innovation), count_genes(reference.innovation))
            n = np.where(larger < 20, 1, larger)
        return (self.c1 * excess + self.c2 * disjoint) / n + self.c3 * weight_difference

    def create_compatibility_test(
        self, genomes: Genome, threshold: float
    ) -> Callable[[np.ndarray, Genome], np.ndarray]:
        """Return the function that tests δ < `threshold` for rows of `genomes`, as `assign_species` needs.

        A cheap lower bound on E + D rejects most pairs, so that δ is computed only for the rest.
        """
        sizes, ids = count_genes(genomes.innovation), genomes.innovation
        prefix = min(count_common_prefix(ids, ids[:1]), sizes.min() - 1)
        unique_ids, gene_indices = np.unique(ids[:, prefix : sizes.max()], return_inverse=True)
        gene_indices = np.ascontiguousarray(gene_indices.reshape(len(sizes), -1).T)

        def is_compatible(rows: np.ndarray, candidates: Genome) -> np.ndarray:
            candidate_ids = candidates.innovation
            positions = np.searchsorted(unique_ids, candidate_ids).clip(max=len(unique_ids) - 1)
            found = (unique_ids[positions] == candidate_ids) & (candidate_ids != EMPTY_ID)
            has_gene = np.zeros((len(unique_ids), len(candidate_ids)), bool)
            has_gene[positions[found], found.nonzero()[0]] = True
            max_matching = prefix + has_gene.take(gene_indices[:, rows], axis=0).sum(axis=0, dtype=np.int32)
            min_unmatched = sizes[rows, None] + count_genes(candidate_ids) - 2 * max_matching
            compatible = self.normalise | (min(self.c1, self.c2) * min_unmatched < threshold)
            i, j = compatible.nonzero()
            paired = select_genomes(candidates, j) if len(candidate_ids) > 1 else candidates
            compatible[i, j] = self.compute_distance(select_genomes(genomes, rows[i]), paired) < threshold
            return compatible

        return is_compatible

    def tell(self, key: Array, state: NEATState, population: Genome, fitness: Array) -> NEATState:
        """Sort `population` by `fitness`, assign it to species, and update the stagnation counts and δ_t."""
        rng = np.random.default_rng(jax.random.key_data(key).tolist())
        state, population, scores = jax.device_get((state, population, fitness))
        scores = np.where(np.isfinite(scores), scores, -np.inf)
        order = np.lexsort((rng.random(len(scores)), -scores))
        genomes, scores = select_genomes(population, order), scores[order]

        shuffled = rng.permutation(len(scores))
        old_ids, first = np.unique(state.species[shuffled], return_index=True)
        representatives = shuffled[first]  # a random member of each species of the last generation
        is_compatible = self.create_compatibility_test(genomes, state.threshold)
        species = assign_species(genomes, select_genomes(state.genomes, representatives), is_compatible)

        new_count = max(0, species.max() + 1 - len(old_ids))
        ids = np.append(old_ids, state.next_ids[2] + np.arange(new_count, dtype=np.int32))
        previous_best = np.append(
            state.species_best[representatives], np.full(new_count, -np.inf, np.float32)
        )
        species_best = previous_best.copy()
        np.maximum.at(species_best, species, scores)
        stagnant_generations = np.where(
            species_best > previous_best,
            0,
            np.append(state.stagnant_generations[representatives], np.zeros(new_count, np.int32)) + 1,
        )

        max_ids = [x[x != EMPTY_ID].max() for x in (genomes.node_id, genomes.innovation, ids)]
        next_ids = np.maximum(state.next_ids, np.array(max_ids) + 1)
        surplus = np.sign(len(np.unique(species)) - self.species) * bool(self.species)
        threshold = np.float32(max(0.3, state.threshold + 0.3 * surplus))
        generation = state.generation + np.int32(1)
        population_best = (
            np.array([scores[0], generation], np.float32)
            if scores[0] > state.population_best[0]
            else state.population_best
        )
        return NEATState(
            genomes,
            scores,
            ids[species],
            species_best[species],
            stagnant_generations[species],
            next_ids,
            threshold,
            generation,
            population_best,
        )
