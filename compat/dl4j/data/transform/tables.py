"""A table as people have it, as the raw columns of a `TransformProcess`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from compat.common.errors import warn
from compat.dl4j.data.transform import joda
from compat.dl4j.data.transform.cells import Cell, to_text
from compat.dl4j.data.transform.frames import Absent, CellError, Column, Frame
from compat.dl4j.data.transform.process import TransformProcess
from compat.dl4j.data.transform.schema import (
    CategoricalMetaData,
    ColumnMetaData,
    DoubleMetaData,
    NumberMetaData,
    TimeMetaData,
)
from functional.core.files import read_text
from functional.data import raw
from functional.data.cells import fold, is_missing, split_rows
from functional.data.labels import listed
from functional.data.tables import Table, read_table


def read_raw_table(path: Path, process: TransformProcess, labels: Collection[str], **spelling: Any) -> Table:
    """The file's table. The schema knows better than the cells alone what is a header, and what an empty column."""
    metas = process.initialSchema.columns
    try:
        table = read_table(path, **spelling)
    except ValueError:  # as for one row of words
        if (written := _as_written(path, metas, labels, spelling)) is None:
            raise
        return written
    is_header = _is_header(table.header or table.rows[0].cells, metas, seems=bool(table.header))
    if is_header != bool(table.header) and spelling.get("header") is None:
        table = read_table(path, **spelling | {"header": is_header})
    written = None if table.header or table.width >= len(metas) else _as_written(path, metas, labels, spelling)
    return written if written and written.width > table.width else table


def _is_header(cells: Sequence[str], metas: Sequence[ColumnMetaData], *, seems: bool) -> bool:
    named = len({fold(meta.name) for meta in metas}.intersection(map(fold, cells)))
    typed = [
        pair for pair in zip(metas, cells, strict=False) if isinstance(pair[0], CategoricalMetaData | NumberMetaData)
    ]
    return 2 * named > len(cells) or (seems and (named > 0 or not any(meta.isValid(cell) for meta, cell in typed)))


def _as_written(
    path: Path, metas: Sequence[ColumnMetaData], labels: Collection[str], spelling: Mapping[str, Any]
) -> Table | None:
    """Every row and column, as DataVec takes them, if they are the schema's and have no header."""
    try:
        rows = list(split_rows(read_text(path), spelling.get("separator") or ","))
    except ValueError:
        return None
    if {len(row.cells) for row in rows} not in ({len(metas)}, {len(metas) - len(labels)}):
        return None
    from functional.data.grids import Grid

    return None if _is_header(rows[0].cells, metas, seems=True) else Table(str(path), (), Grid.of(rows), ".")


def transformed(table: Table, process: TransformProcess, labels: Collection[str], labelled: bool) -> Frame:
    """What ``process`` makes of ``table``, which may lack the raw columns ``labels``.

    A table that DataVec reads gets its answer. One that it would refuse is tidied, and tried again.
    """
    metas, places = process.initialSchema.columns, _places(table, process, labels)
    given = [Absent(meta.name) if n is None else _cells(table, n, meta) for meta, n in zip(metas, places, strict=True)]
    if not isinstance(table, raw.Frame) and (blanks := _with_outer_blanks(process)):
        given = [cells if isinstance(cells, Absent) else [blanks.get(cell, cell) for cell in cells] for cells in given]

    def attempt(*, tidy: bool, unlabelled: bool) -> Frame:
        columns = []
        for meta, place, cells in zip(metas, places, given, strict=True):
            if (
                place is None
                or isinstance(cells, Absent)
                or (meta.name in labels and (unlabelled or set(cells) == {""}))
            ):
                cells = Absent(meta.name)
            elif isinstance(meta, NumberMetaData) and (tidy or _is_foreign(cells, meta)):
                cells = _numbers(cells, meta, table, place)
            elif isinstance(meta, CategoricalMetaData) and tidy:
                cells = _categories(cells, meta)
            columns.append(Column(meta, cells))
        return process.apply(
            Frame(columns, range(len(table.rows)), lambda row: f"{table.name}, row {table.rows[row].line}")
        )

    for tidy in (False, True)[: 1 + (not labelled)]:
        with suppress(CellError):
            return attempt(tidy=tidy, unlabelled=False)
    return attempt(tidy=True, unlabelled=not labelled)


