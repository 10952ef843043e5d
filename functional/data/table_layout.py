"""Where a table's header and examples are, among the titles, units and comments that people put round them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from functional.data.cells import Row, fold, is_missing, looks_numeric, open_quote, parse_number
from functional.data.grids import Block, Grid
from functional.data.steps import warn

_SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_UNIT = re.compile(
    r"[(\[].*[)\]]|in .+|\d.*|[-%‰$€£¥]|°.?|EUR|USD|GBP|CNY|units?|pcs|n/a|years?|days?|hours?|min|sec|deg|ppm|lbs?"
    r"|in|ft|[kMcmµμn]?(m|g|s|l|L|V|A|W|Wh|J|N|Pa|Hz|mol|bar)[23²³]?(/\w+)?"
)


def find_examples(grid: Grid, name: str, header: bool | None, separator: str | None) -> tuple[list[str], Grid]:
    """The names of the columns, or none, and the data. A row that may be damaged data is kept, to be reported."""
    grid, lengths = _trimmed(grid)
    top = [_without_padding(row) for row in grid[:_SAMPLE_ROWS]]
    width = _usual_width(top)
    ending = [row for row in map(_without_padding, grid[-_SAMPLE_ROWS // 4 :]) if len(row.cells) == width]
    numeric = numeric_columns(ending, width) or numeric_columns(ending[-1:], width)
    if separator:
        _refuse_swallowed_rows(grid.between(0, width), numeric, separator)
    names, first = _find_header(top, width, numeric, header, name)
    is_data = np.arange(len(grid)) >= first
    if names and any(not looks_numeric(cell) for cell in names):  # joined files repeat the header
        again = np.asarray(pc.equal(grid.column(len(names) - 1), names[-1]))
        is_data[[index for index in np.flatnonzero(again).tolist() if grid[index].cells[: len(names)] == names]] = False
    grid, lengths = grid.only(is_data), lengths[is_data]
    if not grid:
        raise ValueError("it holds no rows below its header")
    names = [re.sub(r"^#\s+|^'" if index == 0 else "^'", "", cell) for index, cell in enumerate(names)]
    if names and len(names) == width - 1 and _counts_rows(grid):  # R writes no heading over its row names
        names = ["", *names]
    width = len(names) or width
    if len(long := np.flatnonzero(lengths > width)):
        expected = f"the header has {width}" if names else f"the other rows have {width}"
        advice = "; a decimal comma needs quotation marks or another separator" if separator == "," else ""
        raise ValueError(f"row {grid[long[0]].line} has {lengths[long[0]]} cells, but {expected}{advice}")
    is_numbered = bool(names) and names[0] in ("", "Unnamed: 0") and width > 1 and _counts_rows(grid)
    return names[is_numbered:], grid.between(is_numbered, width)


def numeric_columns(rows: Sequence[Row], width: int) -> list[int]:
    """The columns in which ``rows`` hold mostly numbers."""
    filled = ([row.cells[column] for row in rows if not is_missing(row.cells[column])] for column in range(width))
    return [column for column, cells in enumerate(filled) if 2 * sum(map(looks_numeric, cells)) >= max(len(cells), 1)]


def _trimmed(grid: Grid) -> tuple[Grid, np.ndarray]:
    """Without empty rows, comments or a left margin; and the cells in each row, up to the last that is filled."""

    def extents(block: Block) -> np.ndarray:
        filled = block.filled(grid.width)
        return np.stack([filled.argmax(1), (grid.width - filled[:, ::-1].argmax(1)) * filled.any(1)], 1, dtype=np.int32)

    starts, lengths = grid.each(extents).reshape(-1, 2).T
    width = _usual_width([_without_padding(row) for row in grid.only(lengths > 0)[:_SAMPLE_ROWS]])
    kept = (lengths > 0) & ~(grid.matches(0, "^#") & (lengths != width)) & ~grid.matches(0, r"^```\w*$")
    if not kept.any():
        raise ValueError("it holds no rows")
    margin = int(starts[kept].min())
    return grid.only(kept).between(margin, grid.width), lengths[kept] - margin


def _without_padding(row: Row) -> Row:
    while row.cells and not row.cells[-1]:
        row.cells.pop()
    return row


def _usual_width(rows: Sequence[Row]) -> int:
    with_numbers = [row for row in rows if any(map(looks_numeric, row.cells))]
    widths = Counter(len(row.cells) for row in (with_numbers if 4 * len(with_numbers) >= len(rows) else rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _find_header(
    rows: list[Row], width: int, numeric: list[int], header: bool | None, name: str
) -> tuple[list[str], int]:
    """The names, or none, and the index of the first row of data."""

    def is_data(row: Row) -> bool:
        if len(row.cells) < width:
            return looks_numeric(row.cells[0])
        cells = [row.cells[column] for column in numeric]
        return any(map(looks_numeric, cells)) or all(map(is_missing, cells))

    top = rows[:_MOST_TITLE_ROWS]
    if numeric:
        first = next((index for index, row in enumerate(top) if is_data(row)), len(top))
    else:  # nothing but words, of which the first full row is the header unless its words come again
        first = next((index for index, row in enumerate(top) if len(row.cells) >= width), 0) + 1
    if not rows[first:]:
        raise ValueError("it holds no rows of numbers")
    words = {
        fold(cell) for cell in {cell for row in rows[first:] for cell in row.cells} if cell and not looks_numeric(cell)
    }
    repeated = {tuple(row.cells) for row in rows[first:]} if numeric or len(words) > 2 * width else set()
    for index, row in enumerate(rows[:first]):
        if len(row.cells) >= width and tuple(row.cells) not in repeated and words.intersection(map(fold, row.cells)):
            first = index if not (header and index == 0) else first
            break
    full = [index for index in range(first) if len(rows[index].cells) >= width]
    if not full and first and len(rows[first - 1].cells) == width - 1 > 1 and _counts_rows(Grid.of(rows[first:])):
        full = [first - 1]
    if header is False:
        return [], full[-1] if full else first
    doubt = _may_name_columns(rows[first:], numeric)
    if not full:
        if header is None and doubt:
            raise ValueError(f"row {rows[first].line} may number the columns, or be data: say which with header=")
        return (rows[first].cells, first + 1) if header else ([], first)
    chosen = full.pop()
    while full and rows[full[-1]].line + 1 == rows[chosen].line and _describes(rows[chosen], rows[full[-1]]):
        chosen = full.pop()
    if full and rows[full[-1]].line + 1 == rows[chosen].line and len({"", *rows[full[-1]].cells}) > width:
        warn(f"{name} has two rows of names, of which row {rows[chosen].line} ({_shown(rows[chosen])}) is taken")
    for index, row in enumerate(rows[chosen + 1 : first], chosen + 1):
        if any(cell[:1].isdigit() for cell in row.cells):
            return rows[chosen].cells, index
        warn(f"{name}: row {row.line} ({_shown(row)}) is taken for units or a remark, and is left out")
    if doubt:
        warn(f"{name}: row {rows[first].line} ({_shown(rows[first])}) looks like a second header, but is read as data")
    return rows[chosen].cells, first


def _describes(row: Row, above: Row) -> bool:
    """Whether ``row`` gives the units or types of the names ``above``, as opposed to names below those of groups."""
    distinct, distinct_above = (len({cell for cell in each.cells if cell}) for each in (row, above))
    units, units_above = (sum(bool(_UNIT.fullmatch(cell)) for cell in each.cells) for each in (row, above))
    return distinct < distinct_above or (distinct == distinct_above and units > units_above and 2 * units >= distinct)


def _may_name_columns(rows: Sequence[Row], numeric: list[int]) -> bool:
    """Whether the first row's numbers may be years, wavelengths or pandas' 0, 1, 2: in order, and unlike the rest."""
    columns = [column for column, cell in enumerate(rows[0].cells[:50]) if column in numeric and looks_numeric(cell)]
    cells = [[row.cells[column] for column in columns] for row in rows[:50] if len(row.cells) > max(columns, default=0)]
    spelt = [[parse_number(cell, "," if parse_number(cell) is None else ".") for cell in row] for row in cells]
    values = np.array([row for row in spelt if None not in row], float)
    if len(columns) < 2 or len(values) < 2:
        return False
    first, others, steps = values[0], values[1:], np.diff(values)
    if not ((steps[0] > 0).all() or (steps[0] < 0).all()):
        return False
    is_even = np.asarray(np.isclose(steps, steps[:, :1]).all(1))
    is_year = (values >= 1900) & (values <= 2100) & (values % 1 == 0)
    low, high = others.min(0), others.max(0)
    is_apart = (first > 0) & ((first < low - 3 * (high - low)) | (first > high + 3 * (high - low)))
    is_index = (first == np.arange(len(first))).all() and (len(first) >= 8 or (others[:9] % 1).any(1).all())
    return bool(
        is_index
        or (is_year[0].all() and not is_year[1:].all(1).any())
        or (len(others) >= 3 and others.size >= 12 and is_apart.all())
        or (len(first) >= 4 and is_even[0] and not is_even[1:].any())
    )


def _refuse_swallowed_rows(grid: Grid, numeric: list[int], separator: str) -> None:
    """Two stray quotation marks make one cell of the rows between: its first and last lines each complete a row."""
    for block in (block for block in grid.blocks if block.may_hold("\n")):
        cells = block.take(range(grid.width))
        for index in np.flatnonzero(pc.match_substring(cells, "\n")):
            (row, column), lines = divmod(int(index), grid.width), cells[index].as_py().split("\n")
            before, after = (line.split(separator.strip() or None) for line in (lines[-1], lines[0]))
            if len(before) <= column or len(after) < grid.width - column or grid.width == 1:
                continue
            rest = [*before[:column], None, *after[len(after) - (grid.width - column - 1) :]][: grid.width]
            fits = (
                looks_numeric(cell.strip()) if other in numeric else cell.strip() in block.take([other]).to_pylist()
                for other, cell in enumerate(rest)
                if cell is not None and (other in numeric or not numeric)
            )
            if all(fits):
                raise ValueError(open_quote(block.lines[row]))


def _counts_rows(grid: Grid) -> bool:
    """Whether the first column could be the rows' numbers: whole, and all different."""
    return bool(grid.matches(0, r"^\d+$").all()) and len(grid.column(0).unique()) == len(grid)


def _shown(row: Row) -> str:
    return f"{', '.join(row.cells):.40}"
