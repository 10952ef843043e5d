"""Convolutions over time whose outputs are reduced to their maxima at once.

Only the winning window of each example and feature has a gradient, so the backward pass adds up single windows
where the plain one runs two whole convolutions.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from functional.kernels.indexing import has_fixed_shape, row
from functional.layer import Carry, Context, Forward, Inputs, Layer, Params, unprefixed
from functional.layers.convolution import Conv
from functional.layers.pooling import GlobalPool
from functional.layers.vertices import Merge
from functional.signals import Signal, fill_padding, masked

_FEWEST_VALUES = 2048  # in one example's windows; below that, the loop over winners costs more than it saves


@dataclass(frozen=True)
class ConvMax(Layer):
    """``convs`` on one input, each pooled by `GlobalPool` ``"max"``: ``[batch, ...] -> [batch, all their features]``.

    The parameters of ``convs[k]`` are named ``k/...``. If ``merged``, their outputs are joined before the pooling.
    """

    convs: tuple[Conv, ...]
    merged: bool = False

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (x,) = inputs
        own = [unprefixed(str(index), params) for index in range(len(self.convs))]

        def plain() -> tuple[Signal, ...]:
            ys = tuple(conv.forward(p, {}, None, inputs, context)[0] for conv, p in zip(self.convs, own, strict=True))
            ys = (Merge().forward({}, {}, None, ys, context)[0],) if self.merged else ys
            return tuple(GlobalPool().forward({}, {}, None, (y,), context)[0] for y in ys)

        if not self._suits(x):
            return Signal(jnp.concatenate([y.value for y in plain()], 1)), statistics, carry
        jax.eval_shape(plain)  # the plain layers say what is wrong with a shape
        return Signal(self._maxima(own, x)), statistics, carry

    def _suits(self, x: Signal) -> bool:
        shape = x.value.shape
        if not has_fixed_shape(x.value) or not all(_slides_over_time(conv, shape) for conv in self.convs):
            return False
        if x.mask is not None and (x.mask.shape[:2] != shape[:2] or x.mask.size != math.prod(shape[:2])):
            return False
        return math.prod(shape[1:]) * min(conv.kernel[0] for conv in self.convs) >= _FEWEST_VALUES

    def _maxima(self, own: Sequence[Params], x: Signal) -> Array:
        batch, steps = x.value.shape[:2]
        pads = [conv.pads(x.value.shape)[0] for conv in self.convs]
        before, after = (max(sizes) for sizes in zip(*pads, strict=True))
        padded = jnp.pad(x.value.reshape(batch, steps, -1), ((0, 0), (before, after), (0, 0)))
        kernels = tuple(p["w"].reshape(len(p["w"]), -1, p["w"].shape[-1]) for p in own)
        masks: list[Any] = [conv.output_mask(x) for conv in self.convs]
        masks = [None if mask is None else mask.reshape(batch, -1) for mask in masks]
        pooled = [reduce(jnp.maximum, masks)] * len(masks) if self.merged and x.mask is not None else masks

        tops, starts, winners = [], [], []
        outputs = _correlate(*lax.stop_gradient((padded, kernels)))
        for conv, p, z, (low, high), *both in zip(self.convs, own, outputs, pads, masks, pooled, strict=True):
            z = z[:, before - low : before + steps + high - conv.kernel[0] + 1]
            winners.append(_first_maximum(_finish(conv, p, z, *both, fill=-jnp.inf)))
            tops.append(_at(z, winners[-1][:, None])[:, 0])
            starts.append(winners[-1] + (before - low))
        tops = _windows_times_kernels(tops, padded, kernels, starts)
        parts = zip(self.convs, own, tops, winners, masks, pooled, strict=True)
        maxima = [
            _finish(conv, p, z, *jax.tree.map(partial(_at, times=winner), both), fill=0)
            for conv, p, z, winner, *both in parts
        ]
        return jnp.concatenate(maxima, 1)


def _slides_over_time(conv: Conv, shape: tuple[int, ...]) -> bool:
    """Whether ``conv`` moves one step at a time along axis 1, and covers any further axes whole."""
    if len(shape) != len(conv.kernel) + 2 or conv.groups != 1 or set(conv.dilations) != {1} or conv.strides[0] != 1:
        return False
    first, *others = conv.pads(shape)
    return min(first) >= 0 and conv.kernel[1:] == shape[2:-1] and not any(map(any, others))


def _finish(conv: Conv, params: Params, z: Array, mask: Any, pooled_mask: Any, *, fill: float) -> Array:
    """What the pooling sees of the linear part ``z``. A merge may unmask what the convolution's own mask zeroed."""
    return fill_padding(masked(conv.finish(params, z), mask if conv.zero_masked else None), pooled_mask, fill)


