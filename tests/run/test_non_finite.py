"""A non-finite observation, output or champion is never scored as an ordinary policy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY, create_policy

from nelib.core.actions import Box, Discrete
from nelib.core.errors import NelibError
from nelib.core.genome import Real
from nelib.core.records import percept
from nelib.core.settings import settings
from nelib.methods.contest import AGENT_BUILDERS
from nelib.methods.neat_q import OnlineQLearning, QPolicy, create_q_schema
from nelib.nets import MLP, Graph, Policy
from nelib.rl import DQN
from nelib.run import Episodes, Evolution, Learning, Objective, Run, run_episodes
from nelib.run.batch_last import run_batch_last_episodes
from nelib.run.single_episode import run_episode
from nelib.search import OpenES
from nelib.tasks import CartPole
from nelib.tasks.colour_maze import ColourMaze

ACTION_SPACES = [Discrete(2), Box((-1.0,), (1.0,))]


@settings
class InjectedObservation:
    """The reward is always 1. The observation is `value` at step `value_step`, and 1 otherwise."""

    actions: Discrete | Box
    value: float = 1.0
    value_step: float = 1.0
    inputs, horizon = 1, 3

    def observe(self, t):
        return jnp.where(t == self.value_step, self.value, 1.0)[None]

    def reset(self, key):
        return jnp.int32(0), percept(self.observe(0))

    def step(self, t, action):
        return t + 1, percept(self.observe(t + 1), 1.0)


def fill_genome(agent, value):
    return jax.tree.map(lambda x: x + value if x.dtype == np.float32 else x, agent.init(KEY))


@jax.jit
def get_returns(agent, task, genome):
    """The return from each of the two episode loops that take any agent."""
    population = jax.tree.map(lambda x: x[None], genome)
    return jnp.array(
        [run_episodes(agent, task, KEY, population, 1)[0][0, 0], run_episode(agent, task, KEY, genome)[0]]
    )


@pytest.mark.parametrize("actions", ACTION_SPACES, ids=["Discrete", "Box"])
@pytest.mark.parametrize("agent_name", AGENT_BUILDERS)
def test_non_finite_observation_or_genome_gives_nan_return(agent_name, actions):
    agent = AGENT_BUILDERS[agent_name](InjectedObservation(actions))
    genome = fill_genome(agent, 0.5)
    assert get_returns(agent, InjectedObservation(actions), genome).tolist() == [3, 3]
    for value in (np.nan, np.inf, -np.inf):
        for value_step in (0.0, 1.0, 3.0):
            assert np.isnan(get_returns(agent, InjectedObservation(actions, value, value_step), genome)).all()
    if agent_name != "hebbian":  # its initial weights are not in the genome
        assert np.isnan(get_returns(agent, InjectedObservation(actions), fill_genome(agent, np.nan))).all()


@pytest.mark.parametrize("actions", ACTION_SPACES, ids=["Discrete", "Box"])
@pytest.mark.parametrize("stochastic", [False, True])
def test_infinite_output_gives_nan_return(actions, stochastic):
    agent = Policy(MLP(1, (), actions.stochastic_size), actions, stochastic)
    assert np.isnan(get_returns(agent, InjectedObservation(actions), agent.init(KEY).at[0].set(np.inf))).all()


def test_batch_last_loop_fails_only_the_nan_individual():
    from nelib.methods.hyperneat import AdaptiveHyperNEAT, create_cppn

    agent, task = AdaptiveHyperNEAT(create_cppn(4, 2, Real()), "hebb"), ColourMaze(trials=2)
    population = jax.tree.map(lambda *x: np.stack(x), fill_genome(agent, 0.0), fill_genome(agent, np.nan))
    tasks = jax.vmap(lambda: task, axis_size=1)()
    returns, _ = jax.jit(run_batch_last_episodes)(agent, tasks, KEY[None], population)
    assert np.isnan(returns[:, 0]).tolist() == [False, True]


def test_q_learning_lifetime_with_nan_weights_has_nan_return():
    task = InjectedObservation(Discrete(2))
    q_learning = OnlineQLearning(QPolicy(Graph(create_q_schema(task, Real())), task.actions, 1.0), task)
    run_episode = jax.jit(
        lambda genome: q_learning.run_episode(q_learning.init_learner(genome), KEY).total_reward
    )
    assert run_episode(fill_genome(q_learning.agent, 0.5)) == 3
    assert np.isnan(run_episode(fill_genome(q_learning.agent, np.nan)))


def test_learner_with_nan_observations_has_no_score():
    learner = DQN(MLP(1, (), 2), Discrete(2), buffer_size=64)
    assert np.isnan(Run(Learning(learner, InjectedObservation(Discrete(2), np.nan))).train(1).score)


def test_nan_champion_has_no_score_even_if_the_objective_ignores_it():
    method = Evolution(OpenES(4, sigma=1e-60), Objective(lambda x: jnp.sum(x > 0), (0.0,)))
    run = Run(method).train(1)
    assert np.isnan(run.champion).all()
    assert np.isnan(run.score)


def test_policy_refuses_non_finite_and_misshapen_observations():
    task = CartPole(horizon=5)
    act = Run(Evolution(OpenES(4), Episodes(create_policy(task), task))).policy()
    with pytest.raises(NelibError, match="NaN or infinite"):
        act([0, np.inf, 0, 0])
    with pytest.raises(NelibError, match=r"shape \(3,\), but must have \(4,\)"):
        act([0, 0, 0])
