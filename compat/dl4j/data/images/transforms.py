"""DataVec's ``ImageTransform``s.

One whose first argument is a generator (NumPy's or Python's) draws how far to go; without one it goes all the way.
"""

import math
import random as python_random
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from compat.dl4j.data.datasets import generator
from compat.dl4j.data.images import opencv
from compat.dl4j.data.transform.cells import DataVecRecord
from compat.dl4j.data.transform.schema import Serialized
from functional.data.pixels import Pixels, resize


class Chance(NamedTuple):
    """Where a transform's draws come from. With no ``source``, as in prediction, what is random is left out."""

    source: np.random.Generator | None
    is_random: bool = False

    def share(self) -> np.float32:
        """How much of a change to make: all of it, or a draw from -1 to 1."""
        return np.float32(1 if not self.is_random else 0 if self.source is None else self.source.uniform(-1, 1))

    def up_to(self, most: int) -> int:
        """Likewise ``most``, or a draw from 0 to that."""
        return most if not self.is_random else 0 if self.source is None else int(self.source.integers(most + 1))


class ImageTransform(DataVecRecord, family="image transform", package="org.datavec.image.transform"):
    """A change to an image."""

    random: bool = False
    ignored: ClassVar[tuple[str, ...]] = ("x", "y", "h", "w", "srch", "srcw", "mode", "converter", "m")

    def __init__(self, *arguments: Any, **values: Any) -> None:
        if arguments and (arguments[0] is None or isinstance(arguments[0], np.random.Generator | python_random.Random)):
            source, arguments = arguments[0], arguments[1:]
            values["random"] = source is not None
            self._source = generator(source)
        super().__init__(*self.complete(*arguments), **values)

    def complete(self, *arguments: Any) -> tuple[Any, ...]:
        """The constructor's arguments, with Java's short forms spelt out."""
        return arguments

    def transform(self, pixels: Pixels) -> Pixels:
        """Change ``[height, width, channels]``, blue first, drawing from the transform's own generator."""
        return self.run(pixels, Chance(self.__dict__.setdefault("_source", generator(1234))))

    def run(self, pixels: Pixels, chance: Chance) -> Pixels:
        """Likewise, with the draws of a pipeline or of training."""
        return self.change(pixels, chance._replace(is_random=chance.is_random or self.random))

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        """What `run` does."""
        raise NotImplementedError

    def read_fields(self, data: dict[str, Any]) -> None:
        super().read_fields(data | {"random": bool(data.get("random"))})  # Jackson writes a generator as an object

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_json().items() if key != "random" or value}


class ResizeImageTransform(ImageTransform):
    newWidth: int
    newHeight: int
    signatures = ("newWidth newHeight",)

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        return resize(pixels, self.newHeight, self.newWidth)


class ScaleImageTransform(ImageTransform):
    """Resizes by so many pixels."""

    dx: float
    dy: float
    signatures = ("dx dy",)

    def complete(self, *arguments: Any) -> tuple[Any, ...]:
        return arguments * 2 if len(arguments) == 1 else arguments

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        sizes = len(pixels) + self.dy * chance.share(), pixels.shape[1] + self.dx * chance.share()
        return resize(pixels, *(math.floor(size + 0.5) for size in sizes))


class CropImageTransform(ImageTransform):
    cropTop: int
    cropLeft: int
    cropBottom: int
    cropRight: int
    signatures = ("cropTop cropLeft cropBottom cropRight",)

    def complete(self, *arguments: Any) -> tuple[Any, ...]:
        return arguments * 4 if len(arguments) == 1 else arguments

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        height, width = pixels.shape[:2]
        top, left, bottom, right = map(chance.up_to, (self.cropTop, self.cropLeft, self.cropBottom, self.cropRight))
        top, left = min(top, height - 1), min(left, width - 1)
        return pixels[top : max(height - bottom, top + 1), left : max(width - right, left + 1)]


class RandomCropTransform(ImageTransform):
    """Takes ``([seed,] height, width)``. In prediction it crops the centre."""

    outputHeight: int
    outputWidth: int
    signatures = ("outputHeight outputWidth",)

    def complete(self, *arguments: Any) -> tuple[Any, ...]:
        if len(arguments) == 3:
            self._source = generator(arguments[0])
        return arguments[len(arguments) == 3 :]

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        spare = np.subtract(pixels.shape[:2], (self.outputHeight, self.outputWidth))
        if spare.min() < 0:
            raise ValueError(f"it has {pixels.shape[:2]} pixels, too few for {self.outputHeight, self.outputWidth}")
        top, left = spare // 2 if chance.source is None else chance.source.integers(spare + 1)
        return pixels[top : top + self.outputHeight, left : left + self.outputWidth]


