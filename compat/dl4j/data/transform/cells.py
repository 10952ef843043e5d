"""A table's cells as Java converts them, and DataVec's ``Writable``s, which are the constants of a step.

A cell is a plain value: text, an ``int``, a ``float`` (Java's double), a ``float32``, a truth, an array or ``None``.
"""

import base64
import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, get_args

import numpy as np

from compat.common.errors import ConversionError, warn
from compat.dl4j.schema.records import Record, UnknownClassError
from functional.data.cells import not_a_number

if TYPE_CHECKING:
    import regex

Cell: TypeAlias = str | int | float | np.float32 | np.ndarray | None

PACKAGE = "org.datavec.api.transform"
JAVA_BLANKS = "".join(map(chr, range(33)))
"""What ``String.trim`` removes."""

_WHOLE = re.compile(r"[-+]?\d{1,40}")
_DECIMAL = re.compile(r"([-+]?(?:NaN|Infinity|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?))[dDfF]?")
_POSIX = {"Lower": "a-z", "Upper": "A-Z", "Alpha": "a-zA-Z", "Digit": "0-9", "Alnum": "a-zA-Z0-9", "Blank": r" \t"}
_POSIX |= {"Punct": r"!-/:-@\[-`{-~", "Graph": "!-~", "Print": " -~", "XDigit": "0-9a-fA-F", "Space": r" \t-\r"}
_ASCII_CLASSES = {"d": "0-9", "w": "a-zA-Z_0-9", "s": _POSIX["Space"], "h": r"\p{Zs}\t"}
_ASCII_CLASSES |= {f"p{{{name.lower()}}}": members for name, members in _POSIX.items()}


def to_text(cell: Cell) -> str:
    """Java's ``toString``.

    >>> to_text(12345678.9), to_text(np.float32(0.1)), to_text(True)
    ('1.23456789E7', '0.1', 'true')
    """
    if not isinstance(cell, float | np.float32):
        return "NullWritable" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)
    if not math.isfinite(cell):
        return "NaN" if math.isnan(cell) else "Infinity" if cell > 0 else "-Infinity"
    is_plain = cell == 0 or 1e-3 <= abs(float(cell)) < 1e7
    digits, _, exponent = format(Decimal(str(cell)).normalize(), "f" if is_plain else "E").partition("E")
    return digits + ("" if "." in digits else ".0") + (exponent and f"E{int(exponent)}")


def to_double(cell: Cell) -> float:
    """Java's ``toDouble``."""
    if isinstance(cell, int | float | np.float32):
        return float(cell)
    if isinstance(cell, str) and (match := _DECIMAL.fullmatch(cell.strip(JAVA_BLANKS))):
        return float(match[1])
    if isinstance(cell, str) and re.fullmatch("0x[0-9a-fA-F]{1,15}", cell):
        return float(int(cell, 16))
    raise ValueError(not_a_number(cell))


def to_float(cell: Cell) -> np.float32:
    """Java's ``toFloat``."""
    return np.float32(to_double(cell))


def to_long(cell: Cell, bits: int = 64) -> int:
    """Java's ``toLong``: text must be whole, a fraction is cut, and a larger whole number wraps round."""
    limit = 1 << bits - 1
    if isinstance(cell, int):
        return (cell + limit) % (2 * limit) - limit
    if isinstance(cell, float | np.float32):
        return 0 if math.isnan(cell) else int(min(max(float(cell), -limit), limit - 1))
    if isinstance(cell, str) and _WHOLE.fullmatch(cell) and -limit <= int(cell) < limit:
        return int(cell)
    raise ValueError("the cell is empty" if cell == "" else f"{str(cell)[:40]!r} is not a whole number of {bits} bits")


def to_int(cell: Cell) -> int:
    """Java's ``toInt``."""
    return to_long(cell, 32)


@cache
def java_pattern(pattern: str) -> "regex.Pattern[str]":
    """Java's regular expression, whose classes such as ``\\w`` hold ASCII alone."""
    import regex

    def translated(escape: re.Match[str]) -> str:
        if escape[1] is not None:
            return regex.escape(escape[1])
        members = None if "(?U" in pattern else _ASCII_CLASSES.get(escape[2].lower())
        return f"[{'^' * escape[2][0].isupper()}{members}]" if members else escape[0]

    try:
        spelt = re.sub(r"(?s)\\Q(.*?)(?:\\E|$)|\\([pP]\{\w+\}|.)", translated, pattern).replace("(?U)", "")
        return regex.compile(spelt, regex.VERSION1)
    except regex.error as error:
        raise ConversionError(f"the regular expression {pattern!r} cannot be read: {error}") from error


