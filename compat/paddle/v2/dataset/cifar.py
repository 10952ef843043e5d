"""CIFAR-10 and CIFAR-100: samples of 3,072 values in ``[0, 1]``, in C, H, W order, and a class."""

import io
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np

from compat.common.errors import ConversionError
from compat.paddle.v2.dataset.common import download, members, on_first_read
from compat.paddle.v2.minibatch import Reader

__all__ = ["test10", "test100", "train10", "train100"]


def train10() -> Reader:
    """A reader of CIFAR-10's training set."""
    return _reader(10, "data_batch")


def test10() -> Reader:
    """A reader of CIFAR-10's test set."""
    return _reader(10, "test_batch")


def train100() -> Reader:
    """A reader of CIFAR-100's training set."""
    return _reader(100, "train")


def test100() -> Reader:
    """A reader of CIFAR-100's test set."""
    return _reader(100, "test")


class _ArraysOnly(pickle.Unpickler):
    """The set is published as pickles. These may build NumPy arrays, and call nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {"ndarray": np.ndarray, "dtype": np.dtype, "_reconstruct": np.empty(0).__reduce__()[0]}
        if module.partition(".")[0] != "numpy" or name not in allowed:
            raise ConversionError(f"this is not a CIFAR batch: it asks for {module}.{name}")
        return allowed[name]


@on_first_read
def _reader(classes: int, part: str) -> Reader:
    path = download(f"cifar-{classes}-python.tar.gz", "cifar")

    def samples() -> Iterator[Any]:
        for _, content in members(path, lambda name: name.rpartition("/")[2].startswith(part)):
            batch = _ArraysOnly(io.BytesIO(content), encoding="latin-1").load()
            for image, label in zip(batch["data"], batch.get("labels") or batch["fine_labels"], strict=True):
                yield (image / 255).astype("float32"), int(label)

    return samples
