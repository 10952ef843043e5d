"""Small public data sets: two that come with scikit-learn, and MNIST."""

import gzip
import math
import os
import struct
import urllib.request
import zlib
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from functional.core.files import replacing

Pair = tuple[np.ndarray, np.ndarray]

IRIS_SPECIES = ("setosa", "versicolor", "virginica")

_MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist"
_MOST_IDX_BYTES = 1 << 30


def load_digits() -> Pair:
    """UCI's handwritten digits (Alpaydin and Kaynak): images ``[1797, 8, 8]`` from 0 to 1, and classes ``[1797]``."""
    from sklearn import datasets

    digits = datasets.load_digits()
    return (digits.images / 16).astype("float32"), digits.target


def load_iris() -> Pair:
    """Fisher's irises: measurements ``[150, 4]`` in centimetres, and indices ``[150]`` into `IRIS_SPECIES`."""
    from sklearn import datasets

    iris = datasets.load_iris()
    return iris.data, iris.target


def load_mnist(
    train: bool = True, folder: str | os.PathLike[str] | None = None, *, also_in: Sequence[Path] = ()
) -> Pair:
    """MNIST (LeCun, Cortes and Burges): bytes ``[examples, 28, 28]``, and classes ``[examples]``.

    The IDX files, packed or not, are read from ``folder``, else ``$DL4JAX_MNIST``, else ``~/.cache/dl4jax/mnist`` or
    one of the folders ``also_in``. Missing ones are downloaded once, from ``$DL4JAX_MNIST_URL`` if that is set.
    """
    chosen = folder or os.environ.get("DL4JAX_MNIST")
    folders = [Path(chosen).expanduser()] if chosen else [Path.home() / ".cache/dl4jax/mnist", *also_in]
    part = "train" if train else "t10k"
    images, labels = (_mnist_array(f"{part}-{kind}-ubyte", folders) for kind in ("images-idx3", "labels-idx1"))
    if images.ndim != 3 or labels.shape != images.shape[:1]:
        raise ValueError(f"MNIST's images are {list(images.shape)}, but its labels are {list(labels.shape)}")
    return images, labels.astype(int)


def parse_idx(data: bytes, name: str) -> NDArray[np.uint8]:
    """The array of bytes in an IDX file, which may be gzipped. ``name`` is for messages."""
    try:
        if data.startswith(b"\x1f\x8b"):
            unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
            data = unpacker.decompress(data, _MOST_IDX_BYTES)
            if not unpacker.eof:
                raise gzip.BadGzipFile("it is cut short, or too large")
        kind, rank = struct.unpack_from(">3sB", data)
        if kind != b"\0\0\x08" or not 1 <= rank <= 4:
            raise ValueError(f"{name} is not an IDX file of bytes")
        shape = struct.unpack_from(f">{rank}I", data, 4)
    except (zlib.error, struct.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{name} is damaged: {error}") from error
    values = np.frombuffer(data, np.uint8, offset=4 + 4 * rank)
    if values.size != math.prod(shape) or not values.size:
        raise ValueError(f"{name} is damaged: it declares the shape {list(shape)}, but holds {values.size:,} values")
    return values.reshape(shape)


def _mnist_array(name: str, folders: Sequence[Path]) -> NDArray[np.uint8]:
    spellings = [stem + suffix for stem in (name, name.replace("-idx", ".idx")) for suffix in ("", ".gz")]
    for path in (folder / spelling for folder in folders for spelling in spellings):
        if path.is_file():
            return parse_idx(path.read_bytes(), str(path))
    url = f"{os.environ.get('DL4JAX_MNIST_URL', _MNIST_URL).rstrip('/')}/{name}.gz"
    try:
        with urllib.request.urlopen(url, timeout=20) as response:
            data = response.read(_MOST_IDX_BYTES)
    except (OSError, HTTPException) as error:
        raise FileNotFoundError(
            f"{name} is not in {folders[0]}, and {url} could not be downloaded ({error}). "
            "Put MNIST's four IDX files in that folder, or set DL4JAX_MNIST to the folder that has them"
        ) from error
    array = parse_idx(data, url)
    folders[0].mkdir(parents=True, exist_ok=True)
    with replacing(folders[0] / f"{name}.gz") as stream:
        stream.write(data)
    return array
