"""Iterators that make data sets from the columns of record readers."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from compat.dl4j.data.datasets import DataSet, MultiDataSet
from compat.dl4j.data.iterators import DataSetIterator
from compat.dl4j.data.readers import Record, RecordReader
from functional.data.cells import not_a_number, parse_number


class AlignmentMode(StrEnum):
    """How sequences of unequal length share a batch. Padding is zero, and masked.

    With ``ALIGN_END``, an example's shorter sequences end where its longest does: one label goes at the last step.
    """

    EQUAL_LENGTH = "EQUAL_LENGTH"
    ALIGN_START = "ALIGN_START"
    ALIGN_END = "ALIGN_END"


class _Columns(NamedTuple):
    """Columns ``first`` to ``last`` of a reader, or all the others; as one-hot ``classes`` if that is given."""

    reader: str
    first: int = 0
    last: int = -1
    classes: int | None = None
    others: bool = False

    def read(self, record: Record) -> np.ndarray:
        """One example, with no batch axis."""
        count = len(record)
        first, last = (index + count if index < 0 else index for index in (self.first, self.last))
        if not 0 <= first <= last < count:
            raise ValueError(f"{record.place} has {count} columns, so none with the index {max(self.first, self.last)}")
        indices = [*range(first), *range(last + 1, count)] if self.others else range(first, last + 1)
        values = [_value(record, index) for index in indices]
        if self.classes is not None:
            return _one_hot(values[0], self.classes, f"{record.place}, column {first + 1}")
        if len(values) == 1 and np.ndim(values[0]) > 1:
            return np.asarray(values[0][0])
        if not values:
            raise ValueError(f"{record.place} has no column left for the features; check the delimiter")
        mixed = any(isinstance(value, np.ndarray) for value in values)
        return np.concatenate([np.ravel(value) for value in values]) if mixed else np.array(values)


class RecordReaderMultiDataSetIterator(DataSetIterator):
    """Multi data sets from the columns of several readers. Made by its `Builder`."""

    AlignmentMode = AlignmentMode

    class Builder:
        """Names the readers, and picks columns from them. Indices count from 0, and ranges include their end."""

        def __init__(self, batchSize: int) -> None:
            self.batch_size, self.alignment = batchSize, AlignmentMode.ALIGN_START
            self.readers: dict[str, RecordReader] = {}
            self.inputs: list[_Columns] = []
            self.outputs: list[_Columns] = []

        def addReader(self, name: str, reader: RecordReader) -> Self:
            """Give ``reader`` a name."""
            self.readers[name] = reader
            return self

        addSequenceReader = addReader

        def addInput(self, name: str, first: int = 0, last: int = -1) -> Self:
            """An input of some columns, or of all."""
            self.inputs.append(_Columns(name, first, last))
            return self

        def addInputOneHot(self, name: str, column: int, numClasses: int) -> Self:
            """An input from a column of class indices."""
            self.inputs.append(_Columns(name, column, column, numClasses))
            return self

        def addOutput(self, name: str, first: int = 0, last: int = -1) -> Self:
            """An output of some columns, or of all."""
            self.outputs.append(_Columns(name, first, last))
            return self

        def addOutputOneHot(self, name: str, column: int, numClasses: int) -> Self:
            """An output from a column of class indices."""
            self.outputs.append(_Columns(name, column, column, numClasses))
            return self

        def sequenceAlignmentMode(self, mode: str) -> Self:
            """``ALIGN_START`` unless this is called."""
            self.alignment = AlignmentMode(mode)
            return self

        def build(self) -> "RecordReaderMultiDataSetIterator":
            """The iterator."""
            return RecordReaderMultiDataSetIterator(self)

    def __init__(self, builder: Builder) -> None:
        super().__init__(builder.batch_size)
        self._readers, self._alignment = dict(builder.readers), builder.alignment
        self._inputs, self._outputs = list(builder.inputs), list(builder.outputs)
        if not self._inputs + self._outputs:
            raise ValueError("add at least one input or output")
        if unknown := [part.reader for part in self._inputs + self._outputs if part.reader not in self._readers]:
            raise ValueError(f"there is no reader named {unknown[0]!r}; the names are {list(self._readers)}")

    def single_reader(self) -> tuple[RecordReader, list[int]]:
        """The reader of the only input, and the indices of those of its columns that are labels."""
        (part, *others), labels = self._inputs, list[int]()
        if others or not (part.others or part[1:] == _Columns(part.reader)[1:]):
            raise ValueError("prepare= takes an iterator with one input, of all the columns that are not labels")
        for output in (output for output in self._outputs if output.reader == part.reader):
            reader = self._readers[part.reader]
            count = len(reader[0][0] if reader.holds_sequences else reader[0]) if output.last < 0 else output.last + 1
            labels += range(output.first % count, output.last % count + 1)
        return self._readers[part.reader], labels

    def totalExamples(self) -> int:
        counts = {name: len(reader) for name, reader in self._readers.items()}
        if len(set(counts.values())) > 1:
            raise ValueError(f"the readers differ in their number of records: {counts}")
        return max(counts.values())

    def fetch(self, start: int, stop: int) -> Any:
        records = {name: [reader[index] for index in range(start, stop)] for name, reader in self._readers.items()}
        sequences = [records[name] for name, reader in self._readers.items() if reader.holds_sequences]
        ends = [max(map(len, example)) for example in zip(*sequences, strict=True)]
        features, labels = (
            [self._array(part, records, ends) for part in side] for side in (self._inputs, self._outputs)
        )
        masks = (
            [mask for _, mask in side] if any(m is not None for _, m in side) else None for side in (features, labels)
        )
        return MultiDataSet([array for array, _ in features], [array for array, _ in labels], *masks)

    def _array(self, part: _Columns, records: Mapping[str, list[Record]], ends: list[int]) -> tuple[object, object]:
        """An array and its mask. ``ends`` holds the length of each example's longest sequence."""
        examples, reader = records[part.reader], self._readers[part.reader]
        if not reader.holds_sequences:
            return _stack(part, examples, len(reader[0])), None
        if empty := [sequence for sequence in examples if not sequence]:
            raise ValueError(f"{empty[0].place} has no time steps")
        steps = len(examples[0]) if self._alignment == AlignmentMode.EQUAL_LENGTH else max(ends)
        arrays = [_stack(part, sequence, len(examples[0][0])).T for sequence in examples]
        batch, mask = (
            np.zeros((len(arrays), len(arrays[0]), steps), arrays[0].dtype),
            np.zeros((len(arrays), steps), "f4"),
        )
        for index, (sequence, array) in enumerate(zip(examples, arrays, strict=True)):
            if self._alignment == AlignmentMode.EQUAL_LENGTH and len(sequence) != steps:
                raise ValueError(
                    f"{sequence.place} has {len(sequence)} time steps, but {examples[0].place} has {steps}: "
                    "use AlignmentMode.ALIGN_START or ALIGN_END"
                )
            start = ends[index] - len(sequence) if self._alignment == AlignmentMode.ALIGN_END else 0
            batch[index, :, start : start + len(sequence)], mask[index, start : start + len(sequence)] = array, 1
        return batch, None if mask.all() else mask


