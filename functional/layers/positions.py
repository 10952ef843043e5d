"""Layers that tell each step where it stands. Only unmasked steps are counted, so padding may be anywhere."""

from dataclasses import KW_ONLY, dataclass

import jax.numpy as jnp
from jax import Array

from functional.core.layer import Carry, Context, Forward, Inputs, Key, Layer, Params
from functional.core.signals import Signal, Spec, fill_padding
from functional.initializers import Initializer, Normal
from functional.layers.sequences import presence


class Positions(Layer):
    """Adds to each step the vector of its place."""

    streamable = False

    def vectors(self, params: Params, places: Array, features: int) -> Array:
        """``[..., time] -> [..., time, features]``."""
        raise NotImplementedError

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        (x,) = inputs
        if x.value.ndim != 3:
            raise ValueError("it expects [batch, time, features]")
        places = jnp.arange(x.value.shape[1]) if x.mask is None else jnp.maximum(presence(x).cumsum(1) - 1, 0)
        rows = self.vectors(params, places, x.value.shape[2]).astype(x.value.dtype)
        return Signal(fill_padding(x.value + rows, x.mask), x.mask), statistics, carry


@dataclass(frozen=True)
class LearnedPositions(Positions):
    """``x[t] + w[t]``, with ``w [length, n]``: ``[batch, time, n] -> [batch, time, n]``, for up to ``length`` steps.

    >>> LearnedPositions(3)({"w": jnp.array([[10.0], [20.0], [30.0]])}, [[[1.0], [2.0]]]).tolist()
    [[[11.0], [22.0]]]
    """

    length: int = 512
    _: KW_ONLY
    weight_init: Initializer = Normal(0.02)

    def init(self, key: Key, x: Spec) -> Params:
        return {"w": self.weight_init(key, (self.length, x.features))}

    def vectors(self, params: Params, places: Array, features: int) -> Array:
        if isinstance(steps := places.shape[-1], int) and steps > self.length:
            raise ValueError(f"it has {self.length} positions, which is fewer than the {steps} steps: cut the input")
        # The free length of an export cannot be checked; there a step beyond the table gives NaN.
        return jnp.asarray(params["w"]).at[places].get(mode="fill", wrap_negative_indices=False)


@dataclass(frozen=True)
class SinusoidalPositions(Positions):
    """Adds fixed waves, for any length: ``[batch, time, n] -> [batch, time, n]``.

    At step ``t``, feature ``2 * i`` gains ``sin(t / base ** (2 * i / n))``, and the next one the cosine of the same.

    >>> y = SinusoidalPositions()({}, jnp.zeros((1, 2, 2)))
    >>> [round(value, 2) for value in y.ravel().tolist()]
    [0.0, 1.0, 0.84, 0.54]
    """

    base: float = 10_000.0

    def vectors(self, params: Params, places: Array, features: int) -> Array:
        feature = jnp.arange(features)
        angles = places[..., None] / self.base ** (feature // 2 * 2 / features)
        return jnp.where(feature % 2, jnp.cos(angles), jnp.sin(angles))
