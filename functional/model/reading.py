"""Tells raw data from arrays, and finds the step that reads it."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from functional.core.numerics import is_abstract
from functional.data.columns import read_columns
from functional.data.image_files import Images
from functional.data.images import is_image
from functional.data.labelling import by_port
from functional.data.port_sizes import Shape, with_shapes
from functional.data.preparation import preparation_of
from functional.data.raw import Columns, as_files, as_table, holds_objects, is_frame, is_table
from functional.data.series import Series, holds_series
from functional.data.steps import Examples, Reader, warn
from functional.data.texts import TextReader
from functional.graph import Graph
from functional.model.scaling import held_scalings, scalings_of

if TYPE_CHECKING:
    from functional.model import Model


def is_raw(model: "Model", inputs: Any) -> bool:
    """Whether ``inputs`` needs the model's steps. A table of numbers does only if the model knows its columns."""
    if isinstance(inputs, np.ndarray) and inputs.dtype.kind in "biuf":
        return False
    if isinstance(inputs, Examples) or holds_objects(inputs):
        return True
    if isinstance(inputs, list) and model.attachment(Series):
        return holds_series(inputs)
    if isinstance(inputs, Mapping):
        names = {port.name for port in model.graph.inputs}
        return bool(inputs) and not inputs.keys() <= names and _knows_columns(model)
    if is_frame(inputs):  # release 0.1 took it for an array that is already scaled
        return _knows_columns(model) and bool(model.attachment(Reader) or not held_scalings(model))
    lacks_numbers = isinstance(inputs, Iterator) or (isinstance(inputs, list) and not inputs)
    return lacks_numbers and model.attachment(Reader) is not None


def is_trained(model: "Model") -> bool:
    """A loaded model may not count its steps, but only training makes the biases of an output differ."""
    biases = [b for port in model.graph.outputs if (b := model.params.get(port.name, {}).get("b")) is not None]
    if is_abstract(model.step, biases):
        return False
    return bool(np.any(model.step)) or any(np.ptp(np.atleast_1d(b), axis=-1).any() for b in biases)


def known_shapes(model: "Model") -> dict[str, Shape]:
    """The shape of one example, by input, where the model's preparation knows more than its graph."""
    reader, learnt = model.attachment(Reader), preparation_of(model).input_shape
    shapes = {model.graph.inputs[0].name: learnt} if learnt else {}
    return shapes | (reader.input_shapes(model.graph) if reader else {})


def read_examples(
    model: "Model",
    raw: Any,
    *,
    labelled: bool = False,
    wanted: Sequence[str] | None = None,
    shapes: Mapping[str, Shape] | None = None,
) -> Examples:
    """The examples in ``raw``, whose batches hold their inputs by name.

    Args:
        model: Its reader is used, or else what it has learnt of tables and images.
        raw: What the user has.
        labelled: Whether to take the labels from it too.
        wanted: The nodes that are to be computed; by default all.
        shapes: That of one example, by input, in place of what the model knows.
    """
    if isinstance(raw, Examples):
        return raw
    graph, reader = reading_graph(model, wanted, shapes), model.attachment(Reader)
    if reader and (doubt := reader.doubt()) and is_trained(model):
        warn(doubt)
    examples = reader.read(raw, graph, labelled) if reader else _read_as_learnt(model, raw, graph, labelled)
    if not examples.count:
        raise ValueError("there are no examples in the data")

    def take(rows: Any, random: Any) -> Any:
        batch = examples.take(rows, random)
        return batch._replace(
            inputs=by_port(batch.inputs, graph.inputs), input_mask=by_port(batch.input_mask, graph.inputs)
        )

    return replace(examples, take=take)


def reading_graph(
    model: "Model", wanted: Sequence[str] | None = None, shapes: Mapping[str, Shape] | None = None
) -> Graph:
    """The graph as a reader sees it: with the shapes that are known, and only the inputs that ``wanted`` needs."""
    graph = with_shapes(model.graph, known_shapes(model) | dict(shapes or {}))
    needed = graph.ancestors(wanted) if wanted else {port.name for port in graph.inputs}
    if all(port.name in needed for port in graph.inputs):
        return graph
    nodes = tuple(replace(node, shares=()) for node in graph.nodes if node.name in needed)
    outputs = tuple(replace(port, extras=()) for port in graph.outputs if port.name in needed)
    return Graph(tuple(port for port in graph.inputs if port.name in needed), nodes, outputs)


def _knows_columns(model: "Model") -> bool:
    reader = model.attachment(Reader)
    return not isinstance(reader, TextReader | Images) if reader else bool(preparation_of(model).feature_columns)


def _read_as_learnt(model: "Model", raw: Any, graph: Graph, labelled: bool) -> Examples:
    stored = preparation_of(model)
    if holds_series(raw):
        return Series().read(raw, graph, labelled)
    if is_table(raw) or (isinstance(raw, os.PathLike) and not (Path(raw).is_dir() or is_image(Path(raw)))):
        return read_columns(raw if isinstance(raw, Columns) else Columns(as_table(raw)), graph, stored, labelled)
    try:
        paths = as_files(raw)
    except TypeError:
        raise TypeError(
            "the inputs must hold real numbers, since this model has no step that reads text: attach its vocabulary, "
            "or load it with prepare=. Give a file as a pathlib.Path"
        ) from None
    white = stored.white or (255.0 if scalings_of(graph)[0] else 1.0)
    blue_first = getattr(model.origin, "blue_first", False) if stored.blue_first is None else stored.blue_first
    examples = Images(blue_first=blue_first, white=white).read(paths, graph, labelled)
    if white == 1 and stored.white is None and is_trained(model):
        warn("the model does not say how pixels are scaled, so they are divided by 255; --scale changes that")
    return replace(examples, learnt=(replace(stored, blue_first=blue_first, white=white),))
