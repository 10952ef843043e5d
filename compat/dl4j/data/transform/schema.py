"""DataVec's `Schema`: the names and types of a table's columns, and the values that they allow."""

import json
import math
from collections.abc import Callable
from enum import auto
from typing import Any, ClassVar, Self

from compat.common.errors import ConversionError
from compat.dl4j.data.transform.cells import (
    PACKAGE,
    Cell,
    DataVecRecord,
    java_pattern,
    to_double,
    to_float,
    to_int,
    to_long,
    to_text,
)
from compat.dl4j.schema.dialects import parse, to_yaml
from compat.dl4j.schema.javalike import JavaEnum, JavaList
from compat.dl4j.schema.records import option
from functional.data.labels import listed


class ColumnType(JavaEnum):
    """What a column holds."""

    String = auto()
    Integer = auto()
    Long = auto()
    Double = auto()
    Float = auto()
    Categorical = auto()
    Time = auto()
    Boolean = auto()
    NDArray = auto()


class ColumnMetaData(DataVecRecord, family="column", package=f"{PACKAGE}.metadata"):
    """The description of one column."""

    name: str
    signatures: ClassVar[tuple[str, ...]] = ("name",)

    def getColumnType(self) -> ColumnType:
        """Its type."""
        return ColumnType.valueOf(type(self).__name__.removesuffix("MetaData"))

    def isValid(self, cell: Cell) -> bool:
        """Whether the column allows ``cell``."""
        return True

    def renamed(self, name: str) -> Self:
        """A copy with another name."""
        copy = self.clone()
        copy.name = name
        return copy


