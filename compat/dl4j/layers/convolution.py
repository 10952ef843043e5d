"""Convolution layers. All of them store the bias before the weights."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import jax.numpy as jnp

import functional
from compat.dl4j.layers.base import FeedForwardLayer
from compat.dl4j.layers.graph_draft import Wiring
from compat.dl4j.layers.windows import GEOMETRY, WindowLayer
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.outer_layers import Wrapper
from compat.dl4j.parts.regularization import LayerConstraint
from compat.dl4j.parts.slots import Slot, bias
from compat.dl4j.schema.enums import CNN3DFormat, RNNFormat
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Params, layers


class ConvolutionLayer(WindowLayer, FeedForwardLayer, wrapper="convolution"):
    hasBias: bool = True
    builder_signatures: ClassVar[tuple[str, ...]] = GEOMETRY

    rank, layout_field = 4, "cnn2dDataFormat"

    @property
    def kernel(self) -> tuple[int, ...]:
        return self.sizes("kernelSize")

    def slots(self, release: Release) -> tuple[Slot, ...]:
        return (*([bias(self.nOut)] if self.hasBias else []), *self.weight_slots(release))

    def weight_slots(self, release: Release) -> tuple[Slot, ...]:
        slot = Slot("W", "w", (self.nOut, self.nIn, *self.kernel), axes=(*range(2, self.axes + 2), 1, 0))
        return (replace(slot, order="F") if release.convolution_by_columns else slot,)

    def convolution_options(self, wiring: Wiring, maps: int | None = None) -> dict[str, Any]:
        """The arguments of `functional`'s convolutions. ``maps`` replaces ``nOut`` in the fan-out."""
        cells, stride = (math.prod(self.fan_sizes(name)) for name in ("kernelSize", "stride"))
        outward, shape = (maps or self.nOut) * cells / stride, self.weight_slots(wiring.release)[0].shape
        own = {"features": self.nOut, "use_bias": self.hasBias}
        return self.affine_options(wiring, self.nIn * cells, outward, *shape) | self.window_options() | own

    def fan_sizes(self, name: str) -> tuple[int, ...]:
        """The sizes that scale the initial weights. A layer over one axis counts its second size too."""
        return tuple(getattr(self, name)) if self.axes == 1 else self.sizes(name)

    def operation(self, wiring: Wiring) -> functional.Layer:
        return self.checked(layers.Conv(**self.convolution_options(wiring)))


class Convolution2D(ConvolutionLayer):
    pass


class Convolution1DLayer(ConvolutionLayer, wrapper="convolution1d"):
    kernelSize = (1,)
    rnnDataFormat: RNNFormat = RNNFormat.NCW

    rank, axes, layout_field = 3, 1, "rnnDataFormat"

    def second_size(self, name: str, release: Release) -> int | None:
        sizes: tuple[int, ...] = getattr(self, name)
        counts = name in ("kernelSize", "stride") and (len(sizes) > 1 or release.repeats_1d_sizes)
        return sizes[-1] if counts else None

    def weight_slots(self, release: Release) -> tuple[Slot, ...]:
        inner = (*self.kernel, self.nIn, self.nOut)
        axes = None if release.conv1d_kernel_first else (2, 3, 1, 0)  # those releases read the same bytes another way
        return (Slot("W", "w", (self.nOut, self.nIn, *self.kernel, 1), axes=axes, inner_shape=inner),)


class Convolution1D(Convolution1DLayer):
    pass


class Convolution3D(ConvolutionLayer):
    kernelSize = (2,)
    dataFormat: CNN3DFormat = CNN3DFormat.NCDHW
    builder_signatures = (*GEOMETRY, "kernelSize stride padding dilation")
    ignored = ("mode",)

    rank, axes, layout_field = 5, 3, "dataFormat"
    DataFormat: ClassVar[type[CNN3DFormat]] = CNN3DFormat

    def fit_input(self, given: InputType, override: bool) -> None:
        layout = self.dataFormat
        super().fit_input(given, override)
        self.dataFormat = layout  # unlike the others, it keeps its own


