"""Hand-coded and random NEAT genomes for tests. A hand-coded one shows that an agent can solve its task."""

import jax

from nelib.core.genome import Topology
from nelib.search import NEAT


def create_genome_from_links(schema, names, links, activations=()):
    """Return a genome with the nodes `names`, by slot, and the weights `links`, by (source, target)."""
    slots, first_hidden = list(range(len(names))), schema.sensors + schema.outputs
    order = slots[: schema.sensors] + slots[first_hidden:] + slots[schema.sensors : first_hidden]
    genome = schema.create_genome(
        Topology(tuple(order), tuple((names.index(a), names.index(b)) for a, b in links))
    )
    genome.link["weight"][: len(links)] = list(links.values())
    for slot, activation in enumerate(activations, start=first_hidden):
        genome.node["activation"][slot] = activation
    return genome


def sample_genomes(schema, seed, population=12, hidden=5):
    """Return `population` random genomes with up to `hidden` hidden nodes, made by NEAT's mutations."""
    search, key = NEAT(schema, population, initial_hidden_nodes=hidden), jax.random.PRNGKey(seed)
    return search.ask(key, search.init(key, schema.create_genome(schema.create_layered_topology())))
