"""The hyperparameters that reach a compiled function as numbers, so that a new value compiles nothing.

They are the fields of this package's own classes that may hold a schedule: learning rates, dropout rates and
penalties. Whatever reads such a field does so through the clock, so `lift` puts a schedule there that finds its value
on the clock. A 0 stays, since it saves work.
"""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from numbers import Real
from typing import Any, TypeVar

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from functional.core.clock import Clock
from functional.core.numerics import is_traced
from functional.core.static import Static, describe
from functional.graph import Graph
from functional.schedules import Rate, Scalar, Schedule

Description = TypeVar("Description")
_REMEMBERED = 256

Settings = NDArray[np.floating] | Array | None


@dataclass(frozen=True)
class PerMember(Schedule):
    """A setting in which the members of an ensemble differ."""

    values: tuple[float, ...]

    def __call__(self, clock: Clock) -> Array:
        return jnp.asarray(jnp.nan)  # enough to trace shapes; whatever computes has gone through `lift`


class _SetClock(Clock):
    settings: Any


@dataclass(frozen=True)
class _Setting(Schedule):
    index: int

    def __call__(self, clock: Clock) -> Array:
        assert isinstance(clock, _SetClock)
        value: Array = clock.settings[self.index]
        return value


def with_settings(clock: Clock, settings: Settings) -> Clock:
    """``clock``, for a description that `lift` has taken these ``settings`` out of."""
    carrying = _SetClock(*clock)
    carrying.settings = settings
    return carrying


def lift(graph: Graph, optimizer: Description, dtype: str, members: int) -> tuple[Graph, Description, Settings]:
    """Both without their settings, and the values of these: ``[settings]``, or ``[members, settings]``."""
    key = id(graph), id(optimizer), dtype, members  # hashing a description would cost more than a small update
    if (found := _lifted.get(key)) is None:
        if len(_lifted) >= _REMEMBERED:
            _lifted.clear()
        found = _lifted[key] = _lift(graph, optimizer, dtype, members), graph, optimizer  # which keeps the ids taken
    return found[0]


_lifted: dict[object, tuple[tuple[Graph, Any, Settings], Graph, object]] = {}


def _lift(graph: Graph, optimizer: Description, dtype: str, members: int) -> tuple[Graph, Description, Settings]:
    values: list[NDArray[np.floating]] = []

    def take(value: float | PerMember) -> Scalar:
        if isinstance(value, PerMember) and len(value.values) != members:
            raise ValueError("the members of this ensemble differ in their settings: take one with functional.unstack")
        values.append(np.full((members,) if members else (), value.values if isinstance(value, PerMember) else value))
        return _Setting(len(values) - 1)

    graph, optimizer = _map_settings((graph, optimizer), take)
    settings = np.stack(values, -1).astype(dtype if dtype == "float64" else "float32") if values else None
    return _shared(graph), optimizer, settings


@lru_cache(maxsize=_REMEMBERED)
def _shared(graph: Graph) -> Graph:
    """The first of all equal graphs, which ``jax.jit`` then knows without comparing it node by node."""
    return graph


def of_member(description: Description, index: int) -> Description:
    """An ensemble's ``description`` with the settings of one member."""
    own: Description = _map_settings(description, lambda x: x.values[index] if isinstance(x, PerMember) else x)
    return own


def of_all(descriptions: Sequence[Any], place: str, settable: bool = False) -> Any:
    """One description for the members of an ensemble, with a `PerMember` for each setting in which they differ."""
    first = descriptions[0]
    if (other := next((each for each in descriptions if each != first), first)) is first:
        return first
    if settable and all(map(_is_number, descriptions)):
        return PerMember(tuple(map(float, descriptions)))
    alike = all(type(each) is type(first) for each in descriptions)
    if alike and type(first) is tuple and len(set(map(len, descriptions))) == 1:
        parts = enumerate(zip(*descriptions, strict=True))
        return tuple(of_all(part, f"{place}[{getattr(part[0], 'name', index)!r}]") for index, part in parts)
    if alike and (fields := _fields(first.__class__)):
        merged = {n: of_all([getattr(x, n) for x in descriptions], f"{place}.{n}", fields[n]) for n in fields}
        return dataclasses.replace(first, **merged)
    raise ValueError(
        f"the models differ in {place}: {describe(first)[:80]} and {describe(other)[:80]}. Members may differ in their "
        "arrays, dropout rates and penalties, and in the rates of functional.optimizers; an optax one they must share"
    )


def _map_settings(value: Any, change: Callable[[Any], Scalar], settable: bool = False) -> Any:
    if settable and (isinstance(value, PerMember) or (_is_number(value) and value)):
        return change(value)
    if type(value) is tuple and value and isinstance(value[0], Static | tuple):
        parts = tuple(_map_settings(part, change) for part in value)
        return value if all(new is old for new, old in zip(parts, value, strict=True)) else parts
    mapped = {name: _map_settings(getattr(value, name), change, own) for name, own in _fields(value.__class__).items()}
    changes = {name: new for name, new in mapped.items() if new is not getattr(value, name)}
    return dataclasses.replace(value, **changes) if changes else value


def _is_number(value: object) -> bool:
    return isinstance(value, Real) or (getattr(value, "shape", None) == () and not is_traced(value))


@cache
def _fields(kind: type) -> dict[str, bool]:
    """Whether each field is a setting. Others' classes are not entered: they may read a number, or drop the clock."""
    if not (issubclass(kind, Static) and dataclasses.is_dataclass(kind) and kind.__module__.startswith("functional.")):
        return {}
    return {field.name: field.type in (Scalar, Rate) for field in dataclasses.fields(kind) if field.init}
