"""Which of a table's columns go to which input and output."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from functional.data.batch import Batch
from functional.data.cells import fold, is_missing
from functional.data.labels import Words, listed
from functional.data.port_sizes import label_width, labelled_outputs, shaped, single_input, size_of
from functional.data.preparation import Preparation
from functional.data.raw import Columns
from functional.data.steps import Examples, warn
from functional.data.tables import Table
from functional.graph import Graph

LABEL_NAMES = ("label", "labels", "class", "target")


def read_columns(given: Columns, graph: Graph, stored: Preparation, labelled: bool) -> Examples:
    """An example for each row of a table of numbers. What ``given`` leaves open is as it was in training."""
    table = given.table
    if table.header and all(_named(table, port.name) for port in graph.inputs) and not labelled_outputs(graph):
        return Examples.of(Batch({p.name: shaped(table.numbers([table.index(p.name)])[:, 0], p) for p in graph.inputs}))
    ignored = indices(table, given.ignore) if given.ignore else _recall(table, stored.ignored_columns, stored)
    others = [column for column in range(table.width) if column not in ignored]
    labels = indices(table, given.label) or _label_columns(table, others, graph, stored, labelled)
    features = _feature_columns(table, [column for column in others if column not in labels], graph, stored)
    learnt = replace(
        stored,
        feature_columns=_titles(table, features),
        label_columns=_titles(table, labels),
        ignored_columns=_titles(table, ignored),
    )
    arrays = Batch(_inputs(table, features, graph), _labels(table, labels, graph) if labelled else None)
    return Examples.of(arrays, learnt=(learnt,))


def _has_names(table: Table) -> bool:
    return len(table.by_name) == table.width and "" not in table.by_name


def _named(table: Table, name: str) -> bool:
    return fold(name) in table.by_name


def _titles(table: Table, columns: Sequence[int]) -> tuple[str, ...]:
    return tuple(table.header[column] if _has_names(table) else str(column) for column in columns)


def indices(table: Table, given: Sequence[str]) -> list[int]:
    """Each of ``given`` is a column, several between commas, or a range such as ``3-5``."""
    found: list[int] = []
    for text in given:
        for part in [text] if _named(table, text) else map(str.strip, text.split(",")):
            ends = None if _named(table, part) else re.fullmatch(r"(\d+)-(\d+)", part)
            found += range(table.index(ends[1]), table.index(ends[2]) + 1) if ends else [table.index(part)]
    return found


def _recall(table: Table, titles: Sequence[str], stored: Preparation) -> list[int]:
    """An index holds only in a table as wide as the one of training: without its labels, the others may have moved."""
    as_wide = table.width == len(stored.feature_columns + stored.label_columns + stored.ignored_columns)
    return [table.index(title) for title in titles if _named(table, title) or (as_wide and title.isdecimal())]


def _label_columns(table: Table, columns: list[int], graph: Graph, stored: Preparation, labelled: bool) -> list[int]:
    """Those of the training data, those that the table marks out, or else the last ones."""
    sizes, outputs = [size_of(port) for port in graph.inputs], labelled_outputs(graph)
    if remembered := _recall(table, stored.label_columns, stored):
        return remembered
    spare = None if None in sizes else len(columns) - sum(filter(None, sizes))
    if stored.feature_columns and all(_named(table, name) for name in stored.feature_columns):
        columns = [column for column in columns if column not in indices(table, stored.feature_columns)]
    named = [column for column in columns if table.header and fold(table.header[column]) in LABEL_NAMES]
    worded = [column for column in columns if column not in table.numeric]
    for marked in (named, worded if any(port.classifies for port in outputs) else []):
        if len(marked) == len(outputs) > 0 and (labelled or spare in (None, 0, len(marked))):
            return marked
    if not (labelled and outputs) or spare == 0:
        return []
    widths = [label_width(graph, port) or 1 for port in outputs]
    usual = sum(1 if port.classifies else width for port, width in zip(outputs, widths, strict=True))
    last = columns[-(spare if spare in (len(widths), sum(widths)) else usual) :]
    warn(f"taking the labels of {table.name} from its last column{'s' * (len(last) > 1)}; --label chooses another")
    return last


def _feature_columns(table: Table, columns: list[int], graph: Graph, stored: Preparation) -> list[int]:
    """In the order of training, where both tables name their columns."""
    names = stored.feature_columns
    missing = [name for name in names if not _named(table, name)]
    if table.header and 0 < len(missing) < len(names):
        raise ValueError(f"{table.name} lacks columns that the model was trained on: {listed(missing)}")
    if names and not missing:
        return [table.index(name) for name in names]
    if table.header and names and not names[0].isdecimal():
        warn(f"{table.name} does not have the columns {listed(names)} of training, so its own are taken in order")
    if table.header and all(_named(table, port.name) for port in graph.inputs) and len(graph.inputs) > 1:
        return [table.index(port.name) for port in graph.inputs]
    return columns


def _inputs(table: Table, columns: list[int], graph: Graph) -> dict[str, Any]:
    """Several inputs take their columns one after another."""
    sizes = [size_of(port) for port in graph.inputs]
    if not columns or (None not in sizes and sum(filter(None, sizes)) != len(columns)):
        wanted = "at least one" if None in sizes else sum(filter(None, sizes))
        raise ValueError(
            f"the model takes {wanted} features, but {table.name} has {len(columns)} columns for them "
            f"({listed(_titles(table, columns))}). Name the labels with --label, and other columns with --ignore"
        )
    if None in sizes:
        port = single_input(graph, "a table")
        array = shaped(table.numbers(columns), port)
        if port.shape is not None and array.ndim != len(port.shape) + 1:
            shape = ", ".join(str(size or "?") for size in port.shape)
            raise ValueError(
                f"the model takes examples of the shape [{shape}]: say how a row fills it, with --input-shape"
            )
        return {port.name: array}
    pieces = np.split(table.numbers(columns), np.cumsum(list(filter(None, sizes)))[:-1], axis=1)
    return {port.name: shaped(piece, port) for port, piece in zip(graph.inputs, pieces, strict=True)}


def _labels(table: Table, columns: list[int], graph: Graph) -> dict[str, Any]:
    """An output takes a column for each of its values, or one column of classes."""
    if not columns:
        return {}
    outputs = labelled_outputs(graph)
    widths = [label_width(graph, port) or len(columns) for port in outputs]
    by_kind = [1 if port.classifies else width for port, width in zip(outputs, widths, strict=True)]
    counts = next((each for each in (widths, by_kind, [1] * len(widths)) if sum(each) == len(columns)), None)
    if counts is None:
        raise ValueError(f"the model takes {sum(by_kind)} columns of labels, but --label names {len(columns)}")
    labels: dict[str, Any] = {}
    for port, width, count in zip(outputs, widths, counts, strict=True):
        own, columns = columns[:count], columns[count:]
        is_class = count == 1 and (width > 1 or port.classifies)
        labels[port.name] = words_in(table, own[0]) if is_class else table.numbers(own)
    return labels


def words_in(table: Table, column: int) -> Words:
    """A column of labels."""
    texts = table.texts(column)
    if column in table.numeric and not all(text.isdecimal() for text in texts):
        table.numbers([column])  # reports a stray word among numbers
    return labels_in(table, column, texts)


def labels_in(table: Table, column: int, texts: list[str]) -> Words:
    """A column's ``texts`` as labels. A mark for a missing value, such as ``NA``, is no class."""
    for row, text in enumerate(texts):
        if is_missing(text) and text.lower() not in ("none", "-", ""):
            raise ValueError(f"{table.place(row, column)}: the label is missing ({text!r})")
    return Words(texts, lambda row: table.place(row, column))
