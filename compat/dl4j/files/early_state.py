"""``updater.bin``, the updaters' state up to 0.4.0: serialised Java objects, which are parsed and never built."""

import io
from typing import Any

import numpy as np

from compat.common.errors import ConversionError
from compat.common.nd4j_arrays import read_array, read_values
from compat.dl4j.conf.configuration import NetworkConfiguration

State = dict[tuple[str, str], list[np.ndarray]]

_FIELDS = {
    "AdaDelta": ("msg", "msdx"),
    "AdaGrad": ("historicalGradient",),
    "Adam": ("m", "v"),
    "Nesterovs": ("v",),
    "RmsProp": ("lastGradient",),
}


def read_early_state(content: bytes, conf: NetworkConfiguration) -> State:
    """The slots of each array that has been updated, in DL4J's shape, by layer and key."""
    from javaobj.v2.main import loads

    names = [step.name for step in conf.declared_steps()]
    try:
        network = loads(content)
        places = getattr(network, "layerUpdatersMap", None) or {name: index for index, name in enumerate(names)}
        return {
            (str(name), str(key)): [_array(getattr(updater, field)) for field in fields]
            for name, index in places.items()
            for key, updater in getattr(network.layerUpdaters[int(index)], "updaterForVariable", {}).items()
            if (fields := _FIELDS.get(updater.classdesc.name.rpartition(".")[2]))
        }
    except Exception as error:  # the parser raises whatever a damaged stream leads it to
        raise ConversionError(f"it is damaged, or holds no updaters of DL4J 0.4 ({str(error)[:100]})") from error


def _array(stored: Any) -> np.ndarray:
    """ND4J writes an array's own stream, or in 0.4.0 a proxy with the shape and the values alone."""
    stream = io.BytesIO(b"".join(block.data for written in stored.annotations.values() for block in written))
    if not stored.classdesc.name.endswith("Proxy"):
        return read_array(stream)
    values = read_values(stream)
    return np.reshape(values, list(stored.arrayShape), order="F" if stored.arrayOrdering == "f" else "C")
