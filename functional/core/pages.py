"""Arrays in the host's memory that the CPU back end takes without a copy."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

_LARGE = 4 << 20  # bytes


def aligned(make: Callable[..., np.ndarray], shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """``make(shape, dtype)``, on a boundary of 64 bytes, so that the CPU back end reads it in place."""
    length = math.prod(shape) * dtype.itemsize
    raw = make(length + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:length].view(dtype).reshape(shape)


def without_pages(leaf: Any) -> Any:
    """``leaf``. If it is many zeros on the CPU, they were never written, so the system gives them no memory.

    The first state of an optimiser is mostly such, and only a copy of it is ever trained.
    """
    if isinstance(leaf, jax.core.Tracer) or not isinstance(leaf, jax.Array) or leaf.nbytes < _LARGE:
        return leaf
    if [device.platform for device in leaf.devices()] != ["cpu"] or np.asarray(leaf).any():
        return leaf
    return jax.device_put(aligned(np.zeros, leaf.shape, leaf.dtype), leaf.sharding if leaf.committed else None)
