"""Values whose gradient is chosen rather than derived."""

import jax
import jax.numpy as jnp
from jax import Array


@jax.custom_jvp
def with_gradient_of(value: Array, surrogate: Array) -> Array:
    """``value``, but differentiated as if it were ``surrogate``, which has the same shape."""
    return value


@with_gradient_of.defjvp
def _surrogate_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    return with_gradient_of(*primals), tangents[1]


def magnitude(x: Array) -> Array:
    """``abs(x)`` with slope 0 at 0, where ``jnp.abs`` has slope 1."""
    return x * jax.lax.stop_gradient(jnp.sign(x))


def root(x: Array, degree: float = 2) -> Array:
    """``x ** (1 / degree)`` with slope 0 at 0, so that an all-zero row does not poison a gradient."""
    return jnp.where(x == 0, 0, jnp.where(x == 0, 1, x) ** (1 / degree))


def clip(x: Array, low: float, high: float) -> Array:
    """``jnp.clip`` with slope 1 on the bounds themselves, where that has one half."""
    return jnp.where(x < low, low, jnp.where(x > high, high, x))
