"""From a `Network` to a `functional.Model`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import functional
from compat.common.errors import ConversionError, located, warn
from compat.common.limits import enforce
from compat.paddle.config.settings import Settings
from compat.paddle.layers.costs import CrossEntropy
from compat.paddle.layers.evaluators import Evaluator
from compat.paddle.lowering.input_types import infer_types, time_lines
from compat.paddle.lowering.storage import Column, PaddleOrigin, Slot, as_variables, draw
from compat.paddle.parts.graph_draft import Builder, Value
from compat.paddle.parts.losses import SumCost
from compat.paddle.parts.optimizer import Decay, PaddleOptimizer, Rate, Rule
from compat.paddle.parts.sparse import WIDE, RowByRow, SparseDense, SparseInput
from compat.paddle.schema.data_types import DataType
from compat.paddle.schema.network import Network, Parameter, unsupported
from compat.paddle.schema.releases import RELEASES
from functional import Graph, Input, Model, Node, Numerics, Output, Share, Static
from functional.activations import Identity
from functional.core.static import arguments_of
from functional.layers import Dense
from functional.optimizers import Optimizer


@dataclass(frozen=True)
class Result(Static):
    """The nodes that hold the output ``name``'s value, its ids and a search's scores, where it has them."""

    name: str
    sequence: bool
    value: str = ""
    id: str = ""
    prob: str = ""


@dataclass(frozen=True)
class Lowered:
    """A network as a graph.

    Attributes:
        results: One for each of the network's outputs.
        evaluators: Each with the nodes, or data layers, that it reads.
        layers: The output of each layer outside a recurrent group, by Paddle's name.
    """

    graph: Graph
    origin: PaddleOrigin
    results: tuple[Result, ...]
    evaluators: tuple[tuple[Evaluator, tuple[str, ...]], ...] = ()
    layers: Mapping[str, Value] = field(default_factory=dict)

    def model(self, values: Mapping[str, Any], optimizer: Optimizer, seed: int = 0) -> Model:
        """A model with Paddle's ``values``."""
        variables, numerics = as_variables(self.origin.slots, values), Numerics(precision="highest")
        model = functional.init(self.graph, seed, optimizer=optimizer, numerics=numerics, variables=variables)
        procedure = RowByRow() if any(column.pairs for column in self.origin.columns) else model.procedure
        return model.replace(origin=self.origin, procedure=procedure)


def lower(network: Network, *, inference: bool = False) -> Lowered:
    """The graph of ``network``. For ``inference``, a cost is only a layer with a value."""
    if network.refused:
        raise unsupported(network.refused[0])
    enforce("layers", sum(1 for outer in network.layers for _ in outer.walk()), "the number of layers")
    enforce("elements", sum(parameter.size for parameter in network.parameters), "the number of parameters")
    parameters = {parameter.name: parameter for parameter in network.parameters}
    builder = Builder(parameters, RELEASES[network.release], infer_types(network))
    costs = [layer for layer in network.layers if layer.is_cost]
    spent = set() if inference else _descendants(network, {cost.name for cost in costs})
    if spent.intersection(network.output_layer_names):
        builder.reported = frozenset(network.output_layer_names)
        builder.deferred = {name for cost in costs if isinstance(cost, CrossEntropy) for name in cost.sources[:1]}
    builder.lower(network.layers)
    results = tuple(_output(builder, name, name in spent) for name in network.output_layer_names)
    evaluators = tuple(_evaluators(builder, network.evaluators))
    _prune(builder, {name for _, names in evaluators for name in names})
    sparse = _read_as_pairs(builder, {name for _, names in evaluators for name in names})
    nodes, slots = _bind(builder)
    order = dict.fromkeys([*(name for name in network.input_layer_names if name in builder.types), *builder.types])
    read = {name for node in nodes for name in node.inputs}
    read |= {name for output in builder.outputs.values() for name in (output.name, *output.extras)}
    try:
        graph = Graph(
            tuple(_port(builder, name, name in sparse) for name in order if name in read),
            nodes,
            (*builder.outputs.values(),),
        )
    except ValueError as error:
        raise ConversionError(str(error)) from error
    lines = time_lines(network)
    columns = tuple(
        Column(
            name,
            builder.types[name],
            builder.id_limits.get(name),
            lines[name],
            tuple(output for output, labels in builder.labels.items() if labels == name),
            name in sparse,
        )
        for name in order
    )
    ordered = tuple(slots[name] for name in parameters if name in slots)
    return Lowered(graph, PaddleOrigin(network.release, ordered, columns), results, evaluators, builder.values)


def initial_value(network: Network, parameter: Parameter, seed: int) -> Any:
    """What the user's initializer gives for ``parameter``, or else a draw from its declared distribution."""
    given = network.initializers.get(parameter.name)
    return draw(parameter, seed) if given is None else given(parameter.name)


