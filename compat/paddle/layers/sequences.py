"""Layers that turn sequences into rows, rows into sequences, or two sequences into one."""

from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp

from compat.common.errors import ConversionError
from compat.paddle.parts.graph_draft import Builder, Value
from compat.paddle.parts.stages import OnlyStep
from compat.paddle.schema.attributes import Act, AvgPooling, BiasAttr, Extra, MaxPooling, Name, Pooling
from compat.paddle.schema.declaration import Declaration
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Record, unsupported
from functional import Carry, Context, Forward, Inputs, Layer, Params, Signal, fill_padding
from functional.layers import FirstStep, GlobalPool, LastStep, RepeatOverTime
from functional.layers.sequences import presence

__all__ = [
    "AggregateLevel", "ExpandLevel", "expand_layer", "first_seq", "last_seq", "pooling_layer", "seq_concat_layer",
]  # fmt: skip

_ROWS = "non-seq"


class AggregateLevel:
    """What pooling leaves. ``TO_SEQUENCE`` is for nested sequences."""

    TO_NO_SEQUENCE = EACH_TIMESTEP = _ROWS
    TO_SEQUENCE = EACH_SEQUENCE = "seq"


class ExpandLevel:
    """What is expanded. ``FROM_SEQUENCE`` is for nested sequences."""

    FROM_NO_SEQUENCE = FROM_TIMESTEP = _ROWS
    FROM_SEQUENCE = "seq"


@dataclass(frozen=True, kw_only=True)
class _Levelled(Record):
    trans_type: str = _ROWS
    seq_pool_stride: int = -1

    def refusal(self) -> str | None:
        """What it asks for that cannot be run."""
        if self.trans_type != _ROWS:
            return "a nested sequence (agg_level or expand_level)"
        return "pooling over time with a stride" if self.seq_pool_stride > 0 else None

    def check(self) -> None:
        if what := self.refusal():
            raise unsupported(what)


def _declare(layer: Declaration, kind: type[_Levelled], size: int, level: str, **own: Any) -> LayerOutput:
    output = layer.declare(kind, size, trans_type=level, **own)
    if isinstance(output.record, _Levelled) and (what := output.record.refusal()):
        current().refuse(what)
    return output


@dataclass(frozen=True, kw_only=True)
class _Reduction(_Levelled):
    sequence_inputs = slice(1)
    aligned_inputs = slice(0)

    def reducer(self) -> Layer:
        """A layer ``[batch, time, n] -> [batch, n]``."""
        raise NotImplementedError

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        self.check()
        return builder.finish(self, Value(builder.add(self.reducer(), builder.rows(inputs[0])), inputs[0].size))


def pooling_layer(
    input: LayerOutput,
    pooling_type: Pooling = None,
    name: Name = None,
    bias_attr: BiasAttr = None,
    agg_level: str = _ROWS,
    stride: int = -1,
    layer_attr: Extra = None,
) -> LayerOutput:
    """One row for each sequence: by default the largest value of each column."""
    layer = Declaration(name, "seq_pooling", layer_attr).read(input).bias(bias_attr, input.size, default=False)
    kind, own = MaxOverTime, dict[str, Any](seq_pool_stride=stride)
    if isinstance(pooling_type, AvgPooling):
        return _declare(layer, AverageOverTime, input.size, agg_level, average_strategy=pooling_type.strategy, **own)
    if not isinstance(pooling_type, MaxPooling | None):
        raise TypeError(f"pooling_type must be a kind of pooling, such as MaxPooling(), not {pooling_type!r}")
    index = pooling_type is not None and pooling_type.output_max_index
    return _declare(layer, kind, input.size, agg_level, output_max_index=index, **own)


@dataclass(frozen=True, kw_only=True)
class MaxOverTime(_Reduction, types=["max"]):
    """The largest value of each column."""

    output_max_index: bool = False

    def refusal(self) -> str | None:
        return "MaxPooling(output_max_index=True)" if self.output_max_index else super().refusal()

    def reducer(self) -> Layer:
        return GlobalPool("max")


