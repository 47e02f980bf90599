"""Feed-forward NEAT networks that are evaluated on many inputs at once (Sections 12.3.3 and 12.3.4).

A CPPN is queried for every synapse, and an ENTM's controller has dozens of outputs. No link leaves an output
node here, so all outputs can be computed together, which `Graph` cannot assume.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from nelib.core import Genome, Schema, get_network_size
from nelib.core.settings import Count, settings
from nelib.core.trig import sin_cos
from nelib.nets.graph import ACTIVATION_FUNCTIONS, Graph

_FAST_ACTIVATIONS = ACTIVATION_FUNCTIONS | {"sine": lambda x: sin_cos(x)[0]}


@settings
class FeedForwardSchema(Schema):
    """The schema of a NEAT genome in which no link leaves an output node."""

    hidden_capacity: Count = 2  # initial slots for hidden nodes; doubled when full, which recompiles

    allows_links_from_outputs = False

    def get_capacity(self, node_count: int, link_count: int) -> tuple[int, int]:
        """Return the numbers of node and link slots for genomes of `node_count` nodes and `link_count` links.

        The link slots cover every feed-forward link, so array shapes change only when the node slots do.
        """
        hidden = self.hidden_capacity
        while self.sensors + self.outputs + hidden < node_count:
            hidden *= 2
        possible_links = self.sensors * self.outputs + hidden * (self.sensors + self.outputs + hidden // 2)
        return self.sensors + self.outputs + hidden, max(link_count, possible_links)


class FeedForwardParams(NamedTuple):
    """A decoded genome. For a population, every array has an additional last axis."""

    hidden_weights: Array  # (slots, sensors + slots): weights into the hidden nodes, in evaluation order
    activation: Array  # (slots,): index of each hidden node's activation function
    output_weights: Array  # (outputs, sensors + slots): weights into the output nodes
    hidden_count: Array  # number of slots in use


@settings
class FeedForwardGraph:
    """A feed-forward NEAT network whose inputs broadcast. It serves as a CPPN and as an ENTM's controller."""

    graph: Graph  # the equivalent network for one input vector; its schema is a FeedForwardSchema

    @property
    def schema(self) -> Schema:
        """The inputs, outputs and gene attributes of the genome."""
        return self.graph.schema

    def create_minimal_genome(self) -> Genome:
        """Return a genome without hidden nodes, in which every input is linked to every output."""
        return self.schema.create_genome(self.schema.create_layered_topology())

    def develop(self, genome: Genome) -> FeedForwardParams:
        """Decode `genome` into dense weight matrices for the hidden and the output nodes."""
        n, slot = self.schema.outputs, jnp.arange(len(genome.eval_index)) - self.schema.sensors
        # Move the n outputs to the end of the evaluation order, after the unused slots too.
        order = genome.eval_index + len(slot) * ((slot >= 0) & (slot < n))
        reordered = genome._replace(eval_index=jnp.sum(order[:, None] > order, axis=1))
        w, activation, _ = self.graph.develop(reordered)
        hidden_count = get_network_size(self.schema, genome)[0]
        return FeedForwardParams(w[:-n, :-n], activation[:-n], w[-n:, :-n], hidden_count)

    def ask(self, params: FeedForwardParams, inputs: Sequence[ArrayLike]) -> Array:
        """Query the network, and return its outputs, shape (outputs, *broadcast shape of the inputs).

        Args:
            params: The result of `develop`. If it has a last axis for a population, the inputs share it.
            inputs: One scalar or array for each input node. They must broadcast together.
        """
        sensors = [*inputs, self.graph.bias]
        functions = [_FAST_ACTIVATIONS[name] for name in self.graph.activations]
        shape = jnp.broadcast_shapes(*map(jnp.shape, inputs), params.hidden_count.shape)

        def sum_inputs(w: Array, hidden: Array) -> Array:
            terms = [w[k] * x for k, x in enumerate([*sensors, *hidden])]
            return sum(terms[1:], terms[0])

        def evaluate_node(i: Array, hidden: Array) -> Array:
            x = sum_inputs(params.hidden_weights[i], hidden)
            options = jnp.broadcast_arrays(params.activation[i], *(f(x) for f in functions))
            return hidden.at[i].set(jax.lax.select_n(*options))

        zeros = jnp.zeros((len(params.hidden_weights), *shape))
        hidden = jax.lax.fori_loop(0, params.hidden_count.max(), evaluate_node, zeros)
        query_axes = range(2, 2 + len(shape) - params.hidden_count.ndim)
        w = jnp.expand_dims(params.output_weights.swapaxes(0, 1), query_axes)
        return functions[0](sum_inputs(w, hidden))
