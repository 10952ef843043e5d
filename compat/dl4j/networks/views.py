"""NumPy arrays that behave as DL4J's views do: a write reaches the network, and training shows in them."""

import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from compat.dl4j.parts.slots import Slot
from compat.dl4j.schema.javalike import JavaMap
from functional import Model

Vector = np.ndarray


class Mirror:
    """A flat vector that is kept equal to part of a model for as long as anyone holds a view of it.

    While nobody does, it costs nothing. While somebody does, each use of the network compares it with a copy.
    """

    def __init__(self, read: Callable[[Model], Vector], write: Callable[[Model, Vector], Model]) -> None:
        self._read, self._write = read, write
        self._memory: Vector | None = None
        self._known = b""
        self._lent: Callable[[], Vector | None] = lambda: None

    def lend(self, model: Model) -> Vector:
        """The vector. Any writes must have been collected."""
        if (lent := self._lent()) is None:
            self._memory = np.array(self._read(model), model.dtype)
            # NumPy makes this array the base of all its views, so it lives exactly as long as one of them does.
            lent = np.frombuffer(self._memory.view(np.uint8).data, model.dtype)
            self._lent, self._known = weakref.ref(lent), self._memory.tobytes()
        return lent

    def adopt(self, memory: Vector, model: Model) -> None:
        """Use the caller's flat array from now on."""
        self._memory, self._lent = memory, lambda: memory
        self.show(model)

    def collect(self, model: Model) -> Model:
        """``model`` with whatever has been written into the vector."""
        if self._memory is None:
            return model
        if (now := self._memory.tobytes()) != self._known:
            model, self._known = self._write(model, self._memory), now
        if self._lent() is None:
            self.release()
        return model

    def release(self) -> None:
        """Stop following the vector."""
        self._memory, self._known, self._lent = None, b"", lambda: None

    def show(self, model: Model) -> None:
        """Bring the vector up to date with ``model``."""
        if self._memory is not None:
            self._memory[:] = self._read(model)
            self._known = self._memory.tobytes()


def assign(view: np.ndarray, values: ArrayLike, what: str) -> None:
    """Copy ``values`` into ``view``. Their shapes may differ only by axes of size 1."""
    values = np.asarray(values)
    if values.squeeze().shape != view.squeeze().shape:
        raise ValueError(f"{what} has the shape {list(view.shape)}, so it cannot be set from {list(values.shape)}")
    view[...] = values.reshape(view.shape)


class Table(JavaMap[str, np.ndarray]):
    """Views of the arrays in a flat vector, in DL4J's shapes. Setting an entry copies into it."""

    @classmethod
    def of(cls, flat: Vector, slots: Iterable[tuple[str, Slot]]) -> "Table":
        """The views of ``flat``, which holds these slots one after another, under the keys given with them."""
        views, start = {}, 0
        for key, slot in slots:
            views[key] = flat[start : start + slot.size].reshape(slot.shape, order=slot.order)
            start += slot.size
        return cls(views)

    def __missing__(self, key: str) -> np.ndarray:
        raise ValueError(f"there is no parameter {key!r}; the keys are {list(self)}")

    def __setitem__(self, key: str, values: ArrayLike) -> None:
        assign(self[key], values, repr(key))

    def update(self, *given: Any, **named: Any) -> None:
        """Set several entries: all of them, or none if one does not fit."""
        changes = dict(*given, **named)
        for key, values in changes.items():
            assign(np.empty_like(self[key]), values, repr(key))
        for key, values in changes.items():
            self[key] = values

    putAll = update


class Gradient:
    """A flat gradient, and its arrays as views of it."""

    def __init__(self, flat: Vector, slots: Iterable[tuple[str, Slot]]) -> None:
        self._flat, self._table = flat, Table.of(flat, slots)

    def gradient(self) -> Vector:
        """All the values, ``[numParams]``, in the order of ``params()``."""
        return self._flat

    def gradientForVariable(self) -> Table:
        """The arrays, by the keys of ``paramTable()``."""
        return self._table

    def getGradientFor(self, key: str) -> np.ndarray:
        """One array."""
        return self._table[key]

    def setGradientFor(self, key: str, values: ArrayLike, order: str | None = None) -> None:
        """Overwrite one array."""
        self._table[key] = values

    def __repr__(self) -> str:
        return f"<Gradient of {', '.join(self._table)}>"


class Pair(NamedTuple):
    """Two results, which can also be unpacked."""

    first: Any
    second: Any

    def getFirst(self) -> Any:
        return self.first

    def getSecond(self) -> Any:
        return self.second

    getLeft = getKey = getFirst  # type: ignore[misc]
    getRight = getValue = getSecond  # type: ignore[misc]
