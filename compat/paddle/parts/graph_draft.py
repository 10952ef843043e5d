"""Collects the nodes that a network's layers become."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from compat.common.errors import ConversionError, located
from compat.common.limits import enforce
from compat.paddle.parts.activations import FlooredSoftmax, Formula, activation_named
from compat.paddle.parts.stages import ActivateRows, Bias, ClipError, OnlyStep, SoftmaxOverTime, Weight, Weighted
from compat.paddle.schema.data_types import InputType
from compat.paddle.schema.network import Parameter, Record
from compat.paddle.schema.releases import Release
from functional import Layer, Node, Output, Static
from functional.activations import Activation, Identity
from functional.layers import Activate, Dropout, Flatten, Unflatten
from functional.layers.dense import Affine

Image = tuple[int, int, int]
"""Height, width and channels."""


@dataclass(frozen=True)
class Value:
    """A Paddle layer's output: rows of ``size`` numbers, or of one id, held by ``node``.

    Attributes:
        image: Set where the node holds each row as a channels-last image.
        pending: An activation still to be applied, which is left to the graph's output for the sake of its loss.
        fields: The layer's other results, such as an LSTM step's ``"state"``.
    """

    node: str
    size: int
    sequence: bool = False
    ids: bool = False
    image: Image | None = None
    pending: Activation | None = None
    fields: Mapping[str, "Value"] = field(default_factory=dict)


@dataclass(frozen=True)
class Use(Static):
    """A parameter as a node holds it: its values read in the shape ``stored``, with the axes then put in ``order``."""

    parameter: Parameter
    stored: tuple[int, ...]
    order: tuple[int, ...] = ()
    statistic: bool = False

    def __post_init__(self) -> None:
        if math.prod(self.stored) != self.parameter.size or min(self.stored) < 1:
            raise ConversionError(
                f"it needs {list(self.stored)} values, but parameter {self.parameter.name!r} has {self.parameter.size}"
            )


class Builder:
    """The nodes so far, of a network or of one step of a recurrent group.

    Attributes:
        values: The result of each layer, by Paddle's name.
        uses: The parameters of each node, by the node's own names for them.
        id_limits: For a node that holds ids, the least number that one of its readers can take.
        deferred: The layers whose softmax is left pending.
        reported: The layers whose sum is the cost that Paddle reports; ``None`` if the costs are not to train.
        outputs: The graph's outputs so far, by node.
        labels: For each output that takes labels, the data layer that holds them.
        optional: Nodes to drop if nothing reads them.
    """

    def __init__(self, parameters: Mapping[str, Parameter], release: Release, types: Mapping[str, InputType]) -> None:
        self.parameters, self.release, self.types = parameters, release, types
        self.nodes: dict[str, Node] = {}
        self.values: dict[str, Value] = {}
        self.uses: dict[str, dict[str, Use]] = {}
        self.id_limits: dict[str, int] = {}
        self.deferred: set[str] = set()
        self.reported: frozenset[str] | None = None
        self.outputs: dict[str, Output] = {}
        self.labels: dict[str, str] = {}
        self.optional: set[str] = set()
        self._layer = ""
        self._own: list[str] = []

    def lower(self, records: Iterable[Record]) -> None:
        """Add the layers ``records``. The last node of each takes its name."""
        for record in records:
            with located(f"layer {record.name!r}"):
                if record.name in self.values:
                    raise ConversionError("the name is used twice")
                enforce("elements", record.size, "its size")
                self._layer, self._own = record.name, []
                try:
                    value = self._regularised(record, record.lower(self, *self.inputs_of(record)))
                except ConversionError:
                    raise
                except ValueError as error:  # a functional layer's own check of its options
                    raise ConversionError(str(error)) from error
                self.values[record.name] = self._named(value)

    def inputs_of(self, record: Record) -> list[Value]:
        """The values that ``record`` reads, checked against what it needs of them."""
        if len(record.inputs) < record.arity:
            raise ConversionError(f"it has {len(record.inputs)} inputs, but needs {record.arity}")
        values = [self.value(name) for name in record.sources]
        positions = range(len(values))
        for position in positions[record.sequence_inputs]:
            if not values[position].sequence:
                raise ConversionError(f"it needs a sequence, but {record.sources[position]!r} is none")
        aligned = positions[record.aligned_inputs]
        if len({values[position].sequence for position in aligned}) > 1:
            for position in aligned:
                if (x := values[position]).sequence:
                    node = self._view(x.node if x.ids else self.rows(x), "step", OnlyStep())
                    values[position] = Value(node, x.size, ids=x.ids)
        return values

    def value(self, name: str) -> Value:
        """The result of the layer ``name``."""
        if name not in self.values:
            raise ConversionError(f"there is no layer {name!r} before it")
        return self.values[name]

    def use(self, name: str, *stored: int, order: tuple[int, ...] = (), statistic: bool = False) -> Use:
        """The parameter ``name``, read in the shape ``stored``."""
        if name not in self.parameters:
            raise ConversionError(f"its parameter {name!r} is not declared" if name else "it lacks a parameter")
        return Use(self.parameters[name], stored, order, statistic)

    def bias(self, record: Record, size: int, key: str = "b") -> dict[str, Use]:
        """The layer's bias under the name ``key``, if it has one."""
        return {key: self.use(record.bias_parameter_name, size)} if record.bias_parameter_name else {}

    def add(self, layer: Layer, *inputs: str, **uses: Use) -> str:
        """Add a node to the present layer, and return its name."""
        name = f"{self._layer}.{len(self._own)}"
        while name in self.nodes or name in self.values:
            name += "'"
        self._own.append(name)
        self.nodes[name], self.uses[name] = Node(name, _initialised(layer, uses), inputs), uses
        return name

    def rows(self, x: Value, size: int | None = None) -> str:
        """A node that holds ``x`` as Paddle does, ``[batch, size]`` or ``[batch, time, size]``."""
        if x.ids and "value" in x.fields:
            return self.rows(x.fields["value"], size)
        if x.ids:
            raise ConversionError(f"it needs vectors, but {x.node!r} holds integers: pass them through an embedding")
        if size not in (None, x.size):
            raise ConversionError(f"it needs {size} columns of {x.node!r}, which has {x.size}")
        if x.pending is not None:
            return self._view(x.node, "activated", Activate(x.pending))
        return x.node if x.image is None else self._view(x.node, "rows", Flatten(channels_first=True))

    def ids(self, x: Value, limit: int) -> str:
        """The node that holds ``x``, which must be integers below ``limit``."""
        if not x.ids:
            raise ConversionError(f"it needs integers, but {x.node!r} holds vectors: declare it as integer_value")
        source = x.node if x.node in self.values else x.node.removesuffix(".step")
        self.id_limits[source] = min(limit, self.id_limits.get(source, limit))
        return x.node

    def image(self, x: Value, shape: Image) -> str:
        """A node that holds ``x`` as ``[batch, height, width, channels]``."""
        if x.sequence:
            raise ConversionError(f"it cannot take a sequence of images, as {x.node!r} is, outside a recurrent_group")
        if x.image == shape:
            return x.node
        view = "x".join(map(str, shape))
        return self._view(self.rows(x, math.prod(shape)), view, Unflatten(shape, channels_first=True))

    def finish(self, record: Record, y: Value, *, bias: bool = True) -> Value:
        """``y`` with the layer's bias and activation, which join the last node if that is affine."""
        if y.size != record.size:
            raise ConversionError(f"its size is {record.size}, but its inputs give {y.size}")
        if bias and (uses := self.bias(record, y.size)):
            y = self._flat(y)
            y = y if self._extend(y, uses, use_bias=True) else replace(y, node=self.add(Bias(), y.node, **uses))
        if record.active_type == "sequence_softmax":
            if not y.sequence or y.size != 1:
                raise ConversionError("a sequence softmax needs a sequence of size 1")
            return replace(y, node=self.add(SoftmaxOverTime(), y.node))
        activation = activation_named(record.active_type)
        if isinstance(activation, FlooredSoftmax):
            y = self._flat(y)
            if record.name in self.deferred and not (record.drop_rate or record.error_clipping_threshold):
                return replace(y, pending=activation)
        if isinstance(activation, Formula):
            return replace(y, node=self.add(ActivateRows(activation), y.node))
        if activation == Identity() or self._extend(y, {}, activation=activation):
            return y
        return replace(y, node=self.add(Activate(activation), y.node))

    def _flat(self, y: Value) -> Value:
        return replace(y, node=self.rows(y), image=None)

    def _extend(self, y: Value, uses: dict[str, Use], **changes: object) -> bool:
        node = self.nodes[y.node] if self._own[-1:] == [y.node] else None
        if node is None or not isinstance(node.layer, Affine):
            return False
        self.uses[y.node] |= uses
        layer = _initialised(replace(node.layer, **changes), self.uses[y.node])  # type: ignore[arg-type]
        self.nodes[y.node] = replace(node, layer=layer)
        return True

    def _regularised(self, record: Record, y: Value) -> Value:
        if record.drop_rate and not y.ids:
            y = replace(y, node=self.add(Dropout(record.drop_rate, rescale=False), y.node))
        if record.error_clipping_threshold and not y.ids:
            y = replace(y, node=self.add(ClipError(record.error_clipping_threshold), y.node))
        return y

    def _named(self, y: Value) -> Value:
        name = self._layer
        if y.node == name:
            return y
        if name in self.nodes:
            raise ConversionError("the name is used twice")
        if self._own[-1:] != [y.node]:
            self.add(Activate(Identity()), y.node)
        self.nodes[name] = replace(self.nodes.pop(self._own[-1]), name=name)
        self.uses[name] = self.uses.pop(self._own[-1])
        return replace(y, node=name)

    def _view(self, source: str, view: str, layer: Layer) -> str:
        """Another form of the node ``source``, made once however many layers read it."""
        name = f"{source}.{view}"
        if self.nodes.setdefault(name, Node(name, layer, (source,))).layer != layer or name in self.values:
            raise ConversionError(f"the name {name!r} is needed for a form of {source!r}: rename that layer")
        return name


def _initialised(layer: Layer, uses: Mapping[str, Use]) -> Layer:
    """``layer`` told how Paddle draws its parameters, so that `functional.init` of the graph does the same."""
    drawn = {name: use.parameter.initializer for name, use in uses.items()}
    if isinstance(layer, Weighted):
        weights = (Weight(name, use.stored, drawn[name]) for name, use in uses.items() if not use.statistic)
        return replace(layer, weights=tuple(weights))
    if isinstance(layer, Affine):
        return replace(layer, weight_init=drawn["w"], bias_init=drawn.get("b", layer.bias_init))
    return layer
