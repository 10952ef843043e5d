"""Replays a traced prediction in JAX's plainest primitives.

While it traces, jax2onnx replaces much of ``jax.numpy`` with stand-ins that take fewer arguments and promote types
in other ways. Tracing first and replaying keeps the layers clear of them.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, JaxprEqn, Literal

_CALLS = ("jit", "pjit", "closed_call", "custom_jvp_call", "custom_vjp_call", "remat2")


def replay(closed: Any, *arguments: Any) -> list[Any]:
    """The results of a jaxpr, with its inner calls inlined and the operations in `_REWRITES` spelt out."""
    jaxpr, constants = (closed.jaxpr, closed.consts) if isinstance(closed, ClosedJaxpr) else (closed, ())
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True))

    def read(variable: Any) -> Any:
        return np.asarray(variable.val, variable.aval.dtype) if isinstance(variable, Literal) else values[variable]

    for equation in jaxpr.eqns:
        values.update(zip(equation.outvars, _apply(equation, list(map(read, equation.invars))), strict=True))
    return list(map(read, jaxpr.outvars))


def _apply(equation: JaxprEqn, inputs: list[Any]) -> Any:
    name, params = equation.primitive.name, equation.params
    if name in _CALLS:
        return replay(params.get("jaxpr") or params["call_jaxpr"], *inputs)
    if name in _REWRITES:
        return [_REWRITES[name](*inputs, **params)]
    if name == "scan":
        params = params | {"jaxpr": jax.make_jaxpr(partial(replay, params["jaxpr"]))(*params["jaxpr"].in_avals)}
    results = equation.primitive.bind(*inputs, **params)
    return results if equation.primitive.multiple_results else [results]


def _pad(x: Array, fill: Any, padding_config: Any) -> Array:
    """By concatenation, which unlike jax2onnx's padding takes sizes that are free or negative."""
    for axis, (low, high, interior) in enumerate(padding_config):
        if interior:
            x = lax.pad(x, fill, [(0, 0, interior if other == axis else 0) for other in range(x.ndim)])
        cut = [-size if isinstance(size, int | np.integer) and size < 0 else 0 for size in (low, high)]
        if any(cut):
            x = lax.slice_in_dim(x, cut[0], x.shape[axis] - cut[1], axis=axis)
        before, after = (
            [lax.broadcast(fill, (*x.shape[:axis], size, *x.shape[axis + 1 :]))] if size != 0 else []
            for size in (low + cut[0], high + cut[1])
        )
        x = lax.concatenate([*before, x, *after], axis)
    return x


def _reduce_window(combine: Callable[[Array, Array], Array], neutral: float, x: Array, **window: Any) -> Array:
    """As shifted slices, axis by axis: jax2onnx's pooling of images does not run in onnxruntime."""
    if set(window["base_dilation"]) != {1}:
        raise NotImplementedError("pooling over a dilated input")
    x = _pad(x, np.asarray(neutral, x.dtype), [(low, high, 0) for low, high in window["padding"]])
    axes = zip(window["window_dimensions"], window["window_strides"], window["window_dilation"], strict=True)
    for axis, (size, stride, dilation) in enumerate(axes):
        span = x.shape[axis] - (size - 1) * dilation
        starts = range(0, size * dilation, dilation)
        if size > 1 or stride > 1:
            x = reduce(combine, [lax.slice_in_dim(x, start, start + span, stride, axis) for start in starts])
    return x


_REWRITES: dict[str, Callable[..., Array]] = {
    "pad": _pad,
    "reduce_window_max": partial(_reduce_window, lax.max, -np.inf),
    "reduce_window_min": partial(_reduce_window, lax.min, np.inf),
    "reduce_window_sum": partial(_reduce_window, lax.add, 0.0),
}
