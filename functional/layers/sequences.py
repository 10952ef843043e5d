"""Layers that rearrange time."""

from dataclasses import dataclass, replace
from typing import Literal, cast

import jax
import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params, prefixed, unprefixed
from functional.core.signals import Signal, Spec, fill_padding
from functional.core.static import require_choice
from functional.layers.recurrent import Recurrent
from functional.layers.vertices import ElementWise, Merge


def presence(x: Signal) -> Array:
    """``[batch, time]``, true at the steps that are not padding."""
    return jnp.ones(x.value.shape[:2], bool) if x.mask is None else x.mask != 0


def span(x: Signal) -> tuple[Array, Array]:
    """The first and the last step of each sequence, each ``[batch]``."""
    present = presence(x)
    return present.argmax(1), present.shape[1] - 1 - present[:, ::-1].argmax(1)


@dataclass(frozen=True)
class FirstStep(Layer):
    """Each example's first unmasked step: ``[batch, time, n] -> [batch, n]``; 0 if it is all padding.

    >>> FirstStep()({}, [[[1.0], [2.0], [3.0]]], mask=[[0, 1, 1]]).tolist()
    [[2.0]]
    """

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        x = inputs[0]
        if x.value.ndim < 3:
            raise ValueError("it expects [batch, time, features]")
        return Signal(fill_padding(*x)[jnp.arange(x.value.shape[0]), span(x)[0]]), statistics, carry


@dataclass(frozen=True)
class LastStep(Layer):
    """Each example's last unmasked step: ``[batch, time, n] -> [batch, n]``; 0 if it is all padding.

    With a second input, that one's mask is used.

    >>> LastStep()({}, [[[1.0], [2.0], [3.0]]], mask=[[1, 1, 0]]).tolist()
    [[2.0]]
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
    """``[batch, n] -> [batch, time, n]``, with the length and the mask of a second input, or ``steps`` long.

    >>> RepeatOverTime(steps=2)({}, [[1.0, 2.0]]).tolist()
    [[[1.0, 2.0], [1.0, 2.0]]]
    """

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

    For the state in which each direction ends, see `FinalState`.

    >>> from functional.activations import Identity
    >>> from functional.layers import SimpleRNN
    >>> adding = {"w": jnp.ones((1, 1)), "u": jnp.ones((1, 1)), "b": jnp.zeros(1)}
    >>> params = prefixed("forward", adding) | prefixed("backward", adding)
    >>> Bidirectional(SimpleRNN(1, Identity()))(params, [[[1.0], [2.0], [3.0]]]).tolist()
    [[[1.0, 6.0], [3.0, 5.0], [6.0, 3.0]]]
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
        return Signal(self.join(*(y.value for y in halves)), halves[0].mask), statistics, None

    def join(self, *halves: Array) -> Array:
        """The two directions' results as one."""
        return (Merge() if self.mode == "concat" else ElementWise(self.mode)).apply({}, *halves)


@dataclass(frozen=True)
class FinalState(Layer):
    """The output with which a recurrent ``layer`` ends: ``[batch, time, n] -> [batch, m]``.

    That is the last step's, or the first's if it runs in reverse. Of a `Bidirectional` it is both, so that each half
    has read the whole sequence; after `LastStep` the backward half would have read one step. Parameters are
    ``layer``'s own.

    >>> from functional.activations import Identity
    >>> from functional.layers import SimpleRNN
    >>> adding = {"w": jnp.ones((1, 1)), "u": jnp.ones((1, 1)), "b": jnp.zeros(1)}
    >>> params = prefixed("forward", adding) | prefixed("backward", adding)
    >>> FinalState(Bidirectional(SimpleRNN(1, Identity())))(params, [[[1.0], [2.0], [3.0]]]).tolist()
    [[6.0, 6.0]]
    """

    layer: Recurrent | Bidirectional

    streamable = False

    def __post_init__(self) -> None:
        if not isinstance(self._cell, Recurrent):
            raise TypeError(f"FinalState takes a recurrent layer, or a Bidirectional of one, not {self.layer!r}")

    def init(self, key: Key, x: Spec) -> Params:
        return self.layer.init(key, x)

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        def end(y: Signal, backwards: bool) -> Array:
            return (FirstStep() if backwards != self._cell.reverse else LastStep())({}, y)

        if not isinstance(self.layer, Bidirectional):
            return Signal(end(self.layer.forward(params, {}, None, inputs, context)[0], False)), statistics, None
        both, mask = replace(self.layer, mode="concat").forward(params, {}, None, inputs, context)[0]
        forward, backward = (Signal(half, mask) for half in jnp.split(both, 2, -1))
        return Signal(self.layer.join(end(forward, False), end(backward, True))), statistics, None

    @property
    def _cell(self) -> Recurrent:
        return cast(Recurrent, self.layer.layer if isinstance(self.layer, Bidirectional) else self.layer)


def _flip(x: Signal) -> Signal:
    flipped: Signal = jax.tree.map(lambda array: array[:, ::-1], x) if x.has_time else x
    return flipped
