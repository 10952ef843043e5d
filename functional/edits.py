"""Changes to a graph or a model. Each returns a new one of whichever it is given."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast

import jax

from functional.core.layer import Layer, Variables
from functional.graph import Graph, Node
from functional.graph.ports import Input, Output
from functional.graph.shapes import infer_specs, init_variables
from functional.graph.walking import map_within
from functional.model import Model, init
from functional.model.naming import inheriting

__all__ = ["add_output", "freeze", "map_layers", "replace_layer", "subgraph", "transfer", "unfreeze"]


Options = ParamSpec("Options")
Edited = TypeVar("Edited", Graph, Model)


class _Edit(Protocol[Options]):
    def __call__(self, graph: Edited, *arguments: Options.args, **options: Options.kwargs) -> Edited: ...


def _also_of_models(edit: Callable[Concatenate[Graph, Options], Graph]) -> _Edit[Options]:
    """Given a model, the edit returns one: with a fresh optimiser, and after `transfer` unless it only froze layers."""

    @wraps(edit)
    def apply(graph: Graph | Model, *arguments: Options.args, **options: Options.kwargs) -> Graph | Model:
        if not isinstance(graph, Model):
            return edit(graph, *arguments, **options)
        model, edited = graph, edit(graph.graph, *arguments, **options)
        if unfreeze(edited) != unfreeze(model.graph):
            return transfer(model, edited)
        return model.replace(graph=edited, origin=None).with_optimizer(model.optimizer)

    return cast(_Edit[Options], apply)


@_also_of_models
def freeze(graph: Graph, *names: str, ancestors: bool = True) -> Graph:
    """``graph`` with the nodes ``names`` frozen and, unless ``ancestors`` is false, all that they depend on."""
    chosen = [graph[name].name for name in names]
    return _with_frozen(graph, graph.ancestors(chosen) if ancestors else chosen, True)


@_also_of_models
def unfreeze(graph: Graph, *names: str) -> Graph:
    """``graph`` with the nodes ``names``, or with no names all of them, trained again."""
    return _with_frozen(graph, [graph[name].name for name in names] or [node.name for node in graph.nodes], False)


@_also_of_models
def replace_layer(graph: Graph, name: str, layer: Layer) -> Graph:
    """``graph`` with ``layer`` in the node ``name``. What follows it adapts to its size."""
    changed, nodes = {graph[name].name}, []
    for node in graph.nodes:
        if changed.intersection(node.inputs):
            changed.add(node.name)
        nodes.append(replace(node, layer=layer) if node.name == name else node)
    edited = replace(graph, nodes=tuple(nodes))
    return _with_traced_sizes(edited, changed - {name})


@_also_of_models
def add_output(graph: Graph, output: Output, *nodes: Node) -> Graph:
    """``graph`` with further ``nodes``, and with ``output`` after its own."""
    return Graph(graph.inputs, (*graph.nodes, *nodes), (*graph.outputs, output))


@_also_of_models
def subgraph(graph: Graph, outputs: Iterable[Output], inputs: Iterable[Input] = ()) -> Graph:
    """The part of ``graph`` that ``outputs`` need. Each of ``inputs`` takes the place of the node of its name."""
    outputs, given = tuple(outputs), {port.name: port for port in inputs}
    needed = {name for port in outputs for name in (port.name, *port.extras)}
    for node in reversed(graph.nodes):
        if node.name in needed and node.name not in given:
            needed.update(node.inputs, (share.owner for share in node.shares))
    ports = {port.name: port for port in graph.inputs} | given
    nodes = tuple(node for node in graph.nodes if node.name in needed and node.name not in given)
    return Graph(tuple(port for name, port in ports.items() if name in needed), nodes, outputs)


@_also_of_models
def map_layers(graph: Graph, change: Callable[[Layer], Layer], names: Iterable[str] | None = None) -> Graph:
    """``graph`` with ``change`` applied to every layer, wrapped ones included, or to those in the nodes ``names``."""
    chosen = {node.name for node in graph.nodes} if names is None else set(names)
    return replace(graph, nodes=tuple(map_within(n, change) if n.name in chosen else n for n in graph.nodes))


def transfer(model: Model, graph: Graph, *, fresh: Iterable[str] = (), seed: int = 0) -> Model:
    """A model of an edited ``graph``, with the numbers of ``model``. The optimiser and the counts start afresh.

    A node keeps its numbers if it has the same name and arrays of the same shapes, and is not listed in ``fresh``.
    The others are drawn from ``seed``.
    """
    with model.numerics.scope():
        drawn = init_variables(graph, jax.random.PRNGKey(seed))
    fresh = [graph[name].name for name in fresh]
    variables = carry_over((model.params, model.statistics), drawn, fresh)
    options: dict[str, Any] = {"optimizer": model.optimizer, "procedure": model.procedure, "numerics": model.numerics}
    return inheriting(init(graph, seed, variables=variables, **options), model, fresh)


def carry_over(
    old: tuple[Variables, Variables], new: tuple[Variables, Variables], fresh: Iterable[str] = ()
) -> tuple[Variables, Variables]:
    """The parameters and statistics ``new``, with those of ``old`` for each node that fits and is not ``fresh``."""

    def shapes(variables: tuple[Variables, Variables], node: str) -> Any:
        return [jax.tree.map(lambda array: array.shape, tree.get(node, {})) for tree in variables]

    kept = {node for tree in new for node in tree if shapes(old, node) == shapes(new, node)} - set(fresh)
    params, statistics = (
        {node: before[node] if node in kept else arrays for node, arrays in after.items()}
        for before, after in zip(old, new, strict=True)
    )
    return params, statistics


def _with_frozen(graph: Graph, names: Iterable[str], frozen: bool) -> Graph:
    chosen = set(names)
    return replace(graph, nodes=tuple(replace(n, frozen=frozen) if n.name in chosen else n for n in graph.nodes))


def _with_traced_sizes(graph: Graph, names: set[str]) -> Graph:
    """Bring the stated input size of each of ``names`` up to date, wherever tracing can tell it."""
    for index, node in enumerate(graph.nodes):
        if node.name in names and node.in_features is not None:
            spec = infer_specs(Graph(graph.inputs, graph.nodes[:index], ()))[node.inputs[0]]
            if spec is not None and spec.shape[-1] is not None:
                resized = replace(node, in_features=spec.shape[-1])
                graph = replace(graph, nodes=(*graph.nodes[:index], resized, *graph.nodes[index + 1 :]))
    return graph
