"""MuJoCo tasks. The first eight have the observations, rewards and terminations of Gymnasium's v5 tasks.

`qpos` holds the positions of all joints, and `qvel` their velocities. For a walking or swimming body, both
start with the torso's position and orientation.
"""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Box, NelibError, TaskTraits, TestSchedule, TimeStep, percept
from nelib.core.settings import Finite, Horizon, NonNegative, NonNegativeInt, Positive, settings
from nelib.tasks.mujoco import physics
from nelib.tasks.mujoco.models import ModelConfig, ModelParameters, compile_model

Data = dict[str, Array]  # fields of MuJoCo's MjData, by name


class BodyState(NamedTuple):
    """The state of a MuJoCo task."""

    physics: physics.PhysicsState  # the simulation
    step_count: Array  # steps since the episode started
    done: Array  # once this is True, no more physics is computed


def create_unit_box(size: int) -> Box:
    """Return the action space of `size` controls in [-1, 1]."""
    return Box((-1.0,) * size, (1.0,) * size)


def is_between(low: float, x: Array, high: float) -> Array:
    """Return whether every entry of `x` lies strictly between `low` and `high`."""
    return jnp.all((low < x) & (x < high))


@settings
class Body:
    """The base class of the MuJoCo tasks.

    reward = task reward + healthy_reward * is_healthy - ctrl_cost_weight * sum(action²), where the default
    task reward is the velocity along x. An unhealthy state terminates the episode. Any setting but `horizon`
    and `leg` may differ between the environments of a batch.
    """

    horizon: Horizon = 1000  # maximum number of steps in an episode
    payload: NonNegative = 0.0  # mass (kg) of a ball that is fixed to the torso
    side: Finite = 0.0  # offset (m) of the payload, to the left of the torso's centre
    motors: NonNegative = 1.0  # multiplies the motor strengths
    friction: Positive = 1.0  # multiplies the sliding friction
    leg: NonNegativeInt = 0  # the index of the leg that `length` changes
    length: Positive = 1.0  # multiplies the length of that leg's last segment

    model_config: ClassVar[ModelConfig]  # the model file and the simulation settings
    inputs: ClassVar[int]  # the length of an observation
    actions: ClassVar[Box]  # the action space
    # Steps per generation rise sharply once a body stops falling, so the step count also triggers tests.
    traits = TaskTraits(calls_host=True, min_num_envs=8, test_schedule=TestSchedule(5, 10, 1.2, 1.6))
    excluded_position_count = 1  # leading entries of qpos, the horizontal position, that are not observed
    reset_noise_scale = 0.1
    has_gaussian_velocity_noise = False  # otherwise it is uniform, like the position noise
    healthy_reward = 0.0
    ctrl_cost_weight = 0.0

    def __post_init__(self) -> None:
        leg_count = len(self.model_config.foot_geoms)
        is_scaled = isinstance(self.length, float) and self.length != 1
        if self.leg >= max(1, leg_count) or (not leg_count and is_scaled):
            choices = f"legs 0 to {leg_count - 1}" if leg_count else "no leg to shorten"
            raise NelibError(f"{type(self).__name__} has {choices}, but leg={self.leg}, length={self.length}")

    @property
    def model_parameters(self) -> ModelParameters:
        """The settings that change the MuJoCo model."""
        return ModelParameters(self.payload, self.side, self.motors, self.friction, self.leg, self.length)

    @property
    def dt(self) -> float:
        """Simulated seconds per step."""
        return float(compile_model(self.model_config).opt.timestep * self.model_config.substeps)

    def sample_initial_state(self, key: Array) -> tuple[Array, Array]:
        """Return `qpos` and `qvel`: the model's reference pose with noise, sampled with `key`."""
        model, (position_key, velocity_key) = compile_model(self.model_config), jax.random.split(key)
        qpos = model.qpos0 + self.reset_noise_scale * jax.random.uniform(position_key, (model.nq,), minval=-1)
        if self.has_gaussian_velocity_noise:
            return qpos, self.reset_noise_scale * jax.random.normal(velocity_key, (model.nv,))
        return qpos, self.reset_noise_scale * jax.random.uniform(velocity_key, (model.nv,), minval=-1)

    def observe(self, data: Data) -> Array:
        """Return the observation of the simulation `data`, shape (inputs,)."""
        return jnp.concatenate([data["qpos"][self.excluded_position_count :], data["qvel"]])

    def is_healthy(self, data: Data) -> Array:
        """Return whether the episode continues from the simulation `data`."""
        return jnp.array(True)

    def compute_velocity(self, data: Data, next_data: Data) -> Array:
        """Return the torso's mean velocity (m/s) along x, in the step from `data` to `next_data`."""
        return (next_data["qpos"][0] - data["qpos"][0]) / self.dt

    def compute_task_reward(self, data: Data, next_data: Data) -> Array:
        """Return the task reward for the step from `data` to `next_data`."""
        return self.compute_velocity(data, next_data)

    def reset(self, key: Array, engine: Any = physics) -> tuple[BodyState, TimeStep]:
        """Return an initial state, sampled with `key`, and its timestep. `engine` is the physics module."""
        state = engine.reset_physics(
            self.model_config, self.model_parameters, *self.sample_initial_state(key)
        )
        return BodyState(state, jnp.int32(0), jnp.array(False)), percept(self.observe(state.data))

    def step(self, state: BodyState, action: Array, engine: Any = physics) -> tuple[BodyState, TimeStep]:
        """Return the next state and timestep, after `action` in `state`. `engine` is the physics module."""
        is_active = ~state.done & jnp.isfinite(action).all()
        next_physics = engine.step_physics(
            self.model_config, self.model_parameters, state.physics, action, is_active
        )
        data = next_physics.data
        is_healthy, ctrl_cost = self.is_healthy(data), self.ctrl_cost_weight * jnp.sum(action**2)
        reward = (
            self.compute_task_reward(state.physics.data, data) + self.healthy_reward * is_healthy - ctrl_cost
        )
        terminated = ~is_healthy | jnp.isnan(reward)
        done = state.done | terminated | (state.step_count + 1 >= self.horizon)
        next_state = BodyState(next_physics, state.step_count + 1, done)
        return next_state, percept(self.observe(data), reward, terminated)


