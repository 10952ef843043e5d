"""Cost layers. A cost whose labels are a data layer becomes a loss on an output, so that `fit` takes ``(x, y)``."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from compat.common.errors import ConversionError, warn
from compat.paddle.layers.dense import FullyConnected
from compat.paddle.layers.evaluators import classification_error_evaluator
from compat.paddle.layers.mixed import Mixed
from compat.paddle.parts import losses
from compat.paddle.parts.graph_draft import Builder, Value
from compat.paddle.schema.attributes import Extra, Name
from compat.paddle.schema.declaration import Declaration, listed, require_layer
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Record
from functional import Output
from functional.activations import Identity
from functional.layers import ElementWise

__all__ = [
    "classification_cost", "cross_entropy", "huber_classification_cost", "huber_cost", "huber_regression_cost",
    "mse_cost", "multi_binary_label_cross_entropy", "rank_cost", "regression_cost", "smooth_l1_cost",
    "square_error_cost", "sum_cost",
]  # fmt: skip

Weights = LayerOutput | None


@dataclass(frozen=True, kw_only=True)
class CostRecord(Record):
    """The inputs are what is judged, the labels, and optionally a weight for each row.

    As in Paddle, every cost trains the network whether or not it is an output, and passes no other gradient back.
    """

    coeff: float = 1.0

    arity, is_cost = 2, True
    kind: ClassVar[type[losses.Cost]]
    needs_ids: ClassVar[bool] = False
    takes_ids: ClassVar[bool] = False

    def id_inputs(self) -> tuple[str, ...]:
        return self.sources[1:2] if self.needs_ids else ()

    def loss(self) -> losses.Cost:
        """The loss, before the options that all costs share."""
        return self.kind()

    def subject(self, builder: Builder, *inputs: Value) -> tuple[Value, tuple[str, ...]]:
        """What is judged, and any further nodes that the loss reads."""
        return inputs[0], ()

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        x, extras = self.subject(builder, *inputs)
        z, activation = (x.node, x.pending) if x.pending else (builder.rows(x), Identity())
        labels = [self._labels(builder, inputs[self.arity - 1], x)] if self.kind.needs_labels else []
        extras += tuple(builder.rows(weight, 1) for weight in inputs[self.arity : self.arity + 1])
        loss = replace(self.loss(), weighted=len(inputs) > self.arity)
        if builder.reported is not None:
            options: dict[str, Any] = {"coeff": self.coeff, "reported": self.name in builder.reported}
            free = z not in builder.types and (z not in builder.outputs or builder.outputs[z].loss is None)
            if free and all(name in builder.types for name in labels):
                builder.outputs[z] = Output(z, activation, replace(loss, **options), extras=extras)
                builder.labels |= {z: labels[0]} if labels else {}
            else:
                node = builder.add(losses.CostOfRows(loss, activation, trains=True), z, *labels, *extras)
                builder.outputs.setdefault(z, Output(z, activation))
                builder.outputs[node] = Output(node, loss=losses.SumCost(**options), predicted=False)
            builder.optional.add(self.name)
        node = builder.add(losses.CostOfRows(loss, activation, trains=False), z, *labels, *extras)
        return Value(node, 1, x.sequence and self.name in next(self.aligned()))

    def _labels(self, builder: Builder, labels: Value, x: Value) -> str:
        if self.needs_ids or (self.takes_ids and labels.ids):
            return builder.ids(labels, x.size if self.kind.classifies else 2)
        return builder.rows(labels, x.size)


def _cost(kind: type[CostRecord], name: Name, prefix: str, attr: Extra, *inputs: Any, **own: Any) -> LayerOutput:
    for required in inputs[: kind.arity]:
        require_layer(required)
    return Declaration(name, prefix, attr).read(*inputs).declare(kind, 1, **own)


def classification_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: Weights = None,
    name: Name = None,
    evaluator: object = classification_error_evaluator,
    layer_attr: Extra = None,
    coeff: float = 1.0,
) -> LayerOutput:
    """`cross_entropy` of a softmax layer, with the error rate as a metric."""
    record = require_layer(input).record
    if isinstance(record, FullyConnected | Mixed) and record.active_type != "softmax":
        raise ConversionError(f"classification_cost needs a softmax, but {input!r} has another activation")
    cost = _cost(CrossEntropy, name, "cost", layer_attr, input, label, weight, coeff=coeff)
    for function in listed(evaluator or []):
        function(name=function.__name__, input=input, label=label, weight=weight)
    return cost


def cross_entropy(
    input: LayerOutput,
    label: LayerOutput,
    name: Name = None,
    coeff: float = 1.0,
    weight: Weights = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """``-log(input[label])``."""
    return _cost(CrossEntropy, name, "cross_entropy", layer_attr, input, label, weight, coeff=coeff)


@dataclass(frozen=True, kw_only=True)
class CrossEntropy(CostRecord, types=["multi-class-cross-entropy"]):
    """The input holds probabilities."""

    kind, needs_ids = losses.ClassCost, True


def square_error_cost(
    input: LayerOutput,
    label: LayerOutput,
    weight: Weights = None,
    name: Name = None,
    coeff: float = 1.0,
    layer_attr: Extra = None,
) -> LayerOutput:
    """``sum((input - label) ** 2)``: no half, and no mean."""
    return _cost(SquareError, name, "square_error_cost", layer_attr, input, label, weight, coeff=coeff)


regression_cost = square_error_cost


def mse_cost(input: LayerOutput, label: LayerOutput, weight: Weights = None, name: Name = None, **more: Any) -> Any:
    """Release 0.10's name of `square_error_cost`. It is a sum all the same."""
    current().predates_latest()
    return square_error_cost(input, label, weight, current().name(name, "mse_cost"), **more)


