"""Every agent, search and task works with the others, or is refused on construction with the reason."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY

from nelib.core.actions import Box, Discrete
from nelib.core.errors import NelibError
from nelib.core.genome import Real, Schema
from nelib.core.records import percept
from nelib.core.settings import settings
from nelib.methods import contest
from nelib.methods.deep_ga import DeepGA, SeedChainAgent
from nelib.methods.entm import ENTM, MemoryReset, create_entm_controller
from nelib.methods.es_hyperneat import ES_CPPN_OUTPUTS, AdaptiveESHyperNEAT
from nelib.methods.floreano import FloreanoController
from nelib.methods.hyperneat import AdaptiveHyperNEAT, create_cppn
from nelib.methods.neat_q import QPolicy, create_q_schema
from nelib.nets import MLP, Graph, GraphPolicy, Policy
from nelib.nets.hypernetwork import HypernetworkPolicy
from nelib.nets.modulated import Modulated, create_modulated_schema
from nelib.nets.tape import TapeMemory
from nelib.run import Episodes, Evolution, Objective, Run
from nelib.run.multi_task import MultiTaskEpisodes
from nelib.run.normalising import NormalisedEpisodes
from nelib.search import CMAES, GA, NEAT, PGPE, SNES, HillClimbing, OpenES, RandomSearch, SepCMAES
from nelib.search.roulette import RouletteGA
from nelib.search.tournament import TournamentGA
from nelib.tasks import CartPole, GymTask, MountainCar, Pendulum
from nelib.tasks.colour_maze import ColourMaze
from nelib.tasks.copying import Copy
from nelib.tasks.families import SingleTask
from nelib.tasks.khepera import LoopingMaze
from nelib.tasks.tmaze import TMaze


@settings
class Setpoint:
    """One step, whose reward is highest for the action 30."""

    inputs, actions, horizon = 1, Box((-np.inf,), (np.inf,)), 1

    def reset(self, key):
        return jnp.zeros(()), percept([1])

    def step(self, state, action):
        return state, percept([1], -jnp.abs(action[0] - 30))


TASKS = {
    "CartPole": CartPole(horizon=4),
    "MountainCar": MountainCar(horizon=4),
    "Pendulum": Pendulum(horizon=4),
    "ColourMaze": ColourMaze(trials=1),
    "TMaze": TMaze(trials=1),
    "Copy": Copy(2, 1),
    "Loop": LoopingMaze(horizon=4),
    "Setpoint": Setpoint(),
}
DISCRETE_TASKS = {"CartPole", "MountainCar", "ColourMaze"}
# For each agent: a function that builds it for a task, its kind of genome, and the tasks that it fits.
AGENTS = {
    "static": (contest.static, "real", set(TASKS)),
    "recurrent": (contest.recurrent, "real", set(TASKS)),
    "hebbian": (contest.hebbian, "real", set(TASKS)),
    "modulated": (contest.modulated, "graph", set(TASKS)),
    "tape": (contest.with_tape, "graph", set(TASKS)),
    "Generated": (
        lambda t: HypernetworkPolicy(MLP(t.inputs, (), t.actions.size), t.actions),
        "real",
        set(TASKS),
    ),
    "Forgetful": (lambda t: MemoryReset(contest.recurrent(t), 2), "real", set(TASKS)),
    "Chained": (lambda t: SeedChainAgent(contest.static(t)), "seeds", set(TASKS)),
    "GraphPolicy": (
        lambda t: GraphPolicy(Graph(Schema(t.inputs, t.actions.size)), t.actions),
        "graph",
        set(TASKS),
    ),
    "QPolicy": (
        lambda t: QPolicy(Graph(create_q_schema(t, Real())), t.actions, 1.0),
        "graph",
        DISCRETE_TASKS,
    ),
    "Modulated": (
        lambda t: Modulated(create_modulated_schema(t.inputs, Real(limit=1.0), outputs=t.actions.size)),
        "graph",
        {"TMaze", "Copy", "Loop"},
    ),
    "WithTape": (lambda t: ENTM(create_entm_controller(t, 2, Real()), TapeMemory(2, 9)), "graph", {"Copy"}),
    "HyperNEAT": (lambda t: AdaptiveHyperNEAT(create_cppn(7, 1, Real())), "graph", {"ColourMaze"}),
    "ES-HyperNEAT": (
        lambda t: AdaptiveESHyperNEAT(create_cppn(4, len(ES_CPPN_OUTPUTS), Real())),
        "graph",
        {"ColourMaze"},
    ),
    "Robot": (lambda t: FloreanoController(), "integer", {"Loop"}),
}
SEARCHES = dict.fromkeys((OpenES, GA, CMAES, SepCMAES, PGPE, SNES, HillClimbing, RandomSearch), "real")
SEARCHES |= {NEAT: "graph", RouletteGA: "integer"}


def create_search(search_class, agent):
    components = jax.tree.leaves(agent, is_leaf=lambda component: isinstance(component, Schema))
    schema = next((component for component in components if isinstance(component, Schema)), Schema(1, 1))
    return NEAT(schema, population=4) if search_class is NEAT else search_class(population=4)


def is_refused(construct):
    try:
        construct()
    except NelibError:
        return True
    return False


@pytest.mark.parametrize("name", AGENTS)
def test_agent_is_refused_on_exactly_the_tasks_that_it_does_not_fit(name):
    create_agent, _, expected = AGENTS[name]

    def create_evaluator(task):
        return Episodes(create_agent(task), task)

    assert {key for key, task in TASKS.items() if not is_refused(partial(create_evaluator, task))} == expected
    # An agent that was built for one task fits no task with other spaces.
    own_task = TASKS[min(expected)]
    agent = create_agent(own_task)
    for task in TASKS.values():
        if (task.inputs, task.actions.size) != (own_task.inputs, own_task.actions.size):
            assert is_refused(partial(Episodes, agent, task))


@pytest.mark.slow
@pytest.mark.parametrize("name", AGENTS)
def test_agent_acts_inside_the_space_of_every_task_that_it_fits(name):
    create_agent, _, task_names = AGENTS[name]
    for task in map(TASKS.get, sorted(task_names)):
        agent = create_agent(task)
        action = jax.eval_shape(
            lambda params, agent=agent, task=task: agent.step(
                params, agent.start(KEY, params), task.reset(KEY)[1]
            )[1],
            jax.eval_shape(agent.develop, jax.eval_shape(agent.init, KEY)),
        )
        expected = (
            ((), jnp.int32) if isinstance(task.actions, Discrete) else ((task.actions.size,), jnp.float32)
        )
        assert (action.shape, action.dtype) == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", AGENTS)
def test_search_is_refused_unless_it_evolves_the_agents_genome(name):
    create_agent, genome_kind, task_names = AGENTS[name]
    task = TASKS[min(task_names)]
    agent = create_agent(task)
    for evaluate in (
        Episodes(agent, task),
        NormalisedEpisodes(agent, task),
        MultiTaskEpisodes(agent, SingleTask(task)),
    ):
        for search_class, search_kind in SEARCHES.items():
            construct = partial(Evolution, create_search(search_class, agent), evaluate)
            assert is_refused(construct) != (search_kind == genome_kind), search_class
            if is_refused(construct):
                continue
            method = construct()
            state = jax.eval_shape(method.init, KEY)
            if search_class is not NEAT:  # NEAT runs on the host, and is trained below
                population = jax.eval_shape(method.search.ask, KEY, state.search)
                assert jax.eval_shape(evaluate, KEY, state.carry, population)[1].fitness.shape == (4,)
    if genome_kind != "seeds":
        search_class = next(key for key, kind in SEARCHES.items() if kind == genome_kind)
        run = Run(Evolution(create_search(search_class, agent), Episodes(agent, task)), curve=False).train(2)
        assert np.isfinite(run.score)


CARTPOLE = CartPole(horizon=4)
GRAPH_AGENT = GraphPolicy(Graph(Schema(4, 2)), CARTPOLE.actions)


class FloatAgent(Policy):
    def step(self, params, memory, timestep):
        return memory, timestep.observation[0]


@pytest.mark.parametrize(
    ("construct", "message"),
    [
        (lambda: Episodes(AdaptiveHyperNEAT(create_cppn(7, 1, Real())), CARTPOLE), r"size=3.*size=2"),
        (lambda: Episodes(Modulated(create_modulated_schema(4, Real())), CARTPOLE), "1 outputs from -1 to 1"),
        (lambda: Evolution(OpenES(), Episodes(GRAPH_AGENT, CARTPOLE)), "OpenES evolves a vector.*NEAT graph"),
        (
            lambda: Evolution(NEAT(Schema(4, 2)), Episodes(contest.static(CARTPOLE), CARTPOLE)),
            "NEAT evolves graphs",
        ),
        (lambda: Evolution(NEAT(Schema(3, 2)), Episodes(GRAPH_AGENT, CARTPOLE)), "inputs=3.*inputs=4"),
        (lambda: Evolution(NEAT(Schema(4, 2, True)), Episodes(GRAPH_AGENT, CARTPOLE)), "recurrent"),
        (
            lambda: Evolution(TournamentGA(MLP(4, (), 2)), Episodes(contest.static(CARTPOLE), CARTPOLE)),
            "10 weights",
        ),
        (lambda: DeepGA(Episodes(GRAPH_AGENT, CARTPOLE)), "DeepGA evolves a vector"),
        (
            lambda: Evolution(GA(), Episodes(FloatAgent(MLP(4, (), 2), CARTPOLE.actions), CARTPOLE)),
            "one integer",
        ),
        (
            lambda: Evolution(
                GA(), MultiTaskEpisodes(contest.static(CARTPOLE), SingleTask(GymTask("CartPole-v1")))
            ),
            "written in JAX",
        ),
        (lambda: Objective(jnp.sum, ()), "at least one number"),
        (lambda: Evolution(GA(), Objective(jnp.sum, np.zeros((2, 2)))), r"shape \(2, 2\)"),
        (lambda: Run(Evolution(GA(), Objective(lambda x: x, (0.0, 0.0)))), "must return one number"),
    ],
)
def test_refusal_names_the_reason(construct, message):
    with pytest.raises(NelibError, match=message):
        construct()


def test_objective_may_return_an_array_of_one_number():
    run = Run(Evolution(GA(), Objective(lambda x: -((x - 1) ** 2), (0.0,))), curve=False).train(30)
    assert run.champion == pytest.approx([1], abs=0.02)


def test_task_receives_a_users_action_clipped_to_its_space():
    class OutOfRangePolicy(Policy):
        def step(self, params, memory, timestep):
            return memory, jnp.array([30.0])

    class Bounded(Setpoint):
        actions = Box((-1.0,), (1.0,))

    evaluate = Episodes(OutOfRangePolicy(MLP(1, (), 1), Bounded.actions), Bounded())
    assert evaluate.test(KEY, evaluate.agent.init(KEY)).tolist() == [-29] * 20


def test_neat_reaches_unbounded_action():
    agent = GraphPolicy(Graph(Schema(1, 1)), Setpoint.actions)
    run = Run(Evolution(NEAT(agent.graph.schema, add_node=0.0), Episodes(agent, Setpoint())), curve=False)
    assert run.train(30).policy()([1.0]) == pytest.approx([30], abs=1)
