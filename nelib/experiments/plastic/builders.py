"""Builders of the experiments on plastic networks (Section 12.3) and of their baselines."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np

from nelib.core import Agent, Method, Real, Task
from nelib.core.settings import Count, Fraction, Horizon, LayerWidths, require_one_of
from nelib.experiments.overrides import Overrides
from nelib.methods import FloreanoController, LapEpisodes, SensorDrift, SensorDriftEvolution, floreano_rule
from nelib.nets import (
    MLP,
    RNN,
    Hebbian,
    Modulated,
    Plasticity,
    Policy,
    abcd,
    constant_term_rule,
    create_modulated_schema,
)
from nelib.run import Evolution, MultiTaskEpisodes
from nelib.search import GA, NEAT, OpenES, RouletteGA
from nelib.tasks import (
    Errand,
    IntactAndDamaged,
    LoopingMaze,
    Quadruped,
    Rescaled,
    RewardPositions,
    TMaze,
    replace_task_settings,
)


def _build_agent(kind: str, task: Task, overrides: Overrides) -> Agent:
    """Return a "static", "recurrent" or "hebbian" agent for `task`."""
    hidden = overrides.get("hidden", LayerWidths, (128, 64))
    if kind in ("static", "recurrent"):
        network: Any = MLP if kind == "static" else RNN
        return Policy(network(task.inputs, hidden, task.actions.size), task.actions)
    rules = {"abcd": abcd, "d-alone": constant_term_rule}
    rule = rules[overrides.get("rule", Annotated[str, require_one_of(*rules)], "abcd")]
    return overrides.build(
        Hebbian,
        inputs=task.inputs,
        hidden=hidden,
        actions=task.actions,
        plasticity=overrides.build(Plasticity, rule=rule),
        coefficients=5,
    )


def build_maze(overrides: Overrides) -> Method:
    """Return the evolution of Floreano and Mondada's robot in the looping maze, with `overrides`."""
    robot = overrides.build(FloreanoController, plasticity=Plasticity(floreano_rule))
    return Evolution(
        overrides.build(RouletteGA, alleles=4),
        overrides.build(LapEpisodes, agent=robot, task=overrides.build(LoopingMaze)),
    )


def rescale_quadruped_observations(quadruped: Quadruped) -> Task:
    """Return `quadruped` with observations of about ±1, so that velocities do not dominate joint angles."""
    centre = np.array([0.5, 1, 0, 0, 0, 0, 0.87, 0, -0.87, 0, -0.87, 0, 0.87, *[0] * 15])
    half_range = np.array([1, 1, 0.5, 0.5, 0.5, *[0.52, 0.35] * 4, *[3] * 6, *[8] * 8, 1])
    return Rescaled(
        quadruped,
        tuple((centre - half_range).round(2).tolist()),
        tuple((centre + half_range).round(2).tolist()),
    )


def build_damaged_quadruped(kind: str, overrides: Overrides) -> Method:
    """Return the evolution of an agent of this `kind` on intact and damaged quadrupeds, with `overrides`."""
    task = rescale_quadruped_observations(overrides.build(Quadruped))
    family = IntactAndDamaged(
        replace_task_settings(task, horizon=overrides.get("train_horizon", Horizon, 200))
    )
    return Evolution(
        overrides.build(OpenES),
        overrides.build(
            MultiTaskEpisodes,
            agent=_build_agent(kind, task, overrides),
            family=family,
            test_family=IntactAndDamaged(task),
        ),
    )


def build_errand(kind: str, overrides: Overrides) -> Method:
    """Return the evolution of an agent of this `kind` on the lab's maze, with `overrides`."""
    task = overrides.build(Errand)
    return SensorDriftEvolution(
        overrides.build(GA),
        overrides.build(SensorDrift, agent=_build_agent(kind, task, overrides), task=task),
    )


def build_tmaze(turns: int, overrides: Overrides) -> Method:
    """Return the evolution of modulated networks in a T-maze with `turns` junctions, with `overrides`."""
    task = overrides.build(TMaze, turns=turns, initial_high_end=0.0)
    training_task = replace(
        task,
        trials=overrides.get("training_trials", Count, task.trials),
        switch_interval=overrides.get("training_switch_interval", Count, task.switch_interval),
    )
    schema = create_modulated_schema(
        task.inputs, overrides.build(Real, limit=1.0), overrides.get("type_replace_rate", Fraction, 0.01)
    )
    agent = overrides.build(Modulated, schema=schema)
    return Evolution(
        overrides.build(NEAT, schema=schema),
        overrides.build(
            MultiTaskEpisodes,
            agent=agent,
            family=RewardPositions(training_task),
            test_family=RewardPositions(task),
        ),
    )
