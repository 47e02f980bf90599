"""Atari 2600 games in the ALE emulator, preprocessed as in Such et al. (2017; Section 12.4).

They need the `atari` extra. The emulator's state is serialised into the task's state, so `step` is a pure
function, as for any JAX task.
"""

from functools import cache, partial
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from nelib.core import Discrete, NelibError, TaskTraits, TestSchedule, TimeStep, percept
from nelib.core.errors import create_missing_package_error, create_unknown_name_error
from nelib.core.settings import Constraint, Horizon, require_between, settings
from nelib.tasks.host import acquire_simulator, call_host

FRAME_SIZE, FRAME_STACK, MAX_NOOPS = 84, 4, 30
FIRE = 1  # ALE's number for that action, and its index in every action set that contains it


class AtariEmulator:
    """An ALE instance that has loaded `game`, a ROM name such as "frostbite"."""

    def __init__(self, game: str) -> None:
        try:
            import ale_py
        except ImportError:
            raise create_missing_package_error("Atari, on Python 3.13 or 3.14,", "ale-py") from None
        if game not in (games := ale_py.roms.get_all_rom_ids()):
            raise create_unknown_name_error("game", game, games)
        ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
        # Loading an unsupported ROM would terminate the process.
        if not ale_py.ALEInterface.isSupportedROM(rom := str(ale_py.roms.get_rom_path(game))):
            raise NelibError(f"game={game!r} needs two players, which is not supported")
        self.state_class, self.ale = ale_py.ALEState, ale_py.ALEInterface()
        self.ale.setFloat("repeat_action_probability", 0.0)  # the papers predate sticky actions
        self.ale.setInt("random_seed", 0)
        self.ale.loadROM(rom)
        self.action_set, self.initial_state = self.ale.getMinimalActionSet(), self.ale.cloneState()

    def repeat_action(
        self, packed_state: np.ndarray, action: int, frame_count: int
    ) -> tuple[bytes, np.ndarray, float, bool]:
        """Restore `packed_state`, and apply `action` for `frame_count` frames.

        `packed_state` holds a 4-byte length and then a serialised state. Length 0 selects the initial state.
        Return the new serialised state, the screen, the summed reward, and whether the game is over.
        """
        length = packed_state[:4].view(np.uint32)[0]
        self.ale.restoreState(
            self.state_class(packed_state[4 : 4 + length].tobytes()) if length else self.initial_state
        )
        reward, screens = 0.0, []
        for frame in range(frame_count):
            reward += self.ale.act(self.action_set[action])
            if frame >= frame_count - 2:  # some objects are drawn only on alternate frames
                screens.append(self.ale.getScreenGrayscale())
        state: Any = self.ale.cloneState().__getstate__()
        return state, np.maximum(screens[0], screens[-1]), reward, self.ale.game_over()


class _GameSpec(NamedTuple):
    state_bytes: int  # capacity for a packed state
    screen_shape: tuple[int, ...]
    action_count: int
    has_fire_action: bool


