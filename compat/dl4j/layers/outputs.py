"""Output and loss layers. Their node gives pre-activations; the graph's `Output` holds the activation and the loss."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax import Array

import functional
from compat.common.errors import ConversionError
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.dense import AffineLayer, ShapeKeepingLayer
from compat.dl4j.layers.graph_draft import Edge, Wiring
from compat.dl4j.parts.activations import ActivationIdentity, ActivationLReLU
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.losses import (
    ILossFunction,
    LossBinaryXENT,
    LossKLD,
    LossMCXENT,
    LossMSE,
    LossNegativeLogLikelihood,
    LossPoisson,
    RecordLoss,
)
from compat.dl4j.parts.slots import Slot
from compat.dl4j.parts.updaters import IUpdater, NoOp
from compat.dl4j.schema.enums import CNN2DFormat, CNN3DFormat, RNNFormat
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Key, Output, Params, Share, Signal, Spec, layers, masked
from functional.activations import Activation, Identity
from functional.core.gradients import with_gradient_of
from functional.losses import Loss


@dataclass(frozen=True)
class LossWrapper(Loss):
    """Takes the labels that ``loss`` takes."""

    loss: Loss

    label_mask_decides = True

    @property
    def classifies(self) -> bool:  # type: ignore[override]
        return self.loss.classifies

    @property
    def independent_classes(self) -> bool:  # type: ignore[override]
        return self.loss.independent_classes

    def label_width(self, outputs: int) -> int:
        return self.loss.label_width(outputs)


@dataclass(frozen=True)
class ReportedAsMean(LossWrapper):
    """A summed loss whose score is divided by the batch size, though its gradient is not."""

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        losses = self.loss(z, labels, activation, *extras)
        return with_gradient_of(losses / len(losses), losses)


@dataclass(frozen=True)
class HalfTheSum(LossWrapper):
    """A mean over the outputs, made into half their sum, which is what MSE was up to 0.5.0."""

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        return self.loss(z, labels, activation, *extras) * (z.shape[-1] / 2)


@dataclass(frozen=True)
class AsIfSoftmax(LossWrapper):
    """A cross-entropy whose gradient is ``activation(z) - labels`` for every activation, as up to 0.5.0."""

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        slope = jax.lax.stop_gradient(masked(activation(z) - labels.value, labels.mask))
        return with_gradient_of(self.loss(z, labels, activation, *extras), (slope * z).reshape(len(z), -1).sum(1))


class ScoredLayer(Layer, abstract=True):
    """A layer with a loss.

    Attributes:
        inherits_mask: Whether the features' mask serves where the labels have none.
        masks_output: Whether the features' mask zeroes its predictions.
    """

    lossFn: ILossFunction = option(LossMCXENT(), "lossFunction")
    builder_signatures = ("lossFn",)
    ignored = ("customlossfunction", "legacybatchscaledl2")

    activates_last = False
    inherits_mask: ClassVar[bool] = True
    masks_output: ClassVar[bool] = False

    def read_fields(self, data: dict[str, Any]) -> None:
        super().read_fields(
            {key: value for key, value in data.items() if key != "lossFunction" or not data.get("lossFn")}
        )

    def settle(self, release: Release, **flags: Any) -> None:
        super().settle(release, **flags)
        self.lossFn.settle(release)

    def activation(self) -> Activation:
        return Identity()

    def loss(self, wiring: Wiring) -> Loss:
        return self.lossFn.lower()

    def defects(self, release: Release) -> list[str]:
        is_wrong = release.misderives_binary_loss and isinstance(self.lossFn, LossBinaryXENT)
        is_wrong |= release.first_formulas and isinstance(self.lossFn, LossKLD | LossPoisson)
        leaks = release.loses_leaky_slope and self.reads_leaky_alpha and isinstance(self.activationFn, ActivationLReLU)
        found = {f"{release.name} misderives this loss": is_wrong, "scores another leaky slope than it predicts": leaks}
        return [*super().defects(release), *(defect for defect, present in found.items() if present)]

    def sums_score(self, release: Release) -> bool:
        """Whether ``miniBatch(false)`` stops the division of the score, as it does that of the gradient."""
        return False

    def output(self, wiring: Wiring, name: str, z: Edge) -> Output:
        """The graph's output for the pre-activations ``z``."""
        loss = self.loss(wiring)
        return Output(
            name,
            self.in_release((self.activationFn or ActivationIdentity()).lower(), wiring.release),
            loss if wiring.mini_batch or self.sums_score(wiring.release) else ReportedAsMean(loss),
            channels_first=z.channels_first,
            reduction="examples" if wiring.mini_batch else "sum",
            inherit_mask=self.inherits_mask,
            zero_masked=self.masks_output,
        )

    def lower(self, wiring: Wiring, name: str, x: Edge) -> Edge:
        z = super().lower(wiring, name, x)
        if not wiring.sketch:
            wiring.outputs[name] = self.output(wiring, name, z)
        return z


class BaseOutputLayer(ScoredLayer, AffineLayer, abstract=True):
    def defaults(self, release: Release) -> dict[str, Any]:
        return {"activationFn": "softmax" if release.outputs_default_to_softmax else None}

    def loss(self, wiring: Wiring) -> Loss:
        loss = super().loss(wiring)
        loss = replace(loss, masks_input=True) if isinstance(loss, RecordLoss) else loss
        first: dict[type, type[LossWrapper]] = {
            LossMSE: HalfTheSum,
            LossMCXENT: AsIfSoftmax,
            LossNegativeLogLikelihood: AsIfSoftmax,
        }
        kind = first.get(type(self.lossFn)) if wiring.release.first_formulas else None
        return loss if kind is None else kind(loss)

    def sums_score(self, release: Release) -> bool:
        return release.sums_score_without_minibatch

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.Dense(**self.dense_options(wiring), zero_masked=False)


