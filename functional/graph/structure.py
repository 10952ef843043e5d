"""A network's structure, as data."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from functional.activations import Activation, Identity
from functional.core.layer import Layer
from functional.core.static import Static, describe
from functional.graph.ports import Input, Output
from functional.losses import Loss
from functional.regularizers import Constraint, Penalty


@dataclass(frozen=True)
class Share(Static):
    """Binds a node's parameter ``name`` to the parameter ``source`` of the node ``owner``, which stores it."""

    name: str
    owner: str
    source: str


@dataclass(frozen=True)
class Node(Static):
    """A layer under a name, with the names of what it reads.

    Attributes:
        in_features: The size of the first input's last axis. It is checked at every call, and lets parameters be
            made where the graph's input shape is unknown.
        frozen: The layer runs as in inference, is not updated and is not penalised. Gradients pass through it.
        fixed: Single parameters that are not updated.
        shares: Parameters that another node stores.
    """

    name: str
    layer: Layer
    inputs: tuple[str, ...]
    _: KW_ONLY
    in_features: int | None = None
    penalties: tuple[Penalty, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    frozen: bool = False
    fixed: tuple[str, ...] = ()
    shares: tuple[Share, ...] = ()

    def __post_init__(self) -> None:
        for field in ("inputs", "penalties", "constraints", "fixed", "shares"):
            value = getattr(self, field)
            object.__setattr__(self, field, (value,) if isinstance(value, str | Static) else tuple(value))
        if not isinstance(self.layer, Layer):
            raise TypeError(f"node {self.name!r} needs a Layer, not {self.layer!r}")
        try:
            hash(self)
        except TypeError as error:
            raise TypeError(
                f"{self.label} must be a frozen dataclass that holds tuples, not lists or arrays"
            ) from error

    @property
    def label(self) -> str:
        """How messages refer to this node."""
        return f"layer {self.name!r} ({kind_name(self.layer)})"


def kind_name(layer: Layer) -> str:
    """What a user knows ``layer`` as: its class, unless it has a ``kind_name``, as a mere wrapper does."""
    return getattr(layer, "kind_name", type(layer).__name__)


def chain(source: str, layers: Mapping[str, Layer]) -> tuple[Node, ...]:
    """Nodes that apply ``layers`` one after another, starting from ``source``."""
    return tuple(
        Node(name, layer, (before,)) for (name, layer), before in zip(layers.items(), (source, *layers), strict=False)
    )


@dataclass(frozen=True)
class Graph(Static):
    """Inputs, nodes in the order in which they run, and outputs.

    >>> from functional.activations import ReLU, Softmax
    >>> from functional.layers import Dense
    >>> from functional.losses import CrossEntropy
    >>> layers = {"hidden": Dense(16, ReLU()), "out": Dense(3)}
    >>> print(Graph.sequential(Input("x", (4,)), layers, Softmax(), CrossEntropy()))
    x = Input(name='x', shape=(4,))
    hidden = Dense(features=16, activation=ReLU())(x)
    out = Dense(features=3)(hidden)
    return Output(name='out', activation=Softmax(), loss=CrossEntropy())
    """

    inputs: tuple[Input, ...]
    nodes: tuple[Node, ...]
    outputs: tuple[Output, ...]

    def __post_init__(self) -> None:
        for field in ("inputs", "nodes", "outputs"):
            value = getattr(self, field)
            object.__setattr__(self, field, (value,) if isinstance(value, Static) else tuple(value))
        self._check_names()

    @classmethod
    def sequential(
        cls, source: Input, layers: Mapping[str, Layer], activation: Activation = Identity(), loss: Loss | None = None
    ) -> "Graph":
        """One layer after another. ``activation`` and ``loss`` go on the last, which is therefore left linear."""
        output = Output([source.name, *layers][-1], activation, loss, channels_first=source.channels_first)
        return cls((source,), chain(source.name, layers), (output,))

    def __getitem__(self, name: str) -> Node:
        if name not in self._by_name:
            raise ValueError(f"there is no layer {name!r}; the layers are {', '.join(map(repr, self._by_name))}")
        return self._by_name[name]

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def ancestors(self, names: Iterable[str]) -> frozenset[str]:
        """``names`` and every node and input that they depend on."""
        needed = set(names)
        for node in reversed(self.nodes):
            if node.name in needed:
                needed.update(node.inputs)
        return frozenset(needed)

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, object]:
        return {"inputs": self.inputs, "nodes": self.nodes, "outputs": self.outputs}  # string hashes vary by process

    def __str__(self) -> str:
        return "\n".join(
            [f"{port.name} = {describe(port)}" for port in self.inputs]
            + [f"{node.name} = {describe(node.layer)}({', '.join(node.inputs)})" for node in self.nodes]
            + [f"return {', '.join(map(describe, self.outputs))}"]
        )

    @cached_property
    def _hash(self) -> int:
        return hash((self.inputs, self.nodes, self.outputs))

    @cached_property
    def _by_name(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    def _check_names(self) -> None:
        defined: set[str] = set()
        parts: tuple[Input | Node, ...] = (*self.inputs, *self.nodes)
        for part in parts:
            for source in part.inputs if isinstance(part, Node) else ():
                if source not in defined:
                    cause = "does not come before it (is there a cycle?)" if source in self else "does not exist"
                    raise ValueError(f"layer {part.name!r} reads {source!r}, which {cause}")
            if part.name in defined:
                raise ValueError(f"the name {part.name!r} is used twice")
            defined.add(part.name)
        for name in (name for output in self.outputs for name in (output.name, *output.extras)):
            if name not in defined:
                raise ValueError(f"the output {name!r} is neither a layer nor an input")
        if len({output.name for output in self.outputs}) < len(self.outputs):
            raise ValueError(f"an output is listed twice in {[output.name for output in self.outputs]}")
        for node in self.nodes:
            for share in node.shares:
                if share.owner not in self:
                    raise ValueError(f"{node.label} shares a parameter with {share.owner!r}, which does not exist")


def port_of(graph: Graph, name: str) -> Output:
    """The output ``name``, or for any other layer a port in the layout of the graph's inputs."""
    for port in graph.outputs:
        if port.name == name:
            return port
    return Output(graph[name].name, channels_first=any(port.channels_first for port in graph.inputs))
