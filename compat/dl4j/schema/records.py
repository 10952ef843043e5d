"""Records: each declares one DL4J class, once. Constructors, getters, setters and JSON are derived from that."""

import copy
import inspect
import json
import math
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ClassVar, Self, get_args, get_origin

import numpy as np

from compat.common.errors import ConversionError, located, warn
from compat.dl4j.schema.javalike import JavaEnum, JavaList, JavaMap
from compat.dl4j.schema.json_arrays import array_from_json
from functional import Static

UNSET: Any = object()

INERT = re.compile(
    r"cudnn.*|.*workspacemode|cachemode|helper.*|initializedhelper|configproperties|numoutputs|convolutiontype"
    r"|defaultvalueoverrid+en|modified|.*byparam|leakyrelualpha|extraargs|redistributeparams|dampingfactor"
    r"|resetadagraditerations|timeserieslength|useadagrad|validate.*config|timedistributedformat"
)
"""The settings, in lower case, that change no number here. They are accepted in silence."""


@dataclass(frozen=True)
class Field:
    """One field of a record. See `option`."""

    default: Any = None
    spellings: tuple[str, ...] = ()
    key: str | None = None
    missing: Any = UNSET
    written: bool = True
    name: str = ""
    type: Any = None

    @property
    def json_key(self) -> str:
        """Jackson names a field after its getter and lowers the leading capitals, so ``nIn`` is ``nin``."""
        name = self.name.removesuffix("_")
        return self.key or re.sub("^.[A-Z]*", lambda match: match[0].lower(), name)


def option(
    default: object = None, *spellings: str, key: str | None = None, missing: object = UNSET, written: bool = True
) -> Any:
    """Declare a field that needs more than a default.

    Args:
        default: Its value in a new record.
        spellings: Its other names, as a builder method or in old JSON.
        key: Its name in JSON, where that does not follow from the field's.
        missing: Its value where JSON lacks it, if that is not ``default``.
        written: False for a field that is read but never written.
    """
    return Field(default, spellings, key, missing, written)


