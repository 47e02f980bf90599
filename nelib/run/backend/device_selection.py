"""The choice between CPU and GPU for a run, on a machine that has both.

The steps of an episode are sequential. A GPU needs tens of microseconds for each, however little work there
is, and several times that if the simulator is on the host. A small job therefore finishes sooner on the CPU.
"""

from typing import Any

import jax

from nelib.core import HasPopulation, Method, device, hardware
from nelib.core.settings import Size
from nelib.core.traits import get_agent, get_evaluator, get_traits
from nelib.run.evolution import Evolution
from nelib.run.limits import find_size_fields

# Multiply-adds that one core does in an estimated 40 µs. benchmarks/gpu.py checks the resulting choices.
MULTIPLY_ADDS_PER_CORE = 250_000
HOST_LATENCY_FACTOR = 5  # how much longer a GPU's step takes if it calls the host


def count_parallel_evaluations(method: Method) -> int:
    """Return how many network evaluations of `method` can run in parallel, from its `Size` annotations."""
    # Only the method and its direct components count, not an inner loop's search or learner.
    components = {id(component) for component in (method, *vars(method).values())}
    fields = [field for field in find_size_fields(method) if id(field.component) in components]

    def get_largest(*sizes: Size) -> int:
        return max((field.value for field in fields if field.size in sizes), default=1)

    population = get_largest(Size.POPULATION)
    if isinstance(method, Evolution) and isinstance(method.search, HasPopulation):  # a user's search
        population = method.search.population if isinstance(method.search.population, int) else population
    # With a task, a minibatch belongs to the one learner. Without, every individual reads a minibatch.
    per_individual = get_largest(Size.EPISODES if method.task else Size.BATCH)
    return max(population * per_individual, get_largest(Size.NUM_ENVS, Size.BATCH))


def is_faster_on_cpu(method: Method, cores: int) -> bool:
    """Return whether `method` is estimated to train faster on `cores` CPU cores than on a GPU."""
    if (traits := get_traits(method.task)).prefers_gpu:
        return False
    # A wrapper's genome may be a compressed form of the inner agent's. An objective function has no agent.
    genome_owner: Any = get_agent(method.agent) or method.agent or get_evaluator(method)
    genome = jax.eval_shape(lambda: genome_owner.init(jax.random.PRNGKey(0)))
    multiply_adds = sum(x.size for x in jax.tree.leaves(genome)) * count_parallel_evaluations(method)
    threshold = cores * MULTIPLY_ADDS_PER_CORE * (HOST_LATENCY_FACTOR if traits.calls_host else 1)
    return bool(multiply_adds < threshold)


def select_platform(method: Method) -> Any:
    """Return the argument of `jax.default_device` for training `method`. The user's choice has priority."""
    if device.get_selected_platform() or device.is_on_cpu():
        return jax.default_device.value
    return "cpu" if is_faster_on_cpu(method, hardware.get_core_count()) else None
