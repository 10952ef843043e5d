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
    """The results of a jaxpr, with its inner calls inlined and what jax2onnx cannot convert spelt out."""
    jaxpr, constants = (closed.jaxpr, closed.consts) if isinstance(closed, ClosedJaxpr) else (closed, ())
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True))

    def read(variable: Any) -> Any:
        kind: Any = variable.aval
        return np.asarray(variable.val, kind.dtype) if isinstance(variable, Literal) else values[variable]

    for equation in jaxpr.eqns:
        values.update(zip(equation.outvars, _apply(equation, list(map(read, equation.invars))), strict=True))
    return list(map(read, jaxpr.outvars))


def _apply(equation: JaxprEqn, inputs: list[Any]) -> Any:
    name, params = equation.primitive.name, equation.params
    if params.get("name") == "_uniform":  # dropout that keeps everything; the final check refuses draws that matter
        kind: Any = equation.outvars[0].aval
        return [lax.broadcast(np.zeros((), kind.dtype), kind.shape)]
    if name in _CALLS:
        return replay(params.get("jaxpr") or params["call_jaxpr"], *inputs)
    if name in _REWRITES:
        return [_REWRITES[name](*inputs, **params)]
    if name == "conv_general_dilated" and inputs[0].ndim == 5:
        return [_convolve_volumes(*inputs, **params)]
    if name == "sort" and params["num_keys"] == 1:
        return _sort(inputs, params["dimension"])
    if name == "gather" and inputs[1].ndim == 1 and not params["dimension_numbers"].collapsed_slice_dims:
        return [_slice_freely(inputs[0], inputs[1], params["dimension_numbers"].start_index_map, params["slice_sizes"])]
    if name == "scan":
        params = params | {"jaxpr": jax.make_jaxpr(partial(replay, params["jaxpr"]))(*params["jaxpr"].in_avals)}
    results = equation.primitive.bind(*inputs, **params)
    return results if equation.primitive.multiple_results else [results]


def _pad(x: Array, fill: Any, padding_config: Any) -> Array:
    """By concatenation, which unlike jax2onnx's padding takes sizes that are free or negative."""
    for axis, (low, high, interior) in enumerate(padding_config):
        if interior:
            size, spread = x.shape[axis], lax.expand_dims(x, [axis + 1])
            spread = _pad(spread, fill, [(0, 0, 0)] * (axis + 1) + [(0, interior, 0)])
            x = lax.slice_in_dim(lax.collapse(spread, axis, axis + 2), 0, size * (interior + 1) - interior, axis=axis)
        cut = [-int(size) if isinstance(size, int | np.integer) and size < 0 else 0 for size in (low, high)]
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
        if size > 1 or stride > 1:
            x = reduce(combine, _shifted(x, axis, size, stride, dilation))
    return x


def _convolve_volumes(x: Array, kernel: Array, **conv: Any) -> Array:
    """As a sum of convolutions of images, one for each layer of the kernel's depth."""
    (batch, feature, *space), (out, into, *window), result = conv["dimension_numbers"]
    x, kernel = lax.transpose(x, (batch, *space, feature)), lax.transpose(kernel, (*window, into, out))
    depth_padding = (*conv["padding"][0], conv["lhs_dilation"][0] - 1)
    x = _pad(x, np.zeros((), x.dtype), [(0, 0, 0), depth_padding])
    options = {name: conv[name][1:] for name in ("window_strides", "padding", "lhs_dilation", "rhs_dilation")}
    options |= {"dimension_numbers": ("NHWC", "HWIO", "NHWC"), "feature_group_count": conv["feature_group_count"]}
    slabs = _shifted(x, 1, kernel.shape[0], conv["window_strides"][0], conv["rhs_dilation"][0])
    parts = [
        lax.conv_general_dilated(lax.collapse(slab, 0, 2), lax.index_in_dim(kernel, layer, keepdims=False), **options)
        for layer, slab in enumerate(slabs)
    ]
    y = lax.reshape(reduce(lax.add, parts), (*slabs[0].shape[:2], *parts[0].shape[1:]))
    return lax.transpose(y, np.argsort([result[0], *result[2:], result[1]]).tolist())


def _sort(arrays: list[Array], axis: int) -> list[Array]:
    """A stable sort by the first array, by comparing all pairs: jax2onnx cannot sort along a free axis."""
    shape = (*arrays[0].shape[: axis + 1], *arrays[0].shape[axis:])

    def along(x: Array, kept: int) -> Array:
        return lax.broadcast_in_dim(x, shape, [other for other in range(len(shape)) if other != 2 * axis + 1 - kept])

    keys = lax.convert_element_type(arrays[0], "int32" if arrays[0].dtype == bool else arrays[0].dtype)
    own, other = along(keys, axis), along(keys, axis + 1)
    places = lax.broadcasted_iota("int32", keys.shape, axis)
    before = (other < own) | ((other == own) & (along(places, axis + 1) < along(places, axis)))
    chosen = along(before.astype("int32").sum(axis + 1, "int32"), axis + 1) == along(places, axis)
    numbers = [keys, *arrays[1:]]
    picked = [lax.select(chosen, along(x, axis + 1), lax.broadcast(np.zeros((), x.dtype), shape)) for x in numbers]
    return [y.sum(axis + 1).astype(x.dtype) for x, y in zip(arrays, picked, strict=True)]


def _slice_freely(x: Array, starts: Array, axes: tuple[int, ...], sizes: tuple[object, ...]) -> Array:
    """Row by row, since a slice that jax2onnx gathers in one piece must have fixed sizes."""
    for axis, size in enumerate(sizes):
        if size != x.shape[axis]:
            start = lax.index_in_dim(starts, axes.index(axis), keepdims=False) if axis in axes else 0
            first = lax.convert_element_type(start, "int32")
            places = lax.add(lax.broadcasted_iota("int32", (size, 1), 0), first)
            others = tuple(other for other in range(x.ndim) if other != axis)
            numbers = lax.GatherDimensionNumbers(others, (axis,), (axis,))
            x = lax.gather(x, places, numbers, (*x.shape[:axis], 1, *x.shape[axis + 1 :]), mode="promise_in_bounds")
    return x


def _shifted(x: Array, axis: int, size: int, stride: int, dilation: int) -> list[Array]:
    """What each cell of a window sees as the window slides along ``axis``."""
    span = x.shape[axis] - (size - 1) * dilation
    return [lax.slice_in_dim(x, start, start + span, stride, axis) for start in range(0, size * dilation, dilation)]


_REWRITES: dict[str, Callable[..., Array]] = {
    "pad": _pad,
    "reduce_window_max": partial(_reduce_window, lax.max, -np.inf),
    "reduce_window_min": partial(_reduce_window, lax.min, np.inf),
    "reduce_window_sum": partial(_reduce_window, lax.add, 0.0),
}
