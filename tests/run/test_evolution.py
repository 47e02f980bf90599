"""The evolution loop, trained through `Run`."""

from dataclasses import dataclass

import jax.numpy as jnp
import numpy as np
import pytest
from probes import CompilationCounter, assert_same_run, create_policy, create_small_evolution

from nelib.core.errors import NelibError
from nelib.core.records import Scores
from nelib.methods.task_switch import TaskSwitch
from nelib.run import Episodes, Evolution, Objective, Run
from nelib.search import CMAES, GA, OpenES
from nelib.tasks import CartPole, Delayed, Pendulum


def test_evolution_is_invariant_to_reward_delay():
    dense, delayed = (
        Run(create_small_evolution(task)).train(5) for task in (Pendulum(), Delayed(Pendulum()))
    )
    np.testing.assert_allclose(dense.champion, delayed.champion, atol=1e-6)


def test_new_seed_and_floats_reuse_compiled_programs():
    Run(create_small_evolution(search=OpenES(10))).train(3)
    initial_count = CompilationCounter.count
    Run(create_small_evolution(CartPole(force=5.0, horizon=50), OpenES(10, sigma=0.3)), seed=7).train(3)
    assert CompilationCounter.count == initial_count


def test_mutated_user_objective_is_recompiled():
    @dataclass
    class Parabola:
        optimum: float

        def __call__(self, x):
            return -((x[0] - self.optimum) ** 2)

    parabola = Parabola(1.0)
    method = Evolution(GA(), Objective(parabola, (0.0,)))
    assert Run(method).train(30).champion[0] == pytest.approx(1, abs=0.05)
    parabola.optimum = -1.0
    assert Run(method).train(30).champion[0] == pytest.approx(-1, abs=0.05)


class IncrementingEvaluator:
    """Each individual's offspring inherit its genome plus 1. The carry counts generations."""

    def init(self, key):
        return jnp.zeros(1), jnp.int32(0)

    def __call__(self, key, carry, population):
        return carry + 1, Scores(
            population[:, 0], jnp.full(len(population), 2**30), inherited_genomes=population + 1
        )

    def test(self, key, genome):
        return genome[0]


def test_evolution_keeps_inherited_genomes_carry_and_large_step_counts():
    run = Run(Evolution(GA(8, sigma=0.0, init_scale=0.0), IncrementingEvaluator())).train(3)
    assert (run.score, run.progress.state.carry, run.steps) == (3, 3, 24 * 2**30)
    with pytest.raises(NelibError, match="cannot inherit"):
        Run(Evolution(OpenES(), IncrementingEvaluator())).train(1)


def test_train_never_exceeds_step_budget():
    run = Run(create_small_evolution(Pendulum())).train(steps=11_000)  # a generation takes 10 x 2 x 200
    assert (run.steps, run.result.generations) == (8000, 2)
    assert run.train(steps=11_000).steps == 8000


def test_testing_and_pausing_do_not_affect_training():
    paused = Run(create_small_evolution(), curve=False).train(3).train(8)
    assert_same_run(paused, Run(create_small_evolution()).train(8))


def test_task_switch_applies_to_training_and_tests():
    search = GA(32)
    before, after = (create_small_evolution(CartPole(force, horizon=50), search) for force in (10.0, -10.0))
    run = Run(TaskSwitch(before, after, switch_step=30_000)).train(steps=90_000)
    steps, score = run.curve.steps, run.curve.score
    assert score[steps < 30_000][-1] > 45
    assert score[steps >= 30_000][0] < 15
    assert run.score > 45


@pytest.mark.parametrize(
    "method",
    [
        create_small_evolution(search=OpenES(10**9)),
        Evolution(GA(), Episodes(create_policy(CartPole(), (10**6, 10**6)), CartPole())),
        Evolution(CMAES(), Episodes(create_policy(CartPole(), (1000, 1000)), CartPole())),
        Evolution(OpenES(), Episodes(create_policy(CartPole(), (256,)), CartPole(), episodes=10**9)),
    ],
    ids=["population", "network", "covariance", "episodes"],
)
def test_oversized_method_is_refused_before_allocation(method):
    with pytest.raises(NelibError, match=r"GB of memory|exceeds the limit"):
        Run(method).train(1)
