"""What training learnt about its data, kept with the model."""

from dataclasses import dataclass
from typing import Protocol, TypeVar, runtime_checkable

from functional.core.scaling import Scaling
from functional.core.static import Static
from functional.data.labels import listed
from functional.data.port_sizes import labelled_outputs
from functional.graph import Graph
from functional.graph.ports import Output

Attachment = TypeVar("Attachment", bound=Static)
Scalings = dict[str, Scaling]
"""By the name of a port."""


class Prepared(Protocol):
    """A model, as far as its preparation goes."""

    @property
    def graph(self) -> Graph: ...

    def attachment(self, kind: type[Attachment]) -> Attachment | None: ...


@runtime_checkable
class HoldsScaling(Protocol):
    """An attachment with a scaling that the model was trained behind, and that need not be in its graph."""

    def scalings(self, graph: Graph) -> tuple[Scalings, Scalings]:
        """Those of the inputs, and those of the labels."""


@dataclass(frozen=True)
class ScaledOutside(Static):
    """Attached, it says that the model's user scales the data, so a scaling that the model holds is left unapplied."""


@dataclass(frozen=True)
class Preparation(Static):
    """What a model knows of its data. It is how tables of numbers and images are read, unless a `Reader` is attached.

    Attributes:
        classes: For each output that takes labels, the names of its classes, or none if they are numbered.
        feature_columns: The names, or else the indices, of a table's columns that are the inputs.
        label_columns: Those that are the labels.
        ignored_columns: Those that are neither.
        input_shape: One example's shape, if the model leaves it open.
        input_scalings: In checkpoints of release 0.1, a scaling or ``None`` for each input. The graph does not hold
            it, so arrays are given scaled.
        label_scalings: Likewise for each output that takes labels.
        blue_first: Whether colour images were given as blue, green and red; ``None`` if there were no images.
        white: The value of a white pixel before any scaling; ``None`` likewise.
    """

    classes: tuple[tuple[str, ...], ...] = ()
    feature_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    ignored_columns: tuple[str, ...] = ()
    input_shape: tuple[int | None, ...] | None = None
    input_scalings: tuple[Scaling | None, ...] = ()
    label_scalings: tuple[Scaling | None, ...] = ()
    blue_first: bool | None = None
    white: float | None = None

    def scalings(self, graph: Graph) -> tuple[Scalings, Scalings]:
        """Those of the inputs, and those of the labels."""
        inputs = zip(graph.inputs, self.input_scalings, strict=False)
        labels = zip(labelled_outputs(graph), self.label_scalings, strict=False)
        return {port.name: each for port, each in inputs if each}, {port.name: each for port, each in labels if each}


def preparation_of(model: Prepared) -> Preparation:
    """The model's own, or an empty one."""
    return model.attachment(Preparation) or Preparation()


def nameable_outputs(graph: Graph) -> list[Output]:
    """The ports that `Preparation.classes` goes by. In a graph that can only predict, they are all of them."""
    return labelled_outputs(graph) or list(graph.outputs)


def classes_of(model: Prepared) -> dict[str, tuple[str, ...]]:
    """The names of the classes, by output, for the outputs that have some."""
    pairs = zip(nameable_outputs(model.graph), preparation_of(model).classes, strict=False)
    return {port.name: names for port, names in pairs if names}


def describe_classes(model: Prepared) -> list[str]:
    """A line for each output that names its classes."""
    return [f"Classes: {listed(names, 30)}" for names in classes_of(model).values()]
