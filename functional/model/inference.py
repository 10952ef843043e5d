"""Forward passes outside training. Only parameters and statistics reach the compiled function."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh

from functional.activations import Identity
from functional.core.clock import Clock
from functional.core.layer import Carry, Context, Variables
from functional.core.numerics import Numerics
from functional.core.programs import bounded_jit
from functional.core.signals import Signal, masked
from functional.data.batch import Batch, read_batch, split_batch
from functional.graph import Graph
from functional.graph.ports import Output
from functional.graph.structure import port_of
from functional.model.answers import predict_raw
from functional.model.ensembles import count_members, require_single
from functional.model.execution import run
from functional.model.pieces import in_pieces
from functional.model.reading import is_raw
from functional.model.settings import Settings, lift, with_settings
from functional.parallel.layouts import Layout, choose_layout

if TYPE_CHECKING:
    from functional.model.model import Model


def predict(
    model: "Model",
    inputs: object,
    *,
    mask: object = None,
    outputs: str | Sequence[str] | None = None,
    logits: bool = False,
    batch_size: int | None = None,
    mesh: Mesh | None = None,
) -> Any:
    """The model's outputs for ``inputs`` ``[batch, ...]``, in its own layout: one NumPy array, or a tuple of several.

    Args:
        model: The model. An ensemble's outputs are ``[members, batch, ...]``.
        inputs: One array, or for several inputs a tuple or a dict by name; or raw data for the model's steps:
            strings, a table, or the `Path` of a file or folder.
        mask: ``[batch, time]`` for a padded sequence; for several inputs, a tuple or a dict.
        outputs: The name, or names, of any layers to fetch in place of the model's outputs.
        logits: Whether to leave out the outputs' activation, such as the softmax.
        batch_size: Run this many examples at a time. By default a large input is cut so that it needs little memory.
        mesh: The devices to split the examples over.
    """
    names = _predicted(model.graph) if outputs is None else (outputs,) if isinstance(outputs, str) else tuple(outputs)
    single = isinstance(outputs, str) or (outputs is None and len(names) == 1)
    if is_raw(model, inputs):
        results = predict_raw(partial(predict, logits=logits, mesh=mesh), model, inputs, mask, names, batch_size)
        return results[0] if single else results
    if logits:
        _require_logits(model.graph, names)
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size must be at least 1, not {batch_size}")
    with model.numerics.scope(model.params, inputs):
        batch = (checker := model.checker(names)).inputs(inputs, mask)
        if mesh is not None:
            results = _predict_on_mesh(model, names, logits, batch, batch_size, mesh)
        else:
            members = count_members(model)
            results = in_pieces(checker, batch, batch_size, lambda x: _infer(model, names, x, None, logits)[0], members)
    return results[0] if single else results


def layer_outputs(model: "Model", inputs: object, *, mask: object = None) -> dict[str, Any]:
    """Every layer's output for ``inputs``, by name and in the graph's order."""
    names = [node.name for node in model.graph.nodes]
    return dict(zip(names, predict(model, inputs, mask=mask, outputs=names), strict=True))


def stream(model: "Model", inputs: object, carry: Carry = None, *, mask: object = None) -> tuple[Any, Carry]:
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
    require_single(model, "stream")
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


def _require_logits(graph: Graph, names: tuple[str, ...]) -> None:
    for port in (port_of(graph, name) for name in names if name in graph):
        inner = getattr(graph[port.name].layer, "activation", Identity() if port.takes_labels else None)
        if port.activation == Identity() and inner != Identity():
            raise ValueError(f"{port.name!r} has no activation of its own to leave out, so its logits are not known")


def _infer(
    model: "Model", names: tuple[str, ...], batch: Batch, carry: Carry, logits: bool = False
) -> tuple[tuple[Any, ...], Carry]:
    members = count_members(model)
    graph, _, settings = lift(model.graph, None, model.numerics.dtype, members)
    numbers = model.params, model.statistics, settings
    results, carry = _forward(graph, model.numerics, names, logits, members, numbers, batch, carry)
    return tuple(y if isinstance(y, jax.core.Tracer) else np.array(y) for y in results), carry


@partial(bounded_jit, static_argnums=(0, 1, 2, 3, 4))
def _forward(
    graph: Graph,
    numerics: Numerics,
    names: tuple[str, ...],
    logits: bool,
    members: int,
    numbers: tuple[Variables, Variables, Settings],
    batch: Batch,
    carry: Carry,
) -> tuple[tuple[Array, ...], Carry]:
    ports, feed = [port_of(graph, name) for name in names], read_batch(graph, batch)
    ports = [replace(port, activation=Identity(), scaling=None) for port in ports] if logits else ports

    def one(params: Variables, statistics: Variables, settings: Settings) -> tuple[tuple[Array, ...], Carry]:
        context = Context(feed.size, clock=with_settings(Clock(), settings))
        result = run(graph, params, statistics, feed.inputs, context, names, carry=carry, numerics=numerics)
        return tuple(present(port, result.signals[port.name]) for port in ports), result.carry

    return (jax.vmap(one, axis_size=members) if members else one)(*numbers)


def _predict_on_mesh(
    model: "Model", names: tuple[str, ...], logits: bool, batch: Batch, size: int | None, mesh: Mesh
) -> tuple[Any, ...]:
    """The outputs ``names`` for a checked batch, ``size`` examples at a time. Every process gets all of them."""
    layout, axis = choose_layout(mesh), 1 if count_members(model) else 0
    placed = layout.borrow(model.replace(origin=None, attachments=()))
    pieces = layout.feed([batch] if size is None else split_batch(batch, size))
    parts = [jax.device_get(_forward_on_mesh(layout, names, logits, placed, piece)) for piece in pieces]
    return tuple(np.concatenate(each, axis) if size else np.array(each[0]) for each in zip(*parts, strict=True))


@partial(bounded_jit, static_argnums=(0, 1, 2))
def _forward_on_mesh(layout: Layout, names: tuple[str, ...], logits: bool, model: "Model", batch: Batch) -> Any:
    return layout.whole(_infer(model, names, layout.split(batch), None, logits)[0])
