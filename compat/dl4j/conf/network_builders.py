"""``NeuralNetConfiguration.Builder``, and the list and graph builders that it leads to."""

import secrets
from collections.abc import Iterable, Iterator
from typing import Any, Self

from compat.common.errors import ConversionError, located, warn
from compat.common.limits import enforce
from compat.dl4j.conf.configuration import (
    ComputationGraphConfiguration,
    LayerVertex,
    MultiLayerConfiguration,
    NetworkConfiguration,
    NetworkOptions,
    NeuralNetConfiguration,
    Optimization,
)
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.preprocessors import InputPreProcessor
from compat.dl4j.layers.vertices import GraphVertex, MergeVertex
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.settings import Settings
from compat.dl4j.parts.updaters import RatedUpdater
from compat.dl4j.schema.builders import Buildable, RecordBuilder
from compat.dl4j.schema.enums import ConvolutionMode, DataType
from compat.dl4j.schema.javalike import JavaList
from compat.dl4j.schema.records import Record, convert
from compat.dl4j.schema.releases import RELEASES, Release, release_named, release_of_calls


class NetworkSettings(Settings, Optimization):
    """What the layers inherit, with DL4J's defaults."""

    activationFn = "sigmoid"  # type: ignore[assignment]
    weightInitFn = "XAVIER"  # type: ignore[assignment]
    biasInit = 0.0
    gainInit = 1.0
    iUpdater = "SGD"  # type: ignore[assignment]
    gradientNormalization = "None"  # type: ignore[assignment]
    gradientNormalizationThreshold = 1.0
    convolutionMode: ConvolutionMode = ConvolutionMode.Truncate
    layer: Layer | None = None
    version: str | None = None
    schedules: bool | None = None

    def on_batchSize(self, size: int) -> None:
        """The data's own batch size counts."""

    def on_constrainGradientToUnitNorm(self, constrains: bool) -> None:
        if constrains:
            warn("constrainGradientToUnitNorm(true) is ignored: the updates keep their own lengths")

    def on_regularization(self, value: object) -> None:
        setattr(self, "useRegularization" if isinstance(value, bool) else "regularization", value)

    def configure(self, layer: Layer | None, release: Release) -> NeuralNetConfiguration:
        """A copy of ``layer`` under these settings."""
        conf = NeuralNetConfiguration(**{name: getattr(self, name) for name in Optimization.fields})
        conf.dataType, conf.numIterations = self.dataType or DataType.FLOAT, self.numIterations or release.iterations
        if layer is not None:
            conf.layer = layer.clone()
            conf.layer.adopt(self.as_of(release), release)
            if release.dialect == "damped" and not self.schedules:  # they had to be switched on
                conf.layer.learningRateSchedule = conf.layer.momentumSchedule = None
            if release.flat_hyperparameters:
                self._warn_of_lost_settings(layer, release)
        return conf

    def _warn_of_lost_settings(self, layer: Layer, release: Release) -> None:
        """0.x drops these in silence, and the release may have been inferred from a single call."""
        penalties = (getattr(each, name) for each in (self, layer) for name in ("l1", "l2", "l1Bias", "l2Bias"))
        if any(penalties) and not self.useRegularization:
            warn(f"l1 and l2 have no effect, as in DL4J {release.name}, since regularization(true) is not called")
        updater = None if layer.updater else layer.iUpdater or self.iUpdater
        is_replaced = self.learningRate is None and layer.learningRate is None
        if (
            is_replaced
            and isinstance(updater, RatedUpdater)
            and updater.learningRate not in (0.1, type(updater)().learningRate)
        ):
            warn(
                f"the rate of {updater!r} gives way to the default of 0.1, as in DL4J {release.name}. "
                "Call learningRate(...), or give a newer version="
            )

    def as_of(self, release: Release) -> "NetworkSettings":
        """These settings with the defaults of ``release``."""
        settings = self.clone()
        if release.flat_hyperparameters and self.learningRate is None:
            settings.learningRate = 0.1
        return settings

    def choose_release(self, records: Iterable[Record], legacy: str = "1.0.0-beta3-legacy") -> Release:
        """The release given, or else the newest that has every call made on these settings and on ``records``."""
        if self.version is not None:
            return release_named(self.version)
        release = release_of_calls({call for record in (self, *records) for call in _calls(record)})
        return RELEASES[legacy] if self.legacyBatchScaledL2 and release.pipeline == "beta3" else release


