"""Virtual batch normalisation, which ES needs on pixel inputs (Section 12.4; Salimans et al. 2017).

Most of a game's screen is constant, so a slightly perturbed network tends to choose one action in every
state. Standardising each unit on a fixed reference batch leaves only the part of its input that varies.
"""

from typing import Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import PyTree, Task, TimeStep
from nelib.core.settings import AtLeastTwo, settings
from nelib.nets import PixelNet, Policy
from nelib.nets.mlp import Layer


@runtime_checkable
class HasNoopReset(Protocol):
    """A task whose `reset` takes start-up actions, and that can also reset without them."""

    def reset_with_noops(self, key: Array) -> tuple[PyTree, TimeStep]:
        """Return the initial state and time step for `key`, before any start-up action."""


def collect_reference_batch(task: Task, batch_size: int) -> Array:
    """Return the observations (batch_size, inputs) of `batch_size` random steps in `task`, from seed 0."""
    reset_key, action_key = jax.random.split(jax.random.PRNGKey(0))
    actions = jax.random.randint(action_key, (batch_size,), 0, task.actions.size)
    # Saved champions depend on this batch, so it must not change with the start-up actions of Atari's reset.
    reset = task.reset_with_noops if isinstance(task, HasNoopReset) else task.reset
    return jax.lax.scan(task.step, reset(reset_key)[0], actions)[1].observation


def apply_virtual_batch_norm(network: PixelNet, layers: list[Layer], batch: Array) -> list[Layer]:
    """Return the `layers` of `network`, rescaled to standardise each hidden unit on `batch` (size, inputs).

    On that batch, each pre-activation then has a standard deviation of 1, and its bias as its mean.
    """
    x, normalised = batch.reshape(-1, *network.shape), []
    for index, (w, b) in enumerate(layers[:-1]):
        y = network.apply_layer(index, Layer(w, jnp.zeros_like(b)), x)
        units = y.reshape(-1, len(b))
        mean, std = units.mean(axis=0), jnp.sqrt(units.var(axis=0) + 1e-3)
        normalised.append(Layer(w / std, b - mean / std))  # folded into the layer, so a step costs no more
        x = jax.nn.relu((y - mean) / std + b)
    return [*normalised, layers[-1]]


@settings
class VirtualBatchPolicy(Policy):
    """A `Policy` whose layers are normalised once per individual, on a reference batch that all share.

    It is for discrete `actions`, because the reference batch is collected with random action indices.
    """

    network: PixelNet  # maps pixels to action scores
    task: Task | None = None  # supplies the reference batch; required
    reference: AtLeastTwo = 128  # size of the reference batch

    def develop(self, genome: Array) -> list[Layer]:
        """Return the layers that `genome` encodes, after virtual batch normalisation."""
        assert self.task is not None
        batch = collect_reference_batch(self.task, self.reference)
        return apply_virtual_batch_norm(self.network, super().develop(genome), batch)
