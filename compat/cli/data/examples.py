"""What a model asks of data, and what a file gives."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from compat.cli.options import DataOptions, Shape
from functional import Input, Model, Output
from functional.activations import Softmax
from functional.data.preparation import Preparation
from functional.graph.ports import fits
from functional.graph.shapes import infer_specs


class Words(NamedTuple):
    """A class for each example, as the file spells it. ``place(row)`` says where one stands.

    ``order`` is the numbering that the source implies, as a data set's own or the sorted names of folders.
    """

    texts: list[str]
    place: Callable[[int], str]
    order: tuple[str, ...] = ()


@dataclass
class Examples:
    """Arrays by the name of the model's input or output, before any scaling.

    Attributes:
        files: For image files, the name of each.
        white: For images, the value of a white pixel.
        remembered: The fields of a `Preparation` that say how these were read.
    """

    inputs: dict[str, np.ndarray]
    labels: dict[str, np.ndarray | Words] = field(default_factory=dict)
    input_masks: dict[str, np.ndarray] = field(default_factory=dict)
    label_masks: dict[str, np.ndarray] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    white: float | None = None
    remembered: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    """What to read: the inputs that the nodes ``wanted`` depend on and, if ``labelled``, the labels."""

    model: Model
    options: DataOptions
    preparation: Preparation
    shapes: dict[str, Shape]
    wanted: Sequence[str]
    labelled: bool

    @cached_property
    def inputs(self) -> list[Input]:
        """The ports, with any shapes that the user gave."""
        needed = self.model.graph.ancestors(self.wanted)
        ports = [port for port in self.model.graph.inputs if port.name in needed]
        return [replace(port, shape=self.shapes.get(port.name, port.shape)) for port in ports]

    @cached_property
    def outputs(self) -> list[Output]:
        """The ports that take labels."""
        return [port for port in self.model.graph.outputs if port.takes_labels]

    def single_input(self, what: str) -> Input:
        """The port for data that has one array."""
        if len(self.inputs) != 1:
            names = ", ".join(port.name for port in self.inputs)
            raise ValueError(f"{what} gives one input, but the model takes {names}: use an .npz with an array for each")
        return self.inputs[0]

    def width(self, port: Output) -> int | None:
        """The size of the feature axis of the labels of ``port``, if the model fixes it."""
        spec = self.specs.get(port.name)
        size = spec.shape[-1] if spec and len(spec.shape) > 1 else None
        if spec is None and port.name in self.model.graph:  # as behind images whose size the model leaves open
            size = getattr(self.model.graph[port.name].layer, "features", None)
        return port.loss.label_width(size) if size and port.loss else size

    @cached_property
    def specs(self) -> dict[str, Any]:
        """The shape of every node. Raises a `ValueError` if the shapes given do not fit the model."""
        ports = tuple(replace(port, shape=self.shapes.get(port.name, port.shape)) for port in self.model.graph.inputs)
        return infer_specs(replace(self.model.graph, inputs=ports))


def classifies(port: Output) -> bool:
    """Whether the values of ``port`` are the scores of classes."""
    return isinstance(port.activation, Softmax) or (port.loss is not None and port.loss.classifies)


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
