"""nelib's version, and its comparison with the version that a notebook was written for."""

import re

from nelib.core.errors import NelibError

# A test keeps this equal to pyproject.toml's. The metadata of an editable install is stale after `git pull`.
VERSION = "0.2.0"
UNSTATED_VERSION = "0.1.0"  # the only release whose notebooks state none


def get_api_version(version: str) -> tuple[int, int]:
    """Return the (major, minor) numbers of `version`. Releases that share them export the same names."""
    if not (isinstance(version, str) and (match := re.match(r"(\d+)\.(\d+)", version))):
        raise NelibError(f"written_for must be a version string such as {VERSION!r}, not {version!r}")
    return int(match[1]), int(match[2])
