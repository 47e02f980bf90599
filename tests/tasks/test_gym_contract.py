"""Time limits, API checks, error locations and determinism of Gymnasium environments."""

import os
import random
import signal
import sys
import threading
import warnings
from functools import partial
from itertools import cycle

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from gymnasium.wrappers import MaxAndSkipObservation, RecordEpisodeStatistics, TimeLimit, TransformObservation
from probes import create_policy

from nelib.core.errors import NelibError
from nelib.core.gym.environment import CheckedEnvironment
from nelib.core.gym.spaces import convert_action, describe_space, flatten_observation
from nelib.run import Episodes, Evolution, Run
from nelib.search import GA
from nelib.tasks import GymTask

ZERO = np.zeros(1, np.float32)


class CountingEnv(gymnasium.Env):
    """Gives a reward of 1 per step. `override(step_count, action)` may replace entries of the result."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, override=lambda step_count, action: {}):
        self.override = override

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count = 0
        return ZERO, {}

    def step(self, action):
        self.step_count += 1
        result = {"observation": ZERO, "reward": 1.0, "terminated": False, "truncated": False, "info": {}}
        return tuple((result | self.override(self.step_count, action)).values())


def create_factory(override):
    return partial(CountingEnv, override)


def run_episodes(task, action=0, batch_size=2):
    """Return the rows (observation, reward, terminated, truncated) of the batch's last environment."""
    rows = []
    with task.guarded():
        task._apply_operation("reset", np.arange(batch_size), np.ones(batch_size, bool))
        while not (rows and rows[-1][-2:].any()):
            rows.append(task._apply_operation("step", np.array([action] * batch_size))[-1])
    return np.array(rows)


def create_run(task):
    return Run(Evolution(GA(4), Episodes(create_policy(task, ()), task)), curve=False)


@pytest.mark.parametrize(
    ("factory", "expected"),
    [
        (lambda: TimeLimit(CountingEnv(), 1100), 1100),
        (lambda: RecordEpisodeStatistics(TimeLimit(TimeLimit(CountingEnv(), 30), 50)), 30),
        (lambda: TimeLimit(gymnasium.make("MountainCar-v0"), 500), 200),
        (create_factory(lambda t, _: {"truncated": t >= 1200}), 1200),
        (create_factory(lambda t, _: {"terminated": t >= 1300}), 1300),
    ],
)
def test_horizon_is_inferred_from_environment(factory, expected):
    task = GymTask(factory)
    assert (task.horizon, len(run_episodes(task))) == (expected, expected)


def test_horizon_covers_time_limit_that_varies_by_episode():
    class VariableLimit(CountingEnv):
        def reset(self, *, seed=None, options=None):
            self.override = lambda t, _: {"truncated": t >= 1100 + 10 * seed}
            return super().reset(seed=seed)

    assert len(run_episodes(GymTask(VariableLimit), batch_size=6)) == 1150


def test_later_time_limit_is_reported_with_its_value():
    factory = create_factory(lambda t, action: {"terminated": action != t // 1001, "truncated": t >= 1500})
    with pytest.raises(NelibError, match="set horizon=1500"):
        run_episodes(GymTask(factory))


def test_environment_without_time_limit_warns_of_default_horizon():
    with pytest.warns(UserWarning, match="CliffWalkingEnv has no time limit.*horizon=1000"):
        assert len(run_episodes(GymTask("CliffWalking-v1"))) == 1000
    with warnings.catch_warnings(action="error"):
        assert len(run_episodes(GymTask("CliffWalking-v1", horizon=20))) == 20


@pytest.mark.parametrize("horizon", [1, 50, 210])
@pytest.mark.parametrize(
    "env",
    [
        "MountainCar-v0",
        lambda: gymnasium.make("MountainCar-v0"),
        lambda: TimeLimit(gymnasium.make("MountainCar-v0"), 20),
    ],
)
def test_horizon_replaces_every_time_limit(env, horizon):
    rows = run_episodes(GymTask(env, horizon))
    assert (rows[:, -3].sum(), *rows[-1, -2:]) == (-horizon, False, True)


def test_horizon_counts_agent_steps_and_outer_wrappers_see_the_truncation():
    class TruncationBonus(gymnasium.Wrapper):
        def step(self, action):
            observation, reward, terminated, truncated, info = self.env.step(action)
            return observation, reward + 100 * truncated, terminated, truncated, info

    task = GymTask(lambda: TruncationBonus(MaxAndSkipObservation(TimeLimit(CountingEnv(), 8), 4)), horizon=3)
    for _ in range(2):
        assert run_episodes(task)[:, -3].tolist() == [4, 4, 104]


def test_gym_task_rejects_shared_instance():
    env = gymnasium.make("CartPole-v1")
    for factory in (lambda: env, lambda: RecordEpisodeStatistics(env)):
        with pytest.raises(NelibError, match="same CartPoleEnv instance twice"):
            GymTask(factory)
    with pytest.raises(NelibError, match="not an instance of TimeLimit"):
        GymTask(env)
    instances = cycle([env, gymnasium.make("CartPole-v1")])
    task = GymTask(lambda: next(instances))
    with pytest.raises(NelibError, match="same CartPoleEnv instance twice"):
        run_episodes(task, batch_size=3)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"observation": np.zeros(2)}, r"observation of step has shape \(2,\).*declares \(1,\)"),
        ({"observation": np.zeros((1, 1), np.float32)}, r"has shape \(1, 1\)"),
        ({"observation": None}, "observation of step is a NoneType"),
        ({"reward": np.ones(3)}, r"vector reward of shape \(3,\)"),
        ({"reward": None}, "reward of type NoneType"),
    ],
)
def test_invalid_result_is_rejected_at_late_step(entries, message):
    task = GymTask(create_factory(lambda t, _: entries if t == 7 else {}), horizon=10)
    with pytest.raises(NelibError, match=rf"{message}.*test_gym_contract.py, line \d+, in CountingEnv.step"):
        run_episodes(task)


