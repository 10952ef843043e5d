"""The built-ins, methods and modules that Python 2 code expects. Only the user's own modules see them."""

import builtins
import functools
import importlib
import io
import itertools
import math
import operator
import pickle
import string
import sys
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from compat.common.errors import warn


def binary(stream: object) -> Any:
    """The bytes behind ``stream``. Python 2 programs open binary files with ``"r"`` and ``"w"``."""
    if isinstance(stream, io.TextIOBase) and hasattr(stream, "buffer"):
        stream.flush()
        return stream.buffer
    return stream


def namespace(name: str, *contents: Mapping[str, object]) -> ModuleType:
    """A module that holds, and exports, ``contents``."""
    module, merged = ModuleType(name), {key: value for content in contents for key, value in content.items()}
    vars(module).update(merged, __all__=[key for key in merged if not key.startswith("_")])
    return module


def public(module: ModuleType) -> dict[str, Any]:
    """What ``from module import *`` gives."""
    names = getattr(module, "__all__", [name for name in vars(module) if not name.startswith("_")])
    return {name: getattr(module, name) for name in names}


def _is_integer(x: object) -> bool:
    return isinstance(x, int) or (isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "biu")


def divide(a: Any, b: Any, guessed: bool, in_place: bool = False) -> Any:
    """Python 2's ``a / b``, which rounds down if both are integers."""
    if not (_is_integer(a) and _is_integer(b)):
        return operator.itruediv(a, b) if in_place else a / b  # type: ignore[no-untyped-call]
    if guessed and np.any(a % b):
        warn("this `/` rounds down, as in Python 2: nothing marks the file as Python 3 (see docs/reference/paddle.md)")
    return operator.ifloordiv(a, b) if in_place else a // b  # type: ignore[no-untyped-call]


class _Rounded(float):
    """A float, as Python 2 returns from rounding, that also serves as the integer that Python 3 returns."""

    def __index__(self) -> int:
        return int(self)


def _round(number: Any, ndigits: int = 0) -> float:
    from decimal import ROUND_HALF_UP, Context, Decimal

    if not math.isfinite(number):
        return float(number)
    rounded = Decimal(float(number)).quantize(Decimal(1).scaleb(-ndigits), ROUND_HALF_UP, Context(prec=800))
    return float(rounded) if ndigits > 0 else _Rounded(rounded)


def _listing(function: Callable[..., Any]) -> Callable[..., list[object]]:
    return lambda *arguments, **options: list(function(*arguments, **options))


def _map(function: Any, *sequences: Any) -> list[object]:
    rows = itertools.zip_longest(*sequences)
    return [function(*row) if function else row if len(row) > 1 else row[0] for row in rows]


def _filter(function: Any, sequence: Any) -> object:
    kept = list(filter(function, sequence))
    return "".join(kept) if isinstance(sequence, str) else tuple(kept) if isinstance(sequence, tuple) else kept


def _ordering(cmp: Any = None, key: Any = None, reverse: bool = False) -> dict[str, Any]:
    if cmp is None:
        return {"key": key, "reverse": reverse}
    compared = functools.cmp_to_key(cmp)
    return {"key": (lambda x: compared(key(x))) if key else compared, "reverse": reverse}


def _open(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> object:
    """Python 2 reads any bytes as text."""
    if "b" not in mode and len(arguments) < 2:
        options = {"encoding": "utf-8", "errors": "surrogateescape"} | options
    return open(file, mode.replace("U", "") or "r", *arguments, **options)


class _UnicodeType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, str)

    def __call__(cls, text: object = "", *encoding: str, **options: str) -> str:
        return text.decode(*encoding, **options) if isinstance(text, bytes) else str(text)


def _translate(text: str) -> Callable[..., str]:
    return lambda table, deleted="": text.translate(dict.fromkeys(map(ord, deleted))).translate(table or {})


