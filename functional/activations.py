"""Activation functions. Each maps ``[..., features]`` to the same shape."""

from dataclasses import dataclass
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.gradients import clip
from functional.core.static import Static

__all__ = [
    "ELU", "GELU", "SELU", "Activation", "HardSigmoid", "HardTanh", "Identity", "LeakyReLU", "Mish", "ReLU",
    "Sigmoid", "Softmax", "Softplus", "Softsign", "Swish", "Tanh",
]  # fmt: skip


class Activation(Static):
    """A function ``[..., features] -> [..., features]`` with no parameters."""

    monotone: ClassVar[bool] = False
    """True if it is element-wise and never falls, so that it may be applied after a maximum instead of before."""

    def __call__(self, x: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class Identity(Activation):
    """``x``."""

    monotone = True

    def __call__(self, x: Array) -> Array:
        return x


@dataclass(frozen=True)
class ReLU(Activation):
    """``max(x, 0)``, with slope 0 at 0."""

    monotone = True

    def __call__(self, x: Array) -> Array:
        return jax.nn.relu(x)


@dataclass(frozen=True)
class LeakyReLU(Activation):
    """``x`` from 0 up, and ``slope * x`` below."""

    slope: float = 0.01

    @property
    def monotone(self) -> bool:  # type: ignore[override]
        return self.slope >= 0

    def __call__(self, x: Array) -> Array:
        return jax.nn.leaky_relu(x, self.slope)


@dataclass(frozen=True)
class Sigmoid(Activation):
    """``1 / (1 + exp(-x))``."""

    monotone = True

    def __call__(self, x: Array) -> Array:
        return jax.nn.sigmoid(x)


@dataclass(frozen=True)
class Tanh(Activation):
    """``tanh(x)``."""

    monotone = True

    def __call__(self, x: Array) -> Array:
        return jnp.tanh(x)


@dataclass(frozen=True)
class Softmax(Activation):
    """``exp(x) / sum(exp(x))`` over the last axis."""

    def __call__(self, x: Array) -> Array:
        return jax.nn.softmax(x)


@dataclass(frozen=True)
class HardSigmoid(Activation):
    """``clip(slope * x + 1/2, 0, 1)``."""

    slope: float = 1 / 6

    def __call__(self, x: Array) -> Array:
        return clip(self.slope * x + 0.5, 0, 1)


@dataclass(frozen=True)
class HardTanh(Activation):
    """``clip(x, low, high)``."""

    low: float = -1.0
    high: float = 1.0

    def __call__(self, x: Array) -> Array:
        return clip(x, self.low, self.high)


@dataclass(frozen=True)
class ELU(Activation):
    """``x`` above 0, and ``alpha * (exp(x) - 1)`` below."""

    alpha: float = 1.0

    def __call__(self, x: Array) -> Array:
        return jax.nn.elu(x, self.alpha)


@dataclass(frozen=True)
class SELU(Activation):
    """The scaled ELU of self-normalising networks."""

    def __call__(self, x: Array) -> Array:
        return jax.nn.selu(x)


@dataclass(frozen=True)
class GELU(Activation):
    """``x`` times the standard normal distribution function of ``x``."""

    def __call__(self, x: Array) -> Array:
        return jax.nn.gelu(x, approximate=False)


@dataclass(frozen=True)
class Softplus(Activation):
    """``log(1 + exp(x))``."""

    def __call__(self, x: Array) -> Array:
        return jax.nn.softplus(x)


@dataclass(frozen=True)
class Softsign(Activation):
    """``x / (1 + abs(x))``."""

    monotone = True

    def __call__(self, x: Array) -> Array:
        return jax.nn.soft_sign(x)


@dataclass(frozen=True)
class Swish(Activation):
    """``x * sigmoid(beta * x)``."""

    beta: float = 1.0

    def __call__(self, x: Array) -> Array:
        return x * jax.nn.sigmoid(self.beta * x)


@dataclass(frozen=True)
class Mish(Activation):
    """``x * tanh(softplus(x))``."""

    def __call__(self, x: Array) -> Array:
        return jax.nn.mish(x)
