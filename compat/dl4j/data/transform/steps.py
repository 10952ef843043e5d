"""A `TransformProcess` as a model's step, for tables and for series."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from compat.common.errors import ConversionError, warn
from compat.dl4j.data.transform.cells import Cell, to_double, to_text
from compat.dl4j.data.transform.frames import Absent, Column, Frame
from compat.dl4j.data.transform.process import TransformProcess
from compat.dl4j.data.transform.schema import CategoricalMetaData, Schema
from compat.dl4j.data.transform.tables import read_raw_table, transformed
from functional import Batch, Examples, Graph, Reader, Static
from functional.data.cells import looks_numeric, parse_number
from functional.data.labels import Words, listed
from functional.data.port_sizes import label_width, labelled_outputs, shaped, single_input
from functional.data.raw import as_table
from functional.data.series import Series, Steps
from functional.data.tables import Table


@dataclass(frozen=True)
class Transformation(Static):
    """A process, in JSON, and which of the columns that it leaves are ``labels``. The others are the features."""

    json: str = field(repr=False)
    labels: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, process: TransformProcess, label: Sequence[str | int], features: int | None, width: int
    ) -> "Transformation":
        """For a model with so many ``features`` and an output of this ``width``. By default the labels come last."""
        final = process.getFinalSchema()
        names = final.getColumnNames()
        sizes = {meta.name: math.prod(getattr(meta, "shape", ())) for meta in final.columns}
        spare = 1 if features is None else sum(sizes.values()) - features
        labels = [name for each in label for name in _label_columns(each, final)]
        labels = labels or (names[len(names) - spare :] if spare in (0, 1, width) else names[-1:])
        if features not in (None, found := sum(size for name, size in sizes.items() if name not in labels)):
            raise ConversionError(
                f"the model takes {features} features, but the transform leaves {found} beside the labels "
                f"({listed(labels)}): {listed(names, 30)}. label= names other labels"
            )
        return cls(process.toJson(), tuple(labels))

    @cached_property
    def process(self) -> TransformProcess:
        """The process again."""
        return TransformProcess.fromJson(self.json)

    def classes(self) -> list[str] | None:
        """The categories that become the labels 0, 1 and so on, if that is how the labels come about."""
        process = self.process
        for done in reversed(range(len(process.actionList) + 1)):
            frame = process.apply(self._without_cells, done)
            rest = TransformProcess(process.initialSchema, [a for a in process.actionList[done:] if a.transform])
            for meta, source in frame.columns:
                if isinstance(meta, CategoricalMetaData) and getattr(source, "column", None) in self.label_sources:
                    states = meta.stateNames
                    if done == len(process.actionList) and not any(map(looks_numeric, states)):
                        return list(states)
                    probe = Frame(frame.replacing(meta.name, Column(meta, states)).columns, range(len(states)))
                    try:
                        values = _numbers(rest.apply(probe), self.labels)
                    except ValueError:
                        return None
                    ids = values.argmax(1) if values.shape[1] > 1 else values[:, 0]
                    return [states[n] for n in np.argsort(ids)] if sorted(ids) == list(range(len(ids))) else None
        return None

    def table(self, path: Path, **spelling: Any) -> Table:
        """The raw table in a file."""
        return read_raw_table(path, self.process, self.label_sources, **spelling)

    def apply(self, table: Table, labelled: bool) -> tuple[Frame, np.ndarray, np.ndarray | list[str] | None]:
        """The transformed table, its features, and its labels if they are wanted and there."""
        frame = transformed(table, self.process, self.label_sources, labelled)
        wanted = [column for column in frame.columns if column.meta.name not in self.labels]
        if lacking := dict.fromkeys(cells.column for _, cells in wanted if isinstance(cells, Absent)):
            raise ValueError(f"{table.name} lacks columns that the transform needs: {listed(list(lacking))}")
        features, labels = _numbers(frame, [column.meta.name for column in wanted]), None
        if labelled and self.labels and not any(isinstance(frame[name].cells, Absent) for name in self.labels):
            texts = frame.map(to_text, self.labels[0])
            is_words = len(self.labels) == 1 and isinstance(texts, list) and not any(map(looks_numeric, texts))
            labels = texts if is_words and isinstance(texts, list) else _numbers(frame, self.labels)
        return frame, features, labels

    @cached_property
    def _without_cells(self) -> Frame:
        return Frame([Column(meta, Absent(meta.name)) for meta in self.process.initialSchema.columns])

    @cached_property
    def label_sources(self) -> frozenset[str]:
        """The raw columns that the labels, and no features, come from."""
        final = self.process.apply(self._without_cells).columns
        found = [(meta.name in self.labels, cells.column) for meta, cells in final if isinstance(cells, Absent)]
        return frozenset(name for is_label, name in found if is_label and (False, name) not in found)


@dataclass(frozen=True)
class TransformedTable(Reader):
    """Reads a table through a transform. A row that a filter drops is left out, with a warning."""

    transformation: Transformation

    def table(self, raw: Any) -> Table:
        """The raw table."""
        if isinstance(raw, os.PathLike):
            return self.transformation.table(Path(raw))
        if isinstance(raw, list | tuple) and raw and isinstance(raw[0], list | tuple):  # records, as Java has them
            return as_table(dict(enumerate(zip(*raw, strict=True))))
        return as_table(raw)

    def read(self, raw: Any, graph: Graph, labelled: bool) -> Examples:
        port, table = single_input(graph, "a table"), self.table(raw)
        frame, features, labels = self.transformation.apply(table, labelled)
        if dropped := sorted(set(range(len(table.rows))).difference(frame.rows)):
            numbers = listed([str(table.rows[row].line) for row in dropped], 100)
            warn(f"a filter drops {len(dropped):,} of the {len(table.rows):,} rows of {table.name}: {numbers}")
        if not frame.rows:
            raise ValueError(f"the transform's filters leave no row of {table.name}")
        given: object = _for_output(labels, frame, graph) if isinstance(labels, np.ndarray) else None
        if isinstance(labels, list):
            given = Words(labels, lambda row: frame.place(frame.rows[row]))
        return Examples.of(Batch(shaped(features, port)), labels=given).left_of(len(table.rows), frame.rows)

    def __str__(self) -> str:
        columns = self.transformation.process.initialSchema.getColumnNames()
        return f"A table of {listed(columns)} goes through a DataVec TransformProcess"


@dataclass(frozen=True)
class TransformedSeries(Series):
    """Reads each series through a transform. One is left out, with a warning, if a filter drops any of its rows."""

    transformation: Transformation = field(kw_only=True)

    def table(self, path: Path) -> Table:
        spelling = {name: getattr(self, name) for name in ("separator", "decimal", "header", "sheet")}
        return self.without_top(self.transformation.table(path, **spelling))

    def fitted(self, first: Table, graph: Graph) -> Series:
        return self

    def steps(self, table: Table, graph: Graph, labelled: bool) -> Steps | None:
        frame, features, labels = self.transformation.apply(table, labelled)
        if len(frame.rows) == len(table.rows):
            return Steps(features, _for_output(labels, frame, graph) if isinstance(labels, np.ndarray) else labels)
        warn(f"a filter drops the series {table.name}")
        return None

    def __str__(self) -> str:
        return "A series has a step for each row of a table, which goes through a DataVec TransformProcess"


def _label_columns(label: str | int, final: Schema) -> list[str]:
    """A column by name or index, or all those that one became by being made one-hot."""
    names = final.getColumnNames()
    if found := [name for name in names if name == label] or [name for name in names if name.startswith(f"{label}[")]:
        return found
    if str(label).removeprefix("-").isdecimal() and -len(names) <= int(label) < len(names):
        return [names[int(label)]]
    raise ConversionError(
        f"the label {label!r} is not among the columns that the transform leaves: {listed(names, 30)}"
    )


def _numbers(frame: Frame, names: Sequence[str]) -> np.ndarray:
    """``[rows, values]``, of which a cell that is an array gives several."""
    columns = [frame.map(_finite, name) for name in names]
    if any(isinstance(cells, Absent) for cells in columns):
        raise ValueError("a column is absent")
    return np.column_stack([np.array(cells, float) for cells in columns])


def _finite(cell: Cell) -> float | np.ndarray:
    if isinstance(cell, np.ndarray):
        return cell.ravel()
    number = parse_number(cell) if isinstance(cell, str) and cell.lower() in ("true", "false") else to_double(cell)
    if number is None or not math.isfinite(number):
        raise ValueError(f"the transform gives {to_text(cell)}")
    return number


def _for_output(labels: np.ndarray, frame: Frame, graph: Graph) -> np.ndarray:
    """One column of numbers becomes one-hot for a wider output, as in DL4J's iterator."""
    outputs = labelled_outputs(graph)
    if not outputs or labels.shape[1] > 1 or (width := label_width(graph, outputs[0]) or 1) == 1:
        return labels
    if (wrong := np.flatnonzero(~np.isin(labels[:, 0], range(width)))).size:
        place, value = frame.place(frame.rows[wrong[0]]), labels[wrong[0], 0]
        raise ValueError(f"{place}: the class must be a whole number from 0 to {width - 1}, not {value:g}")
    return np.asarray(labels == np.arange(width), np.float32)
