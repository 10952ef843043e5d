"""The step that reads series: a table for each, with a row for each time step."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from functional.data.batch import Batch
from functional.data.cells import fold
from functional.data.classes import Lists
from functional.data.columns import LABEL_NAMES, indices
from functional.data.images import is_image, list_files
from functional.data.labels import Words, listed
from functional.data.port_sizes import has_time, label_width, labelled_outputs, single_input
from functional.data.raw import Columns, as_files, as_table, is_frame
from functional.data.steps import Examples, Random, Reader, Rows, padded, warn
from functional.data.tables import Table, read_table
from functional.graph import Graph
from functional.graph.ports import Output

TABLE_ENDINGS = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".parquet")

_KEPT_BYTES = 1 << 26  # series beyond these are read again for each batch


class Steps(NamedTuple):
    """One series: ``values [time, features]``, and ``labels`` for its last steps, as numbers or as a list of names."""

    values: np.ndarray
    labels: np.ndarray | list[str] | None = None


@dataclass(frozen=True)
class Series(Reader):
    """Reads a folder of CSV files, a list of their paths, or a list of data frames. Files come in natural order.

    The labels are in a column; or in ``labels/`` beside ``features/``, in files of the same names, whose rows belong
    to the last steps; or they are the names of the files' folders.

    Attributes:
        columns: The names or indices of the features; by default all that are not otherwise named.
        label: Those of the labels; by default one called "label", or the last ones if there are some to spare.
        ignore: Those that are neither.
        separator: By default it is inferred.
        skip: The lines at the top of a file that hold no step, even if they look like one.
        decimal: The decimal mark, likewise.
        header: Whether a row names the columns, likewise.
        sheet: Which one, of workbooks; by default the first.
    """

    columns: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    separator: str | None = None
    skip: int = 0
    decimal: str | None = None
    header: bool | None = None
    sheet: str | None = None

    def read(self, raw: Any, graph: Graph, labelled: bool) -> Examples:
        port, given = single_input(graph, "a series"), raw if isinstance(raw, list | tuple) else [raw]
        if port.ids or len(port.shape or (None, None)) != 2:
            raise ValueError(f"the model takes examples of the shape {list(port.shape or ())}, which are not series")
        roots = as_files(given) if all(isinstance(item, str | os.PathLike) for item in given) else []
        files = series_files(roots)

        def source(index: int) -> Table:
            return self.table(files[index]) if files else _in_memory(given[index], index)

        step, found, size = self.fitted(source(0), graph), dict[int, Steps](), 0
        for index in range(len(files or given)):
            if steps := step.steps(source(index), graph, labelled):
                size += steps.values.nbytes
                found[index] = steps if size < _KEPT_BYTES else steps._replace(values=steps.values[:, :0].copy())
        kept, series = list(found), list(found.values())

        def take(rows: Rows, random: Random) -> Batch:
            again = (
                series[row] if series[row].values.size else step.steps(source(kept[row]), graph, False) for row in rows
            )
            values, mask = padded([steps.values for steps in again if steps])
            return Batch(port.write(values), input_mask=None if mask.all() else mask)

        lengths, left = [len(steps.values) for steps in series], [files[index] for index in kept if files]
        examples = Examples(len(kept), take, None, lengths, streamed=size >= _KEPT_BYTES, learnt=(step,))
        names = [
            next(file.relative_to(x).as_posix() if x != file else x.name for x in roots if file.is_relative_to(x))
            for file in left
        ]
        examples = replace(examples, names=names).left_of(len(files or given), kept)
        if not (labelled and series and (outputs := labelled_outputs(graph))):
            return examples
        if series[0].labels is not None:
            return _labelled(examples, [steps.labels for steps in series], graph, outputs[0])
        if left and left[0].parent.name == "features" and (left[0].parents[1] / "labels").is_dir():
            paths = (file.parents[1] / "labels" / file.name for file in left)
            tables = (read_table(path, separator=self.separator, decimal=self.decimal) for path in paths)
            return _labelled(examples, [_labels(table, range(table.width)) for table in tables], graph, outputs[0])
        return replace(examples, labels=Words.of_folders(left, roots) if left else None)

    def table(self, path: Path) -> Table:
        """The table in one file."""
        table = read_table(path, separator=self.separator, decimal=self.decimal, header=self.header, sheet=self.sheet)
        return self.without_top(table)

    def without_top(self, table: Table) -> Table:
        """A file's table, less the lines to `skip`."""
        if not (rows := table.rows.only(table.rows.lines > self.skip)):
            raise ValueError(f"{table.name} has no rows below its first {self.skip} lines")
        return replace(table, rows=rows)

    def fitted(self, first: Table, graph: Graph) -> "Series":
        """This step, with the columns that it takes from the ``first`` table and looks for in all the others."""
        if self.columns:
            return self
        port, labels = graph.inputs[0], indices(first, self.label)
        count = port.inner_shape((1, *port.shape))[-1] if port.shape else None
        others = [column for column in range(first.width) if column not in labels + indices(first, self.ignore)]
        if not labels and len(others) != count:
            labels = [column for column in others if first.header and fold(first.header[column]) in LABEL_NAMES]
        spare = len(others) - (count or len(others))
        if not labels and spare in (1, *(label_width(graph, output) for output in labelled_outputs(graph))):
            labels = others[-spare:]
            warn(f"the model has no input for the last {spare} of the {first.width} columns, so it is taken for labels")
        features = [column for column in others if column not in labels]
        titles = [[first.header[n] if first.header else str(n) for n in part] for part in (features, labels)]
        if count not in (None, len(features)):
            raise ValueError(
                f"the model takes {count} features at each step, but {first.name} has {len(features)} columns for them "
                f"({listed(titles[0])}). Name the labels with --label, and other columns with --ignore"
            )
        return replace(self, columns=tuple(titles[0]), label=tuple(titles[1]))

    def steps(self, table: Table, graph: Graph, labelled: bool) -> Steps | None:
        """The series in ``table``, or ``None`` to leave it out."""
        by_place = not table.header and not self.columns[0].isdecimal() and table.width == len(self.columns)
        features = range(table.width) if by_place else [table.index(title) for title in self.columns]
        if not table.header and table.width > len(self.columns + self.label + self.ignore):
            raise ValueError(f"{table.name} has {table.width} columns, where the features are {len(self.columns)}")
        has_labels = labelled and self.label and all(table.find(title) is not None for title in self.label)
        return Steps(table.numbers(features), _labels(table, indices(table, self.label)) if has_labels else None)

    def __str__(self) -> str:
        return f"A series has a step for each row of a table{f', of {listed(self.columns)}' * bool(self.columns)}"


