"""Freezing a network's first layers, and training the rest on their results."""

from collections.abc import Collection, Sequence
from typing import Any

from compat.dl4j.conf.configuration import LayerVertex, MultiLayerConfiguration, NetworkConfiguration
from compat.dl4j.data.datasets import DataSet, MultiDataSet
from compat.dl4j.layers.vertices import FrozenVertex, GraphVertex
from compat.dl4j.layers.wrappers import FrozenLayer
from compat.dl4j.networks.arguments import as_arrays
from compat.dl4j.networks.networks import Network
from functional.model.update import overlay


class TransferLearningHelper:
    """Runs the frozen part of a network once, so that the rest can be trained on its results.

    ``frozen`` is the last layer's index, or the names of vertices; they are frozen in ``network`` itself.
    """

    def __init__(self, network: Network, *frozen: Any) -> None:
        conf = network._counted_conf()
        if frozen:
            freeze_through(conf, frozen)
            network._reconfigure(conf)
        rest, kept, self._features = unfrozen_part(conf)
        self._network, self._names = network, list(kept.values())
        self._unfrozen: Any = network._with_numbers_of(type(network), rest, self._names)

    def unfrozenMLN(self) -> Any:
        """The part that is trained, as a network. Its inputs are the features, in the order of their names."""
        return self._unfrozen

    unfrozenGraph = unfrozenMLN

    def featurize(self, data: DataSet | MultiDataSet) -> DataSet | MultiDataSet:
        """``data`` with the frozen part's activations as its features."""
        features, labels, masks, label_masks = data.batch
        if any(mask is not None for mask in as_arrays(masks)):
            raise ValueError("as in DL4J, features that have a mask cannot be featurized")
        computed = [name for name in self._features if name in self._network._ports]
        found = self._network._activations(features, False, computed)[0]
        arrays = [found[name] for name in self._features]
        if isinstance(data, MultiDataSet) or len(arrays) > 1:
            return MultiDataSet(arrays, labels, None, label_masks)
        return DataSet(arrays[0], labels, None, label_masks)

    def fitFeaturized(self, data: object) -> None:
        """Train the unfrozen part on featurized data, and copy its parameters into the whole network."""
        self._unfrozen.fit(data)
        whole, part = self._network.model, self._unfrozen.model
        pairs = list(zip(self._names, (step.name for step in self._unfrozen._conf.declared_steps()), strict=True))
        params, statistics = ({old: t[new] for old, new in pairs if new in t} for t in (part.params, part.statistics))
        self._network._keep(
            whole.replace(params=overlay(whole.params, params), statistics=overlay(whole.statistics, statistics))
        )

    def outputFromFeaturized(self, features: object) -> Any:
        """The network's output; a list of them for a graph that is given a list."""
        output = self._unfrozen.output(features)
        return output[0] if isinstance(output, list) and not isinstance(features, list | tuple) else output


def freeze_through(conf: Any, layers: Sequence[Any]) -> None:
    """Freeze these vertices, or in a list the layer with this index, and all that they depend on."""
    layers = layers[0] if len(layers) == 1 and isinstance(layers[0], list | tuple) else layers
    names = dict(enumerate(conf.layer_names())) if isinstance(conf, MultiLayerConfiguration) else {}
    _freeze(conf, _with_ancestors(conf, [names.get(layer, layer) for layer in layers]))


def unfrozen_part(whole: Any) -> tuple[NetworkConfiguration, dict[str, str], list[str]]:
    """The network after the frozen part, the name in ``whole`` of each of its steps, and the names that it reads."""
    conf, steps = whole.clone(), whole.declared_steps()
    fixed = _with_ancestors(conf, [step.name for step in steps if _is_frozen(step.vertex)])
    names = [step.name for step in steps if step.name not in fixed]
    if not fixed or not names:
        raise ValueError("the network must have both frozen layers and others")
    features = sorted({name for step in steps if step.name in names for name in step.inputs} - set(names))
    conf.inputTypes = None
    if isinstance(conf, MultiLayerConfiguration):
        start = len(fixed)
        conf.confs = conf.confs[start:]
        conf.inputPreProcessors = {i - start: step for i, step in conf.inputPreProcessors.items() if i >= start}
    else:
        conf.vertices = {name: conf.vertices[name] for name in names}
        conf.vertexInputs = {name: conf.vertexInputs[name] for name in names}
        conf.networkOutputs = [name for name in conf.networkOutputs if name in names]
        conf.networkInputs, conf.topologicalOrderStr = features, None
    return conf, dict(zip((step.name for step in conf.declared_steps()), names, strict=True)), features


def _with_ancestors(conf: NetworkConfiguration, names: Collection[str]) -> set[str]:
    steps = conf.topology().steps
    if unknown := set(names) - {step.name for step in steps}:
        raise ValueError(f"there is no vertex {min(unknown)!r} to freeze; they are {[step.name for step in steps]}")
    found = set(names)
    for step in reversed(steps):
        found.update(step.inputs if step.name in found else ())
    return found & {step.name for step in steps}


def _is_frozen(vertex: GraphVertex) -> bool:
    return isinstance(vertex, FrozenVertex) or isinstance(vertex.held_layer, FrozenLayer)


def _freeze(conf: Any, names: Collection[str]) -> None:
    for name, vertex, _ in conf.declared_steps():
        if name not in names or _is_frozen(vertex):
            continue
        if isinstance(vertex, LayerVertex):
            vertex.layerConf.layer = FrozenLayer(vertex.held_layer, layerName=vertex.held_layer.layerName)
        else:
            conf.vertices[name] = FrozenVertex(vertex)
