"""Turns the forward part of a TensorFlow graph into a `Graph` with one node for each of TensorFlow's."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from compat.common.errors import ConversionError, warn
from compat.common.limits import enforce
from compat.tensorflow.dataflow import ASSIGNMENTS, PLACEHOLDERS, VARIABLES, Dataflow, list_objections, objection
from compat.tensorflow.feeds import input_port
from compat.tensorflow.operations import RANDOM, SHAPE_READERS
from compat.tensorflow.predictions import ends, prediction_behind
from compat.tensorflow.programs import State, Step, Variable
from compat.tensorflow.tables import WRITES
from compat.tensorflow.tensors import SMALL, Tensor, check_shape
from compat.tensorflow.training import Training
from functional import Graph, Node, Output
from functional.losses import Minimize

# Operations that save, log or check, and so compute nothing that a model needs.
_HOUSEKEEPING = re.compile(
    r"NoOp|Assert|(Save|Restore)(V2|Slices?)?|MergeV2Checkpoints|Sharded\w+|(?!Scalar)\w*Summary(V2)?"
    r"|IsVariableInitialized|VarIsInitializedOp"
)


def lower(flow: Dataflow, training: Training, loss: str | None, outputs: Sequence[str] | None) -> Graph:
    """The graph, with ``outputs`` as its predictions, or a guess at them. Nothing they or ``loss`` need may be lost."""
    forward = _forward_steps(flow, training)
    if outputs is None and loss is None:
        outputs = ends(flow, [name for name in forward if flow[name].op != "ScalarSummary"])
    assigned = [name for assignment in training.assignments for name in assignment.nodes]
    trained = flow.ancestors([*([] if loss is None else [loss]), *assigned])
    needed = flow.ancestors([*trained, *(outputs or ())])
    _refuse_unsupported(flow, [flow[name] for name in needed] + training.optimizer_steps(), training)
    training.check_assignments(trained)
    kept = flow.ancestors([*_optional_steps(flow, forward, needed), *needed])
    nodes = _nodes(flow, training, kept)
    if outputs is None and loss is not None:
        outputs = [prediction_behind(flow, loss)]
    if not outputs:
        raise ConversionError("no node depends on a placeholder: name the inputs with `inputs=` or `outputs=`")
    _check_feeding(flow, loss, assigned, needed)
    ports = {name: Output(name) for name in outputs}
    if loss is not None:
        ports[loss] = Output(loss, loss=Minimize(), reduction="sum", predicted=loss in ports)
    for name in _metrics(flow, training, kept):
        tag = flow[name].get("tag")
        if isinstance(tag, str) and tag not in kept:  # a metric goes by its tag, which is usually its node's name
            nodes.append(replace(next(node for node in nodes if node.name == name), name=tag))
            kept.append(name := tag)
        ports[name] = replace(ports.get(name, Output(name, predicted=False)), metric=True)
    placeholders = [name for name in flow.having(PLACEHOLDERS) if name in kept]
    return Graph(tuple(input_port(flow[name]) for name in placeholders), tuple(nodes), tuple(ports.values()))


def _forward_steps(flow: Dataflow, training: Training) -> dict[str, None]:
    """The steps that are not there for gradients, optimisers, initialisation or housekeeping, as an ordered set."""
    run = {assignment.source for assignment in training.assignments}
    aside = flow.descendants(
        name
        for name, step in flow.steps.items()
        if training.is_gradient(name)
        or name in training.slots
        or (step.op in ASSIGNMENTS and name not in run)
        or _HOUSEKEEPING.fullmatch(step.op)
        or WRITES.fullmatch(step.op)
    )
    live = flow.descendants(flow.having(VARIABLES | PLACEHOLDERS))
    unread = [name for name in flow.steps if not flow.readers[name] and flow[name].op not in PLACEHOLDERS]
    roots = {name for name in (*live, *unread) if name not in aside and flow[name].op not in PLACEHOLDERS}
    wanted = set(flow.ancestors(roots))
    return dict.fromkeys(name for name in flow.steps if name in wanted)


def _refuse_unsupported(flow: Dataflow, steps: list[Step], training: Training) -> None:
    variables = [step.name for step in steps if step.op in VARIABLES]
    initial = [step for name in variables for step in flow.initializer(name).steps]
    if objections := list_objections([*steps, *initial]):
        advice = ". To feed a node in place of what computes it, name it in `inputs=`"
        raise ConversionError(f"these operations are not supported: {objections}{advice}")
    for step in initial:
        if step.op in PLACEHOLDERS:
            raise ConversionError(f"a variable is initialised from {step.name!r}: give its value with `values=`")


def _optional_steps(flow: Dataflow, forward: dict[str, None], needed: list[str]) -> list[str]:
    """The forward steps that can be run. Those that cannot, and that nothing needs, are left out with a warning."""

    def can_start(variable: str) -> bool:
        steps = flow.initializer(variable).steps if variable in flow.initializers else None
        return steps is not None and not any(objection(step) or step.op in PLACEHOLDERS for step in steps)

    broken = [name for name in forward if objection(flow[name]) or (flow[name].op in VARIABLES and not can_start(name))]
    lost, fed = flow.descendants(broken), flow.descendants(flow.having(PLACEHOLDERS))
    missed = flow.ancestors(name for name in forward if name in lost and name in fed)
    if objections := list_objections(flow[name] for name in missed):
        warn(f"nodes that neither the loss nor the outputs need were left out, since they use {objections}")
    kept = [name for name in forward if name not in lost or name in needed]
    return [name for name in kept if flow[name].op not in PLACEHOLDERS]


def _nodes(flow: Dataflow, training: Training, names: list[str]) -> list[Node]:
    """Small constants and shapes are copied into the operations that read them, which must know them when traced."""
    assigned = {assignment.variable for assignment in training.assignments}
    inlined: set[str] = set()
    nodes, copies, elements = [], 0, 0
    for step in map(flow.__getitem__, names):
        if step.op in VARIABLES:
            shape = step.get("shape") if isinstance(step.get("shape"), tuple) else ()
            elements += check_shape(shape, f"the variable {step.name!r}")
            enforce("elements", elements, "the size of the variables")
            is_state = step.name in assigned or not str(step.get("dtype", "float")).startswith("float")
            frozen = bool(training.applies) and not is_state and step.name not in training.applies | training.tables
            nodes.append(
                Node(step.name, (State if is_state else Variable)(flow.initializer(step.name)), (), frozen=frozen)
            )
        elif step.op not in PLACEHOLDERS:
            operation = flow.operation([step.name], lambda name, own=step.name: name != own and name not in inlined)  # type: ignore[misc]
            enforce("iterations", copies := copies + len(operation.steps), "the number of constant operations")
            nodes.append(Node(step.name, operation, operation.arguments))
            if step.op in SHAPE_READERS or (inlined.issuperset(step.inputs) and _is_light(step)):
                inlined.add(step.name)
    defined = set(flow.having(PLACEHOLDERS))
    for node in nodes:
        if not defined.issuperset(node.inputs):
            raise ConversionError(f"node {node.name!r} depends on itself")
        defined.add(node.name)
    return nodes


def _is_light(step: Step) -> bool:
    value = step.get("value")
    return step.op not in RANDOM and not (isinstance(value, Tensor) and math.prod(value.shape) > SMALL)


def _metrics(flow: Dataflow, training: Training, kept: list[str]) -> list[str]:
    """The scalar summaries, without those that only report a variable which this model never changes."""
    stale = flow.descendants(map(flow.target, training.idle)) - flow.descendants(flow.having(PLACEHOLDERS))
    return [name for name in kept if flow[name].op == "ScalarSummary" and name not in stale]


def _check_feeding(flow: Dataflow, loss: str | None, assigned: list[str], needed: list[str]) -> None:
    scored = set() if loss is None else set(flow.ancestors([loss]))
    for name in flow.ancestors(assigned):
        if flow[name].op in PLACEHOLDERS and name not in scored:
            raise ConversionError(f"training reads {name!r}, but the loss does not: give its value with `values=`")
    if defaults := [name for name in needed if flow[name].op == "PlaceholderWithDefault"]:
        warn(
            f"{', '.join(map(repr, defaults))} will keep the default value. "
            "If the script fed another, say so with `inputs=`, `values=` or `training_values=`"
        )