def series_files(paths: Sequence[Path]) -> list[Path]:
    """The given files, and the tables below the given folders, with 2.csv before 10.csv."""
    found = []
    for path in paths:
        folder = path / "features" if (path / "features").is_dir() else path
        files = (
            [file for file in list_files(folder) if file.suffix.lower() in TABLE_ENDINGS] if path.is_dir() else [path]
        )
        if not files:
            raise ValueError(f"{path} holds no tables: their names end in {', '.join(TABLE_ENDINGS)}")
        found += sorted(files, key=lambda file: re.sub(r"\d+", lambda digits: digits[0].zfill(30), file.as_posix()))
    return found


def holds_series(raw: object) -> bool:
    """Whether ``raw`` is a list of data frames, or paths with tables, and no images, below them."""
    given = raw if isinstance(raw, list | tuple) else [raw]
    if not all(isinstance(item, os.PathLike) for item in given):
        return given is raw and all(map(is_frame, given))
    files = [file for path in as_files(given) for file in (list_files(path) if path.is_dir() else [path])]
    is_several = given is raw or as_files(given)[0].is_dir()
    return is_several and any(x.suffix.lower() in TABLE_ENDINGS for x in files) and not any(map(is_image, files))


def _in_memory(given: object, number: int) -> Table:
    table = as_table(given)
    if not isinstance(given, Table | Columns):
        vars(table)["name"] = f"series {number}"
    return table


def _labels(table: Table, columns: Sequence[int]) -> np.ndarray | list[str]:
    return table.numbers(columns) if len(columns) > 1 or columns[0] in table.numeric else table.texts(columns[0])


def _labelled(examples: Examples, labels: list[Any], graph: Graph, port: Output) -> Examples:
    """With ``labels`` for the last steps of each series. An output with no time takes the very last."""
    lengths, width = examples.lengths or (), label_width(graph, port) or 1

    def place(row: int) -> str:
        return f"the labels of {examples.names[row] if examples.names else f'series {row}'}"

    for row, own in enumerate(labels):
        if own is None or len(own) > lengths[row]:
            raise ValueError(f"{place(row)} are {'missing' if own is None else f'more than its {lengths[row]} steps'}")
    is_class = any(isinstance(own, list) for own in labels) or (
        labels[0].shape[1] == 1 and (width > 1 or port.classifies)
    )
    if is_class:
        names = [own if isinstance(own, list) else [f"{number:.15g}" for number in own[:, 0]] for own in labels]
        if not has_time(graph, port) or max(map(len, names)) == 1:
            return replace(examples, labels=Words([own[-1] for own in names], place))
        if any(isinstance(own, list) for own in labels):
            return replace(examples, labels=Lists(names))
        if wrong := [row for row, own in enumerate(labels) if not np.isin(own, range(max(width, 2))).all()]:
            raise ValueError(f"{place(wrong[0])} must be whole numbers from 0 to {max(width, 2) - 1}")
        labels = [own == np.arange(width) if width > 1 else own for own in labels]
    if not has_time(graph, port):
        return replace(examples, labels=np.array([own[-1] for own in labels]))

    def take(rows: Rows, random: Random) -> Batch:
        late = [np.pad(labels[row].astype(float), ((lengths[row] - len(labels[row]), 0), (0, 0))) for row in rows]
        values, mask = padded(late)
        mask *= np.arange(mask.shape[1]) >= np.array([[lengths[row] - len(labels[row])] for row in rows])
        return examples.take(rows, random)._replace(labels=port.write(values), label_mask=mask)

    return replace(examples, take=take)
