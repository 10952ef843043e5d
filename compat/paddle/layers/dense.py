"""Data, fully connected layers, and layers that join others."""

from dataclasses import dataclass, replace

from jax import Array

from compat.common.errors import ConversionError
from compat.paddle.parts.graph_draft import Builder, Value
from compat.paddle.schema.attributes import Act, BiasAttr, Extra, ExtraAttr, Name, Param
from compat.paddle.schema.data_types import SequenceType
from compat.paddle.schema.declaration import Declaration, Layers, listed, require_layer, whole
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Record, unsupported
from functional import Layer, Params
from functional.layers import Dense, ElementWise, Merge

__all__ = ["addto_layer", "data_layer", "dropout_layer", "fc_layer", "maxid_layer"]


def data_layer(
    name: str,
    size: int,
    depth: int | None = None,
    height: int | None = None,
    width: int | None = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """An input of ``size`` columns, or of integers below ``size``. An image is flattened in C, H, W order."""
    if depth not in (None, 1):
        current().refuse("data_layer(depth=...)")
    if current().group:
        raise ConversionError(f"data layer {name!r} is declared inside a step function: pass it to the group")
    output = Declaration(name, "data").declare(Data, whole(size))
    if height and width:
        output.extent = whole(height, "height"), whole(width, "width")
        output.num_filters = whole(output.size / (height * width), f"the channel count of {name!r}")
    return output


@dataclass(frozen=True, kw_only=True)
class Data(Record, types=["data"]):
    """Paddle declares only a width; the kind of data is known from elsewhere."""

    arity = 0

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        if self.name not in builder.types:
            raise ConversionError("a data layer cannot be part of a recurrent group")
        kind = builder.types[self.name]
        if kind.seq_type == SequenceType.SUB_SEQUENCE:
            raise unsupported("a nested sequence (sub_sequence)")
        if self.size < 1 or (not kind.ids and kind.dim != self.size):
            raise ConversionError(f"its size is {self.size}, but its input type has {kind.dim} columns")
        return Value(self.name, self.size, kind.sequence, kind.ids)


def fc_layer(
    input: Layers,
    size: int,
    act: Act = None,
    name: Name = None,
    param_attr: Param | list[Param] = None,
    bias_attr: BiasAttr = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """``act(sum(x @ w) + b)`` with one matrix ``[x.size, size]`` per input. The default is tanh."""
    layer, inputs, size = Declaration(name, "fc_layer", layer_attr), listed(input), whole(size)
    attrs = listed(param_attr) if isinstance(param_attr, list | tuple) else [param_attr] * len(inputs)
    if len(attrs) != len(inputs):
        raise ConversionError(f"layer {layer.name!r} has {len(inputs)} inputs but {len(attrs)} param_attr")
    for x, attr in zip(inputs, attrs, strict=True):
        layer.weigh(x, attr, require_layer(x).size, size)
    return layer.bias(bias_attr, size).declare(FullyConnected, size, act, "tanh")


@dataclass(frozen=True, kw_only=True)
class FullyConnected(Record, types=["fc", "mkldnn_fc"]):
    """One matrix per input."""

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        terms = [
            multiply(builder, x, link.input_parameter_name, self.size)
            for x, link in zip(inputs, self.inputs, strict=True)
        ]
        return builder.finish(self, Value(total(builder, terms), self.size, inputs[0].sequence))


def multiply(builder: Builder, x: Value, parameter: str, size: int) -> str:
    """A node for ``x @ parameter``."""
    return builder.add(Dense(size, use_bias=False), builder.rows(x), w=builder.use(parameter, x.size, size))


def total(builder: Builder, nodes: list[str]) -> str:
    """A node for the sum of ``nodes``."""
    return nodes[0] if len(nodes) == 1 else builder.add(ElementWise("add"), *nodes)


def addto_layer(
    input: Layers, act: Act = None, name: Name = None, bias_attr: BiasAttr = None, layer_attr: Extra = None
) -> LayerOutput:
    """The sum of layers of one size. By default it is linear and has no bias."""
    inputs = listed(input)
    layer = Declaration(name, "addto", layer_attr).read(*inputs)
    for x in inputs:
        layer.output.num_filters = x.num_filters or layer.output.num_filters
        layer.output.extent = x.extent or layer.output.extent
    return layer.bias(bias_attr, inputs[0].size, default=False).declare(AddTo, inputs[0].size, act)


def dropout_layer(input: LayerOutput, dropout_rate: float, name: Name = None) -> LayerOutput:
    """Training zeroes each value with probability ``dropout_rate``; testing multiplies by the chance of being kept."""
    return addto_layer(input, name=current().name(name, "dropout"), layer_attr=ExtraAttr(drop_rate=dropout_rate))


@dataclass(frozen=True, kw_only=True)
class AddTo(Record, types=["addto", "mkldnn_addto"]):
    """Images of one shape are added as they are."""

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        image = inputs[0].image if len({x.image for x in inputs}) == 1 else None
        nodes = [x.node if image else builder.rows(x, self.size) for x in inputs]
        return builder.finish(self, Value(total(builder, nodes), inputs[0].size, inputs[0].sequence, image=image))


@dataclass(frozen=True, kw_only=True)
class Concat(Record, types=["concat", "mkldnn_concat"]):
    """Joining the rows of images of one extent joins their channels."""

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        images = [x.image for x in inputs if x.image]
        y = Value("", sum(x.size for x in inputs), inputs[0].sequence)
        if len(images) == len(inputs) and len({image[:2] for image in images}) == 1:
            y = replace(y, image=(*images[0][:2], sum(image[2] for image in images)))
        nodes = [x.node if y.image else builder.rows(x) for x in inputs]
        return builder.finish(self, replace(y, node=builder.add(Merge(), *nodes)))


def maxid_layer(input: LayerOutput, name: Name = None, layer_attr: Extra = None) -> LayerOutput:
    """The position of each row's largest value."""
    return Declaration(name, "maxid_layer", layer_attr).read(input).declare(MaxId, input.size)


@dataclass(frozen=True)
class ArgMax(Layer):
    """``[..., n] -> [...]``, integers."""

    def apply(self, params: Params, x: Array) -> Array:
        return x.argmax(-1).astype("int32")


@dataclass(frozen=True, kw_only=True)
class MaxId(Record, types=["maxid"]):
    """In a generator, the beam search takes its place."""

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        x = inputs[0]
        return Value(builder.add(ArgMax(), builder.rows(x)), x.size, x.sequence, ids=True)
