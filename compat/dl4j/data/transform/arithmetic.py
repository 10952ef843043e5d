"""The steps on numbers. They compute in Java's types: whole numbers wrap round, and divide towards zero."""

from collections.abc import Callable
from enum import auto
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from compat.common.errors import ConversionError
from compat.dl4j.data.transform.cells import PACKAGE, Cell, to_double, to_text
from compat.dl4j.data.transform.frames import Column, ColumnTransform, Frame, Transform
from compat.dl4j.data.transform.schema import (
    ColumnMetaData,
    DoubleMetaData,
    FloatMetaData,
    IntegerMetaData,
    LongMetaData,
    NumberMetaData,
    StringMetaData,
)
from compat.dl4j.schema.javalike import JavaEnum

_INTEGER, _LONG = f"{PACKAGE}.transform.integer", f"{PACKAGE}.transform.longtransform"
_DOUBLE, _FLOAT = f"{PACKAGE}.transform.doubletransform", f"{PACKAGE}.transform.floattransform"


class MathOp(JavaEnum):
    """An operation on two numbers."""

    Add = auto()
    Subtract = auto()
    Multiply = auto()
    Divide = auto()
    Modulus = auto()
    ReverseSubtract = auto()
    ReverseDivide = auto()
    ScalarMin = auto()
    ScalarMax = auto()


class MathFunction(JavaEnum):
    """A function of one number."""

    ABS = auto()
    ACOS = auto()
    ASIN = auto()
    ATAN = auto()
    CEIL = auto()
    COS = auto()
    COSH = auto()
    EXP = auto()
    FLOOR = auto()
    LOG = auto()
    LOG10 = auto()
    SIGNUM = auto()
    SIN = auto()
    SINH = auto()
    SQRT = auto()
    TAN = auto()
    TANH = auto()


def _quotient(a: Any, b: Any) -> Any:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1) if isinstance(a, int) else np.divide(a, b)


_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "Add": lambda a, b: a + b,
    "Subtract": lambda a, b: a - b,
    "Multiply": lambda a, b: a * b,
    "Divide": _quotient,
    "Modulus": lambda a, b: a - b * _quotient(a, b) if isinstance(a, int) else np.fmod(a, b),
    "ReverseSubtract": lambda a, b: b - a,
    "ReverseDivide": lambda a, b: _quotient(b, a),
    "ScalarMin": lambda a, b: min(a, b),
    "ScalarMax": lambda a, b: max(a, b),
}


def compute(operation: MathOp, kind: type[NumberMetaData], first: Cell, second: Cell) -> Any:
    """The ``operation`` on two cells, in the type of the columns of that ``kind``."""
    return kind.read(_OPERATIONS[operation](kind.read(first), kind.read(second)))


class NumberTransform(ColumnTransform, abstract=True):
    """Converts a column to the ``kind``."""

    signatures: ClassVar[tuple[str, ...]] = ("columnName",)
    kind: ClassVar[type[NumberMetaData]] = DoubleMetaData

    def describe(self, frame: Frame) -> ColumnMetaData:
        return self.kind(self.columnName)

    def change(self, cell: Cell) -> Any:
        return self.kind.read(cell)


class ConvertToInteger(NumberTransform, package=_INTEGER):
    kind = IntegerMetaData


class ConvertToDouble(NumberTransform, package=_DOUBLE):
    pass


class ConvertToFloat(NumberTransform, package=_FLOAT):
    kind = FloatMetaData


class MathOpTransform(NumberTransform, abstract=True):
    """Combines a column with a ``scalar``, and its limits likewise."""

    mathOp: MathOp
    scalar: float
    signatures = ("columnName mathOp scalar",)

    def describe(self, frame: Frame) -> ColumnMetaData:
        meta = frame.meta(self.columnName, self.kind)
        try:
            limits = [None if end is None else self.change(end) for end in (meta.minAllowedValue, meta.maxAllowedValue)]
        except ZeroDivisionError:
            raise ConversionError("it divides by 0 at a limit of the column") from None
        known = [end for end in limits if end is not None and end == end]
        spelt = [to_text(end) if end in known else None for end in (sorted(known) if len(known) == 2 else limits)]
        return self.kind(self.columnName, *spelt)  # as text, a limit may be infinite

    def change(self, cell: Cell) -> Any:
        return compute(self.mathOp, self.kind, cell, self.scalar)


class IntegerMathOpTransform(MathOpTransform, package=_INTEGER):
    scalar: int
    kind = IntegerMetaData


class LongMathOpTransform(MathOpTransform, package=_LONG):
    scalar: int
    kind = LongMetaData


class DoubleMathOpTransform(MathOpTransform, package=_DOUBLE):
    pass


class FloatMathOpTransform(MathOpTransform, package=_FLOAT):
    kind = FloatMetaData


