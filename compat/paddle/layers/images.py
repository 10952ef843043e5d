"""Convolution, pooling and normalisation. Paddle's rows are images in C, H, W order; between these layers, H, W, C."""

import math
from dataclasses import dataclass, replace
from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from compat.common.errors import ConversionError, warn
from compat.paddle.parts.graph_draft import Builder, Image, Value
from compat.paddle.parts.stages import Weighted
from compat.paddle.schema.attributes import (
    Act,
    AvgPooling,
    BiasAttr,
    Extra,
    MaxPooling,
    Name,
    Param,
    ParamAttr,
    Pooling,
)
from compat.paddle.schema.declaration import Declaration, listed, require_layer, whole
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Record, unsupported
from functional import Carry, Context, Forward, Inputs, Layer, Params, Spec
from functional.layers import BatchNorm, Conv, Pad, Pool

__all__ = ["batch_norm_layer", "img_cmrnorm_layer", "img_conv_layer", "img_pool_layer"]

Pair = int | tuple[int, int] | list[int]


@dataclass(frozen=True, kw_only=True)
class _OnImages(Record):
    """``img_size`` is the input's width, as every size without ``_y`` is along x."""

    channels: int
    img_size: int
    img_size_y: int | None = None

    @property
    def input_shape(self) -> Image:
        return self.img_size_y or self.img_size, self.img_size, self.channels


def geometry(x: LayerOutput, channels: int | None) -> dict[str, Any]:
    """The fields that say how the rows of ``x`` are read as images. Without an extent they are as square as can be."""
    if not (channels := channels or require_layer(x).num_filters):
        raise ConversionError(f"num_channels is needed, since {x.name!r} is not known to hold images")
    cells = require_layer(x).size // (channels := whole(channels, "num_channels"))
    width = x.extent[1] if x.extent else max(math.isqrt(cells), 1)
    height = x.extent[0] if x.extent else cells // width
    if height * width * channels != x.size:
        raise ConversionError(f"{x!r} is no image of {channels} channels, height {height} and width {width}")
    return {"channels": channels, "img_size": width, "img_size_y": height}


def _along_axes(field: str, x: Pair, y: int | None, least: int = 1) -> dict[str, int]:
    """Paddle's pairs are ``(x, y)``."""
    sizes = listed(x)
    return {field: whole(sizes[0], field, least), f"{field}_y": whole(sizes[-1] if y is None else y, field, least)}


def _declare_image(layer: Declaration, kind: type[Record], shape: Image, *act: Any, **own: Any) -> LayerOutput:
    if min(shape) < 1:
        raise ConversionError(f"the window of layer {layer.name!r} is larger than its padded input")
    layer.output.extent, layer.output.num_filters = shape[:2], shape[2]
    return layer.declare(kind, math.prod(shape), *act, **own)


def filter_attr(attr: Param, filter_size: int, channels: int) -> ParamAttr:
    """``attr`` with the default deviation of a filter. As in Paddle, a reused attribute keeps the first one."""
    attr = attr or ParamAttr()
    if attr.scales_with_size:
        attr.fields |= {"initial_mean": 0.0, "initial_std": math.sqrt(2 / (filter_size**2 * channels))}
    return attr


def img_conv_layer(
    input: LayerOutput,
    filter_size: Pair,
    num_filters: int,
    name: Name = None,
    num_channels: int | None = None,
    act: Act = None,
    groups: int = 1,
    stride: Pair = 1,
    padding: Pair = 0,
    dilation: Pair = 1,
    bias_attr: BiasAttr = None,
    param_attr: Param = None,
    shared_biases: bool = True,
    layer_attr: Extra = None,
    filter_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    dilation_y: int | None = None,
    trans: bool = False,
    layer_type: Name = None,
) -> LayerOutput:
    """Cross-correlation with ``num_filters`` filters. The default is ReLU."""
    if trans or layer_type in ("exconvt", "cudnn_convt"):
        raise unsupported("img_conv_layer(trans=True)")
    own: dict[str, Any] = geometry(input, num_channels) | _along_axes("filter_size", filter_size, filter_size_y)
    own |= _along_axes("stride", stride, stride_y) | _along_axes("dilation", dilation, dilation_y)
    own |= _along_axes("padding", padding, padding_y, 0)
    own |= {"num_filters": whole(num_filters, "num_filters"), "groups": whole(groups, "groups")}
    plan = Convolution(name="", shared_biases=bool(shared_biases), **own)
    layer = Declaration(name, "conv", layer_attr)
    layer.weigh(input, filter_attr(param_attr, plan.filter_size, plan.channels), size=math.prod(plan.filter_shape))
    layer.bias(bias_attr, plan.num_filters if shared_biases else max(math.prod(plan.output_shape), 1), column=True)
    return _declare_image(layer, Convolution, plan.output_shape, act, "relu", shared_biases=plan.shared_biases, **own)


