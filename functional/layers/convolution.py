"""Convolution over one, two or three axes."""

from dataclasses import KW_ONLY, dataclass

from jax import Array, lax

from functional.activations import Activation, Identity
from functional.layer import Key, Params
from functional.layers.dense import Affine
from functional.layers.windows import Sizes, Windowed
from functional.signals import Spec


def channels_last(axes: int) -> tuple[str, str, str]:
    """XLA's dimension numbers for inputs ``[batch, *axes, channels]`` and weights ``[*axes, in, out]``."""
    spatial = "DHW"[-axes:]
    return f"N{spatial}C", f"{spatial}IO", f"N{spatial}C"


@dataclass(frozen=True)
class Conv(Windowed, Affine):
    """Cross-correlation: ``[batch, *sizes, channels] -> [batch, *new_sizes, features]``.

    ``kernel`` has one size for a sequence, two for an image and three for a volume. ``w`` is
    ``[*kernel, channels / groups, features]``; with as many ``groups`` as channels the convolution is depthwise.
    """

    features: int
    kernel: Sizes
    activation: Activation = Identity()
    _: KW_ONLY
    groups: int = 1

    def init(self, key: Key, x: Spec) -> Params:
        if x.features % self.groups or self.features % self.groups:
            raise ValueError(f"{self.groups} groups do not divide {x.features} channels and {self.features} features")
        return self.init_affine(key, (*self.kernel, x.features // self.groups, self.features))

    def apply(self, params: Params, x: Array) -> Array:
        y = lax.conv_general_dilated(
            x,
            params["w"],
            self.strides,
            self.pads(x.shape),
            rhs_dilation=self.dilations,
            dimension_numbers=channels_last(len(self.kernel)),
            feature_group_count=self.groups,
        )
        return self.finish(params, y)
