"""The step that reads images: one file, a list of them, a folder, or a folder for each class."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functional.data.batch import Batch
from functional.data.images import image_size, is_image, list_files, read_image
from functional.data.labels import Words, listed
from functional.data.port_sizes import Shape, single_input, with_shapes
from functional.data.raw import as_files
from functional.data.steps import Examples, Random, Reader, Rows, warn
from functional.graph import Graph
from functional.graph.ports import Input
from functional.graph.shapes import infer_specs

Geometry = tuple[int, int, int]
"""Height, width and channels."""

_ADVICE = "--input-shape, or a reader with a size, gives the shape to resize to"


@dataclass(frozen=True)
class Images(Reader):
    """Reads image files a batch at a time. An image's class is the name of its folder.

    Attributes:
        size: The ``(height, width)`` to resize to; by default the model's, or else the first image's.
        channels: 1, 3 or 4; by default likewise.
        blue_first: Whether colour is given as blue, green and red.
        white: The value that a white pixel gets.
    """

    size: tuple[int, int] | None = None
    channels: int | None = None
    blue_first: bool = False
    white: float = 255.0

    def __post_init__(self) -> None:
        if self.size is not None:
            object.__setattr__(self, "size", tuple(self.size))

    def pixels(self, path: Path, geometry: Geometry, random: Random) -> NDArray[np.float32]:
        """One image ``[height, width, channels]``, from 0 to 255. Override it to crop or to augment."""
        return read_image(path, geometry[:2], geometry[2], bgr=self.blue_first)

    def read(self, raw: Any, graph: Graph, labelled: bool) -> Examples:
        port, given = single_input(graph, "an image"), as_files(raw)
        found = [pair for path in given for pair in _images_at(path)]
        if not found:
            raise ValueError("there are no images to read")
        files, geometry = [file for file, _ in found], self._geometry(port, found[0][0])
        if self.size is None and (port.shape is None or None in port.shape):
            _check_own_size(graph, files, geometry)

        def take(rows: Rows, random: Random) -> Batch:
            pixels = np.empty((len(rows), *geometry), np.float32)
            for index, row in enumerate(rows):
                pixels[index] = self.pixels(files[row], geometry, random)
            pixels /= 255 / self.white
            return Batch({port.name: _laid_out(pixels, port)})

        labels = Words.of_folders(files, given) if labelled else None
        return Examples(len(files), take, labels, names=[name for _, name in found], streamed=True)

    def input_shapes(self, graph: Graph) -> dict[str, Shape]:
        port = graph.inputs[0]
        if self.size is None or self.channels is None or (port.shape is not None and len(port.shape) < 3):
            return {}
        return {port.name: port.outer_shape((1, *self.size, self.channels))[1:]}

    def __str__(self) -> str:
        size = f"resized to {self.size[1]} by {self.size[0]} pixels, " if self.size else ""
        colours = "grey" if self.channels == 1 else "blue first" if self.blue_first else "red first"
        return f"Images are {size}{colours}, from 0 to {self.white:g}"

    def _geometry(self, port: Input, first: Path) -> Geometry:
        """This step's own, else the model's, and where both leave it open that of the first image."""
        if self.size and self.channels:
            return *self.size, self.channels
        height, width, channels = _fitted(port, first)
        return *(self.size or (height, width)), self.channels or channels


def _images_at(path: Path) -> list[tuple[Path, str]]:
    """Each image, with what to call it."""
    if not path.is_dir():
        return [(path, path.name)]
    files = list_files(path)
    if not (images := list(filter(is_image, files))):
        raise ValueError(f"{path} holds no images")
    if skipped := [file.name for file in files if not is_image(file)]:
        warn(f"skipped what is not an image in {path}: {listed(skipped, 3)}")
    return [(file, file.relative_to(path).as_posix()) for file in images]


def _laid_out(pixels: NDArray[np.float32], port: Input) -> NDArray[np.float32]:
    if port.shape is not None and len(port.shape) < 3:
        return pixels.transpose(0, 3, 1, 2).reshape(len(pixels), -1) if len(port.shape) == 1 else pixels[..., 0]
    return pixels.transpose(0, 3, 1, 2) if port.channels_first else pixels


def _check_own_size(graph: Graph, files: list[Path], geometry: Geometry) -> None:
    """For a model that does not fix the size, so that the first image sets it."""
    (port,), size = graph.inputs, f"{geometry[1]} by {geometry[0]} pixels"
    if port.shape is not None and len(port.shape) == 3 and None not in port.inner_shape((1, *port.shape))[1:3]:
        return
    outer = port.outer_shape((1, *geometry))[1 : None if port.shape is None else len(port.shape) + 1]
    try:
        infer_specs(with_shapes(graph, {port.name: outer}))
    except ValueError as error:
        message = f"the model does not store its image size, and that of {files[0]}, {size}, does not fit it"
        raise ValueError(f"{message}; {_ADVICE}") from error
    alike = len(set(map(image_size, files))) == 1
    whose = "the images are taken at their own" if alike else "all the images are resized to the first one's"
    warn(f"the model does not store its image size, so {whose} {size}; {_ADVICE}")


def _fitted(port: Input, first: Path) -> Geometry:
    own = height, width, channels = read_image(first).shape
    match port.shape:
        case None:
            return height, width, channels
        case (int(size),):
            for count in (channels, 1, 3):
                if height * width * count == size:
                    return height, width, count
            for count in (1, 3):
                if (side := math.isqrt(size // count)) ** 2 * count == size:
                    return side, side, count
        case (rows, columns):
            return rows or height, columns or width, 1
        case (a, b, c):
            wanted = (b, c, a) if port.channels_first else (a, b, c)
            height, width, channels = (size or default for size, default in zip(wanted, own, strict=True))
            return height, width, channels
    raise ValueError(f"the model takes examples of the shape {list(port.shape)}, which {first} cannot be given as")
