"""Measurements of evaluation speed, for lessons 12 and 13 (Section 12.4).

`benchmarks/scaling.py` stores such measurements in `data/throughput.json`.
"""

import json
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import PyTree
from nelib.core.device import is_on_cpu
from nelib.core.files import get_bundled_directory
from nelib.methods.low_rank import apply_perturbed_mlp, sample_low_rank_factors
from nelib.nets import MLP, Policy
from nelib.run import Episodes
from nelib.run.backend.sharding import shard_evaluator
from nelib.search.noise import sample_normal_from_seed
from nelib.tasks import Pendulum

TASK = Pendulum()  # its episodes never end early, so every implementation does the same work
AGENT = Policy(MLP(TASK.inputs, (16, 16), 1), TASK.actions)


def measure_seconds(function: Callable[[], Any], min_seconds: float = 0.2) -> float:
    """Return the median duration of `function()`, over at least 3 calls and `min_seconds` in total.

    An initial call, which includes compilation, is not timed.
    """
    jax.block_until_ready(function())
    durations: list[float] = []
    while sum(durations) < min_seconds or len(durations) < 3:
        start = time.perf_counter()
        jax.block_until_ready(function())  # JAX dispatches asynchronously
        durations.append(time.perf_counter() - start)
    return float(np.median(durations))


def step_individual(params: PyTree, env: PyTree) -> PyTree:
    """Return `env`, a pair (state, time step), after one action of the policy with the weights `params`."""
    state, timestep = env
    _, action = AGENT.step(params, AGENT.start(jax.random.PRNGKey(0), params), timestep)
    return TASK.step(state, action)


def measure_throughput(populations: Sequence[int]) -> dict[str, list[float]]:
    """Return the steps per second at each size in `populations`, for four implementations of one evaluation.

    The keys are "Python loop", "vmap", "vmap and jit" and, with several devices, "all devices".
    """
    key = jax.random.PRNGKey(0)
    genome, env = AGENT.init(key), TASK.reset(key)
    params, speeds = AGENT.develop(genome), dict[str, list[float]]()
    # A loop evaluates individuals sequentially, so its speed does not depend on the population size.
    speeds["Python loop"] = [1 / measure_seconds(lambda: step_individual(params, env))] * len(populations)

    def measure_batched(n: int) -> dict[str, float]:
        batch_params, envs, genomes = jax.tree.map(
            lambda x: jnp.asarray(np.repeat(np.asarray(x)[None], n, 0)), (params, env, genome)
        )
        single, sharded = (shard_evaluator(Episodes(AGENT, TASK), shard) for shard in (False, True))
        results = {
            "vmap": n / measure_seconds(lambda: jax.vmap(step_individual)(batch_params, envs)),
            "vmap and jit": n * TASK.horizon / measure_seconds(lambda: single(key, None, genomes)),
        }
        if jax.local_device_count() > 1:
            results["all devices"] = n * TASK.horizon / measure_seconds(lambda: sharded(key, None, genomes))
        return results

    for population in populations:
        for name, speed in measure_batched(population).items():
            speeds.setdefault(name, []).append(speed)
    return speeds


def measure_perturbation_cost(width: int = 1024, population: int = 256) -> dict[str, float]:
    """Return the seconds to sample noise and apply a `width` x `width` layer for `population` individuals.

    The keys are "no noise", "low-rank ES" (rank 1) and "ES" (full rank).
    """
    network, key, sigma = MLP(width, (), width), jax.random.PRNGKey(0), 0.01
    layers, x = network.init(key), jax.random.normal(key, (population, width))

    def apply_unperturbed(layers: PyTree, x: Array, key: Array) -> Array:
        return network(layers, x)

    def apply_low_rank(layers: PyTree, x: Array, key: Array) -> Array:
        noise = sample_low_rank_factors(key, network, population, 1)
        return jax.vmap(lambda factors, x: apply_perturbed_mlp(network, layers, factors, sigma, x))(noise, x)

    def apply_full_rank(layers: PyTree, x: Array, key: Array) -> Array:
        # The best case: the shared product is computed once, and an antithetic pair samples its noise once.
        def perturb_pair(pair: tuple[Array, Array]) -> Array:
            epsilon = sample_normal_from_seed(pair[0], (width + 1) * width).reshape(width + 1, width)
            return jnp.array([[sigma], [-sigma]]) * (pair[1] @ epsilon[1:] + epsilon[0])

        pairs = jax.random.bits(key, (population // 2,)), x.reshape(-1, 2, width)
        batch_size = None if is_on_cpu() else 32
        return network(layers, x) + jax.lax.map(perturb_pair, pairs, batch_size=batch_size).reshape(x.shape)

    functions = {"no noise": apply_unperturbed, "low-rank ES": apply_low_rank, "ES": apply_full_rank}
    return {name: measure_seconds(partial(jax.jit(f), layers, x, key)) for name, f in functions.items()}


def load_stored_throughput() -> dict[str, Any]:
    """Return the stored results of `benchmarks/scaling.py`, by the name of the machine."""
    return dict(json.loads((get_bundled_directory("data") / "throughput.json").read_bytes()))


def estimate_generation_time(
    workers: np.ndarray, population: int, steps: int, costs: dict[str, float]
) -> dict[str, np.ndarray]:
    """Return a model's seconds for "playing", "exchanging" and "updating" in one generation of `SeededES`.

    Args:
        workers: The numbers of workers. Each result has this shape.
        population: The population size.
        steps: The length of every episode.
        costs: The seconds to "decode" an individual, take a "step", "exchange" fitness values with one
            worker, and "redraw" one ε.
    """
    return {
        "playing": np.ceil(population / workers) * (costs["decode"] + steps * costs["step"]),
        "exchanging": (workers - 1) * costs["exchange"],  # worker 0 receives from the others sequentially
        "updating": np.full(np.shape(workers), population / 2 * costs["redraw"]),  # repeated by every worker
    }
