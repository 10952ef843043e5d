"""MNIST: samples of 784 values in ``[-1, 1]`` and a digit."""

import gzip
from pathlib import Path

import numpy as np

from compat.common.errors import ConversionError
from compat.paddle.v2.dataset.common import download, on_first_read
from compat.paddle.v2.minibatch import Reader

__all__ = ["test", "train"]


def train() -> Reader:
    """A reader of the training set."""
    return _reader("train")


def test() -> Reader:
    """A reader of the test set."""
    return _reader("t10k")


@on_first_read
def _reader(part: str) -> Reader:
    paths = [download(f"{part}-{kind}-ubyte.gz", "mnist") for kind in ("images-idx3", "labels-idx1")]
    try:
        pixels, labels = (np.frombuffer(gzip.decompress(Path(path).read_bytes()), "uint8") for path in paths)
        images = pixels[16:].reshape(len(labels) - 8, 784)
    except (OSError, EOFError, ValueError) as error:
        raise ConversionError(f"{' or '.join(paths)} is cut, or is not MNIST's: {error}") from error
    return lambda: zip((image.astype("float32") / 255 * 2 - 1 for image in images), labels[8:].tolist(), strict=True)
