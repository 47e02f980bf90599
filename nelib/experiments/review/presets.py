"""The settings of the five agents that lesson 14 compares on the wells task."""

from nelib.experiments.experiment import Experiment

AGENT_NAMES = {
    "static": "a feed-forward network with fixed weights",
    "recurrent": "an evolved recurrent network",
    "hebbian": "evolved Hebbian rules",
    "modulated": "a network with modulatory neurons",
    "tape": "a network with a tape",
}
EXPERIMENTS = [
    Experiment(
        f"wells-{kind}",
        f"{agent_name} on two wells, whose water moves once per episode",
        "build_wells",
        (kind,),
        quick={"generations": 150},
    )
    for kind, agent_name in AGENT_NAMES.items()
]
