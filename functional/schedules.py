"""Hyperparameters that change as training goes on."""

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


def value_at(scalar: Scalar, clock: Clock) -> Array | float:
    """The present value of a constant or a schedule."""
    return scalar(clock) if isinstance(scalar, Schedule) else scalar


@dataclass(frozen=True)
class Exponential(Schedule):
    """``initial * decay ** (step / steps)``."""

    initial: float
    decay: float
    steps: int = 1

    def __call__(self, clock: Clock) -> Array:
        return self.initial * self.decay ** (jnp.asarray(clock.step, float) / self.steps)


@dataclass(frozen=True)
class Cosine(Schedule):
    """A linear rise to ``peak`` over ``warmup`` steps, then half a cosine down to ``final`` at ``steps``."""

    peak: float
    steps: int
    warmup: int = 0
    final: float = 0.0

    def __call__(self, clock: Clock) -> Array:
        step = jnp.asarray(clock.step, float)
        progress = jnp.clip((step - self.warmup) / max(self.steps - self.warmup, 1), 0, 1)
        falling = self.final + (self.peak - self.final) * (1 + jnp.cos(jnp.pi * progress)) / 2
        return jnp.where(step < self.warmup, self.peak * (step + 1) / max(self.warmup, 1), falling)


@dataclass(frozen=True)
class InverseSqrt(Schedule):
    """A linear rise to ``peak`` over ``warmup`` steps, then ``peak * sqrt(warmup / step)``. It needs no last step."""

    peak: float
    warmup: int = 100

    def __call__(self, clock: Clock) -> Array:
        progress = (jnp.asarray(clock.step, float) + 1) / self.warmup
        return self.peak * jnp.minimum(progress, progress**-0.5)