def _at(array: Array, times: Array) -> Array:
    return jnp.take_along_axis(array, times, 1, mode="promise_in_bounds")


def _correlate(x: Array, kernels: Sequence[Array]) -> list[Array]:
    return [lax.conv_general_dilated(x, w, (1,), "VALID", dimension_numbers=("NWC", "WIO", "NWC")) for w in kernels]


def _first_maximum(y: Array) -> Array:
    """``y.argmax(1)``, which counts NaN as largest, from two plain reductions: XLA's own does not vectorise."""
    y, steps = lax.stop_gradient(y), y.shape[1]
    times = jnp.arange(steps, dtype="float32")[:, None]
    ranks = jnp.where(jnp.isnan(y), times - steps, jnp.where(y == y.max(1, keepdims=True), times, steps))
    return ranks.min(1).astype("int32") % steps


@jax.custom_vjp
def _windows_times_kernels(values: list[Array], x: Array, kernels: Sequence[Array], starts: list[Array]) -> list[Array]:
    """``values``, which are known to be ``vdot(x[b, start[b, f] :][: len(w)], w[..., f])`` for each kernel ``w``."""
    return values


def _keep_operands(values: list[Array], *operands: Any) -> Any:
    return _windows_times_kernels(values, *operands), operands


def _spread(operands: Any, cotangents: list[Array]) -> Any:
    x, kernels, starts = operands
    batch, steps, channels = x.shape
    d_x, d_kernels = jnp.zeros(x.size, x.dtype), []
    for w, start, scales in zip(kernels, starts, cotangents, strict=True):
        width, features = len(w) * channels, w.shape[-1]
        in_x = (start + steps * jnp.arange(batch)[:, None]) * channels
        in_w = jnp.broadcast_to(width * jnp.arange(features), in_x.shape)
        d_w = _add_windows(jnp.zeros(w.size, w.dtype), in_w, x.ravel(), in_x, scales, width)
        d_x = _add_windows(d_x, in_x, w.transpose(2, 0, 1).ravel(), in_w, scales, width)
        d_kernels.append(d_w.reshape(features, len(w), channels).transpose(1, 2, 0))
    return None, d_x.reshape(x.shape), tuple(d_kernels), None


def _add_windows(target: Array, to: Array, source: Array, origins: Array, scales: Array, width: int) -> Array:
    """``target[to[k]:][:width] += scales[k] * source[origins[k]:][:width]`` for every ``k``."""
    jobs = to.ravel(), origins.ravel(), scales.ravel()

    def window(array: Array, start: Array) -> Array:
        return lax.dynamic_slice(array, (start,), (width,), allow_negative_indices=False)

    def add(index: Array, target: Array) -> Array:
        start, origin, scale = row(jobs, index)
        total = window(target, start) + scale * window(source, origin)
        return lax.dynamic_update_slice(target, total, (start,), allow_negative_indices=False)

    result: Array = lax.fori_loop(0, scales.size, add, target)
    return result


_windows_times_kernels.defvjp(_keep_operands, _spread)
