"""The vertices of a ComputationGraph, other than the one that holds a layer."""

import math
from dataclasses import dataclass
from enum import auto
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.graph_draft import Edge, Form, Wiring, traced_type
from compat.dl4j.layers.preprocessors import InputPreProcessor
from compat.dl4j.layers.wrappers import FrozenLayer
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.schema.builders import Buildable
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Params, Signal, fill_padding, layers
from functional.core.gradients import root, with_gradient_of
from functional.layers.vertices import fitting_mask

GRAPH = "org.deeplearning4j.nn.conf.graph"


class GraphVertex(Buildable, family="vertex", package=GRAPH):
    """A vertex that takes from ``arity[0]`` to ``arity[1]`` inputs."""

    arity: ClassVar[tuple[int, float]] = (1, 1)

    @property
    def held_layer(self) -> Layer | None:
        """The layer record that has this vertex's settings and parameters, if it has any."""
        return None

    def accepts(self) -> Form | None:
        """The array that it expects; ``None`` if it takes any and keeps its form."""
        return None

    def operation(self, x: Edge) -> functional.Layer:
        """What it computes, given its first input."""
        raise NotImplementedError

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        return wiring.add(name, self.operation(inputs[0]), *inputs)

    def infer(self, given: list[InputType], release: Release) -> InputType:
        """Fill in what follows from the input types, and return the output type."""
        return traced_type(self.lower, given, release)


class ManyInputVertex(GraphVertex, abstract=True):
    arity = (1, float("inf"))


class MergeVertex(ManyInputVertex):
    mergeAxis: int = 1

    def infer(self, given: list[InputType], release: Release) -> InputType:
        if self.mergeAxis == 1 and not given[0].channels_first:
            self.mergeAxis = len(given[0].shape)
        return super().infer(given, release)

    def operation(self, x: Edge) -> functional.Layer:
        return layers.Merge(x.axis(self.mergeAxis))

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        form = Form(inputs[0].rank, inputs[0].channels_first)
        return super().lower(wiring, name, *(wiring.conform(f"{name}/{i}", x, form) for i, x in enumerate(inputs)))


class Op(JavaEnum):
    """What an `ElementWiseVertex` does."""

    Add = auto()
    Subtract = auto()
    Product = auto()
    Average = auto()
    Max = auto()


class ElementWiseVertex(ManyInputVertex):
    op: Op = Op.Add
    signatures = ("op",)

    Op: ClassVar[type[Op]] = Op

    def operation(self, x: Edge) -> functional.Layer:
        renamed: dict[Any, Any] = {Op.Product: "multiply", Op.Average: "mean"}
        return layers.ElementWise(renamed.get(self.op, self.op.lower()))

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        if self.op == Op.Subtract and len(inputs) != 2:
            raise ConversionError(f"Subtract takes two inputs, not {len(inputs)}")
        return super().lower(wiring, name, *inputs)


class SubsetVertex(GraphVertex):
    from_: int = 0
    to: int = 0
    signatures = ("from_ to",)

    def operation(self, x: Edge) -> functional.Layer:
        return layers.Subset(self.from_, self.to + 1, x.axis(1))


class ScaleVertex(GraphVertex):
    scaleFactor: float = 1.0
    signatures = ("scaleFactor",)

    def operation(self, x: Edge) -> functional.Layer:
        return layers.Rescale(scale=self.scaleFactor)


class ShiftVertex(GraphVertex):
    shiftFactor: float = 0.0
    signatures = ("shiftFactor",)

    def operation(self, x: Edge) -> functional.Layer:
        return layers.Rescale(shift=self.shiftFactor)