class _SingleIterator(RecordReaderMultiDataSetIterator):
    """One input, and at most one output."""

    def _select(self, batch_size: int, reader: RecordReader, labels: _Columns | None, **options: Any) -> None:
        builder = RecordReaderMultiDataSetIterator.Builder(batch_size).addReader("features", reader)
        builder.sequenceAlignmentMode(options.get("alignment") or AlignmentMode.ALIGN_START)
        builder.inputs, builder.outputs = [_Columns("features")], [labels] if labels else []
        if labels and labels.reader == "features":
            builder.inputs = [labels._replace(classes=None, others=True)]
        elif labels:
            builder.addReader("labels", options["label_reader"])
        super().__init__(builder)

    def fetch(self, start: int, stop: int) -> DataSet:
        return DataSet(*(group[0] if group else None for group in super().fetch(start, stop).groups))

    def getLabels(self) -> list[str] | None:
        return self._readers["features"].getLabels()


class RecordReaderDataSetIterator(_SingleIterator):
    """Data sets whose labels are some columns of a reader, and whose features are the others.

    After ``(reader, batchSize)`` it takes ``(labelIndex, numClasses[, maxNumBatches])`` for one-hot labels, or
    ``(labelIndexFrom, labelIndexTo, True)`` for regression. With neither, the labels are the reader's classes if it
    has any, and otherwise the features themselves.
    """

    class Builder:
        """The same choices, by name."""

        def __init__(self, reader: RecordReader, batchSize: int) -> None:
            self._start, self._most = (reader, batchSize), -1
            self._labels: tuple[Any, ...] = ()
            self._preprocessor: Any = None

        def classification(self, labelIndex: int, numClasses: int) -> Self:
            """One-hot labels, from a column of class indices."""
            self._labels = labelIndex, numClasses
            return self

        def regression(self, labelIndexFrom: int, labelIndexTo: int | None = None) -> Self:
            """Labels from one column, or from a range that includes its end."""
            self._labels = labelIndexFrom, labelIndexFrom if labelIndexTo is None else labelIndexTo, True
            return self

        def maxNumBatches(self, count: int) -> Self:
            """End each pass after ``count`` batches."""
            self._most = count
            return self

        def preProcessor(self, preProcessor: object) -> Self:
            """As `setPreProcessor`."""
            self._preprocessor = preProcessor
            return self

        def build(self) -> "RecordReaderDataSetIterator":
            """The iterator."""
            iterator = RecordReaderDataSetIterator(*self._start, *self._labels, maxNumBatches=self._most)
            iterator.setPreProcessor(self._preprocessor)
            return iterator

    def __init__(self, reader: RecordReader, batchSize: int, *labels: Any, maxNumBatches: int = -1) -> None:
        match labels or (-1, len(reader.getLabels() or ())):
            case (first, last, True):
                columns: _Columns | None = _Columns("features", first, last)
            case (index, classes) | (index, classes, int()) if not isinstance(labels[-1] if labels else 0, bool):
                columns = _Columns("features", index, index, classes) if classes > 0 else None
                if classes <= 0 <= index:
                    raise ValueError(f"numClasses must be at least 1, not {classes}; for regression, add True")
                maxNumBatches = labels[2] if len(labels) == 3 else maxNumBatches
            case _:
                raise TypeError(
                    "after the batch size, give (labelIndex, numClasses[, maxNumBatches]) "
                    "or (labelIndexFrom, labelIndexTo, True)"
                )
        self._most = maxNumBatches
        self._select(batchSize, reader, columns)

    def totalExamples(self) -> int:
        count = super().totalExamples()
        return count if self._most < 0 else min(count, self._most * self.batch())

    def fetch(self, start: int, stop: int) -> DataSet:
        data = super().fetch(start, stop)
        if not self._outputs:
            data.setLabels(data.getFeatures())
        return data


