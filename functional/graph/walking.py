"""The one way to visit and replace the layers of a graph, wrapped ones and those of inner graphs included."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from functional.core.layer import Layer
from functional.core.static import arguments_of
from functional.graph.structure import Graph, Node

Part = TypeVar("Part")
"""A layer, a node, a graph or a tuple of these."""


def layers_within(part: object, *, steps: bool = True) -> Iterator[Layer]:
    """Every layer in ``part``, outermost first.

    Without ``steps``, a graph inside a layer is left out. Its sequences have a time axis of their own.
    """
    if isinstance(part, Layer):
        yield part
    for inner in _inner(part, steps).values():
        yield from layers_within(inner, steps=steps)


def map_within(part: Part, change: Callable[[Layer], Layer], *, steps: bool = True) -> Part:
    """``part`` with ``change`` applied to each of `layers_within`, innermost first."""
    old = _inner(part, steps)
    new = {name: map_within(inner, change, steps=steps) for name, inner in old.items()}
    if changes := {name: inner for name, inner in new.items() if inner is not old[name]}:
        part = tuple(new.values()) if type(part) is tuple else dataclasses.replace(cast(Any, part), **changes)  # type: ignore[assignment]
    return cast(Part, change(part)) if isinstance(part, Layer) else part


def _inner(part: object, steps: bool) -> dict[str, object]:
    if type(part) is tuple:
        return {str(index): item for index, item in enumerate(part)}
    fields = arguments_of(part) if isinstance(part, Layer | Node | Graph) else {}
    return {name: value for name, value in fields.items() if steps or not isinstance(value, Graph)}
