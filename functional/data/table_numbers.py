"""What a table's numbers show about it: which mark is the decimal one, and which rows are totals."""

import re
from collections import Counter

import numpy as np
import pyarrow.compute as pc

from functional.data.cells import fold, parse_number
from functional.data.grids import Grid
from functional.data.steps import warn

_VOTES = 200
_EITHER_MARK = r"^[-+\x{2212}]?[1-9]\d{0,2}[.,]\d{3}$"
_TOTAL = re.compile(r"(grand )?(totaa?l[es]?|sum|summe|suma|somme|gesamt\w*|итого|всего|[合总總][计計]|합계)\W*")
_MEAN = re.compile(r"(average|avg|mean|mittelwert|durchschnitt|moyenne|promedio|среднее|平均值?)\W*")
_SUBTOTAL = r"^(sub[- ]?total|zwischensumme|sous-total|小[计計])"


def find_decimal(grid: Grid, numeric: list[int], separator: str | None) -> str | None:
    """The decimal mark of the ``numeric`` columns, or ``None`` if their marks could all be either, as in 1,234."""
    votes, doubtful = Counter[str](), set[str]()
    for block in (block for block in grid.blocks if block.may_hold(".,")):
        cells = block.take(numeric)
        cells = cells.filter(pc.match_substring_regex(cells, "[.,]"))
        is_either = pc.match_substring_regex(cells, _EITHER_MARK)
        doubtful.update(pc.utf8_slice_codeunits(cells.filter(is_either), -4, -3).unique().to_pylist())
        for cell in cells.filter(pc.invert(is_either))[:_VOTES].to_pylist():
            votes.update(mark for mark in ".," if parse_number(cell, mark) is not None)
        if votes.total() >= _VOTES // 2:
            break
    if votes:
        return votes.most_common(1)[0][0]
    # Semicolons come from where a point groups thousands; and no program writes decimals as both 950 and 1.200.
    mixed = (all(grid.matches(column, form).any() for form in (r"^-?\d+$", r"\.\d\d0$")) for column in numeric)
    return None if "," in doubtful or (doubtful and (separator == ";" or any(mixed))) else "."


def without_totals(grid: Grid, name: str, numeric: list[int], decimal: str | None) -> Grid:
    """A row near the end goes if both its first word and its numbers say that it sums up. One sign is a warning."""
    is_data, places = ~grid.matches(0, _SUBTOTAL), np.arange(len(grid))
    if not numeric or 2 * is_data.sum() <= len(grid):
        return grid
    ending = np.concatenate([block.numbers(numeric, decimal) for block in grid.only(places >= len(grid) - 12).blocks])
    for index in places[2:][-3:].tolist():
        row, numbers, before = grid[index], ending[index - len(grid)], ending[: index - len(grid)]
        word = fold(next(filter(None, row.cells), ""))
        is_total, is_mean = bool(_TOTAL.fullmatch(word)), bool(_MEAN.fullmatch(word))
        is_large = index > 2 and 2 * (np.abs(numbers) > np.abs(before)).all(0).sum() >= len(numeric)
        if not (is_total or is_mean or is_large):
            continue
        above = grid.only(is_data & (places < index))
        sums = sum((np.nansum(block.numbers(numeric, decimal), 0) for block in above.blocks), np.zeros(len(numeric)))
        is_known = np.isfinite(numbers) & (numbers != 0)
        fits = np.isclose(numbers, sums / max(len(above), 1) if is_mean else sums, rtol=5e-3)[is_known]
        if (is_total and fits.any()) or (is_mean and fits.any() and fits.all()):
            is_data[index] = False
        elif is_total or (is_mean and not np.isfinite(numbers).all()) or (len(fits) > 1 and fits.all()):
            warn(f"{name}: row {row.line} may hold totals, but is read as data; delete it if it does")
    if not is_data.all():
        warn(f"{name}: the totals or averages in row {', '.join(map(str, grid.lines[~is_data][:10]))} are left out")
    return grid.only(is_data)