class SequenceRecordReaderDataSetIterator(_SingleIterator):
    """Data sets of sequences ``[batch, features, time]``, with masks where their lengths differ.

    Takes ``(featureReader, labelReader, batchSize, numClasses[, regression[, alignmentMode]])``, or for one reader
    ``(reader, batchSize, numClasses, labelIndex[, regression])``. A regression from one reader with ``numClasses``
    above 1 takes every column from ``labelIndex`` on.
    """

    AlignmentMode = AlignmentMode

    def __init__(
        self,
        reader: RecordReader,
        second: Any,
        third: int,
        fourth: int,
        /,
        regression: bool = False,
        alignmentMode: str | None = None,
    ) -> None:
        if not all(given.holds_sequences for given in (reader, second) if isinstance(given, RecordReader)):
            raise TypeError("this iterator needs sequence readers, such as CSVSequenceRecordReader")
        labels: _Columns | None
        if isinstance(second, RecordReader):
            labels = _Columns("labels") if regression else _Columns("labels", 0, 0, fourth)
            alignment = alignmentMode or AlignmentMode.EQUAL_LENGTH
            self._select(third, reader, labels, alignment=alignment, label_reader=second)
            return
        classes, index = third, fourth
        if classes < 0 and index < 0:
            labels = None
        elif regression and classes > 1 and index == 0:
            raise ValueError("several regression labels must be the last columns, so labelIndex cannot be 0")
        elif regression:
            labels = _Columns("features", index, -1 if classes > 1 else index)
        else:
            labels = _Columns("features", index, index, classes)
        self._select(second, reader, labels, alignment=alignmentMode)


def _value(record: Record, index: int) -> Any:
    given = record[index]
    if isinstance(given, np.ndarray) and given.ndim:
        return given
    number = parse_number(str(given)) if isinstance(given, str) or given is None else float(given)
    if number is None or not np.isfinite(number):
        raise ValueError(f"{record.place}, column {index + 1}: {not_a_number(given)}")
    return number


def _one_hot(value: Any, classes: int, place: str) -> np.ndarray:
    if np.size(value) == classes and np.ndim(value):
        return np.ravel(value)
    index = np.ravel(value)[0]
    if np.size(value) != 1 or index != int(index) or not 0 <= index < classes:
        raise ValueError(f"{place}: the class must be a whole number from 0 to {classes - 1}, not {index:g}")
    return np.asarray(np.arange(classes) == index, np.float32)


def _stack(part: _Columns, records: Sequence[Record], width: int) -> np.ndarray:
    """Numbers from text stay float64, so that a float64 network and large ids lose nothing."""
    if odd := [record for record in records if len(record) != width]:
        raise ValueError(f"{odd[0].place} has {len(odd[0])} columns, where the first record has {width}")
    return np.stack([part.read(record) for record in records])
