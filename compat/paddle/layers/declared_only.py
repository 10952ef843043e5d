"""Layers that cannot be run, but whose sizes and parameters are known, so that `parse_config` can list them."""

import math
from collections.abc import Callable
from typing import Any

from compat.paddle.layers.images import filter_attr, geometry
from compat.paddle.layers.mixed import Term
from compat.paddle.schema.attributes import BiasAttr, Name, Param
from compat.paddle.schema.declaration import Declaration, listed
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Unsupported

__all__ = [
    "conv_operator", "conv_projection", "cross_entropy_with_selfnorm", "lambda_cost", "nce_layer", "sampling_id_layer",
    "selective_fc_layer", "trans_layer",
]  # fmt: skip


def _refused(function: str, name: Name) -> Declaration:
    current().refuse(function)
    return Declaration(name, function)


def _plain(function: str, size: int = 0) -> Callable[..., LayerOutput]:
    """A function for a layer with no parameters, of ``size`` or else as wide as its input."""

    def declare(input: LayerOutput, *more: object, name: Name = None, **options: object) -> LayerOutput:
        others = (other for other in (*more, *options.values()) if isinstance(other, LayerOutput))
        return _refused(function, name).read(input, *others).declare(Unsupported, size or input.size, type=function)

    return declare


trans_layer, sampling_id_layer = _plain("trans_layer"), _plain("sampling_id_layer")
lambda_cost, cross_entropy_with_selfnorm = _plain("lambda_cost", 1), _plain("cross_entropy_with_selfnorm", 1)


def selective_fc_layer(
    input: object, size: int, *, name: Name = None, param_attr: Param = None, bias_attr: BiasAttr = None, **_: object
) -> LayerOutput:
    """Its matrices are ``[size, x.size]``."""
    layer = _refused("selective_fc_layer", name)
    for x in listed(input):
        layer.weigh(x, param_attr, size, x.size)
    return layer.bias(bias_attr, size).declare(Unsupported, size, type="selective_fc")


def nce_layer(
    input: object,
    label: LayerOutput,
    num_classes: int | None = None,
    *,
    name: Name = None,
    param_attr: Param = None,
    bias_attr: BiasAttr = None,
    **_: object,
) -> LayerOutput:
    """Its matrices are ``[num_classes, x.size]``."""
    layer, classes = _refused("nce_layer", name), num_classes or label.size
    for x in listed(input):
        layer.weigh(x, param_attr, classes, x.size)
    return layer.read(label).bias(bias_attr, classes).declare(Unsupported, 1, type="nce")


def _convolved(x: LayerOutput, window: int, filters: int, options: dict[str, Any]) -> tuple[int, int]:
    """The size of a convolution's output, and its input's channels."""
    image, stride, padding = (
        geometry(x, options.get("num_channels")),
        options.get("stride", 1),
        options.get("padding", 0),
    )
    sides = (
        (n - 1) * stride + window - 2 * padding if options.get("trans") else (n + 2 * padding - window) // stride + 1
        for n in (image["img_size"], image["img_size_y"])
    )
    return filters * math.prod(sides), image["channels"]


def conv_operator(img: LayerOutput, filter: LayerOutput, filter_size: int, num_filters: int, **options: object) -> Term:
    """Its filters are an input."""
    current().refuse("conv_operator")
    return Term("conv", img, _convolved(img, filter_size, num_filters, options)[0], second=filter)


def conv_projection(input: LayerOutput, filter_size: int, num_filters: int, **options: Any) -> Term:
    """Its filters have no declared shape."""
    current().refuse("conv_projection")
    size, channels = _convolved(input, filter_size, num_filters, options)
    values = filter_size**2 * channels * num_filters // options.get("groups", 1)
    attr = filter_attr(options.get("param_attr"), filter_size, channels)
    return Term("conv", input, size, attr, lambda size: (), values)
