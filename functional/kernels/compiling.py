"""``jax.jit`` with the compiler options that suit the kernels."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

import jax

from functional.core.numerics import is_traced

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_copy_insertion_use_region_analysis": True,
    # YNNPACK keeps sums and products. Convolutions go to Eigen, which is up to twice as fast on images.
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_REDUCE,LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
}


def tuned_jit(function: Callable[Arguments, Result], **settings: Any) -> Callable[Arguments, Result]:
    """``jax.jit(function, **settings)``, with the options where JAX takes them: outside any transformation."""
    compiling = False

    @wraps(function)
    def trace(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        nonlocal compiling
        compiling = True
        _release_freed_memory()
        return function(*arguments, **keywords)

    plain = jax.jit(trace, **settings)
    tuned = cache(lambda: jax.jit(trace, compiler_options=_known_options(), **settings))

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        nonlocal compiling
        try:
            result: Result = (plain if is_traced(arguments) else tuned())(*arguments, **keywords)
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
def _known_options() -> dict[str, object] | None:
    """The options are experimental, and a release that does not know one refuses to compile."""
    if jax.default_backend() != "cpu":
        return None
    return {name: value for name, value in _CPU_OPTIONS.items() if _compiles_with({name: value})}


def _compiles_with(options: dict[str, Any]) -> bool:
    try:
        jax.jit(lambda: (), compiler_options=options).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True
