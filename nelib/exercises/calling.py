"""Call an answer with the argument types that `check` used, in plain Python or from compiled code."""

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from nelib.core import PyTree

Function = Callable[..., Any]


def map_like(function: Callable[[Any, Any], Any], example: PyTree, value: Any) -> PyTree:
    """Apply `function(example_leaf, value_leaf)`, and return the results in the tuple structure of `example`.

    Unlike with `jax.tree.map`, `value` may hold a list or a stacked array where `example` holds a tuple.
    """
    if example is None:
        return None
    if not isinstance(example, tuple):
        return function(example, value)
    items = [map_like(function, *pair) for pair in zip(example, value, strict=True)]
    return type(example)(*items) if hasattr(example, "_fields") else tuple(items)


def cast_to_numpy(dtype: np.dtype, value: Any) -> Any:
    """Return a writable copy of `value` as `dtype`; a 0-d value becomes a Python scalar.

    A value that an integer or boolean `dtype` cannot represent keeps its own dtype.
    """
    array = np.asarray(value)
    with np.errstate(invalid="ignore"):
        converted = array.astype(dtype)
    if dtype.kind != "f" and array.dtype != dtype and not np.array_equal(converted, array):
        converted = array.copy()
    return converted if converted.ndim else converted.item()


def call_on_host(answer: Function, arguments: Sequence[Any]) -> Any:
    """Call `answer` on copies of `arguments`: NumPy arrays, or JAX arrays if it needs their methods."""

    def call_with(convert: Function) -> Any:
        return answer(*jax.tree.map(lambda x: convert(x) if hasattr(x, "shape") else x, arguments))

    with np.errstate(all="ignore"):
        try:
            return call_with(np.array)
        except AttributeError as error:
            if not (isinstance(error.obj, np.ndarray) and hasattr(jax.Array, error.name or "")):
                raise
        except jax.errors.TracerArrayConversionError:  # it indexes an argument inside its own vmap or scan
            pass
        return call_with(jnp.asarray)


def call_through_callback(
    function: Function, result_types: PyTree, arguments: PyTree, vectorized: bool
) -> PyTree:
    """Run `function(*arguments)` in Python each time that the enclosing compiled program reaches this call.

    Under `vmap` there is one callback for the whole batch. It calls `function` once for each element, or, if
    `vectorized`, once with the batch axes appended to every argument. The result is not differentiable.
    """
    first_rank = jnp.ndim(jax.tree.leaves(arguments)[0])

    def run_batch(*batched: PyTree) -> PyTree:
        leaves, structure = jax.tree.flatten(jax.tree.map(np.asarray, batched))
        batch_shape = leaves[0].shape[: leaves[0].ndim - first_rank]
        leading, trailing = range(len(batch_shape)), range(-len(batch_shape), 0)
        if vectorized:
            result = function(
                *jax.tree.unflatten(structure, (np.moveaxis(x, leading, trailing) for x in leaves))
            )
            result = jax.tree.map(lambda x: np.moveaxis(x, trailing, leading), result)
        else:
            results = [
                function(*jax.tree.unflatten(structure, (x[i] for x in leaves)))
                for i in np.ndindex(batch_shape)
            ]
            result = jax.tree.map(lambda *elements: np.array(elements), *results)
        return jax.tree.map(
            lambda kind, x: x.astype(kind.dtype).reshape(batch_shape + kind.shape), result_types, result
        )

    return jax.pure_callback(run_batch, result_types, *arguments, vmap_method="broadcast_all")


def snapshot_globals(answer: Function) -> Function:
    """Return a copy of `answer` that keeps the current values of its global names, as do its helpers.

    A later cell may rebind a name, such as `step`, that the answer uses for a helper or a constant.
    """
    if not isinstance(answer, FunctionType):
        return answer
    namespace = dict(answer.__globals__)

    def rebind(function: FunctionType) -> FunctionType:
        copy = FunctionType(function.__code__, namespace, None, function.__defaults__, function.__closure__)
        copy.__name__, copy.__kwdefaults__ = function.__name__, function.__kwdefaults__
        copy.__dict__.update(function.__dict__)
        return copy

    for name, value in answer.__globals__.items():
        if isinstance(value, FunctionType) and value.__globals__ is answer.__globals__:
            namespace[name] = rebind(value)
    return rebind(answer)
