"""Hebbian plasticity: weights that change during an episode (Section 12.3).

A rule is a function `rule(genes, w, pre, post)` that returns the update Δw of one synapse, given its evolved
genes, its weight, and its presynaptic and postsynaptic activations. An elementwise rule also applies to a
whole layer: `w` has shape (post_size, pre_size), `pre` is a row, `post` is a column, and each gene is a
scalar or has the shape of `w`.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Actions, PyTree, TimeStep
from nelib.core.compatibility import check_input_count
from nelib.core.settings import (
    Count,
    Finite,
    Fraction,
    LayerWidths,
    NonNegative,
    Positive,
    require_one_of,
    settings,
    storable,
)

PlasticityRule = Callable[[PyTree, Array, Array, Array], Array]


@storable
def abcd(genes: PyTree, w: Array, pre: Array, post: Array) -> Array:
    """Return Δw = η (A `pre` `post` + B `pre` + C `post` + D), Equation 12.34.

    `genes` is (η, A, B, C, D). The rule does not depend on the weight `w`.
    """
    eta, a, b, c, d = genes
    return eta * ((a * pre + c) * post + b * pre + d)


@storable
def constant_term_rule(genes: PyTree, w: Array, pre: Array, post: Array) -> Array:
    """Return Δw = η D for `genes` = (η, A, B, C, D): an ablation that ignores `w`, `pre` and `post`."""
    return genes[0] * genes[4]


@settings
class Plasticity:
    """A plasticity rule, with the weight decay and clipping that keep Hebbian learning from diverging."""

    rule: PlasticityRule = abcd  # (genes, w, pre, post) -> Δw
    update_scale: NonNegative = 1.0  # a factor on every update, decay included
    decay: Fraction = 0.0  # the fraction of a weight that is subtracted in each step
    limit: Positive = 1.0  # weights are clipped to [-limit, limit]
    freeze_step: NonNegative = 1e9  # the number of steps after which the weights stop changing

    def __call__(
        self, genes: PyTree, w: Array, pre: Array, post: Array, step_count: Array, gate: Array | float = 1.0
    ) -> Array:
        """Return the weights `w` after one update by `rule(genes, w, pre, post)`.

        `step_count` is the number of earlier steps in the episode. `gate` scales the update: 0 suppresses it,
        and a negative value reverses it.
        """
        update = self.rule(genes, w, pre, post) - self.decay * w
        w = w + (step_count < self.freeze_step) * self.update_scale * gate * update
        return jnp.clip(w, -self.limit, self.limit)


def freeze_weights(agent: Any, freeze_step: float) -> Any:
    """Return a copy of the plastic `agent` whose weights stop changing after `freeze_step` steps."""
    return replace(agent, plasticity=replace(agent.plasticity, freeze_step=freeze_step))


class SynapseState(NamedTuple):
    """The memory of a layered plastic network."""

    w: list[Array]  # the current weights of each layer, shape (post_size, pre_size)
    step_count: Array  # steps since the episode began


@settings
class Hebbian:
    """An agent of tanh layers without biases, with evolved rule coefficients for every synapse.

    This is the network of Najarro and Risi (2020; Section 12.3.1). Its genome is a flattened matrix with a
    column per synapse: a row per coefficient and then, if they are inherited, a row of initial weights.
    """

    inputs: Count  # the size of an observation
    hidden: LayerWidths  # the width of each hidden layer
    actions: Actions  # the task's action space
    plasticity: Plasticity = Plasticity()  # the rule and its bounds
    coefficients: Count = 5  # genes per synapse that the rule receives; the first is the learning rate η
    init_std: NonNegative = 0.1  # the standard deviation of the initial genome
    eta: Finite = 0.0  # the initial genome's mean η. While η is near 0, A to D have no effect
    # The weights at the start of an episode: "random" is uniform in [-0.1, 0.1]; "inherited" is evolved.
    weight_init: Annotated[str, require_one_of("random", "inherited")] = "random"

    @property
    def layer_shapes(self) -> list[tuple[int, int]]:
        """The shape (post_size, pre_size) of each weight matrix."""
        return [(m, n) for n, m in pairwise((self.inputs, *self.hidden, self.actions.size))]

    @property
    def synapse_count(self) -> int:
        """The number of weights in all layers."""
        return sum(m * n for m, n in self.layer_shapes)

    @property
    def has_heritable_weights(self) -> bool:
        """Whether the genome holds the initial weights."""
        return self.weight_init == "inherited"

    def split_layers(self, values: Array) -> list[Array]:
        """Split `values`, shape (synapse_count,), into a matrix (post_size, pre_size) per layer."""
        parts = jnp.split(values, np.cumsum([m * n for m, n in self.layer_shapes])[:-1])
        return list(map(jnp.reshape, parts, self.layer_shapes))

    def check_spaces(self, inputs: int, actions: Actions) -> None:
        """Raise NelibError unless the task's `inputs` match. `actions` is compared by the caller."""
        check_input_count(self, self.inputs, inputs)

    def init(self, key: Array) -> Array:
        """Return an initial genome, sampled with `key`."""
        shape = (self.coefficients + self.has_heritable_weights, self.synapse_count)
        return (self.init_std * jax.random.normal(key, shape)).at[0].add(self.eta).ravel()

    def develop(self, genome: Array) -> tuple[list[tuple[Array, ...]], list[Array]]:
        """Return the coefficient matrices of each layer, and the last row of `genome` as weight matrices."""
        rows = [self.split_layers(row) for row in genome.reshape(-1, self.synapse_count)]
        return list(zip(*rows[: self.coefficients], strict=True)), rows[-1]

    def start(self, key: Array, params: PyTree) -> SynapseState:
        """Return the initial weights: those in `params` if they are inherited, or a sample from `key`."""
        sample = self.split_layers(jax.random.uniform(key, (self.synapse_count,), minval=-0.1, maxval=0.1))
        return SynapseState(params[1] if self.has_heritable_weights else sample, jnp.int32(0))

    def step(self, params: PyTree, memory: SynapseState, timestep: TimeStep) -> tuple[SynapseState, Array]:
        """Return the updated weights and the action, from one forward pass with the weights in `memory`.

        `params` holds the rule coefficients. Only the observation in `timestep` is used, not its reward.
        """
        pre, weights = timestep.observation, []
        for genes, w in zip(params[0], memory.w, strict=True):
            preactivation = jnp.sum(w * pre, axis=1)
            post = jnp.tanh(preactivation)
            weights.append(self.plasticity(genes, w, pre[None, :], post[:, None], memory.step_count))
            pre = post
        return SynapseState(weights, memory.step_count + 1), self.actions.greedy(preactivation)

    def encode_learned_weights(self, genome: Array, memory: SynapseState) -> Array:
        """Return the coefficients of `genome`, followed by the weights in `memory` as the initial weights."""
        return jnp.concatenate([genome[: self.coefficients * self.synapse_count], *map(jnp.ravel, memory.w)])
