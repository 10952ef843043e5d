"""Input types, from which the builders infer ``nIn`` and the preprocessors."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from compat.common.errors import ConversionError
from compat.dl4j.schema.enums import CNN2DFormat, CNN3DFormat, RNNFormat, is_channels_first
from compat.dl4j.schema.javalike import JavaList
from compat.dl4j.schema.records import convert

Kind = Literal["FF", "CNNFlat", "RNN", "CNN", "CNN3D"]
_KIND_OF_RANK: dict[int, Kind] = {2: "FF", 3: "RNN", 4: "CNN", 5: "CNN3D"}


@dataclass(frozen=True)
class InputType:
    """What flows into a layer. ``sizes`` are those of one example, channels last; a free length is ``None``."""

    kind: Kind
    sizes: tuple[int | None, ...]
    channels_first: bool = True

    def __post_init__(self) -> None:
        sizes = tuple(convert(size, int | None) for size in self.sizes)
        if any(size is not None and size < 1 for size in sizes):
            raise ConversionError(f"an InputType's sizes must be positive, not {list(sizes)}")
        object.__setattr__(self, "sizes", sizes)

    @classmethod
    def feedForward(cls, size: int) -> Self:
        """``[batch, size]``."""
        return cls("FF", (size,))

    @classmethod
    def recurrent(cls, size: int, length: Any = -1, layout: Any = None) -> Self:
        """``[batch, size, length]``, or in the given `RNNFormat`."""
        length, layout = (-1, length) if isinstance(length, str) else (length, layout)
        return cls("RNN", (length if length > 0 else None, size), is_channels_first(convert(layout, RNNFormat | None)))

    @classmethod
    def convolutional(cls, height: int, width: int, depth: int, layout: object = None) -> Self:
        """``[batch, depth, height, width]``, or in the given `CNN2DFormat`."""
        return cls("CNN", (height, width, depth), is_channels_first(convert(layout, CNN2DFormat | None)))

    @classmethod
    def convolutionalFlat(cls, height: int, width: int, depth: int) -> Self:
        """Images as rows, ``[batch, depth * height * width]``."""
        return cls("CNNFlat", (height, width, depth))

    @classmethod
    def convolutional3D(cls, *arguments: object) -> Self:
        """``([format,] depth, height, width, channels)``. With no format, the channels are last."""
        layout, *sizes = arguments if len(arguments) == 5 else (CNN3DFormat.NDHWC, *arguments)
        if len(sizes) != 4:
            raise ConversionError("convolutional3D takes ([format,] depth, height, width, channels)")
        return cls("CNN3D", convert(sizes, tuple[int, ...]), is_channels_first(CNN3DFormat.valueOf(layout)))

    @classmethod
    def inferInputType(cls, array: Any) -> Self:
        """The type of a channels-first array."""
        shape = np.shape(array)
        return cls.of_sizes((*shape[2:], *shape[1:2]), True)

    @classmethod
    def inferInputTypes(cls, *arrays: object) -> JavaList[Self]:
        """The type of each array."""
        given = arrays[0] if len(arrays) == 1 and isinstance(arrays[0], list | tuple) else arrays
        return JavaList(map(cls.inferInputType, given))

    @classmethod
    def of_sizes(cls, sizes: tuple[int | None, ...], channels_first: bool) -> Self:
        """The type whose kind follows from the number of ``sizes``."""
        if len(sizes) + 1 not in _KIND_OF_RANK:
            raise ConversionError(f"an input has 2 to 5 axes, not {len(sizes) + 1}")
        return cls(_KIND_OF_RANK[len(sizes) + 1], sizes, channels_first)

    @property
    def features(self) -> int:
        """The size of the feature or channel axis of the array."""
        return self.arrayElementsPerExample() if self.kind == "CNNFlat" else self.sizes[-1] or 0

    @property
    def shape(self) -> tuple[int | None, ...]:
        """One example's shape in DL4J's layout."""
        if self.kind == "CNNFlat":
            return (self.features,)
        return (self.sizes[-1], *self.sizes[:-1]) if self.channels_first else self.sizes

    def arrayElementsPerExample(self) -> int:
        return math.prod(size or 1 for size in self.sizes)

    def __str__(self) -> str:
        return f"{self.kind} {list(self.shape)}".replace("None", "?")
