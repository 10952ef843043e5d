"""Max pooling over windows that tile their input. XLA's own gradient of it visits one value at a time."""

import itertools
from dataclasses import dataclass
from functools import partial, reduce

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.core.layer import Params
from functional.kernels.cpu.indexing import has_fixed_shape
from functional.kernels.cpu.native import windows
from functional.layers.pooling import Pool

_MOST_CELLS = 9


def tiles(pool: Pool) -> bool:
    """Whether ``pool`` takes the maxima of small windows that lie side by side."""
    side_by_side = pool.strides == pool.kernel and set(pool.dilations) == {1}
    return pool.kind == "max" and side_by_side and bool(np.prod(pool.kernel) <= _MOST_CELLS)


@dataclass(frozen=True)
class TunedPool(Pool):
    """The tuned twin of `Pool`."""

    def apply(self, params: Params, x: Array) -> Array:
        if windows.pools(self, x):
            maxima: Array = windows.MaxPool(self)(x)
            return maxima
        if not (has_fixed_shape(x) and tiles(self)) or any(map(any, self.pads(x.shape))):
            return super().apply(params, x)
        split = [(size // cells, cells) for size, cells in zip(x.shape[1:-1], self.kernel, strict=True)]
        x = x[:, *(slice(count * cells) for count, cells in split)]
        x = x.reshape(len(x), *itertools.chain(*split), x.shape[-1])
        return first_maximum(x, tuple(range(2, x.ndim - 1, 2)))


def _cells(y: Array, axes: tuple[int, ...]) -> list[Array]:
    choices = [range(size) if axis in axes else [slice(None)] for axis, size in enumerate(y.shape)]
    return [y[index] for index in itertools.product(*choices)]


@partial(jax.custom_vjp, nondiff_argnums=(1,))
def first_maximum(y: Array, axes: tuple[int, ...]) -> Array:
    """The maximum over a few short ``axes``. Of equal values the first gets the whole gradient."""
    return reduce(jnp.maximum, _cells(y, axes))


def _keep_winner(y: Array, axes: tuple[int, ...]) -> tuple[Array, tuple[Array, Array]]:
    cells = _cells(y, axes)
    best, winner = cells[0], jnp.zeros_like(cells[0])
    for number, cell in enumerate(cells[1:], 1):  # not by equality: XLA may round a cell in two ways
        best, winner = jnp.maximum(best, cell), jnp.where(cell > best, number, winner)
    numbers = jnp.arange(len(cells), dtype=y.dtype).reshape(
        [n if axis in axes else 1 for axis, n in enumerate(y.shape)]
    )
    return first_maximum(y, axes), (winner, numbers)


def _reward_winner(axes: tuple[int, ...], saved: tuple[Array, Array], cotangent: Array) -> tuple[Array]:
    winner, numbers = saved
    return (jnp.where(jnp.expand_dims(winner, axes) == numbers, jnp.expand_dims(cotangent, axes), 0),)


first_maximum.defvjp(_keep_winner, _reward_winner)
