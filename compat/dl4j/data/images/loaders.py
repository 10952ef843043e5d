"""`NativeImageLoader` and `ImageRecordReader`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from compat.dl4j.data.images.opencv import with_channels
from compat.dl4j.data.images.transforms import Chance, ImageTransform, ImageTransformProcess
from compat.dl4j.data.readers import Record, RecordReader
from compat.dl4j.data.splits import CollectionInputSplit, PathLike
from functional.data.images import IMAGE_EXTENSIONS, is_image
from functional.data.pixels import ImageSource, decode_image, resize


class NativeImageLoader:
    """Reads images as DL4J does: from 0 to 255, blue first, resized if a ``height`` and ``width`` are given.

    The fourth argument is an image transform, or ``True`` for DL4J's crop towards the centre.
    """

    ALLOWED_FORMATS = IMAGE_EXTENSIONS

    def __init__(
        self,
        height: int = -1,
        width: int = -1,
        channels: int = -1,
        option: ImageTransform | ImageTransformProcess | bool | None = None,
    ) -> None:
        if not isinstance(option, ImageTransform | ImageTransformProcess | bool | None):
            raise TypeError(f"expected one of DL4J's image transforms, or True to crop, not {option!r}")
        self.size = (int(height), int(width)) if min(height, width) > 0 else None
        self.channels = int(channels) if channels > 0 else None
        self.centerCropIfNeeded = option is True
        given = option.pipeline if isinstance(option, ImageTransformProcess) else option
        self.imageTransform = given if isinstance(given, ImageTransform) else None

    def asMatrix(self, source: ImageSource, nchw: bool = True) -> np.ndarray:
        """``[1, channels, height, width]``, or with the channels last."""
        pixels = self.pixels(source)[None]
        return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2)) if nchw else pixels

    def asRowVector(self, source: ImageSource) -> np.ndarray:
        """``[1, channels * height * width]``."""
        return self.asMatrix(source).reshape(1, -1)

    def pixels(self, source: ImageSource, chance: Chance | None = None) -> NDArray[np.float32]:
        """``[height, width, channels]``. The transform draws from its own generator unless there is a ``chance``."""
        pixels = decode_image(source, deep_colour=True)[..., ::-1]
        if (transform := self.imageTransform) is not None:
            try:
                pixels = transform.transform(pixels) if chance is None else transform.run(pixels, chance)
            except ValueError as error:
                raise ValueError(f"{source}: {error}") from error
        pixels = with_channels(pixels, self.channels or pixels.shape[2])
        if self.centerCropIfNeeded:  # DL4J cuts half of the excess, and only from the start
            excess = len(pixels) - pixels.shape[1]
            pixels = pixels[max(excess, 0) // 2 :, max(-excess, 0) // 2 :]
        return np.array(resize(pixels, *self.size) if self.size else pixels, np.float32)


class ImageRecordReader(RecordReader):
    """A record for each image: its pixels as from `NativeImageLoader`, then its label if there is a generator.

    Takes ``(height, width[, channels][, nchw][, labelGenerator][, imageTransform])``. Classes are numbered in order
    of name.
    """

    def __init__(self, height: int = 28, width: int = 28, *options: Any) -> None:
        super().__init__()
        channels, transform, self._nchw, self._labels = 1, None, True, list[str]()
        self.labelGenerator: Any = None
        for option in options:
            if isinstance(option, bool):
                self._nchw = option
            elif isinstance(option, int):
                channels = option
            elif hasattr(option, "getLabelForPath"):
                self.labelGenerator = option
            elif isinstance(option, ImageTransform):
                transform = option
            elif option is not None:
                raise TypeError(f"expected a label generator or one of DL4J's image transforms, not {option!r}")
        self.imageLoader = NativeImageLoader(height, width, channels, transform)

    def initialize(self, split: CollectionInputSplit | PathLike, *imageTransform: ImageTransform | None) -> None:
        """Read from the files of ``split``, with another transform if one follows."""
        if imageTransform:
            self.imageLoader.imageTransform = NativeImageLoader(-1, -1, -1, *imageTransform).imageTransform
        super().initialize(split)

    def getLabels(self) -> list[str] | None:
        return self._labels or None

    def setLabels(self, labels: Iterable[str]) -> None:
        """Number the classes in this order, as those of another split are."""
        self._labels = list(labels)

    def numLabels(self) -> int:
        """The number of classes."""
        return len(self._labels)

    def _open(self, paths: list[Path]) -> Sequence[Any]:
        images, labeller = [path for path in paths if is_image(path)], self.labelGenerator
        if not images:
            raise ValueError("the split holds no images")
        self._named = labeller is not None and getattr(labeller, "inferLabelClasses", lambda: True)()
        if self._named:
            self._labels = sorted({str(labeller.getLabelForPath(path)) for path in images})
        return images

    def _read(self, item: Path) -> Record:
        record = Record([self.imageLoader.asMatrix(item, self._nchw)], str(item))
        if self.labelGenerator is not None:
            label = self.labelGenerator.getLabelForPath(item)
            if self._named and str(label) not in self._labels:
                raise ValueError(f"{item} is of the class {label!r}, which is not among {self._labels}")
            record.append(self._labels.index(str(label)) if self._named else label)
        return record
