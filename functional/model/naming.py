"""Gives a model's classes their names, and carries its preparation over to an edited model."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from functional.data.labels import listed
from functional.data.port_sizes import label_width
from functional.data.preparation import classes_of, nameable_outputs, preparation_of
from functional.model.reading import reading_graph
from functional.model.scaling import scalings_of, with_scaling

if TYPE_CHECKING:
    from functional.model import Model


def with_classes(model: "Model", names: Iterable[object], output: str | None = None) -> "Model":
    """This model with ``names`` for the classes, in their order, of ``output`` or of the first output that they fit."""
    if isinstance(names, str | set | frozenset | Mapping):
        raise TypeError(f"classes must be a list of names in the order of the model's outputs, not {names!r:.60}")
    given, graph = tuple(map(str, names)), reading_graph(model)
    ports = sorted(nameable_outputs(graph), key=lambda port: not port.classifies)
    if not (counts := {p.name: max(label_width(graph, p) or len(given), 2) for p in ports if output in (None, p.name)}):
        raise ValueError(f"there is no output {output!r} that could have classes")
    fitting = [name for name, count in counts.items() if count == len(set(given) - {""}) == len(given)]
    if not fitting:
        wanted = " or ".join(map(str, counts.values()))
        raise ValueError(f"the classes (--classes) must be {wanted} different names; these are: {listed(given)}")
    return named(model, classes_of(model) | {fitting[0]: given})


def inheriting(model: "Model", old: "Model", fresh: Iterable[str] = ()) -> "Model":
    """An edited ``model`` with the preparation of ``old``, less that of outputs which are new, resized or ``fresh``."""
    model = model.replace(attachments=old.attachments)
    (inputs, outputs), classes = scalings_of(old.graph), classes_of(old)
    if not (inputs or outputs or classes):
        return model
    before, after = ({p.name: label_width(g, p) for p in g.outputs} for g in map(reading_graph, (old, model)))
    kept = {name for name, _ in before.items() & after.items()} - set(fresh)
    own_inputs, own_outputs = scalings_of(model.graph)
    inputs = {port.name: inputs[port.name] for port in model.graph.inputs if port.name in inputs} | own_inputs
    model = with_scaling(model, inputs, {name: outputs[name] for name in kept & outputs.keys()} | own_outputs)
    return named(model, {name: classes[name] for name in kept & classes.keys()}) if classes else model


def named(model: "Model", classes: dict[str, tuple[str, ...]]) -> "Model":
    """``model`` with just these classes, by output."""
    every = tuple(classes.get(port.name, ()) for port in nameable_outputs(model.graph))
    return model.attach(replace(preparation_of(model), classes=every if any(every) else ()))