class Builder(RecordBuilder):
    """The settings of a whole network. ``version="0.9.1"`` names the release, which is otherwise inferred."""

    record = NetworkSettings

    def __init__(self, conf: NeuralNetConfiguration | None = None, *, version: str | None = None) -> None:
        super().__init__()
        self.draft.version = version and release_named(version).name
        self.draft.seed = secrets.randbits(40)  # as in DL4J, networks with no seed differ
        for name in Optimization.fields if conf is not None else ():
            setattr(self.draft, name, getattr(conf, name))

    def list(self, *layers: Any) -> "ListBuilder":
        """Go on to a list of layers. Old releases took their count here."""
        builder = ListBuilder(self)
        for layer in layers[0] if len(layers) == 1 and isinstance(layers[0], list | tuple) else layers:
            if not isinstance(layer, int):
                builder.layer(layer)
        return builder

    def graphBuilder(self) -> "GraphBuilder":
        """Go on to a graph."""
        return GraphBuilder(self)

    def build(self) -> NeuralNetConfiguration:
        """The configuration of the single layer given with ``layer``."""
        release = self.draft.choose_release([self.draft.layer] if self.draft.layer else [])
        conf: NeuralNetConfiguration = self.draft.configure(self.draft.layer, release)
        conf.settle(release)
        return conf


class Options(NetworkOptions, Buildable):
    overrideNinUponBuild: bool | None = None
    allowDisconnected: bool = False
    allowNoOutput: bool = False

    def on_tBPTTLength(self, length: int) -> None:
        self.tbpttFwdLength = self.tbpttBackLength = length

    def on_pretrain(self, pretrain: bool) -> None:
        self.pretrain = pretrain
        self.calls.add(f"pretrain({str(pretrain).lower()})")

    def on_backprop(self, backprop: bool) -> None:
        self.backprop = backprop
        self.calls.add(f"backprop({str(backprop).lower()})")


class NetworkBuilder(RecordBuilder):
    """As in Java, a layer takes the network's settings as they were when it was added, and stays editable itself."""

    record = Options

    def __init__(self, settings: Builder) -> None:
        super().__init__()
        self.settings = settings
        self.input_types: list[InputType] = []

    def getGlobalConfiguration(self) -> Builder:
        return self.settings

    def pass_options(self, conf: NetworkConfiguration, release: Release) -> None:
        for name in NetworkOptions.fields:
            setattr(conf, name, getattr(self.draft, name))
        if release.pretrains_by_default:
            conf.pretrain, conf.backprop = conf.pretrain is not False, bool(conf.backprop)
        conf.dataType, conf.inputTypes = self.settings.draft.dataType or DataType.FLOAT, tuple(self.input_types) or None
        conf.settle(release)


class ListBuilder(NetworkBuilder):
    """Layers, one after another."""

    def __init__(self, settings: Builder) -> None:
        super().__init__(settings)
        self.entries: dict[int, tuple[Layer, NetworkSettings]] = {}
        self.preprocessors: dict[int, InputPreProcessor] = {}

    def layer(self, *arguments: Any) -> Self:
        """``(layer)`` appends; ``(index, layer)`` puts it at ``index``, in place of any that is there."""
        with located("layer"):
            index, layer = arguments if len(arguments) == 2 else (max(self.entries, default=-1) + 1, *arguments)
            self.entries[convert(index, int)] = Layer.coerce(layer), self.settings.draft.clone()
        enforce("layers", len(self.entries), "the number of layers")
        return self

    def inputPreProcessor(self, index: int, preprocessor: InputPreProcessor) -> Self:
        self.preprocessors[convert(index, int)] = InputPreProcessor.coerce(preprocessor)
        return self

    def inputPreProcessors(self, preprocessors: dict[int, InputPreProcessor]) -> Self:
        self.preprocessors = convert(preprocessors, dict[int, InputPreProcessor])
        return self

    setInputPreProcessors = inputPreProcessors

    def setInputType(self, given: InputType | None) -> Self:
        self.input_types = [] if given is None else _input_types([given])
        return self

    def cnnInputSize(self, *sizes: Any) -> Self:
        """The oldest way to say ``convolutionalFlat(height, width, depth)``. It replaces any ``nIn``."""
        self.draft.overrideNinUponBuild = True
        return self.setInputType(InputType.convolutionalFlat(*(sizes[0] if len(sizes) == 1 else sizes)))

    def getLayerActivationTypes(self) -> JavaList[InputType]:
        return self.build().getLayerActivationTypes(*self.input_types)

    def build(self) -> MultiLayerConfiguration:
        if missing := [index for index in range(len(self.entries) or 1) if index not in self.entries]:
            raise ConversionError(f"there is no layer {missing[0]}: indices must run from 0 with no gaps")
        entries = [self.entries[index] for index in range(len(self.entries))]
        release = self.settings.draft.choose_release(
            [self.draft, *(layer for layer, _ in entries)], "1.0.0-beta3-legacy-score"
        )
        conf = MultiLayerConfiguration(inputPreProcessors={i: step.clone() for i, step in self.preprocessors.items()})
        for index, (layer, settings) in enumerate(entries):
            with located(f"layer {index} ({type(layer).__name__})"):
                conf.confs.append(settings.configure(layer, release))
            _name_layer(conf.confs[-1].layer, layer.layerName or f"layer{index}")
        self.pass_options(conf, release)
        if types := self.input_types or self._implied_types(entries[0][0]):
            conf.infer_types(types, override=self.draft.overrideNinUponBuild)
        return conf

    def _implied_types(self, first: Layer) -> list[InputType]:
        return [] if 0 in self.preprocessors or (implied := first.implied_type()) is None else [implied]


