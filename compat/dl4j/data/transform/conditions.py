"""Conditions on a row, and the steps that drop rows or replace cells by them."""

import math
import operator
from collections.abc import Callable
from enum import auto
from typing import Any, ClassVar, Self

from compat.common.errors import ConversionError
from compat.dl4j.data.transform.cells import (
    PACKAGE,
    Cell,
    DataVecRecord,
    Writable,
    java_pattern,
    to_double,
    to_float,
    to_int,
    to_long,
    to_text,
)
from compat.dl4j.data.transform.frames import Absent, Column, Frame, Transform
from compat.dl4j.data.transform.schema import ColumnMetaData, Schema
from compat.dl4j.schema.javalike import JavaEnum


class ConditionOp(JavaEnum):
    """How a cell is compared with a value, or a set of them."""

    LessThan = auto()
    LessOrEqual = auto()
    GreaterThan = auto()
    GreaterOrEqual = auto()
    Equal = auto()
    NotEqual = auto()
    InSet = auto()
    NotInSet = auto()


_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "LessThan": operator.lt,
    "LessOrEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterOrEqual": operator.ge,
    "Equal": operator.eq,
    "NotEqual": operator.ne,
    "InSet": lambda cell, values: cell in values,
    "NotInSet": lambda cell, values: cell not in values,
}


class Condition(DataVecRecord, family="condition", package=f"{PACKAGE}.condition.column"):
    """Something that may hold of a row."""

    def reads(self) -> list[str]:
        """The columns that it looks at."""
        raise NotImplementedError

    def holds(self, row: dict[str, Cell], metas: dict[str, ColumnMetaData]) -> bool:
        """Whether it holds of these cells, whose columns have these descriptions."""
        raise NotImplementedError

    def evaluate(self, frame: Frame) -> list[bool] | Absent:
        """Whether it holds, for each row."""
        metas = {name: frame[name].meta for name in self.reads()}
        return frame.map(lambda *cells: self.holds(dict(zip(metas, cells, strict=True)), metas), *metas)


class BooleanCondition(Condition, package=f"{PACKAGE}.condition"):
    """Made by ``BooleanCondition.AND(...)``, ``OR``, ``NOT`` and ``XOR``."""

    class Type(JavaEnum):
        AND = auto()
        OR = auto()
        NOT = auto()
        XOR = auto()

    type: Type
    conditions: tuple[Condition, ...]
    signatures = ("type *conditions",)

    @classmethod
    def AND(cls, *conditions: Condition) -> Self:
        return cls("AND", *conditions)

    @classmethod
    def OR(cls, *conditions: Condition) -> Self:
        return cls("OR", *conditions)

    @classmethod
    def NOT(cls, condition: Condition) -> Self:
        return cls("NOT", condition)

    @classmethod
    def XOR(cls, first: Condition, second: Condition) -> Self:
        return cls("XOR", first, second)

    def reads(self) -> list[str]:
        return [name for condition in self.conditions for name in condition.reads()]

    def holds(self, row: dict[str, Cell], metas: dict[str, ColumnMetaData]) -> bool:
        each = (condition.holds(row, metas) for condition in self.conditions)  # lazily: one may guard the next
        if self.type == self.Type.XOR:
            return sum(each) == 1
        return all(each) if self.type == self.Type.AND else any(each) != (self.type == self.Type.NOT)


class ColumnCondition(Condition, abstract=True):
    """A condition on one cell."""

    columnName: str
    signatures: ClassVar[tuple[str, ...]] = ("columnName",)

    def reads(self) -> list[str]:
        return [self.columnName]

    def holds(self, row: dict[str, Cell], metas: dict[str, ColumnMetaData]) -> bool:
        return self.test(row[self.columnName])

    def test(self, cell: Cell) -> bool:
        """Whether it holds of ``cell``."""
        raise NotImplementedError


class Comparison(ColumnCondition, abstract=True):
    """Compares a cell, as ``read`` converts it, with a ``value`` or a ``set``."""

    op: ConditionOp
    value: Any
    set: tuple[Any, ...] | None
    signatures = ("columnName op value", "columnName op set")
    read: ClassVar[Callable[[Cell], Any]]

    def reads(self) -> list[str]:
        if getattr(self, wanted := "set" if self.op.endswith("Set") else "value") is None:
            raise ConversionError(f"{type(self).__name__} needs a {wanted} for {self.op}")
        return super().reads()

    def test(self, cell: Cell) -> bool:
        read = type(self).read
        other = list(map(read, self.set or ())) if self.op.endswith("Set") else read(self.value)
        return bool(_COMPARISONS[self.op](read(cell), other))


class IntegerColumnCondition(Comparison):
    value: int | None
    set: tuple[int, ...] | None
    read = to_int


class LongColumnCondition(IntegerColumnCondition):
    read = to_long


