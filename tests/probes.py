"""Probe tasks whose true values can be computed by hand, and helpers that tests share."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium import spaces

from nelib.core.actions import Box, Discrete
from nelib.core.records import percept
from nelib.core.settings import settings
from nelib.nets import MLP, Policy
from nelib.run import Episodes, Evolution
from nelib.search import OpenES
from nelib.tasks import CartPole

KEY = jax.random.PRNGKey(0)


@settings
class Corridor:
    """Two one-hot states, with Q = [[γ, 0.5], [-1, 1]].

    In state 0, action 0 leads to state 1 with reward 0, and action 1 terminates with reward 0.5. In state 1,
    both actions terminate, with rewards -1 and 1.
    """

    inputs, actions, horizon = 2, Discrete(2), 5

    def reset(self, key):
        return jnp.int32(0), percept([1, 0])

    def step(self, state, action):
        reward = jnp.array([[0, 0.5], [-1, 1]])[state, action]
        return jnp.int32(1), percept([0, 1], reward, (state == 1) | (action == 1))


@settings
class ConstantReward:
    """Reward 1 at each step, truncated after 3. The value is 1 / (1 - γ) only if truncation bootstraps."""

    continuous: bool = False
    inputs, horizon = 1, 3

    @property
    def actions(self):
        return Box((-1.0,), (1.0,)) if self.continuous else Discrete(2)

    def reset(self, key):
        return jnp.int32(0), percept([1])

    def step(self, state, action):
        return state, percept([1], 1.0)


@settings
class ContinuousBandit:
    """One step. The best action is 3 + the observation, with reward 0."""

    inputs, actions, horizon = 1, Box((1.0,), (5.0,)), 1

    def reset(self, key):
        x = jax.random.uniform(key, (1,), minval=-1)
        return x, percept(x)

    def step(self, x, action):
        return x, percept(x, -((action[0] - 3 - x[0]) ** 2), True)


@settings
class DelayedRecall:
    """Shows a sign, then zeros. The reward is 1 if the third action equals the sign's bit."""

    inputs, actions, horizon = 1, Discrete(2), 3

    def reset(self, key):
        bit = jax.random.randint(key, (), 0, 2)
        return (bit, jnp.int32(0)), percept([2 * bit - 1])

    def step(self, state, action):
        bit, t = state
        return (bit, t + 1), percept([0], (t == 2) & (action == bit))


class NestedSpacesEnv(gymnasium.Env):
    """Nested observations, and actions numbered from -1. The reward is 1 if the action equals the cue."""

    def __init__(self, action_space=None, observation_space=None):
        self.action_space = action_space or spaces.Discrete(3, start=-1)
        self.observation_space = observation_space or spaces.Dict(
            cue=spaces.Discrete(3, start=-1),
            extra=spaces.Tuple(
                (spaces.Box(-1, 1, (2, 2)), spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(2))
            ),
        )

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.observation = self.observation_space.sample()
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        reward = float(np.all(action == self.observation["cue"]))
        self.observation = self.observation_space.sample()
        return self.observation, reward, False, False, {}


def create_policy(task, hidden=(4,)):
    return Policy(MLP(task.inputs, hidden, task.actions.size), task.actions)


def create_small_evolution(task=None, search=None):
    task = task or CartPole(horizon=50)
    return Evolution(search or OpenES(population=10), Episodes(create_policy(task), task, 2))


def assert_same_run(actual, expected):
    jax.tree.map(np.testing.assert_array_equal, actual.champion, expected.champion)
    assert (actual.score, actual.steps) == (expected.score, expected.steps)


def run_gym_episode(env, act, seed):
    (observation, _), episode_return, done = env.reset(seed=seed), 0.0, False
    while not done:
        observation, reward, terminated, truncated, _ = env.step(act(observation))
        episode_return, done = episode_return + reward, terminated or truncated
    return episode_return


class CompilationCounter:
    """Counts the programs that XLA compiles."""

    count = 0


def _count_compilation(event, seconds, **_):
    CompilationCounter.count += "backend_compile" in event


jax.monitoring.register_event_duration_secs_listener(_count_compilation)
