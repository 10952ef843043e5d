"""Padding, cropping, upsampling, and the layers that move space into channels or examples."""

from typing import Any, ClassVar

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import LAYERS, NoParamLayer
from compat.dl4j.layers.graph_draft import Wiring
from compat.dl4j.layers.windows import per_axis
from compat.dl4j.schema.enums import CNN2DFormat, CNN3DFormat
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import layers


class BorderLayer(NoParamLayer, abstract=True):
    """A layer with a number of cells before and after each axis, in the field ``cells_field``."""

    cells_field: ClassVar[str]

    def take_arguments(self, signatures: tuple[str, ...], arguments: tuple[object, ...]) -> None:
        if arguments and isinstance(arguments[0], str):
            self.dataFormat, *rest = arguments
            arguments = tuple(rest)
        super().take_arguments((f"*{self.cells_field}",), arguments)

    def settle(self, release: Release, **flags: Any) -> None:
        super().settle(release, **flags)
        setattr(self, self.cells_field, sum(self.pairs(), ()))

    def pairs(self) -> tuple[tuple[int, int], ...]:
        cells, axes = getattr(self, self.cells_field), (self.rank or 0) - 2
        if len(cells) != 2 * axes:
            cells = tuple(size for size in per_axis(cells, axes, self.cells_field, least=0) for _ in range(2))
        if min(cells) < 0:
            raise ConversionError(f"{self.cells_field} must not be negative: {list(cells)}")
        return tuple(zip(cells[::2], cells[1::2], strict=True))


class PaddingLayer(BorderLayer, abstract=True):
    padding: tuple[int, ...] = (0,)
    cells_field = "padding"

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.Pad(self.pairs())


class ZeroPadding1DLayer(PaddingLayer, wrapper="zeroPadding1d"):
    rank = 3


class ZeroPaddingLayer(PaddingLayer, wrapper="zeroPadding"):
    dataFormat: CNN2DFormat = CNN2DFormat.NCHW
    rank, layout_field = 4, "dataFormat"


class ZeroPadding3DLayer(PaddingLayer):
    rank = 5


class CroppingLayer(BorderLayer, package=f"{LAYERS}.convolutional", abstract=True):
    cropping: tuple[int, ...] = (0,)
    cells_field = "cropping"

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.Crop(self.pairs())


class Cropping1D(CroppingLayer):
    rank = 3


class Cropping2D(CroppingLayer):
    dataFormat: CNN2DFormat = CNN2DFormat.NCHW
    rank, layout_field = 4, "dataFormat"


class Cropping3D(CroppingLayer):
    rank = 5


class UpsamplingLayer(NoParamLayer, abstract=True):
    size: tuple[int, ...] = (1,)
    builder_signatures: ClassVar[tuple[str, ...]] = ("size",)

    def factors(self) -> tuple[int, ...]:
        return per_axis(self.size[:1] if self.rank == 3 else self.size, (self.rank or 0) - 2, "size")

    def settle(self, release: Release, **flags: Any) -> None:
        super().settle(release, **flags)
        self.size = self.factors() * (2 if self.rank == 3 else 1)

    def drops_input(self, release: Release) -> bool:
        return True

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.Upsample(self.factors())


class Upsampling1D(UpsamplingLayer):
    rank = 3


class Upsampling2D(UpsamplingLayer):
    format: CNN2DFormat = option(CNN2DFormat.NCHW, "dataFormat")
    rank, layout_field = 4, "format"


class Upsampling3D(UpsamplingLayer):
    dataFormat: CNN3DFormat = CNN3DFormat.NCDHW
    builder_signatures = ("size", "dataFormat size")
    rank, layout_field = 5, "dataFormat"


class SpaceToDepthLayer(NoParamLayer):
    blockSize: int = option(1, "blocks")
    dataFormat: CNN2DFormat = CNN2DFormat.NCHW
    builder_signatures = ("blockSize", "blockSize dataFormat")

    rank, layout_field = 4, "dataFormat"
    DataFormat: ClassVar[type[CNN2DFormat]] = CNN2DFormat

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.SpaceToDepth(self.blockSize)


class SpaceToBatchLayer(NoParamLayer):
    blocks: tuple[int, ...] = (1, 1)
    padding: tuple[tuple[int, ...], ...] = ((0, 0), (0, 0))
    format: CNN2DFormat = option(CNN2DFormat.NCHW, "dataFormat")
    builder_signatures = ("blocks", "blocks padding")

    rank, layout_field = 4, "format"

    def operation(self, wiring: Wiring) -> functional.Layer:
        if [len(pair) for pair in self.padding] != [2, 2]:
            raise ConversionError(f"padding must be two (before, after) pairs, not {self.padding}")
        return layers.SpaceToBatch(per_axis(self.blocks, 2, "blocks"), tuple((low, high) for low, high in self.padding))
