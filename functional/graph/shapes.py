"""Shapes, found by tracing the layers themselves, and the fresh parameters that they call for."""

from functools import lru_cache
from typing import Any

import jax

from functional.core.layer import Context, Key, Params, Variables, derive_key
from functional.core.signals import Signal, Spec
from functional.graph.execution import blame, params_of, run_node
from functional.graph.ports import Input
from functional.graph.structure import Graph, Node

# Each node is traced at two sets of trial sizes; an axis that comes out differently has no fixed size.
_TRIAL_BATCHES = (120, 240)
_TRIAL_SIZES = (448, 896)

Trials = tuple[jax.ShapeDtypeStruct, ...]


def infer_specs(graph: Graph) -> dict[str, Spec | None]:
    """The channels-last shape of every input and node, or ``None`` where the inputs' shapes leave it open."""
    trials = {port.name: _input_trials(port) for port in graph.inputs}
    open_ended = {port.name for port in graph.inputs if port.shape is None or None in port.shape}
    for node in graph.nodes:
        sources = [trials[name] for name in node.inputs]
        known = tuple(source for source in sources if source is not None)
        if open_ended.intersection(node.inputs):
            open_ended.add(node.name)
        try:
            trials[node.name] = _node_trials(node, known) if len(known) == len(sources) else None
        except ValueError:
            if node.name not in open_ended:
                raise
            trials[node.name] = None  # the trial sizes may be at fault; the first real call will tell
    return {name: None if pair is None else _spec(pair) for name, pair in trials.items()}


def init_variables(graph: Graph, key: Key) -> tuple[Variables, Variables]:
    """Fresh ``(params, statistics)``."""
    specs = infer_specs(graph)
    fresh = {
        node.name: _init_node(node, derive_key(key, node.name), [specs[name] for name in node.inputs])
        for node in graph.nodes
    }
    params: Variables = {}
    for node in graph.nodes:
        borrowed = {share.name for share in node.shares}
        if own := {name: value for name, value in fresh[node.name][0].items() if name not in borrowed}:
            params[node.name] = own
    for node in graph.nodes:
        _check_references(node, fresh[node.name][0], params)
    return params, {name: statistics for name, (_, statistics) in fresh.items() if statistics}


def _init_node(node: Node, key: Key, given: list[Spec | None]) -> tuple[Params, Params]:
    specs = [spec or Spec((None, None)) for spec in given]
    if node.in_features is not None:
        specs[0] = Spec((*specs[0].shape[:-1], node.in_features))
    with blame(node, *(spec.shape for spec in specs)):
        return node.layer.init(key, *specs), node.layer.init_statistics(*specs)


def _check_references(node: Node, expected: Params, params: Variables) -> None:
    penalised = [name for penalty in node.penalties for name in penalty.names]
    for name in (*penalised, *node.fixed, *(share.name for share in node.shares)):
        if name not in expected:
            raise ValueError(f"{node.label} has no parameter {name!r}; it has {list(expected)}")
    for share in node.shares:
        if share.source not in params.get(share.owner, {}):
            raise ValueError(f"{node.label} borrows {share.source!r}, which layer {share.owner!r} does not store")
    for name, value in params_of(node, params).items():
        if value.shape != expected[name].shape:
            raise ValueError(f"{node.label} needs {name!r} of shape {expected[name].shape}, but shares {value.shape}")


def _input_trials(port: Input) -> Trials | None:
    if port.shape is None:
        return None
    shapes = [
        (batch, *(size or trial for size in port.shape))
        for batch, trial in zip(_TRIAL_BATCHES, _TRIAL_SIZES, strict=True)
    ]
    if port.ids:
        return tuple(jax.ShapeDtypeStruct(shape, "int32") for shape in shapes)
    return tuple(jax.ShapeDtypeStruct(port.inner_shape(shape), "float32") for shape in shapes)


def _spec(trials: Trials) -> Spec:
    return Spec(tuple(a if a == b else None for a, b in zip(*(trial.shape for trial in trials), strict=True)))


@lru_cache(maxsize=4096)
def _node_trials(node: Node, sources: tuple[Trials, ...]) -> Trials:
    if node.in_features is not None and _spec(sources[0]).shape[-1] is None:
        first = tuple(jax.ShapeDtypeStruct((*trial.shape[:-1], node.in_features), trial.dtype) for trial in sources[0])
        sources = (first, *sources[1:])

    def trace(values: Any) -> Any:
        params, statistics = _init_node(node, jax.random.PRNGKey(0), [_spec(source) for source in sources])
        return tuple(
            run_node(node, params, statistics, None, tuple(Signal(x[trial]) for x in values), Context(batch))[0].value
            for trial, batch in enumerate(_TRIAL_BATCHES)
        )

    return tuple(jax.ShapeDtypeStruct(result.shape, result.dtype) for result in jax.eval_shape(trace, sources))
