"""Schedules for rates, momentum, dropout and penalties."""

import math
from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.dl4j.schema.builders import Buildable
from compat.dl4j.schema.enums import ScheduleType
from compat.dl4j.schema.records import Snapshot
from functional.schedules import Clock, Scalar, Schedule


class ISchedule(Buildable, family="schedule", package="org.nd4j.linalg.schedule"):
    """A value that depends on the iteration or the epoch."""

    def lower(self) -> Scalar:
        """The schedule for a model."""
        return RecordSchedule(self.snapshot())

    def at(self, clock: Clock) -> Array | float:
        raise NotImplementedError

    def valueAt(self, iteration: int, epoch: int) -> float:
        return float(self.at(Clock(iteration, epoch)))


@dataclass(frozen=True)
class RecordSchedule(Schedule):
    """The schedule that a record describes."""

    source: Snapshot

    def __call__(self, clock: Clock) -> Array:
        return jnp.asarray(self.source.record.at(clock))


def scheduled(constant: float | None, schedule: ISchedule | None) -> Scalar:
    """One of a pair of fields, such as ``p`` and ``pSchedule``: the schedule if there is one."""
    if schedule is not None:
        return schedule.lower()
    if constant is None:
        raise ConversionError("it has neither a value nor a schedule")
    return constant


class FixedSchedule(ISchedule):
    value: float = 0.0
    signatures = ("value",)

    def lower(self) -> Scalar:
        return self.value

    def at(self, clock: Clock) -> float:
        return self.value


class CountingSchedule(ISchedule, abstract=True):
    """A function of one count, ``i``."""

    scheduleType: ScheduleType = ScheduleType.ITERATION

    def at(self, clock: Clock) -> Array:
        return self.formula(jnp.asarray(clock.epoch if self.scheduleType == ScheduleType.EPOCH else clock.step))

    def formula(self, i: Array) -> Array:
        raise NotImplementedError


def _power(base: float, exponent: Array) -> Array:
    """``base ** exponent`` with the logarithm taken in double precision: a base such as 0.9999 is far off in single."""
    return jnp.exp(math.log(base) * exponent) if base > 0 else base ** exponent.astype(float)


class ExponentialSchedule(CountingSchedule):
    initialValue: float = 0.0
    gamma: float = 1.0
    signatures = ("scheduleType initialValue gamma",)

    def formula(self, i: Array) -> Array:
        return self.initialValue * _power(self.gamma, i)


class InverseSchedule(CountingSchedule):
    initialValue: float = 0.0
    gamma: float = 0.0
    power: float = 1.0
    signatures = ("scheduleType initialValue gamma power",)

    def formula(self, i: Array) -> Array:
        return self.initialValue / (1 + self.gamma * i) ** self.power


class StepSchedule(CountingSchedule):
    initialValue: float = 0.0
    decayRate: float = 1.0
    step: float = 1.0
    signatures = ("scheduleType initialValue decayRate step",)

    def formula(self, i: Array) -> Array:
        return self.initialValue * _power(self.decayRate, i // self.step)


class SigmoidSchedule(CountingSchedule):
    initialValue: float = 0.0
    gamma: float = 0.0
    stepSize: int = 0
    signatures = ("scheduleType initialValue gamma stepSize",)

    def formula(self, i: Array) -> Array:
        return self.initialValue / (1 + jnp.exp(-self.gamma * (i - self.stepSize)))


class PolySchedule(CountingSchedule):
    initialValue: float = 0.0
    power: float = 1.0
    maxIter: int = 1
    signatures = ("scheduleType initialValue power maxIter",)

    def formula(self, i: Array) -> Array:
        return jnp.where(i >= self.maxIter, 0, self.initialValue * (1 + i / self.maxIter) ** self.power)  # it does grow


class MapSchedule(CountingSchedule):
    values: dict[int, float] = {}
    signatures = ("scheduleType values",)
    builder_signatures = ("scheduleType",)
    ignored = ("allkeyssorted",)

    def on_add(self, position: int, value: float) -> None:
        self.values = self.values | {position: value}

    def lower(self) -> Scalar:
        if 0 not in self.values:
            raise ConversionError("a MapSchedule needs a value for position 0")
        return super().lower()

    def formula(self, i: Array) -> Array:
        positions, values = zip(*sorted(self.values.items()), strict=True)
        return jnp.array(values)[(jnp.array(positions) <= i).sum() - 1]


class CycleSchedule(CountingSchedule):
    initialLearningRate: float | None = None
    maxLearningRate: float = 0.0
    cycleLength: int = 1
    annealingLength: int = 0
    annealingDecay: float = 0.1
    signatures = (
        "scheduleType initialLearningRate maxLearningRate cycleLength annealingLength annealingDecay",
        "scheduleType maxLearningRate cycleLength",
    )
    ignored = ("stepsize", "increment")

    def __init__(self, *arguments: object, **values: object) -> None:
        super().__init__(*arguments, **values)
        if self.initialLearningRate is None:
            self.initialLearningRate, self.annealingLength = self.maxLearningRate * 0.1, (self.cycleLength + 5) // 10

    def formula(self, i: Array) -> Array:
        low, position = self.initialLearningRate or 0, i % self.cycleLength
        half = (self.cycleLength - self.annealingLength) // 2
        cycling = self.maxLearningRate - (self.maxLearningRate - low) * jnp.abs(position - half) / max(half, 1)
        annealing = low * _power(self.annealingDecay, self.annealingLength - self.cycleLength + position)
        return jnp.where(position < 2 * half, cycling, annealing)


class RampSchedule(ISchedule):
    baseSchedule: ISchedule | None = None
    numIter: int = 1
    signatures = ("baseSchedule numIter",)

    def at(self, clock: Clock) -> Array:
        if self.baseSchedule is None:
            raise ConversionError("DL4J saves a RampSchedule without its settings: build the configuration instead")
        return self.baseSchedule.at(clock) * jnp.minimum(1, (clock.step + 1) / self.numIter)


class Coefficient(ISchedule, abstract=True):
    """The type of a field that holds a schedule, but may be given a number."""

    @classmethod
    def coerce(cls, value: object) -> Self:
        schedule: Any = FixedSchedule(value) if isinstance(value, int | float) else ISchedule.coerce(value)
        return schedule  # type: ignore[no-any-return]