class Record:
    """A mutable DL4J object. Annotated class attributes are its fields; a subclass may give them other defaults.

    A class that says ``family="layer"`` is the root of a polymorphic family, whose members JSON tells apart by
    ``package`` and class name or, in old files, by a ``wrapper`` key. ``abstract`` classes are not members.
    ``signatures`` lists the constructor's overloads as field names; ``*name`` takes the remaining arguments.
    """

    fields: ClassVar[dict[str, Field]] = {}
    signatures: ClassVar[tuple[str, ...]] = ()
    family: ClassVar[str] = ""
    members: ClassVar[dict[str, type["Record"]]]
    package: ClassVar[str] = ""
    java_name: ClassVar[str] = ""
    class_key: ClassVar[str] = "@class"
    ignored: ClassVar[tuple[str, ...]] = ()
    """JSON keys, in lower case, that hold nothing but what follows from the fields."""
    _names: ClassVar[dict[str, Field]] = {}

    def __init_subclass__(cls, family: str = "", package: str = "", wrapper: str = "", abstract: bool = False) -> None:
        cls.fields = _declared_fields(cls)
        cls._names = {}
        for names in (lambda f: f.spellings, lambda f: [f.name.removesuffix("_")], lambda f: [f.key or f.json_key]):
            ordered = sorted(cls.fields.values(), key=lambda field: field.key is not None)
            cls._names |= {name.lower(): field for field in ordered for name in names(field)}
        cls.package = package or cls.package
        cls.java_name = f"{cls.package}.{cls.__name__}"
        cls.__doc__ = "\n\n".join(cls.describe_class())
        if family:
            cls.family, cls.members = family, {}
            FAMILIES[family] = cls
        elif cls.family and not abstract and cls.__module__.startswith("compat.dl4j."):
            cls.members.update({name.lower(): cls for name in (cls.__name__, wrapper) if name})

    def __init__(self, *arguments: object, **values: object) -> None:
        self.__dict__.update({name: copy.deepcopy(field.default) for name, field in self.fields.items()})
        self.__dict__["calls"] = set()  # the builder methods used, from which the release is inferred
        self.take_arguments(self.signatures, arguments)
        for name, value in values.items():
            setattr(self, self._field(name).name, value)

    @classmethod
    def describe_class(cls) -> list[str]:
        """The paragraphs of its docstring: its own words, and what follows from the declaration."""
        fields = ", ".join(f"``{name}``" for name, field in cls.fields.items() if field.written)
        return [inspect.cleandoc(cls.__doc__ or f"DL4J's ``{cls.__name__}``."), f"Fields: {fields or 'none'}."]

    def take_arguments(self, signatures: tuple[str, ...], arguments: tuple[object, ...]) -> None:
        """Set the fields of the first signature that ``arguments`` fit in count and type."""
        failure = None
        for signature in signatures if arguments else ():
            names, given = signature.split(), list(arguments)
            if names[-1].startswith("*") and len(given) >= len(names) - 1:
                names[-1] = names[-1][1:]
                given[len(names) - 1 :] = [gather(given[len(names) - 1 :])]
            if len(names) != len(given):
                continue
            fields = list(map(self._field, names))
            try:
                values = [convert(value, field.type) for field, value in zip(fields, given, strict=True)]
            except ConversionError as error:
                failure = failure or error
                continue
            for field, value in zip(fields, values, strict=True):
                setattr(self, field.name, value)
            return
        if arguments:
            overloads = " or ".join(f"({', '.join(signature.split())})" for signature in signatures) or "no arguments"
            raise ConversionError(f"{type(self).__name__} takes {overloads}" + (f": {failure}" if failure else ""))

    @classmethod
    def field_named(cls, name: str) -> Field | None:
        """The field that goes by ``name``, in any of its spellings and any letter case."""
        return cls._names.get(name.removesuffix("_").lower())

    def _field(self, name: str) -> Field:
        field = self.fields.get(name) or self.field_named(name)
        if field is None:
            raise TypeError(f"{type(self).__name__} has no field {name!r}; it has {', '.join(self.fields)}")
        return field

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.fields:
            with located(name):
                value = convert(value, self.fields[name].type)
        self.__dict__[name] = value

    def __getattr__(self, name: str) -> Any:
        match = re.fullmatch("(get|is|set)([A-Za-z].*)", name)
        field = match and self.field_named(match[2])
        if match and field and match[1] == "set":
            return lambda *values: setattr(self, field.name, gather(values))
        if field:
            return lambda: getattr(self, field.name)
        if match and match[1] == "set" and INERT.fullmatch(match[2].lower()):
            return lambda *values: None
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        changed = (
            name for name, field in self.fields.items() if field.written and getattr(self, name) != field.default
        )
        return f"{type(self).__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    def clone(self) -> Self:
        """A deep copy."""
        return copy.deepcopy(self)

    @classmethod
    def coerce(cls, value: object) -> Self:
        """``value`` as a record of this class. Families extend this to accept their enums and shorthands."""
        if isinstance(value, cls):
            return value
        if isinstance(value, dict):
            return cls.from_json(value)
        hint = "; call build() on it" if type(value).__name__.endswith("Builder") else ""
        raise ConversionError(f"expected a {cls.family or cls.__name__}, not {_brief(value)}{hint}")

    @classmethod
    def member(cls, name: str) -> type[Self]:
        """The class of this family that goes by ``name``: a Java class or a wrapper key."""
        found = cls.members.get(name.lower()) or cls.members.get(re.split("[.$]", name)[-1].lower())
        if found is None:
            raise UnknownClassError(
                f"the {cls.family} class {name!r} is not supported. If it is your own, "
                f"give a Python stand-in for it first: compat.dl4j.register({name!r}, ...)"
            )
        if not issubclass(found, cls):
            raise ConversionError(f"expected a {cls.__name__}, not a {found.__name__}")
        return found

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """A record from parsed JSON of any dialect."""
        kind = cls
        if cls.family:
            data = dict(data)
            name = data.pop(cls.class_key, None) or data.pop("@class", None)
            if name is None and len(data) == 1:
                ((name, data),) = data.items()
            if not isinstance(name, str) or not isinstance(data, dict):
                raise ConversionError(f"this {cls.family} does not say which class it is")
            kind = cls.member(name)
        record = kind.__new__(kind)
        Record.__init__(record)
        record.read_fields(data)
        return record

    def read_fields(self, data: dict[str, Any]) -> None:
        """Set the fields from parsed JSON. Where two spellings of one field appear, the newer wins."""
        for field in self.fields.values():
            if field.missing is not UNSET:
                setattr(self, field.name, field.missing)
        known = {key: self.field_named(str(key)) for key in data if str(key).lower() not in self.ignored}
        for key, found in sorted(known.items(), key=lambda pair: pair[1] is not None and pair[0] == pair[1].json_key):
            if data[key] is None or data[key] == "NaN" or (isinstance(data[key], float) and math.isnan(data[key])):
                continue
            if found is not None:
                setattr(self, found.name, data[key])
            elif data[key] and not INERT.fullmatch(str(key).lower()):
                warn(f"{type(self).__name__} has no setting {key!r}; its value {_brief(data[key])} is ignored")

    def to_json(self) -> dict[str, object]:
        """This record in the newest dialect, ready for ``json.dumps``."""
        values = {field.json_key: getattr(self, name) for name, field in self.fields.items() if field.written}
        tag = {self.class_key: self.java_name} if self.family else {}
        return tag | {key: _plain(value) for key, value in sorted(values.items()) if value is not None}

    def snapshot(self) -> "Snapshot":
        """An immutable copy, for use inside a model."""
        implied = _implied_values(type(self))
        changed = [name for name in self.fields if getattr(self, name) != implied.get(name, UNSET)]
        return Snapshot(
            self.family, type(self).__name__, tuple((name, _frozen(getattr(self, name))) for name in changed)
        )


