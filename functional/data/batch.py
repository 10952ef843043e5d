"""A batch as the user gives it, and as a graph reads it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from functional.core.signals import Signal
from functional.graph import Graph

EXAMPLE_WEIGHTS, CLASS_WEIGHTS = "(example weights)", "(class weights)"
"""The names under which weights, ``[examples, n]``, travel among the labels of a checked batch."""


class Batch(NamedTuple):
    """Examples, in the model's own layout.

    Each field is one array ``[batch, ...]`` or, for several inputs or outputs, a tuple or a dict by name. Class
    labels may be integers or one-hot. A sequence's mask is ``[batch, time]``: 1 for data, 0 for padding.
    """

    inputs: Any
    labels: Any = None
    input_mask: Any = None
    label_mask: Any = None


class MemberBatches(Batch):
    """A checked batch for each member of an ensemble, ``[batch, members, ...]``."""


class Feed(NamedTuple):
    """A batch inside the graph: channels-last signals by input name and by output name.

    Labels are class ids if their type is an integer one, and otherwise have the output's shape.
    """

    inputs: dict[str, Signal]
    labels: dict[str, Signal]

    @property
    def size(self) -> int:
        """The number of examples."""
        return max((x.value.shape[0] for x in self.inputs.values() if x.value.ndim), default=1)


def read_batch(graph: Graph, batch: Batch) -> Feed:
    """The feed for a batch that `functional.data.checks` has put in order: each field a dict by name."""
    return Feed(
        {
            port.name: port.read(batch.inputs[port.name], batch.input_mask.get(port.name))
            for port in graph.inputs
            if port.name in batch.inputs
        },
        {
            port.name: port.read(batch.labels[port.name], batch.label_mask.get(port.name))
            for port in graph.outputs
            if port.name in batch.labels
        }
        | {name: Signal(batch.labels[name]) for name in (EXAMPLE_WEIGHTS, CLASS_WEIGHTS) if name in batch.labels},
    )


def as_batch(data: Any) -> Batch:
    """A `Batch` from one, from an object whose ``batch`` is one, or from an ``(inputs, labels)`` pair."""
    if isinstance(data, Batch):
        return data
    if isinstance(getattr(data, "batch", None), Batch):
        return as_batch(data.batch)
    if isinstance(data, tuple | list) and len(data) == 2:
        return Batch(*data)
    raise TypeError(f"expected a Batch or an (inputs, labels) pair, not {type(data).__name__}")


def count_examples(batch: Batch) -> int:
    """The number of examples in a checked batch."""
    return max((len(x) for x in batch.inputs.values() if x.ndim), default=1)


def split_batch(batch: Batch, size: int, order: Any = None) -> Iterator[Batch]:
    """A checked batch in pieces of ``size`` examples, taken in ``order`` if that is given. The last may be short."""
    if size < 1:
        raise ValueError(f"batch_size must be at least 1, not {size}")
    for start in range(0, count_examples(batch), size):
        rows = slice(start, start + size) if order is None else order[start : start + size]
        yield Batch(*({name: x[rows] if x.ndim else x for name, x in field.items()} for field in batch))
