"""Gradient descent as a method that a Run can train: Adam (Kingma and Ba 2015) on a differentiable loss."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import Array
from jax.flatten_util import ravel_pytree

from nelib.core import Agent, HostTask, PyTree, Report, Task, TaskTraits, TestScores
from nelib.core.settings import Positive, settings, validate_setting
from nelib.core.traits import get_agent, get_task, get_traits
from nelib.rl.optimizer import TrainState, apply_gradients, create_train_state, decay_learning_rate
from nelib.run.backend.compilation import compile_function


class GradientProblem(Protocol):
    """A differentiable loss for `GradientDescent` to minimise.

    Like an evaluator, it may also have an `agent` whose genome is the parameters, a `task` and `traits`.
    """

    @property
    def updates_per_iteration(self) -> int:
        """The number of updates in one compiled call: enough to amortise the return to Python."""

    def init_params(self, key: Array) -> tuple[PyTree, PyTree, PyTree]:
        """Return the training key, the initial parameters and a fixed dataset, all drawn from `key`.

        The training key is None if the loss is deterministic, and the dataset is None if there is none.
        """

    def split_key(self, key: PyTree) -> tuple[PyTree, PyTree]:
        """Split the training `key` into its successor and each update's keys (updates_per_iteration, ...)."""

    def compute_loss(self, params: PyTree, key: PyTree, dataset: PyTree, /) -> tuple[Array, Array | int]:
        """Return the loss of `params` for one update's `key` and `dataset`, and the steps that it used."""

    def test(self, key: Array, params: PyTree, /) -> TestScores:
        """Return the scores of `params` on held-out data, which `key` may sample."""


@runtime_checkable
class FitnessProblem(Protocol):
    """A `GradientProblem` that reports a training fitness after each iteration. Others report NaN."""

    def compute_fitness(self, params: PyTree, dataset: PyTree) -> Array:
        """Return the fitness of `params` on the training `dataset`."""


class GradientDescentState(NamedTuple):
    """The state of `GradientDescent`."""

    key: PyTree  # the problem's training key, or None
    train_state: TrainState
    step_count: Array | None  # drives the learning-rate decay; None at a constant rate
    dataset: PyTree  # the problem's fixed training data, or None


def split_sequentially(key: Array, update_count: int, keys_per_update: int) -> tuple[Array, Array]:
    """Split `key` once per update. Return its successor, and keys (update_count, keys_per_update)."""

    def split_once(key: Array, _: None) -> tuple[Array, Array]:
        keys = jax.random.split(key, 1 + keys_per_update)
        return keys[0], keys[1:]

    return jax.lax.scan(split_once, key, length=update_count)


@settings
class GradientDescent:
    """Minimises the loss of `problem` with Adam. The champion is the latest parameters, as a flat vector."""

    problem: GradientProblem  # such as MAML, MNISTClassification or SupervisedCopy
    learning_rate: Positive = 1e-3  # Adam's initial step size
    half_life: float | None = None  # steps in which the learning rate halves; None keeps it constant

    def __post_init__(self) -> None:
        if self.half_life is not None:
            object.__setattr__(self, "half_life", validate_setting("half_life", self.half_life, Positive))

    @property
    def agent(self) -> Agent | None:
        return get_agent(self.problem)

    @property
    def task(self) -> Task | HostTask | None:
        return get_task(self.problem)

    @property
    def traits(self) -> TaskTraits:
        """The traits of the problem, which set the test schedule if it has no task."""
        return get_traits(self.problem)

    def init(self, key: Array) -> GradientDescentState:
        """Return the initial state, with the parameters that the problem draws from `key`."""
        key, params, dataset = self.problem.init_params(key)
        step_count = None if self.half_life is None else jnp.float32(0)
        return GradientDescentState(key, create_train_state(params), step_count, dataset)

    def update(self, state: GradientDescentState, key: PyTree) -> tuple[GradientDescentState, Array]:
        """Return `state` after one Adam step on the loss sampled with `key`, and the steps that it used."""
        compute_gradients = jax.grad(self.problem.compute_loss, has_aux=True)
        gradients, step_count = compute_gradients(state.train_state.params, key, state.dataset)
        learning_rate: Array | float = self.learning_rate
        if self.half_life is not None and state.step_count is not None:
            learning_rate = decay_learning_rate(self.learning_rate, state.step_count, self.half_life)
            state = state._replace(step_count=state.step_count + step_count)
        train_state = apply_gradients(state.train_state, gradients, learning_rate)
        return state._replace(train_state=train_state), step_count

    def run_updates(self, state: GradientDescentState) -> tuple[GradientDescentState, Array, Array | float]:
        """Return `state` after one iteration's updates, the steps used, and the training fitness."""
        key, update_keys = self.problem.split_key(state.key)
        state, step_counts = jax.lax.scan(self.update, state, update_keys, self.problem.updates_per_iteration)
        fitness: Array | float = jnp.nan
        if isinstance(self.problem, FitnessProblem):
            fitness = self.problem.compute_fitness(state.train_state.params, state.dataset)
        return state._replace(key=key), step_counts.sum(), fitness

    def iterate(self, state: GradientDescentState) -> Iterator[tuple[GradientDescentState, Report]]:
        """Yield the states that follow `state`, each with the report of its iteration."""
        run_updates = compile_function(GradientDescent.run_updates, self)
        while True:
            state, step_count, fitness = run_updates(state)
            yield state, Report(int(step_count), float(fitness))

    def champion(self, state: GradientDescentState) -> Array:
        """Return the parameters in `state` as a flat genome."""
        return ravel_pytree(state.train_state.params)[0]

    def test(self, key: Array, state: GradientDescentState) -> TestScores:
        """Return the problem's test scores for the parameters in `state`, sampled with `key`."""
        return self.problem.test(key, state.train_state.params)
