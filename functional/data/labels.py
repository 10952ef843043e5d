"""Classes that are written as words."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functional.data.cells import fold, looks_numeric, parse_number


class Words(NamedTuple):
    """A class for each example, as the data spells it. ``place(row)`` says where one stands.

    Attributes:
        order: The numbering that the source implies, as a data set's own or the sorted names of folders.
        exact: Whether these are a program's strings, in which ``"1"`` is a name and letter case tells classes apart.
    """

    texts: list[str]
    place: Callable[[int], str]
    order: tuple[str, ...] = ()
    exact: bool = False

    @classmethod
    def of_folders(cls, files: Sequence[Path], given: Sequence[Path]) -> "Words":
        """The name of each file's folder, which must lie below the paths that were ``given``."""
        roots = set(given)
        if loose := [file for file in files if file in roots or file.parent in roots]:
            raise ValueError(f"{loose[0]} has no class: put each file in a folder that is named after its class")
        names = [file.parent.name for file in files]
        return cls(names, lambda row: str(files[row]), tuple(sorted(set(names))))


def find_classes(labels: Iterable[str]) -> tuple[str, ...]:
    """The classes among ``labels``, in order, each in its commonest spelling.

    >>> find_classes(["dog", "Cat", "cat ", "cat", "cat", "10", "9.0", "9", "9"])
    ('9', '10', 'cat', 'dog')
    """
    spellings: dict[tuple[float, str], str] = {}
    for label, _ in Counter(labels).most_common():
        spellings.setdefault(_key(label), label)
    return tuple(spellings[key] for key in sorted(spellings))


def class_ids(labels: Sequence[str], classes: Sequence[str], place: Callable[[int], str]) -> NDArray[np.int32]:
    """``[labels]``: each one's index in ``classes``, whatever its letter case. ``place(row)`` is for the message."""
    exact, alike = ({same(name): index for index, name in enumerate(classes)} for same in (str, _key))
    ids = {label: exact.get(label, alike.get(_key(label))) for label in dict.fromkeys(labels)}
    for label, index in ids.items():
        if index is None:
            raise ValueError(f"{place(labels.index(label))}: {label!r} is not one of the classes {listed(classes)}")
    return np.array([ids[label] for label in labels], np.int32)


def listed(names: Sequence[str], most: int = 12) -> str:
    """Some of ``names``, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _key(label: str) -> tuple[float, str]:
    word = fold(label)
    if not looks_numeric(word):
        return np.inf, word.rstrip(".") or word
    return parse_number(word) or parse_number(word, ",") or 0.0, ""
