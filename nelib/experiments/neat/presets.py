"""Presets for NEAT on its benchmarks (lesson 02)."""

from nelib.experiments.experiment import Experiment

EXPERIMENTS = [
    Experiment(
        "cartpole-neat",
        "NEAT on CartPole-v1",
        "build_cartpole",
        quick={"episodes": 8, "generations": 40},
        target_score=475,
    ),
    Experiment("xor-neat", "NEAT on XOR", "build_xor", quick={"generations": 300}, target_score=4),
    Experiment(
        "double-pole-neat",
        "NEAT on double pole balancing",
        "build_double_pole",
        (True,),
        quick={"generations": 300},
        target_score=100_000,
    ),
    Experiment(
        "double-pole-blind-neat",
        "NEAT on double pole balancing without velocities",
        "build_double_pole",
        (False,),
        quick={
            "population": 1000,
            "c3": 3.0,
            "threshold": 4.0,
            "add_link": 0.3,
            "add_node": 0.01,
            "mutate_power": 1.0,
            "init_scale": 1.0,
            "species": 40,
            "new_champions": True,
            "generations": 100,
        },
    ),
    Experiment(
        "disc-neat",
        "NEAT on a few noisily labelled points in and around a disc",
        "build_disc",
        ("neat",),
        quick={"add_node": 0.1, "add_link": 0.3, "species": 15, "steps": 15_000},
    ),
    Experiment(
        "disc-backprop",
        "backpropagation on a few noisily labelled points in and around a disc",
        "build_disc",
        ("backprop",),
        quick={"steps": 3000},
    ),
]
