"""The cells of a text table: how a line is split into them, and how people spell a number."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple

BLANKS = " \t\n\0\x1a\u00a0\u202f\u2009\u200b\u3000\ufeff"
_GROUPERS = " \u00a0\u202f\u2009'\u2019"
_MISSING = {"", "-", "?", "#n/a", "n/a", "na", "nan", "none", "null"}
_TRUTHS = {"true": 1.0, "false": 0.0}
_NUMBERS = {
    mark: re.compile(
        rf"[-+\u2212]?(?:(?:[1-9]\d{{0,2}}(?:[{other}{_GROUPERS}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eE][-+\u2212]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
_PLAIN_SPELLING = {
    mark: str.maketrans({mark: ".", other: None, "\u2212": "-"} | dict.fromkeys(_GROUPERS))
    for mark, other in (".,", ",.")
}


class Row(NamedTuple):
    """The ``cells`` that start on ``line``, which counts from 1."""

    line: int
    cells: list[str]


def split_rows(text: str, separator: str, *, quote: str = '"', skip: int = 0) -> Iterator[Row]:
    """The rows after the first ``skip`` lines, of any widths, without empty ones. ``" "`` is any run of blanks."""
    lines: Iterable[str] = islice(io.StringIO(text), skip, None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(chain(lines, ["\n"]), delimiter=separator, quotechar=quote, skipinitialspace=True)
    line, last = skip + 1, None
    try:
        for cells in reader:
            if last and any(last.cells):
                yield last
            last = Row(line, [cell.strip(BLANKS) for cell in cells])
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(open_quote(line)) from error
    if last and last.cells:  # it has swallowed the empty line that was added
        raise ValueError(open_quote(last.line))


def open_quote(row: int) -> str:
    """What is wrong with a row that swallows the next, for a message."""
    return f'row {row} leaves a quotation mark open; close it, or write it twice within quotation marks ("5"" nail")'


def parse_number(cell: str, decimal: str | None = ".") -> float | None:
    """The finite number in ``cell``, whose thousands may be grouped, or ``None``. With no mark, both must agree.

    >>> parse_number("1.234,5", ","), parse_number("1,5"), parse_number("NaN")
    (1234.5, None, None)
    """
    if decimal is None:
        return number if (number := parse_number(cell, ".")) == parse_number(cell, ",") else None
    if not _NUMBERS[decimal].fullmatch(cell):
        return _TRUTHS.get(cell.lower())
    number = float(cell.translate(_PLAIN_SPELLING[decimal]))
    return number if math.isfinite(number) else None


def parse_lone_number(cell: str) -> float | None:
    """`parse_number` for a label, whose own comma, if it has one, is its decimal mark."""
    return parse_number(cell, "," if "," in cell else ".")


@lru_cache(1 << 12)
def looks_numeric(cell: str) -> bool:
    """Whether ``cell`` is a number with either decimal mark."""
    return parse_number(cell) is not None or parse_number(cell, ",") is not None


def is_missing(cell: str) -> bool:
    """Whether ``cell`` is empty, or is one of the usual words for that."""
    return cell.lower() in _MISSING


def fold(text: str) -> str:
    """``text`` without the differences of case, spacing and Unicode form that do not make it another word."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def not_a_number(cell: object) -> str:
    """What is wrong with ``cell``, for a message."""
    return "the cell is empty" if cell == "" else f"{str(cell)[:40]!r} is not a number"
