"""Arithmetic on rows, and the operators and ``layer_math`` functions that are made of it."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.paddle.layers.mixed import Product, identity_projection, mixed_layer
from compat.paddle.parts.graph_draft import Builder, Value
from compat.paddle.schema.attributes import ACTIVATIONS, Act, Extra, Name
from compat.paddle.schema.declaration import Declaration, whole
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Record
from functional import Carry, Context, Forward, Inputs, Layer, Params, Signal, fill_padding, masked

__all__ = ["cos_sim", "layer_math", "repeat_layer", "scaling_layer", "slope_intercept_layer"]


def slope_intercept_layer(
    input: LayerOutput, name: Name = None, slope: float = 1.0, intercept: float = 0.0, layer_attr: Extra = None
) -> LayerOutput:
    """``slope * x + intercept``."""
    layer = Declaration(name, "slope_intercept_layer", layer_attr).read(input)
    return layer.declare(SlopeIntercept, input.size, slope=float(slope), intercept=float(intercept))


@dataclass(frozen=True)
class Line(Layer):
    """``slope * x + intercept``. Any shape."""

    slope: float
    intercept: float

    def apply(self, params: Params, x: Array) -> Array:
        return self.slope * x + self.intercept


@dataclass(frozen=True, kw_only=True)
class SlopeIntercept(Record, types=["slope_intercept"]):
    """It has no parameters."""

    slope: float = 1.0
    intercept: float = 0.0

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        x = inputs[0]
        return Value(builder.add(Line(self.slope, self.intercept), builder.rows(x)), x.size, x.sequence)


def scaling_layer(input: LayerOutput, weight: LayerOutput, name: Name = None, layer_attr: Extra = None) -> LayerOutput:
    """Each row of ``input`` times the one number in that row of ``weight``."""
    return Declaration(name, "scaling_layer", layer_attr).read(weight, input).declare(Scaling, input.size)


@dataclass(frozen=True, kw_only=True)
class Scaling(Record, types=["scaling"]):
    """The weight is the first input."""

    arity = 2

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        weight, x = inputs[:2]
        return Value(builder.add(Product(), builder.rows(x), builder.rows(weight, 1)), x.size, x.sequence)


def cos_sim(
    a: LayerOutput,
    b: LayerOutput,
    scale: float | None = None,
    size: int = 1,
    name: Name = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """``scale`` times the cosine between ``a`` and each of the ``size`` vectors that a row of ``b`` holds."""
    layer = Declaration(name, "cos_sim", layer_attr).read(a, b)
    return layer.declare(CosineSimilarity, whole(size), cos_scale=None if scale is None else float(scale))


@dataclass(frozen=True)
class Cosine(Layer):
    """``[..., n], [..., k * n] -> [..., k]``. As in Paddle there is no epsilon, so a zero vector gives NaN."""

    scale: float

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        mask = inputs[0].mask
        a, b = (fill_padding(x.value, mask, 1) for x in inputs)
        a, b = a[..., None, :], b.reshape(*a.shape[:-1], -1, a.shape[-1])
        y = self.scale * (a * b).sum(-1) / (jnp.linalg.norm(a, axis=-1) * jnp.linalg.norm(b, axis=-1))
        return Signal(masked(y, mask), mask), statistics, carry


@dataclass(frozen=True, kw_only=True)
class CosineSimilarity(Record, types=["cos", "cos_vm"]):
    """Without ``cos_scale``, the release's default holds."""

    cos_scale: float | None = None

    arity = 2

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        a, b = inputs[:2]
        layer = Cosine(builder.release.cos_scale if self.cos_scale is None else self.cos_scale)
        return Value(builder.add(layer, builder.rows(a), builder.rows(b, a.size * self.size)), self.size, a.sequence)


def repeat_layer(
    input: LayerOutput,
    num_repeats: int,
    as_row_vector: bool = True,
    act: Act = None,
    name: Name = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """Each row ``num_repeats`` times over, or without ``as_row_vector`` each value."""
    layer, count = Declaration(name, "repeat_layer", layer_attr).read(input), whole(num_repeats, "num_repeats")
    layer.output.num_filters = count
    return layer.declare(
        Repeat, input.size * count, act, num_filters=count, user_arg="" if as_row_vector else "as_col_vec"
    )


@dataclass(frozen=True)
class Tile(Layer):
    """``[..., n] -> [..., count * n]``: the whole row again and again, or with ``each`` every value in its place."""

    count: int
    each: bool

    def apply(self, params: Params, x: Array) -> Array:
        return jnp.repeat(x, self.count, -1) if self.each else jnp.tile(x, self.count)


@dataclass(frozen=True, kw_only=True)
class Repeat(Record, types=["featmap_expand"]):
    """``num_filters`` is the number of repeats."""

    num_filters: int
    user_arg: str = ""

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        x = inputs[0]
        node = builder.add(Tile(self.num_filters, self.user_arg == "as_col_vec"), builder.rows(x))
        return builder.finish(self, Value(node, x.size * self.num_filters, x.sequence))


def add(a: LayerOutput, b: LayerOutput | float) -> LayerOutput:
    """``a + b``, where ``b`` is a number, or a layer of the same size, or either layer has size 1."""
    if not isinstance(b, LayerOutput):
        return slope_intercept_layer(a, intercept=b)
    if a.size != b.size:
        a, b = _wide_and_single(a, b, "added")
        b = repeat_layer(b, a.size)
    return mixed_layer(input=[identity_projection(a), identity_projection(b)])


def multiply(a: LayerOutput, b: LayerOutput | float) -> LayerOutput:
    """``a * b``, where ``b`` is a number, or either layer has size 1."""
    if not isinstance(b, LayerOutput):
        return slope_intercept_layer(a, slope=b)
    return scaling_layer(*_wide_and_single(a, b, "multiplied"))


def _wide_and_single(a: LayerOutput, b: LayerOutput, verb: str) -> tuple[LayerOutput, LayerOutput]:
    if 1 not in (a.size, b.size):
        raise ConversionError(f"{a!r} and {b!r} cannot be {verb}: neither has size 1")
    return (b, a) if a.size == 1 else (a, b)


def _unary(activation: str) -> Callable[..., LayerOutput]:
    def apply(input: LayerOutput, name: Name = None) -> LayerOutput:
        name = current().name(name, activation.lower())
        return mixed_layer(input=identity_projection(input), name=name, act=ACTIVATIONS[activation]())

    return apply


_UNARY = ("Abs", "Exp", "Log", "Reciprocal", "Relu", "Sigmoid", "Softmax", "Sqrt", "Square", "Tanh")
layer_math = SimpleNamespace(**{name.lower(): _unary(name) for name in _UNARY})


LayerOutput.__add__ = LayerOutput.__radd__ = add
LayerOutput.__mul__ = LayerOutput.__rmul__ = multiply