class BoxImageTransform(ImageTransform):
    """Crops or pads with black, round the centre."""

    width: int
    height: int
    signatures = ("width height",)

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        spare = np.subtract(pixels.shape[:2], (self.height, self.width))
        (top, left), lacking = np.maximum(spare, 0) // 2, np.maximum(-spare, 0)
        margins = [(count // 2, count - count // 2) for count in lacking]
        return np.pad(pixels[top : top + self.height, left : left + self.width], [*margins, (0, 0)])


class FlipImageTransform(ImageTransform):
    """``flipMode`` 0 turns the image upside down, 1 mirrors it, -1 does both and -2 neither."""

    flipMode: int = 0
    signatures = ("flipMode",)

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        mode = chance.up_to(3) - 2 if chance.is_random else self.flipMode
        return pixels[:: -1 if mode in (-1, 0) else 1, :: -1 if mode == -1 or mode > 0 else 1]


class RotateImageTransform(ImageTransform):
    """By ``angle`` degrees about a point so far from the centre, enlarged by the factor ``1 + scale``."""

    centerx: float = 0.0
    centery: float = 0.0
    angle: float
    scale: float = 0.0
    signatures = ("angle", "centerx centery angle scale")

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        x = pixels.shape[1] // 2 + self.centerx * chance.share()
        y = len(pixels) // 2 + self.centery * chance.share()
        angle, scale = self.angle * chance.share(), 1 + self.scale * chance.share()
        return opencv.rotate(pixels, (float(x), float(y)), float(angle), float(scale))


class WarpImageTransform(ImageTransform):
    """Moves the four corners, by one number of pixels or by an ``x`` and a ``y`` for each."""

    deltas: tuple[float, ...]
    signatures = ("*deltas",)

    def complete(self, *arguments: Any) -> tuple[Any, ...]:
        return arguments * 8 if len(arguments) == 1 else arguments

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        return opencv.warp(pixels, np.reshape([delta * chance.share() for delta in self.deltas], (4, 2)))


class ColorConversionTransform(ImageTransform):
    """By one of OpenCV's codes, such as 6 for grey, 36 for YCrCb or 40 for HSV."""

    conversionCode: int = opencv.BGR2LUV
    signatures = ("conversionCode",)

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        return opencv.convert_colour(pixels, self.conversionCode)


class EqualizeHistTransform(ImageTransform):
    """Equalises the first channel. As in DataVec, ``conversionCode`` changes nothing."""

    conversionCode: int = opencv.BGR2GRAY
    signatures = ("conversionCode",)

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        return np.dstack([opencv.equalize(pixels[..., 0]), pixels[..., 1:]])


class PipelineImageTransform(ImageTransform):
    """Takes ``([seed, [shuffle,]] *transforms)`` or ``([seed,] [(transform, probability), ...][, shuffle])``."""

    transforms: tuple[ImageTransform, ...] = ()
    probabilities: tuple[float, ...] = ()
    shuffle: bool = False
    signatures = ("transforms probabilities shuffle",)

    class Builder:
        """Adds one transform at a time."""

        def __init__(self) -> None:
            self._seed, self._pairs = 1234, list[tuple[ImageTransform, float]]()

        def setSeed(self, seed: int) -> Self:
            """The seed of the draws."""
            self._seed = seed
            return self

        def addImageTransform(self, transform: ImageTransform, probability: float = 1.0) -> Self:
            """Apply ``transform`` so often."""
            self._pairs.append((transform, probability))
            return self

        def build(self) -> "PipelineImageTransform":
            """The pipeline."""
            return PipelineImageTransform(self._seed, self._pairs)

    def complete(self, *arguments: Any) -> tuple[Any, ...]:
        pairs, shuffle = [], False
        for argument in arguments:
            if isinstance(argument, bool):
                shuffle = argument
            elif isinstance(argument, int):
                self._source = generator(argument)
            else:
                listed = argument if isinstance(argument, list) else [argument]
                pairs += [item if isinstance(item, tuple) else (item, 1.0) for item in listed]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs], shuffle

    def change(self, pixels: Pixels, chance: Chance) -> Pixels:
        source, count = chance.source, len(self.transforms)
        for index in source.permutation(count) if self.shuffle and source else range(count):
            if (probability := self.probabilities[index]) >= 1 or (source and source.random() < probability):
                pixels = self.transforms[index].run(pixels, chance)
        return pixels


class MultiImageTransform(PipelineImageTransform):
    """Some transforms, one after another."""


class ImageTransformProcess(Serialized):
    """Transforms as DataVec saves them. They draw if ``seed`` is not 0."""

    seed: int = 0
    transformList: tuple[ImageTransform, ...] = ()
    signatures = ("seed *transformList",)

    class Builder:
        """Has ``seed``, and a method for each transform, such as ``resizeImageTransform(width, height)``."""

        def __init__(self) -> None:
            self._draft = ImageTransformProcess()

        def seed(self, seed: int) -> Self:
            """Make the transforms draw."""
            self._draft.seed = seed
            return self

        def build(self) -> "ImageTransformProcess":
            """The process."""
            return self._draft.clone()

        def __getattr__(self, name: str) -> Callable[..., "ImageTransformProcess.Builder"]:
            if name.lower() not in ImageTransform.members:
                raise AttributeError(f"ImageTransformProcess.Builder.{name} is not supported")

            def add(*arguments: Any) -> "ImageTransformProcess.Builder":
                self._draft.transformList += (ImageTransform.member(name)(*arguments),)
                return self

            return add

    @property
    def pipeline(self) -> ImageTransform:
        """The same as one transform, for a loader."""
        return PipelineImageTransform(generator(self.seed) if self.seed else None, *self.transformList)
