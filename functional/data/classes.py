"""From the names of classes to an output's labels, and from its scores back to names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functional.activations import Softmax
from functional.data.cells import parse_lone_number
from functional.data.labels import Words, class_ids, find_classes, listed
from functional.data.raw import holds_objects, is_frame
from functional.data.steps import warn
from functional.graph.ports import Output

_NAMING = "model.with_classes([...]), classes= or --classes"
_BETWEEN = re.compile("[,;|]")


class Lists(list[list[Any]]):
    """Several labels for each example: a tag for each token, or all the classes that apply."""

    @property
    def words(self) -> Words | None:
        """All the names in a row, or ``None`` if they are numbers."""
        names = [name for row in self for name in row]
        if not holds_objects(names):
            return None
        ends = np.cumsum([len(row) for row in self])
        return _as_words(names, lambda index: f"the labels of example {np.searchsorted(ends, index, 'right')}")


class Cells(Lists):
    """The classes that apply, from a table's cells such as ``a, b``. One of the ``known`` names is never cut."""

    def __init__(self, cells: Words, known: Sequence[str]) -> None:
        super().__init__([cell] if cell in known else _names_in(cell) for cell in cells.texts)
        self._place = cells.place

    @property
    def words(self) -> Words | None:
        rows = [row for row, names in enumerate(self) for _ in names]
        return Words([name for names in self for name in names], lambda at: self._place(rows[at])) if rows else None


def as_labels(given: Any) -> Words | Lists | np.ndarray:
    """One output's labels, from any collection of names, numbers, or lists of either."""
    if isinstance(given, Words | Lists):
        return given
    if is_frame(given):
        given = np.asarray(given)
    if isinstance(given, np.ndarray) and given.shape[1:] == (1,) and holds_objects(given):
        given = given[:, 0]
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise TypeError(f"labels must be a list or an array, with an item for each example, not {given!r:.60}")
    if getattr(getattr(given, "dtype", None), "kind", "O") not in "OUST":
        return np.asarray(given)
    rows = list(given)
    is_list = [isinstance(row, Iterable) and not isinstance(row, str | bytes) for row in rows]
    if any(is_list) and not all(is_list):
        row = is_list.index(False)
        raise ValueError(f"label {row}: {rows[row]!r:.60} is among labels that are lists; give [] for none")
    if any(is_list):
        lists = Lists(map(list, rows))
        return lists if holds_objects(lists) or len(set(map(len, lists))) > 1 else np.array(lists)
    return _as_words(rows, "label {}".format) if any(isinstance(row, str) for row in rows) else np.array(rows)


def find_order(words: Words, port: Output, width: int | None, *, fresh: bool) -> tuple[str, ...]:
    """The names of the classes in the order of the outputs, or none if the labels serve as they are.

    Only a ``fresh`` model, which is about to be trained for the first time, can take any order.
    """
    found = tuple(sorted(set(words.texts))) if words.exact else find_classes(words.texts)
    count = width and max(width, 2)
    if fresh and len(found) < 2:
        raise ValueError(f"every label is {found[0]!r}, as at {words.place(0)}; --label says where the labels are")
    ordered = words.order and len(words.order) == count and words.order != _indices(count)
    if not (words.exact or ordered) and _count_from_zero(words, found, port, width, fresh):
        return ()
    names = words.order if len(find_classes(words.order)) == len(words.order) > 0 else found
    if not fresh and not words.order:
        raise ValueError(f"the model does not name its classes: list {listed(names)} in its order, with {_NAMING}")
    joined = next(filter(_BETWEEN.search, names), None)
    if count and len(names) > count and joined and has_independent_classes(port):
        raise ValueError(
            f"the model has {count} classes, but the data has {len(names)}, such as {joined!r}: "
            "for several labels, give each example a list of names"
        )
    if count and (len(names) > count or (len(names) < count and not fresh)):
        raise ValueError(
            f"the model has {count} classes, but the data has {len(names)}: {listed(names)}. "
            f"--label says where the labels are; name the model's classes with {_NAMING}"
        )
    if count and len(names) < count:
        warn(f"the model has {count} classes, but the data has only {len(names)}: {listed(names)}")
    elif not fresh:
        warn(f"the model does not name its classes, so they are taken to be {listed(names)}; {_NAMING} changes that")
    return names


