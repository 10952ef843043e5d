"""Tables as people, spreadsheets and data frames save them."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from functional.core.files import open_text
from functional.data.cells import fold, is_missing, looks_numeric, not_a_number, parse_number

if TYPE_CHECKING:  # it loads pyarrow, which only those who read a table should wait for
    from functional.data.grids import Grid

PARQUET, WORKBOOK, OLD_WORKBOOK = b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
"""How such files start."""

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}+"
_INTERPRETED = re.compile(rf"[-=+@\t\r]|(\d([-\d.,:/e% ]|[ap]m|{_MONTH})*|{_MONTH}[- /]?\d+)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """The data ``rows`` of the file ``name``, all of one width, and its ``header`` if it has one.

    Its ``decimal`` mark is ``None`` if the file leaves that open.
    """

    name: str
    header: tuple[str, ...]
    rows: "Grid"
    decimal: str | None = None

    @property
    def width(self) -> int:
        """The number of columns."""
        return self.rows.width

    @cached_property
    def numeric(self) -> frozenset[int]:
        """The columns that hold mostly numbers."""
        from functional.data.table_layout import numeric_columns

        return frozenset(numeric_columns(self.rows[-50:], self.width))

    @cached_property
    def by_name(self) -> dict[str, list[int]]:
        """The columns under each heading, which is `fold`ed."""
        columns: dict[str, list[int]] = {}
        for index, name in enumerate(self.header):
            columns.setdefault(fold(name), []).append(index)
        return columns

    def find(self, column: str) -> int | None:
        """The column with this name, in any letter case, or else with this index: from 0, or negative from the end."""
        alike = self.by_name.get(fold(column), [])
        found = [index for index in alike if self.header[index] == column] or alike
        if len(found) > 1:
            raise ValueError(f"{self.name} has {len(found)} columns named {column!r}")
        if found:
            return found[0]
        in_range = re.fullmatch(r"-?[0-9]{1,9}", column) and -self.width <= int(column) < self.width
        return int(column) % self.width if in_range else None

    def index(self, column: str) -> int:
        """`find`, for a column that must exist."""
        if (found := self.find(column)) is not None:
            return found
        names = f"{', '.join(self.header[:12])}{', ...' * (self.width > 12)}; or " if self.header else ""
        raise ValueError(f"{self.name} has no column {column!r}: its columns are {names}0 to {self.width - 1}")

    def place(self, row: int, column: int) -> str:
        """A cell, as a spreadsheet would number it."""
        name = f" ({self.header[column]})" if self.header and self.header[column] else ""
        return f"{self.name}, row {self.rows[row].line}, column {column + 1}{name}"

    def cells(self, column: int) -> list[str]:
        """The cells of a column, as they are written. Equal ones are one object."""
        packed = self.rows.column(range(self.width)[column]).cast("large_string").combine_chunks().dictionary_encode()
        cells: list[str] = np.array(packed.dictionary.to_pylist(), object)[np.asarray(packed.indices)].tolist()
        return cells

    def texts(self, column: int) -> list[str]:
        """The `cells`, without the apostrophe that marks text in a spreadsheet. None may be empty."""
        if "" in (cells := self.cells(column)):
            raise ValueError(f"{self.place(cells.index(''), column)}: the cell is empty")
        return [cell[1:] if cell[0] == "'" and cell[1:] and "'" not in cell[1:] else cell for cell in cells]

    def number(self, row: int, column: int) -> float:
        """One cell, as `numbers` reads it."""
        if (number := parse_number(self.rows[row].cells[column], self.decimal)) is None:
            raise ValueError(self._complaint(row, column))
        return number

    def numbers(self, columns: Sequence[int]) -> np.ndarray:
        """``[rows, columns]``. A cell that is not a finite number is an error that gives its place."""
        columns = [range(self.width)[column] for column in columns]
        values, start = np.empty((len(self.rows), len(columns))), 0
        for block in self.rows.blocks:
            part = block.numbers(columns, self.decimal)
            for row, column in np.argwhere(~np.isfinite(part))[:1].tolist():
                raise ValueError(self._complaint(start + row, columns[column]))
            values[start : (start := start + len(part))] = part
        return values

    def _complaint(self, row: int, column: int) -> str:
        cell = self.rows[row].cells[column]
        if not looks_numeric(cell):
            problem = not_a_number(cell)
            if row == 0 and not self.header and not is_missing(cell):
                problem += "; if this row names the columns, say so with header=True"
        elif self.decimal:
            problem = f"{cell!r} does not fit the file's decimal mark, which is {self.decimal!r}"
        else:
            problem = f"{cell!r} may have a decimal mark or a thousands mark; say which with decimal='.' or ','"
        return f"{self.place(row, column)}: {problem}"


def read_table(path: str | os.PathLike[str], **options: Any) -> Table:
    """The table in a text file, an Excel workbook or a Parquet file. The ``options`` are those of `parse_table`."""
    return parse_table(Path(path).expanduser().read_bytes(), str(path), **options)


def parse_table(
    content: str | bytes,
    name: str,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """The table in ``content``, without any title, units, comments, empty rows, row numbers or totals.

    Args:
        content: The text or the bytes of the file.
        name: What messages call it.
        separator: One character; a space stands for any run of blanks. By default it is inferred.
        decimal: ``"."`` or ``","``. By default it is inferred, and a file that leaves it open is an error.
        header: Whether a row names the columns. By default it is inferred likewise.
        encoding: That of text. By default it is inferred, with a warning unless it is Unicode.
        sheet: The name of one in a workbook. By default, the first that holds anything.
    """
    from functional.data import table_formats
    from functional.data.table_layout import find_examples, numeric_columns
    from functional.data.table_numbers import find_decimal, without_totals

    if decimal not in (None, ".", ",") or (separator is not None and (len(separator) != 1 or separator in '"\r\n')):
        raise ValueError("the decimal mark must be '.' or ',', and the separator must be one character")
    if isinstance(content, str):
        content, encoding = content.encode(errors="replace"), "utf-8"
    given = {"separator": separator, "decimal": decimal, "header": header, "encoding": encoding, "sheet": sheet}

    def refuse(kind: str, *options: str) -> None:
        if unused := [f"{option}=" for option in options if given[option] is not None]:
            raise ValueError(f"it is {kind}, which takes no {' or '.join(unused)}")

    try:
        if content.startswith(PARQUET):
            refuse("Parquet", *given)
            names, rows = table_formats.read_parquet(content)
            if not rows:
                raise ValueError("it holds no rows")
            return Table(name, tuple(names), rows, ".")
        if content.startswith(OLD_WORKBOOK):
            raise ValueError("it is an old .xls workbook, or one with a password; save it as .xlsx or CSV")
        if content.startswith(WORKBOOK):
            refuse("a workbook", "separator", "encoding")
            rows = table_formats.read_workbook(content, name, sheet, decimal or ".")
        else:
            refuse("text", "sheet")
            with open_text(content, name, encoding) as stream:
                rows, separator = table_formats.read_delimited(stream, separator)
        names, rows = find_examples(rows, name, header, separator)
    except ValueError as error:
        raise ValueError(str(error) if str(error).startswith(f"{name} ") else f"{name}: {error}") from error
    numeric = numeric_columns(rows[-50:], rows.width)
    decimal = decimal or find_decimal(rows, numeric, separator)
    return Table(name, tuple(names), without_totals(rows, name, numeric, decimal), decimal)


def write_table(stream: IO[bytes], header: Sequence[str], rows: Iterable[Iterable[Any]], *, mark: bool = False) -> None:
    """Write UTF-8 CSV, after a byte order mark if ``mark``, without which Excel assumes another encoding.

    Text that a spreadsheet would take for a formula, a date or another number gets an apostrophe before it.
    """

    def shown(cell: Any) -> str:
        is_text = isinstance(cell, str) and not re.fullmatch(r"0|-?[1-9]\d{0,10}", cell)
        return f"'{cell}" if is_text and _INTERPRETED.match(cell) else str(cell)

    text = io.StringIO("\ufeff" * mark)
    text.seek(0, os.SEEK_END)
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(shown, header))
    writer.writerows(map(shown, row) for row in rows)
    stream.write(text.getvalue().encode(errors="replace"))