class StringMetaData(ColumnMetaData, wrapper="String"):
    regex: str | None
    minLength: int | None
    maxLength: int | None
    signatures = ("name", "name regex minLength maxLength")

    def isValid(self, cell: Cell) -> bool:
        text = to_text(cell)
        matches = self.regex is None or java_pattern(self.regex).fullmatch(text) is not None
        return matches and _within(len(text.encode("utf-16-le", "replace")) // 2, self.minLength, self.maxLength)


class CategoricalMetaData(ColumnMetaData, wrapper="Categorical"):
    stateNames: list[str]
    signatures = ("name *stateNames",)

    def isValid(self, cell: Cell) -> bool:
        return to_text(cell) in self.stateNames


class BooleanMetaData(ColumnMetaData, wrapper="Boloean"):  # so spelt in old files
    pass


class NDArrayMetaData(ColumnMetaData, wrapper="NDArray"):
    shape: tuple[int, ...]
    signatures = ("name *shape",)


class NumberMetaData(ColumnMetaData, abstract=True):
    """A column of numbers, which ``read`` makes of its cells."""

    minAllowedValue: float | None
    maxAllowedValue: float | None
    signatures: ClassVar[tuple[str, ...]] = ("name", "name minAllowedValue maxAllowedValue")
    read: ClassVar[Callable[[Cell], Any]]

    def isValid(self, cell: Cell) -> bool:
        try:
            return _within(type(self).read(to_text(cell)), self.minAllowedValue, self.maxAllowedValue)
        except ValueError:
            return False


class IntegerMetaData(NumberMetaData, wrapper="Integer"):
    minAllowedValue: int | None
    maxAllowedValue: int | None
    read = to_int


class LongMetaData(NumberMetaData, wrapper="Long"):
    minAllowedValue: int | None
    maxAllowedValue: int | None
    read = to_long


class TimeMetaData(NumberMetaData, wrapper="Time"):
    timeZone: str = "UTC"
    minAllowedValue: int | None = option(key="minValidTime")
    maxAllowedValue: int | None = option(key="maxValidTime")
    signatures = ("name", "name timeZone", "name timeZone minValidTime maxValidTime")
    read = to_long


class DoubleMetaData(NumberMetaData, wrapper="Double"):
    """As in DataVec, NaN is valid whatever ``allowNaN`` says, and so is an infinity that no limit rules out."""

    allowNaN: bool = False
    allowInfinite: bool = False
    signatures = (*NumberMetaData.signatures, "name minAllowedValue maxAllowedValue allowNaN allowInfinite")
    read: ClassVar[Callable[[Cell], Any]] = to_double

    def isValid(self, cell: Cell) -> bool:
        try:
            number = type(self).read(cell)
        except ValueError:
            return False
        is_allowed = self.allowInfinite and math.isinf(number)
        return is_allowed or _within(number, self.minAllowedValue, self.maxAllowedValue)


class FloatMetaData(DoubleMetaData, wrapper="Float"):
    read = to_float


class Serialized(DataVecRecord):
    """A record that is a file of its own."""

    @classmethod
    def fromJson(cls, text: str) -> Self:
        """From JSON or YAML of any release."""
        return cls.from_json(parse(text))

    fromYaml = fromJson

    def toJson(self) -> str:
        """JSON that DL4J 1.0.0-M2.1 reads."""
        return json.dumps(self.to_json(), indent=2)

    def toYaml(self) -> str:
        """YAML, likewise."""
        return to_yaml(self.to_json())


class _SchemaBuilder:
    """Has ``addColumnDouble(name, ...)`` and ``addColumnsDouble(*names)`` or ``("x%d", first, last, ...)``.

    Likewise for each other `ColumnType`; what follows the name goes to its `ColumnMetaData`.
    """

    def __init__(self) -> None:
        self._columns: list[ColumnMetaData] = []

    def addColumn(self, column: ColumnMetaData) -> Self:
        """Add one column."""
        self._columns.append(column)
        return self

    def build(self) -> "Schema":
        """The schema."""
        return Schema(self._columns)

    def __dir__(self) -> list[str]:
        return ["addColumn", "build", *(f"addColumn{many}{kind}" for kind in ColumnType for many in ("", "s"))]

    def __getattr__(self, name: str) -> Callable[..., "_SchemaBuilder"]:
        if name not in dir(self):
            raise AttributeError(f"Schema.Builder has no method {name!r}")
        kind = ColumnMetaData.member(f"{name.removeprefix('addColumn').removeprefix('s')}MetaData")

        def add(*arguments: Any) -> "_SchemaBuilder":
            match arguments:
                case _ if not name.startswith("addColumns"):
                    self._columns.append(kind(*arguments))
                case (str(pattern), int(first), int(last), *limits):
                    self._columns += [kind(pattern % number, *limits) for number in range(first, last + 1)]
                case ([*names],) | (*names,):
                    self._columns += map(kind, names)
            return self

        return add


class Schema(Serialized, family="schema", package=f"{PACKAGE}.schema"):
    """The columns of a table.

    >>> Schema.Builder().addColumnsDouble("x%d", 1, 2).addColumnCategorical("y", "no", "yes").build().getColumnNames()
    ['x1', 'x2', 'y']
    """

    columns: list[ColumnMetaData] = option(None, "columnMetaData")
    signatures = ("*columns",)
    Builder: ClassVar[type[_SchemaBuilder]] = _SchemaBuilder

    def numColumns(self) -> int:
        """How many there are."""
        return len(self.columns)

    def getColumnNames(self) -> JavaList[str]:
        """Their names."""
        return JavaList(column.name for column in self.columns)

    def getColumnTypes(self) -> JavaList[ColumnType]:
        """Their types."""
        return JavaList(column.getColumnType() for column in self.columns)

    def hasColumn(self, name: str) -> bool:
        """Whether one is called ``name``."""
        return name in self.getColumnNames()

    def getIndexOfColumn(self, name: str) -> int:
        """The place of a column, from 0."""
        return index_of(name, self.getColumnNames())

    def getMetaData(self, column: int | str) -> ColumnMetaData:
        """The column with this index or name."""
        return self.columns[self.getIndexOfColumn(column) if isinstance(column, str) else column]

    def getName(self, column: int) -> str:
        """The name of a column."""
        return self.columns[column].name

    def getType(self, column: int | str) -> ColumnType:
        """The type of a column."""
        return self.getMetaData(column).getColumnType()


Schema.members["schema"] = Schema


class SequenceSchema(Schema):
    """The columns of each step of a sequence."""

    minSequenceLength: int | None
    maxSequenceLength: int | None

    class Builder(_SchemaBuilder):
        """As `Schema.Builder`."""

        def minSequenceLength(self, length: int) -> Self:
            """Accepted; as in DataVec, no step looks at it."""
            return self

        maxSequenceLength = minSequenceLength

        def build(self) -> "SequenceSchema":
            return SequenceSchema(self._columns)


def index_of(name: str, names: list[str]) -> int:
    """The place of the column ``name``."""
    if name not in names:
        raise ConversionError(f"there is no column {name!r} among {listed(names, 20)}")
    return names.index(name)


def _within(number: float, low: float | None, high: float | None) -> bool:
    return not ((low is not None and number < low) or (high is not None and number > high))
