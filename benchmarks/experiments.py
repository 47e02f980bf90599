"""Time quick experiments, each in a new process with an empty compilation cache, by phase."""

import time

START_TIME = time.perf_counter()

# ruff: noqa: E402 - importing is part of what is timed
import argparse
import json
import math
import os
import resource
import subprocess
import sys
import tempfile
from contextlib import closing

from timing import print_heading, print_row

from nelib.experiments.catalog import EXPERIMENTS

QUICK_LIMIT_SECONDS = 60


def measure_experiment(name: str, seed: int, max_training_seconds: float, population_factor: int) -> dict:
    """Time the quick run `name`. Beyond `max_training_seconds`, the rest is extrapolated from its rate."""
    from nelib.core import hardware
    from nelib.core.traits import get_test_schedule
    from nelib.experiments.plans import plan
    from nelib.run.backend.compilation import CompilationStats
    from nelib.run.backend.device_selection import is_faster_on_cpu
    from nelib.run.backend.sharding import configure_devices

    configure_devices()
    experiment_plan = plan(name)
    if population_factor > 1:
        experiment_plan = plan(
            name, changes={"population": population_factor * experiment_plan.settings["population"]}
        )
    run, start, completed_fraction = experiment_plan.start(seed), time.perf_counter() - START_TIME, 1.0
    with closing(run.iterate_training(experiment_plan.budget)) as training:
        for fraction, _ in training:
            if run.progress.seconds > max_training_seconds and not experiment_plan.budget.until_solved:
                completed_fraction = fraction
                break
    progress, schedule = run.progress, get_test_schedule(run.method)
    total = time.perf_counter() - START_TIME
    if completed_fraction < 1:
        seconds_per_test = (total - start - CompilationStats.seconds - progress.seconds) / len(
            progress.points
        )
        total += progress.seconds * (1 / completed_fraction - 1) + seconds_per_test * (
            schedule.final_test_count - math.log(completed_fraction, schedule.spacing)
        )
    return {
        "start": start,
        "compiling": CompilationStats.seconds,
        "training": progress.seconds / completed_fraction,
        "total": total,
        "projected": completed_fraction < 1,
        "score": progress.score,
        "step": progress.seconds / progress.steps,
        "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        "suits the CPU": is_faster_on_cpu(run.method, hardware.get_core_count()),
    }


def measure_in_subprocess(
    name: str,
    seed: int,
    max_training_seconds: float = math.inf,
    population_factor: int = 1,
    **environment: str,
) -> dict:
    with tempfile.TemporaryDirectory() as cache_directory:
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache_directory} | environment
        command = [
            sys.executable,
            __file__,
            "--one",
            json.dumps([name, seed, max_training_seconds, population_factor]),
        ]
        return json.loads(
            subprocess.check_output(command, env=environment, cwd=cache_directory).splitlines()[-1]
        )


def print_times(names: list[str], seed: int, max_training_seconds: float) -> None:
    print_heading("Experiment", "Starting", "Compiling", "Training", "In all (~ projected)", "GB", "Score")
    for name in names:
        measurement = measure_in_subprocess(name, seed, max_training_seconds)
        total = "~" * measurement["projected"] + f"{measurement['total']:.0f}"
        parts = (f"{measurement[part]:.1f}" for part in ("start", "compiling", "training"))
        score = "" if measurement["score"] is None else f"{measurement['score']:.4g}"
        print_row(
            name,
            *parts,
            total if measurement["total"] <= QUICK_LIMIT_SECONDS else f"**{total}**",
            f"{measurement['gigabytes']:.1f}",
            score,
        )


def print_scaling(names: list[str], seed: int, max_training_seconds: float) -> None:
    print_heading(
        "Ten times the population", "Time per step, times", "Compiling, times", "Peak memory, times"
    )
    for name in names:
        small, large = (
            measure_in_subprocess(name, seed, max_training_seconds, population_factor)
            for population_factor in (1, 10)
        )
        print_row(name, *(f"{large[part] / small[part]:.2f}" for part in ("step", "compiling", "gigabytes")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    parser.add_argument("--seed", type=int, default=77)
    parser.add_argument(
        "--cap", type=float, default=math.inf, help="extrapolate beyond this many seconds of training"
    )
    parser.add_argument("--tenfold", action="store_true", help="compare with ten times the population")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        print(json.dumps(measure_experiment(*json.loads(args.one))))
    else:
        (print_scaling if args.tenfold else print_times)(args.names or list(EXPERIMENTS), args.seed, args.cap)
