"""NelibError, the only exception that nelib raises for bad input, and its common messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class NelibError(Exception):
    """An error that the user can correct. The message is one line that names the cause."""


def create_unknown_name_error(kind: str, name: str, choices: Iterable[str]) -> NelibError:
    """Return the error for a `name` that is not in `choices`, suggesting the closest match.

    `kind` says what is named, such as "experiment".
    """
    choices = list(choices)
    suggestion = "".join(f" (did you mean {x}?)" for x in get_close_matches(name.lower(), choices, n=1))
    return NelibError(f"unknown {kind} {name!r}{suggestion}; choose from: {', '.join(choices)}")


def create_missing_package_error(feature: str, packages: str) -> NelibError:
    """Return the error for a `feature` whose optional dependencies, `packages`, are not installed."""
    return NelibError(f"{feature} needs a package that is not installed; run: pip install {packages}")


def format_error(error: BaseException) -> str:
    """Return the type and message of `error` on one line, for inclusion in a NelibError."""
    return " ".join(f"{type(error).__name__}: {error}".split())
