"""The searches over flat genomes, their fitness shaping and their noise."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from probes import KEY

from nelib.run import Evolution, Objective, Run
from nelib.search import CMAES, GA, PGPE, SNES, HillClimbing, OpenES, RandomSearch, SepCMAES
from nelib.search.es import compute_es_gradient
from nelib.search.noise import sample_normal
from nelib.search.ranks import centred_ranks

OPTIMUM = np.array([1.0, -0.5])
SEARCHES = [
    OpenES(),
    GA(),
    GA(crossover=True),
    HillClimbing(),
    RandomSearch(),
    CMAES(),
    SepCMAES(),
    PGPE(),
    SNES(),
]


def evaluate_sphere_with_nan(x):
    return jnp.where(x[0] < -0.05, jnp.nan, -jnp.sum((x - OPTIMUM) ** 2))


@pytest.mark.parametrize("search", SEARCHES, ids=lambda search: type(search).__name__)
def test_search_finds_optimum_with_defaults_despite_nan(search):
    run = Run(Evolution(search, Objective(evaluate_sphere_with_nan, (0.0, 0.0))), curve=False).train(
        generations=150
    )
    np.testing.assert_allclose(run.champion, OPTIMUM, atol=0.1)
    assert run.result.failures > 0
    assert run.steps == 150 * search.population


@pytest.mark.parametrize(
    "search", [OpenES(), GA(), CMAES(), SNES()], ids=lambda search: type(search).__name__
)
def test_search_stays_finite_after_all_nan_generation(search):
    @jax.jit
    def ask_after_nan():
        state = search.init(KEY, jnp.ones(3))
        return search.ask(KEY, search.tell(KEY, state, search.ask(KEY, state), jnp.full(64, jnp.nan)))

    assert np.isfinite(ask_after_nan()).all()


@pytest.mark.parametrize(
    "search",
    [GA(sigma=1.0), HillClimbing(sigma=1.0), RandomSearch()],
    ids=lambda search: type(search).__name__,
)
def test_elitist_search_best_is_monotonic(search):
    run = Run(Evolution(search, Objective(evaluate_sphere_with_nan, (0.0, 0.0)))).train(generations=30)
    assert (np.diff(run.curve.score[1:]) >= 0).all()


@given(st.lists(st.sampled_from([-np.inf, -3.0, 0.0, 1.0, 1e30, np.nan]), min_size=6, max_size=6))
def test_centred_ranks_match_scipy_with_ties_and_nan(values):
    ranks = scipy.stats.rankdata(np.where(np.isnan(values), -np.inf, values))
    np.testing.assert_allclose(centred_ranks(jnp.array(values)), (ranks - 1) / 5 - 0.5, atol=1e-6)


def test_compute_es_gradient_matches_known_sum():
    epsilon = jnp.array([[1.0, 0], [0, 2], [-1, 0], [0, -2]])
    utility = centred_ranks(jnp.array([9.0, 5, 1, 3]))  # 1/2, 1/6, -1/2, -1/6
    np.testing.assert_allclose(compute_es_gradient(epsilon, utility), [1 / 4, 1 / 6], rtol=1e-6)


def test_open_es_samples_antithetic_pairs_and_ignores_constant_fitness():
    search, origin = OpenES(population=6), jnp.array([1.0, 2.0])
    state = search.init(KEY, origin)
    population = search.ask(KEY, state)
    np.testing.assert_allclose(population[:3] + population[3:], np.tile(2 * origin, (3, 1)), rtol=1e-6)
    np.testing.assert_array_equal(search.tell(KEY, state, population, jnp.full(6, -200.0)).theta, origin)


@pytest.mark.parametrize("crossover", [False, True])
def test_ga_children_inherit_only_from_fittest(crossover):
    search = GA(population=20, sigma=0.0, truncation=0.1, elites=1, crossover=crossover)
    population = jnp.arange(20.0)[:, None] * jnp.ones(30)
    children = search.ask(KEY, search.tell(KEY, None, population, population[:, 0]))
    assert set(np.unique(children)) == {18, 19}
    assert (children[0] == 19).all()
    assert (np.ptp(children, axis=1) > 0).any() == crossover


def test_ga_crossover_memory_is_linear_in_population():
    search = GA(population=20_000, crossover=True)
    ranked = jax.ShapeDtypeStruct((20_000, 10), float)
    memory = jax.jit(search.create_offspring).lower(KEY, ranked).compile().memory_analysis()
    assert memory.temp_size_in_bytes < 20 * 20_000 * 10 * 4


def test_sample_normal_is_gaussian_and_uncorrelated():
    samples = np.asarray(sample_normal(KEY, 400, 2000), float)
    assert scipy.stats.kstest(samples.ravel(), "norm").pvalue > 0.001
    for matrix in (samples, samples.T[:400], samples**2):
        z = np.corrcoef(matrix)[np.triu_indices(400, 1)] * np.sqrt(matrix.shape[1])
        assert abs(z.std() - 1) < 0.02
        assert abs(z).max() < 6
    assert abs(np.mean(samples * sample_normal(jax.random.PRNGKey(1), 400, 2000))) < 0.005
