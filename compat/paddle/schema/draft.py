"""The network that a running config or script is describing."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from typing import TYPE_CHECKING, Any, ClassVar

from compat.common.errors import ConversionError, warn
from compat.paddle.schema.data_types import InputType
from compat.paddle.schema.network import Network, Parameter, Record, unsupported
from compat.paddle.schema.releases import LATEST

if TYPE_CHECKING:
    from compat.paddle.config.settings import DataSource, Settings
    from compat.paddle.layers.evaluators import Evaluator

Operator = Callable[["LayerOutput", "LayerOutput | float"], "LayerOutput"]

_serials = count()


class LayerOutput:
    """What a layer function returns: the layer, with everything that it depends on.

    Attributes:
        name: The name as the config knows it. The record's own also names the enclosing recurrent group.
        num_filters: The number of channels, where the next image layer may take it from here.
        extent: The height and width, if the rows are known to be images.
        inner: For the output of a recurrent group, the layer of the step that it gathers.
    """

    record: Record

    # These add layers, so layers/arithmetic.py supplies them.
    __add__: ClassVar["Operator"]
    __radd__: ClassVar["Operator"]
    __mul__: ClassVar["Operator"]
    __rmul__: ClassVar["Operator"]

    def __init__(self, name: str, size: int = 0) -> None:
        self.name, self.size, self.serial = name, size, next(_serials)
        self.parents: list[LayerOutput] = []
        self.parameters: list[Parameter] = []
        self.initializers: dict[str, Callable[[str], Any]] = {}
        self.num_filters: int | None = None
        self.extent: tuple[int, int] | None = None
        self.data_type: InputType | None = None
        self.inner: LayerOutput | None = None

    @property
    def full_name(self) -> str:
        """The name in the network."""
        if not hasattr(self, "record"):
            raise ConversionError(f"mixed layer {self.name!r} is used before its `with` block has ended")
        return self.record.name

    def __repr__(self) -> str:
        return f"<layer {self.name!r} of size {self.size}>"

    def __sub__(self, other: "LayerOutput | float") -> "LayerOutput":
        if isinstance(other, LayerOutput):
            return self + other * -1
        warn(f"`{self.name} - {other}` adds {other}, as it did in Paddle; write `+ {-other}` to subtract")
        return self + other

    def __neg__(self) -> "LayerOutput":
        return self * -1

    def __rsub__(self, other: float) -> "LayerOutput":
        return self * -1 + other


@dataclass
class Draft:
    """All that the calls of one config or script have said so far.

    Attributes:
        values: The arguments that ``get_config_arg`` reads.
        version: The release, if the user has named it.
        describing: Whether only names and sizes are wanted, so that layers which cannot run are let through.
        on_model: Called with the model of a script's trainer or inference before it first runs.
        layers: The layers of the network or, while a step function runs, those of the recurrent group ``group``.
        defaults: Fields for the parameters declared from now on.
        flags: What ``paddle.init`` was given.
    """

    values: Mapping[str, Any] = field(default_factory=dict)
    version: str | None = None
    describing: bool = False
    bug_compatible: bool = False
    on_model: Callable[[Any], object] = lambda model: None
    layers: list[LayerOutput] = field(default_factory=list)
    group: str = ""
    evaluators: list[tuple["Evaluator", list[LayerOutput]]] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    defaults: dict[str, Any] = field(default_factory=dict)
    flags: dict[str, Any] = field(default_factory=dict)
    settings: "Settings | None" = None
    data_sources: dict[str, "DataSource"] = field(default_factory=dict)
    values_read: set[str] = field(default_factory=set)
    refused: list[str] = field(default_factory=list)
    inferred_release: str = LATEST
    _counts: Counter[str] = field(default_factory=Counter)

    def name(self, given: str | None, prefix: str) -> str:
        """``given``, or else the next automatic name of the function ``prefix``."""
        if given is not None:
            if not isinstance(given, str):
                raise TypeError(f"a name must be a string, not {given!r}")
            return given
        self._counts[prefix] += 1
        return f"__{prefix}_{self._counts[prefix] - 1}__"

    def scoped(self, name: str) -> str:
        """``name`` as the network knows it."""
        return f"{name}@{self.group}" if self.group else name

    def predates_latest(self) -> None:
        """Note a call that release 0.11 no longer accepts."""
        self.inferred_release = "0.10.0"

    def refuse(self, what: str) -> None:
        """Stop at something that cannot be run."""
        if not self.describing:
            raise unsupported(what)
        self.refused.append(what)

    def whole_network(self) -> Network:
        """Every layer, as a v1 config keeps them."""
        if not self.outputs:
            raise ConversionError("it declares no network: a config must call outputs(...)")
        return self._network(self.layers, self.inputs, self.outputs)

    def network_of(self, outputs: list[LayerOutput], extras: list[LayerOutput]) -> Network:
        """The layers that ``outputs`` and ``extras`` depend on, as a v2 script keeps them."""
        layers = sorted(depth_first([*outputs, *extras]), key=lambda layer: layer.serial)
        inputs = [layer.name for layer in layers if layer.data_type is not None]
        return self._network(layers, inputs, [layer.full_name for layer in outputs])

    def _network(self, layers: list[LayerOutput], inputs: list[str], outputs: list[str]) -> Network:
        records: dict[str, Record] = {}
        parameters: dict[str, Parameter] = {}
        for layer in layers:
            if records.setdefault(layer.full_name, layer.record) != layer.record:
                raise ConversionError(f"two different layers are named {layer.name!r}")
            for parameter in layer.parameters:
                first = parameters.setdefault(parameter.name, parameter)
                if first.size != parameter.size:
                    raise ConversionError(
                        f"parameter {first.name!r} is shared, but is {list(first.shape)} where it is first used"
                        f" and {list(parameter.shape)} in layer {layer.name!r}"
                    )
        kept = set(layers)
        return Network(
            layers=tuple(records.values()),
            parameters=tuple(parameters.values()),
            input_layer_names=tuple(dict.fromkeys(inputs)),
            output_layer_names=tuple(dict.fromkeys(outputs)),
            evaluators=tuple(evaluator for evaluator, read in self.evaluators if kept.issuperset(read)),
            release=self.version or self.inferred_release,
            input_types={layer.name: layer.data_type for layer in layers if layer.data_type is not None},
            initializers={name: draw for layer in reversed(layers) for name, draw in layer.initializers.items()},
            refused=tuple(self.refused),
        )


def depth_first(roots: Iterable[LayerOutput], *, into_steps: bool = False) -> list[LayerOutput]:
    """``roots`` and their ancestors, in the order in which a depth-first walk first meets them."""
    seen: dict[LayerOutput, None] = {}
    stack = list(roots)[::-1]
    while stack:
        if (layer := stack.pop()) not in seen:
            seen[layer] = None
            stack += [layer.inner] if into_steps and layer.inner else reversed(layer.parents)
    return list(seen)


_current = ContextVar("draft", default=Draft())  # noqa: B039 (a notebook's calls all add to this one, as in Paddle)


def current() -> Draft:
    """The draft that layer functions add to."""
    return _current.get()


@contextmanager
def drafting(draft: Draft) -> Iterator[Draft]:
    """Make ``draft`` the current one within a block."""
    token = _current.set(draft)
    try:
        yield draft
    finally:
        _current.reset(token)
