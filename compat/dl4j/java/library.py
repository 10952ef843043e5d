"""The parts of the JDK and of ND4J that configurations use. Every function here is pure, or changes its receiver."""

import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from compat.common.errors import ConversionError
from compat.dl4j.java.arithmetic import (
    LONGEST,
    Char,
    Long,
    binary,
    bounded,
    cast,
    default_of,
    promoted,
    to_string,
    unboxed,
)
from compat.dl4j.java.values import Array, Map

Functions = dict[str, Callable[..., Any]]


class NotKnown(Exception):
    """This call is beyond what is known here, so its result must come from the user."""


class StringBuilder(list[str]):
    """The pieces appended so far."""


class Entry(tuple[Any, ...]):
    """A map's key and value, or ND4J's ``Pair`` or ``Triple``."""


def at(items: Any, index: Any, extra: int = 0) -> int:
    """``index``, checked as Java checks it."""
    if promoted(index) != "int" or not 0 <= index < len(items) + extra:
        raise ConversionError(f"index {index} is out of bounds for length {len(items)}")
    return int(index)


def keys_of(table: dict[Any, Any]) -> list[Any]:
    """In the order in which Java would walk them."""
    kind = table.kind if isinstance(table, Map) else "LinkedHashMap"
    if kind in ("TreeMap", "LinkedHashMap") or len(table) < 2:
        return sorted(table) if kind == "TreeMap" else list(table)
    if kind != "HashMap" or any(type(key) not in (int, str) for key in table):
        raise ConversionError("the order of this map's keys is not defined")
    buckets = 16
    while len(table) > 0.75 * buckets:
        buckets *= 2
    return sorted(table, key=lambda key: (_hash(key) ^ _hash(key) >> 16) % buckets)


def _hash(key: int | str) -> int:
    code = key if isinstance(key, int) else 0
    for letter in key if isinstance(key, str) else "":
        code = (31 * code + ord(letter)) % 2**32
    return code % 2**32


def _real(function: Any) -> Callable[..., float]:
    def call(*numbers: Any) -> float:
        promoted(*numbers)
        with np.errstate(all="ignore"):
            return float(function(*map(float, numbers[: getattr(function, "nin", 1)])))

    return call


def _alike(function: Callable[..., object]) -> Callable[..., object]:
    return lambda *numbers: cast(function(*numbers), promoted(*numbers))


def parser(kind: str) -> Callable[[Any], Any]:
    return lambda text: cast((float if kind in ("float", "double") else int)(text), kind)


def _format(template: str, *values: Any) -> str:
    waiting = list(values)

    def fill(match: re.Match[str]) -> str:
        flags, places, letter = match.groups()
        if letter in ("%", "n"):
            return "%" if letter == "%" else "\n"
        if letter == "d":
            return f"%{flags}d" % int(waiting.pop(0))
        if letter == "s" and not places:
            return f"%{flags}s" % to_string(waiting.pop(0))
        if letter == "f" and not flags:
            return str(Decimal(repr(waiting.pop(0))).quantize(Decimal(10) ** -int(places or 6), ROUND_HALF_UP))
        raise NotKnown

    return re.sub(r"%([-0]?\d{0,2})(?:\.(\d))?(.)", fill, template)


def _split(text: str, pattern: str) -> Array:
    plain = re.fullmatch(r"(\\s\*)?([\w,;: -]+|\\[.|]|\\s\+)(\\s\*)?", pattern)  # no pattern that could take long
    if not plain:
        raise NotKnown
    parts = re.split(pattern, text)
    while len(parts) > 1 and not parts[-1]:
        parts.pop()
    return Array(parts, "String")


def _listed(*items: Any) -> list[object]:
    """Java spreads an array of objects over varargs."""
    is_spread = len(items) == 1 and isinstance(items[0], Array) and default_of(items[0].element) is None
    return list(items[0] if is_spread else items)