class TimeColumnCondition(LongColumnCondition):
    pass


class DoubleColumnCondition(Comparison):
    value: float | None
    set: tuple[float, ...] | None
    read: ClassVar[Callable[[Cell], Any]] = to_double


class FloatColumnCondition(DoubleColumnCondition):
    read = to_float


class StringColumnCondition(Comparison):
    value: str | None
    set: tuple[str, ...] | None
    read = to_text


class CategoricalColumnCondition(StringColumnCondition):
    pass


class StringRegexColumnCondition(ColumnCondition, package=f"{PACKAGE}.condition.string"):
    regex: str
    signatures = ("columnName regex",)

    def test(self, cell: Cell) -> bool:
        return java_pattern(self.regex).fullmatch(to_text(cell)) is not None


class NaNColumnCondition(ColumnCondition):
    """It holds of an empty cell too, which DataVec refuses: that is how NaN comes from a data frame."""

    def test(self, cell: Cell) -> bool:
        return cell == "" or math.isnan(to_double(cell))


class InfiniteColumnCondition(ColumnCondition):
    def test(self, cell: Cell) -> bool:
        return math.isinf(to_double(cell))


class NullWritableColumnCondition(ColumnCondition):
    def test(self, cell: Cell) -> bool:
        return cell is None


class TrivialColumnCondition(ColumnCondition):
    def test(self, cell: Cell) -> bool:
        return True


class InvalidValueColumnCondition(ColumnCondition):
    def holds(self, row: dict[str, Cell], metas: dict[str, ColumnMetaData]) -> bool:
        return not metas[self.columnName].isValid(row[self.columnName])


class Filter(DataVecRecord, family="filter", package=f"{PACKAGE}.filter"):
    """A step that drops each row of which one of its conditions holds. One on an absent column holds of none."""

    def reasons(self, frame: Frame) -> list[Condition]:
        """The conditions."""
        return []

    def apply(self, frame: Frame) -> Frame:
        """The rows that are left."""
        for condition in self.reasons(frame):
            if not isinstance(found := condition.evaluate(frame), Absent) and any(found):
                frame = frame.keeping([not holds for holds in found])
        return frame


class ConditionFilter(Filter):
    condition: Condition
    signatures = ("condition",)

    def reasons(self, frame: Frame) -> list[Condition]:
        return [self.condition]


class FilterInvalidValues(Filter):
    columnsToFilterIfInvalid: tuple[str, ...] | None
    signatures = ("*columnsToFilterIfInvalid",)
    ignored = ("filteranyinvalid",)

    def reasons(self, frame: Frame) -> list[Condition]:
        return [InvalidValueColumnCondition(name) for name in self.columnsToFilterIfInvalid or frame.names]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"filterAnyInvalid": not self.columnsToFilterIfInvalid}


class InvalidNumColumns(Filter, wrapper="InvalidNumCols"):
    """Drops records of another width than the schema's. `TransformProcess.run` does so before any step."""

    inputSchema: Schema | None
    signatures = ("inputSchema",)


class ConditionalTransform(Transform, abstract=True, package=f"{PACKAGE}.transform.condition"):
    """Takes each cell of a column from one of two sources."""

    columnToReplace: str
    condition: Condition

    def sources(self, frame: Frame) -> tuple[Column | Writable, Column | Writable]:
        """Where the condition holds, and where it does not."""
        raise NotImplementedError

    def apply(self, frame: Frame) -> Frame:
        found = self.condition.evaluate(frame)
        yes, no = (
            source.cells if isinstance(source, Column) else [source.cell] * len(frame.rows)
            for source in self.sources(frame)
        )
        if isinstance(found, Absent) or isinstance(yes, Absent) or isinstance(no, Absent):
            cells: list[Cell] | Absent = next(part for part in (found, yes, no) if isinstance(part, Absent))
        else:
            cells = [first if holds else second for holds, first, second in zip(found, yes, no, strict=True)]
        return frame.replacing(self.columnToReplace, Column(frame[self.columnToReplace].meta, cells))


class ConditionalReplaceValueTransform(ConditionalTransform):
    newValue: Writable
    signatures = ("columnToReplace newValue condition",)

    def sources(self, frame: Frame) -> tuple[Writable, Column]:
        return self.newValue, frame[self.columnToReplace]


class ConditionalReplaceValueTransformWithDefault(ConditionalTransform):
    yesVal: Writable
    noVal: Writable
    signatures = ("columnToReplace yesVal noVal condition",)

    def sources(self, frame: Frame) -> tuple[Writable, Writable]:
        return self.yesVal, self.noVal


class ConditionalCopyValueTransform(ConditionalTransform):
    sourceColumn: str
    signatures = ("columnToReplace sourceColumn condition",)

    def sources(self, frame: Frame) -> tuple[Column, Column]:
        return frame[self.sourceColumn], frame[self.columnToReplace]