@dataclass(frozen=True, kw_only=True)
class Convolution(_OnImages, types=["exconv", "cudnn_conv", "mkldnn_conv"]):
    """The weights are stored as ``[filters, channels / groups, y, x]``."""

    num_filters: int
    filter_size: int
    filter_size_y: int
    stride: int
    stride_y: int
    padding: int
    padding_y: int
    dilation: int = 1
    dilation_y: int = 1
    groups: int = 1
    shared_biases: bool = False

    @property
    def layer(self) -> Conv:
        if self.groups < 1 or self.channels % self.groups or self.num_filters % self.groups:
            raise ConversionError(
                f"{self.groups} groups do not divide {self.channels} channels and {self.num_filters} filters"
            )
        return Conv(
            self.num_filters,
            (self.filter_size_y, self.filter_size),
            stride=(self.stride_y, self.stride),
            dilation=(self.dilation_y, self.dilation),
            padding=((self.padding_y,) * 2, (self.padding,) * 2),
            groups=self.groups,
            use_bias=self.shared_biases and bool(self.bias_parameter_name),
        )

    @property
    def filter_shape(self) -> tuple[int, ...]:
        return self.num_filters, self.channels // self.layer.groups, *self.layer.kernel

    @property
    def output_shape(self) -> Image:
        layer = self.layer
        axes = zip(self.input_shape, (self.padding_y, self.padding), layer.extents, layer.strides, strict=False)
        height, width = ((size + 2 * padding - extent) // stride + 1 for size, padding, extent, stride in axes)
        return height, width, self.num_filters

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        if len(inputs) > 1:
            raise unsupported("a convolution of several inputs")
        filters = builder.use(self.inputs[0].input_parameter_name, *self.filter_shape, order=(2, 3, 1, 0))
        bias = builder.bias(self, self.num_filters) if self.shared_biases else {}
        node = builder.add(self.layer, builder.image(inputs[0], self.input_shape), w=filters, **bias)
        y = Value(node, math.prod(self.output_shape), image=self.output_shape)
        return builder.finish(self, y, bias=not self.shared_biases)


def img_pool_layer(
    input: LayerOutput,
    pool_size: int,
    name: Name = None,
    num_channels: int | None = None,
    pool_type: Pooling = None,
    stride: int = 1,
    padding: int = 0,
    layer_attr: Extra = None,
    pool_size_y: int | None = None,
    stride_y: int | None = None,
    padding_y: int | None = None,
    ceil_mode: bool = True,
    exclude_mode: bool | None = None,
) -> LayerOutput:
    """The maximum or mean of each window. The stride is 1 by default, and the output's size is rounded up."""
    if not isinstance(pool_type, MaxPooling | None) and type(pool_type) is not AvgPooling:
        raise ConversionError(f"images take MaxPooling() or AvgPooling(), not {pool_type!r}")
    own = geometry(input, num_channels) | _along_axes("stride", stride, stride_y)
    own |= _along_axes("padding", padding, padding_y, 0)
    own |= {"size_x": whole(pool_size, "pool_size"), "size_y": whole(pool_size_y or pool_size, "pool_size_y")}

    def windows(window: int, axis: str) -> int:
        room, step = own[f"img_size{axis}"] + 2 * own[f"padding{axis}"] - window, own[f"stride{axis}"]
        return int(1 + (-(-room // step) if ceil_mode else room // step))

    height, width = windows(own["size_y"], "_y"), windows(own["size_x"], "")
    own |= {"output_y": height, "output_x": width, "exclude_mode": exclude_mode}
    own |= {"pool_type": "avg-projection" if isinstance(pool_type, AvgPooling) else "max-projection"}
    layer = Declaration(name, "pool", layer_attr).read(input)
    return _declare_image(layer, ImagePooling, (height, width, own["channels"]), **own)


@dataclass(frozen=True)
class ZeroBorder(Layer):
    """``[batch, h, w, n] -> [batch, h + 2 * rows, w + 2 * columns, n]``."""

    rows: int
    columns: int

    keeps_examples_apart = True

    def apply(self, params: Params, x: Array) -> Array:
        return jnp.pad(x, ((0, 0), (self.rows,) * 2, (self.columns,) * 2, (0, 0)))


@dataclass(frozen=True, kw_only=True)
class ImagePooling(_OnImages, types=["pool", "mkldnn_pool"]):
    """Without ``exclude_mode``, the release decides whether padding counts in a mean."""

    pool_type: str
    size_x: int
    stride: int
    output_x: int
    padding: int = 0
    size_y: int | None = None
    stride_y: int | None = None
    output_y: int | None = None
    padding_y: int | None = None
    exclude_mode: bool | None = None

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        if self.pool_type.removeprefix("cudnn-") not in ("max-projection", "avg-projection", "max-pool", "avg-pool"):
            raise unsupported(f"the pooling {self.pool_type!r}")
        mean, node = "avg" in self.pool_type, builder.image(inputs[0], self.input_shape)
        kernel, strides = (self.size_y or self.size_x, self.size_x), (self.stride_y or self.stride, self.stride)
        counts, sizes = (self.output_y or self.output_x, self.output_x), self.input_shape[:2]
        border = (self.padding if self.padding_y is None else self.padding_y, self.padding)
        if mean and any(border) and self.exclude_mode is None and self._counts_padding(builder):
            node = builder.add(ZeroBorder(*border), node)
            sizes, border = (sizes[0] + 2 * border[0], sizes[1] + 2 * border[1]), (0, 0)
        padding = tuple(
            (before, max(0, (count - 1) * stride + window - size - before))
            for size, before, count, stride, window in zip(sizes, border, counts, strides, kernel, strict=True)
        )
        if mean and self.exclude_mode is False:  # what overhangs the border counts too
            node, padding = builder.add(Pad(padding), node), ((0, 0), (0, 0))
        node = builder.add(Pool(kernel, "mean" if mean else "max", stride=strides, padding=padding), node)
        shape = (*counts, self.channels)
        return builder.finish(self, Value(node, math.prod(shape), image=shape))

    def _counts_padding(self, builder: Builder) -> bool:
        counts = builder.release.mean_counts_padding
        warn(
            f"layer {self.name!r}: padding is {'counted in' if counts else 'left out of'} the mean. Paddle counted it"
            " up to release 0.10 and left it out from 0.11: `version=` chooses the release"
        )
        return counts


def img_cmrnorm_layer(
    input: LayerOutput,
    size: int,
    scale: float = 0.0128,
    power: float = 0.75,
    name: Name = None,
    num_channels: int | None = None,
    layer_attr: Extra = None,
) -> LayerOutput:
    """``x * (1 + scale / size * sum(x ** 2)) ** -power``, with the sum over ``size`` neighbouring channels."""
    own = geometry(input, num_channels)
    layer = Declaration(name, "crmnorm", layer_attr).read(input)  # the misspelling is Paddle's
    shape = own["img_size_y"], own["img_size"], own["channels"]
    return _declare_image(layer, ResponseNorm, shape, norm_size=whole(size), scale=scale / size, pow=power, **own)


@dataclass(frozen=True)
class CrossChannelNorm(Layer):
    """``x * (1 + scale * sum(x ** 2)) ** -power`` over ``size`` channels of ``[batch, h, w, channels]``."""

    size: int
    scale: float
    power: float

    keeps_examples_apart = True

    def apply(self, params: Params, x: Array) -> Array:
        padding = ((0, 0),) * 3 + (((self.size - 1) // 2, self.size // 2),)
        squares: Array = lax.reduce_window(x * x, 0.0, lax.add, (1, 1, 1, self.size), (1,) * 4, padding)
        return x * (1 + self.scale * squares) ** -self.power


@dataclass(frozen=True, kw_only=True)
class ResponseNorm(_OnImages, types=["norm"]):
    """``scale`` is already divided by the window's size."""

    norm_size: int
    scale: float
    pow: float
    norm_type: str = "cmrnorm-projection"

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        if self.norm_type != "cmrnorm-projection" or self.norm_size < 1:
            raise unsupported(f"the normalisation {self.norm_type!r} over {self.norm_size} channels")
        layer = CrossChannelNorm(self.norm_size, self.scale, self.pow)
        node = builder.add(layer, builder.image(inputs[0], self.input_shape))
        return builder.finish(self, Value(node, inputs[0].size, image=self.input_shape))


def batch_norm_layer(
    input: LayerOutput,
    act: Act = None,
    name: Name = None,
    img3D: bool = False,
    num_channels: int | None = None,
    bias_attr: BiasAttr = None,
    param_attr: Param = None,
    layer_attr: Extra = None,
    batch_norm_type: Name = None,
    epsilon: float = 1e-5,
    moving_average_fraction: float = 0.9,
    use_global_stats: bool | None = None,
    mean_var_names: list[str] | None = None,
) -> LayerOutput:
    """Normalises each channel, or each column of a layer that is no image. The default is ReLU."""
    if img3D:
        current().refuse("batch_norm_layer(img3D=True)")
    channels = whole(num_channels or require_layer(input).num_filters or input.size, "num_channels")
    own = {"channels": channels, "img_size": 1} if channels == input.size else geometry(input, channels)
    layer = Declaration(name, "batch_norm", layer_attr)
    layer.weigh(input, param_attr or ParamAttr(initial_mean=1, initial_std=0), size=channels)
    for statistic in mean_var_names or ["", ""]:
        layer.weigh(input, ParamAttr(statistic, is_static=True, initial_mean=0, initial_std=0), 1, channels)
    layer.output.extent, layer.output.num_filters = input.extent, channels
    own |= {"epsilon": epsilon, "moving_average_fraction": moving_average_fraction}
    layer.bias(bias_attr, channels)
    return layer.declare(
        BatchNormalization, input.size, act, "relu", use_global_stats=use_global_stats is not False, **own
    )


@dataclass(frozen=True)
class ZeroStartBatchNorm(Weighted, BatchNorm):  # type: ignore[misc]
    """`BatchNorm` whose running variance starts at 0 and whose offset is optional.

    Without ``use_running``, inference too normalises by the batch's own statistics.
    """

    use_running: bool = True

    def init_statistics(self, *inputs: Spec) -> Params:
        return self.store(*jnp.zeros((2, inputs[0].features)))

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        params = {"offset": jnp.zeros_like(params["scale"])} | params
        if context.training or self.use_running:
            return super().forward(params, statistics, carry, inputs, context)
        return super().forward(params, statistics, carry, inputs, replace(context, training=True))[0], statistics, carry


@dataclass(frozen=True, kw_only=True)
class BatchNormalization(_OnImages, types=["batch_norm", "cudnn_batch_norm", "mkldnn_batch_norm"]):
    """The input is listed three times: with the scale, the running mean and the running variance."""

    epsilon: float = 1e-5
    moving_average_fraction: float = 0.9
    use_global_stats: bool = True

    arity = 3

    def lower(self, builder: Builder, *inputs: Value) -> Value:
        x, channels = inputs[0], self.channels
        scale, mean, var = (link.input_parameter_name for link in self.inputs[:3])
        uses = {
            "scale": builder.use(scale, channels),
            "mean": builder.use(mean, channels, statistic=True),
            "var": builder.use(var, channels, statistic=True),
        }
        uses |= builder.bias(self, channels, "offset")
        layer = ZeroStartBatchNorm(self.moving_average_fraction, self.epsilon, use_running=self.use_global_stats)
        image = None if channels == x.size else self.input_shape
        node = builder.add(layer, builder.image(x, image) if image else builder.rows(x), **uses)
        return builder.finish(self, Value(node, x.size, x.sequence, image=image), bias=False)
