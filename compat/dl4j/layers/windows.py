"""The fields that convolution and pooling layers share."""

from dataclasses import dataclass
from typing import Any, ClassVar

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.graph_draft import traced_type
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.outer_layers import Composed
from compat.dl4j.schema.enums import AlgoMode, CNN2DFormat, ConvolutionMode
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Params

GEOMETRY = ("kernelSize", "kernelSize stride", "kernelSize stride padding")


def per_axis(sizes: tuple[int, ...], axes: int, name: str, least: int = 1) -> tuple[int, ...]:
    """``sizes`` for ``axes`` axes. One size stands for all of them."""
    if len(sizes) not in (1, axes) or min(sizes) < least:
        raise ConversionError(f"{name} must be {axes} size(s) of at least {least}, not {list(sizes)}")
    return sizes if len(sizes) == axes else sizes * axes


@dataclass(frozen=True)
class RequireExactFit(functional.Layer):
    """``ConvolutionMode.Strict``: refuses an input of which the windows would leave some cells out."""

    overhangs: tuple[int, ...]
    strides: tuple[int, ...]

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        axes = zip(inputs[0].value.shape[1:-1], self.overhangs, self.strides, strict=False)
        if any((size - overhang) % stride for size, overhang, stride in axes):
            raise ValueError("in ConvolutionMode.Strict the stride must fit the input exactly: use Truncate or Same")
        return inputs[0], statistics, carry


class WindowLayer(Layer, abstract=True):
    """A layer that slides a window over ``axes`` axes."""

    kernelSize: tuple[int, ...] = (5,)
    stride: tuple[int, ...] = (1,)
    padding: tuple[int, ...] = (0,)
    dilation: tuple[int, ...] = (1,)
    convolutionMode: ConvolutionMode | None = option(None, missing=ConvolutionMode.Truncate)
    cnn2dDataFormat: CNN2DFormat = option(CNN2DFormat.NCHW, "dataFormat", "cnn2DFormat", "format")

    axes: ClassVar[int] = 2
    AlgoMode: ClassVar[type[AlgoMode]] = AlgoMode

    def start_builder(self, arguments: tuple[object, ...]) -> None:
        kinds = [argument for argument in arguments if isinstance(argument, str)]
        sizes = arguments[len(kinds) :]
        if self.axes > 1 and sizes and not any(hasattr(size, "__len__") for size in sizes):
            sizes = (sizes,)  # Builder(5, 5) is one kernel
        super().start_builder((*kinds, *sizes))

    def adopt(self, network: Any, release: Release) -> None:
        super().adopt(network, release)
        self.convolutionMode = self.convolutionMode or network.convolutionMode

    def settle(self, release: Release, **flags: Any) -> None:
        super().settle(release, **flags)
        for name, neutral in (("kernelSize", 1), ("stride", 1), ("padding", 0), ("dilation", 1)):
            unused = (self.second_size(name, release) or neutral,) if self.axes == 1 else ()
            setattr(self, name, self.sizes(name) + unused)

    def second_size(self, name: str, release: Release) -> int | None:
        """What a layer over one axis stores after its size in the field ``name``, if that matters."""
        return None

    def sizes(self, name: str) -> tuple[int, ...]:
        """The field ``name``, one size per axis. Layers over one axis store a second size that does not count."""
        sizes = getattr(self, name)
        return per_axis(sizes[:1] if self.axes == 1 else sizes, self.axes, name, least=int(name != "padding"))

    def window_options(self) -> dict[str, Any]:
        """The arguments that `functional`'s windowed layers share."""
        pairs = tuple((cells, cells) for cells in self.sizes("padding"))
        if self.convolutionMode == ConvolutionMode.Causal and self.axes > 1:
            raise ConversionError("ConvolutionMode.Causal is for layers over one axis")
        named = self.convolutionMode in (ConvolutionMode.Same, ConvolutionMode.Causal)
        return {
            "kernel": self.sizes("kernelSize"),
            "stride": self.sizes("stride") if set(self.sizes("stride")) != {1} else 1,
            "dilation": self.sizes("dilation") if set(self.sizes("dilation")) != {1} else 1,
            "padding": str(self.convolutionMode).lower() if named else pairs if any(self.sizes("padding")) else "valid",
            "zero_masked": False,
        }

    def checked(self, layer: functional.Layer) -> functional.Layer:
        """``layer``, behind the check that strict mode asks for."""
        if self.convolutionMode != ConvolutionMode.Strict or set(self.sizes("stride")) == {1}:
            return layer
        axes = zip(self.sizes("kernelSize"), self.sizes("dilation"), self.sizes("padding"), strict=True)
        overhangs = tuple((size - 1) * dilation + 1 - 2 * padding for size, dilation, padding in axes)
        return Composed(layer, before=(RequireExactFit(overhangs, self.sizes("stride")),))

    def output_type(self, given: InputType, release: Release) -> InputType:
        return traced_type(self.lower, [given], release)
