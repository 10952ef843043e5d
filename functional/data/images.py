"""Image files as arrays."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

IMAGE_EXTENSIONS = ("bmp", "gif", "jpg", "jpeg", "jp2", "pbm", "pgm", "ppm", "pnm", "png", "tif", "tiff", "webp")

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_SYSTEM_FILES = ("thumbs.db", "desktop.ini", "__macosx")


def list_files(folder: Path, *, recursive: bool = True) -> list[Path]:
    """The files below ``folder``, in order of name, without hidden ones and those that an operating system adds."""
    found: list[Path] = []
    for entry in sorted(folder.iterdir()):
        if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FILES:
            continue
        if not entry.is_dir():
            found.append(entry)
        elif recursive and not folder.resolve().is_relative_to(entry.resolve()):  # a link may point back up
            found += list_files(entry)
    return found


def is_image(path: Path) -> bool:
    """Whether ``path`` is named as an image."""
    return path.suffix[1:].lower() in IMAGE_EXTENSIONS


def read_image(
    source: str | os.PathLike[str] | IO[bytes],
    size: tuple[int, int] | None = None,
    channels: int | None = None,
    *,
    bgr: bool = False,
) -> NDArray[np.float32]:
    """Pixels ``[height, width, channels]``, from 0 to 255 (to 65,535 for 16-bit grey).

    Args:
        source: A path or a stream.
        size: ``(height, width)`` to resize to, by bilinear sampling with no smoothing, as OpenCV does.
        channels: 1 for grey, 3 for colour, 4 with alpha; by default 1 or 3, as the file has it.
        bgr: Blue first, which is OpenCV's order.
    """
    from PIL import Image, ImageOps

    if channels not in (None, *_MODES):
        raise ValueError(f"an image has 1, 3 or 4 channels, not {channels}")
    with _opened(source) as opened:
        image = ImageOps.exif_transpose(opened)
        channels = channels or (1 if Image.getmodebase(image.mode) == "L" else 3)
        deep = image.mode.startswith(("I", "F"))  # converting these would clip them at 255
        pixels = np.atleast_3d(np.array(image if deep else image.convert(_MODES[channels]), np.float32))
    if size is not None and size != pixels.shape[:2]:
        pixels = np.floor(_resample(_resample(pixels, size[0], 0), size[1], 1) + 0.5)
    if pixels.shape[2] < channels:
        pixels = pixels.repeat(channels, 2)
    return (pixels[..., [2, 1, 0, 3][:channels]] if bgr and channels > 1 else pixels).astype(np.float32)


def image_size(path: Path) -> tuple[int, int]:
    """Height and width as stored, without decoding the pixels."""
    with _opened(path) as image:
        return image.height, image.width


@contextmanager
def _opened(source: str | os.PathLike[str] | IO[bytes]) -> Iterator[Any]:
    from PIL import Image

    try:
        with Image.open(source) as image:
            yield image
    except FileNotFoundError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        name = source if isinstance(source, str | os.PathLike) else "the stream"
        raise ValueError(f"{name} cannot be read as an image: {error}") from error


def _resample(pixels: np.ndarray, size: int, axis: int) -> np.ndarray:
    last = pixels.shape[axis] - 1
    places = np.clip((np.arange(size) + 0.5) * (last + 1) / size - 0.5, 0, last)
    before = places.astype(int)
    share = (places - before).reshape(-1, *[1] * (2 - axis))
    return np.asarray(pixels.take(before, axis) * (1 - share) + pixels.take(np.minimum(before + 1, last), axis) * share)
