"""An Elman recurrent network. It holds no weights: those are passed in as `params`."""

from itertools import pairwise

import jax.numpy as jnp
from jax import Array

from nelib.core import NelibError
from nelib.core.settings import Count, LayerWidths, settings
from nelib.nets.mlp import ACTIVATIONS, Activation, Layer, apply_affine, init_layers


@settings
class RNN:
    """An Elman network: each hidden layer also receives its own activations from the previous step."""

    inputs: Count  # the size of the input vector
    hidden: LayerWidths  # the width of each hidden layer
    outputs: Count  # the size of the output layer, which is linear
    activation: Activation = "tanh"  # of the hidden layers: "tanh" or "relu"

    def __post_init__(self) -> None:
        if not self.hidden:
            raise NelibError("hidden=() is invalid: a recurrent network needs at least one hidden layer")

    def init(self, key: Array) -> list[Layer]:
        """Return initial layers, sampled with `key`."""
        shapes = [(n + m, m) for n, m in pairwise((self.inputs, *self.hidden))]
        return init_layers(key, [*shapes, (self.hidden[-1], self.outputs)])

    def init_hidden(self) -> list[Array]:
        """Return the initial hidden state: zeros for each hidden layer."""
        return [jnp.zeros(n) for n in self.hidden]

    def step(self, params: list[Layer], hidden: list[Array], x: Array) -> tuple[list[Array], Array]:
        """Return the next `hidden` state and the outputs of the layers `params` for `x` (inputs,)."""
        activations = []
        for layer, h in zip(params[:-1], hidden, strict=True):
            x = ACTIVATIONS[self.activation](apply_affine(layer, jnp.concatenate([x, h])))
            activations.append(x)
        return activations, apply_affine(params[-1], x)
