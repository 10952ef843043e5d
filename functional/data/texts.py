"""The base of the steps that read text."""

import os
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any

from functional.core.files import read_text
from functional.data.cells import fold, parse_lone_number
from functional.data.classes import Lists, takes_several
from functional.data.columns import LABEL_NAMES, indices, labels_in, words_in
from functional.data.images import list_files
from functional.data.labels import Words, listed
from functional.data.port_sizes import has_time, label_width, labelled_outputs
from functional.data.raw import Columns, Frame, Text, as_files, as_table, as_texts, is_table
from functional.data.steps import Examples, Reader, warn
from functional.data.tables import Table
from functional.graph import Graph

_TEXT_NAMES = ("text", "texts", "sentence", "source", "review", "question", "document")


class TextReader(Reader):
    """Reads texts from wherever they are. A subclass says how they become arrays.

    They may be strings or lists of tokens; a column of a table, beside its labels; the lines of a ``.txt`` file; or
    the files of a folder, with a folder for each class.
    """

    def examples(self, texts: list[Text], graph: Graph) -> Examples:
        """An example for each text."""
        raise NotImplementedError

    def read(self, raw: Any, graph: Graph, labelled: bool) -> Examples:
        if isinstance(raw, os.PathLike) and Path(raw).suffix.lower() == ".txt" and not labelled:
            raw = [line for line in read_text(raw).split("\n") if line.strip()]
        elif isinstance(raw, os.PathLike) and not Path(raw).is_dir():
            raw = as_table(raw)
        if isinstance(raw, os.PathLike) or (isinstance(raw, list) and raw and isinstance(raw[0], os.PathLike)):
            return self._read_files(as_files(raw), graph, labelled)
        if isinstance(raw, Table | Columns) or (is_table(raw) and (labelled or _has_several_fields(raw))):
            return self._read_table(raw if isinstance(raw, Columns) else Columns(as_table(raw)), graph, labelled)
        return self.examples(as_texts(raw), graph)

    def _read_files(self, paths: list[Path], graph: Graph, labelled: bool) -> Examples:
        files = [file for path in paths for file in (list_files(path) if path.is_dir() else [path])]
        examples = self.examples([read_text(file) for file in files], graph)
        labels = Words.of_folders(files, paths) if labelled else None
        return replace(examples, labels=labels, names=list(map(str, files)))

    def _read_table(self, given: Columns, graph: Graph, labelled: bool) -> Examples:
        table, labels, ignored = given.table, indices(given.table, given.label), indices(given.table, given.ignore)
        titles = [fold(title) for title in table.header] or [""] * table.width
        others = [column for column in range(table.width) if column not in labels + ignored]
        labels = labels or [column for column in others if titles[column] in LABEL_NAMES][:1]
        if several := independent_classes(graph):
            labels = labels or [column for column in others if titles[column] == "tags"][:1]
        others = [column for column in others if column not in labels]
        found = others if len(others) < 2 else [column for column in others if titles[column] in _TEXT_NAMES]
        if not found:  # labels and identifiers are seldom sentences
            found = [column for column in others if _holds_sentences(table, column)]
        if len(found) != 1:
            columns = listed(table.header or [str(column) for column in range(table.width)])
            raise ValueError(
                f"it is not clear which column of {table.name} holds the texts ({columns}): "
                "give that column alone, or name the others with --label and --ignore"
            )
        labels = labels or [column for column in others if column not in found]
        may_be_ticks = len(labels) == several if given.label else len(labels) >= several
        if labelled and several and may_be_ticks and (ticked := _ticked(table, labels, several)):
            return replace(self.examples(list(table.texts(found[0])), graph), labels=ticked)
        if labelled and len(labels) > 1:
            raise ValueError(
                f"{table.name} has {len(labels)} columns beside the texts: "
                "call one of them 'label', name it with --label, or give the two columns as (texts, labels)"
                + (f"; or have {several} columns of 0s and 1s, each under its class's name" if several else "")
            )
        if not isinstance(table, Frame) and table.header and _is_sentence(heading := table.header[found[0]]):
            warn(f"the first row of {table.name}, {heading!r:.60}, is taken for a header; --no-header makes it data")
        examples = self.examples(list(table.texts(found[0])), graph)
        if not (labelled and labels):
            return replace(examples, labels=None)
        if several:  # an empty cell says that no class applies
            return replace(examples, labels=labels_in(table, labels[0], table.cells(labels[0])))
        return replace(examples, labels=words_in(table, labels[0]))


def independent_classes(graph: Graph) -> int:
    """How many classes there are, if any number of them may apply to a whole text; or else 0."""
    ports = labelled_outputs(graph)
    if len(ports) != 1 or has_time(graph, ports[0]):
        return 0
    width = label_width(graph, ports[0]) or 0
    return width if takes_several(ports[0], width) else 0


def _ticked(table: Table, columns: list[int], classes: int) -> Lists | None:
    """The titles that apply to each row, if there is a column of 0s and 1s for each class."""
    ticks = {column: list(map(_tick, table.cells(column))) for column in columns}
    ticks = {column: cells for column, cells in ticks.items() if 2 * cells.count(None) < len(cells)}
    titles = [table.header[column] for column in ticks] if table.header else []
    if not len(ticks) == len(set(titles) - {""}) == classes:
        return None
    for column, cells in ticks.items():
        if None in cells:
            row = cells.index(None)
            raise ValueError(f"{table.place(row, column)}: {table.cells(column)[row]!r} is neither 0 nor 1")
    return Lists(list(compress(titles, row)) for row in zip(*ticks.values(), strict=True))


@lru_cache(maxsize=64)
def _tick(cell: str) -> bool | None:
    number = parse_lone_number(cell)
    return number == 1 if number in (0, 1) else None


def _has_several_fields(raw: Any) -> bool:
    return isinstance(raw, list | tuple) or len(getattr(raw, "columns", raw)) > 1


def _holds_sentences(table: Table, column: int) -> bool:
    cells = [row.cells[column] for row in table.rows[:200]]
    return 2 * sum(map(_is_sentence, cells)) > len(cells)


def _is_sentence(cell: str) -> bool:
    return len(cell.split()) > 2
