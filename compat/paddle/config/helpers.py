"""``paddle.trainer_config_helpers``: everything that a v1 config may call."""

import logging
from collections.abc import Callable
from typing import Any, NoReturn

from compat.paddle import layers
from compat.paddle.config import networks, settings
from compat.paddle.layers import evaluators
from compat.paddle.layers.dense import Data
from compat.paddle.python2.runtime import public
from compat.paddle.schema import attributes
from compat.paddle.schema.declaration import Layers, listed, require_layer
from compat.paddle.schema.draft import Draft, LayerOutput, current, depth_first, drafting
from compat.paddle.schema.network import Network, unsupported


def inputs(layers: Layers, *more: LayerOutput) -> None:
    """Set the order of the inputs, in which a provider's samples hold them."""
    current().inputs += [require_layer(layer).name for layer in (*listed(layers), *more)]


def outputs(layers: Layers, *more: LayerOutput) -> None:
    """Name the outputs. Unless `inputs` was called, a depth-first walk from them gives the inputs' order."""
    draft, roots = current(), [require_layer(layer) for layer in (*listed(layers), *more)]
    draft.outputs += [root.full_name for root in roots]
    if not draft.inputs:
        inputs([layer for layer in depth_first(roots, into_steps=True) if isinstance(layer.record, Data)])


def parse_network_config(network_conf: Callable[[], object], config_arg_str: str = "") -> Network:
    """The network that the function ``network_conf`` declares. ``config_arg_str`` is like ``"a=1,b=2"``."""
    values = dict(pair.split("=", 1) for pair in config_arg_str.split(",") if pair)
    with drafting(Draft({**current().values, **values}, current().version)) as draft:
        network_conf()
    return draft.whole_network()


def refusing(*names: str) -> dict[str, Callable[..., NoReturn]]:
    """For each name a function that says that it is not supported."""

    def refuse(name: str) -> Callable[..., NoReturn]:
        def function(*arguments: object, **options: object) -> NoReturn:
            raise unsupported(name)

        return function

    return {name: refuse(name) for name in names}


def _default(field: str) -> Callable[[float], None]:
    return lambda value: current().defaults.update({field: float(value)})


def _ignore(*arguments: object) -> None:
    """A setting with no meaning here."""


_REFUSED_LAYERS = """
    bilinear_interp clip conv_shift convex_comb crop cross_channel_norm detection_output dot_prod eos
    gated_unit gru_step_naive img_conv3d img_pool3d interpolation kmax_seq_score l2_distance linear_comb maxout
    multibox_loss multiplex out_prod pad power prelu print printer priorbox resize roi_pool rotate row_conv
    row_l2_norm scale_shift scale_sub_region seq_reshape seq_slice spp sub_nested_seq sub_seq sum_to_one_norm
    switch_order tensor
"""

LAYERS: dict[str, Any] = layers.FUNCTIONS | refusing(
    *(f"{name}_layer" for name in _REFUSED_LAYERS.split()),
    *("BeamInput", "cross_entropy_over_beam", "factorization_machine", "hsigmoid", "slice_projection"),
)
NETWORKS: dict[str, Any] = public(networks) | refusing(
    "dot_product_attention", "img_conv_bn_pool", "multi_head_attention"
)
ATTRIBUTES: dict[str, Any] = refusing("HookAttr", "HookAttribute") | {
    name: getattr(attributes, name) for name in ("ExtraAttr", "ExtraLayerAttribute", "ParamAttr", "ParameterAttribute")
}
PARSER: dict[str, Any] = {
    "Inputs": lambda *names: current().inputs.extend(names),
    "Outputs": lambda *names: current().outputs.extend(names),
    "get_config_arg": settings.get_config_arg,
    "logger": logging.getLogger("paddle"),
    **{f"default_{field}": _default(field) for field in ("decay_rate", "gradient_clipping_threshold", "momentum")},
    **{f"default_{field}": _default(field) for field in ("initial_mean", "initial_std")},
    **dict.fromkeys(("default_device", "model_type"), _ignore),
    **refusing("Layer", "Parameter", "RecurrentLayerGroupBegin", "Settings", "TestData", "TrainData", "parse_config"),
    **refusing("default_initial_smart", "default_initial_strategy", "default_num_batches_regularization"),
}
"""The names that a config has without importing them."""

HELPERS: dict[str, Any] = {
    **LAYERS,
    **NETWORKS,
    **ATTRIBUTES,
    **evaluators.FUNCTIONS,
    **{f"{name}Activation": kind for name, kind in attributes.ACTIVATIONS.items()},
    **{f"{name}Pooling": kind for name, kind in attributes.POOLINGS.items()},
    **{name: value for name, value in vars(settings).items() if getattr(value, "__module__", "") == settings.__name__},
    **{value.__name__: value for value in (inputs, outputs, parse_network_config, LayerOutput)},
    **{kind.__name__: kind for kind in (attributes.BaseActivation, attributes.BasePoolingType)},
    **refusing("MaxWithMaskPooling", "Settings"),
}
