"""Presets for ERL and its baselines (Section 12.2.1). docs/erl.md lists the departures from the paper."""

from nelib.experiments.defaults import PUBLISHED_SETTINGS
from nelib.experiments.experiment import Experiment, Settings

# As in the authors' code. For each of their tasks: elites, episodes ξ, period ω and steps.
PAPER_DDPG: Settings = {
    "hidden": (128, 128),
    "critic": (200, 300),
    "learning_rate": 5e-5,
    "critic_learning_rate": 5e-4,
    "gamma": 0.99,
    "tau": 0.001,
    "noise": 0.3,
    "warmup": 640,
    "batch_size": 128,
    "buffer_size": 10**6,
    "num_envs": 1,
    "reward_scale": 1.0,
}
PAPER_EA: Settings = {
    "hidden": (128, 128),
    "population": 10,
    "elites": 1,
    "episodes": 1,
    "mutation_fraction": 0.1,
}
PAPER = PAPER_DDPG | PAPER_EA | {"period": 10, "steps": 2e6}
PAPER_TASKS = {
    "cheetah": (1, 1, 10, 2e6),
    "swimmer": (1, 1, 10, 2e6),
    "reacher": (2, 5, 10, 2e6),
    "hopper": (3, 5, 1, 4e6),
    "ant": (3, 1, 1, 6e6),
    "walker": (2, 3, 10, 8e6),
    "double-pendulum": (1, 1, 10, 2e6),  # the code's defaults, and our own budget
    "pendulum": (1, 1, 10, 2e6),  # likewise
}

# Networks of a twentieth the size, with higher learning rates to make up for far fewer steps.
SMALL = PAPER_DDPG | {
    "hidden": (32, 32),
    "critic": (32, 64),
    "learning_rate": 3e-4,
    "critic_learning_rate": 1e-3,
    "tau": 0.005,
    "batch_size": 64,
    "buffer_size": 200_000,
    "reward_scale": 0.1,
}
FAST_LEARNING = {"learning_rate": 1e-3, "critic_learning_rate": 2e-3, "tau": 0.01, "gamma": 0.98}
PPO: Settings = {
    "hidden": (32, 32),
    "entropy": 0.0,
    "reward_scale": 0.1,
    "half_life": 300_000,
    "num_envs": 8,
    "unroll_length": 128,
    "epochs": 10,
}

# For each task: steps, overrides of the learner, overrides of the population, and the period ω.
TASK_SETTINGS: dict[str, tuple[float, Settings, Settings, int]] = {
    "pendulum": (150_000, FAST_LEARNING | {"num_envs": 4}, {"episodes": 3}, 2),
    "double-pendulum": (200_000, {"num_envs": 2}, {}, 10),
    "swimmer": (800_000, {"num_envs": 4}, {"mutation_fraction": 0.3}, 10),
    "cheetah": (300_000, {}, {}, 3),
    "reacher": (200_000, {"num_envs": 2}, {"elites": 2, "episodes": 5}, 3),
    "hopper": (200_000, {"num_envs": 2}, {"elites": 3}, 1),
    "walker": (200_000, {"num_envs": 2}, {"elites": 2}, 3),
    "ant": (100_000, {"num_envs": 2}, {"elites": 3}, 1),
}
TUNED_PPO: dict[str, Settings] = {
    "double-pendulum": {"learning_rate": 1e-3, "reward_scale": 0.01},
    "swimmer": {"learning_rate": 1e-3},
    "cheetah": {"learning_rate": 1e-3},
}
ES = {"hidden": (), "population": 16, "sigma": 0.05, "learning_rate": 0.03, "steps": 500_000}


METHOD_NAMES = {
    "erl": "ERL",
    "ea": "ERL's population alone",
    "erl-ddpg": "ERL's DDPG alone",
    "ppo": "PPO",
    "es": "OpenAI ES",
}
TASK_NAMES = {
    "pendulum": "Pendulum-v1",
    "double-pendulum": "InvertedDoublePendulum-v5",
    "swimmer": "Swimmer-v5",
    "cheetah": "HalfCheetah-v5",
    "reacher": "Reacher-v5",
    "hopper": "Hopper-v5",
    "walker": "Walker2d-v5",
    "ant": "Ant-v5",
}
# The fraction of the budget that fits into a quick run. Methods that are compared keep equal steps.
QUICK_FRACTIONS = {"cheetah": 0.25, "swimmer": 0.25, "ant": 0.5, "hopper": 0.75, "walker": 0.75}


def _create_experiment(
    task: str, method: str, quick: Settings, paper: Settings, target_score: float | None = None
) -> Experiment:
    fraction = QUICK_FRACTIONS.get(task, 1.0) if method != "es" or task == "walker" else 1.0
    summary = f"{METHOD_NAMES[method]} on {TASK_NAMES[task]}"
    return Experiment(
        f"{task}-{method}",
        summary,
        "build_continuous_control",
        (task, method),
        quick=quick,
        target_score=target_score,
        paper=paper,
        quick_fraction=fraction,
    )


def _create_task_experiments(task: str) -> list[Experiment]:
    """Return ERL on `task` and, if the task has a study, ERL's two components and PPO."""
    steps, learner, population, period = TASK_SETTINGS[task]
    elites, episodes, paper_period, paper_steps = PAPER_TASKS[task]
    ddpg, ea = SMALL | learner | {"steps": steps}, {"hidden": SMALL["hidden"], "steps": steps} | population
    paper_ddpg = PAPER_DDPG | {"steps": paper_steps}
    paper_ea = PAPER_EA | {"elites": elites, "episodes": episodes, "steps": paper_steps}
    mark = -200 if task == "pendulum" else None
    paper_erl = paper_ddpg | paper_ea | {"period": paper_period}
    experiments = [_create_experiment(task, "erl", ddpg | ea | {"period": period}, paper_erl, mark)]
    if task == "pendulum" or task in TUNED_PPO:
        experiments += [
            _create_experiment(task, "ea", ea, paper_ea),
            _create_experiment(task, "erl-ddpg", ddpg, paper_ddpg),
        ]
    if task in TUNED_PPO:
        experiments.append(
            _create_experiment(
                task, "ppo", PPO | TUNED_PPO[task] | {"steps": steps}, PUBLISHED_SETTINGS["ppo"]
            )
        )
    return experiments


EXPERIMENTS = [
    *(experiment for task in TASK_SETTINGS for experiment in _create_task_experiments(task)),
    Experiment(
        "cheetah-es",
        "OpenAI ES on HalfCheetah-v5",
        "build_continuous_control",
        ("cheetah", "es"),
        quick=ES | {"train_horizon": 200, "steps": 800_000},
        target_score=2000,
        paper=PUBLISHED_SETTINGS["es"],
    ),
    *(
        _create_experiment(task, "es", ES, PUBLISHED_SETTINGS["es"])
        for task in ("swimmer", "hopper", "walker")
    ),
]
