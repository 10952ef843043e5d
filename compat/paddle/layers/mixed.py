"""Mixed layers: sums of projections and operators."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError, warn
from compat.common.limits import enforce
from compat.paddle.layers.dense import Concat, multiply, total
from compat.paddle.parts.graph_draft import Builder, Value
from compat.paddle.parts.stages import Weighted
from compat.paddle.schema.attributes import Act, BiasAttr, Extra, Name, Param, ParamAttr
from compat.paddle.schema.declaration import Declaration, listed, require_layer, whole
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Link, Projection, Record, unsupported
from functional import Carry, Context, Forward, Inputs, Layer, Params, Signal, fill_padding, masked
from functional.layers import Embedding, Merge, Subset
from functional.layers.sequences import span

__all__ = [
    "concat_layer", "context_projection", "dotmul_operator", "dotmul_projection", "embedding_layer",
    "full_matrix_projection", "identity_projection", "mixed_layer", "scaling_projection", "table_projection",
    "trans_full_matrix_projection",
]  # fmt: skip


@dataclass(frozen=True)
class Term:
    """A projection, or with ``second`` an operator, before it joins a layer.

    Attributes:
        size: That of its output; 0 leaves it to the layer.
        dims: From the output's size to its parameter's shape, if it has a parameter.
        values: The size of a parameter that has no declared shape.
    """

    type: str
    input: LayerOutput
    size: int = 0
    attr: Param = None
    dims: Callable[[int], tuple[int, ...]] | None = None
    values: int = 0
    second: LayerOutput | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def join(self, layer: Declaration, size: int) -> None:
        """Become the next input of ``layer``."""
        if self.size not in (0, size):
            raise ConversionError(f"layer {layer.name!r} has size {size}, but its {self.type!r} input has {self.size}")
        if self.second is not None:
            layer.read(self.input)
            return
        projection = Projection(type=self.type, output_size=size, **self.options)
        if self.dims is None:
            layer.read(self.input, proj_conf=projection)
        else:
            layer.weigh(self.input, self.attr, *self.dims(size), size=self.values, proj_conf=projection)


def _matrix(kind: str, input: LayerOutput, size: int | None, attr: Param) -> Term:
    rows = require_layer(input).size
    step = -1 if kind == "trans_fc" else 1
    return Term(kind, input, whole(size or 0, least=0), attr, lambda size: (rows, size)[::step])


def full_matrix_projection(input: LayerOutput, size: int = 0, param_attr: Param = None) -> Term:
    """``x @ w``, with ``w [x.size, size]``."""
    return _matrix("fc", input, size, param_attr)


def trans_full_matrix_projection(input: LayerOutput, size: int = 0, param_attr: Param = None) -> Term:
    """``x @ w.T``, with ``w [size, x.size]``."""
    return _matrix("trans_fc", input, size, param_attr)


def table_projection(input: LayerOutput, size: int = 0, param_attr: Param = None) -> Term:
    """``w[ids]``, with ``w [ids.size, size]``."""
    return _matrix("table", input, size, param_attr)


def identity_projection(input: LayerOutput, offset: int | None = None, size: int | None = None) -> Term:
    """``x``, or its columns from ``offset`` on."""
    if offset is None:
        return Term("identity", input, require_layer(input).size)
    return Term("identity_offset", input, whole(size or 0, least=0), options={"offset": whole(offset, "offset", 0)})


def dotmul_projection(input: LayerOutput, param_attr: Param = None) -> Term:
    """``x * w``, with ``w [1, x.size]``."""
    return Term("dot_mul", input, require_layer(input).size, param_attr, lambda size: (1, size))


def scaling_projection(input: LayerOutput, param_attr: Param = None) -> Term:
    """``x * w``, with ``w [1, 1]``."""
    return Term("scaling", input, require_layer(input).size, param_attr, lambda size: (1, 1))


def dotmul_operator(
    a: object = None, b: object = None, scale: float = 1, *, x: object = None, y: object = None
) -> Term:
    """``scale * a * b``. ``x`` and ``y`` are older names of ``a`` and ``b``."""
    a, b = require_layer(a or x), require_layer(b or y)
    return Term("dot_mul", a, a.size, second=b, options={"dotmul_scale": float(scale)})


def context_projection(
    input: LayerOutput, context_len: int, context_start: int | None = None, padding_attr: BiasAttr = None
) -> Term:
    """Each row joined with its neighbours in time. Beyond the ends are learned rows, or with ``False`` zeros."""
    length, width = whole(context_len, "context_len"), require_layer(input).size
    start = -(length - 1) // 2 if context_start is None else whole(context_start, "context_start", -(2**31))
    term = Term("context", input, width * length, options={"context_start": start, "context_length": length})
    if padding_attr is False or not (rows := sum(_overhang(start, length))):
        return term
    attr = padding_attr if isinstance(padding_attr, ParamAttr) else ParamAttr(initial_mean=0, initial_std=0)
    return replace(term, attr=attr, dims=lambda size: (rows, width))


class MixedLayerType(LayerOutput):
    """A mixed layer that takes its terms by ``+=`` within a ``with`` block."""

    def __init__(self, name: Name, size: int, act: Act, bias_attr: BiasAttr, layer_attr: Extra) -> None:
        super().__init__("", size)
        self._declaration = Declaration(name, "mixed", layer_attr, self)
        self._act, self._bias_attr = act, bias_attr
        self._terms: list[Term] = []

    def __iadd__(self, term: Any) -> Self:  # type: ignore[misc]
        if hasattr(self, "record"):
            raise ConversionError(f"mixed layer {self.name!r} is finished, so nothing can be added to it")
        if not isinstance(term, Term):
            raise TypeError(f"mixed layer {self.name!r} takes projections and operators, not {term!r}")
        self._terms.append(term)
        return self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *details: object) -> None:
        if kind is not None:
            return
        layer, terms = self._declaration, self._terms
        rest = (term.input.size - term.options["offset"] for term in terms if "offset" in term.options)
        size = self.size or next((term.size for term in terms if term.size), 0) or next(rest, 0)
        if not size or not terms:
            raise ConversionError(f"mixed layer {self.name!r} needs a size and at least one input")
        for term in terms:
            term.join(layer, size)
        operators = []
        for position, term in enumerate(terms):
            if term.second is not None:
                operators.append(Operator(type=term.type, input_indices=(position, len(layer.links)), **term.options))
                layer.read(term.second)
        layer.bias(self._bias_attr, size, default=False)
        layer.declare(Mixed, size, self._act, operator_confs=tuple(operators))
        self.parents = [x for term in terms for x in (term.input, term.second) if x]  # it decides the inputs' order


def mixed_layer(
    size: int = 0,
    input: Term | list[Term] | None = None,
    name: Name = None,
    act: Act = None,
    bias_attr: BiasAttr = False,
    layer_attr: Extra = None,
) -> MixedLayerType:
    """``act(sum(terms) + b)``. By default it is linear and has no bias. Without ``input``, use it in a ``with``."""
    layer = MixedLayerType(name, whole(size or 0, least=0), act, bias_attr, layer_attr)
    if input is not None:
        with layer:
            for term in listed(input):
                layer += term
    return layer


def embedding_layer(
    input: LayerOutput, size: int, name: Name = None, param_attr: Param = None, layer_attr: Extra = None
) -> LayerOutput:
    """A row of ``w [input.size, size]`` for each id."""
    term = table_projection(input, whole(size), param_attr)
    return mixed_layer(size, term, current().name(name, "embedding"), layer_attr=layer_attr)


def concat_projections(layer: Declaration, terms: list[Term], act: Act, bias_attr: BiasAttr) -> LayerOutput:
    """Finish a ``concat_layer`` whose inputs are projections."""
    for term in terms:
        if term.second is not None:
            raise ConversionError(f"layer {layer.name!r} can join projections, but not operators")
        term.join(layer, whole(term.size, f"the size of each projection in {layer.name!r}"))
    size = sum(term.size for term in terms)
    if bias_attr is True:
        warn(f"layer {layer.name!r} has no bias, as in Paddle, where only a ParamAttr gives a concat_layer one")
        bias_attr = False
    return layer.bias(bias_attr, size, default=False).declare(ConcatProjections, size, act)


@dataclass(frozen=True, kw_only=True)
class Operator:
    """A function of two of a mixed layer's inputs."""

    type: str
    input_indices: tuple[int, ...]
    dotmul_scale: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Mixed(Record, types=["mixed"]):
    """The inputs without a projection are those of the operators."""

    operator_confs: tuple[Operator, ...] = ()

    def id_inputs(self) -> tuple[str, ...]:
        return self._projected_by("table")

    def sequences(self) -> tuple[str, ...]:
        return (*super().sequences(), *self._projected_by("context"))

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        terms = [
            _project(builder, link, link.proj_conf, x, self.size)
            for link, x in zip(self.inputs, inputs, strict=True)
            if link.proj_conf
        ]
        for operator in self.operator_confs:
            operands = [inputs[index] for index in operator.input_indices if 0 <= index < len(inputs)]
            if operator.type != "dot_mul" or len(operands) != 2:
                raise unsupported(f"the operator {operator.type!r} of {len(operands)} inputs")
            terms.append(builder.add(Product(operator.dotmul_scale), *(builder.rows(x, self.size) for x in operands)))
        if not terms:
            raise ConversionError("it has no projection")
        return builder.finish(self, Value(total(builder, terms), self.size, inputs[0].sequence))

    def _projected_by(self, kind: str) -> tuple[str, ...]:
        return tuple(link.input_layer_name for link in self.inputs if link.proj_conf and link.proj_conf.type == kind)


