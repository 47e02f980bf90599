import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY, ContinuousBandit, create_policy

from nelib.core import NelibError
from nelib.methods import LowRankES
from nelib.methods.low_rank import apply_perturbed_mlp, compute_low_rank_gradient, sample_low_rank_factors
from nelib.nets import MLP, RNN, Policy
from nelib.nets.mlp import Layer
from nelib.run import Episodes, Run
from nelib.search import OpenES


@pytest.mark.parametrize("rank", [1, 3])
def test_factored_output_and_gradient_match_explicit_matrices(rank):
    network = MLP(5, (7,), 2)
    layers, noise, x = (
        network.init(KEY),
        sample_low_rank_factors(KEY, network, 6, rank),
        jnp.linspace(-1, 1, 5),
    )
    matrices = [np.einsum("pri,pro->pio", factors.a, factors.b) / rank**0.5 for factors in noise]
    for i in range(6):
        individual = jax.tree.map(lambda x, i=i: x[i], noise)
        perturbed = [
            Layer(w + 0.3 * matrix[i], b + 0.3 * factors.c)
            for (w, b), matrix, factors in zip(layers, matrices, individual, strict=True)
        ]
        actual = apply_perturbed_mlp(network, layers, individual, 0.3, x)
        np.testing.assert_allclose(actual, network(perturbed, x), atol=1e-5)
    np.testing.assert_array_equal(matrices[0][:3], -matrices[0][3:])  # antithetic pairs
    utility = jnp.arange(6.0)
    expected = np.tensordot(utility, matrices[1], 1) / 6
    np.testing.assert_allclose(compute_low_rank_gradient(noise[1], utility).w, expected, atol=1e-5)


def test_rank_one_noise_estimates_full_rank_gradient():
    gradient = np.random.default_rng(0).normal(size=(4, 3))
    (noise,) = sample_low_rank_factors(KEY, MLP(4, (), 3), 100_000, 1)
    fitness = np.einsum("pri,pro,io->p", noise.a, noise.b, gradient)
    np.testing.assert_allclose(compute_low_rank_gradient(noise, fitness).w, gradient, atol=0.08)


def test_low_rank_es_learns_one_step_task():
    method = LowRankES(OpenES(32), Episodes(create_policy(ContinuousBandit()), ContinuousBandit(), 8), rank=2)
    assert Run(method, curve=False).train(100).score > -0.05


def test_low_rank_es_rejects_recurrent_network():
    with pytest.raises(NelibError, match="with an MLP"):
        LowRankES(OpenES(32), Episodes(Policy(RNN(1, (4,), 1), ContinuousBandit.actions), ContinuousBandit()))
