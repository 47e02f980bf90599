"""XOR and the double pole, against known values and SciPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY
from scipy.integrate import solve_ivp

from nelib.core.genome import Schema, Topology, select_genomes
from nelib.experiments.plans import plan
from nelib.methods.neat_benchmarks import XOR, GruauTask, create_generalisation_states
from nelib.methods.wired import ScriptedPolicy
from nelib.nets import Graph, GraphPolicy
from nelib.run import record
from nelib.tasks import DoublePole
from nelib.tasks.double_pole import DoublePoleState


def record_without_force(task):
    return record(ScriptedPolicy(lambda task, observation: jnp.zeros(1), task), task, jnp.zeros(1))


@pytest.mark.parametrize(("angle", "steps"), [(1.0, 29), (np.degrees(0.07), 23)])
def test_double_pole_without_force_terminates_at_known_step(angle, steps):
    assert len(record_without_force(DoublePole(initial_angle=angle, horizon=50)).actions) == steps


def test_double_pole_step_matches_scipy_integration():
    m, half_length, start = np.array([0.1, 0.01]), np.array([0.5, 0.05]), [0.1, -0.3, 0.2, 0.5, -0.1, 1.0]

    def compute_derivative(_, s):
        theta, omega = s[2::2], s[3::2]
        mass = np.diag([1 + m.sum(), *(4 / 3 * m * half_length**2)])
        mass[0, 1:] = mass[1:, 0] = m * half_length * np.cos(theta)
        forces = [
            3 + np.sum(m * half_length * omega**2 * np.sin(theta)),
            *(m * 9.8 * half_length * np.sin(theta) - 2e-6 * omega),
        ]
        return np.column_stack([s[1::2], np.linalg.solve(mass, forces)]).ravel()

    state, _ = jax.jit(DoublePole().step)(DoublePoleState(*start), jnp.array([0.3]))
    np.testing.assert_allclose(
        state, solve_ivp(compute_derivative, (0, 0.02), start, rtol=1e-10).y[:, -1], atol=2e-5
    )


def test_gruau_fitness_and_generalisation_states_match_paper():
    assert record_without_force(GruauTask(DoublePole(False))).total == pytest.approx(0.1 * 28 / 1000)
    starts = create_generalisation_states()
    assert len(np.unique(starts, axis=0)) == 625
    np.testing.assert_allclose(starts.max(axis=0), [1.944, 1.215, 0.05655, 0.13509, 0, 0], atol=1e-4)


def test_xor_scores_known_solution_and_stops_when_solved_unless_generations_is_set():
    schema = Schema(2, 1)
    genome = schema.create_genome(
        Topology((0, 1, 2, 4, 3), ((0, 3), (1, 3), (2, 3), (0, 4), (1, 4), (2, 4), (4, 3)))
    )
    genome.link["weight"][:7] = [4, 4, -2, 4, 4, -6, -8]  # a or b, unless the hidden node sees both
    xor = XOR(GraphPolicy(Graph(schema), DoublePole.actions))
    assert xor(KEY, None, select_genomes(genome, None))[1].fitness[0] == pytest.approx(16, abs=0.01)
    until_solved = plan("xor-neat").run(0)
    assert until_solved.score == 4 > until_solved.curve.score[-2]
    fixed_length = plan("xor-neat", "quick", {"generations": until_solved.result.generations + 2}).run(0)
    assert fixed_length.steps == until_solved.steps + 2 * 150 * 4
