"""Hyperparameters that change as training goes on."""

from collections.abc import Callable
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from functional.core.clock import Clock
from functional.core.static import Static

__all__ = ["Clock", "Cosine", "Exponential", "InverseSqrt", "Schedule", "value_at"]


class Schedule(Static):
    """A scalar as a function of the `Clock`."""

    def __call__(self, clock: Clock) -> Array:
        raise NotImplementedError


Scalar = float | Schedule
Rate = Scalar | Callable[[Array], Array | float]
"""A learning rate may also be a function of the step, such as one of optax's schedules."""


def value_at(scalar: Rate, clock: Clock) -> Array | float:
    """The present value of a constant or a schedule."""
    if isinstance(scalar, Schedule):
        return scalar(clock)
    return scalar(jnp.asarray(clock.step)) if callable(scalar) else scalar


@dataclass(frozen=True)
class Exponential(Schedule):
    """``initial * decay ** (step / steps)``."""

    initial: Scalar
    decay: Scalar
    steps: int = 1

    def __call__(self, clock: Clock) -> Array:
        initial, decay = value_at(self.initial, clock), value_at(self.decay, clock)
        return initial * decay ** (jnp.asarray(clock.step, float) / self.steps)


@dataclass(frozen=True)
class Cosine(Schedule):
    """A linear rise to ``peak`` over ``warmup`` steps, then half a cosine down to ``final`` at ``steps``."""

    peak: Scalar
    steps: int
    warmup: int = 0
    final: Scalar = 0.0

    def __call__(self, clock: Clock) -> Array:
        step, peak, final = jnp.asarray(clock.step, float), value_at(self.peak, clock), value_at(self.final, clock)
        progress = jnp.clip((step - self.warmup) / max(self.steps - self.warmup, 1), 0, 1)
        falling = final + (peak - final) * (1 + jnp.cos(jnp.pi * progress)) / 2
        return jnp.where(step < self.warmup, peak * (step + 1) / max(self.warmup, 1), falling)


@dataclass(frozen=True)
class InverseSqrt(Schedule):
    """A linear rise to ``peak`` over ``warmup`` steps, then ``peak * sqrt(warmup / step)``. It needs no last step."""

    peak: Scalar
    warmup: int = 100

    def __call__(self, clock: Clock) -> Array:
        progress = (jnp.asarray(clock.step, float) + 1) / self.warmup
        return value_at(self.peak, clock) * jnp.minimum(progress, progress**-0.5)
