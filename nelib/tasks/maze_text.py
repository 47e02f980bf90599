"""Normalising the text of a maze, in which a space may be floor, indentation or a separator between cells."""

from math import gcd

from nelib.core import NelibError

MAX_MAZE_SIZE = 60  # rows, and columns
SIZE_MESSAGE = f"a maze may have at most {MAX_MAZE_SIZE} rows and {MAX_MAZE_SIZE} columns"
USE_DOTS_MESSAGE = "write every floor cell as a dot"


def normalise_maze_text(text: str) -> str:
    """Return the maze in `text` in upper case, with a dot for every floor cell and no other whitespace."""
    if not isinstance(text, str):
        raise NelibError(f"a maze is one string with a line for each row, not a {type(text).__name__}")
    if len(text) > 10 * MAX_MAZE_SIZE**2:
        raise NelibError(SIZE_MESSAGE)
    has_dots = "." in text  # if so, spaces along the sides are not meant as floor
    lines = text.removeprefix("\ufeff").replace("\xa0", " ").upper().splitlines()
    if not any(map(str.strip, lines)):
        return ""
    lines = _indent_first_line(lines, has_dots)
    indent = len(_get_shortest_indent(lines))
    row_indices = [index for index, line in enumerate(lines) if line.strip()]
    padded_rows = [line[indent:] for line in lines[row_indices[0] : row_indices[-1] + 1]]
    rows = [row.rstrip() for row in padded_rows]
    if not _is_rectangular(rows) and _is_rectangular(padded_rows):  # trailing spaces are floor
        rows = [row[: max(map(len, rows))] for row in padded_rows] if has_dots else padded_rows
    if not has_dots and _is_rectangular(rows):
        _check_dropped_spaces(rows, lines, row_indices, indent)
    return "\n".join(_remove_cell_separators(rows, has_dots)).replace(" ", ".")


def _is_rectangular(rows: list[str]) -> bool:
    return len(set(map(len, rows))) == 1


def _get_shortest_indent(lines: list[str]) -> str:
    indents = (line[: len(line) - len(line.lstrip())] for line in lines if line.strip())
    return min(indents, key=len, default="")


def _indent_first_line(lines: list[str], has_dots: bool) -> list[str]:
    """In Python, a row typed right after the opening quotes lacks the indentation of the other rows."""
    filled_lines = [line for line in lines if line.strip()]
    starts_with_walls = all(line.lstrip().startswith("#") for line in filled_lines)
    if lines[0][:1].strip() and (has_dots or starts_with_walls) and not _is_rectangular(filled_lines):
        return [_get_shortest_indent(lines[1:]) + lines[0], *lines[1:]]
    return lines


def _remove_cell_separators(rows: list[str], has_dots: bool) -> list[str]:
    """If only every n-th column of `rows` holds anything but spaces, return those columns."""
    stride = gcd(*(column for row in rows for column, symbol in enumerate(row) if symbol != " "))
    if stride < 2:
        return rows
    cells = [row[::stride] for row in rows]
    if has_dots or not _find_open_sides(cells):
        return cells
    if max(map(len, cells)) > 2 and "#" in "".join(cells):
        raise NelibError(
            "the maze's columns of spaces could be floor or separators between cells; "
            f"put no spaces between cells, and {USE_DOTS_MESSAGE}"
        )
    return rows


def _find_open_sides(rows: list[str]) -> set[str]:
    """Return the sides of the maze that are not entirely wall."""
    sides = {
        "top": rows[0],
        "bottom": rows[-1],
        "left": "".join(row[:1] for row in rows),
        "right": "".join(row[-1:] for row in rows),
    }
    return {side for side, cells in sides.items() if set(cells) != {"#"}}


def _check_dropped_spaces(rows: list[str], lines: list[str], row_indices: list[int], indent: int) -> None:
    """Refuse the maze if `rows` lacks a row or column of spaces that `lines` has next to an open side."""
    line_length = indent + len(rows[0])
    is_python_block = lines[0] == "" and (indent % 2 == 0 or lines[row_indices[0]].startswith("\t"))
    has_spaces = {
        "top": any(len(line) >= line_length for line in lines[: row_indices[0]]),
        "bottom": any(len(line) >= line_length for line in lines[row_indices[-1] + 1 :]),
        "left": indent > 0 and not is_python_block,
        "right": all(len(lines[index]) > line_length for index in row_indices),
    }
    if sides := [side for side in sorted(_find_open_sides(rows)) if has_spaces[side]]:
        raise NelibError(
            f"the spaces along the {sides[0]} side of the maze could be floor, "
            f"or only indentation or padding; {USE_DOTS_MESSAGE}"
        )
