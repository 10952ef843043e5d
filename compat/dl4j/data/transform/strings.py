"""The steps on text."""

from enum import auto
from typing import Any, ClassVar

import numpy as np

from compat.dl4j.data.transform.cells import PACKAGE, Cell, replace_all, split, to_text
from compat.dl4j.data.transform.columns import look_up, paired
from compat.dl4j.data.transform.frames import Column, ColumnTransform, Frame, Transform
from compat.dl4j.data.transform.schema import CategoricalMetaData, ColumnMetaData, NDArrayMetaData, StringMetaData
from compat.dl4j.schema.javalike import JavaEnum

_STRING = f"{PACKAGE}.transform.string"


class StringTransform(ColumnTransform, abstract=True, package=_STRING):
    """Edits the text of each cell."""

    signatures: ClassVar[tuple[str, ...]] = ("columnName",)

    def edit(self, text: str) -> str:
        """The new text."""
        return text

    def describe(self, frame: Frame) -> ColumnMetaData:
        return StringMetaData(self.columnName)

    def change(self, cell: Cell) -> Cell:
        return self.edit(to_text(cell))


class ConvertToString(StringTransform, wrapper="ConvertToStringTransform"):
    pass


class AppendStringColumnTransform(StringTransform):
    toAppend: str
    signatures = ("columnName toAppend",)

    def edit(self, text: str) -> str:
        return text + self.toAppend


class ChangeCaseStringTransform(StringTransform):
    class CaseType(JavaEnum):
        LOWER = auto()
        UPPER = auto()

    caseType: CaseType = CaseType.LOWER
    signatures = ("columnName", "columnName caseType")

    def edit(self, text: str) -> str:
        return text.upper() if self.caseType == self.CaseType.UPPER else text.lower()


class MapAllStringsExceptListTransform(StringTransform):
    newValue: str
    exceptions: tuple[str, ...]
    signatures = ("columnName newValue exceptions",)

    def edit(self, text: str) -> str:
        return text if text in self.exceptions else self.newValue


class RemoveWhiteSpaceTransform(StringTransform):
    def edit(self, text: str) -> str:
        return replace_all(text, r"\s", "")


class ReplaceEmptyStringTransform(StringTransform):
    value: str
    signatures = ("columnName value",)

    def edit(self, text: str) -> str:
        return text or self.value


class StringMapTransform(StringTransform):
    map: dict[str, str]
    signatures = ("columnName map",)

    def edit(self, text: str) -> str:
        return self.map.get(text, text)


class ReplaceStringTransform(StringTransform):
    """``map`` has a replacement for each regular expression; they are applied in order."""

    map: dict[str, str] = {}
    signatures = ("columnName map",)

    def edit(self, text: str) -> str:
        for pattern, replacement in self.map.items():
            text = replace_all(text, pattern, replacement)
        return text


class ConcatenateStringColumns(Transform, package=_STRING):
    newColumnName: str
    delimiter: str
    columnsToConcatenate: tuple[str, ...]
    signatures = ("newColumnName delimiter *columnsToConcatenate",)

    def apply(self, frame: Frame) -> Frame:
        cells = frame.map(lambda *row: self.delimiter.join(map(to_text, row)), *self.columnsToConcatenate)
        return frame.with_columns([*frame.columns, Column(StringMetaData(self.newColumnName), cells)])


class StringListToCategoricalSetTransform(Transform, package=_STRING):
    """A column of "true" or "false" for each token that a cell may list."""

    columnName: str
    newColumnNames: tuple[str, ...]
    categoryTokens: tuple[str, ...]
    delimiter: str
    signatures = ("columnName newColumnNames categoryTokens delimiter",)

    def apply(self, frame: Frame) -> Frame:
        frame.meta(self.columnName, StringMetaData)
        names = dict(paired(self.categoryTokens, self.newColumnNames))

        def listed(cell: Cell) -> list[str]:
            found = {look_up(names, token) for token in split(to_text(cell), self.delimiter)}
            return [to_text(name in found) for name in self.newColumnNames]

        metas = [CategoricalMetaData(name, "true", "false") for name in self.newColumnNames]
        return frame.replacing(self.columnName, *frame.spread(listed, self.columnName, metas))


class StringListToCountsNDArrayTransform(Transform, package=_STRING):
    """One column of arrays, which count each token of the ``vocabulary`` that a cell lists."""

    columnName: str
    newColumnName: str | None
    vocabulary: tuple[str, ...]
    delimiter: str
    binary: bool = False
    ignoreUnknown: bool = False
    signatures = tuple(f"columnName {name} vocabulary delimiter binary ignoreUnknown" for name in ("", "newColumnName"))

    def apply(self, frame: Frame) -> Frame:
        frame.meta(self.columnName, StringMetaData)
        places = {token: place for place, token in enumerate(self.vocabulary)}

        def counted(cell: Cell) -> Any:
            tokens = [word for word in split(to_text(cell), self.delimiter) if word in places or not self.ignoreUnknown]
            counts = np.bincount([look_up(places, token) for token in tokens], minlength=len(self.vocabulary))
            return (counts > 0 if self.binary else counts).astype(np.float32)[None]

        meta = NDArrayMetaData(self._new_name, len(self.vocabulary))
        return frame.replacing(self.columnName, Column(meta, frame.map(counted, self.columnName)))

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"newColumnName": self._new_name}

    @property
    def _new_name(self) -> str:
        return self.newColumnName or f"{self.columnName}[BOW]"
