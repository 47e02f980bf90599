"""The JAX tasks against Gymnasium and EvoJAX, and the task wrappers."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY

from nelib.core.trig import sin_cos
from nelib.methods.wired import (
    RandomAgent,
    ScriptedPolicy,
    compute_baselines,
    create_scripted_policy,
    estimate_mean_return,
)
from nelib.run import record, vector_env
from nelib.tasks import (
    CartPole,
    Cliff,
    Delayed,
    Discretised,
    Distracted,
    MountainCar,
    Noisy,
    Pendulum,
    Rescaled,
    Sparse,
    SwingUp,
    Trap,
)
from nelib.tasks.swingup import create_swingup_state

EQUIVALENT_TASKS = {
    "CartPole-v1": (CartPole(), lambda state: np.array(state, float)[:, 0]),
    "Pendulum-v1": (Pendulum(), lambda state: np.array(state, float)[:2, 0]),
    "MountainCar-v0": (MountainCar(), lambda state: np.array(state, float)[:, 0]),
}
advance = jax.jit(vector_env.step_envs)


@pytest.mark.parametrize("is_scripted", [False, True])
@pytest.mark.parametrize("name", EQUIVALENT_TASKS)
def test_step_matches_gymnasium_for_whole_episodes(name, is_scripted):
    (task, to_gym_state), env = EQUIVALENT_TASKS[name], gymnasium.make(name)
    rule = jax.jit(lambda observation: create_scripted_policy(task).rule(task, observation))
    for seed in range(3):
        env.reset(seed=seed)
        env.action_space.seed(seed)
        envs, done = vector_env.reset_envs(task, jax.random.PRNGKey(seed)[None]), False
        while not done:
            env.unwrapped.state = to_gym_state(envs.state)  # or float32 rounding would be amplified by chaos
            action = np.asarray(
                rule(envs.timestep.observation[0]) if is_scripted else env.action_space.sample()
            )
            observation, reward, terminated, truncated, _ = env.step(action[()])
            envs = jax.device_get(advance(task, envs, action[None]))
            np.testing.assert_allclose(envs.timestep.observation[0], observation, atol=2e-5)
            assert envs.timestep.reward[0] == pytest.approx(reward, abs=1e-4)
            assert (envs.timestep.terminated[0], envs.timestep.truncated[0]) == (terminated, truncated)
            done = terminated or truncated


@pytest.mark.parametrize("name", EQUIVALENT_TASKS)
def test_reset_distribution_matches_gymnasium(name):
    env = gymnasium.make(name)
    expected = np.array([env.reset(seed=seed)[0] for seed in range(2000)])
    actual = vector_env.reset_envs(
        EQUIVALENT_TASKS[name][0], jax.random.split(KEY, 2000)
    ).timestep.observation
    for quantile in (0, 25, 75, 100):
        difference = np.percentile(actual, quantile, axis=0) - np.percentile(expected, quantile, axis=0)
        assert (abs(difference) <= 0.06 * np.ptp(expected, axis=0)).all()


def test_cliff_matches_gymnasium_transition_table():
    table, step = gymnasium.make("CliffWalking-v1").unwrapped.P, jax.jit(Cliff().step)
    for cell in range(37):
        for action in range(4):
            next_cell, timestep = step(cell, action)
            assert (1.0, next_cell, timestep.reward, timestep.terminated) == table[cell][action][0]


def test_swing_up_matches_evojax():
    from evojax.task import cartpole as evojax_cartpole

    states = jax.vmap(evojax_cartpole.get_init_state_hard)(jax.random.split(KEY, 3000))
    actions = jax.random.uniform(KEY, (3000, 1), minval=-1.5, maxval=1.5)
    expected = jax.vmap(evojax_cartpole.update_state)(actions, states)
    _, timestep = jax.vmap(lambda state, action: SwingUp().step(create_swingup_state(*state)[0], action))(
        states, actions
    )
    np.testing.assert_allclose(timestep.observation, jax.vmap(evojax_cartpole.get_obs)(expected), atol=1e-5)
    np.testing.assert_allclose(timestep.reward, jax.vmap(evojax_cartpole.get_reward)(expected), atol=1e-5)
    np.testing.assert_array_equal(timestep.terminated, jax.vmap(evojax_cartpole.out_of_screen)(expected))
    assert timestep.terminated.any()
    for harder, start in (
        (True, evojax_cartpole.get_init_state_hard),
        (False, evojax_cartpole.get_init_state_easy),
    ):
        np.testing.assert_allclose(SwingUp(harder).reset(KEY)[0][:4], start(KEY), atol=1e-5)


def test_sin_cos_meets_documented_accuracy():
    angles = np.linspace(-1000, 1000, 200_001, dtype=np.float32)
    exact = np.sin(angles.astype(float)), np.cos(angles.astype(float))
    np.testing.assert_allclose(jax.jit(sin_cos)(angles), exact, rtol=0, atol=3e-7)


@pytest.mark.parametrize("depth", [0.1, 0.2, 0.35, 0.5])
def test_trap_is_deceptive_and_solvable(depth):
    task = Trap(depth=depth)
    straight = ScriptedPolicy(lambda task, observation: jnp.int32(0), task)
    detour_rewards, straight_rewards = (
        record(agent, task, jnp.zeros(1)).timesteps.reward
        for agent in (create_scripted_policy(task), straight)
    )
    assert straight_rewards[:10].sum() > detour_rewards[:10].sum()
    assert (
        estimate_mean_return(create_scripted_policy(task), task)
        > -50
        > -60
        > estimate_mean_return(straight, task)
    )
    assert detour_rewards[-1] > -0.1


@pytest.mark.parametrize(
    ("task", "min_return"),
    [
        (CartPole(), 500),
        (CartPole(force=-10), 500),
        (Discretised(Pendulum()), -160),
        (Rescaled(MountainCar(), (-1.2, -0.07), (0.6, 0.07)), -135),
    ],
)
def test_scripted_policy_solves_task(task, min_return):
    random_return, scripted_return = compute_baselines(task).values()
    assert scripted_return >= min_return > random_return


def record_random_episode(task):
    return record(RandomAgent(task.actions), task, jnp.zeros(1), seed=3).timesteps


def test_delayed_preserves_return_on_truncation_and_termination():
    for task in (Pendulum(), CartPole()):
        dense, delayed = record_random_episode(task).reward, record_random_episode(Delayed(task)).reward
        assert not delayed[:-1].any()
        assert delayed[-1] == pytest.approx(dense.sum())
    dense, periodic = (
        record_random_episode(Pendulum()).reward,
        record_random_episode(Delayed(Pendulum(), every=7)).reward,
    )
    assert list(np.flatnonzero(periodic)) == [*range(6, 200, 7), 199]
    assert periodic[13] == pytest.approx(dense[7:14].sum())


def test_sparse_rewards_steps_that_reach_threshold():
    dense = record_random_episode(Pendulum()).reward
    median = float(np.median(dense))
    np.testing.assert_array_equal(record_random_episode(Sparse(Pendulum(), median)).reward, dense >= median)


def test_noisy_has_given_std_and_keeps_dynamics():
    task = Pendulum(horizon=3000)
    clean, noisy = (
        record_random_episode(Noisy(task)),
        record_random_episode(Noisy(task, observation=0.5, reward=2.0)),
    )
    assert (noisy.observation - clean.observation).std() == pytest.approx(0.5, rel=0.05)
    assert (noisy.reward - clean.reward).std() == pytest.approx(2.0, rel=0.05)


def test_distracted_appends_inputs_and_discretised_spans_torques():
    observations = record_random_episode(Distracted(CartPole(), 5)).observation
    np.testing.assert_allclose(observations[:, :4], record_random_episode(CartPole()).observation, atol=1e-5)
    assert observations[:, 4:].shape[1] == 5
    assert observations[:, 4:].std(axis=0).min() > 0.2
    assert [Discretised(Pendulum(), 5).act(a)[0] for a in jnp.arange(5)] == [-2, -1, 0, 1, 2]
