"""Hyperparameter tuning for Section 12.1, with equal effort per method, on seeds that no result uses."""

import json
import random
from collections import defaultdict
from pathlib import Path

import numpy as np

from nelib.core.files import write_atomically
from nelib.experiments.experiment import Settings
from nelib.experiments.plans import Plan, plan
from nelib.experiments.rl_vs_ne.presets import COMPARED_METHODS, EQUAL_STEPS, SHARED_NETWORK
from nelib.experiments.stored import StudyResults, get_curve_areas, get_scores, stored
from nelib.storage.migrations import FORMAT

TRIAL_COUNT, SCREENING_SEEDS = 16, range(1000, 1002)
FINALIST_COUNT, FINAL_SEEDS = 4, range(1002, 1008)
EQUAL_SECONDS = {"pendulum3": 2.0, "pendulum3-sparse": 2.0, "pendulum3-delayed": 2.0}

_RL_SPACE: dict[str, list] = {
    "learning_rate": [3e-4, 1e-3, 3e-3, 1e-2],
    "gamma": [0.95, 0.99, 0.999],
    "reward_scale": [0.01, 0.1, 1.0],
}
_EVOLUTION_SPACE: dict[str, list] = {"population": [16, 64, 256], "episodes": [1, 4]}
SEARCH_SPACES: dict[str, dict[str, list]] = {
    "dqn": _RL_SPACE
    | {"tau": [0.005, 0.02, 0.1], "exploration": [2e4, 1e5], "epsilon": [0.02, 0.1], "num_envs": [8, 32]},
    "ppo": _RL_SPACE
    | {"gae_lambda": [0.9, 0.95, 1.0], "entropy": [0.0, 0.01, 0.1], "unroll_length": [64, 256]},
    "es": _EVOLUTION_SPACE | {"sigma": [0.03, 0.1, 0.3, 1.0], "learning_rate": [0.01, 0.03, 0.1, 0.3]},
    "ga": _EVOLUTION_SPACE
    | {"sigma": [0.01, 0.03, 0.1, 0.3], "init_scale": [0.1, 0.3, 1.0], "truncation": [0.05, 0.125, 0.25]},
}


def sample_trials(method: str) -> list[Settings]:
    """Return a Latin hypercube sample of the search space of `method`: each value occurs equally often."""
    uniform = random.Random(0).random  # the only stream that Python keeps stable across versions
    columns = {
        name: sorted((values[i % len(values)] for i in range(TRIAL_COUNT)), key=lambda _: uniform())
        for name, values in SEARCH_SPACES[method].items()
    }
    return [
        SHARED_NETWORK | {name: column[i] for name, column in columns.items()} for i in range(TRIAL_COUNT)
    ]


def create_candidates() -> dict[str, tuple[str, Settings]]:
    """Return the experiment name and the settings of every arm of the tuning study."""
    return {
        f"{task}-{method} at equal {equal}, trial {i}": (f"{task}-{method}", trial | {equal: budgets[task]})
        for task in EQUAL_STEPS
        for method in COMPARED_METHODS
        for equal, budgets in (("steps", EQUAL_STEPS), ("seconds", EQUAL_SECONDS))
        if task in budgets
        for i, trial in enumerate(sample_trials(method))
    }


def select_best_arms(runs: StudyResults, count: int) -> dict[str, list[str]]:
    """Return the best `count` arms of `runs` per task, method and budget type.

    Arms are ranked by mean final score, with ties broken by the area under the learning curve.
    """

    def get_sort_key(arm: str) -> tuple[float, ...]:
        means = get_scores(runs[arm]).mean(), get_curve_areas(runs[arm]).mean()
        return tuple(np.nan_to_num(means, nan=-np.inf))

    ranked = defaultdict(list)
    for arm in sorted(runs, key=get_sort_key, reverse=True):
        ranked[arm.split(",")[0]].append(arm)
    return {comparison: arms[:count] for comparison, arms in sorted(ranked.items())}


def create_screening_arms() -> dict[str, Plan]:
    """Return the plan of every candidate, for the first round of tuning."""
    return {
        arm: plan(experiment, None, settings) for arm, (experiment, settings) in create_candidates().items()
    }


def create_final_arms() -> dict[str, Plan]:
    """Return the plans of the best screened candidates. New seeds reduce the selection bias."""
    candidates = create_candidates()
    finalists = [
        arm for arms in select_best_arms(stored("tuning-heats"), FINALIST_COUNT).values() for arm in arms
    ]
    return {arm: plan(candidates[arm][0], None, candidates[arm][1]) for arm in finalists}


def select_best_settings(runs: StudyResults) -> dict[str, Settings]:
    """Return the settings of the best arm of `runs` per task, method and budget type."""
    candidates = create_candidates()
    return {comparison: candidates[best][1] for comparison, (best,) in select_best_arms(runs, 1).items()}


def write_best_settings(runs: StudyResults, output_directory: Path) -> None:
    """Write the best settings in `runs` to `tuned.json` in `output_directory`."""
    lines = ",\n".join(
        f"{json.dumps(name)}: {json.dumps(best)}" for name, best in sorted(select_best_settings(runs).items())
    )
    write_atomically(output_directory / "tuned.json", f'{{\n"format": {FORMAT},\n{lines}\n}}\n'.encode())
