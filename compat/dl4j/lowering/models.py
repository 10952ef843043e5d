"""From a configuration to a `functional.Model`."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np

import functional
from compat.common.errors import ConversionError, KnownDifference, located, warn
from compat.dl4j.conf.configuration import LayerVertex, NetworkConfiguration, Step, Topology, read_network
from compat.dl4j.layers.base import Layer
from compat.dl4j.layers.graph_draft import Edge, Form, Wiring
from compat.dl4j.layers.windows import WindowLayer
from compat.dl4j.lowering.optimizer import (
    LayerUpdate,
    NetworkUpdater,
    RatePolicy,
    Treatment,
    updater_state,
    with_updater_state,
)
from compat.dl4j.lowering.parameters import FlatLayout
from compat.dl4j.lowering.procedures import extended, with_procedure
from compat.dl4j.parts.early_updaters import formula_of
from compat.dl4j.parts.slots import Slot
from compat.dl4j.parts.updaters import Nesterovs, Sgd
from compat.dl4j.schema.dialects import parse
from compat.dl4j.schema.enums import DTYPES, BackpropType, ConvolutionMode, LearningRatePolicy
from compat.dl4j.schema.releases import NEWEST, Release, release_named
from functional import Graph, Input, Model, Numerics, Output, Static, layers
from functional.data.labels import listed
from functional.graph.shapes import init_variables
from functional.model.update import overlay


@dataclass(frozen=True)
class Origin(Static):
    """The configuration behind a model, as JSON in the newest dialect."""

    json: str
    release: str

    blue_first: ClassVar[bool] = True
    """How DL4J's loader gave colour images."""

    def __str__(self) -> str:
        assumed = release_named(self.release)
        return f"Converted from DL4J. Assumed release: {assumed.name} ({assumed.pipeline} update pipeline)"

    @property
    def idle_settings(self) -> list[str]:
        """A line for each setting that the configuration holds and that release never applies."""
        conf, release = read_network(parse(self.json))[0], release_named(self.release)
        dropping, padded = [], []
        for step in conf.declared_steps():
            if isinstance(step.vertex, LayerVertex):
                layer = step.vertex.held_layer
                if layer.iDropout is not None and not layer.parts and not layer.drops_input(release):
                    dropping.append(step.name)
                if (
                    isinstance(layer, WindowLayer)
                    and layer.convolutionMode == ConvolutionMode.Same
                    and any(layer.padding)
                ):
                    padded.append(step.name)
        idle = [f"the dropout of {listed(dropping)}"] * bool(dropping)
        idle += [f"the padding of {listed(padded)}, since the mode is Same"] * bool(padded)
        if conf.backpropType != BackpropType.TruncatedBPTT and {conf.tbpttFwdLength, conf.tbpttBackLength} != {20}:
            idle.append("the lengths of truncated BPTT, since backpropType is Standard")
        return [f"No effect, as in DL4J {release.name}: {setting}" for setting in idle]


def to_model(
    conf: NetworkConfiguration,
    *,
    weights: Any = None,
    stored_by: Release | None = None,
    layout: str | None = None,
    bug_compatible: bool = False,
    seed: int | None = None,
) -> Model:
    """The model that a built configuration describes.

    Args:
        conf: A ``MultiLayerConfiguration`` or a ``ComputationGraphConfiguration``.
        weights: DL4J's flat parameter vector ``[1, n]``. Without it the parameters are drawn afresh.
        stored_by: The release in whose layout ``weights`` is, if that is not the configuration's.
        layout: ``"channels_last"`` for a model that takes and returns arrays with their features last.
        bug_compatible: Replay DL4J's defective gradient in truncated BPTT.
        seed: In place of the configuration's.
    """
    if not isinstance(conf, NetworkConfiguration):
        raise TypeError(f"expected a network's configuration, not {type(conf).__name__}; did you call build()?")
    conf = conf.clone()
    conf.settle(conf.release)  # it may have been edited since it was built
    flat = FlatLayout(conf, stored_by or conf.release)
    graph = to_graph(conf, layout=layout, bug_compatible=bug_compatible)
    numerics = Numerics(DTYPES[conf.dataType], precision="highest")
    seed = (conf.optimization.seed or 0) if seed is None else seed
    variables = None if weights is None else _stored_variables(conf, graph, flat, weights)
    try:
        model = functional.init(graph, seed, optimizer=to_optimizer(conf), numerics=numerics, variables=variables)
    except ValueError as error:
        raise ConversionError(str(error)) from error
    model = _at_counts(model, conf.iterationCount, conf.epochCount)
    return with_procedure(model, conf).replace(origin=Origin(conf.toJson(), conf.release.name))