@dataclass(frozen=True, kw_only=True)
class SquareError(CostRecord, types=["square_error"]):
    """The labels are as wide as the input."""

    kind = losses.SquareCost


def multi_binary_label_cross_entropy(
    input: LayerOutput, label: LayerOutput, name: Name = None, coeff: float = 1.0, layer_attr: Extra = None
) -> LayerOutput:
    """The sum of the binary cross-entropies of the columns."""
    return _cost(MultiLabel, name, "multi_binary_label_cross_entropy", layer_attr, input, label, coeff=coeff)


@dataclass(frozen=True, kw_only=True)
class MultiLabel(CostRecord, types=["multi_binary_label_cross_entropy"]):
    """The labels are sparse rows, or single classes."""

    kind, takes_ids = losses.MultiLabelCost, True


def sum_cost(input: LayerOutput, name: Name = None, layer_attr: Extra = None) -> LayerOutput:
    """The sum of each row."""
    return _cost(Sum, name, "sum_cost", layer_attr, input)


@dataclass(frozen=True, kw_only=True)
class Sum(CostRecord, types=["sum_cost"]):
    """It has no labels."""

    kind, arity = losses.SumCost, 1


def rank_cost(
    left: LayerOutput,
    right: LayerOutput,
    label: LayerOutput,
    weight: Weights = None,
    name: Name = None,
    coeff: float = 1.0,
    layer_attr: Extra = None,
) -> LayerOutput:
    """The logistic loss of ``left - right``, where ``label`` is the chance that ``left`` ranks higher."""
    return _cost(Rank, name, "rank_cost", layer_attr, left, right, label, weight, coeff=coeff)


@dataclass(frozen=True, kw_only=True)
class Rank(CostRecord, types=["rank-cost"]):
    """What is judged is the difference of two scores."""

    kind, arity, takes_ids = losses.RankCost, 3, True

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        if self.coeff != 1:
            warn(f"layer {self.name!r}: coeff has no effect on a rank_cost, and had none in Paddle")
        return CostRecord.lower(replace(self, coeff=1.0), builder, *inputs)

    def subject(self, builder: Builder, *inputs: Value) -> tuple[Value, tuple[str, ...]]:
        node = builder.add(ElementWise("subtract"), *(builder.rows(x, 1) for x in inputs[:2]))
        return Value(node, 1, inputs[0].sequence), ()


def huber_regression_cost(
    input: LayerOutput,
    label: LayerOutput,
    name: Name = None,
    delta: float = 1.0,
    coeff: float = 1.0,
    layer_attr: Extra = None,
) -> LayerOutput:
    """Half the squared error within ``delta``, and linear beyond."""
    return _cost(Huber, name, "huber_regression_cost", layer_attr, input, label, delta=delta, coeff=coeff)


def smooth_l1_cost(
    input: LayerOutput, label: LayerOutput, name: Name = None, coeff: float = 1.0, layer_attr: Extra = None
) -> LayerOutput:
    """`huber_regression_cost` with ``delta=1``."""
    return _cost(Huber, name, "smooth_l1_cost", layer_attr, input, label, coeff=coeff)


@dataclass(frozen=True, kw_only=True)
class Huber(CostRecord, types=["huber_regression", "smooth_l1"]):
    """Both of Paddle's types have one formula."""

    delta: float = 1.0

    kind = losses.HuberCost

    def loss(self) -> losses.Cost:
        return losses.HuberCost(self.delta)


def huber_classification_cost(
    input: LayerOutput, label: LayerOutput, name: Name = None, coeff: float = 1.0, layer_attr: Extra = None
) -> LayerOutput:
    """The modified Huber loss of a score and a label of 0 or 1."""
    return _cost(HuberClass, name, "huber_classification_cost", layer_attr, input, label, coeff=coeff)


huber_cost = huber_classification_cost


@dataclass(frozen=True, kw_only=True)
class HuberClass(CostRecord, types=["huber_classification", "huber"]):
    """The input is one score."""

    kind, needs_ids = losses.HuberClassCost, True

    def subject(self, builder: Builder, *inputs: Value) -> tuple[Value, tuple[str, ...]]:
        return Value(builder.rows(inputs[0], 1), 1, inputs[0].sequence), ()
