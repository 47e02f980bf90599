"""Benchmark one library on one workload, in a separate process because JAX's device count is per process.

Each `train_*` generator runs whole generations (ask, evaluate, tell), and yields their count and mean
fitness. The script prints seconds per generation, or the fitness after learning.
"""

import json
import logging
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import jax
import numpy as np
import optax
from timing import measure_median_seconds

from nelib.core import hardware
from nelib.core.actions import Box
from nelib.core.genome import Schema
from nelib.core.records import percept
from nelib.core.settings import settings
from nelib.methods.low_rank import LowRankES
from nelib.methods.neat_benchmarks import XOR
from nelib.nets import MLP, Graph, GraphPolicy, Policy
from nelib.run import Episodes, Evolution, Run
from nelib.run.backend.cache import enable_persistent_cache
from nelib.run.backend.sharding import configure_devices
from nelib.search import NEAT, PGPE, OpenES
from nelib.search.noise import sample_uniform
from nelib.tasks import CartPole, Pendulum, SwingUp
from nelib.tasks.wrappers import Wrapper

Trainer = Iterator[tuple[int, float]]
SIGMA, LEARNING_RATE = 0.1, 0.05  # EvoJAX's own for its cart-pole example, used on every side


@dataclass
class Workload:
    task: str
    population: int
    episodes: int
    hidden: list[int]
    generations: int = 0  # if positive, train for this many and report the fitness instead of the time
    seed: int = 0


@settings
class NoTermination(Wrapper):
    """Disable early termination, because the peers simulate every episode to the horizon."""

    def alter(self, memory, timestep):
        return memory, timestep._replace(terminated=timestep.observation[0] == np.inf)


@settings
class WideLayerTask:
    """A one-step task for a 1024 x 1024 layer. The reward is proportional to the mean output."""

    inputs, horizon, actions = 1024, 1, Box((-1.0,) * 1024, (1.0,) * 1024)
    sigma, learning_rate = 0.01, 0.003

    def reset(self, key):
        return None, percept(sample_uniform(key, 1, self.inputs)[0])

    def step(self, state, action):
        return None, percept(jax.numpy.zeros(self.inputs), 100 * action.mean())


def iterate_generations(method: Evolution, seed: int) -> Iterator:
    """Yield the states and reports of `method`, on the device that a Run would choose."""
    configure_devices()
    run = Run(method, seed)
    with jax.default_device(run.platform):
        yield from map(jax.block_until_ready, method.iterate(run.create_initial_state()))


def train_nelib_low_rank(workload: Workload) -> Trainer:
    search = OpenES(workload.population, WideLayerTask.sigma, WideLayerTask.learning_rate)
    method = LowRankES(search, Episodes(Policy(MLP(1024, (), 1024), WideLayerTask.actions), WideLayerTask()))
    return ((1, report.fitness) for _, report in iterate_generations(method, workload.seed))


def train_evosax_wide(workload: Workload) -> Trainer:
    from evosax.algorithms import Open_ES

    network, key = MLP(1024, (), 1024), jax.random.key(workload.seed)
    initial_params, schedule = network.init(key), optax.constant_schedule(WideLayerTask.sigma)
    search = Open_ES(
        workload.population,
        initial_params,
        optimizer=optax.adam(WideLayerTask.learning_rate),
        std_schedule=schedule,
    )

    @jax.jit
    def run_generation(state, key):
        ask_key, episode_key, tell_key = jax.random.split(key, 3)
        population, state = search.ask(ask_key, state, search.default_params)
        x = WideLayerTask().reset(episode_key)[1].observation
        fitness = jax.vmap(lambda layers: 100 * jax.numpy.tanh(network(layers, x)).mean())(population)
        return search.tell(tell_key, population, -fitness, state, search.default_params)[0], fitness.mean()

    state = search.init(key, initial_params, search.default_params)
    while True:
        key, step_key = jax.random.split(key)
        state, fitness = jax.block_until_ready(run_generation(state, step_key))
        yield 1, float(fitness)


def train_nelib_neat(workload: Workload) -> Trainer:
    """Yields the best fitness, because NEAT keeps much of its population exploring."""
    schema = Schema(2 if workload.task == "xor" else 3, 1)
    agent = GraphPolicy(Graph(schema), Pendulum.actions)
    evaluate = XOR(agent) if workload.task == "xor" else Episodes(agent, Pendulum(), workload.episodes)
    method = Evolution(NEAT(schema, workload.population), evaluate)
    for state, _ in iterate_generations(method, workload.seed):
        yield 1, float(state.search.fitness[0])


def train_neat_python(workload: Workload) -> Trainer:
    from neat_python import iterate_neat_generations

    return iterate_neat_generations(workload.task, workload.population, workload.episodes, workload.seed)


