"""The native parts of a convolution over time with a global maximum: finding the winners, and their gradient."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.kernels.cpu.native import library
from functional.kernels.cpu.native.kernel import Kernel, Tree


@dataclass(frozen=True)
class FirstMaximum(Kernel):
    """``[batch, time, features] -> [batch, features]``: the time of the first maximum, as a float."""

    constants = (0,)

    def plain(self, y: Array) -> Array:
        return y.argmax(1).astype(y.dtype)

    def forward(self, y: Array) -> tuple[Array, Tree]:
        batch, time, features = y.shape
        whole = 1, time, 1, 1, 1, 1, 0, 0  # one window, as in window.h
        return library.call("max_pool", [y[:, None]], [(batch, 1, 1, features)] * 2, whole)[1][:, 0, 0], ()


@dataclass(frozen=True)
class Winners(Kernel):
    """``(values, x, kernels, starts) -> values``, as `winners.windows_times_kernels`. The starts are floats."""

    def plain(self, values: list[Array], x: Array, kernels: tuple[Array, ...], starts: list[Array]) -> list[Array]:
        def product(w: Array, start: Array) -> Array:
            times = start.astype("int32")[..., None] + jnp.arange(len(w))
            return jnp.einsum("bftc,tcf->bf", jax.vmap(lambda row, at: row[at])(x, times), w)

        pairs = zip(values, map(product, kernels, starts), strict=True)
        return [jax.lax.stop_gradient(value) + (same - jax.lax.stop_gradient(same)) for value, same in pairs]

    def forward(self, values: list[Array], *operands: Tree) -> tuple[list[Array], Tree]:
        return values, ()

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        values, x, kernels, starts = arguments
        rows = [w.reshape(-1, w.shape[-1]).T for w in kernels]
        inputs = [array for three in zip(rows, starts, cotangents, strict=True) for array in three]
        shapes = [x.shape if wanted[1] else (0,), *(w.shape for w in rows)]
        d_x, *d_rows = library.call("winners_backward", [x, *inputs], shapes)
        d_kernels = tuple(d.T.reshape(w.shape) for d, w in zip(d_rows, kernels, strict=True))
        return jax.tree.map(jnp.zeros_like, values), d_x, d_kernels, jax.tree.map(jnp.zeros_like, starts)
