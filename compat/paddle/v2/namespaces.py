"""The modules of ``paddle.v2`` that only give a v1 config's names their shorter spelling."""

from typing import Any

from compat.paddle.config import helpers
from compat.paddle.layers import evaluators
from compat.paddle.layers.dense import data_layer
from compat.paddle.python2.runtime import namespace
from compat.paddle.schema import attributes
from compat.paddle.schema.data_types import InputType
from compat.paddle.schema.draft import LayerOutput
from compat.paddle.schema.network import Network
from compat.paddle.v2.topology import Topology

_RENAMED = {
    "maxid_layer": "max_id",
    "cross_entropy": "cross_entropy_cost",
    "cross_entropy_with_selfnorm": "cross_entropy_with_selfnorm_cost",
    "multi_binary_label_cross_entropy": "multi_binary_label_cross_entropy_cost",
}


def data(name: str, type: InputType, **options: Any) -> LayerOutput:
    """An input of the given ``data_type``. An image may have a ``height`` and a ``width``."""
    if not isinstance(type, InputType):
        raise TypeError(f"the type of data layer {name!r} must come from paddle.data_type, not be {type!r}")
    output = data_layer(name, type.dim, **options)
    output.data_type = type
    return output


def parse_network(output_layers: Any, extra_layers: Any = None) -> Network:
    """The layers and the parameters that some outputs depend on."""
    return Topology(output_layers, extra_layers).proto()


layer = namespace(
    "paddle.v2.layer",
    {_RENAMED.get(name, name.removesuffix("_layer")): function for name, function in helpers.LAYERS.items()},
    {f"{name}V2": helpers.LAYERS[name] for name in ("GeneratedInput", "StaticInput")},
    {"data": data, "parse_network": parse_network},
)
networks = namespace("paddle.v2.networks", helpers.NETWORKS)
activation = namespace("paddle.v2.activation", attributes.ACTIVATIONS, {"Base": attributes.BaseActivation})
pooling = namespace("paddle.v2.pooling", attributes.POOLINGS, helpers.refusing("MaxWithMask"))
attr = namespace(
    "paddle.v2.attr",
    helpers.ATTRIBUTES,
    {"Param": attributes.ParamAttr, "Extra": attributes.ExtraAttr, "Hook": helpers.ATTRIBUTES["HookAttr"]},
)
evaluator = namespace(
    "paddle.v2.evaluator",
    {name.removesuffix("_evaluator"): function for name, function in evaluators.FUNCTIONS.items()},
)
op = namespace("paddle.v2.op", vars(helpers.LAYERS["layer_math"]))
