"""Loss functions. Where DL4J's gradient is not its score's derivative, both are reproduced."""

import math
from dataclasses import dataclass
from enum import auto
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError, KnownDifference, warn
from compat.dl4j.schema.builders import Buildable
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.schema.json_arrays import array_to_json
from compat.dl4j.schema.records import Snapshot, UnknownClassError, option
from compat.dl4j.schema.releases import Release
from functional import Signal, losses, masked
from functional.activations import Activation, Softmax
from functional.core.gradients import magnitude, root, with_gradient_of

_FLOOR = 1e-5


class ILossFunction(Buildable, family="loss", package="org.nd4j.linalg.lossfunctions.impl"):
    """A loss. `terms` gets pre-activations ``z`` and labels ``y``, both ``[..., outputs]``."""

    classifies: ClassVar[bool] = False
    independent_classes: ClassVar[bool] = False

    @classmethod
    def coerce(cls, value: object) -> Self:
        if not isinstance(value, str):
            return super().coerce(value)
        loss = cls.member(_LOSS_OF[LossFunction.valueOf(value)])()
        loss.calls.add(str(LossFunction.valueOf(value)))  # several names lead to one class
        return loss

    @classmethod
    def member(cls, name: str) -> type[Self]:
        return super().member(f"loss{name}" if f"loss{name}".lower() in cls.members else name)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Any:
        try:
            return super().from_json(data)
        except UnknownClassError as error:
            warn(f"{error}. Until then the model predicts, but cannot be trained or scored")
            return UnknownLoss(stored=data, reason=str(error))

    def settle(self, release: Release) -> None:
        """Fill in the settings whose default depends on the release."""

    def lower(self) -> losses.Loss:
        """The loss for a model."""
        return RecordLoss(self.snapshot())

    def label_width(self, outputs: int) -> int:
        return outputs

    def terms(self, z: Array, y: Array, activation: Activation) -> Array:
        return self.compare(activation(z), y)

    def compare(self, a: Array, y: Array) -> Array:
        """The terms, for a loss that needs only the activated output ``a``."""
        raise NotImplementedError

    def total(self, z: Array, labels: Signal, activation: Activation) -> Array:
        """Each example's loss, ``[batch]``."""
        terms = self.terms(z, labels.value, activation)
        if labels.mask is not None and labels.mask.ndim == z.ndim and labels.mask.shape[-1] > terms.shape[-1]:
            raise ValueError(f"{type(self).__name__} with {activation} cannot mask single outputs")
        return masked(terms, labels.mask).reshape(len(z), -1).sum(1)


@dataclass(frozen=True)
class RecordLoss(losses.Loss):
    """The loss that a record describes. With ``masks_input``, the pre-activations are multiplied by the mask too."""

    source: Snapshot
    masks_input: bool = False

    label_mask_decides = True

    def __str__(self) -> str:
        return self.source.name

    @property
    def by_position(self) -> bool:
        return not isinstance(self.source.record, LossFMeasure)

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return bool(self.source.record.classifies)

    @property
    def independent_classes(self) -> bool:  # type: ignore[override]
        return bool(self.source.record.independent_classes)

    def label_width(self, outputs: int) -> int:
        return int(self.source.record.label_width(outputs))

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        terms: Array = self.source.record.terms(z, labels, activation)
        return terms

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        z = with_gradient_of(masked(z, labels.mask), z) if self.masks_input and labels.mask is not None else z
        total: Array = self.source.record.total(z, labels, activation)
        return total


class UnknownLoss(ILossFunction, abstract=True):
    """A loss class that has no record. It is written back as it was read."""

    stored: Any = None
    reason: str = ""

    def lower(self) -> losses.Loss:
        return RefusedLoss(self.reason)

    def to_json(self) -> dict[str, object]:
        return dict(self.stored)


@dataclass(frozen=True)
class RefusedLoss(losses.Loss):
    """Lets a model predict, and says why it cannot be scored."""

    reason: str

    def terms(self, z: Array, labels: Array, activation: Activation) -> Array:
        raise ConversionError(self.reason)


class WeightedLoss(ILossFunction, abstract=True):
    """A loss whose terms may be weighted by output."""

    weights: tuple[float, ...] | None = None
    signatures: ClassVar[tuple[str, ...]] = ("weights",)

    def weighted(self, terms: Array) -> Array:
        if self.weights is None:
            return terms
        if len(self.weights) != terms.shape[-1]:
            raise ValueError(f"{type(self).__name__} has {len(self.weights)} weights for {terms.shape[-1]} outputs")
        return terms * jnp.array(self.weights, terms.dtype)

    def terms(self, z: Array, y: Array, activation: Activation) -> Array:
        return self.weighted(super().terms(z, y, activation))

    def to_json(self) -> dict[str, object]:
        return super().to_json() | ({} if self.weights is None else {"weights": array_to_json(self.weights)})


