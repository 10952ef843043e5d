"""Convolution over one, two or three axes."""

from dataclasses import KW_ONLY, dataclass

import jax
import jax.numpy as jnp
from jax import Array, lax

from functional.activations import Activation, Identity
from functional.core.layer import Key, Params
from functional.core.signals import Signal, Spec
from functional.initializers import Initializer, XavierNormal
from functional.layers.dense import Affine
from functional.layers.windows import Pairs, Sizes, Windowed


def channels_last(axes: int) -> tuple[str, str, str]:
    """XLA's dimension numbers for inputs ``[batch, *axes, channels]`` and weights ``[*axes, in, out]``."""
    spatial = "DHW"[-axes:]
    return f"N{spatial}C", f"{spatial}IO", f"N{spatial}C"


@dataclass(frozen=True)
class Convolution(Windowed, Affine):
    """What the kinds of convolution share."""

    features: int
    kernel: Sizes
    activation: Activation = Identity()

    def correlate(self, x: Array, w: Array, groups: int) -> Array:
        """The linear part."""
        return lax.conv_general_dilated(
            x,
            w,
            self.strides,
            self.pads(x.shape),
            rhs_dilation=self.dilations,
            dimension_numbers=channels_last(len(self.kernel)),
            feature_group_count=groups,
        )


@dataclass(frozen=True)
class Conv(Convolution):
    """Cross-correlation: ``[batch, *sizes, channels] -> [batch, *new_sizes, features]``.

    ``kernel`` has one size for a sequence, two for an image and three for a volume. ``w`` is
    ``[*kernel, channels / groups, features]``; with as many ``groups`` as channels the convolution is depthwise.

    On one axis, ``y[t] = activation(sum(x[t * stride + k * dilation] @ w[k] for k in range(kernel)) + b)``.

    >>> Conv(1, (2,))({"w": jnp.ones((2, 1, 1)), "b": jnp.zeros(1)}, [[[1.0], [2.0], [3.0]]]).tolist()
    [[[3.0], [5.0]]]
    """

    _: KW_ONLY
    groups: int = 1

    def init(self, key: Key, x: Spec) -> Params:
        if x.features % self.groups or self.features % self.groups:
            raise ValueError(f"{self.groups} groups do not divide {x.features} channels and {self.features} features")
        return self.init_affine(key, (*self.kernel, x.features // self.groups, self.features))

    def apply(self, params: Params, x: Array) -> Array:
        return self.finish(params, self.correlate(x, params["w"], self.groups))


@dataclass(frozen=True)
class SeparableConv(Convolution):
    """A depthwise convolution to ``multiplier`` maps per channel, then a pointwise one.

    ``depthwise`` is ``[*kernel, 1, channels * multiplier]`` and ``w`` is ``[channels * multiplier, features]``.

    ``[batch, *sizes, channels] -> [batch, *new_sizes, features]``, by ``activation(correlate(x, depthwise) @ w + b)``.

    >>> params = {"depthwise": jnp.ones((2, 1, 1)), "w": jnp.array([[1.0, -1.0]])}
    >>> SeparableConv(2, (2,), use_bias=False)(params, [[[1.0], [2.0], [3.0]]]).tolist()
    [[[3.0, -3.0], [5.0, -5.0]]]
    """

    _: KW_ONLY
    multiplier: int = 1
    depthwise_init: Initializer = XavierNormal()

    def init(self, key: Key, x: Spec) -> Params:
        keys, maps = jax.random.split(key), x.features * self.multiplier
        depthwise = self.depthwise_init(keys[0], (*self.kernel, 1, maps))
        return {"depthwise": depthwise} | self.init_affine(keys[1], (maps, self.features))

    def apply(self, params: Params, x: Array) -> Array:
        return self.finish(params, self.correlate(x, params["depthwise"], x.shape[-1]) @ params["w"])


@dataclass(frozen=True)
class ConvTranspose(Convolution):
    """Each cell adds its multiple of ``w [*kernel, channels, features]`` to the output, ``stride`` cells apart.

    A size ``n`` becomes ``stride * (n - 1) + extent``, less the padding; with ``"same"`` it becomes ``stride * n``.

    ``[batch, *sizes, channels] -> [batch, *new_sizes, features]``: ``y[t * stride + k * dilation] += x[t] @ w[k]``.

    >>> ConvTranspose(1, (2,), use_bias=False)({"w": jnp.ones((2, 1, 1))}, [[[1.0], [2.0], [3.0]]]).tolist()
    [[[1.0], [3.0], [5.0], [3.0]]]
    """

    def init(self, key: Key, x: Spec) -> Params:
        return self.init_affine(key, (*self.kernel, x.features, self.features))

    def apply(self, params: Params, x: Array) -> Array:
        if x.ndim != len(self.kernel) + 2:
            raise ValueError(f"it expects {len(self.kernel) + 2} axes")
        y = lax.conv_general_dilated(
            x,
            jnp.flip(params["w"], tuple(range(len(self.kernel)))),
            (1,) * len(self.kernel),
            [(size - 1 - low, size - 1 - high) for size, (low, high) in zip(self.extents, self._crops(), strict=True)],
            lhs_dilation=self.strides,
            rhs_dilation=self.dilations,
            dimension_numbers=channels_last(len(self.kernel)),
        )
        return self.finish(params, y)

    def output_mask(self, *inputs: Signal) -> Array | None:
        mask = inputs[0].mask
        return mask if mask is None or mask.ndim == 1 else None

    def _crops(self) -> Pairs:
        if not isinstance(self.padding, str):
            return self.padding
        excess = [
            (size - step) * (self.padding != "valid") for size, step in zip(self.extents, self.strides, strict=True)
        ]
        lows = [int(cells / 2) * (self.padding == "same") for cells in excess]
        return tuple((low, cells - low) for low, cells in zip(lows, excess, strict=True))