@dataclass(frozen=True, kw_only=True)
class ConcatProjections(Mixed, types=["concat2"]):
    """Projections side by side."""

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        parts, size = [], 0
        for link, x in zip(self.inputs, inputs, strict=True):
            if link.proj_conf is None:
                raise ConversionError(f"its input {link.input_layer_name!r} has no projection")
            parts.append(_project(builder, link, link.proj_conf, x, link.proj_conf.output_size))
            size += link.proj_conf.output_size
        return builder.finish(self, Value(builder.add(Merge(), *parts), size, inputs[0].sequence))


def _project(builder: Builder, link: Link, projection: Projection, x: Value, size: int) -> str:
    name = link.input_parameter_name
    match projection.type:
        case "fc":
            return multiply(builder, x, name, size)
        case "trans_fc":
            return builder.add(TransposedDense(), builder.rows(x), w=builder.use(name, size, x.size))
        case "table":
            return builder.add(Embedding(x.size, size), builder.ids(x, x.size), w=builder.use(name, x.size, size))
        case "identity":
            return builder.rows(x, size)
        case "identity_offset":
            if not 0 <= projection.offset <= x.size - size:
                raise ConversionError(f"{size} columns from {projection.offset} on are not within {x.size}")
            return builder.add(Subset(projection.offset, projection.offset + size), builder.rows(x))
        case "dot_mul" | "scaling":
            gain = builder.use(name, size if projection.type == "dot_mul" else 1)
            return builder.add(Gain(), builder.rows(x, size), w=gain)
        case "context":
            start, length = projection.context_start, projection.context_length
            enforce("elements", abs(start), "context_start")
            if not x.sequence or x.size * length != size:
                raise ConversionError(f"its context projection needs a sequence of size {size} / {length}")
            rows = sum(_overhang(start, length))
            padding = {"w": builder.use(name, rows, x.size)} if name and rows else {}
            return builder.add(Neighbours(start, length), builder.rows(x), **padding)
    raise unsupported(f"the projection {projection.type!r}")


