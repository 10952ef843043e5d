"""Attention: each query takes a weighted mean of values, by its likeness to their keys."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Layer, Params
from functional.core.signals import Signal, fill_padding, masked


@dataclass(frozen=True)
class DotAttention(Layer):
    """``softmax(scale * query . keys)`` over the unmasked keys, applied to the values. It has no parameters.

    The inputs are a query ``[batch, n]``, or a sequence of them, keys ``[batch, steps, n]`` and values
    ``[batch, steps, m]``; the output is ``[batch, m]``, or a sequence of those. Given no values, it returns the
    weights, with ``steps`` in place of ``m``. An example with no unmasked key gives 0.

    >>> keys, values = [[[1.0], [1.0], [9.0]]], [[[2.0], [4.0], [9.0]]]
    >>> DotAttention()({}, [[1.0]], Signal(jnp.array(keys), jnp.array([[1, 1, 0]])), values).tolist()
    [[3.0]]
    """

    scale: float = 1.0

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        query, keys, *values = inputs
        if keys.value.ndim != 3 or query.value.ndim not in (2, 3) or len(values) > 1:
            raise ValueError("it expects a query, keys [batch, steps, n], and optionally values [batch, steps, m]")
        queries = fill_padding(query.value, query.mask).reshape(keys.value.shape[0], -1, query.value.shape[-1])
        scores = _product(queries, fill_padding(keys.value, keys.mask).swapaxes(1, 2)) * self.scale
        y = jax.nn.softmax(scores, where=None if keys.mask is None else keys.mask[:, None] != 0)
        if values:
            y = _product(y, fill_padding(values[0].value, keys.mask))
        return Signal(masked(y.reshape(*query.value.shape[:-1], -1), query.mask), query.mask), statistics, carry


def _product(a: Array, b: Array) -> Array:
    if a.shape[2] != b.shape[1]:
        raise ValueError("the query and the keys must have the same features, and the keys and values the same steps")
    return jnp.matmul(a, b)


def attention_weights(queries: Array, keys: Array, bias: Array | float = 0) -> Array:
    """``softmax(queries . keys / sqrt(n) + bias)``: ``[..., time, n], [..., steps, n] -> [..., time, steps]``."""
    scores = queries @ keys.swapaxes(-1, -2) / math.sqrt(keys.shape[-1])
    return jax.nn.softmax(scores.astype(jnp.promote_types(scores.dtype, "float32")) + bias).astype(scores.dtype)


def join_heads(x: Array) -> Array:
    """``[batch, heads, time, size] -> [batch, time, heads * size]``."""
    return x.swapaxes(1, 2).reshape(x.shape[0], x.shape[2], -1)
