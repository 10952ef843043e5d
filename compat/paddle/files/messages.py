"""The binary form of Paddle's descriptions: the numbers and types of the fields that we read."""

from functools import cache
from typing import Any

from compat.common.errors import ConversionError

Message = dict[str, list[Any]]
"""Each field's values, which are messages, strings, numbers or booleans."""

# By message and by type, each field with its number. A star marks a type that repeats.
_FIELDS = {
    "Trainer": {"Model": "model_config=1"},
    "Model": {
        "*Layer": "layers=2",
        "*Parameter": "parameters=3",
        "*string": "input_layer_names=4 output_layer_names=5",
        "*Group": "sub_models=8",
    },
    "Layer": {
        "string": "name=1 type=2 active_type=4 bias_parameter_name=6 active_gate_type=14 active_state_type=15"
        " average_strategy=27 trans_type=41 user_arg=49",
        "int64": "size=3 num_filters=7 eos_id=38 beam_size=39 blank=52 seq_pool_stride=53",
        "bool": "shared_biases=8 reversed=13 output_max_index=19 norm_by_times=25 select_first=40 use_global_stats=46",
        "double": "drop_rate=10 coeff=26 error_clipping_threshold=28 slope=32 intercept=33 cos_scale=34"
        " moving_average_fraction=47 delta=57 epsilon=60",
        "*Link": "inputs=5",
        "*Operator": "operator_confs=29",
    },
    "Link": {
        "string": "input_layer_name=1 input_parameter_name=2 input_layer_argument=9",
        "Convolution": "conv_conf=3",
        "Pooling": "pool_conf=4",
        "Norm": "norm_conf=5",
        "Projection": "proj_conf=6",
        "Blocks": "block_expand_conf=7",
        "Image": "image_conf=8",
    },
    "Convolution": {
        "int64": "filter_size=1 channels=2 stride=3 padding=4 groups=5 img_size=8 filter_size_y=10 padding_y=11"
        " stride_y=12 img_size_y=14 dilation=15 dilation_y=16"
    },
    "Pooling": {
        "string": "pool_type=1",
        "int64": "channels=2 size_x=3 stride=5 output_x=6 img_size=7 padding=8 size_y=9 stride_y=10 output_y=11"
        " img_size_y=12 padding_y=13",
        "bool": "exclude_mode=19",
    },
    "Norm": {"string": "norm_type=1", "int64": "channels=2 size=3 img_size=7 img_size_y=10", "double": "scale=4 pow=5"},
    "Projection": {"string": "type=1", "int64": "output_size=4 context_start=5 context_length=6 offset=11"},
    "Blocks": {
        "int64": "channels=1 stride_x=2 stride_y=3 padding_x=4 padding_y=5 block_x=6 block_y=7 img_size_x=10"
        " img_size_y=11"
    },
    "Image": {"int64": "channels=2 img_size=8 img_size_y=9"},
    "Operator": {"string": "type=1", "*int64": "input_indices=2", "double": "dotmul_scale=5"},
    "Group": {
        "string": "name=1",
        "*string": "layer_names=2",
        "bool": "reversed=7",
        "*Memory": "memories=8",
        "*GroupLink": "in_links=9 out_links=10",
        "Generator": "generator=11",
    },
    "Memory": {
        "string": "layer_name=1 link_name=2 boot_layer_name=3 boot_bias_parameter_name=4 boot_bias_active_type=5",
        "bool": "is_sequence=6",
        "int64": "boot_with_const_id=7",
    },
    "GroupLink": {"string": "layer_name=1 link_name=2"},
    "Generator": {
        "int64": "max_num_frames=1 num_results_per_sample=3 beam_size=4",
        "string": "eos_layer_name=2",
        "bool": "log_prob=5",
    },
    "Parameter": {
        "string": "name=1",
        "int64": "size=2 initial_strategy=11",
        "double": "learning_rate=3 momentum=4 initial_mean=5 initial_std=6 decay_rate=7 decay_rate_l1=8"
        " gradient_clipping_threshold=17",
        "*int64": "dims=9",
        "bool": "is_static=18 sparse_update=22",
        "*bytes": "update_hooks=20",
    },
}


def parse_binary(kind: str, data: bytes) -> Message:
    """The message ``kind`` that ``data`` holds."""
    from google.protobuf.message import DecodeError

    try:
        return _as_dict(message_type(kind).FromString(data))
    except (DecodeError, UnicodeDecodeError) as error:
        raise ConversionError("its declaration is damaged") from error


def _as_dict(message: Any) -> Message:
    found = {}
    for field, value in message.ListFields():
        values = value if hasattr(value, "extend") else [value]
        found[field.name] = [_as_dict(each) if field.message_type else each for each in values]
    return found


def message_type(kind: str) -> Any:
    """The protocol buffer class of the message ``kind``."""
    return _classes()[kind]


@cache
def _classes() -> dict[str, Any]:
    from google.protobuf import descriptor_pb2, message_factory

    file, spec = descriptor_pb2.FileDescriptorProto(name="paddle.proto"), descriptor_pb2.FieldDescriptorProto
    for name, groups in _FIELDS.items():
        message = file.message_type.add(name=name)
        for marked, fields in groups.items():
            kind, label = marked.lstrip("*"), spec.LABEL_REPEATED if "*" in marked else spec.LABEL_OPTIONAL
            typed = {"type_name": kind} if kind in _FIELDS else {"type": f"TYPE_{kind.upper()}"}
            for field, number in (entry.split("=") for entry in fields.split()):
                message.field.add(name=field, number=int(number), label=label, **typed)
    return dict(message_factory.GetMessages([file]))
