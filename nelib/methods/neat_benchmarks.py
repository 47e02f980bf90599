"""The benchmarks of Stanley and Miikkulainen (2002), with the paper's fitness functions and tests."""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Agent, Genome, PyTree, Scores, TimeStep, percept
from nelib.core.settings import settings
from nelib.nets import GraphPolicy
from nelib.run import run_episodes
from nelib.tasks import DoublePole
from nelib.tasks.double_pole import DoublePoleState

XOR_INPUTS, XOR_TARGETS = ((0, 0), (0, 1), (1, 0), (1, 1)), (0, 1, 1, 0)
SCREENING_STEPS = 300  # length of the batched first episode of `DoublePoleBalancing`


@settings
class XOR:
    """The XOR problem, with fitness (4 - Σ|error|)² over the four input patterns.

    No network without a hidden node classifies all four correctly.
    """

    agent: GraphPolicy  # a network with two inputs and one output

    goal = 4.0

    def compute_outputs(self, genome: Genome) -> Array:
        """Return the output of `genome` for each input pattern, shape (4,)."""
        params = self.agent.develop(genome)
        return jax.vmap(lambda x: self.agent.graph(params, x)[0])(jnp.array(XOR_INPUTS, float))

    def init(self, key: Array) -> tuple[Genome, None]:
        """Return the agent's initial genome, and no carry."""
        return self.agent.init(key), None

    def __call__(self, key: Array, carry: None, population: Genome) -> tuple[None, Scores]:
        """Return the scores of `population`. Each input pattern counts as one step."""
        error = jnp.abs(jax.vmap(self.compute_outputs)(population) - jnp.array(XOR_TARGETS)).sum(axis=1)
        return None, Scores((4 - error) ** 2, jnp.full(len(error), len(XOR_INPUTS)))

    def test(self, key: Array, genome: Genome) -> Array:
        """Return the number of patterns that `genome` classifies correctly, with a threshold of 0.5."""
        y = self.compute_outputs(genome)
        return jnp.sum(jnp.where(jnp.isfinite(y), (y >= 0.5) == jnp.array(XOR_TARGETS), jnp.nan))


def _count_balanced_steps(agent: Agent, task: DoublePole, key: Array, genome: PyTree) -> Array:
    """Return the number of steps for which `agent` with `genome` balances the poles of `task`."""
    return run_episodes(agent, task, key, jax.tree.map(lambda x: x[None], genome), episodes=1)[0][0, 0]


@settings
class DoublePoleBalancing:
    """Double pole balancing, with the number of steps balanced from the standard start as fitness."""

    agent: Agent  # the controller
    task: DoublePole  # solved when balanced for its whole horizon

    @property
    def goal(self) -> float:
        """The test score that solves the problem: the task's horizon."""
        return self.task.horizon

    def init(self, key: Array) -> tuple[PyTree, None]:
        """Return the agent's initial genome, and no carry."""
        return self.agent.init(key), None

    def __call__(self, key: Array, carry: None, population: PyTree) -> tuple[None, Scores]:
        """Return the scores of `population`, from one episode each."""
        # Nearly all genomes fail early. The few survivors are rerun one at a time, outside the batch.
        short_task = DoublePole(
            self.task.velocities, self.task.initial_angle, min(self.task.horizon, SCREENING_STEPS)
        )
        screened = run_episodes(self.agent, short_task, key, population, episodes=1)[0][:, 0]

        def evaluate_fully(entry: tuple[PyTree, Array]) -> Array:
            genome, steps = entry
            return jax.lax.cond(steps == SCREENING_STEPS, lambda: self.test(key, genome), lambda: steps)

        balanced = jax.lax.map(evaluate_fully, (population, screened))
        # A NaN return hides how long the last episode was, so it counts with its whole horizon.
        limit = jnp.where(screened == SCREENING_STEPS, self.task.horizon, short_task.horizon)
        steps = jnp.fmin(balanced + 1, limit) + SCREENING_STEPS * (screened == SCREENING_STEPS)
        return None, Scores(balanced, steps.astype(int))

    def test(self, key: Array, genome: PyTree) -> Array:
        """Return the number of steps for which `genome` balances the poles."""
        return _count_balanced_steps(self.agent, self.task, key, genome)


