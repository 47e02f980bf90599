"""Builders of NEAT on its benchmark problems, and on any task."""

from typing import Annotated

from nelib.core import Actions, Box, HostTask, Method, Real, Schema, Task, get_topology
from nelib.core.settings import LayerWidths, NonNegativeInt, Positive, Size, require_one_of
from nelib.experiments.builders import add_perturbations
from nelib.experiments.overrides import Overrides
from nelib.experiments.stored import stored, typical
from nelib.methods import (
    XOR,
    Disc,
    DiscClassification,
    DoublePoleBalancing,
    FixedNetworkClassification,
    GruauBalancing,
)
from nelib.nets import MLP, Graph, GraphPolicy
from nelib.run import Episodes, Evolution, GradientDescent
from nelib.search import NEAT
from nelib.tasks import CartPole, DoublePole

ONE_OUTPUT = Box((0.0,), (1.0,))
_Start = Annotated[str, require_one_of("minimal", "champion")]


def _build_search_and_agent(
    overrides: Overrides,
    inputs: int,
    actions: Actions,
    recurrent: bool = False,
    bias: float = 1.0,
    study: str = "",
) -> tuple[NEAT, GraphPolicy]:
    """Return NEAT and its agent for a problem with the given `inputs` and `actions`.

    With the setting `start=champion`, the initial topology is that of a champion of the stored `study`.
    """
    schema = Schema(
        inputs,
        actions.size,
        overrides.get("recurrent", bool, recurrent),
        (("weight", overrides.build(Real)),),
    )
    topology = schema.create_layered_topology(
        overrides.get("hidden_nodes", Annotated[NonNegativeInt, Size.GRAPH_NODES], 0)
    )
    if study and overrides.get("start", _Start, "minimal") == "champion":
        topology = get_topology(typical(stored(study)["NEAT"]).champion)
    return overrides.build(NEAT, schema=schema), GraphPolicy(Graph(schema, bias=bias), actions, topology)


def build_neat(task: Task | HostTask, overrides: Overrides) -> Evolution:
    """Build NEAT for `task`, with the mean return as fitness."""
    search, agent = _build_search_and_agent(overrides, task.inputs, task.actions)
    return Evolution(search, overrides.build(Episodes, agent=agent, task=task))


def build_cartpole(overrides: Overrides) -> Method:
    """Build NEAT on CartPole."""
    return build_neat(add_perturbations(overrides.build(CartPole), overrides), overrides)


def build_xor(overrides: Overrides) -> Method:
    """Build NEAT on XOR."""
    search, agent = _build_search_and_agent(overrides, 2, ONE_OUTPUT, study="xor")
    return Evolution(search, XOR(agent))


def build_double_pole(velocities: bool, overrides: Overrides) -> Method:
    """Build NEAT on the double pole. Without `velocities`, it uses recurrence and Gruau's fitness."""
    study = "double-pole" if velocities else "double-pole-blind"
    task = overrides.build(DoublePole, velocities=velocities)
    search, agent = _build_search_and_agent(overrides, task.inputs, task.actions, not velocities, 0.5, study)
    return Evolution(search, (DoublePoleBalancing if velocities else GruauBalancing)(agent, task))


def build_disc(method_name: str, overrides: Overrides) -> Method:
    """Build the disc classification problem for `method_name`, "neat" or "backprop"."""
    disc = overrides.build(Disc)
    if method_name == "backprop":
        problem = FixedNetworkClassification(MLP(2, overrides.get("hidden", LayerWidths, (64, 64)), 1), disc)
        return GradientDescent(problem, overrides.get("learning_rate", Positive, 0.01))
    search, agent = _build_search_and_agent(overrides, 2, ONE_OUTPUT)
    return Evolution(search, overrides.build(DiscClassification, agent=agent, disc=disc))
