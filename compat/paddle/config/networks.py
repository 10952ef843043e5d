"""Composite networks. Each only calls layer functions, under the names that Paddle gives the parts."""

from collections.abc import Callable
from typing import Any

from compat.common.errors import ConversionError
from compat.paddle.layers.arithmetic import scaling_layer
from compat.paddle.layers.dense import dropout_layer, fc_layer
from compat.paddle.layers.groups import memory, recurrent_group
from compat.paddle.layers.images import batch_norm_layer, img_conv_layer, img_pool_layer
from compat.paddle.layers.mixed import (
    concat_layer,
    context_projection,
    full_matrix_projection,
    identity_projection,
    mixed_layer,
)
from compat.paddle.layers.recurrent import get_output_layer, gru_step_layer, grumemory, lstm_step_layer, lstmemory
from compat.paddle.layers.sequences import expand_layer, first_seq, last_seq, pooling_layer
from compat.paddle.schema.attributes import (
    ACTIVATIONS,
    Act,
    BiasAttr,
    Extra,
    ExtraAttr,
    Name,
    Param,
    Pooling,
    SumPooling,
)
from compat.paddle.schema.declaration import listed
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import unsupported

__all__ = [
    "bidirectional_gru", "bidirectional_lstm", "gru_group", "gru_unit", "img_conv_group", "lstmemory_group",
    "lstmemory_unit", "sequence_conv_pool", "simple_attention", "simple_gru", "simple_gru2", "simple_img_conv_pool",
    "simple_lstm", "small_vgg", "text_conv_pool", "vgg_16_network",
]  # fmt: skip

_LINEAR, _RELU, _SOFTMAX = (ACTIVATIONS[name]() for name in ("Linear", "Relu", "Softmax"))


def simple_img_conv_pool(
    input: LayerOutput, filter_size: int, num_filters: int, pool_size: int, name: Name = None,
    pool_type: Pooling = None, act: Act = None, groups: int = 1, conv_stride: int = 1, conv_padding: int = 0,
    bias_attr: BiasAttr = None, num_channel: int | None = None, param_attr: Param = None, shared_bias: bool = True,
    conv_layer_attr: Extra = None, pool_stride: int = 1, pool_padding: int = 0, pool_layer_attr: Extra = None,
) -> LayerOutput:  # fmt: skip
    """A convolution and a pooling."""
    name = current().name(name, "conv_pool")
    filters = {"param_attr": param_attr, "bias_attr": bias_attr, "shared_biases": shared_bias}
    options: dict[str, Any] = {"stride": conv_stride, "padding": conv_padding, "layer_attr": conv_layer_attr, **filters}
    x = img_conv_layer(input, filter_size, num_filters, f"{name}_conv", num_channel, act, groups, **options)
    return img_pool_layer(x, pool_size, f"{name}_pool", None, pool_type, pool_stride, pool_padding, pool_layer_attr)


def img_conv_group(
    input: LayerOutput, conv_num_filter: list[int], pool_size: int, num_channels: int | None = None,
    conv_padding: Any = 1, conv_filter_size: Any = 3, conv_act: Any = None, conv_with_batchnorm: Any = False,
    conv_batchnorm_drop_rate: Any = 0, pool_stride: int = 1, pool_type: Pooling = None, param_attr: Param = None,
) -> LayerOutput:  # fmt: skip
    """Convolutions, each with or without batch normalisation, and one pooling. A ``conv_`` option may be a list."""
    count = len(conv_num_filter)
    options = conv_padding, conv_filter_size, conv_act, conv_with_batchnorm, conv_batchnorm_drop_rate
    columns = [listed(option) if isinstance(option, list | tuple) else [option] * count for option in options]
    if any(len(column) < count for column in columns):
        raise ConversionError(f"img_conv_group needs one value, or {count}, for each of its conv_ options")
    x = input
    for filters, padding, size, act, normalised, drop_rate in zip(conv_num_filter, *columns, strict=False):
        channels, conv_act = num_channels if x is input else None, _LINEAR if normalised else act
        x = img_conv_layer(x, size, filters, None, channels, conv_act, padding=padding, param_attr=param_attr)
        if normalised:
            x = batch_norm_layer(x, act, layer_attr=ExtraAttr(drop_rate=drop_rate))
    return img_pool_layer(x, pool_size, pool_type=pool_type, stride=pool_stride)


def small_vgg(input_image: LayerOutput, num_channels: int, num_classes: int) -> LayerOutput:
    """Ten convolutions with batch normalisation and dropout, for small images."""
    x = input_image
    for filters, drop_rates in (64, [0.3, 0]), (128, [0.4, 0]), (256, [0.4, 0.4, 0]), (512, [0.4, 0.4, 0]):
        options: dict[str, Any] = {"conv_with_batchnorm": True, "conv_batchnorm_drop_rate": drop_rates}
        channels = num_channels if x is input_image else None
        x = img_conv_group(x, [filters] * len(drop_rates), 2, channels, pool_stride=2, **options)
    x = dropout_layer(img_pool_layer(x, 2, stride=2), 0.5)
    x = batch_norm_layer(fc_layer(x, 512, _LINEAR, layer_attr=ExtraAttr(drop_rate=0.5)))
    return fc_layer(x, num_classes, _SOFTMAX)