def _overhang(start: int, length: int) -> tuple[int, int]:
    """How many rows a context reaches before a sequence and after it."""
    return max(0, -start), max(0, start + length - 1)


@dataclass(frozen=True)
class TransposedDense(Weighted):
    """``x @ w.T``: ``[..., n] -> [..., m]``, with ``w [m, n]``."""

    def apply(self, params: Params, x: Array) -> Array:
        return x @ params["w"].T


@dataclass(frozen=True)
class Gain(Weighted):
    """``x * w``: ``[..., n] -> [..., n]``."""

    def apply(self, params: Params, x: Array) -> Array:
        return x * params["w"]


@dataclass(frozen=True)
class Product(Layer):
    """``scale * a * b``. A last axis of size 1 broadcasts."""

    scale: float = 1.0

    def apply(self, params: Params, a: Array, b: Array) -> Array:
        return self.scale * a * b


@dataclass(frozen=True)
class Neighbours(Weighted):
    """Joins the rows ``t + start`` to ``t + start + length - 1``: ``[batch, time, n] -> [batch, time, length * n]``.

    Beyond a sequence's ends it reads zeros, or the rows of ``w``: first those before the start, then those after.
    """

    start: int
    length: int

    streamable = False

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        (before, after), (batch, steps, _) = _overhang(self.start, self.length), x.shape
        padded = jnp.pad(fill_padding(x, mask), ((0, 0), (before, after), (0, 0)))
        if "w" in params:
            first, last = (end[:, None] for end in span(inputs[0]))
            time = jnp.arange(-before, steps + after)
            row = jnp.clip(jnp.where(time < first, before + time - first, before + time - last - 1), 0)
            learned = jnp.take(params["w"], row, 0, mode="clip")
            padded = jnp.where(((time < first) | (time > last))[..., None], learned, padded)
        shifts = range(before + self.start, before + self.start + self.length)
        y = jnp.stack([padded[:, shift : shift + steps] for shift in shifts], 2).reshape(batch, steps, -1)
        return Signal(masked(y, mask), mask), statistics, carry


def concat_layer(
    input: object, act: Act = None, name: Name = None, layer_attr: Extra = None, bias_attr: BiasAttr = None
) -> LayerOutput:
    """The columns of several layers, or of several projections, side by side."""
    layer, inputs = Declaration(name, "concat", layer_attr), listed(input)
    if inputs and all(isinstance(x, Term) for x in inputs):
        return concat_projections(layer, inputs, act, bias_attr)
    if bias_attr:
        raise ConversionError(f"layer {layer.name!r} joins layers, not projections, so it can have no bias")
    layer.read(*inputs).output.extent = inputs[0].extent
    return layer.declare(Concat, sum(x.size for x in inputs), act)
