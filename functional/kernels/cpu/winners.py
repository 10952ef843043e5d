"""The gradient of a convolution of which only one output per example and feature is used."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from functional.kernels.cpu.indexing import row

_EXAMPLES_AT_ONCE = 8


@jax.custom_vjp
def windows_times_kernels(values: list[Array], x: Array, kernels: Sequence[Array], starts: list[Array]) -> list[Array]:
    """``values``, which are known to be ``vdot(x[b, start[b, f] :][: len(w)], w[..., f])`` for each kernel ``w``."""
    return values


def _keep_operands(values: list[Array], *operands: Any) -> Any:
    return windows_times_kernels(values, *operands), operands


def _spread(operands: Any, cotangents: list[Array]) -> Any:
    x, kernels, starts = operands
    batch, steps, channels = x.shape
    d_x, d_kernels = jnp.zeros(x.size, x.dtype), []
    for w, start, scales in zip(kernels, starts, cotangents, strict=True):
        width, features = len(w) * channels, w.shape[-1]
        in_x = (start + steps * jnp.arange(batch)[:, None]) * channels
        in_w = jnp.broadcast_to(width * jnp.arange(features), in_x.shape)
        d_x = _add_windows(d_x, in_x, w.transpose(2, 0, 1).ravel(), in_w[..., None], scales[..., None], width)
        groups = -(-batch // _EXAMPLES_AT_ONCE)
        origins, factors = [
            jnp.pad(array, ((0, -batch % groups), (0, 0))).reshape(groups, -1, features).swapaxes(1, 2)
            for array in (in_x, scales)
        ]
        d_w = _add_windows(jnp.zeros(w.size, w.dtype), in_w[:groups], x.ravel(), origins, factors, width)
        d_kernels.append(d_w.reshape(features, len(w), channels).transpose(1, 2, 0))
    return None, d_x.reshape(x.shape), tuple(d_kernels), None


def _add_windows(target: Array, to: Array, source: Array, origins: Array, scales: Array, width: int) -> Array:
    """``target[to[j]:][:width] += scales[j, k] * source[origins[j, k]:][:width]`` for every ``j`` and ``k``."""
    terms, jobs = scales.shape[-1], (origins.ravel(), scales.ravel())

    def window(array: Array, start: Array) -> Array:
        return lax.dynamic_slice(array, (start,), (width,), allow_negative_indices=False)

    def add(index: Array, target: Array) -> Array:
        start = row(to.ravel(), index)
        total = window(target, start)
        for origin, scale in (row(jobs, index * terms + term) for term in range(terms)):
            total += scale * window(source, origin)
        return lax.dynamic_update_slice(target, total, (start,), allow_negative_indices=False)

    result: Array = lax.fori_loop(0, to.size, add, target)
    return result


windows_times_kernels.defvjp(_keep_operands, _spread)