class Deconvolution2D(ConvolutionLayer):
    def weight_slots(self, release: Release) -> tuple[Slot, ...]:
        return (Slot("W", "w", (self.nIn, self.nOut, *self.kernel), axes=(2, 3, 0, 1)),)

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.ConvTranspose(**self.convolution_options(wiring))


class Deconvolution3D(Convolution3D):
    def weight_slots(self, release: Release) -> tuple[Slot, ...]:
        return (Slot("W", "w", (*self.kernel, self.nOut, self.nIn), axes=(0, 1, 2, 4, 3)),)

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.ConvTranspose(**self.convolution_options(wiring))


class ChannelwiseConvolution(ConvolutionLayer, abstract=True):
    """Its bias is stored first, but updated as if it were stored last."""

    depthMultiplier: int = 1

    def defects(self, release: Release) -> list[str]:
        alike = (self.regularization or []) == (self.regularizationBias or []) and self.biasUpdater is None
        mixed = [] if alike or not self.hasBias else ["swaps the treatment of the bias with that of the last weights"]
        return [*super().defects(release), *mixed]


class DepthwiseConvolution2D(ChannelwiseConvolution):
    def fit_input(self, given: InputType, override: bool) -> None:
        super().fit_input(given, override)
        self.nOut = self.nIn * self.depthMultiplier

    def validate(self) -> None:
        self.nOut = self.nIn * self.depthMultiplier
        super().validate()

    def weight_slots(self, release: Release) -> tuple[Slot, ...]:
        if release.depthwise_multiplier_first:
            return (_multiplier_first("w", self.kernel, self.nIn, self.depthMultiplier),)
        inner = (*self.kernel, 1, self.nIn * self.depthMultiplier)
        return (Slot("W", "w", (*self.kernel, self.nIn, self.depthMultiplier), inner_shape=inner),)

    def operation(self, wiring: Wiring) -> functional.Layer:
        return self.checked(layers.Conv(**self.convolution_options(wiring, self.depthMultiplier), groups=self.nIn))


@dataclass(frozen=True)
class SkippingPointwise(Wrapper):
    """A separable convolution ``layer`` that makes no use of its pointwise weights."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        unit = jnp.eye(len(params["w"]), dtype=params["w"].dtype)
        return self.layer.forward(params | {"w": unit}, statistics, carry, inputs, context)


class SeparableConvolution2D(ChannelwiseConvolution):
    constrainPointWise: list[LayerConstraint] | None = option(written=False)

    def constraint_targets(self) -> dict[str, tuple[str, ...]]:
        return super().constraint_targets() | {"constrainPointWise": ("pW",)}

    @property
    def skips_pointwise(self) -> bool:
        """DL4J does so for one channel, which runs only where the depthwise step already gives ``nOut`` maps."""
        return self.nIn == 1 and self.nOut == self.depthMultiplier

    def defects(self, release: Release) -> list[str]:
        unused = ["skips the pointwise weights for one channel, but not in its gradient"] * self.skips_pointwise
        return [*super().defects(release), *unused]

    def weight_slots(self, release: Release) -> tuple[Slot, ...]:
        maps = self.nIn * self.depthMultiplier
        pointwise = Slot("pW", "w", (self.nOut, maps, 1, 1), axes=(2, 3, 1, 0), inner_shape=(maps, self.nOut))
        return _multiplier_first("depthwise", self.kernel, self.nIn, self.depthMultiplier), pointwise

    def operation(self, wiring: Wiring) -> functional.Layer:
        options, maps = self.convolution_options(wiring, self.depthMultiplier), self.nIn * self.depthMultiplier
        inits = {
            "depthwise_init": options["weight_init"],
            "weight_init": wiring.initializer(self.weightInitFn, maps, maps),
        }
        layer = self.checked(layers.SeparableConv(**options | inits, multiplier=self.depthMultiplier))
        return SkippingPointwise(layer) if self.skips_pointwise else layer


def _multiplier_first(name: str, kernel: tuple[int, ...], channels: int, multiplier: int) -> Slot:
    inner = (*kernel, 1, channels * multiplier)
    return Slot("W", name, (multiplier, channels, *kernel), axes=(2, 3, 1, 0), inner_shape=inner)
