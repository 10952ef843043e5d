"""The steps that add, remove and move columns, and those on categories."""

from collections.abc import Hashable, Mapping, Sequence
from enum import auto
from typing import Any, TypeVar

from compat.common.errors import ConversionError
from compat.common.limits import enforce
from compat.dl4j.data.transform.cells import PACKAGE, Cell, Writable, to_int, to_text
from compat.dl4j.data.transform.frames import Column, ColumnTransform, Frame, Transform
from compat.dl4j.data.transform.schema import CategoricalMetaData, ColumnMetaData, ColumnType, IntegerMetaData
from compat.dl4j.schema.javalike import JavaEnum
from functional.data.labels import listed

State = TypeVar("State", bound=Hashable)
Value = TypeVar("Value")

_COLUMN, _CATEGORICAL = f"{PACKAGE}.transform.column", f"{PACKAGE}.transform.categorical"


class RemoveColumnsTransform(Transform, package=_COLUMN):
    columnsToRemove: tuple[str, ...]
    signatures = ("*columnsToRemove",)

    def apply(self, frame: Frame) -> Frame:
        for name in self.columnsToRemove:
            frame = frame.replacing(name)
        return frame


class RemoveAllColumnsExceptForTransform(Transform, package=_COLUMN):
    columnsToKeep: tuple[str, ...]
    signatures = ("*columnsToKeep",)

    def apply(self, frame: Frame) -> Frame:
        kept = {frame[name].meta.name for name in self.columnsToKeep}
        return frame.with_columns([column for column in frame.columns if column.meta.name in kept])


class RenameColumnsTransform(Transform, package=_COLUMN):
    oldNames: tuple[str, ...]
    newNames: tuple[str, ...]
    signatures = ("oldNames newNames",)

    def apply(self, frame: Frame) -> Frame:
        renamed = {old: _renamed(frame[old], new) for old, new in paired(self.oldNames, self.newNames)}
        return frame.with_columns([renamed.get(column.meta.name, column) for column in frame.columns])


class ReorderColumnsTransform(Transform, package=_COLUMN):
    newOrder: tuple[str, ...]
    signatures = ("*newOrder",)

    def apply(self, frame: Frame) -> Frame:
        others = [column for column in frame.columns if column.meta.name not in self.newOrder]
        return frame.with_columns([*(frame[name] for name in self.newOrder), *others])


class DuplicateColumnsTransform(Transform, package=_COLUMN):
    """As in DataVec, the new names are given out in the table's order, not in that of ``columnsToDuplicate``."""

    columnsToDuplicate: tuple[str, ...]
    newColumnNames: tuple[str, ...]
    signatures = ("columnsToDuplicate newColumnNames",)

    def apply(self, frame: Frame) -> Frame:
        in_order = RemoveAllColumnsExceptForTransform(self.columnsToDuplicate).apply(frame).names
        for old, new in paired(in_order, self.newColumnNames):
            frame = frame.replacing(old, frame[old], _renamed(frame[old], new))
        return frame


class AddConstantColumnTransform(Transform, package=_COLUMN):
    newColumnName: str
    newColumnType: ColumnType
    fixedValue: Writable
    signatures = ("newColumnName newColumnType fixedValue",)

    def apply(self, frame: Frame) -> Frame:
        meta = ColumnMetaData.member(f"{self.newColumnType}MetaData")(self.newColumnName)
        if self.newColumnType == ColumnType.Boolean:
            meta = CategoricalMetaData(self.newColumnName, "true", "false")
        return frame.with_columns([*frame.columns, Column(meta, [self.fixedValue.cell] * len(frame.rows))])


class CategoricalToIntegerTransform(Transform, package=_CATEGORICAL):
    columnName: str
    signatures = ("columnName",)

    def apply(self, frame: Frame) -> Frame:
        states = frame.meta(self.columnName, CategoricalMetaData).stateNames
        places = {state: place for place, state in enumerate(states)}
        cells = frame.map(lambda cell: look_up(places, to_text(cell)), self.columnName)
        return frame.replacing(self.columnName, Column(IntegerMetaData(self.columnName, 0, len(states) - 1), cells))


