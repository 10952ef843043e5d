"""The cells of a table as text, packed so that they take little more memory than their file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from functional.data.cells import BLANKS, Row, parse_number

BLOCK_CELLS = 1 << 17


class Block(NamedTuple):
    """Some rows: the ``lines`` that they are on, and where each ``starts`` in the flat ``cells``."""

    cells: pa.Array
    lines: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, cells: pa.Array, lines: Sequence[int] | np.ndarray) -> "Block":
        """From the strings of equally long rows, one row after another."""
        cells, starts = cells.fill_null(""), np.arange(len(lines), dtype=np.int32) * (len(cells) // len(lines))
        packed = cells.dictionary_encode()  # pixels, counts and labels have few spellings
        if len(packed.dictionary) < min(len(cells) // 4, 1 << 15):
            cells = pa.DictionaryArray.from_arrays(
                packed.indices.cast(pa.int16()), pc.utf8_trim(packed.dictionary, BLANKS)
            )
        else:
            cells = pc.utf8_trim(cells, BLANKS)
        return cls(cells, np.asarray(lines, np.int32), starts)

    @classmethod
    def of_columns(cls, columns: Sequence[pa.Array], rows: int, line: int) -> "Block":
        """From the strings of ``rows`` consecutive rows that start on ``line``, one column after another."""
        cells = pa.concat_arrays(columns)
        by_row = np.arange(len(cells), dtype=np.int32).reshape(-1, rows).T.ravel()
        return cls.of(cells.take(by_row), np.arange(rows) + line)

    def take(self, columns: Iterable[int]) -> pa.Array:
        """The strings in ``columns``, one row after another."""
        return self._packed(columns).cast(pa.string())

    def _packed(self, columns: Iterable[int]) -> pa.Array:
        return self.cells.take((self.starts[:, None] + np.fromiter(columns, np.int32)).ravel())

    def numbers(self, columns: Sequence[int], decimal: str | None) -> np.ndarray:
        """``[rows, columns]``, with NaN where a cell is no number."""
        cells, shape = self._packed(columns), (len(self.lines), len(columns))
        is_plain = not isinstance(cells, pa.DictionaryArray) or len(cells.dictionary) > len(cells) // 100
        cells = cells.cast(pa.string()) if is_plain else cells
        if is_plain and (decimal == "." or not pc.any(pc.match_substring(cells, ".")).as_py()):
            with suppress(ValueError):
                plain = pc.replace_substring(cells, ",", ".") if decimal == "," else cells
                return np.asarray(plain.cast(pa.float64())).reshape(shape)
        packed = cells.dictionary_encode()
        numbers = np.array([parse_number(cell, decimal) for cell in packed.dictionary.to_pylist()], float)
        return np.take(numbers, np.asarray(packed.indices).reshape(shape))

    def may_hold(self, characters: str) -> bool:
        """A quick look for any of these, which takes in the rows and columns that were left out."""
        text = getattr(self.cells, "dictionary", self.cells).buffers()[2].to_pybytes()
        return any(character.encode() in text for character in characters)

    def filled(self, width: int) -> np.ndarray:
        """``[rows, width]``: whether each cell holds anything."""
        is_filled = np.asarray(pc.binary_length(getattr(self.cells, "dictionary", self.cells))) > 0
        is_filled = is_filled[np.asarray(self.cells.indices)] if hasattr(self.cells, "indices") else is_filled
        return np.asarray(is_filled[self.starts[:, None] + np.arange(width)])

    def only(self, rows: np.ndarray | slice) -> "Block":
        """Some of the rows, which share the cells."""
        return Block(self.cells, self.lines[rows], self.starts[rows])


class Grid(Sequence[Row]):
    """Rows of one ``width``. A `Row` is made only when it is asked for."""

    def __init__(self, blocks: Iterable[Block], width: int) -> None:
        self.blocks, self.width = [block for block in blocks if len(block.lines)], width
        self._ends = np.cumsum([0, *(len(block.lines) for block in self.blocks)])

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Grid":
        """From rows of any widths, of which the short ones get empty cells."""
        width = max((len(row.cells) for row in rows), default=0) or 1
        step, blocks = max(BLOCK_CELLS // width, 1), []
        for part in (rows[start : start + step] for start in range(0, len(rows), step)):
            cells = [cell for row in part for cell in row.cells + [""] * (width - len(row.cells))]
            blocks.append(Block.of(pa.array(cells, pa.string()), [row.line for row in part]))
        return cls(blocks, width)

    @classmethod
    def of_blocks(cls, blocks: list[Block]) -> "Grid":
        """From whole blocks of any widths. Narrow ones are replaced in the list, so that both are not held."""
        width = max((len(block.cells) // len(block.lines) for block in blocks), default=1)
        for index, block in enumerate(blocks):
            if (own := len(block.cells) // len(block.lines)) < width:
                places = pa.array(
                    (block.starts[:, None] + np.arange(width)).ravel(),
                    mask=np.tile(np.arange(width) >= own, len(block.lines)),
                )
                blocks[index] = Block.of(block.cells.take(places).cast(pa.string()), block.lines)
        return cls(blocks, width)

    def __len__(self) -> int:
        return int(self._ends[-1])

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        index = range(len(self))[index]
        found = int(np.searchsorted(self._ends, index, "right")) - 1
        block, row = self.blocks[found], index - self._ends[found]
        return Row(
            int(block.lines[row]), block.cells.slice(block.starts[row], self.width).cast(pa.string()).to_pylist()
        )

    def __iter__(self) -> Iterator[Row]:
        for block in self.blocks:
            cells = block.take(range(self.width)).to_pylist()
            for index, line in enumerate(block.lines.tolist()):
                yield Row(line, cells[index * self.width : (index + 1) * self.width])

    @cached_property
    def lines(self) -> np.ndarray:
        """The line of each row."""
        return self.each(lambda block: block.lines)

    def each(self, measure: Callable[[Block], np.ndarray]) -> np.ndarray:
        """What ``measure`` gives for each row of every block."""
        return np.concatenate([measure(block) for block in self.blocks] or [np.zeros(0, bool)])

    def column(self, index: int) -> pa.ChunkedArray:
        """The strings in one column."""
        return pa.chunked_array([block.take([index]) for block in self.blocks], pa.string())

    def matches(self, column: int, pattern: str) -> np.ndarray:
        """Whether each cell of a column holds ``pattern``, in any letter case."""
        return np.asarray(pc.match_substring_regex(self.column(column), pattern, ignore_case=True))

    def only(self, rows: np.ndarray) -> "Grid":
        """The rows for which ``rows`` is true."""
        if rows.all():
            return self
        parts = np.split(rows, self._ends[1:-1])
        return Grid((block.only(part) for block, part in zip(self.blocks, parts, strict=True)), self.width)

    def between(self, start: int, stop: int) -> "Grid":
        """The columns from ``start`` and before ``stop``."""
        blocks = (block._replace(starts=block.starts + start) if start else block for block in self.blocks)
        return Grid(blocks, stop - start)
