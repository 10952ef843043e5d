"""Transfer learning. The builders edit a copy of the configuration, and `functional.edits` carries the numbers over."""

from collections.abc import Callable, Mapping
from typing import Any, Self

from compat.common.errors import ConversionError
from compat.dl4j.conf.configuration import LayerVertex, MultiLayerConfiguration, NetworkConfiguration
from compat.dl4j.conf.network_builders import GraphBuilder
from compat.dl4j.layers.base import FeedForwardLayer, Layer
from compat.dl4j.layers.preprocessors import InputPreProcessor
from compat.dl4j.layers.vertices import GraphVertex
from compat.dl4j.networks.featurizing import freeze_through
from compat.dl4j.networks.fine_tuning import FineTuneConfiguration
from compat.dl4j.networks.networks import ComputationGraph, MultiLayerNetwork, Network
from compat.dl4j.parts.weights import Distribution, IWeightInit, WeightInitDistribution
from functional import Model
from functional.edits import carry_over
from functional.model.naming import inheriting

_RESET = ("iUpdater", "biasUpdater", "biasInit", "gainInit", "regularization", "regularizationBias")


class Editor:
    """The source network is never changed. The new one has a fresh updater, and counts from 0."""

    def __init__(self, source: object, kind: type[Network]) -> None:
        if not isinstance(source, kind):
            hint = f": give it {kind.__name__}(model)" if isinstance(source, Model) else ""
            raise TypeError(f"{type(self).__qualname__} takes a {kind.__name__}, not a {type(source).__name__}{hint}")
        self._source, self._tuning = source, FineTuneConfiguration()

    def fineTuneConfiguration(self, tuning: FineTuneConfiguration) -> Self:
        self._tuning = FineTuneConfiguration.coerce(tuning)
        return self

    def validateOutputLayerConfig(self, setting: object) -> Self:
        """Accepted, and without meaning here."""
        return self

    setWorkspaceMode = validateOutputLayerConfig

    def _tuned_conf(self) -> Any:
        conf = self._source._counted_conf()
        conf.iterationCount, conf.epochCount, conf.inputTypes = 0, 0, None
        self._tuning.apply_to(conf)
        return conf

    def edited(self) -> tuple[NetworkConfiguration, dict[str, str]]:
        """The new configuration, and for each layer that keeps its numbers, its name in the source."""
        raise NotImplementedError

    def build(self) -> Any:
        conf, kept = self.edited()
        network = (MultiLayerNetwork if isinstance(conf, MultiLayerConfiguration) else ComputationGraph)(conf)
        network._options = self._source._options
        network._keep(with_numbers(network.model, self._source.model, kept))
        return network


def with_numbers(new: Model, old: Model, kept: Mapping[str, str]) -> Model:
    """``new``, in which each layer of ``kept`` has the numbers of the layer of that name in ``old``."""
    before = tuple({name: t[was] for name, was in kept.items() if was in t} for t in (old.params, old.statistics))
    params, statistics = carry_over((before[0], before[1]), (new.params, new.statistics))
    for name in kept:
        if name in new.params and params[name] is new.params[name]:
            raise ConversionError(f"layer {name!r} has changed its size: re-create it with nInReplace or nOutReplace")
    params, statistics = new.numerics.cast((params, statistics))
    fresh = [port.name for port in new.graph.outputs if port.name not in kept]
    return inheriting(new.replace(params=params, statistics=statistics), old, fresh)


class _Outline(Network):
    def init(self, parameters: object = None, cloneParametersArray: bool = True) -> None:
        pass

    def _counts(self) -> tuple[int, int]:
        return 0, 0


class _ListOutline(_Outline, MultiLayerNetwork):
    pass


class _GraphOutline(_Outline, ComputationGraph):
    pass


def outline_of(conf: NetworkConfiguration) -> Network:
    """A network that never draws its parameters. It can be asked about its layers, and `Editor.edited`."""
    return (_ListOutline if isinstance(conf, MultiLayerConfiguration) else _GraphOutline)(conf.clone())