def compute_gruau_fitness(steps: Array, recent_motion: Array) -> Array:
    """Return Gruau's fitness for balancing the poles for `steps` of 1,000 steps.

    `recent_motion` (100,) holds |x| + |ẋ| + |θ₁| + |θ̇₁| for each of the last 100 steps. This damping term
    dominates, because rapidly oscillating the cart balances the poles without estimating any velocity.
    """
    return 0.1 * steps / 1000 + 0.9 * jnp.where(steps > 100, 0.75 / jnp.sum(recent_motion), 0.0)


@settings
class GruauTask:
    """The double pole for at most 1,000 steps, with Gruau's fitness as the only reward, at the end."""

    task: DoublePole  # the wrapped task; its horizon is ignored

    actions = DoublePole.actions
    horizon = 1000

    @property
    def inputs(self) -> int:
        """The observation size."""
        return self.task.inputs

    def reset(self, key: Array) -> tuple[PyTree, TimeStep]:
        """Return the state (pole state, steps balanced, recent motion) and the first timestep."""
        state, timestep = self.task.reset(key)
        return (state, jnp.zeros(()), jnp.zeros(100)), timestep

    def step(self, state: PyTree, action: Array) -> tuple[PyTree, TimeStep]:
        """Apply `action` to the wrapped task, and record its motion for the final reward."""
        poles, steps, motion = state
        poles, timestep = self.task.step(poles, action)
        steps, motion = steps + timestep.reward, jnp.append(motion[1:], sum(map(jnp.abs, poles[:4])))
        is_last = timestep.terminated | (steps == self.horizon)
        reward = jnp.where(is_last, compute_gruau_fitness(steps, motion), 0.0)
        return (poles, steps, motion), timestep._replace(reward=reward)


@settings
class FixedStartDoublePole(DoublePole):
    """The double pole with a given initial state."""

    start: PyTree = None  # (6,) the initial state, in the order of `DoublePoleState`

    def reset(self, key: Array) -> tuple[DoublePoleState, TimeStep]:
        """Return the state `start` and its timestep."""
        return DoublePoleState(*self.start), percept(self.observe(DoublePoleState(*self.start)))


def create_generalisation_states() -> np.ndarray:
    """Return the 625 initial states of the generalisation test, shape (625, 6).

    They combine five values each of x, ẋ, θ₁ and θ̇₁. The short pole is upright and at rest.
    """
    bounds = np.array([2.16, 1.35, np.radians(3.6), np.radians(8.6)])
    fractions = np.array(list(product([0.05, 0.25, 0.5, 0.75, 0.95], repeat=4)))
    return np.pad((2 * fractions - 1) * bounds, ((0, 0), (0, 2))).astype(np.float32)


@settings
class GruauBalancing(DoublePoleBalancing):
    """Double pole balancing with Gruau's fitness, and the paper's generalisation test.

    A solution balances for 1,000 steps from at least 200 of 625 initial states, and for the whole horizon of
    `task` from the standard one. If the task hides the velocities, `agent` needs memory.
    """

    goal = 200.0

    def __call__(self, key: Array, carry: None, population: PyTree) -> tuple[None, Scores]:
        """Return the scores of `population`: Gruau's fitness of one episode each."""
        fitness, steps = run_episodes(self.agent, GruauTask(self.task), key, population, episodes=1)
        return None, Scores(fitness[:, 0], steps[:, 0])

    def test(self, key: Array, genome: PyTree) -> Array:
        """Return the number of initial states from which `genome` balances for 1,000 steps.

        A count that reaches `goal` becomes 0 unless the genome also balances for the task's whole horizon.
        """

        def balances_from(start: Array) -> Array:
            task = FixedStartDoublePole(self.task.velocities, horizon=1000, start=start)
            return _count_balanced_steps(self.agent, task, key, genome) == task.horizon

        count = jax.vmap(balances_from)(jnp.array(create_generalisation_states())).sum()
        passes_endurance = jax.lax.cond(
            count >= self.goal,
            lambda: _count_balanced_steps(self.agent, self.task, key, genome) == self.task.horizon,
            lambda: True,
        )
        return count * passes_endurance
