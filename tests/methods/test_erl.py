"""ERL: its networks, its noise, and the data flow between population and learner."""

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from nelib import load_run
from nelib.core.errors import NelibError
from nelib.core.records import Transition
from nelib.experiments.plans import create_gym_plan, plan
from nelib.methods.erl import get_generation_log, step_ou_noise
from nelib.nets.normed import TwoBranchCritic, layer_norm
from nelib.rl import replay
from nelib.run import Run

KEY = jax.random.PRNGKey(0)
TINY = {
    "hidden": (8,),
    "critic": (8, 8),
    "horizon": 20,
    "episodes": 1,
    "period": 2,
    "warmup": 100,
    "buffer_size": 2000,
}


def test_layer_norm_values_and_critic_shapes():
    x = layer_norm((jnp.array(2.0), jnp.array(1.0)), jnp.array([1.0, 3.0]))
    np.testing.assert_allclose(x, [-1, 3], atol=1e-5)
    critic = TwoBranchCritic(23, (200, 300), 1, 6)
    assert [layer.w.shape for layer in critic.init(KEY).layers] == [(17, 200), (6, 200), (400, 300), (300, 1)]


def test_step_ou_noise_reaches_stationary_std():
    x, rng = np.zeros(20_000), np.random.default_rng(0)
    for _ in range(60):
        x = step_ou_noise(x, rng.normal(size=x.shape))
    assert x.std() == pytest.approx(0.2 / (1 - 0.85**2) ** 0.5, rel=0.02)


def test_replay_buffer_skips_masked_transitions_and_wraps():
    buffer, flags = replay.create_buffer(4, 1, jnp.zeros(1)), jnp.zeros(3, bool)
    for rewards in ([1.0, 2, 3], [4.0, 5, 6], [7.0, 8, 9]):
        steps = Transition(*[jnp.zeros((3, 1))] * 2, jnp.array(rewards), jnp.zeros((3, 1)), flags, flags)
        buffer = replay.add_transitions(buffer, steps, jnp.array([True, False, True]))
    assert (buffer.transitions.reward.tolist(), buffer.added_count) == ([7, 9, 4, 6], 6)


def train_erl(generations=5, **overrides):
    return Run(plan("pendulum-erl", "quick", TINY | overrides).method, curve=False).train(
        generations=generations
    )


def test_erl_counts_stores_and_learns_from_every_step():
    run = train_erl()
    learner = run.progress.state.learner
    assert run.steps == learner.replay.added_count == 5 * 11 * 20
    assert learner.actor.opt_state[1][0].count == run.steps // 4
    s, a, r, next_s = (np.asarray(x)[: run.steps] for x in learner.replay.transitions[:4])
    torque, theta = 2 * a[:, 0], np.arctan2(s[:, 1], s[:, 0])
    np.testing.assert_allclose(r, -0.1 * (theta**2 + 0.1 * s[:, 2] ** 2 + 0.001 * torque**2), atol=1e-4)
    np.testing.assert_allclose(
        next_s[:, 2], np.clip(s[:, 2] + 0.75 * s[:, 1] + 0.15 * torque, -8, 8), atol=1e-4
    )


def test_erl_injects_unmutated_actor_each_period_and_counts_outcomes():
    before, run = train_erl(4), train_erl(5)
    actor = run.method.agent.encode(before.progress.state.learner.actor.params)
    np.testing.assert_array_equal(run.progress.state.search.actors[-1], actor)
    outcomes = get_generation_log(run.progress.state).outcome
    assert (outcomes >= 0).tolist() == [False, False, True, False, True]
    assert [run.findings[name] for name in ("elite", "selected", "discarded")] == [
        sum(outcomes == i) for i in range(3)
    ]


def test_erl_ablations_disable_injection_and_sharing():
    without_injection = train_erl(period=0)
    assert sum(without_injection.findings.values()) == 0
    np.testing.assert_array_equal(without_injection.champion, train_erl(period=0, learning_rate=0.5).champion)
    assert (
        get_generation_log(train_erl(shared_fraction=0).progress.state).transition_counts.tolist()
        == [[0, 20]] * 5
    )


def test_ea_is_invariant_to_reward_delay():
    dense, delayed = (plan("pendulum-ea", "quick", {"generations": 5, "delay": d}).run() for d in (0, 1000))
    np.testing.assert_array_equal(dense.champion, delayed.champion)


def test_erl_rejects_discrete_actions():
    with pytest.raises(NelibError, match="ERL needs Box actions"):
        create_gym_plan("CartPole-v1", "erl")


@pytest.mark.slow
def test_erl_trains_in_gymnasium_and_resumes_exactly(tmp_path):
    def run(generations, directory_name):
        return create_gym_plan("Pendulum-v1", "erl", "quick", TINY | {"generations": generations}).run(
            0, tmp_path / directory_name
        )

    run(2, "resumed")
    assert run(4, "resumed").score == run(4, "uninterrupted").score
    result, env = load_run(tmp_path / "uninterrupted"), gymnasium.make("Pendulum-v1")
    assert sum(result.findings.values()) == 1
    assert env.action_space.contains(result.policy()(env.reset(seed=0)[0]))