def replace_all(text: str, pattern: str, replacement: str) -> str:
    """Java's ``replaceAll``, where ``$1`` is a group.

    >>> replace_all("ab é", r"(\\w)(\\w)", "$2$1")
    'ba é'
    """

    def expanded(match: "regex.Match[str]") -> str:
        def piece(found: re.Match[str]) -> str:
            try:
                return found[1] or match[found[3] or int(found[2])] or ""
            except IndexError:
                raise ValueError(f"{pattern!r} has no group {found[0]}") from None

        return re.sub(r"(?s)\\(.)|\$(?:(\d)|\{(\w+)\})", piece, replacement)

    return java_pattern(pattern).sub(expanded, text)


def split(text: str, pattern: str) -> list[str]:
    """Java's ``split``, which leaves out groups, and empty pieces at the end."""
    cuts = [cut for match in java_pattern(pattern).finditer(text) if match.end() for cut in match.span()]
    pieces = [text[start:stop] for start, stop in zip([0, *cuts[1::2]], [*cuts[::2], len(text)], strict=True)]
    while pieces and not pieces[-1]:
        pieces.pop()
    return pieces


class DataVecRecord(Record):
    """A record of DataVec's JSON, where a field without a default is required, and "NaN" may be text."""

    ignored: ClassVar[tuple[str, ...]] = (
        "inputschema",
        "columnnumber",
        "columnidx",
        "leftovercolumns",
        "sequencemode",
        "inputtimezone",
    )

    @classmethod
    def member(cls, name: str) -> type[Self]:
        try:
            return super().member(name)
        except UnknownClassError:
            raise ConversionError(f"DataVec's {name.rpartition('.')[2]} is not supported") from None

    def read_fields(self, data: dict[str, Any]) -> None:
        for key, value in data.items():
            if value is not None and (field := self.field_named(str(key))):
                setattr(self, field.name, value)
            elif value and str(key).lower() not in self.ignored:
                warn(f"{type(self).__name__} has no setting {key!r}; its value is ignored")
        for name, field in self.fields.items():
            if getattr(self, name) is None and type(None) not in get_args(field.type):
                raise ConversionError(f"{type(self).__name__} lacks its {name}")


class Writable(DataVecRecord, family="writable", package="org.datavec.api.writable"):
    """A constant of a step. Wherever one is expected, a plain value will do."""

    signatures: ClassVar[tuple[str, ...]] = ("value",)
    read: ClassVar[Callable[[Cell], Cell]]

    @property
    def cell(self) -> Cell:
        """The plain value."""
        return type(self).read(self.value)

    @classmethod
    def coerce(cls, value: Any) -> Self:
        plain = {str: Text, bool: BooleanWritable, int: LongWritable, float: DoubleWritable}.get(type(value))
        return super().coerce(plain(value) if plain else value)


class IntWritable(Writable):
    value: int
    read = to_int


class LongWritable(Writable):
    value: int
    read = to_long


class DoubleWritable(Writable):
    value: Any  # NaN too, which a field of numbers refuses
    read = to_double


class FloatWritable(Writable):
    value: Any
    read = to_float


class BooleanWritable(Writable):
    value: bool
    read = bool


class NullWritable(Writable):
    INSTANCE: ClassVar["NullWritable"]
    signatures = ()
    cell = None


NullWritable.INSTANCE = NullWritable()


class Text(Writable):
    value: str = ""
    read = str

    def read_fields(self, data: dict[str, Any]) -> None:
        stored = data.get("bytes", b"")  # YAML has bytes of its own
        try:
            self.value = (base64.b64decode(stored) if isinstance(stored, str) else stored)[: data["length"]].decode()
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ConversionError("a Text needs its bytes, in base 64, and their length") from error

    def to_json(self) -> dict[str, Any]:
        encoded = self.value.encode()
        return {"@class": self.java_name, "bytes": base64.b64encode(encoded).decode(), "length": len(encoded)}
