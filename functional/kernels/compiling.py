"""``jax.jit`` with the compiler options that suit the kernels."""

import ctypes
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import jax

from functional.core.devices import beside
from functional.core.numerics import is_traced
from functional.core.programs import bounded_jit
from functional.kernels.backends import Backend, backend

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def tuned_jit(function: Callable[Arguments, Result], **settings: Any) -> Callable[Arguments, Result]:
    """``jax.jit(function, **settings)``, with the options where JAX takes them: outside any transformation."""
    compiling = False

    @wraps(function)
    def trace(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        nonlocal compiling
        compiling = True
        _release_freed_memory()
        return function(*arguments, **keywords)

    plain = bounded_jit(trace, **settings)
    tuned = cache(lambda row: bounded_jit(trace, compiler_options=_known_options(row), **settings))

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        nonlocal compiling
        with beside(arguments):
            try:
                result: Result = (plain if is_traced(arguments) else tuned(backend()))(*arguments, **keywords)
            except ValueError as error:
                if "compiler_options" not in str(error):
                    raise
                result = plain(*arguments, **keywords)  # called on constants, inside another jit
        if compiling:
            compiling = False
            _release_freed_memory()
        return result

    return call


def _release_freed_memory() -> None:
    """glibc keeps what the compiler's threads have freed, often 100 MiB or more, where nothing else can use it."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


@cache
def _known_options(row: Backend) -> dict[str, object]:
    """The options are experimental, and a release that does not know one refuses to compile."""
    known = {}
    for name, value in row.compiler_options.items():
        with suppress(jax.errors.JaxRuntimeError):
            jax.jit(lambda: (), compiler_options={name: value}).lower().compile()
            known[name] = value
    return known
