import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY, ContinuousBandit, create_policy

import nelib
from nelib.core import NelibError
from nelib.methods import DeepGA, DeepRandomSearch, SeedChainAgent
from nelib.methods.deep_ga import CHAIN_BLOCK_SIZE, append_seeds
from nelib.run import Episodes, Run, chunking
from nelib.run.evolution import compile_evaluator
from nelib.search.noise import sample_normal_from_seed
from nelib.tasks import Pendulum

EVALUATOR = Episodes(create_policy(ContinuousBandit()), ContinuousBandit(), 8)


def test_champion_chain_decodes_to_exactly_the_evaluated_weights(monkeypatch):
    evaluated = []

    def compile_recording_evaluator(evaluator, carry):
        score = compile_evaluator(evaluator, carry)
        return lambda key, carry, genomes: evaluated.append(np.asarray(genomes)) or score(key, carry, genomes)

    monkeypatch.setattr(chunking, "compile_evaluator", compile_recording_evaluator)
    method = DeepGA(
        Episodes(create_policy(ContinuousBandit(), (64,)), ContinuousBandit(), 8), 8, 2, 0.003, 3, 2
    )
    run = Run(method, curve=False).train(CHAIN_BLOCK_SIZE + 30)
    assert np.count_nonzero(run.champion) > 30
    decoded = np.asarray(jax.jit(SeedChainAgent.decode)(method.code, run.champion))
    assert any(np.array_equal(decoded, candidate) for candidate in evaluated[-1])
    init_seed, *mutation_seeds = run.champion[run.champion > 0]
    noise = sum(sample_normal_from_seed(seed, len(decoded)) for seed in mutation_seeds)
    expected = method.code.agent.init(jax.random.PRNGKey(init_seed)) + 0.003 * noise
    np.testing.assert_allclose(decoded, expected, atol=1e-5)


def test_append_seeds_enlarges_full_chains():
    chains = append_seeds(np.array([[5, 6], [7, 0]], np.uint32), np.array([8, 9]))
    assert chains[:, :4].tolist() == [[5, 6, 8, 0], [7, 9, 0, 0]]


def test_elite_has_best_retest_score_and_retests_count_as_steps():
    task = Pendulum(horizon=5)
    method = DeepGA(Episodes(create_policy(task), task), 10, 4, 0.5, 10, 7)
    generations, state = method.iterate(method.init(KEY)), method.init(KEY)
    for _ in range(5):
        retest_key, previous_elite = method.sample_children(state.key)[0][2], state.chains[0]
        state, report = next(generations)
        assert report.steps == 5 * (10 + 10 * 7)
        candidates = jnp.concatenate([state.chains, previous_elite[None]])
        fitness = Episodes(method.code, task, 7)(retest_key, None, candidates)[1].fitness
        assert fitness[0] >= fitness.max() - 1e-4


def test_deep_ga_outperforms_random_search_whose_chains_have_one_seed(tmp_path):
    ga = Run(DeepGA(EVALUATOR, 16, 4, 0.1, 3, 8), 0, tmp_path, curve=False).train(30)
    random_search = Run(DeepRandomSearch(EVALUATOR, 16, 1, 0.0, 3, 8), curve=False).train(30)
    assert np.count_nonzero(random_search.champion) == 1
    assert ga.score > random_search.score / 3
    assert nelib.load_run(tmp_path).policy()([0.5]) == pytest.approx(3.5, abs=0.25)


def test_deep_ga_rejects_more_parents_than_population():
    with pytest.raises(NelibError, match="parents=20 must not exceed population=8"):
        DeepGA(EVALUATOR, 8)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_paper_size_atari_run_uses_under_two_gigabytes():
    program = """
import pathlib, re
from nelib.experiments import plan
from nelib.run.backend.sharding import configure_devices
configure_devices(2)
atari_plan = plan("atari-deep-ga", "paper", {"horizon": 1, "generations": 2})
assert (atari_plan.method.population, atari_plan.method.parents) == (1000, 20)
atari_plan.run()
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""
    assert int(subprocess.check_output([sys.executable, "-c", program])) * 1024 < 2e9
