"""A model as a table."""

import html
from typing import TYPE_CHECKING, NamedTuple

import jax
import numpy as np

from functional.core.numerics import is_abstract
from functional.core.signals import Spec
from functional.core.static import describe
from functional.data.labels import listed
from functional.data.preparation import describe_classes
from functional.display.tables import format_table, html_table, in_a_notebook
from functional.graph import Node
from functional.graph.shapes import infer_specs
from functional.graph.structure import kind_name, port_of
from functional.graph.walking import layers_within
from functional.layers import Dropout

if TYPE_CHECKING:
    from functional.model import Model

HEADINGS = ("Layer", "Type", "Inputs", "Output shape", "Parameters")
_LONGEST = 200


class Row(NamedTuple):
    """One input or layer, as text in the order of `HEADINGS`."""

    name: str
    kind: str
    inputs: str
    shape: str
    parameters: str


def summary_rows(model: "Model") -> list[Row]:
    """A row for each input and layer. Shapes are in the model's own layout, with ``?`` for a free size."""
    graph, rows = model.graph, []
    try:
        specs = infer_specs(graph)
    except ValueError:  # layers that do not fit together are reported when they run; the table helps to find them
        specs = {}
    for port in graph.inputs:
        rows.append(Row(port.name, "Input", "", "?" if port.shape is None else str(Spec((None, *port.shape))), ""))
    for node in graph.nodes:
        spec, count = specs.get(node.name), _count(model, node.name)
        order = port_of(graph, node.name).outer_shape(tuple(range(len(spec.shape)))) if spec else ()
        shape = str(Spec(tuple(spec.shape[axis] for axis in order))) if spec else "?"
        kind = kind_name(node.layer) + (" (frozen)" if node.frozen else "")
        rows.append(Row(node.name, kind, ", ".join(node.inputs), shape, f"{count:,}" if count else ""))
    return rows


def summary_footer(model: "Model") -> list[str]:
    """The totals, the classes, and what the model's origin has to say."""
    frozen = sum(_count(model, node.name) for node in model.graph.nodes if node.frozen)
    total = f"Total parameters: {model.num_params:,} ({model.numerics.dtype})"
    total += f", of which {frozen:,} frozen" if frozen else ""
    origin = [str(model.origin), *getattr(model.origin, "idle_settings", ())] if model.origin else []
    return [total, *describe_classes(model), *_dropout_lines(model), *origin]


def _dropout_lines(model: "Model") -> list[str]:
    """As the share that is kept, since frameworks disagree on what a bare 0.8 means."""
    places: dict[str, list[str]] = {}
    for node in model.graph.nodes:
        for layer in layers_within(node.layer):
            if isinstance(layer, Dropout) and layer.rate:
                share = f"{100 * (1 - layer.rate):.4g}%" if isinstance(layer.rate, float) else "a scheduled share"
                places.setdefault(share, []).append(node.name)
    return [f"Dropout keeps {share} in {listed(names)}" for share, names in places.items()]


def training_lines(model: "Model") -> list[str]:
    """The losses, the optimiser, and how far training has come."""
    losses = ", ".join(_brief(port.loss) for port in model.graph.outputs if port.loss is not None)
    lines = [f"Loss: {losses}"] if losses else []
    lines += [f"Optimiser: {_brief(model.optimizer)}"]
    if isinstance(rate := getattr(model.optimizer, "learning_rate", None), float) and "learning_rate" not in lines[-1]:
        lines[-1] += f", at the learning rate {rate:g}"
    if not is_abstract(model.step):
        lines += [f"Step {np.max(model.step):,}, epoch {np.max(model.epoch):,}"]
    return lines + ([f"An ensemble of {len(model.step)}, counted together"] if np.ndim(model.step) else [])


def summary(model: "Model") -> str:
    """A table of the layers, with their output shapes and parameter counts."""
    return "\n".join(
        [format_table(HEADINGS, summary_rows(model), text_columns=4), *summary_footer(model), *training_lines(model)]
    )


def summary_html(model: "Model") -> str:
    """`summary` as an HTML table, with each layer's hyperparameters, which is how a model shows in Jupyter."""
    settings = {node.name: _settings(node) for node in model.graph.nodes}
    rows = [(*row[:2], settings.get(row.name, ""), *row[2:]) for row in summary_rows(model)]
    headings = (*HEADINGS[:2], "Settings", *HEADINGS[2:])
    table = html_table(headings, rows, lambda at, _: f"text-align: {'right' if at == len(headings) - 1 else 'left'}")
    footer = "<br>".join(map(html.escape, [*summary_footer(model), *training_lines(model)]))
    return in_a_notebook(f"{table}\n<p>{footer}</p>")


def _settings(node: Node) -> str:
    """The layer's arguments, even a dropout rate that is the default, and the node's penalties and constraints."""
    arguments = _brief(node.layer).partition("(")[2].removesuffix(")")
    if "rate=" not in arguments and isinstance(rate := getattr(node.layer, "rate", None), float):
        arguments = f"rate={rate}, {arguments}".removesuffix(", ")
    return "; ".join(filter(None, [arguments, *map(_brief, (*node.penalties, *node.constraints))]))


def _brief(value: object) -> str:
    """What ``value`` calls itself, or its description, or only its class where that is long."""
    text = str(value) if "__str__" in vars(type(value)) else describe(value)
    return text if len(text) <= _LONGEST else f"{type(value).__name__}(...)"


def _count(model: "Model", name: str) -> int:
    return sum(array.size for tree in (model.params, model.statistics) for array in jax.tree.leaves(tree.get(name)))
