"""The layers that are pretrained: RBM, autoencoder and variational autoencoder."""

from dataclasses import dataclass, replace
from enum import auto
from typing import Any, ClassVar

import jax
from jax import Array

import functional
from compat.common.errors import ConversionError, warn
from compat.dl4j.layers.base import LAYERS
from compat.dl4j.layers.dense import AffineLayer
from compat.dl4j.layers.graph_draft import Wiring
from compat.dl4j.parts.activations import (
    ActivationIdentity,
    ActivationRReLU,
    ActivationSigmoid,
    ActivationTanH,
    IActivation,
)
from compat.dl4j.parts.losses import ILossFunction, LossFunction
from compat.dl4j.parts.slots import Slot, bias, matrix
from compat.dl4j.schema.builders import Buildable
from compat.dl4j.schema.javalike import JavaEnum
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release
from functional import Carry, Context, Forward, Inputs, Key, Params, Signal, distributions
from functional.activations import Activation, Softmax
from functional.core.gradients import with_gradient_of
from functional.initializers import Constant
from functional.layers import autoencoders, boltzmann


class BasePretrainNetwork(AffineLayer, abstract=True):
    lossFunction: LossFunction = LossFunction.RECONSTRUCTION_CROSSENTROPY
    visibleBiasInit: float = 0.0
    preTrainIterations: int | None = option(written=False)  # DL4J stored it, and never read it
    hasBias = option(True, missing=True, written=False)
    ignored = ("pretrain", "customlossfunction")

    def slots(self, release: Release) -> tuple[Slot, ...]:
        visible = bias(self.nIn, "vb", "visible_b", pretrain_only=True)
        if not self.visible_bias_is_bias(release):
            visible = replace(visible, role="other")
        return matrix("W", "w", self.nIn, self.nOut), bias(self.nOut), *[visible] * release.stores_visible_bias

    def visible_bias_is_bias(self, release: Release) -> bool:
        """Whether the visible bias has the biases' rate and penalties."""
        return release.flat_hyperparameters

    def pretraining_options(self, wiring: Wiring) -> dict[str, Any]:
        slots = tuple(replace(slot, pretrain_only=False) for slot in self.slots(wiring.release) if slot.pretrain_only)
        return {"features": self.nOut, "pretraining_penalties": () if wiring.sketch else self.penalties(slots, wiring)}

    def tied_options(self, wiring: Wiring) -> dict[str, Any]:
        options = self.affine_options(wiring, self.nIn, self.nOut) | self.pretraining_options(wiring)
        loss = self.lossFunction.getILossFunction()
        if not wiring.sketch:
            loss.settle(wiring.release)
        return options | {"visible_bias_init": Constant(self.visibleBiasInit), "loss": loss.lower()}


@dataclass(frozen=True)
class MonitoredAutoEncoder(autoencoders.AutoEncoder):
    """Descends the gradient that DL4J climbs: the error ``x - reconstruction``, whatever the loss.

    As in DL4J, the loss is only a monitor, which activates the reconstruction a second time.
    """

    sparsity: float = 0.0

    def pretraining_loss(self, params: Params, x: Array, key: Key) -> Array:
        warn("DL4J pretrains an AutoEncoder uphill, so that it reconstructs ever worse; here it is trained downhill")
        corrupted = self.corrupt(x, key)
        inward = self.up(params, corrupted)
        h = self.activation(inward)
        if self.sparsity:
            h = with_gradient_of(h, jax.lax.stop_gradient(h * (h - self.sparsity)) * inward)
        outward = self.down(params, h)
        restored = jax.lax.stop_gradient(self.activation(outward))
        score = self.loss(restored, Signal(corrupted), self.activation)
        return with_gradient_of(score, ((restored - x) * outward).sum(-1))


class AutoEncoder(BasePretrainNetwork, wrapper="autoEncoder"):
    corruptionLevel: float = 0.3
    sparsity: float = 0.0
    builder_signatures = ("corruptionLevel",)

    def input_noise(self, wiring: Wiring) -> None:
        return None  # DL4J stores a dropout here, and never applies it

    def operation(self, wiring: Wiring) -> functional.Layer:
        return MonitoredAutoEncoder(
            **self.tied_options(wiring), corruption=self.corruptionLevel, sparsity=self.sparsity
        )


