"""Distributed evolution: several processes, on one machine or many, evaluate one population (Section 12.4).

Every worker has the same seed, so each samples the same population and computes the same update. A worker
evaluates only its own slice, and receives only the other workers' fitness values (Salimans et al. 2017).
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from nelib.core import NelibError, PyTree, Scores
from nelib.run.backend.sharding import get_population_size

ScoreFunction = Callable[[PyTree, PyTree, PyTree], tuple[PyTree, Scores]]  # takes (key, carry, population)
HEARTBEAT_TIMEOUT = 20  # seconds without a heartbeat, after which a worker counts as lost
CONNECT_TIMEOUT = 120  # seconds that workers wait for each other at the start
RECEIVE_TIMEOUT_MS = 2_000_000_000  # effectively none: a generation may be slow, and heartbeats detect a loss
STATEFUL_EVALUATOR_MESSAGE = (
    "workers exchange only fitness, but this evaluator carries state between generations, "
    "such as observation statistics (which --set normalise=false turns off)"
)


class StopTraining(Exception):  # noqa: N818 - a signal, like StopIteration
    """Raised in the other workers when worker 0 has reached its budget."""


class WorkerGroup:
    """The connection of worker `rank` to a group of `worker_count` processes.

    Worker 0 is the coordinator: it listens at `address` and nowhere else, and it writes the checkpoint.
    """

    def __init__(self, address: str, rank: int, worker_count: int) -> None:
        # Messages go through the coordinator's key-value store, so that one open port is enough.
        from jax._src.distributed import global_state

        jax.config.update("jax_cpu_collectives_implementation", None)  # collectives would open more ports
        jax.distributed.initialize(
            address,
            worker_count,
            rank,
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
            initialization_timeout=CONNECT_TIMEOUT,
            heartbeat_timeout_seconds=HEARTBEAT_TIMEOUT,
        )
        self.rank, self.worker_count, self.exchange_count = rank, worker_count, 0
        self.traffic = {"rank": rank, "bytes_sent": 0, "bytes_received": 0}  # without protocol headers
        self._store: Any = global_state.client

    def send(self, name: str, message: bytes) -> None:
        """Publish `message` under `name`."""
        self._store.key_value_set_bytes(f"nelib/{name}", message)

    def receive(self, name: str) -> bytes:
        """Block until a worker has published a message under `name`, and return it."""
        return bytes(self._store.blocking_key_value_get_bytes(f"nelib/{name}", RECEIVE_TIMEOUT_MS))

    def gather_fitness(self, fitness: np.ndarray, step_count: int) -> tuple[np.ndarray, int]:
        """Return all workers' `fitness` values in rank order, and the sum of their `step_count`."""
        self.exchange_count += 1
        index, message = self.exchange_count, np.int64(step_count).tobytes() + fitness.astype("<f4").tobytes()
        if self.rank:
            self.send(f"{index}/{self.rank}", message)
            if not (gathered := self.receive(f"{index}/all")):
                raise StopTraining
            self.traffic["bytes_sent"] += len(message)
            self.traffic["bytes_received"] += len(gathered)
        else:
            received = [self.receive(f"{index}/{rank}") for rank in range(1, self.worker_count)]
            total_steps = sum(np.frombuffer(part[:8], np.int64) for part in (message, *received))
            gathered = np.int64(total_steps).tobytes() + b"".join(part[8:] for part in (message, *received))
            self.send(f"{index}/all", gathered)
            self._store.key_value_delete(f"nelib/{index - 1}/")  # every worker has read it before sending
            self.traffic["bytes_sent"] += len(received) * len(gathered)
            self.traffic["bytes_received"] += sum(map(len, received))
        return np.frombuffer(gathered[8:], "<f4"), int(np.frombuffer(gathered[:8], np.int64)[0])

    def stop_workers(self) -> None:
        """Make the other workers' next `gather_fitness` raise StopTraining."""
        self.send(f"{self.exchange_count + 1}/all", b"")

    def evaluate_population(
        self, score: ScoreFunction, key: PyTree, carry: PyTree, population: PyTree
    ) -> tuple[None, Scores]:
        """Apply `score` to this worker's slice of `population`, and return the scores of all of it."""
        if carry is not None:
            raise NelibError(STATEFUL_EVALUATOR_MESSAGE)
        fitness, step_count = np.zeros(0), 0
        start, stop = (
            rank * get_population_size(population) // self.worker_count for rank in (self.rank, self.rank + 1)
        )
        if stop > start:
            _, scores = score(key, None, jax.tree.map(lambda x: np.asarray(x)[start:stop], population))
            if scores.inherited_genomes is not None:
                raise NelibError("workers exchange only fitness, so learned weights cannot be inherited")
            fitness = np.asarray(scores.fitness)
            step_count = int(np.asarray(scores.steps).sum(dtype=np.int64))
        fitness, step_count = self.gather_fitness(fitness, step_count)
        return None, Scores(jnp.asarray(fitness), np.array([step_count]))  # type: ignore[arg-type]


def distribute_evaluation(score: ScoreFunction, worker_group: WorkerGroup | None) -> ScoreFunction:
    """Return `score` with its population split over `worker_group`, or unchanged if that is None."""
    return partial(worker_group.evaluate_population, score) if worker_group else score
