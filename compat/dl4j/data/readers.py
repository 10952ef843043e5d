"""DataVec's record readers. A record is a list of values: text, numbers, or arrays with a batch axis of 1."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from compat.dl4j.data.splits import CollectionInputSplit, FileSplit, PathLike
from functional.core.files import read_text
from functional.data.cells import split_rows


class Record(list[Any]):
    """Values, or for a sequence the records of its steps, with the ``place`` that messages give for them."""

    def __init__(self, values: Iterable[object], place: str) -> None:
        super().__init__(values)
        self.place = place


class RecordReader:
    """Records, by Java's ``hasNext``, ``next`` and ``reset``, by index, or in a ``for`` loop."""

    holds_sequences = False

    def __init__(self) -> None:
        self._items: Sequence[Any] | None = None
        self._cursor = 0

    def initialize(self, split: CollectionInputSplit | PathLike) -> None:
        """Read from the files of ``split``, or from a path."""
        paths = (FileSplit(split) if isinstance(split, str | os.PathLike) else split).locations()
        self._items, self._cursor = self._open(paths), 0

    def hasNext(self) -> bool:
        """Whether there is another record."""
        return self._cursor < len(self)

    def next(self) -> Record:
        """The next record or sequence."""
        if not self.hasNext():
            raise IndexError("the reader has no more records: reset() starts again")
        self._cursor += 1
        return self[self._cursor - 1]

    sequenceRecord = next

    def reset(self) -> None:
        """Start again."""
        self._cursor = 0

    def getLabels(self) -> list[str] | None:
        """The names of the classes, if the reader knows them."""
        return None

    def close(self) -> None:
        """Does nothing: no file is kept open."""

    def __len__(self) -> int:
        return len(self._initialized())

    def __getitem__(self, index: int) -> Record:
        return self._read(self._initialized()[index])

    def __iter__(self) -> Iterator[Record]:
        return (self[index] for index in range(len(self)))

    def _initialized(self) -> Sequence[object]:
        if self._items is None:
            raise ValueError(f"call initialize(split) on the {type(self).__name__} first")
        return self._items

    def _open(self, paths: list[Path]) -> Sequence[object]:
        """An item for each record, from which `_read` makes it."""
        return paths

    def _read(self, item: Any) -> Record:
        return Record(item, item.place)


class CSVRecordReader(RecordReader):
    """A record of text cells for each row, after the first ``skipNumLines`` lines of each file."""

    def __init__(self, skipNumLines: int | str = 0, delimiter: str = ",", quote: str = '"') -> None:
        super().__init__()
        self.skipNumLines, delimiter = (0, skipNumLines) if isinstance(skipNumLines, str) else (skipNumLines, delimiter)
        self.delimiter, self._quote = delimiter.replace("\\t", "\t").lstrip("\\"), quote
        if len(self.delimiter) != 1:
            raise ValueError(f"the delimiter must be one character, not {delimiter!r}")

    def _open(self, paths: list[Path]) -> Sequence[object]:
        return [record for path in paths for record in self._rows(path)]

    def _rows(self, path: Path) -> list[Record]:
        rows = split_rows(read_text(path), self.delimiter, quote=self._quote, skip=self.skipNumLines)
        try:
            return [Record(row.cells, f"{path}, row {row.line}") for row in rows]
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error


class CSVSequenceRecordReader(CSVRecordReader):
    """A sequence for each file, with a row for each time step."""

    holds_sequences = True

    def _open(self, paths: list[Path]) -> Sequence[object]:
        if missing := [path for path in paths if not path.is_file()]:
            raise FileNotFoundError(f"there is no file {missing[0]}")
        return paths

    def _read(self, item: Path) -> Record:
        return Record(self._rows(item), str(item))


class CollectionRecordReader(RecordReader):
    """The given ``records``, each a list of values."""

    def __init__(self, records: Iterable[Iterable[object]]) -> None:
        super().__init__()
        self._items = [Record(values, f"record {index}") for index, values in enumerate(records)]


class CollectionSequenceRecordReader(RecordReader):
    """The given ``sequences``, each a list of records."""

    holds_sequences = True

    def __init__(self, sequences: Iterable[Iterable[Iterable[object]]]) -> None:
        super().__init__()
        self._items = [
            Record((Record(values, f"sequence {n}, step {t}") for t, values in enumerate(steps)), f"sequence {n}")
            for n, steps in enumerate(sequences)
        ]
