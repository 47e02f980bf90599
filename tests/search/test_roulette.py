import jax.numpy as jnp
import numpy as np
from probes import KEY

from nelib.search.roulette import RouletteGA, RouletteGAState


def test_ask_selects_in_proportion_to_fitness_with_one_point_crossover():
    ranked = jnp.repeat(jnp.arange(4000)[:, None] % 4, 8, axis=1)
    offspring = np.asarray(
        RouletteGA(4000).ask(
            KEY, RouletteGAState(ranked, jnp.array([1.0, 3, np.nan, -2] * 1000), jnp.array(True))
        )
    )
    np.testing.assert_allclose(np.bincount(offspring.ravel()) / offspring.size, [0.25, 0.75], atol=0.02)
    assert set((np.diff(offspring) != 0).sum(axis=1)) == {0, 1}
