import jax
import numpy as np
import pytest
import scipy.signal
from probes import KEY

from nelib.experiments.plans import plan
from nelib.methods.mnist_classification import MNISTClassification, MNISTHardExamples
from nelib.nets.convolutional import DigitNet
from nelib.nets.mlp import Layer

PIXELS = np.random.default_rng(0).integers(256, size=(5, 784), dtype=np.uint8)


def test_digit_net_matches_scipy_reference():
    layers = [Layer(w, np.linspace(-0.3, 0.3, len(b))) for w, b in DigitNet().init(KEY)]
    assert sum(w.size + b.size for w, b in layers) == 11_274
    x = ((PIXELS[0] / 255 - 0.1307) / 0.3081).reshape(28, 28, 1)
    for w, b in layers[:2]:
        filters, padded = np.reshape(w, (5, 5, -1, len(b))), np.pad(x, ((2, 2), (2, 2), (0, 0)))
        y = np.dstack([scipy.signal.correlate(padded, filters[..., i], "valid") for i in range(len(b))]) + b
        x = np.maximum(y, 0).reshape(len(y) // 2, 2, len(y) // 2, 2, -1).max(axis=(1, 3))
    np.testing.assert_allclose(
        DigitNet()(layers, PIXELS[0]), x.ravel() @ layers[2].w + layers[2].b, atol=1e-4
    )


def test_zero_genome_has_loss_log_ten_and_steps_count_every_image():
    zero_genomes = np.zeros((3, 11_274), np.float32)
    scores = jax.jit(MNISTClassification(batch_size=5))(KEY, None, zero_genomes)[1]
    np.testing.assert_allclose(scores.fitness, -np.log(10), rtol=1e-6)
    assert scores.steps.sum() == 15
    assert (
        jax.jit(MNISTHardExamples(batch_size=5, pool=4))(KEY, zero_genomes[0], zero_genomes)[1].steps.sum()
        == 15 + 20
    )


@pytest.mark.slow
def test_gradient_descent_starts_from_same_weights_as_es_and_learns():
    adam, es = (plan(f"mnist-{name}").start(3, curve=False) for name in ("backprop", "es"))
    np.testing.assert_array_equal(adam.champion, es.champion)
    assert adam.train(steps=20_000).score > 0.88
