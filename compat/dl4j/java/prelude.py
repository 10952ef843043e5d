"""The parts of Kotlin's and Scala's libraries that configuration code uses."""

import math
from collections.abc import Callable, Iterable
from functools import reduce
from itertools import pairwise
from typing import Any

from compat.dl4j.java import library
from compat.dl4j.java.arithmetic import binary, bounded, cast, promoted, same, to_string
from compat.dl4j.java.library import Entry, Functions, NotKnown, at, keys_of
from compat.dl4j.java.values import Array, Map


class Range(Array):
    """Whole numbers from ``first`` towards ``last``."""

    def __init__(self, first: int, last: int, step: int, *, includes_last: bool) -> None:
        beyond = (1 if step > 0 else -1) * includes_last
        super().__init__(bounded(range(first, last + beyond, step)), "int")
        self.first, self.last, self.step, self.includes_last = first, last, step, includes_last

    def by(self, step: int) -> "Range":
        return Range(self.first, self.last, step, includes_last=self.includes_last)


def adds_several(items: list[Any], more: object) -> bool:
    """Whether Kotlin's ``items + more`` adds the items of ``more``. To a list of lists, a list is one item."""

    def holds_lists(each: list[Any]) -> bool:
        return getattr(each, "element", "").endswith(("[]", "List")) or any(isinstance(x, list) for x in each)

    return isinstance(more, list) and (holds_lists(more) or not holds_lists(items))


def _remove(items: list[Any], item: object) -> bool:
    """Kotlin's takes an item where Java's takes an index."""
    places = [index for index, each in enumerate(items) if same(each, item)]
    if places:
        del items[places[0]]
    return bool(places)


def _map_of(*pairs: Entry, keeps_order: bool = True) -> Map:
    table = Map(pairs)
    table.kind = "LinkedHashMap" if keeps_order or len(table) <= 4 else "Map"
    return table


def _like(items: list[Any], chosen: Iterable[object]) -> Array:
    return Array(bounded(list(chosen)), getattr(items, "element", ""))


def _windows(items: list[Any], size: int, step: int = 1) -> Array:
    if len(items) < size or step != 1:  # the two languages treat a short window differently
        raise NotKnown
    return Array(_like(items, items[start : start + size]) for start in range(len(items) - size + 1))


def _text(items: list[Any], *glue: str, default: str) -> str:
    if len(glue) > 1:
        raise NotKnown
    return str(bounded((glue[0] if glue else default).join(map(to_string, items))))


def _named(functions: dict[str, Callable[..., Any]]) -> Functions:
    return {name: function for names, function in functions.items() for name in names.split()}


FUNCTIONS: Functions = {
    "of": lambda *items: Entry(items),
    "mapOf": _map_of,
    "Map": lambda *pairs: _map_of(*pairs, keeps_order=False),
    "until": lambda first, last: Range(first, last, 1, includes_last=False),
    "through": lambda first, last: Range(first, last, 1, includes_last=True),
    "downTo": lambda first, last: Range(first, last, -1, includes_last=True),
    "by": Range.by,
    "step": lambda numbers, step: numbers.by(step if numbers.step > 0 else -step),
    "within": lambda item, items: item in items if isinstance(items, str) else any(same(item, x) for x in items),
    "withIndex": lambda items: Array(map(Entry, enumerate(items))),
    "prepended": lambda item, items: _like(items, [item, *items]),
    "appended": lambda items, item: _like(items, [*items, item]),
    "joined": lambda items, more: _like(items, [*items, *more]),
}
"""What the lowering calls as ``$.name(...)``."""

_MATH = library.STATICS["Math"]
_METHODS: dict[type, Functions] = {
    Entry: _named(
        {
            "_1 first key index": lambda parts: parts[0],
            "_2 second value": lambda parts: parts[1],
            "_3 third": lambda parts: parts[2],
        }
    ),
    list: _named(
        {
            "length count": len,
            "lastIndex": lambda items: len(items) - 1,
            "indices": lambda items: FUNCTIONS["until"](0, len(items)),
            "isNotEmpty nonEmpty isDefined": bool,
            "first head": lambda items: items[at(items, 0)],
            "last": lambda items: items[at(items, len(items) - 1)],
            "get apply": lambda items, index=0: items[at(items, index)],
            "getOrElse": lambda option, default: option[0] if option else default,
            "tail": lambda items: _like(items, items[1:]),
            "init": lambda items: _like(items, items[:-1]),
            "take": lambda items, count: _like(items, items[: max(count, 0)]),
            "drop": lambda items, count: _like(items, items[max(count, 0) :]),
            "dropLast dropRight": lambda items, count: _like(items, items[: max(len(items) - max(count, 0), 0)]),
            "reversed reversedArray": lambda items: _like(items, reversed(items)),
            "toList toMutableList toSeq toVector toBuffer toArray asList asJava asScala": lambda x: _like(x, x),
            "toTypedArray toIntArray toLongArray toFloatArray toDoubleArray": lambda items: _like(items, items),
            "toMap": lambda pairs: _map_of(*pairs, keeps_order=False),
            "withIndex": FUNCTIONS["withIndex"],
            "zipWithIndex": lambda items: Array(Entry((item, index)) for index, item in enumerate(items)),
            "zip": lambda items, others: Array(map(Entry, zip(items, others, strict=False))),
            "zipWithNext": lambda items: Array(map(Entry, pairwise(items))),
            "windowed sliding": _windows,
            "product": lambda items: reduce(lambda a, b: binary("*", a, b), items, 1),
            "max maxOrNull": lambda items: cast(max(items), promoted(*items)),
            "min minOrNull": lambda items: cast(min(items), promoted(*items)),
            "joinToString": lambda items, *glue: _text(items, *glue, default=", "),
            "mkString": lambda items, *glue: _text(items, *glue, default=""),
        }
    ),
    dict: _named(
        {
            "apply getValue": lambda table, key: table[key],
            "getOrElse": lambda table, key, default: table.get(key, default),
            "contains": lambda table, key: key in table,
            "keys": keys_of,
            "entries toList toSeq": library.METHODS[dict]["entrySet"],
            "asJava asScala toMap": lambda table: table,
        }
    ),
    str: _named({"lowercase": str.lower, "uppercase": str.upper, "isNotEmpty nonEmpty": bool}),
    **dict.fromkeys(
        (int, float),
        _named(
            {
                "pow": _MATH["pow"],
                "abs absoluteValue": _MATH["abs"],
                "max coerceAtLeast": _MATH["max"],
                "min coerceAtMost": _MATH["min"],
                "roundToInt": lambda number: cast(float(math.floor(number + 0.5)), "int"),
            }
        ),
    ),
}
_ONLY_IN: dict[str, dict[type, Functions]] = {
    "Kotlin": {list: {"remove": _remove}},
    "Scala": {
        list: {"reverse": _METHODS[list]["reversed"]},
        dict: {"get": lambda table, key: Array([table[key]] if key in table else [])},
    },
}


def method_of(value: object, name: str, language: str) -> Callable[..., Any] | None:
    """The function for ``value.name(...)``, which takes ``value`` first."""
    tables = [*_ONLY_IN[language].items(), *_METHODS.items()]
    return next((table[name] for kind, table in tables if isinstance(value, kind) and name in table), None)
