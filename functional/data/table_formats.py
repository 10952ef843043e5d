"""Delimited text, Excel's workbooks and Parquet, each parsed by its own library into a `Grid`."""

import io
import re
import warnings
from collections import Counter
from contextlib import suppress
from datetime import datetime, time
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from functional.data.cells import Row, fold, looks_numeric, open_quote, split_rows
from functional.data.grids import BLOCK_CELLS, Block, Grid
from functional.data.steps import warn

_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 200
_PIECE = 1 << 19


def read_delimited(stream: TextIO, separator: str | None) -> tuple[Grid, str]:
    """The rows of a seekable stream, and the separator, which is inferred unless it is given."""
    head = "".join(islice(stream, _SAMPLE_ROWS))
    if re.search(r"[\x01-\x08]|\0.{0,3}\0.{0,3}\0[^\0,;\t\n]", head[:10_000]):
        raise ValueError("it is not a text file")
    hint = re.match(r'"?sep=([^"\n])"?[,;\t]*\n', head, re.IGNORECASE)
    separator = separator or (hint[1] if hint else _find_separator(head))
    stream.seek(0)
    line = 2 if hint and stream.readline() else 1
    width = max((len(row.cells) for row in _sample(head, separator)), default=1)
    blocks, text = list[Block](), ""
    while text := text + (more := stream.read(max(len(text), _PIECE, 1000 * width)) + stream.readline()):
        try:
            block = _parse_regular(text, separator, line) or _parse_any(text, separator, line, width)
        except ValueError as error:
            if not (unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error))):
                raise
            if not more:
                raise ValueError(open_quote(line - 1 + int(unclosed[1]))) from error
        else:
            blocks.append(block)
            line, text = line + len(block.lines), ""
    return Grid.of_blocks(blocks), separator


def _parse_regular(text: str, separator: str, line: int) -> Block | None:
    """By pyarrow, which is several times as fast as pandas, but takes only rows of one width."""
    if '"' in text or separator == " " or not separator.isascii():
        return None
    types = {str(index): pa.string() for index in range(text.partition("\n")[0].count(separator) + 1)}
    data = text.encode()
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    return Block.of_columns([chunk for column in table.columns for chunk in column.chunks], table.num_rows, line)


def _parse_any(text: str, separator: str, line: int, width: int) -> Block:
    """By pandas, which fills short rows, and says how long one is that exceeds ``width``."""
    import pandas as pd

    if not separator.isascii():
        text, separator = text.replace(separator, "\x1f"), "\x1f"
    try:
        cells = pd.read_csv(
            io.StringIO(f"{separator.join('x' * width)}\n{text}"),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        ).to_numpy()[1:]
    except pd.errors.ParserError as error:
        if not (longer := re.search(r"fields in line \d+, saw (\d+)", str(error))):
            raise
        return _parse_any(text, separator, line, max(int(longer[1]), width * 3 // 2))
    return Block.of(pa.array(cells.ravel(), pa.string()), np.arange(len(cells)) + line)


def _sample(head: str, separator: str) -> list[Row]:
    rows: list[Row] = []
    with suppress(ValueError):  # it may end within quotation marks
        rows.extend(split_rows(head, separator))
    return rows


def _find_separator(head: str) -> str:
    def evidence(separator: str) -> tuple[int, int, float]:
        """The numbers in rows of the usual width, the count of such rows, and the other cells beside numbers."""
        rows = [row.cells for row in _sample(head, separator)]
        widths = Counter(map(len, [cells for cells in rows if any(map(looks_numeric, cells[:50]))] or rows))
        width = max(widths, key=lambda width: (widths[width], width), default=0)
        full = [[cell for cell in cells[:50] if cell] for cells in rows if len(cells) == width > 1]
        counts = [(count, len(cells) - count) for cells in full if (count := sum(map(looks_numeric, cells)))]
        others = sum(rest for _, rest in counts) / len(counts) if counts else np.inf
        return sum(count for count, _ in counts), len(full), others

    found = {separator: evidence(separator) for separator in (*_SEPARATORS, " ")}
    even = max(rows for _, rows, _ in found.values()) / 2  # a sign that splits only some rows alike is part of a text
    found = {mark: each if each[1] > even else (0, 0, np.inf) for mark, each in found.items()}
    # Splitting at decimal commas yields numbers too, so a comma's count for less.
    best = max(_SEPARATORS, key=lambda mark: (found[mark][0] * (0.6 if mark == "," else 1), found[mark][1]))
    if found[" "][0] >= max(found[best][0], 1) and found[" "][2] < found[best][2]:
        return " "
    return best if found[best][1] else ","


def read_workbook(data: bytes, name: str, sheet: str | None, decimal: str) -> Grid:
    """The ``sheet`` of that name, or else the first that holds anything. A formula gives its stored result."""
    import openpyxl

    def spelt(cell: object) -> str:
        if isinstance(cell, datetime) and cell.time() == time():
            cell = cell.date()
        return "" if cell is None else str(cell).replace(".", decimal if isinstance(cell, float) else ".")

    found: dict[str, list[Row]] = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and other parts that do not matter here
            pages = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
            shown = [page for page in pages if page.sheet_state == "visible"]
            for page in shown if sheet is None else [page for page in pages if fold(page.title) == fold(sheet)]:
                page.reset_dimensions()  # some programs store wrong ones
                rows = (Row(line, list(map(spelt, cells))) for line, cells in enumerate(page.values, 1))
                if filled := list(islice((row for row in rows if any(row.cells)), 1 if found else None)):
                    found[page.title] = filled
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise ValueError(f"it is a damaged workbook, or none ({error})") from error
    if sheet is not None and not found:
        raise ValueError(f"it has no sheet {sheet!r} with data; its sheets are {', '.join(x.title for x in pages)}")
    if len(found) > 1:
        warn(f"{name} has the sheets {', '.join(found)}, of which the first is read; sheet= (--sheet) takes another")
    return Grid.of(next(iter(found.values()), []))


def read_parquet(data: bytes) -> tuple[list[str], Grid]:
    """The names and the rows, without the unnamed index that pandas stores."""
    import pyarrow.parquet

    def spelt(column: pa.Array) -> pa.Array:
        if pa.types.is_floating(column.type):
            column = column.cast(pa.float64())
        try:
            return column.cast(pa.string())
        except pa.ArrowException:  # lists and bytes, which can still be ignored
            return pa.array(map(str, column.to_pylist()), pa.string())

    blocks, line = [], 1
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        for batch in file.iter_batches(max(BLOCK_CELLS // max(len(names), 1), 256), columns=names):
            blocks.append(Block.of_columns(list(map(spelt, batch.columns)), batch.num_rows, line))
            line += batch.num_rows
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"it is a damaged Parquet file ({error})") from error
    return names, Grid(blocks, len(names))
