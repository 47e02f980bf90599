"""Host callbacks, through which compiled code calls a simulator as a pure function of one environment."""

import atexit
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax import Array
from jax.experimental.buffer_callback import buffer_callback

from nelib.core.device import is_on_cpu

_idle_simulators: dict[Hashable, list[Any]] = defaultdict(list)
atexit.register(_idle_simulators.clear)  # the Atari emulator warns if it outlives its library


@contextmanager
def acquire_simulator(factory: Callable[..., Any], *arguments: Hashable) -> Iterator[Any]:
    """Take an instance of `factory(*arguments)` from a pool, for exclusive use within the context.

    Several devices may call the host concurrently, so the pool grows as needed.
    """
    pool = _idle_simulators[factory, arguments]
    try:
        simulator = pool.pop()
    except IndexError:
        simulator = factory(*arguments)
    yield simulator
    pool.append(simulator)


def call_host(
    callback: Callable[..., None], results: Sequence[jax.ShapeDtypeStruct], *arguments: Array
) -> Any:
    """Call `callback(*outputs, *arguments)` on the host, and return the outputs, which it writes in place.

    `results` gives the shape and dtype of each output. Outputs and `arguments` are vectors. Under `vmap`, the
    calls of all environments merge into one, in which `callback` gets one row per environment.
    """

    def call_with_rows(outputs: Sequence[Any], *arrays: Any) -> None:
        callback(*(x.reshape(-1, x.shape[-1]) for x in map(np.asarray, (*outputs, *arrays))))

    def call_with_new_outputs(*arrays: Array) -> list[np.ndarray]:
        outputs = [np.empty((*arrays[0].shape[:-1], *result.shape), result.dtype) for result in results]
        call_with_rows(outputs, *arrays)
        return outputs

    if is_on_cpu():  # NumPy can use JAX's buffers without a copy, which is ten times faster
        return buffer_callback(
            lambda _, *buffers: call_with_rows(*buffers), results, vmap_method="broadcast_all"
        )(*arguments)
    return jax.pure_callback(call_with_new_outputs, list(results), *arguments, vmap_method="broadcast_all")
