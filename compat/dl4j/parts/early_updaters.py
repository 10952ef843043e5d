"""The formulas that some updaters had up to 0.8.0. They read their settings from today's records."""

from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from compat.dl4j.parts.updaters import AdaDelta, AdaGrad, Adam, IUpdater, Rate, RmsProp, State, Step
from compat.dl4j.schema.releases import Release
from functional import Static
from functional.schedules import Clock

_TINY = 1e-37
"""Squares that have decayed to nothing must not give 0 / 0."""


@dataclass(frozen=True)
class Formula(Static):
    """An updater's own arithmetic, until a subclass says otherwise."""

    def initial_state(self, updater: IUpdater) -> float:
        return updater.initial_state()

    def step(self, updater: IUpdater, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        return updater.step(g, state, rate, clock)


@dataclass(frozen=True)
class StartingAt(Formula):
    """An updater whose state starts at another value."""

    start: float

    def initial_state(self, updater: IUpdater) -> float:
        return self.start


@dataclass(frozen=True)
class UnderTheRoot(StartingAt):
    """AdaGrad or RmsProp as ``rate * g / sqrt(squares + epsilon)``."""

    epsilon: float

    def step(self, updater: IUpdater, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        (squares,) = updater.step(g, state, rate, clock)[1]
        return rate * g / jnp.sqrt(jnp.maximum(squares + self.epsilon, _TINY)), (squares,)


@dataclass(frozen=True)
class CountingFromZero(Formula):
    """Adam with its corrections one step behind, so that the first step has the size epsilon."""

    def step(self, updater: IUpdater, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        return updater.step(g, state, rate, clock._replace(step=clock.step - 1))


@dataclass(frozen=True)
class MisplacedBracket(Formula):
    """AdaDelta with ``squares = (rho * squares + 1 - rho) * g**2``."""

    def step(self, updater: IUpdater, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        assert isinstance(updater, AdaDelta)
        rho, epsilon = updater.rho, 1e-5
        squares = (rho * state[0] + 1 - rho) * g * g
        step = g * jnp.sqrt(state[1] + epsilon) / jnp.sqrt(squares + epsilon)
        return step, (squares, rho * state[1] + (1 - rho) * step * step)


def formula_of(updater: IUpdater, release: Release) -> Formula:
    """How ``release`` runs ``updater``."""
    early: dict[type[IUpdater], Formula] = {}
    if isinstance(updater, AdaGrad) and release.adagrad_starts_at_epsilon:
        early[AdaGrad] = StartingAt(updater.epsilon)
    if release.first_formulas:
        early |= {Adam: CountingFromZero(), AdaDelta: MisplacedBracket()}
    for kind, root in ((AdaGrad, release.adagrad_root), (RmsProp, release.rmsprop_root)):
        if root is not None:
            early[kind] = UnderTheRoot(*root)
    return early.get(type(updater), Formula())
