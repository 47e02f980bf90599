"""Evaluating a population that does not fit in memory: individuals are seeds, decoded a chunk at a time."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np
from jax import Array

from nelib.core import Evaluator, NelibError, PyTree, Scores
from nelib.core.device import get_devices, is_on_cpu
from nelib.run.backend.distributed import WorkerGroup, distribute_evaluation
from nelib.run.backend.sharding import get_population_size
from nelib.run.evolution import compile_evaluator
from nelib.run.normalising import Moments, merge_moments

CPU_BYTES, GPU_BYTES = 32e6, 1e9  # of genomes on one device at a time


def get_chunk_size(genome_size: int) -> int:
    """Return how many float32 genomes of length `genome_size` are decoded at once, over all devices."""
    max_bytes = CPU_BYTES if is_on_cpu() else GPU_BYTES
    return len(get_devices()) * max(1, int(max_bytes / (4 * genome_size)))


def create_chunked_evaluator(
    evaluator: Evaluator, carry: PyTree, genome_size: int, worker_group: WorkerGroup | None = None
) -> Callable[..., tuple[PyTree, Scores]]:
    """Return a function (decode, key, carry, individuals) -> (carry, scores) that evaluates in chunks.

    `decode` maps a slice of `individuals` to genomes, shape (chunk_size, `genome_size`), which `evaluator`
    scores. `carry` is the evaluator's state. Each worker of `worker_group` takes a slice of `individuals`.
    """
    if not isinstance(carry, Moments | None):
        raise NelibError(
            f"{type(evaluator).__name__} must evaluate the whole population at once; use Evolution"
        )
    score, chunk_size = compile_evaluator(evaluator, carry), get_chunk_size(genome_size)

    def evaluate_chunks(
        decode: Callable[[PyTree], Array], key: Array, carry: PyTree, individuals: PyTree
    ) -> tuple[PyTree, Scores]:
        chunk_scores, carries = [], []
        for start in range(0, get_population_size(individuals), chunk_size):
            chunk = jax.tree.map(lambda x: np.asarray(x)[start : start + chunk_size], individuals)  # noqa: B023
            # Every chunk starts from the same carry. Blocking stops JAX from decoding all chunks at once.
            next_carry, scores = jax.device_get(score(key, carry, decode(chunk)))
            chunk_scores.append(scores)
            carries.append(next_carry)
        if len(carries) > 1 and carry is not None:
            next_carry = merge_moments(carry, carries)
        return next_carry, jax.tree.map(lambda *arrays: np.concatenate(arrays), *chunk_scores)

    return lambda decode, *arguments: distribute_evaluation(partial(evaluate_chunks, decode), worker_group)(
        *arguments
    )
