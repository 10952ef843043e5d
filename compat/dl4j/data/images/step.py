"""`NativeImageLoader` as a model's step."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from compat.dl4j.data.images.loaders import NativeImageLoader
from compat.dl4j.data.images.transforms import Chance, ImageTransform
from functional import Images
from functional.data.image_files import Geometry
from functional.data.steps import Random


@dataclass(frozen=True)
class LoadedImages(Images):
    """Reads images as DL4J's loader does. ``transform`` is JSON; what is random in it happens only in training."""

    blue_first: bool = True
    transform: str | None = None
    center_crop: bool = False

    @classmethod
    def of(cls, loader: NativeImageLoader) -> "LoadedImages":
        """The present state of ``loader``."""
        transform = json.dumps(loader.imageTransform.to_json()) if loader.imageTransform else None
        return cls(loader.size, loader.channels, transform=transform, center_crop=loader.centerCropIfNeeded)

    @cached_property
    def image_transform(self) -> ImageTransform | None:
        """The transform again."""
        return ImageTransform.from_json(json.loads(self.transform)) if self.transform else None

    def pixels(self, path: Path, geometry: Geometry, random: Random) -> np.ndarray:
        return NativeImageLoader(*geometry, self.image_transform or self.center_crop).pixels(path, Chance(random))

    def __str__(self) -> str:
        return f"{super().__str__()}, as by DL4J's NativeImageLoader{' with a transform' * bool(self.transform)}"
