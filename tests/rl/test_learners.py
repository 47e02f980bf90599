import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY, ConstantReward, ContinuousBandit, Corridor

from nelib.core.actions import Box, Discrete
from nelib.core.errors import NelibError
from nelib.core.records import Transition
from nelib.nets import MLP, RNN
from nelib.rl import A2C, DDPG, DQN, PPO, QLearning, Reinforce, replay
from nelib.rl.ppo import compute_clipped_objective
from nelib.rl.returns import compute_gae
from nelib.run import Learning, Run
from nelib.tasks import Cliff

TRUE_Q = [[0.9, 0.5], [-1, 1]]


def train_learner(learner, task, steps):
    run = Run(Learning(learner, task), curve=False).train(steps=steps)
    return run, run.progress.state.learner


def create_policy_gradient(learner_class, task, **options):
    network = MLP(task.inputs, (8,), task.actions.stochastic_size)
    if learner_class is Reinforce:
        return Reinforce(network, task.actions, unroll_length=16, **options)
    return learner_class(network, task.actions, MLP(task.inputs, (8,), 1), learning_rate=0.01, **options)


def test_q_learning_converges_to_true_values():
    _, q = train_learner(QLearning(MLP(2, (), 2), Discrete(2), gamma=0.9, epsilon=0.5), Corridor(), 2000)
    np.testing.assert_allclose(q, TRUE_Q, atol=1e-4)


def test_q_learning_finds_shortest_path_on_cliff():
    assert train_learner(QLearning(MLP(48, (), 4), Discrete(4)), Cliff(), 20_000)[0].score == -13


def test_dqn_converges_to_true_values():
    learner = DQN(MLP(2, (8,), 2), Discrete(2), gamma=0.9, epsilon=0.5)
    _, state = train_learner(learner, Corridor(), 20_000)
    np.testing.assert_allclose(learner.network(state.target_params, jnp.eye(2)), TRUE_Q, atol=0.02)


@pytest.mark.parametrize("learner_class", [Reinforce, A2C, PPO])
def test_policy_gradients_prefer_delayed_reward_only_with_high_gamma(learner_class):
    far_sighted, state = train_learner(
        create_policy_gradient(learner_class, Corridor(), gamma=0.9), Corridor(), 60_000
    )
    myopic, _ = train_learner(
        create_policy_gradient(learner_class, Corridor(), gamma=0.3), Corridor(), 60_000
    )
    assert (far_sighted.score, myopic.score) == (1, 0.5)
    if learner_class is not Reinforce:
        values = far_sighted.method.learner.critic(state.critic.params, jnp.eye(2))
        np.testing.assert_allclose(values[:, 0], [0.9, 1], atol=0.05)


@pytest.mark.parametrize("learner_class", [Reinforce, A2C, PPO])
@pytest.mark.slow
def test_policy_gradients_learn_continuous_actions(learner_class):
    # At a constant rate PPO's σ shrinks until one update can undo everything, on some seeds and processors.
    decay = {"half_life": 20_000} if learner_class is PPO else {}
    assert (
        train_learner(
            create_policy_gradient(learner_class, ContinuousBandit(), **decay), ContinuousBandit(), 80_000
        )[0].score
        > -0.02
    )


def test_ddpg_learns_optimal_action_and_q_value():
    learner = DDPG(MLP(1, (16,), 1), MLP(2, (32, 32), 1, "relu"), ContinuousBandit.actions)
    run, state = train_learner(learner, ContinuousBandit(), 8000)
    assert run.score > -0.02
    # The scaled action 0.5 is the action 4, which misses by 1 when the observation is 0.
    assert learner.compute_q(state.critic.params, jnp.zeros(1), jnp.array([0.5])) == pytest.approx(
        -1, abs=0.15
    )


