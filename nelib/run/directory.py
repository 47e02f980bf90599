"""Exclusive use of an output directory by one run."""

import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nelib.core import NelibError
from nelib.core.files import write_atomically
from nelib.core.fingerprint import format_labels
from nelib.run.provenance import find_code_changes
from nelib.storage.checkpoint import (
    CHECKPOINT_FILE,
    CONFIG_FILE,
    Checkpoint,
    pack_checkpoint,
    read_config,
    read_run_id,
    report_read_errors,
    report_write_errors,
    write_checkpoint,
)


def _find_differences(name: str, saved: Any, current: Any) -> Iterator[str]:
    if isinstance(saved, dict) and isinstance(current, dict):
        for key in saved | current:
            yield from _find_differences(key, saved.get(key), current.get(key))
    elif saved != current:
        yield f"{name} was {saved}, now {current}"


def find_config_difference(saved: dict[str, Any], current: dict[str, Any]) -> str | None:
    """Describe the first difference in seed, settings or code between the configs `saved` and `current`."""
    texts = [text for key in ("seed", "method") for text in _find_differences(key, saved[key], current[key])]
    if labels := find_code_changes(saved.get("code", {}), current["code"]):
        texts.append(f"your code differs in {format_labels(labels)}")
    return next(iter(texts), None)


def _get_checksum(checkpoint: Path | io.BytesIO) -> int:
    """Return the CRC of the progress totals in `checkpoint`, which the archive's index already holds."""
    with zipfile.ZipFile(checkpoint) as archive:
        return archive.getinfo("totals.npy").CRC


class RunDirectory:
    """The output directory `path` of one run. It detects writes by any other run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.run_id = ""  # empty until the directory is claimed
        self.expected_checksums: set[int | None] = {None}  # of the checkpoint, unless another run wrote it

    def _read_checksum(self) -> int | None:
        checkpoint_path = self.path / CHECKPOINT_FILE
        with report_read_errors(checkpoint_path):
            return _get_checksum(checkpoint_path) if checkpoint_path.exists() else None

    def claim(self, config: dict[str, Any], resume: bool) -> bool:
        """Claim the directory for the run with `config`, and return whether it contains a checkpoint.

        An existing run must have the same settings, and is an error unless `resume` is True.
        """
        config_path = self.path / CONFIG_FILE
        with report_write_errors(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            has_config = config_path.exists() and config_path.stat().st_size > 0
            if not (has_config or (self.path / CHECKPOINT_FILE).exists()):
                self._create_config(config, resume)
            elif not resume:
                raise self._create_overwrite_error()
        # The code is compared with the checkpoint's, which records the values that are only run-time state.
        if has_config and (change := find_config_difference(read_config(self.path), config | {"code": {}})):
            raise NelibError(
                f"{self.path} holds a run with other settings ({change}); choose another directory"
            )
        self.run_id, self.expected_checksums = read_run_id(self.path), {self._read_checksum()}
        return None not in self.expected_checksums

    def _create_config(self, config: dict[str, Any], resume: bool) -> None:
        config_path = self.path / CONFIG_FILE
        try:
            config_path.touch(exist_ok=resume)  # of two runs that start together, only one can create it
        except FileExistsError:
            raise self._create_overwrite_error() from None
        try:
            write_atomically(config_path, json.dumps(config, indent=1).encode())
        except BaseException:
            config_path.unlink()  # otherwise a retry would mistake the empty file for another run's
            raise

    def _create_overwrite_error(self) -> NelibError:
        return NelibError(f"{self.path} already holds a run; resume it, or choose another directory")

    def write(self, checkpoint: Checkpoint) -> None:
        """Replace the saved checkpoint with `checkpoint`, unless another run has replaced it meanwhile."""
        content = pack_checkpoint(checkpoint._replace(metadata=checkpoint.metadata | {"run_id": self.run_id}))
        if (old_checksum := self._read_checksum()) not in self.expected_checksums:
            raise NelibError(
                f"something else has changed the run in {self.path}; create a new Run on that directory"
            )
        new_checksum = _get_checksum(content)
        self.expected_checksums = {old_checksum, new_checksum}  # a failed write leaves either one
        write_checkpoint(self.path, content)
        self.expected_checksums = {new_checksum}
