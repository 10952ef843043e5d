"""What a network's data layers hold, as far as its layers tell."""

from compat.paddle.layers.dense import Data
from compat.paddle.schema.data_types import DataType, InputType, SequenceType
from compat.paddle.schema.network import Network


def time_lines(network: Network) -> dict[str, str]:
    """For each layer, a name that it shares with exactly those that have its time steps."""
    leaders: dict[str, str] = {}

    def leader(name: str) -> str:
        while (above := leaders.setdefault(name, name)) != name:
            leaders[name] = name = leaders[above]
        return name

    for layer in (inner for outer in network.layers for inner in outer.walk()):
        leader(layer.name)
        for names in layer.aligned():
            for name in names:
                leaders[leader(name)] = leader(names[0])
    return {name: leader(name) for name in list(leaders)}


def infer_types(network: Network) -> dict[str, InputType]:
    """Each data layer's type: the declared one, or else dense rows unless a layer needs integers or a sequence."""
    layers, lines = [inner for outer in network.layers for inner in outer.walk()], time_lines(network)
    sequences = {lines.get(name) for layer in layers for name in layer.sequences()}
    sequences |= {lines.get(name) for name, kind in network.input_types.items() if kind.sequence}
    ids = {name for layer in layers for name in layer.id_inputs()}
    return {
        layer.name: network.input_types.get(layer.name)
        or InputType(
            layer.size,
            SequenceType.SEQUENCE if lines[layer.name] in sequences else SequenceType.NO_SEQUENCE,
            DataType.Index if layer.name in ids else DataType.Dense,
        )
        for layer in network.layers
        if isinstance(layer, Data)
    }


def describe_type(kind: InputType) -> str:
    """The call that makes ``kind``."""
    base = ("dense_vector", "sparse_binary_vector", "sparse_float_vector", "integer_value")[kind.type]
    return f"{base}{('', '_sequence', '_sub_sequence')[kind.seq_type]}({kind.dim})"
