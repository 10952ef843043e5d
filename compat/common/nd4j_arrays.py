"""ND4J's array stream, as `Nd4j.write` and `Nd4j.saveBinary` of every release wrote it.

An array is two buffers, its layout and then its values. A buffer is an allocation mode, a count, a type name and the
big-endian elements. Up to 0.4-rc3.8 the layout was bare integers, not a buffer.
"""

import io
import math
import struct
from collections.abc import Sequence
from typing import IO, Any

import numpy as np
from jax.dtypes import bfloat16
from numpy.typing import ArrayLike

from compat.common.errors import ConversionError
from compat.common.limits import enforce

_CURRENT_MODE = "MIXED_DATA_TYPES"
_COUNT_FORMATS = {"JAVACPP": "i", "DIRECT": "i", "HEAP": "i", "LONG_SHAPE": "q", _CURRENT_MODE: "q"}
_UNSIGNED = 1 << 23
_TYPES: dict[str, tuple[np.dtype, int]] = {  # with the bits that stand for the type in a layout
    "BFLOAT16": (np.dtype(bfloat16), 1 << 11),
    "HALF": (np.dtype("f2"), 1 << 12),
    "FLOAT": (np.dtype("f4"), 1 << 13),
    "DOUBLE": (np.dtype("f8"), 1 << 14),
    "BYTE": (np.dtype("i1"), 1 << 15),
    "SHORT": (np.dtype("i2"), 1 << 16),
    "INT": (np.dtype("i4"), 1 << 17),
    "LONG": (np.dtype("i8"), 1 << 18),
    "BOOL": (np.dtype("?"), 1 << 19),
    "UBYTE": (np.dtype("u1"), 1 << 15 | _UNSIGNED),
    "UINT16": (np.dtype("u2"), 1 << 16 | _UNSIGNED),
    "UINT32": (np.dtype("u4"), 1 << 17 | _UNSIGNED),
    "UINT64": (np.dtype("u8"), 1 << 18 | _UNSIGNED),
}
_EMPTY = 8
_MOST_AXES = 32
_CHUNK_BYTES = 1 << 20


def is_array(head: bytes) -> bool:
    """Whether a file that starts with ``head`` is an ND4J array."""
    stream = io.BytesIO(head)
    try:
        if head.startswith(b"\0\0"):
            _read_bare_layout(stream, stream.read(2))
            return True
        return read_text(stream) in _COUNT_FORMATS
    except ConversionError:
        return False


def is_flagged_by_columns(head: bytes) -> bool:
    """Whether the array that starts with ``head`` has the order flag 'f'. It says who wrote a vector, and no more."""
    return is_array(head) and not head.startswith(b"\0\0") and read_values(io.BytesIO(head))[-1] == ord("f")


def read_values(stream: IO[bytes]) -> np.ndarray:
    """The next buffer in ``stream``."""
    return _read_buffer(stream, read_bytes(stream, 2))


def read_array(stream: IO[bytes]) -> np.ndarray:
    """The next array in ``stream``: writable, in native byte order and in the type that was stored."""
    start = read_bytes(stream, 2)
    if start == b"\0\0":
        shape, strides = _read_bare_layout(stream, start)
    else:
        layout = _read_buffer(stream, start)
        rank = int(layout[0]) if layout.size and layout.dtype.kind == "i" else -1
        if not 0 <= rank <= _MOST_AXES or not 2 * rank + 4 <= layout.size <= 2 * _MOST_AXES + 4:
            raise ConversionError("the array's shape is damaged")
        shape, strides = layout[1 : rank + 1].tolist(), layout[rank + 1 : 2 * rank + 1].tolist()
        if rank == 0 and layout[-3] & _EMPTY:
            shape, strides = [0], [1]
    return _arrange(read_values(stream), shape, strides)


def write_array(stream: IO[bytes], array: ArrayLike) -> None:
    """Append ``array`` to ``stream``, in the form that 1.0.0-beta4 and later write."""
    array = np.asarray(array)
    name = next((name for name, (dtype, _) in _TYPES.items() if dtype == array.dtype.newbyteorder("=")), None)
    if name is None:
        raise TypeError(f"ND4J has no arrays of {array.dtype}")
    strides = [math.prod(array.shape[axis + 1 :]) for axis in range(array.ndim)]
    if array.ndim == 2 and len(array) == 1:
        strides = [1, 1]  # as ND4J gives a row
    extra = _TYPES[name][1] | (0 if array.size else _EMPTY)
    _write_buffer(stream, "LONG", np.array([array.ndim, *array.shape, *strides, extra, 1, ord("c")]))
    _write_buffer(stream, name, array.reshape(-1))


