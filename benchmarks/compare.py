"""Time nelib beside its peers, on an otherwise idle machine.

The first call builds an environment for the peers in .venv-peers.
"""

import argparse
import json
import os
import subprocess
import sys
import venv
from pathlib import Path

from timing import format_values, print_heading, print_row

BENCHMARK_DIRECTORY = Path(__file__).resolve().parent
# nelib, the peer with its defaults and, for evosax, the peer with its population sharded over the cores.
EVOJAX, EVOSAX = ["nelib", "evojax"], ["nelib", "evosax", "evosax_sharded"]
NEAT, WIDE = ["nelib_neat", "neat_python"], ["nelib_low_rank", "evosax_wide"]

# The libraries, the task, population, episodes and hidden layers, and the speed-up to reach.
EVOSAX_SIZES = [
    (64, 1, [32, 32]),
    (64, 16, [64, 64]),
    (256, 4, [32, 32]),
    (1024, 4, [16]),
    (4096, 1, [32, 32]),
]
GENERATION_CASES = [
    (EVOJAX, "swingup", 64, 16, [64, 64], 10),
    (EVOJAX, "swingup", 32, 4, [16], 3),
    (EVOJAX, "swingup", 256, 1, [64, 64], 3),
    (EVOJAX, "swingup", 256, 8, [32, 32], 3),
    (EVOJAX, "swingup", 2048, 2, [16], 3),
    *((EVOSAX, task, *size, 2) for task in ("pendulum", "cartpole") for size in EVOSAX_SIZES),
    (NEAT, "pendulum", 150, 1, [], 8),
    (NEAT, "pendulum", 1000, 1, [], 15),
    (WIDE, "a million weights", 256, 1, [], 20),
]
# The same, with generations to learn for in place of the target.
LEARNING_CASES = [
    (EVOJAX, "swingup", 64, 4, [16], 200),
    (EVOSAX, "pendulum", 128, 4, [32, 32], 150),
    (EVOSAX, "cartpole", 64, 4, [16], 50),
    (NEAT, "pendulum", 150, 1, [], 50),
    (WIDE, "a million weights", 64, 1, [], 15),
]
# The script, nelib's function, the peer's, the arguments of both, and the target ratio of their rates.
BODIES = [["HalfCheetah", 16], ["HalfCheetah", 128], ["Swimmer", 64], ["Ant", 32]]
DDPG = [[[64, 64], 64], [[128, 128], 128], [[400, 300], 256]]
RATE_CASES = [
    *(("learners", "nelib", "rejax", [method], 2) for method in ("ppo", "dqn")),
    *(("learners", "nelib", "sb3", [method], 10) for method in ("ppo", "dqn")),
    *(("bodies", "nelib_ddpg", "sb3_ddpg", workload, 3) for workload in DDPG),
    *(("bodies", "nelib", "gymnasium_best", workload, 2) for workload in BODIES),
    *(("bodies", "nelib", "batch_step", workload, 0.85) for workload in BODIES),
]


def create_peer_environment(jax: str | None, cuda: bool) -> str:
    directory = BENCHMARK_DIRECTORY.parent / "-".join(filter(None, [".venv-peers", jax, "cuda" * cuda]))
    python = directory / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (directory / "ready").exists():
        venv.create(directory, with_pip=True)
        jax_requirement = "jax" + "[cuda12]" * cuda + (f"=={jax}" if jax else "")
        requirements = [
            "-r",
            BENCHMARK_DIRECTORY / "requirements.txt",
            "-e",
            BENCHMARK_DIRECTORY.parent,
            jax_requirement,
        ]
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        (directory / "ready").touch()
    return str(python)


def run_benchmark(python: str, script: str, library: str, workload: dict | list) -> float:
    command = [python, BENCHMARK_DIRECTORY / f"{script}.py", library, json.dumps(workload)]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode:
        sys.exit(process.stderr)
    return float(process.stdout.split()[-1])


def select_cases(table: list, pattern: str) -> list[tuple[str, list[str], dict, int]]:
    rows = []
    for libraries, task, population, episodes, hidden, target in table:
        label = f"{libraries[1]}, {task}, {population} x {episodes} {'-'.join(map(str, hidden))}".strip()
        workload = {"task": task, "population": population, "episodes": episodes, "hidden": hidden}
        rows += [(label, libraries, workload, target)] * (pattern in label)
    return rows


def format_ratio(ratio: float, target: float) -> str:
    return f"{ratio:.2f}" if ratio >= target else f"**{ratio:.2f}**"


def print_generations(python: str, table: list, pattern: str) -> None:
    workload_heading = "Peer, task, population x episodes, hidden"
    print_heading(workload_heading, "nelib, ms", "Peer, ms", "Ratio", "Target", "Ratio to the peer sharded")
    for label, libraries, workload, target in select_cases(table, pattern):
        nelib_result, peer_result, *sharded = (
            1000 * run_benchmark(python, "sides", library, workload) for library in libraries
        )
        sharded_ratio = f"{sharded[0] / nelib_result:.1f}" if sharded else ""
        print_row(
            label,
            f"{nelib_result:,.1f}",
            f"{peer_result:,.1f}",
            format_ratio(peer_result / nelib_result, target),
            target,
            sharded_ratio,
        )


def print_rates(python: str, pattern: str) -> None:
    print_heading("Peer, workload", "nelib, per second", "Peer", "Ratio", "Target")
    for script, library, peer, workload, target in RATE_CASES:
        if pattern in (label := ", ".join(map(str, [peer, *workload]))):
            nelib_result, peer_result = (
                run_benchmark(python, script, name, workload) for name in (library, peer)
            )
            print_row(
                label,
                f"{nelib_result:,.0f}",
                f"{peer_result:,.0f}",
                format_ratio(nelib_result / peer_result, target),
                target,
            )


def print_learning(python: str, pattern: str) -> None:
    print_heading("Peer, workload", "Peer, three seeds", "nelib")
    for label, libraries, workload, generations in select_cases(LEARNING_CASES, pattern):
        runs = [workload | {"generations": generations, "seed": seed} for seed in range(3)]
        results = [
            format_values(run_benchmark(python, "sides", library, run) for run in runs)
            for library in libraries[1::-1]
        ]
        print_row(f"{label}, {generations} generations", *results)
    for method in ("ppo", "dqn"):
        if pattern in (label := f"rejax / sb3, {method}"):
            runs, libraries = [[method, seed] for seed in range(3)], ("rejax", "sb3", "nelib")
            *peer_result, nelib_result = (
                format_values(run_benchmark(python, "learners", library, run) for run in runs)
                for library in libraries
            )
            print_row(label, " / ".join(peer_result), nelib_result)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jax", help="a JAX version for both libraries, such as 0.11.1")
    parser.add_argument(
        "--gpu", action="store_true", help="install JAX for CUDA, and use GPU-sized populations"
    )
    parser.add_argument("--python", help="use this interpreter, which already has the peers")
    parser.add_argument("--learn", action="store_true", help="show that both libraries learn, on three seeds")
    parser.add_argument("--only", default="", help="only rows whose description contains this text")
    args = parser.parse_args(argv)
    python = args.python or create_peer_environment(args.jax, args.gpu)
    subprocess.run([python, "-c", "import jax; print('JAX', jax.__version__, jax.devices())"], check=True)
    if args.gpu:
        subprocess.run([python, BENCHMARK_DIRECTORY / "gpu.py", "races"], check=True)
    elif args.learn:
        print_learning(python, args.only)
    else:
        print_generations(python, GENERATION_CASES, args.only)
        print_rates(python, args.only)


if __name__ == "__main__":
    main()
