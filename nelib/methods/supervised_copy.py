"""The copy task as supervised learning, with backpropagation through time (Graves et al. 2014)."""

from dataclasses import replace
from typing import Annotated, Any

import jax
import jax.numpy as jnp
from jax import Array
from optax.losses import sigmoid_binary_cross_entropy

from nelib.core import Network, PyTree
from nelib.core.settings import Count, Horizon, Size, settings
from nelib.nets import NTM, Policy
from nelib.run import MultiTaskEpisodes, step_task
from nelib.run.gradient_descent import split_sequentially
from nelib.tasks import Copy, Lengths, Mirrored


def compute_sequence_loss(network: Network, params: PyTree, task: Copy, key: Array) -> Array:
    """Return the cross-entropy of `network` with `params` on one sequence of `task`, sampled with `key`.

    It is the mean over the bits, summed over the steps of the recall phase.
    """

    def step(carry: PyTree, _: None) -> tuple[PyTree, Array]:
        state, timestep, memory = carry
        memory, outputs = network.step(params, memory, timestep.observation)
        target, mask = task.get_target(state)
        # A policy scales tanh(y) to the action range [0, 1], which equals sigmoid(2y).
        loss = mask * sigmoid_binary_cross_entropy(2 * outputs, target).mean()
        return (*step_task(task, state, timestep, target), memory), loss

    return jax.lax.scan(step, (*task.reset(key), network.init_hidden()), length=task.horizon)[1].sum()


@settings
class SupervisedCopy:
    """The copy task with supervised targets, as a problem for `GradientDescent`.

    Training uses short sequences. The test is on `task`, like that of the evolved ENTM.
    """

    network: Network  # a differentiable recurrent network: NTM or LSTM
    task: Copy  # the test task
    longest: Horizon = 10  # the maximum length of a training sequence
    batch_size: Annotated[Count, Size.BATCH] = 10  # sequences per update

    updates_per_iteration = 25

    @property
    def agent(self) -> Policy:
        return Policy(self.network, self.task.actions)

    def init_params(self, key: Array) -> tuple[Array, PyTree, None]:
        """Return the training key and the initial weights, both from `key`. There is no fixed dataset."""
        key, init_key = jax.random.split(key)
        return key, self.network.init(init_key), None

    def split_key(self, key: Array) -> tuple[Array, Array]:
        """Return the successor of `key`, and for each update the keys of the lengths and of the bits."""
        return split_sequentially(key, self.updates_per_iteration, 2)

    def compute_loss(self, params: PyTree, keys: Array, dataset: None, /) -> tuple[Array, Array]:
        """Return the mean loss of `params` on the sequences that `keys` sample, and their step count."""
        tasks: Any = Lengths(replace(self.task, longest=self.longest)).draw(keys[0], self.batch_size)
        # A short sequence needs few memory rows, and the others would only cost time.
        network = (
            replace(self.network, rows=self.longest + 6) if isinstance(self.network, NTM) else self.network
        )
        losses = jax.vmap(compute_sequence_loss, (None, None, 0, 0))(
            network, params, tasks, jax.random.split(keys[1], self.batch_size)
        )
        return losses.mean(), jnp.sum(2 * tasks.length + 2)

    def test(self, key: Array, params: PyTree) -> Array:
        """Return the scores of `params` on sequences of `task` sampled with `key`."""
        return MultiTaskEpisodes(self.agent, Mirrored(self.task)).test(key, self.agent.encode(params))
