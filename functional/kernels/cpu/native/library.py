"""Finds the compiled kernels that suit this processor, and calls them."""

import ctypes
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from functional.kernels.cpu.native import build

VARIABLE = "DL4JAX_NATIVE"
"""Names a width of vector to use in place of the widest, or is ``off``."""


class Library(NamedTuple):
    """A loaded build of the kernels, and the name under which XLA knows it."""

    width: build.Width
    target: str


class Unavailable(NamedTuple):
    """Why there is no library."""

    reason: str


@cache
def library() -> Library | Unavailable:
    """The kernels that this process uses."""
    names, choice = [width.name for width in build.WIDTHS], os.environ.get(VARIABLE, "").lower()
    if choice == "off":
        return Unavailable(f"{VARIABLE} is off")
    if choice not in ("", *names):
        raise ValueError(f"{VARIABLE} must be one of {', '.join(names)} or off, not {choice!r}")
    try:
        if not build.library_path(build.PORTABLE).exists():
            raise OSError(f"they are not built; with a C++ compiler, run: python {build.__file__}")
        width = next((width for width in usable_widths() if choice in ("", width.name)), None)
        if width is None:
            raise ValueError(f"{VARIABLE} is {choice}, which this processor does not have")
        return load(width, build.library_path(width))
    except (OSError, jax.errors.JaxRuntimeError) as error:
        return Unavailable(str(error))


def usable_widths() -> list[build.Width]:
    """Those that this processor can run, the widest first."""
    widest = ctypes.CDLL(str(build.library_path(build.PORTABLE))).dl4jax_widest()
    return [width for width in build.WIDTHS if width.lanes <= widest]


@cache
def load(width: build.Width, path: Path) -> Library:
    """Make a library known to XLA."""
    jax.devices("cpu")  # before the back end has started, a handler that it refuses would keep it from starting
    target = f"dl4jax-{path.stem}"  # with the digest in it, a cached executable never meets other kernels
    jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(ctypes.CDLL(str(path)).dl4jax_call))
    return Library(width, target)


def loaded() -> Library:
    """The library, for callers who know that there is one."""
    found = library()
    assert isinstance(found, Library)
    return found


def call(
    kernel: str,
    inputs: Sequence[Array],
    outputs: Sequence[Sequence[int]],
    options: Sequence[int] = (0,),
    overwritten: Mapping[int, int] | None = None,
) -> Sequence[Array]:
    """Float32 arrays of the shapes ``outputs``. ``overwritten`` maps inputs to the outputs that take their place."""
    assert all(x.dtype == np.float32 for x in inputs)
    results = [jax.ShapeDtypeStruct(shape, np.float32) for shape in outputs]
    function = jax.ffi.ffi_call(loaded().target, results, input_output_aliases=dict(overwritten or {}))
    with jax.named_scope(kernel):
        return function(*inputs, kernel=kernel, options=np.array(options, np.int64))
