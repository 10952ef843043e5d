"""The tuned convolution, and one with the max pooling after it: natively, or as one product on patches.

Patches are gathered with the batch last, which copies whole rows. The cells of a pooling window are shifted copies of
the kernel on one larger patch: more arithmetic, but far fewer patches, and the pooling is a maximum of blocks.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Layer, Params
from functional.core.signals import Signal
from functional.kernels.cpu import canonical
from functional.kernels.cpu.indexing import as_matrix, ends_swapped, framed, has_fixed_shape
from functional.kernels.cpu.native import windows as native
from functional.kernels.cpu.pooling import first_maximum, tiles
from functional.layers.convolution import Conv
from functional.layers.pooling import Pool
from functional.layers.windows import Sizes

_SMALLEST_BATCH = 8
_FEW_CHANNELS = 4  # XLA's own convolution vectorises over channels, and is slow with so few
_MOST_CELLS, _MOST_EXTRA_WORK = 4, 1.5
_MOST_ROWS, _MOST_VALUES = 1 << 20, 1 << 25  # in the patches, whose rows are listed in a constant


@dataclass(frozen=True)
class TunedConv(Conv):
    """The tuned twin of `Conv`."""

    def correlate(self, x: Array, w: Array, groups: int) -> Array:
        if groups != 1 or not has_fixed_shape(x):
            return super().correlate(x, w, groups)
        return canonical.correlate(x, w, self.strides, self.pads(x.shape), self.dilations)

    def apply(self, params: Params, x: Array) -> Array:
        if native.convolves(self, params, x):
            return self.activation(native.convolve(self, params, x))
        return super().apply(params, x)


@dataclass(frozen=True)
class ConvPool(Layer):
    """``conv``, whose activation is monotone, and then the max pooling ``pool``."""

    conv: Conv
    pool: Pool
    batch_last: bool = False  # unused, but a checkpoint of release 0.1 may hold it

    @staticmethod
    def serves(conv: Conv, pool: Pool) -> bool:
        """Whether the two can be fused."""
        small = tiles(pool) and len(conv.kernel) == len(pool.kernel) and math.prod(pool.kernel) <= _MOST_CELLS
        return small and conv.activation.monotone

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        def apart() -> Forward:
            y = self.conv.forward(params, {}, None, inputs, context)[0]
            return self.pool.forward({}, {}, None, (y,), context)

        ((x, mask),), conv, cells = inputs, self.conv, self.pool.kernel
        if mask is None and self.pool.padding == "valid" and not self.pool.ceil and native.convolves(conv, params, x):
            return Signal(conv.activation(self.pool.apply({}, native.convolve(conv, params, x)))), statistics, carry
        if mask is not None or not has_fixed_shape(x) or not _worthwhile(conv, cells, x.shape[-1]):
            return apart()
        sizes = jax.eval_shape(apart)[0].value.shape[1:-1]
        padded = any(map(any, self.pool.pads(jax.eval_shape(conv.apply, params, x).shape)))
        if padded or not _affordable(conv, cells, x, sizes):
            return apart()
        return Signal(_convolve(conv, cells, params, x, sizes)), statistics, carry


def _worthwhile(conv: Conv, cells: Sizes, channels: int) -> bool:
    """Whether patches beat XLA's convolution, for a pooling window of ``cells``."""
    if conv.groups != 1 or set(conv.dilations) != {1} or math.prod(conv.kernel) == 1:
        return False
    extra_work = math.prod(_patch(conv, cells)) / math.prod(conv.kernel)
    return channels <= _FEW_CHANNELS or (math.prod(cells) == _MOST_CELLS and extra_work <= _MOST_EXTRA_WORK)


def _affordable(conv: Conv, cells: Sizes, x: Array, sizes: Sizes) -> bool:
    rows = math.prod((*_patch(conv, cells), x.shape[-1], *sizes))
    crops = min(min(pair) for pair in conv.pads(x.shape)) < 0
    return len(x) >= _SMALLEST_BATCH and rows <= _MOST_ROWS and rows * len(x) <= _MOST_VALUES and not crops


def _patch(conv: Conv, cells: Sizes) -> list[int]:
    return [size + stride * (count - 1) for size, stride, count in zip(conv.kernel, conv.strides, cells, strict=True)]


def _convolve(conv: Conv, cells: Sizes, params: Params, x: Array, sizes: Sizes) -> Array:
    """The activated maximum over each window of ``cells`` outputs, ``[batch, *sizes, features]``."""
    margins = [
        [(stride * cell, stride * (count - 1 - cell)) for cell in range(count)]
        for stride, count in zip(conv.strides, cells, strict=True)
    ]
    copies = [jnp.pad(params["w"], (*shift, (0, 0), (0, 0))) for shift in itertools.product(*margins)]
    y = as_matrix(jnp.concatenate(copies, -1)).T @ _gather(conv, cells, x, sizes)
    y = first_maximum(y.reshape(len(copies), conv.features, -1), (0,)) if len(copies) > 1 else y
    y = conv.finish({name: value[:, None] for name, value in params.items()}, y).reshape(-1, *sizes, len(x))
    return ends_swapped(y)


def _gather(conv: Conv, cells: Sizes, x: Array, sizes: Sequence[int]) -> Array:
    """``[batch, *axes, channels] -> [patch cells * channels, positions * batch]``."""
    pads, x = conv.pads(x.shape), x.swapaxes(0, -1)
    count = math.prod(x.shape[:-1])
    rows = np.moveaxis(np.arange(count, dtype="int32").reshape(x.shape[:-1]), 0, -1)
    rows = np.pad(rows, (*pads, (0, 0)), constant_values=count)  # padding reads one more row, of zeros
    windows = np.lib.stride_tricks.sliding_window_view(rows, (*_patch(conv, cells), len(x)))
    steps = [stride * size for stride, size in zip(conv.strides, cells, strict=True)]
    windows = windows[tuple(slice(0, size * step, step) for size, step in zip(sizes, steps, strict=True))]
    index = windows.reshape(math.prod(sizes), -1).T
    table = framed(as_matrix(x), ((0, 1), (0, 0)))
    return table.at[index.ravel()].get(mode="promise_in_bounds").reshape(len(index), -1)
