"""What a graph's ports ask of data."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from functional.graph import Graph
from functional.graph.ports import Input, Output, fits
from functional.graph.shapes import infer_specs

Shape = tuple[int | None, ...]

_specs = lru_cache(maxsize=256)(infer_specs)


def with_shapes(graph: Graph, shapes: Mapping[str, Shape]) -> Graph:
    """``graph`` with these shapes of one example, by input."""
    if not shapes:
        return graph
    return replace(graph, inputs=tuple(replace(port, shape=shapes.get(port.name, port.shape)) for port in graph.inputs))


def labelled_outputs(graph: Graph) -> list[Output]:
    """The ports that take labels."""
    return [port for port in graph.outputs if port.takes_labels]


def single_input(graph: Graph, what: str) -> Input:
    """The port for data that has one array."""
    if len(graph.inputs) != 1:
        names = ", ".join(port.name for port in graph.inputs)
        raise ValueError(f"{what} gives one input, but the model takes {names}: give an array for each, as in an .npz")
    return graph.inputs[0]


def label_width(graph: Graph, port: Output) -> int | None:
    """The size of the feature axis of the labels of ``port``, if the graph fixes it."""
    spec = _specs(graph).get(port.name)
    size = spec.shape[-1] if spec and len(spec.shape) > 1 else None
    if spec is None and port.name in graph:  # as behind images whose size the model leaves open
        size = getattr(graph[port.name].layer, "features", None)
    return port.loss.label_width(size) if size and port.loss else size


def has_time(graph: Graph, port: Output) -> bool:
    """Whether ``port`` is known to give a sequence."""
    spec = _specs(graph).get(port.name)
    return spec is not None and len(spec.shape) == 3


def size_of(port: Input) -> int | None:
    """The number of values in one example, if it is fixed."""
    return None if port.shape is None or None in port.shape else math.prod(size or 1 for size in port.shape)


def shaped(array: np.ndarray, port: Input) -> np.ndarray:
    """``array`` in the shape of ``port``, if it is flat or differs only by axes of size 1.

    Anything else is left for the model to refuse: no layout is guessed at.
    """
    array = np.asarray(port.conform(array))
    if port.shape is None or not array.ndim or fits(array.shape[1:], port.shape):
        return array
    sizes = tuple(size for size in array.shape[1:] if size != 1)
    if math.prod(sizes) == size_of(port) and (len(sizes) < 2 or (len(port.shape) == 1 and len(sizes) == 2)):
        return array.reshape(len(array), *(size or 1 for size in port.shape))
    if fits(sizes, tuple(size for size in port.shape if size != 1)):
        remaining = iter(sizes)
        return array.reshape(len(array), *(1 if size == 1 else next(remaining) for size in port.shape))
    return array
