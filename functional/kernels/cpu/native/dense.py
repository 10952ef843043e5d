"""A native affine map, for many rows."""

import math
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from functional.activations import GELU, Activation, Identity
from functional.core.layer import Params
from functional.kernels.cpu.native import library
from functional.kernels.cpu.native.kernel import Kernel, Tree, takes

_FEWEST_ROWS, _LEAST_WORK = 128, 1 << 22  # the weights are copied first, and XLA can fuse a small product's neighbours


def affine(params: Params, x: Array, activation: Activation = Identity(), *, use_bias: bool) -> Array | None:
    """``activation(x @ w + b)``, or ``None`` if that is better left to XLA."""
    w = params["w"]
    b = params["b"] if use_bias else jnp.zeros(w.shape[-1], w.dtype)
    if not takes(x, w, b) or b.ndim != 1 or w.shape != (*x.shape[-1:], *b.shape):
        return None
    if (rows := math.prod(x.shape[:-1])) < _FEWEST_ROWS or rows * w.size < _LEAST_WORK:
        return None
    fused = activation == GELU()
    y: Array = Product(fused)(x.reshape(rows, -1), w, b)
    return y.reshape(*x.shape[:-1], -1) if fused else activation(y.reshape(*x.shape[:-1], -1))


@dataclass(frozen=True)
class Product(Kernel):
    """``(x [rows, n], w, b) -> x @ w + b``, or the `GELU` of that."""

    gelu: bool

    def plain(self, x: Array, w: Array, b: Array) -> Array:
        return GELU()(x @ w + b) if self.gelu else x @ w + b

    def forward(self, x: Array, w: Array, b: Array) -> tuple[Array, Array]:
        y, slopes = library.call("dense", (x, w, b), [(len(x), len(b)), (len(x) * self.gelu, len(b))])
        return y, slopes

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        x, w, b = arguments
        shapes = x.shape if wanted[0] else (0,), w.shape if wanted[1] or wanted[2] else (0,), b.shape, tape.shape
        return tuple(library.call("dense_backward", (x, w, cotangents, tape), shapes, overwritten={3: 3})[:3])