@dataclass(frozen=True)
class Stack(functional.Layer):
    """Joins its inputs along the batch axis. Shorter sequences are padded at the end."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        if any(x.mask is not None for x in inputs):
            shape = next(x.mask.ndim for x in inputs if x.mask is not None)
            inputs = tuple(
                x if x.mask is not None else Signal(x.value, jnp.ones(x.value.shape[:shape])) for x in inputs
            )
        if inputs[0].has_time:
            steps = max(x.value.shape[1] for x in inputs)
            inputs = jax.tree.map(
                lambda x: jnp.pad(x, [(0, 0), (0, steps - x.shape[1]), *[(0, 0)] * (x.ndim - 2)]), inputs
            )
        return jax.tree.map(lambda *parts: jnp.concatenate(parts), *inputs), statistics, carry


class StackVertex(ManyInputVertex):
    def operation(self, x: Edge) -> functional.Layer:
        return Stack()


@dataclass(frozen=True)
class Unstack(functional.Layer):
    """Part ``index`` of ``parts`` equal parts of the batch axis."""

    index: int
    parts: int

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        size = inputs[0].value.shape[0] // self.parts
        return jax.tree.map(lambda x: x[self.index * size : (self.index + 1) * size], inputs[0]), statistics, carry


class UnstackVertex(GraphVertex):
    from_: int = 0
    stackSize: int = 1
    signatures = ("from_ stackSize",)

    def operation(self, x: Edge) -> functional.Layer:
        if not 0 <= self.from_ < self.stackSize:
            raise ConversionError(f"there is no part {self.from_} in a stack of {self.stackSize}")
        return Unstack(self.from_, self.stackSize)


def _floored_root(squares: Array, floor: float) -> Array:
    """A root whose slope is taken at ``floor`` where it is below that."""
    value = jax.lax.stop_gradient(jnp.sqrt(squares))
    return with_gradient_of(value, squares / (2 * jnp.maximum(value, floor or 1e-30)))


@dataclass(frozen=True)
class Distance(functional.Layer):
    """The Euclidean distance between two inputs, per example: ``[batch, 1]``."""

    eps: float

    keeps_examples_apart = True

    def apply(self, params: Params, a: Array, b: Array) -> Array:
        return _floored_root(((a - b) ** 2).reshape(a.shape[0], -1).sum(1, keepdims=True), self.eps)


class L2Vertex(GraphVertex):
    eps: float = 1e-8
    signatures = ("eps",)
    arity = (2, 2)

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        return wiring.add(name, Distance(self.eps), *inputs, rank=2)


@dataclass(frozen=True)
class UnitLength(functional.Layer):
    """Divides by the Euclidean norm over ``axes``, by default all but the batch's, or by ``eps`` if that is larger."""

    axes: tuple[int, ...] | None
    eps: float

    keeps_examples_apart = True

    def apply(self, params: Params, x: Array) -> Array:
        return x / jnp.maximum(root((x * x).sum(self.axes or tuple(range(1, x.ndim)), keepdims=True)), self.eps)


class L2NormalizeVertex(GraphVertex):
    dimension: tuple[int, ...] | None = None
    eps: float = 1e-8
    signatures = ("dimension eps",)

    def operation(self, x: Edge) -> functional.Layer:
        return UnitLength(tuple(map(x.axis, self.dimension)) if self.dimension else None, self.eps)


@dataclass(frozen=True)
class Reshape(functional.Layer):
    """Reshapes the array as it is laid out in DL4J, batch axis included. The result is read as channels first."""

    shape: tuple[int, ...]
    mask_shape: tuple[int, ...] | None
    order: str
    channels_first: bool

    def apply(self, params: Params, x: Array) -> Array:
        y = (jnp.moveaxis(x, -1, 1) if self.channels_first and x.ndim > 2 else x).reshape(self.shape, order=self.order)
        return jnp.moveaxis(y, 1, -1) if y.ndim > 2 else y

    def output_mask(self, *inputs: Signal) -> Array | None:
        mask = inputs[0].mask
        if mask is None or self.mask_shape is not None:
            return mask if mask is None else mask.reshape(self.mask_shape, order=self.order)
        return fitting_mask(mask, self.apply({}, inputs[0].value), ": give the vertex a maskShape")


