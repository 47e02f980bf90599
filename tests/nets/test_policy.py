"""The MLP, the RNN, and the policies that act with them."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from probes import KEY, DelayedRecall

from nelib.core.actions import Box, Discrete
from nelib.core.errors import NelibError
from nelib.core.records import percept
from nelib.nets import MLP, RNN, Policy
from nelib.nets.mlp import Layer
from nelib.run import Episodes, Evolution, Run
from nelib.search import GA


@pytest.mark.parametrize("sizes", [(3, (5,), 1), (20, (40, 9), 1), (9, (), 4)])
def test_mlp_matches_numpy_for_single_input_and_batch(sizes):
    network = MLP(*sizes)
    agent = Policy(network, Discrete(sizes[2]))
    rng = np.random.default_rng(0)
    params = agent.develop(rng.normal(size=agent.init(KEY).shape).astype(np.float32))
    x = expected = rng.normal(size=(2, sizes[0]))
    for i, (w, b) in enumerate(params):
        expected = (np.tanh(expected) if i else expected) @ np.asarray(w) + np.asarray(b)
    np.testing.assert_allclose(network(params, x), expected, atol=1e-4)
    np.testing.assert_allclose(network(params, x[0]), expected[0], atol=1e-4)


def test_rnn_matches_two_steps_worked_by_hand():
    network = RNN(1, (1,), 1, "relu")
    params = [
        Layer(jnp.array([[2.0], [0.5]]), jnp.array([1.0])),
        Layer(jnp.array([[10.0]]), jnp.array([0.0])),
    ]
    hidden, first = network.step(params, network.init_hidden(), jnp.array([1.0]))
    _, second = network.step(params, hidden, jnp.array([0.0]))
    assert (first[0], second[0]) == (30, 25)  # 10 (2 + 1), then 10 (0.5 * 3 + 1)


@pytest.mark.slow
def test_only_recurrent_policy_solves_delayed_recall():
    def compute_evolved_score(kind):
        agent = Policy(kind(1, (4,), 2), DelayedRecall.actions)
        return (
            Run(Evolution(GA(), Episodes(agent, DelayedRecall(), 16)), curve=False)
            .train(generations=20)
            .score
        )

    assert compute_evolved_score(RNN) == 1
    assert compute_evolved_score(MLP) < 0.6


def sample_actions(agent, biases):
    params = [Layer(jnp.zeros((1, len(biases))), jnp.array(biases))]

    def step(memory, _):
        return agent.step(params, memory, percept([0.0]))

    return np.asarray(jax.lax.scan(step, agent.start(KEY, params), length=4000)[1])


def test_stochastic_policy_samples_from_softmax():
    actions = sample_actions(Policy(MLP(1, (), 2), Discrete(2), stochastic=True), [0.0, np.log(3)])
    assert actions.mean() == pytest.approx(0.75, abs=0.03)


def test_stochastic_policy_samples_gaussian_and_deterministic_policy_takes_mean():
    unbounded, outputs = Box((-np.inf,), (np.inf,)), [3.0, np.log(0.5)]
    actions = sample_actions(Policy(MLP(1, (), 2), unbounded, stochastic=True), outputs)
    assert (actions.mean(), actions.std()) == pytest.approx((3, 0.5), abs=0.03)
    assert (sample_actions(Policy(MLP(1, (), 2), unbounded), outputs) == 3).all()


def test_box_greedy_scales_bounded_ranges_and_clips_half_open_ones():
    box = Box((2.0, 0.0, -3.4e38), (6.0, np.inf, 3.4e38))
    np.testing.assert_allclose(box.greedy(jnp.array([0.0, 7.0, -9.0])), [4, 7, -9])
    np.testing.assert_allclose(box.greedy(jnp.array([50.0, -7.0, 0.0])), [6, 0, 0])


def test_log_probability_and_entropy_match_scipy():
    y, box = jnp.array([1.0, -2.0, 0.0, np.log(2)]), Box((-1.0, -1.0), (1.0, 1.0))
    gaussian = scipy.stats.multivariate_normal([1, -2], [1, 4])
    assert box.log_prob(y, jnp.array([0.5, 0.5])) == pytest.approx(gaussian.logpdf([0.5, 0.5]))
    assert box.entropy(y) == pytest.approx(gaussian.entropy())
    logits = jnp.log(jnp.array([1.0, 3.0]))
    assert Discrete(2).log_prob(logits, jnp.array(1)) == pytest.approx(np.log(0.75))
    assert Discrete(2).entropy(logits) == pytest.approx(scipy.stats.entropy([1, 3]))


def test_network_with_wrong_sizes_is_refused():
    with pytest.raises(NelibError, match="3 outputs, but these actions need 2"):
        Policy(MLP(4, (), 3), Discrete(2))
    with pytest.raises(NelibError, match=r"4 inputs, but the task gives 1"):
        Run(Evolution(GA(), Episodes(Policy(MLP(4, (), 2), Discrete(2)), DelayedRecall()))).train(
            generations=1
        )