def read_bytes(stream: IO[bytes], count: int) -> bytearray:
    """Exactly ``count`` bytes. Memory grows as they arrive, so a false count costs nothing."""
    found = bytearray()
    while len(found) < count:
        chunk = stream.read(min(count - len(found), _CHUNK_BYTES))
        if not chunk:
            raise ConversionError(f"the file is cut short: {count - len(found):,} or more bytes are missing")
        found += chunk
    return found


def read_numbers(stream: IO[bytes], formats: str) -> tuple[Any, ...]:
    """Numbers as Java's `DataOutput` writes them; ``formats`` has `struct`'s letter for each."""
    return struct.unpack(f">{formats}", read_bytes(stream, struct.calcsize(f">{formats}")))


def write_numbers(stream: IO[bytes], formats: str, *numbers: float) -> None:
    """The inverse of `read_numbers`."""
    stream.write(struct.pack(f">{formats}", *numbers))


def read_text(stream: IO[bytes]) -> str:
    """A string as Java's ``writeUTF`` writes it."""
    return read_bytes(stream, *read_numbers(stream, "H")).decode(errors="replace")


def write_text(stream: IO[bytes], text: str) -> None:
    """The inverse of `read_text`."""
    write_numbers(stream, "H", len(text.encode()))
    stream.write(text.encode())


def _read_bare_layout(stream: IO[bytes], start: bytes | bytearray) -> tuple[list[int], list[int]]:
    rank = int.from_bytes(start + read_bytes(stream, 2))
    if not 1 <= rank <= _MOST_AXES:
        raise ConversionError("this is not an ND4J array")
    numbers = list(read_numbers(stream, f"{2 * rank}i"))
    if read_text(stream) not in ("float", "double") or read_text(stream) != "real":
        raise ConversionError("this is not an ND4J array of real numbers")
    return numbers[:rank], numbers[rank:]


def _read_buffer(stream: IO[bytes], start: bytearray) -> np.ndarray:
    """``start`` is the buffer's first two bytes: the length of its mode's name."""
    length = int.from_bytes(start)
    mode = read_bytes(stream, length).decode(errors="replace") if length <= len(_CURRENT_MODE) else ""
    if mode not in _COUNT_FORMATS:
        raise ConversionError("this is not an ND4J array, or its header is damaged")
    (count,), name = read_numbers(stream, _COUNT_FORMATS[mode]), read_text(stream)
    if name not in _TYPES:
        advice = "; decompress it in ND4J and save it again" if name == "COMPRESSED" else ""
        raise ConversionError(f"arrays of the type {name[:20]!r} cannot be read{advice}")
    if count < 0:
        raise ConversionError(f"the array's header is damaged: it declares {count:,} values")
    dtype = _TYPES[name][0]
    enforce("elements", count, "the number of values in the array")
    words = np.frombuffer(read_bytes(stream, count * dtype.itemsize), f">u{dtype.itemsize}")
    if not words.dtype.isnative:
        words = words.byteswap(inplace=True)
    return words.astype(bool) if dtype.kind == "b" else words.view(dtype)


def _write_buffer(stream: IO[bytes], name: str, values: np.ndarray) -> None:
    write_text(stream, _CURRENT_MODE)
    write_numbers(stream, "q", values.size)
    write_text(stream, name)
    dtype = _TYPES[name][0]
    step = _CHUNK_BYTES // dtype.itemsize
    for start in range(0, values.size, step):
        words = values[start : start + step].astype(dtype).view(f"u{dtype.itemsize}")
        stream.write(words.astype(f">u{dtype.itemsize}").tobytes())


def _arrange(values: np.ndarray, shape: Sequence[int], strides: Sequence[int]) -> np.ndarray:
    """The strides alone say where a value is: real files hold an order flag that contradicts them."""
    if min(shape, default=0) < 0:
        raise ConversionError(f"the array's shape is damaged: {list(shape)}")
    enforce("elements", math.prod(max(size, 1) for size in shape), "the number of values in the array")
    if 0 in shape:
        return np.empty(shape, values.dtype)
    strides = [stride if size > 1 else 0 for size, stride in zip(shape, strides, strict=True)]
    span = 1
    for stride, size in sorted(pair for pair in zip(strides, shape, strict=True) if pair[1] > 1):
        if stride < span:
            raise ConversionError(f"the array is damaged: the strides {strides} overlap in the shape {list(shape)}")
        span += stride * (size - 1)
    if span > values.size:
        raise ConversionError(f"an array of the shape {list(shape)} needs {span:,} values, but holds {values.size:,}")
    return np.ndarray(shape, values.dtype, values.view("u1"), strides=[s * values.itemsize for s in strides])
