"""Prediction on a mesh."""

from functools import partial
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from functional.data.batch import Batch, split_batch
from functional.model import Model
from functional.parallel.layouts import Layout, choose_layout
from functional.training.step import bare


def predict_on_mesh(
    model: Model, names: tuple[str, ...], batch: Batch, size: int | None, mesh: Mesh
) -> tuple[Any, ...]:
    """The outputs ``names`` for a checked batch, ``size`` examples at a time. Every process gets all of them."""
    layout = choose_layout(mesh)
    placed, pieces = layout.borrow(bare(model)), [batch] if size is None else split_batch(batch, size)
    parts = [jax.device_get(_predict(layout, names, placed, piece)) for piece in layout.feed(pieces)]
    return tuple(np.array(arrays[0]) if size is None else np.concatenate(arrays) for arrays in zip(*parts, strict=True))


@partial(jax.jit, static_argnums=(0, 1))
def _predict(layout: Layout, names: tuple[str, ...], model: Model, batch: Batch) -> Any:
    batch = layout.split(batch)
    return layout.whole(model.predict(batch.inputs, mask=batch.input_mask, outputs=names))