def _counted(start: int, stop: int, beyond: int = 0) -> list[int]:
    return list(bounded(range(start, stop + beyond)))


def _map_of(*items: object) -> Map:
    table = Map(zip(items[::2], items[1::2], strict=True))
    table.kind = "Map"
    return table


def _copy_range(items: Array, start: int, stop: int) -> Array:
    padding = [default_of(items.element)] * len(bounded(range(len(items), stop)))
    return Array([*items[at(items, start, 1) : stop], *padding], items.element)


def _tensor(data: object, *rest: object) -> object:
    """``Nd4j.create``, where whole numbers are a shape and fractions are contents."""
    rest = tuple(each for each in rest if not isinstance(each, str))
    if not isinstance(data, Array) or data.element in ("int", "long"):
        return _filled(0.0, data, *rest)
    if not data.element.startswith(("double", "float")) or any(isinstance(each, Char) for each in rest):
        raise NotKnown
    return _reshape(np.array(data, float), *rest) if rest else np.array(data, float)


def _filled(value: float, *shape: Any) -> Any:
    sizes = [size for each in shape for size in (each if isinstance(each, list) else [each])]
    sizes = [size for size in sizes if not isinstance(size, str)]
    if any(type(size) not in (int, Long) for size in sizes) or math.prod(sizes) > LONGEST:
        raise NotKnown
    return np.full(sizes, float(value))


def _reshape(array: Any, *shape: Any) -> object:
    if isinstance(shape[0], Char):
        raise NotKnown
    return array.reshape(shape[0] if isinstance(shape[0], list) else shape)


def _put_scalar(array: Any, *arguments: Any) -> Any:
    *index, value = arguments
    where = index[0] if isinstance(index[0], list) else index
    array[np.unravel_index(where[0], array.shape) if len(where) == 1 else tuple(where)] = value
    return array


def _elementwise(function: Any, in_place: bool) -> Callable[[Any, Any], Any]:
    def call(array: Any, other: Any) -> Any:
        if math.prod(np.broadcast_shapes(array.shape, np.shape(other))) > LONGEST:
            raise NotKnown
        with np.errstate(all="ignore"):
            return function(array, other, out=array if in_place else None)

    return call


def _add(items: list[Any], *arguments: object) -> bool:
    bounded(items).insert(at(items, arguments[0], 1) if len(arguments) == 2 else len(items), arguments[-1])
    return True


def _replace(items: Any, key: Any, value: Any) -> Any:
    old = items.get(key) if isinstance(items, dict) else items[at(items, key)]
    bounded(items)[key] = value
    return old


def _fill(items: Array, value: object) -> None:
    items[:] = [cast(value, items.element)] * len(items)


def _copy_into(source: Array, start: int, target: Array, offset: int, length: int) -> None:
    if length:
        target[at(target, offset) : at(target, offset + length, 1)] = source[
            at(source, start) : at(source, start + length, 1)
        ]


def _append(pieces: StringBuilder, value: object) -> StringBuilder:
    pieces[:] = [bounded("".join(pieces) + to_string(value))]
    return pieces


