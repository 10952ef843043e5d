"""The layout and weights of a residual network of bottleneck blocks."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functional import Images, Scaling
from functional.data.image_files import Geometry
from functional.data.images import read_image
from functional.data.steps import Random
from zoo.pretrained.files import Location, Pretrained, Weights

_PROCESSOR = "preprocessor_config.json"


class Block(NamedTuple):
    """A bottleneck of ``width`` channels, which gives four times as many. ``stored`` is the files' name for it."""

    name: str
    stored: str
    width: int
    stride: int
    projects: bool


class Layout(NamedTuple):
    """The stem's channels, and each stage's blocks and output channels. The defaults are ResNet-50's."""

    stem: int = 64
    depths: tuple[int, ...] = (3, 4, 6, 3)
    channels: tuple[int, ...] = (256, 512, 1024, 2048)

    def blocks(self) -> Iterator[Block]:
        """In order, under the paper's names: ``res2a`` and so on."""
        for stage, (depth, channels) in enumerate(zip(self.depths, self.channels, strict=True)):
            for index in range(depth):
                name = f"res{stage + 2}{ascii_lowercase[index % 26] * (index // 26 + 1)}"
                stride, stored = 2 if stage and not index else 1, f"encoder.stages.{stage}.layers.{index}"
                yield Block(name, stored, channels // 4, stride, not index and (stride > 1 or channels != self.stem))


@dataclass(frozen=True)
class CentreCrops(Images):
    """Resizes each image, keeping its proportions, and takes the middle: the ``share`` of its shorter side.

    ``resample`` is Pillow's number for the filter. With no ``share``, the whole image is stretched to fit.
    """

    share: float | None = 0.875
    resample: int = 3

    def pixels(self, path: Path, geometry: Geometry, random: Random) -> NDArray[np.float32]:
        from PIL import Image

        whole, (height, width, channels) = read_image(path, channels=geometry[2], bgr=self.blue_first), geometry
        rows, columns = height, width
        if self.share is not None:
            sides = zip((height, width), whole.shape, strict=False)
            new, old = max(((int(side / self.share), own) for side, own in sides), key=lambda pair: pair[0] / pair[1])
            rows, columns = (new * own // old for own in whole.shape[:2])
        planes = (Image.fromarray(whole[..., channel].clip(0, 255).astype(np.uint8)) for channel in range(channels))
        resized = np.stack([np.asarray(plane.resize((columns, rows), self.resample)) for plane in planes], -1)
        top, left = (rows - height) // 2, (columns - width) // 2
        return resized[top : top + height, left : left + width].astype(np.float32)

    def __str__(self) -> str:
        return super().__str__() + (f", and cut to the middle {self.share:.1%}" if self.share else "")


class ResNet(Pretrained):
    """``labels`` is the number of classes that its last layer scores, or 0 if it has none."""

    def __init__(self, location: Location) -> None:
        super().__init__(location, ("resnet",))
        self.choice("layer_type", "bottleneck", ["bottleneck"])
        self.choice("hidden_act", "relu", ["relu"])
        self.choice("downsample_in_first_stage", False, [False])
        self.choice("downsample_in_bottleneck", False, [False])
        sizes = (tuple(self.setting(name)) for name in ("depths", "hidden_sizes"))
        self.layout = Layout(self.setting("embedding_size"), *sizes)
        self.labels = len(self["classifier.1.bias"]) if "classifier.1.bias" in self else 0

    def variables(self) -> tuple[dict[str, Weights], dict[str, Weights]]:
        """The parameters and the running statistics, by node, without the last layer's."""
        places = {"stem": "embedder.embedder"}
        for block in self.layout.blocks():
            places |= {f"{block.name}_{index + 1}": f"{block.stored}.layer.{index}" for index in range(3)}
            places |= {f"{block.name}_shortcut": f"{block.stored}.shortcut"} if block.projects else {}
        params, statistics = {}, {}
        for node, place in places.items():
            norm = f"{place}.normalization"
            params[node] = {"w": self[f"{place}.convolution.weight"].transpose(2, 3, 1, 0)}
            params[f"{node}_norm"] = self.norm(norm)
            statistics[f"{node}_norm"] = {name: self[f"{norm}.running_{name}"] for name in ("mean", "var")}
        return params, statistics

    def classes(self) -> list[str]:
        """The names that the config gives its classes, if any. Namesakes get their numbers: ImageNet has two cranes."""
        given = self.config.get("id2label", {})
        names = [given[str(index)] for index in range(self.labels)] if len(given) == self.labels else []
        counts = Counter(names)
        return [name if counts[name] == 1 else f"{name} ({index})" for index, name in enumerate(names)]

    def reader(self) -> CentreCrops:
        """What reads image files as its image processor does, which from 384 pixels up does not crop."""
        settings = self.json(_PROCESSOR)
        size = settings.get("size", 224)
        crops = (size.get("shortest_edge", 384) if isinstance(size, dict) else size) < 384
        share = settings.get("crop_pct") or CentreCrops.share
        return CentreCrops(white=1.0, share=share if crops else None, resample=settings.get("resample", 3))

    def scaling(self, name: str) -> dict[str, Scaling]:
        """For the input ``name``, the scaling that its image processor gives values from 0 to 1, if it has one."""
        settings = self.json(_PROCESSOR)
        if not settings or not settings.get("do_normalize", True):
            return {}
        channels = self.config.get("num_channels", 3)
        mean, deviation = (np.resize(settings.get(key, 0.5), channels) for key in ("image_mean", "image_std"))
        return {name: Scaling.of(mean, deviation)}
