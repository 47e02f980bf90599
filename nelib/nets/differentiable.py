"""Differentiable baselines for the ENTM (Section 12.3.4): an LSTM and the neural Turing machine."""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.nn import sigmoid, softmax, softplus

from nelib.core.settings import Count, Size, settings
from nelib.nets.mlp import Layer, apply_affine, init_layers


@settings
class LSTM:
    """One long short-term memory layer, followed by a linear output layer."""

    inputs: Count  # size of the input vector
    outputs: Count  # size of the output vector
    units: Annotated[Count, Size.LAYER_WIDTH] = 64  # number of LSTM cells

    def init(self, key: Array) -> list[Layer]:
        """Return the gate layer and the output layer, with random weights sampled with `key`."""
        return init_layers(key, [(self.inputs + self.units, 4 * self.units), (self.units, self.outputs)])

    def init_hidden(self) -> tuple[Array, Array]:
        """Return the initial cell state c and hidden state h: zeros of shape (units,)."""
        return jnp.zeros(self.units), jnp.zeros(self.units)

    def step(self, params: list[Layer], hidden: tuple[Array, Array], x: Array) -> tuple[tuple, Array]:
        """Return the next `hidden` state (c, h) and the output, for the weights `params` and input `x`."""
        preactivations = apply_affine(params[0], jnp.append(x, hidden[1]))
        candidate, input_gate, forget_gate, output_gate = jnp.split(preactivations, 4)
        # The forget gate's bias of 1 makes an untrained cell retain most of its state.
        c = sigmoid(forget_gate + 1) * hidden[0] + sigmoid(input_gate) * jnp.tanh(candidate)
        h = sigmoid(output_gate) * jnp.tanh(c)
        return (c, h), apply_affine(params[1], h)


def address_memory(memory: Array, previous: Array, head_outputs: Array) -> Array:
    """Return an NTM head's attention weights w, shape (rows,), which sum to 1 (Graves et al. 2014).

    The stages are content addressing, interpolation, circular shift and sharpening.

    Args:
        memory: The memory matrix, shape (M, rows).
        previous: The head's attention weights at the previous step, shape (rows,).
        head_outputs: The key (M values), then the unsquashed key strength β, interpolation gate,
            sharpening γ and three shift weights.
    """
    key, (beta, gate, gamma), shifts = head_outputs[:-6], head_outputs[-6:-3], softmax(head_outputs[-3:])
    cosine = jnp.sum(key[:, None] * memory, axis=0) / jnp.sqrt(
        (jnp.sum(memory**2, axis=0) + 1e-6) * (jnp.sum(key**2) + 1e-6)
    )
    w = sigmoid(gate) * softmax(softplus(beta) * cosine) + sigmoid(-gate) * previous
    w = shifts[0] * jnp.roll(w, -1) + shifts[1] * w + shifts[2] * jnp.roll(w, 1)
    return softmax((1 + softplus(gamma)) * jnp.log(w + 1e-12))


class NTMState(NamedTuple):
    """The hidden state of a neural Turing machine."""

    memory: Array  # (M, rows)
    write_weights: Array  # (rows,): attention of the write head
    read_weights: Array  # (rows,): attention of the read head
    read_vector: Array  # (M,): the last read, which the controller receives at the next step


@settings
class NTM:
    """The neural Turing machine of Graves et al. (2014), with a feed-forward controller.

    One write head and one read head attend to every row at every step. No weight depends on `rows`, so a
    trained NTM can be given a larger memory.
    """

    inputs: Count  # size of the input vector
    outputs: Count  # size of the output vector
    units: Annotated[Count, Size.LAYER_WIDTH] = 64  # hidden neurons of the controller
    width: Annotated[Count, Size.LAYER_WIDTH] = 12  # M, the size of a memory row
    rows: Count = 128  # number of memory rows; shifts wrap around

    def init(self, key: Array) -> list[Layer]:
        """Return the hidden, memory-control and output layers, with random weights sampled with `key`."""
        control_size = 2 * (self.width + 6) + 2 * self.width  # two heads, and the erase and add vectors
        return init_layers(
            key,
            [
                (self.inputs + self.width, self.units),
                (self.units, control_size),
                (self.units + self.width, self.outputs),
            ],
        )

    def init_hidden(self) -> NTMState:
        """Return a memory of nearly zero values, with both heads on row 0."""
        weights = jax.nn.one_hot(0, self.rows)
        return NTMState(jnp.full((self.width, self.rows), 1e-6), weights, weights, jnp.zeros(self.width))

    def step(self, params: list[Layer], hidden: NTMState, x: Array) -> tuple[NTMState, Array]:
        """Return the next `hidden` state and the output, for the weights `params` and input `x`."""
        h = jnp.tanh(apply_affine(params[0], jnp.append(x, hidden.read_vector)))
        controls = apply_affine(params[1], h)
        erase, add = controls[: 2 * self.width].reshape(2, -1, 1)
        write_weights, read_weights = jax.vmap(address_memory, (None, 0, 0))(
            hidden.memory,
            jnp.stack([hidden.write_weights, hidden.read_weights]),
            controls[2 * self.width :].reshape(2, -1),
        )
        read_vector = jnp.sum(hidden.memory * read_weights, axis=1)
        memory = hidden.memory * (1 - write_weights * sigmoid(erase)) + write_weights * jnp.tanh(add)
        output = apply_affine(params[2], jnp.append(h, read_vector))
        return NTMState(memory, write_weights, read_weights, read_vector), output
