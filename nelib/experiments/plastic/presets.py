"""The presets of the experiments on plastic networks (Section 12.3). docs/plasticity.md explains them."""

from nelib.experiments.experiment import Experiment, Settings

QUADRUPED: Settings = {"leg": 1, "population": 32, "train_horizon": 100, "steps": 1e6}
HEBBIAN_QUADRUPED: Settings = {
    "eta": 0.2,
    "init_std": 0.03,
    "decay": 0.1,
    "sigma": 0.05,
    "learning_rate": 0.015,
}
PAPER_QUADRUPED: Settings = {"population": 500, "train_horizon": 1000, "generations": 500}

ERRAND: Settings = {"hidden": (), "population": 64, "sigma": 0.1, "generations": 150}

TMAZE: Settings = {
    "population": 150,
    "hidden_nodes": 3,
    "training_trials": 16,
    "training_switch_interval": 8,
    "init_scale": 1.0,
    "mutate_power": 0.4,
    "mutate_rate": 0.05,
    "replace_rate": 0.02,
    "add_node": 0.002,
    "add_link": 0.02,
    "crossover": 0.2,
    "survival": 0.3,
    "threshold": 6.0,
    "species": 16,
    "c3": 5.0,
    "mutate": 1.0,
    "stagnation": 100,
    "population_stagnation": 10_000,
    "generations": 250,
}
PAPER_TMAZE: Settings = {
    "training_trials": 100,
    "training_switch_interval": 50,
    "population": 300,
    "generations": 600,
}

EXPERIMENTS = [
    Experiment(
        "maze-hebbian",
        "evolved Hebbian rules on a two-wheeled robot in a looping corridor",
        "build_maze",
        quick={"population": 200, "mutation": 0.02, "crossover": 0.1, "elites": 8, "generations": 80},
        target_score=0.8,
        paper={"population": 80, "progress_only": False, "generations": 50},
    ),
    Experiment(
        "lame-quadruped-hebbian",
        "evolved Hebbian rules on a quadruped, both intact and with a short right front leg",
        "build_damaged_quadruped",
        ("hebbian",),
        quick=QUADRUPED | HEBBIAN_QUADRUPED | {"steps": 6e5},
        paper=PAPER_QUADRUPED
        | {
            "eta": 0.0,
            "init_std": 1.0,
            "decay": 0.0,
            "limit": 1e6,
            "sigma": 0.1,
            "learning_rate": 0.02,
        },
        full=QUADRUPED | HEBBIAN_QUADRUPED,
    ),
    Experiment(
        "lame-quadruped-static",
        "ES with fixed weights on a quadruped, both intact and with a short right front leg",
        "build_damaged_quadruped",
        ("static",),
        quick=QUADRUPED | {"sigma": 0.1, "learning_rate": 0.03},
        paper=PAPER_QUADRUPED,
    ),
    Experiment(
        "lame-quadruped-recurrent",
        "an evolved recurrent network on a quadruped, both intact and with a short right front leg",
        "build_damaged_quadruped",
        ("recurrent",),
        quick=QUADRUPED | {"sigma": 0.05, "learning_rate": 0.02},
        paper=PAPER_QUADRUPED,
    ),
    Experiment(
        "errand-hebbian",
        "evolved Hebbian rules on a two-wheeled robot that must reach a maze's goal",
        "build_errand",
        ("hebbian",),
        quick=ERRAND | {"weight_init": "inherited", "init_std": 0.0, "update_scale": 0.02, "limit": 4.0},
    ),
    Experiment(
        "errand-static",
        "a GA with fixed weights on a two-wheeled robot that must reach a maze's goal",
        "build_errand",
        ("static",),
        quick=ERRAND,
    ),
    Experiment(
        "tmaze-neuromod",
        "evolved neuromodulation on the T-maze with homing",
        "build_tmaze",
        (1,),
        quick=TMAZE,
        target_score=95,
        paper=PAPER_TMAZE,
    ),
    Experiment(
        "double-tmaze-neuromod",
        "evolved neuromodulation on the double T-maze with homing",
        "build_tmaze",
        (2,),
        quick=TMAZE
        | {
            "trials": 200,
            "training_trials": 24,
            "task_count": 4,
            "hidden_nodes": 4,
            "add_node": 0.0003,
            "population": 256,
            "generations": 800,
        },
        paper=PAPER_TMAZE | {"training_trials": 200, "population": 1000, "generations": 1000},
    ),
]
