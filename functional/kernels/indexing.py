"""Slices for the inside of a loop. Negative indices are ruled out, which spares XLA the wrap-around arithmetic."""

from typing import Any

import jax
from jax import Array, lax


def row(tree: Any, index: Array | int) -> Any:
    """``array[index]`` for every array of ``tree``."""
    return jax.tree.map(lambda x: lax.dynamic_index_in_dim(x, index, 0, False, allow_negative_indices=False), tree)


def with_row(array: Array, index: Array | int, value: Array) -> Array:
    """``array`` with ``value`` at ``index``."""
    return lax.dynamic_update_index_in_dim(array, value, index, 0, allow_negative_indices=False)


def as_matrix(array: Array) -> Array:
    """``[..., n] -> [rows, n]``."""
    return array.reshape(-1, array.shape[-1])


def has_fixed_shape(array: Array) -> bool:
    """False for the symbolic sizes of an export, which no rule on sizes can judge, and for an empty array."""
    return all(isinstance(size, int) and size > 0 for size in array.shape)
