"""A policy network as an agent, with a direct encoding: the genome is the vector of its weights."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from nelib.core import Actions, NelibError, Network, PyTree, TimeStep
from nelib.core.compatibility import check_input_count
from nelib.core.settings import settings


def unflatten_genome(init: Callable[[Array], PyTree], genome: Array) -> PyTree:
    """Return the vector `genome` as a pytree with the structure and shapes of `init(key)`."""
    shapes = jax.eval_shape(lambda: init(jax.random.key(0)))
    return ravel_pytree(jax.tree.map(jnp.zeros_like, shapes))[1](genome)


class PolicyState(NamedTuple):
    """The memory of a `Policy`."""

    hidden: PyTree  # the hidden state of a recurrent network, and otherwise None
    key: Array | None  # the PRNG key of a stochastic policy, and otherwise None


@settings
class Policy:
    """An agent that maps observations to actions with a network whose weights are its genome."""

    network: Network  # maps an observation to logits, or to a mean and optionally log σ per action
    actions: Actions  # the task's action space
    stochastic: bool = False  # sample each action from the outputs; if False, take the greedy one

    def __post_init__(self) -> None:
        # A deterministic policy may have unused outputs for σ, as one trained by policy gradient does.
        expected = self.actions.stochastic_size if self.stochastic else self.actions.size
        if self.network.outputs not in (expected, self.actions.stochastic_size):
            raise NelibError(
                f"the network has {self.network.outputs} outputs, but these actions need {expected}"
            )

    def check_spaces(self, inputs: int, actions: Actions) -> None:
        """Raise NelibError unless the task's `inputs` match. `actions` is compared by the caller."""
        check_input_count(self, self.network.inputs, inputs)

    def init(self, key: Array) -> Array:
        """Return an initial genome, shape (genes,), sampled with `key`."""
        return self.encode(self.network.init(key))

    def encode(self, params: PyTree) -> Array:
        """Return the genome, shape (genes,), that holds the network weights `params`."""
        return ravel_pytree(params)[0]

    def develop(self, genome: Array) -> PyTree:
        """Return the network weights in `genome`. This is the inverse of `encode`."""
        return unflatten_genome(self.network.init, genome)

    def start(self, key: Array, params: PyTree) -> PolicyState:
        """Return the initial hidden state, with `key` for sampling actions. `params` is unused."""
        return PolicyState(self.network.init_hidden(), key if self.stochastic else None)

    def step(self, params: PyTree, memory: PolicyState, timestep: TimeStep) -> tuple[PolicyState, Array]:
        """Return the next `memory` and the action, for the weights `params` and this `timestep`."""
        if timestep.observation.shape != (self.network.inputs,):
            raise NelibError(
                f"the network has {self.network.inputs} inputs, "
                f"but observations have shape {timestep.observation.shape}"
            )
        hidden, outputs = self.network.step(params, memory.hidden, timestep.observation)
        if memory.key is None:
            return PolicyState(hidden, None), self.actions.greedy(outputs)
        key, action_key = jax.random.split(memory.key)
        return PolicyState(hidden, key), self.actions.decode_sample(self.actions.sample(action_key, outputs))