@pytest.mark.parametrize("learner_class", [QLearning, DQN, A2C, PPO, DDPG])
def test_learners_bootstrap_after_truncation(learner_class):
    task, observation = ConstantReward(continuous=learner_class is DDPG), jnp.ones(1)
    if learner_class is QLearning:
        value = train_learner(QLearning(MLP(1, (), 2), task.actions, gamma=0.8), task, 2000)[1].max()
    elif learner_class is DQN:
        learner = DQN(MLP(1, (8,), 2), task.actions, gamma=0.8)
        value = learner.network(train_learner(learner, task, 30_000)[1].target_params, observation).max()
    elif learner_class is DDPG:
        learner = DDPG(MLP(1, (8,), 1), MLP(2, (8,), 1), task.actions, gamma=0.8)
        value = learner.compute_q(
            train_learner(learner, task, 10_000)[1].critic.params, observation, jnp.zeros(1)
        )
    else:
        learner = create_policy_gradient(learner_class, task, gamma=0.8)
        value = learner.critic(train_learner(learner, task, 100_000)[1].critic.params, observation)[0]
    assert value == pytest.approx(5, abs=0.15)  # treating truncation as termination gives about 2


def test_compute_gae_matches_hand_computed_values():
    flags = jnp.array([False, True, False, False]), jnp.array([False, False, True, False])
    transitions = Transition(None, None, jnp.array([1.0, 2, 3, 4]), None, *flags)
    # TD errors: 1 + 5 - 1, 2 - 1 (terminated), 3 + 5 - 1 (truncated), 4 + 5 - 1. Only the first continues.
    np.testing.assert_allclose(
        compute_gae(transitions, jnp.ones(4), jnp.full(4, 10.0), 0.5, 0.5), [5.25, 1, 7, 8]
    )


def test_compute_clipped_objective_caps_gain_but_not_loss():
    ratio, advantage = jnp.array([1.5, 0.5, 1.5, 0.5]), jnp.array([1.0, 1, -1, -1])
    np.testing.assert_allclose(
        compute_clipped_objective(ratio, advantage, 0.2), [1.2, 0.5, -1.5, -0.8], rtol=1e-6
    )


def test_replay_buffer_samples_stored_transitions_and_overwrites_oldest():
    def create_transitions(*rewards):
        r = jnp.array([rewards], float)
        return Transition(r[..., None], r, r, r[..., None], r > 0, r > 0)

    buffer = replay.add_transitions(replay.create_buffer(4, 1, jnp.zeros(())), create_transitions(1, 2, 3))
    assert set(replay.sample_transitions(KEY, buffer, 100).reward.tolist()) == {1, 2, 3}
    assert set(
        replay.sample_transitions(
            KEY, replay.add_transitions(buffer, create_transitions(4, 5, 6)), 100
        ).reward.tolist()
    ) == {3, 4, 5, 6}


def test_diverged_learner_scores_nan():
    learner = DQN(MLP(2, (8,), 2), Discrete(2), target=lambda transitions, value, gamma: value * jnp.nan)
    assert np.isnan(train_learner(learner, Corridor(), 1000)[0].score)


@pytest.mark.parametrize(
    ("create_component", "message"),
    [
        (
            lambda: DQN(MLP(1, (), 1), ContinuousBandit.actions),
            "DQN needs Discrete actions, but this task's are Box",
        ),
        (lambda: DDPG(MLP(2, (), 2), MLP(4, (), 1), Discrete(2)), "DDPG needs Box actions"),
        (lambda: DDPG(MLP(1, (), 1), MLP(2, (), 1), Box((0.0,), (np.inf,))), "bounded actions"),
        (lambda: DQN(RNN(2, (3,), 2), Discrete(2)), "must be feed-forward"),
        (lambda: PPO(MLP(1, (), 1), ContinuousBandit.actions, MLP(1, (), 1)), "1 outputs, but needs 2"),
        (lambda: Learning(DQN(MLP(3, (), 2), Discrete(2)), Corridor()), "3 inputs, but the task gives 2"),
    ],
)
def test_learners_reject_incompatible_components(create_component, message):
    with pytest.raises(NelibError, match=message):
        create_component()
