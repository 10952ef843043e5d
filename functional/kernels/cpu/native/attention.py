"""Native attention."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from functional.kernels.cpu.native import library
from functional.kernels.cpu.native.kernel import Kernel, Tree
from functional.layers.attention import attention_weights, join_heads


@dataclass(frozen=True)
class Attention(Kernel):
    """``(queries, keys, values, mask, factors) -> `` the heads' results side by side, as their inputs are.

    ``mask [batch, steps]`` is that of the keys. ``factors [batch, heads, time, steps]`` are dropout's, or empty.
    """

    heads: int
    causal: bool

    constants = (3, 4)

    def plain(self, queries: Array, keys: Array, values: Array, mask: Array, factors: Array) -> Array:
        q, k, v = (x.reshape(*x.shape[:2], self.heads, -1).swapaxes(1, 2) for x in (queries, keys, values))
        allowed = (mask[:, None, None] != 0) & (jnp.tri(keys.shape[1], dtype=bool) if self.causal else True)
        weights = jnp.where(allowed, attention_weights(q, k, jnp.where(allowed, 0, -1e30)), 0)
        return join_heads((weights * factors if factors.size else weights) @ v)

    def forward(self, queries: Array, keys: Array, *others: Array) -> tuple[Array, Array]:
        (batch, time, _), steps = queries.shape, keys.shape[1]
        tape = batch, self.heads, time, steps + -steps % library.loaded().width.lanes
        y, weights = library.call("attend", (queries, keys, *others), (queries.shape, tape), (self.causal,))
        return y, weights

    def backward(self, wanted: tuple[bool, ...], arguments: Tree, tape: Tree, cotangents: Tree) -> tuple[Tree, ...]:
        shapes = [x.shape for x in arguments[:3]]
        return *library.call("attend_backward", (*arguments, tape, cotangents), shapes), None, None
