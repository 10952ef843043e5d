"""The configurations of networks. Both kinds present themselves as one `Topology`."""

import json
from collections import Counter, deque
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

from compat.common.errors import ConversionError, KnownDifference, located, warn
from compat.common.limits import enforce
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.graph_draft import Edge, Form, Wiring
from compat.dl4j.layers.preprocessors import InputPreProcessor
from compat.dl4j.layers.vertices import GraphVertex
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.schema.dialects import parse, to_yaml, writer_of
from compat.dl4j.schema.enums import BackpropType, DataType, LearningRatePolicy, OptimizationAlgorithm
from compat.dl4j.schema.javalike import JavaList
from compat.dl4j.schema.records import Record, option
from compat.dl4j.schema.releases import NEWEST, Release, release_named

Kind = TypeVar("Kind", bound="Document")

# Up to 0.4-rc3.4 these stood beside the layer, and were the ones that counted.
_ONCE_SHARED = {"lr": "learningRate", "momentumAfter": "momentumSchedule"} | {
    name: name for name in ("momentum", "l1", "l2", "rho", "rmsDecay")
}


class Optimization(Record):
    """The settings that DL4J repeats for every layer, though they are the network's."""

    seed: int | None = None
    miniBatch: bool = True
    minimize: bool = True
    optimizationAlgo: OptimizationAlgorithm = OptimizationAlgorithm.STOCHASTIC_GRADIENT_DESCENT
    maxNumLineSearchIterations: int = 5
    stepFunction: Any = None
    dataType: DataType | None = None
    numIterations: int | None = option(None, "iterations")
    learningRatePolicy: LearningRatePolicy | None = option(None, "learningRateDecayPolicy")
    lrPolicyDecayRate: float | None = option(None, "learningRateScoreBasedDecayRate")
    lrPolicyPower: float | None = None
    lrPolicySteps: float | None = None
    useRegularization: bool | None = option(written=False)
    useDropConnect: bool | None = option(written=False)
    legacyBatchScaledL2: bool | None = option(written=False)


class Document(Record):
    """A record that can be a file of its own."""

    def toJson(self) -> str:
        """JSON in the newest dialect, which DL4J 1.0.0-M2.1 reads."""
        return json.dumps(self.to_json(), indent=2)

    def toYaml(self) -> str:
        """The same as YAML."""
        return to_yaml(self.to_json())

    @classmethod
    def fromJson(cls, text: str, version: str | None = None) -> Self:
        """A configuration from JSON or YAML of any release."""
        return read_document(cls, parse(text), version)[0]

    fromYaml = fromJson

    def settle(self, release: Release) -> None:
        """Bring what was just built or read into today's form."""
        raise NotImplementedError


class NeuralNetConfiguration(Optimization, Document):
    """One layer with the network's settings. Its ``Builder`` is where every network starts."""

    layer: Layer | None = None
    iterationCount: int = 0
    epochCount: int = 0
    ignored = ("variables", "pretrain", "useschedules", "batchsize")

    Builder: ClassVar[type[Any]]
    ListBuilder: ClassVar[type[Any]]

    def read_fields(self, data: dict[str, Any]) -> None:
        shared = {key: data[key] for key in _ONCE_SHARED if key in data} if "lr" in data else {}
        dropped = (*shared, "minimize") if shared else ()  # false was the default then, and meant nothing
        super().read_fields({key: value for key, value in data.items() if key not in dropped})
        if self.layer is None:
            return
        for key, value in shared.items():
            if value is not None:
                setattr(self.layer, _ONCE_SHARED[key], value)
        if data.get("useSchedules") is False:
            self.layer.learningRateSchedule = self.layer.momentumSchedule = None

    def settle(self, release: Release) -> None:
        if self.layer is not None:
            penalised = bool(self.useRegularization) or not release.flat_hyperparameters
            self.layer.settle(release, penalised=penalised, drop_connect=bool(self.useDropConnect))
        if not self.minimize:
            warn("minimize(false) is ignored, as it is by DL4J: training lowers the score")
        if self.numIterations == 1:
            self.numIterations = None
        if self.learningRatePolicy in (LearningRatePolicy.None_, LearningRatePolicy.Schedule):
            self.learningRatePolicy = None  # a schedule has become the updater's own

    def variables(self) -> JavaList[str]:
        return JavaList(slot.key for slot in self.layer.slots(NEWEST)) if self.layer else JavaList()

    def to_json(self) -> dict[str, object]:
        # DL4J reads useLogStd off the variables, and takes a missing cacheMode for a cache that it has not set up.
        return super().to_json() | {"variables": self.variables(), "cacheMode": "NONE"}


