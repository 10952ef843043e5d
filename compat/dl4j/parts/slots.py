"""How each of a layer's parameter arrays is stored by DL4J, and what it becomes in a model."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

from functional import Static

Arrays = dict[str, Any]


@dataclass(frozen=True)
class Slot(Static):
    """One of DL4J's arrays. `unpack` and `pack` take NumPy and JAX arrays alike.

    Attributes:
        key: DL4J's name for it.
        name: Its name in the model.
        shape: DL4J's shape.
        role: Decides its updater, its penalties and its constraints. An ``"other"`` is updated like a weight but
            never penalised, and a ``"statistic"`` stands among the model's statistics.
        order: How it lies in the flat vector: ``"C"`` by rows, ``"F"`` by columns.
        axes: The transposition that gives the model's order of axes.
        inner_shape: The model's shape, where a reshape follows the transposition.
        pretrain_only: Supervised training leaves it alone.
        offset: What DL4J has added to the stored values.
    """

    key: str
    name: str
    shape: tuple[int, ...]
    role: Literal["weight", "bias", "other", "statistic"] = "weight"
    _: KW_ONLY
    order: Literal["C", "F"] = "C"
    axes: tuple[int, ...] | None = None
    inner_shape: tuple[int, ...] | None = None
    pretrain_only: bool = False
    offset: float = 0.0

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    @property
    def is_vector(self) -> bool:
        """Whether it is a `bias` or a `row`."""
        return self.shape == (1, self.size) and self.inner_shape == (self.size,)

    @property
    def names(self) -> tuple[str, ...]:
        """The model's arrays that this one holds."""
        return (self.name,)

    def unpack(self, array: Any) -> Arrays:
        """The model's arrays, from DL4J's."""
        array = array.transpose(self._axes)
        array = array.reshape(self.inner_shape or array.shape)
        return {self.name: array - self.offset if self.offset else array}

    def pack(self, arrays: Arrays) -> Any:
        """DL4J's array, from the layer's arrays in the model."""
        array = arrays[self.name].reshape([self.shape[axis] for axis in self._axes])
        array = array.transpose([self._axes.index(axis) for axis in range(len(self.shape))])
        return array + self.offset if self.offset else array

    def within(self, key: str, prefix: str) -> Self:
        """This slot of a wrapped layer, under the wrapper's ``key`` and with its ``prefix`` on the model's names."""
        return replace(self, key=key, name=f"{prefix}/{self.name}")

    @property
    def _axes(self) -> tuple[int, ...]:
        return self.axes or tuple(range(len(self.shape)))


def matrix(key: str, name: str, rows: int, columns: int, *, pretrain_only: bool = False) -> Slot:
    """A weight matrix, which DL4J stores by columns."""
    return Slot(key, name, (rows, columns), order="F", pretrain_only=pretrain_only)


def bias(size: int, key: str = "b", name: str = "b", *, pretrain_only: bool = False) -> Slot:
    """A bias, which DL4J holds as a row."""
    return Slot(key, name, (1, size), "bias", inner_shape=(size,), pretrain_only=pretrain_only)


def row(key: str, name: str, size: int, role: Literal["weight", "other", "statistic"], offset: float = 0.0) -> Slot:
    """Any other vector."""
    return Slot(key, name, (1, size), role, inner_shape=(size,), offset=offset)
