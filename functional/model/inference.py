"""Forward passes outside training. Only parameters and statistics reach the compiled function."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh

from functional.core.layer import Carry, Context, Variables
from functional.core.numerics import Numerics
from functional.core.signals import Signal, masked
from functional.data.batch import Batch, read_batch, split_batch
from functional.graph import Graph
from functional.graph.ports import Output
from functional.graph.structure import port_of
from functional.model.answers import predict_raw
from functional.model.execution import run
from functional.model.reading import is_raw
from functional.parallel.layouts import Layout, choose_layout

if TYPE_CHECKING:
    from functional.model.model import Model


def predict(
    model: "Model",
    inputs: object,
    *,
    mask: object = None,
    outputs: str | Sequence[str] | None = None,
    batch_size: int | None = None,
    mesh: Mesh | None = None,
) -> Any:
    """The model's outputs for ``inputs`` ``[batch, ...]``, in its own layout: one NumPy array, or a tuple of several.

    Args:
        model: The model.
        inputs: One array, or for several inputs a tuple or a dict by name; or raw data for the model's steps:
            strings, a table, or the `Path` of a file or folder.
        mask: ``[batch, time]`` for a padded sequence; for several inputs, a tuple or a dict.
        outputs: The name, or names, of any layers to fetch in place of the model's outputs.
        batch_size: Run this many examples at a time, to bound memory.
        mesh: The devices to split the examples over.
    """
    names = _predicted(model.graph) if outputs is None else (outputs,) if isinstance(outputs, str) else tuple(outputs)
    single = isinstance(outputs, str) or (outputs is None and len(names) == 1)
    if is_raw(model, inputs):
        results = predict_raw(partial(predict, mesh=mesh), model, inputs, mask, names, batch_size)
        return results[0] if single else results
    with model.numerics.scope(model.params, inputs):
        batch = model.checker(names).inputs(inputs, mask)
        if mesh is not None:
            results = _predict_on_mesh(model, names, batch, batch_size, mesh)
        elif batch_size is None:
            results = _infer(model, names, batch, None)[0]
        else:
            parts = [_infer(model, names, part, None)[0] for part in split_batch(batch, batch_size)]
            results = tuple(np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    return results[0] if single else results


def layer_outputs(model: "Model", inputs: object, *, mask: object = None) -> dict[str, Any]:
    """Every layer's output for ``inputs``, by name and in the graph's order."""
    names = [node.name for node in model.graph.nodes]
    return dict(zip(names, predict(model, inputs, mask=mask, outputs=names), strict=True))


def stream(model: "Model", inputs: Any, carry: Carry = None, *, mask: Any = None) -> tuple[Any, Carry]:
    """`predict` on the next piece of a sequence. Returns the outputs and the ``carry`` for the piece after.

    ``carry`` is ``{layer: state}``, with arrays ``[batch, features]``, or ``None`` at the start.
    """
    names = _predicted(model.graph)
    require_streamable(model.graph)
    results, carry = infer_from(model, names, inputs, carry, mask)
    return results[0] if len(names) == 1 else results, carry


def infer_from(
    model: "Model", names: tuple[str, ...], inputs: object, carry: Carry, mask: object = None
) -> tuple[tuple[Any, ...], Carry]:
    """The outputs ``names`` from the recurrent state ``carry``, and the state after them, for any graph."""
    with model.numerics.scope(model.params, inputs):
        return _infer(model, names, model.checker(names).inputs(inputs, mask), carry)


def require_streamable(graph: Graph) -> None:
    """Refuse a graph that cannot be fed a sequence in pieces."""
    for node in graph.nodes:
        if not node.layer.streamable:
            raise ValueError(f"{node.label} reads later time steps, so it cannot be fed a sequence in pieces")


def present(port: Output, signal: Signal) -> Array:
    """A node's signal as the user sees it at ``port``."""
    y = port.unscaled(port.activation(signal.value))
    return port.write(masked(y, signal.mask) if port.zero_masked else y)


def _predicted(graph: Graph) -> tuple[str, ...]:
    return tuple(port.name for port in graph.outputs if port.predicted)


def _infer(model: "Model", names: tuple[str, ...], batch: Batch, carry: Carry) -> tuple[tuple[object, ...], Carry]:
    results, carry = _forward(model.graph, model.numerics, names, model.params, model.statistics, batch, carry)
    return tuple(y if isinstance(y, jax.core.Tracer) else np.array(y) for y in results), carry


@partial(jax.jit, static_argnums=(0, 1, 2))
def _forward(
    graph: Graph,
    numerics: Numerics,
    names: tuple[str, ...],
    params: Variables,
    statistics: Variables,
    batch: Batch,
    carry: Carry,
) -> tuple[tuple[Array, ...], Carry]:
    ports, feed = [port_of(graph, name) for name in names], read_batch(graph, batch)
    result = run(graph, params, statistics, feed.inputs, Context(feed.size), names, carry=carry, numerics=numerics)
    return tuple(present(port, result.signals[port.name]) for port in ports), result.carry


def _predict_on_mesh(
    model: "Model", names: tuple[str, ...], batch: Batch, size: int | None, mesh: Mesh
) -> tuple[object, ...]:
    """The outputs ``names`` for a checked batch, ``size`` examples at a time. Every process gets all of them."""
    layout = choose_layout(mesh)
    placed = layout.borrow(model.replace(origin=None, attachments=()))
    pieces = layout.feed([batch] if size is None else split_batch(batch, size))
    parts = [jax.device_get(_forward_on_mesh(layout, names, placed, piece)) for piece in pieces]
    return tuple(np.array(arrays[0]) if size is None else np.concatenate(arrays) for arrays in zip(*parts, strict=True))


@partial(jax.jit, static_argnums=(0, 1))
def _forward_on_mesh(layout: Layout, names: tuple[str, ...], model: "Model", batch: Batch) -> object:
    batch = layout.split(batch)
    return layout.whole(predict(model, batch.inputs, mask=batch.input_mask, outputs=names))
