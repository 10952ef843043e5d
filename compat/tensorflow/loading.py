"""Converts a TensorFlow 1 graph, from an event file, a GraphDef or a MetaGraphDef."""

import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from compat.common.errors import ConversionError, located, warn
from compat.common.sources import SourceFile
from compat.tensorflow.dataflow import PLACEHOLDERS, VARIABLES, Dataflow
from compat.tensorflow.events import holds_events
from compat.tensorflow.feeds import with_feeds
from compat.tensorflow.graphdef import holds_graph, read_graph
from compat.tensorflow.lowering import lower
from compat.tensorflow.procedures import Assigning
from compat.tensorflow.programs import VALUE, State, Variable
from compat.tensorflow.tensors import Array
from compat.tensorflow.training import Training
from functional import Context, Graph, Model, Numerics, Standard, Static, init
from functional.core.layer import Variables
from functional.optimizers import SGD

Weights = Mapping[str, Any] | str | os.PathLike[str]


@dataclass(frozen=True)
class Origin(Static):
    """Which nodes were taken for the predictions and for the loss."""

    outputs: tuple[str, ...]
    loss: str | None

    def __str__(self) -> str:
        loss = "" if self.loss is None else f" and minimises {self.loss!r}"
        return f"From a TensorFlow 1 graph; it predicts {', '.join(map(repr, self.outputs))}{loss}"


def recognises(source: SourceFile) -> bool:
    """Whether ``source`` is an event file, a folder of them, a GraphDef or a MetaGraphDef."""
    return holds_events(source) or holds_graph(source)


def load(
    source: SourceFile,
    *,
    weights: Weights | None = None,
    values: Mapping[str, object] | None = None,
    training_values: Mapping[str, object] | None = None,
    inputs: str | Sequence[str] = (),
    outputs: str | Sequence[str] | None = None,
    loss: str | None = None,
    train_op: str | None = None,
    updates: str | Sequence[str] = (),
    seed: int = 0,
) -> Model:
    """The graph as a model whose inputs are its placeholders, labels included.

    Args:
        source: The file.
        weights: Trained values by variable name, as a mapping or an ``.npz`` file.
        values: Constants for placeholders or any other nodes: ``{"learning_rate": 0.01, "keep_prob": 1.0}``.
        training_values: Those that differ while training: ``{"keep_prob": 0.5}``.
        inputs: Further nodes to feed, such as the outputs of an input queue.
        outputs: The nodes that ``predict`` returns. By default, the last layer before the loss.
        loss: The node to minimise. By default, the one that the graph differentiates.
        train_op: The training operation, if there are several.
        updates: Assignments that the script ran at every step beside the training operation.
        seed: For random initialisers and dropout.
    """
    with located(source.name):
        steps, controls = read_graph(source)
        flow = Dataflow(with_feeds(steps, _names(inputs), values or {}, training_values or {}), controls)
        training = Training(flow, train_op, _names(updates))
        loss = flow.find(loss) if loss is not None else training.loss() if training.applies else None
        graph = lower(flow, training, loss, None if outputs is None else [flow.find(name) for name in _names(outputs)])
        given = {} if weights is None else _read_weights(weights, flow)
        numerics = Numerics(_dtype(flow, graph), precision="highest")
        try:
            with numerics.scope():
                optimizer = training.optimizer(given) if training.applies else SGD()
                variables = _variables(graph, given, seed)
        except ValueError as error:
            raise ConversionError(str(error)) from error
    training.warn_of_idle_assignments()
    if loss is not None and not training.applies:
        warn(f"{source.name} has no optimiser, so the model has plain gradient descent: see Model.with_optimizer")
    if fresh := [name for group in variables for name in group if name not in given]:
        kind = "an event file" if holds_events(source) else "a graph"
        advice = "give those with `weights=`" if weights is None else f"`weights` lacks {', '.join(map(repr, fresh))}"
        warn(f"{source.name}: {kind} holds only the initial values of its variables, never trained ones; {advice}")
    procedure = Assigning(training.assignments) if training.assignments else Standard()
    model = init(graph, seed, optimizer=optimizer, procedure=procedure, numerics=numerics, variables=variables)
    return model.replace(origin=Origin(tuple(port.name for port in graph.outputs if port.predicted), loss))


def _names(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _dtype(flow: Dataflow, graph: Graph) -> str:
    """That of the variables, or failing them that of the placeholders."""
    steps = [flow[part.name] for part in (*graph.inputs, *graph.nodes) if part.name in flow.steps]  # type: ignore[attr-defined]
    stored, fed = ({step.get("dtype") for step in steps if step.op in ops} for ops in (VARIABLES, PLACEHOLDERS))
    if "float64" in (stored if "float32" in stored else stored | fed):
        return "float64"
    if any("float64" in (step.get("dtype"), step.get("DstT")) for step in steps):
        warn("the graph's float64 parts will be computed in float32, like the rest of it")
    return "float32"


def _read_weights(weights: Weights, flow: Dataflow) -> dict[str, Array]:
    if not isinstance(weights, Mapping):
        try:
            with np.load(weights) as archive:
                weights = dict(archive)
        except (EOFError, TypeError, ValueError, zipfile.BadZipFile) as error:
            raise ConversionError(f"{weights} is not an .npz file of arrays by variable name") from error
    given = {name.removesuffix(":0"): np.asarray(value) for name, value in weights.items()}
    if unknown := sorted(given.keys() - set(flow.having(VARIABLES))):
        raise ConversionError(f"`weights` holds {unknown[0]!r}, which is not one of the graph's variables")
    return given


def _variables(graph: Graph, given: Mapping[str, Array], seed: int) -> tuple[Variables, Variables]:
    """All initialisers share one key, so a variable that starts as a copy of another is one."""
    layers = {node.name: node.layer for node in graph.nodes if isinstance(node.layer, Variable | State)}
    context = Context(1, root_key=jax.random.PRNGKey(seed % 2**32))
    params: Variables = {}
    statistics: Variables = {}
    for name, layer in layers.items():
        value = layer.initializer.result({}, context)
        if name in given and given[name].shape != value.shape:
            raise ValueError(f"{name!r} has the shape {list(value.shape)}, but `weights` has {list(given[name].shape)}")
        group = params if isinstance(layer, Variable) else statistics
        group[name] = {VALUE: jax.numpy.asarray(given[name], value.dtype) if name in given else value}
    return params, statistics
