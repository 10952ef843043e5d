"""Noise in training: on a layer's input, on its weights, or in its activation."""

from dataclasses import dataclass

import jax
import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.dl4j.parts.outer_layers import Wrapper
from compat.dl4j.parts.schedules import ISchedule, scheduled
from compat.dl4j.parts.weights import Distribution, NormalDistribution
from compat.dl4j.schema.records import Record, Snapshot, option
from functional import Carry, Context, Forward, Inputs, Layer, Params, Signal, layers
from functional.core.gradients import with_gradient_of
from functional.schedules import Clock, Scalar, Schedule, value_at


class IDropout(Record, family="dropout", package="org.deeplearning4j.nn.conf.dropout"):
    """Noise on a layer's input."""

    def lower(self) -> Layer:
        return InputNoise(self.snapshot())

    def perturb(self, x: Array, context: Context) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class InputNoise(Layer):
    """The `IDropout.perturb` of a record, in training only. Any shape."""

    source: Snapshot

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        y = self.source.record.perturb(x, context).astype(x.dtype) if context.training else x
        return Signal(y, mask), statistics, carry


@dataclass(frozen=True)
class Complement(Schedule):
    """One minus a schedule."""

    schedule: Schedule

    def __call__(self, clock: Clock) -> Array:
        return 1 - self.schedule(clock)


class Dropout(IDropout):
    """``p`` is the probability of *keeping* a value."""

    p: float | None = None
    pSchedule: ISchedule | None = None
    signatures = ("p", "pSchedule")

    def drop_rate(self) -> Scalar:
        keep = scheduled(self.p, self.pSchedule)
        if isinstance(keep, Schedule):
            return Complement(keep)
        if not 0 < keep <= 1:
            raise ConversionError(f"the probability of keeping a value must be above 0 and at most 1, not {keep}")
        return 1 - keep

    def lower(self) -> Layer:
        return layers.Dropout(self.drop_rate())


class SpatialDropout(Dropout):
    def lower(self) -> Layer:
        return layers.Dropout(self.drop_rate(), whole_channels=True)


class AlphaDropout(Dropout):
    alpha: float = 1.6732632423543772
    lambda_: float = 1.0507009873554804
    ignored = ("alphaprime", "a", "b", "lastpvalue")

    def lower(self) -> Layer:
        return InputNoise(self.snapshot())

    def perturb(self, x: Array, context: Context) -> Array:
        drop, low = value_at(self.drop_rate(), context.clock), -self.lambda_ * self.alpha
        scale = ((1 - drop) * (1 + low**2 * drop)) ** -0.5
        return jnp.asarray(scale * (jnp.where(jax.random.bernoulli(context.key, drop, x.shape), low, x) - drop * low))


class GaussianDropout(IDropout):
    rate: float | None = None
    rateSchedule: ISchedule | None = None
    signatures = ("rate", "rateSchedule")

    def perturb(self, x: Array, context: Context) -> Array:
        rate = value_at(scheduled(self.rate, self.rateSchedule), context.clock)
        return x * (1 + jnp.sqrt(rate / (1 - rate)) * jax.random.normal(context.key, x.shape))


class GaussianNoise(IDropout):
    stddev: float | None = None
    stddevSchedule: ISchedule | None = None
    signatures = ("stddev", "stddevSchedule")

    def perturb(self, x: Array, context: Context) -> Array:
        deviation = value_at(scheduled(self.stddev, self.stddevSchedule), context.clock)
        return x + deviation * jax.random.normal(context.key, x.shape)


class IWeightNoise(Record, family="weight noise", package="org.deeplearning4j.nn.conf.weightnoise"):
    """Noise on a layer's weights."""

    applyToBias: bool = False

    def perturb(self, w: Array, context: Context) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class NoisyWeights(Wrapper):
    """``layer`` with noise on the parameters ``names`` in training. The clean ones get the noisy ones' gradient."""

    noise: Snapshot
    names: tuple[str, ...]

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        for name in self.names if context.training else ():
            noisy = self.noise.record.perturb(params[name], context.child(name)).astype(params[name].dtype)
            params = params | {name: with_gradient_of(noisy, params[name])}
        return super().forward(params, statistics, carry, inputs, context)


class DropConnect(IWeightNoise):
    weightRetainProb: float | None = None
    weightRetainProbSchedule: ISchedule | None = None
    applyToBias = option(False, key="applyToBiases")
    signatures = tuple(f"weightRetainProb{a}{b}" for a in ("", "Schedule") for b in ("", " applyToBias"))

    def perturb(self, w: Array, context: Context) -> Array:
        keep = value_at(scheduled(self.weightRetainProb, self.weightRetainProbSchedule), context.clock)
        return jnp.where(jax.random.bernoulli(context.key, keep, w.shape), w, 0)  # with no rescaling


class WeightNoise(IWeightNoise):
    distribution: Distribution = NormalDistribution()
    additive: bool = True
    signatures = ("distribution", "distribution additive", "distribution applyToBias additive")

    def perturb(self, w: Array, context: Context) -> Array:
        noise = self.distribution.lower()(context.key, w.shape)
        return w + noise if self.additive else w * noise


@dataclass(frozen=True)
class RandomizedReLU(Layer):
    """A leaky ReLU whose slopes are drawn from ``[low, high)`` in training. Any shape."""

    low: float
    high: float

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        middle = (self.low + self.high) / 2
        if context.training:
            y = jnp.where(x < 0, x * jax.random.uniform(context.key, x.shape, x.dtype, self.low, self.high), x)
        else:
            y = jnp.maximum(x, middle)  # DL4J passes the slope where a floor belongs
        return Signal(y, mask), statistics, carry
