"""Penalties and constraints."""

from dataclasses import dataclass, replace

import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.dl4j.parts.schedules import Coefficient
from compat.dl4j.parts.slots import Slot
from compat.dl4j.schema.records import Record, Snapshot
from compat.dl4j.schema.releases import Release
from functional import Params
from functional.regularizers import Constraint, Penalty


class Regularization(Record, family="regularisation", package="org.nd4j.linalg.learning.regularization"):
    """A penalty on a layer's weights or biases."""

    def lower(self, names: tuple[str, ...], per_example: bool) -> Penalty:
        raise NotImplementedError


class L1Regularization(Regularization):
    l1: Coefficient = Coefficient.coerce(0)
    signatures = ("l1",)

    def lower(self, names: tuple[str, ...], per_example: bool) -> Penalty:
        return Penalty(names, l1=self.l1.lower(), per_example=per_example)


class L2Regularization(Regularization):
    l2: Coefficient = Coefficient.coerce(0)
    signatures = ("l2",)

    def lower(self, names: tuple[str, ...], per_example: bool) -> Penalty:
        return Penalty(names, l2=self.l2.lower(), per_example=per_example)


class WeightDecay(Regularization):
    coeff: Coefficient = Coefficient.coerce(0)
    applyLR: bool = True
    signatures = ("coeff applyLR",)

    def lower(self, names: tuple[str, ...], per_example: bool) -> Penalty:
        return Decay(names, l2=self.coeff.lower(), per_example=per_example, times_rate=self.applyLR)


@dataclass(frozen=True)
class Decay(Penalty):
    """A penalty that DL4J's own updater applies after its rule, ``times_rate`` or not."""

    times_rate: bool = True


class LayerConstraint(Record, family="constraint", package="org.deeplearning4j.nn.conf.constraint"):
    """A projection of the parameters ``params`` after each update. Norms are over ``dimensions`` of DL4J's shape."""

    params: tuple[str, ...] = ()
    epsilon: float = 1e-6
    dimensions: tuple[int, ...] = ()

    def lower(self, slots: tuple[Slot, ...], release: Release) -> Constraint:
        chosen = tuple(slot for slot in slots if slot.key in self.params and slot.role != "statistic")
        if self.dimensions == (0,) and not release.vectors_are_rows:
            chosen = tuple(replace(slot, shape=(slot.size,)) if slot.is_vector else slot for slot in chosen)
        for slot in chosen:
            if not all(-len(slot.shape) <= axis < len(slot.shape) for axis in self.dimensions):
                raise ConversionError(f"{slot.key} {list(slot.shape)} has no dimensions {list(self.dimensions)}")
        return RecordConstraint(self.snapshot(), chosen)

    def project(self, w: Array) -> Array:
        return w * self.factor(jnp.sqrt((w * w).sum(self.dimensions or None, keepdims=True)))

    def factor(self, norm: Array) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class RecordConstraint(Constraint):
    """The `LayerConstraint.project` of a record, on ``slots``."""

    source: Snapshot
    slots: tuple[Slot, ...]

    def __call__(self, params: Params) -> Params:
        project = self.source.record.project
        projected: Params = {}
        for slot in self.slots:
            projected |= slot.unpack(project(project(slot.pack(params))))  # DL4J applies each twice
        return projected


class MaxNormConstraint(LayerConstraint):
    maxNorm: float = 1.0
    signatures = ("maxNorm *dimensions", "maxNorm params *dimensions")

    def factor(self, norm: Array) -> Array:
        return jnp.minimum(norm, self.maxNorm) / (norm + self.epsilon)


class MinMaxNormConstraint(LayerConstraint):
    min: float = 0.0
    max: float = 1.0
    rate: float = 1.0
    signatures = ("min max *dimensions", "min max rate *dimensions", "min max rate params *dimensions")

    def take_arguments(self, signatures: tuple[str, ...], arguments: tuple[object, ...]) -> None:
        has_rate = len(arguments) > 2 and isinstance(arguments[2], float)  # 1.0 is a rate, and 1 a dimension
        super().take_arguments(signatures[1:] if has_rate else signatures, arguments)

    def factor(self, norm: Array) -> Array:
        factor = jnp.clip(norm, self.min, self.max) / (norm + self.epsilon)
        return factor if self.rate == 1 else self.rate * factor + (1 - self.rate) * (norm + self.epsilon)


class UnitNormConstraint(LayerConstraint):
    signatures = ("*dimensions", "params *dimensions")

    def factor(self, norm: Array) -> Array:
        return 1 / norm


class NonNegativeConstraint(LayerConstraint):
    def project(self, w: Array) -> Array:
        return jnp.maximum(w, 0)
