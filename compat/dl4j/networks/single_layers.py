"""A layer's record on its own: ``instantiate`` and ``initializer``."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from compat.dl4j.conf.configuration import MultiLayerConfiguration, NeuralNetConfiguration
from compat.dl4j.layers.base import Layer
from compat.dl4j.networks.layers import NetworkLayer
from compat.dl4j.networks.networks import MultiLayerNetwork
from compat.dl4j.parts.slots import Slot
from compat.dl4j.schema.enums import DTYPES, DataType
from compat.dl4j.schema.javalike import JavaList
from compat.dl4j.schema.releases import NEWEST


def instantiate(
    conf: NeuralNetConfiguration,
    listeners: object = None,
    index: int = 0,
    view: np.ndarray | None = None,
    initialize: bool = True,
    dataType: DataType | None = None,
) -> NetworkLayer:
    """The layer of ``conf``, on its own. ``view`` holds its parameters, which are drawn afresh if ``initialize``."""
    of_view = next((kind for kind, name in DTYPES.items() if view is not None and view.dtype.name == name), None)
    whole = MultiLayerConfiguration(confs=[conf.clone()], dataType=dataType or of_view or conf.dataType or "FLOAT")
    network = MultiLayerNetwork(whole, None if initialize else view)
    if view is not None and network.numParams():
        network._adopt(view)
    network.setListeners(listeners)
    layer = network.getLayer(0)
    layer._first_index = index
    return layer


@dataclass
class ParamInitializer:
    """What a layer record's ``initializer()`` returns. Each method takes a layer or its configuration."""

    layer: Layer

    def _slots(self, given: Any) -> tuple[Slot, ...]:
        layer: Layer = (given.layer if isinstance(given, NeuralNetConfiguration) else given) or self.layer
        return layer.slots(NEWEST)

    def numParams(self, conf: object = None) -> int:
        return sum(slot.size for slot in self._slots(conf))

    def paramKeys(self, conf: object = None) -> JavaList[str]:
        return JavaList(slot.key for slot in self._slots(conf))

    def weightKeys(self, conf: object = None) -> JavaList[str]:
        return JavaList(slot.key for slot in self._slots(conf) if slot.role == "weight")

    def biasKeys(self, conf: object = None) -> JavaList[str]:
        return JavaList(slot.key for slot in self._slots(conf) if slot.role == "bias")


Layer.instantiate = lambda self, conf, *arguments: instantiate(conf, *arguments)
Layer.initializer = lambda self: ParamInitializer(self)
