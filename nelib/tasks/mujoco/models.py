"""MuJoCo models, compiled from Gymnasium's model files with changes to the morphology."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np


class ModelConfig(NamedTuple):
    """The static configuration that all environments of a body share."""

    file: str  # the name of one of Gymnasium's model files
    substeps: int  # physics steps per action
    data_fields: tuple[str, ...] = ()  # fields of MuJoCo's MjData that are needed, besides qpos and qvel
    foot_geoms: tuple[str, ...] = ()  # the name of the last segment of each leg
    timestep: float | None = None  # seconds; if given, an implicit integrator replaces the file's


class ModelParameters(NamedTuple):
    """The parameters that may differ between environments, for domain randomisation."""

    payload: Any = 0.0  # mass (kg) of a ball that is fixed to the torso
    side: Any = 0.0  # offset (m) of the payload, to the left of the torso's centre
    motors: Any = 1.0  # multiplies the motor strengths
    friction: Any = 1.0  # multiplies the sliding friction
    leg: Any = 0  # the index of the leg that `length` changes
    length: Any = 1.0  # multiplies the length of that leg's last segment


@cache
def _load_spec(model_config: ModelConfig) -> Any:
    """Return the MjSpec of `model_config`. It is cached, so callers must copy it before changing it."""
    import mujoco  # imported lazily, because that takes a third of a second

    path = files("gymnasium") / "envs/mujoco/assets" / model_config.file
    spec = mujoco.MjSpec.from_string(path.read_text())
    # Only a renderer needs textures, and they would dominate the time to compile a model.
    for asset in (*spec.materials, *spec.textures):
        spec.delete(asset)
    for geom in spec.geoms:
        geom.material = ""
    # MuJoCo warns about this option, which would also lighten the body to compensate for a payload.
    total_mass, spec.compiler.settotalmass = spec.compiler.settotalmass, -1
    density_scale = total_mass / spec.copy().compile().body_mass.sum() if total_mass > 0 else 1
    for geom in spec.geoms:
        geom.density *= density_scale
    if model_config.timestep:
        spec.option.timestep = model_config.timestep
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    return spec


def _scale_capsule(spec: Any, name: str, scale: float) -> None:
    """Multiply the length of the capsule `name` in `spec` by `scale`, keeping the end at its joint fixed."""
    import mujoco

    model, axis = spec.copy().compile(), np.zeros(3)
    geom = model.geom(name)
    mujoco.mju_rotVecQuat(axis, np.array([0, 0, geom.size[1]]), geom.quat)
    joint = model.jnt_pos[model.body_jntadr[geom.bodyid[0]]]
    near, far = sorted((geom.pos - axis, geom.pos + axis), key=lambda end: np.linalg.norm(end - joint))
    capsule = spec.geom(name)
    capsule.pos, capsule.fromto = np.zeros(3), np.concatenate([near, near + scale * (far - near)])


@lru_cache(maxsize=512)
def compile_model(model_config: ModelConfig, parameters: ModelParameters = ModelParameters()) -> Any:  # noqa: B008
    """Return the MjModel of `model_config` with `parameters` applied. MuJoCo derives the new inertias."""
    spec = _load_spec(model_config).copy()
    if parameters.length != 1:
        _scale_capsule(spec, model_config.foot_geoms[int(parameters.leg)], parameters.length)
    # The ball exists even if its mass is 0, so that all models have the same structure and can share a batch.
    ball = {"size": [0.1, 0, 0], "pos": [0, parameters.side, 0], "contype": 0, "conaffinity": 0}
    spec.bodies[1].add_geom(name="payload", mass=parameters.payload, material="", **ball)
    for geom in spec.geoms:
        geom.friction[0] *= parameters.friction
    for actuator in spec.actuators:
        actuator.gear[0] *= parameters.motors
    return spec.compile()
