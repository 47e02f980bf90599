import jax.numpy as jnp
import numpy as np
import pytest
from probes import KEY

from nelib.methods import RandomAgent
from nelib.run import run_episodes
from nelib.tasks import Catch

UNUSED_GENOME = np.zeros(1, np.float32)


class BallTracker(RandomAgent):
    def step(self, params, memory, timestep):
        screen = timestep.observation.reshape(10, 10)
        return memory, 1 + jnp.sign(screen[:-1].sum(0).argmax() - (screen[-1].argmax() + 1))


class StationaryPaddle(RandomAgent):
    def step(self, params, memory, timestep):
        return memory, jnp.int32(1)


@pytest.mark.parametrize(("agent_class", "expected"), [(BallTracker, 1.0), (StationaryPaddle, 0.3)])
def test_scripted_policy_catches_expected_fraction(agent_class, expected):
    returns = run_episodes(agent_class(Catch.actions), Catch(), KEY, UNUSED_GENOME[None], 20)[0]
    np.testing.assert_allclose(returns, expected, rtol=1e-6)