@pytest.mark.parametrize(
    ("space", "observation", "message"),
    [
        (spaces.Discrete(3, start=1), 0, "value 0, outside the range 1 to 3"),
        (spaces.Discrete(3), 1.5, "value 1.5"),
        (spaces.MultiDiscrete([2, 3]), [1, 3], "value 3, outside the range 0 to 2"),
        (spaces.Box(0, 1, (2, 3)), np.zeros((3, 2), np.float32), r"shape \(3, 2\)"),
        (spaces.Dict(a=spaces.Discrete(2)), {"b": 0}, r"a Dict with the entries \['a'\]"),
        (spaces.Dict(a=spaces.Discrete(2)), {"a": [0]}, r"observation\['a'\] has shape \(1,\)"),
        (spaces.Tuple([spaces.Discrete(2)]), (0, 0), "a Tuple"),
    ],
)
def test_flatten_observation_rejects_value_outside_space(space, observation, message):
    with pytest.raises(NelibError, match=message):
        flatten_observation(describe_space(space), observation)


class LegacyStep(CountingEnv):
    def step(self, action):
        return ZERO, 1.0, False, {}


class LegacyResetResult(CountingEnv):
    def reset(self, seed=None, options=None):
        return np.zeros(2)  # unpacks like a pair


class LegacyResetSignature(CountingEnv):
    def reset(self):
        return ZERO


@pytest.mark.parametrize("env_class", [LegacyStep, LegacyResetResult, LegacyResetSignature])
def test_gym_task_reports_legacy_gym_api(env_class):
    for factory in (env_class, lambda: TimeLimit(env_class(), 5)):
        with pytest.raises(NelibError, match="legacy Gym API"):
            GymTask(factory)


def test_gym_task_rejects_vector_environment():
    with pytest.raises(NelibError, match="vector environment"):
        GymTask(lambda: gymnasium.make_vec("CartPole-v1", 2))


MODULE_SOURCE = """import gymnasium, numpy as np
class Env(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def __init__(self):
        {init}
    def reset(self, seed=None, options=None):
        self.seed = seed; {reset}
        return 0, dict()
    def step(self, action):
        {step}
        return 0, 0.0, False, False, dict()
gymnasium.register("Broken-v0", Env, max_episode_steps=3)
{module}
"""


@pytest.mark.parametrize(
    ("location", "statement", "line", "processes"),
    [
        ("module", "import absent_package", 13, 1),
        ("module", "def broken(:", 13, 1),
        ("init", "len(3)", 5, 1),
        ("reset", "np.zeros(2).reshape(3)", 7, 1),
        ("step", "np.linalg.inv(np.zeros((2, 2)))", 10, 1),
        ("step", "raise SystemExit(3)", 10, 1),
        ("step", "1 / (self.seed - 1)", 10, 2),  # only the subprocess gets seed 1
    ],
)
def test_environment_error_names_file_and_line(location, statement, line, processes, tmp_path, monkeypatch):
    statements = dict.fromkeys(("module", "init", "reset", "step"), "pass") | {location: statement}
    (tmp_path / "broken_env.py").write_text(MODULE_SOURCE.format(**statements))
    monkeypatch.syspath_prepend(tmp_path)
    try:
        with pytest.raises(NelibError, match=rf"broken_env\.py, line {line}, in"):
            run_episodes(GymTask("broken_env:Broken-v0", processes=processes))
    finally:
        sys.modules.pop("broken_env", None)
        gymnasium.registry.pop("Broken-v0", None)