def vgg_16_network(input_image: LayerOutput, num_channels: int, num_classes: int = 1000) -> LayerOutput:
    """VGG-16."""
    x = input_image
    for filters in [64] * 2, [128] * 2, [256] * 3, [512] * 3, [512] * 3:
        x = img_conv_group(x, filters, 2, num_channels if x is input_image else None, pool_stride=2)
    for _ in range(2):
        x = fc_layer(x, 4096, _RELU, layer_attr=ExtraAttr(drop_rate=0.5))
    return fc_layer(x, num_classes, _SOFTMAX)


def sequence_conv_pool(
    input: LayerOutput, context_len: int, hidden_size: int, name: Name = None, context_start: int | None = None,
    pool_type: Pooling = None, context_proj_layer_name: Name = None, context_proj_param_attr: BiasAttr = False,
    fc_layer_name: Name = None, fc_param_attr: Param = None, fc_bias_attr: BiasAttr = None, fc_act: Act = None,
    pool_bias_attr: BiasAttr = None, fc_attr: Extra = None, context_attr: Extra = None, pool_attr: Extra = None,
) -> LayerOutput:  # fmt: skip
    """A convolution over time, by default with tanh, and then the maximum over time."""
    name = current().name(name, "sequence_conv_pooling")
    term = context_projection(input, context_len, context_start, context_proj_param_attr)
    x = mixed_layer(0, term, context_proj_layer_name or f"{name}_conv_proj", layer_attr=context_attr)
    y = fc_layer(x, hidden_size, fc_act, fc_layer_name or f"{name}_conv_fc", fc_param_attr, fc_bias_attr, fc_attr)
    return pooling_layer(y, pool_type, name, pool_bias_attr, layer_attr=pool_attr)


text_conv_pool = sequence_conv_pool


def _transform(x: LayerOutput, size: int, name: str, attr: Param, bias: BiasAttr = None, extra: Extra = None) -> Any:
    return mixed_layer(size, full_matrix_projection(x, param_attr=attr), name, None, bias, extra)


def simple_lstm(
    input: LayerOutput, size: int, name: Name = None, reverse: bool = False, mat_param_attr: Param = None,
    bias_param_attr: BiasAttr = None, inner_param_attr: Param = None, act: Act = None, gate_act: Act = None,
    state_act: Act = None, mixed_layer_attr: Extra = None, lstm_cell_attr: Extra = None,
) -> LayerOutput:  # fmt: skip
    """A projection to ``4 * size`` and an ``lstmemory``."""
    name = current().name(name, "lstm")
    x = _transform(input, 4 * size, f"lstm_transform_{name}", mat_param_attr, None, mixed_layer_attr)
    return lstmemory(
        x, name, size, reverse, act, gate_act, state_act, bias_param_attr, inner_param_attr, lstm_cell_attr
    )


def lstmemory_unit(
    input: LayerOutput, out_memory: LayerOutput | None = None, name: Name = None, size: int | None = None,
    param_attr: Param = None, act: Act = None, gate_act: Act = None, state_act: Act = None,
    input_proj_bias_attr: BiasAttr = None, input_proj_layer_attr: Extra = None, lstm_bias_attr: BiasAttr = None,
    lstm_layer_attr: Extra = None, *, mixed_bias_attr: BiasAttr = None, mixed_layer_attr: Extra = None,
    get_output_layer_attr: Extra = None,
) -> LayerOutput:  # fmt: skip
    """One LSTM step with its memories, for a step function. The last three options are release 0.10's."""
    name, size = current().name(name, "lstm_unit"), size or input.size // 4
    if any(old is not None for old in (mixed_bias_attr, mixed_layer_attr, get_output_layer_attr)):
        current().predates_latest()
    h, c = out_memory or memory(name, size), memory(f"{name}_state", size)
    terms = [identity_projection(input), full_matrix_projection(h, param_attr=param_attr)]
    bias, extra = input_proj_bias_attr or mixed_bias_attr, input_proj_layer_attr or mixed_layer_attr
    z = mixed_layer(4 * size, terms, f"{name}_input_recurrent", None, bias, extra)
    y = lstm_step_layer(z, c, size, act, name, gate_act, state_act, lstm_bias_attr, lstm_layer_attr)
    get_output_layer(y, "state", f"{name}_state", get_output_layer_attr)
    return y


def lstmemory_group(
    input: LayerOutput, size: int | None = None, name: Name = None, out_memory: LayerOutput | None = None,
    reverse: bool = False, **unit: Any,
) -> Any:  # fmt: skip
    """`lstmemory_unit`, whose options it takes, over a sequence."""
    name = current().name(name, "lstm_group")
    return recurrent_group(
        lambda x: lstmemory_unit(x, out_memory, name, size, **unit), input, reverse, f"{name}_recurrent_group"
    )


