import jax
import numpy as np
import pytest
from probes import KEY

import nelib
from nelib.core import NelibError
from nelib.experiments import plan
from nelib.tasks import MJX, Ant, CartPole, HalfCheetah, Humanoid


@pytest.mark.slow
@pytest.mark.parametrize(
    "body", [HalfCheetah(payload=2.0, motors=0.8), Ant(), Humanoid()], ids=lambda body: type(body).__name__
)
def test_mjx_step_matches_mujoco_step(body):
    task, rng = MJX(body), np.random.default_rng(0)
    mjx_state, actual = jax.jit(task.reset)(KEY)
    state, expected = jax.jit(body.reset)(KEY)
    np.testing.assert_allclose(actual.observation, expected.observation, atol=1e-4)
    step_mjx, step_mujoco, errors = jax.jit(task.step), jax.jit(body.step), []
    while len(errors) < 40 and not expected.done:
        action = body.actions.scale_from_unit(rng.uniform(-0.5, 0.5, body.actions.size))
        # Contacts are chaotic, so every MJX step starts from MuJoCo's state.
        data, warm_start = state.physics.data, mjx_state.inner.physics.full_state[2]
        physics = mjx_state.inner.physics._replace(
            full_state=(data["qpos"], data["qvel"], warm_start), data=data
        )
        mjx_state, actual = step_mjx(
            mjx_state._replace(inner=mjx_state.inner._replace(physics=physics)), action
        )
        state, expected = step_mujoco(state, action)
        assert actual.terminated == expected.terminated
        error = np.linalg.norm(actual.observation - expected.observation) / np.linalg.norm(
            expected.observation
        )
        errors.append((error, abs(actual.reward - expected.reward)))
    if isinstance(body, Ant):  # the two engines differ slightly whenever one of its feet is on the floor
        assert np.max(errors[:2]) < 1e-4
        assert np.median(errors, axis=0).max() < 0.02
        assert np.max(errors, axis=0)[1] < 0.3
    else:
        assert np.median(errors, axis=0).max() < 1e-4
        assert np.max(errors) < 0.02


@pytest.mark.slow
def test_mjx_run_trains_and_exports_policy(tmp_path):
    run = plan("mjx-es", "quick", {"population": 4, "horizon": 3, "generations": 2}).run(0, tmp_path)
    assert run.steps == 4 * 3 * 2
    assert nelib.load_run(tmp_path).policy()(np.zeros(17)).shape == (6,)


def test_mjx_rejects_task_that_is_not_mujoco_body():
    with pytest.raises(NelibError, match="CartPole is not one"):
        MJX(CartPole())
