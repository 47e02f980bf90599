"""Builders of the meta-learning experiments (Section 12.2.3)."""

from collections.abc import Callable
from typing import Annotated, Any

from nelib.core import Family, Method, Search, Task
from nelib.core.settings import Count, LayerWidths, Positive, require_one_of
from nelib.experiments.overrides import Overrides
from nelib.methods import (
    ESMAML,
    MAML,
    ActorCriticAgent,
    Baldwinian,
    FewShot,
    FewShotProblem,
    Haystack,
    MAMLBaldwin,
    ReinforceProblem,
    Sinusoids,
)
from nelib.nets import MLP, Policy
from nelib.rl import A2C
from nelib.run import Evolution, GradientDescent
from nelib.search import GA, SNES, ESStep, HillClimb, OpenES, RouletteGA
from nelib.tasks import (
    CheetahDirection,
    CheetahVelocity,
    Clocked,
    Corner,
    Corners,
    Directions,
    DomainRandomisation,
    Goals,
    Navigation,
    Quadruped,
    Rescaled,
    Speeds,
)


def _rescale_cheetah(task: Task) -> Task:
    """Return `task` with its 9 velocities divided by 5, to match the scale of its 8 positions."""
    high = (1.0,) * 8 + (5.0,) * 9
    return Rescaled(task, tuple(-x for x in high), high)


FAMILY_BUILDERS: dict[str, Callable[[Overrides], Family]] = {
    "navigation": lambda overrides: overrides.build(
        Goals, task=overrides.build(Navigation, goal_x=0.3, goal_y=0.3)
    ),
    "corners": lambda overrides: Corners(overrides.build(Corner, goal_x=2.0, goal_y=2.0)),
    "cheetah-direction": lambda overrides: Directions(
        _rescale_cheetah(overrides.build(CheetahDirection, direction=1.0))
    ),
    "cheetah-velocity": lambda overrides: overrides.build(
        Speeds, task=_rescale_cheetah(overrides.build(CheetahVelocity, target=1.0))
    ),
    "quadruped": lambda overrides: overrides.build(
        DomainRandomisation, task=overrides.build(Clocked, task=overrides.build(Quadruped, payload=0.0))
    ),
}


def _build_inner_search(overrides: Overrides) -> Search:
    name = overrides.get("inner", Annotated[str, require_one_of("es-step", "batch", "average")], "es-step")
    rollouts, sigma = overrides.get("rollouts", Count, 20), overrides.get("inner_sigma", Positive, 0.1)
    if name == "es-step":
        return overrides.build(ESStep, rollouts=rollouts, sigma=sigma)
    return HillClimb(rollouts, sigma, name)


def _build_network(overrides: Overrides, inputs: int, outputs: int) -> MLP:
    return overrides.build(
        MLP, inputs=inputs, hidden=overrides.get("hidden", LayerWidths, ()), outputs=outputs
    )


def _build_few_shot_method(method_name: str, problem: FewShotProblem, overrides: Overrides) -> Method:
    learner = overrides.build(FewShot, problem=problem)
    if method_name == "maml":
        return overrides.build(GradientDescent, problem=overrides.build(MAML, learner=learner))
    searches: dict[str, Any] = {"es": OpenES, "snes": SNES, "ga": GA}
    search = overrides.build(
        searches[overrides.get("search", Annotated[str, require_one_of(*searches)], "es")]
    )
    return Evolution(search, overrides.build(Baldwinian, learner=learner))


def build_es_maml(family_name: str, overrides: Overrides) -> Method:
    """Return ES-MAML on the task family `family_name`, configured by `overrides`."""
    family = FAMILY_BUILDERS[family_name](overrides)
    inputs, actions = family.task.inputs, family.task.actions
    agent = Policy(_build_network(overrides, inputs, actions.size), actions)
    return Evolution(
        overrides.build(OpenES),
        overrides.build(ESMAML, agent=agent, family=family, inner=_build_inner_search(overrides)),
    )


def build_maml_baldwin(family_name: str, overrides: Overrides) -> Method:
    """Return MAML-Baldwin on the task family `family_name`, configured by `overrides`."""
    family = FAMILY_BUILDERS[family_name](overrides)
    inputs, actions = family.task.inputs, family.task.actions
    actor, critic = (_build_network(overrides, inputs, outputs) for outputs in (actions.stochastic_size, 1))
    learner = overrides.build(A2C, network=actor, critic=critic, actions=actions, num_envs=1, half_life=1e12)
    return Evolution(
        overrides.build(GA),
        overrides.build(MAMLBaldwin, agent=overrides.build(ActorCriticAgent, learner=learner), family=family),
    )


def build_haystack(overrides: Overrides) -> Method:
    """Return Hinton and Nowlan's experiment, configured by `overrides`."""
    return Evolution(overrides.build(RouletteGA), overrides.build(Haystack))


def build_sinusoid(method_name: str, overrides: Overrides) -> Method:
    """Return the method `method_name` ("maml" or "baldwin") on sine waves, configured by `overrides`."""
    problem = overrides.build(Sinusoids, network=_build_network(overrides, 1, 1))
    return _build_few_shot_method(method_name, problem, overrides)


def build_maml(family_name: str, overrides: Overrides) -> Method:
    """Return MAML with REINFORCE on the task family `family_name`, configured by `overrides`."""
    family = FAMILY_BUILDERS[family_name](overrides)
    network = _build_network(overrides, family.task.inputs, family.task.actions.stochastic_size)
    return _build_few_shot_method(
        "maml", overrides.build(ReinforceProblem, network=network, family=family), overrides
    )
