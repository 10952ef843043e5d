"""Decoding, grey and resizing, to the bit as OpenCV does them. Pixels are ``[height, width, channels]``."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

ImageSource = str | os.PathLike[str] | IO[bytes]
Pixels = np.ndarray

_OTHER_BYTE = {"B": "L", "L": "B", "N": "B"}
_LUMA = np.array([9798, 19235, 3735])  # of red, green and blue, in 15 bits


@contextmanager
def opened_image(source: ImageSource) -> Iterator["ImageFile"]:
    """The image in a file or stream, not yet decoded."""
    from PIL import Image

    try:
        with Image.open(source) as image:
            yield image
    except FileNotFoundError:
        raise
    except Exception as error:  # Pillow's decoders raise many kinds on a damaged file
        name = source if isinstance(source, str | os.PathLike) else "the stream"
        raise ValueError(f"{name} cannot be read as an image: {error}") from error


def decode_image(source: ImageSource, *, alpha: bool = False, deep_colour: bool = False) -> Pixels:
    """Grey, or red, green and blue, turned upright, in the file's own type: 8 bits, 16 bits or floats.

    Colour has 8 bits unless ``deep_colour`` is set. With ``alpha``, it has that as a fourth channel.
    """
    with opened_image(source) as image:
        is_deep = deep_colour and any(";16" in _raw_mode(tile.args) for tile in image.tile)
        pixels = _upright(image, alpha)
    if is_deep and pixels.dtype == np.uint8 and image.format in ("PNG", "TIFF"):
        # Pillow keeps the high byte of 16-bit colour. Told that the bytes are in the other order, it keeps the low one.
        with opened_image(source) as image:
            is_grey = _raw_mode(image.tile[0].args).startswith("LA")
            image.tile = [tile._replace(args=_other_bytes(tile.args)) for tile in image.tile]
            low = _upright(image, alpha)
        return np.asarray(pixels.astype(np.uint16) << 8 | (low[..., 1:2] if is_grey else low))
    return pixels


def to_grey(pixels: Pixels) -> Pixels:
    """One channel, from red, green and blue."""
    if pixels.dtype.kind == "f":
        return np.asarray(pixels[..., :3] @ np.array([[0.299], [0.587], [0.114]], np.float32))
    return np.asarray((pixels[..., :3] @ _LUMA[:, None] + (1 << 14)) >> 15, pixels.dtype)


def resize(pixels: Pixels, height: int, width: int) -> Pixels:
    """Bilinear sampling with no smoothing. For 8 bits it is done in fixed point, with weights of 11 bits."""
    if min(height, width) < 1:
        raise ValueError(f"an image cannot be resized to {height} by {width} pixels")
    if pixels.shape[:2] == (height, width):
        return pixels
    (above, below, down), (left, right, across) = _taps(len(pixels), height), _taps(pixels.shape[1], width)
    across[left == right] = 0
    weights = [1 - across[:, None], across[:, None], 1 - down[:, None, None], down[:, None, None]]
    if pixels.dtype == np.uint8:
        weights = [np.rint(weight * 2048).astype(np.int32) for weight in weights]
    upper, lower = (rows[:, left] * weights[0] + rows[:, right] * weights[1] for rows in (pixels[above], pixels[below]))
    if pixels.dtype == np.uint8:
        return np.asarray((((upper >> 4) * weights[2] >> 16) + ((lower >> 4) * weights[3] >> 16) + 2) >> 2, np.uint8)
    mixed = upper * weights[2] + lower * weights[3]
    is_halved = pixels.shape[:2] == (2 * height, 2 * width)  # a special case there, which rounds halves up
    whole = np.floor(mixed + 0.5) if is_halved else np.rint(mixed)
    return np.asarray(mixed if pixels.dtype.kind == "f" else whole, pixels.dtype)


def _taps(count: int, size: int) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float32]]:
    """For each new pixel along an axis: the old ones before and after it, and the share of the second."""
    places = ((np.arange(size) + 0.5) * (1 / (size / count)) - 0.5).astype(np.float32)
    before = np.floor(places)
    return np.clip(before, 0, count - 1).astype(int), np.clip(before + 1, 0, count - 1).astype(int), places - before


def _upright(image: "ImageFile", alpha: bool) -> Pixels:
    from PIL import Image, ImageOps

    turned = ImageOps.exif_transpose(image)
    if turned.mode.startswith(("I", "F")):
        pixels = np.array(turned)
        return np.atleast_3d(pixels.astype(pixels.dtype.newbyteorder("=")))
    if not alpha and (image.format, turned.mode) in (("JPEG", "CMYK"), ("TIFF", "RGBA")):
        colour, fourth = np.split(np.array(turned, np.int32), [3], 2)
        inked, faded = 255 - fourth - (colour * (255 - fourth) >> 8), (colour * fourth + 127) // 255
        return np.asarray(inked if turned.mode == "CMYK" else faded, np.uint8)
    is_grey = Image.getmodebase(turned.mode) == "L" and turned.mode != "LA"
    if (image.format, turned.mode) == ("BMP", "P"):
        is_grey = not np.ptp(np.reshape(turned.getpalette() or (), (-1, 3)), 1).any()
    return np.atleast_3d(np.array(turned.convert("RGBA" if alpha else "L" if is_grey else "RGB")))


def _raw_mode(arguments: Any) -> str:
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _other_bytes(arguments: Any) -> Any:
    mode = _raw_mode(arguments)
    other = "RGBA" if mode.startswith("LA") else mode[:-1] + _OTHER_BYTE[mode[-1]]
    return (other, *arguments[1:]) if isinstance(arguments, tuple) else other
