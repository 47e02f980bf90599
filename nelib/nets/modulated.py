"""Neuromodulated plasticity: modulatory neurons gate learning (Soltoggio et al. 2008; Section 12.3.2)."""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import jax.numpy as jnp
from jax import Array

from nelib.core import Actions, Choice, Genome, Real, Schema, TimeStep
from nelib.core.compatibility import check_input_count, check_output_range
from nelib.core.genome import Topology
from nelib.core.settings import Fraction, NonNegativeInt, Size, require_one_of, settings, storable
from nelib.nets.graph import Graph
from nelib.nets.plastic import Plasticity

RULE_COEFFICIENTS = ("eta", "a", "b", "c", "d")
MIN_WEIGHT_MAGNITUDE = 0.1  # a link whose initial weight is smaller than this is absent


@settings
class DenseSchema(Schema):
    """A `Schema` for densely connected networks, with little padding: a spare node adds a row of links."""

    def get_capacity(self, nodes: int, links: int) -> tuple[int, int]:
        """Return the numbers of slots for `nodes` node genes and `links` link genes."""
        nodes += nodes % 2
        return nodes, max(links, (nodes - self.sensors) * nodes)


def create_modulated_schema(
    inputs: int, gene: Real, type_replace_rate: float = 0.01, outputs: int = 1
) -> Schema:
    """Return the NEAT schema of a recurrent `Modulated` network, in which all synapses share one rule.

    Args:
        inputs: The size of an observation.
        gene: How weight genes and rule coefficients are sampled and mutated. They should lie in [-1, 1].
        type_replace_rate: The probability that mutation resamples whether a hidden neuron is modulatory.
        outputs: The number of output neurons.
    """
    return DenseSchema(
        inputs,
        outputs,
        recurrent=True,
        link=(("weight", gene),),
        node=(("modulatory", Choice(2, type_replace_rate)),),
        shared=tuple((name, gene) for name in RULE_COEFFICIENTS),
    )


@storable
def modulation_gate(w: Array, o: Array, modulatory: Array) -> Array:
    """Return one neuron's gate tanh(m / 2), where m is the weighted sum of its modulatory inputs.

    The incoming weights `w`, the presynaptic outputs `o` and the mask `modulatory` have shape (nodes, ...).
    """
    return jnp.tanh(jnp.sum(w * modulatory * o, axis=0) / 2)


class ModulatedParams(NamedTuple):
    """A decoded genome. Nodes are in evaluation order: the inputs, the bias, and then the neurons."""

    w: Array  # (neurons, nodes) the initial weights
    modulatory: Array  # (nodes,) 1 for a modulatory neuron, and otherwise 0
    output: Array  # (nodes,) the number of each output neuron, counted from 1, and otherwise 0
    rule: tuple[Array, ...]  # (η, A, B, C, D)


class ModulatedState(NamedTuple):
    """The memory of a `Modulated` network."""

    w: list[Array]  # each neuron's incoming weights, shape (nodes,)
    o: Array  # (nodes,) each node's output
    gate: list[Array]  # each neuron's gate in the last step
    step_count: Array  # steps since the episode began


