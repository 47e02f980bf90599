"""The NEAT genome (Stanley and Miikkulainen 2002): node genes, link genes and their attributes.

The gene lists are padded to a common capacity, so that a population is one pytree of stacked arrays.
"""

from typing import Any, NamedTuple

import jax
import numpy as np

from nelib.core.settings import Count, Fraction, NonNegative, Positive, settings

EMPTY_ID = 2**31 - 1  # the id of an unused slot: the largest int32, so that padded gene lists stay sorted
SPARE_NODE_SLOTS, SPARE_LINK_SLOTS = 4, 16  # initial spare capacity; both double when either is used up

Attributes = dict[str, Any]


class Genome(NamedTuple):
    """One NEAT genome. A population has an additional leading axis in every array.

    The node slots hold the inputs, the bias, the outputs, and then the hidden nodes in order of creation. The
    link slots are sorted by innovation number.
    """

    node_id: Any  # (nodes,) historical marking of each node
    eval_index: Any  # (nodes,) position in the evaluation order; a link to an earlier one is recurrent
    innovation: Any  # (links,) innovation number (historical marking) of each link
    source: Any  # (links,) slot of the presynaptic node
    target: Any  # (links,) slot of the postsynaptic node
    enabled: Any  # (links,) whether the link is expressed in the network
    node: Attributes  # per-node attributes, each (nodes,)
    link: Attributes  # per-link attributes, each (links,); always includes "weight"
    shared: Attributes  # per-genome attributes, each a scalar


def select_genomes(genomes: Genome, indices: Any) -> Genome:
    """Index the leading axis of every array in `genomes` with `indices` (any NumPy index)."""
    return jax.tree.map(lambda x: x[indices], genomes)


@settings
class Real:
    """A real-valued gene attribute, such as a weight.

    A mutation either perturbs a value or replaces it. If `mutate_rate + replace_rate` exceeds 1, replacement
    takes precedence.
    """

    init_scale: NonNegative = 2.5  # new values are uniform in ±init_scale
    mutate_power: NonNegative = 2.5  # perturbations are uniform in ±mutate_power
    mutate_rate: Fraction = 0.9  # probability of perturbing each value, in a genome that mutates
    replace_rate: Fraction = 0.1  # probability of resampling each value, in a genome that mutates
    # Mutated values are clipped to ±limit. Larger weights only saturate the steep sigmoid and inflate the
    # compatibility distance.
    limit: Positive = 4.0

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Return new values of the given `shape`, uniform in ±`init_scale`."""
        return self.init_scale * (2 * rng.random(shape, np.float32) - 1)

    def mutate(self, rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
        """Return `values` with each entry perturbed, replaced or unchanged, and clipped to ±`limit`."""
        uniform, noise = rng.random((2, *values.shape), np.float32)
        perturbed = values + (uniform < self.mutate_rate) * self.mutate_power * (2 * noise - 1)
        mutated = np.where(uniform >= 1 - self.replace_rate, self.init_scale * (2 * noise - 1), perturbed)
        return mutated.clip(-self.limit, self.limit)

    def average(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the mean of the parents' values `a` and `b`, for averaging crossover."""
        return (a + b) / 2

    def compute_distance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return |`a` - `b`|, the attribute's term in the compatibility distance."""
        return np.abs(a - b)


