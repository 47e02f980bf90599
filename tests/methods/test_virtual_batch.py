import jax
import numpy as np
from probes import KEY

from nelib.methods import VirtualBatchPolicy
from nelib.methods.virtual_batch import collect_reference_batch
from nelib.nets import PixelNet
from nelib.tasks import Catch


def test_develop_standardises_every_hidden_unit_on_reference_batch():
    task, network = Catch(), PixelNet(Catch.shape, 3, (4,), (3,), (2,), (8,))
    agent = VirtualBatchPolicy(network, task.actions, task=task)
    layers, x = agent.develop(agent.init(KEY)), collect_reference_batch(task, 128).reshape(-1, *task.shape)
    for index, layer in enumerate(layers[:-1]):
        y = network.apply_layer(index, layer, x)
        units, x = y.reshape(-1, y.shape[-1]), jax.nn.relu(y)
        np.testing.assert_allclose(units.mean(axis=0), 0, atol=1e-4)
        np.testing.assert_allclose(units.std(axis=0), 1, atol=0.05)
