"""Builders of the RL and evolution baselines on classic control tasks (Section 12.1)."""

from collections.abc import Callable

from nelib.core import Method, Task
from nelib.core.settings import Count
from nelib.experiments.builders import add_perturbations, build_standard_method
from nelib.experiments.overrides import Overrides
from nelib.methods import TaskSwitch
from nelib.tasks import (
    CartPole,
    Cliff,
    Delayed,
    Discretised,
    MountainCar,
    Pendulum,
    Rescaled,
    Sparse,
    SwingUp,
    Trap,
)
from nelib.tasks.mountain_car import MAX_POSITION, MAX_SPEED, MIN_POSITION

TASKS: dict[str, Callable[[Overrides], Task]] = {
    "cartpole": lambda overrides: overrides.build(CartPole),
    "cartpole-reversed": lambda overrides: overrides.build(CartPole),
    "pendulum": lambda overrides: overrides.build(Pendulum),
    "pendulum3": lambda overrides: Discretised(overrides.build(Pendulum)),
    "pendulum3-sparse": lambda overrides: Sparse(Discretised(overrides.build(Pendulum)), threshold=-0.1),
    "pendulum3-delayed": lambda overrides: Delayed(Discretised(overrides.build(Pendulum))),
    "mountain-car": lambda overrides: Rescaled(
        overrides.build(MountainCar), (MIN_POSITION, -MAX_SPEED), (MAX_POSITION, MAX_SPEED)
    ),
    "swingup": lambda overrides: overrides.build(SwingUp),
    "trap": lambda overrides: overrides.build(Trap),
    "cliff": lambda overrides: overrides.build(Cliff),
}


def build_task(name: str, overrides: Overrides) -> Task:
    """Return the task `name`, a key of `TASKS`, configured by `overrides`."""
    return add_perturbations(TASKS[name](overrides), overrides)


def build_baseline(task_name: str, method_name: str, overrides: Overrides) -> Method:
    """Return the search or RL algorithm `method_name` on the task `task_name`, configured by `overrides`."""
    return build_standard_method(method_name, build_task(task_name, overrides), overrides)


def build_reversed_cartpole(task_name: str, method_name: str, overrides: Overrides) -> Method:
    """Return `method_name` on `task_name`, whose force changes sign at `reverse_at` in `overrides`."""
    before = build_baseline(task_name, method_name, overrides)
    reversed_overrides = Overrides(overrides.resolved, {"force": -overrides.resolved["force"]})
    after = build_baseline(task_name, method_name, reversed_overrides)
    return TaskSwitch(before, after, overrides.get("reverse_at", Count, 200_000))
