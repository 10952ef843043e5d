"""The graph under construction, and what records know about the edges that they are attached to."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import jax.numpy as jnp
from jax import Array

from compat.common.errors import ConversionError
from compat.dl4j.parts.input_types import InputType
from compat.dl4j.parts.weights import Fans, IWeightInit, WeightInitXavier
from compat.dl4j.schema.releases import Release
from functional import Graph, Input, Layer, Node, Output, Params
from functional.graph.shapes import infer_specs
from functional.initializers import Constant, Initializer
from functional.layers import StopGradient

Shape = tuple[int | None, ...]


@dataclass(frozen=True)
class Form:
    """The array that a record expects. A network's input takes the form of the first record that has one."""

    rank: int | None = None
    channels_first: bool = True
    features: int | None = None
    other_shapes: tuple[Shape, ...] = ()
    ids: bool = False

    def port(self, name: str) -> Input:
        """An input of this form."""
        if self.rank is None:
            return Input(name, channels_first=self.channels_first)
        free: Shape = (None,) * (self.rank - 2)
        shape = (self.features, *free) if self.channels_first else (*free, self.features)
        return Input(name, shape, channels_first=self.channels_first, other_shapes=self.other_shapes, ids=self.ids)


@dataclass(frozen=True)
class Edge:
    """A node's output. It is channels last in the graph, and has ``rank`` axes in this layout in DL4J."""

    name: str
    rank: int | None = None
    channels_first: bool = True

    def axis(self, theirs: int) -> int:
        """The graph's number for one of DL4J's axes."""
        if theirs < 0 and self.rank is not None:
            theirs += self.rank
        if not self.channels_first or theirs == 0:
            return theirs
        return -1 if theirs == 1 else theirs - 1


@dataclass(frozen=True)
class Relayout(Layer):
    """Takes an array that was laid out one way as if it were laid out the other way, as DL4J does unasked."""

    channels_first: bool

    keeps_examples_apart = True

    def apply(self, params: Params, x: Array) -> Array:
        return jnp.moveaxis(x, 1, -1) if self.channels_first else jnp.moveaxis(x, -1, 1)


@dataclass
class Wiring:
    """Collects the nodes and the trained outputs that records lower to. A ``sketch`` is made only for its shapes."""

    release: Release
    mini_batch: bool = True
    recomputes_state: bool = False
    sketch: bool = False
    imposes_mask: bool = False
    """Within a MaskZeroLayer or a LastTimeStep, which are the only ways that DL4J's LSTM layers come to see a mask."""
    reads_last_step: bool = False
    """Within a LastTimeStep."""
    frozen: bool = False
    """Within a frozen layer."""
    nodes: list[Node] = field(default_factory=list)
    outputs: dict[str, Output] = field(default_factory=dict)
    edges: dict[str, Edge] = field(default_factory=dict)
    """By the name of DL4J's input, layer or vertex."""

    def add(
        self, name: str, layer: Layer, *sources: Edge, rank: int | None = None, first: bool | None = None, **node: Any
    ) -> Edge:
        """Add a node. Its edge has the rank and layout of the first source, unless ``rank`` or ``first`` is given."""
        self.nodes.append(Node(name, layer, tuple(source.name for source in sources), **node))
        return Edge(name, rank or sources[0].rank, sources[0].channels_first if first is None else first)

    def conform(self, name: str, edge: Edge, form: Form | None) -> Edge:
        """``edge`` as a record that expects ``form`` reads it."""
        if form is None or form.rank in (None, 2) or edge.rank == 2 or edge.channels_first == form.channels_first:
            return edge
        return self.add(f"{name}/layout", Relayout(form.channels_first), edge, first=form.channels_first)

    @contextmanager
    def freezing(self) -> Iterator[None]:
        """Freeze the nodes that are added within the block."""
        start = len(self.nodes)
        yield
        self.nodes[start:] = [replace(node, frozen=True) for node in self.nodes[start:]]

    def stop_gradient(self, name: str, edge: Edge) -> Edge:
        """``edge``, cut off from the gradient. A network's input has no use for one anyway."""
        is_computed = any(node.name == edge.name for node in self.nodes)
        return self.add(f"{name}/stop", StopGradient(), edge) if is_computed else edge

    def network_input(self, name: str | None) -> Edge:
        """The edge of a network input that a vertex refers to."""
        if name not in self.edges:
            raise ConversionError(f"there is no input {name!r}")
        return self.edges[name]

    def initializer(self, scheme: IWeightInit | None, inward: float, outward: float, *shape: int) -> Initializer:
        """What ``scheme`` draws for these fans. ``shape`` is DL4J's for the array, if that is not just the fans."""
        if self.sketch:
            return Constant()
        return (scheme or WeightInitXavier()).lower(
            Fans(inward, outward, shape or (int(inward), int(outward))), self.release
        )


def traced_type(lower: Callable[..., Edge], types: list[InputType], release: Release) -> InputType:
    """The output type of ``lower(wiring, name, *edges)``, found by tracing what it builds."""
    named = {f"/{index}": kind for index, kind in enumerate(types)}
    if any(None in kind.sizes for kind in named.values()):  # a length that one input leaves free is free for all
        named = {n: replace(k, sizes=(None, k.sizes[-1])) if k.kind == "RNN" else k for n, k in named.items()}
    wiring = Wiring(release, sketch=True)
    wiring.edges = {name: Edge(name, len(kind.shape) + 1, kind.channels_first) for name, kind in named.items()}
    edge = lower(wiring, "/", *wiring.edges.values())
    ports = tuple(Input(name, kind.shape, channels_first=kind.channels_first) for name, kind in named.items())
    given = " and ".join(map(str, types))
    try:
        spec = infer_specs(Graph(ports, tuple(wiring.nodes), ()))[edge.name]
    except ValueError as error:
        raise ConversionError(f"it cannot take {given}: {error.__cause__ or error}") from error
    if spec is None:
        raise ConversionError(f"it cannot take {given}")
    return InputType.of_sizes(spec.shape[1:], edge.channels_first)
