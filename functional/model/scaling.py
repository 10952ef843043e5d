"""Where a model's scaling is: in its graph, or only held beside it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from functional.core.scaling import Scaling
from functional.data.preparation import HoldsScaling, Preparation, ScaledOutside, Scalings
from functional.data.steps import warn
from functional.graph import Graph
from functional.graph.ports import Port

if TYPE_CHECKING:
    from functional.model import Model

AnyPort = TypeVar("AnyPort", bound=Port)


def scalings_of(graph: Graph) -> tuple[Scalings, Scalings]:
    """Those of the inputs, and those of the outputs."""
    inputs, outputs = ({x.name: x.scaling for x in ports if x.scaling} for ports in (graph.inputs, graph.outputs))
    return inputs, outputs


def with_scaling(
    model: "Model", inputs: Mapping[str, Scaling] | None = None, outputs: Mapping[str, Scaling] | None = None
) -> "Model":
    """This model with these scalings, by name, in its graph, in place of any that were there.

    It then takes inputs and labels in their own units, and predicts in them.
    """
    graph = model.graph
    return model.replace(
        graph=replace(graph, inputs=_scaled(graph.inputs, inputs or {}), outputs=_scaled(graph.outputs, outputs or {}))
    )


def held_scalings(model: "Model") -> tuple[Scalings, Scalings] | None:
    """Those that the model was trained behind and does not apply, unless its user has said that this is meant."""
    if model.attachment(ScaledOutside) or any(scalings_of(model.graph)):
        return None
    held = (each.scalings(model.graph) for each in model.attachments if isinstance(each, HoldsScaling))
    return next(filter(any, held), None)


def normalized(model: "Model") -> "Model":
    """``model`` with its `held_scalings` in the graph."""
    if (held := held_scalings(model)) is None:
        return model
    if stored := model.attachment(Preparation):
        model = model.attach(replace(stored, input_scalings=(), label_scalings=()))
    return with_scaling(model, *held)


def without_scaling(model: "Model") -> "Model":
    """``model`` with no scaling, in its graph or beside it."""
    kept = (
        replace(each, input_scalings=(), label_scalings=()) if isinstance(each, Preparation) else each
        for each in model.attachments
        if isinstance(each, Preparation) or not isinstance(each, HoldsScaling | ScaledOutside)
    )
    return with_scaling(model.replace(attachments=tuple(kept)))


def warn_of_held_scaling(model: "Model", consequence: str) -> None:
    """Say so, if the model has `held_scalings`."""
    if held_scalings(model):
        warn(
            f"the model holds a normaliser that it does not apply, so {consequence}. Load it with normalize=True "
            "(--normalize) to put that in the graph, or with normalize=False to say that this is meant"
        )


def _scaled(ports: tuple[AnyPort, ...], scalings: Mapping[str, Scaling]) -> tuple[AnyPort, ...]:
    if unknown := scalings.keys() - {port.name for port in ports}:
        raise ValueError(f"there is no {min(unknown)!r} to scale; the names are {[port.name for port in ports]}")
    return tuple(replace(port, scaling=scalings.get(port.name)) for port in ports)
