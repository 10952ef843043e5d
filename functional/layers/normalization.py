"""Normalisation layers."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.gradients import root
from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params
from functional.core.signals import Signal, Spec, expand_mask, fill_padding, masked


@dataclass(frozen=True)
class BatchNorm(Layer):
    """``scale * (x - mean) / sqrt(var + eps) + offset`` for each feature: ``[batch, ..., n] -> [batch, ..., n]``.

    Training uses the batch's mean and biased variance, and moves the running ones, which inference uses:
    ``running = decay * running + (1 - decay) * batch``.

    >>> y = BatchNorm(affine=False)({}, [[1.0], [5.0]], key=jax.random.PRNGKey(0))
    >>> [round(value, 2) for value in y.ravel().tolist()]
    [-1.0, 1.0]

    Attributes:
        affine: Whether there are a ``scale`` and an ``offset``.
        count_padding: Whether masked positions count in the batch's statistics.
    """

    decay: float = 0.9
    eps: float = 1e-5
    _: KW_ONLY
    affine: bool = True
    initial_scale: float = 1.0
    initial_offset: float = 0.0
    count_padding: bool = False

    def init(self, key: Key, x: Spec) -> Params:
        initial = {"scale": self.initial_scale, "offset": self.initial_offset} if self.affine else {}
        return {name: jnp.full(x.features, value, float) for name, value in initial.items()}

    def init_statistics(self, *inputs: Spec) -> Params:
        return self.store(jnp.zeros(inputs[0].features), jnp.ones(inputs[0].features))

    def store(self, mean: Array, var: Array) -> Params:
        """The running statistics as they are kept."""
        return {"mean": mean, "var": var}

    def recall(self, statistics: Params) -> tuple[Array, Array]:
        """The inverse of `store`."""
        return statistics["mean"], statistics["var"]

    def moved(self, statistics: Params, mean: Array, var: Array) -> Params:
        """The running statistics after a batch with these moments."""
        pairs = zip(self.recall(statistics), (mean, var), strict=True)
        return jax.lax.stop_gradient(self.store(*(self.decay * old + (1 - self.decay) * new for old, new in pairs)))

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        mean, var = self.recall(statistics)
        if context.training:
            mean, var = _moments(x, None if self.count_padding else mask)
            statistics = self.moved(statistics, mean, var)
        y = (x - mean) * jax.lax.rsqrt(var + self.eps)
        return Signal(y * params["scale"] + params["offset"] if self.affine else y, mask), statistics, carry


def _moments(x: Array, mask: Array | None) -> tuple[Array, Array]:
    axes = tuple(range(x.ndim - 1))
    if mask is None:
        return x.mean(axes), x.var(axes)
    count = jnp.maximum(jnp.broadcast_to(expand_mask(mask, x.ndim), x.shape).sum(axes), 1).astype(x.dtype)
    mean = masked(x, mask).sum(axes) / count
    return mean, jnp.square(masked(x - mean, mask)).sum(axes) / count


@dataclass(frozen=True)
class LayerNorm(Layer):
    """``scale * (x - mean) / sqrt(var + eps) + offset``, for each row: ``[..., n] -> [..., n]``.

    The variance is the biased one. A constant row gives ``offset``, even if ``eps`` is 0.

    >>> y = LayerNorm()({"scale": jnp.ones(2), "offset": jnp.zeros(2)}, [[1.0, 5.0]])
    >>> [round(value, 2) for value in y.ravel().tolist()]
    [-1.0, 1.0]

    Attributes:
        affine: Whether there are a ``scale [n]`` and an ``offset [n]``.
    """

    eps: float = 1e-5
    _: KW_ONLY
    affine: bool = True

    def init(self, key: Key, x: Spec) -> Params:
        return {"scale": jnp.ones(x.features), "offset": jnp.zeros(x.features)} if self.affine else {}

    def apply(self, params: Params, x: Array) -> Array:
        wide = x.astype(jnp.promote_types(x.dtype, "float32"))
        centred = wide - wide.mean(-1, keepdims=True)
        deviation = root((centred * centred).mean(-1, keepdims=True) + self.eps)
        y = (centred / jnp.where(deviation == 0, 1, deviation)).astype(x.dtype)
        return y * params["scale"] + params["offset"] if self.affine else y

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (x,) = inputs
        return Signal(fill_padding(self.apply(params, fill_padding(*x)), x.mask), x.mask), statistics, carry


@dataclass(frozen=True)
class LocalResponseNorm(Layer):
    """``x * (k + alpha * sum(x ** 2)) ** -beta``, the sum being over ``radius`` channels either side. Any shape.

    >>> LocalResponseNorm(radius=1, k=0.0, alpha=1.0, beta=1.0)({}, [[2.0, 2.0]]).tolist()
    [[0.25, 0.25]]
    """

    radius: int = 2
    k: float = 2.0
    alpha: float = 1e-4
    beta: float = 0.75

    def apply(self, params: Params, x: Array) -> Array:
        rest, radius = x.ndim - 1, min(self.radius, x.shape[-1])
        window, padding = (1,) * rest + (2 * radius + 1,), ((0, 0),) * rest + ((radius, radius),)
        squares: Array = jax.lax.reduce_window(x * x, 0.0, jax.lax.add, window, (1,) * x.ndim, padding)
        return x * (self.k + self.alpha * squares) ** -self.beta
