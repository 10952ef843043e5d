"""The small layers that any Paddle layer may end with, and the base of those that have parameters."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from functional import (
    Carry,
    Context,
    Forward,
    Inputs,
    Key,
    Layer,
    Params,
    Signal,
    Static,
    derive_key,
    expand_mask,
    fill_padding,
    masked,
)
from functional.activations import Activation
from functional.initializers import Initializer


@dataclass(frozen=True)
class Weight(Static):
    """One of a layer's parameters."""

    name: str
    shape: tuple[int, ...]
    initializer: Initializer


@dataclass(frozen=True, kw_only=True)
class Weighted(Layer):
    """A layer whose parameters are declared, as Paddle's are, rather than derived from its inputs."""

    weights: tuple[Weight, ...] = ()

    def init(self, key: Key, /, *inputs: Any, **options: Any) -> Params:
        return {w.name: w.initializer(derive_key(key, w.name), w.shape) for w in self.weights}


@dataclass(frozen=True)
class Bias(Weighted):
    """``x + b``: ``[..., n] -> [..., n]``."""

    keeps_examples_apart = True

    def apply(self, params: Params, x: Array) -> Array:
        return x + params["b"]


@dataclass(frozen=True)
class ActivateRows(Layer):
    """``activation`` of the rows that are not padding, where a logarithm or a reciprocal would be infinite."""

    activation: Activation

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        return Signal(masked(self.activation(fill_padding(x, mask, 1)), mask), mask), statistics, carry


@dataclass(frozen=True)
class SoftmaxOverTime(Layer):
    """A softmax across each sequence's steps: ``[batch, time, 1] -> [batch, time, 1]``."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        present = None if mask is None else expand_mask(mask, 3) != 0
        return Signal(jax.nn.softmax(fill_padding(x, mask), 1, where=present), mask), statistics, carry


@dataclass(frozen=True)
class ClipError(Layer):
    """Passes any signal on, and clamps each element of the batch-summed gradient that comes back."""

    threshold: float

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        return Signal(_clip_error(x, self.threshold / context.batch_size), mask), statistics, carry


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def _clip_error(x: Array, limit: float) -> Array:
    return x


_clip_error.defvjp(lambda x, limit: (x, None), lambda limit, _, error: (jnp.clip(error, -limit, limit),))


@dataclass(frozen=True)
class OnlyStep(Layer):
    """``[batch, 1, ...] -> [batch, ...]``. Paddle lets a sequence of one step meet a plain row."""

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, _),) = inputs
        if x.shape[1] != 1:
            raise ValueError("a sequence meets an input that is none: pool it, or expand the other")
        return Signal(x[:, 0]), statistics, carry
