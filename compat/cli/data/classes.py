"""Numbers the classes that a file gives as words."""

from typing import Any

import numpy as np

from compat.cli.data.examples import Words, classifies
from compat.common.errors import warn
from functional import Output
from functional.data.cells import parse_number
from functional.data.labels import class_ids, find_classes, listed


def learn_classes(words: Words, port: Output, width: int | None, *, training: bool) -> tuple[str, ...]:
    """The names of the classes in the order of the outputs, or none if the labels serve as they are."""
    found, count = find_classes(words.texts), width and max(width, 2)
    numbers = [_number(name) for name in found]
    if training and len(found) < 2:
        raise ValueError(f"every label is {found[0]!r}, as at {words.place(0)}; --label says where the labels are")
    if None not in numbers and not (words.order and len(words.order) == count and words.order != _indices(count)):
        values = np.array(numbers, float)
        if (
            width == 1
            and (values.min() >= 0 or not (port.loss and port.loss.independent_classes))
            and values.max() <= 1
        ):
            return ()
        if (wrong := np.flatnonzero(values != values.round())).size:
            place = words.place(words.texts.index(found[wrong[0]]))
            raise ValueError(f"{place}: {found[wrong[0]]} is not a class; --label says where the labels are")
        if values.min() >= 0 and values.max() < (count or np.inf):
            return ()
        if not training or len(found) != count:
            name = found[0 if values.min() < 0 else -1]
            raise ValueError(
                f"{words.place(words.texts.index(name))}: {name} is out of range for the model's {count} classes, "
                "which count from 0. If the file numbers them otherwise, list its numbers with --classes"
            )
    names = words.order if len(find_classes(words.order)) == len(words.order) > 0 else found
    if count and (len(names) > count or (len(names) < count and not training)):
        raise ValueError(
            f"the model has {count} classes, but the data has {len(names)}: {listed(names)}. "
            "--label says where the labels are, and --classes names the model's classes"
        )
    if not training and not words.order:
        raise ValueError(f"the model does not name its classes: list {listed(names)} in its order, with --classes")
    if count and len(names) < count:
        warn(f"the model has {count} classes, but the data has only {len(names)}: {listed(names)}")
    elif not training:
        warn(f"the model does not name its classes, so they are taken to be {listed(names)}; --classes changes that")
    return names


def encode(words: Words, names: tuple[str, ...], port: Output, width: int | None) -> Any:
    """The labels as the output takes them."""
    if names:
        ids: Any = class_ids(words.texts, names, words.place)
    elif width == 1:
        return np.array([_number(text) for text in words.texts], float)[:, None]
    else:
        largest = max(_number(text) or 0 for text in set(words.texts))
        ids = class_ids(words.texts, _indices(width or int(largest) + 1), words.place)
    if width == 1:
        return ids[:, None].astype(float)
    return ids if classifies(port) or width is None else (ids[:, None] == np.arange(width)).astype(np.float32)


def _indices(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _number(text: str) -> float | None:
    return parse_number(text, "," if "," in text else ".")
