"""Every check that needs a GPU. With no argument, all parts run.

marks   Trains each quick experiment on the GPU: to its target score if it has one, and otherwise for two
        generations. Also counts the programs that call the host, and the transfers in one generation.
pace    Seconds per generation on the GPU and on the CPU, beside the device that a Run would choose.
races   ES against EvoJAX and evosax. The latter needs gymnax.
mjx     Trains the quadruped in MJX, intact and damaged in turn, then tests the champion in MuJoCo.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import jax
import numpy as np
import sides
from compare import format_ratio
from staged import Runner, time_jobs
from timing import measure_median_seconds, print_heading, print_row

from nelib.core import hardware
from nelib.experiments.catalog import EXPERIMENTS
from nelib.experiments.plans import plan
from nelib.experiments.plastic.builders import rescale_quadruped_observations
from nelib.nets import MLP, Policy
from nelib.run import Evolution, Run
from nelib.run.backend.compilation import CompilationStats
from nelib.run.backend.device_selection import is_faster_on_cpu
from nelib.run.backend.sharding import configure_devices
from nelib.run.multi_task import MultiTaskEpisodes
from nelib.search import OpenES
from nelib.tasks import MJX, Quadruped
from nelib.tasks.families import IntactAndDamaged

SEED, DIVIDER = 77, "-- one generation --"
PEER_TASKS = [("evojax", "swingup"), ("evosax", "pendulum"), ("evosax", "cartpole")]
POPULATION_SIZES, EPISODE_COUNT, HIDDEN_SIZES, TARGET_RATIO = (256, 1024, 4096, 16384), 4, [32, 32], 2


def train_experiment(name: str) -> float | None:
    """Return the score, if `name` has a target. One generation's transfers are logged between dividers."""
    experiment_plan = plan(name)
    run = experiment_plan.start(SEED, curve=False)
    generations = run.method.iterate(run.create_initial_state())
    jax.block_until_ready(next(generations))
    print(DIVIDER, file=sys.stderr, flush=True)
    with jax.transfer_guard("log_explicit"):
        jax.block_until_ready(next(generations))
    print(DIVIDER, file=sys.stderr, flush=True)
    return None if EXPERIMENTS[name].target_score is None else run.train(**vars(experiment_plan.budget)).score


def check_experiment(device: str, name: str) -> None:
    mark = EXPERIMENTS[name].target_score
    with tempfile.TemporaryDirectory() as directory:
        environment = os.environ | {"JAX_DUMP_IR_TO": directory, "JAX_DEFAULT_DEVICE": device}
        command = [sys.executable, __file__, "--one", name]
        process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        programs = [path.read_text().splitlines() for path in Path(directory).glob("*.mlir")]
    if process.returncode:
        print(f"{name} failed:\n{process.stderr[-2000:]}", flush=True)
        return
    callback_count = sum(any("custom_call @" in line and "python" in line for line in p) for p in programs)
    score = json.loads(process.stdout.splitlines()[-1])
    score_text = "" if mark is None else f"{score:.4g}" + " **missed**" * (not score >= mark)
    print_row(
        name, score_text, mark or "", callback_count, process.stderr.split(DIVIDER)[1].count(" transfer")
    )


def print_scores(args: argparse.Namespace) -> None:
    print_heading(
        "Experiment", "Score", "Target score", "Programs that call the host", "Transfers in a generation"
    )
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(partial(check_experiment, args.device), args.names or EXPERIMENTS))


def prepare_experiment(name: str, device: str) -> Runner:
    """Return a function that runs the next generation of the quick experiment `name` on `device`."""
    configure_devices()
    with jax.default_device(device):
        run = plan(name).start(SEED)
    generations = run.method.iterate(run.create_initial_state())

    def run_generation() -> int:
        with run.compute_context():
            jax.block_until_ready(next(generations))
        return 1

    return run_generation


def print_generation_times(args: argparse.Namespace) -> None:
    print_heading(
        "Experiment", f"CPU, {hardware.get_core_count()} cores, ms", "GPU, ms", "Speed-up", "Default"
    )
    for name in args.names or EXPERIMENTS:
        cpu, gpu = (
            measure_median_seconds(prepare_experiment(name, device), 1, 0.2)
            for device in ("cpu", args.device)
        )
        default = "CPU" if is_faster_on_cpu(plan(name).method, hardware.get_core_count()) else "GPU"
        print_row(name, f"{1000 * cpu:,.1f}", f"{1000 * gpu:,.1f}", f"{cpu / gpu:.2f}", default)


