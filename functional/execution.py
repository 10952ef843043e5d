"""The forward pass of a graph."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax

from functional.graph import Graph, Node
from functional.kernels import narrow, tune
from functional.layer import Carry, Context, Forward, Inputs, Params, Variables
from functional.numerics import Numerics
from functional.signals import Signal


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
    numerics: Numerics = Numerics(tuned=False),
) -> Pass:
    """Compute the signals ``wanted``, running only the nodes that they depend on."""
    wanted = tuple(wanted)
    needed = graph.ancestors(wanted)
    nodes = tuple(node for node in graph.nodes if node.name in needed)
    execute = partial(_run_nodes, params, statistics, carry or {}, inputs, context, wanted)
    if not numerics.tuned and numerics.compute is None:
        return execute(nodes)
    try:
        return execute(narrow(tune(nodes, wanted) if numerics.tuned else nodes, numerics.compute))
    except ValueError as error:
        failure = error
    execute(nodes)  # fails in the user's own layer, which is the one to name
    raise failure


def _run_nodes(
    params: Variables,
    statistics: Variables,
    carry: Mapping[str, Carry],
    inputs: Mapping[str, Signal],
    context: Context,
    wanted: tuple[str, ...],
    nodes: tuple[Node, ...],
) -> Pass:
    signals, statistics, carried = dict(inputs), dict(statistics), {}
    for node in nodes:
        name = node.name
        sources = tuple(signals[source] for source in node.inputs)
        signals[name], moved, state = run_node(
            node, params_of(node, params), statistics.get(name, {}), carry.get(name), sources, context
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
