"""The tuned twins of attention, and of the block that is built round it."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from functional.core.layer import Context, Layer, Params, unprefixed
from functional.core.signals import Signal, fill_padding
from functional.kernels.cpu.native.attention import Attention
from functional.kernels.cpu.native.dense import affine
from functional.kernels.cpu.native.kernel import takes
from functional.kernels.cpu.normalization import TunedLayerNorm
from functional.kernels.cpu.rows import TunedDense
from functional.kernels.rewriting import Twins, twin_of
from functional.layers.attention import MultiHeadAttention
from functional.layers.dense import Dense
from functional.layers.normalization import LayerNorm
from functional.layers.transformer import TransformerBlock


@dataclass(frozen=True)
class TunedAttention(MultiHeadAttention):
    """The tuned twin of `MultiHeadAttention`."""

    def _project(self, params: Params, name: str, x: Array) -> Array:
        y = affine(unprefixed(name, params), x, use_bias=self.use_bias)
        return super()._project(params, name, x) if y is None else y

    def _attend(self, params: Params, queries: Signal, keys: Signal, values: Array, context: Context) -> Array:
        sources = {"query": queries, "key": keys, "value": Signal(values, keys.mask)}
        q, k, v = (self._project(params, name, fill_padding(*x)) for name, x in sources.items())
        (batch, time, width), steps = q.shape, k.shape[1]
        mask = jnp.asarray(keys.mask, q.dtype)
        fits = takes(q, k, v, mask) and k.shape == v.shape == (batch, steps, width) and mask.shape == (batch, steps)
        if not fits or width % self.heads or (self.causal and time != steps):
            return super()._attend(params, queries, keys, values, context)
        drops = context.training and self.dropout != 0
        factors = jnp.ones((batch, self.heads, time, steps if drops else 0), q.dtype)
        factors = self._thinned(factors, context) if drops else factors
        y: Array = Attention(self.heads, self.causal)(q, k, v, mask, factors)
        return y


PARTS: Twins = {Dense: TunedDense, LayerNorm: TunedLayerNorm, MultiHeadAttention: TunedAttention}


@dataclass(frozen=True)
class TunedBlock(TransformerBlock):
    """The tuned twin of `TransformerBlock`."""

    def parts(self, n: int) -> dict[str, Layer]:
        return {name: twin_of(part, PARTS) for name, part in super().parts(n).items()}
