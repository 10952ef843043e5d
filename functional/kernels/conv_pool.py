"""A convolution over images and the max pooling after it, as one matrix product.

The batch is kept last, so that gathering patches copies whole rows. The cells of a pooling window are shifted copies
of the kernel on one larger patch: more arithmetic, but far fewer patches, and the pooling is a maximum of blocks.
"""

import itertools
import math
from dataclasses import dataclass
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.kernels.indexing import as_matrix, has_fixed_shape
from functional.layer import Carry, Context, Forward, Inputs, Layer, Params
from functional.layers.convolution import Conv
from functional.layers.pooling import Pool
from functional.signals import Signal

_SMALLEST_BATCH = 8
_MOST_CELLS = 4


@dataclass(frozen=True)
class ConvPool(Layer):
    """``conv``, whose activation is monotone, and then the max pooling ``pool``."""

    conv: Conv
    pool: Pool

    @staticmethod
    def serves(conv: Conv, pool: Pool) -> bool:
        """Whether the two can be fused, and the shifted kernels cost less than they save."""
        if pool.kind != "max" or not conv.activation.monotone or conv.groups != 1:
            return False
        if len(conv.kernel) != len(pool.kernel) or {*conv.dilations, *pool.dilations} != {1}:
            return False
        return pool.strides == pool.kernel and math.prod(pool.kernel) <= _MOST_CELLS

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        def plain() -> Forward:
            y = self.conv.forward(params, {}, None, inputs, context)[0]
            return self.pool.forward({}, {}, None, (y,), context)

        ((x, mask),) = inputs
        if mask is not None or not has_fixed_shape(x) or len(x) < _SMALLEST_BATCH:
            return plain()
        convolved = jax.eval_shape(self.conv.apply, params, x).shape
        if any(map(any, self.pool.pads(convolved))):
            return plain()
        sizes = jax.eval_shape(plain)[0].value.shape[1:-1]
        return Signal(self.conv.finish(params, self._pooled(x, params["w"], sizes))), statistics, carry

    def _pooled(self, x: Array, w: Array, sizes: tuple[int, ...]) -> Array:
        conv, pool = self.conv, self.pool
        shifts = [stride * np.arange(size) for stride, size in zip(conv.strides, pool.kernel, strict=True)]
        patch = [size + shift[-1] for size, shift in zip(conv.kernel, shifts, strict=True)]
        shifted = [
            jnp.pad(w, (*((s, last[-1] - s) for s, last in zip(shift, shifts, strict=True)), (0, 0), (0, 0)))
            for shift in itertools.product(*shifts)
        ]
        strides = [a * b for a, b in zip(conv.strides, pool.strides, strict=True)]
        padded = jnp.pad(jnp.moveaxis(x, 0, -1), (*conv.pads(x.shape), (0, 0), (0, 0)))
        y = as_matrix(jnp.concatenate(shifted, -1)).T @ _patches(padded, patch, strides, sizes)
        top = _first_maximum(y.reshape(len(shifted), conv.features, -1))
        return top.reshape(conv.features, *sizes, len(x)).swapaxes(0, -1)


def _patches(x: Array, patch: list[int], strides: list[int], sizes: tuple[int, ...]) -> Array:
    """``[*axes, channels, batch] -> [patch cells * channels, positions * batch]``."""
    rows = np.arange(math.prod(x.shape[:-1]), dtype="int32").reshape(x.shape[:-1])
    windows = np.lib.stride_tricks.sliding_window_view(rows, (*patch, x.shape[-2]))
    windows = windows[tuple(slice(0, size * stride, stride) for size, stride in zip(sizes, strides, strict=True))]
    index = windows.reshape(math.prod(sizes), -1).T
    return as_matrix(x).at[index.ravel()].get(mode="promise_in_bounds").reshape(len(index), -1)


@jax.custom_vjp
def _first_maximum(y: Array) -> Array:
    """The maximum over a short first axis. Of equal values the first gets the whole gradient."""
    return reduce(jnp.maximum, y)


def _keep_winner(y: Array) -> tuple[Array, tuple[Array, Array]]:
    top, cells = _first_maximum(y), jnp.arange(len(y), dtype=y.dtype)
    winner = jnp.zeros_like(top)
    for cell in reversed(range(len(y))):
        winner = jnp.where(y[cell] == top, cell, winner)
    return top, (winner, cells)


def _reward_winner(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array]:
    winner, cells = saved
    return (jnp.where(winner == cells[:, None, None], cotangent, 0),)


_first_maximum.defvjp(_keep_winner, _reward_winner)
