"""An experiment: a builder, and its settings at three sizes. Nothing here loads JAX."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from nelib.core.errors import create_unknown_name_error

Settings = dict[str, Any]  # values by setting name, as in `--set KEY=VALUE`
Preset = Settings | Callable[[], Settings]  # a function defers reading a file until the settings are needed
SIZES = ("quick", "full", "paper")
BUDGET_KEYS = ("generations", "steps", "seconds")


def merge_settings(base: Settings, changes: Settings) -> Settings:
    """Return `base` updated with `changes`.

    A budget key in `changes` replaces the whole budget of `base`, so that `generations=N` runs exactly N.
    """
    if any(key in changes for key in BUDGET_KEYS):
        base = {key: value for key, value in base.items() if key not in BUDGET_KEYS}
    return base | changes


@dataclass(frozen=True)
class Experiment:
    """A named pairing of a method and a task. A topic's `presets` module lists these as `EXPERIMENTS`."""

    name: str  # as in `nelib run NAME`
    summary: str  # the description that `nelib list` prints
    builder: str  # the name of a function in the topic's `builders` module, which is imported on first use
    arguments: tuple[Any, ...] = ()  # passed to the builder, before the overrides
    _: KW_ONLY
    quick: Preset  # the settings of the quick size, on which the other two sizes are based
    full: Preset | None = None  # the settings of the stored studies; None means `quick`
    paper: Settings | None = None  # the published settings, as changes to `quick`
    target_score: float | None = None  # the score that a quick run reaches on at least 8 of 10 seeds
    quick_fraction: float = 1.0  # the fraction of `quick`'s budget that the quick size uses
    topic: str = ""  # the topic's package, which the catalog fills in

    def get_settings(self, size: str) -> Settings:
        """Return the preset for `size`: "quick", "full" or "paper"."""
        if size not in SIZES:
            raise create_unknown_name_error("size", size, SIZES)
        preset = self.full if size == "full" and self.full else self.quick
        values = preset if isinstance(preset, dict) else preset()
        if size == "paper":
            return merge_settings(values, self.paper or {})
        if size == "quick" and self.quick_fraction != 1:
            return values | {
                key: round(self.quick_fraction * values[key]) for key in BUDGET_KEYS if key in values
            }
        return values
