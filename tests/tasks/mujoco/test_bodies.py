"""The MuJoCo tasks, against Gymnasium's v5 environments and hand-computed values."""

import signal
from dataclasses import replace
from itertools import count

import gymnasium
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
import scipy.stats

from nelib.core.errors import NelibError
from nelib.methods.wired import RandomAgent
from nelib.nets import MLP, Policy
from nelib.run import Episodes, Evolution, Run, evolution, record, run_episodes
from nelib.search import OpenES
from nelib.tasks import (
    Ant,
    CheetahDirection,
    CheetahVelocity,
    Delayed,
    HalfCheetah,
    Hopper,
    Humanoid,
    InvertedDoublePendulum,
    Quadruped,
    Reacher,
    Swimmer,
    Walker2d,
    host,
)
from nelib.tasks.families import variants
from nelib.tasks.mujoco import physics
from nelib.tasks.mujoco.models import compile_model

GYMNASIUM_BODIES = [HalfCheetah, Swimmer, Reacher, Hopper, Walker2d, Ant, InvertedDoublePendulum, Humanoid]

KEY, EMPTY_GENOME = jax.random.PRNGKey(0), np.zeros(1, np.float32)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # Gymnasium's HalfCheetah writes a log file


def create_linear_policy(task):
    return Policy(MLP(task.inputs, (), task.actions.size), task.actions)


@pytest.mark.parametrize("body_class", GYMNASIUM_BODIES)
def test_step_matches_gymnasium(body_class):
    task, env = body_class(), gymnasium.make(f"{body_class.__name__}-v5")
    assert (task.horizon, task.inputs) == (env.spec.max_episode_steps, *env.observation_space.shape)
    assert task.actions.low == tuple(env.action_space.low)
    termination_count, reset, step = 0, jax.jit(task.reset), jax.jit(task.step)
    for seed in range(4):
        state, timestep = reset(jax.random.PRNGKey(seed))
        env.action_space.seed(seed)
        env.reset()
        env.unwrapped.set_state(*(np.array(state.physics.data[name], float) for name in ("qpos", "qvel")))
        np.testing.assert_allclose(timestep.observation, env.unwrapped._get_obs(), atol=1e-6)
        for _ in range(50):
            state, timestep = step(state, action := env.action_space.sample())
            observation, reward, terminated, _, _ = env.step(action)
            np.testing.assert_allclose(timestep.observation, observation, atol=1e-5, rtol=1e-5)
            assert timestep.reward == pytest.approx(reward, abs=1e-4)
            assert timestep.terminated == terminated
            if terminated:
                break
        termination_count += terminated
    assert bool(termination_count) == (
        body_class in (Hopper, Walker2d, Ant, InvertedDoublePendulum, Humanoid)
    )


@pytest.mark.parametrize("body_class", GYMNASIUM_BODIES)
def test_initial_state_distribution_matches_gymnasium(body_class):
    env, expected = gymnasium.make(f"{body_class.__name__}-v5").unwrapped, []
    for seed in range(1000):
        env.reset(seed=seed)
        expected.append(env.state_vector())
    actual = np.concatenate(jax.vmap(body_class().sample_initial_state)(jax.random.split(KEY, 1000)), axis=1)
    assert scipy.stats.ks_2samp(actual, expected).pvalue.min() > 1e-4


def test_compile_model_applies_payload_motors_and_friction():
    def compile_cheetah(**settings):
        return compile_model(HalfCheetah.model_config, HalfCheetah(**settings).model_parameters)

    assert compile_cheetah().body_mass.sum() == pytest.approx(14)
    loaded_model, torso_mass = compile_cheetah(payload=2, side=0.5), compile_cheetah().body("torso").mass[0]
    assert loaded_model.body_mass.sum() == pytest.approx(16)
    assert loaded_model.body("torso").ipos[1] == pytest.approx(2 * 0.5 / (torso_mass + 2))
    assert compile_cheetah(motors=0.5).actuator_gear[:, 0].tolist() == [60, 45, 30, 60, 30, 15]
    assert compile_cheetah(friction=0.25).geom_friction[:-1, 0].max() == pytest.approx(0.1)


@pytest.mark.parametrize(("leg", "x", "y"), [(0, 1, 1), (1, 1, -1), (2, -1, 1), (3, -1, -1)])
def test_shortened_leg_starts_at_joint_with_scaled_length(leg, x, y):
    model = compile_model(Ant.model_config, Ant(leg=leg, length=0.25).model_parameters)
    foot = model.geom(Ant.model_config.foot_geoms[leg])
    np.testing.assert_allclose(foot.pos, [0.05 * x, 0.05 * y, 0], atol=1e-9)
    assert foot.size[1] == pytest.approx(np.hypot(0.1, 0.1) / 2)


@pytest.mark.parametrize("body_class", [HalfCheetah, Hopper, Walker2d])
def test_shortened_foot_keeps_direction(body_class):
    def get_foot_axis(length):
        model = compile_model(body_class.model_config, body_class(length=length).model_parameters)
        mujoco.mj_kinematics(model, data := mujoco.MjData(model))
        foot = body_class.model_config.foot_geoms[0]
        return data.geom(foot).xmat[2::3] * model.geom(foot).size[1]

    np.testing.assert_allclose(np.abs(get_foot_axis(0.5)), np.abs(get_foot_axis(1.0)) / 2, atol=1e-9)


