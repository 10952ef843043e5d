"""`MultiLayerNetwork` and `ComputationGraph`. They differ only in how their methods are called."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from compat.common.errors import ConversionError
from compat.common.sources import SourceFile
from compat.dl4j.conf.configuration import ComputationGraphConfiguration, LayerVertex, MultiLayerConfiguration
from compat.dl4j.data import ROC, Evaluation, RegressionEvaluation, ROCMultiClass
from compat.dl4j.data.datasets import DataSet
from compat.dl4j.files import loading
from compat.dl4j.networks.arguments import as_arrays, batches, is_array_list, is_iterator, split_flags, varargs
from compat.dl4j.networks.layers import NetworkLayer
from compat.dl4j.networks.passes import Arrays
from compat.dl4j.networks.training import Training
from compat.dl4j.networks.views import Gradient, Pair
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.schema.javalike import JavaList, JavaMap
from functional import Batch, Spec
from functional.display.summaries import summary_footer
from functional.display.tables import format_table
from functional.graph.shapes import infer_specs
from functional.training.truncation import WindowError


class Network(Training):
    """What the two kinds of network share. ``model`` is the `functional.Model` inside."""

    def _start(self) -> None:
        super()._start()
        self._layers: dict[str, NetworkLayer] = {}

    def _list_of(self, conf: MultiLayerConfiguration, names: Sequence[str]) -> "MultiLayerNetwork":
        return self._with_numbers_of(MultiLayerNetwork, conf, names)

    # Layers

    def getLayer(self, layer: int | str) -> NetworkLayer:
        """A layer, by its name or by its place in the order of declaration."""
        name = self._layer_name(layer)
        return self._layers.setdefault(name, NetworkLayer(self, name))

    def getLayers(self) -> JavaList[NetworkLayer]:
        return JavaList(map(self.getLayer, self._layer_names()))

    def getLayerNames(self) -> JavaList[str]:
        return JavaList(self._layer_names())

    def getNumLayers(self) -> int:
        return len(self._layer_names())

    getnLayers = getNumLayers

    def getOutputLayer(self, index: int = 0) -> NetworkLayer:
        return self.getLayer(self._conf.topology().outputs[index])

    def layerSize(self, layer: int | str) -> int:
        """A layer's ``nOut``, or 0 if it has none."""
        return int(getattr(self.getLayer(layer).record, "nOut", 0))

    def layerInputSize(self, layer: int | str) -> int:
        """A layer's ``nIn``, or 0 if it has none."""
        return int(getattr(self.getLayer(layer).record, "nIn", 0))

    def summary(self, *inputTypes: object) -> str:
        """A table of the layers and vertices. Input types fill in the sizes that the configuration leaves open."""
        model, types = self.model, [kind for kind in _types(inputTypes) if kind is not None]
        if types:
            shapes = {name: (None, *kind.shape) for name, kind in self._conf.clone().infer_types(types).items()}
        else:
            specs: dict[str, Any] = _known_specs(model.graph)
            shapes = {
                name: port.outer_shape(s.shape) for name, port in self._ports.items() if (s := specs.get(port.name))
            }
        rows: list[tuple[str, ...]] = []
        for name, vertex, inputs in self._conf.topology().steps:
            shape = Spec(shapes[name]) if name in shapes else "?"
            slots = [slot for node, slot, _ in self._layout.entries if node == name]
            arrays = ", ".join(f"{slot.key} {list(slot.shape)}" for slot in slots)
            count = f"{sum(slot.size for slot in slots):,}"
            rows.append((name, _kind(vertex), ", ".join(inputs), str(shape), arrays, count))
        headings = ("Name", "Type", "Inputs", "Output shape", "Arrays", "Parameters")
        return "\n".join([format_table(headings, rows, text_columns=5), *summary_footer(model)])

    # Evaluation

    def doEvaluation(self, data: object, *evaluations: object) -> JavaList[Any]:
        """Give each evaluation the first output's labels and predictions for all of ``data``."""
        given = JavaList(evaluations[0] if len(evaluations) == 1 and isinstance(evaluations[0], list) else evaluations)
        self._evaluate(data, {0: given})
        return given

    def evaluate(self, data: Any, labels: Any = None, topN: int = 1) -> Any:
        """An `Evaluation` of the first output. With ``{output index: evaluations}`` for ``labels``, fills those in."""
        if isinstance(labels, Mapping):
            return self._evaluate(data, labels)
        names = labels if labels is not None or not hasattr(data, "hasNext") else getattr(data, "getLabels", list)()
        return self.doEvaluation(data, Evaluation(list(names or ()), topN))[0]

    def evaluateRegression(self, data: Any, columnNames: Any = None) -> Any:
        return self.doEvaluation(data, RegressionEvaluation(*columnNames or ()))[0]

    def evaluateROC(self, data: object, rocThresholdSteps: int = 0) -> Any:
        return self.doEvaluation(data, ROC(rocThresholdSteps))[0]

    def evaluateROCMultiClass(self, data: object, rocThresholdSteps: int = 0) -> Any:
        return self.doEvaluation(data, ROCMultiClass(rocThresholdSteps))[0]

    def _evaluate(self, data: Any, evaluations: Mapping[int, Any]) -> Mapping[int, Any]:
        ports = self.model.graph.outputs
        for batch in map(self._named, batches(data)):
            outputs = self._run(batch)[0]
            for index, chosen in evaluations.items():
                port, y = ports[index], outputs[index]
                if port.name not in batch.labels:
                    raise ValueError(f"there are no labels for output {port.name!r}")
                labels = np.asarray(batch.labels[port.name])
                for evaluation in chosen:
                    if not port.channels_first and hasattr(evaluation, "setAxis"):
                        evaluation.setAxis(-1)
                    evaluation.eval(labels, y, batch.label_mask.get(port.name))
        return evaluations

    # Files

    def save(self, target: Any, saveUpdater: bool = True) -> None:
        """Write DL4J's zip to a path or a stream."""
        loading.save(self.model, target, updater_state=saveUpdater)

    @classmethod
    def load(cls, source: Any, loadUpdater: bool = True, **options: Any) -> Self:
        """Read DL4J's zip from a path, bytes or a stream. ``options`` are those of `compat.load`."""
        model = loading.load(file := SourceFile.of(source), updater_state=loadUpdater, **options)
        try:
            return cls(model)
        except TypeError:
            other = ComputationGraph if cls is MultiLayerNetwork else MultiLayerNetwork
            raise ConversionError(f"{file.name} holds a {other.__name__}: call restore{other.__name__}") from None

    def __repr__(self) -> str:
        size = f"{self.getNumLayers()} layers, {self.numParams():,} parameters" if self.isInitCalled() else "not built"
        return f"<{type(self).__name__}: {size}>"

    def _without_meaning(self, *arguments: object) -> None:
        """Accepted, and without meaning here."""

    initGradientsView = setCacheMode = clearLayersStates = close = _without_meaning


