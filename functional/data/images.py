"""Image files as arrays."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from functional.data.pixels import ImageSource, decode_image, opened_image, resize, to_grey

IMAGE_EXTENSIONS = ("bmp", "gif", "jpg", "jpeg", "jp2", "pbm", "pgm", "ppm", "pnm", "png", "tif", "tiff", "webp")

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
    source: ImageSource,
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
    if channels not in (None, 1, 3, 4):
        raise ValueError(f"an image has 1, 3 or 4 channels, not {channels}")
    pixels = decode_image(source, alpha=channels == 4)
    pixels = to_grey(pixels) if channels == 1 < pixels.shape[2] else pixels
    pixels = pixels if size is None else resize(pixels, *size)
    pixels = pixels.repeat((channels or 1) if pixels.shape[2] == 1 else 1, 2)
    return (pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if bgr and pixels.shape[2] > 1 else pixels).astype(np.float32)


def image_size(path: Path) -> tuple[int, int]:
    """Height and width as stored, without decoding the pixels."""
    with opened_image(path) as image:
        return image.height, image.width
