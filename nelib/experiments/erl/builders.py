"""Builders of ERL and its two components, on any task with continuous actions."""

from nelib.core import Box, HostTask, Method, Task
from nelib.core.actions import check_action_type
from nelib.core.settings import LayerWidths
from nelib.experiments.builders import add_perturbations, build_standard_method
from nelib.experiments.overrides import Overrides
from nelib.methods import ERL
from nelib.nets import NormedMLP, Policy, TwoBranchCritic
from nelib.rl import DDPG
from nelib.run import Episodes, Evolution, Learning
from nelib.search import TournamentGA
from nelib.tasks import Ant, HalfCheetah, Hopper, InvertedDoublePendulum, Pendulum, Reacher, Swimmer, Walker2d

TASKS: dict[str, type[Task]] = {
    "pendulum": Pendulum,
    "cheetah": HalfCheetah,
    "swimmer": Swimmer,
    "reacher": Reacher,
    "hopper": Hopper,
    "walker": Walker2d,
    "ant": Ant,
    "double-pendulum": InvertedDoublePendulum,
}


def build_continuous_control(task_name: str, method_name: str, overrides: Overrides) -> Method:
    """Build `method_name` on the task `task_name`: ERL, one of its components, ES or PPO."""
    task = add_perturbations(overrides.build(TASKS[task_name]), overrides)
    return (build_standard_method if method_name in ("es", "ppo") else build_erl_variant)(
        method_name, task, overrides
    )


def build_erl_variant(method_name: str, task: Task | HostTask, overrides: Overrides) -> Method:
    """Build ERL on `task`, or with the same networks only its GA ("ea") or its DDPG ("erl-ddpg")."""
    check_action_type(task.actions, Box, "ERL")
    action_size = task.actions.size
    actor = NormedMLP(task.inputs, overrides.get("hidden", LayerWidths, (128, 128)), action_size)
    if method_name == "ea":
        evaluator = overrides.build(Episodes, agent=Policy(actor, task.actions), task=task)
        return Evolution(overrides.build(TournamentGA, network=actor), evaluator)
    critic = TwoBranchCritic(
        task.inputs + action_size, overrides.get("critic", LayerWidths, (200, 300)), 1, action_size
    )
    learner = overrides.build(DDPG, network=actor, critic=critic, actions=task.actions)
    if method_name == "erl-ddpg":
        return overrides.build(Learning, learner=learner, task=task)
    return overrides.build(
        ERL, search=overrides.build(TournamentGA, network=actor), learner=learner, task=task
    )
