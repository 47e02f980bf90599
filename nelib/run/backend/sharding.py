"""Device set-up, and sharding of a population over all CPU cores or GPUs."""

import os
from collections.abc import Callable
from contextlib import suppress

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from nelib.core import Evaluator, PyTree, Scores, hardware
from nelib.core.device import get_devices, get_matmul_precision, is_on_cpu
from nelib.run.backend.cache import enable_persistent_cache
from nelib.run.backend.compilation import compile_function

POPULATION_SPEC = PartitionSpec("population")


def configure_devices(cores: int | None = None) -> str:
    """Give JAX `cores` CPU devices (default: one per core) and a compilation cache; describe the devices."""
    enable_persistent_cache()
    # Otherwise the first notebook reserves three quarters of a GPU's memory, and the next ones fail.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    has_device_flag = "device_count" in os.environ.get("XLA_FLAGS", "")
    with suppress(RuntimeError):  # the device count is fixed once JAX has computed anything
        if jax.config.values["jax_num_cpu_devices"] < 0 and not has_device_flag:
            jax.config.update("jax_num_cpu_devices", cores or hardware.get_core_count())
    jax.config.update("jax_default_matmul_precision", get_matmul_precision())
    return describe_devices()


def describe_devices() -> str:
    """Return the kind and number of the current devices, such as "CPU, 2 cores"."""
    count = len(get_devices())
    if is_on_cpu():
        return f"CPU, {count} core" + "s" * (count > 1)
    return f"{count} x {get_devices()[0].device_kind}"


def get_population_size(population: PyTree) -> int:
    """Return the number of individuals in `population`, which is the length of its first axis."""
    return len(jax.tree.leaves(population)[0])


def pad_population(population: PyTree, multiple: int) -> PyTree:
    """Repeat the last individual of `population` until its size is divisible by `multiple`."""
    padding = -get_population_size(population) % multiple
    if not padding:
        return population
    return jax.tree.map(lambda x: jnp.concatenate([x, jnp.repeat(x[-1:], padding, axis=0)]), population)


def _create_mesh(population_size: int) -> Mesh:
    """Return a mesh of all devices, or of one per individual if `population_size` is smaller."""
    return Mesh(np.array(get_devices()[:population_size]), ("population",))


def _evaluate_unsharded(
    evaluator: Evaluator, key: Array, carry: PyTree, population: PyTree
) -> tuple[PyTree, Scores]:
    return evaluator(key, carry, population)


def _evaluate_sharded(evaluator: Evaluator, key: Array, population: PyTree) -> Scores:
    # Every device gets the same key, so the episodes do not depend on the number of shards.
    return jax.shard_map(
        lambda shard: evaluator(key, None, shard)[1],
        mesh=_create_mesh(get_population_size(population)),
        in_specs=POPULATION_SPEC,
        out_specs=POPULATION_SPEC,
        check_vma=False,
    )(population)


def shard_evaluator(
    evaluator: Evaluator, is_shardable: bool
) -> Callable[[Array, PyTree, PyTree], tuple[PyTree, Scores]]:
    """Compile `evaluator`. If `is_shardable`, each device evaluates one shard of the population.

    The scores are gathered on the host, and the program has no collective operations: some versions of JAX
    abort the process when a device waits ten seconds in one.
    """
    device_count = len(get_devices())
    if device_count == 1 or not is_shardable:
        return compile_function(_evaluate_unsharded, evaluator)
    evaluate_shards = compile_function(_evaluate_sharded, evaluator, device_count if is_on_cpu() else 1)

    def evaluate(key: Array, carry: None, population: PyTree) -> tuple[None, Scores]:
        population_size = get_population_size(population)
        mesh = _create_mesh(population_size)
        padded = jax.device_get(pad_population(population, mesh.size))
        shards = jax.device_put(padded, NamedSharding(mesh, POPULATION_SPEC))
        scores = evaluate_shards(jax.device_get(key), shards)
        return None, jax.tree.map(lambda x: np.asarray(x)[:population_size], scores)

    return evaluate
