"""Distributions of data, for a decoder to describe. ``z [batch, width]`` is the decoder's linear output."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from functional.activations import Activation, Identity, Sigmoid
from functional.core.layer import Key
from functional.core.signals import Signal
from functional.core.static import Static
from functional.losses import BinaryCrossEntropy, Loss

__all__ = ["Bernoulli", "Columns", "Distribution", "Exponential", "Gaussian", "Scored"]


class Distribution(Static):
    """A distribution of rows ``[batch, features]``."""

    def width(self, features: int) -> int:
        """The size of ``z``."""
        return features

    def cost(self, z: Array, x: Array) -> Array:
        """``-log p(x)``, ``[batch]``."""
        raise NotImplementedError

    def mean(self, z: Array) -> Array:
        """The expected row."""
        raise NotImplementedError

    def sample(self, z: Array, key: Key) -> Array:
        """A random row."""
        raise NotImplementedError

    @property
    def is_normalized(self) -> bool:
        """Whether `cost` comes from a true probability."""
        return True


@dataclass(frozen=True)
class Bernoulli(Distribution):
    """Values of 0 or 1, with the probabilities ``activation(z)``."""

    activation: Activation = Sigmoid()

    def cost(self, z: Array, x: Array) -> Array:
        return BinaryCrossEntropy().terms(z, x, self.activation).sum(-1)

    def mean(self, z: Array) -> Array:
        return self.activation(z)

    def sample(self, z: Array, key: Key) -> Array:
        return jax.random.bernoulli(key, self.mean(z)).astype(z.dtype)


@dataclass(frozen=True)
class Gaussian(Distribution):
    """Real values. ``activation(z)`` holds all the means, then all the log-variances."""

    activation: Activation = Identity()

    def width(self, features: int) -> int:
        return 2 * features

    def cost(self, z: Array, x: Array) -> Array:
        mean, log_variance = jnp.split(self.activation(z), 2, -1)
        return (math.log(2 * math.pi) + log_variance + (x - mean) ** 2 * jnp.exp(-log_variance)).sum(-1) / 2

    def mean(self, z: Array) -> Array:
        return jnp.split(self.activation(z), 2, -1)[0]

    def sample(self, z: Array, key: Key) -> Array:
        mean, log_variance = jnp.split(self.activation(z), 2, -1)
        return mean + jnp.exp(log_variance / 2) * jax.random.normal(key, mean.shape, mean.dtype)


@dataclass(frozen=True)
class Exponential(Distribution):
    """Positive values, with the log-rates ``activation(z)``."""

    activation: Activation = Identity()

    def cost(self, z: Array, x: Array) -> Array:
        log_rate = self.activation(z)
        return (x * jnp.exp(log_rate) - log_rate).sum(-1)

    def mean(self, z: Array) -> Array:
        return jnp.exp(-self.activation(z))

    def sample(self, z: Array, key: Key) -> Array:
        return self.mean(z) * jax.random.exponential(key, z.shape, z.dtype)


@dataclass(frozen=True)
class Scored(Distribution):
    """The one row ``activation(z)``, with a ``loss`` in place of a probability."""

    loss: Loss
    activation: Activation = Identity()

    def cost(self, z: Array, x: Array) -> Array:
        return self.loss(z, Signal(x), self.activation)

    def mean(self, z: Array) -> Array:
        return self.activation(z)

    def sample(self, z: Array, key: Key) -> Array:
        return self.mean(z)

    @property
    def is_normalized(self) -> bool:
        return False


@dataclass(frozen=True)
class Columns(Distribution):
    """Each of ``parts`` describes the next ``sizes`` columns."""

    sizes: tuple[int, ...]
    parts: tuple[Distribution, ...]

    def width(self, features: int) -> int:
        if features != sum(self.sizes):
            raise ValueError(f"the distributions cover {sum(self.sizes)} columns, but there are {features}")
        return sum(part.width(size) for size, part in zip(self.sizes, self.parts, strict=True))

    def cost(self, z: Array, x: Array) -> Array:
        return jnp.asarray(sum(part.cost(own, x[:, columns]) for part, own, columns in self._split(z)))

    def mean(self, z: Array) -> Array:
        return jnp.concatenate([part.mean(own) for part, own, _ in self._split(z)], -1)

    def sample(self, z: Array, key: Key) -> Array:
        pairs = zip(self._split(z), jax.random.split(key, len(self.parts)), strict=True)
        return jnp.concatenate([part.sample(own, key) for (part, own, _), key in pairs], -1)

    @property
    def is_normalized(self) -> bool:
        return all(part.is_normalized for part in self.parts)

    def _split(self, z: Array) -> Iterator[tuple[Distribution, Array, slice]]:
        start = column = 0
        for size, part in zip(self.sizes, self.parts, strict=True):
            yield part, z[:, start : start + part.width(size)], slice(column, column + size)
            start, column = start + part.width(size), column + size