def to_graph(conf: NetworkConfiguration, *, layout: str | None = None, bug_compatible: bool = False) -> Graph:
    """The structure alone. Each layer and vertex has a node of its own name; helpers are named ``layer/job``."""
    if layout not in (None, "channels_first", "channels_last"):
        raise ValueError(f"layout must be 'channels_last', or None for DL4J's own; got {layout!r}")
    topology, wiring = conf.topology(), wire(conf, bug_compatible=bug_compatible)
    ports = [_input(conf, topology, name) for name in topology.inputs]
    outputs = [
        wiring.outputs.get(name) or Output(wiring.edges[name].name, channels_first=wiring.edges[name].channels_first)
        for name in topology.outputs
    ]
    if layout == "channels_last":
        ports, outputs = list(map(_channels_last, ports)), [replace(port, channels_first=False) for port in outputs]
    try:
        return Graph(tuple(ports), tuple(wiring.nodes), tuple(outputs))
    except ValueError as error:
        raise ConversionError(str(error)) from error


def wire(conf: NetworkConfiguration, *, bug_compatible: bool = False) -> Wiring:
    """The nodes, with the edge that stands for each of DL4J's layers and vertices."""
    topology, release = conf.topology(), conf.release
    truncated = conf.backpropType == BackpropType.TruncatedBPTT and release.recomputes_truncated_state
    if truncated and not bug_compatible:
        message = (
            "from 1.0.0-beta on, DL4J's truncated BPTT forgets the carried state in its backward pass. Training here "
            "uses the true gradient; bug_compatible=True replays DL4J's"
        )
        warn(KnownDifference(message))
    wiring = Wiring(release, conf.optimization.miniBatch, recomputes_state=truncated and bug_compatible)
    _warn_of_defects(topology, release)
    for name in topology.inputs:
        port = _input(conf, topology, name)
        wiring.edges[name] = Edge(name, None if port.shape is None else len(port.shape) + 1, port.channels_first)
    read = {name for step in topology.steps for name in step.inputs}
    for step in topology.steps:
        with located(step.place):
            wiring.edges[step.name] = edge = _lower_step(wiring, step)
        if step.name in wiring.outputs and step.name in read:  # what follows an output layer reads it activated
            activation = layers.Activate(wiring.outputs[step.name].activation)
            wiring.edges[step.name] = wiring.add(f"{step.name}/activation", activation, edge)
    return wiring


def to_optimizer(conf: NetworkConfiguration) -> NetworkUpdater:
    """The updaters, the gradient normalisation and the update pipeline."""
    release, settings = conf.release, conf.optimization
    held = [(step.name, step.vertex.held_layer) for step in conf.topology().steps]
    updates = tuple(_layer_update(name, layer, conf) for name, layer in held if layer and layer.slots(NEWEST))
    first = next((each.updater for update in updates for each in update.treatments if not each.statistic), None)
    normalised = [update for update in updates if update.normalization != "None"]
    caught = any(each.statistic for update in normalised for each in update.treatments)
    updater = NetworkUpdater(
        updates,
        first or Sgd().snapshot(),
        release.pipeline,
        settings.miniBatch,
        _rate_policy(conf),
        moves_statistics=caught and release.statistics_in_gradient,
    )
    return extended(updater, conf)


def _warn_of_defects(topology: Topology, release: Release) -> None:
    places: dict[str, list[str]] = {}
    for step in topology.steps:
        for defect in step.vertex.held_layer.defects(release) if step.vertex.held_layer else ():
            places.setdefault(defect, []).append(step.name)
    for defect, names in places.items():
        warn(KnownDifference(f"{names}: DL4J {defect}. Predictions are the same, but training is corrected", names))


def _lower_step(wiring: Wiring, step: Step) -> Edge:
    try:
        return step.vertex.lower(wiring, step.name, *(wiring.edges[name] for name in step.inputs))
    except (ValueError, ZeroDivisionError) as error:
        raise error if isinstance(error, ConversionError) else ConversionError(str(error)) from None


def _layer_update(name: str, layer: Layer, conf: NetworkConfiguration) -> LayerUpdate:
    release = conf.release

    def treatment(slot: Slot) -> Treatment:
        updater, is_statistic = layer.updater_for(slot), slot.role == "statistic"
        is_steady = not (conf.optimization.learningRatePolicy or getattr(updater, "learningRateSchedule", None))
        if release.forgets_bias_rate and slot.role == "bias" and is_steady and not isinstance(updater, Nesterovs):
            updater = layer.updater_for(replace(slot, role="weight"))
        return Treatment(slot.names, updater.snapshot(), slot.pretrain_only, is_statistic, formula_of(updater, release))

    slots = layer.slots(NEWEST)
    settings = layer.governor(slots[0])
    threshold = 1.0 if settings.gradientNormalizationThreshold is None else settings.gradientNormalizationThreshold
    normalization = settings.gradientNormalization if layer.is_normalised(release) else None
    return LayerUpdate(name, tuple(map(treatment, slots)), str(normalization or "None"), threshold)


