"""Preprocessors, which reshape what one kind of layer gives into what another takes."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import jax
import jax.numpy as jnp
from jax import Array

from compat.dl4j.layers.graph_draft import Edge, Form, Wiring, traced_type
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.schema.enums import CNN2DFormat, RNNFormat, is_channels_first
from compat.dl4j.schema.records import Record, option
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Layer, Params, Signal
from functional.core.gradients import with_gradient_of
from functional.layers import Flatten, Unflatten


@dataclass(frozen=True)
class FoldTime(Layer):
    """Makes each step a row: ``[batch, time, n] -> [time * batch, n]``."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (x,) = inputs
        if x.value.ndim > 2:
            x = jax.tree.map(lambda array: array.swapaxes(0, 1).reshape(-1, *array.shape[2:]), x)
        return x, statistics, carry


@dataclass(frozen=True)
class UnfoldTime(Layer):
    """The inverse of `FoldTime`, by the batch size of the network's input."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        if x.ndim != 2:
            raise ValueError("it expects rows, [time * batch, features]")
        y = x.reshape(-1, context.batch_size, x.shape[1]).swapaxes(0, 1)
        return Signal(y, None if mask is None else mask.reshape(-1, context.batch_size).T), statistics, carry


class InputPreProcessor(Record, family="preprocessor", package="org.deeplearning4j.nn.conf.preprocessor"):
    """A step before a layer."""

    def accepts(self) -> Form | None:
        """The array that it expects; ``None`` if it takes any and keeps its form."""
        return None

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        """Add its nodes, of which the last is called ``name``."""
        raise NotImplementedError

    def output_type(self, given: InputType, release: Release) -> InputType:
        return traced_type(self.lower, [given], release)


class RnnPreProcessor(InputPreProcessor, abstract=True):
    rnnDataFormat: RNNFormat = RNNFormat.NCW
    signatures: ClassVar[tuple[str, ...]] = ("rnnDataFormat",)

    @property
    def time_last(self) -> bool:
        return is_channels_first(self.rnnDataFormat)

    def fold(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        return wiring.add(name, FoldTime(), wiring.conform(name, x, Form(3, self.time_last)), rank=2)

    def unfold(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        return wiring.add(name, UnfoldTime(), x, rank=3, first=self.time_last)


class RnnToFeedForwardPreProcessor(RnnPreProcessor, wrapper="rnnToFeedForward"):
    lower = RnnPreProcessor.fold

    def accepts(self) -> Form:
        return Form(3, self.time_last)

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType("FF", (given.features,), self.time_last)


class FeedForwardToRnnPreProcessor(RnnPreProcessor, wrapper="feedForwardToRnn"):
    lower = RnnPreProcessor.unfold

    def accepts(self) -> Form:
        return Form(2, self.time_last)

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType("RNN", (None, given.features), self.time_last)


class ImagePreProcessor(InputPreProcessor, abstract=True):
    inputHeight: int = 0
    inputWidth: int = 0
    numChannels: int = 1
    signatures: ClassVar[tuple[str, ...]] = ("inputHeight inputWidth numChannels", "inputHeight inputWidth")
    ignored = ("product", "shape")

    @property
    def sizes(self) -> tuple[int, ...]:
        """One example's, channels last."""
        return self.inputHeight, self.inputWidth, self.numChannels

    @property
    def channels_first(self) -> bool:
        return True

    def flatten(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        x = wiring.conform(name, x, Form(len(self.sizes) + 1, self.channels_first))
        checked = wiring.release.checks_image_size and min(self.sizes) > 0
        return wiring.add(name, Flatten(self.channels_first, self.sizes if checked else None), x, rank=2)

    def unflatten(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        if x.rank == len(self.sizes) + 1:
            return x
        layer = Unflatten(self.sizes, self.channels_first)
        return wiring.add(name, layer, x, rank=len(self.sizes) + 1, first=self.channels_first)


class CnnToFeedForwardPreProcessor(ImagePreProcessor, wrapper="cnnToFeedForward"):
    format: CNN2DFormat = CNN2DFormat.NCHW
    signatures = (*ImagePreProcessor.signatures, "inputHeight inputWidth numChannels format")
    lower = ImagePreProcessor.flatten

    @property
    def channels_first(self) -> bool:
        return is_channels_first(self.format)

    def accepts(self) -> Form:
        return Form(channels_first=self.channels_first)  # rows pass through

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType.feedForward(given.arrayElementsPerExample())


class FeedForwardToCnnPreProcessor(ImagePreProcessor, wrapper="feedForwardToCnn"):
    signatures = ("inputHeight inputWidth numChannels", "inputWidth inputHeight")
    lower = ImagePreProcessor.unflatten

    def accepts(self) -> Form:
        shaped = self.output_type(InputType.feedForward(1), Release()).shape
        return Form(2, self.channels_first, math.prod(self.sizes), (shaped,))

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType.of_sizes(self.sizes, self.channels_first)


class VolumePreProcessor(ImagePreProcessor, abstract=True):
    inputDepth: int = 0
    isNCDHW: bool = option(True, "ncdhw", key="isNCDHW")
    volume_signatures: ClassVar[tuple[str, ...]] = ("inputDepth inputHeight inputWidth numChannels isNCDHW",)

    def take_arguments(self, signatures: tuple[str, ...], arguments: tuple[object, ...]) -> None:
        flagged = tuple(value == "NCDHW" if isinstance(value, str) else value for value in arguments)
        super().take_arguments((*self.volume_signatures, "inputDepth inputHeight inputWidth"), flagged)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.inputDepth, *super().sizes

    @property
    def channels_first(self) -> bool:
        return self.isNCDHW


class Cnn3DToFeedForwardPreProcessor(VolumePreProcessor):
    lower = ImagePreProcessor.flatten
    accepts = CnnToFeedForwardPreProcessor.accepts
    output_type = CnnToFeedForwardPreProcessor.output_type


class FeedForwardToCnn3DPreProcessor(VolumePreProcessor, FeedForwardToCnnPreProcessor):
    pass


class RnnToCnnPreProcessor(ImagePreProcessor, RnnPreProcessor, wrapper="rnnToCnn"):
    signatures = ("inputHeight inputWidth numChannels", "inputHeight inputWidth numChannels rnnDataFormat")

    def accepts(self) -> Form:
        return Form(3, self.time_last, math.prod(self.sizes))

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        return self.unflatten(wiring, name, self.fold(wiring, f"{name}/rows", x))

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType("CNN", self.sizes)


class CnnToRnnPreProcessor(ImagePreProcessor, RnnPreProcessor, wrapper="cnnToRnn"):
    signatures = RnnToCnnPreProcessor.signatures

    def accepts(self) -> Form:
        return Form(4)

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        return self.unfold(wiring, name, self.flatten(wiring, f"{name}/rows", x))

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType("RNN", (None, given.arrayElementsPerExample()), self.time_last)


class ComposableInputPreProcessor(InputPreProcessor, wrapper="composableInput"):
    inputPreProcessors: list[InputPreProcessor] = []
    signatures = ("*inputPreProcessors",)

    def accepts(self) -> Form | None:
        forms = [step.accepts() for step in self.inputPreProcessors]
        found = next((form for form in forms if form is not None), None)
        return found if found is None or found is forms[0] else replace(found, other_shapes=())

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        for index, step in enumerate(self.inputPreProcessors):
            x = step.lower(wiring, f"{name}/{index}", x)
        return x

    def output_type(self, given: InputType, release: Release) -> InputType:
        for step in self.inputPreProcessors:
            given = step.output_type(given, release)
        return given


@dataclass(frozen=True)
class BatchStandardize(Layer):
    """Centres or scales each column by the batch's own figures, in every mode. The gradient passes unchanged."""

    centre: bool
    scale: bool

    def apply(self, params: Params, x: Array) -> Array:
        y = x - x.mean(0) if self.centre else x
        return with_gradient_of(y / (_skewed_deviation(x) + 1e-5) if self.scale else y, x)


def _skewed_deviation(x: Array) -> Array:
    """The columns' sample deviation as ND4J 0.x has it: less a skewness term, whose root of ``n`` is cut short."""
    n = jnp.asarray(x.shape[0], "float32")
    skew = (jnp.floor(jnp.sqrt(n + 0.5)) ** 2).astype(x.dtype) / x.shape[0]
    squares, cubes = (((x - x.mean(0)) ** power).sum(0) for power in (2, 3))
    return jnp.sqrt(jnp.where(squares == 0, 0, squares - skew * cubes**2 / squares**3) / (x.shape[0] - 1))


@dataclass(frozen=True)
class BinomialSample(Layer):
    """Draws 1 with each value as its probability, in every mode. The gradient passes unchanged."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        drawn = jnp.asarray(jax.random.bernoulli(context.key, x), x.dtype)
        return Signal(with_gradient_of(drawn, x), mask), statistics, carry


class FixedPreProcessor(InputPreProcessor, abstract=True):
    """A preprocessor that is one layer with no settings."""

    operation: ClassVar[Layer]

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        return wiring.add(name, self.operation, x)


class ZeroMeanPrePreProcessor(FixedPreProcessor, wrapper="zeroMean"):
    operation = BatchStandardize(centre=True, scale=False)


class UnitVarianceProcessor(FixedPreProcessor, wrapper="unitVariance"):
    operation = BatchStandardize(centre=False, scale=True)
    ignored = ("columnstds",)


class ZeroMeanAndUnitVariancePreProcessor(FixedPreProcessor, wrapper="zeroMeanAndUnitVariance"):
    operation = BatchStandardize(centre=True, scale=True)


class BinomialSamplingPreProcessor(FixedPreProcessor, wrapper="binomialSampling"):
    operation = BinomialSample()


def preprocessor_between(given: InputType, wanted: Form) -> InputPreProcessor | None:
    """What DL4J inserts before a layer that takes rows, sequences or images."""
    sequences = RNNFormat.NCW if given.channels_first else RNNFormat.NWC
    match given.kind, wanted.rank:
        case "RNN", 2:
            return RnnToFeedForwardPreProcessor(sequences)
        case "CNN", 2:
            return CnnToFeedForwardPreProcessor(*given.sizes, "NCHW" if given.channels_first else "NHWC")
        case "CNN3D", 2:
            return Cnn3DToFeedForwardPreProcessor(*given.sizes, given.channels_first)
        case (("FF" | "CNNFlat"), 3):
            return FeedForwardToRnnPreProcessor(sequences if wanted.channels_first else RNNFormat.NWC)
        case "CNN", 3:
            return CnnToRnnPreProcessor(*given.sizes, RNNFormat.NCW if wanted.channels_first else RNNFormat.NWC)
        case "CNNFlat", 4:
            return FeedForwardToCnnPreProcessor(*given.sizes)
    return None
