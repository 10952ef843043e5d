"""Penalties, which add to the loss, and constraints, which follow each update. Both belong to a node."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from functional.core.gradients import magnitude
from functional.core.layer import Context, Params
from functional.core.static import Static
from functional.schedules import Scalar, value_at

__all__ = ["Constraint", "MaxNorm", "Penalty"]


@dataclass(frozen=True)
class Penalty(Static):
    """``l1 * sum(abs(p)) + l2 / 2 * sum(p ** 2)`` over the parameters ``names``.

    With ``per_example`` it is divided by the batch size, as if it were added to the summed loss.
    """

    names: tuple[str, ...] = ("w",)
    l1: Scalar = 0.0
    l2: Scalar = 0.0
    per_example: bool = False

    def __call__(self, params: Params, context: Context) -> Array:
        total = jnp.zeros((), params[self.names[0]].dtype)
        for name in self.names:
            if self.l1:
                total += value_at(self.l1, context.clock) * magnitude(params[name]).sum()
            if self.l2:
                total += value_at(self.l2, context.clock) / 2 * jnp.square(params[name]).sum()
        return (total / context.batch_size if self.per_example else total).astype(params[self.names[0]].dtype)


class Constraint(Static):
    """A projection of one node's parameters. It returns those that it changes, in their own shapes."""

    def __call__(self, params: Params) -> Params:
        raise NotImplementedError


@dataclass(frozen=True)
class MaxNorm(Constraint):
    """Shortens each unit's incoming weights, ``w[..., unit]``, to a length of at most ``limit``."""

    limit: float
    names: tuple[str, ...] = ("w",)

    def __call__(self, params: Params) -> Params:
        return {name: self._shorten(params[name]) for name in self.names}

    def _shorten(self, w: Array) -> Array:
        length = jnp.sqrt(jnp.square(w).sum(tuple(range(w.ndim - 1))))
        return w * (self.limit / jnp.maximum(length, self.limit))
