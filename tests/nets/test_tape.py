import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nelib.nets import TapeMemory

LEFT, STAY, RIGHT = np.eye(3)
step_tape = jax.jit(TapeMemory.step)


def run_list_tape(machine, controls):
    """Yield the read vector and size after each of `controls`, by the authors' algorithm on a Python list."""
    blank = np.full(machine.width, machine.blank)
    cells, head = [blank], 0
    for a, w, j, shifts in controls:
        old, cells[head] = cells[head], cells[head] * (1 - w) + a * w
        if machine.default_jump and head == len(cells) - 1 and np.abs(old - cells[head]).mean() >= 0.1:
            cells.append(blank)
        if j >= 0.5:
            similarities = [1 - np.abs(cell - a).mean() for cell in cells]
            head = int(np.argmax(similarities))
            if machine.default_jump and max(similarities) < machine.min_similarity:
                head = len(cells) - 1
        head += int(np.argmax(shifts)) - 1
        if head < 0:
            cells, head = [blank, *cells], 0
        elif head == len(cells):
            cells.append(blank)
        yield cells[head], len(cells)


@given(st.integers(0, 10**6), st.booleans())
def test_step_matches_list_implementation_including_ties(seed, default_jump):
    rng, machine = np.random.default_rng(seed), TapeMemory(2, 61, 0.5 * default_jump, 0.8, default_jump)
    # Multiples of 0.5 are exact in floating point, and produce many ties.
    controls = [(x[:2], x[2], x[3] / 2, x[4:]) for x in rng.integers(3, size=(30, 7)) / 2]
    tape = machine.create_tape()
    for control, (expected, size) in zip(controls, run_list_tape(machine, controls), strict=True):
        tape, read = step_tape(machine, tape, *control)
        np.testing.assert_allclose(read, expected, atol=1e-6)
        assert tape.size == size


def test_write_interpolates_and_content_jump_returns_to_cell():
    machine = TapeMemory(2, 4)
    tape, read = step_tape(machine, machine.create_tape(), np.array([1.0, 0.4]), 0.5, 0.0, STAY)
    assert read.tolist() == pytest.approx([0.5, 0.2])
    tape, read = step_tape(machine, tape, np.zeros(2), 0.0, 0.49, LEFT)
    assert (tape.head, read.tolist()) == (-1, [0, 0])
    tape, read = step_tape(machine, tape, np.array([0.6, 0.3]), 0.0, 0.5, STAY)
    assert (tape.head, read.tolist()) == (0, pytest.approx([0.5, 0.2]))


def test_every_read_after_overflow_is_nan():
    machine, reads = TapeMemory(1, 3), []
    tape = machine.create_tape()
    for shifts in (RIGHT, RIGHT, RIGHT, LEFT, LEFT):
        tape, read = step_tape(machine, tape, np.ones(1), 1.0, 0.0, shifts)
        reads.append(float(read[0]))
    np.testing.assert_array_equal(reads, [0, 0, np.nan, np.nan, np.nan])


@pytest.mark.parametrize("default_jump", [False, True])
@pytest.mark.parametrize("shifts", [LEFT, RIGHT])
def test_rows_for_prevents_overflow(default_jump, shifts):
    machine = TapeMemory(1, TapeMemory(1, 1, default_jump=default_jump).rows_for(9), 0.0, 1.0, default_jump)
    tape = machine.create_tape()
    for t in range(9):
        tape, read = step_tape(machine, tape, np.full(1, 0.9 - t / 100), 0.5, t % 2, shifts)
    assert np.isfinite(read).all()