@settings
class SparseReal(Real):
    """A real-valued attribute that can be exactly zero. A zero weight is equivalent to an absent link."""

    density: Fraction = 1.0  # probability that a new value is nonzero
    drop: Fraction = 0.0  # probability of zeroing each value, in a genome that mutates

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Return new values of the given `shape`, each nonzero with probability `density`."""
        return super().sample(rng, shape) * (rng.random(shape, np.float32) < self.density)

    def mutate(self, rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
        """Mutate `values` as `Real` does, then zero each with probability `drop`."""
        return super().mutate(rng, values) * (rng.random(values.shape, np.float32) >= self.drop)


@settings
class Choice:
    """A categorical gene attribute, such as the index of an activation function."""

    options: Count  # number of categories; the values are 0 to options - 1
    replace_rate: Fraction = 0.05  # probability of resampling each value, in a genome that mutates

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Return uniformly sampled categories of the given `shape`, as float32."""
        return rng.integers(self.options, size=shape).astype(np.float32)

    def mutate(self, rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
        """Return `values` with each entry resampled with probability `replace_rate`."""
        return np.where(rng.random(values.shape) < self.replace_rate, self.sample(rng, values.shape), values)

    def average(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the fitter parent's values `a`: categories have no mean."""
        return a

    def compute_distance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return whether the categories `a` and `b` differ."""
        return a != b


@settings
class Auxiliary:
    """An attribute that only an evaluator writes. It is not mutated, and adds nothing to the distance."""

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """Return zeros of the given `shape`."""
        return np.zeros(shape, np.float32)

    def mutate(self, rng: np.random.Generator, values: np.ndarray) -> np.ndarray:
        """Return `values` unchanged."""
        return values

    def average(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return the fitter parent's values `a`."""
        return a

    def compute_distance(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Return zeros shaped like `a`."""
        return np.zeros_like(a)


AttributeDeclarations = tuple[tuple[str, Real | Choice | Auxiliary], ...]


@settings
class Schema:
    """The inputs, outputs and gene attributes of a population's genomes.

    NEAT samples, mutates, crosses and compares every declared attribute alike. Only the agent interprets
    them.
    """

    inputs: Count  # number of input nodes, excluding the bias
    outputs: Count  # number of output nodes
    recurrent: bool = False  # whether mutation may add recurrent links
    link: AttributeDeclarations = (("weight", Real()),)  # (name, attribute) pairs of each link
    node: AttributeDeclarations = ()  # (name, attribute) pairs of each node
    shared: AttributeDeclarations = ()  # (name, attribute) pairs of the whole genome

    allows_links_from_outputs = True  # whether an output node may be the source of a link

    @property
    def sensors(self) -> int:
        """The number of nodes without incoming links: the inputs and the bias."""
        return self.inputs + 1

    def list_attributes(self, genomes: Genome) -> list[tuple[Attributes, str, Real | Choice | Auxiliary]]:
        """Return (the dict of `genomes` that holds it, name, attribute) for each declared attribute."""
        groups = (genomes.link, self.link), (genomes.node, self.node), (genomes.shared, self.shared)
        return [(values, *declaration) for values, declarations in groups for declaration in declarations]

    def get_capacity(self, node_count: int, link_count: int, /) -> tuple[int, int]:
        """Return the numbers of node and link slots for a genome with `node_count` and `link_count` genes.

        The spare capacity grows by doubling, because every new array shape must be compiled.
        """
        minimal = np.array([self.sensors + self.outputs, self.sensors * self.outputs])
        spare = np.array([SPARE_NODE_SLOTS, SPARE_LINK_SLOTS])
        while np.any(minimal + spare < (node_count, link_count)):
            spare *= 2
        return int(minimal[0] + spare[0]), int(minimal[1] + spare[1])

    def create_layered_topology(self, hidden: int = 0) -> "Topology":
        """Return a topology that links every sensor to every output, directly and via `hidden` nodes.

        With `hidden=0`, this is NEAT's minimal initial topology.
        """
        sensors, first_hidden = range(self.sensors), self.sensors + self.outputs
        outputs, hidden_slots = range(self.sensors, first_hidden), range(first_hidden, first_hidden + hidden)
        layers = ((sensors, outputs), (sensors, hidden_slots), (hidden_slots, outputs))
        links = tuple(
            (source, target) for sources, targets in layers for target in targets for source in sources
        )
        return Topology((*sensors, *hidden_slots, *outputs), links)

    def create_genome(self, topology: "Topology") -> Genome:
        """Return a padded genome with the given `topology` and all attributes set to zero."""
        nodes, links = (np.arange(len(genes), dtype=np.int32) for genes in (topology.order, topology.links))
        source, target = np.array(topology.links, np.int32).T
        attributes = [
            {name: np.zeros(shape, np.float32) for name, _ in declarations}
            for declarations, shape in ((self.node, nodes.shape), (self.link, links.shape), (self.shared, ()))
        ]
        unpadded = Genome(
            nodes, np.argsort(topology.order).astype(np.int32), links, source, target, links >= 0, *attributes
        )
        # A dense topology needs many link slots, but spare node slots would only slow its evaluation.
        return pad_genomes(
            unpadded, self.get_capacity(len(nodes), 0)[0], self.get_capacity(len(nodes), len(links))[1]
        )


@settings
class Topology:
    """The nodes and links of a network, without weights. Nodes are identified by their slots."""

    order: tuple[int, ...]  # node slots in evaluation order
    links: tuple[tuple[int, int], ...]  # (source, target) slots of each link


def get_topology(genome: Genome) -> Topology:
    """Return the topology of one `genome`, without its disabled links."""
    order = np.argsort(genome.eval_index)[: np.sum(genome.node_id != EMPTY_ID)]
    endpoints = genome.source[genome.enabled].tolist(), genome.target[genome.enabled].tolist()
    return Topology(tuple(order.tolist()), tuple(zip(*endpoints, strict=True)))


def get_network_size(schema: Schema, genomes: Genome) -> tuple[Any, Any]:
    """Return the numbers of hidden nodes and of enabled links of one or many `genomes` of `schema`."""
    node_count = (genomes.node_id != EMPTY_ID).sum(axis=-1)
    return node_count - schema.sensors - schema.outputs, genomes.enabled.sum(axis=-1)


def pad_genomes(genomes: Genome, node_capacity: int, link_capacity: int) -> Genome:
    """Return `genomes` padded to `node_capacity` node slots and `link_capacity` link slots."""

    def pad(x: np.ndarray, width: int, value: int = 0) -> np.ndarray:
        return np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, width - x.shape[-1])], constant_values=value)

    slots = np.arange(node_capacity, dtype=np.int32)
    return genomes._replace(
        node_id=pad(genomes.node_id, node_capacity, EMPTY_ID),
        eval_index=np.where(
            slots < genomes.eval_index.shape[-1], pad(genomes.eval_index, node_capacity), slots
        ),
        innovation=pad(genomes.innovation, link_capacity, EMPTY_ID),
        source=pad(genomes.source, link_capacity),
        target=pad(genomes.target, link_capacity),
        enabled=pad(genomes.enabled, link_capacity),
        node={name: pad(x, node_capacity) for name, x in genomes.node.items()},
        link={name: pad(x, link_capacity) for name, x in genomes.link.items()},
    )
