"""Evolutionary reinforcement learning (Khadka and Tumer 2018; Section 12.2.1).

A population of actors fills the replay buffer of a DDPG learner. Periodically, the learner's actor is copied
into the population, which the book calls synchronisation and the lessons also call injection.
"""

from collections.abc import Callable, Iterator
from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import HostTask, NelibError, PyTree, Report, Scores, Task, TimeStep, Transition
from nelib.core.settings import Count, DynamicCount, Fraction, Positive, Size, settings
from nelib.nets import Policy
from nelib.rl import DDPG, replay
from nelib.rl.ddpg import DDPGState
from nelib.run import Episodes, compile_function
from nelib.run.evolution import create_report
from nelib.run.rollout import Monitor, run_group_episodes
from nelib.search import TournamentGA
from nelib.search.tournament import SELECTION_OUTCOMES, TournamentGAState

LOG_LENGTH = 1024  # number of generations kept in `ERLState.log`


def step_ou_noise(x: Array, z: Array) -> Array:
    """Return the next Ornstein-Uhlenbeck noise value after `x`, given a standard normal sample `z`."""
    return 0.85 * x + 0.2 * z


def inject_actor(actors: Array, actor: Array, generation: Array | int, period: float) -> Array:
    """Return `actors` (population, genes), with `actor` in the last row if synchronisation is due.

    It is due when `generation` is a positive multiple of `period`. The last row never holds an elite.
    """
    is_due = (generation > 0) & (generation % period == 0)
    return jnp.where(is_due, jnp.asarray(actors).at[-1].set(actor), actors)


@settings
class OUNoiseAgent:
    """The learner's actor, with temporally correlated Ornstein-Uhlenbeck noise on its actions."""

    learner: DDPG  # supplies the actor network and the noise scale

    def init(self, key: Array) -> PyTree:
        """Return random parameters for the actor network."""
        return self.learner.network.init(key)

    def develop(self, genome: PyTree) -> PyTree:
        """Return `genome` unchanged: it already is the actor's parameters."""
        return genome

    def start(self, key: Array, params: PyTree) -> tuple[Array, Array]:
        """Return the initial memory: `key`, and zero noise."""
        return key, jnp.zeros(self.learner.actions.size)

    def step(self, params: PyTree, memory: tuple[Array, Array], timestep: TimeStep) -> tuple[PyTree, Array]:
        """Return the updated `memory` (key, noise) and the noisy action for `timestep`."""
        key, noise_key = jax.random.split(memory[0])
        noise = step_ou_noise(memory[1], jax.random.normal(noise_key, memory[1].shape))
        action = self.learner.compute_action(params, timestep.observation) + self.learner.noise * noise
        return (key, noise), self.learner.actions.scale_from_unit(action)


class GenerationLog(NamedTuple):
    """Statistics of one generation. In `ERLState.log`, each array has a leading generation axis."""

    fitness: Array  # (population,) fitness of each actor
    outcome: Array  # selection outcome of the injected actor, or -1 if there was none
    transition_counts: Array  # (2,) transitions stored by the population, and by the learner


class ERLState(NamedTuple):
    """The state of ERL between two generations."""

    key: Array  # random key of the next generation
    generation: Array  # number of generations completed
    search: TournamentGAState  # the population
    learner: DDPGState  # DDPG's networks and replay buffer
    log: GenerationLog  # the last LOG_LENGTH generations, oldest first
    outcome_counts: Array  # (3,) number of injected actors that were elite, selected and discarded