_VIEWS = ("keys", "values", "items")
_METHODS: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    **{view: (dict, lambda d, view=view: _listing(getattr(d, view))) for view in _VIEWS},
    **{f"iter{view}": (Mapping, lambda d, view=view: lambda: iter(getattr(d, view)())) for view in _VIEWS},
    **{f"view{view}": (Mapping, operator.attrgetter(view)) for view in _VIEWS},
    "has_key": (Mapping, lambda d: d.__contains__),
    "next": (Iterator, lambda iterator: iterator.__next__),
    "sort": (list, lambda items: lambda *order, **named: items.sort(**_ordering(*order, **named))),
    "decode": (str, lambda text: lambda *encoding, **options: text),
    "translate": (str, _translate),
    "xreadlines": (io.IOBase, lambda stream: lambda: stream),
    "tostring": (np.ndarray, lambda array: array.tobytes),
}
_REMOVED: dict[ModuleType, dict[str, Any]] = {
    sys: {"maxint": sys.maxsize, "setdefaultencoding": lambda encoding: None},
    np: {"float": float, "int": int, "object": object, "str": str, "Inf": np.inf, "NaN": np.nan, "product": np.prod},
}
ATTRIBUTES = frozenset(_METHODS).union(*_REMOVED.values())
"""The names that `attribute` may answer differently from Python 3."""


def attribute(owner: Any, name: str) -> Any:
    """Python 2's ``owner.name``."""
    if isinstance(owner, ModuleType):
        return _REMOVED[owner][name] if name in _REMOVED.get(owner, ()) else getattr(owner, name)
    kind, method = _METHODS.get(name, ((), None))
    own = getattr(type(owner), name, None)
    if method and isinstance(owner, kind) and (own is None or not hasattr(own, "__code__")):
        return method(owner)
    return getattr(owner, name)


def _pickle() -> ModuleType:
    return namespace(
        "pickle",
        public(pickle),
        {
            "load": lambda stream, **options: pickle.load(binary(stream), **{"encoding": "latin-1"} | options),
            "loads": functools.partial(pickle.loads, encoding="latin-1"),
            "dump": lambda value, stream, *more, **options: pickle.dump(value, binary(stream), *more, **options),
        },
    )


def _string_io(content: str | bytes = "") -> io.IOBase:
    return io.BytesIO(content) if isinstance(content, bytes) else io.StringIO(content)


RENAMED_MODULES: dict[str, Callable[[], ModuleType]] = {
    "cPickle": _pickle,
    "cStringIO": lambda: namespace("cStringIO", {"StringIO": _string_io}),
    "StringIO": lambda: namespace("StringIO", {"StringIO": _string_io}),
    "__builtin__": lambda: namespace("__builtin__", BUILTINS),
    **{
        old: functools.partial(importlib.import_module, new)
        for old, new in {"ConfigParser": "configparser", "Queue": "queue", "commands": "subprocess"}.items()
    },
}
_CHANGED_MODULES: dict[str, Callable[[], ModuleType]] = {
    "pickle": _pickle,
    "math": lambda: namespace(
        "math", public(math), {"ceil": lambda x: _Rounded(math.ceil(x)), "floor": lambda x: _Rounded(math.floor(x))}
    ),
    "itertools": lambda: namespace(
        "itertools",
        public(itertools),
        {"izip": zip, "imap": map, "ifilter": filter, "izip_longest": itertools.zip_longest},
    ),
    "string": lambda: namespace(
        "string",
        public(string),
        {"letters": string.ascii_letters, "maketrans": str.maketrans, "atoi": int, "atof": float},
        {"lowercase": string.ascii_lowercase, "uppercase": string.ascii_uppercase},
    ),
}


def _import(name: str, scope: Any = None, local: Any = None, fromlist: Any = (), level: int = 0) -> object:
    package = (scope or {}).get("__package__")
    if package and not level and "absolute_import" not in scope and _has_sibling(package, name.partition(".")[0]):
        level = 1
    made = None if level else (RENAMED_MODULES | _CHANGED_MODULES).get(name)
    return made() if made else __import__(name, scope, local, fromlist, level)


def _has_sibling(package: str, name: str) -> bool:
    from importlib.machinery import PathFinder

    return PathFinder.find_spec(name, getattr(sys.modules.get(package), "__path__", [])) is not None


BUILTINS: dict[str, Any] = vars(builtins) | {
    "__attribute__": attribute,
    "__divide__": divide,
    "__import__": _import,
    "basestring": str,
    "cmp": lambda a, b: int(a > b) - int(a < b),
    "file": _open,
    "filter": _filter,
    "long": int,
    "map": _map,
    "open": _open,
    "range": _listing(range),
    "raw_input": input,
    "reduce": functools.reduce,
    "reload": lambda module: module if module is sys else importlib.reload(module),
    "round": _round,
    "sorted": lambda items, *order, **named: sorted(items, **_ordering(*order, **named)),
    "StandardError": Exception,
    "unichr": chr,
    "unicode": _UnicodeType("unicode", (str,), {}),
    "xrange": range,
    "zip": _listing(zip),
}
"""The built-in names of a Python 2 module."""
