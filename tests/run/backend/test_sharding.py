"""Sharding of a population over devices."""

import jax
import numpy as np
from probes import KEY, create_policy

from nelib.run import Episodes
from nelib.run.backend.sharding import shard_evaluator
from nelib.tasks import CartPole


def sample_population(agent, size):
    return 10 * jax.vmap(agent.init)(jax.random.split(KEY, size))


def test_shard_evaluator_matches_unsharded_for_odd_population():
    evaluate = Episodes(create_policy(CartPole()), CartPole(), 3)
    genomes = sample_population(evaluate.agent, 7)
    sharded, unsharded = (
        shard_evaluator(evaluate, is_shardable)(KEY, None, genomes)[1] for is_shardable in (True, False)
    )
    assert jax.local_device_count() == 2
    np.testing.assert_array_equal(sharded.fitness, unsharded.fitness)
    np.testing.assert_array_equal(sharded.steps, unsharded.steps)
