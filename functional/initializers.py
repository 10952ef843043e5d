"""Ways to draw a fresh parameter. Weights are shaped ``[*kernel, inputs, outputs]``."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.static import Static

__all__ = ["Constant", "HeNormal", "Initializer", "Normal", "Orthogonal", "Uniform", "XavierNormal", "XavierUniform"]

Shape = tuple[int, ...]


class Initializer(Static):
    """A function from a key and a shape to an array of that shape."""

    def __call__(self, key: Array, shape: Shape) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class Constant(Initializer):
    """``value`` everywhere."""

    value: float = 0.0

    def __call__(self, key: Array, shape: Shape) -> Array:
        return jnp.full(shape, self.value, float)


@dataclass(frozen=True)
class Normal(Initializer):
    """A normal distribution, cut off at ``cutoff`` standard deviations if that is given."""

    std: float = 1.0
    mean: float = 0.0
    cutoff: float | None = None

    def __call__(self, key: Array, shape: Shape) -> Array:
        if self.cutoff is None:
            return self.mean + self.std * jax.random.normal(key, shape)
        return self.mean + self.std * jax.random.truncated_normal(key, -self.cutoff, self.cutoff, shape)


@dataclass(frozen=True)
class Uniform(Initializer):
    """A uniform distribution on ``[low, high)``."""

    low: float
    high: float

    def __call__(self, key: Array, shape: Shape) -> Array:
        return jax.random.uniform(key, shape, minval=self.low, maxval=self.high)


@dataclass(frozen=True)
class XavierNormal(Initializer):
    """Normal, with variance ``2 / (fan_in + fan_out)``."""

    def __call__(self, key: Array, shape: Shape) -> Array:
        return Normal(math.sqrt(2 / sum(_fans(shape))))(key, shape)


@dataclass(frozen=True)
class XavierUniform(Initializer):
    """Uniform, with variance ``2 / (fan_in + fan_out)``."""

    def __call__(self, key: Array, shape: Shape) -> Array:
        limit = math.sqrt(6 / sum(_fans(shape)))
        return Uniform(-limit, limit)(key, shape)


@dataclass(frozen=True)
class HeNormal(Initializer):
    """Normal, with variance ``2 / fan_in``: the choice for ReLU."""

    def __call__(self, key: Array, shape: Shape) -> Array:
        return Normal(math.sqrt(2 / _fans(shape)[0]))(key, shape)


@dataclass(frozen=True)
class Orthogonal(Initializer):
    """``gain`` times a random matrix with orthonormal rows or columns."""

    gain: float = 1.0

    def __call__(self, key: Array, shape: Shape) -> Array:
        return jax.nn.initializers.orthogonal(self.gain)(key, shape)


def _fans(shape: Shape) -> tuple[int, int]:
    return math.prod(shape[:-1]), math.prod(shape[:-2]) * shape[-1]
