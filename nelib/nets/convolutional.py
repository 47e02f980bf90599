"""Convolutional networks for MNIST and for games played from pixels (Section 12.4).

Like the other networks, they take their input as one flat vector.
"""

import itertools
from math import prod

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import NelibError
from nelib.core.settings import Count, LayerWidths, settings
from nelib.nets.mlp import Layer, init_layers


def convolve_and_pool(layer: Layer, x: Array) -> Array:
    """Apply the 5 x 5 convolution `layer`, ReLU and 2 x 2 max-pooling to `x` (batch, side, side, channels).

    The result has shape (batch, side / 2, side / 2, filters). The four outputs that a pool compares depend
    on one 6 x 6 window. So each window is extracted once and multiplied by four shifted copies of the
    filters in one matrix product, which is 3 times as fast on a CPU.
    """
    (batch_size, _, _, channels), half = x.shape, x.shape[1] // 2
    x = jnp.pad(x, ((0, 0), (2, 2), (2, 2), (0, 0))).reshape(batch_size, half + 2, 2, half + 2, 2 * channels)
    windows = [x[:, i // 2 : i // 2 + half, i % 2, j : j + half] for i in range(6) for j in range(3)]
    w = layer.w.reshape(5, 5, channels, -1)
    shifted = [jnp.pad(w, ((i, 1 - i), (j, 1 - j), (0, 0), (0, 0))) for i in (0, 1) for j in (0, 1)]
    y = jnp.concatenate(windows, axis=-1) @ jnp.concatenate(shifted, axis=-1).reshape(36 * channels, -1)
    a, b, c, d = jnp.split(y, 4, axis=-1)
    return jax.nn.relu(jnp.maximum(jnp.maximum(a, b), jnp.maximum(c, d)) + layer.b)


@settings
class DigitNet:
    """The lecture's MNIST network: convolutions of 8 and 16 filters and a dense layer, 11,274 parameters."""

    inputs, outputs = 784, 10

    def init(self, key: Array) -> list[Layer]:
        """Return the three layers, with random weights sampled with `key`."""
        return init_layers(key, [(25, 8), (25 * 8, 16), (7 * 7 * 16, 10)])

    def __call__(self, params: list[Layer], x: Array) -> Array:
        """Return the logits (..., 10) for the layers `params` and pixels `x` (..., 784) from 0 to 255."""
        y = ((x / 255 - 0.1307) / 0.3081).reshape(-1, 28, 28, 1)  # MNIST's mean and standard deviation
        y = convolve_and_pool(params[1], convolve_and_pool(params[0], y))
        return y.reshape(*x.shape[:-1], 784) @ params[2].w + params[2].b

    def init_hidden(self) -> None:
        """Return None, because the network has no hidden state."""

    def step(self, params: list[Layer], hidden: None, x: Array) -> tuple[None, Array]:
        """Return None for `hidden`, and the logits for the layers `params` and pixels `x`."""
        return None, self(params, x)


@settings
class PixelNet:
    """Convolutions followed by dense layers, with ReLU.

    The defaults give the network of Deep GA (Such et al. 2017), which has 4 million parameters on Atari.
    """

    shape: tuple[int, ...]  # height, width and channels of the image
    outputs: Count  # size of the output vector
    filters: LayerWidths = (32, 64, 64)  # output channels of each convolution
    kernels: LayerWidths = (8, 4, 3)  # kernel size of each convolution
    strides: LayerWidths = (4, 2, 1)  # stride of each convolution
    hidden: LayerWidths = (512,)  # sizes of the dense hidden layers

    def __post_init__(self) -> None:
        if not len(self.filters) == len(self.kernels) == len(self.strides):
            raise NelibError(
                f"filters={self.filters}, kernels={self.kernels} and strides={self.strides} "
                "must have equal lengths, with one entry per convolution"
            )

    @property
    def inputs(self) -> int:
        """The size of the flattened image."""
        return prod(self.shape)

    def init(self, key: Array) -> list[Layer]:
        """Return the convolutional and then the dense layers, with random weights sampled with `key`."""
        (height, width, channels), shapes = self.shape, []
        for filters, kernel, stride in zip(self.filters, self.kernels, self.strides, strict=True):
            shapes.append((kernel * kernel * channels, filters))
            height, width, channels = -(-height // stride), -(-width // stride), filters
        widths = (height * width * channels, *self.hidden, self.outputs)
        return init_layers(key, [*shapes, *itertools.pairwise(widths)])

    def apply_layer(self, index: int, layer: Layer, x: Array) -> Array:
        """Return the pre-activations of `layer`, which is the network's layer `index`, for the batch `x`."""
        if index >= len(self.filters):
            return x.reshape(len(x), -1) @ layer.w + layer.b
        w = layer.w.reshape(self.kernels[index], self.kernels[index], x.shape[-1], -1)
        strides, layout = (self.strides[index],) * 2, ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(x, w, strides, "SAME", dimension_numbers=layout) + layer.b

    def __call__(self, params: list[Layer], x: Array) -> Array:
        """Return the outputs (..., outputs) for the layers `params` and flat images `x` (..., inputs)."""
        y = x.reshape(-1, *self.shape)
        for index, layer in enumerate(params):
            y = self.apply_layer(index, layer, jax.nn.relu(y) if index else y)
        return y.reshape(*x.shape[:-1], self.outputs)

    def init_hidden(self) -> None:
        """Return None, because the network has no hidden state."""

    def step(self, params: list[Layer], hidden: None, x: Array) -> tuple[None, Array]:
        """Return None for `hidden`, and the outputs for the layers `params` and flat image `x`."""
        return None, self(params, x)
