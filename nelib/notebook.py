"""`nelib.setup`, which the first cell of each notebook calls."""

import sys

import jax

from nelib.core import NelibError
from nelib.core.tracebacks import install_exception_handler
from nelib.core.version import UNSTATED_VERSION, VERSION, get_api_version
from nelib.run.backend.sharding import configure_devices

# The set-up cell of the 0.1.0 lessons passes no version. It defines these names just before its call.
UNVERSIONED_CELL_NAMES = {"SOURCE", "ARCHIVES", "pip", "requirement"}


def setup(written_for: str | None = None) -> None:
    """Configure JAX to use every core or the GPU, and print the devices. Call it before JAX computes.

    Args:
        written_for: the nelib version that the calling notebook was written for. If its major or minor
            number differs from the installed one, a one-line NelibError gives the upgrade step.
    """
    install_exception_handler()
    devices = configure_devices()
    if written_for is None:
        is_unversioned_lesson = sys._getframe(1).f_globals.keys() >= UNVERSIONED_CELL_NAMES
        written_for = UNSTATED_VERSION if is_unversioned_lesson else VERSION
    mismatch = f"this notebook was written for nelib {written_for}, but {VERSION} is installed"
    if get_api_version(written_for) < get_api_version(VERSION):
        raise NelibError(
            f"{mismatch}: run `nelib lab` for a current copy and move your edits there, or apply the "
            f'renames in CHANGELOG.md and call nelib.setup(written_for="{VERSION}")'
        )
    if get_api_version(written_for) > get_api_version(VERSION):
        raise NelibError(f"{mismatch}: upgrade nelib from where you installed it, and restart the kernel")
    print(f"nelib is ready: JAX {jax.__version__} on {devices}")