class TransferLearning:
    """Builds a new network from a trained one."""

    class Builder(Editor):
        """For a `MultiLayerNetwork`. Layers are named by their indices."""

        def __init__(self, source: MultiLayerNetwork) -> None:
            super().__init__(source, MultiLayerNetwork)
            self._frozen, self._removed = -1, 0
            self._sizes: dict[tuple[str, int], tuple[int, Any, Any]] = {}
            self._added: list[Layer] = []
            self._preprocessors: dict[int, InputPreProcessor] = {}

        def setFeatureExtractor(self, layer: int) -> Self:
            """Freeze the layers up to and including this one."""
            self._frozen = layer
            return self

        def nOutReplace(self, layer: int, nOut: int, scheme: object, schemeNext: object = None) -> Self:
            """Re-create a layer with another ``nOut``, and the next with that ``nIn``, by a scheme or distribution."""
            self._source._layer_name(layer)
            self._sizes["nOut", layer] = nOut, _scheme(scheme), _scheme(schemeNext or scheme)
            return self

        def nInReplace(self, layer: int, nIn: int, scheme: object, distribution: object = None) -> Self:
            """Re-create a layer with another ``nIn``."""
            self._source._layer_name(layer)
            self._sizes["nIn", layer] = nIn, _scheme(distribution or scheme), None
            return self

        def removeOutputLayer(self) -> Self:
            return self.removeLayersFromOutput(1)

        def removeLayersFromOutput(self, count: int) -> Self:
            if self._removed or not 0 <= count <= self._source.getnLayers():
                raise ValueError(f"layers can be removed once, and at most {self._source.getnLayers()} of them")
            self._removed = count
            return self

        def addLayer(self, layer: Layer) -> Self:
            self._added.append(Layer.coerce(layer).clone())
            return self

        def setInputPreProcessor(self, layer: int, preprocessor: InputPreProcessor) -> Self:
            self._preprocessors[layer] = InputPreProcessor.coerce(preprocessor)
            return self

        def edited(self) -> tuple[NetworkConfiguration, dict[str, str]]:
            conf, old_names = self._tuned_conf(), self._source._layer_names()
            fresh, count = self._resize([each.layer for each in conf.confs]), len(conf.confs) - self._removed
            conf.confs = [*conf.confs[:count], *(self._tuning.configure(layer, conf) for layer in self._added)]
            kept = {index: step for index, step in conf.inputPreProcessors.items() if index <= count}
            conf.inputPreProcessors = {i: p for i, p in (kept | self._preprocessors).items() if i < len(conf.confs)}
            for index, each in enumerate(conf.confs):
                each.layer.layerName = each.layer.layerName or f"layer{index}"
            if not -1 <= self._frozen < len(conf.confs):
                raise ValueError(f"there is no layer {self._frozen} to freeze; the new network has {len(conf.confs)}")
            if self._added and 0 not in conf.inputPreProcessors and (implied := conf.confs[0].layer.implied_type()):
                conf.infer_types([implied], override=False)
            freeze_through(conf, range(self._frozen + 1))
            names = conf.layer_names()
            return conf, {names[i]: old_names[i] for i in set(range(count)) - fresh}

        def _resize(self, layers: list[Layer]) -> set[int]:
            """Returns the indices of the layers that start afresh."""
            fresh = set()
            for (field, index), (size, scheme, following) in sorted(
                self._sizes.items(), key=lambda item: (item[0][0] == "nIn", item[0][1])
            ):
                _resized(layers[index], index, field, size, scheme)
                fresh.add(index)
                if following and index + 1 < len(layers) and isinstance(layers[index + 1], FeedForwardLayer):
                    _resized(layers[index + 1], index + 1, "nIn", size, following)
                    fresh.add(index + 1)
            return fresh

    class GraphBuilder(Editor):
        """For a `ComputationGraph`. The edits are made in the order of the calls, after the fine-tuning."""

        def __init__(self, source: ComputationGraph) -> None:
            super().__init__(source, ComputationGraph)
            self._edits: list[Callable[[], object]] = []
            self._frozen: list[str] = []

        def setFeatureExtractor(self, *names: Any) -> Self:
            """Freeze these vertices and all that they depend on."""
            self._frozen = list(names[0] if len(names) == 1 and not isinstance(names[0], str) else names)
            return self

        def nOutReplace(self, name: str, nOut: int, scheme: object, schemeNext: object = None) -> Self:
            """Re-create a layer with another ``nOut``, and the layers that read it with that ``nIn``."""
            source = self._source._conf
            readers = [
                other for other, inputs in source.vertexInputs.items() if self._source._layer_name(name) in inputs
            ]
            if others := [other for other in readers if not isinstance(source.vertices[other], LayerVertex)]:
                raise ValueError(
                    f"{name!r} feeds the vertex {others[0]!r}: use removeVertexKeepConnections and addLayer"
                )
            self._later(self._recreate, name, "nOut", nOut, _scheme(scheme), True)
            for reader in readers:
                if isinstance(source.vertices[reader].held_layer, FeedForwardLayer):
                    self._later(self._recreate, reader, "nIn", nOut, _scheme(schemeNext or scheme), False)
            return self

        def nInReplace(self, name: str, nIn: int, scheme: object, distribution: object = None) -> Self:
            """Re-create a layer with another ``nIn``."""
            name = self._source._layer_name(name)
            return self._later(self._recreate, name, "nIn", nIn, _scheme(distribution or scheme), True)

        def removeVertexKeepConnections(self, name: str) -> Self:
            return self._forward("removeVertex", name, False)

        def removeVertexAndConnections(self, name: str) -> Self:
            return self._forward("removeVertex", name, True)

        def addLayer(self, name: str, layer: Layer, *inputs: object) -> Self:
            """``(name, layer, [preprocessor,] inputs...)``."""
            return self._later(self._add_layer, name, Layer.coerce(layer).clone(), *inputs)

        def addVertex(self, name: str, vertex: GraphVertex, *inputs: object) -> Self:
            self._later(lambda: self._fresh.add(name))
            return self._forward("addVertex", name, vertex, *inputs)

        def addInputs(self, *names: object) -> Self:
            return self._forward("addInputs", *names)

        def setInputs(self, *names: object) -> Self:
            self._later(lambda: self._graph.graph.networkInputs.clear())
            return self.addInputs(*names)

        def setInputTypes(self, *types: object) -> Self:
            return self._forward("setInputTypes", *types)

        def setOutputs(self, *names: object) -> Self:
            return self._forward("setOutputs", *names)

        def edited(self) -> tuple[NetworkConfiguration, dict[str, str]]:
            tuned = self._tuned_conf()
            self._graph, self._fresh = GraphBuilder(tuned, self._tuning.builder_for(tuned)), set[str]()
            for edit in self._edits:
                edit()
            conf = self._graph.build()
            freeze_through(conf, self._frozen)
            return conf, {name: name for name in conf.vertices if name not in self._fresh}

        def _later(self, edit: Callable[..., object], *arguments: object) -> Self:
            self._edits.append(lambda: edit(*arguments))
            return self

        def _forward(self, method: str, *arguments: Any) -> Self:
            return self._later(lambda: getattr(self._graph, method)(*arguments))

        def _add_layer(self, name: str, layer: Layer, *inputs: object) -> None:
            vertex = self._graph.addLayer(name, layer.clone(), *inputs).getVertices()[name]
            assert isinstance(vertex, LayerVertex)
            vertex.layerConf = self._tuning.configure(vertex.held_layer, self._graph.graph)
            del self._graph.added[name]  # it is configured already
            self._fresh.add(name)

        def _recreate(self, name: str, field: str, size: int, scheme: IWeightInit, reset: bool) -> None:
            """As in DL4J, it starts from the source's layer, untuned. A ``reset`` one forgets how it was trained."""
            present, inputs = self._graph.getVertices().get(name), self._graph.getVertexInputs().get(name)
            if not isinstance(present, LayerVertex):
                return  # a reader that has been removed since
            layer = self._source._conf.vertices[name].held_layer.clone()
            if name in self._fresh:
                layer = present.held_layer.clone()
            for setting in _RESET if reset else ():
                setattr(layer, setting, None)
            if reset:
                layer.gradientNormalization, layer.gradientNormalizationThreshold = "None", 1.0
            if self._tuning._said("dropOut", "iDropout"):
                layer.iDropout = None
            layer.calls = set()
            _resized(layer, name, field, size, scheme)
            self._graph.removeVertex(name, False)
            self._add_layer(name, layer, present.preProcessor, *(inputs or ()))


def _scheme(given: object) -> IWeightInit:
    return WeightInitDistribution(given) if isinstance(given, Distribution) else IWeightInit.coerce(given)


def _resized(layer: Layer, name: object, field: str, size: int, scheme: IWeightInit) -> None:
    if not isinstance(layer, FeedForwardLayer):
        raise ValueError(f"layer {name!r} is a {type(layer).__name__}, whose {field} cannot be replaced")
    setattr(layer, field, size)
    layer.weightInitFn = scheme.clone()