class LayerVertex(GraphVertex):
    layerConf: NeuralNetConfiguration = NeuralNetConfiguration()
    preProcessor: InputPreProcessor | None = None
    outputVertex: bool = False
    signatures = ("layerConf preProcessor",)

    @property
    def held_layer(self) -> Layer:
        if self.layerConf.layer is None:
            raise ConversionError("there is no layer here")
        return self.layerConf.layer

    def accepts(self) -> Form | None:
        return (self.preProcessor and self.preProcessor.accepts()) or self.held_layer.accepts()

    def infer(self, given: list[InputType], release: Release, override: bool | None = None) -> InputType:
        layer, (kind,) = self.held_layer, given
        self.preProcessor = self.preProcessor or layer.preprocessor_for(kind)
        if self.preProcessor is not None:
            kind = self.preProcessor.output_type(kind, release)
        layer.fit_input(kind, release.overrides_n_in if override is None else override)
        return layer.output_type(kind, release)

    def lower(self, wiring: Wiring, name: str, *inputs: Edge) -> Edge:
        (x,) = inputs
        if self.preProcessor is not None:
            x = self.preProcessor.lower(wiring, f"{name}/input", x)
        return self.held_layer.lower(wiring, name, x)


class Step(NamedTuple):
    """A vertex under its name, with the names of what it reads."""

    name: str
    vertex: GraphVertex
    inputs: tuple[str, ...]

    @property
    def place(self) -> str:
        """How messages refer to it."""
        layer = self.vertex.layerConf.layer if isinstance(self.vertex, LayerVertex) else None
        return f"{'layer' if layer else 'vertex'} {self.name!r} ({type(layer or self.vertex).__name__})"


class Topology(NamedTuple):
    """A network's inputs, its steps in the order of the flat parameter vector, and its outputs."""

    inputs: tuple[str, ...]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]


class NetworkOptions(Record):
    """What a list of layers and a graph both have, as builders and as configurations."""

    backpropType: BackpropType = BackpropType.Standard
    tbpttFwdLength: int = option(20, "tBPTTForwardLength")
    tbpttBackLength: int = option(20, "tBPTTBackwardLength")
    pretrain: bool | None = None
    backprop: bool | None = None


class NetworkConfiguration(NetworkOptions, Document):
    """A whole network. It can be edited until it is lowered.

    ``trainedAs`` names the release whose arithmetic it follows. DL4J ignores that key.
    """

    dataType: DataType = DataType.FLOAT
    iterationCount: int = 0
    epochCount: int = 0
    trainedAs: str | None = None
    inputTypes: Any = option(written=False)
    legacyBatchScaledL2: bool | None = option(written=False)

    @property
    def release(self) -> Release:
        """The release whose arithmetic it follows."""
        return NEWEST if self.trainedAs is None else release_named(self.trainedAs)

    @property
    def optimization(self) -> NeuralNetConfiguration:
        """The settings of the network as a whole."""
        raise NotImplementedError

    def topology(self) -> Topology:
        """The structure, checked."""
        raise NotImplementedError

    def declared_steps(self) -> tuple[Step, ...]:
        """The steps in the order in which they were declared."""
        raise NotImplementedError

    def settle(self, release: Release) -> None:
        self.trainedAs = release.name
        if not self.pretrain and self.backprop is not False:
            self.pretrain = self.backprop = None
        enforce("layers", len(self.declared_steps()), "the number of layers")
        for step in self.declared_steps():
            with located(step.place):
                if isinstance(step.vertex, LayerVertex):
                    step.vertex.layerConf.settle(release)
                elif step.vertex.held_layer is not None:
                    step.vertex.held_layer.settle(release)

    def infer_types(self, given: list[InputType], **options: Any) -> dict[str, InputType]:
        """Add the preprocessors and the ``nIn`` that these input types call for. Returns every step's output type."""
        topology = self.topology()
        if len(given) != len(topology.inputs):
            raise ConversionError(f"there are {len(given)} input types for the inputs {list(topology.inputs)}")
        types = dict(zip(topology.inputs, given, strict=True))
        for step in topology.steps:
            with located(step.place):
                types[step.name] = step.vertex.infer([types[name] for name in step.inputs], self.release, **options)
            self.keep(step)
        return types

    def keep(self, step: Step) -> None:
        """Take over the changes made to a step of `topology`."""


