"""`NativeImageLoader` as a model's step."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from compat.dl4j.data.images.loaders import NativeImageLoader
from compat.dl4j.data.images.transforms import Chance, ImageTransform
from functional import Images, Input
from functional.data.image_files import Geometry
from functional.data.port_sizes import size_of
from functional.data.steps import Random


@dataclass(frozen=True)
class LoadedImages(Images):
    """Reads images as DL4J's loader does. ``transform`` is JSON; what is random in it happens only in training."""

    blue_first: bool = True
    transform: str | None = None
    center_crop: bool = False

    @classmethod
    def of(cls, loader: NativeImageLoader, port: Input) -> "LoadedImages":
        """The present state of ``loader``. Without a size it has the one that its transform ends in, or the port's."""
        size = loader.size
        if size is None and loader.imageTransform is not None:
            trials = (np.zeros((side, side + 9, 3), np.uint8) for side in (1000, 1100))
            size, *others = {loader.imageTransform.run(trial, Chance(None)).shape[:2] for trial in trials}
            if others and size_of(port) is None:
                raise ValueError("neither the model nor the transform fixes the size of images: give a loader with one")
            size = None if others else size
        transform = json.dumps(loader.imageTransform.to_json()) if loader.imageTransform else None
        return cls(size, loader.channels, transform=transform, center_crop=loader.centerCropIfNeeded)

    @cached_property
    def image_transform(self) -> ImageTransform | None:
        """The transform again."""
        return ImageTransform.from_json(json.loads(self.transform)) if self.transform else None

    def pixels(self, path: Path, geometry: Geometry, random: Random) -> np.ndarray:
        return NativeImageLoader(*geometry, self.image_transform or self.center_crop).pixels(path, Chance(random))

    def __str__(self) -> str:
        return f"{super().__str__()}, as by DL4J's NativeImageLoader{' with a transform' * bool(self.transform)}"
