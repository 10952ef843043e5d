"""Layers with no parameters that join, cut and reshape signals."""

import math
import operator
from dataclasses import dataclass
from functools import reduce
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from functional.activations import Activation
from functional.core.layer import Layer, Params
from functional.core.signals import Signal
from functional.core.static import require_choice


def any_mask(inputs: tuple[Signal, ...]) -> Array | None:
    """A position is unmasked if it is in any input; so there is no mask if one input has none."""
    masks = [x.mask for x in inputs if x.mask is not None]
    return reduce(jnp.maximum, masks) if len(masks) == len(inputs) else None


@dataclass(frozen=True)
class Activate(Layer):
    """``activation`` on its own. Any shape.

    >>> from functional.activations import ReLU
    >>> Activate(ReLU())({}, [[-1.0, 2.0]]).tolist()
    [[0.0, 2.0]]
    """

    activation: Activation

    def apply(self, params: Params, x: Array) -> Array:
        return self.activation(x)


@dataclass(frozen=True)
class Rescale(Layer):
    """``x * scale + shift``, with constants. Any shape.

    >>> Rescale(2.0, 1.0)({}, [[1.0, 2.0]]).tolist()
    [[3.0, 5.0]]
    """

    scale: float = 1.0
    shift: float = 0.0

    def apply(self, params: Params, x: Array) -> Array:
        return x * self.scale + self.shift


@dataclass(frozen=True)
class ApplyMask(Layer):
    """Multiplies a signal of any shape by its mask.

    >>> ApplyMask()({}, [[[1.0], [2.0], [3.0]]], mask=[[1, 1, 0]]).tolist()
    [[[1.0], [2.0], [0.0]]]
    """

    zero_masked = True

    def apply(self, params: Params, x: Array) -> Array:
        return x


@dataclass(frozen=True)
class StopGradient(Layer):
    """Passes a signal of any shape forward, and no gradient back.

    >>> jax.grad(lambda x: x * StopGradient()({}, x[None])[0])(jnp.array(3.0)).item()
    3.0
    """

    def apply(self, params: Params, x: Array) -> Array:
        return jax.lax.stop_gradient(x)


@dataclass(frozen=True)
class Merge(Layer):
    """Concatenates its inputs: ``[..., a], [..., b] -> [..., a + b]``, or along another ``axis``.

    >>> Merge()({}, [[1.0, 2.0]], [[3.0]]).tolist()
    [[1.0, 2.0, 3.0]]
    """

    axis: int = -1

    def apply(self, params: Params, *inputs: Array) -> Array:
        return jnp.concatenate(inputs, self.axis)

    def output_mask(self, *inputs: Signal) -> Array | None:
        axis = self.axis % inputs[0].value.ndim
        masks = [x.mask for x in inputs if x.mask is not None]
        if len(masks) == len(inputs) and axis < min(masks[0].ndim, inputs[0].value.ndim - 1):
            return jnp.concatenate(masks, axis)
        return any_mask(inputs)


@dataclass(frozen=True)
class ElementWise(Layer):
    """Combines inputs of one shape element by element. Axes of size 1 broadcast.

    ``[..., n], [..., n] -> [..., n]``.

    >>> ElementWise("multiply")({}, [[1.0, 2.0]], [[3.0, 4.0]]).tolist()
    [[3.0, 8.0]]
    """

    operation: Literal["add", "subtract", "multiply", "mean", "max"] = "add"

    def __post_init__(self) -> None:
        require_choice(self, "operation", ("add", "subtract", "multiply", "mean", "max"))

    def apply(self, params: Params, *inputs: Array) -> Array:
        if len({x.ndim for x in inputs}) > 1:
            raise ValueError("its inputs must have the same number of axes")
        if self.operation == "max":  # of equal values, the first gets the whole gradient
            return reduce(lambda a, b: jnp.where((a >= b) | jnp.isnan(a), a, b), inputs)
        combine = {"subtract": operator.sub, "multiply": operator.mul}.get(self.operation, operator.add)
        y: Array = reduce(combine, inputs)
        return y / len(inputs) if self.operation == "mean" else y

    def output_mask(self, *inputs: Signal) -> Array | None:
        return any_mask(inputs)


