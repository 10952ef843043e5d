"""The forward pass of a graph, with its layers as they are."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import jax

from functional.core.layer import Carry, Context, Forward, Inputs, Params, Variables
from functional.core.signals import Signal
from functional.graph.structure import Graph, Node

Nodes = tuple[Node, ...]


class Pass(NamedTuple):
    """What a forward pass leaves, each by node name: the wanted signals, the statistics and the recurrent state."""

    signals: dict[str, Signal]
    statistics: Variables
    carry: dict[str, Carry]


def run(
    graph: Graph,
    params: Variables,
    statistics: Variables,
    inputs: Mapping[str, Signal],
    context: Context,
    wanted: Iterable[str],
    *,
    carry: Mapping[str, Carry] | None = None,
    rewrite: Callable[[Nodes, tuple[str, ...]], Nodes] = lambda nodes, wanted: nodes,
) -> Pass:
    """Compute the signals ``wanted``, running only the nodes that they depend on, or what ``rewrite`` makes of them."""
    wanted = tuple(wanted)
    needed = graph.ancestors(wanted)
    signals, statistics, carried = dict(inputs), dict(statistics), {}
    for node in rewrite(tuple(node for node in graph.nodes if node.name in needed), wanted):
        name = node.name
        sources = tuple(signals[source] for source in node.inputs)
        signals[name], moved, state = run_node(
            node, params_of(node, params), statistics.get(name, {}), (carry or {}).get(name), sources, context
        )
        if moved:
            statistics[name] = moved
        if state is not None:
            carried[name] = state
    return Pass({name: signals[name] for name in wanted}, statistics, carried)


def run_node(node: Node, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
    """One node's `Layer.forward`, with errors that name it."""
    context = replace(context.child(node.name), training=context.training and not node.frozen)
    with blame(node, *(x.value.shape for x in inputs)), jax.named_scope(node.name):
        if node.in_features is not None and inputs[0].value.shape[-1] != node.in_features:
            raise ValueError(f"it expects {node.in_features} features, not {inputs[0].value.shape[-1]}")
        return node.layer.forward(params, statistics, carry, inputs, context)


def params_of(node: Node, params: Variables) -> Params:
    """The parameters that a node stores and those that it borrows."""
    return params.get(node.name, {}) | {share.name: params[share.owner][share.source] for share in node.shares}


@contextmanager
def blame(node: Node, *shapes: tuple[int | None, ...]) -> Iterator[None]:
    """Add the node and the shapes that reached it to a shape error."""
    try:
        yield
    except (TypeError, ValueError) as error:
        given = " and ".join(str(list(shape)).replace("None", "?") for shape in shapes)
        raise ValueError(f"{node.label} cannot take {given} (batch first, features last): {error}") from error
