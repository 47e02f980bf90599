import jax
import numpy as np
from hand_coded_genomes import sample_genomes

from nelib.core import Real
from nelib.methods import create_cppn


def test_batched_ask_matches_graph_on_each_input():
    network, x = create_cppn(3, 2, Real()), np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32)
    population, graph = sample_genomes(network.schema, 0, hidden=12), network.graph
    params = jax.vmap(network.develop, out_axes=-1)(population)
    reference = jax.vmap(lambda genome: jax.vmap(graph, (None, 1), 1)(graph.develop(genome), x), out_axes=-1)
    assert params.hidden_count.max() > 8  # more than the initial capacity
    np.testing.assert_allclose(network.ask(params, x[..., None]), reference(population), atol=1e-4)
