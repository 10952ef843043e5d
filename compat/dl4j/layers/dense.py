"""Dense layers, embeddings, and the layers that work element by element."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import jax.numpy as jnp
from jax import Array

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import LAYERS, FeedForwardLayer, Layer, NoParamLayer
from compat.dl4j.layers.graph_draft import Edge, Form, Wiring
from compat.dl4j.layers.preprocessors import InputPreProcessor
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.outer_layers import Composed
from compat.dl4j.parts.slots import Slot, bias, matrix, row
from compat.dl4j.schema.enums import RNNFormat, is_channels_first
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Key, Params, Signal, Spec, layers
from functional.activations import Activation, Identity
from functional.initializers import Initializer
from functional.layers.dense import Affine

layer_norm = partial(layers.LayerNorm(0.0, affine=False).apply, {})


class AffineLayer(FeedForwardLayer, abstract=True):
    """A layer with ``W [nIn, nOut]`` and perhaps ``b``."""

    hasBias: bool | None = option(True, missing=True)

    def slots(self, release: Release) -> tuple[Slot, ...]:
        return (matrix("W", "w", self.nIn, self.nOut), *([bias(self.nOut)] if self.hasBias else []))

    def implied_type(self) -> InputType | None:
        return InputType.feedForward(self.nIn) if self.nIn > 0 and self.rank == 2 else None

    def dense_options(self, wiring: Wiring) -> dict[str, Any]:
        return self.affine_options(wiring, self.nIn, self.nOut) | {
            "features": self.nOut,
            "use_bias": bool(self.hasBias),
        }

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        if self.rank == 2 and x.rank == 4:  # the oldest files store no preprocessor after a convolution
            x = wiring.add(f"{name}/flatten", layers.Flatten(x.channels_first), x, rank=2)
        return super().lower(wiring, name, x)


@dataclass(frozen=True)
class NormalizedDense(layers.Dense):
    """``activation(layer_norm(x @ w) * gain + b)``."""

    initial_gain: float = 1.0

    keeps_examples_apart = True

    def init(self, key: Key, x: Spec) -> Params:
        return super().init(key, x) | {"gain": jnp.full(self.features, self.initial_gain, float)}

    def apply(self, params: Params, x: Array) -> Array:
        return self.finish(params, layer_norm(x @ params["w"]) * params["gain"])


class DenseLayer(AffineLayer, wrapper="dense"):
    hasLayerNorm: bool = False

    reads_leaky_alpha = True

    def slots(self, release: Release) -> tuple[Slot, ...]:
        return (*super().slots(release), *([row("g", "gain", self.nOut, "weight")] if self.hasLayerNorm else []))

    def operation(self, wiring: Wiring) -> functional.Layer:
        if self.hasLayerNorm:
            gain = 1.0 if self.gainInit is None else self.gainInit
            return NormalizedDense(**self.dense_options(wiring), initial_gain=gain)
        return layers.Dense(**self.dense_options(wiring))


@dataclass(frozen=True)
class IdColumn(functional.Layer):
    """Ids that come as one feature, ``[..., 1] -> [...]``. With ``rank`` axes they are left as they are."""

    rank: int

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        if x.ndim > self.rank:
            if x.ndim > self.rank + 1 or x.shape[-1] != 1:
                raise ValueError("an embedding takes one id per example or step, not one-hot vectors")
            x = x[..., 0]
        return Signal(x, None if mask is None else mask.reshape(x.shape[: mask.ndim])), statistics, carry


class EmbeddingLayer(AffineLayer, wrapper="embedding"):
    hasBias = None

    def defaults(self, release: Release) -> dict[str, Any]:
        return {
            "hasBias": release.embedding_has_bias,
            "activationFn": "identity" if release.embedding_is_linear else None,
        }

    @property
    def in_features(self) -> None:
        return None

    def accepts(self) -> Form:
        return Form(2, features=1, other_shapes=((),))

    def operation(self, wiring: Wiring) -> functional.Layer:
        inward = 1 if wiring.release.embedding_is_linear else self.nIn
        options = self.dense_options(wiring) | self.affine_options(wiring, inward, self.nOut, self.nIn, self.nOut)
        return layers.Embedding(self.nIn, **options)

    def drops_input(self, release: Release) -> bool:
        return False

    def whole_operation(self, wiring: Wiring) -> functional.Layer:
        return Composed(super().whole_operation(wiring), before=(self.id_column(),))

    def id_column(self) -> IdColumn:
        return IdColumn(1)

    def emits(self, x: Edge) -> tuple[int | None, bool]:
        return 2, x.channels_first

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        needs_no_column = x.rank == self.id_column().rank
        return super().lower(wiring, name, x if needs_no_column else wiring.add(f"{name}/ids", self.id_column(), x))


class EmbeddingSequenceLayer(EmbeddingLayer):
    hasBias = option(None, missing=False)
    inputLength: int = 1
    inferInputLength: bool = option(True, missing=False)
    outputFormat: RNNFormat = option(RNNFormat.NCW, "outputDataFormat")

    rank = None

    def accepts(self) -> Form:
        return Form(2, other_shapes=((1, None),), ids=True)

    def id_column(self) -> IdColumn:
        return IdColumn(2)

    def emits(self, x: Edge) -> tuple[int | None, bool]:
        return 3, is_channels_first(self.outputFormat)

    def preprocessor_for(self, given: InputType) -> InputPreProcessor | None:
        return None if given.kind == "RNN" else super().preprocessor_for(given)

    def output_type(self, given: InputType, release: Release) -> InputType:
        return InputType.recurrent(self.nOut, self.inputLength if self.inputLength > 1 else -1, self.outputFormat)


class ActivationLayer(NoParamLayer, wrapper="activation"):
    kept_settings = ("activationFn", "iDropout")
    signatures = ("activationFn",)
    ignored = ("nin", "nout")

    def on_nIn(self, size: int) -> None:
        """Old releases took sizes here, and made no use of them."""

    on_nOut = on_nIn

    def output_type(self, given: InputType, release: Release) -> InputType:
        return given

    def drops_input(self, release: Release) -> bool:
        return release.pooling_drops_input

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.Activate(self.activation())


class ShapeKeepingLayer(FeedForwardLayer, abstract=True):
    """A layer that has ``nIn`` and ``nOut``, and needs neither."""

    rank: ClassVar[int | None] = None

    @property
    def in_features(self) -> None:
        return None

    def fit_input(self, given: InputType, override: bool) -> None:
        Layer.fit_input(self, given, override)

    def output_type(self, given: InputType, release: Release) -> InputType:
        return given

    def validate(self) -> None:
        pass


class DropoutLayer(ShapeKeepingLayer, wrapper="dropout"):
    signatures = builder_signatures = ("dropOut", "iDropout")

    def noisy_operation(self, wiring: Wiring) -> functional.Layer:
        return layers.ApplyMask()


class MaskLayer(NoParamLayer, package=f"{LAYERS}.util"):
    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.ApplyMask()


@dataclass(frozen=True)
class Scale(Affine):
    """``activation(x * w + b)``, with one weight and one bias per feature."""

    activation: Activation = Identity()

    def init(self, key: Key, x: Spec) -> Params:
        return self.init_affine(key, (x.features,))

    def apply(self, params: Params, x: Array) -> Array:
        return self.finish(params, x * params["w"])


class ElementWiseMultiplicationLayer(FeedForwardLayer, package=f"{LAYERS}.misc", wrapper="ElementWiseMult"):
    def slots(self, release: Release) -> tuple[Slot, ...]:
        return row("W", "w", self.nIn, "weight"), bias(self.nIn)

    def operation(self, wiring: Wiring) -> functional.Layer:
        if self.nIn != self.nOut:
            raise ConversionError(f"nIn and nOut must be equal, not {self.nIn} and {self.nOut}")
        return Scale(**self.affine_options(wiring, self.nIn, self.nOut))


@dataclass(frozen=True)
class PReLU(functional.Layer):
    """``x`` from 0 up and ``w * x`` below, where ``w`` has ``shape`` and broadcasts against an example."""

    shape: tuple[int, ...]
    weight_init: Initializer

    keeps_examples_apart = True

    def init(self, key: Key, x: Spec) -> Params:
        return {"w": self.weight_init(key, self.shape)}

    def apply(self, params: Params, x: Array) -> Array:
        if x.ndim != len(self.shape) + 1:
            raise ValueError(f"it expects {len(self.shape) + 1} axes")
        return jnp.where(x < 0, params["w"] * x, x)


class PReLULayer(Layer):
    inputShape: tuple[int, ...] | None = None
    sharedAxes: tuple[int, ...] | None = None
    ignored = ("nin", "nout")

    def defaults(self, release: Release) -> dict[str, Any]:
        return {"weightInitFn": "ZERO"}

    def accepts(self) -> Form | None:
        return Form(len(self.inputShape) + 1) if self.inputShape else None

    def preprocessor_for(self, given: InputType) -> None:
        return None

    def output_type(self, given: InputType, release: Release) -> InputType:
        return given

    def validate(self) -> None:
        if not self.inputShape:
            raise ConversionError("inputShape is not set")

    def slots(self, release: Release) -> tuple[Slot, ...]:
        shape = tuple(1 if axis in (self.sharedAxes or ()) else n for axis, n in enumerate(self.inputShape or (1,), 1))
        return (Slot("W", "w", shape, order="F", axes=(*range(1, len(shape)), 0)),)

    def noisy_operation(self, wiring: Wiring) -> functional.Layer:
        (slot,) = self.slots(wiring.release)
        return PReLU((*slot.shape[1:], slot.shape[0]), wiring.initializer(self.weightInitFn, 1, 1))
