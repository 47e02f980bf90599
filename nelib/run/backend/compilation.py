"""JIT compilation of functions of a settings object, with program reuse, timing and a memory check."""

import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax

from nelib.core import NelibError, PyTree, hardware
from nelib.core.device import get_devices, is_on_cpu
from nelib.core.fingerprint import compute_fingerprint
from nelib.core.purity import Trace, trace_context, trace_pure
from nelib.run.backend.cache import is_near_memory_map_limit


class CompilationStats:
    """Process-wide counters. A run subtracts the compilation time from its training time."""

    seconds = 0.0  # total time spent compiling
    cache_clear_count = 0  # how often all programs were evicted from memory


def _call_with_strong_types(function: Callable[..., PyTree], *args: Any) -> PyTree:
    # A result that comes from a Python scalar is weakly typed, and passing it back in would recompile.
    return jax.tree.map(lambda x: jax.lax.convert_element_type(x, jax.numpy.result_type(x)), function(*args))


def _get_compiler_options(is_cpu: bool, is_rarely_called: bool) -> dict[str, Any]:
    """Return XLA options for loops over small arrays on a CPU, and none for other devices."""
    if not is_cpu:
        return {}
    options: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
    if is_rarely_called:  # compilation takes about 25% less time, and execution up to 50% more
        options["xla_backend_optimization_level"] = 1
    # JAX 0.11 and 0.12 delegate reductions to YNNPACK, whose call overhead exceeds these small sums.
    if jax.__version_info__ < (0, 13):
        options["xla_cpu_experimental_ynn_fusion_type"] = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
    return options


@cache
def _get_shared_program(
    function: Callable[..., PyTree], is_cpu: bool, is_rarely_called: bool
) -> tuple[Any, dict[Any, Any]]:
    """Return the jitted `function`, and a mutable table of the signatures that it has been compiled for."""
    options = _get_compiler_options(is_cpu, is_rarely_called)
    return jax.jit(partial(_call_with_strong_types, function), compiler_options=options), {}


def check_memory(required_bytes: float) -> None:
    """Raise NelibError if `required_bytes` exceeds the memory of the device or container."""
    stats = get_devices()[0].memory_stats()
    limit = stats["bytes_limit"] if stats and "bytes_limit" in stats else hardware.get_memory_limit()
    if required_bytes > limit:
        raise NelibError(
            f"this size needs about {required_bytes / 1e9:,.1f} GB of memory and there are {limit / 1e9:.1f} "
            "GB; use a smaller population, network or buffer, or fewer episodes"
        )


def _get_max_array_bytes(jaxpr: Any) -> int:
    """Return the size in bytes of the largest array that a top-level equation of `jaxpr` produces."""
    avals = [out.aval for equation in jaxpr.eqns for out in equation.outvars if hasattr(out.aval, "dtype")]
    return max((aval.size * aval.dtype.itemsize for aval in avals), default=0)


def _trace_and_compile(create_trace: Callable[[], Trace], replica_count: int) -> Trace:
    start_time = time.perf_counter()
    if is_near_memory_map_limit():
        jax.clear_caches()
        CompilationStats.cache_clear_count += 1
    trace = create_trace()
    # XLA crashes on extremely large arrays. The divisor allows for those that it optimises away.
    check_memory(_get_max_array_bytes(trace.traced.jaxpr) / 16)
    with trace_context(trace.context):
        usage = trace.traced.lower().compile().memory_analysis()
    if usage:
        program_bytes = usage.argument_size_in_bytes + usage.output_size_in_bytes + usage.temp_size_in_bytes
        check_memory(replica_count * program_bytes)
    CompilationStats.seconds += time.perf_counter() - start_time
    return trace


def compile_function(
    function: Callable[..., PyTree], owner: Any, replica_count: int = 1, is_rarely_called: bool = False
) -> Callable[..., PyTree]:
    """Return `partial(function, owner)`, which is compiled on its first call with each signature.

    Args:
        function: A pure function whose first argument is `owner`.
        owner: A pytree of settings. Owners that differ only in floats share one program. One that holds a
            user's task, function or data is always recompiled, because that may have changed, and raises
            NelibError if it is impure.
        replica_count: The number of devices that run the program in the same memory.
        is_rarely_called: If True, the program is optimised less, and compiles faster.
    """
    leaves, structure = jax.tree.flatten(owner)
    has_user_code = bool(compute_fingerprint(owner))
    options = _get_compiler_options(is_on_cpu(), is_rarely_called)
    if all(isinstance(leaf, float) for leaf in leaves) and not has_user_code:
        (program, traces), leading_args = (
            _get_shared_program(function, is_on_cpu(), is_rarely_called),
            [owner],
        )
    else:
        program = jax.jit(partial(_call_with_strong_types, function, owner), compiler_options=options)
        traces, leading_args = {}, []

    def create_trace(args: tuple[PyTree, ...]) -> Trace:
        if has_user_code:
            bound_function = partial(_call_with_strong_types, function, owner)
            return trace_pure(bound_function, owner, args, compiler_options=options)
        return Trace(program, program.trace(*leading_args, *args), None)

    def call(*args: PyTree) -> PyTree:
        signature = structure, tuple((leaf.shape, leaf.dtype) for leaf in jax.tree.leaves(args))
        if (signature, CompilationStats.cache_clear_count) not in traces:
            trace = _trace_and_compile(partial(create_trace, args), replica_count)
            traces[signature, CompilationStats.cache_clear_count] = trace.program, trace.context
        jitted, context = traces[signature, CompilationStats.cache_clear_count]
        if context is None:
            return jitted(*leading_args, *args)
        with trace_context(context):
            return jitted(*args)

    return call
