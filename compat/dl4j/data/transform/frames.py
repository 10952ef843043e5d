"""A table on its way through a `TransformProcess`. A schema is what the steps make of one with no rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, Self, TypeVar

from compat.common.errors import ConversionError
from compat.dl4j.data.transform.cells import PACKAGE, Cell, DataVecRecord
from compat.dl4j.data.transform.schema import ColumnMetaData, index_of

Kind = TypeVar("Kind", bound=ColumnMetaData)
Result = TypeVar("Result")


class CellError(ValueError):
    """A step cannot take a cell of the data."""


@dataclass(frozen=True)
class Absent:
    """In place of cells that would come from a raw ``column`` which the data lacks, as it may lack its labels."""

    column: str


class Column(NamedTuple):
    """A description, with a cell for each row."""

    meta: ColumnMetaData
    cells: Sequence[Cell] | Absent


@dataclass(frozen=True)
class Frame:
    """``columns``, of the raw ``rows`` that are left. ``place`` says what messages call a raw row."""

    columns: list[Column]
    rows: Sequence[int] = ()
    place: Callable[[int], str] = "row {}".format

    @property
    def names(self) -> list[str]:
        """Those of the columns."""
        return [column.meta.name for column in self.columns]

    def __getitem__(self, name: str) -> Column:
        return self.columns[index_of(name, self.names)]

    def meta(self, name: str, kind: type[Kind]) -> Kind:
        """The description of a column that must be of this ``kind``."""
        if not isinstance(meta := self[name].meta, kind) or type(meta) is not kind:
            wanted = kind.__name__.removesuffix("MetaData")
            raise ConversionError(f"the column {name!r} is of the type {self[name].meta.getColumnType()}, not {wanted}")
        return meta

    def map(self, function: Callable[..., Result], *names: str) -> list[Result] | Absent:
        """``function`` of each row's cells in the columns ``names``."""
        sources, results = [], []
        for name in names:
            if isinstance(cells := self[name].cells, Absent):
                return cells
            sources.append(cells)
        for row, *given in zip(self.rows, *sources, strict=True):
            try:
                results.append(function(*given))
            except (ValueError, ArithmeticError) as error:
                raise CellError(f"{self.place(row)}, column {' or '.join(map(repr, names))}: {error}") from error
        return results

    def spread(
        self, function: Callable[..., Sequence[Cell]], name: str, metas: Sequence[ColumnMetaData]
    ) -> list[Column]:
        """The columns ``metas``, whose cells ``function`` makes together from one of the column ``name``."""
        rows = self.map(function, name)
        return [
            Column(meta, rows if isinstance(rows, Absent) else [row[index] for row in rows])
            for index, meta in enumerate(metas)
        ]

    def with_columns(self, columns: Sequence[Column]) -> Self:
        """The same rows, of other columns."""
        return replace(self, columns=list(columns))

    def replacing(self, name: str, *columns: Column) -> Self:
        """With ``columns`` where the column ``name`` is."""
        index = index_of(name, self.names)
        return self.with_columns([*self.columns[:index], *columns, *self.columns[index + 1 :]])

    def keeping(self, kept: Sequence[bool]) -> Self:
        """With only some of the rows."""
        columns = [
            Column(meta, cells if isinstance(cells, Absent) else list(compress(cells, kept)))
            for meta, cells in self.columns
        ]
        return replace(self, columns=columns, rows=list(compress(self.rows, kept)))


class Transform(DataVecRecord, family="transform", package=f"{PACKAGE}.transform"):
    """A step that changes columns."""

    def apply(self, frame: Frame) -> Frame:
        """The table after this step."""
        raise NotImplementedError


class ColumnTransform(Transform, abstract=True):
    """A step that changes each cell of one column."""

    columnName: str

    def describe(self, frame: Frame) -> ColumnMetaData:
        """What the column becomes."""
        return frame[self.columnName].meta

    def change(self, cell: Cell) -> Cell:
        """What a cell becomes."""
        return cell

    def apply(self, frame: Frame) -> Frame:
        return frame.replacing(self.columnName, Column(self.describe(frame), frame.map(self.change, self.columnName)))
