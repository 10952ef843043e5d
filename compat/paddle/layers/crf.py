"""Conditional random fields. ``w [classes + 2, classes]`` is a start row, an end row, then ``[from, to]``."""

from collections.abc import Iterator
from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.paddle.layers.costs import CostRecord
from compat.paddle.layers.sequences import presence, span
from compat.paddle.parts.graph_draft import Builder, Use, Value
from compat.paddle.parts.losses import Cost
from compat.paddle.parts.stages import Weighted
from compat.paddle.schema.attributes import Extra, Name, Param
from compat.paddle.schema.declaration import Declaration, require_layer
from compat.paddle.schema.draft import LayerOutput
from compat.paddle.schema.network import Record
from functional.activations import Activation
from functional.core.layer import Carry, Context, Forward, Inputs, Layer, Params
from functional.core.signals import Signal, fill_padding, masked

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


def _scores(x: Signal, w: Array) -> tuple[Array, Array, Array]:
    """The steps' scores with the start and end rows added, which steps are data, and which follow another."""
    time, (first, last) = jnp.arange(x.value.shape[1]), (end[:, None] for end in span(x))
    scores = fill_padding(*x) + (time == first)[..., None] * w[0] + (time == last)[..., None] * w[1]
    return scores, presence(x), presence(x) & (time > first)


def _by_time(*arrays: Array) -> tuple[Array, ...]:
    return tuple(array.swapaxes(0, 1) for array in arrays)


@dataclass(frozen=True)
class ChainCost(Cost):
    """``log Z - score(labels)``. The extras are the steps' scores, and ``w`` for each example; ``z`` is not read."""

    classifies = True

    def rows(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Signal:
        w = extras[1].value[0]
        scores, present, follows = _scores(Signal(extras[0].value, labels.mask), w)

        def advance(state: tuple[Array, Array], now: tuple[Array, ...]) -> tuple[tuple[Array, Array], Array]:
            (alpha, before), (score, label, here, linked) = state, now
            arrival = jnp.where(linked[:, None], jax.nn.logsumexp(alpha[:, :, None] + w[2:], 1), 0)
            gain = (label * (score + before @ w[2:])).sum(-1)
            here = here[:, None]
            return (jnp.where(here, arrival + score, alpha), jnp.where(here, label, before)), gain

        start = (jnp.zeros_like(scores[:, 0]),) * 2
        (alpha, _), gains = jax.lax.scan(advance, start, _by_time(scores, labels.value, present, follows))
        return Signal(jnp.where(present.any(1), jax.nn.logsumexp(alpha, 1) - gains.sum(0), 0)[:, None])


@dataclass(frozen=True)
class Viterbi(Weighted):
    """The best path: ``[batch, time, classes] -> [batch, time]`` integers, or with ``one_hot`` the input's shape."""

    one_hot: bool = False

    streamable = False

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x, w = jax.lax.stop_gradient((inputs[0], params["w"]))
        scores, present, follows = _scores(x, w)
        stay = jnp.arange(scores.shape[-1], dtype="int32")

        def advance(best: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
            score, here, linked = now
            arrivals, linked = best[:, :, None] + w[2:], linked[:, None]
            best = jnp.where(here[:, None], jnp.where(linked, arrivals.max(1), 0) + score, best)
            return best, jnp.where(linked, arrivals.argmax(1).astype("int32"), stay)

        def retreat(label: Array, sources: Array) -> tuple[Array, Array]:
            return jnp.take_along_axis(sources, label[:, None], 1)[:, 0], label

        best, sources = jax.lax.scan(advance, jnp.zeros_like(scores[:, 0]), _by_time(scores, present, follows))
        path = jax.lax.scan(retreat, best.argmax(1).astype("int32"), sources, reverse=True)[1].T
        y = jax.nn.one_hot(path, len(stay), dtype=scores.dtype) if self.one_hot else path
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
