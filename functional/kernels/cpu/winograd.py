"""Winograd's minimal filtering along time: four outputs of five taps from 8 products, in place of 20."""

from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from functional.kernels.cpu.indexing import as_matrix

TILE, TAPS = 4, 5
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # and infinity; with more, rounding errors would show in float32


def correlate(x: Array, w: Array) -> Array:
    """``[batch, TILE * (tiles + 1), n]`` with ``[TAPS, n, features]``, as ``[TILE, batch, tiles, features]``."""
    batch, tiles, size = len(x), x.shape[1] // TILE - 1, TILE + TAPS - 1
    x = x.reshape(batch, tiles + 1, TILE, -1)
    samples = [x[:, k // TILE : k // TILE + tiles, k % TILE] for k in range(size)]
    pairs = zip(np.linalg.inv(_evaluation(size)).T, _evaluation(TAPS), strict=True)
    products = [as_matrix(_mix(of_samples, samples)) @ _mix(of_taps, list(w)) for of_samples, of_taps in pairs]
    return jnp.stack([_mix(of_products, products) for of_products in _evaluation(TILE).T]).reshape(
        TILE, batch, tiles, -1
    )


def _evaluation(terms: int) -> Any:
    """The matrix that takes a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _mix(weights: Any, arrays: Sequence[Array]) -> Array:
    terms = (float(weight) * array for weight, array in zip(weights, arrays, strict=True) if abs(weight) > 1e-9)
    return jnp.asarray(sum(terms))
