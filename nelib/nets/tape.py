"""The external memory of the evolvable neural Turing machine (Section 12.3.4; Greve et al. 2016).

It is a tape of vectors of size M, with one head that writes and reads. Shapes are given for one tape. For a
population, every array has an additional last axis.
"""

from collections.abc import Callable
from typing import Annotated, NamedTuple

import jax.numpy as jnp
from jax import Array

from nelib.core.settings import Count, Fraction, Size, settings, storable

UNUSED_POSITION = 1e9  # the position of a row that holds no cell yet
# A write uses up the spare cell if the cell's old and new contents have at most this similarity.
OVERWRITE_SIMILARITY = 0.9


class Tape(NamedTuple):
    """The state of a tape. Arrays cannot grow, so a new cell takes the next row and records its position."""

    cells: Array  # (rows, M): contents, in order of creation
    position: Array  # (rows,): position of each cell on the tape; the first cell is at 0
    head: Array  # position of the head
    size: Array  # number of cells, which exceeds `rows` after an overflow

    @property
    def head_mask(self) -> Array:
        """A mask, shape (rows, 1), of the row under the head."""
        return (self.position == self.head)[:, None]

    @property
    def right_end(self) -> Array:
        """The position of the rightmost cell."""
        return jnp.where(self.position == UNUSED_POSITION, 0, self.position).max(axis=0)


def _add_cell(tape: Tape, position: Array, mask: Array) -> Tape:
    """Return `tape` with a blank cell at `position` where `mask` is True."""
    row = jnp.expand_dims(jnp.arange(len(tape.position)), range(1, tape.position.ndim))
    is_new = mask & (row == tape.size)
    return tape._replace(position=jnp.where(is_new, position, tape.position), size=tape.size + mask)


@storable
def compute_l1_similarity(cells: Array, key: Array) -> Array:
    """Return 1 - mean |cell - `key`| for each of `cells` (rows, M), shape (rows,). `key` has shape (M,)."""
    differences = [jnp.abs(cells[:, k] - key[k]) for k in range(len(key))]  # faster than a reduction
    return 1 - sum(differences[1:], differences[0]) / len(key)


def write_cell(tape: Tape, a: Array, w: Array) -> Tape:
    """Write the vector `a` (M,) under the head with write interpolation `w`: M(h) ← M(h) (1 - w) + a w."""
    return tape._replace(cells=jnp.where(tape.head_mask, tape.cells * (1 - w) + a * w, tape.cells))


def shift_head(tape: Tape, left: Array, stay: Array, right: Array) -> Tape:
    """Move the head of `tape` by the largest of `left`, `stay` and `right`, or by the first in a tie.

    Moving past either end adds a blank cell.
    """
    head = tape.head + jnp.where((left >= stay) & (left >= right), -1.0, 1.0 * (right > stay))
    return _add_cell(tape._replace(head=head), head, ~(tape.position == head).any(axis=0))


def read_cell(tape: Tape) -> Array:
    """Return the cell under the head, shape (M,), or NaN if `tape` has ever run out of rows."""
    cell = jnp.where(tape.head_mask, tape.cells, 0).sum(axis=0)
    return jnp.where(tape.size > len(tape.cells), jnp.nan, cell)


@settings
class TapeMemory:
    """The four operations of an ENTM's tape: write, content jump, shift and read."""

    width: Annotated[Count, Size.LAYER_WIDTH]  # M, the size of a cell's vector
    rows: Count  # capacity, in cells
    blank: Fraction = 0.0  # initial value of every element of a new cell
    min_similarity: Fraction = 0.0  # the default jump is taken if no cell is at least this similar to the key
    default_jump: bool = False  # keep a spare cell at the right end for unmatched keys (Lüders et al. 2016)
    # (cells (rows, M), key (M,)) -> (rows,); a content jump goes to the maximum
    similarity: Callable[[Array, Array], Array] = compute_l1_similarity

    def rows_for(self, steps: int) -> int:
        """Return a number of rows that no controller can exhaust in `steps` steps."""
        return 1 + steps * (1 + self.default_jump)

    def create_tape(self) -> Tape:
        """Return a tape with one blank cell, which is under the head."""
        position = jnp.full(self.rows, UNUSED_POSITION).at[0].set(0)
        return Tape(jnp.full((self.rows, self.width), self.blank), position, jnp.float32(0), jnp.int32(1))

    def jump_to_content(self, tape: Tape, key: Array, j: Array) -> Tape:
        """If `j` ≥ 0.5, move the head of `tape` to the leftmost cell that is most similar to `key` (M,)."""
        similarity = jnp.where(tape.position == UNUSED_POSITION, -jnp.inf, self.similarity(tape.cells, key))
        best = similarity.max(axis=0)
        target = jnp.where(similarity == best, tape.position, UNUSED_POSITION).min(axis=0)
        if self.default_jump:
            target = jnp.where(best < self.min_similarity, tape.right_end, target)
        return tape._replace(head=jnp.where(j >= 0.5, target, tape.head))

    def step(self, tape: Tape, a: Array, w: Array, j: Array, shifts: Array) -> tuple[Tape, Array]:
        """Write, content jump, shift and read, in that order. Return the new tape and the read vector (M,).

        Args:
            tape: The current tape.
            a: The write vector (M,), which is also the key of the content jump.
            w: The write interpolation, from 0 (keep the cell) to 1 (overwrite it).
            j: The content jump is taken if this is at least 0.5.
            shifts: The outputs (3,) for shifting left, staying and shifting right.
        """
        previous, tape = tape, write_cell(tape, a, w)
        if self.default_jump:  # if this write used up the spare cell, add another
            old = read_cell(previous)
            is_changed = compute_l1_similarity(old[None], old * (1 - w) + a * w)[0] <= OVERWRITE_SIMILARITY
            tape = _add_cell(tape, tape.head + 1, is_changed & (tape.head == tape.right_end))
        tape = shift_head(self.jump_to_content(tape, a, j), *shifts)
        return tape, read_cell(tape)
