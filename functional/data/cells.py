"""The cells of a text table: how a line is split into them, and how people spell a number."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_BLANKS = " \t\n\u00a0\u202f\u2009\u200b\u3000\ufeff"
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
    """The rows after the first ``skip`` lines, without empty ones. The separator ``" "`` is any run of blanks."""
    lines: Iterable[str] = io.StringIO(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    lines = iter(lines)
    for _ in zip(range(skip), lines, strict=False):
        pass
    reader = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    line = skip + 1
    try:
        for cells in reader:
            if any(cells := [cell.strip(_BLANKS) for cell in cells]):
                yield Row(line, cells)
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"row {line} cannot be read; a quotation mark may be left open ({error})") from error


def parse_number(cell: str, decimal: str = ".") -> float | None:
    """The finite number in ``cell``, whose thousands may be grouped, or ``None``.

    >>> parse_number("1.234,5", ","), parse_number("1,5"), parse_number("NaN")
    (1234.5, None, None)
    """
    if not _NUMBERS[decimal].fullmatch(cell):
        return _TRUTHS.get(cell.lower())
    number = float(cell.translate(_PLAIN_SPELLING[decimal]))
    return number if math.isfinite(number) else None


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
