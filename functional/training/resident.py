"""Training data that stays on an accelerator, so that only the numbers of a batch's rows travel to it."""

from collections.abc import Collection

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.core.programs import bounded_jit
from functional.data.batch import Batch
from functional.kernels import backend


class Resident:
    """A copy of the arrays last offered, if the model is on one device and they fit the back end's share of it."""

    def __init__(self, devices: Collection[jax.Device]) -> None:
        self._device = next(iter(devices)) if len(devices) == 1 else None
        self._offered: Batch | None = None
        self._copy: Batch | None = None

    def holds(self, arrays: Batch) -> bool:
        """Whether ``arrays`` are on the device, once they have been put there if they fit."""
        if arrays is not self._offered:
            self._offered, self._copy = arrays, None
            room = backend().data_share * free_bytes(self._device) if self._device else 0
            if sum(x.nbytes for x in jax.tree.leaves(arrays)) < room:
                with jax.default_device(self._device):
                    self._copy = jax.tree.map(jnp.asarray, arrays)
        return self._copy is not None

    def gather(self, rows: np.ndarray, capacity: int) -> Batch:
        """The batches ``rows [batches, examples]``, stacked, and filled up to ``capacity`` with repeats."""
        assert self._copy is not None
        with jax.default_device(self._device):
            return _gather(self._copy, jnp.asarray(np.resize(rows, (capacity, *rows.shape[1:])), "int32"))


def free_bytes(device: jax.Device) -> int:
    """0 for a device that does not say."""
    memory = device.memory_stats() or {}
    return int(memory.get("bytes_limit", 0) - memory.get("bytes_in_use", 0))


@bounded_jit
def _gather(arrays: Batch, rows: Array) -> Batch:
    stack: Batch = jax.tree.map(lambda x: x[rows] if x.ndim else jnp.broadcast_to(x, len(rows)), arrays)
    return stack