class MultiLayerConfiguration(NetworkConfiguration):
    """A list of layers."""

    confs: list[NeuralNetConfiguration] = []
    inputPreProcessors: dict[int, InputPreProcessor] = {}
    ignored = ("hiddenlayersizes", "userbmpropupasactivations")

    @property
    def optimization(self) -> NeuralNetConfiguration:
        if not self.confs:
            raise ConversionError("the network has no layers")
        return self.confs[0]

    def getConf(self, index: int) -> NeuralNetConfiguration:
        return self.confs[index]

    def getInputPreProcess(self, index: int) -> InputPreProcessor | None:
        return self.inputPreProcessors.get(index)

    def getLayerActivationTypes(self, given: InputType) -> JavaList[InputType]:
        return JavaList(list(self.clone().infer_types([given]).values())[1:])

    def layer_names(self) -> list[str]:
        """The layers' names, made distinct where they are missing or repeated."""
        names = [(conf.layer and conf.layer.layerName) or f"layer{index}" for index, conf in enumerate(self.confs)]
        counts = Counter(names)
        return [name if counts[name] == 1 else f"{name}_{index}" for index, name in enumerate(names)]

    def declared_steps(self) -> tuple[Step, ...]:
        names = self.layer_names()
        sources = ["input" if "input" not in names else "/input", *names]
        vertices = [LayerVertex(conf, self.inputPreProcessors.get(index)) for index, conf in enumerate(self.confs)]
        return tuple(
            Step(name, vertex, (source,)) for name, vertex, source in zip(names, vertices, sources, strict=False)
        )

    def topology(self) -> Topology:
        if not (steps := self.declared_steps()):
            raise ConversionError("the network has no layers")
        return Topology(steps[0].inputs, steps, (steps[-1].name,))

    def keep(self, step: Step) -> None:
        if isinstance(step.vertex, LayerVertex) and step.vertex.preProcessor is not None:
            self.inputPreProcessors[self.layer_names().index(step.name)] = step.vertex.preProcessor


