"""Prints descriptions as Python expressions, and keeps track of what they need imported."""

import dataclasses
import itertools
import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from functional.checkpoints.registry import name_of, offering_package
from functional.core.static import Static
from functional.graph import Node
from functional.graph.ports import Port

_WIDTH = 120
_INDENT = "    "
_WORTH_A_NAME = 30  # characters, for a description that is repeated
_TOO_LONG = 2000  # characters, for plain data
_PUBLIC = "layers activations losses initializers optimizers regularizers schedules distributions"


class Group(NamedTuple):
    """Items between brackets, which go on one line if they fit. ``is_tuple`` asks for the comma after a single one."""

    opening: str
    items: "tuple[Code, ...]"
    closing: str
    is_tuple: bool = False


Code = str | Group


def flat(code: Code) -> str:
    """``code`` on one line."""
    if isinstance(code, str):
        return code
    comma = "," if code.is_tuple and len(code.items) == 1 else ""
    return f"{code.opening}{', '.join(map(flat, code.items))}{comma}{code.closing}"


def layout(code: Code, indent: str = "") -> str:
    """``code`` over as many lines as it needs."""
    if isinstance(code, str) or len(indent + flat(code)) < _WIDTH:
        return indent + flat(code)
    inner = indent + _INDENT
    together = f"{inner}{', '.join(map(flat, code.items))},"
    lines = (
        [together]
        if len(together) <= _WIDTH and not code.is_tuple
        else [f"{layout(item, inner)}," for item in code.items]
    )
    return "\n".join([indent + code.opening, *lines, indent + code.closing])


def prefixed(prefix: str, code: Code) -> Code:
    """``code`` after a keyword or the target of an assignment."""
    return prefix + code if isinstance(code, str) else code._replace(opening=prefix + code.opening)


class Printer:
    """Writes expressions for the parts of ``values``.

    Attributes:
        definitions: The assignments that must come first: a description that is repeated gets a name.
        stored: Long plain data, by the name under which the expressions read it from the file ``WEIGHTS``.
    """

    def __init__(self, values: tuple[object, ...], reserved: set[str]) -> None:
        self.definitions: list[Code] = []
        self.stored: dict[str, Any] = {}
        self._uses = Counter(_descriptions(values, set()))
        self._names: dict[Any, str] = {}
        self._taken = set(reserved)
        self._imports: dict[str, list[str]] = defaultdict(list)
        self._lookups: list[Code] = []

    def imports(self) -> list[Code]:
        """The statements that import every class printed so far or, if it is not public, find it by its saved name."""
        statements: list[Code] = []
        for module, names in sorted(self._imports.items()):
            line = f"from {module} import {', '.join(sorted(names))}"
            statements.append(
                line if len(line) <= _WIDTH else Group(f"from {module} import (", tuple(sorted(names)), ")")
            )
        return statements + (["", *self._lookups] if self._lookups else [])

    def code(self, value: Any, hint: str = "value") -> Code:
        """An expression for ``value``. ``hint`` is what to call it if it needs a name."""
        if isinstance(value, Static):
            return self._description(value)
        if _is_plain(value) and len(repr(value)) > _TOO_LONG:
            if value not in self._names:
                name = self._define(value, hint, None)
                self.stored[name] = value
            return self._names[value]
        if isinstance(value, tuple):
            return Group("(", tuple(self.code(item, hint) for item in value), ")", is_tuple=True)
        return _literal(value.item() if isinstance(value, np.generic) else value)

    def _description(self, value: Static) -> Code:
        if value in self._names:
            return self._names[value]
        arguments = []
        for field, argument in _arguments(value):
            positional = isinstance(value, Node | Port) and not field.kw_only and field.default is dataclasses.MISSING
            single = isinstance(value, Node) and field.name == "inputs" and len(argument) == 1
            code = self.code(argument[0] if single else argument, field.name)
            arguments.append(code if positional else prefixed(f"{field.name}=", code))
        call = Group(f"{self._class(type(value))}(", tuple(arguments), ")")
        if self._uses[value] > 1 and len(flat(call)) > _WORTH_A_NAME:
            return self._define(value, re.sub(r"(?<=[a-z])(?=[A-Z])", "_", type(value).__name__).lower(), call)
        return call

    def _define(self, key: object, hint: str, code: Code | None) -> str:
        name = self._names[key] = self._fresh(hint.upper())
        reading = f'functional.export.read_description(WEIGHTS, "{name}")'
        self.definitions.append(prefixed(f"{name} = ", code or reading))
        return name

    def _class(self, cls: type[Static]) -> str:
        if cls not in self._names:
            name = self._names[cls] = self._fresh(cls.__name__)
            if home := _home(cls):
                self._imports[home].append(name if name == cls.__name__ else f"{cls.__name__} as {name}")
            else:
                self._lookups.append(Group(f"{name} = functional.export.find_class(", (_literal(name_of(cls)),), ")"))
        return self._names[cls]

    def _fresh(self, wish: str) -> str:
        names = itertools.chain([wish], (f"{wish}_{number}" for number in itertools.count(2)))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name


def _home(cls: type) -> str | None:
    """The module to import ``cls`` from; ``None`` if it is an installed package's own affair, and so may move."""
    own = cls.__module__
    if (package := offering_package(own)) is None:
        if own == "__main__" or getattr(sys.modules.get(own), cls.__name__, None) is not cls:
            raise ValueError(f"{cls.__qualname__} cannot be imported: define it at the top level of a module")
        return own
    for path in ("functional", *(f"functional.{name}" for name in _PUBLIC.split()), package):
        module = sys.modules.get(path)
        if cls.__name__ in getattr(module, "__all__", ()) and getattr(module, cls.__name__) is cls:
            return path
    return None


def _arguments(value: Static) -> list[tuple[dataclasses.Field[Any], Any]]:
    """The fields that are not at their defaults, with their values."""
    described: Any = value
    fields = (
        [field for field in dataclasses.fields(described) if field.init] if dataclasses.is_dataclass(described) else []
    )
    pairs = [(field, getattr(value, field.name)) for field in sorted(fields, key=lambda field: bool(field.kw_only))]
    return [(field, argument) for field, argument in pairs if argument != field.default]


def _descriptions(value: object, seen: set[Static]) -> Iterator[Static]:
    """Each use of a description within ``value``. The parts of one that is repeated count once."""
    if isinstance(value, tuple):
        for item in value:
            yield from _descriptions(item, seen)
    elif isinstance(value, Static):
        yield value
        if value not in seen:
            seen.add(value)
            yield from _descriptions(tuple(argument for _, argument in _arguments(value)), seen)


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, tuple) else not isinstance(value, Static)


def _literal(value: object) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    text = repr(value)
    return f'"{text[1:-1]}"' if isinstance(value, str) and '"' not in value else text
