"""Presets of the meta-learning experiments (Section 12.2.3). docs/meta-learning.md lists the departures."""

from nelib.experiments.experiment import Experiment, Settings

SINUSOID: Settings = {"hidden": (40, 40), "activation": "relu", "alpha": 0.01}
NAVIGATION_MAML: Settings = {
    "hidden": (32, 32),
    "activation": "relu",
    "alpha": 0.3,
    "learning_rate": 0.002,
    "tasks": 10,
    "steps": 1.2e7,
}
PAPER_NAVIGATION_MAML: Settings = {"hidden": (100, 100), "alpha": 0.1, "tasks": 20, "steps": 4e7}
PAPER_ES_MAML: Settings = {
    "hidden": (),
    "population": 300,
    "sigma": 0.1,
    "learning_rate": 0.01,
    "tasks": 1,
    "rollouts": 21,
    "inner_sigma": 0.1,
    "alpha": 0.05,
    "generations": 1000,
}

CHEETAH: Settings = {
    "hidden": (),
    "unroll_length": 20,
    "gamma": 0.92,
    "entropy": 1e-4,
    "learning_rate": 0.03,
    "critic_learning_rate": 0.02,
    "population": 16,
    "init_scale": 0.05,
    "sigma": 0.02,
    "truncation": 0.25,
    "steps": 1.5e6,
}
# Lamarckian learning accumulates over generations, so it needs a much smaller learning rate.
CHEETAH_MODES: dict[str, Settings] = {
    "no learning": {"learning": "none"},
    "Baldwinian": {},
    "Lamarckian": {"learning": "lamarckian", "learning_rate": 0.002},
}
PAPER_CHEETAH: Settings = {
    "hidden": (100, 100),
    "unroll_length": 40,
    "horizon": 3000,
    "tasks": 10,
    "learning_rate": 1e-3,
    "population": 100,
    "generations": 100,
}

EXPERIMENTS = [
    Experiment(
        "haystack-baldwin",
        "evolution of learners on a needle in a haystack",
        "build_haystack",
        quick={"generations": 50},
    ),
    Experiment(
        "sinusoid-maml",
        "MAML on sine waves, from ten points each",
        "build_sinusoid",
        ("maml",),
        quick=SINUSOID | {"tasks": 10, "learning_rate": 0.003, "steps": 2e6},
        paper={"tasks": 25, "learning_rate": 0.001, "steps": 3.5e7},
    ),
    Experiment(
        "sinusoid-baldwin",
        "evolution of learners on sine waves, from ten points each",
        "build_sinusoid",
        ("baldwin",),
        quick=SINUSOID | {"population": 64, "tasks": 10, "sigma": 0.004, "learning_rate": 0.01, "steps": 5e7},
        paper={"population": 26, "tasks": 25, "inner_steps": 5, "generations": 20_000},
    ),
    Experiment(
        "navigation-maml",
        "MAML on navigation to hidden goals",
        "build_maml",
        ("navigation",),
        quick=NAVIGATION_MAML,
        paper=PAPER_NAVIGATION_MAML,
    ),
    Experiment(
        "corners-maml",
        "MAML on navigation to one of four hidden corners",
        "build_maml",
        ("corners",),
        quick=NAVIGATION_MAML | {"tasks": 8, "alpha": 1.0, "steps": 2e7},
        paper=PAPER_NAVIGATION_MAML,
    ),
    Experiment(
        "navigation-esmaml",
        "ES-MAML on navigation to hidden goals",
        "build_es_maml",
        ("navigation",),
        quick={"population": 32, "tasks": 4, "alpha": 0.03, "steps": 1.2e7},
        paper=PAPER_ES_MAML,
    ),
    Experiment(
        "corners-esmaml",
        "ES-MAML on navigation to one of four hidden corners",
        "build_es_maml",
        ("corners",),
        quick={
            "hidden": (8,),
            "population": 128,
            "tasks": 4,
            "inner_sigma": 0.15,
            "alpha": 0.06,
            "generations": 600,
        },
        target_score=-100,
        paper=PAPER_ES_MAML,
    ),
    Experiment(
        "cheetah-direction-baldwin",
        "evolution of learners on a cheetah that must find out which way to run",
        "build_maml_baldwin",
        ("cheetah-direction",),
        quick=CHEETAH | {"tasks": 2, "horizon": 600},
        paper=PAPER_CHEETAH,
        quick_fraction=0.5,
    ),
    Experiment(
        "cheetah-velocity-baldwin",
        "evolution of learners on a cheetah that must find out how fast to run",
        "build_maml_baldwin",
        ("cheetah-velocity",),
        quick=CHEETAH | {"tasks": 5, "max_speed": 1.0, "horizon": 400, "learning_rate": 0.015},
        paper=PAPER_CHEETAH | {"max_speed": 2.0},
        quick_fraction=0.5,
    ),
    Experiment(
        "quadruped-esmaml",
        "ES-MAML on quadrupeds with small faults",
        "build_es_maml",
        ("quadruped",),
        quick={
            "horizon": 72,
            "motors": 0.1,
            "inner_sigma": 0.25,
            "population": 32,
            "sigma": 0.15,
            "learning_rate": 0.05,
            "inner": "batch",
            "rollouts": 2,
            "rounds": 3,
            "steps": 2e6,
        },
        paper={"population": 300, "rollouts": 10, "rounds": 5, "generations": 1000},
        quick_fraction=0.75,
    ),
]