@cache
def _get_game_spec(game: str) -> _GameSpec:
    with acquire_simulator(AtariEmulator, game) as emulator:
        actions = [action.value for action in emulator.action_set]
        state_bytes = 4 * (len(emulator.initial_state.__getstate__()) // 4 + 64)
        return _GameSpec(state_bytes, tuple(emulator.ale.getScreenDims()), len(actions), FIRE in actions)


def _step_on_host(
    game: str, next_states: Any, screens: Any, outcomes: Any, states: Any, commands: Any
) -> None:
    """Fill `next_states`, `screens` and `outcomes` (reward, game over) for a batch of packed `states`.

    Each row of `commands` is (action, frame count). A frame count of 0 ends the episode without emulating.
    """
    with acquire_simulator(AtariEmulator, game) as emulator:
        for i, (action, frame_count) in enumerate(commands.tolist()):
            if not frame_count:
                next_states[i], screens[i], outcomes[i] = states[i], 0, (0, 1)
                continue
            state, screen, *outcomes[i] = emulator.repeat_action(states[i], action, frame_count)
            packed = (np.uint32(len(state)).tobytes() + state).ljust(next_states.shape[1], b"\0")
            next_states[i], screens[i] = np.frombuffer(packed, np.uint8), screen.ravel()


@cache
def _get_resize_matrix(size: int) -> np.ndarray:
    """Return the matrix (84, `size`) that resizes one image axis by area averaging."""
    repeated = np.repeat(np.eye(size, dtype=np.float32), FRAME_SIZE, axis=0)
    return repeated.reshape(FRAME_SIZE, size, size).mean(axis=1)


class AtariState(NamedTuple):
    """The state of an `Atari` task."""

    emulator_state: Array  # the packed ALE state, as bytes
    frames: Array  # (84, 84, 4): the frame stack, oldest first
    is_game_over: Array


@settings
class Atari:
    """An Atari game. The observation is the last four frames, in greyscale at 84 x 84, flattened.

    Rewards are not clipped, and losing a life does not end the episode.
    """

    game: Annotated[str, Constraint("a game's name", lambda x: isinstance(x, str))] = (
        "frostbite"  # ALE's ROM name
    )
    horizon: Horizon = 5000  # maximum steps per episode
    skip: Annotated[int, require_between(1, 60)] = 4  # frame skip: emulator frames per action

    shape, inputs = (FRAME_SIZE, FRAME_SIZE, FRAME_STACK), FRAME_SIZE * FRAME_SIZE * FRAME_STACK
    traits = TaskTraits(calls_host=True, test_schedule=TestSchedule(5, 3, 3.0))

    @property
    def actions(self) -> Discrete:
        """The game's minimal action set."""
        return Discrete(_get_game_spec(self.game).action_count)

    def _emulate(self, state: Array, action: Array, frame_count: Array) -> tuple[Array, Array, Array]:
        """Return the next packed state, the resized frame (84, 84, 1), and (reward, game over)."""
        state_bytes, (height, width), *_ = _get_game_spec(self.game)
        shapes = ((state_bytes, jnp.uint8), (height * width, jnp.uint8), (2, jnp.float32))
        results = [jax.ShapeDtypeStruct((size,), dtype) for size, dtype in shapes]
        command = jnp.array([action, frame_count], jnp.int32)
        state, screen, outcome = call_host(partial(_step_on_host, self.game), results, state, command)
        rows, columns = _get_resize_matrix(height), _get_resize_matrix(width)
        return state, (rows @ (screen.reshape(height, width) / 255) @ columns.T)[..., None], outcome

    def reset_with_noops(self, key: Array) -> tuple[AtariState, TimeStep]:
        """Return the state and time step after 1 to 30 no-op frames, a number sampled with `key`.

        The emulator is deterministic, so this is the only randomness in an episode.
        """
        initial_state = jnp.zeros(_get_game_spec(self.game).state_bytes, jnp.uint8)
        noop_count = jax.random.randint(key, (), 1, MAX_NOOPS + 1)
        emulator_state, frame, _ = self._emulate(initial_state, jnp.int32(0), noop_count)
        frames = jnp.tile(frame, FRAME_STACK)
        return AtariState(emulator_state, frames, jnp.array(False)), percept(frames.ravel())

    def reset(self, key: Array) -> tuple[AtariState, TimeStep]:
        """Return the initial state and time step, with the number of no-op frames sampled with `key`.

        If the game has FIRE, that and action 2 follow for one unscored step each, as in the paper's code.
        """
        state, timestep = self.reset_with_noops(key)
        if not _get_game_spec(self.game).has_fire_action:
            return state, timestep
        for action in (FIRE, 2):  # some games, such as Breakout, do not start without them
            state, _ = self.step(state, jnp.int32(action))
        frames = jnp.tile(state.frames[..., -1:], FRAME_STACK)
        return state._replace(frames=frames), percept(frames.ravel())

    def step(self, state: AtariState, action: Array) -> tuple[AtariState, TimeStep]:
        """Apply `action` in `state` for `skip` frames, and return the next state and time step.

        An invalid action ends the episode with a reward of NaN.
        """
        is_valid = self.actions.is_valid(action)
        emulator_state, frame, (reward, game_over) = self._emulate(
            state.emulator_state, action, (is_valid & ~state.is_game_over) * self.skip
        )
        frames = jnp.concatenate([state.frames[..., 1:], frame], axis=-1)
        timestep = percept(frames.ravel(), jnp.where(is_valid, reward, jnp.nan), game_over > 0)
        return AtariState(emulator_state, frames, game_over > 0), timestep
