import jax
import numpy as np
import pytest
from evojax.algo import CMA_ES_JAX, PGPE, SimpleGA
from evojax.policy import MLPPolicy
from evojax.task.cartpole import CartPoleSwingUp
from probes import KEY, ContinuousBandit, assert_same_run, create_policy

from nelib.core import NelibError
from nelib.methods.evojax import EVOJAX_LOGGER, FromEvoJAX, Solver, ToEvoJAX, run_evojax_trainer
from nelib.run import Episodes, Evolution, Run, record
from nelib.tasks import CartPole


@pytest.mark.slow
@pytest.mark.parametrize(
    ("solver_class", "options"),
    [
        (PGPE, {"optimizer": "adam", "center_learning_rate": 0.05}),
        (SimpleGA, {"sigma": 0.1}),
        (CMA_ES_JAX, {}),
    ],
)
def test_solver_learns_and_resumes_exactly(solver_class, options, tmp_path):
    def create_run(directory=None):
        method = Evolution(
            Solver(solver_class, pop_size=16, **options),
            Episodes(create_policy(ContinuousBandit()), ContinuousBandit(), 8),
        )
        return Run(method, 0, directory, curve=False)

    create_run(tmp_path).train(20)
    resumed = create_run(tmp_path).train(60)
    assert_same_run(resumed, create_run().train(60))
    assert resumed.score > resumed.curve.score[0] / 3


def test_evojax_policy_builds_with_installed_flax_and_jax():
    assert MLPPolicy(3, [4], 2, logger=EVOJAX_LOGGER).num_params == (3 + 1) * 4 + (4 + 1) * 2


def test_from_evojax_matches_wrapped_task():
    evojax_task = CartPoleSwingUp(max_steps=30)
    task = FromEvoJAX(evojax_task)
    agent = create_policy(task)
    episode = record(agent, task, 10 * agent.init(KEY))
    state = evojax_task.reset(jax.random.split(KEY)[:1])
    for t, action in enumerate(episode.actions):
        state, reward, done = evojax_task.step(state, action[None])
        np.testing.assert_allclose(episode.timesteps.observation[t], state.obs[0], atol=1e-4)
        assert episode.timesteps.reward[t] == pytest.approx(float(reward[0]), abs=1e-5)
        assert episode.timesteps.done[t] == done[0]
    assert len(episode.actions) == 30


@pytest.mark.slow
@pytest.mark.parametrize(("task", "target_score"), [(CartPole(horizon=100), 90), (ContinuousBandit(), -0.2)])
def test_run_evojax_trainer_learns_nelib_task_on_two_devices(task, target_score):
    assert jax.local_device_count() == 2
    network = MLPPolicy(task.inputs, [8], task.actions.size, logger=EVOJAX_LOGGER)
    solver = PGPE(32, network.num_params, optimizer="adam", center_learning_rate=0.05, logger=EVOJAX_LOGGER)
    assert run_evojax_trainer(network, solver, ToEvoJAX(task), 80, n_repeats=4) > target_score
    indivisible_solver = CMA_ES_JAX(param_size=3, pop_size=7, logger=EVOJAX_LOGGER)
    with pytest.raises(NelibError, match="pop_size=7 must be a multiple of the 2 devices"):
        run_evojax_trainer(network, indivisible_solver, ToEvoJAX(task), 1)
