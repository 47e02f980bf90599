"""The directories that are bundled with nelib, and atomic file writes."""

import os
import uuid
from contextlib import suppress
from pathlib import Path

from nelib.core.errors import NelibError

PACKAGE_DIRECTORY = Path(__file__).resolve().parent.parent
_unfinished_paths: set[Path] = set()  # the temporary files of writes in progress


def get_bundled_directory(name: str) -> Path:
    """Return the directory `name`, "chapters" or "data": in the installed package, or in the checkout."""
    if name not in ("chapters", "data"):
        raise NelibError(f"nelib bundles no directory {name!r}; choose from chapters, data")
    installed_path = PACKAGE_DIRECTORY / name
    return installed_path if installed_path.is_dir() else PACKAGE_DIRECTORY.parent / name


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path`, so that a crash leaves either the complete old file or the new one."""
    # Not tempfile, whose files only their owner may read. A rename is atomic only within one filesystem.
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    _unfinished_paths.add(temporary)
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        error.filename = str(path)  # a failed write() names no file at all
        raise
    finally:
        temporary.unlink(missing_ok=True)
        _unfinished_paths.discard(temporary)


def remove_unfinished_files() -> None:
    """Delete the temporary files of `write_atomically`, before an exit that skips `finally` clauses."""
    for path in list(_unfinished_paths):
        with suppress(OSError):
            path.unlink()
