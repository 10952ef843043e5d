"""Updaters, with DL4J's exact arithmetic. Each maps a gradient ``g`` and its state to a step and the new state."""

import math
from enum import auto
from typing import ClassVar, Self

import jax.numpy as jnp
from jax import Array

from compat.dl4j.parts.schedules import ISchedule
from compat.dl4j.schema.builders import Buildable
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.schema.records import option
from functional.schedules import Clock

State = tuple[Array, ...]
Step = tuple[Array, State]
Rate = Array | float


class IUpdater(Buildable, family="updater", package="org.nd4j.linalg.learning.config"):
    """An updater, with ``slots`` values of state for each parameter, in the order in which DL4J stores them."""

    slots: ClassVar[int] = 0

    @classmethod
    def coerce(cls, value: object) -> Self:
        if isinstance(value, str):
            name = Updater.valueOf(value)
            return cls.member("NoOp" if name == Updater.NONE else name)()
        return super().coerce(value)

    def initial_state(self) -> float:
        """What every slot starts at."""
        return 0.0

    def rate(self, clock: Clock) -> Rate:
        """The learning rate; 1 for an updater that has none."""
        return 1.0

    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        """What to subtract from the parameter, and the new state."""
        raise NotImplementedError


class Updater(JavaEnum):
    """Names for the updaters with their default settings."""

    SGD = auto()
    ADAM = auto()
    ADAMAX = auto()
    ADADELTA = auto()
    NESTEROVS = auto()
    NADAM = auto()
    ADAGRAD = auto()
    RMSPROP = auto()
    NONE = auto()

    def getIUpdaterWithDefaultConfig(self) -> IUpdater:
        return IUpdater.coerce(self)


class NoOp(IUpdater):
    """Gradient descent at rate 1, not a freeze."""

    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        return g, state


class RatedUpdater(IUpdater, abstract=True):
    learningRate: float = 1e-3
    learningRateSchedule: ISchedule | None = None
    signatures: ClassVar[tuple[str, ...]] = ("learningRate", "learningRateSchedule")

    def rate(self, clock: Clock) -> Rate:
        return self.learningRate if self.learningRateSchedule is None else self.learningRateSchedule.at(clock)


class Sgd(RatedUpdater):
    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        return rate * g, state


class Nesterovs(RatedUpdater):
    learningRate = 0.1
    momentum: float = 0.9
    momentumISchedule: ISchedule | None = None
    signatures = (
        "momentum",
        "learningRateSchedule",
        "learningRate momentum",
        "learningRateSchedule momentum",
        "learningRateSchedule momentumISchedule",
        "learningRate momentumISchedule",
    )
    ignored = ("momentumschedule",)  # 0.9's copy of the layer's field
    slots = 1

    def on_momentumSchedule(self, schedule: ISchedule) -> None:
        self.momentumISchedule = schedule

    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        momentum = self.momentum if self.momentumISchedule is None else self.momentumISchedule.at(clock)
        velocity = momentum * state[0] - rate * g
        # DL4J's ``momentum * old - (1 + momentum) * new``, in a form for which XLA need not copy the old one
        return rate * g - momentum * velocity, (velocity,)


class AdaGrad(RatedUpdater):
    learningRate = 0.1
    epsilon: float = 1e-6
    signatures = (*RatedUpdater.signatures, "learningRate epsilon", "learningRateSchedule epsilon")
    slots = 1

    def initial_state(self) -> float:
        return 1e-6  # the default epsilon, whatever this one's is

    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        squares = state[0] + g * g
        return rate * g / (jnp.sqrt(squares) + self.epsilon), (squares,)


class RmsProp(RatedUpdater):
    learningRate = 0.1
    rmsDecay: float = 0.95
    epsilon: float = 1e-8
    signatures = (*RatedUpdater.signatures, "learningRate rmsDecay epsilon")
    slots = 1

    def initial_state(self) -> float:
        return self.epsilon

    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        squares = _average(state[0], g * g, self.rmsDecay)
        return rate * g / (jnp.sqrt(squares) + self.epsilon), (squares,)


class AdaDelta(IUpdater):
    rho: float = 0.95
    epsilon: float = 1e-6
    signatures = ("rho epsilon",)
    slots = 2

    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        squares = _average(state[0], g * g, self.rho)
        step = g * jnp.sqrt(state[1] + self.epsilon) / jnp.sqrt(squares + self.epsilon)
        return step, (squares, _average(state[1], step * step, self.rho))


class MomentUpdater(RatedUpdater, abstract=True):
    """The Adam family. Epsilon meets the second moment before its correction, unlike in optax."""

    beta1: float = option(0.9, "adamMeanDecay")
    beta2: float = option(0.999, "adamVarDecay")
    epsilon: float = 1e-8
    signatures = (*RatedUpdater.signatures, "learningRate beta1 beta2 epsilon")
    slots = 2

    def moments(self, g: Array, state: State) -> tuple[Array, Array]:
        return _average(state[0], g, self.beta1), _average(state[1], g * g, self.beta2)

    def corrected_step(self, mean: Array, squares: Array, rate: Rate, clock: Clock) -> Array:
        size = rate * jnp.sqrt(_warmth(self.beta2, clock)) / _warmth(self.beta1, clock)
        return self.nonzero(size) * mean / (jnp.sqrt(squares) + self.epsilon)

    def nonzero(self, size: Rate) -> Array:
        return jnp.where((size == 0) | jnp.isnan(size), self.epsilon, size)


class Adam(MomentUpdater):
    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        state = self.moments(g, state)
        return self.corrected_step(*state, rate, clock), state


class AMSGrad(MomentUpdater):
    slots = 3

    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        mean, squares = self.moments(g, state)
        largest = jnp.maximum(state[2], squares)
        return self.corrected_step(mean, largest, rate, clock), (mean, squares, largest)


class AdaBelief(MomentUpdater):
    epsilon = 1e-14

    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        mean = _average(state[0], g, self.beta1)
        spread = _average(state[1], (g - mean) ** 2, self.beta2) + self.epsilon
        return self.corrected_step(mean, spread, rate, clock), (mean, spread)


class AdaMax(MomentUpdater):
    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        mean, largest = _average(state[0], g, self.beta1), jnp.maximum(self.beta2 * state[1], jnp.abs(g)) + 1e-32
        return self.nonzero(rate / _warmth(self.beta1, clock)) * mean / largest, (mean, largest)


class Nadam(MomentUpdater):
    def step(self, g: Array, state: State, rate: Rate, clock: Clock) -> Step:
        mean, squares = self.moments(g, state)
        ahead = _average(mean, g, self.beta1) / _warmth(self.beta1, clock)
        return rate * ahead / (jnp.sqrt(squares) + self.epsilon), (mean, squares)


def _average(old: Array, new: Array, decay: float) -> Array:
    return decay * old + (1 - decay) * new


def _warmth(decay: float, clock: Clock) -> Rate:
    """``1 - decay ** (step + 1)``, in a form that keeps its digits in single precision."""
    return -jnp.expm1(math.log(decay) * (clock.step + 1)) if decay > 0 else 1.0
