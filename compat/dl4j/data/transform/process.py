"""DataVec's `TransformProcess`: a schema, and the steps that lead from it to a network's columns."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from compat.common.errors import ConversionError, located
from compat.dl4j.data.transform import arithmetic, columns, conditions, strings, times
from compat.dl4j.data.transform.analysis import normalizer_for
from compat.dl4j.data.transform.cells import Cell, DataVecRecord, DoubleWritable, IntWritable, LongWritable, Writable
from compat.dl4j.data.transform.conditions import Condition, ConditionFilter, Filter, InvalidNumColumns
from compat.dl4j.data.transform.frames import CellError, Column, Frame, Transform
from compat.dl4j.data.transform.schema import Schema, Serialized
from compat.dl4j.schema.javalike import JavaList


def _constant(kind: str, writable: type[Writable]) -> Callable[..., Transform]:
    return lambda name, value: columns.AddConstantColumnTransform(name, kind, writable(value))


_STEPS: dict[str, Callable[..., Transform]] = {
    "removeColumns": columns.RemoveColumnsTransform,
    "removeAllColumnsExceptFor": columns.RemoveAllColumnsExceptForTransform,
    "renameColumn": columns.RenameColumnsTransform,
    "renameColumns": columns.RenameColumnsTransform,
    "reorderColumns": columns.ReorderColumnsTransform,
    "duplicateColumn": columns.DuplicateColumnsTransform,
    "duplicateColumns": columns.DuplicateColumnsTransform,
    "addConstantColumn": columns.AddConstantColumnTransform,
    "addConstantDoubleColumn": _constant("Double", DoubleWritable),
    "addConstantIntegerColumn": _constant("Integer", IntWritable),
    "addConstantLongColumn": _constant("Long", LongWritable),
    "integerToCategorical": columns.IntegerToCategoricalTransform,
    "integerToOneHot": columns.IntegerToOneHotTransform,
    "stringToCategorical": columns.StringToCategoricalTransform,
    "firstDigitTransform": columns.FirstDigitTransform,
    "integerMathOp": arithmetic.IntegerMathOpTransform,
    "longMathOp": arithmetic.LongMathOpTransform,
    "floatMathOp": arithmetic.FloatMathOpTransform,
    "doubleMathOp": arithmetic.DoubleMathOpTransform,
    "integerColumnsMathOp": arithmetic.IntegerColumnsMathOpTransform,
    "longColumnsMathOp": arithmetic.LongColumnsMathOpTransform,
    "floatColumnsMathOp": arithmetic.FloatColumnsMathOpTransform,
    "doubleColumnsMathOp": arithmetic.DoubleColumnsMathOpTransform,
    "floatMathFunction": arithmetic.FloatMathFunctionTransform,
    "doubleMathFunction": arithmetic.DoubleMathFunctionTransform,
    "normalize": normalizer_for,
    "convertToDouble": arithmetic.ConvertToDouble,
    "convertToInteger": arithmetic.ConvertToInteger,
    "convertToString": strings.ConvertToString,
    "stringRemoveWhitespaceTransform": strings.RemoveWhiteSpaceTransform,
    "stringMapTransform": strings.StringMapTransform,
    "appendStringColumnTransform": strings.AppendStringColumnTransform,
    "replaceStringTransform": strings.ReplaceStringTransform,
    "stringToTimeTransform": times.StringToTimeTransform,
    "timeMathOp": times.TimeMathOpTransform,
    "conditionalReplaceValueTransform": conditions.ConditionalReplaceValueTransform,
    "conditionalReplaceValueTransformWithDefault": conditions.ConditionalReplaceValueTransformWithDefault,
    "conditionalCopyValueTransform": conditions.ConditionalCopyValueTransform,
}
"""The builder's methods that add one step, and what they give their arguments to."""


class DataAction(DataVecRecord):
    """One step: a ``transform`` or a ``filter``."""

    transform: Transform | None
    filter: Filter | None

    @property
    def step(self) -> Transform | Filter:
        """Whichever it is."""
        if (step := self.transform or self.filter) is None:
            raise ConversionError("a step is empty")
        return step

    def read_fields(self, data: dict[str, Any]) -> None:
        if others := [key for key, value in data.items() if value is not None and key not in self.fields]:
            raise ConversionError(f"DataVec's {others[0]} is not supported: each row must be transformed on its own")
        super().read_fields(data)


