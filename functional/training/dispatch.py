"""Trains many batches per call of a compiled function, since a call costs more than a small network's update."""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.data.batch import Batch
from functional.model import Model
from functional.training.step import train_batch

_MOST_BATCHES = 256
_MOST_BYTES = 4 << 20
_SECONDS_PER_CALL = 0.1  # short enough for a lively progress bar and a prompt Ctrl-C


class Chunk(NamedTuple):
    """``size`` batches of one shape, stacked on a new first axis whose length depends on that shape alone."""

    batches: Batch
    size: int


class Dispatcher:
    """Groups batches into chunks that take about a tenth of a second, and trains on them.

    The count is an argument of the compiled loop, so the grouping changes no number and compiles nothing.
    """

    def __init__(self) -> None:
        self._pace = 1

    def chunks(self, batches: Iterable[Batch], limit: Callable[[], int | None] = lambda: None) -> Iterator[Chunk]:
        """``batches`` in chunks. ``limit`` says how many the next chunk may hold at most."""
        stack: Batch | None = None
        size = room = 0
        for batch in batches:
            if stack is not None and not _fits(stack, batch):
                yield Chunk(stack, size)
                stack = None
            if stack is None:
                capacity = _capacity(batch)
                stack = jax.tree.map(partial(_room_for, capacity), batch)
                size, room = 0, min(capacity, self._pace, limit() or capacity)
            assert stack is not None
            for stacked, field in zip(stack, batch, strict=True):
                for name, array in field.items():
                    stacked[name][size] = array  # copied now, since an iterator may reuse its buffers
            size += 1
            if size == room:
                yield Chunk(stack, size)
                stack = None
        if stack is not None:
            yield Chunk(stack, size)

    def train(self, model: Model, chunk: Chunk) -> tuple[Model, np.ndarray[Any, Any]]:
        """Train on a chunk, consuming ``model``. Returns the losses ``[batches, updates]``.

        It stops after a batch whose loss is not finite.
        """
        start = time.perf_counter()
        model, losses, done = _train_chunk(model, chunk.batches, np.int32(chunk.size))
        losses = np.asarray(losses)[: int(done)]
        self._pace = max(1, int(chunk.size * _SECONDS_PER_CALL / (time.perf_counter() - start)))
        return model, losses


def _capacity(batch: Batch) -> int:
    size: int = sum(array.nbytes for array in jax.tree.leaves(batch))
    return max(1, min(_MOST_BATCHES, _MOST_BYTES // max(size, 1)))


def _room_for(capacity: int, array: Any) -> Any:
    return np.zeros((capacity, *array.shape), array.dtype)


def _fits(stack: Batch, batch: Batch) -> bool:
    return all(
        stacked.keys() == field.keys()
        and all(stacked[name].shape[1:] == x.shape and stacked[name].dtype == x.dtype for name, x in field.items())
        for stacked, field in zip(stack, batch, strict=True)
    )


@partial(jax.jit, donate_argnums=0)
def _train_chunk(model: Model, batches: Batch, size: Array) -> tuple[Model, Array, Array]:
    capacity = len(jax.tree.leaves(batches)[0])
    train = jax.jit(lambda model, index: train_batch(model, jax.tree.map(lambda x: x[index], batches)))

    def body(state: tuple[Model, Array, Array, Array]) -> tuple[Model, Array, Array, Array]:
        model, losses, index, _ = state
        model, latest = train(model, index)
        return model, losses.at[index].set(latest), index + 1, jnp.isfinite(latest).all()

    first = jnp.int32(0)
    row = train.eval_shape(model, first)[1]
    start = model, jnp.zeros((capacity, *row.shape), row.dtype), first, jnp.bool_(True)
    return jax.lax.while_loop(lambda state: (state[2] < size) & state[3], body, start)[:3]
