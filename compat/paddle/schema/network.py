"""A Paddle network as data. Field names are those of Paddle's own model description, which `.protostr` files print."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

from compat.common.errors import ConversionError
from functional import Static
from functional.initializers import Constant, Initializer, Normal, Uniform

if TYPE_CHECKING:
    from compat.paddle.layers.evaluators import Evaluator
    from compat.paddle.parts.graph_draft import Builder, Value
    from compat.paddle.schema.data_types import InputType

RECORDS: dict[str, type["Record"]] = {}
"""The record of each layer type, by Paddle's name for the type."""


@dataclass(frozen=True, kw_only=True)
class Parameter(Static):
    """A parameter's declaration. ``decay_rate`` is L2, and ``learning_rate`` multiplies the optimiser's."""

    name: str
    size: int
    dims: tuple[int, ...] = ()
    learning_rate: float = 1.0
    momentum: float = 0.0
    decay_rate: float = 0.0
    decay_rate_l1: float = 0.0
    gradient_clipping_threshold: float = 0.0
    initial_mean: float = 0.0
    initial_std: float = 0.01
    initial_strategy: int = 0
    is_static: bool = False
    sparse_update: bool = False

    def __post_init__(self) -> None:
        if min((self.size, *self.dims)) < 1 or (self.dims and math.prod(self.dims) != self.size):
            raise ConversionError(f"parameter {self.name!r} has {self.size} values, but the dims {list(self.dims)}")

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape in which scripts get and set it."""
        return self.dims or (1, self.size)

    @property
    def initializer(self) -> Initializer:
        """The distribution of its first values."""
        mean, spread = self.initial_mean, abs(self.initial_std)
        if not spread:
            return Constant(mean)
        return Uniform(mean - spread, mean + spread) if self.initial_strategy == 1 else Normal(spread, mean)


@dataclass(frozen=True, kw_only=True)
class Link:
    """One input of a layer, with the parameter and, in a mixed layer, the projection that it passes through."""

    input_layer_name: str
    input_parameter_name: str = ""
    input_layer_argument: str = ""
    proj_conf: "Projection | None" = None


@dataclass(frozen=True, kw_only=True)
class Projection:
    """A linear map inside a mixed layer."""

    type: str
    output_size: int = 0
    offset: int = 0
    context_start: int = 0
    context_length: int = 0


@dataclass(frozen=True, kw_only=True)
class Record:
    """What every layer has. A subclass adds its type's own fields, and says how it is lowered."""

    name: str
    size: int = 0
    inputs: tuple[Link, ...] = ()
    active_type: str = ""
    bias_parameter_name: str = ""
    drop_rate: float = 0.0
    error_clipping_threshold: float = 0.0

    arity: ClassVar[int] = 1
    """The least number of inputs."""
    sequence_inputs: ClassVar[slice] = slice(0)
    """The inputs that must be sequences."""
    aligned_inputs: ClassVar[slice] = slice(None)
    """The inputs that are read row by row, so that they have the output's time steps."""
    makes_sequence: ClassVar[bool] = False
    """Whether the output is a sequence whatever the inputs are."""
    is_cost: ClassVar[bool] = False
    """Whether it trains the network."""

    def __init_subclass__(cls, types: Iterable[str] = ()) -> None:
        RECORDS.update(dict.fromkeys(types, cls))

    @property
    def sources(self) -> tuple[str, ...]:
        """The names of the layers that it reads."""
        return tuple(link.input_layer_name for link in self.inputs)

    def id_inputs(self) -> tuple[str, ...]:
        """The layers that it can read only as integers."""
        return ()

    def aligned(self) -> Iterator[tuple[str, ...]]:
        """Sets of layers that have the same time steps."""
        yield (self.name, *self.sources[self.aligned_inputs])

    def sequences(self) -> tuple[str, ...]:
        """The layers that must be sequences."""
        softmax = self.active_type == "sequence_softmax"
        return (*self.sources[self.sequence_inputs], *([self.name] if softmax or self.makes_sequence else []))

    def walk(self) -> Iterator["Record"]:
        """This layer and those inside it."""
        yield self

    def lower(self, builder: "Builder", *inputs: "Value") -> "Value":
        """Add the nodes that compute the layer up to its dropout, and return the result."""
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True)
class Unsupported(Record):
    """A layer of which only the size and the parameters are known."""

    type: str

    arity = 0

    def lower(self, builder: "Builder", *inputs: "Value") -> "Value":
        raise unsupported(f"the layer type {self.type!r}")


@dataclass(frozen=True, kw_only=True)
class Network:
    """Layers in the order of their declaration, with their parameters.

    Attributes:
        release: The release of Paddle that it is taken to be written for.
        input_types: What is known of the data layers beyond their width, by name.
        initializers: The user's functions from a parameter's name to its first values.
        refused: What it uses that can be described but not run.
    """

    layers: tuple[Record, ...]
    parameters: tuple[Parameter, ...]
    input_layer_names: tuple[str, ...]
    output_layer_names: tuple[str, ...]
    evaluators: tuple["Evaluator", ...] = ()
    release: str = "0.11.0"
    input_types: Mapping[str, "InputType"] = field(default_factory=dict)
    initializers: Mapping[str, Callable[[str], Any]] = field(default_factory=dict)
    refused: tuple[str, ...] = ()

    def ancestors(self, names: Iterable[str]) -> set[str]:
        """``names`` and the layers that they depend on."""
        needed = set(names)
        for layer in reversed(self.layers):
            if layer.name in needed:
                needed.update(layer.sources)
        return needed


def unsupported(what: str) -> ConversionError:
    """The error for a part of Paddle that has no counterpart here."""
    return ConversionError(f"{what} is not supported; docs/reference/paddle.md lists what is")
