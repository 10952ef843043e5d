"""The settings that a layer may give itself or inherit from its network, in today's form and in the old ones."""

from typing import Any

from compat.common.errors import KnownDifference, warn
from compat.dl4j.parts.activations import IActivation
from compat.dl4j.parts.noise import DropConnect, Dropout, IDropout, IWeightNoise
from compat.dl4j.parts.regularization import (
    L1Regularization,
    L2Regularization,
    LayerConstraint,
    Regularization,
    WeightDecay,
)
from compat.dl4j.parts.schedules import MapSchedule
from compat.dl4j.parts.updaters import Adam, IUpdater, Nesterovs, RatedUpdater, RmsProp, Updater
from compat.dl4j.parts.weights import Distribution, IWeightInit, NormalDistribution, WeightInitDistribution
from compat.dl4j.schema.builders import Buildable
from compat.dl4j.schema.enums import GradientNormalization, ScheduleType
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import Release

_UPDATER_FIELDS = ("momentum", "rho", "rmsDecay", "adamMeanDecay", "adamVarDecay", "epsilon")
_PENALTIES = (("regularization", "l1", "l2"), ("regularizationBias", "l1Bias", "l2Bias"))
_TOGETHER = (("iUpdater", "updater"), ("iDropout", "dropOut"))  # two ways to say one thing


def _merged(own: list[Regularization], given: list[Regularization]) -> list[Regularization]:
    """A layer's own L1 or L2 beats the network's, but the network's weight decay is always added."""
    own = own or given
    plain = (L1Regularization, L2Regularization)
    added = [each for each in given if not isinstance(each, plain) or type(each) not in map(type, own)]
    if own is given and added:
        warn("the network's weightDecay applies twice to each layer with no penalty of its own, as it does in DL4J")
    return [*own, *(each.clone() for each in added)]