class ReshapeVertex(GraphVertex):
    reshapeOrder: str = "c"
    newShape: tuple[int, ...] = ()
    maskShape: tuple[int, ...] | None = None
    signatures = ("*newShape", "reshapeOrder newShape maskShape")

    def accepts(self) -> Form:
        return Form()

    def infer(self, given: list[InputType], release: Release) -> InputType:
        sizes = self.newShape[1:]  # the batch size may be fixed, so this cannot be traced
        free = max(given[0].arrayElementsPerExample() // max(-math.prod(sizes), 1), 1)
        known = [size if size > 0 else free for size in sizes]
        return InputType.of_sizes((*known[1:], *known[:1]), True)

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        if self.reshapeOrder.upper() not in ("C", "F"):
            raise ConversionError(f"reshapeOrder must be 'c' or 'f', not {self.reshapeOrder!r}")
        layer = Reshape(self.newShape, self.maskShape, self.reshapeOrder.upper(), inputs[0].channels_first)
        return wiring.add(name, layer, *inputs, rank=len(self.newShape), first=True)


class PoolHelperVertex(GraphVertex):
    def operation(self, x: Edge) -> functional.Layer:
        return layers.Crop(((1, 0), (1, 0)))


class PreprocessorVertex(GraphVertex):
    preProcessor: InputPreProcessor | None = None
    signatures = ("preProcessor",)
    ignored = ("outputtype",)

    @property
    def step(self) -> InputPreProcessor:
        if self.preProcessor is None:
            raise ConversionError("it has no preProcessor")
        return self.preProcessor

    def accepts(self) -> Form | None:
        return self.step.accepts()

    def infer(self, given: list[InputType], release: Release) -> InputType:
        return self.step.output_type(given[0], release)

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        return self.step.lower(wiring, name, *inputs)


class TimeVertex(GraphVertex, package=f"{GRAPH}.rnn", abstract=True):
    """A vertex that takes its mask from an input of the network."""

    maskArrayInputName: str | None = None
    signatures = ("maskArrayInputName",)

    def accepts(self) -> Form:
        return Form(3)


class LastTimeStepVertex(TimeVertex):
    def infer(self, given: list[InputType], release: Release) -> InputType:
        return InputType.feedForward(given[0].features)

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        x = wiring.conform(name, inputs[0], self.accepts())
        return wiring.add(name, layers.LastStep(), x, wiring.network_input(self.maskArrayInputName), rank=2)


@dataclass(frozen=True)
class ReverseTime(functional.Layer):
    """Reverses time. Given a second input with a mask, it reverses the unmasked steps among themselves."""

    streamable = False
    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (x, passed), mask = inputs[0], inputs[1].mask if len(inputs) > 1 else None
        if mask is None:
            return Signal(x[:, ::-1], passed), statistics, carry
        real = mask != 0
        places = jnp.argsort(~real, axis=1, stable=True)  # the k-th real step's place
        mirrored = jnp.take_along_axis(places, real.sum(1, keepdims=True) - real.cumsum(1), 1, mode="clip")
        return Signal(fill_padding(jnp.take_along_axis(x, mirrored[..., None], 1), mask), passed), statistics, carry


class ReverseTimeSeriesVertex(TimeVertex):
    def infer(self, given: list[InputType], release: Release) -> InputType:
        return given[0]

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        source = () if self.maskArrayInputName is None else (wiring.network_input(self.maskArrayInputName),)
        return wiring.add(name, ReverseTime(), wiring.conform(name, inputs[0], self.accepts()), *source)


class DuplicateToTimeSeriesVertex(GraphVertex, package=f"{GRAPH}.rnn"):
    inputName: str | None = None
    signatures = ("inputName",)

    def accepts(self) -> Form:
        return Form(2)

    def infer(self, given: list[InputType], release: Release) -> InputType:
        return InputType.recurrent(given[0].features)

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        like = wiring.network_input(self.inputName)
        return wiring.add(name, layers.RepeatOverTime(), *inputs, like, rank=3, first=True)


class FrozenVertex(GraphVertex):
    underlying: GraphVertex | None = None
    signatures = ("underlying",)
    arity = ManyInputVertex.arity

    @property
    def inner(self) -> GraphVertex:
        if self.underlying is None:
            raise ConversionError("FrozenVertex has no vertex to wrap")
        return self.underlying

    @property
    def held_layer(self) -> Layer | None:
        layer = self.inner.held_layer
        return None if layer is None else FrozenLayer(layer)

    def accepts(self) -> Form | None:
        return self.inner.accepts()

    def infer(self, given: list[InputType], release: Release) -> InputType:
        return self.inner.infer(given, release)

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        stopped = [wiring.stop_gradient(f"{name}/{index}", x) for index, x in enumerate(inputs)]
        with wiring.freezing():
            return self.inner.lower(wiring, name, *stopped)
