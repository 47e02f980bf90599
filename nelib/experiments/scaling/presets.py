"""The presets of the methods for large networks (Section 12.4; docs/scaling.md)."""

from nelib.experiments.defaults import PUBLISHED_SETTINGS
from nelib.experiments.experiment import Experiment, Settings, merge_settings

PAPER_ES: Settings = {"sigma": 0.02, "learning_rate": 0.01, "weight_decay": 0.005}
PAPER_RETESTS: Settings = {"candidates": 10, "retests": 30}
FEW_RETESTS: Settings = {"candidates": 3, "retests": 2}

CATCH: Settings = {"filters": (4,), "kernels": (3,), "strides": (2,), "hidden": (32,), "steps": 1.5e6}
CATCH_GA: Settings = CATCH | {"population": 100, "candidates": 4, "retests": 3}

# Each budget allows at least ten generations of 26 episodes.
ATARI: dict[str, Settings] = {
    "deep-ga": FEW_RETESTS | {"population": 20, "parents": 4},
    "random": FEW_RETESTS | {"population": 20},
    "es": PAPER_ES | {"population": 26},
}
PAPER_ATARI: dict[str, Settings] = {
    "deep-ga": PAPER_RETESTS | {"population": 1000, "parents": 20},
    "random": PAPER_RETESTS | {"population": 1000},
    "es": {"population": 5000},
}

HUMANOID: dict[str, Settings] = {
    "es": {"hidden": (), "population": 64, "sigma": 0.02, "learning_rate": 0.01},
    "deep-ga": FEW_RETESTS | {"hidden": (), "population": 64, "parents": 8, "sigma": 0.02},
}
PAPER_HUMANOID: dict[str, Settings] = {
    "es": PAPER_ES | {"population": 10_000, "generations": 500},
    "deep-ga": PAPER_RETESTS
    | {"population": 12_500, "parents": 625, "sigma": 0.00224, "episodes": 5, "generations": 1500},
}

SWINGUP: Settings = {
    "hidden": (16, 16),
    "episodes": 2,
    "sigma": 0.2,
    "learning_rate": 0.05,
    "generations": 300,
}
WIDE_CARTPOLE: Settings = {"hidden": (1024, 1024), "sigma": 0.02, "learning_rate": 0.003, "steps": 60_000}
METHOD_NAMES = {"deep-ga": "Deep GA", "random": "random search", "es": "OpenAI ES"}


def _create_atari_experiment(method: str) -> Experiment:
    full = ATARI[method] | {"horizon": 500, "steps": 130_000}
    return Experiment(
        f"atari-{method}",
        f"{METHOD_NAMES[method]} on an Atari game, from pixels, with 4 million weights",
        "build_atari",
        (method,),
        quick=merge_settings(full, {"population": 8, "horizon": 200, "generations": 4}),
        paper=PAPER_ATARI[method] | {"horizon": 5000, "steps": 2.5e8},
        full=full,
    )


def _create_humanoid_experiment(method: str) -> Experiment:
    return Experiment(
        f"humanoid-{method}",
        f"{METHOD_NAMES[method]} on Humanoid-v5",
        "build_humanoid",
        (method,),
        quick=HUMANOID[method] | {"steps": 100_000},
        paper=PAPER_HUMANOID[method] | {"hidden": (256, 256)},
        full=HUMANOID[method] | {"steps": 150_000},
    )


EXPERIMENTS = [
    Experiment(
        "catch-deep-ga",
        "Deep GA on catching balls, from pixels",
        "build_catch",
        ("deep-ga",),
        quick=CATCH_GA | {"parents": 10, "sigma": 0.08},
        paper=PAPER_ATARI["deep-ga"] | {"generations": 100},
    ),
    Experiment(
        "catch-random",
        "random search on catching balls, from pixels",
        "build_catch",
        ("random",),
        quick=CATCH_GA,
        paper=PAPER_ATARI["random"] | {"generations": 100},
    ),
    Experiment(
        "catch-es",
        "OpenAI ES on catching balls, from pixels",
        "build_catch",
        ("es",),
        quick=CATCH | {"sigma": 0.1, "learning_rate": 0.02},
        paper=PAPER_ES | {"population": 5000, "generations": 100},
    ),
    *map(_create_atari_experiment, ATARI),
    *map(_create_humanoid_experiment, HUMANOID),
    Experiment(
        "mjx-es",
        "OpenAI ES on a MuJoCo body simulated in JAX, for a GPU",
        "build_mjx",
        ("es",),
        quick={"hidden": (), "population": 16, "horizon": 100, "sigma": 0.05, "generations": 3},
        full={
            "hidden": (64, 64),
            "population": 2048,
            "sigma": 0.02,
            "learning_rate": 0.01,
            "generations": 100,
        },
        paper=PUBLISHED_SETTINGS["es"],
    ),
    Experiment(
        "skipping-es",
        "OpenAI ES on the swing-up, with each action held for several steps",
        "build_action_repeat",
        ("es",),
        quick=SWINGUP,
        paper=PUBLISHED_SETTINGS["es"],
    ),
    Experiment(
        "skipping-low-rank",
        "ES with low-rank perturbations on the swing-up, with each action held for several steps",
        "build_action_repeat",
        ("low-rank",),
        quick=SWINGUP,
    ),
    Experiment(
        "wide-es",
        "OpenAI ES on CartPole-v1, with a million weights",
        "build_wide_cartpole",
        ("es",),
        quick=WIDE_CARTPOLE,
        paper=PAPER_ES | {"population": 10_000, "generations": 100},
    ),
    Experiment(
        "wide-low-rank",
        "ES with low-rank perturbations on CartPole-v1, with a million weights",
        "build_wide_cartpole",
        ("low-rank",),
        quick=WIDE_CARTPOLE,
        paper=PAPER_ES | {"population": 10_000, "generations": 100},
    ),
]
