"""Turns what a user passes as data into checked batches, pass after pass."""

from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

import numpy as np

from functional.data.batch import Batch, count_examples, split_batch

DEFAULT_BATCH_SIZE = 32


class Source:
    """Checked batches from a `Batch`, an ``(x, y)`` pair, an iterable of either, or a function that returns one.

    Arrays are checked once and cut into batches of ``batch_size``. An iterable brings its own batches and order,
    and is read as it goes.
    """

    def __init__(self, data: Any, check: Callable[[Any], Batch], batch_size: int | None = None) -> None:
        self._data, self._check = data, check
        self._batch_size = DEFAULT_BATCH_SIZE if batch_size is None else batch_size
        self._arrays = check(data) if _holds_arrays(data) else None
        if self._batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        if self._arrays is None and (hasattr(data, "shape") or not (isinstance(data, Iterable) or callable(data))):
            raise TypeError(f"data must be a Batch, an (x, y) pair or an iterable of these, not {type(data).__name__}")

    @property
    def length(self) -> int | None:
        """The number of batches in a pass, if it is known."""
        if self._arrays is not None:
            return -(-count_examples(self._arrays) // self._batch_size)
        return len(self._data) if isinstance(self._data, Sized) else None

    def require_repeatable(self) -> None:
        """Refuse data that a second pass would find empty."""
        if isinstance(self._data, Iterator):
            raise ValueError("an iterator can be read only once: pass a list, or a function that returns the iterator")

    def batches(self, shuffle: np.random.Generator | None = None) -> Iterator[Batch]:
        """One pass. Arrays are taken in an order drawn from ``shuffle``, if that is given."""
        if self._arrays is not None:
            order = None if shuffle is None else shuffle.permutation(count_examples(self._arrays))
            yield from split_batch(self._arrays, self._batch_size, order)
            return
        number = 0
        for number, batch in enumerate(self._data if isinstance(self._data, Iterable) else self._data(), 1):
            try:
                checked = self._check(batch)
            except ValueError as error:
                raise ValueError(f"batch {number}: {error}") from error
            yield checked
        if not number:
            raise ValueError("the data holds no batches")


def _holds_arrays(data: Any) -> bool:
    if isinstance(data, Batch):
        return True
    if isinstance(data, tuple):
        return len(data) == 2 and not isinstance(data[0], Batch)
    return isinstance(data, list) and len(data) == 2 and hasattr(data[0], "shape")