@settings
class ERL:
    """Evolutionary reinforcement learning: a genetic algorithm and DDPG that share their experience.

    The learner makes one update for every `learner.num_envs` environment steps, whichever actor takes them.
    """

    search: TournamentGA  # evolves the population of actors
    learner: DDPG  # its actor must have the same network as the population
    task: Task | HostTask  # a task with continuous actions
    episodes: Annotated[Count, Size.EPISODES] = 1  # ξ, episodes per actor and generation
    period: DynamicCount = 10.0  # ω, generations between synchronisations; 0 disables them
    shared_fraction: Fraction = 1.0  # fraction of the population's episodes stored in the replay buffer
    reward_scale: Positive = 1.0  # scales the rewards in the replay buffer, and not the fitness
    # (actors, actor, generation, period) to the actors to evaluate.
    inject: Callable[[Array, Array, Array, float], Array] = inject_actor

    def __post_init__(self) -> None:
        Episodes(self.agent, self.task)  # raises NelibError if the agent does not fit the task
        if self.search.network != self.learner.network:
            raise NelibError(
                f"search.network and learner.network must be the same network, not {self.search.network} "
                f"and {self.learner.network}"
            )

    @property
    def agent(self) -> Policy:
        """The deterministic policy with which every actor is evaluated."""
        return Policy(self.learner.network, self.learner.actions)

    def init(self, key: Array) -> ERLState:
        """Return the state with a random population, a new learner and an empty log."""
        key, origin_key, search_key, learner_key = jax.random.split(key, 4)
        empty_entry = GenerationLog(jnp.zeros(self.search.population), jnp.int32(-1), jnp.zeros(2, int))
        log = jax.tree.map(lambda x: jnp.repeat(x[None], LOG_LENGTH, axis=0), empty_entry)
        search = self.search.init(search_key, self.agent.init(origin_key))
        return ERLState(key, jnp.int32(0), search, self.learner.init(learner_key), log, jnp.zeros(3, int))

    def store_transitions(
        self, buffer: replay.ReplayBuffer, transitions: Transition, mask: Array
    ) -> replay.ReplayBuffer:
        """Append the finite `transitions` where `mask` is True to `buffer`, in the learner's units."""
        action = self.learner.actions.scale_to_unit(transitions.action)
        reward = self.reward_scale * transitions.reward
        # A single NaN from a diverged actor would spread to all of the learner's weights.
        is_valid = mask & jnp.isfinite(reward) & jnp.isfinite(action).all(axis=-1)
        return replay.add_transitions(buffer, transitions._replace(action=action, reward=reward), is_valid)

    def evaluate_population(
        self, key: Array, actors: Array, buffer: replay.ReplayBuffer
    ) -> tuple[Scores, replay.ReplayBuffer]:
        """Run `actors` without noise. Return their scores, and `buffer` with their transitions."""
        keys, n = jax.random.split(key, self.episodes), len(actors) * self.episodes
        is_shared = jnp.arange(n) < self.shared_fraction * n
        monitor = Monitor(
            lambda buffer, transitions, mask: self.store_transitions(buffer, transitions, mask & is_shared),
            buffer,
        )
        returns, steps, buffer, _ = run_group_episodes(self.agent, self.task, keys, actors, monitor)
        return Scores.from_episodes(returns, steps), buffer

    def run_learner_episode(self, key: Array, state: DDPGState) -> tuple[Array, DDPGState]:
        """Run the learner's actor for one noisy episode. Return its length, and `state` with it stored."""
        actors = jax.tree.map(lambda x: x[None], state.actor.params)
        monitor = Monitor(self.store_transitions, state.replay)
        _, steps, buffer, _ = run_group_episodes(
            OUNoiseAgent(self.learner), self.task, key[None], actors, monitor
        )
        return steps[0, 0], state._replace(replay=buffer)

    def update_learner(self, key: Array, state: DDPGState, steps: Array) -> DDPGState:
        """Return `state` after the DDPG updates due for `steps` environment steps (none in the warm-up)."""
        update_count = jnp.where(
            state.replay.added_count > self.learner.warmup, steps // self.learner.num_envs, 0
        )
        return jax.lax.fori_loop(
            0,
            update_count,
            lambda i, s: self.learner.update_from_replay(jax.random.fold_in(key, i), s),
            state,
        )

    def run_generation(self, state: ERLState) -> tuple[ERLState, Scores]:
        """Run one generation from `state`: reproduce, synchronise, evaluate, select, explore and learn.

        Returns:
            The next state, and the population's scores. The learner's steps are added to the first actor's.
        """
        key, *keys = jax.random.split(state.key, 6)
        offspring = self.search.ask(keys[0], state.search)
        actor = self.agent.encode(state.learner.actor.params)
        actors = jnp.where(
            self.period > 0, self.inject(offspring, actor, state.generation, self.period), offspring
        )
        scores, buffer = self.evaluate_population(keys[1], actors, state.learner.replay)
        search = self.search.tell(keys[2], state.search, actors, scores.fitness)
        steps, learner = self.run_learner_episode(keys[3], state.learner._replace(replay=buffer))
        learner = self.update_learner(keys[4], learner, scores.steps.sum() + steps)

        outcome = jnp.where(
            jnp.array_equal(actors[-1], offspring[-1], equal_nan=True), -1, search.outcomes[-1]
        )
        entry = GenerationLog(
            scores.fitness, outcome, jnp.array([buffer.added_count - state.learner.replay.added_count, steps])
        )
        next_state = ERLState(key, state.generation + 1, search, learner, *self.append_log(state, entry))
        return next_state, scores._replace(steps=scores.steps.at[0].add(steps))

    def append_log(self, state: ERLState, entry: GenerationLog) -> tuple[GenerationLog, Array]:
        """Return the log and the outcome counts of `state`, updated with one generation's `entry`."""
        log = jax.tree.map(lambda old, new: jnp.concatenate([old[1:], new[None]]), state.log, entry)
        return log, state.outcome_counts + (jnp.arange(3) == entry.outcome)

    def iterate(self, state: ERLState) -> Iterator[tuple[ERLState, Report]]:
        """Yield the state and the report of each generation after `state`, without end."""
        run_generation = compile_function(ERL.run_generation, self)
        while True:
            state, scores = run_generation(state)
            yield state, create_report(scores)

    def champion(self, state: ERLState) -> Array:
        """Return the population's fittest actor, which need not descend from the learner's."""
        return self.search.best(state.search)

    def test(self, key: Array, state: ERLState) -> dict[str, Array]:
        """Return the champion's test returns as "score", and the count of each selection outcome."""
        score = Episodes(self.agent, self.task).test(key, self.champion(state))
        return {"score": score, **dict(zip(SELECTION_OUTCOMES, state.outcome_counts, strict=True))}


def get_generation_log(state: ERLState) -> GenerationLog:
    """Return the logged generations of `state` as NumPy arrays, oldest first."""
    first = max(0, LOG_LENGTH - int(state.generation))
    return jax.tree.map(lambda x: x[first:], jax.device_get(state.log))
