"""Builders of the methods for large networks (Section 12.4).

Each takes a `method`, which is "es", "low-rank", "deep-ga" or "random", and the settings in `overrides`.
"""

from typing import Any

from nelib.core import Method
from nelib.core.settings import Count
from nelib.experiments.builders import build_mlp
from nelib.experiments.overrides import Overrides
from nelib.methods import DeepGA, DeepRandomSearch, LowRankES, SeededES, VirtualBatchPolicy
from nelib.nets import PixelNet, Policy
from nelib.run import Episodes, NormalisedEpisodes
from nelib.search import OpenES
from nelib.tasks import MJX, ActionRepeat, Atari, CartPole, Catch, Humanoid, SwingUp
from nelib.tasks.mujoco import bodies

BODIES = {
    "cheetah": bodies.HalfCheetah,
    "swimmer": bodies.Swimmer,
    "hopper": bodies.Hopper,
    "walker": bodies.Walker2d,
    "ant": bodies.Ant,
    "humanoid": Humanoid,
}


def _build_method(method: str, overrides: Overrides, evaluator: Any) -> Method:
    if method == "es":
        return SeededES(overrides.build(OpenES), evaluator)
    if method == "random":
        return overrides.build(DeepRandomSearch, evaluate=evaluator, parents=1, sigma=0.0)
    if method == "low-rank":
        return overrides.build(LowRankES, search=overrides.build(OpenES), evaluate=evaluator)
    return overrides.build(DeepGA, evaluate=evaluator)


def _build_on_pixels(method: str, overrides: Overrides, task: Any) -> Method:
    network = overrides.build(PixelNet, shape=task.shape, outputs=task.actions.size)
    agent = Policy(network, task.actions)
    if method == "es" and overrides.get("virtual_batch", bool, True):
        agent = overrides.build(
            VirtualBatchPolicy, network=network, actions=task.actions, stochastic=False, task=task
        )
    return _build_method(method, overrides, overrides.build(Episodes, agent=agent, task=task))


def _build_on_vectors(method: str, overrides: Overrides, task: Any, can_normalise: bool = False) -> Method:
    agent = Policy(build_mlp(task, overrides), task.actions)
    if can_normalise and overrides.get("normalise", bool, True):
        return _build_method(
            method, overrides, overrides.build(NormalisedEpisodes, raw_agent=agent, task=task)
        )
    return _build_method(method, overrides, overrides.build(Episodes, agent=agent, task=task))


def build_mjx(method: str, overrides: Overrides) -> Method:
    """Build `method` with `overrides` on the MJX body that the setting "body" names."""
    body = overrides.build(overrides.choose("body", BODIES, "cheetah"))
    return _build_on_vectors(method, overrides, MJX(body), can_normalise=True)


def build_action_repeat(method: str, overrides: Overrides) -> Method:
    """Build `method` with `overrides` on the swing-up, with each action repeated "skip" times."""
    return _build_on_vectors(
        method, overrides, ActionRepeat(overrides.build(SwingUp), overrides.get("skip", Count, 1))
    )


def build_catch(method: str, overrides: Overrides) -> Method:
    """Build `method` with `overrides` on the pixels of `Catch`."""
    return _build_on_pixels(method, overrides, overrides.build(Catch))


def build_atari(method: str, overrides: Overrides) -> Method:
    """Build `method` with `overrides` on the pixels of an Atari game."""
    return _build_on_pixels(method, overrides, overrides.build(Atari))


def build_humanoid(method: str, overrides: Overrides) -> Method:
    """Build `method` with `overrides` on Humanoid-v5."""
    return _build_on_vectors(method, overrides, overrides.build(Humanoid), can_normalise=True)


def build_wide_cartpole(method: str, overrides: Overrides) -> Method:
    """Build `method` with `overrides` on CartPole."""
    return _build_on_vectors(method, overrides, overrides.build(CartPole))
