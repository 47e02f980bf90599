"""The optimiser of every gradient-based method: Adam (Kingma and Ba 2015) with gradient clipping."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from nelib.core import FeedForward, NelibError, Network, PyTree

MAX_GRADIENT_NORM = 10.0


class TrainState(NamedTuple):
    """A network's parameters and the state of their optimiser."""

    params: PyTree
    opt_state: optax.OptState  # Adam's update count and moment estimates


def _create_optimizer(learning_rate: Array | float) -> optax.GradientTransformation:
    # On one flat vector, Adam takes a few operations in total instead of a few per layer.
    return optax.flatten(optax.chain(optax.clip_by_global_norm(MAX_GRADIENT_NORM), optax.adam(learning_rate)))


def create_train_state(params: PyTree) -> TrainState:
    """Return a `TrainState` that holds `params` and a new optimiser state."""
    return TrainState(params, _create_optimizer(0.0).init(params))


def apply_gradients(state: TrainState, gradients: PyTree, learning_rate: Array | float) -> TrainState:
    """Return `state` after one Adam step of size `learning_rate` on `gradients`, clipped by their norm."""
    updates, opt_state = _create_optimizer(learning_rate).update(gradients, state.opt_state)
    return TrainState(optax.apply_updates(state.params, updates), opt_state)


def apply_adam_step(
    state: TrainState, compute_loss: Callable[[PyTree], Array], learning_rate: Array | float
) -> TrainState:
    """Return `state` after one Adam step of size `learning_rate` that decreases `compute_loss(params)`."""
    return apply_gradients(state, jax.grad(compute_loss)(state.params), learning_rate)


def decay_learning_rate(learning_rate: float, step_count: Array, half_life: float) -> Array:
    """Return `learning_rate` * 0.5 ** (`step_count` / `half_life`), an exponential decay schedule."""
    # optax branches on `transition_steps` in Python, and `half_life` is traced, so count in half-lives.
    schedule = optax.exponential_decay(learning_rate, transition_steps=1, decay_rate=0.5)
    return jnp.asarray(schedule(step_count / half_life))


def check_feedforward_outputs(network: Network, output_count: int, role: str) -> None:
    """Raise NelibError unless `network` is feed-forward with `output_count` outputs. `role` names it."""
    if not isinstance(network, FeedForward):
        raise NelibError(f"the {role} must be feed-forward; recurrent networks can be evolved instead")
    if network.outputs != output_count:
        raise NelibError(f"the {role} has {network.outputs} outputs, but needs {output_count}")
