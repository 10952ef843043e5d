"""Trains many batches per call of a compiled function, since a call costs more than a small network's update."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.core.pages import aligned
from functional.data.batch import Batch
from functional.data.sources import ArrayBatches, Lookahead
from functional.kernels import backend
from functional.kernels.compiling import tuned_jit
from functional.kernels.cpu.indexing import row, with_row
from functional.model import Model
from functional.model.step import train_batch
from functional.training.resident import Resident

# A call should be short enough for a lively progress bar and a prompt Ctrl-C. But each one asks the system for
# its scratch memory afresh, so a heavy step still comes in a few at a time.
_SECONDS, _MOST_SECONDS = 0.1, 0.5
_BYTES, _MOST_BYTES = 4 << 20, 16 << 20
_FEW_BATCHES, _MOST_BATCHES = 16, 512
_ROOMIER_ON_A_DEVICE = 8


class Chunk(NamedTuple):
    """``size`` batches of one shape, stacked on a new first axis whose length depends on that shape alone."""

    batches: Batch
    size: int


class Dispatcher:
    """Groups batches into chunks, and trains on them. While one is trained, the batches of the next are read.

    The count is an argument of the compiled loop, so the grouping changes no number and compiles nothing.
    """

    def __init__(self, devices: Collection[jax.Device]) -> None:
        self._pace, self._wanted_next = 1, 0
        self._stream, self._resident = Lookahead(()), Resident(devices)

    def chunks(self, batches: Iterable[Batch], limit: Callable[[], int | None] = lambda: None) -> Iterator[Chunk]:
        """``batches`` in chunks. ``limit`` says how many the next chunk may hold at most."""
        if isinstance(batches, ArrayBatches) and self._resident.holds(batches.arrays):
            capacity = _capacity(batches.batch_bytes // _ROOMIER_ON_A_DEVICE)
            while len(rows := batches.take_rows(min(capacity, self._pace, limit() or capacity))):
                yield Chunk(self._resident.gather(rows, capacity), len(rows))
        stream = self._stream = Lookahead(batches)
        while (first := stream.peek()) is not None:
            capacity, allowed = _capacity(sum(array.nbytes for array in jax.tree.leaves(first))), limit()
            stack = jax.tree.map(partial(_room_for, capacity), first)
            room = min(capacity, self._pace, allowed or capacity)
            size = _fill(stack, stream, 1 if isinstance(batches, ArrayBatches) else room)
            if isinstance(batches, ArrayBatches):
                size += batches.take_into(jax.tree.map(lambda x, room=room: x[1:room], stack))
            else:  # how far the stream has been read when a callback looks must not depend on timing
                self._wanted_next = 1 if size == allowed else room
            yield Chunk(stack, size)

    def train(self, model: Model, chunk: Chunk) -> tuple[Model, np.ndarray]:
        """Train on a chunk, consuming ``model``. Returns the losses ``[batches, updates]``.

        It stops after a batch whose loss is not finite; in an ensemble, when no member's is.
        """
        start, parts, done, sound = time.perf_counter(), [], 0, True
        wanted, self._wanted_next = self._wanted_next, 0
        while sound and done < chunk.size:
            model, losses, reached = _train_chunk(model, chunk.batches, np.array([done, chunk.size], "int32"))
            while self._stream.waiting < wanted and self._stream.read_ahead() and not reached.is_ready():
                pass
            parts.append(np.asarray(losses)[done : int(reached)])
            done, sound = int(reached), bool(np.isfinite(parts[-1][-1]).all(0).any())
        rate = chunk.size / (time.perf_counter() - start)
        self._pace = int(max(1, rate * _SECONDS, min(_FEW_BATCHES, rate * _MOST_SECONDS)))
        return model, np.concatenate(parts)


def _capacity(batch_bytes: int) -> int:
    size = max(1, batch_bytes)
    return max(1, min(_MOST_BATCHES, _BYTES // size), min(_FEW_BATCHES, _MOST_BYTES // size))


def _room_for(capacity: int, array: Any) -> object:
    return aligned(np.empty, (capacity, *array.shape), array.dtype)


def _fill(stack: Batch, stream: Lookahead, room: int) -> int:
    """Move batches into ``stack`` until there are ``room`` of them, or one of another shape comes."""
    for size in range(room):
        batch = stream.peek(patient=size > 0)
        if batch is None or not _fits(stack, batch):
            return size
        for stacked, field in zip(stack, batch, strict=True):
            for name, array in field.items():
                stacked[name][size] = array
        stream.advance()
    return room


def _fits(stack: Batch, batch: Batch) -> bool:
    return all(
        stacked.keys() == field.keys()
        and all(stacked[name].shape[1:] == x.shape and stacked[name].dtype == x.dtype for name, x in field.items())
        for stacked, field in zip(stack, batch, strict=True)
    )


@partial(tuned_jit, donate_argnums=0)
def _train_chunk(model: Model, batches: Batch, span: Any) -> tuple[Model, Any, Any]:
    """Train on one or more of the batches in ``span``. Returns their losses by index, and the next index."""
    capacity, (first, stop) = len(jax.tree.leaves(batches)[0]), span
    train = jax.jit(lambda model, index: train_batch(model, row(batches, index)))

    def body(state: tuple[Model, Array, Array, Array]) -> tuple[Model, Array, Array, Array]:
        model, losses, index, _ = state
        model, latest = train(model, index)
        return model, with_row(losses, index, latest), index + 1, jnp.isfinite(latest).all(0).any()

    jaxpr, (_, latest) = jax.make_jaxpr(train, return_shape=True)(model, first)
    start = model, jnp.zeros((capacity, *latest.shape), latest.dtype), first, jnp.bool_(True)
    if backend().is_slow_in_a_loop(jaxpr):
        return body(start)[:3]
    return jax.lax.while_loop(lambda state: (state[2] < stop) & state[3], body, start)[:3]
