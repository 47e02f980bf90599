import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY

from nelib.core import NelibError
from nelib.run import GradientDescent, Run
from nelib.run.gradient_descent import split_sequentially


class LinearLoss:
    """The gradient is constant, so each Adam step moves every parameter by the learning rate."""

    updates_per_iteration = 3

    def init_params(self, key):
        return key, jnp.zeros(2), jnp.array([2.0, -3.0])

    def split_key(self, key):
        return split_sequentially(key, self.updates_per_iteration, 1)

    def compute_loss(self, params, key, dataset):
        return params @ dataset, 10

    def test(self, key, params):
        return params[1]


@pytest.mark.parametrize(("half_life", "expected_distance"), [(None, 0.3), (10, 0.1 + 0.05 + 0.025)])
def test_gradient_descent_halves_learning_rate_every_half_life(half_life, expected_distance):
    run = Run(GradientDescent(LinearLoss(), 0.1, half_life)).train(generations=1)
    np.testing.assert_allclose(run.champion, [-expected_distance, expected_distance], rtol=1e-4)
    assert run.score == pytest.approx(expected_distance, rel=1e-4)
    assert run.steps == 30


def test_gradient_descent_rejects_zero_half_life():
    with pytest.raises(NelibError, match="half_life"):
        GradientDescent(LinearLoss(), half_life=0)


def test_split_sequentially_matches_repeated_split():
    final_key, update_keys = split_sequentially(KEY, 3, 2)
    key = KEY
    for keys in update_keys:
        key, *expected = jax.random.split(key, 3)
        np.testing.assert_array_equal(keys, expected)
    np.testing.assert_array_equal(final_key, key)