FAMILIES: dict[str, type[Record]] = {}


class UnknownClassError(ConversionError):
    """A file names a class that has no record."""


@dataclass(frozen=True)
class Snapshot(Static):
    """A record as a value. Activations, losses and the like keep their formula on the record, and run through this.

    ``values`` leaves out only what snapshot_defaults.json says. That file is part of the saved format and never
    changes, so a record's defaults can change without changing a saved model.
    """

    family: str
    name: str
    values: tuple[tuple[str, Any], ...] = ()

    @cached_property
    def record(self) -> Any:
        """The record again. It must not be changed."""
        kind = FAMILIES[self.family].member(self.name)
        record, values = kind.__new__(kind), _implied_values(kind) | dict(self.values)
        Record.__init__(record, **{name: value for name, value in values.items() if value is not None})
        vars(record).update({name: None for name, value in values.items() if value is None})
        return record


_IMPLIED = json.loads(Path(__file__).with_name("snapshot_defaults.json").read_bytes())


def _implied_values(kind: type[Record]) -> dict[str, Any]:
    values = _IMPLIED.get(kind.__name__, {}) if kind.__module__.startswith("compat.dl4j.") else {}
    return {name: value if value is None else convert(value, kind.fields[name].type) for name, value in values.items()}


def gather(arguments: Any) -> Any:
    """Java's varargs: one argument stands for itself, and several for an array."""
    return arguments[0] if len(arguments) == 1 else tuple(arguments)