class _ProcessBuilder:
    """Has Java's methods, such as ``removeColumns(*names)`` and ``stringToTimeTransform(name, pattern, zone)``."""

    def __init__(self, initialSchema: Schema) -> None:
        self._schema, self._actions = initialSchema, list[DataAction]()

    def transform(self, transform: Transform) -> Self:
        """Add any transform."""
        self._actions.append(DataAction(transform=transform))
        return self

    def filter(self, test: Filter | Condition) -> Self:
        """Drop the rows of which a condition holds."""
        self._actions.append(DataAction(filter=ConditionFilter(test) if isinstance(test, Condition) else test))
        return self

    def categoricalToOneHot(self, *names: str) -> Self:
        """Replace each of these columns by one for each of its categories."""
        return self._each(columns.CategoricalToOneHotTransform, names)

    def categoricalToInteger(self, *names: str) -> Self:
        """Number the categories of each of these columns."""
        return self._each(columns.CategoricalToIntegerTransform, names)

    def build(self) -> "TransformProcess":
        """The process, whose steps are checked against the schema."""
        process = TransformProcess(self._schema, self._actions)
        process.getFinalSchema()
        return process

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_STEPS]

    def __getattr__(self, name: str) -> Callable[..., Self]:
        if name not in _STEPS:
            raise AttributeError(f"TransformProcess.Builder.{name} is not supported")
        return lambda *arguments: self.transform(_STEPS[name](*arguments))

    def _each(self, kind: type[Transform], names: Sequence[str]) -> Self:
        for name in np.ravel(names).tolist():
            self.transform(kind(name))
        return self


class TransformProcess(Serialized):
    """The steps from a raw table to a network's columns.

    >>> schema = Schema.Builder().addColumnString("id").addColumnCategorical("plan", "gold", "basic").build()
    >>> process = TransformProcess.Builder(schema).removeColumns("id").categoricalToOneHot("plan").build()
    >>> process.getFinalSchema().getColumnNames(), process.execute(["c7", "basic"])
    (['plan[gold]', 'plan[basic]'], [0, 1])
    """

    initialSchema: Schema
    actionList: list[DataAction] = []
    signatures = ("initialSchema actionList",)
    Builder: ClassVar[type[_ProcessBuilder]] = _ProcessBuilder

    def toYaml(self) -> str:
        """JSON, which is YAML too: DL4J's ``fromYaml`` reads nothing else."""
        return self.toJson()

    def getFinalSchema(self) -> Schema:
        """The columns after the last step."""
        return self.getSchemaAfterStep(len(self.actionList))

    def getSchemaAfterStep(self, step: int) -> Schema:
        """The columns after the step with this index."""
        frame = self.apply(Frame([Column(meta, ()) for meta in self.initialSchema.columns]), step + 1)
        return type(self.initialSchema)([column.meta for column in frame.columns])

    def execute(self, record: Sequence[Cell | Writable]) -> JavaList[Cell] | None:
        """One transformed record, or ``None`` if a filter drops it."""
        return self.run([record]).get(0)

    def executeSequence(self, sequence: Sequence[Sequence[Cell | Writable]]) -> JavaList[JavaList[Cell]] | None:
        """The transformed records, or ``None`` if a filter drops any of them."""
        steps = self.run(sequence)
        return JavaList(steps.values()) if len(steps) == len(sequence) else None

    def run(self, records: Iterable[Sequence[Cell | Writable]]) -> dict[int, JavaList[Cell]]:
        """The transformed ``records`` that no filter drops, by their index."""
        given, metas = list(records), self.initialSchema.columns

        def place(row: int) -> str:
            return getattr(given[row], "place", f"record {row}")

        rows = [row for row, record in enumerate(given) if len(record) == len(metas)]
        drops_misfits = any(isinstance(action.filter, InvalidNumColumns) for action in self.actionList)
        if len(rows) < len(given) and not drops_misfits:
            row = next(row for row, record in enumerate(given) if len(record) != len(metas))
            raise CellError(f"{place(row)} has {len(given[row])} columns, but the schema has {len(metas)}")
        plain = [[_plain(cell) for cell in given[row]] for row in rows]
        raw = [Column(meta, [record[index] for record in plain]) for index, meta in enumerate(metas)]
        frame = self.apply(Frame(raw, rows, place))
        cells: list[Any] = [column.cells for column in frame.columns]
        return {row: JavaList(record) for row, *record in zip(frame.rows, *cells, strict=True)}

    def apply(self, frame: Frame, steps: int | None = None) -> Frame:
        """The table after all the steps, or after so many."""
        with np.errstate(all="ignore"):  # as in Java, a fault gives NaN or an infinity, which a filter may look for
            for number, action in enumerate(self.actionList[:steps], 1):
                with located(f"step {number}, {type(action.step).__name__}"):
                    frame = action.step.apply(frame)
        return frame


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.generic) and not isinstance(cell, np.float32):
        return cell.item()
    return cell.cell if isinstance(cell, Writable) else cell
