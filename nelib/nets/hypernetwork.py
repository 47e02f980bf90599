"""A hypernetwork: an indirect encoding that generates the weights of a larger network (Section 12.4)."""

from collections.abc import Callable
from itertools import pairwise
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core.settings import Count, Size, settings, storable
from nelib.nets.mlp import MLP, Layer
from nelib.nets.policy import Policy, unflatten_genome


class LayerGenes(NamedTuple):
    """The genes of one layer."""

    z: Array  # (outputs, embedding_size) the embedding of each neuron
    decoder: Array  # (embedding_size, inputs) maps an embedding to that neuron's incoming weights
    b: Array  # (outputs,) the biases


@storable
def decode_weight_matrix(z: Array, decoder: Array) -> Array:
    """Return the weight matrix (inputs, outputs) whose column j is tanh(`z`[j]) @ `decoder`."""
    return (jnp.tanh(z) @ decoder).T


@settings
class HypernetworkPolicy(Policy):
    """A `Policy` whose genome holds an embedding per neuron and a decoder per layer, in place of weights."""

    network: MLP  # the network whose weights are generated
    embedding_size: Annotated[Count, Size.LAYER_WIDTH] = 4  # genes per neuron, besides its bias
    decode: Callable[[Array, Array], Array] = decode_weight_matrix  # (z, decoder) -> a layer's weights

    def _init_layer_genes(self, key: Array) -> list[LayerGenes]:
        sizes, layers = (self.network.inputs, *self.network.hidden, self.network.outputs), []
        for layer_key, (n, m) in zip(jax.random.split(key, len(sizes) - 1), pairwise(sizes), strict=True):
            z, decoder = jnp.split(jax.random.normal(layer_key, (m + n, self.embedding_size)), [m])
            layers.append(LayerGenes(z, decoder.T / (n * self.embedding_size) ** 0.5, jnp.zeros(m)))
        return layers

    def init(self, key: Array) -> Array:
        """Return an initial genome, shape (genes,), sampled with `key`."""
        return self.encode(self._init_layer_genes(key))

    def develop(self, genome: Array) -> list[Layer]:
        """Return the network's layers, generated from the embeddings and decoders in `genome`."""
        layers = unflatten_genome(self._init_layer_genes, genome)
        return [Layer(self.decode(z, decoder), b) for z, decoder, b in layers]
