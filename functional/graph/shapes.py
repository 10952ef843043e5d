"""Shapes, found by tracing the layers themselves, and the fresh parameters that they call for."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import jax
import numpy as np

from functional.core.layer import Context, Key, Params, Variables, derive_key, flattened
from functional.core.signals import Signal, Spec
from functional.graph.execution import blame, params_of, run_node
from functional.graph.ports import Input
from functional.graph.structure import Graph, Node

# Each node is traced at two sets of trial sizes; an axis that comes out differently has no fixed size.
_TRIAL_BATCHES = (120, 240)
# Large sizes survive many strides. The smaller ones are for layers with a limit, such as a table of positions.
_TRIAL_SIZES = ((448, 896), (64, 128), (8, 16), (2, 4))

Trials = tuple[jax.ShapeDtypeStruct, ...]


def infer_specs(graph: Graph) -> dict[str, Spec | None]:
    """The channels-last shape of every input and node, or ``None`` where the inputs' shapes leave it open."""
    return _specs_and_failures(graph)[0]


def _specs_and_failures(graph: Graph) -> tuple[dict[str, Spec | None], dict[str, ValueError]]:
    """Also what stopped each node that no trial sizes got through."""
    specs, failures = _try_sizes(graph, _TRIAL_SIZES[0])
    for sizes in _TRIAL_SIZES[1:]:
        if failures:
            found, later = _try_sizes(graph, sizes)
            specs = {name: spec or found[name] for name, spec in specs.items()}
            failures = {name: error for name, error in (later | failures).items() if specs[name] is None}
    return specs, failures


def _try_sizes(graph: Graph, sizes: tuple[int, int]) -> tuple[dict[str, Spec | None], dict[str, ValueError]]:
    trials, failures = {port.name: _input_trials(port, sizes) for port in graph.inputs}, {}
    open_ended = {port.name for port in graph.inputs if port.shape is None or None in port.shape}
    for node in graph.nodes:
        sources = [trials[name] for name in node.inputs]
        known = tuple(source for source in sources if source is not None)
        if open_ended.intersection(node.inputs):
            open_ended.add(node.name)
        try:
            trials[node.name] = _node_trials(node, known) if len(known) == len(sources) else None
        except ValueError as error:
            if node.name not in open_ended:
                raise
            trials[node.name], failures[node.name] = None, error  # the sizes may be at fault; a real call will tell
    return {name: None if pair is None else _spec(pair) for name, pair in trials.items()}, failures


def init_variables(graph: Graph, key: Key) -> tuple[Variables, Variables]:
    """Fresh ``(params, statistics)``."""
    (specs, failures), fresh = _specs_and_failures(graph), {}
    for node in graph.nodes:
        try:
            fresh[node.name] = _init_node(node, derive_key(key, node.name), [specs[name] for name in node.inputs])
        except ValueError as error:
            for name in failures.keys() & graph.ancestors(node.inputs):
                raise ValueError(
                    f"{failures[name]}. These sizes are trials, to find what {node.label} reads; if the layer takes"
                    " only certain sizes, give the Input a full shape"
                ) from error
            raise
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
        return _arrays(node.layer.init(key, *specs), "init"), _arrays(
            node.layer.init_statistics(*specs), "init_statistics"
        )


def _arrays(tree: Params, method: str) -> Params:
    """``tree``, if it can be saved and trained: a dict of arrays, or of further such dicts, by name."""
    if not isinstance(tree, Mapping) or not all(isinstance(name, str) for name in tree):
        raise TypeError(f"its {method} must give arrays, or dicts of them, in a dict by name; not {tree!r:.80}")
    leaves = jax.Array | np.ndarray | np.number | float | int
    return {name: part if isinstance(part, leaves) else _arrays(part, method) for name, part in tree.items()}


def _check_references(node: Node, expected: Params, params: Variables) -> None:
    penalised = [name for penalty in node.penalties for name in penalty.names]
    for name in (*penalised, *node.fixed, *(share.name for share in node.shares)):
        if name not in expected:
            raise ValueError(f"{node.label} has no parameter {name!r}; it has {list(expected)}")
    limited = [name for constraint in node.constraints for name in getattr(constraint, "names", ())]
    for name in (*penalised, *limited):
        if isinstance(expected.get(name), dict):
            raise ValueError(f"{node.label}: a penalty or a constraint takes arrays, but {name!r} is a dict of them")
    for share in node.shares:
        if share.source not in params.get(share.owner, {}):
            raise ValueError(f"{node.label} borrows {share.source!r}, which layer {share.owner!r} does not store")
    wanted = flattened(expected)
    for name, value in flattened(params_of(node, params)).items():
        if (shape := np.shape(wanted[name])) != np.shape(value):
            raise ValueError(f"{node.label} needs {name!r} of shape {shape}, but shares {value.shape}")


def _input_trials(port: Input, sizes: tuple[int, int]) -> Trials | None:
    if port.shape is None:
        return None
    shapes = [
        (batch, *(size or trial for size in port.shape)) for batch, trial in zip(_TRIAL_BATCHES, sizes, strict=True)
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
