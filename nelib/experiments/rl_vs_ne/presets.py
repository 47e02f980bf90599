"""The settings of the RL and evolution baselines on classic control tasks (Section 12.1)."""

import json
from functools import partial

from nelib.core.files import get_bundled_directory
from nelib.experiments.defaults import PUBLISHED_SETTINGS
from nelib.experiments.experiment import Experiment, Settings, merge_settings
from nelib.storage.migrations import migrate_config

# Section 12.1 compares these four methods, with the same network and the same step budget per task.
COMPARED_METHODS = ("dqn", "ppo", "es", "ga")
SHARED_NETWORK = {"hidden": (32, 32), "activation": "relu"}
EQUAL_STEPS = {
    "cartpole": 200_000,
    "pendulum3": 400_000,
    "pendulum3-sparse": 400_000,
    "pendulum3-delayed": 400_000,
    "trap": 400_000,
    "mountain-car": 400_000,
}

METHOD_NAMES = {"dqn": "DQN", "ppo": "PPO", "es": "OpenAI ES", "ga": "a genetic algorithm"}
TASK_NAMES = {
    "cartpole-reversed": "CartPole-v1, whose controls swap halfway through training",
    "pendulum3": "the pendulum with three torques",
    "pendulum3-sparse": "the pendulum with three torques, rewarded only near the top",
    "pendulum3-delayed": "the pendulum with three torques, rewarded only at the end",
    "trap": "a deceptive walk around a cup",
    "mountain-car": "MountainCar-v0",
}
EVOJAX_EXAMPLE = {
    "search": "pgpe",
    "population": 64,
    "episodes": 16,
    "hidden": (64, 64),
    "activation": "tanh",
    "sigma": 0.1,
    "learning_rate": 0.05,
    "generations": 1000,
}


def load_tuned_settings(task: str, method: str, equal: str = "steps") -> Settings:
    """Return the best settings of `method` on `task` when tuned at `equal` "steps" or "seconds"."""
    tuned = json.loads((get_bundled_directory("data") / "tuned.json").read_bytes())
    entry = {"experiment": f"{task}-{method}", "settings": tuned[f"{task}-{method} at equal {equal}"]}
    return dict(migrate_config(entry, tuned["format"])["settings"])


def _load_tuned_preset(task: str, method: str) -> Settings:
    """Return the tuned settings of `method` on `task`. The reversed CartPole reuses CartPole's."""
    if task != "cartpole-reversed":
        return load_tuned_settings(task, method)
    # With a decayed learning rate, a gradient learner could not respond to the reversal.
    no_decay = {"half_life": 1e12} if method in ("dqn", "ppo") else {}
    return merge_settings(load_tuned_settings("cartpole", method), {"steps": 400_000, **no_decay})


EXPERIMENTS = [
    *(
        Experiment(
            f"{task}-{method}",
            f"{METHOD_NAMES[method]} on {TASK_NAMES[task]}",
            "build_reversed_cartpole" if task == "cartpole-reversed" else "build_baseline",
            (task, method),
            quick=partial(_load_tuned_preset, task, method),
            paper=PUBLISHED_SETTINGS[method],
        )
        for task in TASK_NAMES
        for method in COMPARED_METHODS
    ),
    Experiment(
        "cartpole-es",
        "OpenAI ES on CartPole-v1",
        "build_baseline",
        ("cartpole", "es"),
        quick={"hidden": (16,), "episodes": 4, "generations": 100},
        target_score=475,
        paper=PUBLISHED_SETTINGS["es"],
        full=partial(load_tuned_settings, "cartpole", "es"),
    ),
    Experiment(
        "cartpole-ga",
        "a genetic algorithm on CartPole-v1",
        "build_baseline",
        ("cartpole", "ga"),
        quick={"hidden": (16,), "episodes": 8, "generations": 100},
        target_score=475,
        paper=PUBLISHED_SETTINGS["ga"],
        full=partial(load_tuned_settings, "cartpole", "ga"),
    ),
    Experiment(
        "cartpole-cma",
        "CMA-ES on CartPole-v1",
        "build_baseline",
        ("cartpole", "cma"),
        quick={"hidden": (16,), "episodes": 4, "generations": 100},
        target_score=475,
    ),
    Experiment(
        "cartpole-dqn",
        "DQN on CartPole-v1",
        "build_baseline",
        ("cartpole", "dqn"),
        quick={
            "hidden": (64, 64),
            "activation": "relu",
            "reward_scale": 0.1,
            "num_envs": 16,
            "epsilon": 0.2,
            "half_life": 150_000,
            "steps": 600_000,
        },
        target_score=475,
        paper=PUBLISHED_SETTINGS["dqn"],
        full=partial(load_tuned_settings, "cartpole", "dqn"),
    ),
    Experiment(
        "cartpole-reinforce",
        "REINFORCE on CartPole-v1",
        "build_baseline",
        ("cartpole", "reinforce"),
        quick={"steps": 2_000_000},
        target_score=475,
    ),
    Experiment(
        "cartpole-a2c",
        "A2C on CartPole-v1",
        "build_baseline",
        ("cartpole", "a2c"),
        quick={"reward_scale": 0.1, "steps": 600_000},
        target_score=475,
    ),
    Experiment(
        "cartpole-ppo",
        "PPO on CartPole-v1",
        "build_baseline",
        ("cartpole", "ppo"),
        quick={"reward_scale": 0.1, "steps": 300_000},
        target_score=475,
        paper=PUBLISHED_SETTINGS["ppo"],
        full=partial(load_tuned_settings, "cartpole", "ppo"),
    ),
    Experiment(
        "pendulum-es",
        "OpenAI ES on Pendulum-v1",
        "build_baseline",
        ("pendulum", "es"),
        quick={
            "hidden": (16, 16),
            "activation": "relu",
            "population": 256,
            "episodes": 4,
            "sigma": 0.2,
            "learning_rate": 0.05,
            "generations": 600,
        },
        target_score=-200,
        paper=PUBLISHED_SETTINGS["es"],
    ),
    Experiment(
        "pendulum-ppo",
        "PPO on Pendulum-v1",
        "build_baseline",
        ("pendulum", "ppo"),
        quick={"reward_scale": 0.1, "gamma": 0.95, "entropy": 0.0, "steps": 600_000},
        paper=PUBLISHED_SETTINGS["ppo"],
    ),
    Experiment(
        "pendulum-ddpg",
        "DDPG on Pendulum-v1",
        "build_baseline",
        ("pendulum", "ddpg"),
        quick={"hidden": (64, 64), "activation": "relu", "reward_scale": 0.1, "steps": 40_000},
        target_score=-200,
        paper=PUBLISHED_SETTINGS["ddpg"],
    ),
    Experiment(
        "swingup-es",
        "OpenAI ES on EvoJAX's harder cart-pole swing-up",
        "build_baseline",
        ("swingup", "es"),
        quick={
            "hidden": (16, 16),
            "population": 128,
            "episodes": 4,
            "sigma": 0.2,
            "learning_rate": 0.05,
            "generations": 900,
        },
        target_score=550,
        paper=EVOJAX_EXAMPLE,
    ),
    Experiment(
        "cliff-q",
        "Q-learning on CliffWalking-v1",
        "build_baseline",
        ("cliff", "q"),
        quick={"hidden": (), "steps": 30_000},
        target_score=-13,
    ),
]
