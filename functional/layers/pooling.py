"""Pooling over windows, and over whole axes."""

import itertools
import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import jax.numpy as jnp
from jax import Array, lax

from functional.core.gradients import magnitude, root
from functional.core.layer import Carry, Context, Forward, Inputs, Layer, Params
from functional.core.signals import Signal, expand_mask, fill_padding, masked
from functional.core.static import require_choice
from functional.layers.windows import Pairs, Sizes, Windowed

Kind = Literal["max", "mean", "sum", "norm"]
_KINDS = ("max", "mean", "sum", "norm")


@dataclass(frozen=True)
class Pool(Windowed):
    """The maximum, mean, sum or ``p``-norm of each window: ``[batch, *sizes, n] -> [batch, *new_sizes, n]``.

    On one axis, ``y[t] = kind(x[t * stride + k * dilation] for k in range(kernel))``.

    >>> image = [[[[1.0], [2.0]], [[3.0], [4.0]]]]
    >>> Pool((2, 2), "mean")({}, image).tolist()
    [[[[2.5]]]]

    Attributes:
        stride: The kernel's size unless given.
        count_padding: Whether padded cells count, as zeros, in a mean or a maximum.
        ceil: Whether a last window that overhangs the end is kept.
    """

    kernel: Sizes
    kind: Kind = "max"
    _: KW_ONLY
    stride: Sizes | int = ()
    p: float = 2
    count_padding: bool = False
    ceil: bool = False

    def __post_init__(self) -> None:
        if self.stride == ():
            object.__setattr__(self, "stride", self.kernel)
        super().__post_init__()
        require_choice(self, "kind", _KINDS)

    def pads(self, shape: Sizes) -> Pairs:
        pads = super().pads(shape)
        if not self.ceil:
            return pads
        axes = zip(shape[1:-1], pads, self.extents, self.strides, strict=True)
        return tuple((low, high + -(size + low + high - extent) % stride) for size, (low, high), extent, stride in axes)

    def apply(self, params: Params, x: Array) -> Array:
        pads = self.pads(x.shape)
        if self.kind == "max":
            if self.count_padding:
                x, pads = jnp.pad(x, ((0, 0), *pads, (0, 0))), ((0, 0),) * len(pads)
            return self.reduce(x, -jnp.inf, lax.max, pads) if set(self.dilations) == {1} else self._dilated_max(x, pads)
        if self.kind == "norm":
            return root(self.reduce(magnitude(x) ** self.p, 0.0, lax.add, pads), self.p)
        total = self.reduce(x, 0.0, lax.add, pads)
        if self.kind == "sum":
            return total
        if self.count_padding or not any(map(any, pads)):
            return total / math.prod(self.kernel)
        return total / jnp.maximum(self.reduce(jnp.ones((1, *x.shape[1:-1], 1), x.dtype), 0.0, lax.add, pads), 1)

    def _dilated_max(self, x: Array, pads: Pairs) -> Array:
        """JAX cannot differentiate a dilated ``reduce_window``, so the window's cells are taken as shifted slices."""
        x = jnp.pad(x, ((0, 0), *pads, (0, 0)), constant_values=-jnp.inf)
        axes = zip(x.shape[1:-1], self.extents, self.strides, self.dilations, strict=True)
        shifts = [
            [slice(start, size - extent + start + 1, stride) for start in range(0, extent, dilation)]
            for size, extent, stride, dilation in axes
        ]
        return _first_maximum(jnp.stack([x[:, *cell] for cell in itertools.product(*shifts)]), (0,))


@dataclass(frozen=True)
class GlobalPool(Layer):
    """The maximum, mean, sum or ``p``-norm of all unmasked positions: ``[batch, ..., n] -> [batch, n]``.

    ``axes`` selects other axes than all those between batch and features. An example that is all padding gives 0.

    >>> GlobalPool("mean")({}, [[[1.0], [2.0], [3.0]]], mask=[[1, 1, 0]]).tolist()
    [[1.5]]
    """

    kind: Kind = "max"
    _: KW_ONLY
    p: float = 2
    axes: tuple[int, ...] | None = None
    keepdims: bool = False

    def __post_init__(self) -> None:
        require_choice(self, "kind", _KINDS)

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        if x.ndim < 3:
            raise ValueError("it expects a sequence, an image or a volume")
        axes = tuple(range(1, x.ndim - 1)) if self.axes is None else tuple(axis % x.ndim for axis in self.axes)
        y = self._pool(x, mask, axes)
        return Signal(jnp.expand_dims(y, axes) if self.keepdims else y), statistics, carry

    def _pool(self, x: Array, mask: Array | None, axes: tuple[int, ...]) -> Array:
        if self.kind == "norm":
            return root((magnitude(masked(x, mask)) ** self.p).sum(axes), self.p)
        if self.kind == "sum":
            return masked(x, mask).sum(axes)
        if mask is None:
            return _first_maximum(x, axes) if self.kind == "max" else x.mean(axes)
        count = jnp.broadcast_to(expand_mask(mask, x.ndim), x.shape).sum(axes).astype(x.dtype)
        if self.kind == "max":
            return jnp.where(count == 0, 0, _first_maximum(fill_padding(x, mask, -jnp.inf), axes))
        return masked(x, mask).sum(axes) / jnp.where(count == 0, 1, count)


def _first_maximum(x: Array, axes: tuple[int, ...]) -> Array:
    """The maximum over ``axes``. Of equal values the first gets the whole gradient, as in windowed pooling."""
    x = jnp.moveaxis(x, axes, range(len(axes)))
    x = x.reshape(-1, *x.shape[len(axes) :])
    return jnp.take_along_axis(x, x.argmax(0, keepdims=True), 0)[0]