@settings
class Modulated:
    """A recurrent NEAT agent in which each neuron's gate, tanh(m / 2), scales the updates of its weights."""

    schema: Schema  # from `create_modulated_schema`
    # "modulated" is the full model. Without modulatory neurons, "fixed" has m = 0 and "plastic" has m = 1.
    kind: Annotated[str, require_one_of("fixed", "plastic", "modulated")] = "modulated"
    hidden_nodes: Annotated[NonNegativeInt, Size.GRAPH_NODES] = 2  # of the initial, fully connected genome
    modulation: Fraction = 1.0  # a factor on m; 0 is the ablation that silences the modulatory neurons
    plasticity: Plasticity = Plasticity(limit=10.0)  # the rule and its bounds
    gate: Callable[[Array, Array, Array], Array] = modulation_gate  # (w, o, modulatory) -> a neuron's gate

    supports_batch_last = True
    has_heritable_weights = True

    def check_spaces(self, inputs: int, actions: Actions) -> None:
        """Raise NelibError unless the task has this many `inputs`, and `actions` within [-1, 1]."""
        check_input_count(self, self.schema.inputs, inputs)
        check_output_range(self, self.schema.outputs, -1, actions)

    def init(self, key: Array) -> Genome:
        """Return a genome with a link from every node to every neuron. `key` is unused."""
        order = self.schema.create_layered_topology(self.hidden_nodes).order
        links = tuple((source, target) for target in order[self.schema.sensors :] for source in order)
        return self.schema.create_genome(Topology(order, links))

    def develop(self, genome: Genome) -> ModulatedParams:
        """Return the initial weights, neuron types and rule coefficients that `genome` encodes."""
        # Cubing maps small genes close to 0, so that evolution can remove links and terms of the rule.
        weight = self.plasticity.limit * genome.link["weight"] ** 3
        w = Graph(self.schema).create_link_matrix(genome, weight * (jnp.abs(weight) >= MIN_WEIGHT_MAGNITUDE))
        slot = jnp.argsort(genome.eval_index)  # of each node, in evaluation order
        number = jnp.maximum(0.0, slot + 1 - self.schema.sensors)  # from 1: outputs, then hidden neurons
        can_modulate = (number > self.schema.outputs) * (self.kind == "modulated")
        return ModulatedParams(
            w=w,
            modulatory=can_modulate * genome.node["modulatory"][slot],
            output=number * (number <= self.schema.outputs),
            rule=(100 * genome.shared["eta"], *(genome.shared[name] ** 3 for name in RULE_COEFFICIENTS[1:])),
        )

    def start(self, key: Array, params: ModulatedParams) -> ModulatedState:
        """Return the initial weights in `params`, with all outputs 0 except the bias. `key` is unused."""
        o = jnp.zeros_like(params.output).at[self.schema.inputs].set(1)
        return ModulatedState(list(params.w), o, list(jnp.zeros(len(params.w))), jnp.int32(0))

    def step(
        self, params: ModulatedParams, memory: ModulatedState, timestep: TimeStep
    ) -> tuple[ModulatedState, Array]:
        """Return the next `memory` and the outputs, for the network `params` and this `timestep`.

        Neurons are evaluated in sequence. Each reads this step's outputs of the earlier neurons, and the
        previous step's outputs of the others.
        """
        standard, o = 1 - params.modulatory, memory.o.at[: self.schema.inputs].set(timestep.observation)
        weights, gates = [], []
        for i, w in enumerate(memory.w):
            post = jnp.tanh(jnp.sum(w * standard * o, axis=0) / 2)
            gate = jnp.full_like(post, jnp.tanh(1 / 2) * (self.kind == "plastic"))
            if self.kind == "modulated":
                gate = self.gate(w, o, self.modulation * params.modulatory)
            is_plastic = (params.w[i] != 0) * standard
            updated_w = self.plasticity(params.rule, w, o, post, memory.step_count, gate * is_plastic)
            weights.append(w if self.kind == "fixed" else updated_w)
            gates.append(gate)
            o = o.at[self.schema.sensors + i].set(post)
        outputs = [jnp.sum((params.output == 1 + k) * o, axis=0) for k in range(self.schema.outputs)]
        return ModulatedState(weights, o, gates, memory.step_count + 1), jnp.stack(outputs)

    def encode_learned_weights(self, genome: Genome, memory: ModulatedState) -> Genome:
        """Return `genome` with the weights in `memory`. A link whose weight is unchanged keeps its gene."""
        order = jnp.asarray(genome.eval_index)
        index = order[genome.target] - self.schema.sensors, order[genome.source]
        learned = jnp.stack(memory.w)[index]
        is_changed = genome.enabled & (learned != self.develop(genome).w[index])
        weight_genes = jnp.where(is_changed, jnp.cbrt(learned / self.plasticity.limit), genome.link["weight"])
        return genome._replace(link=genome.link | {"weight": weight_genes})