class Settings(Buildable):
    """``None`` is "not set". Builders and old JSON fill in the unwritten fields, and `modernise` folds those away."""

    activationFn: IActivation | None = option(None, "activationFunction")
    weightInitFn: IWeightInit | None = option(None, "weightInit")
    biasInit: float | None = None
    gainInit: float | None = None
    regularization: list[Regularization] | None = None
    regularizationBias: list[Regularization] | None = None
    iUpdater: IUpdater | None = None
    biasUpdater: IUpdater | None = None
    iDropout: IDropout | None = None
    weightNoise: IWeightNoise | None = None
    gradientNormalization: GradientNormalization | None = None
    gradientNormalizationThreshold: float | None = None

    dist: Distribution | None = option(written=False)
    dropOut: float | None = option(written=False)
    l1: float | None = option(written=False)
    l2: float | None = option(written=False)
    l1Bias: float | None = option(None, "biasL1", written=False)
    l2Bias: float | None = option(None, "biasL2", written=False)
    updater: Updater | None = option(written=False)
    learningRate: float | None = option(None, "lr", written=False)
    biasLearningRate: float | None = option(written=False)
    learningRateSchedule: dict[int, float] | None = option(None, "learningRateAfter", written=False)
    momentum: float | None = option(written=False)
    momentumSchedule: dict[int, float] | None = option(None, "momentumAfter", written=False)
    rho: float | None = option(written=False)
    rmsDecay: float | None = option(written=False)
    adamMeanDecay: float | None = option(written=False)
    adamVarDecay: float | None = option(written=False)
    epsilon: float | None = option(written=False)
    constrainAllParameters: list[LayerConstraint] | None = option(written=False)
    constrainWeights: list[LayerConstraint] | None = option(written=False)
    constrainBias: list[LayerConstraint] | None = option(written=False)

    def read_fields(self, data: dict[str, Any]) -> None:
        if isinstance(data.get("updater"), dict):  # as a SameDiff layer stores it
            data = {"iupdater" if key == "updater" else key: value for key, value in data.items()}
        stale = _UPDATER_FIELDS if data.get("iupdater") else ()  # 0.9 stores both forms, and runs by the updater's
        super().read_fields({key: value for key, value in data.items() if key not in stale})

    def on_activation(self, activation: IActivation | str) -> None:
        self.activationFn = IActivation.coerce(activation)
        if type(activation) is str and activation.islower():  # as 0.x spelt them; "TANH" is only the enum's name
            self.calls.add("activation(String)")

    def on_weightInit(self, scheme: Any) -> None:
        self.weightInitFn = scheme
        self.calls.discard("dist")  # whichever of the two comes last decides

    def on_updater(self, updater: Any) -> None:
        self.updater, self.iUpdater = (Updater.valueOf(updater), None) if isinstance(updater, str) else (None, updater)

    def on_dropOut(self, dropout: Any) -> None:
        self.iDropout, self.dropOut = (dropout, None) if isinstance(dropout, IDropout) else (None, dropout)

    def on_l2(self, coefficient: float) -> None:
        self._choose_l2("regularization", "l2", coefficient)

    def on_l2Bias(self, coefficient: float) -> None:
        self._choose_l2("regularizationBias", "l2Bias", coefficient)

    def on_weightDecay(self, coefficient: float, applyLR: bool = True) -> None:
        self._choose_decay("regularization", "l2", WeightDecay(coefficient, applyLR) if coefficient > 0 else None)

    def on_weightDecayBias(self, coefficient: float, applyLR: bool = True) -> None:
        self._choose_decay(
            "regularizationBias", "l2Bias", WeightDecay(coefficient, applyLR) if coefficient > 0 else None
        )

    def _choose_l2(self, penalties: str, name: str, coefficient: float) -> None:
        setattr(self, name, coefficient)
        if coefficient > 0:
            self._choose_decay(penalties, name, None)

    def _choose_decay(self, penalties: str, rival: str, decay: WeightDecay | None) -> None:
        others = [penalty for penalty in getattr(self, penalties) or () if not isinstance(penalty, WeightDecay)]
        setattr(self, penalties, [*others, decay] if decay else others)
        if decay:
            setattr(self, rival, None)

    def inherit(self, network: "Settings", release: Release) -> None:
        """Take every setting that is not set here from ``network``."""
        network = network.clone()
        for settings in (self, network):
            settings._prepare_to_inherit(release)
        for name, *_ in _PENALTIES:
            own, given = getattr(self, name) or [], getattr(network, name) or []
            setattr(self, name, _merged(own, given) if release.merges_penalties else given or own)
        for name in Settings.fields:
            group = next((names for names in _TOGETHER if name in names), (name,))
            if not name.startswith("constrain") and all(getattr(self, member) is None for member in group):
                setattr(self, name, getattr(network, name))

    def _prepare_to_inherit(self, release: Release) -> None:
        if release.dist_selects_itself:
            if "dist" in self.calls and self.dist is not None:
                self.weightInitFn = WeightInitDistribution(self.dist)
            self._fold_penalties(release, True)
        if not release.flat_hyperparameters:
            self.dropOut = self.dropOut or None  # from 1.0.0 on, dropOut(0) does not cancel the network's

    def modernise(self, release: Release, *, penalised: bool = True, drop_connect: bool = False) -> None:
        """Express the unwritten fields by the written ones, and clear them. The flags are those of 0.x networks."""
        if isinstance(self.weightInitFn, WeightInitDistribution) and self.weightInitFn.distribution is None:
            fallback = NormalDistribution(1e-3, 1) if release.flat_hyperparameters else NormalDistribution(0, 1)
            self.weightInitFn = WeightInitDistribution(self.dist or fallback)
        if self.dropOut and drop_connect:
            self.weightNoise = DropConnect(self.dropOut)
        elif self.dropOut:
            self.iDropout = Dropout(self.dropOut)
        self._fold_penalties(release, penalised)
        self._fold_updater(release)
        for name, field in Settings.fields.items():
            if not field.written:
                setattr(self, name, None)

    def _fold_penalties(self, release: Release, penalised: bool) -> None:
        for name, *coefficients in _PENALTIES:
            l1, l2 = (getattr(self, field) if penalised else None for field in coefficients)
            penalties = list(getattr(self, name) or ())
            if l1:
                penalties.append(L1Regularization(l1))
            if l2:  # the older releases' L2 skips the updater and the rate, which is how DL4J reads it today too
                penalties.append(L2Regularization(l2) if release.pipeline == "new" else WeightDecay(l2, False))
            for field, value in zip((name, *coefficients), (penalties, None, None), strict=True):
                setattr(self, field, value)

    def _fold_updater(self, release: Release) -> None:
        if self.iUpdater is None and self.updater is None:
            return
        updater = self.iUpdater = (self.iUpdater or IUpdater.coerce(self.updater)).clone()
        for name in _UPDATER_FIELDS:
            field, value = updater.field_named(name), getattr(self, name)
            is_unread = name == "epsilon" and isinstance(updater, Adam | RmsProp) and not release.honours_epsilon
            if field and value is not None and not is_unread:
                setattr(updater, field.name, value)
        if isinstance(updater, Nesterovs) and self.momentumSchedule:
            updater.momentumISchedule = MapSchedule(
                ScheduleType.ITERATION, {0: updater.momentum} | self.momentumSchedule
            )
        if not isinstance(updater, RatedUpdater):
            if release.forgets_bias_rate and updater.slots and self.biasLearningRate not in (None, self.learningRate):
                warn(KnownDifference("biasLearningRate regroups AdaDelta's saved state: pass updater_state=False"))
            return
        if self.learningRate is not None:
            updater.learningRate = self.learningRate
        if self.biasLearningRate not in (None, updater.learningRate):
            self.biasUpdater = updater.clone()
            self.biasUpdater.learningRate = self.biasLearningRate
        for each in (updater, self.biasUpdater) if self.learningRateSchedule else ():
            if isinstance(each, RatedUpdater):
                rates = {0: each.learningRate} | (self.learningRateSchedule or {})
                each.learningRateSchedule = MapSchedule(ScheduleType.ITERATION, rates)
