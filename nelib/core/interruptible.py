"""Host callbacks that Ctrl-C can interrupt, even if they never return.

XLA may run a host callback on one of its own threads while the main thread waits in C++. Python then runs
no signal handler, so another thread detects SIGINT, and the callback must not be the one that hangs.
"""

import ctypes
import os
import signal
import socket
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

POLL_SECONDS = 0.1


@contextmanager
def monitor_sigint() -> Iterator[Callable[[], bool]]:
    """Defer SIGINT, and yield a function that tells any thread whether one has arrived."""
    if threading.current_thread() is not threading.main_thread():
        yield lambda: False
        return
    interrupted = threading.Event()
    reader, writer = socket.socketpair()

    def watch_signals() -> None:
        while signal_numbers := reader.recv(256):
            if signal.SIGINT in signal_numbers:
                interrupted.set()
            with suppress(OSError):  # the descriptor is -1 unless something else also waits for signals
                os.write(previous_descriptor, signal_numbers)

    with reader, writer:
        writer.setblocking(False)
        previous_handler = signal.signal(signal.SIGINT, lambda *_: interrupted.set())
        previous_descriptor = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        watcher = threading.Thread(target=watch_signals, daemon=True)
        try:
            watcher.start()
            yield interrupted.is_set
        finally:
            signal.set_wakeup_fd(previous_descriptor)
            writer.shutdown(socket.SHUT_WR)
            signal.signal(signal.SIGINT, previous_handler)
            watcher.join()


def run_jobs(jobs: SimpleQueue, results: SimpleQueue) -> None:
    """Call each function from `jobs` until None arrives, putting (result, error) in `results`."""
    with suppress(SystemExit):  # raised by InterruptibleWorker.call
        while job := jobs.get():
            try:
                results.put((job(), None))
            except BaseException as error:  # noqa: BLE001 - the caller raises it
                results.put((None, error))
            del job  # an idle thread must not keep the job's resources alive


class InterruptibleWorker:
    """A daemon thread that runs one job at a time, and exits when this object is deleted."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue = SimpleQueue()
        self.results: SimpleQueue = SimpleQueue()
        self.thread = threading.Thread(target=run_jobs, args=(self.jobs, self.results), daemon=True)
        self.thread.start()
        self.stop = weakref.finalize(self, self.jobs.put, None)

    def call(self, job: Callable[[], Any], is_interrupted: Callable[[], bool]) -> Any:
        """Return `job()`. Raise KeyboardInterrupt once `is_interrupted()`; the worker is then unusable."""
        self.jobs.put(job)
        while not is_interrupted():
            try:
                result, error = self.results.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            if error:
                raise error
            return result
        self.stop()
        # This ends an infinite loop in Python code. A thread that is blocked in C stays idle instead.
        thread_id = ctypes.c_ulong(self.thread.ident or 0)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(thread_id, ctypes.py_object(SystemExit))
        raise KeyboardInterrupt
