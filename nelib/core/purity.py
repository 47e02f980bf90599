"""Tracing a user's code, and refusing it if compiling would freeze part of it.

JAX runs Python code once, while tracing, and then repeats the operations that it recorded. A draw from a
NumPy generator, or a counter in `self`, would therefore keep its first value. Such code is recognised by what
state it changes, not by what it returns, so detection does not depend on the probability of a random event.
"""

import os
import random
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import CodeType
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.core import Literal

from nelib.core.errors import NelibError, format_error
from nelib.core.fingerprint import (
    Fingerprint,
    Walker,
    compute_fingerprint,
    find_changes,
    format_labels,
    hash_array,
    hash_text,
    is_library_file,
)
from nelib.core.records import PyTree

TOOL_ID = 4  # for sys.monitoring, which reserves the others for debuggers, profilers and the like
CHECKED_RETURN_COUNT = 3  # for each function: a helper may be called thousands of times in one trace
ENTROPY_FUNCTIONS = (
    random.SystemRandom.random,
    random.SystemRandom.getrandbits,  # which seeds np.random.default_rng()
    random.SystemRandom.randbytes,
    random.Random.seed,
)

# JAX caches the trace of a function by its identity, whatever globals it read. This value is in that key too.
trace_context = jax.make_user_context()


class TraceEpoch:
    """Counts the edits to users' code, after each of which no cached trace may be used."""

    number = 0
    fingerprint: Fingerprint = {}  # noqa: RUF012 - every label's latest digest in this process


class Trace(NamedTuple):
    """A function that has been traced and found free of side effects."""

    program: Any  # the jitted function. Call it under `trace_context(context)` to reuse `traced`
    traced: Any  # the result of `program.trace`
    context: tuple[int, int] | None  # the trace epoch, and the index of the trace within it


def hash_jaxpr(jaxpr: Any) -> str:
    """Return a digest of the operations, constants and data flow of an open or closed `jaxpr`."""
    tokens: list[Any] = [hash_array(constant) for constant in getattr(jaxpr, "consts", ())]
    jaxpr = getattr(jaxpr, "jaxpr", jaxpr)
    indices = {variable: index for index, variable in enumerate((*jaxpr.constvars, *jaxpr.invars))}

    def identify(atom: Any) -> int | str:
        return hash_array(atom.val) if isinstance(atom, Literal) else indices.setdefault(atom, len(indices))

    for equation in jaxpr.eqns:
        tokens += [equation.primitive.name, *map(identify, (*equation.invars, *equation.outvars))]
        tokens += [str(variable.aval) for variable in equation.outvars]
        for parameter in jax.tree.leaves(equation.params):
            if hasattr(parameter, "eqns"):
                tokens.append(hash_jaxpr(parameter))
            elif isinstance(parameter, int | float):
                tokens.append(parameter)
    return hash_text(repr([tokens, *map(identify, jaxpr.outvars)]))


def get_generator_states() -> dict[str, Any]:
    """Return the states of the global random generators of NumPy and Python, by name."""
    numpy_state = repr(jax.tree.map(hash_array, np.random.get_state(legacy=False)))  # noqa: NPY002
    return {"np.random": numpy_state, "Python's random module": random.getstate()}


@contextmanager
def monitor_events(callbacks: dict[int, tuple[Callable[..., None], list[CodeType]]]) -> Iterator[None]:
    """For each `sys.monitoring` event, call its callback when it occurs in one of its code objects."""
    masks: dict[CodeType, int] = Counter()
    sys.monitoring.use_tool_id(TOOL_ID, "nelib")
    try:
        for event, (callback, code_objects) in callbacks.items():
            sys.monitoring.register_callback(TOOL_ID, event, callback)
            for code in code_objects:
                masks[code] |= event
                sys.monitoring.set_local_events(TOOL_ID, code, masks[code])
        yield
    finally:
        for code_objects in (entry[1] for entry in callbacks.values()):
            for code in code_objects:
                sys.monitoring.set_local_events(TOOL_ID, code, 0)
        sys.monitoring.free_tool_id(TOOL_ID)


