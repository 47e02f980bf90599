import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY

from nelib.experiments import plan
from nelib.nets import LSTM, address_memory


def test_address_memory_finds_content_and_shifts_circularly():
    memory, previous = np.eye(4), np.array([0, 0, 0, 1.0])
    by_content = address_memory(memory, previous, np.array([0, 1, 0, 0, 50, 50, 0, 0, 50, 0.0]))
    by_shift = address_memory(memory, previous, np.array([0, 1, 0, 0, 50, -50, 0, 0, 0, 50.0]))
    np.testing.assert_allclose([by_content, by_shift], np.eye(4)[[1, 0]], atol=1e-4)


def test_lstm_with_zero_weights_scales_cell_state_by_forget_bias():
    lstm = LSTM(1, 1, 2)
    params = jax.tree.map(jnp.zeros_like, lstm.init(KEY))
    (c, h), _ = lstm.step(params, (jnp.ones(2), jnp.ones(2)), jnp.ones(1))
    np.testing.assert_allclose([c[0], h[0]], [1 / (1 + np.exp(-1)), np.tanh(c[0]) / 2], rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["copy-ntm", "copy-lstm"])
def test_gradient_descent_learns_to_copy_short_sequences(name):
    overrides = {"bits": 2, "longest": 3, "test_length": 3, "units": 32, "learning_rate": 0.01, "steps": 1e5}
    assert plan(name, "quick", overrides).run().score > 0.95
