"""Migrations of saved data to the current format, with one module for each format that is read.

A migration works in memory and never rewrites a file. `run.json` is written once, so a resumed run keeps an
old one beside a new checkpoint: each of the two files is migrated according to its own format number.
This package imports no JAX, because `nelib list` reads `tuned.json` through it.
"""

from typing import Any

from nelib.storage.migrations import format_1, format_2

FORMAT = 3


def migrate_config(config: dict[str, Any], config_format: int) -> dict[str, Any]:
    """Return `config`, a `run.json` or a stored study's arm in `config_format`, in the current format."""
    return format_2.migrate_config(config) if config_format <= 2 else config


def migrate_run(
    config: dict[str, Any], state: list[Any], checkpoint_format: int
) -> tuple[dict[str, Any], list[Any]]:
    """Return `config` (a `run.json`) and `state` (leaves in `checkpoint_format`) in the current format."""
    if checkpoint_format == 1:
        state = format_1.migrate_cma_state(config, state)
        config = config | {"agent": format_1.bound_graph_actions(config["agent"])}
    return migrate_config(config, config["format"]), state
