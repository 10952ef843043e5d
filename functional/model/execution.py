"""The forward pass of a graph, with the kernels that a model's `Numerics` ask for."""

from collections.abc import Iterable, Mapping
from functools import partial

from functional.core.layer import Carry, Context, Variables
from functional.core.numerics import Numerics
from functional.core.signals import Signal
from functional.graph import Graph, execution
from functional.graph.execution import Nodes, Pass
from functional.kernels import backend, narrow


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
    execute = partial(execution.run, graph, params, statistics, inputs, context, tuple(wanted), carry=carry)
    if not numerics.tuned and numerics.compute is None:
        return execute()

    def rewrite(nodes: Nodes, wanted: tuple[str, ...]) -> Nodes:
        return narrow(backend().tune(nodes, wanted) if numerics.tuned else nodes, numerics.compute)

    try:
        return execute(rewrite=rewrite)
    except ValueError as error:
        failure = error
    execute()  # fails in the user's own layer, which is the one to name
    raise failure