def convert(value: Any, kind: Any) -> Any:
    """``value``, from a call or from JSON, as a field of the type ``kind`` holds it."""
    origin, parts = get_origin(kind), get_args(kind)
    if isinstance(value, Snapshot):
        value = value.record
    if origin is UnionType:
        return None if value is None else convert(value, next(part for part in parts if part is not NoneType))
    if origin in (tuple, list):
        items = []
        for index, item in enumerate(_items(value, nested=get_origin(parts[0]) is tuple)):
            with located(f"[{index}]"):
                items.append(convert(item, parts[0]))
        return tuple(items) if origin is tuple else JavaList(items)
    if origin is dict:
        return _convert_map(value, *parts)
    if kind is Any:
        return value
    if issubclass(kind, Record):
        return kind.coerce(value)
    if issubclass(kind, JavaEnum):
        return kind.valueOf(value)
    if kind is float and isinstance(value, str) and value in ("Infinity", "-Infinity"):
        return float(value)
    if kind in (int, float) and isinstance(value, str) and _NUMBER.fullmatch(value):  # Jackson reads these too
        value = float(value) if re.search("[.eE]", value) else int(value)
    is_flag = isinstance(value, bool | np.bool_)
    if (kind is bool and is_flag) or (kind is str and isinstance(value, str)):
        return kind(value)
    is_number = (
        isinstance(value, int | float | np.integer | np.floating)
        and not is_flag
        and value == value
        and (-1e308 < value < 1e308 or (kind is float and isinstance(value, float | np.floating)))
    )
    if is_number and (kind is float or (kind is int and value == int(value))):
        return kind(value)
    raise ConversionError(f"expected {_KIND_NAMES[kind]}, not {_brief(value)}")


_NUMBER = re.compile(r"-?[0-9]{1,30}(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_KIND_NAMES = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def _items(value: object, nested: bool) -> list[object]:
    if isinstance(value, dict) and ({"data", "array", "dataBuffer"} & value.keys()):
        value = array_from_json(value)
    if hasattr(value, "__array__"):
        value = (np.atleast_2d(value) if nested else np.ravel(value)).tolist()
    if isinstance(value, set | frozenset):
        return sorted(value)
    return list(value) if isinstance(value, list | tuple) else [value]


def _convert_map(value: object, key_kind: object, value_kind: object) -> JavaMap[object, object]:
    if not isinstance(value, dict) and not (isinstance(value, tuple) and all(isinstance(x, tuple) for x in value)):
        raise ConversionError(f"expected a map, not {_brief(value)}")
    converted: JavaMap[Any, Any] = JavaMap()
    for key, item in dict(value).items():
        with located(repr(key)):
            is_digits = key_kind is int and isinstance(key, str) and re.fullmatch(r"-?[0-9]{1,18}", key)
            name = int(key) if is_digits else str(key) if key_kind is str else convert(key, key_kind)
            if item is not None:
                converted[name] = convert(item, value_kind)
    return converted


def _declared_fields(cls: type[Record]) -> dict[str, Field]:
    fields = {name: field for base in reversed(cls.__bases__) for name, field in getattr(base, "fields", {}).items()}
    annotations = {name: kind for name, kind in inspect.get_annotations(cls).items() if not _is_class_variable(kind)}
    for name in dict.fromkeys([*annotations, *(name for name in fields if name in vars(cls))]):
        given, inherited = vars(cls).get(name), fields.get(name, Field())
        kind = annotations.get(name, inherited.type)
        field = replace(given if isinstance(given, Field) else replace(inherited, default=given), name=name, type=kind)
        fields[name] = field if field.default is None else replace(field, default=convert(field.default, kind))
    return fields


def _is_class_variable(annotation: object) -> bool:
    origin: Any = get_origin(annotation)
    return origin is ClassVar


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return value.to_json()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value.value if isinstance(value, JavaEnum) else value


def _frozen(value: Any) -> Any:
    if isinstance(value, Record):
        return value.snapshot()
    if isinstance(value, list | tuple | dict):
        return tuple(map(_frozen, value.items() if isinstance(value, dict) else value))
    return value.value if isinstance(value, JavaEnum) else value


def _brief(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
