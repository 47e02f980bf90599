"""MuJoCo on the host, as two pure functions that compiled code can call: `reset_physics` and `step_physics`.

Each is written for one environment. Under `vmap` the calls merge, and `mujoco.batch` steps all environments
together. The full simulation state is passed in and out as an array, so a checkpoint needs nothing else.
"""

from collections.abc import Callable
from functools import cache, partial
from math import prod
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import hardware
from nelib.tasks.host import acquire_simulator, call_host
from nelib.tasks.mujoco.models import ModelConfig, ModelParameters, compile_model


class PhysicsState(NamedTuple):
    """The state of one simulation."""

    full_state: Array  # MuJoCo's float64 state, viewed as uint32 because JAX disables float64 by default
    data: dict[str, Array]  # qpos, qvel and the model's `data_fields`, as float32


class Simulator:
    """A batch of `num_envs` simulations of `config`, stepped on up to `thread_count` threads.

    Row i of each array argument belongs to environment i. A row of `parameters` is a ModelParameters.
    """

    def __init__(self, config: ModelConfig, num_envs: int, thread_count: int) -> None:
        import mujoco
        from mujoco.batch import Batch

        model = compile_model(config)
        self.config, self.parameter_bytes, self.scratch = config, b"", mujoco.MjData(model)
        self.forces = np.zeros((num_envs, *self.scratch.cfrc_ext.shape))
        needs_forces = "cfrc_ext" in config.data_fields
        self.batch = Batch(model, num_envs, min(num_envs, thread_count), persistent=needs_forces)
        self.time, self.ctrl, self.qpos, self.qvel = map(self.batch.bind, ("time", "ctrl", "qpos", "qvel"))
        fields = (self.forces if name == "cfrc_ext" else self.batch.bind(name) for name in config.data_fields)
        self.fields = [self.qpos, self.qvel, *(field.reshape(num_envs, -1) for field in fields)]

    def _set_models(self, parameters: np.ndarray) -> None:
        if parameters.tobytes() != self.parameter_bytes:
            models = [compile_model(self.config, ModelParameters(*row)) for row in parameters.tolist()]
            self.batch.set_models(models)
            self.parameter_bytes = parameters.tobytes()

    def reset(self, parameters: np.ndarray, qpos: np.ndarray, qvel: np.ndarray) -> None:
        """Restart each simulation with its `parameters`, positions `qpos` and velocities `qvel`."""
        self._set_models(parameters)
        self.batch.reset(stage=0)
        self.qpos[:], self.qvel[:], self.forces[:] = qpos, qvel, 0
        self.batch.forward()

    def step(
        self, parameters: np.ndarray, full_state: np.ndarray, ctrl: np.ndarray, mask: np.ndarray
    ) -> None:
        """Load `parameters` and `full_state`, and apply the controls `ctrl` wherever `mask` is True."""
        self._set_models(parameters)
        self.batch.state[:] = full_state.view(np.float64)
        self.ctrl[:], self.time[:] = ctrl, 1
        indices = mask.nonzero()[0]
        self.batch.step(None if len(indices) == len(mask) else indices, self.config.substeps)
        # MuJoCo resets a diverged simulation, including its time. The jump must not be rewarded as speed.
        if self.time.min() < 1:
            self.qpos[self.time < 1] = np.nan
        if self.batch.persistent:  # MuJoCo computes the contact forces only on request
            import mujoco

            for i in indices.tolist():
                mujoco.mj_rnePostConstraint(self.batch.models[i], self.batch.get_data(i, self.scratch))
                self.forces[i] = self.scratch.cfrc_ext


def _run_on_host(
    method: Callable[..., None], config: ModelConfig, thread_count: int, *arrays: np.ndarray
) -> None:
    """Call a `method` of Simulator. The first two `arrays` receive the results; the others are arguments."""
    full_state, data, *arguments = arrays
    with acquire_simulator(Simulator, config, len(full_state), thread_count) as simulator:
        method(simulator, *arguments)
        full_state.view(np.float64)[:] = simulator.batch.state
        np.concatenate(simulator.fields, axis=1, out=data, casting="same_kind")


@cache
def _get_output_layout(config: ModelConfig) -> tuple[int, dict[str, tuple[int, ...]]]:
    """Return the length of `full_state`, and the shape of each entry of `data`."""
    simulator = Simulator(config, 1, 1)
    names = ("qpos", "qvel", *config.data_fields)
    return 2 * simulator.batch.nstate, {name: getattr(simulator.scratch, name).shape for name in names}


def _call_simulator(
    method: Callable[..., None], config: ModelConfig, parameters: ModelParameters, *arrays: Array
) -> PhysicsState:
    state_size, shapes = _get_output_layout(config)
    sizes = [prod(shape) for shape in shapes.values()]
    results = (
        jax.ShapeDtypeStruct((state_size,), jnp.uint32),
        jax.ShapeDtypeStruct((sum(sizes),), jnp.float32),
    )
    # A sharded population already uses one core per shard.
    thread_count = 1 if jax.sharding.get_abstract_mesh().manual_axes else hardware.get_core_count()
    callback = partial(_run_on_host, method, config, thread_count)
    full_state, flat_data = call_host(callback, results, jnp.array(parameters, jnp.float32), *arrays)
    fields = jnp.split(flat_data, np.cumsum(sizes)[:-1])
    data = {name: field.reshape(shapes[name]) for name, field in zip(shapes, fields, strict=True)}
    return PhysicsState(full_state, data)


def reset_physics(config: ModelConfig, parameters: ModelParameters, qpos: Array, qvel: Array) -> PhysicsState:
    """Return a new simulation of `config` and `parameters`, at positions `qpos` and velocities `qvel`."""
    return _call_simulator(Simulator.reset, config, parameters, qpos, qvel)


def step_physics(
    config: ModelConfig, parameters: ModelParameters, state: PhysicsState, ctrl: Array, is_active: Array
) -> PhysicsState:
    """Return the simulation `state` of `config` and `parameters` after one action, the controls `ctrl`.

    If `is_active` is False, the state is unchanged, and no physics is computed.
    """
    next_state = _call_simulator(Simulator.step, config, parameters, state.full_state, ctrl, is_active[None])
    return next_state._replace(data=jax.tree.map(partial(jnp.where, is_active), next_state.data, state.data))
