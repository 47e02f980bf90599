"""The reinforcement-learning loop."""

import jax.numpy as jnp
import numpy as np
from probes import Corridor

from nelib.nets import MLP
from nelib.rl import DQN
from nelib.run import Learning, Run


def test_transitions_hold_final_observation_then_reset_observation():
    method = Learning(DQN(MLP(2, (), 2), Corridor.actions, buffer_size=1000, num_envs=1), Corridor())
    steps = Run(method, curve=False).train(generations=1).progress.state.learner.replay.transitions
    assert (steps.next_observation == jnp.array([0, 1])).all()
    np.testing.assert_array_equal(steps.observation[1:, 0], steps.terminated[:-1])
