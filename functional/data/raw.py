"""The forms in which people hold data: strings, data frames, records and paths."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functional.data.cells import Row, looks_numeric
from functional.data.labels import listed
from functional.data.tables import Table, read_table

if TYPE_CHECKING:
    from functional.data.grids import Grid

Text = str | list[str]
"""A string, or its tokens if it is already cut."""


class Columns(NamedTuple):
    """A ``table`` with the columns that are its ``label`` and those to ``ignore``: names, indices or ranges."""

    table: Table
    label: Sequence[str] = ()
    ignore: Sequence[str] = ()


class Frame(Table):
    """A table that is already in memory, as columns of any type. Rows count from 0, as they do in Python."""

    def __init__(self, columns: Iterable[tuple[object, Any]]) -> None:
        pairs = list(columns)
        arrays = [np.atleast_1d(x if hasattr(x, "dtype") else np.array(x, object)) for _, x in pairs]
        if len({len(x) for x in arrays}) != 1 or not len(arrays[0]) or any(x.ndim > 1 for x in arrays):
            shapes = listed([f"{name} {list(x.shape)}" for (name, _), x in zip(pairs, arrays, strict=True)])
            raise ValueError(f"a table needs flat columns of one length, at least 1; these are: {shapes}")
        header = tuple(name for name, _ in pairs) if all(isinstance(name, str) for name, _ in pairs) else ()
        vars(self).update(name="the table", header=header, decimal=".", columns=arrays)

    columns: list[np.ndarray]

    @property
    def width(self) -> int:
        return len(self.columns)

    @cached_property
    def rows(self) -> "Grid":
        """The cells as a file would spell them."""
        from functional.data.grids import Grid

        lines = enumerate(zip(*self.columns, strict=True))
        return Grid.of([Row(line, list(map(_spelt, cells))) for line, cells in lines])

    @cached_property
    def numeric(self) -> frozenset[int]:
        samples = ([looks_numeric(cell) for cell in map(_spelt, x[-50:]) if cell] for x in self.columns)
        return frozenset(index for index, found in enumerate(samples) if 2 * sum(found) >= len(found))

    def place(self, row: int, column: int) -> str:
        return f"the table, row {row}, column {self.header[column] if self.header else column!r}"

    def cells(self, column: int) -> list[str]:
        return list(map(_spelt, self.columns[column]))

    def texts(self, column: int) -> list[str]:
        if "" in (cells := self.cells(column)):
            raise ValueError(f"{self.place(cells.index(''), column)}: the cell is empty")
        return cells

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        if all(self.columns[column].dtype.kind in "biuf" for column in columns):
            values = np.stack([self.columns[column] for column in columns], 1, dtype=np.float64)
            if np.isfinite(values).all():
                return values
        return super().numbers(columns)


def is_frame(raw: object) -> bool:
    """Whether ``raw`` is a data frame, of pandas or of a library like it."""
    return hasattr(raw, "columns") and hasattr(raw, "dtypes")


def is_table(raw: object) -> bool:
    """Whether ``raw`` is a table in memory: a data frame, a dict of columns or a list of records."""
    records = isinstance(raw, list | tuple) and bool(raw) and isinstance(raw[0], Mapping)
    return isinstance(raw, Table | Columns | Mapping) or is_frame(raw) or records


def holds_objects(given: Any) -> bool:
    """Whether ``given`` is text, paths or records, as opposed to numbers. Only its start is looked at."""
    if isinstance(given, str | bytes | os.PathLike | Table | Columns):
        return True
    if isinstance(given, Mapping):
        return any(map(holds_objects, given.values()))
    if is_frame(given):
        return any(holds_objects(column) for _, column in _columns_of(given))
    if not isinstance(given, list | tuple) and (
        not hasattr(given, "dtype") or getattr(given.dtype, "kind", "O") not in "OUST" or not np.ndim(given)
    ):
        return False
    rows = (row for row in given if not (isinstance(row, list | tuple) and not row))
    first = next((row for row in rows if row is not None and not (isinstance(row, float) and np.isnan(row))), None)
    if isinstance(first, list | tuple) and any(isinstance(cell, str) for cell in first):
        return True
    return isinstance(first, Mapping) or holds_objects(first)


def as_table(raw: Any) -> Table:
    """A data frame, a dict of columns, a list of records or the `Path` of a CSV file, as a table."""
    if isinstance(raw, Table | Columns):
        return raw if isinstance(raw, Table) else raw.table
    if isinstance(raw, os.PathLike):
        return read_table(raw)
    if is_frame(raw):
        return Frame(_columns_of(raw))
    if isinstance(raw, Mapping):
        return Frame(raw.items())
    if is_table(raw):
        names = dict.fromkeys(name for record in raw for name in record)
        return Frame((name, [record.get(name) for record in raw]) for name in names)
    raise TypeError(f"expected a DataFrame, a dict of columns, records or a CSV file's Path, not {_kind(raw)}")


def as_texts(raw: Any) -> list[Text]:
    """Strings or lists of tokens, from any collection of them or a table of one column. A lone string is one text."""
    counts_words = isinstance(raw, Mapping) and all(isinstance(count, int) for count in raw.values())
    if is_frame(raw) or (isinstance(raw, Mapping) and not counts_words):
        columns = list(raw.items()) if isinstance(raw, Mapping) else _columns_of(raw)
        if len(columns) != 1:
            names = listed([str(name) for name, _ in columns])
            raise TypeError(f"give the column that holds the texts, and not a table of {names}")
        raw = columns[0][1]
    if isinstance(raw, str):
        return [raw]
    if not isinstance(raw, Iterable):
        raise TypeError(f"expected a list of texts, not {_kind(raw)}")
    return [text if isinstance(text, str) else _tokens(text, index) for index, text in enumerate(raw)]


def as_files(raw: Any) -> list[Path]:
    """The paths of files or folders, from one or from any collection of them."""
    paths = list(raw) if isinstance(raw, Iterable) and not isinstance(raw, str) and not is_table(raw) else [raw]
    for path in paths:
        if not isinstance(path, os.PathLike):
            raise TypeError(f"this model reads files, each given as a pathlib.Path, not {_kind(path)}")
        if not Path(path).exists():
            raise FileNotFoundError(f"there is no file or folder {path}")
    return list(map(Path, paths))


def _tokens(text: object, index: int) -> list[str]:
    if isinstance(text, Mapping):
        raise TypeError(f"text {index} is a record of {listed(list(map(str, text)))}: give the field that is the text")
    tokens: list[Any] = list(text) if isinstance(text, Iterable) else [text]
    if all(isinstance(token, str) for token in tokens):
        return tokens
    raise TypeError(f"text {index} must be a string or a sequence of strings, not {text!r:.60}")


def _columns_of(frame: Any) -> list[tuple[object, Any]]:
    return list(frame.items()) if hasattr(frame, "items") else [(name, frame[name]) for name in frame.columns]


def _spelt(cell: object) -> str:
    return "" if cell is None or (not isinstance(cell, str) and str(cell) in ("nan", "NaT", "<NA>")) else str(cell)


def _kind(raw: object) -> str:
    return "a str, which is text" if isinstance(raw, str) else f"a {type(raw).__name__}"
