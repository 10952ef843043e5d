"""Native batch normalisation in training, and layer normalisation."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.kernels.cpu.native import library
from functional.kernels.cpu.native.kernel import Kernel, Tree
from functional.layers.normalization import LayerNorm


@dataclass(frozen=True)
class Normalization(Kernel):
    """``(x, scale, offset) -> (y, mean, variance)``, with a ReLU on ``y`` if it ``rectifies``.

    The moments are for the running statistics, and have no gradient.
    """

    eps: float
    rectifies: bool

    def plain(self, x: Array, scale: Array, offset: Array) -> tuple[Array, ...]:
        axes = tuple(range(x.ndim - 1))
        mean, var = x.mean(axes), x.var(axes)
        y = (x - mean) * jax.lax.rsqrt(var + self.eps) * scale + offset
        return jax.nn.relu(y) if self.rectifies else y, *jax.lax.stop_gradient((mean, var))

    def forward(self, x: Array, scale: Array, offset: Array) -> tuple[Tree, Tree]:
        inputs, shapes = (x, scale, offset, jnp.float32(self.eps)), (x.shape, scale.shape, scale.shape)
        y, mean, var = library.call("normalize", inputs, shapes, (self.rectifies,))
        return (y, mean, var), (mean, var)

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        inputs = *arguments, jnp.float32(self.eps), *tape, cotangents[0]
        return tuple(library.call("normalize_backward", inputs, [x.shape for x in arguments], (self.rectifies,)))


@dataclass(frozen=True)
class RowNormalization(Kernel):
    """``(x [rows, n], scale, offset) -> `` their `LayerNorm`, for a positive ``eps``."""

    eps: float

    def plain(self, x: Array, scale: Array, offset: Array) -> Array:
        return LayerNorm(self.eps).apply({"scale": scale, "offset": offset}, x)

    def forward(self, x: Array, scale: Array, offset: Array) -> tuple[Array, Array]:
        y, tape = library.call("normalize_rows", (x, scale, offset, jnp.float32(self.eps)), (x.shape, (len(x), 2)))
        return y, tape

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        x, scale, _ = arguments
        d_x, sums = library.call("normalize_rows_backward", (x, scale, tape, cotangents), (x.shape, (2, len(scale))))
        return d_x, *sums
