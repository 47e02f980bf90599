"""Searches long after convergence, under tied fitness, and on ill-conditioned problems."""

import warnings
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from probes import KEY

from nelib.core.genome import Real, Schema
from nelib.nets import MLP
from nelib.run import Evolution, Objective, Run
from nelib.search import CMAES, GA, NEAT, PGPE, SNES, HillClimbing, OpenES, RandomSearch, SepCMAES
from nelib.search.adapting import ESStep, HillClimb
from nelib.search.cma import compute_constants
from nelib.search.es import DecayingES
from nelib.search.roulette import RouletteGA
from nelib.search.tournament import TournamentGA

OPTIMUM = np.array([1.0, -0.5, 0.0], np.float32)
# Each search, and the distance from the optimum within which its own noise keeps it.
SEARCHES = [
    (CMAES(), 1e-3),
    (CMAES(population=4), 1e-3),
    (SepCMAES(), 1e-3),
    (SepCMAES(population=4), 1e-3),
    (SNES(), 1e-3),
    (PGPE(), 0.1),
    (OpenES(), 0.1),
    (DecayingES(), 0.1),
    (GA(), 0.1),
    (HillClimbing(), 0.1),
    (RandomSearch(), 0.2),
    (HillClimb(), 0.1),
    (ESStep(alpha=0.003), 0.2),
]


@partial(jax.jit, static_argnums=(1, 3))
def run_search(search, objective, origin, generation_count):
    """Return the final state, and the champion after each generation."""

    def run_generation(state, keys):
        population = search.ask(keys[0], state)
        state = search.tell(keys[1], state, population, jax.vmap(objective)(population))
        return state, search.best(state)

    return jax.lax.scan(
        run_generation, search.init(KEY, origin), jax.random.split(KEY, (generation_count, 2))
    )


def evaluate_sphere(x):
    return -jnp.sum((x - OPTIMUM) ** 2)


def evaluate_offset_sphere(x):
    """Near the optimum, float32 rounds all values to the same one."""
    return 1 + evaluate_sphere(x)


def get_name(value):
    return getattr(value, "__name__", type(value).__name__)


@pytest.mark.parametrize("objective", [evaluate_sphere, evaluate_offset_sphere])
@pytest.mark.parametrize(("search", "tolerance"), SEARCHES, ids=get_name)
def test_search_keeps_optimum_ten_times_past_convergence(search, tolerance, objective):
    _, champions = run_search(search, objective, jnp.zeros(3), 4000)
    assert np.abs(champions[400:] - OPTIMUM).max() < tolerance


@pytest.mark.parametrize("objective", [evaluate_sphere, evaluate_offset_sphere])
def test_neat_keeps_optimum_ten_times_past_convergence(objective):
    """The objective reads the three initial links. Stagnation resets and neutral growth run throughout."""
    schema = Schema(2, 1, link=(("weight", Real(mutate_power=0.3)),))
    search, evaluate = NEAT(schema, population=40), jax.jit(jax.vmap(objective))
    state, champions = jax.jit(search.init)(KEY, schema.create_genome(schema.create_layered_topology())), []
    for ask_key, tell_key in np.asarray(jax.random.split(KEY, (300, 2))):  # NEAT runs on the host
        population = search.ask(ask_key, state)
        state = search.tell(tell_key, state, population, evaluate(population.link["weight"][:, :3]))
        champions.append(search.best(state).link["weight"][:3])
    assert np.abs(champions[30:] - OPTIMUM).max() < 0.1
    assert np.isfinite(state.genomes.link["weight"]).all()


def test_roulette_and_tournament_stay_finite_past_convergence():
    _, champions = run_search(RouletteGA(64, mutation=0.02, elites=1), jnp.mean, jnp.zeros(6, int), 1000)
    assert (champions[100:] == 3).all()
    search = TournamentGA(MLP(2, (), 1), population=32)
    _, champions = run_search(search, lambda x: -jnp.sum((x[:2] - OPTIMUM[:2]) ** 2), jnp.zeros(3), 4000)
    assert np.abs(champions[400:, :2] - OPTIMUM[:2]).max() < 0.1


