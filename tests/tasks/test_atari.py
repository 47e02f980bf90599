import sys

import ale_py
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image
from probes import KEY

from nelib.core import NelibError
from nelib.methods import RandomAgent
from nelib.run import record, run_episode, run_episodes
from nelib.tasks import Atari
from nelib.tasks.atari import AtariEmulator

UNUSED_GENOME = np.zeros(1, np.float32)


def test_episode_matches_emulator_without_state_serialisation():
    task = Atari(horizon=700)
    episode = record(RandomAgent(task.actions), task, UNUSED_GENOME, seed=2)
    ale = ale_py.ALEInterface()
    ale.setFloat("repeat_action_probability", 0.0)
    ale.setInt("random_seed", 0)
    ale.loadROM(str(ale_py.roms.get_rom_path("frostbite")))
    for _ in range(jax.random.randint(jax.random.split(jax.random.PRNGKey(2))[0], (), 1, 31)):
        ale.act(0)
    for action in (ale_py.Action.FIRE, ale_py.Action.UP):
        for _ in range(4):
            ale.act(action)
    for t, action in enumerate(episode.actions):
        frames = [(ale.act(ale.getMinimalActionSet()[action]), ale.getScreenGrayscale()) for _ in range(4)]
        assert episode.timesteps.reward[t] == sum(reward for reward, _ in frames)
        assert episode.timesteps.terminated[t] == ale.game_over()
        if t % 50 == 0:
            screen = Image.fromarray(np.maximum(frames[2][1], frames[3][1]))
            expected = np.asarray(screen.resize((84, 84), Image.Resampling.BOX))
            assert np.abs(255 * episode.states.frames[t, ..., -1] - expected).mean() < 3
    assert episode.total > 0
    assert ale.game_over()
    np.testing.assert_array_equal(episode.states.frames[3:, ..., 0], episode.states.frames[:-3, ..., 3])


def test_batched_episodes_match_single_episodes():
    task = Atari("breakout", horizon=150)
    agent, keys = RandomAgent(task.actions), jax.random.split(KEY, 3)
    batched = run_episodes(agent, task, KEY, UNUSED_GENOME[None], 3)
    expected = [jax.jit(lambda key: run_episode(agent, task, key, UNUSED_GENOME))(key) for key in keys]
    np.testing.assert_array_equal(np.array(batched)[:, 0], np.array(expected).T)


@pytest.mark.parametrize(("game", "extra_frames"), [("breakout", 8), ("freeway", 0)])
def test_reset_takes_fire_action_only_in_games_that_have_it(game, extra_frames):
    packed = np.asarray(jax.jit(Atari(game).reset)(KEY)[0].emulator_state)
    state = ale_py.ALEState(packed[4 : 4 + packed[:4].view(np.uint32)[0]].tobytes())
    assert state.getEpisodeFrameNumber() == jax.random.randint(KEY, (), 1, 31) + extra_frames


def test_breakout_serves_ball_without_agent_action():
    task = Atari("breakout")
    state, _ = jax.jit(task.reset)(KEY)
    states = jax.lax.scan(lambda state, _: (task.step(state, jnp.int32(0))[0],) * 2, state, length=12)[1]
    assert np.any(states.frames[-1, ..., -1] != states.frames[-1, ..., 0])


def test_invalid_action_terminates_with_nan_reward():
    task = Atari("breakout")
    state, _ = jax.jit(task.reset)(KEY)
    next_state, timestep = jax.jit(task.step)(state, jnp.int32(-1))
    assert np.isnan(timestep.reward)
    assert timestep.terminated
    np.testing.assert_array_equal(next_state.emulator_state, state.emulator_state)


@pytest.mark.parametrize(
    ("game", "message"), [("frostbyte", "did you mean frostbite"), ("combat", "two players")]
)
def test_emulator_rejects_unsupported_game(game, message):
    with pytest.raises(NelibError, match=message):
        AtariEmulator(game)


def test_emulator_names_install_command_when_ale_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    with pytest.raises(NelibError, match="pip install ale-py"):
        AtariEmulator("frostbite")
