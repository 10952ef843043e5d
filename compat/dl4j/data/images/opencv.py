"""The operations of OpenCV 4 that the transforms use, with its rounding."""

import numpy as np
from numpy.typing import NDArray

from functional.data.pixels import Pixels, to_grey

BGR2RGBA, BGR2RGB, BGR2GRAY, RGB2GRAY, BGR2LUV = 2, 4, 6, 7, 50

_STEPS = 32  # a warp places its samples on so many steps between two pixels


def convert_colour(pixels: Pixels, code: int) -> Pixels:
    """``cvtColor``. Beyond grey and the order of channels it needs OpenCV itself."""
    if code in (BGR2RGB, BGR2GRAY, RGB2GRAY) and pixels.shape[2] > 2:
        ordered = pixels if code == RGB2GRAY else pixels[..., 2::-1]
        return ordered if code == BGR2RGB else to_grey(ordered)
    try:
        import cv2
    except ImportError as error:
        raise ImportError(f"the colour conversion {code} needs OpenCV: pip install '.[opencv]' in a clone") from error
    try:
        return np.atleast_3d(cv2.cvtColor(np.ascontiguousarray(pixels), code))
    except cv2.error as error:
        raise ValueError(f"the colour conversion {code} does not apply to {pixels.shape[2]} channels") from error


def with_channels(pixels: Pixels, count: int) -> Pixels:
    """As DataVec converts them: four channels are red first, and the fourth of a file is always opaque."""
    if pixels.shape[2] == count:
        return pixels
    if count not in (1, 3, 4):
        raise ValueError(f"an image has 1, 3 or 4 channels, not {count}")
    if pixels.shape[2] == 4:
        return convert_colour(pixels, RGB2GRAY if count == 1 else BGR2RGB)
    if count == 1:
        return convert_colour(pixels, BGR2GRAY)
    colour = np.broadcast_to(pixels, (*pixels.shape[:2], 3))
    opaque = np.full_like(pixels[..., :1], 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max)
    return colour if count == 3 else np.concatenate([colour[..., ::-1], opaque], 2)


def equalize(channel: Pixels) -> Pixels:
    """``equalizeHist``, of ``[height, width]``."""
    if channel.dtype != np.uint8:
        raise ValueError("only a histogram of 8-bit pixels can be equalised")
    above_darkest = np.bincount(channel.ravel(), minlength=256).cumsum() - (channel == channel.min()).sum()
    if not above_darkest[-1]:
        return channel
    levels = np.rint(above_darkest.astype(np.float32) * (np.float32(255) / np.float32(above_darkest[-1])))
    return np.asarray(levels[channel], np.uint8)


def rotate(pixels: Pixels, centre: tuple[float, float], degrees: float, scale: float) -> Pixels:
    """``warpAffine`` with ``getRotationMatrix2D``: anticlockwise about ``(x, y)``."""
    (x, y), (rows, columns) = centre, np.indices(pixels.shape[:2])
    cos, sin = np.cos(np.radians(degrees)) / scale, np.sin(np.radians(degrees)) / scale
    inverse = (cos, -sin, x - cos * x + sin * y), (sin, cos, y - sin * x - cos * y)
    # The two terms of a place are each rounded to 10 bits, and their sum to 5.
    places = ((np.rint(a * columns * 1024) + np.rint((b * rows + c) * 1024) + 16) // 32 for a, b, c in inverse)
    return _sample(pixels, *places)


def warp(pixels: Pixels, shifts: NDArray[np.float32]) -> Pixels:
    """``warpPerspective``, where the corners, clockwise from the top left, move by ``shifts [4, 2]``."""
    height, width = pixels.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    equations = [
        row
        for (x, y), (u, v) in zip((corners + shifts).tolist(), corners.tolist(), strict=True)
        for row in ([x, y, 1, 0, 0, 0, -x * u, -y * u], [0, 0, 0, x, y, 1, -x * v, -y * v])
    ]
    inverse = np.append(np.linalg.solve(equations, corners.ravel()), 1).reshape(3, 3)
    rows, columns = np.indices((height, width))
    across, down, depth = np.tensordot(inverse, np.stack([columns, rows, np.ones_like(rows)]), 1)
    return _sample(pixels, np.rint(across * _STEPS / depth), np.rint(down * _STEPS / depth))


def _sample(pixels: Pixels, across: Pixels, down: Pixels) -> Pixels:
    """Bilinear samples at places that are counted in `_STEPS`. Outside the image all is black."""
    framed = np.pad(pixels, ((1, 1), (1, 1), (0, 0)))
    (x, right), (y, below) = (np.divmod(places.astype(int), _STEPS) for places in (across, down))
    total = sum(
        framed[np.clip(row, 0, len(framed) - 1), np.clip(column, 0, framed.shape[1] - 1)] * (tall * wide)[..., None]
        for row, tall in ((y + 1, _STEPS - below), (y + 2, below))
        for column, wide in ((x + 1, _STEPS - right), (x + 2, right))
    )
    mean = total / _STEPS**2
    whole = np.floor(mean + 0.5) if pixels.dtype == np.uint8 else np.rint(mean)
    return np.asarray(mean if pixels.dtype.kind == "f" else whole, pixels.dtype)
