"""Record what a released nelib saves, for `test_released_runs.py`. It needs that release on the path:

    git worktree add ../released 0cb4a01
    PYTHONPATH=../released python tests/storage/record_fixtures.py tests/storage/format-1.zip

The archive holds `experiments.json`, with the `run.json` and the state's shapes of every quick experiment,
and a small saved run for each method class, with its actions and the result of its next generation.
The settings keys below are those of formats 1 and 2. `format-2.zip` holds only four of the runs, recorded by
`record_run`, and a run of a user's task together with its source.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import jax
import numpy as np

import nelib
from nelib.experiments.catalog import EXPERIMENTS
from nelib.experiments.plans import plan

GENERATION_COUNT = 2
SMALL_SETTINGS = {
    "population": 8,
    "horizon": 20,
    "hidden": (4,),
    "capacity": 256,
    "elites": 1,
    "parents": 2,
    "candidates": 2,
    "retests": 2,
    "episodes": 2,
    "units": 4,
    "test_length": 4,
}
EXTRA_SETTINGS = {
    "cartpole-es": {},
    "cartpole-cma": {},
    "pendulum-es": {"search": "sep-cma"},
    "swingup-es": {"search": "snes"},
    "cartpole-neat": {},
    "cartpole-ppo": {},
    "cartpole-reversed-dqn": {"reverse_at": 1500},
    "pendulum-erl": {"critic": (4, 4), "warmup": 64},
    "cheetah-es": {"sprint": 10},
    "binned-car-q": {},
    "mountain-car-neatq": {},
    "copy-entm": {},
    "copy-lstm": {},
    "corners-maml": {},
    "corners-esmaml": {},
    "disc-backprop": {},
    "errand-hebbian": {},
    "mnist-backprop": {"batch": 2},
    "tmaze-neuromod": {"trials": 8, "stay": 4},
    "tmaze-hyperneat": {"trials": 8, "stay": 4},
    "skipping-es": {},
    "skipping-low-rank": {},
    "catch-deep-ga": {"filters": (2, 2), "kernels": (3, 3), "strides": (2, 2)},
    "wells-tape": {},
}


def get_actions(result):
    """The champion's actions for five fixed observations, or None if it has no policy."""
    if result.config["interface"] is None:
        return None
    task = result.config["interface"]["task"]
    while "task" in task:
        task = task["task"]
    act, observations = result.policy(seed=0), np.sin(np.arange(5 * task["inputs"])).reshape(5, -1)
    return [np.asarray(act(observation)).tolist() for observation in observations]


def describe_experiment(name):
    run = plan(name).start()
    leaves = jax.tree.leaves(jax.eval_shape(run.method.init, jax.random.PRNGKey(0)))
    return {"config": run.config, "state": [[leaf.shape, str(leaf.dtype)] for leaf in leaves]}


def record_run(name, output_directory):
    overrides = {key: value for key, value in SMALL_SETTINGS.items() if key in plan(name).settings}
    small_plan = plan(name, "quick", overrides | EXTRA_SETTINGS[name] | {"generations": GENERATION_COUNT})
    run = small_plan.run(seed=3, folder=output_directory)
    expected = {"actions": get_actions(nelib.load_run(output_directory)), "score": run.score}
    checkpoint = (output_directory / "checkpoint.npz").read_bytes()
    result = run.train(GENERATION_COUNT + 1).result
    (output_directory / "checkpoint.npz").write_bytes(checkpoint)  # the fixture stays at GENERATION_COUNT
    expected["resumed"] = {"steps": result.steps, "score": result.score}
    (output_directory / "expected.json").write_text(json.dumps(expected))


def record_fixtures(archive_path):
    with tempfile.TemporaryDirectory() as directory:
        experiments = {name: describe_experiment(name) for name in EXPERIMENTS}
        Path(directory, "experiments.json").write_text(json.dumps(experiments))
        for name in EXTRA_SETTINGS:
            print(name, flush=True)
            record_run(name, Path(directory, name))
        shutil.make_archive(archive_path.with_suffix(""), "zip", directory)


if __name__ == "__main__":
    record_fixtures(Path(sys.argv[1]))
