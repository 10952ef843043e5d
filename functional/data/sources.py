"""Turns what a user passes as data into checked batches, pass after pass."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from copy import copy
from typing import Any

import jax
import numpy as np

from functional.data.batch import Batch, count_examples
from functional.data.steps import Examples, Random

DEFAULT_BATCH_SIZE = 32

Labels = dict[str, np.ndarray]


class Source:
    """Checked batches from a `Batch`, an ``(x, y)`` pair, an iterable of either, or a function that returns one.

    Arrays are checked once and cut into batches of ``batch_size``; `Examples` are read in such batches. An iterable
    brings its own batches and order, and is read as it goes. If sequences vary in length, ``pad`` brings each batch
    to one of a few lengths.
    """

    def __init__(
        self,
        data: Any,
        check: Callable[[Any], Batch],
        batch_size: int | None = None,
        pad: Callable[[Batch], Batch] | None = None,
    ) -> None:
        self._examples = data if isinstance(data, Examples) else None
        self._data, self._check, self._pad = () if self._examples else data, check, pad
        self._shortest = 1
        self._more_labels: Labels = {}
        self._batch_size = DEFAULT_BATCH_SIZE if batch_size is None else batch_size
        self._arrays = check(data) if _holds_arrays(data) else None
        if self._batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {batch_size}")
        if self._arrays is None and (
            hasattr(data, "shape") or not (isinstance(self._data, Iterable) or callable(data))
        ):
            raise TypeError(f"data must be a Batch, an (x, y) pair or an iterable of these, not {type(data).__name__}")

    @property
    def length(self) -> int | None:
        """The number of batches in a pass, if it is known."""
        if self._arrays is not None:
            whole, rest = divmod(count_examples(self._arrays), self._batch_size)
            return max(whole + (rest >= self._shortest), 1)
        if self._examples:
            return len(self._pieces(self._examples))
        return len(self._data) if isinstance(self._data, Sized) else None

    @property
    def count(self) -> int | None:
        """The number of examples, unless they come in batches."""
        if self._examples:
            return self._examples.count
        return None if self._arrays is None else count_examples(self._arrays)

    @property
    def in_rows(self) -> bool:
        """Whether every array has a row of one shape for each example."""
        return self._arrays is not None and all(x.ndim for x in jax.tree.leaves(self._arrays))

    @property
    def labels(self) -> Mapping[str, Any]:
        """Those of all the examples, by output, unless they come in batches."""
        holder = self._examples or self._arrays
        return holder.labels if holder and isinstance(holder.labels, Mapping) else {}

    @property
    def holds_nan(self) -> bool:
        """Whether any of its arrays does, be it only in the padding. Batches are not read ahead to tell."""
        return any(np.isnan(x).any() for x in jax.tree.leaves(self._arrays))

    def place(self, number: int) -> int:
        """The index of the example that a pass in order takes after ``number`` others."""
        return int(np.concatenate(self._pieces(self._examples))[number]) if self._examples else number

    def subset(self, rows: np.ndarray) -> Batch | Examples:
        """Those examples, as data for another source."""
        if self._examples:
            return self._examples.subset(rows)
        return Batch(*jax.tree.map(lambda x: x[rows] if x.ndim else x, self._arrays))

    def changed(self, change: Callable[[Batch], Batch]) -> "Source":
        """This source, with ``change`` applied to its checked examples."""
        other = copy(self)
        other._check = lambda batch: change(self._check(batch))
        other._arrays = None if self._arrays is None else change(self._arrays)
        return other

    def with_labels(self, labels: Labels) -> "Source":
        """This source, with further ``labels``, which have a row for each example."""
        other = copy(self)
        other._more_labels = labels
        other._arrays = self._arrays and self._arrays._replace(labels=self._arrays.labels | labels)
        return other

    def without_short_end(self) -> "Source":
        """This source, where a last batch of one example, or of up to an eighth of a batch, joins the one before."""
        other = copy(self)
        other._shortest = min(max(self._batch_size // 8, 1) + 1, self._batch_size)
        return other

    def require_repeatable(self) -> None:
        """Refuse data that a second pass would find empty."""
        if isinstance(self._data, Iterator):
            raise ValueError("an iterator can be read only once: pass a list, or a function that returns the iterator")

    def batches(self, shuffle: np.random.Generator | None = None, random: Random = None) -> Iterator[Batch]:
        """One pass. Examples are taken in an order drawn from ``shuffle``, and augmented by ``random``, if given."""
        if self._arrays is not None:
            count = count_examples(self._arrays)
            order = np.arange(count) if shuffle is None else shuffle.permutation(count)
            return ArrayBatches(self._arrays, self._batch_size, order, self._shortest)
        checked = self._checked(self._taken(self._examples, shuffle, random) if self._examples else self._given())
        return checked if self._pad is None else _padded(checked, self._pad)

    def _pieces(self, examples: Examples, shuffle: Random = None) -> list[np.ndarray]:
        pieces = examples.split(self._batch_size, None if shuffle is None else shuffle.permutation(examples.count))
        joins = len(pieces[-1]) < self._shortest and not examples.unpadded
        return [*pieces[:-2], np.concatenate(pieces[-2:])] if joins else pieces

    def _taken(self, examples: Examples, shuffle: Random, random: Random) -> Iterator[tuple[object, Labels]]:
        for rows in self._pieces(examples, shuffle):
            yield examples.take(rows, random), {name: x[rows] for name, x in self._more_labels.items()}

    def _given(self) -> Iterator[tuple[object, Labels]]:
        for batch in self._data if isinstance(self._data, Iterable) else self._data():
            yield batch, {}

    def _checked(self, batches: Iterable[tuple[object, Labels]]) -> Iterator[Batch]:
        number = 0
        for number, (batch, more) in enumerate(batches, 1):
            try:
                checked = self._check(batch)
            except ValueError as error:
                raise ValueError(f"batch {number}: {error}") from error
            yield checked._replace(labels=checked.labels | more) if more else checked
        if not number:
            raise ValueError("the data holds no batches")


class ArrayBatches(Iterator[Batch]):
    """The examples of ``arrays`` in ``order``, ``size`` at a time. Fewer than ``shortest`` join the last batch."""

    def __init__(self, arrays: Batch, size: int, order: Any, shortest: int = 1) -> None:
        rest = len(order) % size
        self.arrays, self._size, self._order = arrays, size, order
        self._last = size + rest if 0 < rest < shortest and len(order) > size else 0
        self.ends_with_one = rest == 1 < len(order) and not self._last

    def __next__(self) -> Batch:
        rows = self._next_rows(self._last if len(self._order) == self._last else self._size)
        if not len(rows):
            raise StopIteration
        return Batch(*({name: x[rows] if x.ndim else x for name, x in field.items()} for field in self.arrays))

    @property
    def batch_bytes(self) -> int:
        """The size of a whole batch."""
        return sum(self._size * x[:1].nbytes for x in jax.tree.leaves(self.arrays) if x.ndim)

    def take_rows(self, most: int) -> np.ndarray:
        """The rows of up to ``most`` whole batches, ``[batches, size]``, for the caller to gather."""
        count = min(most, max(len(self._order) - self._last, 0) // self._size)
        return np.reshape(self._next_rows(count * self._size), (count, self._size))

    def take_into(self, stack: Batch) -> int:
        """Gather as many whole batches as fit straight into ``stack``, ``[batches, size, ...]``. Returns how many."""
        rows = self.take_rows(len(jax.tree.leaves(stack)[0]))
        count = len(rows)
        for stacked, field in zip(stack, self.arrays, strict=True) if count else ():
            for name, x in field.items():
                if x.ndim and x.flags.c_contiguous:
                    x.take(rows, 0, stacked[name][:count], "clip")  # the default mode goes through a buffer
                else:  # take would first copy the whole array
                    stacked[name][:count] = x[rows] if x.ndim else x
        return count

    def _next_rows(self, count: int) -> Any:
        rows, self._order = self._order[:count], self._order[count:]
        return rows


class Lookahead:
    """A stream of batches that can be read ahead of its use. An error in reading waits until its turn comes.

    It has no thread: JAX computes in the background while the caller's own thread reads, so any iterator is safe.
    """

    def __init__(self, batches: Iterable[Batch]) -> None:
        self._batches: Iterator[Batch] = iter(batches)
        self._queue: deque[Batch] = deque()
        self._error: Exception | None = None

    @property
    def waiting(self) -> int:
        """How many batches have been read and not yet used."""
        return len(self._queue)

    def read_ahead(self) -> bool:
        """Read one more batch. Returns whether there was one."""
        if self._queue:  # an iterator may reuse its buffers
            self._queue[-1] = jax.tree.map(np.array, self._queue[-1])
        try:
            self._queue.append(next(self._batches))
        except Exception as error:
            self._batches = iter(())
            self._error = self._error if isinstance(error, StopIteration) else error
            return False
        return True

    def peek(self, *, patient: bool = False) -> Batch | None:
        """The next batch, or ``None`` at the end. If ``patient``, an error counts as the end for now."""
        if self._queue or self.read_ahead():
            return self._queue[0]
        if self._error is not None and not patient:
            raise self._error
        return None

    def advance(self) -> None:
        """Drop the batch that `peek` gave."""
        self._queue.popleft()

    def queued(self) -> tuple[Batch, ...]:
        """The batches that are waiting."""
        return tuple(self._queue)


def _padded(batches: Iterable[Batch], pad: Callable[[Batch], Batch]) -> Iterator[Batch]:
    """If a pass begins with two batches of one length, that length is taken to be the usual one and is left alone."""
    stream = Lookahead(batches)
    stream.read_ahead()
    stream.read_ahead()
    first = {_example_shapes(batch) for batch in stream.queued()}
    while (batch := stream.peek()) is not None:
        stream.advance()
        yield batch if first == {_example_shapes(batch)} else pad(batch)


def _example_shapes(batch: Batch) -> tuple[tuple[int, ...], ...]:
    return tuple(x.shape[1:] for x in batch.inputs.values())


def _holds_arrays(data: Any) -> bool:
    if isinstance(data, Batch) or isinstance(getattr(data, "batch", None), Batch):
        return True
    if isinstance(data, tuple):
        return len(data) == 2 and not isinstance(data[0], Batch)
    return isinstance(data, list) and len(data) == 2 and hasattr(data[0], "shape")
