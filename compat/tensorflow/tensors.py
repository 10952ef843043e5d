"""Constants, in a form that compares by value and saves as JSON."""

import base64
import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from compat.common.errors import ConversionError
from compat.common.limits import enforce
from functional import Static

Array: TypeAlias = np.ndarray

# TensorFlow's number for a type: its NumPy name, and the field of a TensorProto that lists such values.
_TYPES = {
    1: ("float32", "float_val"),
    2: ("float64", "double_val"),
    3: ("int32", "int_val"),
    4: ("uint8", "int_val"),
    5: ("int16", "int_val"),
    6: ("int8", "int_val"),
    9: ("int64", "int64_val"),
    10: ("bool", "bool_val"),
}
_OTHER_TYPES = {7: "string", 8: "complex64", 14: "bfloat16", 19: "float16", 20: "resource", 21: "variant"}
_REFERENCE = 100  # added to the number of a variable's type
_MOST_AXES = 32
SMALL = 64
"""The most values that are listed as numbers, and that are copied into the operations that read them."""
NUMERIC_TYPES = tuple(name for name, _ in _TYPES.values())


@dataclass(frozen=True)
class Tensor(Static):
    """An array. ``values`` lists it, or holds its bytes in base 64; if they run out early, the last one repeats."""

    dtype: str
    shape: tuple[int, ...]
    values: tuple[float, ...] | str

    @classmethod
    def of(cls, values: Array, shape: tuple[int, ...] | None = None) -> "Tensor":
        """The tensor that holds ``values``, stretched to ``shape`` if that is given."""
        shape, flat = values.shape if shape is None else shape, values.ravel()
        if flat.size > SMALL or not np.isfinite(flat).all():
            return cls(flat.dtype.name, shape, base64.b64encode(flat.tobytes()).decode())
        return cls(flat.dtype.name, shape, tuple(map(shortest, flat)))

    def array(self) -> Array:
        """The values, read-only."""
        if isinstance(self.values, str):
            flat = np.frombuffer(base64.b64decode(self.values), self.dtype)
        else:
            flat = np.array(self.values or (0,), self.dtype)
        if flat.size == 1:
            return np.broadcast_to(flat[0], self.shape)
        return np.pad(flat, (0, math.prod(self.shape) - flat.size), "edge").reshape(self.shape)


def shortest(number: Any) -> Any:
    """A NumPy scalar as the shortest Python number that gives it back: 0.1, not 0.10000000149."""
    return float(str(number)) if number.dtype.kind == "f" else number.item()


def type_name(number: int) -> str:
    """The name of one of TensorFlow's types."""
    number %= _REFERENCE
    return _TYPES[number][0] if number in _TYPES else _OTHER_TYPES.get(number, f"type {number}")


def check_shape(shape: tuple[Any, ...], what: str) -> int:
    """The number of values in ``shape``, free sizes aside. Refuses one that is impossible or too large to allocate."""
    sizes = [size for size in shape if isinstance(size, int)]
    if len(shape) > _MOST_AXES or min(sizes, default=0) < 0:
        raise ConversionError(f"{what} has the impossible shape {list(shape[: _MOST_AXES + 1])}")
    enforce("elements", math.prod(filter(None, sizes)), f"the size of {what}")
    return math.prod(sizes)


def read_tensor(proto: Any) -> Tensor:
    """A ``TensorProto`` of numbers."""
    if proto.dtype not in _TYPES:
        raise ConversionError(f"it holds {type_name(proto.dtype)} values, which are not supported")
    dtype, field = _TYPES[proto.dtype]
    shape = tuple(axis.size for axis in proto.tensor_shape.dim)
    check_shape(shape, "the constant")
    size, content, listed = math.prod(shape), proto.tensor_content, getattr(proto, field)
    if len(listed) > size or len(content) not in (0, size * np.dtype(dtype).itemsize):
        raise ConversionError(f"the constant's data does not fit its shape {list(shape)}")
    return Tensor.of(np.frombuffer(content, dtype) if content else np.array(list(listed)).astype(dtype), shape)
