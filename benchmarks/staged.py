"""Compile many jobs in parallel, then time them one at a time on the otherwise idle machine.

Compiling takes far longer than timing, so this is several times quicker than one process per job.
"""

import multiprocessing
from collections.abc import Callable, Hashable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from queue import SimpleQueue

from timing import measure_median_seconds

# A job is a picklable function that returns a runner. A runner returns how many generations it just ran.
Runner = Callable[[], int]
Job = Callable[[], Runner]

_runners: dict[Hashable, Runner] = {}  # of this worker process


def _prepare_job(label: Hashable, job: Job) -> None:
    _runners[label] = job()
    _runners[label]()


def _time_job(label: Hashable) -> float:
    generation_counts = []
    seconds = measure_median_seconds(
        lambda: generation_counts.append(_runners[label]()), min_calls=3, min_seconds=0.3
    )
    return seconds / generation_counts[0]


def time_jobs(jobs: dict[Hashable, Job], worker_count: int) -> dict[Hashable, float]:
    """Return the median seconds per generation of each of `jobs`, compiled in `worker_count` processes."""
    idle_workers = SimpleQueue()

    def prepare_on_idle_worker(label: Hashable) -> ProcessPoolExecutor:
        worker = idle_workers.get()
        try:
            worker.submit(_prepare_job, label, jobs[label]).result()
        finally:
            idle_workers.put(worker)
        return worker

    with ExitStack() as stack, ThreadPoolExecutor(worker_count) as threads:
        for _ in range(worker_count):
            idle_workers.put(
                stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            )
        owners = dict(zip(jobs, threads.map(prepare_on_idle_worker, jobs), strict=True))
        return {label: worker.submit(_time_job, label).result() for label, worker in owners.items()}