class LossMCXENT(WeightedLoss):
    softmaxClipEps: float | None = option(missing=0.0)
    signatures = ("weights", "softmaxClipEps weights")
    classifies = True

    def settle(self, release: Release) -> None:
        if self.softmaxClipEps is None:
            self.softmaxClipEps = 1e-10 if release.clips_softmax else 0

    def terms(self, z: Array, y: Array, activation: Activation) -> Array:
        if not isinstance(activation, Softmax):
            return self.weighted(losses.CrossEntropy().terms(z, y, activation))
        logs, y, eps = jax.nn.log_softmax(z), self.weighted(y), self.softmaxClipEps
        score = -(y * (jnp.clip(logs, math.log(eps), math.log1p(-eps)) if eps else logs)).sum(-1, keepdims=True)
        if self.weights is not None:
            return with_gradient_of(score, -(y * logs).sum(-1, keepdims=True))
        # The gradient is softmax(z) - y, whatever the clip did and whatever the labels add up to.
        return with_gradient_of(score, (jax.lax.stop_gradient(jnp.exp(logs) - y) * z).sum(-1, keepdims=True))


class LossNegativeLogLikelihood(LossMCXENT):
    pass


class LossSparseMCXENT(LossMCXENT):
    """Class ids are accepted as labels by every classifying loss here, so this adds nothing."""


class LossBinaryXENT(WeightedLoss):
    clipEps: float | None = option(missing=0.0)
    signatures = ("clipEps", "weights", "clipEps weights")
    classifies = independent_classes = True

    def settle(self, release: Release) -> None:
        if self.clipEps is None:
            self.clipEps = 1e-5 if release.clips_sigmoid else 0

    def terms(self, z: Array, y: Array, activation: Activation) -> Array:
        if self.clipEps:
            a = activation(z)
            clipped = with_gradient_of(jnp.clip(a, self.clipEps, 1 - self.clipEps), a)
            terms = -y * jnp.log(clipped) - (1 - y) * jnp.log1p(-clipped)
        else:
            terms = losses.BinaryCrossEntropy().terms(z, y, activation)
        if isinstance(activation, Softmax):
            terms = with_gradient_of(-y * jax.nn.log_softmax(z), terms)
        return self.weighted(terms)


class LossL2(WeightedLoss):
    def compare(self, a: Array, y: Array) -> Array:
        return (a - y) ** 2


class LossMSE(WeightedLoss):
    def settle(self, release: Release) -> None:
        for name in self.calls & {"SQUARED_LOSS", "RMSE_XENT"} if release.first_formulas else ():
            warn(KnownDifference(f"DL4J {release.name} misderives {name}; here it is trained as that release's MSE"))

    def compare(self, a: Array, y: Array) -> Array:
        return (a - y) ** 2 / a.shape[-1]


class LossL1(WeightedLoss):
    def compare(self, a: Array, y: Array) -> Array:
        return magnitude(a - y)


class LossMAE(WeightedLoss):
    def compare(self, a: Array, y: Array) -> Array:
        return magnitude(a - y) / a.shape[-1]


class LossMAPE(WeightedLoss):
    def total(self, z: Array, labels: Signal, activation: Activation) -> Array:
        y, mask = labels
        padding = 1 - masked(jnp.ones_like(y), None if mask is None else mask != 0)
        return super().total(z, Signal(y + padding, mask), activation)  # no 0/0 where the labels are padding

    def compare(self, a: Array, y: Array) -> Array:
        return 100 * magnitude((y - a) / y) / a.shape[-1]


class LossMSLE(WeightedLoss):
    def compare(self, a: Array, y: Array) -> Array:
        return jnp.log((a + 1) / (y + 1)) ** 2 / a.shape[-1]


class LossKLD(ILossFunction):
    def compare(self, a: Array, y: Array) -> Array:
        clipped_a, clipped_y = jnp.clip(a, _FLOOR, 1), jnp.clip(y, _FLOOR, 1)
        slope = jax.lax.stop_gradient(-y / jnp.where(y == 0, 1, a))
        return with_gradient_of(clipped_y * jnp.log(clipped_y / clipped_a), slope * a)


class LossPoisson(ILossFunction):
    def compare(self, a: Array, y: Array) -> Array:
        return a - y * jnp.log(jnp.where(y == 0, 1, a))


class LossHinge(ILossFunction):
    def compare(self, a: Array, y: Array) -> Array:
        return jax.nn.relu(1 - y * a)


class LossSquaredHinge(ILossFunction):
    def compare(self, a: Array, y: Array) -> Array:
        return jax.nn.relu(1 - y * a) ** 2