def raw_cells(table: Table, process: TransformProcess, labels: Collection[str]) -> list[list[str]]:
    """The rows of ``table`` in the schema's columns, as text. An absent column gets some value of its type."""
    columns = []
    for meta, place in zip(process.initialSchema.columns, _places(table, process, labels), strict=True):
        filler = getattr(meta, "stateNames", ["0"])[:1] * len(table.rows)
        columns.append(filler if place is None else map(to_text, _cells(table, place, meta)))
    return list(map(list, zip(*columns, strict=True)))


def _places(table: Table, process: TransformProcess, labels: Collection[str]) -> list[int | None]:
    """Where the table has each column of the schema: by name, or else in order."""
    names = process.initialSchema.getColumnNames()
    found = [table.find(name) if fold(name) in table.by_name else None for name in names]
    if None not in found:
        return found
    present = names if table.width == len(names) else [name for name in names if name not in labels]
    in_order = [present.index(name) if name in present else None for name in names]
    if any(place is not None for place in found):
        agrees = all(place in (None, other) for place, other in zip(found, in_order, strict=True))
        if isinstance(table, raw.Frame) or table.width != len(names) or not agrees:
            return found
    elif table.width != len(present):
        raise ValueError(f"{table.name} has {table.width} columns, but the transform's are {listed(names, 30)}")
    if table.header:
        pairs = zip(table.header, present, strict=True)
        taken = [f"{own!r} for {name!r}" for own, name in pairs if fold(own) != fold(name)]
        warn(f"the columns of {table.name} are taken in order, as by DataVec: {listed(taken)}")
    return in_order


def _cells(table: Table, place: int, meta: ColumnMetaData) -> list[Any]:
    if not isinstance(table, raw.Frame):
        return table.cells(place)
    values = table.columns[place]
    values = values.astype("datetime64[us]") if values.dtype.kind == "M" else values
    texts = table.cells(place)
    return [text and _from_memory(value, text, meta) for value, text in zip(values.tolist(), texts, strict=True)]


def _from_memory(value: object, text: str, meta: ColumnMetaData) -> Cell | datetime:
    """As a file would have it: pandas makes floats of whole numbers that have a gap among them."""
    if isinstance(value, datetime):
        return joda.millis_of(value, meta.timeZone) if isinstance(meta, TimeMetaData) else value
    if isinstance(value, float) and not (np.isfinite(value) and isinstance(meta, DoubleMetaData)):
        return str(int(value)) if value.is_integer() else to_text(value)
    return to_text(value) if isinstance(value, bool) else text


def _is_foreign(cells: list[Any], meta: NumberMetaData) -> bool:
    """Whether the numbers are spelt as Java's never are, so that no step that looks for invalid ones means these."""
    filled = [cell for cell in cells[:200] if isinstance(cell, str) and not is_missing(cell)]
    return 2 * sum("," in cell for cell in filled) > sum("." in cell for cell in filled) and isinstance(
        meta, DoubleMetaData
    )


def _numbers(cells: list[Any], meta: NumberMetaData, table: Table, place: int) -> list[Any]:
    unlimited, tidied = type(meta)(meta.name), list(cells)
    for row, cell in enumerate(cells):
        if isinstance(cell, str) and not unlimited.isValid(cell):
            with suppress(ValueError):
                tidied[row] = _from_memory(number := table.number(row, place), str(number), meta)
    return tidied


def _categories(cells: list[Any], meta: CategoricalMetaData) -> list[Any]:
    folded = [fold(state) for state in meta.stateNames]
    alike = {key: state for key, state in zip(folded, meta.stateNames, strict=True) if folded.count(key) == 1}
    return [alike.get(fold(to_text(cell)), cell) for cell in cells]


def _with_outer_blanks(process: TransformProcess) -> dict[str, str]:
    """DataVec leaves the blanks round a file's cells, so its steps may name " ?". We trim them, and put those back."""

    def literals(data: object, is_cell: bool = False) -> Iterator[str]:
        if isinstance(data, dict):
            for key, value in data.items():
                yield from (
                    value if key == "map" else literals(value, key in ("stateNames", "value", "set", "exceptions"))
                )
        elif isinstance(data, list):
            yield from (found for item in data for found in literals(item, is_cell))
        elif is_cell and isinstance(data, str):
            yield data

    named = set(literals(process.to_json()))
    return {text.strip(): text for text in named if text.strip() not in named}
