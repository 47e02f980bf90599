import jax
import numpy as np
import pytest
from probes import KEY

from nelib.methods.haystack import Haystack


def test_run_lifetime_matches_simulated_guesses():
    genome, rng = np.array([1] * 14 + [2, 3] * 3), np.random.default_rng(0)
    is_success = (rng.integers(2, size=(4000, 100, 6)) == 1).all(axis=2)
    remaining_guesses = np.where(is_success.any(axis=1), 100 - is_success.argmax(axis=1), 0)
    run_lifetimes = jax.vmap(Haystack(guesses=100).run_lifetime, (0, None))
    keys = jax.random.split(KEY, 4000)
    assert run_lifetimes(keys, genome)[0].mean() == pytest.approx(
        1 + 19 * remaining_guesses.mean() / 100, abs=0.4
    )
    assert set(run_lifetimes(keys, np.ones_like(genome))[0].tolist()) == {20}
    assert set(run_lifetimes(keys, genome - 1)[0].tolist()) == {1}