_NUMPY_NAMES = {"pow": "power", "toRadians": "radians", "atan": "arctan", "signum": "sign"}
_REAL = "sqrt cbrt exp log log10 log1p floor ceil rint sin cos tan tanh hypot"
_MATH: Functions = {
    **{name: _real(getattr(np, _NUMPY_NAMES.get(name, name))) for name in (*_REAL.split(), *_NUMPY_NAMES)},
    "abs": _alike(abs),
    "max": _alike(max),
    "min": _alike(min),
    "floorDiv": _alike(lambda a, b: a // b),
    "floorMod": _alike(lambda a, b: a % b),
    "round": lambda x: cast(float(np.floor(x + 0.5)), "long" if promoted(x) == "double" else "int"),
    "toIntExact": lambda x: cast(x, "int"),
}
_LISTING: Functions = {"of": _listed}
_TUPLING: Functions = dict.fromkeys(("new", "of"), lambda *items: Entry(items))
_MAPPING: Functions = {"of": _map_of}
_BOXES = {"Integer": "parseInt", "Long": "parseLong", "Double": "parseDouble", "Float": "parseFloat"}

STATICS: dict[str, Functions] = {
    **dict.fromkeys(("Math", "StrictMath", "FastMath"), _MATH),
    **{
        box: dict.fromkeys((parse, "valueOf", "new"), parser(unboxed(box)))
        | {"toString": to_string, "max": _MATH["max"], "min": _MATH["min"]}
        for box, parse in _BOXES.items()
    },
    "Boolean": dict.fromkeys(("parseBoolean", "valueOf"), lambda text: to_string(text).lower() == "true"),
    "String": {
        "valueOf": to_string,
        "new": to_string,
        "format": _format,
        "join": lambda glue, *parts: bounded(glue.join(parts[0] if isinstance(parts[0], list) else parts)),
    },
    "StringBuilder": {"new": lambda text="": StringBuilder([text] if isinstance(text, str) else [])},
    "Arrays": {
        "asList": _listed,
        "stream": list,
        "copyOf": lambda items, length: _copy_range(items, 0, length),
        "copyOfRange": _copy_range,
        "fill": _fill,
        "sort": lambda items: items.sort(),
    },
    **dict.fromkeys(("List", "ImmutableList", "Stream"), _LISTING),
    **dict.fromkeys(("Map", "ImmutableMap"), _MAPPING),
    "Collections": {
        "singletonList": lambda item: [item],
        "singletonMap": _map_of,
        "emptyList": list,
        "emptyMap": Map,
        "nCopies": lambda count, item: [item for _ in bounded(range(count))],
        "unmodifiableList": lambda items: items,
        "unmodifiableMap": lambda table: table,
        "reverse": lambda items: items.reverse(),
        "addAll": lambda items, *more: bounded(items).extend(_listed(*more)),
    },
    "IntStream": {
        "range": _counted,
        "rangeClosed": partial(_counted, beyond=1),
        "of": lambda *items: list(items[0] if isinstance(items[0], list) else items),
    },
    "System": {"arraycopy": _copy_into},
    "DarknetHelper": {"getGridWidth": lambda shape: shape[1] // 32, "getGridHeight": lambda shape: shape[2] // 32},
    **dict.fromkeys(("Pair", "Triple"), _TUPLING),
    "Objects": {"requireNonNull": lambda value, *message: value},
    "Nd4j": {
        "create": _tensor,
        "createFromArray": lambda *items: np.array(items[0] if isinstance(items[0], list) else items, float),
        "ones": lambda *shape: _filled(1.0, *shape),
        "zeros": lambda *shape: _filled(0.0, *shape),
        "valueArrayOf": lambda *arguments: _filled(arguments[-1], *arguments[:-1]),
    },
}
"""Static methods by class. ``new`` is the constructor."""

LISTS = ("ArrayList", "LinkedList", "Vector")
MAPS = ("HashMap", "LinkedHashMap", "TreeMap", "ConcurrentHashMap", "Hashtable")

CONSTANTS: dict[str, dict[str, Any]] = {
    "Math": {"PI": math.pi, "E": math.e},
    "Integer": {"MAX_VALUE": 2**31 - 1, "MIN_VALUE": -(2**31)},
    "Long": {"MAX_VALUE": Long(2**63 - 1), "MIN_VALUE": Long(-(2**63))},
    "Double": {"MAX_VALUE": 1.7976931348623157e308, "MIN_VALUE": 5e-324, "POSITIVE_INFINITY": math.inf},
    "Boolean": {"TRUE": True, "FALSE": False},
}

CHANGING = re.compile("add(All)?|put.*|set|remove|clear|append|fill|sort|reverse|arraycopy|(add|sub|mul|div)i")
"""The functions above and below that change a container: their first argument, or for ``arraycopy`` the third."""

_SIZED: Functions = {"size": len, "isEmpty": lambda items: not items, "clear": lambda items: items.clear()}
_OPERATIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}

METHODS: dict[type, Functions] = {
    bool: {"booleanValue": bool},
    str: {
        "length": len,
        "isEmpty": lambda text: not text,
        "equalsIgnoreCase": lambda text, other: other is not None and text.lower() == other.lower(),
        "toLowerCase": lambda text, *locale: text.lower(),
        "toUpperCase": lambda text, *locale: text.upper(),
        "trim": lambda text: text.strip(),
        "concat": lambda text, other: binary("+", text, other),
        "contains": lambda text, part: part in text,
        "startsWith": lambda text, part: text.startswith(part),
        "endsWith": lambda text, part: text.endswith(part),
        "indexOf": lambda text, part: text.find(to_string(part)),
        "charAt": lambda text, index: Char(ord(text[at(text, index)])),
        "substring": lambda text, start, stop=None: text[at(text, start, 1) : stop and at(text, stop, 1)],
        "replace": lambda text, old, new: bounded(text.replace(to_string(old), to_string(new)[:1000])),
        "toCharArray": lambda text: Array((Char(ord(letter)) for letter in text), "char"),
        "split": _split,
    },
    StringBuilder: {"append": _append, "toString": "".join},
    Entry: {
        f"get{name}": itemgetter(index)
        for index, names in enumerate(("Key First Left", "Value Second", "Third"))
        for name in names.split()
    },
    Array: {"clone": lambda items: Array(items, items.element)},
    list: {
        **_SIZED,
        "get": lambda items, index: items[at(items, index)],
        "set": _replace,
        "add": _add,
        "addAll": lambda items, more: bounded(items).extend(more),
        "remove": lambda items, which: items.pop(at(items, which)) if type(which) is int else items.remove(which),
        "contains": lambda items, item: item in items,
        "indexOf": lambda items, item: items.index(item) if item in items else -1,
        "toArray": lambda items, *kind: Array(items),
        "sum": lambda items: cast(sum(items), promoted(0, *items)),
        **dict.fromkeys(("stream", "boxed", "toList"), list),
    },
    dict: {
        **_SIZED,
        "get": lambda table, key: table.get(key),
        "getOrDefault": lambda table, key, default: table.get(key, default),
        "put": _replace,
        "putAll": lambda table, more: table.update(more),
        "putIfAbsent": lambda table, key, value: table.setdefault(key, value),
        "remove": lambda table, key: table.pop(key, None),
        "containsKey": lambda table, key: key in table,
        "keySet": keys_of,
        "values": lambda table: [table[key] for key in keys_of(table)],
        "entrySet": lambda table: [Entry((key, table[key])) for key in keys_of(table)],
    },
    np.ndarray: {
        **{name + "i" * own: _elementwise(each, bool(own)) for name, each in _OPERATIONS.items() for own in (0, 1)},
        "reshape": _reshape,
        "castTo": lambda array, kind: array,
        "dup": lambda array: array.copy(),
        "transpose": lambda array: array.T,
        "putScalar": _put_scalar,
        "length": lambda array: Long(array.size),
        "rows": lambda array: np.atleast_2d(array).shape[0],
        "columns": lambda array: array.shape[-1],
    },
    **{
        kind: {f"{name}Value": lambda x, name=name: cast(x, name) for name in ("int", "long", "float", "double")}
        for kind in (int, float)
    },
}
"""Instance methods by Python type, the most specific first."""


def method_of(value: object, name: str) -> Callable[..., Any] | None:
    """The function for ``value.name(...)``, which takes ``value`` first."""
    if name in ("equals", "toString") and isinstance(value, int | float | str):
        return to_string if name == "toString" else lambda a, b: isinstance(b, int | float | str) and a == b
    return next((table[name] for kind, table in METHODS.items() if isinstance(value, kind) and name in table), None)
