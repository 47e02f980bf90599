"""Steps per second of the quadruped's Hebbian network, on all cores, with noise in place of physics."""

import jax
import jax.numpy as jnp
from timing import measure_rate

from nelib.core.records import percept
from nelib.core.settings import settings
from nelib.nets.plastic import Hebbian, Plasticity
from nelib.run.backend.sharding import configure_devices, shard_evaluator
from nelib.run.multi_task import MultiTaskEpisodes
from nelib.tasks import Quadruped
from nelib.tasks.families import SingleTask


@settings
class FeedbackTask:
    """Observations depend on the actions, so that the compiler cannot skip any computation."""

    horizon, inputs, actions = 500, Quadruped.inputs, Quadruped.actions

    def reset(self, key):
        state = jax.random.normal(key, (self.inputs,))
        return state, percept(state)

    def step(self, state, action):
        state = jnp.roll(state, 1) * 0.9 + jnp.resize(action, self.inputs)
        return state, percept(state, action.sum())


if __name__ == "__main__":
    print(configure_devices())
    agent = Hebbian(FeedbackTask.inputs, (128, 64), FeedbackTask.actions, Plasticity(decay=0.1))
    key = jax.random.PRNGKey(0)
    evaluate_population = shard_evaluator(MultiTaskEpisodes(agent, SingleTask(FeedbackTask())), True)
    population = jax.vmap(agent.init)(jax.random.split(key, 32))
    print(
        f"{measure_rate(lambda: int(evaluate_population(key, None, population)[1].steps.sum())):,.0f} steps/s"
    )