class LossCosineProximity(ILossFunction):
    def compare(self, a: Array, y: Array) -> Array:
        lengths = [jnp.maximum(root((x * x).sum(-1, keepdims=True)), _FLOOR) for x in (a, y)]
        return -(a * y).sum(-1, keepdims=True) / (lengths[0] * lengths[1])


class LossWasserstein(ILossFunction):
    def compare(self, a: Array, y: Array) -> Array:
        return y * a / a.shape[-1]


class LossMultiLabel(ILossFunction):
    classifies = independent_classes = True

    def compare(self, a: Array, y: Array) -> Array:
        pairs = y[..., :, None] * (1 - y)[..., None, :]
        total = (pairs * jnp.exp(a[..., None, :] - a[..., :, None])).sum((-1, -2))
        return (total / jnp.maximum(pairs.sum((-1, -2)), 1))[..., None]


class LossFMeasure(ILossFunction):
    beta: float = 1.0
    signatures = ("beta",)
    classifies = True

    def total(self, z: Array, labels: Signal, activation: Activation) -> Array:
        if z.shape[-1] > 2:
            raise ValueError(f"LossFMeasure takes one or two outputs, not {z.shape[-1]}")
        a, y = (masked(x, labels.mask) for x in (activation(z), labels.value))
        if z.shape[-1] == 1:
            not_a, not_y = (masked(1 - x, labels.mask) for x in (a, y))
        else:  # only the second column has a gradient, which is right for softmax
            not_a, not_y, a, y = with_gradient_of(a[..., 0], -a[..., 1]), y[..., 0], a[..., 1], y[..., 1]
        hits = (1 + self.beta**2) * (y * a).sum()
        whole = hits + self.beta**2 * (y * not_a).sum() + (not_y * a).sum()
        return jnp.full(len(z), jnp.where(whole == 0, 0, 1 - hits / jnp.where(whole == 0, 1, whole)) / len(z))


class LossMixtureDensity(ILossFunction):
    """The outputs are the weights, the deviations and the means of a mixture of Gaussians, in that order."""

    mixtures: int = option(0, "gaussians", "nmixtures", "mmixtures")
    labelWidth: int = option(0, "mlabelWidth")

    def label_width(self, outputs: int) -> int:
        return self.labelWidth

    def compare(self, a: Array, y: Array) -> Array:
        count, width = self.mixtures, self.labelWidth
        if a.shape[-1] != count * (width + 2):
            raise ValueError(
                f"{count} Gaussians of width {width} need {count * (width + 2)} outputs, not {a.shape[-1]}"
            )
        log_weights, log_sigma = jax.nn.log_softmax(a[..., :count]), a[..., count : 2 * count]
        distance = ((y[..., None, :] - a[..., 2 * count :].reshape(*a.shape[:-1], count, width)) ** 2).sum(-1)
        log_density = -distance / (2 * jnp.exp(2 * log_sigma)) - width * (log_sigma + math.log(2 * math.pi) / 2)
        return -jax.nn.logsumexp(log_weights + log_density, -1, keepdims=True)


class LossFunction(JavaEnum):
    """Names for the losses with their default settings."""

    MSE = auto()
    L1 = auto()
    XENT = auto()
    MCXENT = auto()
    SPARSE_MCXENT = auto()
    SQUARED_LOSS = auto()
    RECONSTRUCTION_CROSSENTROPY = auto()
    NEGATIVELOGLIKELIHOOD = auto()
    COSINE_PROXIMITY = auto()
    HINGE = auto()
    SQUARED_HINGE = auto()
    KL_DIVERGENCE = auto()
    MEAN_ABSOLUTE_ERROR = auto()
    L2 = auto()
    MEAN_ABSOLUTE_PERCENTAGE_ERROR = auto()
    MEAN_SQUARED_LOGARITHMIC_ERROR = auto()
    POISSON = auto()
    WASSERSTEIN = auto()
    EXPLL = auto()
    RMSE_XENT = auto()

    def getILossFunction(self) -> ILossFunction:
        return ILossFunction.coerce(self)


class LossFunctions:
    """The class that Java nests `LossFunction` in."""

    LossFunction = LossFunction


_LOSS_OF = {member: member.replace("_", "") for member in LossFunction} | {
    LossFunction.XENT: "BinaryXENT",
    LossFunction.SQUARED_LOSS: "MSE",
    LossFunction.RMSE_XENT: "MSE",
    LossFunction.RECONSTRUCTION_CROSSENTROPY: "KLD",
    LossFunction.KL_DIVERGENCE: "KLD",
    LossFunction.MEAN_ABSOLUTE_ERROR: "MAE",
    LossFunction.MEAN_ABSOLUTE_PERCENTAGE_ERROR: "MAPE",
    LossFunction.MEAN_SQUARED_LOGARITHMIC_ERROR: "MSLE",
    LossFunction.EXPLL: "Poisson",
}
