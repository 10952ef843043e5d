"""Layers that rearrange time."""

from dataclasses import dataclass
from typing import Literal

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params, prefixed, unprefixed
from functional.core.signals import Signal, Spec, fill_padding
from functional.core.static import require_choice
from functional.layers.vertices import ElementWise, Merge


@dataclass(frozen=True)
class LastStep(Layer):
    """Each example's last unmasked step: ``[batch, time, n] -> [batch, n]``; 0 if it is all padding.

    With a second input, that one's mask is used.
    """

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x, mask = inputs[0].value, inputs[-1].mask
        if x.ndim != 3:
            raise ValueError("it expects [batch, time, features]")
        if mask is None:
            return Signal(x[:, -1]), statistics, carry
        if mask.shape != x.shape[:2]:
            raise ValueError(f"the mask {list(mask.shape)} does not match its batch and time axes")
        last = jnp.where(mask != 0, jnp.arange(x.shape[1]), -1).max(1)
        return Signal(fill_padding(x[jnp.arange(x.shape[0]), last], last >= 0)), statistics, carry


@dataclass(frozen=True)
class RepeatOverTime(Layer):
    """``[batch, n] -> [batch, time, n]``, with the length and the mask of a second input, or ``steps`` long."""

    steps: int | None = None

    def apply(self, params: Params, x: Array, like: Array | None = None) -> Array:
        steps = self.steps if like is None else like.shape[1]
        if x.ndim != 2 or steps is None:
            raise ValueError("it expects [batch, features], and either steps or a sequence as its second input")
        return jnp.broadcast_to(x[:, None], (x.shape[0], steps, x.shape[1]))

    def output_mask(self, *inputs: Signal) -> Array | None:
        return inputs[1].mask if len(inputs) > 1 else None


@dataclass(frozen=True)
class Bidirectional(Layer):
    """Two copies of ``layer``, one of which reads time backwards: ``[batch, time, n] -> [batch, time, m]``.

    Their outputs are joined (``"concat"``, forward first) or combined element by element. Their parameters are
    named ``forward/...`` and ``backward/...``.
    """

    layer: Layer
    mode: Literal["concat", "add", "multiply", "mean"] = "concat"

    streamable = False

    def __post_init__(self) -> None:
        require_choice(self, "mode", ("concat", "add", "multiply", "mean"))

    def init(self, key: Key, x: Spec) -> Params:
        forward, backward = (self.layer.init(half, x) for half in jax.random.split(key))
        return prefixed("forward", forward) | prefixed("backward", backward)

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        def half(name: str, x: Signal) -> Signal:
            return self.layer.forward(unprefixed(name, params), {}, None, (x,), context.child(name))[0]

        (x,) = inputs
        halves = half("forward", x), _flip(half("backward", _flip(x)))
        join = Merge() if self.mode == "concat" else ElementWise(self.mode)
        return Signal(join.apply({}, *(y.value for y in halves)), halves[0].mask), statistics, None


def _flip(x: Signal) -> Signal:
    flipped: Signal = jax.tree.map(lambda array: array[:, ::-1], x) if x.has_time else x
    return flipped
