"""Gives examples their labels, in the form that each output takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functional.activations import Softmax
from functional.data.batch import Batch
from functional.data.classes import Lists, encode, has_independent_classes
from functional.data.labels import Words, class_ids
from functional.data.port_sizes import has_time, label_width, labelled_outputs, size_of
from functional.data.steps import Examples, Random, Rows, pick, warn
from functional.graph import Graph
from functional.graph.ports import Output, Port

Labels = dict[str, Any]
"""`Words`, `Lists` or an array, by output."""


def by_port(given: Any, ports: Sequence[Port]) -> dict[str, Any]:
    """One value, a dict by name, or a tuple with one for each of several ``ports``, as a dict with no ``None``."""
    names = [port.name for port in ports]
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"there is no input or output named {unknown[0]!r} here; the names are {names}")
        values = list(map(given.get, names))
    elif len(names) > 1 and isinstance(given, tuple | list) and not isinstance(given, Words):
        if len(values := list(given)) != len(names):
            raise ValueError(f"expected something for each of {names}, but got {len(values)} items")
    else:
        values = [given] * (len(names) if isinstance(given, Words) else 1)
    return {name: value for name, value in zip(names, values, strict=False) if value is not None}


def reconstructs(graph: Graph, port: Output) -> bool:
    """Whether ``port`` could be that of an autoencoder."""
    sizes = [size_of(each) for each in graph.inputs]
    return sizes == [label_width(graph, port)] and (sizes[0] or 0) > 1 and not isinstance(port.activation, Softmax)


def with_labels(examples: Examples, labels: Labels, graph: Graph, classes: Mapping[str, tuple[str, ...]]) -> Examples:
    """``examples``, whose batches hold ``labels`` beside any of their own. An autoencoder's are its inputs."""
    ports = labelled_outputs(graph)
    encoded = {
        port.name: _encoded(labels[port.name], examples, graph, port, classes.get(port.name, ()))
        for port in ports
        if port.name in labels
    }
    own = {} if len(encoded) == len(ports) else by_port(examples.batch(1).labels, ports)
    copied = [port for port in ports if port.name not in encoded | own]
    for port in copied:
        if not reconstructs(graph, port):
            raise ValueError(f"there are no labels for the output {port.name!r}: give them, or name them with --label")
        warn("there are no labels, so the inputs are taken for them, as for an autoencoder")

    def take(rows: Rows, random: Random) -> Batch:
        batch = examples.take(rows, random)
        inputs = by_port(batch.inputs, graph.inputs)
        found, masks = by_port(batch.labels, ports), by_port(batch.label_mask, ports)
        found |= {port.name: inputs[graph.inputs[0].name] for port in copied}
        for name, values in encoded.items():
            if isinstance(values, list):
                found[name], masks[name] = _along_time(pick(values, rows), _steps(graph, inputs))
                if found[name].ndim == 3:
                    found[name] = next(port for port in ports if port.name == name).write(found[name])
            else:
                found[name] = values[rows]
        return batch._replace(inputs=inputs, labels=found, label_mask=masks)

    return replace(examples, take=take, labels={name: x for name, x in encoded.items() if not isinstance(x, list)})


def _encoded(given: Any, examples: Examples, graph: Graph, port: Output, names: tuple[str, ...]) -> Any:
    """An array, or for a sequence a list of each example's ``(steps, labels)``."""
    width, count = label_width(graph, port), len(given.texts if isinstance(given, Words) else given)
    if count != examples.count:
        raise ValueError(f"there are {examples.count:,} examples, but {count:,} labels for the output {port.name!r}")
    if isinstance(given, Words):
        given = encode(given, names, port, width)
        if not has_time(graph, port):
            return given
        if examples.lengths is None:
            raise ValueError(f"the output {port.name!r} takes a label for each step: give a list for each example")
        if examples.token_steps is not None:
            raise ValueError("this model tags each token: give a list of tags for each text")
        return [([length - 1], given[row : row + 1]) for row, length in enumerate(examples.lengths)]
    if has_time(graph, port) and (isinstance(given, Lists) or (examples.token_steps is not None and given.ndim == 2)):
        return _tags(given if isinstance(given, Lists) else Lists(given.tolist()), examples, port, names, width)
    return _several(given, port, names, width) if isinstance(given, Lists) else given


def _tags(lists: Lists, examples: Examples, port: Output, names: tuple[str, ...], width: int | None) -> list[Any]:
    words, counts = lists.words, [len(row) for row in lists]
    flat = np.array([tag for row in lists for tag in row]) if words is None else encode(words, names, port, width)
    steps = examples.token_steps or [
        range(count) for count in (counts if examples.lengths is None else examples.lengths)
    ]
    may_be_padded = words is None and len(set(counts)) == 1
    for row, (own, count) in enumerate(zip(steps, counts, strict=True)):
        if len(own) > count or (len(own) < count and not may_be_padded):
            raise ValueError(
                f"example {row} has {len(own)} tokens, but {count} tags. Give a list of tokens to say how a text is cut"
            )
    return [(own, tags[: len(own)]) for own, tags in zip(steps, np.split(flat, np.cumsum(counts)[:-1]), strict=True)]


def _several(lists: Lists, port: Output, names: tuple[str, ...], width: int | None) -> np.ndarray:
    """Every class that applies, as 1s among 0s."""
    words = lists.words or Words([str(number) for row in lists for number in row], lambda _: "the labels")
    if not has_independent_classes(port) or width is None:
        if any(len(row) != 1 for row in lists):
            raise ValueError(f"the output {port.name!r} takes one class for each example, not a list of them")
        return encode(words, names, port, width)
    ids = class_ids(words.texts, names if names and lists.words else list(map(str, range(width))), words.place)
    present = np.zeros((len(lists), width), np.float32)
    present[np.repeat(np.arange(len(lists)), [len(row) for row in lists]), ids] = 1
    return present


def _steps(graph: Graph, inputs: Mapping[str, Any]) -> int:
    port = graph.inputs[0]
    shape = np.shape(inputs[port.name])
    return int((shape if port.ids else port.inner_shape(shape))[1])


def _along_time(placed: list[Any], steps: int) -> tuple[np.ndarray, NDArray[np.float32]]:
    """The labels ``[batch, time, ...]``, and their mask."""
    first = placed[0][1]
    labels, mask = np.zeros((len(placed), steps, *first.shape[1:]), first.dtype), np.zeros((len(placed), steps), "f4")
    for row, (places, values) in enumerate(placed):
        if len(values) > steps:
            raise ValueError(f"an example has {len(values)} tags, but its input has only {steps} steps")
        labels[row, places], mask[row, places] = values, 1
    return labels, mask
