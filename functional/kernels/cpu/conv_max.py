"""Convolutions over time whose outputs are reduced to their maxima at once.

Only the winning window of each example and feature has a gradient, so the backward pass adds up single windows
where the plain one runs two whole convolutions.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from functional.core.layer import Carry, Context, Forward, Inputs, Layer, Params, unprefixed
from functional.core.signals import Signal, fill_padding, masked
from functional.kernels.cpu import winograd
from functional.kernels.cpu.indexing import framed, has_fixed_shape
from functional.kernels.cpu.native.kernel import takes
from functional.kernels.cpu.native.windows import Convolution, TiledConvolution
from functional.kernels.cpu.native.winners import FirstMaximum, Winners
from functional.kernels.cpu.winners import windows_times_kernels
from functional.layers.convolution import Conv
from functional.layers.pooling import GlobalPool
from functional.layers.vertices import Merge

_FEWEST_VALUES = 2048  # in one example's windows; below that, the loop over winners costs more than it saves
_WINOGRAD_WIDTH = 128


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
        return Signal(self._maxima(own, x, training=context.training)), statistics, carry

    def _suits(self, x: Signal) -> bool:
        shape = x.value.shape
        if not has_fixed_shape(x.value) or not all(_slides_over_time(conv, shape) for conv in self.convs):
            return False
        if x.mask is not None and (x.mask.shape[:2] != shape[:2] or x.mask.size != math.prod(shape[:2])):
            return False
        return math.prod(shape[1:]) * min(conv.kernel[0] for conv in self.convs) >= _FEWEST_VALUES

    def _maxima(self, own: Sequence[Params], x: Signal, *, training: bool) -> Array:
        """All the convolutions slide over one padded input. Each is masked outside its span of the positions."""
        batch, steps = x.value.shape[:2]
        kernels = tuple(p["w"].reshape(len(p["w"]), -1, p["w"].shape[-1]) for p in own)
        pads = [conv.pads(x.value.shape)[0] for conv in self.convs]
        before, longest = max(low for low, _ in pads), max(map(len, kernels))
        spans = [
            range(before - low, before + steps + high - len(w) + 1)
            for (low, high), w in zip(pads, kernels, strict=True)
        ]
        positions = winograd.TILE * math.ceil(max(span.stop for span in spans) / winograd.TILE)
        after = positions + max(longest, winograd.TAPS) - 1 - before - steps
        masks, values = self._masks(x, spans, positions), x.value.reshape(batch, steps, -1)
        if x.mask is not None:  # whatever lies in padding that no window reads must not leak into a tile
            read = [
                jnp.pad(pooled != 0, ((0, 0), (tap, longest - tap)))
                for (_, pooled), w in zip(masks, kernels, strict=True)
                for tap in range(len(w))
            ]
            values = fill_padding(values, reduce(jnp.logical_or, read)[:, before : before + steps])
        padded = framed(values, ((0, 0), (before, after), (0, 0)))

        correlate = _by_winograd if training and _suits_winograd(padded, kernels) else _directly
        outputs = correlate(*lax.stop_gradient((padded, kernels)), positions)
        tops, winners = [], []
        for conv, p, z, span, pair in zip(self.convs, own, outputs, spans, masks, strict=True):
            y = _finish(conv, p, z, *(_tiled(mask, len(z)) for mask in pair), fill=-jnp.inf)
            winners.append(jnp.clip(_first_maximum(lax.stop_gradient(y)), span.start, span.stop - 1))
            tile, place = jnp.divmod(winners[-1], len(z))
            tops.append(z[place, np.arange(batch)[:, None], tile, np.arange(conv.features)])
        if takes(padded, kernels):
            tops = Winners()(tops, padded, kernels, [winner.astype(padded.dtype) for winner in winners])
        else:
            tops = windows_times_kernels(tops, padded, kernels, winners)
        parts = zip(self.convs, own, tops, winners, masks, strict=True)
        maxima = [
            _finish(conv, p, z, *(_at(mask, winner) for mask in pair), fill=0) for conv, p, z, winner, pair in parts
        ]
        return jnp.concatenate(maxima, 1)

    def _masks(self, x: Signal, spans: Sequence[range], positions: int) -> list[list[Array]]:
        """For each convolution, the mask of its output and the mask that the pooling sees, ``[batch, positions]``."""
        batch, given = len(x.value), [conv.output_mask(x) for conv in self.convs]
        own = [
            jnp.ones((batch, len(span))) if mask is None else mask.reshape(batch, -1)
            for mask, span in zip(given, spans, strict=True)
        ]
        pooled = [reduce(jnp.maximum, own)] * len(own) if self.merged else own
        return [
            [jnp.pad(mask, ((0, 0), (span.start, positions - span.stop))) for mask in pair]
            for span, *pair in zip(spans, own, pooled, strict=True)
        ]


def _slides_over_time(conv: Conv, shape: tuple[int, ...]) -> bool:
    """Whether ``conv`` moves one step at a time along axis 1, and covers any further axes whole."""
    if len(shape) != len(conv.kernel) + 2 or conv.groups != 1 or set(conv.dilations) != {1} or conv.strides[0] != 1:
        return False
    first, *others = conv.pads(shape)
    return min(first) >= 0 and conv.kernel[1:] == shape[2:-1] and not any(map(any, others))


def _finish(conv: Conv, params: Params, z: Array, mask: Array, pooled_mask: Array, *, fill: float) -> Array:
    """What the pooling sees of the linear part ``z``. A merge may unmask what the convolution's own mask zeroed."""
    return fill_padding(masked(conv.finish(params, z), mask if conv.zero_masked else None), pooled_mask, fill)