class MultiLayerNetwork(Network):
    """A list of layers, from a `MultiLayerConfiguration`, its JSON, or a model that was converted from one.

    ``bug_compatible=True`` replays DL4J's defective gradient in truncated BPTT.
    """

    configuration_class = MultiLayerConfiguration
    getLayerWiseConfigurations = Network.getConfiguration

    def _prefixes(self) -> dict[str, object]:
        return {name: index for index, name in enumerate(self._layer_names())}

    def _require_trainable(self, batch: Batch) -> None:
        if self._is_truncated:
            (port,), (labels,) = self.model.graph.outputs, batch.labels.values() or [None]
            spec = _known_specs(self.model.graph).get(port.name) if np.ndim(labels) in (1, 2) else None
            if spec is not None and len(spec.shape) != 3:
                raise WindowError(f"truncated BPTT needs a sequence of labels, not {list(np.shape(labels))}")

    def setInput(self, features: object, workspaces: object = None) -> None:
        self.setInputs([np.asarray(features)] if features is not None else [])

    def getInput(self) -> Any:
        return next(iter(self._stored.inputs), None)

    input = getInput

    def getLabels(self) -> Any:
        return next(iter(self._stored.labels), None)

    def output(self, features: Any, *arguments: Any) -> np.ndarray:
        """``(features[, train][, featuresMask, labelsMask])`` or ``(iterator[, train])``: the last layer's output."""
        flags, masks = split_flags(arguments)
        mask, label_mask = (*masks, None, None)[:2]
        if is_iterator(features):
            return self._all_outputs(features, any(flags))[0]
        return self._outputs(features, mask, label_mask, any(flags))[0]

    def activate(self, *arguments: object) -> np.ndarray:
        """``([features][, train])``: `output`, by its name on a layer."""
        flags, given = split_flags(arguments)
        return self.output(given[0] if given else self.getInput(), any(flags))

    def feedForward(self, *arguments: object) -> JavaList[np.ndarray]:
        """``([features][, train[, clearInputs]][, featuresMask, labelsMask])``: the input and each layer's output."""
        return self.feedForwardToLayer(self.getnLayers() - 1, *arguments)

    def feedForwardToLayer(self, layer: int, *arguments: object) -> JavaList[np.ndarray]:
        """`feedForward`, up to and including ``layer``."""
        flags, arrays = split_flags(arguments)
        features, mask = (*arrays, None, None)[:2]
        names = self._layer_names()[: self._layer_names().index(self._layer_name(layer)) + 1]
        return JavaList(self._activations(features, any(flags[:1]), names, masks=mask)[0].values())

    def activateSelectedLayers(self, first: int, last: int, features: object) -> np.ndarray:
        """The output of layer ``last``, given the input of layer ``first``."""
        self._layer_name(first), self._layer_name(last)
        return self.part(first, last + 1).output(features)

    def part(self, start: int, stop: int | None = None) -> "MultiLayerNetwork":
        """A new network of the layers from ``start`` to just before ``stop``, with their present parameters."""
        conf, names = self._counted_conf(), self._layer_names()[start:stop]
        conf.confs, conf.inputTypes = conf.confs[start:stop], None
        conf.inputPreProcessors = {i - start: step for i, step in conf.inputPreProcessors.items() if i >= start}
        return self._list_of(conf, names)

    def predict(self, features: Any) -> Any:
        """Each example's likeliest class, ``[batch]``; for a `DataSet`, a list of the classes' names."""
        if isinstance(features, DataSet):
            return JavaList(map(features.getLabelName, self.predict(features.getFeatures())))
        if (y := self.output(features)).ndim != 2:
            raise ValueError(f"predict needs an output [batch, classes], not {list(y.shape)}: use output")
        return y.argmax(1)

    def numLabels(self) -> int:
        return self.layerSize(self.getnLayers() - 1)

    def f1Score(self, *data: Any) -> float:
        """``(dataSet)`` or ``(features, labels)``."""
        return float(self.evaluate(data[0] if len(data) == 1 else DataSet(*data)).f1())

    def calculateGradients(
        self, features: object, labels: object, fMask: object = None, labelMask: object = None
    ) -> Pair:
        """The `Gradient` of the parameters and that of the features, both of the loss summed over the examples."""
        (inward,) = self._compute_gradient(Batch(features, labels, fMask, labelMask))
        return Pair(self.gradient(), inward)

    def backpropGradient(self, epsilon: object, workspaces: object = None) -> Pair:
        """For external errors in the shape of the last output: the `Gradient`, and the errors of the input."""
        (inward,) = self._backpropagate(as_arrays(epsilon))
        return Pair(self.gradient(), inward)

    def rnnTimeStep(self, features: object, workspace: object = None) -> np.ndarray:
        """The output for the next steps ``[batch, nIn, time]``, or one step ``[batch, nIn]``, from the stored state."""
        return self._time_step(as_arrays(features))[0]

    def rnnActivateUsingStoredState(
        self, features: object, training: bool = False, storeLastForTBPTT: bool = False
    ) -> JavaList[np.ndarray]:
        """`feedForward` from the stored state, which stays as it is."""
        return JavaList(self._activations_from_state(features, training, storeLastForTBPTT).values())

    def toComputationGraph(self) -> "ComputationGraph":
        """The same network as a graph, with the input ``"in"`` and layers named by their indices."""
        conf, graph = self._counted_conf(), ComputationGraphConfiguration(networkInputs=["in"])
        for name in ComputationGraphConfiguration.fields.keys() & MultiLayerConfiguration.fields.keys():
            setattr(graph, name, getattr(conf, name))
        for index, step in enumerate(conf.declared_steps()):
            graph.vertices[str(index)], graph.networkOutputs = step.vertex, [str(index)]
            graph.vertexInputs[str(index)] = JavaList([str(index - 1) if index else "in"])
        graph.defaultConfiguration = conf.optimization.clone()
        graph.defaultConfiguration.layer = None
        network = self._with_numbers_of(ComputationGraph, graph, self._layer_names())
        network.setUpdater(self.getUpdater())
        return network


