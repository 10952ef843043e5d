"""Training on a mesh."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from functional.core.programs import bounded_jit
from functional.data.batch import Batch
from functional.model import Model
from functional.model.step import train_batch
from functional.parallel.layouts import MeshLayout

_BATCHES = 8  # a fixed number, because every process must pause at the same batch


class MeshChunk(NamedTuple):
    """Batches that are on the mesh, of which the first ``size`` are to be trained."""

    batches: list[Batch]
    size: int


class MeshDispatcher:
    """A `Dispatcher` for a mesh: it queues a few batches at a time, and only then waits for their losses."""

    def __init__(self, layout: MeshLayout) -> None:
        self._layout = layout

    def chunks(self, batches: Iterable[Batch], limit: Callable[[], int | None]) -> Iterator[MeshChunk]:
        """``batches`` in chunks. ``limit`` says how many the next chunk may hold at most."""
        remaining = iter(batches)
        while chunk := list(islice(remaining, min(_BATCHES, limit() or _BATCHES))):
            yield MeshChunk(chunk, len(chunk))

    def train(self, model: Model, chunk: MeshChunk) -> tuple[Model, list[np.ndarray]]:
        """Train on a chunk, consuming ``model``. Returns each batch's losses ``[updates]``."""
        losses = []
        for batch in chunk.batches[: chunk.size]:
            model, latest = train_on_mesh(self._layout, model, batch)
            losses.append(latest)
        return model, jax.device_get(losses)


@partial(bounded_jit, static_argnums=0, donate_argnums=1)
def train_on_mesh(layout: MeshLayout, model: Model, batch: Batch) -> tuple[Model, Array]:
    """All the updates of one batch, consuming ``model``, and their losses."""
    model, losses = train_batch(model, layout.split(batch))
    return layout.pin(model), layout.whole(losses)