@contextmanager
def record_side_effects(owner: Any) -> Iterator[list[str]]:
    """Yield a list that receives a description of each side effect of the user's code in `owner`."""
    fingerprint, generators = compute_fingerprint(owner), get_generator_states()
    effects: list[str] = []
    return_counts, thread = Counter[CodeType](), threading.get_ident()

    def check_state(name: str) -> None:
        used = [key for key, state in get_generator_states().items() if state != generators[key]]
        effects.extend(f"{name} draws from {generator}" for generator in used)
        if labels := find_changes(fingerprint, compute_fingerprint(owner)):
            effects.append(f"{name} changes {format_labels(labels)}")

    def on_return(code: CodeType, *_: Any) -> None:
        # Comparing only at the end would miss a counter that `reset` clears and `step` raises.
        return_counts[code] += 1
        if not effects and return_counts[code] <= CHECKED_RETURN_COUNT and threading.get_ident() == thread:
            check_state(code.co_qualname.replace(".<locals>", ""))

    def on_entropy(*_: Any) -> None:
        is_seeded = sys._getframe(1).f_locals.get("a") is not None  # the argument of Random.seed
        if not is_seeded and threading.get_ident() == thread:
            effects.append(f"{locate_user_code(traceback.extract_stack())} creates an unseeded generator")

    def on_call(code: CodeType, offset: int, function: Any, argument: Any) -> None:
        if function is os.urandom:
            effects.append(f"{code.co_qualname} draws from os.urandom")

    events, user_code = sys.monitoring.events, Walker(owner).code_objects
    with monitor_events(
        {
            events.PY_RETURN: (on_return, user_code),
            events.CALL: (on_call, user_code),
            events.PY_START: (on_entropy, [function.__code__ for function in ENTROPY_FUNCTIONS]),
        }
    ):
        yield effects
    check_state("your code")


def locate_user_code(frames: traceback.StackSummary) -> str:
    """Return the function, file and line of the innermost of `frames` that is the user's."""
    for frame in reversed(frames):
        if not is_library_file(frame.filename):
            source = f", at `{frame.line}`" if frame.line else ""
            return f"{frame.name} ({frame.filename}, line {frame.lineno}{source})"
    return "your code"


@contextmanager
def explain_trace_errors() -> Iterator[None]:
    """Convert an exception during tracing, whose traceback is long, to a NelibError with its location."""
    try:
        yield
    except NelibError:
        raise
    except Exception as error:
        location = locate_user_code(traceback.extract_tb(error.__traceback__))
        if isinstance(error, jax.errors.JAXTypeError | jax.errors.JAXIndexError) and not isinstance(
            error, jax.errors.UnexpectedTracerError
        ):
            raise NelibError(
                f"{location} is compiled, so its arrays have no values yet: use jnp rather than np, "
                "and jnp.where rather than `if`, int(), float() or an index into a list"
            ) from error
        raise NelibError(f"{location} raised {format_error(error)[:400]}") from error


def trace_pure(function: Callable[..., PyTree], owner: Any, arguments: PyTree, **jit_options: Any) -> Trace:
    """Trace `function(*arguments)`, which runs the user's code in `owner`, unless that has side effects.

    It is traced twice. The first trace may fill a cache, and only the second must leave everything unchanged.
    """
    fingerprint = compute_fingerprint(owner)
    TraceEpoch.number += bool(find_changes(TraceEpoch.fingerprint, fingerprint))
    TraceEpoch.fingerprint.update(fingerprint)

    def trace(index: int) -> Trace:
        context, program = (TraceEpoch.number, index), jax.jit(partial(function), **jit_options)
        with trace_context(context), explain_trace_errors():
            return Trace(program, program.trace(*arguments), context)

    first = trace(0)
    with record_side_effects(owner) as effects:
        second = trace(1)
    if effects or hash_jaxpr(first.traced.jaxpr) != hash_jaxpr(second.traced.jaxpr):
        TraceEpoch.number += 1  # otherwise a second attempt could skip the code, and use the frozen trace
        raise NelibError(
            f"{effects[0] if effects else 'your code changes from call to call'}, but compiling would freeze "
            "its first call. Draw randomness with jax.random from the key, and keep whatever changes in the "
            "state, not in self or a global"
        )
    return second
