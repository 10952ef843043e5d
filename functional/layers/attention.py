"""Attention: each query takes a weighted mean of values, by its likeness to their keys."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params, derive_key, prefixed, unprefixed
from functional.core.signals import Signal, Spec, fill_padding, masked
from functional.initializers import Initializer, XavierNormal
from functional.layers.dense import Dense
from functional.layers.noise import Dropout
from functional.layers.sequences import presence
from functional.schedules import Scalar

Source = TypeVar("Source", Spec, Signal)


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


@dataclass(frozen=True)
class MultiHeadAttention(Layer):
    """The attention of Vaswani and others (2017): ``[batch, time, n] -> [batch, time, features]``.

    Given one input, it attends to itself. A second, ``[batch, steps, m]``, gives the keys and the values, and a third
    the values alone. Masked keys get no weight, and masked queries give 0::

        head = softmax(query(x) @ key(y).T / sqrt(head_size)) @ value(y)
        result = output(the heads side by side)

    The four are affine maps, with the parameters ``query/w [n, heads * head_size]``, ``query/b`` and so on.

    >>> params = {f"{name}/w": jnp.ones((1, 1)) for name in ("query", "key", "value", "output")}
    >>> MultiHeadAttention(1, causal=True, use_bias=False)(params, [[[2.0], [0.0]]]).tolist()
    [[[2.0], [1.0]]]

    Attributes:
        features: ``n`` unless given.
        head_size: ``n / heads`` unless given.
        causal: Whether a query sees only the steps up to its own.
        dropout: The share of the weights that training sets to 0.
    """

    heads: int
    _: KW_ONLY
    features: int | None = None
    head_size: int | None = None
    causal: bool = False
    dropout: Scalar = 0.0
    use_bias: bool = True
    weight_init: Initializer = XavierNormal()

    streamable, multiplies_matrices = False, True

    def __post_init__(self) -> None:
        if self.heads < 1:
            raise ValueError(f"MultiHeadAttention: heads must be at least 1, not {self.heads}")
        Dropout(self.dropout)

    def init(self, key: Key, *inputs: Spec) -> Params:
        x, keys, values = _roles(inputs)
        if self.head_size is None and x.features % self.heads:
            raise ValueError(f"{self.heads} heads do not divide {x.features} features: give a head_size")
        inner = self.heads * (self.head_size or x.features // self.heads)
        params: Params = {}
        for name, spec in {"query": x, "key": keys, "value": values, "output": Spec((None, inner))}.items():
            size = self.features or x.features if name == "output" else inner
            dense = Dense(size, use_bias=self.use_bias, weight_init=self.weight_init)
            params |= prefixed(name, dense.init(derive_key(key, name), spec))
        return params

    def weights(self, params: Params, queries: Signal, keys: Signal) -> Array:
        """How much each query attends to each key: ``[batch, heads, time, steps]``."""
        allowed = presence(keys)[:, None, None]
        if self.causal:
            if queries.value.shape[1] != keys.value.shape[1]:
                raise ValueError("to be causal, its queries and keys must have the same steps")
            allowed &= jnp.tri(keys.value.shape[1], dtype=bool)
        heads = self._heads(params, "query", queries), self._heads(params, "key", keys)
        return jnp.where(allowed, attention_weights(*heads, jnp.where(allowed, 0, -1e30)), 0)

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        queries, keys, values = _roles(inputs)
        if any(x.value.ndim != 3 for x in inputs):
            raise ValueError("it expects sequences, [batch, time, features]")
        keys = Signal(keys.value, presence(keys) & presence(values))
        joined = self._attend(params, queries, keys, values.value, context)
        return Signal(masked(self._project(params, "output", joined), queries.mask), queries.mask), statistics, carry

    def _attend(self, params: Params, queries: Signal, keys: Signal, values: Array, context: Context) -> Array:
        weights = self._thinned(self.weights(params, queries, keys), context)
        return join_heads(weights @ self._heads(params, "value", Signal(values, keys.mask)))

    def _project(self, params: Params, name: str, x: Array) -> Array:
        own = unprefixed(name, params)
        return x @ own["w"] + own["b"] if self.use_bias else x @ own["w"]

    def _heads(self, params: Params, name: str, x: Signal) -> Array:
        y = self._project(params, name, fill_padding(*x))
        return y.reshape(*y.shape[:2], self.heads, -1).swapaxes(1, 2)

    def _thinned(self, weights: Array, context: Context) -> Array:
        """The draws for a square of weights fill it from one corner outwards, so that padding changes none of them."""
        if not (context.training and self.dropout):
            return weights
        batch, heads, time, steps = weights.shape
        ones = Signal(jnp.ones((batch, time * steps, heads), weights.dtype))
        factors = Dropout(self.dropout).forward({}, {}, None, (ones,), context)[0].value
        if time == steps:
            query, key = jnp.indices((time, steps))
            factors = factors[:, (edge := jnp.maximum(query, key)) * (edge + 1) + query - key]
        return weights * factors.reshape(batch, time, steps, heads).transpose(0, 3, 1, 2)


def _roles(inputs: tuple[Source, ...]) -> tuple[Source, Source, Source]:
    if not 1 <= len(inputs) <= 3:
        raise ValueError("it expects queries, and optionally keys and values")
    return inputs[0], inputs[:2][-1], inputs[-1]