def _directly(x: Array, kernels: Sequence[Array], positions: int) -> list[Array]:
    """Each kernel's outputs, ``[places in a tile, batch, tiles, features]``. Here a tile is one position."""

    def correlate(w: Array) -> Array:
        conv = Conv(w.shape[-1], (len(w),))
        return Convolution(conv)(x, w, jnp.zeros_like(w[0, 0])) if takes(x, w) else conv.correlate(x, w, 1)

    return [correlate(w)[None, :, :positions] for w in kernels]


def _suits_winograd(x: Array, kernels: Sequence[Array]) -> bool:
    features, taps = sum(w.shape[-1] for w in kernels), sum(len(w) * w.shape[-1] for w in kernels)
    wide = min(x.shape[-1], features) >= _WINOGRAD_WIDTH and x.dtype.itemsize >= 4
    return wide and max(map(len, kernels)) <= winograd.TAPS and taps >= 3 * features


def _by_winograd(x: Array, kernels: Sequence[Array], positions: int) -> list[Array]:
    """`_directly`, with half the products."""
    joined = jnp.concatenate([jnp.pad(w, ((0, winograd.TAPS - len(w)), (0, 0), (0, 0))) for w in kernels], 2)
    native = TiledConvolution(Conv(joined.shape[-1], (winograd.TAPS,)))
    whole = native(x, joined, jnp.zeros_like(joined[0, 0]))[None] if takes(x, joined) else winograd.correlate(x, joined)
    outputs = jnp.split(whole, np.cumsum([w.shape[-1] for w in kernels])[:-1], -1)
    # A window of zeros must give 0 and not a rounding error, since an activation's slope may jump there.
    sizes = jnp.abs(x).max(2)
    live = [reduce(jnp.maximum, (sizes[:, tap : tap + positions] for tap in range(len(w)))) for w in kernels]
    return [fill_padding(z, _tiled(mask, len(z))) for z, mask in zip(outputs, live, strict=True)]


def _tiled(array: Array, places: int) -> Array:
    """``[batch, positions, ...] -> [places in a tile, batch, tiles, ...]``."""
    return jnp.moveaxis(array.reshape(len(array), -1, places, *array.shape[2:]), 2, 0)


def _first_maximum(y: Array) -> Array:
    """The position of the first maximum, by tile and then by place, since XLA does not vectorise an argmax."""
    best = reduce(jnp.maximum, y)
    tile: Array = FirstMaximum()(best).astype("int32") if takes(best) else best.argmax(1)
    if len(y) == 1:
        return tile.astype("int32")
    place = jnp.take_along_axis(y, tile[None, :, None], 2, mode="promise_in_bounds")[:, :, 0].argmax(0)
    return (tile * len(y) + place).astype("int32")


def _at(array: Array, times: Array) -> Array:
    return jnp.take_along_axis(array, times, 1, mode="promise_in_bounds")