def train_nelib(workload: Workload) -> Trainer:
    task = {"swingup": SwingUp, "pendulum": Pendulum, "cartpole": CartPole}[workload.task]()
    agent = Policy(MLP(task.inputs, workload.hidden, task.actions.size), task.actions)
    if workload.task == "swingup":
        search = PGPE(workload.population, SIGMA, LEARNING_RATE)
    else:
        search = OpenES(workload.population, SIGMA, LEARNING_RATE, weight_decay=0.0)
    needs_full_horizon = not workload.generations and workload.task != "pendulum"
    method = Evolution(
        search, Episodes(agent, NoTermination(task) if needs_full_horizon else task, workload.episodes)
    )
    return ((1, report.fitness) for _, report in iterate_generations(method, workload.seed))


def train_evojax(workload: Workload) -> Trainer:
    """The loop body of EvoJAX's Trainer, set up as in its cart-pole example. It fails on several devices."""
    from evojax.algo import PGPE
    from evojax.policy import MLPPolicy
    from evojax.sim_mgr import SimManager
    from evojax.task.cartpole import CartPoleSwingUp

    logger, task = logging.getLogger("quiet"), CartPoleSwingUp(harder=True)
    policy = MLPPolicy(5, workload.hidden, 1, logger=logger)
    rates = {"center_learning_rate": LEARNING_RATE, "stdev_learning_rate": 0.1, "init_stdev": SIGMA}
    solver = PGPE(
        workload.population, policy.num_params, optimizer="adam", seed=workload.seed, logger=logger, **rates
    )
    manager = SimManager(
        workload.episodes, 1, workload.population, 2, policy, task, task, workload.seed, logger=logger
    )
    while True:
        fitness, _ = manager.eval_params(solver.ask(), test=False)
        solver.tell(fitness)
        jax.block_until_ready(solver.best_params)
        yield 1, float(fitness.mean())


def train_evosax(workload: Workload, sharded: bool = False) -> Trainer:
    """evosax's OpenAI ES on a gymnax problem, with five generations compiled into one scan."""
    if sharded:
        jax.config.update("jax_num_cpu_devices", hardware.get_core_count())
    from evosax.algorithms import Open_ES
    from evosax.problems import GymnaxProblem
    from evosax.problems.networks import MLP

    is_pendulum = workload.task == "pendulum"
    decode_action = (lambda y, key: 2 * jax.numpy.tanh(y)) if is_pendulum else (lambda y, key: y.argmax(-1))
    policy = MLP((*workload.hidden, 1 if is_pendulum else 2), output_fn=decode_action)
    name = "Pendulum-v1" if is_pendulum else "CartPole-v1"
    problem = GymnaxProblem(name, policy, num_rollouts=workload.episodes, use_normalize_obs=False)
    key = jax.random.key(workload.seed)
    initial_params, problem_state = problem.sample(key), problem.init(key)
    schedule = optax.constant_schedule(SIGMA)
    search = Open_ES(
        workload.population, initial_params, optimizer=optax.adam(LEARNING_RATE), std_schedule=schedule
    )
    params = search.default_params
    sharding = jax.NamedSharding(jax.sharding.Mesh(np.array(jax.devices()), ("p",)), jax.P("p"))

    def run_generation(state, key):
        ask_key, episode_key, tell_key = jax.random.split(key, 3)
        population, state = search.ask(ask_key, state, params)
        if sharded:
            population = jax.lax.with_sharding_constraint(population, sharding)
        fitness, _, _ = problem.eval(episode_key, population, problem_state)
        return search.tell(tell_key, population, -fitness, state, params)[0], fitness.mean()

    run_five_generations = jax.jit(
        lambda state, key: jax.lax.scan(run_generation, state, jax.random.split(key, 5))
    )
    state = search.init(key, initial_params, params)
    while True:
        key, step_key = jax.random.split(key)
        state, fitness = jax.block_until_ready(run_five_generations(state, step_key))
        yield 5, float(fitness.mean())


def train_evosax_sharded(workload: Workload) -> Trainer:
    return train_evosax(workload, sharded=True)


def time_generation(trainer: Trainer, min_calls: int, min_seconds: float) -> float:
    counts = []
    return measure_median_seconds(lambda: counts.append(next(trainer)[0]), min_calls, min_seconds) / counts[0]


def compute_final_fitness(trainer: Trainer, generations: int) -> float:
    """Return the population's mean fitness over the last fifth of `generations`."""
    history: list[float] = []
    while len(history) < generations:
        generation_count, fitness = next(trainer)
        history += [fitness] * generation_count
    return statistics.mean(history[-generations // 5 :])


if __name__ == "__main__":
    if not sys.argv[1].startswith("nelib"):
        enable_persistent_cache()  # compiling is not timed, so the peers need not repeat it either
    workload = Workload(**json.loads(sys.argv[2]))
    trainer = globals()[f"train_{sys.argv[1]}"](workload)
    # NEAT's networks grow, so both libraries are timed over the same generations.
    minimums = (30, 0) if "neat" in sys.argv[1] else (3, 1)
    print(
        compute_final_fitness(trainer, workload.generations)
        if workload.generations
        else time_generation(trainer, *minimums)
    )
