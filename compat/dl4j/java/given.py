"""The user's ``values``, and the error that asks for more."""

import json
import numbers
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from compat.common.errors import ConversionError
from compat.dl4j.java.arithmetic import NUMBERS, Long, cast, is_number, to_string, unboxed
from compat.dl4j.java.natives import constant, native_class
from compat.dl4j.java.syntax import bare_type
from compat.dl4j.java.values import Array, Cause, Map, Unknown
from compat.dl4j.schema.javalike import JavaEnum

ABSENT: Any = object()


def key_of(text: str) -> str:
    """One spelling for an expression."""
    return re.sub(r'("(?:\\.|[^"\\])*")|\s+|\bthis\.', lambda match: match[1] or "", text)


class Given:
    """Values by the Java text that they stand for.

    A value fills in what is unknown. Only one that nothing asks for goes on to replace a constant of its name, so
    that a value meant for a parameter never changes another variable that happens to share the name.
    """

    def __init__(self, values: Mapping[str, object] | None) -> None:
        if not isinstance(values or {}, Mapping) or not all(isinstance(key, str) for key in values or ()):
            raise TypeError('values maps Java text to its value, as in {"iter.inputColumns()": 77}')
        self.values = {key_of(key): value for key, value in (values or {}).items() if value is not ...}
        self.used: set[str] = set()
        self.replacing: set[str] = set()

    @property
    def unused(self) -> set[str]:
        return self.values.keys() - self.used

    def find(self, *texts: str) -> Any:
        """The value given for the first of ``texts`` that has one, or `ABSENT`."""
        for key in map(key_of, texts if self.values else ()):
            if key in self.values:
                self.used.add(key)
                return _from_python(self.values[key])
        return ABSENT


def _from_python(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return Array(map(_from_python, value))
    if isinstance(value, Mapping):
        return Map({_from_python(key): _from_python(item) for key, item in value.items()})
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return int(value) if abs(int(value)) < 2**31 else Long(value)
    if type(value) is str and re.fullmatch(r"([\w$]+\.)+\w+", value):
        owner, _, name = value.rpartition(".")
        return ((kind := native_class(owner)) and constant(kind, name)) or value
    return value


def as_declared(value: object, declared: str, name: str) -> Any:
    """``value`` as the variable ``name``, of the type ``declared``, holds it."""
    if not declared or value is None or isinstance(value, Unknown):
        return value
    kind = unboxed(declared)
    if kind in NUMBERS:
        if not is_number(value) or (kind not in ("float", "double") and isinstance(value, float) and value % 1):
            raise ConversionError(f"{name} is declared as {declared}, and cannot be {value!r:.60}")
        return cast(value, kind)
    if kind == "String" and is_number(value):
        return to_string(value)
    if isinstance(value, Array) and not value.element and declared.endswith("[]"):
        value.element = bare_type(declared[:-2])
        value[:] = [as_declared(item, declared[:-2], f"an element of {name}") for item in value]
    if type(value) is str and kind != "String" and (enum := native_class(declared)) and issubclass(enum, JavaEnum):
        return enum.valueOf(value)
    return value


def request(source: str, causes: Iterable[Cause]) -> str:
    """The message that lists the missing values, ready to fill in."""
    causes = sorted(causes, key=lambda cause: (cause.node.source.name != source, cause.node.focus.start, cause.exact))
    meanings: dict[str, set[str]] = {}
    for cause in causes:
        meanings.setdefault(key_of(cause.text), set()).add(key_of(cause.exact))
    asked: dict[str, Cause] = {}
    for cause in causes:
        asked.setdefault(cause.text if len(meanings[key_of(cause.text)]) == 1 else cause.exact, cause)
    lines = [f"  {key}  ({each.node.place}){each.hint and f': {each.hint}'}" for key, each in asked.items()]
    python = ", ".join(f"{json.dumps(key, ensure_ascii=False)}: ..." for key in asked)
    shell = " ".join(f"--set {shlex.quote(f'{key}=...')}" for key in asked)
    count = "a value" if len(asked) == 1 else f"{len(asked)} values"
    heading = f"{source}: the network depends on {count} that only the running program knew:"
    return "\n".join([heading, *lines, f"Fill in: values={{{python}}}", f"On the command line: {shell}"])
