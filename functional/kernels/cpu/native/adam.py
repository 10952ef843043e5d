"""Adam on large arrays, such as tables of words, in one native pass where XLA makes three."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from functional.core.clock import Clock
from functional.kernels.cpu.native import library
from functional.kernels.cpu.native.kernel import Tree, takes
from functional.kernels.cpu.native.primitive import either
from functional.optimizers import Adam, Clipped, Optimizer
from functional.schedules import value_at

_FEWEST_VALUES = 1 << 17  # smaller arrays stay in the cache between XLA's passes


class Trained(NamedTuple):
    """Parameters, and their optimiser's state."""

    params: Tree
    state: Any


def retake_step(optimizer: Optimizer, clock: Clock, grads: Tree, before: Trained, after: Trained) -> Trained:
    """``after``, with its large arrays made natively. Nothing then reads optax's, so XLA does not compute them."""
    if type(optimizer) is Clipped:
        clipped = optax.clip_by_global_norm(optimizer.norm).update(grads, before.state[0])[0]
        inner = (trained._replace(state=trained.state[1]) for trained in (before, after))
        params, state = retake_step(optimizer.optimizer, clock, clipped, *inner)
        return Trained(params, (after.state[0], state))
    if type(optimizer) is not Adam:
        return after
    old, (new, *rest) = before.state[0], after.state

    def step(g: Array, *arrays: Array) -> tuple[Array, ...]:
        given, plain = arrays[:3], arrays[3:]
        if g.size < _FEWEST_VALUES or not takes(g, given):
            return plain
        results: tuple[Array, ...] = either(
            _natively, _plainly, *given, g, _factors(optimizer, clock, new.count), maps_twin=True
        )
        return results

    triples = jax.tree.map(step, grads, before.params, old.mu, old.nu, after.params, new.mu, new.nu)
    params, mu, nu = jax.tree.transpose(jax.tree.structure(grads), jax.tree.structure((0, 0, 0)), triples)
    return Trained(params, (new._replace(mu=mu, nu=nu), *rest))


def _factors(adam: Adam, clock: Clock, count: Array) -> Array:
    """As in adam.cc."""
    averaging = adam.b1, 1 - adam.b1, adam.b2, 1 - adam.b2, 1 - adam.b1**count, 1 - adam.b2**count
    rates = value_at(adam.weight_decay, clock), value_at(adam.learning_rate, clock)
    return jnp.array([*averaging, adam.eps, *rates], "float32")


def _natively(*arrays: Array) -> tuple[Array, ...]:
    return tuple(library.call("adam", arrays, [arrays[0].shape] * 3, overwritten={0: 0, 1: 1, 2: 2}))


def _plainly(p: Array, m: Array, v: Array, g: Array, factors: Array) -> tuple[Array, ...]:
    b1, gain1, b2, gain2, warmth1, warmth2, eps, decay, rate = factors
    m, v = b1 * m + gain1 * g, b2 * v + gain2 * g**2
    return p - rate * (m / warmth1 / (jnp.sqrt(v / warmth2) + eps) + jnp.where(decay == 0, 0, decay * p)), m, v
