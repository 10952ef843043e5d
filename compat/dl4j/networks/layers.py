"""One layer of a network, or a layer on its own."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from compat.dl4j.conf.configuration import LayerVertex, MultiLayerConfiguration, NeuralNetConfiguration
from compat.dl4j.networks.views import Gradient, Pair, Table, Vector, assign
from compat.dl4j.parts.slots import Slot
from functional import Key
from functional.core.programs import bounded_jit
from functional.layers import Pretrainable, VariationalAutoencoder
from functional.layers.autoencoders import TiedWeights
from functional.training.pretraining import pretrainable_within

if TYPE_CHECKING:
    from compat.dl4j.networks.networks import MultiLayerNetwork, Network


class NetworkLayer:
    """What ``getLayer`` and ``instantiate`` return. Its parameters are views of the network's.

    It counts as an instance of its record's class, so that Java's ``instanceof`` can be ported as it stands.
    """

    def __init__(self, network: "Network", name: str) -> None:
        self._network, self._name = network, name
        self._single: tuple[Any, MultiLayerNetwork] | None = None
        self._gradient_view: Vector | None = None
        self._first_index = 0

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.record or self._vertex)

    @property
    def _vertex(self) -> Any:
        return next(step.vertex for step in self._network._conf.declared_steps() if step.name == self._name)

    @property
    def record(self) -> Any:
        """Its configuration's layer, to be read only; ``None`` for a vertex that has none."""
        return self._vertex.held_layer

    def conf(self) -> NeuralNetConfiguration:
        """Its configuration. Changes made to it before the network is next used take effect."""
        self._network.getConfiguration()
        if not self.hasLayer():
            raise ValueError(f"the vertex {self._name!r} is not a layer")
        conf: NeuralNetConfiguration = self._vertex.layerConf
        return conf

    def getConfig(self) -> Any:
        return self.conf().layer

    layerConf = getConfig

    def getIndex(self) -> int:
        return self._first_index + self._network._layer_names().index(self._name)

    def getVertexName(self) -> str:
        return self._name

    def hasLayer(self) -> bool:
        return isinstance(self._vertex, LayerVertex)

    def getLayer(self) -> "NetworkLayer | None":
        return self if self.hasLayer() else None

    def __repr__(self) -> str:
        return f"<{self.__class__.__name__} {self._name!r}: {self.numParams():,} parameters>"

    # Parameters

    def _place(self) -> tuple[slice, list[tuple[str, Slot]]]:
        entries = self._network._layout.entries
        first = next((index for index, entry in enumerate(entries) if entry.node == self._name), 0)
        start = sum(entry.slot.size for entry in entries[:first])
        slots = [(slot.key, slot) for node, slot, _ in entries if node == self._name]
        return slice(start, start + sum(slot.size for _, slot in slots)), slots

    def numParams(self, backwards: bool = False) -> int:
        return sum(slot.size for _, slot in self._place()[1] if not (backwards and slot.pretrain_only))

    def params(self) -> Vector:
        return self._network.params()[self._place()[0]]

    def setParams(self, params: ArrayLike) -> None:
        assign(self.params(), params, f"the parameter vector of layer {self._name!r}")

    def paramTable(self, backpropParamsOnly: bool = False) -> Table:
        slots = self._place()[1]
        table = Table.of(self.params(), slots)
        return Table({key: table[key] for key, slot in slots if not (backpropParamsOnly and slot.pretrain_only)})

    def setParamTable(self, table: Mapping[str, ArrayLike]) -> None:
        self.paramTable().update(table)

    def getParam(self, key: str) -> np.ndarray:
        return self.paramTable()[key]

    def setParam(self, key: str, values: ArrayLike) -> None:
        self.paramTable()[key] = values

    # Passes

    def alone(self) -> "MultiLayerNetwork":
        """A network of just this layer, without its preprocessor, with its present parameters."""
        network, model = self._network, self._network.model
        if self._single is None or self._single[0] is not model.graph:
            if not self.hasLayer():
                raise ValueError(f"the vertex {self._name!r} is not a layer, so it cannot run alone")
            shared = {name: getattr(network._conf, name) for name in ("dataType", "trainedAs")}
            conf = MultiLayerConfiguration(confs=[self._vertex.layerConf.clone()], **shared)
            self._single = model.graph, network._list_of(conf, [self._name])
        single = self._single[1]
        (name,) = single._layer_names()
        params, statistics = (
            {name: t[self._name]} if self._name in t else {} for t in (model.params, model.statistics)
        )
        single._keep(single.model.replace(params=params, statistics=statistics))
        return single

    def setInput(self, features: object, workspaces: object = None) -> None:
        self.alone().setInput(features)

    def input(self) -> Any:
        return self.alone().getInput()

    def setMaskArray(self, mask: object) -> None:
        self.alone().setLayerMaskArrays(mask, None)

    def clear(self) -> None:
        self.alone().clear()

    def activate(self, *arguments: object) -> np.ndarray:
        """``([input][, training])``: its output, in DL4J's layout."""
        return self.alone().feedForward(*arguments)[-1]

    def backpropGradient(self, epsilon: object, workspaces: object = None) -> Pair:
        """For errors in the shape of its last output: the `Gradient`, and the errors of its input."""
        gradient, inward = self.alone().backpropGradient(epsilon)
        flat = gradient.gradient()
        if self._gradient_view is not None:
            self._gradient_view[:] = flat
        self._own_gradient = Gradient(flat if self._gradient_view is None else self._gradient_view, self._place()[1])
        return Pair(self._own_gradient, inward)

    def setBackpropGradientsViewArray(self, array: np.ndarray) -> None:
        """Have `backpropGradient` write into ``array``."""
        if array.size != self.numParams():
            raise ValueError(f"layer {self._name!r} has {self.numParams()} gradients, not {array.size}")
        self._gradient_view = array.reshape(-1, copy=False)

    def gradient(self) -> Gradient | None:
        """Its part of the network's last gradient, or else that of its own `backpropGradient`."""
        whole, (place, slots) = self._network.gradient(), self._place()
        return self.__dict__.get("_own_gradient") if whole is None else Gradient(whole.gradient()[place], slots)

    def getGradientsViewArray(self) -> Vector:
        return self._network.getGradientsViewArray()[self._place()[0]]

    def rnnTimeStep(self, features: object, workspaces: object = None) -> np.ndarray:
        single = self.alone()
        single.rnnSetPreviousState(0, self.rnnGetPreviousState())
        output = single.rnnTimeStep(features)
        self.rnnSetPreviousState(single.rnnGetPreviousState(0))
        return output

    def rnnGetPreviousState(self) -> Mapping[str, np.ndarray]:
        return self._network.rnnGetPreviousState(self._name)

    def rnnSetPreviousState(self, state: Mapping[str, ArrayLike]) -> None:
        self._network.rnnSetPreviousState(self._name, state)

    def rnnClearPreviousState(self) -> None:
        self.rnnSetPreviousState({})

    # RBMs and autoencoders

    def isPretrainLayer(self) -> bool:
        return pretrainable_within(self._network.model.graph[self._name].layer) is not None

    def fit(self, features: Any, workspaces: Any = None) -> None:
        """Pretrain on ``features``, which are this layer's own input."""
        self._operation(Pretrainable)
        single = self.alone()
        single._conf.pretrain = True
        single.setListeners(self._network.getListeners())
        single.pretrainLayer(0, features)
        self.setParams(single.params())
        self._network.setScore(single.score())

    def score(self) -> float:
        """That of the network's last update."""
        return self._network.score()

    def reconstruct(self, features: object) -> np.ndarray:
        """``features`` ``[batch, nIn]``, encoded and decoded with no sampling."""
        return self._call(Pretrainable, _reconstruction, features, "nIn")

    def encode(self, features: object, *options: object) -> np.ndarray:
        return self.activate(features)

    propUp = encode

    def decode(self, hidden: Any, *options: Any) -> np.ndarray:
        """An RBM's or an autoencoder's visible values, ``[batch, nIn]``."""
        return self._call(TiedWeights, _visible, hidden, "nOut")

    propDown = decode

    def hasLossFunction(self) -> bool:
        return not self._operation(VariationalAutoencoder).distribution.is_normalized

    def reconstructionLogProbability(self, features: object, numSamples: int) -> np.ndarray:
        """The mean of ``log p(x | code)`` over so many codes drawn for each example, ``[batch, 1]``."""
        if self.hasLossFunction() or numSamples < 1:
            raise ValueError("this needs a sample or more, and a distribution; for a loss, use reconstructionError")
        return -self._call(VariationalAutoencoder, _expected_cost, features, "nIn", numSamples)[:, None]

    def reconstructionProbability(self, features: object, numSamples: int) -> np.ndarray:
        """The exponential of `reconstructionLogProbability`, in float64."""
        return np.asarray(np.exp(self.reconstructionLogProbability(features, numSamples), dtype=float))

    def reconstructionError(self, features: object) -> np.ndarray:
        """The loss between each example and the decoding of its mean code, ``[batch, 1]``."""
        if not self.hasLossFunction():
            raise ValueError("this needs a loss function; for a distribution, use reconstructionLogProbability")
        return self._call(VariationalAutoencoder, _cost_at_mean, features, "nIn")[:, None]

    def generateAtMeanGivenZ(self, codes: object) -> np.ndarray:
        """The mean of the data for ``codes`` ``[batch, nOut]``."""
        return self._call(VariationalAutoencoder, _generated, codes, "nOut", False)

    def generateRandomGivenZ(self, codes: object, workspaces: object = None) -> np.ndarray:
        """A sample of the data for ``codes`` ``[batch, nOut]``."""
        return self._call(VariationalAutoencoder, _generated, codes, "nOut", True)

    def _operation(self, kind: type[Pretrainable]) -> Any:
        found = pretrainable_within(self._network.model.graph[self._name].layer)
        if not isinstance(found, kind):
            raise ValueError(f"layer {self._name!r} is a {self.__class__.__name__}, which does not have this method")
        return found

    def _call(
        self, kind: type[Pretrainable], function: object, rows: object, size: str, *options: object
    ) -> np.ndarray:
        layer, model = self._operation(kind), self._network._in_mode(True)
        rows, width = np.atleast_2d(np.asarray(rows, model.dtype)), getattr(self.record, size)
        if rows.shape[1:] != (width,):
            raise ValueError(f"layer {self._name!r} needs [batch, {width}] here, not {list(rows.shape)}")
        with model.numerics.scope():
            return np.array(_compiled(function, layer, options, model.params[self._name], rows, model.key))


@partial(bounded_jit, static_argnums=(0, 1, 2))
def _compiled(function: Any, layer: Any, options: tuple[Any, ...], *arguments: Any) -> object:
    return function(layer, *arguments, *options)


def _reconstruction(layer: Any, params: Any, x: Any, key: Key) -> object:
    return layer.reconstruct(params, x)


def _visible(layer: Any, params: Any, h: Any, key: Any) -> object:
    z = layer.down(params, h)
    return layer.visible.value(z, key) if hasattr(layer, "visible") else layer.activation(z)


def _expected_cost(layer: Any, params: Any, x: Any, key: Any, samples: int) -> object:
    return layer.expected_cost(params, x, key, samples)


def _cost_at_mean(layer: Any, params: Any, x: Any, key: Key) -> object:
    return layer.distribution.cost(layer.decode(params, layer.apply(params, x)), x)


def _generated(layer: Any, params: Any, codes: Any, key: Any, random: bool) -> object:
    z = layer.decode(params, codes)
    return layer.distribution.sample(z, key) if random else layer.distribution.mean(z)
