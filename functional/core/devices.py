"""Where a computation will run. Code that is being traced cannot see that, so the entry points tell it."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import jax
import numpy as np

_LARGE = 4 << 20  # bytes

targeting = jax.make_user_context()
"""``with targeting("gpu"):`` traces for that platform. Compiled functions keep one trace for each."""


def platform() -> str:
    """The platform that is being traced for: ``"cpu"``, ``"gpu"`` or ``"tpu"``."""
    device = targeting.value or jax.default_device.value or jax.default_backend()
    return str(getattr(device, "platform", device))


def beside(*trees: Any) -> AbstractContextManager[None]:
    """`targeting` the device that the first array of ``trees`` is bound to, if any."""
    first = next(iter(jax.tree.leaves(trees)), None)
    bound = not isinstance(first, jax.core.Tracer) and isinstance(first, jax.Array) and first.committed
    found = next(iter(first.sharding.device_set)).platform if bound else platform()  # type: ignore[union-attr]
    return targeting(targeting.value if found == platform() else found)  # type: ignore[no-any-return]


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
