"""The steps that every layer function takes: find a name, link inputs, declare parameters, add the record."""

import math
from collections.abc import Iterable
from typing import Any

from compat.common.errors import ConversionError
from compat.common.limits import enforce
from compat.paddle.schema.attributes import BiasAttr, Extra, ExtraAttr, Name, Param, ParamAttr, activation_name
from compat.paddle.schema.draft import LayerOutput, current
from compat.paddle.schema.network import Link, Parameter, Record

Layers = LayerOutput | Iterable[LayerOutput]


def listed(given: Any) -> list[Any]:
    """One thing, or several, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def whole(number: Any, what: str = "size", least: int = 1) -> int:
    """``number`` as an ``int``. Python 3's ``8 / 2`` is accepted, and its ``9 / 2`` is not."""
    try:
        if int(number) == number and number >= least:
            return int(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ConversionError(f"{what} must be a whole number of at least {least}, not {number!r}")


def require_layer(given: object) -> LayerOutput:
    """``given``, which must be the result of a layer function."""
    if not isinstance(given, LayerOutput):
        raise TypeError(f"expected a layer, not {given!r}")
    return given


class Declaration:
    """One layer on its way into the current draft. ``prefix`` is what its automatic name is made from."""

    def __init__(self, name: Name, prefix: str, layer_attr: Extra = None, output: LayerOutput | None = None) -> None:
        if not isinstance(layer_attr, ExtraAttr | None):
            raise TypeError(f"layer_attr must be an ExtraAttr, not {layer_attr!r}")
        self.draft = current()
        self.output = output or LayerOutput("")
        self.output.name = self.draft.name(name, prefix)
        self.name = self.draft.scoped(self.output.name)
        self.links: list[Link] = []
        self.fields: dict[str, Any] = dict(layer_attr.fields) if layer_attr else {}

    def read(self, *layers: LayerOutput | None, **link: Any) -> "Declaration":
        """Add inputs that have no parameter. An optional one may be ``None``."""
        for layer in layers:
            if layer is not None or not self.links:
                self.output.parents.append(require_layer(layer))
                self.links.append(Link(input_layer_name=require_layer(layer).full_name, **link))
        return self

    def weigh(self, layer: LayerOutput, attr: Param, *dims: int, size: int = 0, **link: object) -> "Declaration":
        """Add an input with a parameter of the shape ``dims``, or of ``size`` values and no declared shape."""
        name = self._parameter(f"w{len(self.links)}", ParamAttr() if attr is None else attr, dims, size)
        return self.read(layer, input_parameter_name=name, **link)

    def bias(self, attr: BiasAttr, size: int, *, default: bool = True, column: bool = False) -> "Declaration":
        """Add a bias, unless ``attr`` is False, or is ``None`` in a layer that has none by ``default``."""
        if attr is True or (attr is None and default):
            attr = ParamAttr(initial_mean=0, initial_std=0)
        if attr:
            self.fields["bias_parameter_name"] = self._parameter("wbias", attr, (size, 1) if column else (1, size))
        return self

    def declare(self, kind: type[Record], size: int, act: object = None, default: str = "", **own: Any) -> LayerOutput:
        """Add the layer, with the activation ``act`` or else ``default``, and its type's ``own`` fields."""
        output, links = self.output, tuple(self.links)
        output.size = size
        output.record = kind(
            name=self.name, size=size, inputs=links, active_type=activation_name(act, default), **self.fields, **own
        )
        output.serial = LayerOutput("").serial  # a mixed layer takes its place once its inputs exist
        self.draft.layers.append(output)
        enforce("layers", len(self.draft.layers), "the number of layers")
        return output

    def _parameter(self, suffix: str, attr: object, dims: tuple[int, ...], size: int = 0) -> str:
        if not isinstance(attr, ParamAttr):
            raise TypeError(f"layer {self.name!r} expected a ParamAttr, not {attr!r}")
        name, size = attr.name or f"_{self.name}.{suffix}", size or math.prod(dims)
        fields = self.draft.defaults | attr.fields
        if attr.scales_with_size:
            fields |= {"initial_mean": 0.0, "initial_std": 1 / math.sqrt(max(dims[0] if dims else size, 1))}
        self.output.parameters.append(Parameter(name=name, size=size, dims=dims, **fields))
        if attr.initializer is not None:
            self.output.initializers[name] = attr.initializer
        return name
