"""A non-stationary task that changes during training, to measure how fast a method adapts (Section 12.1)."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Agent, HostTask, Method, PyTree, Report, Task
from nelib.core.settings import Count, settings


class TaskSwitchState(NamedTuple):
    """The state of `TaskSwitch`."""

    inner: PyTree  # the state of the wrapped method
    steps: Array  # environment steps so far, capped at `switch_step`


@settings
class TaskSwitch:
    """Trains `before` for `switch_step` environment steps, and then continues from its state with `after`.

    The state is not reset, and the method can detect the switch only from its observations and rewards.
    """

    before: Method  # the method on the original task
    after: Method  # the same method on the changed task
    switch_step: Count  # the number of environment steps before the switch

    @property
    def agent(self) -> Agent | None:
        """The agent, which both methods share."""
        return self.before.agent

    @property
    def task(self) -> Task | HostTask | None:
        """The task before the switch."""
        return self.before.task

    def init(self, key: Array) -> TaskSwitchState:
        """Return the initial state of `before`, drawn with `key`."""
        return TaskSwitchState(self.before.init(key), jnp.int32(0))

    def iterate(self, state: TaskSwitchState) -> Iterator[tuple[TaskSwitchState, Report]]:
        """Yield the states that follow `state`, each with its report."""
        inner, steps = state.inner, int(state.steps)
        iterator = self.before.iterate(inner)
        while steps < self.switch_step:
            inner, report = next(iterator)
            steps = min(self.switch_step, steps + report.steps)
            yield TaskSwitchState(inner, jnp.int32(steps)), report
        for next_inner, report in self.after.iterate(inner):
            yield TaskSwitchState(next_inner, jnp.int32(steps)), report

    def champion(self, state: TaskSwitchState) -> PyTree:
        """Return the best genome in `state`."""
        return self.before.champion(state.inner)

    def test(self, key: Array, state: TaskSwitchState) -> Array:
        """Return the champion's returns on the current task of `state`, in episodes drawn with `key`."""
        return jax.lax.cond(
            state.steps < self.switch_step, self.before.test, self.after.test, key, state.inner
        )
