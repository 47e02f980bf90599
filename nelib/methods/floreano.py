"""Evolved Hebbian rules for a maze robot (Floreano and Mondada 1996; Section 12.3.1)."""

from typing import Annotated, Any

import jax
import jax.numpy as jnp
from jax import Array

from nelib.core import Actions, PyTree, TimeStep
from nelib.core.compatibility import check_input_count, check_output_range
from nelib.core.settings import Count, Positive, Size, settings, storable
from nelib.nets.plastic import Plasticity, SynapseState
from nelib.run import Episodes
from nelib.run.single_episode import trace_episode
from nelib.tasks import LoopingMaze

FLOREANO_RULE_NAMES = ("plain Hebb", "postsynaptic", "presynaptic", "covariance")  # by rule gene
LEARNING_RATES = (0.0, 0.3, 0.7, 1.0)  # by rate gene
WEIGHT_SHAPE = (3, 9)  # from eight sensors and the hidden neuron, to the hidden neuron and two motor neurons


@storable
def floreano_rule(genes: PyTree, w: Array, pre: Array, post: Array) -> Array:
    """Return Δw for `genes` = (index in FLOREANO_RULE_NAMES, η), and activations `pre` and `post` in [0, 1].

    Growth is proportional to 1 - `w` and decay to `w`, so a weight stays in [0, 1] without clipping.
    """
    rule, eta = genes
    similarity = jnp.tanh(4 * (1 - jnp.abs(pre - post)) - 2)
    hebb = (1 - w) * pre * post
    covariance = jnp.where(similarity > 0, 1 - w, w) * similarity
    return eta * jax.lax.select_n(
        rule, hebb, hebb + w * (pre - 1) * post, hebb + w * pre * (post - 1), covariance
    )


@settings
class FloreanoController:
    """A plastic agent with 27 synapses, whose weights are random at the start of each episode.

    Each synapse has three genes from 0 to 3: its rule, its learning rate, and its sign (negative if odd).
    """

    plasticity: Plasticity = Plasticity(floreano_rule)  # its rule receives the genes (rule index, η)
    gain: Positive = 4.0  # the sigmoid's slope, so that weights of at most 1 can give full speed

    def check_spaces(self, inputs: int, actions: Actions) -> None:
        """Raise NelibError unless the task has 8 `inputs`, and 2 `actions` within [-1, 1]."""
        check_input_count(self, WEIGHT_SHAPE[1] - 1, inputs)
        check_output_range(self, WEIGHT_SHAPE[0] - 1, -1, actions)

    def init(self, key: Array) -> Array:
        """Return a genome of 81 integers, sampled uniformly with `key`."""
        return jax.random.randint(key, (3 * WEIGHT_SHAPE[0] * WEIGHT_SHAPE[1],), 0, 4)

    def develop(self, genome: Array) -> tuple[Array, Array, Array]:
        """Return the rule indices, learning rates and signs in `genome`, each of shape (3, 9)."""
        rule, rate, sign = jnp.moveaxis(jnp.reshape(genome, (*WEIGHT_SHAPE, 3)), -1, 0)
        return rule, jnp.array(LEARNING_RATES)[rate], 1 - 2 * (sign % 2)

    def start(self, key: Array, params: PyTree) -> tuple[SynapseState, Array]:
        """Return weights in [0, 0.1], sampled with `key`, and zero hidden activation. `params` is unused."""
        return SynapseState([jax.random.uniform(key, WEIGHT_SHAPE, maxval=0.1)], jnp.int32(0)), jnp.zeros(1)

    def step(
        self, params: PyTree, memory: tuple[SynapseState, Array], timestep: TimeStep
    ) -> tuple[PyTree, Array]:
        """Return the next `memory` and the wheel speeds, for the rules `params` and this `timestep`."""
        (rule, eta, sign), (((w,), step_count), hidden) = params, memory
        pre = jnp.concatenate([timestep.observation, hidden])
        post = jax.nn.sigmoid(self.gain * jnp.sum(sign * w * pre, axis=1))
        w = self.plasticity((rule, eta), w, pre[None, :], post[:, None], step_count)
        return (SynapseState([w], step_count + 1), post[:1]), 2 * post[1:] - 1


@settings
class LapEpisodes(Episodes):
    """`Episodes` of `agent` in a looping maze. Fitness is the sum of Φ; the test score is the lap rate."""

    task: LoopingMaze  # the maze
    episodes: Annotated[Count, Size.EPISODES] = 4  # episodes per individual and generation

    def test(self, key: Array, genome: Array) -> Any:
        """Return the results of `genome` up to its first collision, in 20 episodes sampled with `key`.

        "laps" is the distance in laps, "score" is whether that reaches 1, and "phi" is the mean reward.
        """

        def run_test_episode(key: Array) -> dict[str, Array]:
            states, timesteps, _, _ = trace_episode((self.agent, self.task), key, genome)
            is_running = jnp.cumsum(timesteps.done) == 0
            laps = jnp.max(states.max_laps * is_running)
            return {"score": laps >= 1, "laps": laps, "phi": jnp.mean(timesteps.reward * is_running)}

        return jax.vmap(run_test_episode)(jax.random.split(key, 20))
