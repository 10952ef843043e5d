"""`FineTuneConfiguration`: settings that replace a trained network's."""

from typing import Any

from compat.common.errors import warn
from compat.dl4j.conf.configuration import NetworkConfiguration, NetworkOptions, NeuralNetConfiguration, Optimization
from compat.dl4j.conf.network_builders import Builder, NetworkSettings
from compat.dl4j.layers.base import Layer
from compat.dl4j.parts.regularization import L1Regularization, L2Regularization, LayerConstraint, WeightDecay
from compat.dl4j.parts.settings import Settings
from compat.dl4j.parts.updaters import RatedUpdater
from compat.dl4j.parts.weights import WeightInitDistribution
from compat.dl4j.schema.enums import BackpropType, ConvolutionMode, OptimizationAlgorithm
from compat.dl4j.schema.records import option
from compat.dl4j.schema.releases import NEWEST, Release, release_of_calls

_PENALTIES = {
    "regularization": ("l1", "l2", "weightDecay"),
    "regularizationBias": ("l1Bias", "l2Bias", "weightDecayBias"),
}


class FineTuneConfiguration(Settings, Optimization, NetworkOptions):
    """Each setting that is given replaces every layer's, and is the default for added layers.

    A zero counts as given: ``dropOut(0)`` removes dropout, and ``l2(0)`` that penalty.
    """

    miniBatch: bool | None = None  # type: ignore[assignment]
    minimize: bool | None = None  # type: ignore[assignment]
    optimizationAlgo: OptimizationAlgorithm | None = None  # type: ignore[assignment]
    maxNumLineSearchIterations: int | None = None  # type: ignore[assignment]
    backpropType: BackpropType | None = None  # type: ignore[assignment]
    tbpttFwdLength: int | None = option(None, "tBPTTForwardLength")  # type: ignore[assignment]
    tbpttBackLength: int | None = option(None, "tBPTTBackwardLength")  # type: ignore[assignment]
    convolutionMode: ConvolutionMode | None = None
    constraints: list[LayerConstraint] | None = None

    on_regularization = NetworkSettings.on_regularization
    on_dropout = Settings.on_dropOut

    def on_dist(self, distribution: object) -> None:
        self.weightInitFn = WeightInitDistribution(distribution)

    def on_weightInit(self, scheme: Any) -> None:
        if scheme != "DISTRIBUTION" or not isinstance(self.weightInitFn, WeightInitDistribution):
            self.weightInitFn = scheme

    def apply_to(self, conf: NetworkConfiguration) -> None:
        """Overwrite the settings of ``conf`` and of its layers."""
        self._copy(NetworkOptions.fields, conf)
        self._copy(Optimization.fields, conf.optimization)
        for name, vertex, _ in conf.declared_steps():
            if hasattr(vertex, "layerConf"):
                self._copy(Optimization.fields, vertex.layerConf)
                self._overwrite(name, vertex.layerConf, conf.release)

    def builder_for(self, source: NetworkConfiguration) -> Builder:
        """The settings that added layers inherit: these, and else the library's defaults."""
        builder = Builder(source.optimization)
        builder.draft.dataType = source.dataType
        self._copy([*Settings.fields, *Optimization.fields], builder.draft)
        builder.draft.useRegularization = self._penalises(source.optimization)
        if self.updater is not None:
            builder.draft.iUpdater = None
        return builder

    def configure(self, layer: Layer, source: NetworkConfiguration) -> NeuralNetConfiguration:
        """An added layer, under the defaults of the release that these calls belong to."""
        release = release_of_calls(self.calls | layer.calls)
        gives_rate = self.iUpdater is not None or layer.iUpdater is not None
        if release == NEWEST and not (gives_rate and source.release.flat_hyperparameters):
            release = source.release
        conf: NeuralNetConfiguration = self.builder_for(source).draft.configure(layer, release)
        conf.settle(release)
        return conf

    def _copy(self, names: Any, target: object) -> None:
        given = self.clone()
        for name in names:
            if getattr(given, name) is not None:
                setattr(target, name, getattr(given, name))

    def _said(self, *names: str) -> bool:
        return any(call.lower() in map(str.lower, names) for call in self.calls)

    def _penalises(self, conf: NeuralNetConfiguration) -> bool:
        """Up to 0.9.1, penalties need a flag, given here or before."""
        if self.useRegularization is not None or not release_of_calls(self.calls).flat_hyperparameters:
            return self.useRegularization is not False
        return bool(conf.useRegularization or (conf.layer and conf.layer.regularization))

    def _overwrite(self, name: str, conf: NeuralNetConfiguration, release: Release) -> None:
        layer = conf.layer
        assert layer is not None
        self._copy({"convolutionMode", "constraints"} & layer.fields.keys(), layer)
        if layer.parts and not layer.frozen and any(getattr(self, field) is not None for field in Settings.fields):
            warn(f"as in DL4J, fine-tuning does not reach inside the {type(layer).__name__} {name!r}")
        if layer.kept_settings is not None:
            return
        conf.useRegularization = self._penalises(conf)
        kept = {name: self._kept_penalties(layer, name, release) for name in _PENALTIES}
        if self._said("dropOut", "iDropout"):
            layer.iDropout = None
        if self._said("weightNoise"):
            layer.weightNoise = None
        if self.updater is not None:  # named in the old way, it keeps the layer's rate
            rate = layer.iUpdater.learningRate if isinstance(layer.iUpdater, RatedUpdater) else None
            layer.iUpdater, layer.learningRate = None, rate if release.flat_hyperparameters else None
        if self.learningRate is not None and release.flat_hyperparameters:
            layer.biasUpdater = None
        self._copy(Settings.fields, layer)
        for field, penalties in kept.items():
            setattr(layer, field, [*penalties, *(getattr(self.clone(), field) or ())])
        conf.settle(release)

    def _kept_penalties(self, layer: Layer, field: str, release: Release) -> list[object]:
        l1, l2, decay = _PENALTIES[field]
        if self.useRegularization is False:
            return []
        if release.pipeline == "new" and any(getattr(self, name) for name in (field, l1, l2)):
            return []  # from beta4 on, a given penalty replaces them all
        calls = {L1Regularization: l1, L2Regularization: l2, WeightDecay: decay if release.pipeline == "new" else l2}
        return [each for each in getattr(layer, field) or () if not self._said(calls.get(type(each), ""))]
