"""Choosing the output directory of `nelib run`: a new one, or with --resume the one of a matching run."""

import re
from itertools import count
from pathlib import Path
from typing import Any

from nelib.core import NelibError
from nelib.experiments import Plan
from nelib.experiments.experiment import BUDGET_KEYS
from nelib.run import Run
from nelib.run.directory import find_config_difference
from nelib.storage.checkpoint import CHECKPOINT_FILE, contains_run, read_config

RUNS_DIRECTORY = Path("runs")
START_ADVICE = "omit --resume to start a new run"


def create_output_directory(plan: Plan, seed: int, output_directory: Path | None) -> tuple[Path, bool]:
    """Return `output_directory`, or else the first unused one in runs/, and whether this call created it.

    It exists before the first checkpoint, so that --resume recognises a run that was killed early, and
    so that commands started together get one each.
    """
    stem = f"{plan.experiment}-seed{seed}"
    numbered = (RUNS_DIRECTORY / (stem + f"-{number}" * (number > 1)) for number in count(1))
    while True:
        directory = output_directory or next(numbered)
        try:
            directory.mkdir(parents=True)
        except OSError as error:
            if not (isinstance(error, FileExistsError) and directory.parent.is_dir()):
                raise NelibError(
                    f"cannot save the run in {directory}: {error.strerror}; choose a directory with --out"
                ) from None
            if output_directory:
                return directory, False
        else:
            return directory, True


def resume_run(plan: Plan, seed: int, output_directory: Path | None) -> Run:
    """Open the run in `output_directory`, or else the latest one in runs/ that matches `plan` and `seed`."""
    if output_directory is None:
        return _resume_latest_run(plan, seed)
    if not (contains_run(output_directory) or _is_unstarted(output_directory)):
        raise NelibError(f"cannot resume: {output_directory} holds no saved run; {START_ADVICE}")
    return _reopen_run(plan, seed, output_directory)


def _resume_latest_run(plan: Plan, seed: int) -> Run:
    config: dict[str, Any] = plan.start(seed).config | {"code": {}}  # reopening a run compares the code
    errors: list[str] = []
    mismatches: list[tuple[int, str]] = []
    unstarted: list[Path] = []
    for directory, directory_seed in _list_run_directories(plan.experiment):
        if _is_unstarted(directory):
            unstarted += [directory] if directory_seed == seed else []
            continue
        try:
            saved_config = read_config(directory)
            if difference := find_config_difference(saved_config, config):
                description = f"the nearest run, {directory}, has other settings ({difference})"
                mismatches.append((_count_differences(saved_config, config), description))
                continue
            run = _reopen_run(plan, seed, directory)
        except NelibError as error:
            errors += [str(error)] if directory_seed == seed else []
            continue
        for message in errors:
            print(f"Skipped a later run: {message}")
        return run
    nearest = [description for _, description in sorted(mismatches, key=lambda pair: pair[0])]
    reasons = "; ".join([*errors[:1], *nearest[:1]])
    if not unstarted:
        reasons = reasons or f"{RUNS_DIRECTORY} holds no run of {plan.experiment}"
        raise NelibError(f"cannot resume: {reasons}; name the run's directory with --out, or {START_ADVICE}")
    if reasons:
        print(f"No checkpoint matches: {reasons}.")
    return _reopen_run(plan, seed, unstarted[0])


def _reopen_run(plan: Plan, seed: int, directory: Path) -> Run:
    run = plan.start(seed, directory, resume=True)
    if not (directory / CHECKPOINT_FILE).exists():
        print(f"{directory} has no checkpoint yet, so its run starts from generation 0.")
    return run


def _list_run_directories(experiment: str) -> list[tuple[Path, int]]:
    """Return the default directories of `experiment` with their seeds, most recently modified first."""
    pattern = re.compile(rf"{re.escape(experiment)}-seed(\d+)(-\d+)?")
    directories = sorted(filter(Path.is_dir, RUNS_DIRECTORY.glob("*")), key=_get_save_time, reverse=True)
    return [(path, int(match[1])) for path in directories if (match := pattern.fullmatch(path.name))]


def _get_save_time(directory: Path) -> float:
    checkpoint = directory / CHECKPOINT_FILE
    return (checkpoint if checkpoint.exists() else directory).stat().st_mtime


def _is_unstarted(directory: Path) -> bool:
    """Return whether `directory` has only empty files, as after a kill before the settings were written."""
    if not directory.is_dir() or (directory / CHECKPOINT_FILE).exists():
        return False
    visible_paths = (path for path in directory.glob("*") if not path.name.startswith("."))
    return all(path.is_file() and path.stat().st_size == 0 for path in visible_paths)


def _count_differences(saved_config: dict[str, Any], config: dict[str, Any]) -> int:
    """Count the settings that differ. The seed and the task count as one each, and the budget not at all."""
    saved_values, values = (
        {**each.get("settings", {}), "seed": each["seed"], "interface": each["interface"]}
        for each in (saved_config, config)
    )
    names = (saved_values.keys() | values.keys()) - set(BUDGET_KEYS)
    return sum(saved_values.get(name) != values.get(name) for name in names)
