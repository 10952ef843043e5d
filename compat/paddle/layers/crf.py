"""Conditional random fields. ``w [classes + 2, classes]`` is a start row, an end row, then ``[from, to]``."""

from collections.abc import Iterator
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.paddle.layers.costs import CostRecord
from compat.paddle.parts.graph_draft import Builder, Use, Value
from compat.paddle.parts.losses import Cost
from compat.paddle.parts.stages import Weighted
from compat.paddle.schema.attributes import Extra, Name, Param
from compat.paddle.schema.declaration import Declaration, require_layer
from compat.paddle.schema.draft import LayerOutput
from compat.paddle.schema.network import Record
from functional import Carry, Context, Forward, Inputs, Layer, Params, Signal, fill_padding, masked
from functional.activations import Activation
from functional.layers.crf import best_path, log_partition, path_score

__all__ = ["crf_decoding_layer", "crf_layer"]


def _declare(layer: Declaration, input: LayerOutput, size: int | None, attr: Param) -> Declaration:
    if size not in (None, require_layer(input).size):
        raise ConversionError(f"layer {layer.name!r} has size {size}, but its input is {input!r}")
    return layer.weigh(input, attr, input.size + 2, input.size)


def crf_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    weight: LayerOutput | None = None,
    param_attr: Param = None,
    name: Name = None,
    coeff: float = 1.0,
    layer_attr: Extra = None,
) -> LayerOutput:
    """The negative log-likelihood of each sequence of labels, given a score for each step and class."""
    layer = _declare(Declaration(name, "crf_layer", layer_attr), input, size, param_attr)
    output = layer.read(require_layer(label), weight).declare(Crf, input.size, coeff=coeff)
    output.size = 1
    return output


def crf_decoding_layer(
    input: LayerOutput,
    size: int | None,
    label: LayerOutput | None = None,
    param_attr: Param = None,
    name: Name = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """The likeliest classes. With ``label``, its value is 1 at each step where they are wrong."""
    layer = _declare(Declaration(name, "crf_decoding_layer", layer_attr), input, size, param_attr)
    output = layer.read(label).declare(CrfDecoding, input.size)
    output.size = 1
    return output


@dataclass(frozen=True)
class ChainCost(Cost):
    """``log Z - score(labels)``. The extras are the steps' scores, and ``w`` for each example; ``z`` is not read."""

    classifies = True

    def rows(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Signal:
        x, w = Signal(extras[0].value, labels.mask), extras[1].value[0]
        return Signal((log_partition(x, w) - path_score(x, w, labels.value))[:, None])


@dataclass(frozen=True)
class Viterbi(Weighted):
    """The best path: ``[batch, time, classes] -> [batch, time]`` integers, or with ``one_hot`` the input's shape."""

    one_hot: bool = False

    streamable = False

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x, path = inputs[0], best_path(inputs[0], params["w"])
        y = jax.nn.one_hot(path, x.value.shape[-1], dtype=x.value.dtype) if self.one_hot else path
        return Signal(fill_padding(y, x.mask), x.mask), statistics, carry


@dataclass(frozen=True)
class Transitions(Weighted):
    """``w`` as a signal, for a loss to read: ``[batch, ...] -> [batch, classes + 2, classes]``."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        return Signal(jnp.broadcast_to(params["w"], (inputs[0].value.shape[0], *params["w"].shape))), statistics, carry


@dataclass(frozen=True)
class Mismatch(Layer):
    """1 where two arrays of ids differ: ``[batch, time], [batch, time] -> [batch, time, 1]``."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (a, mask), (b, _) = inputs
        return Signal(masked((a != b)[..., None].astype(float), mask), mask), statistics, carry


def _chain(builder: Builder, record: Record, x: Value) -> tuple[str, Use]:
    return builder.rows(x), builder.use(record.inputs[0].input_parameter_name, x.size + 2, x.size)


@dataclass(frozen=True, kw_only=True)
class Crf(CostRecord, types=["crf"]):
    """The output that bears this cost is the best path, one-hot, so that predictions and accuracy are the CRF's."""

    kind, needs_ids = ChainCost, True
    sequence_inputs = slice(2)
    aligned_inputs = slice(0)

    def aligned(self) -> Iterator[tuple[str, ...]]:
        yield self.sources[:2]

    def subject(self, builder: Builder, *inputs: Value) -> tuple[Value, tuple[str, ...]]:
        scores, w = _chain(builder, self, inputs[0])
        if any(weight.sequence for weight in inputs[2:]):
            raise ConversionError("its weight must be one number for each sequence")
        path = builder.add(Viterbi(one_hot=True), scores, w=w)
        return Value(path, inputs[0].size, sequence=True), (scores, builder.add(Transitions(), scores, w=w))


@dataclass(frozen=True, kw_only=True)
class CrfDecoding(Record, types=["crf_decoding"]):
    """Its ids do not depend on the labels, so predicting needs none."""

    sequence_inputs = slice(2)

    def id_inputs(self) -> tuple[str, ...]:
        return self.sources[1:2]

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        (scores, w), size = _chain(builder, self, inputs[0]), inputs[0].size
        path, fields = builder.add(Viterbi(), scores, w=w), {}
        for labels in inputs[1:2]:
            fields["value"] = Value(builder.add(Mismatch(), path, builder.ids(labels, size)), 1, sequence=True)
        return Value(path, size, sequence=True, ids=True, fields=fields)
