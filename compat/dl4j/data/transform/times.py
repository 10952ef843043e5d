"""The steps on times."""

import re
from contextlib import suppress
from datetime import datetime
from enum import Enum
from fractions import Fraction
from typing import Self

from compat.common.errors import ConversionError
from compat.dl4j.data.transform import joda
from compat.dl4j.data.transform.arithmetic import MathOp, compute
from compat.dl4j.data.transform.cells import JAVA_BLANKS, PACKAGE, Cell, DataVecRecord, to_long, to_text
from compat.dl4j.data.transform.frames import Column, ColumnTransform, Frame, Transform
from compat.dl4j.data.transform.joda import DateTimeFieldType
from compat.dl4j.data.transform.schema import ColumnMetaData, ColumnType, IntegerMetaData, StringMetaData, TimeMetaData

_TIME = f"{PACKAGE}.transform.time"
_GUESSES = [
    *(f"{day}{clock}" for day in ("y-M-d", "M/d/y") for clock in ("'T'H:m:s", "'T'H:m:s'Z'", "'T'H:m:sZ", " H:m:s")),
    *("y-M-d", "y:M:d H:m:s", "yyyyMMdd", "M/d/y H:m"),
]
"""What DataVec tries when it has no pattern. As there, a closing Z is a mere letter."""


class TimeUnit(Enum):
    """Java's units of time, in seconds."""

    NANOSECONDS = 1e-9
    MICROSECONDS = 1e-6
    MILLISECONDS = 1e-3
    SECONDS = 1
    MINUTES = 60
    HOURS = 3600
    DAYS = 86400


class StringToTimeTransform(ColumnTransform, package=_TIME):
    """Reads text by a Joda pattern. A ``datetime`` is taken as it is, in ``timeZone`` unless it has its own."""

    timeFormat: str | None
    timeZone: str
    locale: str | None
    minValidTime: int | None
    maxValidTime: int | None
    signatures = (
        "columnName timeZone",
        "columnName timeFormat timeZone",
        "columnName timeFormat timeZone locale",
        "columnName timeFormat timeZone locale minValidTime maxValidTime",
    )

    def describe(self, frame: Frame) -> ColumnMetaData:
        joda.zone_named(self.timeZone)
        if joda.has_words(self.timeFormat or "") and (self.locale or "en").partition("_")[0] != "en":
            raise ConversionError(f"the names in {self.timeFormat!r} can be read in English only, not {self.locale}")
        return TimeMetaData(self.columnName, self.timeZone, self.minValidTime, self.maxValidTime)

    def change(self, cell: Cell | datetime) -> Cell:
        if isinstance(cell, datetime):
            return joda.millis_of(cell, self.timeZone)
        text = to_text(cell).strip(JAVA_BLANKS).replace("'T'", "T", 1)
        if self.timeFormat is not None:
            return joda.parse_time(text, self.timeFormat, self.timeZone)
        for pattern in _GUESSES:
            with suppress(ValueError):
                return joda.parse_time(re.sub(r"\.[0-9]+", "", text), pattern, self.timeZone)
        raise ValueError(f"{text[:40]!r} is not a time in a form that DataVec knows; give the transform a pattern")


class TimeMathOpTransform(ColumnTransform, package=_TIME):
    mathOp: MathOp
    timeQuantity: int
    timeUnit: str
    signatures = ("columnName mathOp timeQuantity timeUnit",)

    def take_arguments(self, signatures: tuple[str, ...], arguments: tuple[object, ...]) -> None:
        super().take_arguments(signatures, tuple(x.name if isinstance(x, TimeUnit) else x for x in arguments))

    def describe(self, frame: Frame) -> ColumnMetaData:
        if self.mathOp not in (MathOp.Add, MathOp.Subtract, MathOp.ScalarMin, MathOp.ScalarMax):
            raise ConversionError(f"{self.mathOp} does not apply to times")
        if self.timeUnit not in TimeUnit.__members__:
            raise ConversionError(f"{self.timeUnit!r} is not a TimeUnit")
        return TimeMetaData(self.columnName, frame.meta(self.columnName, TimeMetaData).timeZone)

    def change(self, cell: Cell) -> Cell:
        millis = int(self.timeQuantity * Fraction(str(TimeUnit[self.timeUnit].value)) * 1000)
        return to_long(compute(self.mathOp, TimeMetaData, cell, millis))


class DerivedColumn(DataVecRecord):
    """A field of a time, or its text in a ``format``."""

    columnName: str
    columnType: ColumnType
    format: str | None
    dateTimeZone: str | None
    fieldType: DateTimeFieldType | None

    def derive(self, frame: Frame, source: str) -> Column:
        """This column, from the times in the column ``source``."""
        zone = frame.meta(source, TimeMetaData).timeZone
        if pattern := self.format:
            zone = self.dateTimeZone or zone
            joda.format_time(0, pattern, zone)  # so that a fault shows before there is data
            texts = frame.map(lambda cell: joda.format_time(to_long(cell), pattern, zone), source)
            return Column(StringMetaData(self.columnName), texts)
        if not (field := joda.FIELDS.get(self.fieldType.fieldType if self.fieldType else "")):
            raise ConversionError(f"{self.columnName!r} needs a format, or one of the fields {', '.join(joda.FIELDS)}")
        numbers = frame.map(lambda cell: field(joda.time_at(to_long(cell), zone)), source)
        return Column(IntegerMetaData(self.columnName), numbers)


class DeriveColumnsFromTimeTransform(Transform, package=_TIME):
    """Adds columns such as the hour. Made by its `Builder`."""

    columnName: str
    insertAfter: str
    derivedColumns: list[DerivedColumn] = []

    class Builder:
        """For the times in the column ``columnName``, after which the new ones go."""

        def __init__(self, columnName: str) -> None:
            self._draft = DeriveColumnsFromTimeTransform(columnName=columnName, insertAfter=columnName)

        def insertAfter(self, columnName: str) -> Self:
            """Put the new columns after another."""
            self._draft.insertAfter = columnName
            return self

        def addIntegerDerivedColumn(self, columnName: str, fieldType: DateTimeFieldType) -> Self:
            """A field, in the zone of the time column."""
            return self._add(columnName=columnName, columnType="Integer", fieldType=fieldType)

        def addStringDerivedColumn(self, columnName: str, format: str, timeZone: str) -> Self:
            """The time as text, by a Joda pattern."""
            return self._add(columnName=columnName, columnType="String", format=format, dateTimeZone=timeZone)

        def build(self) -> "DeriveColumnsFromTimeTransform":
            """The transform."""
            return self._draft.clone()

        def _add(self, **fields: object) -> Self:
            self._draft.derivedColumns.append(DerivedColumn(**fields))
            return self

    def apply(self, frame: Frame) -> Frame:
        derived = [column.derive(frame, self.columnName) for column in self.derivedColumns]
        return frame.replacing(self.insertAfter, frame[self.insertAfter], *derived)