def gru_unit(
    input: LayerOutput, memory_boot: LayerOutput | None = None, size: int | None = None, name: Name = None,
    gru_bias_attr: BiasAttr = None, gru_param_attr: Param = None, act: Act = None, gate_act: Act = None,
    gru_layer_attr: Extra = None, naive: bool = False,
) -> LayerOutput:  # fmt: skip
    """One GRU step with its memory, for a step function."""
    if naive:
        raise unsupported("gru_step_naive_layer (naive=True)")
    name, size = current().name(name, "gru_unit"), size or input.size // 3
    h = memory(name, size, boot_layer=memory_boot)
    return gru_step_layer(input, h, size, act, name, gate_act, gru_bias_attr, gru_param_attr, gru_layer_attr)


def gru_group(
    input: LayerOutput, memory_boot: LayerOutput | None = None, size: int | None = None, name: Name = None,
    reverse: bool = False, **unit: Any,
) -> Any:  # fmt: skip
    """`gru_unit`, whose options it takes, over a sequence."""
    name = current().name(name, "gru_group")
    return recurrent_group(
        lambda x: gru_unit(x, memory_boot, size, name, **unit), input, reverse, f"{name}_recurrent_group"
    )


def simple_gru(
    input: LayerOutput, size: int, name: Name = None, reverse: bool = False, mixed_param_attr: Param = None,
    mixed_bias_param_attr: BiasAttr = None, mixed_layer_attr: Extra = None, **unit: Any,
) -> Any:  # fmt: skip
    """A projection to ``3 * size`` and a `gru_group`, whose options it takes."""
    name = current().name(name, "simple_gru")
    x = _transform(input, 3 * size, f"{name}_transform", mixed_param_attr, mixed_bias_param_attr, mixed_layer_attr)
    return gru_group(x, None, size, name, reverse, **unit)


def simple_gru2(
    input: LayerOutput, size: int, name: Name = None, reverse: bool = False, mixed_param_attr: Param = None,
    mixed_bias_attr: BiasAttr = None, gru_param_attr: Param = None, gru_bias_attr: BiasAttr = None, act: Act = None,
    gate_act: Act = None, mixed_layer_attr: Extra = None, gru_cell_attr: Extra = None,
) -> LayerOutput:  # fmt: skip
    """A projection to ``3 * size`` and a ``grumemory``."""
    name = current().name(name, "simple_gru2")
    x = _transform(input, 3 * size, f"{name}_transform", mixed_param_attr, mixed_bias_attr, mixed_layer_attr)
    return grumemory(x, size, name, reverse, act, gate_act, gru_bias_attr, gru_param_attr, gru_cell_attr)


def _bidirectional(prefix: str, one_way: Callable[..., LayerOutput]) -> Callable[..., LayerOutput]:
    def both_ways(
        input: LayerOutput, size: int, name: Name = None, return_seq: bool = False, *, last_seq_attr: Extra = None,
        first_seq_attr: Extra = None, concat_attr: Extra = None, concat_act: Act = None, **options: Any,
    ) -> LayerOutput:  # fmt: skip
        """Both directions side by side: whole, or only their final rows. ``fwd_`` and ``bwd_`` options go to each."""
        name, sides = current().name(name, prefix), {"fwd_": dict[str, Any](), "bwd_": {}}
        for key, value in options.items():
            if key[:4] not in sides:
                raise TypeError(f"{prefix}() got an unexpected keyword argument {key!r}")
            sides[key[:4]][key[4:]] = value
        forward = one_way(input, size, f"{name}_fw", False, **sides["fwd_"])
        backward = one_way(input, size, f"{name}_bw", True, **sides["bwd_"])
        if not return_seq:
            forward = last_seq(forward, f"{name}_fw_last", layer_attr=last_seq_attr)
            backward = first_seq(backward, f"{name}_bw_last", layer_attr=first_seq_attr)
        return concat_layer([forward, backward], concat_act, name, concat_attr)

    return both_ways


bidirectional_lstm = _bidirectional("bidirectional_lstm", simple_lstm)
bidirectional_gru = _bidirectional("bidirectional_gru", simple_gru2)


def simple_attention(
    encoded_sequence: LayerOutput, encoded_proj: LayerOutput, decoder_state: LayerOutput,
    transform_param_attr: Param = None, softmax_param_attr: Param = None, weight_act: Act = None, name: Name = None,
) -> LayerOutput:  # fmt: skip
    """The rows of ``encoded_sequence``, weighed by the softmax over time of ``tanh(state @ w + encoded_proj) @ v``."""
    name, size = current().name(name, "simple_attention"), encoded_proj.size
    query = _transform(decoder_state, size, f"{name}_transform", transform_param_attr)
    terms = [identity_projection(x) for x in (expand_layer(query, encoded_sequence, f"{name}_expand"), encoded_proj)]
    combined = mixed_layer(size, terms, f"{name}_combine", weight_act or ACTIVATIONS["Tanh"]())
    weights = fc_layer(combined, 1, ACTIVATIONS["SequenceSoftmax"](), f"{name}_softmax", softmax_param_attr, False)
    return pooling_layer(scaling_layer(encoded_sequence, weights, f"{name}_scaling"), SumPooling(), f"{name}_pooling")
