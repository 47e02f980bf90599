"""The Khepera robot's sensors, motion and reward, against independent calculations."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from nelib.tasks.khepera import (
    ROBOT_RADIUS,
    SENSOR_ANGLES,
    SENSOR_RANGE,
    LoopingMaze,
    compute_phi,
    is_colliding,
    move_robot,
    read_sensors,
    sample_start_state,
)

KEY = jax.random.PRNGKey(0)


def test_sensors_and_collisions_match_ray_marching():
    walls, rng = LoopingMaze().grid.walls, np.random.default_rng(0)
    cells = np.argwhere(walls)
    for y, x in np.argwhere(~walls)[rng.integers((~walls).sum(), size=40)] + rng.random((40, 2)):
        gap = np.linalg.norm(np.maximum(np.abs(cells + 0.5 - [y, x]) - 0.5, 0), axis=1).min()
        assert is_colliding(walls, jnp.array(x), jnp.array(y)) == (gap < ROBOT_RADIUS)
        angles, distances = (
            SENSOR_ANGLES + rng.uniform(0, 7),
            np.linspace(0, ROBOT_RADIUS + SENSOR_RANGE, 2000)[:, None],
        )
        hits = walls[
            (y + distances * np.sin(angles)).astype(int), (x + distances * np.cos(angles)).astype(int)
        ]
        expected = np.where(
            hits.any(axis=0), 1 - (distances[hits.argmax(axis=0), 0] - ROBOT_RADIUS) / SENSOR_RANGE, 0
        )
        readings = read_sensors(walls, jnp.array(x), jnp.array(y), jnp.array(angles))
        np.testing.assert_allclose(readings, expected.clip(0, 1), atol=2e-3)


def test_move_robot_and_compute_phi_match_worked_values():
    grid = LoopingMaze().grid
    state = sample_start_state(grid, KEY)._replace(heading=jnp.float32(0))
    assert move_robot(grid.walls, state, jnp.ones(2)).x - state.x == pytest.approx(2.4 / 12, abs=1e-5)
    rotated = move_robot(grid.walls, state, jnp.array([1.0, -1.0]))
    np.testing.assert_allclose([rotated.x, rotated.heading], [state.x, 4.8 / 5.5], rtol=1e-6)
    assert compute_phi(jnp.array([1.0, 0.5]), jnp.array([0.1, 0.2])) == pytest.approx(0.75 * 0.5 * 0.8)


def test_progress_only_removes_reward_for_rocking_in_place():
    def compute_return(loop):
        state, rewards = sample_start_state(loop.grid, KEY)._replace(heading=jnp.float32(0)), []
        for speed in [1.0, -0.99] * 4:
            state, timestep = loop.step(state, jnp.full(2, speed))
            rewards.append(timestep.reward)
        return sum(rewards[2:])

    assert 0 < compute_return(LoopingMaze()) < 0.02 * compute_return(LoopingMaze(progress_only=False))
