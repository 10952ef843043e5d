"""Record readers that pass another's records through a `TransformProcess`."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from compat.dl4j.data.readers import Record, RecordReader
from compat.dl4j.data.splits import CollectionInputSplit, PathLike
from compat.dl4j.data.transform.cells import Cell
from compat.dl4j.data.transform.process import TransformProcess
from compat.dl4j.schema.javalike import JavaList


class TransformProcessRecordReader(RecordReader):
    """The records of ``recordReader`` that no filter of ``transformProcess`` drops, transformed."""

    def __init__(self, recordReader: RecordReader, transformProcess: TransformProcess) -> None:
        super().__init__()
        if recordReader.holds_sequences != self.holds_sequences:
            raise TypeError(f"a {type(self).__name__} cannot read from a {type(recordReader).__name__}")
        self.recordReader, self.transformProcess = recordReader, transformProcess

    def initialize(self, split: CollectionInputSplit | PathLike) -> None:
        self.recordReader.initialize(split)
        self.__dict__.pop("_records", None)
        self.reset()

    def getLabels(self) -> list[str] | None:
        return self.recordReader.getLabels()

    def _initialized(self) -> Sequence[Record]:
        return self._records

    @cached_property
    def _records(self) -> list[Record]:
        return self._transformed(list(self.recordReader))

    def _transformed(self, records: list[Record]) -> list[Record]:
        return [Record(cells, records[row].place) for row, cells in self.transformProcess.run(records).items()]


class TransformProcessSequenceRecordReader(TransformProcessRecordReader):
    """Likewise for sequences. A filter drops a whole sequence if it drops any of its steps."""

    holds_sequences = True

    @cached_property
    def _records(self) -> list[Record]:
        both = ((sequence, self._transformed(sequence)) for sequence in self.recordReader)
        return [Record(steps, sequence.place) for sequence, steps in both if len(steps) == len(sequence)]


class LocalTransformExecutor:
    """Transforms records that are in memory."""

    @staticmethod
    def execute(records: Iterable[Sequence[Cell]], transformProcess: TransformProcess) -> JavaList[JavaList[Cell]]:
        """Those that no filter drops."""
        return JavaList(transformProcess.run(records).values())
