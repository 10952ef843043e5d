"""Java-style builders, derived from records."""

import difflib
from collections.abc import Callable
from typing import Any, ClassVar, Self

from compat.common.errors import ConversionError, located
from compat.dl4j.schema.records import INERT, Record, gather


class RecordBuilder:
    """Fills in a draft of a record, one chained call at a time.

    The call ``name(...)`` runs the record's ``on_name`` if it has one, and otherwise sets the field ``name``.
    ``setName(...)`` does the same, and ``getName()`` reads the draft.
    """

    record: ClassVar[type["Buildable"]]

    def __init__(self, *arguments: object) -> None:
        self.draft: Any = self.record.__new__(self.record)
        Record.__init__(self.draft)
        self.draft.start_builder(arguments)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or name == "draft":
            raise AttributeError(name)
        spellings = [name.removesuffix("_"), *([name[3].lower() + name[4:]] if name[:3] == "set" and name[3:] else [])]
        for spelling in spellings:
            if (action := self._action(spelling)) is not None:
                return self._chained(spelling, action)
        if name.startswith(("get", "is")) and hasattr(self.draft, name):
            getter: Callable[..., Any] = getattr(self.draft, name)
            return getter
        close = difflib.get_close_matches(name, dir(self), 3)
        hint = f"; did you mean {' or '.join(close)}?" if close else ""
        raise AttributeError(f"{type(self).__qualname__} has no method {name!r}{hint}")

    def __dir__(self) -> list[str]:
        fields = [name for field in self.record.fields.values() for name in (field.name, *field.spellings)]
        actions = [name.removeprefix("on_") for name in dir(self.record) if name.startswith("on_")]
        return sorted({*fields, *actions, *(name for name in dir(type(self)) if name[0] != "_" and name != "record")})

    def clone(self) -> Self:
        """A builder with a copy of the draft."""
        copied = type(self).__new__(type(self))
        copied.__dict__.update(self.__dict__ | {"draft": self.draft.clone()})
        return copied

    def build(self) -> Any:
        """The record. The builder can go on being used."""
        return self.draft.clone()

    def _action(self, name: str) -> Callable[..., object] | None:
        if hasattr(self.record, f"on_{name}"):
            action: Callable[..., Any] = getattr(self.draft, f"on_{name}")
            return action
        if (field := self.record.field_named(name)) is not None:
            return lambda *values: setattr(self.draft, field.name, gather(values))
        return (lambda *values: None) if INERT.fullmatch(name.lower()) else None

    def _chained(self, name: str, action: Callable[..., object]) -> Callable[..., Self]:
        def call(*arguments: Any) -> Any:
            with located(f"{type(self).__qualname__}.{name}"):
                try:
                    action(*arguments)
                except TypeError as error:
                    raise ConversionError(f"it cannot take the arguments {arguments}") from error
            self.draft.calls.add(name)
            return self

        return call


class Buildable(Record):
    """A record with a ``Builder``, whose constructor takes ``builder_signatures``."""

    Builder: ClassVar[type[Any]]
    builder_signatures: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        members = {"record": cls, "__qualname__": f"{cls.__name__}.Builder", "__module__": cls.__module__}
        cls.Builder = type("Builder", (RecordBuilder,), members)

    @classmethod
    def builder(cls, *arguments: Any) -> Any:
        """A new ``Builder``."""
        return cls.Builder(*arguments)

    def start_builder(self, arguments: tuple[object, ...]) -> None:
        """Take the arguments of the builder's constructor."""
        self.take_arguments(self.builder_signatures, arguments)
