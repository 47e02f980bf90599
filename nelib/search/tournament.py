"""The genetic algorithm of ERL (Khadka and Tumer 2018), with the operators of the authors' code."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Network
from nelib.core.settings import AtLeastTwo, Count, Fraction, NonNegative, Size, settings
from nelib.search.noise import sample_uniform
from nelib.search.ranks import best_first, check_elite_count

SELECTION_OUTCOMES = ("elite", "selected", "discarded")
ELITE, SELECTED, DISCARDED = range(3)


class TournamentGAState(NamedTuple):
    """The last evaluated generation, and the result of selection."""

    actors: Array  # (population, genes) the genomes
    order: Array  # (population,) their indices, fittest first
    outcomes: Array  # (population,) ELITE, SELECTED or DISCARDED; -1 before the first evaluation


def assign_outcomes(fitness: Array, tournaments: Array, elites: int) -> Array:
    """Return ELITE, SELECTED or DISCARDED for each individual, shape (population,).

    The `elites` individuals with the highest `fitness` are elite. Each row of `tournaments` holds the indices
    of one tournament's entrants, of which the fittest is selected.
    """
    rank = jnp.argsort(best_first(fitness))
    is_winner = jnp.isin(rank, rank[tournaments].min(axis=1))
    return jnp.where(rank < elites, ELITE, jnp.where(is_winner, SELECTED, DISCARDED))


class GeneLayout(NamedTuple):
    """The parameter array and neuron of each gene of a flat genome. All fields have shape (genes,)."""

    array_index: np.ndarray  # index of the weight matrix or vector
    neuron: np.ndarray  # id shared by the weights into one neuron; each entry of a vector has its own
    width: np.ndarray  # number of neurons in the array
    fan_in: np.ndarray  # number of inputs of the neuron; 0 for the entries of a vector


def get_gene_layout(network: Network) -> GeneLayout:
    """Return the layout of the flattened parameters of `network`."""
    shapes = [x.shape for x in jax.tree.leaves(jax.eval_shape(network.init, jax.random.PRNGKey(0)))]
    parts, offset = [], 0
    for i, shape in enumerate(shapes):
        neuron = np.broadcast_to(offset + np.arange(shape[-1]), shape).ravel()
        parts.append(np.broadcast_arrays(i, neuron, shape[-1], shape[0] * (len(shape) == 2)))
        offset += shape[-1]
    return GeneLayout(*np.concatenate(parts, axis=1))


@settings
class TournamentGA:
    """A genetic algorithm with elitism, tournament selection and neuron-wise crossover.

    Elites are copied and tournament winners survive. The other individuals are replaced by children of an
    elite and a survivor.
    """

    network: Network  # the network whose flattened parameters are the genome
    population: Annotated[AtLeastTwo, Size.POPULATION] = 10  # population size k
    elites: Count = 1  # number of fittest genomes copied unchanged
    tournament: Count = 3  # tournament size
    mutation: Fraction = 0.9  # probability that an individual mutates
    mutation_fraction: Fraction = 0.1  # largest fraction of a matrix's weights that mutates
    strength: NonNegative = 0.1  # standard deviation of a mutation, relative to the weight
    selection: bool = True  # if False, selection ignores fitness (an ablation)
    # (fitness, tournaments, elites) to the outcome of each individual.
    assign_outcomes: Callable[[Array, Array, int], Array] = assign_outcomes

    inherits = True

    def __post_init__(self) -> None:
        check_elite_count(self.elites, self.population)

    def init(self, key: Array, origin: Array) -> TournamentGAState:
        """Return a population with weights uniform in ±1/√fan_in, and the vectors of `origin` (genes,)."""
        fan_in, indices = get_gene_layout(self.network).fan_in, jnp.arange(self.population)
        weights = (2 * sample_uniform(key, self.population, len(origin)) - 1) / np.sqrt(fan_in.clip(1))
        return TournamentGAState(jnp.where(fan_in > 0, weights, origin), indices, jnp.full_like(indices, -1))

    # Each call of JAX's generator is slow to compile, so the operators receive uniform `samples` instead.

    def crossover(self, samples: Array, mother: Array, father: Array) -> Array:
        """Return `mother` or `father` (genes,), with some whole neurons taken from the other.

        `samples` (3, genes) holds uniform samples in (0, 1).
        """
        layout, (parent_sample, count_samples, neuron_samples) = get_gene_layout(self.network), samples
        # The authors' loop copies a random neuron in a random direction, up to twice per neuron.
        copy_counts = jnp.floor(count_samples[layout.array_index] * layout.width * (1 + (layout.fan_in > 0)))
        is_swapped = neuron_samples[layout.neuron] < (1 - (1 - 1 / layout.width) ** copy_counts) / 2
        return jnp.where(is_swapped ^ (parent_sample[0] < 0.5), father, mother)

    def mutate(self, samples: Array, genome: Array) -> Array:
        """Return `genome` (genes,) with some weights multiplied by 1 + `strength` · N(0, 1).

        Of the mutated weights, 5% get a super-mutation of strength 10 instead, and 5% are reset to N(0, 1).
        `samples` (5, genes) holds uniform samples in (0, 1).
        """
        layout = get_gene_layout(self.network)
        genome_sample, array_samples, fractions, gene_samples, quantiles = samples
        rates = (
            (genome_sample[0] < self.mutation) * (array_samples < 0.75) * fractions * self.mutation_fraction
        )
        # A gene mutates where u < 1, and there u is again uniform in (0, 1).
        u, z = gene_samples / rates[layout.array_index], jax.scipy.special.ndtri(quantiles)
        mutated = jnp.where(u < 0.05, z, genome * (1 + jnp.where(u < 0.1, 10, self.strength) * z))
        return jnp.where((u < 1) & (layout.fan_in > 0), mutated.clip(-1e6, 1e6), genome)

    def create_offspring(self, key: Array, state: TournamentGAState) -> Array:
        """Return unmutated copies of the elites, followed by the mutated survivors and children."""
        n, survivor_count = self.population - self.elites, jnp.sum(state.outcomes != DISCARDED)
        samples = sample_uniform(key, 9 * n, state.actors.shape[1]).reshape(n, 9, -1)
        ranked = state.actors[state.order[jnp.argsort(state.outcomes[state.order], stable=True)]]
        mothers, fathers = ranked[
            (samples[:, 8, :2] * jnp.array([self.elites, survivor_count])).astype(int).T
        ]
        children = jax.vmap(self.crossover)(samples[:, :3], mothers, fathers)
        offspring = jnp.where(jnp.arange(n)[:, None] < survivor_count, ranked[:n], children)
        return jnp.concatenate([ranked[: self.elites], jax.vmap(self.mutate)(samples[:, 3:8], offspring)])

    def ask(self, key: Array, state: TournamentGAState) -> Array:
        """Return the initial population, or the offspring of the last generation: (population, genes)."""
        return jnp.where(state.outcomes[0] < 0, state.actors, self.create_offspring(key, state))

    def tell(
        self, key: Array, state: TournamentGAState, population: Array, fitness: Array
    ) -> TournamentGAState:
        """Run the tournaments on `fitness`, and store `population` with each member's outcome."""
        samples = sample_uniform(key, self.population, self.tournament + 1)
        tournaments = (samples[self.elites :, 1:] * self.population).astype(int)
        outcomes = self.assign_outcomes(
            fitness if self.selection else samples[:, 0], tournaments, self.elites
        )
        return TournamentGAState(population, best_first(fitness), jnp.asarray(outcomes, int))

    def best(self, state: TournamentGAState) -> Array:
        """Return the fittest genome of the last generation."""
        return state.actors[state.order[0]]