@pytest.mark.parametrize(("value", "expected"), [(np.nan, np.nan), (-np.inf, -np.inf), (1e300, np.inf)])
def test_non_finite_observation_is_preserved(value, expected):
    task = GymTask(create_factory(lambda *_: {"observation": np.array([value])}), horizon=1)
    np.testing.assert_array_equal(run_episodes(task)[0, 0], expected)
    assert np.isnan(flatten_observation(describe_space(spaces.Discrete(2)), np.nan)).all()


@pytest.mark.parametrize(
    ("env_id", "action"), [("CartPole-v1", -1), ("Pendulum-v1", [np.nan]), ("Pendulum-v1", [np.inf])]
)
def test_invalid_action_terminates_with_nan_reward(env_id, action):
    np.testing.assert_array_equal(run_episodes(GymTask(env_id), action)[:, -3:], [[np.nan, True, False]])


def test_convert_action_rejects_invalid_discrete_action():
    with pytest.raises(NelibError, match="not finite"):
        convert_action(describe_space(spaces.Discrete(3, start=1)), np.array(-1))


def create_history_dependent_env():
    history = []
    return CountingEnv(lambda *_: {"reward": history.append(0) or len(history)})


def create_unseeded_env():
    generator = np.random.default_rng()
    return CountingEnv(lambda *_: {"reward": generator.random()})


def add_global_noise(observation):
    return observation + 0 * np.random.rand()  # noqa: NPY002


@pytest.mark.parametrize(
    ("factory", "reason"),
    [
        (lambda: TransformObservation(gymnasium.make("CartPole-v1"), add_global_noise, None), "np.random"),
        (create_factory(lambda t, _: {"reward": t == 40 and random.random()}), "global random"),
        (create_unseeded_env, "two instances"),
        (create_history_dependent_env, "earlier episodes"),
    ],
)
def test_find_unseeded_randomness_gives_the_reason(factory, reason):
    task, random_state = GymTask(factory, horizon=50), random.getstate()
    assert reason in task.find_unseeded_randomness()
    assert "probe" not in task.get_definition()
    assert random.getstate() == random_state


@pytest.mark.parametrize("env", ["CartPole-v1", "FrozenLake-v1", "BipedalWalker-v3", CountingEnv])
def test_find_unseeded_randomness_accepts_seeded_environments(env):
    assert GymTask(env, horizon=5).find_unseeded_randomness() is None


def test_get_definition_and_close_follow_the_registry(monkeypatch):
    def register(reward):
        kwargs = {"override": lambda *_: {"reward": reward}}
        spec = EnvSpec("Edited-v0", CountingEnv, max_episode_steps=2, kwargs=kwargs)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return kwargs

    register(2.0)
    task = GymTask("Edited-v0")
    assert run_episodes(task)[:, -3].tolist() == [2, 2]
    kwargs = register(3.0)
    definition = task.get_definition()
    assert (definition["entry point"], definition["kwargs"]) == (CountingEnv, kwargs)
    assert (definition["classes"][0], definition["classes"][-1]) == (TimeLimit, CountingEnv)
    assert definition["probe"][:3, -3].tolist() == [0, 3, 3]
    task.close()
    assert run_episodes(task)[:, -3].tolist() == [3, 3]
    assert "probe" not in GymTask("CartPole-v1").get_definition()


@pytest.mark.slow
def test_sigint_ends_hanging_step_and_run_continues(monkeypatch):
    release, has_returned = threading.Event(), threading.Event()

    original_step = CheckedEnvironment.step

    def hang(*arguments):
        if threading.current_thread() is threading.main_thread():  # the fingerprint's probe, before training
            return original_step(*arguments)
        os.kill(os.getpid(), signal.SIGINT)
        release.wait(120)
        return has_returned.set()

    run = create_run(GymTask(CountingEnv, horizon=3)).train(1)
    with monkeypatch.context() as patch:
        patch.setattr(CheckedEnvironment, "step", hang)  # a change to CountingEnv would count as an edit
        with pytest.raises(KeyboardInterrupt):
            run.train(2)
    assert not has_returned.is_set()
    release.set()
    assert (run.train(2).score, run.steps) == (3, 24)
