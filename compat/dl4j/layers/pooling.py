"""Pooling layers."""

from dataclasses import replace
from typing import Any, ClassVar

import functional
from compat.common.errors import ConversionError, KnownDifference, warn
from compat.dl4j.layers.base import NoParamLayer
from compat.dl4j.layers.graph_draft import Edge, Form, Wiring
from compat.dl4j.layers.preprocessors import InputPreProcessor, UnfoldTime, preprocessor_between
from compat.dl4j.layers.windows import GEOMETRY, WindowLayer
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.schema.enums import CNN3DFormat, ConvolutionMode, PoolingType
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import layers
from functional.layers.pooling import Kind

_KINDS: dict[PoolingType, Kind] = {
    PoolingType.MAX: "max",
    PoolingType.AVG: "mean",
    PoolingType.SUM: "sum",
    PoolingType.PNORM: "norm",
}


class PoolingLayer(NoParamLayer, abstract=True):
    poolingType: PoolingType = PoolingType.MAX
    pnorm: int = 0

    PoolingType: ClassVar[type[PoolingType]] = PoolingType

    def pooling_options(self) -> dict[str, Any]:
        if self.poolingType != PoolingType.PNORM:
            return {"kind": _KINDS[self.poolingType]}
        if self.pnorm <= 0:
            raise ConversionError("PNORM pooling needs pnorm above 0")
        return {"kind": "norm", "p": self.pnorm}


class SubsamplingLayer(WindowLayer, PoolingLayer, wrapper="subsampling"):
    kernelSize = (1,)
    stride = (2,)
    eps: float = 1e-8
    avgPoolIncludePadInDivisor: bool | None = option(None, missing=True)
    builder_signatures = ("poolingType", *(f"poolingType {sizes}" for sizes in GEOMETRY), *GEOMETRY)

    rank, layout_field = 4, "cnn2dDataFormat"

    def defaults(self, release: Release) -> dict[str, Any]:
        return {"avgPoolIncludePadInDivisor": release.mean_pool_counts_padding}

    def drops_input(self, release: Release) -> bool:
        return release.pooling_drops_input

    def counts_padding(self, release: Release) -> bool:
        is_mean = self.poolingType == PoolingType.AVG
        return bool(self.avgPoolIncludePadInDivisor) if is_mean else release.max_pool_counts_padding

    def operation(self, wiring: Wiring) -> functional.Layer:
        options = self.window_options() | self.pooling_options()
        count_padding = options["padding"] != "valid" and self.counts_padding(wiring.release)
        return self.checked(layers.Pool(**options, count_padding=count_padding))


class Pooling2D(SubsamplingLayer):
    pass


class Subsampling1DLayer(SubsamplingLayer, wrapper="subsampling1d"):
    kernelSize = (2,)
    stride = (1,)

    rank, axes = 3, 1

    def preprocessor_for(self, given: InputType) -> InputPreProcessor | None:
        return preprocessor_between(given, Form(3))


class Pooling1D(Subsampling1DLayer):
    pass


class Subsampling3DLayer(SubsamplingLayer):
    convolutionMode = ConvolutionMode.Same
    dataFormat: CNN3DFormat = CNN3DFormat.NCDHW

    rank, axes, layout_field = 5, 3, "dataFormat"

    def counts_padding(self, release: Release) -> bool:
        return False


class GlobalPoolingLayer(PoolingLayer, wrapper="GlobalPooling"):
    pnorm = 2
    poolingDimensions: tuple[int, ...] | None = None
    collapseDimensions: bool = True
    signatures = builder_signatures = ("poolingType",)

    def accepts(self) -> Form:
        return Form()

    def preprocessor_for(self, given: InputType) -> InputPreProcessor | None:
        return preprocessor_between(given, Form(4 if given.kind == "CNNFlat" else 3)) if len(given.shape) == 1 else None

    def emits(self, x: Edge) -> tuple[int | None, bool]:
        if not self.collapseDimensions:
            return x.rank, x.channels_first
        return x.rank - len(self.poolingDimensions) if x.rank and self.poolingDimensions else 2, x.channels_first

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.GlobalPool(**self.pooling_options(), keepdims=not self.collapseDimensions)

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        follows_rows = any(node.name == x.name and node.layer == UnfoldTime() for node in wiring.nodes)
        if follows_rows and wiring.release.pooling_mixes_examples and not wiring.sketch:
            message = (
                f"{name!r}: given a mask, DL4J {wiring.release.name} pools a dense layer's steps across the examples "
                "of a batch. Here each example gets what DL4J gives for it alone"
            )
            warn(KnownDifference(message, [name], in_outputs=True))
        if self.poolingDimensions is None:
            return super().lower(wiring, name, x)
        layer: Any = self.operation(wiring)
        axes = tuple(map(x.axis, self.poolingDimensions))
        if -1 in axes and self.collapseDimensions and x.rank != 3:
            raise ConversionError("pooling over the channels of an image is not supported")
        return wiring.add(name, replace(layer, axes=axes), x, rank=self.emits(x)[0])
