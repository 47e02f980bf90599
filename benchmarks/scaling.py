"""Throughput, low-rank ES, two workers and Deep GA's memory. Run it on a quiet machine.

    python benchmarks/scaling.py --name "CPU, 2 cores" --out data/throughput.json

adds this machine to the stored curves that the lesson on scaling shows. Workers are timed only on Linux.
"""

import argparse
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np

from nelib.experiments.plans import plan
from nelib.experiments.scaling import throughput
from nelib.run.backend.compilation import compile_function
from nelib.run.backend.sharding import configure_devices
from nelib.run.run import describe_machine

POPULATION_SIZES = (4, 16, 64, 256, 1024, 4096, 16384)


def run_workers(workers, *settings):
    """Run swingup-es on `workers` processes, with one core each, and return worker 0's JSON report."""
    cores = sorted(os.sched_getaffinity(0))
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as directory:
        run = [
            sys.executable,
            "-m",
            "nelib",
            "run",
            "swingup-es",
            "--json",
            "--out",
            directory,
            "--set",
            *settings,
        ]
        run += ["--workers", str(workers), "--coordinator", address, "--rank"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        processes = [
            subprocess.Popen(["taskset", "-c", str(cores[rank]), *run, str(rank)], **pipes)
            for rank in range(workers)
        ]
        return [json.loads(process.communicate()[0]) for process in processes][0]  # noqa: RUF015 - wait for all


def measure_two_workers():
    one, two = (run_workers(n, "population=4096", "generations=12") for n in (1, 2))
    overhead = [
        run_workers(n, "population=4", "horizon=1", "generations=2000")["seconds"] / 2000 for n in (1, 2)
    ]
    traffic = {name: two[name] / two["generations"] for name in ("bytes_sent", "bytes_received")}
    return {
        "population": 4096,
        "speedup": one["seconds"] / two["seconds"],
        **traffic,
        "exchange": overhead[1] - overhead[0],
    }


def measure_humanoid_costs():
    """Return the seconds per step, decoding and noise regeneration, on one core with the paper's network."""
    method = plan("humanoid-es", "paper", {"population": 64}).method
    method_type, state = type(method), compile_function(type(method).init, method)(jax.random.PRNGKey(0))
    _, episode_key, seeds = method.ask(state.key)
    decode = compile_function(method_type.decode, method)
    tell = compile_function(method_type.tell, method)
    evaluate_population = jax.jit(method.evaluate)
    genomes = decode(state.search.theta, seeds)
    steps = int(evaluate_population(episode_key, state.carry, genomes)[1].steps.sum())
    return {
        "step": throughput.measure_seconds(lambda: evaluate_population(episode_key, state.carry, genomes))
        / steps,
        "decode": throughput.measure_seconds(lambda: decode(state.search.theta, seeds)) / 64,
        "redraw": throughput.measure_seconds(lambda: tell(state.search, seeds, np.arange(64.0))) / 32,
        "genes": genomes.shape[1],
    }


def measure_deep_ga_gigabytes():
    """Peak memory of two generations of 1,000, with 20 parents. Memory does not depend on episode length."""
    plan("atari-deep-ga", "paper", {"horizon": 2, "generations": 2}).run()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def measure_in_subprocess(part, *prefix):
    return json.loads(subprocess.check_output([*prefix, sys.executable, __file__, "--part", part]))


PARTS = {"humanoid": measure_humanoid_costs, "memory": measure_deep_ga_gigabytes}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", help="default: the devices")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--part", choices=PARTS, help="print only this, in a separate process")
    args, devices = parser.parse_args(), configure_devices()
    if args.part:
        print(json.dumps(PARTS[args.part]()))
        sys.exit()
    measurements = {
        "machine": describe_machine(),
        "populations": POPULATION_SIZES,
        "ladder": throughput.measure_throughput(POPULATION_SIZES),
    }
    measurements["perturbing"] = throughput.measure_perturbation_cost()
    if sys.platform == "linux" and jax.default_backend() == "cpu" and jax.device_count() > 1:
        one_core = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
        measurements |= {
            "workers": measure_two_workers(),
            "humanoid": measure_in_subprocess("humanoid", *one_core),
            "gigabytes": measure_in_subprocess("memory"),
        }
    print(json.dumps(measurements, indent=1))
    if args.out:
        stored_measurements = json.loads(args.out.read_bytes()) if args.out.exists() else {}
        args.out.write_text(
            json.dumps(stored_measurements | {args.name or devices: measurements}, indent=1) + "\n"
        )
