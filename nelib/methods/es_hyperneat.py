"""Adaptive ES-HyperNEAT, that is, with an evolvable substrate (Section 12.3.3; Risi and Stanley 2012).

One CPPN encodes the positions of the hidden neurons, their connections, each synapse's learning rule, and the
modulatory connections that gate learning.
"""

from typing import Annotated, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Actions, Discrete, Genome, TimeStep
from nelib.core.compatibility import check_input_count
from nelib.core.settings import Positive, require_between, settings
from nelib.methods.hyperneat import MOTOR_COORDINATES, SENSOR_COORDINATES, Points, get_synapse_coordinates
from nelib.nets import FeedForwardGraph, Plasticity, Quadtree
from nelib.nets.feedforward_graph import FeedForwardParams

ES_CPPN_OUTPUTS = ("W", "M", "η", "A", "B", "C", "D")  # standard weight, modulatory weight, and the rule


class SubstrateLayer(NamedTuple):
    """The connections into one layer. Arrays have shape (postsynaptic, presynaptic)."""

    w: Array  # initial weights of the standard connections; 0 where there is none
    m: Array  # fixed weights of the modulatory connections; 0 where there is none
    coefficients: tuple[Array, ...]  # η, A, B, C, D


class EvolvableSubstrateState(NamedTuple):
    """The memory of an `AdaptiveESHyperNEAT` agent."""

    w: list[Array]  # current weights into the hidden layer and into the motors
    hidden: Array  # (positions,): the hidden neurons' outputs at the previous step
    step_count: Array  # steps taken in this lifetime


