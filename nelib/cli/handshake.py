"""The first messages of a distributed run: worker 0 sends its configuration, and the others verify it."""

import io
import json
from collections.abc import Callable, Iterator
from functools import partial

import jax
import numpy as np

from nelib.core import NelibError, PyTree, Report
from nelib.run import Run
from nelib.run.backend.distributed import WorkerGroup
from nelib.run.directory import find_config_difference


def lead_workers(worker_group: WorkerGroup, run: Run) -> Callable[[PyTree], Iterator[tuple[PyTree, Report]]]:
    """Publish the configuration of `run` and any resumed state, and return its distributed `iterate`.

    Raise NelibError if a worker rejects the configuration.
    """
    buffer = io.BytesIO()
    np.savez(buffer, *(jax.tree.leaves(run.progress.state) if run.progress.generations else []))
    worker_group.send("settings", json.dumps(run.config).encode())
    worker_group.send("platform", b"cpu" if run.config["machine"]["device"] == "cpu" else b"other")
    worker_group.send("state", buffer.getvalue())
    for rank in range(1, worker_group.worker_count):
        if error_message := worker_group.receive(f"ready/{rank}").decode():
            raise NelibError(error_message)
    return partial(run.method.iterate, worker_group=worker_group)  # type: ignore[call-arg]


def receive_initial_state(worker_group: WorkerGroup, run: Run) -> PyTree:
    """Check that `run` is configured like that of worker 0, and return the state to iterate from."""
    rank, expected_config = worker_group.rank, json.loads(worker_group.receive("settings"))
    difference = find_config_difference(expected_config, run.config)
    if expected_config["code"]["source"] != run.config["code"]["source"]:
        difference = "nelib's own source differs; install the same version on every worker"
    error_message = f"worker {rank} has other settings than worker 0 ({difference})" if difference else ""
    worker_group.send(f"ready/{rank}", error_message.encode())
    if error_message:
        raise NelibError(error_message)
    if worker_group.receive("platform") == b"cpu":  # every worker computes the update, with equal rounding
        run.platform = "cpu"
    state = run.create_initial_state()
    leaves = list(np.load(io.BytesIO(worker_group.receive("state")), allow_pickle=False).values())
    return jax.tree.unflatten(jax.tree.structure(state), leaves) if leaves else state