class HiddenUnit(JavaEnum):
    """The kinds of an `RBM`'s hidden units."""

    RECTIFIED = auto()
    BINARY = auto()
    GAUSSIAN = auto()
    SOFTMAX = auto()
    IDENTITY = auto()


class VisibleUnit(JavaEnum):
    """The kinds of an `RBM`'s visible units."""

    BINARY = auto()
    GAUSSIAN = auto()
    SOFTMAX = auto()
    LINEAR = auto()
    IDENTITY = auto()


@dataclass(frozen=True)
class NoisyUnits(boltzmann.GaussianUnits):
    """Their very value is a sample, and a sample adds noise again."""

    def value(self, z: Array, key: Key) -> Array:
        return self.sample(z, key)


@dataclass(frozen=True)
class ShiftedRectifiedUnits(boltzmann.RectifiedUnits):
    """Their noise has their value as its mean."""

    def sample(self, value: Array, key: Key) -> Array:
        noise = value + jax.random.normal(key, value.shape, value.dtype)
        return jax.nn.relu(value + jax.nn.sigmoid(value) ** 0.5 * noise)


@dataclass(frozen=True)
class SoftmaxUnits(boltzmann.Units):
    """A sample is the softmax of their value."""

    activation: Activation = Softmax()

    def sample(self, value: Array, key: Key) -> Array:
        return self.activation(value)


_UNITS: dict[str, boltzmann.Units] = {
    "BINARY": boltzmann.BinaryUnits(),
    "GAUSSIAN": NoisyUnits(),
    "IDENTITY": boltzmann.Units(),
    "LINEAR": boltzmann.GaussianUnits(),
    "RECTIFIED": ShiftedRectifiedUnits(),
    "SOFTMAX": SoftmaxUnits(),
}


@dataclass(frozen=True, kw_only=True)
class MonitoredRBM(boltzmann.RBM):
    """Its monitor is ``loss`` on the ``activation`` of a sample of the visible units."""

    loss: functional.losses.Loss
    activation: Activation

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        return Signal(self.hidden.value(self.up(params, x), context.key), mask), statistics, carry

    def monitor(self, x: Array, v: Array, key: Key) -> Array:
        return self.loss(self.visible.sample(v, key), Signal(x), self.activation)


class RBM(BasePretrainNetwork):
    hiddenUnit: HiddenUnit = HiddenUnit.BINARY
    visibleUnit: VisibleUnit = VisibleUnit.BINARY
    k: int = 1
    sparsity: float = 0.0
    builder_signatures = ("hiddenUnit visibleUnit", "hiddenUnit visibleUnit k sparsity")

    HiddenUnit: ClassVar[type[HiddenUnit]] = HiddenUnit
    VisibleUnit: ClassVar[type[VisibleUnit]] = VisibleUnit

    def visible_bias_is_bias(self, release: Release) -> bool:
        return True

    def operation(self, wiring: Wiring) -> functional.Layer:
        return MonitoredRBM(
            **self.tied_options(wiring),
            hidden=_UNITS[self.hiddenUnit],
            visible=_UNITS[self.visibleUnit],
            steps=self.k,
            sparsity=self.sparsity,
            sample_first=False,
        )


class ReconstructionDistribution(Buildable, family="reconstruction distribution", package=f"{LAYERS}.variational"):
    """What a `VariationalAutoencoder`'s decoder describes."""

    def settle(self, release: Release) -> None:
        """Fill in the settings whose default depends on the release."""

    def lower(self) -> distributions.Distribution:
        raise NotImplementedError

    def hasLossFunction(self) -> bool:
        return not self.lower().is_normalized

    def distributionInputSize(self, size: int) -> int:
        return self.lower().width(size)


class ActivatedDistribution(ReconstructionDistribution, abstract=True):
    activationFn: IActivation = option(ActivationIdentity(), "activationFunction")
    signatures = ("activationFn",)


class GaussianReconstructionDistribution(ActivatedDistribution, wrapper="Gaussian"):
    def lower(self) -> distributions.Distribution:
        return distributions.Gaussian(self.activationFn.lower())


class BernoulliReconstructionDistribution(ActivatedDistribution, wrapper="Bernoulli"):
    activationFn = option(ActivationSigmoid(), "activationFunction")

    def lower(self) -> distributions.Distribution:
        return distributions.Bernoulli(self.activationFn.lower())


class ExponentialReconstructionDistribution(ActivatedDistribution, wrapper="Exponential"):
    def lower(self) -> distributions.Distribution:
        return distributions.Exponential(self.activationFn.lower())