def build_optimizer(settings: Settings, origin: PaddleOrigin, *, clips: bool) -> PaddleOptimizer:
    """The optimiser of ``settings`` with each parameter's own rule. Without ``clips``, thresholds are ignored."""
    optimizer, threshold = settings.optimizer(), float(settings.gradient_clipping_threshold or 0)
    method, lazy = optimizer.method, getattr(settings.learning_method, "sparse", False)
    if method in ("adagrad", "adamax") or (method == "adam" and not RELEASES[origin.release].adam_follows_schedule):
        optimizer = replace(optimizer, learning_rate=Rate(optimizer.learning_rate.initial))
    trained = [slot for slot in origin.slots if not slot.parameter.is_static]
    if not clips and (threshold or any(slot.parameter.gradient_clipping_threshold for slot in trained)):
        warn("gradient_clipping_threshold is ignored, as it was by `paddle train` unless a parameter was sparse")
    rules = []
    for slot in trained:
        p, sparse = slot.parameter, slot.parameter.sparse_update and not lazy
        if sparse and method in ("adam", "adamax", "adadelta"):
            raise ConversionError(f"parameter {p.name!r} has sparse_update, which Paddle's {method} refuses")
        if p.momentum and p.decay_rate_l1:
            raise ConversionError(f"parameter {p.name!r} has both momentum and l1_rate, which Paddle refuses")
        if sparse and (p.decay_rate or p.decay_rate_l1):
            warn(f"parameter {p.name!r} decays at every update; Paddle put off a row's decay until it was next used")
        momentum = 0.0 if method in ("adam", "adamax") else p.momentum
        limit = (p.gradient_clipping_threshold or threshold) * clips
        rules.append(Rule(slot.node, slot.key, p.learning_rate, momentum, limit, sparse))
    default = Rule(momentum=settings.defaults.get("momentum", 0.0), threshold=threshold * clips)
    return replace(optimizer, rules=tuple(rules), default_rule=default)


def _descendants(network: Network, names: set[str]) -> set[str]:
    for layer in network.layers:
        if names.intersection(layer.sources):
            names.add(layer.name)
    return names


def _output(builder: Builder, name: str, spent: bool) -> Result:
    """Make the layer ``name`` an output. If it is ``spent``, it is a cost or is made of costs."""
    with located("outputs"):
        y = builder.value(name)
    if spent and name not in builder.optional:
        node = builder.rows(y)
        builder.outputs.setdefault(node, Output(node, loss=SumCost(coeff=0), predicted=False))
    elif not spent:
        y = y if y.image is None else replace(y, node=builder.rows(y), image=None)
        builder.outputs.setdefault(y.node, Output(y.node, y.pending or Identity()))
        if "prob" in y.fields:
            builder.outputs.setdefault(y.fields["prob"].node, Output(y.fields["prob"].node))
    others = {key: other.node for key, other in y.fields.items() if key in ("value", "prob")}
    return Result(name, y.sequence, **{"id" if y.ids else "value": y.node} | others)


def _evaluators(builder: Builder, evaluators: tuple[Evaluator, ...]) -> list[tuple[Evaluator, tuple[str, ...]]]:
    kept, seen = [], Counter[str]()
    for evaluator in evaluators:
        values = [builder.values.get(name) for name in evaluator.input_layers]
        known = [x for x in values if x is not None]
        if len(known) < len(values) or len({x.sequence for x in known}) > 1:
            warn(f"evaluator {evaluator.name!r} is left out: it reads a step's layer, or both a sequence and a row")
            continue
        ids = [x.ids and (evaluator.reads_ids or "value" not in x.fields) for x in known]
        nodes = tuple(x.node if as_ids else builder.rows(x) for x, as_ids in zip(known, ids, strict=True))
        repeats = seen[evaluator.name]
        seen[evaluator.name] += 1
        kept.append((replace(evaluator, name=f"{evaluator.name}_{repeats}") if repeats else evaluator, nodes))
    return kept


def _prune(builder: Builder, read: set[str]) -> None:
    """Drop the optional nodes that nothing reads, so that labels are not also inputs."""
    read |= {name for output in builder.outputs.values() for name in (output.name, *output.extras)}
    for name, node in reversed(list(builder.nodes.items())):
        if name in builder.optional and name not in read:
            del builder.nodes[name]
        else:
            read.update(node.inputs)


def _bind(builder: Builder) -> tuple[tuple[Node, ...], dict[str, Slot]]:
    """The first node to use a parameter stores it, with its penalty. The others share it."""
    nodes, slots = [], dict[str, Slot]()
    for node in builder.nodes.values():
        shares, fixed, penalties = [], [], []
        for key, use in builder.uses.get(node.name, {}).items():
            p, own = use.parameter, Slot(node.name, key, use)
            slot = slots.setdefault(p.name, own)
            if slot is not own and (slot.use != use or use.statistic):
                raise unsupported(f"sharing {p.name!r} as running statistics, or between layers of different layouts,")
            if slot is not own:
                shares.append(Share(key, slot.node, slot.key))
            elif p.is_static and not use.statistic:
                fixed.append(key)
            elif (p.decay_rate or p.decay_rate_l1) and not use.statistic:
                penalties.append(Decay((key,), p.decay_rate_l1, p.decay_rate))
        nodes.append(replace(node, shares=tuple(shares), fixed=tuple(fixed), penalties=tuple(penalties)))
    return tuple(nodes), slots


def _read_as_pairs(builder: Builder, evaluated: set[str]) -> set[str]:
    """The wide sparse inputs that only matrices read. Those nodes are made to take them as pairs."""
    needed_whole = {*evaluated, *builder.labels.values()}
    needed_whole |= {name for output in builder.outputs.values() for name in (output.name, *output.extras)}
    needed_whole |= {name for node in builder.nodes.values() if type(node.layer) is not Dense for name in node.inputs}
    sparse = (DataType.SparseNonValue, DataType.SparseValue)
    chosen = {name for name, kind in builder.types.items() if kind.type in sparse and kind.dim in WIDE} - needed_whole
    for name, node in builder.nodes.items():
        if chosen.intersection(node.inputs):
            layer = SparseDense(**arguments_of(node.layer), width=builder.types[node.inputs[0]].dim)
            builder.nodes[name] = replace(node, layer=layer)
    return chosen


def _port(builder: Builder, name: str, pairs: bool) -> Input:
    x = builder.values[name]
    time = (None,) if x.sequence else ()
    if pairs:
        return SparseInput(name, (*time, None, 2), width=x.size)
    return Input(name, time if x.ids else (*time, x.size), ids=x.ids)
