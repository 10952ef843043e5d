"""Iterators over data sets that are in memory."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from compat.dl4j.data.datasets import DataSet, Examples, generator
from functional.data.bundled import load_iris, load_mnist


class DataSetIterator:
    """Batches, by Java's ``hasNext``, ``next`` and ``reset``. A ``for`` loop makes one whole pass from the start.

    Each batch is a copy, so a preprocessor never scales the same values twice. A subclass defines `fetch` and
    `totalExamples`; or, as in Java, `hasNext`, `next` and `reset`.
    """

    _cursor = 0
    _batch_size = 1
    _preprocessor: Any = None

    def __init__(self, batchSize: int = 1) -> None:
        if isinstance(batchSize, bool) or batchSize < 1:
            raise ValueError(f"the batch size must be at least 1, not {batchSize}")
        self._batch_size = batchSize

    def fetch(self, start: int, stop: int) -> Any:
        """A new data set of the examples from ``start`` to just before ``stop``."""
        raise NotImplementedError

    def totalExamples(self) -> int:
        """The number of examples in a pass."""
        raise NotImplementedError

    def hasNext(self) -> bool:
        """Whether this pass has another batch."""
        return self._cursor < self.totalExamples()

    def next(self, num: int | None = None) -> Any:
        """The next batch, of ``num`` examples if that is given."""
        if not self.hasNext():
            raise IndexError("the iterator has no more batches: reset() starts another pass")
        stop = min(self._cursor + (num or self._batch_size), self.totalExamples())
        data = self._prepared(self.fetch(self._cursor, stop))
        self._cursor = stop
        return data

    def reset(self) -> None:
        """Start another pass."""
        self._cursor = 0

    def batch(self) -> int:
        """The batch size."""
        return self._batch_size

    def inputColumns(self) -> int:
        """The size of the features' axis 1."""
        return int(self.fetch(0, 1).numInputs())

    def totalOutcomes(self) -> int:
        """The size of the labels' axis 1."""
        return int(self.fetch(0, 1).numOutcomes())

    def getLabels(self) -> list[str] | None:
        """The names of the classes, if they are known."""
        return None

    def setPreProcessor(self, preProcessor: object) -> None:
        """Pass each batch to ``preProcessor.preProcess``, or to a function, which changes it in place."""
        self._preprocessor = preProcessor

    def getPreProcessor(self) -> Any:
        """The preprocessor, or ``None``."""
        return self._preprocessor

    def resetSupported(self) -> bool:
        """Always true."""
        return True

    def __iter__(self) -> Iterator[Any]:
        if self._cursor or type(self).next is not DataSetIterator.next:  # a needless reset would shuffle again
            self.reset()
        while self.hasNext():
            yield self.next()

    def _prepared(self, data: object) -> object:
        if self._preprocessor is not None:
            getattr(self._preprocessor, "preProcess", self._preprocessor)(data)
        return data


class ListDataSetIterator(DataSetIterator):
    """Merges each ``batch`` items of ``data`` into one; an item is usually a single example."""

    def __init__(self, data: Iterable[Examples], batch: int = 5) -> None:
        super().__init__(batch)
        self._items = list(data)

    def fetch(self, start: int, stop: int) -> Any:
        return type(self._items[0]).merge(self._items[start:stop])

    def totalExamples(self) -> int:
        return len(self._items)


class ExistingDataSetIterator(ListDataSetIterator):
    """The data sets or multi data sets in ``data``, one at a time. ``labels`` names the classes."""

    def __init__(self, data: Iterable[Examples], labels: Sequence[str] | None = None) -> None:
        super().__init__(data, 1)
        self._labels = None if labels is None else list(labels)

    def getLabels(self) -> list[str] | None:
        return self._labels


class ViewIterator(DataSetIterator):
    """One data set or multi data set, in batches of ``batchSize``."""

    def __init__(self, data: Examples, batchSize: int) -> None:
        super().__init__(batchSize)
        self._data = data

    def fetch(self, start: int, stop: int) -> Any:
        return self._data.getRange(start, stop)

    def totalExamples(self) -> int:
        return self._data.numExamples()


class IrisDataSetIterator(ViewIterator):
    """The first ``numExamples`` irises, in order of species: features ``[batch, 4]``, one-hot labels ``[batch, 3]``."""

    def __init__(self, batch: int = 150, numExamples: int = 150) -> None:
        features, classes = load_iris()
        features[[34, 37]] = 4.9, 3.1, 1.5, 0.1  # DL4J has UCI's copy, with its two slips from Fisher's table
        data = DataSet(features.astype("float32"), np.eye(3, dtype="float32")[classes])
        super().__init__(data.getRange(0, min(numExamples, 150) if numExamples >= 0 else 150), batch)


class MnistDataSetIterator(DataSetIterator):
    """MNIST: features ``[batch, 784]`` from 0 to 1, and one-hot labels ``[batch, 10]``.

    Takes ``(batch, train, seed)``, ``(batch, numExamples[, binarize])`` or
    ``(batch, numExamples, binarize, train, shuffle, seed[, folder])``. The files are found as by
    `functional.data.bundled.load_mnist`, or where DL4J left them.
    """

    def __init__(self, batch: int, *arguments: Any, folder: str | os.PathLike[str] | None = None) -> None:
        super().__init__(batch)
        match arguments:
            case (bool(train), int(seed)):
                count, binarize, shuffle = None, False, True
            case (int(count),) | (int(count), bool()) if not isinstance(count, bool):
                binarize, train, shuffle, seed = any(arguments[1:]), True, False, 0
            case (int(count), bool(binarize), bool(train), bool(shuffle), int(seed), *rest) if len(rest) < 2:
                folder = rest[0] if rest else folder
            case _:
                raise TypeError(
                    "MnistDataSetIterator takes (batch, train, seed), (batch, numExamples[, binarize]) "
                    "or (batch, numExamples, binarize, train, shuffle, seed[, folder])"
                )
        left_by_dl4j = [Path.home() / ".deeplearning4j/data/MNIST", Path.home() / "MNIST"]
        self._images, self._classes = load_mnist(train, folder, also_in=left_by_dl4j)
        self._binarize, self._seed, self._rng = binarize, seed, generator(seed) if shuffle else None
        everything = len(self._images)
        order = np.arange(everything) if self._rng is None else self._rng.permutation(everything)
        self._order = order[:count] if count is not None and count >= 0 else order

    def fetch(self, start: int, stop: int) -> DataSet:
        rows = self._order[start:stop]
        pixels = self._images[rows].reshape(len(rows), -1)
        features = (pixels > 30).astype("float32") if self._binarize else pixels / np.float32(255)
        return DataSet(features, np.eye(10, dtype="float32")[self._classes[rows]])

    def totalExamples(self) -> int:
        return len(self._order)

    def reset(self) -> None:
        super().reset()
        if self._rng is not None:
            self._rng.shuffle(self._order)

    def set_epoch(self, epoch: int) -> None:
        """Start a pass whose order depends on the seed and ``epoch`` alone, so that a resumed run has the same."""
        super().reset()
        if self._rng is not None:
            self._order = np.random.default_rng([self._seed % 2**64, epoch]).permutation(np.sort(self._order))