@dataclass(frozen=True)
class Subset(Layer):
    """The features from ``start`` up to but not including ``stop``: ``[..., n] -> [..., stop - start]``.

    >>> Subset(1, 3)({}, [[1.0, 2.0, 3.0, 4.0]]).tolist()
    [[2.0, 3.0]]
    """

    start: int
    stop: int
    axis: int = -1

    def apply(self, params: Params, x: Array) -> Array:
        if not 0 <= self.start < self.stop <= x.shape[self.axis]:
            raise ValueError(f"{self.start}:{self.stop} is not within its {x.shape[self.axis]} features")
        return jax.lax.slice_in_dim(x, self.start, self.stop, axis=self.axis)


@dataclass(frozen=True)
class Reshape(Layer):
    """Gives each example another ``shape``, in which one size may be -1: ``[batch, ...] -> [batch, *shape]``.

    The values keep their order. So does a mask, whose axes must stay as they are.

    >>> Reshape((-1, 2))({}, [[1.0, 2.0, 3.0, 4.0]]).tolist()
    [[[1.0, 2.0], [3.0, 4.0]]]
    """

    shape: tuple[int, ...]

    streamable = False

    def apply(self, params: Params, x: Array) -> Array:
        return x.reshape(x.shape[0], *self.shape)

    def output_mask(self, *inputs: Signal) -> Array | None:
        return fitting_mask(inputs[0].mask, self.apply({}, inputs[0].value))


def fitting_mask(mask: Array | None, y: Array, advice: str = "") -> Array | None:
    """``mask``, if it still covers the leading axes of the rearranged value ``y``."""
    if mask is not None and mask.shape != y.shape[:-1][: mask.ndim]:
        raise ValueError(f"its mask does not fit the new shape{advice}")
    return mask


@dataclass(frozen=True)
class Flatten(Layer):
    """``[batch, ...] -> [batch, n]``. With ``channels_first``, the channel varies slowest instead of fastest.

    Given a channels-last ``shape``, it refuses any other, which would flatten in another order.

    >>> Flatten(channels_first=True)({}, [[[1.0, 2.0], [3.0, 4.0]]]).tolist()
    [[1.0, 3.0, 2.0, 4.0]]
    """

    channels_first: bool = False
    shape: tuple[int, ...] | None = None

    def apply(self, params: Params, x: Array) -> Array:
        if self.shape is not None and x.ndim > 2 and x.shape[1:] != self.shape:
            raise ValueError(f"it expects each example to be {list(self.shape)}")
        return (jnp.moveaxis(x, -1, 1) if self.channels_first else x).reshape(x.shape[0], math.prod(x.shape[1:]))

    def output_mask(self, *inputs: Signal) -> Array | None:
        mask = inputs[0].mask
        return mask.reshape(-1) if mask is not None and math.prod(mask.shape[1:]) == 1 else None


@dataclass(frozen=True)
class Unflatten(Layer):
    """The inverse of `Flatten`: ``[batch, n] -> [batch, *shape]``, where ``shape`` has the channels last.

    >>> Unflatten((2, 2), channels_first=True)({}, [[1.0, 3.0, 2.0, 4.0]]).tolist()
    [[[1.0, 2.0], [3.0, 4.0]]]
    """

    shape: tuple[int, ...]
    channels_first: bool = False

    def apply(self, params: Params, x: Array) -> Array:
        if x.shape[1:] == self.shape:
            return x
        if x.shape[1:] != (math.prod(self.shape),):
            raise ValueError(f"it expects {math.prod(self.shape)} features, to be shaped {list(self.shape)}")
        if self.channels_first:
            return jnp.moveaxis(x.reshape(x.shape[0], self.shape[-1], *self.shape[:-1]), 1, -1)
        return x.reshape(x.shape[0], *self.shape)

    def output_mask(self, *inputs: Signal) -> Array | None:
        x, mask = inputs[0]
        return mask.reshape(-1) if mask is not None and x.ndim == 2 else mask