@settings
class HalfCheetah(Body):
    """HalfCheetah-v5: a planar runner with two legs. Its episodes never terminate."""

    model_config = ModelConfig("half_cheetah.xml", 5, foot_geoms=("bfoot", "ffoot"))
    inputs, actions = 17, create_unit_box(6)
    has_gaussian_velocity_noise, ctrl_cost_weight = True, 0.1


@settings
class Swimmer(Body):
    """Swimmer-v5: three links in a viscous fluid."""

    model_config = ModelConfig("swimmer.xml", 4)
    inputs, actions = 8, create_unit_box(2)
    excluded_position_count, ctrl_cost_weight = 2, 1e-4


@settings
class Walker2d(Body):
    """Walker2d-v5: a planar biped, which must keep its torso high and upright."""

    model_config = ModelConfig("walker2d_v5.xml", 4, foot_geoms=("foot_geom", "foot_left_geom"))
    inputs, actions = 17, create_unit_box(6)
    reset_noise_scale, healthy_reward, ctrl_cost_weight = 0.005, 1.0, 1e-3

    def observe(self, data: Data) -> Array:
        """Return the positions in `data` except x, and the velocities clipped to ±10."""
        return jnp.concatenate([data["qpos"][1:], jnp.clip(data["qvel"], -10, 10)])

    def is_healthy(self, data: Data) -> Array:
        """Return whether the torso's height and pitch in `data` are within their ranges."""
        return is_between(0.8, data["qpos"][1], 2.0) & is_between(-1, data["qpos"][2], 1)


@settings
class Hopper(Walker2d):
    """Hopper-v5: a planar body with one leg, which must keep its torso high and upright."""

    model_config = ModelConfig("hopper.xml", 4, foot_geoms=("foot_geom",))
    inputs, actions = 11, create_unit_box(3)

    def is_healthy(self, data: Data) -> Array:
        """Return whether the height, the pitch and the other state values in `data` are within range."""
        qpos = data["qpos"]
        is_state_bounded = is_between(-100, jnp.concatenate([qpos[2:], data["qvel"]]), 100)
        return (qpos[1] > 0.7) & is_between(-0.2, qpos[2], 0.2) & is_state_bounded


