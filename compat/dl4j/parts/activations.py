"""Activation functions."""

import math
from dataclasses import dataclass
from enum import auto
from typing import ClassVar, Self

import jax
import jax.numpy as jnp
from jax import Array

from compat.common.errors import warn
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.schema.records import Record, Snapshot, option
from functional import activations
from functional.core.gradients import with_gradient_of


class IActivation(Record, family="activation", package="org.nd4j.linalg.activations.impl"):
    """An activation. It has an ``equivalent`` in `functional.activations`, or else a `formula`."""

    equivalent: ClassVar[activations.Activation | None] = None

    @classmethod
    def coerce(cls, value: object) -> Self:
        return cls.member(value)() if isinstance(value, str) else super().coerce(value)

    @classmethod
    def member(cls, name: str) -> type[Self]:
        short = f"activation{'lrelu' if name.lower() == 'leakyrelu' else name.lower()}"
        return super().member(short if short in cls.members else name)

    def lower(self) -> activations.Activation:
        """The activation for a model."""
        return self.equivalent or RecordActivation(self.snapshot())

    def formula(self, x: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class RecordActivation(activations.Activation):
    """The `IActivation.formula` of a record."""

    source: Snapshot

    def __call__(self, x: Array) -> Array:
        y: Array = self.source.record.formula(x)
        return y


class Activation(JavaEnum):
    """Names for the activations with their default settings."""

    CUBE = auto()
    ELU = auto()
    HARDSIGMOID = auto()
    HARDTANH = auto()
    IDENTITY = auto()
    LEAKYRELU = auto()
    RATIONALTANH = auto()
    RELU = auto()
    RELU6 = auto()
    RRELU = auto()
    SIGMOID = auto()
    SOFTMAX = auto()
    SOFTPLUS = auto()
    SOFTSIGN = auto()
    TANH = auto()
    RECTIFIEDTANH = auto()
    SELU = auto()
    SWISH = auto()
    THRESHOLDEDRELU = auto()
    GELU = auto()
    MISH = auto()

    @classmethod
    def fromString(cls, name: str) -> Self:
        return cls.valueOf(name)

    def getActivationFunction(self) -> IActivation:
        return IActivation.coerce(self)


class ActivationIdentity(IActivation):
    equivalent = activations.Identity()


class ActivationSigmoid(IActivation):
    equivalent = activations.Sigmoid()


class ActivationTanH(IActivation):
    equivalent = activations.Tanh()


class ActivationSoftmax(IActivation):
    equivalent = activations.Softmax()


class ActivationHardSigmoid(IActivation):
    equivalent = activations.HardSigmoid(slope=0.2)


class ActivationHardTanH(IActivation):
    equivalent = activations.HardTanh()


class ActivationSELU(IActivation):
    equivalent = activations.SELU()


class ActivationSoftPlus(IActivation):
    equivalent = activations.Softplus()


class ActivationSoftSign(IActivation):
    equivalent = activations.Softsign()


class ActivationSwish(IActivation):
    equivalent = activations.Swish()


class ActivationMish(IActivation):
    equivalent = activations.Mish()


class ActivationReLU(IActivation):
    max: float | None = option(None, "maxValue")
    threshold: float | None = None
    negativeSlope: float | None = None
    signatures = ("max threshold negativeSlope",)

    def lower(self) -> activations.Activation:
        return super().lower() if self.max is not None or self.threshold or self.negativeSlope else activations.ReLU()

    def formula(self, x: Array) -> Array:
        threshold = self.threshold or 0
        y = jnp.where(x >= threshold, x, (self.negativeSlope or 0) * (x - threshold))
        return y if self.max is None else jnp.where(y < self.max, y, self.max)


class ActivationReLU6(IActivation):
    def formula(self, x: Array) -> Array:
        return jax.nn.relu6(x)


class ActivationLReLU(IActivation):
    alpha: float = 0.01
    signatures = ("alpha",)

    def lower(self) -> activations.Activation:
        return activations.LeakyReLU(self.alpha)


@dataclass(frozen=True)
class ReLUWithLeakyGradient(activations.Activation):
    """``max(x, 0)``, with the gradient of a leaky ReLU."""

    def __call__(self, x: Array) -> Array:
        return with_gradient_of(activations.ReLU()(x), activations.LeakyReLU()(x))


class ActivationRReLU(IActivation):
    l: float = 1 / 8  # noqa: E741
    u: float = 1 / 3
    signatures = ("l u",)

    def lower(self) -> activations.Activation:
        warn("in a recurrent or an output layer, RReLU draws no random slopes: it trains in its inference form")
        return super().lower()

    def formula(self, x: Array) -> Array:
        return jnp.maximum(x, (self.l + self.u) / 2)


class ActivationELU(IActivation):
    alpha: float = 1.0
    signatures = ("alpha",)

    def lower(self) -> activations.Activation:
        return activations.ELU(self.alpha)


class ActivationGELU(IActivation):
    precise: bool = False
    signatures = ("precise",)

    def lower(self) -> activations.Activation:
        return super().lower() if self.precise else activations.Swish(beta=1.702)

    def formula(self, x: Array) -> Array:
        # DL4J cubes the constant along with x, unlike the paper.
        return x / 2 * (1 + jnp.tanh(math.sqrt(2 / math.pi) * (x + (0.044715 * x) ** 3)))


class ActivationCube(IActivation):
    def formula(self, x: Array) -> Array:
        return x**3


class ActivationRationalTanh(IActivation):
    def formula(self, x: Array) -> Array:
        y = 2 * x / 3
        size = jnp.abs(y)
        growth = 1 + size + 1.41645 * size**3
        return 1.7159 * y * growth / (1 + size * growth)  # this form has the right slope at 0, where sign(y) has none


class ActivationRectifiedTanh(IActivation):
    def formula(self, x: Array) -> Array:
        return jax.nn.relu(jnp.tanh(x))


class ActivationThresholdedReLU(IActivation):
    theta: float = 1.0
    signatures = ("theta",)

    def formula(self, x: Array) -> Array:
        return jnp.where(x > self.theta, x, 0)
