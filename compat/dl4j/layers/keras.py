"""The preprocessors that DL4J's Keras import leaves in a network. They act on the array as DL4J lays it out."""

import math
from dataclasses import dataclass

import jax.numpy as jnp

from compat.common.errors import ConversionError
from compat.dl4j.layers.graph_draft import Edge, Form, Wiring
from compat.dl4j.layers.preprocessors import CnnToFeedForwardPreProcessor, InputPreProcessor
from compat.dl4j.schema.records import option
from functional import Carry, Context, Forward, Inputs, Layer, Params, Signal
from functional.layers import Flatten
from functional.layers.vertices import fitting_mask

_PACKAGE = "org.deeplearning4j.preprocessors"


@dataclass(frozen=True)
class Rearrange(Layer):
    """Transposes by ``axes``, or reshapes each example to ``shape``. The flags are DL4J's layouts before and after."""

    was_channels_first: bool
    channels_first: bool
    axes: tuple[int, ...] | None = None
    shape: tuple[int, ...] | None = None

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        y = jnp.moveaxis(x, -1, 1) if self.was_channels_first else x
        if self.shape is None:
            y = y.transpose(self.axes)
        elif y.size == context.batch_size * math.prod(self.shape):
            y = y.reshape(context.batch_size, *self.shape)
        else:
            raise ValueError(f"an array of the shape {y.shape} cannot be reshaped to examples of {self.shape}")
        y = jnp.moveaxis(y, 1, -1) if self.channels_first else y
        return Signal(y, fitting_mask(mask, y)), statistics, carry


class ReshapePreprocessor(InputPreProcessor, package=_PACKAGE):
    inputShape: tuple[int, ...] = ()
    targetShape: tuple[int, ...] = ()
    hasMiniBatchDimension: bool = False
    format: str | None = option(None, "dataFormat")
    signatures = ("inputShape targetShape hasMiniBatchDimension", "inputShape targetShape hasMiniBatchDimension format")
    ignored = ("minibatchsize", "statictargetshape")

    def accepts(self) -> Form:
        shape = self.inputShape[self.hasMiniBatchDimension :]
        return Form(2, features=shape[0]) if len(shape) == 1 and shape[0] > 0 else Form()

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        shape = self.targetShape[self.hasMiniBatchDimension :]
        if min(shape, default=0) <= 0:
            raise ConversionError(f"targetShape must be positive sizes, not {list(self.targetShape)}")
        first = not (self.format or "").endswith("C")
        return wiring.add(name, Rearrange(x.channels_first, first, shape=shape), x, rank=len(shape) + 1, first=first)


class KerasFlattenRnnPreprocessor(InputPreProcessor, package=_PACKAGE):
    depth: int = 0
    tsLength: int = 0
    signatures = ("depth tsLength",)

    def accepts(self) -> Form:
        return Form(3)

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        layer = Rearrange(x.channels_first, True, shape=(self.depth * abs(self.tsLength),))
        return wiring.add(name, layer, x, rank=2, first=True)


class PermutePreprocessor(InputPreProcessor, package=_PACKAGE):
    permutationIndices: tuple[int, ...] = ()
    signatures = ("*permutationIndices",)
    ignored = ("hasleadingdimension",)

    @property
    def axes(self) -> tuple[int, ...]:
        """A network that has been run saves the batch axis too."""
        return self.permutationIndices if 0 in self.permutationIndices else (0, *self.permutationIndices)

    def accepts(self) -> Form:
        return Form(len(self.axes))

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        if len(self.axes) < 2 or sorted(self.axes) != list(range(len(self.axes))):
            raise ConversionError(f"{list(self.permutationIndices)} is not a permutation of the axes")
        layer = Rearrange(x.channels_first, x.channels_first, axes=self.axes)
        return wiring.add(name, layer, x, rank=len(self.axes))


class TensorFlowCnnToFeedForwardPreProcessor(
    CnnToFeedForwardPreProcessor, package="org.deeplearning4j.nn.modelimport.keras.preprocessors"
):
    """Flattens channels-first images in channels-last order, as the dense weights from Keras expect."""

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        return wiring.add(name, Flatten(channels_first=False), wiring.conform(name, x, Form(4)), rank=2)
