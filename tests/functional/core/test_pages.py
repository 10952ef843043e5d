"""Zeros that take no memory."""

import jax
import jax.numpy as jnp
import numpy as np

from functional.core.pages import without_pages


@jax.default_device("cpu")
def test_only_zeros_are_replaced_and_they_can_be_donated():
    zeros = jnp.zeros((1025, 1024))
    others = zeros.at[-1, -1].set(1)
    assert without_pages(others) is others
    lazy = without_pages(zeros)
    assert lazy is not zeros
    assert (jax.typeof(lazy), lazy.committed, lazy.sharding) == (jax.typeof(zeros), False, zeros.sharding)
    np.testing.assert_array_equal(jax.jit(lambda x: x + 1, donate_argnums=0)(lazy), np.ones(zeros.shape))
