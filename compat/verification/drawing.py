"""Examples and labels for a model whose user gave none."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from math import isqrt

import numpy as np

from compat.dl4j.layers.detection import YoloLoss
from compat.verification.comparing import Arrays, Values
from functional import Batch, Graph, Input, Model, Output, layers
from functional.data.port_sizes import with_shapes
from functional.export.input_shapes import InputShape, candidate_shapes
from functional.graph.shapes import infer_specs

Shape = tuple[int, ...]

EXAMPLES = 6
_USUAL_SIZES = {1: (12, 32, 64, 128, 256, 512), 2: (32, 28, 64, 128, 224, 256, 416, 512), 3: (16, 32, 64, 128)}
"""What is tried for the axes that a model leaves free, by their number."""
_LONGEST = 4096


def draw_inputs(
    model: Model, random: np.random.Generator, input_shape: InputShape, flattened: Mapping[str, Shape]
) -> list[Batch]:
    """Batches to try in turn: a padded one, if the model reads sequences, and a plain one.

    ``flattened`` gives, by node, the channels-last size of the images that the configuration flattens there.
    """
    graph, inputs, masks = model.graph, {}, {}
    for port in _sized(graph, input_shape, flattened).inputs:
        shape = (EXAMPLES, *(size or 1 for size in port.shape or ()))
        limits = [node.layer.id_limit() for node in graph.nodes if port.name in graph.ancestors([node.name])]
        limit = min(filter(None, limits), default=None)
        x = random.normal(size=shape) if limit is None else random.integers(limit, size=shape)
        inputs[port.name] = np.asarray(x if port.scaling is None else port.scaling.revert(x), model.dtype)
        if len(shape) == (2 if port.ids else 3):
            masks[port.name] = _padding(shape[-1 if port.channels_first else 1], random).astype(model.dtype)
    padded = {port.name: _zeroed(port, inputs[port.name], masks.get(port.name)) for port in graph.inputs}
    return [Batch(padded, {}, masks, {})] * bool(masks) + [Batch(inputs, {}, {}, {})]


def draw_labels(port: Output, output: Values, random: np.random.Generator) -> Values:
    """Labels that suit the loss of ``port``, for the examples that gave ``output``."""
    assert port.loss is not None
    *positions, outputs = port.inner_shape(output.shape)
    width = port.loss.label_width(outputs)
    if isinstance(port.loss, YoloLoss):  # one object of the first class, in the first cell
        labels = np.zeros((*positions, width))
        labels[:, 0, 0, :5] = 0.2, 0.1, 0.9, 0.7, 1
    elif port.loss.classifies and not port.loss.independent_classes and width > 1:
        labels = np.eye(width)[random.integers(width, size=positions)]
    else:
        labels = random.uniform(0.1, 0.9, (*positions, width))
        labels = labels.round() if port.loss.classifies else labels
    return np.asarray(port.write(labels), output.dtype)


def label_masks(ports: tuple[Output, ...], outputs: Arrays, masks: Arrays) -> dict[str, Values]:
    """For each output that is a sequence, the first of the inputs' ``masks`` that is as long."""
    shapes = {port.name: port.inner_shape(outputs[port.name].shape)[:-1] for port in ports}
    return {name: mask for mask in reversed([*masks.values()]) for name in shapes if shapes[name] == mask.shape}


def _padding(steps: int, random: np.random.Generator) -> Values:
    """No padding, then padding on the right, on the left and in gaps."""
    mask = np.arange(steps) < np.r_[steps, random.integers(steps // 2, steps, EXAMPLES - 1).clip(1)][:, None]
    mask[-2], mask[-1] = mask[-2, ::-1], random.permutation(mask[-1])
    return np.asarray(mask, "float32")


def _zeroed(port: Input, x: Values, mask: Values | None) -> Values:
    return x if mask is None else x * (mask if port.ids else np.expand_dims(mask, 1 if port.channels_first else 2))


def _sized(graph: Graph, input_shape: InputShape, flattened: Mapping[str, Shape]) -> Graph:
    """``graph``, with sizes for its inputs at which it runs."""
    shapes = candidate_shapes(graph, list(graph.inputs), input_shape or _image_shapes(graph, flattened))[-1]
    graph = with_shapes(graph, {name: tuple(shape) for name, shape in shapes.items() if shape is not None})
    free = max((port.shape or ()).count(None) for port in graph.inputs)
    trials = [(size,) * free for size in (*_USUAL_SIZES.get(free, ()), *range(1, 65 if free else 2))]
    for sizes in [*_sizes_for_flattening(graph, free, flattened), *trials]:
        try:
            infer_specs(trial := _filled(graph, sizes))
        except ValueError:
            continue
        return trial
    raise ValueError("the model does not store the size of its input: give input_shape, such as 3,28,28, or data")


def _image_shapes(graph: Graph, flattened: Mapping[str, Shape]) -> InputShape:
    """An input that nothing constrains before it is flattened has the shape that is flattened."""
    found = {graph[name].inputs[0]: sizes for name, sizes in flattened.items()}
    unshaped = (port for port in graph.inputs if port.shape is None and port.name in found)
    return {port.name: port.outer_shape((0, *found[port.name]))[1:] for port in unshaped}


def _filled(graph: Graph, sizes: Shape) -> Graph:
    def fill(port: Input) -> Input:
        given = iter(sizes)
        return replace(port, shape=tuple(size or next(given) for size in port.shape or ()))

    return replace(graph, inputs=tuple(map(fill, graph.inputs)))


def _sizes_for_flattening(graph: Graph, free: int, flattened: Mapping[str, Shape]) -> list[Shape]:
    """The least sizes of the ``free`` axes at which the first flattening gets what it expects, if there is one."""
    node = next((node for node in graph.nodes if isinstance(node.layer, layers.Flatten)), None)
    if node is None or not free:
        return []
    before = graph.ancestors(node.inputs)
    start = Graph(graph.inputs, tuple(other for other in graph.nodes if other.name in before), ())

    def arriving(sizes: Shape) -> Shape:
        try:
            spec = infer_specs(_filled(start, sizes))[node.inputs[0]]
        except ValueError:
            spec = None
        return tuple(size or 0 for size in spec.shape[1:]) if spec else (0,) * (free + 1)

    def least(axis: int, size: int) -> int:
        def reached(trial: int) -> int:
            return arriving(tuple(trial if other == axis else _LONGEST for other in range(free)))[axis]

        return bisect_left(range(_LONGEST), size, 1, key=reached)

    wanted = flattened.get(node.name)
    if wanted is None:  # the oldest files store no preprocessor, so the image is taken to be square
        width = next((other.in_features for other in graph.nodes if node.name in other.inputs), None) or 0
        wanted = (isqrt(width // (arriving((_LONGEST,) * free)[-1] or 1)),) * free
    return [tuple(least(axis, size) for axis, size in enumerate(wanted[:free]))] if len(wanted) >= free else []
