"""``jax.jit`` that does not keep every program it has ever compiled.

A program holds megabytes, and hundreds of the memory mappings that Linux rations. JAX keeps thousands, so a process
that meets ever new shapes would crash.
"""

import sys
from collections import deque
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, cast
from weakref import WeakSet

import jax

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_MOST_NEW, _MOST = 64, 256
_MOST_MAPPINGS = 50_000  # Linux allows 65,530 by default


class _Programs:
    """The count of one function's programs. When there are too many, all go, and those in use are compiled again.

    One that comes back counts only towards the higher limit, so that epochs over many shapes settle down.
    """

    def __init__(self, clear: Callable[[], None]) -> None:
        self._clear, self._new, self._all = clear, 0, 0
        self._seen: deque[object] = deque(maxlen=_MOST)

    def admit(self, signature: object) -> None:
        if _mappings() > _MOST_MAPPINGS:
            for programs in list(_everywhere):
                programs.drop()
        elif self._new >= _MOST_NEW or self._all >= _MOST:
            self.drop()
        self._all += 1
        if signature not in self._seen:
            self._new += 1
            self._seen.append(signature)

    def drop(self) -> None:
        if self._all > 1:  # clearing also drops the program in the making, whose next call must find room
            self._new = self._all = 0
            self._clear()


_everywhere: WeakSet[_Programs] = WeakSet()


def bounded_jit(function: Callable[Arguments, Result], **settings: Any) -> Callable[Arguments, Result]:
    """``jax.jit(function, **settings)`` with a bounded cache. It counts while tracing, so a call costs no more."""

    @wraps(function)
    def trace(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        leaves, structure = jax.tree.flatten((arguments, keywords))
        programs.admit(([jax.typeof(x) if isinstance(x, jax.Array) else x for x in leaves], structure))
        return function(*arguments, **keywords)

    jitted: Any = jax.jit(trace, **settings)
    _everywhere.add(programs := _Programs(jitted.clear_cache))
    return cast(Callable[Arguments, Result], jitted)


def _mappings() -> int:
    maps = Path("/proc/self/maps")
    return maps.read_bytes().count(b"\n") if sys.platform == "linux" and maps.exists() else 0
