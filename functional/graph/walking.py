"""The layers inside a layer."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from functional.core.layer import Layer


def layers_within(value: Any) -> Iterator[Layer]:
    """A layer and all those that it wraps."""
    if isinstance(value, Layer):
        yield value
    for part in _fields(value).values() if isinstance(value, Layer) else value if type(value) is tuple else ():
        yield from layers_within(part)


def _fields(layer: Any) -> dict[str, Any]:
    fields = dataclasses.fields(layer) if dataclasses.is_dataclass(layer) else ()
    return {field.name: getattr(layer, field.name) for field in fields if field.init}