def _rate_policy(conf: NetworkConfiguration) -> RatePolicy | None:
    settings = conf.optimization
    kind, numbers = (
        settings.learningRatePolicy,
        (settings.lrPolicyDecayRate, settings.lrPolicyPower, settings.lrPolicySteps),
    )
    if kind == LearningRatePolicy.Score:
        warn("LearningRatePolicy.Score is ignored: it acts only when DL4J's score repeats to within 1e-4 on one batch")
    if kind in (None, LearningRatePolicy.Score):
        return None
    needs = {"Poly": (1,), "Inverse": (0, 1), "Exponential": (0,)}.get(str(kind), (0, 2))
    if missing := [("lrPolicyDecayRate", "lrPolicyPower", "lrPolicySteps")[i] for i in needs if numbers[i] is None]:
        raise ConversionError(f"LearningRatePolicy.{kind} needs {' and '.join(missing)}")
    return RatePolicy(str(kind), numbers[0] or 0.0, numbers[1] or 0.0, numbers[2] or 1.0, settings.numIterations or 1)


def _input(conf: NetworkConfiguration, topology: Topology, name: str) -> Input:
    """A saved configuration has no input shape, so it is taken from the nearest step that expects one."""
    reached, forms = {name}, []
    for step in topology.steps:
        if reached.intersection(step.inputs):
            with located(step.place):
                form = step.vertex.accepts()
            if form is None:
                reached.add(step.name)
            else:
                is_direct = name in step.inputs and len(step.inputs) == 1
                forms.append(form if is_direct else Form(form.rank, form.channels_first))
    form = max(forms, key=lambda form: (form.rank is not None, form.features is not None or form.ids), default=Form())
    port = form.port(name)
    declared = dict(zip(topology.inputs, conf.inputTypes or (), strict=False)).get(name)
    if declared is None or declared.kind not in ("CNN", "CNN3D") or form.rank not in (None, len(declared.shape) + 1):
        return port
    flattens = any(isinstance(step.vertex, LayerVertex) and step.vertex.preProcessor for step in topology.steps)
    sizes = declared.sizes if flattens else (*(None for _ in declared.sizes[1:]), declared.features)
    return Input(name, replace(declared, sizes=sizes).shape, channels_first=declared.channels_first)


def _channels_last(port: Input) -> Input:
    def moved(shape: Any) -> Any:
        return (*shape[1:], *shape[:1]) if port.channels_first else shape

    # Rows stay in DL4J's order of values, so an image cannot stand in for one by a reshape.
    others = tuple(moved(shape) for shape in port.other_shapes if len(shape) < 3 or shape[0] == 1)
    return replace(port, shape=port.shape and moved(port.shape), channels_first=False, other_shapes=others)


def _stored_variables(conf: NetworkConfiguration, graph: Graph, flat: FlatLayout, weights: object) -> tuple[Any, Any]:
    stored = flat.unflatten(weights)
    table = (f"{node}/{name}" for tree in stored for node in tree for name, x in tree[node].items() if not _finite(x))
    if broken := list(table):
        warn(f"the saved parameters hold NaN or infinity, in {', '.join(broken)}")
    if flat.size == FlatLayout(conf).size:
        return stored
    warn(f"DL4J {flat.release.name} did not save running statistics or visible biases, so those start afresh")
    fresh = init_variables(graph, jnp.zeros(2, "uint32"))
    return overlay(fresh[0], stored[0]), overlay(fresh[1], stored[1])


def _finite(array: Any) -> bool:
    return bool(np.isfinite(array).all())


def _at_counts(model: Model, step: int, epoch: int) -> Model:
    if not (0 <= step < 2**31 and 0 <= epoch < 2**31):
        raise ConversionError(f"iterationCount {step} or epochCount {epoch} is out of range")
    model = model.replace(step=jnp.asarray(np.int32(step)), epoch=jnp.asarray(np.int32(epoch)))
    assert isinstance(model.optimizer, NetworkUpdater)
    if model.optimizer.policy is None or not step:
        return model
    with model.numerics.scope():
        state = updater_state(model.opt_state)
        factor = model.optimizer.policy.factor(np.arange(step)).prod().astype(state.rate_factor.dtype)
    return model.replace(opt_state=with_updater_state(model.opt_state, state._replace(rate_factor=factor)))
