"""The actor and critic networks of ERL (Khadka and Tumer 2018), which use layer normalisation."""

from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import NelibError
from nelib.core.settings import Count, LayerWidths, settings
from nelib.nets.mlp import Layer, apply_affine, init_layers


class NormedParams(NamedTuple):
    """The parameters of a network with layer normalisation."""

    layers: list[Layer]  # weights and biases
    norms: list[tuple[Array, Array]]  # gain and shift of each normalised layer, each (width,)


def layer_norm(norm: tuple[Array, Array], x: Array) -> Array:
    """Standardise `x` along its last axis, then apply the gain and shift in `norm`.

    This keeps a mutation or a large input from saturating all neurons of a layer.
    """
    gain, shift = norm
    centred = x - x.mean(axis=-1, keepdims=True)
    return gain * centred * jax.lax.rsqrt(jnp.mean(centred**2, axis=-1, keepdims=True) + 1e-6) + shift


def _init_norms(widths: tuple[int, ...]) -> list[tuple[Array, Array]]:
    """Return a gain of 1 and a shift of 0 for each layer width in `widths`."""
    return [(jnp.ones(n), jnp.zeros(n)) for n in widths]


@settings
class NormedMLP:
    """An MLP whose hidden layers are affine, then layer-normalised, then tanh. The output is affine."""

    inputs: Count  # input size
    hidden: LayerWidths  # hidden layer widths
    outputs: Count  # output size

    def init(self, key: Array) -> NormedParams:
        """Return randomly initialised parameters."""
        shapes = list(pairwise((self.inputs, *self.hidden, self.outputs)))
        return NormedParams(init_layers(key, shapes), _init_norms(self.hidden))

    def __call__(self, params: NormedParams, x: Array) -> Array:
        """Return the outputs (..., outputs) for the inputs `x` (..., inputs)."""
        for layer, norm in zip(params.layers[:-1], params.norms, strict=True):
            x = jnp.tanh(layer_norm(norm, apply_affine(layer, x)))
        return apply_affine(params.layers[-1], x)

    def init_hidden(self) -> None:
        """Return the initial hidden state, which is None for a feed-forward network."""

    def step(self, params: NormedParams, hidden: None, x: Array) -> tuple[None, Array]:
        """Return the hidden state (None) and the outputs for `x`."""
        return None, self(params, x)


@settings
class TwoBranchCritic(NormedMLP):
    """A critic Q(s, a) with separate first layers for observation and action, joined in the second.

    `inputs` is the size of both together, and `hidden` is (branch width, joint layer width).
    """

    actions: Count  # action size; the action is the last part of the input

    def __post_init__(self) -> None:
        if len(self.hidden) != 2:
            raise NelibError(f"the critic needs two layer widths, such as 200,300, not {self.hidden}")

    def init(self, key: Array) -> NormedParams:
        """Return randomly initialised parameters."""
        branch_width, joint_width = self.hidden
        branches = [(self.inputs - self.actions, branch_width), (self.actions, branch_width)]
        layers = init_layers(key, [*branches, (2 * branch_width, joint_width), (joint_width, self.outputs)])
        return NormedParams(layers, _init_norms((joint_width,)))

    def __call__(self, params: NormedParams, x: Array) -> Array:
        """Return Q for `x` (..., inputs), the observation concatenated with the action."""
        observation_layer, action_layer, joint_layer, output_layer = params.layers
        observation, action = x[..., : -self.actions], x[..., -self.actions :]
        branches = [apply_affine(observation_layer, observation), apply_affine(action_layer, action)]
        joint = apply_affine(joint_layer, jax.nn.elu(jnp.concatenate(branches, axis=-1)))
        return apply_affine(output_layer, jax.nn.elu(layer_norm(params.norms[0], joint)))