@settings
class Reacher(Body):
    """Reacher-v5: a two-link arm, whose cost is the distance from its fingertip to a random target."""

    horizon: Horizon = 50  # maximum number of steps in an episode

    model_config = ModelConfig("reacher.xml", 2, ("xpos",))
    inputs, actions, ctrl_cost_weight = 10, create_unit_box(2), 1.0

    def sample_initial_state(self, key: Array) -> tuple[Array, Array]:
        """Return `qpos` and `qvel`, sampled with `key`. The target is uniform in a disc of radius 0.2."""
        samples = jax.random.uniform(key, (6,), minval=-1)
        radius, angle = 0.2 * jnp.sqrt(jnp.abs(samples[4])), jnp.pi * samples[5]
        target = radius * jnp.array([jnp.cos(angle), jnp.sin(angle)])
        qpos = jnp.concatenate([0.1 * samples[:2], target])
        return qpos, jnp.concatenate([0.005 * samples[2:4], jnp.zeros(2)])

    def compute_target_offset(self, data: Data) -> Array:
        """Return the vector from the target to the fingertip in `data`."""
        return data["xpos"][3] - data["xpos"][4]

    def observe(self, data: Data) -> Array:
        """Return the joints' cosines and sines, the target, the velocities and the offset in `data`."""
        angles, target = data["qpos"][:2], data["qpos"][2:]
        offset = self.compute_target_offset(data)[:2]
        return jnp.concatenate([jnp.cos(angles), jnp.sin(angles), target, data["qvel"][:2], offset])

    def compute_task_reward(self, data: Data, next_data: Data) -> Array:
        """Return minus the distance to the target in `next_data`. `data` is unused."""
        return -jnp.linalg.norm(self.compute_target_offset(next_data))


@settings
class InvertedDoublePendulum(Body):
    """InvertedDoublePendulum-v5: two poles in series on a cart. A balanced step's reward is about 9.36."""

    model_config = ModelConfig("inverted_double_pendulum.xml", 5, ("site_xpos", "qfrc_constraint"))
    inputs, actions = 9, create_unit_box(1)
    has_gaussian_velocity_noise, healthy_reward = True, 10.0

    def observe(self, data: Data) -> Array:
        """Return the cart's position, the angles' sines and cosines, the velocities and a force in `data`."""
        x, angles = data["qpos"][:1], data["qpos"][1:]
        clipped = jnp.clip(jnp.concatenate([data["qvel"], data["qfrc_constraint"][:1]]), -10, 10)
        return jnp.concatenate([x, jnp.sin(angles), jnp.cos(angles), clipped])

    def is_healthy(self, data: Data) -> Array:
        """Return whether the tip in `data` is higher than 1 m."""
        return data["site_xpos"][0, 2] > 1

    def compute_task_reward(self, data: Data, next_data: Data) -> Array:
        """Return minus the distance and velocity penalties in `next_data`. `data` is unused."""
        (x, _, height), (_, v1, v2) = next_data["site_xpos"][0], next_data["qvel"]
        return -(0.01 * x**2 + (height - 2) ** 2 + 1e-3 * v1**2 + 5e-3 * v2**2)


# Facing along x: front left, front right, back left, back right. The names in the model file do not match.
ANT_FOOT_GEOMS = ("left_ankle_geom", "fourth_ankle_geom", "right_ankle_geom", "third_ankle_geom")


@settings
class Ant(Body):
    """Ant-v5: a quadruped in three dimensions, whose contact forces are observed and penalised."""

    model_config = ModelConfig("ant.xml", 5, ("xpos", "cfrc_ext"), ANT_FOOT_GEOMS)
    inputs, actions = 105, create_unit_box(8)
    excluded_position_count, has_gaussian_velocity_noise, healthy_reward, ctrl_cost_weight = 2, True, 1.0, 0.5

    def observe(self, data: Data) -> Array:
        """Return the positions and velocities in `data`, and the contact forces clipped to ±1."""
        return jnp.concatenate([super().observe(data), jnp.clip(data["cfrc_ext"][1:], -1, 1).ravel()])

    def is_healthy(self, data: Data) -> Array:
        """Return whether the torso's height in `data` is between 0.2 and 1 m."""
        return is_between(0.2, data["qpos"][2], 1.0)

    def compute_task_reward(self, data: Data, next_data: Data) -> Array:
        """Return the torso's velocity from `data` to `next_data`, minus the contact cost."""
        velocity = (next_data["xpos"][1, 0] - data["xpos"][1, 0]) / self.dt
        return velocity - 5e-4 * jnp.sum(jnp.clip(next_data["cfrc_ext"], -1, 1) ** 2)


