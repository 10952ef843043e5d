"""CSV files as people and spreadsheets save them."""

import csv
import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from functional.core.files import decode_text
from functional.data.cells import Row, fold, is_missing, looks_numeric, not_a_number, parse_number, split_rows

_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_NOT_PLAIN = re.compile(r"[^-+.\deE|]")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}+"
_INTERPRETED = re.compile(rf"[-=+@\t\r]|(\d([-\d.,:/e% ]|[ap]m|{_MONTH})*|{_MONTH}[- /]?\d+)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    """The data ``rows`` of the file ``name``, all of one width, and its ``header`` if it has one."""

    name: str
    header: tuple[str, ...]
    rows: list[Row]
    decimal: str | None = None

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.rows[0].cells)

    @cached_property
    def numeric(self) -> frozenset[int]:
        """The columns that hold mostly numbers."""
        return frozenset(_numeric_columns(self.rows, self.width))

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

    def texts(self, column: int) -> list[str]:
        """The cells of a column, of which none may be empty."""
        cells = [re.sub(r"^'(?=[^']+$)", "", row.cells[column]) for row in self.rows]
        if "" in cells:
            raise ValueError(f"{self.place(cells.index(''), column)}: the cell is empty")
        return cells

    def numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """``[rows, columns]``. A cell that is not a finite number is an error that gives its place."""
        values = np.empty((len(self.rows), len(columns)))
        for index, row in enumerate(self.rows):
            cells = [row.cells[column] for column in columns]
            if not self._read_plainly(cells, values[index]):
                values[index] = [self.number(index, column) for column in columns]
        return values

    def _read_plainly(self, cells: list[str], target: np.ndarray) -> bool:
        """The fast path, for rows that NumPy reads as we would."""
        text = "|".join(cells)
        if _NOT_PLAIN.search(text) or ("." in text and self._decimal != "."):
            return False
        try:
            target[:] = cells
        except ValueError:
            return False
        return bool(np.isfinite(target).all())

    def number(self, row: int, column: int) -> float:
        """One cell, likewise."""
        cell = self.rows[row].cells[column]
        number = parse_number(cell, self._decimal or ".")
        if self._decimal is None and number is not None and number != parse_number(cell, ","):
            problem = f"{cell!r} may have a decimal mark or a thousands mark; say which with decimal='.' or ','"
        elif number is not None:
            return number
        elif looks_numeric(cell):
            problem = f"{cell!r} does not fit the file's decimal mark, which is {self._decimal!r}"
        else:
            problem = not_a_number(cell)
            if row == 0 and not self.header and not is_missing(cell):
                problem += "; if this row names the columns, say so with header=True"
        raise ValueError(f"{self.place(row, column)}: {problem}")

    @cached_property
    def _decimal(self) -> str | None:
        """``None`` if every comma could be either mark, as in 1,234."""
        if self.decimal:
            return self.decimal
        if not any(re.search(r"\d,\d|^-?,\d", "|".join(row.cells)) for row in self.rows):
            return "."
        votes: Counter[str] = Counter()
        for cell in (row.cells[column] for row in self.rows for column in self.numeric):
            marks = [mark for mark in ".," if parse_number(cell, mark) is not None]
            votes.update(marks if len(marks) == 1 else ())
            if votes.total() > _SAMPLE_ROWS:
                break
        commas = any("," in row.cells[column] for row in self.rows for column in self.numeric)
        return votes.most_common(1)[0][0] if votes else None if commas else "."


def read_table(path: str | os.PathLike[str], **options: Any) -> Table:
    """The table in a text file of any common encoding. The ``options`` are those of `parse_table`."""
    return parse_table(decode_text(Path(path).read_bytes()), str(path), **options)


def parse_table(
    text: str, name: str, *, separator: str | None = None, decimal: str | None = None, header: bool | None = None
) -> Table:
    """The table in ``text``, without any title, comments, empty rows or row numbers.

    Args:
        text: The content of the file.
        name: What messages call it.
        separator: One character; a space stands for any run of blanks. By default it is inferred.
        decimal: ``"."`` or ``","``. By default it is inferred, and a file that leaves it open is an error.
        header: Whether a row names the columns. By default it is inferred likewise.
    """
    if decimal not in (None, ".", ",") or (separator is not None and (len(separator) != 1 or separator in '"\r\n')):
        raise ValueError("the decimal mark must be '.' or ',', and the separator must be one character")
    if re.search(r"[\0-\x08]", text[:10_000]):
        raise ValueError(f"{name} is not a text file")
    text = text.rstrip("\x1a")
    hint = re.match(r'"?sep=([^"\n])"?[,;\t]*\n', text, re.IGNORECASE)
    try:
        separator = separator or (hint[1] if hint else _find_separator(text))
        rows = list(split_rows(text, separator, skip=bool(hint)))
        names, rows = _find_header(_trimmed(rows), header)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error
    width = len(names) if len(names) >= _usual_width(rows) else _usual_width(rows)
    if len(names) == width - 1 and names and _counts_rows(rows):  # R writes no heading over its row names
        names = ["", *names]
    for row in rows:
        if len(row.cells) > width or (names and len(names) < width):
            expected = f"the header has {len(names)}" if names else f"the other rows have {width}"
            advice = "; a decimal comma needs quotation marks or another separator" if separator == "," else ""
            raise ValueError(f"{name}, row {row.line} has {len(row.cells)} cells, but {expected}{advice}")
        row.cells.extend([""] * (width - len(row.cells)))
    if names and names[0] in ("", "Unnamed: 0") and width > 1 and _counts_rows(rows):
        names, rows = names[1:], [Row(row.line, row.cells[1:]) for row in rows]
    return Table(name, tuple(names), rows, decimal)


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


def _find_separator(text: str) -> str:
    def sample(separator: str) -> tuple[int, int, float]:
        """The numbers in rows of the usual width, the count of such rows, and the other cells beside numbers."""
        try:
            rows = _trimmed(list(islice(split_rows(text, separator), _SAMPLE_ROWS)))
        except ValueError:
            rows = []
        width = _usual_width(rows)
        full = [row.cells for row in rows if len(row.cells) == width > 1]
        counts = [count for cells in full if (count := sum(map(looks_numeric, cells[:50])))]
        return sum(counts), len(full), min(width, 50) - sum(counts) / len(counts) if counts else np.inf

    found = {separator: sample(separator) for separator in (*_SEPARATORS, " ")}
    # Splitting at decimal commas yields numbers too, so a comma's count for less.
    best = max(_SEPARATORS, key=lambda mark: (found[mark][0] * (0.6 if mark == "," else 1), found[mark][1]))
    if found[" "][0] >= max(found[best][0], 1) and found[" "][2] < found[best][2]:
        return " "
    return best if found[best][1] else ","


def _trimmed(rows: list[Row]) -> list[Row]:
    """Without comments below the first data, empty cells at the ends, or columns at the start that are all empty."""
    for row in rows:
        while not row.cells[-1]:
            row.cells.pop()
    width = _usual_width(rows)
    rows = [row for row in rows if len(row.cells) == width or not row.cells[0].startswith("#")]
    margin = min((next(index for index, cell in enumerate(row.cells) if cell) for row in rows), default=0)
    return [Row(row.line, row.cells[margin:]) for row in rows] if margin else rows


def _usual_width(rows: Sequence[Row]) -> int:
    with_numbers = [row for row in rows[:_SAMPLE_ROWS] if any(map(looks_numeric, row.cells))]
    widths = Counter(len(row.cells) for row in with_numbers or rows[:_SAMPLE_ROWS])
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _numeric_columns(rows: Sequence[Row], width: int) -> list[int]:
    sample = [row.cells for row in rows[-_SAMPLE_ROWS // 4 :] if len(row.cells) == width]
    filled = ([cells[column] for cells in sample if not is_missing(cells[column])] for column in range(width))
    return [column for column, cells in enumerate(filled) if 2 * sum(map(looks_numeric, cells)) >= max(len(cells), 1)]


def _find_header(rows: list[Row], header: bool | None) -> tuple[list[str], list[Row]]:
    """The names, or none, and the data. A row that may be damaged data is kept, so that it gets reported."""
    width = _usual_width(rows)
    numeric = _numeric_columns(rows, width)
    numeric = numeric or _numeric_columns(rows[-1:], width)

    def is_data(row: Row) -> bool:
        if not numeric:
            return row is not rows[0]
        cells = [row.cells[column] for column in numeric if column < len(row.cells)]
        if len(row.cells) < width:
            return looks_numeric(row.cells[0])
        return any(map(looks_numeric, cells)) or all(map(is_missing, cells))

    def is_header(row: Row) -> bool:
        return len(row.cells) >= width - 1 + (width < 3) and not is_data(row)

    top = rows[:_MOST_TITLE_ROWS]
    first = next((index for index, row in enumerate(top) if is_data(row)), len(top))
    if not rows[first:]:
        raise ValueError("it holds no rows of numbers")
    # A header may be cut off from the data by nothing but units; a row that shares a word with the data is data.
    words = {fold(cell) for row in rows[first : first + _SAMPLE_ROWS] for cell in row.cells if not looks_numeric(cell)}
    candidates = [index for index in range(first) if is_header(rows[index])]
    repeated = {tuple(row.cells) for row in rows[first:_SAMPLE_ROWS]}
    for index in candidates:
        if tuple(rows[index].cells) not in repeated and words.intersection(map(fold, rows[index].cells)) - {""}:
            first = min(first, index)
    full = [index for index in candidates if index < first]
    full = [index for index in full if len(rows[index].cells) >= width] or full[-1:] * _counts_rows(rows[first:])
    if full and header is False:
        return [], rows[full[-1] :]
    if not full and header is None and _numbers_columns(rows[first:]):
        raise ValueError(f"row {rows[first].line} may number the columns, or be data: say which with header=")
    if not full and not header:
        return [], rows[first:]
    names = rows[full[-1] if full else first].cells
    data = [row for row in rows[first + (not full) :] if row.cells != names or not full]  # joined files repeat it
    if not data:
        raise ValueError("it holds no rows below its header")
    return [re.sub(r"^#\s+|^'", "", names[0]), *(name.removeprefix("'") for name in names[1:])], data


def _numbers_columns(rows: Sequence[Row]) -> bool:
    """Whether the first row looks like the header that pandas gives to unnamed columns."""
    numbers = [cell for cell in rows[0].cells if looks_numeric(cell)]
    if len(numbers) < 2 or numbers != [str(index) for index in range(len(numbers))] or len(rows) < 2:
        return False
    return len(numbers) >= 8 or all(any(re.search(r"\d[.,]\d", cell) for cell in row.cells) for row in rows[1:10])


def _counts_rows(rows: Sequence[Row]) -> bool:
    """Whether the first column could be the rows' numbers: whole, and all different."""
    return all(row.cells[0].isdecimal() for row in rows) and len({row.cells[0] for row in rows}) == len(rows)