class ComputationGraph(Network):
    """A graph of layers, from a `ComputationGraphConfiguration`, its JSON, or a model that was converted from one.

    ``bug_compatible=True`` replays DL4J's defective gradient in truncated BPTT.
    """

    configuration_class = ComputationGraphConfiguration

    def getNumInputArrays(self) -> int:
        return len(self._conf.networkInputs)

    def getNumOutputArrays(self) -> int:
        return len(self._conf.networkOutputs)

    def getVertex(self, name: str) -> NetworkLayer:
        """A layer or any other vertex."""
        self.init()
        if name not in self._conf.vertices:
            raise ValueError(f"there is no vertex {name!r}; the vertices are {list(self._conf.vertices)}")
        return self._layers.setdefault(name, NetworkLayer(self, name))

    def getVertices(self) -> JavaList[NetworkLayer]:
        return JavaList(map(self.getVertex, self._conf.vertices))

    def setInput(self, index: int, features: object) -> None:
        self._store(inputs=self._with_item(self._stored.inputs, index, features, "input"))

    def setLabel(self, index: int, labels: object) -> None:
        self._store(labels=self._with_item(self._stored.labels, index, labels, "label"))

    def _with_item(self, arrays: list[Any], index: int, array: object, what: str) -> list[object]:
        names = self._names(what)
        if not 0 <= index < len(names):
            raise ValueError(f"there is no {what} {index}; the {len(names)} of them are for {names}")
        arrays = arrays or [None] * len(names)
        return [*arrays[:index], array, *arrays[index + 1 :]]

    def getInput(self, index: int = 0) -> Any:
        return self._stored.inputs[index] if self._stored.inputs else None

    input = getInput

    def getInputs(self) -> JavaList[Any]:
        return JavaList(self._stored.inputs)

    def output(self, *arguments: Any) -> JavaList[np.ndarray]:
        """A list with each output, in the order of ``setOutputs``.

        Takes ``([train,] inputs...)``, ``([train,] [inputs], [inputMasks][, [labelMasks]])``, ``(iterator)``, or
        ``([layer names], train, [inputs], [inputMasks])``.
        """
        flags, given = split_flags(arguments)
        training = any(flags[:1])
        match given:
            case [data] if is_iterator(data):
                return JavaList(self._all_outputs(data))
            case [[str(), *_] as names, inputs, *masks]:
                found = self._activations(inputs, training, names, masks=(*masks, None)[0])[0]
                return JavaList(found[name] for name in names)
            case [inputs, *masks] if is_array_list(inputs):
                mask, label_mask = (*masks, None, None)[:2]
                return JavaList(self._outputs(inputs, mask, label_mask, training))
        return JavaList(self._outputs(tuple(given), training=training))

    def _outputs(
        self, inputs: object, masks: object = None, label_masks: object = None, training: bool = False
    ) -> Arrays:
        outputs = super()._outputs(inputs, masks, label_masks, training)
        self.clearLayerMaskArrays()  # a graph's stored masks serve for one output
        return outputs

    def outputSingle(self, *arguments: object) -> np.ndarray:
        """`output`, for a graph that has just one."""
        if self.getNumOutputArrays() != 1:
            raise ValueError(f"outputSingle needs a graph with one output, not {self._conf.networkOutputs}: use output")
        return self.output(*arguments)[0]

    def feedForward(self, *arguments: object) -> JavaMap[str, np.ndarray]:
        """``([inputs][, layerTillIndex][, train[, clearInputs]])``: every input and activation, by name."""
        flags, given = split_flags(arguments)
        last = next((item for item in given if isinstance(item, int | np.integer)), None)
        inputs, names = [item for item in given if item is not last], list(self._ports)
        names = names if last is None else names[: names.index(self._layer_name(int(last))) + 1]
        if len(flags) == 3:  # (train, excludeOutputLayers, includeNonLayerVertexActivations)
            names = [name for name in names if not (flags[1] and name in self._conf.networkOutputs)]
            names = [name for name in names if flags[2] or isinstance(self._conf.vertices[name], LayerVertex)]
        return self._activations(tuple(varargs(inputs)) or None, any(flags[:1]), names)[0]

    def backpropGradient(self, *epsilons: object) -> Gradient:
        """The gradient for external errors: one array for each output, in its shape."""
        self._backpropagate(varargs(epsilons), self._conf.tbpttBackLength if self._is_truncated else None)
        if self._is_truncated and not self._conf.release.flat_hyperparameters:
            self.rnnClearPreviousState()
        gradient = self.gradient()
        assert gradient is not None
        return gradient

    def rnnTimeStep(self, *inputs: object) -> JavaList[np.ndarray]:
        """The outputs for the next steps ``[batch, nIn, time]``, or step ``[batch, nIn]``, from the stored state."""
        return JavaList(self._time_step(varargs(inputs)))

    def rnnActivateUsingStoredState(
        self, inputs: object, training: bool = False, storeLastForTBPTT: bool = False
    ) -> JavaMap[str, np.ndarray]:
        """`feedForward` from the stored state, which stays as it is."""
        return self._activations_from_state(inputs, training, storeLastForTBPTT)


def _types(given: tuple[Any, ...]) -> list[InputType]:
    return list(given[0] if len(given) == 1 and isinstance(given[0], list | tuple) else given)


def _known_specs(graph: Any) -> dict[str, Any]:
    try:
        return infer_specs(graph)
    except ValueError:  # layers that do not fit together are reported when they run
        return {}


def _kind(vertex: object) -> str:
    """The class of a layer or a vertex, followed by that of whatever it wraps."""
    record = vertex.held_layer if isinstance(vertex, LayerVertex) else vertex
    inner = next(iter(getattr(record, "parts", ())), None) or record.__dict__.get("underlying")
    return type(record).__name__ + (f"({_kind(inner)})" if inner else "")
