import jax
import numpy as np
import scipy.signal
from probes import KEY

from nelib.nets import MLP, HypernetworkPolicy, PixelNet, Policy
from nelib.storage.migrations import migrate_config
from nelib.storage.serialization import deserialize_settings, serialize_settings
from nelib.tasks import Atari, Catch


def test_default_pixel_net_has_published_parameter_count():
    task = Atari()
    assert jax.eval_shape(Policy(PixelNet(task.shape, 18), task.actions).init, KEY).size == 4_052_658


def test_pixel_net_convolution_matches_scipy():
    network = PixelNet((6, 6, 2), 3, (1,), (3,), (1,), ())
    (conv, dense), x = network.init(KEY), np.random.default_rng(0).normal(size=(6, 6, 2))
    y = sum(scipy.signal.correlate2d(x[..., c], conv.w.reshape(3, 3, 2)[..., c], "same") for c in (0, 1))
    np.testing.assert_allclose(
        network([conv, dense], x.ravel()), np.maximum(y, 0).ravel() @ dense.w, atol=1e-5
    )


def test_hypernetwork_decodes_small_genome_into_low_rank_matrices():
    agent = HypernetworkPolicy(MLP(100, (32,), 3), Catch.actions, embedding_size=2)
    genome = agent.init(KEY)
    assert len(genome) == 2 * (100 + 32) + 32 + 2 * (32 + 3) + 3
    assert [(layer.w.shape, np.linalg.matrix_rank(layer.w)) for layer in agent.develop(genome)] == [
        ((100, 32), 2),
        ((32, 3), 2),
    ]


def test_hypernetwork_is_rebuilt_from_current_and_format_1_descriptions():
    agent = HypernetworkPolicy(MLP(4, (), 3), Catch.actions, embedding_size=2)
    description = serialize_settings(agent)
    assert deserialize_settings(description) == agent
    unchanged = {key: value for key, value in description.items() if key not in ("embedding_size", "decode")}
    format_1 = unchanged | {"type": "Generated", "width": 2, "write": "written"}
    assert migrate_config({"agent": format_1}, 1)["agent"] == description
