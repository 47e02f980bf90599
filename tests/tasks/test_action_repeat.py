import jax.numpy as jnp
import numpy as np

from nelib.methods import RandomAgent
from nelib.nets import MLP, Policy
from nelib.run import record
from nelib.run.policy_export import describe_interface, export_policy
from nelib.tasks import ActionRepeat, CartPole, Pendulum

UNUSED_GENOME = np.zeros(1, np.float32)


class PushRight(RandomAgent):
    def step(self, params, memory, timestep):
        return memory, jnp.int32(1)


def test_action_repeat_sums_rewards_and_stops_at_termination():
    repeated, single = (
        record(PushRight(CartPole.actions), task, UNUSED_GENOME)
        for task in (ActionRepeat(CartPole(), 7), CartPole())
    )
    assert repeated.timesteps.reward.tolist() == [7, len(single.actions) - 7]
    np.testing.assert_allclose(
        repeated.timesteps.observation, single.timesteps.observation[[6, -1]], atol=1e-6
    )


def test_exported_policy_repeats_each_action():
    task = ActionRepeat(Pendulum(), 3)
    agent = Policy(MLP(3, (), 1), task.actions)
    act = export_policy(agent, np.array([1, 0, 0, 0], np.float32), describe_interface(task), seed=0)
    torques = [act([x, 0, 0])[0] for x in (0.1, 0.2, 0.3, 0.4)]
    np.testing.assert_allclose(torques, 2 * np.tanh([0.1, 0.1, 0.1, 0.4]), rtol=1e-5)