@pytest.mark.parametrize("search", [CMAES(), SepCMAES(), SNES(), PGPE()], ids=get_name)
def test_search_survives_tied_fitness(search):
    origin = jnp.array([0.3, 0.3, 0.3])
    _, champions = run_search(search, lambda x: 0.0, origin, 500)
    np.testing.assert_array_equal(champions[-1], origin)
    _, champions = run_search(search, lambda x: -jnp.ceil(-10 * evaluate_sphere(x) - 1).clip(0), origin, 1000)
    assert evaluate_sphere(champions[-1]) > -0.1  # on the top plateau


@pytest.mark.parametrize("search", [CMAES(), SepCMAES(), SNES()], ids=get_name)
def test_search_stays_finite_on_unbounded_slope_and_under_noise(search):
    assert np.isfinite(run_search(search, jnp.sum, jnp.zeros(3), 3000)[1]).all()
    assert np.isfinite(run_search(search, lambda x: jnp.sin(1e9 * x.sum()), jnp.zeros(3), 3000)[1]).all()


def test_cma_constants_match_values_worked_by_hand():
    # ln 2.5 = 0.9163 and ln 1.25 = 0.2231 normalise to 0.8042 and 0.1958, so μ_eff = 1 / 0.6850.
    constants = compute_constants(population=4, n=2, is_diagonal=False)
    np.testing.assert_allclose(constants.weights[:2], [0.8042, 0.1958], atol=1e-4)
    np.testing.assert_allclose([constants.mu_eff, constants.c_1], [1.4598, 2 / 12.3498], rtol=1e-4)
    assert compute_constants(4, 2, is_diagonal=True).c_1 == pytest.approx(constants.c_1 * 4 / 3)


@pytest.mark.parametrize("is_diagonal", [False, True])
def test_cma_learns_inverse_hessian_as_fast_as_pycma(is_diagonal):
    cma = pytest.importorskip("cma")
    n, population = 10, 16
    rotation = np.eye(n) if is_diagonal else scipy.stats.ortho_group.rvs(n, random_state=0)
    scales = np.logspace(0, 3, n)  # the Hessian's condition number is 10⁶
    transform = scales[:, None] * rotation
    search = (SepCMAES if is_diagonal else CMAES)(population, sigma=0.5)
    with warnings.catch_warnings(action="ignore"):
        options = {
            "popsize": population,
            "seed": 1,
            "verbose": -9,
            "CMA_diagonal": is_diagonal,
            "ftarget": 1e-6,
        }
        reference = cma.CMAEvolutionStrategy(np.ones(n), 0.5, options)
        reference.optimize(lambda x: np.sum((transform @ x) ** 2))
    generation_count = int(1.5 * reference.countiter)
    state, champions = run_search(
        search, lambda x: -jnp.sum((transform @ x) ** 2), jnp.ones(n), generation_count
    )
    assert np.sum((transform @ champions[-1]) ** 2) < 1e-6
    covariance = np.diag(state.c) if is_diagonal else np.asarray(state.c, float)
    assert np.linalg.cond(transform @ covariance @ transform.T) < 30


def test_sep_cma_learns_diagonal_of_hundreds_of_genes():
    """At the full matrix's learning rates, no entry could fall by more than a tenth in this time."""
    scales = np.where(np.arange(400) < 10, 30.0, 1.0)
    state, _ = run_search(SepCMAES(), lambda x: -jnp.sum((scales * x) ** 2), jnp.zeros(400), 300)
    assert state.c[:10].mean() < 0.2 * state.c[10:].mean()


def test_infinite_fitness_is_a_failure_and_ranks_last():
    objective = Objective(lambda x: jnp.where(x[0] < -0.05, jnp.inf, evaluate_sphere(x)), (0.0, 0.0, 0.0))
    run = Run(Evolution(GA(), objective), curve=False).train(100)
    np.testing.assert_allclose(run.champion, OPTIMUM, atol=0.1)
    assert run.result.failures > 0