def test_batched_environments_use_their_own_parameters():
    task, strengths = Quadruped(horizon=30), [0.0, 0.1, 0.2]

    def compute_returns(task):
        return run_episodes(RandomAgent(task.actions), task, KEY, EMPTY_GENOME[None], 2)[0][0]

    batched = jax.vmap(compute_returns)(variants(task, motors=jnp.array(strengths)))
    np.testing.assert_allclose(
        batched, [compute_returns(replace(task, motors=x)) for x in strengths], atol=1e-5
    )
    assert len(np.unique(batched)) == 6


def test_done_episodes_are_not_simulated(monkeypatch):
    batch_sizes, step = [], mujoco.batch.Batch.step

    def count_and_step(batch, indices, substeps):
        batch_sizes.append(batch.nsim if indices is None else len(indices))
        step(batch, indices, substeps)

    monkeypatch.setattr(mujoco.batch.Batch, "step", count_and_step)
    steps = np.asarray(run_episodes(RandomAgent(Hopper.actions), Hopper(), KEY, EMPTY_GENOME[None], 16)[1])
    assert sum(batch_sizes) == steps.sum() < 0.7 * 16 * steps.max()


def test_nan_action_or_divergence_gives_nan_return():
    task = HalfCheetah(horizon=20)
    genome = create_linear_policy(task).init(KEY)
    returns, steps = run_episodes(
        create_linear_policy(task), task, KEY, jnp.stack([genome, genome * np.nan]), 1
    )
    assert (np.isnan(returns).ravel().tolist(), steps.ravel().tolist()) == ([False, True], [20, 1])
    assert np.isnan(
        run_episodes(create_linear_policy(task), replace(task, motors=1e12), KEY, genome[None], 1)[0]
    )


def test_record_writes_no_file_or_warning(tmp_path, capfd):
    record(RandomAgent(HalfCheetah.actions), HalfCheetah(horizon=2, payload=0.123), EMPTY_GENOME)
    assert (list(tmp_path.iterdir()), *capfd.readouterr()) == ([], "", "")


def test_gpu_callback_matches_cpu_callback(monkeypatch):
    def compute_returns():
        return run_episodes(RandomAgent(Ant.actions), Ant(horizon=10), KEY, EMPTY_GENOME[None], 3)[0]

    expected = compute_returns()
    monkeypatch.setattr(host, "is_on_cpu", lambda: False)
    np.testing.assert_array_equal(compute_returns(), expected)


def test_goal_tasks_and_wrappers_change_only_the_reward():
    def record_rewards(task):
        episode = record(RandomAgent(task.actions), task, EMPTY_GENOME)
        return episode.timesteps.reward, np.sum(episode.actions**2, axis=1)

    rewards, squared_action = record_rewards(HalfCheetah(horizon=200))
    velocity = rewards + 0.1 * squared_action
    np.testing.assert_allclose(
        record_rewards(CheetahDirection(direction=-1))[0], -velocity - 0.05 * squared_action, atol=1e-5
    )
    np.testing.assert_allclose(
        record_rewards(CheetahVelocity(target=0.4))[0],
        -abs(velocity - 0.4) - 0.05 * squared_action,
        atol=1e-5,
    )
    np.testing.assert_allclose(
        record_rewards(Delayed(HalfCheetah(horizon=200)))[0], [0] * 199 + [rewards.sum()], rtol=1e-4
    )


@pytest.mark.parametrize(
    ("create_body", "message"),
    [
        (lambda: Ant(leg=4), "legs 0 to 3"),
        (lambda: Swimmer(length=0.5), "no leg"),
        (lambda: Ant(payload=-1), "0 up"),
    ],
)
def test_invalid_body_settings_are_refused(create_body, message):
    with pytest.raises(NelibError, match=message):
        create_body()


@pytest.mark.parametrize("interrupt_site", ["physics", "report"])
def test_interrupted_run_resumes_to_same_result(interrupt_site, tmp_path, monkeypatch):
    task = HalfCheetah(horizon=100)
    method = Evolution(OpenES(8), Episodes(create_linear_policy(task), task))
    uninterrupted = Run(method).train(generations=60)
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    stopped = Run(method, folder=tmp_path / "run").train(generations=1)
    owner, name = (
        (physics.Simulator, "_set_models") if interrupt_site == "physics" else (evolution, "create_report")
    )
    original, call_counter = getattr(owner, name), count()

    def interrupt_once(*arguments):
        if next(call_counter) == (450 if interrupt_site == "physics" else 9):
            # As if the signal had been handled right here, whichever thread JAX has chosen for the call.
            signal.getsignal(signal.SIGINT)(signal.SIGINT, None)
        return original(*arguments)

    monkeypatch.setattr(owner, name, interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        stopped.train(generations=60)
    assert stopped.progress.generations < 60
    signal.signal(signal.SIGINT, previous_handler)
    assert Run(method, folder=tmp_path / "run").train(generations=60).score == uninterrupted.score
