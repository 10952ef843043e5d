"""Layers that add noise in training."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params
from functional.core.signals import Signal
from functional.schedules import Scalar, Schedule, value_at


@dataclass(frozen=True)
class Dropout(Layer):
    """Sets each value to 0 with probability ``rate`` in training.

    ``[...] -> [...]``, by ``x * bernoulli(1 - rate) / (1 - rate)``.

    >>> sorted(set(Dropout(0.5)({}, [[1.0] * 20], key=jax.random.PRNGKey(0))[0].tolist()))
    [0.0, 2.0]

    Attributes:
        rescale: If true, training divides by ``1 - rate``. If false, inference multiplies by it.
        whole_channels: Whether one draw serves all the positions of an example's channel.
    """

    rate: Scalar = 0.5
    _: KW_ONLY
    rescale: bool = True
    whole_channels: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.rate, Schedule) and not 0 <= self.rate < 1:
            raise ValueError(f"Dropout: rate must be at least 0 and below 1, not {self.rate}")

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        keep = jnp.asarray(1 - value_at(self.rate, context.clock), x.dtype)
        if context.training and self.rate:
            x = jnp.where(self._draw(context.key, x.shape) < keep, x * (1 / keep) if self.rescale else x, 0)
        elif not self.rescale:
            x = x * keep
        return Signal(x, mask), statistics, carry

    def _draw(self, key: Key, shape: tuple[int, ...]) -> Array:
        if self.whole_channels:
            return jax.random.uniform(key, (shape[0], *(1,) * (len(shape) - 2), shape[-1]), "float32")
        if len(shape) == 3:  # time varies slowest, so that padding a sequence changes no draw
            return jax.random.uniform(key, (shape[1], shape[0], shape[2]), "float32").swapaxes(0, 1)
        return jax.random.uniform(key, shape, "float32")
