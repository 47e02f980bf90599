"""Name the construct that prevents JAX from tracing an answer, and its replacement."""

import inspect
import linecache
import traceback

from jax import errors

from nelib.core.errors import format_error
from nelib.exercises.calling import Function

ADVICE = {
    errors.TracerArrayConversionError: "passes a traced array to NumPy or SciPy: use jnp rather than np",
    errors.TracerBoolConversionError: (
        "needs the truth value of a traced array, as `if`, `and`, `or`, max() and min() do: "
        "use jnp.where, &, |, jnp.maximum or jnp.minimum"
    ),
    errors.NonConcreteBooleanIndexError: "indexes with a boolean mask: use jnp.where(mask, x, 0)",
    errors.TracerIntegerConversionError: "uses a traced array as a list index or a range: index a jnp array",
    errors.ConcretizationTypeError: (
        "converts a traced array to Python, as float(), int(), .item() and `math` do: use jnp functions"
    ),
}


def _get_advice(error: Exception) -> str:
    # NumPy replaces JAX's error with its own when a traced value is assigned to an element.
    for cause in (error, error.__cause__):
        for kind, advice in ADVICE.items():
            if isinstance(cause, kind):
                return advice if cause is error else "assigns to a NumPy array: use x = x.at[i].set(value)"
    if isinstance(error, TypeError) and "immutable" in str(error):
        return "assigns to an array in place: use x = x.at[i].set(value)"
    return f"raises {format_error(error)}"


def _find_expression(answer: Function, error: Exception) -> str:
    """Return the source of the innermost failing expression in `answer` or its helpers, or ""."""
    namespace = getattr(inspect.unwrap(answer), "__globals__", None)
    frames = zip(
        traceback.walk_tb(error.__traceback__), traceback.extract_tb(error.__traceback__), strict=True
    )
    summaries = [summary for (frame, _), summary in frames if frame.f_globals is namespace]
    if not summaries:
        return ""
    last = summaries[-1]
    line = linecache.getline(last.filename, last.lineno or 0).encode()  # column offsets count bytes
    return line[last.colno : last.end_colno if last.end_lineno == last.lineno else None].decode().strip()


def explain_tracing_error(answer: Function, error: Exception) -> str:
    """Return one sentence on the `error` that tracing `answer` raised."""
    expression = _find_expression(answer, error)
    return f"{f'`{expression}`' if expression else 'Your function'} {_get_advice(error)}."
