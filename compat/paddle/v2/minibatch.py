"""``paddle.v2.minibatch``."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from compat.paddle.schema.declaration import whole

__all__ = ["batch"]

Reader = Callable[[], Iterable[Any]]
"""A function that starts a new pass over some samples."""


def batch(reader: Reader, batch_size: int, drop_last: bool = False) -> Callable[[], Iterator[list[Any]]]:
    """A reader of lists of ``batch_size`` samples. The last may be short."""
    size = whole(batch_size, "batch_size")
    if not callable(reader):
        raise TypeError(f"a reader is a function that returns an iterable, not a {type(reader).__name__}")

    def batches() -> Iterator[list[Any]]:
        samples = iter(reader())
        while (chunk := list(islice(samples, size))) and (len(chunk) == size or not drop_last):
            yield chunk

    return batches
