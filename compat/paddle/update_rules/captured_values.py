"""Everything that a function can see besides its arguments. A trace freezes it, so any change must be noticed."""

import dis
import functools
from collections.abc import Callable, Hashable, Iterator
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from compat.paddle.update_rules.tracing import UntraceableError

_CONSTANTS = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, np.ufunc, range)
_PURE_MODULES = ("builtins", "functools", "math", "_operator", "operator", "numpy", "compat")
_EFFECTS = ("random", "print", "open", "input", "globals", "eval", "exec", "id", "IMPORT")


class Surroundings:
    """The globals, closures, defaults and attributes that ``function`` can reach, as they are now.

    Attributes:
        fingerprint: Equal for two moments if nothing has changed between them.

    Raises:
        UntraceableError: If it reaches something whose state cannot be seen, such as a random generator or a file.
    """

    def __init__(self, function: Callable[..., object]) -> None:
        self._undo: list[Callable[[], object]] = []
        self._seen: dict[int, object] = {}
        self.fingerprint = tuple(self._walk(function, frozenset()))

    def restore(self) -> None:
        """Put everything back as it was."""
        for undo in self._undo:
            undo()

    def _walk(self, x: object, names: frozenset[str]) -> Iterator[Hashable]:
        if isinstance(x, _CONSTANTS):
            yield repr(x)
        elif id(x) not in self._seen and not _is_pure(x):
            self._seen[id(x)] = x
            yield type(x).__name__
            if isinstance(x, FunctionType):
                names = frozenset(_names(x.__code__))
                yield x.__code__
            for part in self._parts(x, names):
                yield from self._walk(part, names)

    def _parts(self, x: object, names: frozenset[str]) -> list[object]:
        """What ``x`` holds. ``names`` are those that the code which reached it mentions."""
        if isinstance(x, FunctionType):
            return self._parts_of_function(x, names)
        if isinstance(x, MethodType):
            return [x.__func__, x.__self__]
        if isinstance(x, functools.partial):
            return [x.func, x.args, x.keywords]
        if isinstance(x, np.ndarray):
            self._undo += [functools.partial(np.copyto, x, x.copy())] if x.flags.writeable else []
            return [x.tobytes()]
        if isinstance(x, dict | list | set):
            self._undo += [x.clear, functools.partial(x.extend if isinstance(x, list) else x.update, x.copy())]
            return list(x.items() if isinstance(x, dict) else x)
        if isinstance(x, tuple | frozenset):
            return list(x)
        if isinstance(x, ModuleType):
            return self._entries(vars(x), names)
        if isinstance(x, type):
            own = {name: value for name, value in vars(x).items() if not name.startswith("__") or name == "__call__"}
            self._undo.append(lambda: [setattr(x, k, v) for k, v in own.items() if vars(x).get(k) is not v])  # type: ignore[func-returns-value]
            return [
                *(getattr(value, "__func__", getattr(value, "fget", value)) for value in own.values()),
                *x.__bases__,
            ]
        if hasattr(x, "__dict__") and all(base.__flags__ & _HEAP_TYPE for base in type(x).__mro__[:-1]):
            return [vars(x), type(x)]
        if type(x).__name__ == "SimpleNamespace":
            return [vars(x)]
        raise UntraceableError(f"it uses a {type(x).__name__}, whose state cannot be watched")

    def _parts_of_function(self, function: FunctionType, names: frozenset[str]) -> list[object]:
        if effects := [name for name in _EFFECTS if name in names]:
            raise UntraceableError(f"it uses {effects[0].lower()}")
        parts = [function.__defaults__, function.__kwdefaults__, vars(function)]
        for cell in function.__closure__ or ():
            parts.append(value := cell.cell_contents)
            self._undo.append(functools.partial(setattr, cell, "cell_contents", value))
        return [*parts, *self._entries(function.__globals__, names)]

    def _entries(self, scope: dict[str, Any], names: frozenset[str]) -> list[object]:
        before = {name: scope[name] for name in sorted(names) if name in scope}
        self._undo.append(lambda: ([scope.pop(name, None) for name in names - before.keys()], scope.update(before)))
        return list(before.items())


_HEAP_TYPE = 1 << 9  # the flag of a class that is written in Python


def _is_pure(x: object) -> bool:
    """Whether ``x`` is a module, class or function of a library that keeps no state."""
    if isinstance(x, BuiltinFunctionType) and not isinstance(x.__self__, ModuleType | None):
        return False
    if not (isinstance(x, ModuleType | type | FunctionType | BuiltinFunctionType) or type(x).__module__ == "numpy"):
        return False
    home = x.__name__ if isinstance(x, ModuleType) else getattr(x, "__module__", None) or ""
    return not isinstance(x, np.ndarray) and home.partition(".")[0] in _PURE_MODULES and "random" not in home


def _names(code: CodeType) -> Iterator[str]:
    """The global and attribute names in ``code`` and in the functions that it defines, and whether it imports."""

    yield from code.co_names
    imported = (step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME")
    yield from ("IMPORT" for name in imported if name not in ("math", "numpy"))
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
