"""Guesses which nodes are a graph's predictions. TensorFlow does not record it: a script fetches what it likes."""

from collections import defaultdict
from collections.abc import Collection

from compat.tensorflow.dataflow import PLACEHOLDERS, VARIABLES, Dataflow
from compat.tensorflow.operations import SHAPE_READERS

_ACTIVATIONS = frozenset({"Softmax", "Sigmoid", "Tanh", "Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Exp"})
_FINISHES = _ACTIVATIONS | {"Identity", "Reshape", "Squeeze", "Transpose", "Add", "AddV2", "Sub", "Mul", "RealDiv"}


def prediction_behind(flow: Dataflow, loss: str) -> str:
    """The last layer before the loss meets the labels, with the activation or rescaling that follows it."""
    order = flow.ancestors([loss])
    data: dict[str, frozenset[str]] = defaultdict(frozenset)  # a cycle is refused later, with its node's name
    variables: dict[str, frozenset[str]] = defaultdict(frozenset)
    for name in order:
        step = flow[name]
        sources = () if step.op in SHAPE_READERS else step.inputs
        is_data = step.op in PLACEHOLDERS and step.get("shape") != ()
        data[name] = frozenset([name] if is_data else ()).union(*(data[source] for source in sources))
        variables[name] = frozenset([name] if step.op in VARIABLES else ()).union(*map(variables.__getitem__, sources))
    fed = flow.descendants(flow.having(PLACEHOLDERS))
    layers = [name for name in order if name in fed and variables[name]]
    unlabelled = [name for name in layers if data[name] and data[name] < data[loss]]
    best = max(unlabelled or layers, key=lambda name: len(variables[name]), default=loss)
    return _finished(flow, best, set(order), fed)


def _finished(flow: Dataflow, name: str, scored: set[str], fed: set[str]) -> str:
    """``name``, or the last of the steps after it that shape it but are not yet part of the loss."""

    def followers(name: str) -> list[str]:
        return [reader for reader in flow.readers[name] if reader in scored and flow[reader].op not in SHAPE_READERS]

    entropies = (flow[name] for name in scored if "CrossEntropy" in flow[name].op)
    loss_scopes = tuple(step.name.removesuffix(f"/{step.op}") + "/" for step in entropies)
    while len(after := followers(name)) == 1:
        step = flow[after[0]]
        meets_data = step.op != "Reshape" and any(source in fed for source in step.inputs if source != name)
        guards_log = step.op not in _ACTIVATIONS and any(flow[name].op == "Log" for name in followers(step.name))
        if step.op not in _FINISHES or meets_data or guards_log or step.name.startswith(loss_scopes):
            break
        name = step.name
    return name


def ends(flow: Dataflow, forward: Collection[str]) -> list[str]:
    """The steps among ``forward`` that depend on a placeholder and that no other of them reads."""
    fed = flow.descendants(flow.having(PLACEHOLDERS))
    unread = (name for name in forward if not any(reader in forward for reader in flow.readers[name]))
    return [name for name in unread if name in fed and flow[name].op not in PLACEHOLDERS]
