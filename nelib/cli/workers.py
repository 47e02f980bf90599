"""`nelib run --workers N`: one of several processes that evaluate a population together.

When a worker is lost, JAX aborts the others from outside Python. So each worker runs in a child process,
and a supervisor process reports the failure.
"""

import argparse
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from contextlib import redirect_stdout, suppress
from typing import Any, NoReturn

import jax

from nelib.cli.errors import BROKEN_PIPE_STATUS, escape_unencodable_output, report_errors
from nelib.cli.handshake import receive_initial_state
from nelib.cli.run import create_plan, run_experiment
from nelib.cli.shutdown import INTERRUPTED_STATUS, SHUTDOWN_TIMEOUT, exit_on_interrupt
from nelib.core import NelibError
from nelib.experiments import Plan
from nelib.methods import DeepGA
from nelib.run import Evolution
from nelib.run.backend.distributed import (
    CONNECT_TIMEOUT,
    STATEFUL_EVALUATOR_MESSAGE,
    StopTraining,
    WorkerGroup,
)
from nelib.run.backend.sharding import configure_devices

MAX_WORKERS = 10_000
INTERRUPT_REQUEST = b"\x03"


def _check_arguments(args: argparse.Namespace, plan: Plan) -> None:
    if args.workers is None or args.rank is None or args.coordinator is None:
        raise NelibError("a worker needs all three of --workers N, --rank R and --coordinator HOST:PORT")
    if not 1 <= args.workers <= MAX_WORKERS:
        raise NelibError(f"--workers must be from 1 to {MAX_WORKERS:,}, not {args.workers}")
    if not 0 <= args.rank < args.workers:
        raise NelibError(f"--rank must be from 0 to {args.workers - 1}, not {args.rank}")
    host, _, port = args.coordinator.rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 65536):
        raise NelibError(f"--coordinator takes HOST:PORT, such as 127.0.0.1:7012, not {args.coordinator!r}")
    if not isinstance(plan.method, Evolution | DeepGA):
        raise NelibError(f"{plan.experiment} has no population to distribute over --workers")
    if jax.eval_shape(plan.method.evaluate.init, jax.random.key(0))[1] is not None:
        raise NelibError(STATEFUL_EVALUATOR_MESSAGE)
    if args.rank == 0:
        try:
            socket.create_server((host, int(port))).close()
        except OSError as error:
            raise NelibError(f"worker 0 cannot listen at {args.coordinator}: {error.strerror}") from None


def supervise_worker(args: argparse.Namespace) -> int:
    """Run the worker that `args` describes in a child process, and return its exit status."""
    jax.config.update("jax_platforms", "cpu")  # the supervisor leaves a GPU to its child
    with redirect_stdout(sys.stderr):
        _check_arguments(args, create_plan(args))
    program = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as workers; workers.run_worker()"
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    command = [sys.executable, "-c", program, *sys.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, env=environment) as child:
        assert child.stdin is not None
        child.stdin.write(pickle.dumps(args))
        try:
            status = child.wait()
        except KeyboardInterrupt:
            with suppress(BrokenPipeError, subprocess.TimeoutExpired):
                child.stdin.write(INTERRUPT_REQUEST)  # the signal may have been sent to this process only
                child.wait(SHUTDOWN_TIMEOUT)  # time to save, unless it is waiting for another worker
            raise
    if status not in (0, 1, 2, INTERRUPTED_STATUS, BROKEN_PIPE_STATUS):
        raise NelibError(
            f"a worker was lost, or did not reach {args.coordinator} within {CONNECT_TIMEOUT} s. "
            "To continue from the last checkpoint, start every worker again with --resume"
        )
    return status


def _evaluate_until_stopped(args: argparse.Namespace, worker_group: WorkerGroup) -> None:
    """Evaluate a slice of every generation until worker 0 stops, and print the traffic."""
    with redirect_stdout(sys.stderr), suppress(StopTraining):
        devices, plan = configure_devices(), create_plan(args)
        print(f"{plan.experiment} on {devices}, as worker {worker_group.rank}")
        run = plan.start(args.seed, curve=False)
        method: Any = run.method  # `_check_arguments` admits only methods that take a worker group
        generations = method.iterate(receive_initial_state(worker_group, run), worker_group)
        while True:
            with run.compute_context():
                next(generations)
    summary = {"experiment": plan.experiment, "seed": args.seed} | worker_group.traffic
    message = f"Sent {summary['bytes_sent']:,} bytes. Worker 0 has the result."
    print(json.dumps(summary) if args.json else message, flush=True)


def run_worker() -> NoReturn:
    """Run the child process. After a failure it skips JAX's shutdown, which would wait for all workers."""

    def monitor_supervisor() -> None:
        while os.read(0, 1) == INTERRUPT_REQUEST:
            signal.raise_signal(signal.SIGINT)
        os._exit(INTERRUPTED_STATUS)  # end of file: the supervisor has exited

    def connect_and_train() -> None:
        try:
            train = _evaluate_until_stopped if args.rank else run_experiment
            train(args, WorkerGroup(args.coordinator, args.rank, args.workers))
            jax.distributed.shutdown()
        except jax.errors.JaxRuntimeError as error:
            if str(error).startswith(("UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELLED", "ABORTED")):
                os._exit(128 + signal.SIGABRT)  # as when JAX aborts, which the supervisor reports
            raise

    args, status = pickle.load(sys.stdin.buffer), 1
    threading.Thread(target=monitor_supervisor, daemon=True).start()
    sys.stderr = os.fdopen(
        os.dup(2), "w", buffering=1, encoding=sys.stderr.encoding, errors=sys.stderr.errors
    )
    escape_unencodable_output()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # JAX's native code logs pages of text when it aborts
    try:
        with exit_on_interrupt(message=""):  # the supervisor reports it
            status = report_errors(connect_and_train)
    except Exception as error:  # noqa: BLE001
        sys.excepthook(type(error), error, error.__traceback__)
    with suppress(OSError):  # report_errors has reported it
        sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