@dataclass(frozen=True)
class RootScaledSum(Layer):
    """The sum over time, divided by the square root of the length: ``[batch, time, n] -> [batch, n]``."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x = inputs[0]
        length = jnp.maximum(presence(x).sum(1, keepdims=True), 1).astype(x.value.dtype)
        return Signal(fill_padding(*x).sum(1) / jnp.sqrt(length)), statistics, carry


@dataclass(frozen=True, kw_only=True)
class AverageOverTime(_Reduction, types=["average"]):
    """The sum of the rows, scaled by ``average_strategy``."""

    average_strategy: str = "average"

    def reducer(self) -> Layer:
        reducers = {"average": GlobalPool("mean"), "sum": GlobalPool("sum"), "squarerootn": RootScaledSum()}
        if self.average_strategy not in reducers:
            raise ConversionError(f"the strategy must be one of {list(reducers)}, not {self.average_strategy!r}")
        return reducers[self.average_strategy]


def last_seq(
    input: LayerOutput, name: Name = None, agg_level: str = _ROWS, stride: int = -1, layer_attr: Extra = None
) -> LayerOutput:
    """The last row of each sequence."""
    layer = Declaration(name, "last_seq", layer_attr).read(input)
    return _declare(layer, EndOfSequence, input.size, agg_level, seq_pool_stride=stride)


def first_seq(
    input: LayerOutput, name: Name = None, agg_level: str = _ROWS, stride: int = -1, layer_attr: Extra = None
) -> LayerOutput:
    """The first row of each sequence."""
    layer = Declaration(name, "first_seq", layer_attr).read(input)
    return _declare(layer, EndOfSequence, input.size, agg_level, seq_pool_stride=stride, select_first=True)


@dataclass(frozen=True, kw_only=True)
class EndOfSequence(_Reduction, types=["seqlastins"]):
    """The last row, or the first."""

    select_first: bool = False

    def reducer(self) -> Layer:
        return FirstStep() if self.select_first else LastStep()


def expand_layer(
    input: LayerOutput,
    expand_as: LayerOutput,
    name: Name = None,
    bias_attr: BiasAttr = False,
    expand_level: str = _ROWS,
    layer_attr: Extra = None,
) -> LayerOutput:
    """Each row of ``input``, repeated for every step of the sequence ``expand_as``."""
    layer = Declaration(name, "expand_layer", layer_attr).read(input, expand_as)
    layer.bias(None if bias_attr is True else bias_attr, input.size, default=False)  # True adds none in Paddle
    return _declare(layer, Expand, input.size, expand_level)


@dataclass(frozen=True, kw_only=True)
class Expand(_Levelled, types=["expand"]):
    """Only the lengths of the second input are read."""

    arity = 2
    sequence_inputs = aligned_inputs = slice(1, 2)

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        self.check()
        x, like = inputs[:2]
        row = builder.add(OnlyStep(), builder.rows(x)) if x.sequence else builder.rows(x)
        return builder.finish(self, Value(builder.add(RepeatOverTime(), row, like.node), x.size, sequence=True))


def seq_concat_layer(
    a: LayerOutput,
    b: LayerOutput,
    act: Act = None,
    name: Name = None,
    layer_attr: Extra = None,
    bias_attr: BiasAttr = None,
) -> LayerOutput:
    """Each sequence of ``a``, followed in time by that of ``b``."""
    layer = Declaration(name, "seqconcat", layer_attr).read(a, b)
    return layer.bias(bias_attr, a.size, default=False).declare(SequenceConcat, a.size, act)


@dataclass(frozen=True)
class JoinInTime(Layer):
    """``[batch, s, n], [batch, t, n] -> [batch, s + t, n]``, with all the padding moved to the end."""

    streamable = False

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x = jnp.concatenate([fill_padding(*x) for x in inputs], 1)
        if all(part.mask is None for part in inputs):
            return Signal(x), statistics, carry
        present = jnp.concatenate([presence(part) for part in inputs], 1)
        order = jnp.argsort(~present, 1, stable=True)
        mask = jnp.take_along_axis(present, order, 1).astype(x.dtype)
        return Signal(jnp.take_along_axis(x, order[..., None], 1), mask), statistics, carry


@dataclass(frozen=True, kw_only=True)
class SequenceConcat(Record, types=["seqconcat"]):
    """The inputs have one size and any lengths."""

    arity = 2
    sequence_inputs = slice(None)
    aligned_inputs = slice(0)
    makes_sequence = True

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        node = builder.add(JoinInTime(), *(builder.rows(x, self.size) for x in inputs))
        return builder.finish(self, Value(node, self.size, sequence=True))