class GraphBuilder(NetworkBuilder):
    """A graph of layers and vertices. ``GraphBuilder(conf, settings)`` starts from a copy of an existing one."""

    def __init__(self, *arguments: Any) -> None:
        *existing, settings = arguments
        super().__init__(settings)
        self.graph: ComputationGraphConfiguration = existing[0].clone() if existing else ComputationGraphConfiguration()
        self.added: dict[str, NetworkSettings] = {}
        self.preprocessors: dict[str, InputPreProcessor] = {}
        self.last: str | None = None
        self.inherited = self.graph.release if existing else None
        self.graph.topologicalOrderStr = None
        for name in NetworkOptions.fields:
            setattr(self.draft, name, getattr(self.graph, name))

    def addInputs(self, *names: object) -> Self:
        for name in _names(names):
            self._require_new(name)
            self.graph.networkInputs.append(name)
            self.last = name
        return self

    def setInputTypes(self, *given: object) -> Self:
        self.input_types += _input_types(given[0] if len(given) == 1 and isinstance(given[0], list | tuple) else given)
        return self

    def setOutputs(self, *names: object) -> Self:
        self.graph.networkOutputs = _names(names)
        return self

    def addLayer(self, name: str | int, layer: Layer, *inputs: object) -> Self:
        """``(name, layer, [preprocessor,] inputs...)``. Several inputs are merged first."""
        has_preprocessor = bool(inputs) and (inputs[0] is None or isinstance(inputs[0], InputPreProcessor))
        with located(f"layer {name!r}"):
            vertex = LayerVertex(NeuralNetConfiguration(layer=layer), inputs[0] if has_preprocessor else None)
            self.addVertex(str(name), vertex, *inputs[has_preprocessor:])
            vertex.held_layer.layerName = str(name)
        return self

    layer = addLayer

    def appendLayer(self, name: str | int, layer: Layer, preprocessor: InputPreProcessor | None = None) -> Self:
        return self.addLayer(name, layer, preprocessor, self.last)

    def addVertex(self, name: str, vertex: GraphVertex, *inputs: object) -> Self:
        vertex, sources = GraphVertex.coerce(vertex), _names(inputs)
        self._require_new(name)
        self.graph.vertices[name], self.added[name] = vertex, self.settings.draft.clone()
        if vertex.arity[1] == 1 and len(sources) > 1:
            self.addVertex(f"{name}-merge", MergeVertex(), *sources)
            sources = JavaList([f"{name}-merge"])
        self.graph.vertexInputs[name], self.last = sources, name
        return self

    def appendVertex(self, name: str, vertex: GraphVertex) -> Self:
        return self.addVertex(name, vertex, self.last)

    def inputPreProcessor(self, name: str, preprocessor: InputPreProcessor) -> Self:
        self.preprocessors[name] = InputPreProcessor.coerce(preprocessor)
        return self

    def setInputPreProcessors(self, preprocessors: dict[str, InputPreProcessor]) -> Self:
        self.preprocessors = convert(preprocessors, dict[str, InputPreProcessor])
        return self

    def removeVertex(self, name: str, removeConnections: bool = True) -> Self:
        graph = self.graph
        if name not in graph.vertices and name not in graph.networkInputs:
            raise ConversionError(f"there is no vertex {name!r} to remove")
        tables: list[dict[str, Any]] = [graph.vertices, graph.vertexInputs, self.added, self.preprocessors]
        for table in tables if removeConnections else tables[:-1]:
            table.pop(name, None)
        lists = [graph.networkInputs, *([graph.networkOutputs, *graph.vertexInputs.values()] * removeConnections)]
        for names in lists:
            names[:] = [other for other in names if other != name]
        return self

    def getVertices(self) -> dict[str, GraphVertex]:
        return self.graph.vertices

    def getVertexInputs(self) -> dict[str, list[str]]:
        return self.graph.vertexInputs

    def getNetworkInputs(self) -> list[str]:
        return self.graph.networkInputs

    def getNetworkOutputs(self) -> list[str]:
        return self.graph.networkOutputs

    def getLayerActivationTypes(self) -> dict[str, InputType]:
        return self._configure().infer_types(self.input_types)

    def build(self) -> ComputationGraphConfiguration:
        conf = self._configure()
        topology = conf.topology()
        if not topology.outputs and not self.draft.allowNoOutput:
            raise ConversionError("the graph has no outputs: call setOutputs")
        used = {*topology.outputs, *(name for step in topology.steps for name in step.inputs)}
        unused = [name for name in (*topology.inputs, *conf.vertices) if name not in used]
        if unused and not (
            self.draft.allowDisconnected or self.draft.allowNoOutput or conf.release.flat_hyperparameters
        ):
            raise ConversionError(f"nothing reads {unused}: connect them, or call allowDisconnected(true)")
        if self.input_types:
            conf.infer_types(self.input_types)
        return conf

    def _configure(self) -> ComputationGraphConfiguration:
        conf, draft = self.graph.clone(), self.settings.draft
        held = [layer for name in self.added if (layer := self.graph.vertices[name].held_layer)]
        release = self.inherited if self.inherited and not draft.version else draft.choose_release([self.draft, *held])
        for name, settings in self.added.items():
            vertex = conf.vertices[name] = self.graph.vertices[name].clone()  # one object may have been added twice
            with located(f"layer {name!r}"):
                if isinstance(vertex, LayerVertex):
                    vertex.layerConf = settings.configure(vertex.held_layer, release)
                    _name_layer(vertex.held_layer, name)
                elif vertex.held_layer is not None:
                    vertex.held_layer.adopt(settings.as_of(release), release)
        for name, preprocessor in self.preprocessors.items():
            if not isinstance(found := conf.vertices.get(name), LayerVertex):
                raise ConversionError(f"a preprocessor is set for {name!r}, which is not a layer")
            found.preProcessor = preprocessor.clone()
        conf.defaultConfiguration = draft.configure(None, release)
        conf.iterationCount = conf.epochCount = 0
        self.pass_options(conf, release)
        return conf

    def _require_new(self, name: str) -> None:
        if convert(name, str) in self.graph.vertices or name in self.graph.networkInputs:
            raise ConversionError(f"the name {name!r} is used twice")
        enforce("layers", len(self.graph.vertices), "the number of layers")


def _name_layer(layer: Layer | None, name: str) -> None:
    if layer is not None:
        layer.layerName = name
        for part in layer.parts:
            _name_layer(part, name)


def _calls(record: Record) -> Iterator[str]:
    yield from (*record.calls, type(record).__name__)
    for part in record.parts if isinstance(record, Layer) else ():
        yield from _calls(part)


def _names(given: tuple[object, ...]) -> JavaList[str]:
    names: JavaList[str] = convert(given[0] if len(given) == 1 else given, list[str])
    return names


def _input_types(given: Iterable[Any]) -> list[InputType]:
    for kind in given:
        if not isinstance(kind, InputType):
            raise ConversionError(f"expected an InputType, such as InputType.feedForward(4), not {kind!r}")
    return list(given)


Builder.__qualname__ = "NeuralNetConfiguration.Builder"
NeuralNetConfiguration.Builder, NeuralNetConfiguration.ListBuilder = Builder, ListBuilder
ComputationGraphConfiguration.GraphBuilder = GraphBuilder
