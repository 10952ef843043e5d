"""Sorts out the arguments of Java's overloaded methods."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from compat.dl4j.data.datasets import Examples
from functional import Batch
from functional.data.batch import as_batch


class LayerWorkspaceMgr:
    """Accepted wherever DL4J takes one, and without meaning here."""

    @classmethod
    def noWorkspaces(cls) -> "LayerWorkspaceMgr":
        return cls()

    noWorkspacesImmutable = noWorkspaces


def split_flags(arguments: tuple[object, ...]) -> tuple[list[bool], list[Any]]:
    """The booleans, with ``TrainingMode`` as one, and the rest but for workspaces."""
    flags, others = [], []
    for argument in arguments:
        if isinstance(argument, bool | np.bool_):
            flags.append(bool(argument))
        elif isinstance(argument, str) and argument in ("TRAIN", "TEST"):
            flags.append(argument == "TRAIN")
        elif not isinstance(argument, LayerWorkspaceMgr):
            others.append(argument)
    return flags, others


def is_array_list(given: object) -> bool:
    """Whether this stands for an ``INDArray[]``, as opposed to the rows of one array."""
    if not isinstance(given, list | tuple):
        return False
    return isinstance(given, tuple) or all(item is None or getattr(item, "ndim", 0) > 0 for item in given)


def as_arrays(given: Any) -> list[Any]:
    """An ``INDArray[]``, one array or ``None``, as a list."""
    if given is None:
        return []
    return list(given) if is_array_list(given) else [given]


def varargs(given: Any) -> list[Any]:
    """The arrays of an ``INDArray...``, whether they come one by one or in a list."""
    return as_arrays(given[0]) if len(given) == 1 else list(given)


def is_one_batch(data: object) -> bool:
    return isinstance(data, Examples | Batch)


def is_iterator(data: object) -> bool:
    """Whether this gives data sets: an iterator in Java's manner or in Python's, or a list of them."""
    if isinstance(data, list | tuple):
        return not is_one_batch(data) and bool(data) and all(map(is_one_batch, data))
    return hasattr(data, "hasNext") or isinstance(data, Iterator)


def batches(data: Any) -> Iterator[Batch]:
    """One pass over ``data``. As in DL4J, an iterator goes on from where it is, and is reset if that is its end."""
    if is_one_batch(data):
        yield as_batch(data)
        return
    if not is_iterator(data):
        raise TypeError(f"expected a DataSet, a MultiDataSet or an iterator of them, not {type(data).__name__}")
    empty = True
    for item in _rest_of(data) if hasattr(data, "hasNext") else data:
        empty = False
        yield as_batch(item)
    if empty:
        raise ValueError("the iterator has no data; a Python generator serves for only one pass")


def rewind(data: object) -> None:
    """Reset ``data``, if it is an iterator that can be."""
    if hasattr(data, "reset") and getattr(data, "resetSupported", lambda: True)():
        data.reset()


def _rest_of(iterator: Any) -> Iterator[object]:
    if not iterator.hasNext():
        rewind(iterator)
    while iterator.hasNext():
        yield iterator.next()