class ComputationGraphConfiguration(NetworkConfiguration):
    """A graph of layers and vertices."""

    networkInputs: list[str] = []
    networkOutputs: list[str] = []
    vertices: dict[str, GraphVertex] = {}
    vertexInputs: dict[str, list[str]] = {}
    defaultConfiguration: NeuralNetConfiguration = NeuralNetConfiguration()
    topologicalOrderStr: list[str] | None = option(written=False)
    ignored = ("topologicalorder",)

    GraphBuilder: ClassVar[type[Any]]

    @property
    def optimization(self) -> NeuralNetConfiguration:
        return self.defaultConfiguration

    def addPreProcessors(self, *given: InputType) -> None:
        self.infer_types(list(given))

    def getLayerActivationTypes(self, *given: InputType) -> dict[str, InputType]:
        return self.infer_types(list(given))

    def settle(self, release: Release) -> None:
        super().settle(release)
        self.defaultConfiguration.settle(release)

    def to_json(self) -> dict[str, object]:
        order, numbers = (
            self._order(),
            self._numbers(),
        )  # written out, so that no reader has to guess the parameter order
        return super().to_json() | {"topologicalOrder": [numbers[name] for name in order], "topologicalOrderStr": order}

    def declared_steps(self) -> tuple[Step, ...]:
        return tuple(
            Step(name, vertex, tuple(self.vertexInputs.get(name, ()))) for name, vertex in self.vertices.items()
        )

    def topology(self) -> Topology:
        steps = {step.name: step for step in self.declared_steps()}
        for step in steps.values():
            if not step.vertex.arity[0] <= len(step.inputs) <= step.vertex.arity[1]:
                raise ConversionError(f"{step.place} cannot take {len(step.inputs)} inputs")
        for name in self.networkOutputs:
            if name not in steps and name not in self.networkInputs:
                raise ConversionError(f"the output {name!r} is not a vertex of the graph")
        ordered = tuple(steps[name] for name in self._order() if name in steps)
        return Topology(tuple(self.networkInputs), ordered, tuple(self.networkOutputs))

    def _numbers(self) -> dict[str, int]:
        names = [*self.networkInputs, *self.vertices]
        if not self.networkInputs:
            raise ConversionError("the graph has no inputs: call addInputs")
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ConversionError(f"the name {repeated[0]!r} is used twice")
        return {name: number for number, name in enumerate(names)}

    def _order(self) -> list[str]:
        """The stored order while it still fits the graph, and otherwise the one that DL4J would compute."""
        numbers = self._numbers()
        sources = {name: set(self.vertexInputs.get(name, ()) if name in self.vertices else ()) for name in numbers}
        for name, needed in sources.items():
            if missing := needed - numbers.keys():
                raise ConversionError(f"vertex {name!r} reads {min(missing)!r}, which does not exist")
        stored = {name: place for place, name in enumerate(self.topologicalOrderStr or ())}
        if stored.keys() == numbers.keys() and all(stored[a] < stored[b] for b in sources for a in sources[b]):
            return list(stored)
        readers: dict[str, list[str]] = {name: [] for name in numbers}
        for name, needed in sources.items():
            for source in needed:
                readers[source].append(name)
        order, ready = [], deque(name for name in numbers if not sources[name])
        while ready:
            order.append(ready.popleft())
            for reader in _in_hash_set_order(readers[order[-1]], numbers):
                sources[reader].remove(order[-1])
                if not sources[reader]:
                    ready.append(reader)
        if len(order) < len(numbers):
            raise ConversionError(
                f"the graph has a cycle, among or above {[name for name in sources if sources[name]]}"
            )
        return order


def _in_hash_set_order(names: list[str], numbers: dict[str, int]) -> list[str]:
    """The order in which Java walks a HashSet of these vertices' numbers. The parameter order depends on it."""
    buckets = 16
    while len(names) > 0.75 * buckets:
        buckets *= 2
    return sorted(names, key=lambda name: numbers[name] % buckets)


def read_network(data: dict[str, Any], version: str | None = None) -> tuple[NetworkConfiguration, Release]:
    """`read_document` for whichever kind of network ``data`` is."""
    if "confs" not in data and "vertices" not in data:
        raise ConversionError("this is not a DL4J network: it has neither 'confs' nor 'vertices'")
    return read_document(MultiLayerConfiguration if "confs" in data else ComputationGraphConfiguration, data, version)


def read_document(kind: type[Kind], data: dict[str, Any], version: str | None = None) -> tuple[Kind, Release]:
    """The configuration, and the release in whose layout its parameters are stored.

    ``version`` chooses the arithmetic. It chooses the layout too, unless the dialect shows that it did not write this.
    """
    expected = next(name for name in ("confs", "vertices", "layer") if name in kind.fields)
    if expected not in data:
        raise ConversionError(f"this is not a {kind.__name__}: it has no {expected!r}")
    writer = writer_of(data)
    if writer.dialect == "shared rate":
        warn(KnownDifference("before 0.4-rc3.5 some updaters ignored their settings; here they follow them"))
    document = kind.from_json(data)
    chosen = version or data.get("trainedAs")
    release = writer if chosen is None else release_named(chosen)
    document.settle(writer)
    if isinstance(document, NetworkConfiguration):
        document.trainedAs = release.name
    return document, release if version and release.dialect == writer.dialect and "trainedAs" not in data else writer
