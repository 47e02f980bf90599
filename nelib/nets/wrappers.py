"""The base class of agents that wrap another agent."""

from jax import Array

from nelib.core import Actions, Agent, PyTree, TimeStep
from nelib.core.compatibility import check_agent
from nelib.core.settings import settings


@settings
class AgentWrapper:
    """An agent that forwards every call to `agent`. A subclass overrides only the methods that it changes."""

    agent: Agent  # the wrapped agent

    def check_spaces(self, inputs: int, actions: Actions) -> None:
        """Raise NelibError unless the wrapped agent fits a task with these `inputs` and `actions`."""
        check_agent(self.agent, inputs, actions)

    def init(self, key: Array) -> PyTree:
        """Return an initial genome, sampled with `key`."""
        return self.agent.init(key)

    def develop(self, genome: PyTree) -> PyTree:
        """Return the parameters that `genome` encodes."""
        return self.agent.develop(genome)

    def start(self, key: Array, params: PyTree) -> PyTree:
        """Return the memory at the start of an episode, for the parameters `params`, sampled with `key`."""
        return self.agent.start(key, params)

    def step(self, params: PyTree, memory: PyTree, timestep: TimeStep) -> tuple[PyTree, Array]:
        """Return the next memory and the action, given `params`, the current `memory` and `timestep`."""
        return self.agent.step(params, memory, timestep)
