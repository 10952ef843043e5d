"""Images as data: one file, a folder of them, or a folder for each class."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from compat.cli.data.examples import Examples, Request, Words
from compat.common.errors import warn
from compat.common.limits import enforce
from compat.formats import FORMATS
from functional import Input
from functional.data.cells import fold
from functional.data.images import image_size, is_image, list_files, read_image
from functional.data.labels import listed

_TRAINING, _TESTING = {"train", "training"}, {"test", "testing", "val", "valid", "validation"}


def read_images(path: Path, request: Request) -> list[Examples]:
    """The images at ``path``. Folders named as ``train`` and ``test`` make two parts."""
    files = list_files(path) if path.is_dir() else [path]
    images = [file for file in files if is_image(file)]
    if not images:
        raise ValueError(f"{path} holds no images")
    if skipped := [file.name for file in files if not is_image(file)]:
        warn(f"skipped what is not an image in {path}: {listed(skipped, 3)}")
    root = path if path.is_dir() else path.parent
    tops = sorted({file.relative_to(root).parts[0] for file in images})
    training, testing = ([root / top for top in tops if fold(top) in names] for names in (_TRAINING, _TESTING))
    if training and testing and any(len(file.relative_to(root).parts) > 2 for file in images):
        parts = training[0], testing[0]
        return [_examples([file for file in images if part in file.parents], root, request) for part in parts]
    return [_examples(images, root, request)]


def _examples(files: list[Path], root: Path, request: Request) -> Examples:
    port, blue_first = request.single_input("an image"), request.preparation.blue_first
    if blue_first is None:  # as DL4J's loader gave them
        blue_first = FORMATS["dl4j"].is_origin_of(request.model)
    height, width, channels = _geometry(port, files[0])
    if port.shape is None or None in port.shape:
        _check_own_size(request, port, files, (height, width, channels))
    enforce("elements", len(files) * height * width * channels, f"the number of values in the images of {root}")
    pixels = np.empty((len(files), height, width, channels), np.float32)
    for index, file in enumerate(files):
        pixels[index] = read_image(file, (height, width), channels, bgr=blue_first)
    examples = Examples({}, files=[file.relative_to(root).as_posix() for file in files], white=255.0)
    examples.remembered = {"blue_first": blue_first}
    if port.shape is not None and len(port.shape) < 3:
        flat = pixels.transpose(0, 3, 1, 2).reshape(len(files), -1)
        examples.inputs[port.name] = flat if len(port.shape) == 1 else pixels[..., 0]
    else:
        examples.inputs[port.name] = pixels.transpose(0, 3, 1, 2) if port.channels_first else pixels
    if request.labelled:
        if loose := [file for file in files if file.parent == root]:
            raise ValueError(f"{loose[0]} has no class: put each image in a folder that is named after its class")
        names = [file.parent.name for file in files]
        words = Words(names, lambda row: str(files[row]), tuple(sorted(set(names))))
        examples.labels = {output.name: words for output in request.outputs}
    return examples


def _check_own_size(request: Request, port: Input, files: list[Path], shape: tuple[int, int, int]) -> None:
    """For a model that does not fix the size, so that the first image sets it."""
    outer = port.outer_shape((1, *shape))[1 : None if port.shape is None else len(port.shape) + 1]
    size, advice = f"{shape[1]} by {shape[0]} pixels", "--input-shape gives the shape to resize to"
    try:
        _ = replace(request, shapes={port.name: outer}).specs
    except ValueError as error:
        message = f"the model does not store its image size, and that of {files[0]}, {size}, does not fit it"
        raise ValueError(f"{message}; {advice}") from error
    if any(image_size(file) != image_size(files[0]) for file in files):
        warn(f"the images differ in size, and all are resized to the first one's {size}; {advice}")


def _geometry(port: Input, first: Path) -> tuple[int, int, int]:
    """Height, width and channels: the model's, and where it leaves them open those of the first image."""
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