@settings
class AdaptiveESHyperNEAT:
    """A neuromodulated network whose hidden neurons a quadtree places, from a CPPN's weight pattern.

    Every position of the quadtree has a slot for a hidden neuron, and most slots may stay unconnected.
    Hidden neurons receive the sensors and, if `iterations` > 0, each other's outputs from the previous step.
    Motors receive the hidden neurons, and the most active motor selects the action.
    """

    cppn: FeedForwardGraph  # from `create_cppn(4, len(ES_CPPN_OUTPUTS), weight)`
    quadtree: Quadtree = Quadtree()  # the depths and thresholds of division and pruning
    iterations: Annotated[int, require_between(0, 16)] = (
        0  # rounds of search from the hidden neurons found so far
    )
    plastic: bool = True  # False uses only the CPPN's output W, so the weights are fixed
    gain: Positive = 3.0  # multiplies each neuron's standard and modulatory input
    plasticity: Plasticity = Plasticity()  # the scale, decay and limit of weight updates
    sensors: Points = SENSOR_COORDINATES  # substrate coordinates, one pair for each observation value
    motors: Points = MOTOR_COORDINATES  # substrate coordinates, one pair for each action

    supports_batch_last = True

    @property
    def actions(self) -> Discrete:
        """One discrete action for each motor."""
        return Discrete(len(self.motors))

    def check_spaces(self, inputs: int, actions: Actions) -> None:
        """Raise NelibError unless `inputs` equals the number of sensors. The caller compares `actions`."""
        check_input_count(self, len(self.sensors), inputs)

    def init(self, key: Array) -> Genome:
        """Return the minimal CPPN genome. NEAT samples its weights, so `key` is unused."""
        return self.cppn.create_minimal_genome()

    def find_connections(self, cppn_params: FeedForwardParams, neurons: np.ndarray, outgoing: bool) -> Array:
        """Return the weights W and M, shape (positions, 2, neurons), that the quadtree expresses.

        `cppn_params` is the decoded CPPN. The connections lead from the points `neurons` (neurons, 2) to the
        quadtree's positions if `outgoing`, and otherwise in the opposite direction.
        """
        x1, y1, x2, y2 = get_synapse_coordinates(neurons, self.quadtree.query_points, cppn_params)
        patterns = self.cppn.ask(cppn_params, [x1, y1, x2, y2] if outgoing else [x2, y2, x1, y1])[:2]
        return self.quadtree.extract_connections(patterns.swapaxes(0, 1)) * np.array([[1], [self.plastic]])

    def develop(self, genome: Genome) -> list[SubstrateLayer]:
        """Return the hidden layer and the motor layer that the CPPN `genome` encodes."""
        cppn_params, positions, n = self.cppn.develop(genome), self.quadtree.positions, len(self.sensors)
        sources = np.concatenate([self.sensors, positions]) if self.iterations else np.array(self.sensors)
        to_hidden = self.find_connections(cppn_params, sources, outgoing=True)
        # Keep only the connections from neurons that are reachable from the n sensors within `iterations`.
        is_explored = np.arange(len(sources)) < n
        for _ in range(self.iterations):
            is_explored |= jnp.append(np.ones(n, bool), (to_hidden * is_explored).any(axis=(1, 2)))
        to_hidden *= is_explored
        to_motors = self.find_connections(cppn_params, np.array(self.motors), outgoing=False).T
        to_motors *= to_hidden.any(axis=(1, 2))

        def create_layer(weights: Array, pre: np.ndarray, post: Points | np.ndarray) -> SubstrateLayer:
            coefficients = self.cppn.ask(cppn_params, get_synapse_coordinates(pre, post, cppn_params))[2:]
            return SubstrateLayer(weights[:, 0], weights[:, 1], tuple(coefficients))

        return [create_layer(to_hidden, sources, positions), create_layer(to_motors, positions, self.motors)]

    def start(self, key: Array, params: list[SubstrateLayer]) -> EvolvableSubstrateState:
        """Return the memory at the start of a lifetime: the initial weights of `params`. `key` is unused."""
        weights = [layer.w for layer in params]
        return EvolvableSubstrateState(weights, jnp.zeros(len(weights[0])), jnp.int32(0))

    def step_layer(
        self, layer: SubstrateLayer, w: Array, pre: Array, step_count: Array
    ) -> tuple[Array, Array]:
        """Return the outputs o_j of `layer` and its updated weights `w`, for the inputs o_i in `pre`.

        Δw = tanh(m_j / 2) η (A o_i o_j + B o_i + C o_j + D), where m_j is the modulatory input of neuron j.
        `step_count` is the number of steps taken in this lifetime.
        """
        post = jnp.tanh(self.gain * jnp.sum(w * pre, axis=1))
        if not self.plastic:
            return post, w
        gate = jnp.tanh(self.gain * jnp.sum(layer.m * pre, axis=1) / 2)[:, None] * (layer.w != 0)
        return post, self.plasticity(layer.coefficients, w, pre[None], post[:, None], step_count, gate)

    def step(
        self, params: list[SubstrateLayer], memory: EvolvableSubstrateState, timestep: TimeStep
    ) -> tuple[EvolvableSubstrateState, Array]:
        """Step both layers of `params`. Return the updated `memory` and the action for `timestep`."""
        x = jnp.append(timestep.observation, memory.hidden, 0) if self.iterations else timestep.observation
        hidden, hidden_w = self.step_layer(params[0], memory.w[0], x, memory.step_count)
        motors, motor_w = self.step_layer(params[1], memory.w[1], hidden, memory.step_count)
        action = self.actions.greedy(motors)
        return EvolvableSubstrateState([hidden_w, motor_w], hidden, memory.step_count + 1), action


def find_connected_neurons(layers: list[SubstrateLayer], sensor_count: int) -> np.ndarray:
    """Return a mask (positions,) of the hidden neurons in `layers` that have a path to a motor.

    The others cannot affect an action. `sensor_count` is the number of sensors.
    """
    to_hidden, to_motors = (np.asarray((layer.w != 0) | (layer.m != 0)) for layer in layers)
    is_connected, recurrent = to_motors.any(axis=0), to_hidden[:, sensor_count:]
    for _ in range(recurrent.shape[1]):
        is_connected |= recurrent[is_connected].any(axis=0)
    return np.asarray(is_connected)
