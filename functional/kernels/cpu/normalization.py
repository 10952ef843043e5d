"""The tuned twins of batch and layer normalisation."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Layer, Params
from functional.core.signals import Signal
from functional.kernels.cpu.indexing import as_matrix
from functional.kernels.cpu.native.kernel import takes
from functional.kernels.cpu.native.normalization import Normalization, RowNormalization
from functional.layers.normalization import BatchNorm, LayerNorm

_SMALLEST_EPS = 1e-30  # the plain layer alone copes with a deviation of 0


@dataclass(frozen=True)
class TunedBatchNorm(Layer):
    """``norm``, and then a ReLU if it ``rectifies``."""

    norm: BatchNorm
    rectifies: bool = False

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),), norm = inputs, self.norm
        scale, offset = _scale_and_offset(params, x, affine=norm.affine)
        every_position = context.training and (mask is None or norm.count_padding)
        if every_position and _fit(x, scale, offset):
            y, mean, var = Normalization(norm.eps, self.rectifies)(x, scale, offset)
            return Signal(y, mask), norm.moved(statistics, mean, var), carry
        (y, mask), statistics, carry = norm.forward(params, statistics, carry, inputs, context)
        return Signal(jax.nn.relu(y) if self.rectifies else y, mask), statistics, carry


@dataclass(frozen=True)
class TunedLayerNorm(LayerNorm):
    """The tuned twin of `LayerNorm`."""

    def apply(self, params: Params, x: Array) -> Array:
        scale, offset = _scale_and_offset(params, x, affine=self.affine)
        if not (self.eps > _SMALLEST_EPS and _fit(x, scale, offset)):
            return super().apply(params, x)
        y: Array = RowNormalization(self.eps)(as_matrix(x), scale, offset)
        return y.reshape(x.shape)


def _scale_and_offset(params: Params, x: Array, *, affine: bool) -> tuple[Array, Array]:
    ones = jnp.ones(x.shape[-1], x.dtype)
    return (params["scale"], params["offset"]) if affine else (ones, jnp.zeros_like(ones))


def _fit(x: Array, scale: Array, offset: Array) -> bool:
    return takes(x, scale, offset) and scale.shape == offset.shape == x.shape[-1:]
