"""Lets source drive the builders that are plain classes: DataVec's and those of transfer learning."""

from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Self

from compat.dl4j.schema.builders import RecordBuilder


class Forwarding(RecordBuilder):
    """Passes each chained call on to ``builder``, which is ``None`` if it could not be made."""

    plain: ClassVar[type]

    def __init__(self, *arguments: object) -> None:
        self.builder: Any = self.plain(*arguments)

    @classmethod
    def hollow(cls) -> Self:
        """One that takes any calls, so that the chain is read to its end."""
        made = cls.__new__(cls)
        made.builder = None
        return made

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if self.builder is None:
            return lambda *arguments: self
        if name.startswith("_") or not callable(method := getattr(self.builder, name, None)):
            raise AttributeError(f"{type(self).__qualname__} has no method {name!r}")
        return method  # type: ignore[no-any-return]

    def build(self) -> Any:
        return self.builder.build()

    def clone(self) -> Self:
        raise TypeError("it cannot be copied")


@cache
def forwarding(plain: type, name: str) -> type[Forwarding]:
    """The class that stands for ``plain``, which Java calls ``name``."""
    return type(name.rpartition(".")[2], (Forwarding,), {"plain": plain, "__qualname__": name})
