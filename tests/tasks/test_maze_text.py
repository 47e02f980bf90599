"""Parsing mazes as users type them."""

import pytest

from nelib.core.errors import NelibError
from nelib.tasks.khepera import Errand

MAZE = "#####\n#S..#\n###.#\n#G..#\n#####"


@pytest.mark.parametrize(
    "text",
    [
        MAZE.replace("\n", "\r\n") + "\r\n\r\n",
        MAZE.replace("\n", "  \n"),
        "\ufeff" + MAZE.lower(),
        MAZE.replace(".", " "),
        MAZE.replace(".", "\xa0"),
        "\n\t" + MAZE.replace("\n", "\n\t") + "\n  ",
        MAZE.replace("\n", "\n        "),
    ],
)
def test_whitespace_and_case_do_not_change_maze(text):
    assert Errand(text) == Errand(MAZE)
    assert Errand(text).grid.distance[Errand(text).grid.start] == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MAZE.replace("###.#", "###.##"), "row 3 of the maze has 6 cells, but row 1 has 5"),
        (MAZE.replace("###.#", "#####"), "cannot be reached"),
        ("S#\n#G", "corner"),
        (MAZE.replace("G", "."), "one G for its goal, and this has none"),
        (MAZE.replace("G", "S"), "2, in rows 2, 4"),
        (MAZE.replace("###.#", "###x#"), "row 3 of the maze has 'X' in column 4"),
        ("", "one S"),
        ("S" + "." * 10**7 + "G", "at most 60"),
        (MAZE.split(), "one string"),
    ],
    ids=range(9),
)
def test_invalid_maze_is_refused_with_cause(text, message):
    with pytest.raises(NelibError, match=message):
        Errand(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n".join(map(" ".join, MAZE.split())), MAZE),
        ("\n".join(map("  ".join, MAZE.split())), MAZE),
        ("\n".join(map(" ".join, MAZE.split())).replace(".", " "), MAZE),
        ("\n    S . .\n    # # .\n    G . .\n", "S..\n##.\nG.."),
        ("S  \n## \nG  ", "S..\n##.\nG.."),
        ("S#G\n   \n###", "S#G\n...\n###"),
        ("#S#\n  #\n #G\n   \n###", "#S#\n..#\n.#G\n...\n###"),
        ("#S.\n #G\n #.", "#S.\n.#G\n.#."),
        ("S..\n        ##.\n        G..", "S..\n##.\nG.."),
        ("\n    S #\n    # G\n    ", "S.#\n#.G"),
        ("  S.#\n  #.G", "S.#\n#.G"),
        ("S G", "S.G"),
        ("     \n #####  \n #S G#  \n #####  \n        ", "#####\n#S.G#\n#####"),
    ],
)
def test_spaces_are_parsed_as_floor_indentation_or_separators(text, expected):
    assert Errand(text).maze == Errand(expected).maze == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" S#\n ##\n G#", "spaces along the left side"),
        ("\n S#\n ##\n G#\n", "spaces along the left side"),
        (" S #\n # G", "spaces along the left side"),
        ("#S \n## \n#G ", "spaces along the right side"),
        ("   \nS#G", "spaces along the top side"),
        ("S G\n## \n   ", "spaces along the bottom side"),
        ("S   #\n# # G", "floor or separators between cells"),
        ("# # # # #\n# S # G #\n# # # # #", "cannot be reached"),
        ("S\n## \nG..", "trailing spaces do not count"),
    ],
)
def test_maze_with_ambiguous_spaces_is_refused(text, message):
    with pytest.raises(NelibError, match=message):
        Errand(text)
