"""Settles the shape of one example, from what the user gave and what the graph knows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from functional.graph import Graph
from functional.graph.ports import Input
from functional.graph.shapes import infer_specs

Shape = Sequence[int | None]
Shapes = Mapping[str, Shape | None]
"""By input name. ``None`` in place of a shape is a scalar that the whole batch shares."""
InputShape = Shape | Sequence[Shape] | Shapes | None


def candidate_shapes(graph: Graph, ports: list[Input], given: InputShape) -> list[Shapes]:
    """The shapes to try, the more general first: as declared, and with the features that a later layer expects."""
    chosen = _by_name(given, [port.name for port in ports])
    declared = {port.name: _checked(port, chosen[port.name]) if port.name in chosen else port.shape for port in ports}
    completed = dict(declared)
    for port in ports:
        shape, features = declared[port.name], _expected_features(graph, port, completed)
        if shape is None and port.name not in chosen:
            if features is None:
                raise ValueError(
                    f"the model does not say what shape its input {port.name!r} has: give that of one example with "
                    "input_shape (--input-shape), such as 3,28,28"
                )
            declared[port.name] = completed[port.name] = (features,)  # it may have any number of axes: take rows
        elif shape and not port.ids:
            completed[port.name] = _with_features(port, shape, features)
    return [declared] if completed == declared else [declared, completed]


def _by_name(given: InputShape, names: list[str]) -> dict[str, Any]:
    if given is None or isinstance(given, Mapping):
        if unknown := set(given or ()) - set(names):
            raise ValueError(f"input_shape names {min(unknown)!r}, but the model takes {names}")
        return dict(given or {})
    listed = list(given) if given and all(isinstance(shape, Sequence) for shape in given) else [given]
    if len(listed) != len(names):
        raise ValueError(f"input_shape has {len(listed)} shape(s), but the model takes {names}")
    return dict(zip(names, listed, strict=True))


def _checked(port: Input, shape: Shape | None) -> Shape | None:
    """``shape``, with the sizes that it leaves free and ``port`` fixes."""
    if not all(size is None or (isinstance(size, int) and size > 0) for size in shape or ()):
        raise ValueError(f"the sizes in input_shape must be positive integers, or None for a free one; got {shape}")
    if port.shape is None:
        return shape
    for allowed in (port.shape, *port.other_shapes):
        pairs = list(zip(allowed, shape or (), strict=False))
        if shape is not None and len(shape) == len(allowed) and all(None in (a, b) or a == b for a, b in pairs):
            return tuple(a or b for a, b in pairs)
    raise ValueError(f"one example of input {port.name!r} has the shape {port.shape}, not {shape}")


def _with_features(port: Input, shape: Shape | None, features: int | None) -> Shape:
    shape = shape or (None,)
    axis = 0 if port.channels_first else len(shape) - 1
    return *shape[:axis], shape[axis] or features, *shape[axis + 1 :]


def _expected_features(graph: Graph, port: Input, shapes: Shapes) -> int | None:
    """The features that make the first layer which states its own fit. Others may be merged in on the way."""
    readers = (node for node in graph.nodes if node.in_features and port.name in graph.ancestors(node.inputs[:1]))
    reader = next(readers, None)
    if reader is None or reader.in_features is None:
        return None
    source, expected, before = reader.inputs[0], reader.in_features, graph.ancestors(reader.inputs[:1])

    def arriving(features: int) -> int | None:
        trial = {**shapes, port.name: _with_features(port, shapes[port.name], features)}
        inputs = tuple(replace(other, shape=trial.get(other.name)) for other in graph.inputs)  # type: ignore[arg-type]
        try:
            spec = infer_specs(Graph(inputs, tuple(node for node in graph.nodes if node.name in before), ()))[source]
        except ValueError:
            return None
        return spec.shape[-1] if spec else None

    first, second = arriving(expected), arriving(expected + 1)
    if first is None or second is None or first == second:
        return expected
    return max(1, expected - (first - expected) // (second - first))