class ColumnsMathOpTransform(Transform, abstract=True):
    """Adds a last column that combines some others."""

    newColumnName: str
    mathOp: MathOp
    columns: tuple[str, ...]
    signatures = ("newColumnName mathOp *columns",)
    kind: ClassVar[type[NumberMetaData]] = DoubleMetaData

    def apply(self, frame: Frame) -> Frame:
        most = {"Add": len(self.columns), "Multiply": len(self.columns), "Subtract": 2, "Divide": 2, "Modulus": 2}
        if not 2 <= len(self.columns) <= most.get(self.mathOp, 0):
            raise ConversionError(f"{self.mathOp} cannot combine {len(self.columns)} columns")
        cells = frame.map(lambda *row: reduce(lambda a, b: compute(self.mathOp, self.kind, a, b), row), *self.columns)
        return frame.with_columns([*frame.columns, Column(self.kind(self.newColumnName), cells)])


class IntegerColumnsMathOpTransform(ColumnsMathOpTransform, package=_INTEGER):
    kind = IntegerMetaData


class LongColumnsMathOpTransform(ColumnsMathOpTransform, package=_LONG):
    kind = LongMetaData


class DoubleColumnsMathOpTransform(ColumnsMathOpTransform, package=_DOUBLE):
    pass


class FloatColumnsMathOpTransform(ColumnsMathOpTransform, package=_FLOAT):
    kind = FloatMetaData


class FormulaTransform(NumberTransform, abstract=True, package=_DOUBLE):
    """Applies a formula, in doubles. A column that is of its ``kind`` already keeps its limits, as in DataVec."""

    def formula(self, x: np.float64) -> Any:
        """The new value."""
        raise NotImplementedError

    def describe(self, frame: Frame) -> ColumnMetaData:
        meta = frame[self.columnName].meta
        return meta if type(meta) is self.kind else super().describe(frame)

    def change(self, cell: Cell) -> Any:
        return self.kind.read(self.formula(np.float64(self.kind.read(cell))))


class DoubleMathFunctionTransform(FormulaTransform):
    mathFunction: MathFunction
    signatures = ("columnName mathFunction",)

    def formula(self, x: np.float64) -> Any:
        return getattr(np, self.mathFunction.lower().replace("signum", "sign"))(x)


class FloatMathFunctionTransform(DoubleMathFunctionTransform, package=_FLOAT):
    kind = FloatMetaData


class MinMaxNormalizer(FormulaTransform):
    min: float
    max: float
    newMin: float = 0.0
    newMax: float = 1.0
    signatures = ("columnName min max", "columnName min max newMin newMax")

    def describe(self, frame: Frame) -> ColumnMetaData:
        return DoubleMetaData(self.columnName, self.newMin, self.newMax)

    def formula(self, x: np.float64) -> Any:
        ratio = np.divide(self.newMax - self.newMin, self.max - self.min)
        return 0.0 if np.isnan(x) else ratio * (x - self.min) + self.newMin


class StandardizeNormalizer(FormulaTransform):
    mean: float
    stdev: float
    signatures = ("columnName mean stdev",)

    def formula(self, x: np.float64) -> Any:
        return (x - self.mean) / self.stdev


class SubtractMeanNormalizer(FormulaTransform):
    mean: float
    signatures = ("columnName mean",)

    def formula(self, x: np.float64) -> Any:
        return x - self.mean


class Log2Normalizer(FormulaTransform):
    columnMean: float
    columnMin: float
    scalingFactor: float
    signatures = ("columnName columnMean columnMin scalingFactor",)

    def describe(self, frame: Frame) -> ColumnMetaData:
        return DoubleMetaData(self.columnName, 0.0, None)

    def formula(self, x: np.float64) -> Any:
        share = (x - self.columnMin) / (self.columnMean - self.columnMin)
        return 0.0 if np.isnan(x) else self.scalingFactor * np.log2(share + 1)


class ReplaceEmptyIntegerWithValueTransform(ColumnTransform, package=_INTEGER):
    value: int
    signatures = ("columnName value",)

    def change(self, cell: Cell) -> Cell:
        return cell if to_text(cell) else self.value


class ReplaceInvalidWithIntegerTransform(Transform, package=_INTEGER):
    columnName: str
    value: int
    signatures = ("columnName value",)

    def apply(self, frame: Frame) -> Frame:
        meta = frame[self.columnName].meta
        cells = frame.map(lambda cell: cell if meta.isValid(cell) else self.value, self.columnName)
        return frame.replacing(self.columnName, Column(meta, cells))


class ParseDoubleTransform(Transform, package=f"{PACKAGE}.transform.parse"):
    """Reads the text of every column as a number."""

    def apply(self, frame: Frame) -> Frame:
        def parsed(meta: ColumnMetaData) -> Column:
            cells = frame.map(lambda cell: to_double(cell) if isinstance(cell, str) else cell, meta.name)
            return Column(DoubleMetaData(meta.name) if isinstance(meta, StringMetaData) else meta, cells)

        return frame.with_columns([parsed(column.meta) for column in frame.columns])