def encode(words: Words, names: tuple[str, ...], port: Output, width: int | None) -> np.ndarray:
    """The labels as the output takes them."""
    if names:
        ids = class_ids(words.texts, names, words.place)
    elif width == 1:
        return _numbers(words)[:, None]
    else:
        ids = class_ids(words.texts, _indices(width or int(_numbers(words).max()) + 1), words.place)
    if width == 1:
        return ids[:, None].astype(float)
    takes_ids = width is None or (port.classifies and not (has_independent_classes(port) or port.scaling))
    return ids if takes_ids else (ids[:, None] == np.arange(width or 0)).astype(np.float32)


def has_independent_classes(port: Output) -> bool:
    """Whether each of the output's values is a decision of its own."""
    return port.yes_or_no and not isinstance(port.activation, Softmax)


def takes_several(port: Output, width: int | None) -> bool:
    """Whether any number of the output's ``width`` classes may apply at once."""
    return has_independent_classes(port) and (width or 0) > 1


def likeliest(scores: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """The class for each row of ``scores`` ``[..., classes]``: its name, or with no ``names`` its number."""
    ids = scores[..., : len(names) or None].argmax(-1) if scores.shape[-1] > 1 else (scores[..., 0] > 0.5).astype(int)
    return np.array(names, object)[ids] if names else ids


def present(scores: np.ndarray, names: Sequence[str]) -> list[Any]:
    """As `likeliest`, for independent classes: a list of those above one half."""
    if scores.ndim > 1:
        return [present(row, names) for row in scores]
    ids = np.flatnonzero(scores[: len(names) or None] > 0.5).tolist()
    return [names[index] for index in ids] if names else ids


def _names_in(cell: str) -> list[str]:
    if cell.startswith("[") and cell.endswith("]"):  # a list or an array, as pandas writes it
        return [name for _, name in re.findall(r"""(['"])(.*?)\1""", cell)] or cell[1:-1].replace(",", " ").split()
    return [name.strip() for name in _BETWEEN.split(cell) if name.strip()]


def _as_words(names: list[Any], place: Any) -> Words:
    for index, name in enumerate(names):
        if not isinstance(name, str):
            raise ValueError(f"{place(index)}: {name!r} is among labels that are names")
    return Words(list(map(str, names)), place, exact=True)


def _count_from_zero(words: Words, found: tuple[str, ...], port: Output, width: int | None, fresh: bool) -> bool:
    """Whether the labels are numbers that the output takes as they are."""
    numbers, count = [parse_lone_number(name) for name in found], width and max(width, 2)
    if None in numbers:
        return False
    values = np.array(numbers, float)
    if width == 1 and (values.min() >= 0 or not has_independent_classes(port)) and values.max() <= 1:
        return True
    if (wrong := np.flatnonzero(values != values.round())).size:
        place = words.place(words.texts.index(found[wrong[0]]))
        raise ValueError(f"{place}: {found[wrong[0]]} is not a class; --label says where the labels are")
    if values.min() >= 0 and values.max() < (count or np.inf):
        return True
    if not fresh or len(found) != count:
        name = found[0 if values.min() < 0 else -1]
        raise ValueError(
            f"{words.place(words.texts.index(name))}: {name} is out of range for the model's {count} classes, "
            f"which count from 0. If the data numbers them otherwise, list its numbers with {_NAMING}"
        )
    return False


def _indices(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _numbers(words: Words) -> NDArray[np.float64]:
    if None in (numbers := list(map(parse_lone_number, words.texts))):
        row = numbers.index(None)
        raise ValueError(f"{words.place(row)}: {words.texts[row]!r} is not a number, and the model names no classes")
    return np.array(numbers, float)
