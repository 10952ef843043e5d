"""What reading text from images takes: an image as a sequence of blocks, and connectionist temporal classification."""

from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
import optax
from jax import lax

from compat.common.errors import ConversionError
from compat.paddle.layers.images import geometry
from compat.paddle.parts.graph_draft import Builder, Value
from compat.paddle.parts.losses import SumCost
from compat.paddle.schema.attributes import Extra, Name
from compat.paddle.schema.declaration import Declaration, require_layer, whole
from compat.paddle.schema.draft import LayerOutput
from compat.paddle.schema.network import Record
from functional import Carry, Context, Forward, Inputs, Layer, Output, Params, Signal, fill_padding
from functional.core.gradients import with_gradient_of
from functional.layers import StopGradient
from functional.layers.sequences import presence

__all__ = ["block_expand_layer", "ctc_layer", "warp_ctc_layer"]


def block_expand_layer(
    input: LayerOutput,
    block_x: int = 0,
    block_y: int = 0,
    stride_x: int = 0,
    stride_y: int = 0,
    padding_x: int = 0,
    padding_y: int = 0,
    num_channels: int | None = None,
    name: Name = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """An image as a sequence of its blocks, row by row, each flattened in C, H, W order."""
    sizes = {"block_x": block_x, "block_y": block_y, "stride_x": stride_x, "stride_y": stride_y}
    own: dict[str, Any] = {field: whole(size, field) for field, size in sizes.items()}
    own |= {"padding_x": whole(padding_x, "padding_x", 0), "padding_y": whole(padding_y, "padding_y", 0)}
    image = geometry(input, num_channels)
    own |= {"channels": image["channels"], "img_size_x": image["img_size"], "img_size_y": image["img_size_y"]}
    layer = Declaration(name, "block_expand_layer", layer_attr).read(input)
    return layer.declare(BlockExpand, own["block_x"] * own["block_y"] * own["channels"], **own)


@dataclass(frozen=True)
class Blocks(Layer):
    """``[batch, h, w, n] -> [batch, blocks, n * block_h * block_w]``. Zeros fill a last block that overhangs."""

    block: tuple[int, int]
    stride: tuple[int, int]
    padding: tuple[int, int]

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x, pads = inputs[0].value, []
        for size, block, stride, padding in zip(x.shape[1:3], self.block, self.stride, self.padding, strict=True):
            room = size + 2 * padding - block
            pads.append((padding, padding + (-room % stride if room > 0 else -room)))
        y = lax.conv_general_dilated_patches(
            x, self.block, self.stride, pads, dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        return Signal(y.reshape(len(x), -1, y.shape[-1])), statistics, carry


@dataclass(frozen=True, kw_only=True)
class BlockExpand(Record, types=["blockexpand"]):
    """Paddle's description leaves the image's size at 0, since its layer takes that from the layer before."""

    channels: int
    block_x: int
    block_y: int
    stride_x: int
    stride_y: int
    padding_x: int
    padding_y: int
    img_size_x: int = 0
    img_size_y: int = 0

    aligned_inputs = slice(0)
    makes_sequence = True

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        shape = inputs[0].image or (self.img_size_y, self.img_size_x, self.channels)
        if min(*shape, self.block_x, self.block_y, self.stride_x, self.stride_y) < 1:
            raise ConversionError("it needs blocks and strides of at least 1, and an input whose height is known")
        blocks = Blocks((self.block_y, self.block_x), (self.stride_y, self.stride_x), (self.padding_y, self.padding_x))
        node = builder.add(blocks, builder.image(inputs[0], shape))
        return builder.finish(self, Value(node, shape[2] * self.block_x * self.block_y, sequence=True))


def ctc_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    name: Name = None,
    norm_by_times: bool = False,
    layer_attr: Extra = None,
) -> LayerOutput:
    """``-log`` of the chance of ``label`` over all alignments. ``input`` holds probabilities, the blank's last."""
    layer = Declaration(name, "ctc_layer", layer_attr).read(input, label)
    return layer.declare(Ctc, _classes(layer, label, size), norm_by_times=bool(norm_by_times))


def warp_ctc_layer(
    input: LayerOutput,
    label: LayerOutput,
    size: int | None = None,
    name: Name = None,
    blank: int = 0,
    norm_by_times: bool = False,
    layer_attr: Extra = None,
) -> LayerOutput:
    """`ctc_layer` of scores that have had no softmax, with any class as the ``blank``."""
    layer = Declaration(name, "warp_ctc_layer", layer_attr).read(input, label)
    size, blank = _classes(layer, label, size), whole(blank, "blank", 0)
    return layer.declare(WarpCtc, size, blank=blank, norm_by_times=bool(norm_by_times))


def _classes(layer: Declaration, label: LayerOutput, size: int | None) -> int:
    if size not in (None, classes := require_layer(label).size + 1):
        raise ConversionError(f"layer {layer.name!r} needs the size {classes}: one for each label, and the blank")
    return classes


@dataclass(frozen=True)
class AlignmentCost(Layer):
    """``[batch, time, classes], [batch, length] -> [batch, 1]``. ``per_step`` divides the gradient by the time."""

    blank: int
    from_probabilities: bool
    per_step: bool

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x = fill_padding(*inputs[0], 1)
        steps, length = (presence(signal).astype(x.dtype) for signal in inputs)
        z = jnp.log(jnp.maximum(x, 1e-37)) if self.from_probabilities else x
        labels = inputs[1].value
        costs = optax.ctc_loss(z, 1 - steps, labels, 1 - length, blank_id=self.blank)
        if self.from_probabilities:  # optax normalises each step, and Paddle takes the numbers as they are
            costs -= (jnp.log(x.sum(-1)) * steps).sum(1)
        repeats = ((labels[:, 1:] == labels[:, :-1]) * length[:, 1:]).sum(1)
        costs = jnp.where(length.sum(1) + repeats > steps.sum(1), 0, costs)  # as in Paddle, where none aligns
        costs = with_gradient_of(costs, costs / jnp.maximum(steps.sum(1), 1)) if self.per_step else costs
        return Signal(costs[:, None]), statistics, carry


@dataclass(frozen=True, kw_only=True)
class Ctc(Record, types=["ctc"]):
    """The labels have a length of their own, so they are an input of the graph."""

    norm_by_times: bool = False

    arity, is_cost = 2, True
    sequence_inputs, aligned_inputs = slice(2), slice(0)

    def id_inputs(self) -> tuple[str, ...]:
        return self.sources[1:2]

    def cost(self) -> AlignmentCost:
        return AlignmentCost(self.size - 1, True, self.norm_by_times)

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        if (cost := self.cost()).blank >= self.size:
            raise ConversionError(f"its blank is {cost.blank}, but it has {self.size} classes")
        scores = builder.rows(inputs[0], self.size)
        node = builder.add(cost, scores, builder.ids(inputs[1], self.size - (cost.blank == self.size - 1)))
        if builder.reported is not None:
            builder.outputs.setdefault(scores, Output(scores))
            builder.outputs[node] = Output(node, loss=SumCost(reported=self.name in builder.reported), predicted=False)
            builder.optional.add(self.name)
        return Value(builder.add(StopGradient(), node), 1)


@dataclass(frozen=True, kw_only=True)
class WarpCtc(Ctc, types=["warp_ctc"]):
    """It applies the softmax itself."""

    blank: int = 0

    def cost(self) -> AlignmentCost:
        return replace(super().cost(), blank=self.blank, from_probabilities=False)
