"""Layers that move cells about, on the axes between batch and features. The mask moves with them."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from functional.core.layer import Layer, Params
from functional.core.signals import Signal, expand_mask
from functional.layers.windows import Pairs, Sizes


class Rearrangement(Layer):
    """A layer whose `apply` serves for its mask as well."""

    streamable = False

    def output_mask(self, *inputs: Signal) -> Array | None:
        x, mask = inputs[0]
        if mask is None or mask.ndim == 1:
            return mask
        return self.apply({}, jnp.broadcast_to(expand_mask(mask, x.ndim), (*x.shape[:-1], 1))).max(-1)


def _require_axes(x: Array, count: int) -> None:
    if x.ndim != count + 2:
        raise ValueError(f"it expects {count + 2} axes")


@dataclass(frozen=True)
class Pad(Rearrangement):
    """Adds zeros ``(before, after)`` on each axis: ``[batch, *sizes, n] -> [batch, *larger, n]``.

    >>> Pad(((1, 0),))({}, [[[1.0], [2.0], [3.0]]]).tolist()
    [[[0.0], [1.0], [2.0], [3.0]]]
    """

    cells: Pairs

    def apply(self, params: Params, x: Array) -> Array:
        _require_axes(x, len(self.cells))
        return jnp.pad(x, ((0, 0), *self.cells, (0, 0)))


@dataclass(frozen=True)
class Crop(Rearrangement):
    """Removes cells ``(before, after)`` on each axis: ``[batch, *sizes, n] -> [batch, *smaller, n]``.

    >>> Crop(((1, 0),))({}, [[[1.0], [2.0], [3.0]]]).tolist()
    [[[2.0], [3.0]]]
    """

    cells: Pairs

    def apply(self, params: Params, x: Array) -> Array:
        _require_axes(x, len(self.cells))
        kept = [slice(low, size - high) for size, (low, high) in zip(x.shape[1:-1], self.cells, strict=True)]
        if not all(0 <= part.start < part.stop for part in kept):
            raise ValueError(f"cropping {self.cells} leaves nothing")
        return x[:, *kept]


@dataclass(frozen=True)
class Upsample(Rearrangement):
    """Repeats each cell ``factors`` times along each axis: ``[batch, *sizes, n] -> [batch, *larger, n]``.

    >>> Upsample((2,))({}, [[[1.0], [2.0]]]).tolist()
    [[[1.0], [1.0], [2.0], [2.0]]]
    """

    factors: Sizes

    def apply(self, params: Params, x: Array) -> Array:
        _require_axes(x, len(self.factors))
        for axis, factor in enumerate(self.factors, 1):
            x = jnp.repeat(x, factor, axis)
        return x


@dataclass(frozen=True)
class SpaceToDepth(Rearrangement):
    """Moves each block into the channels: ``[batch, h, w, n] -> [batch, h / block, w / block, block * block * n]``.

    >>> image = [[[[1.0], [2.0]], [[3.0], [4.0]]]]
    >>> SpaceToDepth(2)({}, image).tolist()
    [[[[1.0, 2.0, 3.0, 4.0]]]]
    """

    block: int

    def apply(self, params: Params, x: Array) -> Array:
        blocks = _blocks(x, (self.block, self.block)).transpose(0, 1, 3, 2, 4, 5)
        return blocks.reshape(*blocks.shape[:3], -1)


@dataclass(frozen=True)
class SpaceToBatch(Layer):
    """Pads, then makes each place in a block an example: ``[batch, h, w, n] -> [places * batch, rows, columns, n]``.

    >>> image = [[[[1.0], [2.0]], [[3.0], [4.0]]]]
    >>> SpaceToBatch((2, 1))({}, image).tolist()
    [[[[1.0], [2.0]]], [[[3.0], [4.0]]]]
    """

    block: Sizes
    cells: Pairs = ((0, 0), (0, 0))

    def apply(self, params: Params, x: Array) -> Array:
        blocks = _blocks(Pad(self.cells).apply({}, x), self.block).transpose(2, 4, 0, 1, 3, 5)
        return blocks.reshape(-1, *blocks.shape[3:])

    def output_mask(self, *inputs: Signal) -> None:
        return None


def _blocks(x: Array, block: Sizes) -> Array:
    """``[batch, row, row in block, column, column in block, n]``."""
    _require_axes(x, 2)
    batch, height, width, channels = x.shape
    if min(block) < 1 or height % block[0] or width % block[1]:
        raise ValueError(f"blocks of {list(block)} do not divide its height and width")
    return x.reshape(batch, height // block[0], block[0], width // block[1], block[1], channels)
