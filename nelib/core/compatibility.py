"""Checks that an agent is compatible with a task's observation size and action space."""

import numpy as np

from nelib.core.actions import Actions, Box
from nelib.core.errors import NelibError
from nelib.core.protocols import SpaceChecker
from nelib.core.traits import HasActions


def check_agent(agent: object, inputs: int, actions: Actions) -> None:
    """Raise NelibError if the optional members of `agent` contradict a task's `inputs` or `actions`."""
    if isinstance(agent, HasActions) and agent.actions != actions:
        raise NelibError(f"the agent's actions are {agent.actions}, but the task's are {actions}")
    if isinstance(agent, SpaceChecker):
        agent.check_spaces(inputs, actions)


def check_input_count(agent: object, expected: int, inputs: int) -> None:
    """Raise NelibError unless a task's `inputs` equals the observation size `expected` by `agent`."""
    if expected != inputs:
        raise NelibError(f"{type(agent).__name__} has {expected} inputs, but the task gives {inputs}")


def check_output_range(agent: object, size: int, low: float, actions: Actions) -> None:
    """Raise NelibError unless the `size` outputs of `agent`, each in [`low`, 1], cover the Box `actions`."""
    is_covered = isinstance(actions, Box) and low <= np.min(actions.low) and np.max(actions.high) <= 1
    if not is_covered or actions.size != size:
        raise NelibError(
            f"{type(agent).__name__} has {size} outputs from {low:g} to 1, but the task's actions are "
            f"{actions}; nelib.methods.contest builds agents that fit any task"
        )