@settings
class Humanoid(Body):
    """Humanoid-v5: a biped in three dimensions with 17 motors, and a reward of 5 for each upright step."""

    observed_fields = ("cinert", "cvel", "qfrc_actuator", "cfrc_ext")
    model_config = ModelConfig("humanoid.xml", 5, ("xipos", *observed_fields))
    inputs, actions = 348, Box((-float(np.float32(0.4)),) * 17, (float(np.float32(0.4)),) * 17)
    excluded_position_count, reset_noise_scale, healthy_reward, ctrl_cost_weight = 2, 0.01, 5.0, 0.1

    def observe(self, data: Data) -> Array:
        """Return the positions, the velocities and the `observed_fields` in `data`."""
        # Body 0 is MuJoCo's world body, and the torso's six degrees of freedom have no actuators.
        fields = (data[name][6 if name == "qfrc_actuator" else 1 :].ravel() for name in self.observed_fields)
        return jnp.concatenate([super().observe(data), *fields])

    def is_healthy(self, data: Data) -> Array:
        """Return whether the torso's height in `data` is between 1 and 2 m."""
        return is_between(1.0, data["qpos"][2], 2.0)

    def compute_task_reward(self, data: Data, next_data: Data) -> Array:
        """Return 1.25 times the centre of mass's velocity from `data` to `next_data`, minus contact cost."""
        mass = compile_model(self.model_config).body_mass
        velocity = (next_data["xipos"] - data["xipos"])[:, 0] @ (mass / mass.sum()) / self.dt
        return 1.25 * velocity - jnp.minimum(5e-7 * jnp.sum(next_data["cfrc_ext"] ** 2), 10)


@settings
class Quadruped(Body):
    """Ant's morphology as a small robot, whose return is the distance (m) that it covers along x.

    It observes Ant's first 27 inputs and a constant, and has no healthy reward. Its motors have a fifth of
    Ant's strength, so it cannot jump. Two implicit steps replace five of RK4, which is eight times cheaper.
    """

    motors: NonNegative = 0.2  # multiplies the motor strengths in Ant's model file

    model_config = ModelConfig("ant.xml", 2, foot_geoms=ANT_FOOT_GEOMS, timestep=0.025)
    inputs, actions = 28, Ant.actions
    excluded_position_count, reset_noise_scale = 2, 0.02

    def sample_initial_state(self, key: Array) -> tuple[Array, Array]:
        """Return `qpos` and `qvel` of a standing pose, sampled with `key`. Ant starts in the air instead."""
        qpos, qvel = super().sample_initial_state(key)
        return qpos.at[2].add(-0.22).at[8::2].add(0.87 * jnp.array([1, -1, -1, 1])), qvel

    def observe(self, data: Data) -> Array:
        """Return the positions and velocities in `data`, and the constant 1."""
        return jnp.append(super().observe(data), 1.0)

    def is_healthy(self, data: Data) -> Array:
        """Return whether the torso in `data` is tilted by less than 90 degrees."""
        _, x, y, _ = data["qpos"][3:7]  # the torso's quaternion
        return x**2 + y**2 < 0.5

    def compute_task_reward(self, data: Data, next_data: Data) -> Array:
        """Return the torso's displacement (m) along x, from `data` to `next_data`."""
        return self.compute_velocity(data, next_data) * self.dt


@settings
class CheetahDirection(HalfCheetah):
    """MAML's goal-direction task (Finn et al. 2017). The direction is observable only by reward."""

    horizon: Horizon = 200  # maximum number of steps in an episode
    direction: Finite = 1.0  # 1 for forward, -1 for backward

    ctrl_cost_weight = 0.05

    def compute_task_reward(self, data: Data, next_data: Data) -> Array:
        """Return the velocity along `direction`, from `data` to `next_data`."""
        return self.direction * self.compute_velocity(data, next_data)


@settings
class CheetahVelocity(HalfCheetah):
    """MAML's goal-velocity task (Finn et al. 2017). The target is observable only by reward."""

    horizon: Horizon = 200  # maximum number of steps in an episode
    target: Finite = 1.0  # the goal velocity (m/s)

    ctrl_cost_weight = 0.05

    def compute_task_reward(self, data: Data, next_data: Data) -> Array:
        """Return minus the absolute error of the velocity from `data` to `next_data`."""
        return -jnp.abs(self.compute_velocity(data, next_data) - self.target)
