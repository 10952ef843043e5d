"""Lists, maps and enums that answer to Java's method names as well as Python's."""

from enum import StrEnum
from typing import Any, Self, TypeVar

from compat.common.errors import ConversionError

Item = TypeVar("Item")
Name = TypeVar("Name")


class JavaList(list[Item]):
    """A list with ``get``, ``set``, ``add`` and ``size``."""

    def get(self, index: int) -> Item:
        return self[index]

    def set(self, index: int, item: Item) -> None:
        self[index] = item

    def add(self, item: Item) -> None:
        self.append(item)

    def size(self) -> int:
        return len(self)


class JavaMap(dict[Name, Item]):
    """A dict with ``put``, ``remove``, ``containsKey``, ``keySet`` and ``size``."""

    def put(self, key: Name, value: Item) -> None:
        self[key] = value

    def remove(self, key: Name) -> Item | None:
        return self.pop(key, None)

    def containsKey(self, key: Name) -> bool:
        return key in self

    def keySet(self) -> JavaList[Name]:
        return JavaList(self)

    def size(self) -> int:
        return len(self)


class JavaEnum(StrEnum):
    """An enum whose members are their own names. A Python keyword gains an underscore: ``None_``."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[Any]) -> str:
        return name.removesuffix("_")

    @classmethod
    def valueOf(cls, name: object) -> Self:
        """The member called ``name``, in any letter case."""
        for member in cls:
            if isinstance(name, str) and member.value.lower() == name.lower():
                return member
        raise ConversionError(f"{name!r} is not a known {cls.__name__}; these are: {', '.join(cls)}")

    @classmethod
    def values(cls) -> JavaList[Self]:
        """All the members, in order."""
        return JavaList(cls)
