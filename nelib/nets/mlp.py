"""A multilayer perceptron and its affine layers. It holds no weights: those are passed in as `params`."""

from itertools import pairwise
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core.device import is_on_cpu
from nelib.core.settings import Count, LayerWidths, require_one_of, settings

ACTIVATIONS = {"tanh": jnp.tanh, "relu": jax.nn.relu}
Activation = Annotated[str, require_one_of(*ACTIVATIONS)]


class Layer(NamedTuple):
    """The parameters of an affine layer."""

    w: Array  # (inputs, outputs) the weights
    b: Array  # (outputs,) the biases


def apply_affine(layer: Layer, x: Array) -> Array:
    """Return `x` @ w + b for the parameters in `layer`, and `x` of shape (..., inputs)."""
    w, b = layer
    inputs, outputs = w.shape
    # For one input vector and a small matrix, explicit sums are faster than a matrix product.
    if x.ndim == 1 and inputs <= (8 if is_on_cpu() else 32):  # a GPU fuses these sums with the activation
        return sum((x[i] * w[i] for i in range(inputs)), start=b)
    if x.ndim == 1 and outputs == 1 and inputs <= 32:
        return jnp.sum(x * w[:, 0]) + b
    return x @ w + b


def init_layers(key: Array, shapes: list[tuple[int, int]]) -> list[Layer]:
    """Return a layer for each (inputs, outputs) in `shapes`, with weights of variance 1 / inputs from `key`.

    The last layer's weights are ten times smaller, so that an initial policy favours no action.
    """
    sizes = [n * m for n, m in shapes]
    noise = jax.random.normal(key, (sum(sizes),))  # one sample compiles faster than one per layer
    layers = []
    for i, (n, m) in enumerate(shapes):
        scale = (0.1 if i == len(shapes) - 1 else 1.0) / n**0.5
        layers.append(Layer(scale * noise[sum(sizes[:i]) :][: n * m].reshape(n, m), jnp.zeros(m)))
    return layers


@settings
class MLP:
    """A multilayer perceptron. With `hidden=()` it is a linear map."""

    inputs: Count  # the size of the input vector
    hidden: LayerWidths  # the width of each hidden layer
    outputs: Count  # the size of the output layer, which is linear
    activation: Activation = "tanh"  # of the hidden layers: "tanh" or "relu"

    def init(self, key: Array) -> list[Layer]:
        """Return initial layers, sampled with `key`."""
        return init_layers(key, list(pairwise((self.inputs, *self.hidden, self.outputs))))

    def __call__(self, params: list[Layer], x: Array) -> Array:
        """Return the outputs (..., outputs) of the layers `params` for `x` (..., inputs)."""
        for layer in params[:-1]:
            x = ACTIVATIONS[self.activation](apply_affine(layer, x))
        return apply_affine(params[-1], x)

    def init_hidden(self) -> None:
        """Return None: a feed-forward network has no hidden state."""
        return

    def step(self, params: list[Layer], hidden: None, x: Array) -> tuple[None, Array]:
        """Return None, because `hidden` is unused, and the outputs of the layers `params` for `x`."""
        return None, self(params, x)
