"""What an operation is given. Shapes and constants stay in NumPy, since JAX needs their values while it traces."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from compat.tensorflow.tensors import check_shape
from functional import Context


class Call:
    """One use of an operation: ``call["name"]`` and ``call.get`` give its attributes.

    Attributes:
        xp: ``numpy`` if every input is known while tracing, and otherwise ``jax.numpy``.
    """

    def __init__(self, attributes: Mapping[str, Any], inputs: list[Any], context: Context) -> None:
        self.attributes, self.get, self.inputs, self.context = attributes, attributes.get, inputs, context
        self.xp: Any = np if all(isinstance(x, np.ndarray) for x in inputs) else jnp

    def __getitem__(self, name: str) -> Any:
        if name not in self.attributes:
            raise ValueError(f"the attribute {name!r} is missing")
        return self.attributes[name]

    def data(self, *inputs: Any) -> list[Any]:
        """``inputs`` as arrays of `xp`."""
        return list(inputs if self.xp is np else map(to_jax, inputs))

    def result(self, outputs: Any, index: int) -> Any:
        """One of what the operation returned."""
        value = (outputs if isinstance(outputs, tuple | list) else (outputs,))[index]
        return value if isinstance(value, jax.Array) else np.asarray(value)


def known(x: Any) -> Any:
    """A size, an axis or a list of them, as Python values."""
    if not isinstance(x, np.ndarray):
        raise ValueError("a shape or an axis depends on the data, which JAX cannot compile; fix it with `values=`")
    return x.tolist()


def sizes(x: Any) -> tuple[Any, ...]:
    """The shape of an array that is about to be made."""
    shape = tuple(known(x))
    check_shape(shape, "the result")
    return shape


def to_jax(x: Any) -> jax.Array:
    """``x`` as a JAX array. It may hold the symbolic sizes of an export."""
    if isinstance(x, np.ndarray) and x.dtype == object:
        return jnp.stack([jnp.asarray(size) for size in x.flat]).reshape(x.shape)
    if isinstance(x, np.ndarray) and x.dtype == np.int64 and (x.astype(available(x.dtype)) != x).any():
        raise ValueError("it holds whole numbers that do not fit 32 bits")
    return jnp.asarray(x)


def available(dtype: Any) -> Any:
    """``dtype``, or its 32-bit form where JAX's 64-bit types are off."""
    return jax.dtypes.canonicalize_dtype(np.dtype(dtype))
