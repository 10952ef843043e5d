"""Keeps track of which changeable objects can no longer be trusted, and of what has changed since when."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from compat.dl4j.data.transform.cells import DataVecRecord
from compat.dl4j.java.values import Causes, Cell, Instance, Unknown
from compat.dl4j.schema.builders import RecordBuilder
from compat.dl4j.schema.records import Record

CONTAINERS = (list, dict, np.ndarray)
NATIVES = (Record, RecordBuilder)
MUTABLE = (*CONTAINERS, *NATIVES)


@dataclass(eq=False)
class Tracked:
    """An object. Whatever spoils it also spoils its ``holders``."""

    value: Any
    born: int
    causes: Causes = frozenset()
    holders: set["Tracked"] = field(default_factory=set)


class Heap:
    """The journal lists every change, so that code which may not have run can be undone or put in doubt."""

    def __init__(self) -> None:
        self.tracked: dict[int, Tracked] = {}
        self.journal: list[tuple[Cell | Tracked | None, Any]] = []
        self.is_timeless = False

    @property
    def now(self) -> int:
        return 0 if self.is_timeless else len(self.journal)

    def mark(self) -> int:
        """A time later than the birth of everything that exists."""
        self.journal.append((None, None))
        return len(self.journal)

    @contextmanager
    def timeless(self) -> Iterator[None]:
        """For a class's initialisation, which holds whichever branch happened to set it off."""
        before = self.journal, self.is_timeless
        self.journal, self.is_timeless = [], True
        try:
            yield
        finally:
            self.journal, self.is_timeless = before

    def track(self, value: object, born: int | None = None) -> Tracked:
        if id(value) not in self.tracked:
            self.tracked[id(value)] = Tracked(value, self.now if born is None else born)
        return self.tracked[id(value)]

    def write(self, cell: Cell, value: Any) -> None:
        self.journal.append((cell, cell.value))
        cell.value = value

    def touch(self, value: object) -> None:
        """Note that ``value`` is being changed."""
        self.journal.append((self.track(value, 0), None))

    def hold(self, holder: object, part: object) -> None:
        """Note that ``part`` is now a part of ``holder``."""
        self.track(part).holders.add(self.track(holder))
        self.spoil(holder, self.track(part).causes)

    def holders(self, value: object) -> list[Tracked]:
        """``value`` and all that it is a part of."""
        found = [self.track(value)]
        seen = set(found)
        for each in found:
            found += each.holders - seen
            seen |= each.holders
        return found

    def spoil(self, value: object, causes: Causes) -> None:
        """A schema or a transform cannot be changed once it is made, so it stays as it is."""
        if not isinstance(value, DataVecRecord) and not causes <= self.track(value).causes:
            for each in self.holders(value):
                each.causes |= causes

    def spoilt(self, value: object) -> Causes:
        return self.tracked[id(value)].causes if id(value) in self.tracked else frozenset()

    def doubts(self, value: object) -> Causes:
        """Everything that keeps ``value`` and its contents from being known."""
        return frozenset().union(*(x.causes if isinstance(x, Unknown) else self.spoilt(x) for x in contents(value)))

    def changes(self, mark: int) -> tuple[dict[Cell, Any], list[Any]]:
        """Of what existed at ``mark``: the variables written since, with their values then, and the objects changed."""
        older = [(each, old) for each, old in reversed(self.journal[mark:]) if each is not None and each.born < mark]
        cells = {each: old for each, old in older if isinstance(each, Cell)}
        return cells, [each.value for each in {each for each, _ in older if isinstance(each, Tracked)}]


def contents(value: object, *, fields: bool = False) -> Iterator[Any]:
    """The unknown values and the objects among ``value`` and whatever it contains."""
    waiting, seen = [value], set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, int | float | str | None) or id(value) in seen:
            continue
        seen.add(id(value))
        yield value
        if isinstance(value, list | tuple | dict):
            waiting += value.values() if isinstance(value, dict) else value
        elif isinstance(value, Unknown):
            waiting += value.candidates
        elif fields and isinstance(value, Instance):
            waiting += (cell.value for cell in value.fields.values())
