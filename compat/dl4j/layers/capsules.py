"""Capsule networks, after Sabour, Frosst and Hinton, 2017.

DL4J holds capsules as a sequence, ``[batch, capsules, dimensions]``. In the graph that is ``[batch, dimensions,
capsules]``, since its second axis counts as the features.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.graph_draft import Edge, Wiring, traced_type
from compat.dl4j.layers.samediff import SameDiffLayer
from compat.dl4j.layers.windows import per_axis
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.outer_layers import Composed
from compat.dl4j.parts.slots import Slot
from compat.dl4j.schema.enums import ConvolutionMode
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Key, Params, Signal, Spec
from functional.activations import Identity, LeakyReLU
from functional.initializers import Initializer
from functional.layers import Conv

_PRIMARY_ARGUMENTS = ("capsuleDimensions", "channels", "kernelSize", "stride", "padding", "dilation", "convolutionMode")


def squash(x: Array) -> Array:
    """Shrinks each capsule of ``[batch, dimensions, capsules]`` to a length below 1."""
    squares = (x**2).sum(1, keepdims=True)
    return x * squares / ((1 + squares) * jnp.sqrt(squares + 1e-5))


@dataclass(frozen=True)
class IntoCapsules(functional.Layer):
    """Cuts images, channel after channel, into squashed capsules of ``dimensions`` values."""

    dimensions: int

    def apply(self, params: Params, x: Array) -> Array:
        return squash(jnp.moveaxis(x, -1, 1).reshape(x.shape[0], -1, self.dimensions).swapaxes(1, 2))


@dataclass(frozen=True)
class Routing(functional.Layer):
    """Routing by agreement, with ``w [inputs, capsules, dimensions, input dimensions]``."""

    shape: tuple[int, int, int, int]
    routings: int
    use_bias: bool
    weight_init: Initializer

    streamable = False

    def init(self, key: Key, x: Spec) -> Params:
        return {"w": self.weight_init(key, self.shape)} | ({"b": jnp.zeros(self.shape[1:3])} if self.use_bias else {})

    def apply(self, params: Params, x: Array) -> Array:
        votes = jnp.einsum("icdn,bni->bidc", params["w"], x)
        agreement = jnp.zeros_like(votes[:, :, :1])
        for _ in range(self.routings):
            total = (jax.nn.softmax(agreement) * votes).sum(1)
            capsules = squash(total + params["b"].T if self.use_bias else total)
            agreement += (votes * capsules[:, None]).sum(2, keepdims=True)
        return capsules


@dataclass(frozen=True)
class CapsuleLengths(functional.Layer):
    """``[batch, dimensions, capsules] -> [batch, capsules]``."""

    def apply(self, params: Params, x: Array) -> Array:
        return jnp.sqrt((x**2).sum(1))

    def output_mask(self, *inputs: Signal) -> None:
        return None


class BaseCapsuleLayer(SameDiffLayer, abstract=True):
    """Its sizes are its own fields, so ``nIn`` and ``nOut`` are unused."""

    nIn = option(0, written=False)
    nOut = option(0, written=False)

    kept_settings: ClassVar[tuple[str, ...] | None] = (SameDiffLayer.kept_settings or ())[1:]
    required: ClassVar[tuple[str, ...]] = ()

    def validate(self) -> None:
        if unset := [name for name in self.required if getattr(self, name) <= 0]:
            raise ConversionError(f"{unset[0]} is not set: give it, or call setInputType so that it can be inferred")

    def fit_input(self, given: InputType, override: bool) -> None:
        Layer.fit_input(self, given, override)

    def output_type(self, given: InputType, release: Release) -> InputType:
        return traced_type(self.lower, [given], release)


class PrimaryCapsules(BaseCapsuleLayer):
    """A convolution whose results are read as capsules."""

    capsuleDimensions: int = 0
    channels: int = 32
    kernelSize: tuple[int, ...] = (9, 9)
    stride: tuple[int, ...] = (2, 2)
    padding: tuple[int, ...] = (0, 0)
    dilation: tuple[int, ...] = (1, 1)
    convolutionMode: ConvolutionMode = ConvolutionMode.Truncate
    inputChannels: int = 0
    capsules: int = 0
    hasBias: bool = True
    useRelu: bool = False
    leak: float = 0.0
    builder_signatures = tuple(" ".join(_PRIMARY_ARGUMENTS[:count]) for count in range(2, 8))

    rank, required = 4, ("capsuleDimensions", "channels", "inputChannels")

    def on_nOut(self, channels: int) -> None:
        self.channels = channels

    def on_useReLU(self, uses: bool = True) -> None:
        self.useRelu = uses

    def on_useLeakyReLU(self, leak: float) -> None:
        self.useRelu, self.leak = True, leak

    def sizes(self, name: str) -> tuple[int, ...]:
        return per_axis(getattr(self, name), 2, name, least=int(name != "padding"))

    def settle(self, release: Release, **flags: Any) -> None:
        super().settle(release, **flags)
        for name in ("kernelSize", "stride", "padding", "dilation"):
            setattr(self, name, self.sizes(name))

    @property
    def in_features(self) -> int | None:
        return self.inputChannels or None

    def emits(self, x: Edge) -> tuple[int | None, bool]:
        return 3, True

    def fit_input(self, given: InputType, override: bool) -> None:
        super().fit_input(given, override)
        self.inputChannels = given.features
        self.capsules = self.output_type(given, Release()).features

    def slots(self, release: Release) -> tuple[Slot, ...]:
        width = self.capsuleDimensions * self.channels
        weights = Slot("weight", "w", (*self.sizes("kernelSize"), self.inputChannels, width))
        return (weights, Slot("bias", "b", (width,), "bias")) if self.hasBias else (weights,)

    def operation(self, wiring: Wiring) -> functional.Layer:
        width, cells = self.capsuleDimensions * self.channels, math.prod(self.sizes("kernelSize"))
        fans = self.inputChannels * cells, width * cells / math.prod(self.sizes("stride"))
        is_same = self.convolutionMode == ConvolutionMode.Same
        convolution = Conv(
            width,
            kernel=self.sizes("kernelSize"),
            stride=self.sizes("stride"),
            dilation=self.sizes("dilation"),
            padding="same" if is_same else tuple((size, size) for size in self.sizes("padding")),
            use_bias=self.hasBias,
            activation=LeakyReLU(self.leak) if self.useRelu else Identity(),
            weight_init=wiring.initializer(self.weightInitFn, *fans),
            zero_masked=False,
        )
        return Composed(convolution, after=(IntoCapsules(self.capsuleDimensions),))


class CapsuleLayer(BaseCapsuleLayer):
    """From capsules to capsules, by dynamic routing."""

    capsules: int = 0
    capsuleDimensions: int = 0
    routings: int = 3
    inputCapsules: int = 0
    inputCapsuleDimensions: int = 0
    hasBias: bool = False
    builder_signatures = ("capsules capsuleDimensions", "capsules capsuleDimensions routings")

    rank, required = 3, ("capsules", "capsuleDimensions", "routings", "inputCapsules", "inputCapsuleDimensions")

    def on_inputShape(self, *shape: Any) -> None:
        self.inputCapsules, self.inputCapsuleDimensions = shape if len(shape) == 2 else shape[0]

    @property
    def in_features(self) -> int | None:
        return self.inputCapsules or None

    def fit_input(self, given: InputType, override: bool) -> None:
        super().fit_input(given, override)
        if min(self.inputCapsules, self.inputCapsuleDimensions) <= 0:
            self.inputCapsuleDimensions, self.inputCapsules = (size or 0 for size in given.sizes)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return self.inputCapsules, self.capsules, self.capsuleDimensions, self.inputCapsuleDimensions

    def slots(self, release: Release) -> tuple[Slot, ...]:
        inputs, capsules, dimensions, inward = self.shape
        weights = Slot("weight", "w", (1, inputs, capsules * dimensions, inward, 1), inner_shape=self.shape)
        bias = Slot("bias", "b", (1, 1, capsules, dimensions, 1), "bias", inner_shape=(capsules, dimensions))
        return (weights, bias) if self.hasBias else (weights,)

    def operation(self, wiring: Wiring) -> functional.Layer:
        inputs, capsules, dimensions, inward = self.shape
        draw = wiring.initializer(self.weightInitFn, inputs * inward, capsules * dimensions)
        return Routing(self.shape, self.routings, self.hasBias, draw)


class CapsuleStrengthLayer(BaseCapsuleLayer):
    """Each capsule's length."""

    rank = 3
    kept_settings = (BaseCapsuleLayer.kept_settings or ())[1:]

    def emits(self, x: Edge) -> tuple[int | None, bool]:
        return 2, True

    def operation(self, wiring: Wiring) -> functional.Layer:
        return CapsuleLengths()
