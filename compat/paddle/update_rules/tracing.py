"""A stand-in for a writable NumPy array that records what is done to it as JAX operations."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.lib.mixins import NDArrayOperatorsMixin


class UntraceableError(TypeError):
    """The rule does something that a trace would not repeat faithfully."""


_PURE_METHODS = frozenset({"all", "any", "dot", "max", "mean", "min", "prod", "round", "std", "sum", "var"})
_PURE_FUNCTIONS = _PURE_METHODS | {
    "amax", "amin", "clip", "copy", "full_like", "inner", "median", "nan_to_num", "norm", "ones_like", "outer",
    "shape", "size", "vdot", "where", "zeros_like",
}  # fmt: skip


class Traced(NDArrayOperatorsMixin):
    """An array that can be written in place. A view reads and writes through to the array that it is part of."""

    __slots__ = ("read", "write")

    def __init__(self, read: Callable[[], Array], write: Callable[[Array], None]) -> None:
        self.read, self.write = read, write

    @classmethod
    def of(cls, value: Array) -> "Traced":
        """A new array that holds ``value``."""
        box = [value]
        return cls(lambda: box[0], lambda new: box.__setitem__(0, new))

    def assign(self, new: Any) -> None:
        """``self[...] = new``."""
        old = self.read()
        self.write(jnp.broadcast_to(_plain(new), old.shape).astype(old.dtype))

    fill = assign

    def __getitem__(self, index: Any) -> "Traced":
        _require_basic(index)
        if self.read()[index].ndim == 0:  # NumPy gives a number, not a view
            return Traced.of(self.read()[index])
        return Traced(lambda: self.read()[index], lambda new: self.write(self.read().at[index].set(new)))

    def __setitem__(self, index: Any, new: Any) -> None:
        if isinstance(index, Traced) and index.dtype == bool and index.shape == self.shape and np.ndim(new) == 0:
            self.assign(jnp.where(index.read(), _plain(new), self.read()))
        else:
            _require_basic(index)
            self.write(self.read().at[index].set(jnp.asarray(_plain(new), self.dtype)))

    @property
    def T(self) -> "Traced":
        return Traced(lambda: self.read().T, lambda new: self.write(new.T))

    def reshape(self, *shape: Any) -> "Traced":
        return Traced(lambda: self.read().reshape(*shape), lambda new: self.write(new.reshape(self.shape)))

    def ravel(self) -> "Traced":
        return self.reshape(-1)

    def copy(self) -> "Traced":
        return Traced.of(self.read())

    def flatten(self) -> "Traced":
        return Traced.of(self.read().ravel())

    def astype(self, dtype: Any) -> "Traced":
        return Traced.of(self.read().astype(jax.dtypes.canonicalize_dtype(dtype)))

    def clip(self, min: object = None, max: object = None, out: object = None) -> Any:
        return _applied(jnp.clip, (self, min, max), {"out": out})

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.read(), name)
        if name in _PURE_METHODS:
            return lambda *arguments, **options: _applied(getattr(jnp, name), (self, *arguments), options)
        raise UntraceableError(f"it uses an array's {name}")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **options: object) -> Any:
        if method != "__call__" or not hasattr(jnp, ufunc.__name__):
            raise UntraceableError(f"it uses numpy.{ufunc.__name__}.{method}")
        return _applied(getattr(jnp, ufunc.__name__), inputs, options)

    def __array_function__(self, function: Any, types: object, arguments: Any, options: Any) -> Any:
        name = function.__name__
        if name == "copyto" and isinstance(arguments[0], Traced) and len(arguments) == 2 and not options:
            return arguments[0].assign(arguments[1])
        if name == "ndim":
            return self.ndim
        if name not in _PURE_FUNCTIONS or "copy" in options:
            raise UntraceableError(f"it uses numpy.{name}")
        return _applied(jnp.linalg.norm if name == "norm" else getattr(jnp, name), arguments, options)

    def __len__(self) -> int:
        return len(self.read())

    def _concrete(self, *arguments: Any, **options: Any) -> Any:
        raise UntraceableError("it branches on the values of an array, or takes them out of it")

    __array__ = __bool__ = __float__ = __index__ = __iter__ = __repr__ = _concrete


def _require_basic(index: object) -> None:
    parts = index if isinstance(index, tuple) else (index,)
    if not all(part is None or part is Ellipsis or isinstance(part, slice | int) for part in parts):
        raise UntraceableError("it indexes with an array")


def _plain(value: Any) -> Any:
    return value.read() if isinstance(value, Traced) else value


def _applied(function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> object:
    options = {name: _plain(value) if name != "out" else value for name, value in options.items()}
    out = options.pop("out", None)
    result = function(*map(_plain, arguments), **options)
    target = out[0] if isinstance(out, tuple) else out
    if target is None:
        return Traced.of(result) if isinstance(result, jax.Array) else result
    if not isinstance(target, Traced):
        raise UntraceableError("it writes to an array that is not one of its arguments")
    target.assign(result)
    return target