class OutputLayer(BaseOutputLayer, wrapper="output"):
    masks_output, reads_leaky_alpha = True, True


class RnnOutputLayer(BaseOutputLayer, wrapper="rnnoutput"):
    rnnDataFormat: RNNFormat | None = option(None, "dataFormat")

    rank, layout_field, inherits_mask = 3, "rnnDataFormat", False

    def to_json(self) -> dict[str, object]:
        return {"rnnDataFormat": RNNFormat.NCW.value} | super().to_json()  # DL4J cannot train it without one


class BaseLossLayer(ScoredLayer, ShapeKeepingLayer, abstract=True):
    def on_nIn(self, size: int) -> None:
        raise ConversionError("a loss layer has no parameters, so its size is that of its input")

    on_nOut = on_nIn

    def drops_input(self, release: Release) -> bool:
        return False

    def operation(self, wiring: Wiring) -> functional.Layer:
        return layers.Activate(Identity())


class LossLayer(BaseLossLayer, wrapper="loss"):
    rank, masks_output, reads_leaky_alpha = 2, True, True

    def defaults(self, release: Release) -> dict[str, Any]:
        return {"activationFn": "identity"}

    def fit_input(self, given: InputType, override: bool) -> None:
        super().fit_input(given, override)
        self.nIn = given.features


class RnnLossLayer(BaseLossLayer):
    rnnDataFormat: RNNFormat = option(RNNFormat.NCW, "dataFormat")

    rank, layout_field = 3, "rnnDataFormat"


class CnnLossLayer(BaseLossLayer):
    format: CNN2DFormat = CNN2DFormat.NCHW

    rank, layout_field = 4, "format"

    def start_builder(self, arguments: tuple[object, ...]) -> None:
        super().start_builder(arguments)
        if not arguments:
            self.activationFn = ActivationIdentity()


class Cnn3DLossLayer(BaseLossLayer):
    dataFormat: CNN3DFormat = CNN3DFormat.NCDHW
    builder_signatures = ("dataFormat",)

    rank, layout_field = 5, "dataFormat"

    def defaults(self, release: Release) -> dict[str, Any]:
        return {"activationFn": "identity"}


@dataclass(frozen=True)
class CenteredDense(layers.Dense):
    """A dense layer that also stores ``centers [features, n]``, one for each class."""

    keeps_examples_apart = True

    def init(self, key: Key, x: Spec) -> Params:
        return super().init(key, x) | {"centers": jnp.zeros((self.features, x.features))}


@dataclass(frozen=True)
class Centers(functional.Layer):
    """Gives the centres that it shares with a `CenteredDense`, so that the loss can read them."""

    classes: int

    def init(self, key: Key, x: Spec) -> Params:
        return {"centers": jnp.zeros((self.classes, x.features))}

    def apply(self, params: Params, x: Array) -> Array:
        return params["centers"]

    def output_mask(self, *inputs: Signal) -> None:
        return None


@dataclass(frozen=True)
class CenterLoss(LossWrapper):
    """Adds ``pull / 2`` times each input's squared distance from its class's centre, and moves the centres at ``rate``.

    With ``exact``, the centres get the true gradient instead.
    """

    pull: float
    rate: float
    exact: bool

    def __call__(self, z: Array, labels: Signal, activation: Activation, *extras: Signal) -> Array:
        (x, _), (centers, _), y = *extras, labels.value
        offsets = x - y @ (centers if self.exact else jax.lax.stop_gradient(centers))
        losses = self.loss(z, labels, activation) + self.pull / 2 * masked(offsets**2, labels.mask).sum(-1)
        if self.exact:
            return losses
        drift = jax.lax.stop_gradient(-self.rate * y.T @ offsets / (1 + y.sum(0))[:, None])
        return with_gradient_of(losses, losses + (drift * centers).sum() / len(losses))


class CenterLossOutputLayer(OutputLayer):
    alpha: float = 0.05
    lambda_: float = 2e-4
    gradientCheck: bool = False

    def slots(self, release: Release) -> tuple[Slot, ...]:
        return (*super().slots(release), Slot("cL", "centers", (self.nOut, self.nIn), "other"))

    def updater_for(self, slot: Slot) -> IUpdater:
        return NoOp() if slot.key == "cL" else super().updater_for(slot)

    def sums_score(self, release: Release) -> bool:
        return False

    def operation(self, wiring: Wiring) -> functional.Layer:
        return CenteredDense(**self.dense_options(wiring), zero_masked=False)

    def loss(self, wiring: Wiring) -> Loss:
        return CenterLoss(super().loss(wiring), self.lambda_, self.alpha, self.gradientCheck)

    def output(self, wiring: Wiring, name: str, z: Edge) -> Output:
        x, shares = Edge(wiring.nodes[-1].inputs[0]), (Share("centers", name, "centers"),)
        centers = wiring.add(f"{name}/centers", Centers(self.nOut), x, in_features=self.nIn, shares=shares)
        return replace(super().output(wiring, name, z), extras=(x.name, centers.name))
