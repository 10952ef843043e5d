"""``paddle.v2.topology``: the part of a script's layers that some outputs need."""

import json
from typing import Any

from compat.common.errors import ConversionError
from compat.paddle.lowering.models import Lowered, lower
from compat.paddle.python2.runtime import binary
from compat.paddle.schema.data_types import InputType
from compat.paddle.schema.declaration import Layers, listed, require_layer
from compat.paddle.schema.draft import current
from compat.paddle.schema.network import Network

__all__ = ["Topology"]

_FORMAT = "dl4jax inference topology"


class Topology:
    """The network that ``layers`` and ``extra_layers`` depend on."""

    def __init__(self, layers: Layers, extra_layers: Layers | None = None) -> None:
        self.layers, extras = ([require_layer(layer) for layer in listed(x)] for x in (layers, extra_layers or []))
        self._network = current().network_of(self.layers, extras)

    def proto(self) -> Network:
        """The layers and the parameters."""
        return self._network

    def data_type(self) -> list[tuple[str, InputType]]:
        """The name and the type of each input, in the order of their declaration."""
        return list(self._network.input_types.items())

    def serialize_for_inference(self, stream: object) -> None:
        """Write what ``Inference(fileobj=...)`` needs. It is JSON, where Paddle wrote a pickle."""
        from functional.checkpoints.codec import encode

        lowered = lower(self._network, inference=True)
        parts = encode((lowered.graph, lowered.origin, lowered.results), "the topology", {})
        binary(stream).write(json.dumps({_FORMAT: parts}).encode())


def network_of(given: Any) -> Network:
    """The network of some layers, of a `Topology`, or that ``parse_network_config`` returned."""
    if isinstance(given, Network):
        return given
    return (given if isinstance(given, Topology) else Topology(given)).proto()


def deserialize(stream: object) -> Lowered:
    """The inverse of `Topology.serialize_for_inference`."""
    from functional.checkpoints.codec import decode

    try:
        return Lowered(*decode(json.loads(binary(stream).read())[_FORMAT], "the topology", {}))
    except (ValueError, LookupError, TypeError) as error:
        raise ConversionError(
            "this is no topology that serialize_for_inference wrote here. Paddle's own are pickles, which are never"
            " opened: build the layers and pass them as output_layer"
        ) from error