class LossFunctionWrapper(ActivatedDistribution, wrapper="LossWrapper"):
    lossFunction: ILossFunction | None = None
    signatures = ("activationFn lossFunction",)

    def settle(self, release: Release) -> None:
        if self.lossFunction is not None:
            self.lossFunction.settle(release)

    def lower(self) -> distributions.Distribution:
        if self.lossFunction is None:
            raise ConversionError("LossFunctionWrapper has no loss function")
        return distributions.Scored(self.lossFunction.lower(), self.activationFn.lower())


class CompositeReconstructionDistribution(ReconstructionDistribution, wrapper="Composite"):
    distributionSizes: tuple[int, ...] = ()
    reconstructionDistributions: tuple[ReconstructionDistribution, ...] = ()
    totalSize: int = 0
    signatures = ("distributionSizes reconstructionDistributions totalSize",)

    def on_addDistribution(self, size: int, distribution: ReconstructionDistribution) -> None:
        self.reconstructionDistributions += (distribution,)
        self.distributionSizes += (size,)
        self.totalSize = sum(self.distributionSizes)

    def settle(self, release: Release) -> None:
        for part in self.reconstructionDistributions:
            part.settle(release)

    def lower(self) -> distributions.Distribution:
        parts = tuple(part.lower() for part in self.reconstructionDistributions)
        return distributions.Columns(self.distributionSizes, parts)


_HEADS = {"mean": "pZXMean", "log_variance": "pZXLogStd2", "output": "pXZ"}


class VariationalAutoencoder(BasePretrainNetwork, package=f"{LAYERS}.variational"):
    encoderLayerSizes: tuple[int, ...] = (100,)
    decoderLayerSizes: tuple[int, ...] = (100,)
    outputDistribution: ReconstructionDistribution = option(
        GaussianReconstructionDistribution(ActivationTanH()), "reconstructionDistribution"
    )
    pzxActivationFn: IActivation = option(ActivationIdentity(), "pzxActivationFunction")
    numSamples: int = 1

    def on_lossFunction(self, *arguments: Any) -> None:
        if len(arguments) == 1:
            self.lossFunction = arguments[0]
        else:
            self.outputDistribution = LossFunctionWrapper(*arguments)

    def settle(self, release: Release, **flags: Any) -> None:
        super().settle(release, **flags)
        self.outputDistribution.settle(release)

    def sized(self) -> "VariationalAutoencoder":
        copy = self.clone()
        copy.nIn, copy.nOut, copy.outputDistribution = 1, 1, GaussianReconstructionDistribution()
        return copy

    def validate(self) -> None:
        super().validate()
        if min(self.numSamples, *self.encoderLayerSizes, *self.decoderLayerSizes) < 1:
            raise ConversionError("numSamples and the sizes of the encoder and the decoder must be at least 1")
        if isinstance(self.activationFn, ActivationRReLU):
            raise ConversionError("RRELU is not supported inside a VariationalAutoencoder")

    def slots(self, release: Release) -> tuple[Slot, ...]:
        slots: list[Slot] = []
        for name, (rows, columns) in self._shapes().items():
            key = _HEADS.get(name) or name[0] + name[len("encoder") :]
            unused = not name.startswith(("encoder", "mean"))
            slots.append(matrix(f"{key}W", f"{name}/w", rows, columns, pretrain_only=unused))
            slots.append(bias(columns, f"{key}b", f"{name}/b", pretrain_only=unused))
        return tuple(slots)

    def input_noise(self, wiring: Wiring) -> None:
        return None  # as for AutoEncoder

    def operation(self, wiring: Wiring) -> functional.Layer:
        return replace(
            self._skeleton(),
            **self.pretraining_options(wiring),
            activation=self.activation(),
            code_activation=self.pzxActivationFn.lower(),
            samples=self.numSamples,
            weight_init=tuple(wiring.initializer(self.weightInitFn, *shape) for shape in self._shapes().values()),
        )

    def _skeleton(self) -> autoencoders.VariationalAutoencoder:
        return autoencoders.VariationalAutoencoder(
            self.nOut, self.encoderLayerSizes, self.decoderLayerSizes, distribution=self.outputDistribution.lower()
        )

    def _shapes(self) -> dict[str, tuple[int, int]]:
        try:
            return self._skeleton().shapes(self.nIn)
        except ValueError as error:
            raise ConversionError(str(error)) from error
