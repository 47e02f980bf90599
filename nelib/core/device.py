"""The platform on which JAX currently computes. A run may select the CPU on a machine that has a GPU."""

from typing import Any

import jax


def get_selected_platform() -> str | None:
    """Return the platform that `jax.default_device` or JAX_DEFAULT_DEVICE selects, or None."""
    device = jax.default_device.value
    return device if device is None or isinstance(device, str) else device.platform


def get_devices() -> list[Any]:
    """Return the local devices of the selected platform, or else of JAX's default one."""
    return jax.local_devices(backend=get_selected_platform())


def is_on_cpu() -> bool:
    """Return whether JAX currently computes on the CPU."""
    return bool(get_devices()[0].platform == "cpu")


def get_matmul_precision() -> Any:
    """Return the user's precision for matrix products, or else "highest" if there is an accelerator.

    By default, recent GPUs use TF32, whose three significant digits lose small mutations and fail the
    exercises' checks.
    """
    return jax.default_matmul_precision.value or (None if jax.default_backend() == "cpu" else "highest")
