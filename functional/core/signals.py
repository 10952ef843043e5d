"""What travels along a graph's edges: a value with its mask, or just its shape."""

from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array


class Signal(NamedTuple):
    """A channels-last value and the mask of its leading axes.

    ``value`` is ``[batch, ..., features]``, or integer ids ``[batch, ...]``. ``mask`` is ``[batch]``,
    ``[batch, time]`` and so on: 1 for data, 0 for padding. ``None`` means that there is no padding.
    """

    value: Array
    mask: Array | None = None

    @property
    def has_time(self) -> bool:
        """Whether this is a sequence, with time on axis 1."""
        return self.value.ndim == (2 if jnp.issubdtype(self.value.dtype, jnp.integer) else 3)


@dataclass(frozen=True)
class Spec:
    """The shape of a signal, batch axis included. ``None`` is a size that is not known in advance."""

    shape: tuple[int | None, ...]

    @property
    def features(self) -> int:
        """The size of the last axis."""
        if self.shape[-1] is None:
            raise ValueError("the size of its input is unknown: give the Input a shape, or the Node in_features")
        return self.shape[-1]

    def __str__(self) -> str:
        return f"[{', '.join('?' if size is None else str(size) for size in self.shape)}]"


def expand_mask(mask: Array, rank: int) -> Array:
    """Append axes to ``mask``, so that it broadcasts against a value with ``rank`` axes."""
    return mask.reshape(mask.shape + (1,) * (rank - mask.ndim))


def fill_padding(x: Array, mask: Array | None, fill: float = 0) -> Array:
    """``x`` with ``fill`` wherever ``mask`` is 0, even where ``x`` holds NaN."""
    return x if mask is None else jnp.where(expand_mask(mask, x.ndim) != 0, x, fill)


def masked(x: Array, mask: Array | None) -> Array:
    """``x`` times its mask, which may hold weights other than 0 and 1."""
    return x if mask is None else fill_padding(x, mask) * expand_mask(mask, x.ndim).astype(x.dtype)
