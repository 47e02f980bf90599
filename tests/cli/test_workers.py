"""`nelib run --workers`, with real processes that communicate on the loopback address only."""

import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

import nelib
from nelib.cli import main

ES_RUN = ["cartpole-es", "--set", "population=10", "episodes=1", "horizon=100"]
GA_RUN = ["catch-deep-ga", "--set", "population=7", "parents=3", "candidates=2", "balls=4", "generations=4"]


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def start_workers():
    processes = []

    def start_pair(*arguments, rank_1_arguments=()):
        with socket.create_server(("127.0.0.1", 0)) as server:
            address = f"127.0.0.1:{server.getsockname()[1]}"
        command = [
            sys.executable,
            "-m",
            "nelib",
            "run",
            *arguments,
            "--json",
            "--workers",
            "2",
            "--coordinator",
            address,
        ]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.extend(
            subprocess.Popen([*command, "--rank", str(rank), *rank_1_arguments * rank], **pipes)
            for rank in (0, 1)
        )
        return processes[-2:]

    yield start_pair
    for process in processes:
        process.kill()
        process.wait()


def wait_for_results(workers):
    outputs = [worker.communicate(timeout=300) for worker in workers]
    assert [worker.returncode for worker in workers] == [0, 0], outputs
    return [json.loads(out) for out, _ in outputs]


def run_single_process(*arguments):
    assert main(["run", *arguments, "--out", "single"]) == 0
    return nelib.load_run("single")


def assert_same_result(a, b):
    assert (a.generations, a.steps, a.score) == (b.generations, b.steps, b.score)
    np.testing.assert_array_equal(a.champion, b.champion)


@pytest.mark.slow
def test_two_workers_match_single_process_and_exchange_only_fitness(start_workers):
    leader, follower = wait_for_results(start_workers(*ES_RUN, "generations=20", "--out", "distributed"))
    assert_same_result(nelib.load_run("distributed"), run_single_process(*ES_RUN, "generations=20"))
    # A step count of 8 bytes, and 4 bytes for each fitness value.
    assert (leader["bytes_received"], leader["bytes_sent"]) == (20 * (8 + 4 * 5), 20 * (8 + 4 * 10))
    assert (follower["bytes_sent"], follower["bytes_received"]) == (20 * (8 + 4 * 5), 20 * (8 + 4 * 10))


@pytest.mark.slow
def test_deep_ga_with_odd_population_matches_single_process(start_workers):
    wait_for_results(start_workers(*GA_RUN, "--out", "distributed"))
    assert_same_result(nelib.load_run("distributed"), run_single_process(*GA_RUN))


@pytest.mark.slow
@pytest.mark.parametrize("lost_rank", [0, 1])
def test_lost_worker_ends_run_within_a_minute_and_run_resumes(start_workers, lost_rank, tmp_path):
    workers, deadline = (
        start_workers(*ES_RUN, "generations=1000000", "--out", "distributed"),
        time.monotonic() + 200,
    )
    while not (tmp_path / "distributed/checkpoint.npz").exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    children = [child for worker in workers for child in psutil.Process(worker.pid).children()]
    listening_addresses = [
        c.laddr.ip for child in children for c in child.net_connections() if c.status == "LISTEN"
    ]
    assert [ip.removeprefix("::ffff:") for ip in listening_addresses] == ["127.0.0.1"]

    workers[lost_rank].send_signal(signal.SIGKILL)
    _, stderr = workers[1 - lost_rank].communicate(timeout=60)
    assert workers[1 - lost_rank].returncode == 2
    assert "a worker was lost" in stderr.splitlines()[-1]
    assert "--resume" in stderr
    assert "Traceback" not in stderr
    for child in children:
        with suppress(psutil.NoSuchProcess):
            assert child.status() == psutil.STATUS_ZOMBIE

    budget = f"generations={nelib.load_run('distributed').generations + 10}"
    leader, _ = wait_for_results(start_workers(*ES_RUN, budget, "--out", "distributed", "--resume"))
    assert leader["bytes_sent"] == 10 * (8 + 4 * 10)
    assert_same_result(nelib.load_run("distributed"), run_single_process(*ES_RUN, budget))


@pytest.mark.slow
def test_worker_with_other_settings_is_rejected(start_workers):
    workers = start_workers(*ES_RUN, rank_1_arguments=("--seed", "3"))
    error_outputs = [worker.communicate(timeout=200)[1] for worker in workers]
    assert [worker.returncode for worker in workers] == [2, 2]
    assert "worker 1 has other settings than worker 0 (seed was 0, now 3)" in error_outputs[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cartpole-es --workers 2", "all three"),
        ("cartpole-es --workers 0 --rank 0 --coordinator 127.0.0.1:1", "--workers must be from 1"),
        ("cartpole-es --workers 2 --rank 2 --coordinator 127.0.0.1:1", "--rank must be from 0 to 1"),
        ("cartpole-es --workers 2 --rank 0 --coordinator 127.0.0.1", "HOST:PORT"),
        ("cartpole-es --workers 2 --rank 0 --coordinator 127.0.0.1:99999", "HOST:PORT"),
        ("cartpole-ppo --workers 2 --rank 1 --coordinator 127.0.0.1:1", "no population"),
        ("cheetah-es --workers 2 --rank 1 --coordinator 127.0.0.1:1", "normalise=false"),
    ],
)
def test_invalid_worker_arguments_are_rejected(arguments, message, capsys):
    assert main(["run", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_coordinator_port_in_use_is_rejected(capsys):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        assert main(["run", "cartpole-es", "--workers", "2", "--rank", "0", "--coordinator", address]) == 2
    assert f"cannot listen at {address}" in capsys.readouterr().err