def prepare_library(library: str, task: str, population_size: int, device: str) -> Runner:
    """Return a function that advances the generator of `library` in sides.py, on `device`."""
    configure_devices(cores=1)  # EvoJAX fails on several devices
    jax.config.update("jax_default_device", device)
    generations = getattr(sides, f"train_{library}")(
        sides.Workload(task, population_size, EPISODE_COUNT, HIDDEN_SIZES)
    )

    def run_generations() -> int:
        # The peers keep JAX's default precision, which is the faster one.
        with jax.default_matmul_precision("highest" if library == "nelib" else "default"):
            return next(generations)[0]

    return run_generations


def print_peer_comparison(args: argparse.Namespace) -> None:
    cases = [(peer, task, size) for peer, task in PEER_TASKS for size in args.populations]
    labels = [(library, task, size) for peer, task, size in cases for library in ("nelib", peer)]
    seconds = time_jobs({label: partial(prepare_library, *label, args.device) for label in labels}, args.jobs)
    print_heading("Peer", "Task", "Population", "nelib, ms", "Peer, ms", "Ratio")
    for peer, task, size in cases:
        nelib_ms, peer_ms = (1000 * seconds[library, task, size] for library in ("nelib", peer))
        print_row(
            peer,
            task,
            f"{size:,}",
            f"{nelib_ms:,.1f}",
            f"{peer_ms:,.1f}",
            format_ratio(peer_ms / nelib_ms, TARGET_RATIO),
        )


def print_mjx_training(args: argparse.Namespace) -> None:
    body = Quadruped(leg=1, horizon=args.horizon)
    agent = Policy(MLP(body.inputs, (32, 32), body.actions.size), body.actions)
    search = OpenES(args.populations[0], sigma=0.1, learning_rate=0.03)
    method = Evolution(
        search, MultiTaskEpisodes(agent, IntactAndDamaged(rescale_quadruped_observations(MJX(body))))
    )
    test = jax.jit(MultiTaskEpisodes(agent, IntactAndDamaged(rescale_quadruped_observations(body))).test)
    with jax.default_device(args.device):
        run = Run(method, SEED)
    print_heading(
        "Generation", "Steps", "Seconds", "Population in MJX, m", "Champion in MuJoCo: intact", "Damaged"
    )
    generations, step_count, start = (
        method.iterate(run.create_initial_state()),
        0,
        time.perf_counter() - CompilationStats.seconds,
    )
    for generation in range(1, args.generations + 1):
        with run.compute_context():
            state, report = next(generations)
        step_count += report.steps
        if generation == 1 or generation % 10 == 0:
            seconds = time.perf_counter() - CompilationStats.seconds - start
            with jax.default_device("cpu"):
                returns = test(jax.random.PRNGKey(0), jax.device_get(method.champion(state)))
            distances = (f"{x:.2f}" for x in (report.fitness, *np.reshape(returns, (-1, 2)).mean(axis=0)))
            print_row(generation, f"{step_count:,}", f"{seconds:.0f}", *distances)


PARTS = {
    "marks": print_scores,
    "pace": print_generation_times,
    "races": print_peer_comparison,
    "mjx": print_mjx_training,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="?", choices=PARTS)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these experiments")
    parser.add_argument("--jobs", type=int, default=1, help="parallel processes, for marks and races")
    parser.add_argument(
        "--populations", type=int, nargs="+", default=POPULATION_SIZES, help="mjx takes the first"
    )
    parser.add_argument("--generations", type=int, default=60, help="for mjx")
    parser.add_argument("--horizon", type=int, default=100, help="for mjx")
    parser.add_argument("--device", default="gpu", help="cpu tries the script out where there is no GPU")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    args = parser.parse_args()
    configure_devices()
    if args.one:
        print(json.dumps(train_experiment(args.one)))
    elif args.device not in (jax.default_backend(), "cpu"):
        sys.exit(f'JAX finds no {args.device}. For an NVIDIA card: pip install "jax[cuda12]"')
    else:
        for part in [args.part] if args.part else PARTS:
            PARTS[part](args)


if __name__ == "__main__":
    main()