class CategoricalToOneHotTransform(Transform, package=_CATEGORICAL):
    columnName: str
    signatures = ("columnName",)

    def apply(self, frame: Frame) -> Frame:
        states = frame.meta(self.columnName, CategoricalMetaData).stateNames
        return _one_hot(CategoricalToIntegerTransform(self.columnName).apply(frame), self.columnName, states)


class IntegerToOneHotTransform(Transform, package=f"{PACKAGE}.transform.integer"):
    columnName: str
    minValue: int
    maxValue: int
    signatures = ("columnName minValue maxValue",)

    def apply(self, frame: Frame) -> Frame:
        meta, states = frame.meta(self.columnName, IntegerMetaData), range(self.minValue, self.maxValue + 1)
        enforce("iterations", states.stop - states.start, "the number of one-hot columns")
        places = {state: place for place, state in enumerate(states)}
        cells = frame.map(lambda cell: look_up(places, to_int(cell)), self.columnName)
        return _one_hot(frame.replacing(self.columnName, Column(meta, cells)), self.columnName, states)


class IntegerToCategoricalTransform(ColumnTransform, package=_CATEGORICAL):
    map: dict[int, str]
    signatures = ("columnName map",)

    def take_arguments(self, signatures: tuple[str, ...], arguments: tuple[Any, ...]) -> None:
        given = (dict(enumerate(value)) if isinstance(value, list | tuple) else value for value in arguments)
        super().take_arguments(signatures, tuple(given))

    def describe(self, frame: Frame) -> ColumnMetaData:
        return CategoricalMetaData(self.columnName, list(self.map.values()))

    def change(self, cell: Cell) -> Cell:
        return look_up(self.map, to_int(cell))


class StringToCategoricalTransform(ColumnTransform, package=_CATEGORICAL):
    stateNames: tuple[str, ...]
    signatures = ("columnName *stateNames",)

    def describe(self, frame: Frame) -> ColumnMetaData:
        return CategoricalMetaData(self.columnName, self.stateNames)


class FirstDigitTransform(Transform, package=_CATEGORICAL):
    class Mode(JavaEnum):
        EXCEPTION_ON_INVALID = auto()
        INCLUDE_OTHER_CATEGORY = auto()

    inputColumn: str
    outputColumn: str
    mode: Mode = Mode.INCLUDE_OTHER_CATEGORY
    signatures = ("inputColumn outputColumn", "inputColumn outputColumn mode")

    def apply(self, frame: Frame) -> Frame:
        digits, other = list("0123456789"), ["Other"] * (self.mode == self.Mode.INCLUDE_OTHER_CATEGORY)

        def first_digit(cell: Cell) -> str:
            if (first := to_text(cell).removeprefix("-")[:1]) not in digits and not other:
                raise ValueError(f"{to_text(cell)[:40]!r} does not start with a digit")
            return first if first in digits else other[0]

        made = Column(CategoricalMetaData(self.outputColumn, digits + other), frame.map(first_digit, self.inputColumn))
        kept = [frame[self.inputColumn]] * (self.inputColumn != self.outputColumn)
        return frame.replacing(self.inputColumn, *kept, made)


def look_up(known: Mapping[State, Value], state: State) -> Value:
    """What ``known`` has for the category ``state``."""
    if state not in known:
        raise ValueError(f"{state!r} is not one of the categories {listed(list(map(repr, known)))}")
    return known[state]


def paired(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
    """Each of ``old`` with its name in ``new``."""
    if len(old) != len(new):
        raise ConversionError(f"there are {len(new)} new names for the {len(old)} in {list(old)}")
    return list(zip(old, new, strict=True))


def _renamed(column: Column, name: str) -> Column:
    return Column(column.meta.renamed(name), column.cells)


def _one_hot(frame: Frame, name: str, states: Sequence[object]) -> Frame:
    """From a column that holds places in ``states``."""
    metas = [IntegerMetaData(f"{name}[{state}]", 0, 1) for state in states]
    spread = frame.spread(lambda place: [0] * place + [1] + [0] * (len(states) - place - 1), name, metas)
    return frame.replacing(name, *spread)
