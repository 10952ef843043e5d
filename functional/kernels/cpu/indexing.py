"""Ways of moving data that XLA's CPU back end compiles well."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata


def row(tree: object, index: Array | int) -> Any:
    """``array[index]`` for every array of ``tree``, without the arithmetic that negative indices need."""
    return jax.tree.map(lambda x: lax.dynamic_index_in_dim(x, index, 0, False, allow_negative_indices=False), tree)


def with_row(array: Array, index: Array | int, value: Array) -> Array:
    """``array`` with ``value`` at ``index``."""
    updated: Array = lax.dynamic_update_index_in_dim(array, value, index, 0, allow_negative_indices=False)
    return updated


def as_matrix(array: Array) -> Array:
    """``[..., n] -> [rows, n]``."""
    return array.reshape(-1, array.shape[-1])


def has_fixed_shape(array: Array) -> bool:
    """False for the symbolic sizes of an export, which no rule on sizes can judge, and for an empty array."""
    return all(isinstance(size, int) and size > 0 for size in array.shape)


def framed(array: Array, pads: Sequence[tuple[int, int]]) -> Array:
    """``jnp.pad``, written out to memory. XLA would fuse a pad into its readers, and then vectorise neither."""
    frame = jnp.zeros([low + size + high for size, (low, high) in zip(array.shape, pads, strict=True)], array.dtype)
    corner = lax.optimization_barrier([jnp.int32(low) for low, _ in pads])
    return lax.dynamic_update_slice(frame, array, corner, allow_negative_indices=False)


@jax.custom_vjp
def ends_swapped(array: Array) -> Array:
    """``array.swapaxes(0, -1)`` in a pass of its own. Arithmetic that XLA fuses into a transpose is not vectorised."""
    swapped: Array = set_xla_metadata(jax.jit(lambda x: x.swapaxes(0, -1))(array), inlineable="false")
    return swapped


ends_swapped.defvjp(lambda array: (ends_swapped(array), None), lambda _, cotangent: (ends_swapped(cotangent),))
