"""The evolvable neural Turing machine, ENTM (Section 12.3.4; Greve et al. 2016).

A NEAT network, the controller, reads and writes an external memory tape.
"""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Actions, Genome, PyTree, Real, Scores, Task, TimeStep
from nelib.core.compatibility import check_input_count, check_output_range
from nelib.core.settings import Count, DynamicCount, settings
from nelib.nets import AgentWrapper, FeedForwardGraph, FeedForwardSchema, Graph, TapeMemory
from nelib.nets.feedforward_graph import FeedForwardParams
from nelib.nets.tape import Tape
from nelib.run import Episode, MultiTaskEpisodes
from nelib.run.single_episode import trace_episode

HEAD_CONTROLS = ("write", "jump", "left", "stay", "right")  # the controller's last five outputs


def create_entm_controller(task: Task, width: int, weight: Real) -> FeedForwardGraph:
    """Return a controller for `task` and a tape of vectors of size `width`.

    Its inputs are the observation and the last read vector. Its outputs are the action, the write vector and
    the five `HEAD_CONTROLS`. `weight` says how its link weights are sampled and mutated.
    """
    outputs = task.actions.size + width + len(HEAD_CONTROLS)
    schema = FeedForwardSchema(task.inputs + width, outputs, link=(("weight", weight),))
    return FeedForwardGraph(Graph(schema))


class ControllerOutputs(NamedTuple):
    """The outputs of an ENTM's controller at one step, each from 0 to 1."""

    action: Array  # the task's action
    a: Array  # (M,): the write vector, which is also the key of a content jump
    w: Array  # write interpolation
    j: Array  # a content jump is taken if this is at least 0.5
    shifts: Array  # (3,): left, stay, right


class ENTMState(NamedTuple):
    """The memory of an `ENTM`."""

    tape: Tape
    read_vector: Array  # (M,): the last read, which the controller receives at the next step


@settings
class ENTM:
    """An evolvable neural Turing machine. Its controller is feed-forward, so the tape is its only memory."""

    controller: FeedForwardGraph  # from `create_entm_controller`
    machine: TapeMemory  # the tape's size and operations

    supports_batch_last = True

    def check_spaces(self, inputs: int, actions: Actions) -> None:
        """Raise NelibError unless the controller fits a task with these `inputs` and `actions`."""
        schema, width = self.controller.schema, self.machine.width
        check_input_count(self, schema.inputs - width, inputs)
        check_output_range(self, schema.outputs - width - len(HEAD_CONTROLS), 0, actions)

    def init(self, key: Array) -> Genome:
        """Return the minimal controller genome. NEAT samples its weights, so `key` is unused."""
        return self.controller.create_minimal_genome()

    def develop(self, genome: Genome) -> FeedForwardParams:
        """Decode `genome` into the controller's weight matrices."""
        return self.controller.develop(genome)

    def start(self, key: Array, params: FeedForwardParams) -> ENTMState:
        """Return a blank tape and a blank read vector, which depend on neither `key` nor `params`."""
        return ENTMState(self.machine.create_tape(), jnp.full(self.machine.width, self.machine.blank))

    def query_controller(
        self, params: FeedForwardParams, memory: ENTMState, observation: Array
    ) -> ControllerOutputs:
        """Return the outputs of the controller `params` for `observation` and the read vector in `memory`."""
        y, width = self.controller.ask(params, [*observation, *memory.read_vector]), self.machine.width
        return ControllerOutputs(y[: -width - 5], y[-width - 5 : -5], y[-5], y[-4], y[-3:])

    def step(
        self, params: FeedForwardParams, memory: ENTMState, timestep: TimeStep
    ) -> tuple[ENTMState, Array]:
        """Query the controller `params` on `timestep`. Return `memory` after a tape step, and the action."""
        action, *controls = self.query_controller(params, memory, timestep.observation)
        return ENTMState(*self.machine.step(memory.tape, *controls)), action


def with_rows(agent: ENTM, rows: int) -> ENTM:
    """Return a copy of `agent` whose tape has a capacity of `rows` cells. Its genomes remain valid."""
    return replace(agent, machine=replace(agent.machine, rows=rows))


def trace_entm_episode(
    agent_and_task: tuple[ENTM, Task], key: Array, genome: Genome
) -> tuple[Array, ControllerOutputs, Episode]:
    """Run one episode of `genome` with `key`. Return the observations, controller outputs and episode.

    Row t holds the observation that the controller received at step t, its outputs, and their result.
    `agent_and_task` is one pair, so that `compile_function` can treat both as settings.
    """
    (agent, task), episode = agent_and_task, trace_episode(agent_and_task, key, genome)
    params = agent.develop(genome)
    initial = agent.start(key, params), task.reset(jax.random.split(key)[0])[1].observation
    later = episode.memories, episode.timesteps.observation
    memories, observations = jax.tree.map(lambda x, xs: jnp.concatenate([x[None], xs[:-1]]), initial, later)
    outputs = jax.vmap(agent.query_controller, (None, 0, 0))(params, memories, observations)
    return observations, outputs, episode


@settings
class ShortTapeEpisodes(MultiTaskEpisodes):
    """`MultiTaskEpisodes` for an ENTM, in `task_count` tasks of `family`, on a shorter and faster tape.

    An individual that overflows it has a fitness of NaN, and ranks last. A test that overflows is repeated
    with the agent's own capacity.
    """

    rows: Count = 16  # capacity of the tape during training, in cells

    @property
    def _short_evaluator(self) -> MultiTaskEpisodes:
        agent: PyTree = self.agent
        return MultiTaskEpisodes(with_rows(agent, self.rows), self.family, self.task_count, self.test_family)

    def __call__(self, key: Array, carry: None, population: PyTree) -> tuple[None, Scores]:
        """Return `carry` and the scores of `population` on the short tape, in tasks sampled with `key`."""
        return self._short_evaluator(key, carry, population)

    def test(self, key: Array, genome: PyTree) -> Array:
        """Return the returns of `genome` in test episodes sampled with `key`."""
        returns = self._short_evaluator.test(key, genome)
        return jax.lax.cond(
            jnp.isnan(returns).any(), lambda: MultiTaskEpisodes.test(self, key, genome), lambda: returns
        )


@settings
class MemoryReset(AgentWrapper):
    """An ablation that periodically resets the memory of any `agent` to its initial value."""

    reset_interval: DynamicCount  # steps between resets; 1 removes all memory

    def start(self, key: Array, params: PyTree) -> PyTree:
        """Return (current memory, initial memory, step count), for the wrapped agent's `key` and `params`."""
        initial = self.agent.start(key, params)
        return initial, initial, jnp.int32(0)

    def step(self, params: PyTree, memory: PyTree, timestep: TimeStep) -> tuple[PyTree, Array]:
        """Reset `memory` if a reset is due, then step the wrapped agent with `params` on `timestep`."""
        current, initial, step_count = memory
        current = jax.tree.map(
            lambda x, y: jnp.where(step_count % self.reset_interval == 0, x, y), initial, current
        )
        current, action = self.agent.step(params, current, timestep)
        return (current, initial, step_count + 1), action
