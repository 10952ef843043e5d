"""Runs the same examples through a model and through real DL4J."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import functional
from compat.common.errors import KnownDifference
from compat.dl4j.conf.configuration import LayerVertex, MultiLayerConfiguration
from compat.dl4j.data.normalizer_files import StoredNormalizer
from compat.dl4j.files.loading import configuration_of
from compat.dl4j.lowering.models import wire
from compat.dl4j.lowering.parameters import FlatLayout
from compat.dl4j.schema.releases import release_named
from compat.formats import load
from compat.verification.comparing import Arrays, Values, compare, count_changed_classes
from compat.verification.drawing import Shape, draw_labels, label_masks
from compat.verification.judging import Entries, Reply, ask, numbered
from compat.verification.jvm import Java, Pipeline
from compat.verification.originals import Original
from compat.verification.report import Check, Verification
from functional import Batch, Model, Output
from functional.data.batch import split_batch
from functional.model.scaling import scalings_of, without_scaling

_AT_A_TIME, _SAMPLE = 32, 8
"""The examples in one forward pass, and those whose activations and update are compared."""
_RANDOM_IN_INFERENCE = re.compile(r'BinomialSamplingPreProcessor|"hiddenUnit": "GAUSSIAN"')


def flattened_images(model: Model) -> dict[str, Shape]:
    """The channels-last size of the images that each preprocessor expects, by the name of its node."""
    vertices = {step.name: step.vertex for step in configuration_of(model).topology().steps}
    held = {
        f"{name}/input" if isinstance(vertex, LayerVertex) else name: getattr(vertex, "preProcessor", None)
        for name, vertex in vertices.items()
    }
    sizes = {name: getattr(each, "sizes", (0,)) for name, each in held.items() if name in model.graph}
    return {name: shape for name, shape in sizes.items() if min(shape) > 0}


@dataclass(frozen=True)
class Trial:
    """A converted ``model`` and its ``original``, on one checked ``batch`` of unscaled features.

    Attributes:
        options: Those of `compat.load` that bear on the network's arithmetic.
        known: What its conversion said of differences.
        pipeline: How DL4J makes the features itself, if it can.
    """

    model: Model
    original: Original
    java: Java
    options: Mapping[str, Any]
    known: Sequence[KnownDifference]
    batch: Batch = Batch({})
    pipeline: Pipeline | None = None

    def run(self, result: Verification) -> Verification:
        """``result``, with what the comparison shows."""
        network, features = without_scaling(self.model).replace(attachments=()), self._features()
        ports = network.graph.outputs
        names = [port.name for port in ports]
        sample = next(split_batch(self.batch._replace(inputs=features), _SAMPLE))

        def outputs(model: Model) -> Arrays:
            arrays = model.predict(features, mask=self.batch.input_mask, outputs=names, batch_size=_AT_A_TIME)
            return dict(zip(names, arrays, strict=True))

        ours = outputs(network)
        sample = _labelled(network, sample, {name: y[:_SAMPLE] for name, y in ours.items()})
        quiet = self.original.without_noise()
        request = {**self._request(features, sample), **({} if quiet == self.original else {"training.zip": quiet.zip})}
        reply = ask(self.java, request, network.numerics.dtype)
        for stage, deed in (("restore", "open the model"), ("prepare", "prepare the data"), ("output", "run it")):
            if stage in reply.failures:
                return replace(result, obstacle=f"DL4J {self.java.version} could not {deed}: {reply.failures[stage]}")

        checks = self._compare_features(features, reply)
        checks += _compare_layers(network, sample, reply)
        checks += compare("output", network, outputs, theirs := reply.numbered("output", names))
        checks = [_explained(check, network, self.known) for check in checks]
        notes = ["the update is compared with dropout and weight noise off on both sides"] * (quiet != self.original)
        notes += ["DL4J was given the features as they are scaled here, since its zip lacks that"] * self._scales_alone
        result = replace(result, changed_classes=count_changed_classes(ports, ours, theirs))
        if _RANDOM_IN_INFERENCE.search(configuration_of(network).toJson()):
            checks = [replace(check, verdict="documented") if check.verdict == "differs" else check for check in checks]
            return replace(result, checks=tuple(checks), obstacle="the model draws random numbers even in inference")
        checks += self._compare_update(quiet, sample, reply)
        return replace(result, checks=tuple(checks), notes=(*result.notes, *notes))

    def _features(self) -> dict[str, Values]:
        """The inputs as the first layer gets them, in DL4J's layout."""
        with self.model.numerics.scope():
            inputs, masks = self.batch.inputs, self.batch.input_mask
            ports = self.model.graph.inputs
            return {p.name: np.asarray(p.write(p.read(inputs[p.name], masks.get(p.name)).value)) for p in ports}

    @property
    def _normalises(self) -> bool:
        """Whether the model's scaling is that of a normaliser in the zip, which DL4J can apply too."""
        is_stored = "normalizer.bin" in self.original.entries and self.model.attachment(StoredNormalizer) is not None
        return is_stored and any(scalings_of(self.model.graph))

    @property
    def _scales_alone(self) -> bool:
        """Whether DL4J's network must be given our scaled features, since it has no such scaling."""
        return bool(scalings_of(self.model.graph)[0]) and not self._normalises

    def _request(self, features: Arrays, sample: Batch) -> Entries:
        graph = self.model.graph
        inputs, outputs = [port.name for port in graph.inputs], [port.name for port in graph.outputs]
        labels = {port.name: _as_dl4j(port, sample.labels[port.name]) for port in graph.outputs if sample.labels}
        files = {"model.zip": self.original.zip, "activations": b"", "sample": b"%d" % _SAMPLE}
        files |= {"normalize": b""} if self._normalises else {"scaled": b""} if self._scales_alone else {}
        files |= {**self.pipeline.files, "pipeline": self.pipeline.program.encode()} if self.pipeline else {}
        return {
            **files,
            **numbered("input", inputs, features if self._scales_alone else self.batch.inputs),
            **numbered("input_mask", inputs, self.batch.input_mask),
            **numbered("label", outputs, labels),
            **numbered("label_mask", outputs, sample.label_mask),
        }

    def _compare_features(self, features: Arrays, reply: Reply) -> list[Check]:
        if not (self.pipeline or self._normalises):
            return []
        ours = dict(self.batch.inputs if self._scales_alone else features)
        theirs, masks = reply.numbered("prepared", [*ours]), reply.numbered("prepared_mask", [*ours])
        for name in masks.keys() | self.batch.input_mask.keys():  # no mask is as good as one of ones
            either = masks.get(name, self.batch.input_mask.get(name))
            for arrays, own in ((ours, self.batch.input_mask), (theirs, masks)):
                arrays[f"{name} (mask)"] = own.get(name, np.ones_like(either))
        return compare("features", self.model, lambda _: ours, theirs)

    def _compare_update(self, quiet: Original, sample: Batch, reply: Reply) -> list[Check]:
        if not sample.labels or "fit" in reply.failures:
            reason = f"DL4J fails: {reply.failures['fit']}" if sample.labels else "an output has no loss"
            return [Check("update", "", "not compared", note=reason)]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = load(quiet.zip, **self.options)
            try:
                checks = _compare_steps(model, sample, reply, self.java.version)
            except ValueError as error:
                return [Check("update", "", "not compared", note=str(error))]
        known = [each.message for each in caught if isinstance(each.message, KnownDifference)]
        trained_as = configuration_of(model).release.name.partition("-legacy")[0]
        if trained_as != release_named(self.java.version).name:
            known.append(KnownDifference(f"it came from DL4J {trained_as}, and trains here as it did there"))
        return [_excused(check, model, known) for check in checks]


def _labelled(network: Model, sample: Batch, outputs: Arrays) -> Batch:
    ports, random = network.graph.outputs, np.random.default_rng(0)
    if not all(port.takes_labels for port in ports):
        return sample._replace(labels={}, label_mask={})
    labels = {port.name: draw_labels(port, outputs[port.name], random) for port in ports}
    return sample._replace(labels=labels, label_mask=label_masks(ports, outputs, sample.input_mask))


def _as_dl4j(port: Output, labels: Values) -> Values:
    is_sparse = "LossSparseMCXENT" in repr(port.loss)
    return labels.argmax(1 if port.channels_first else -1, keepdims=True) if is_sparse else labels


def _compare_layers(network: Model, sample: Batch, reply: Reply) -> list[Check]:
    if "activations" in reply.failures:
        return [Check("layer", "", "not compared", note=f"DL4J fails: {reply.failures['activations']}")]
    conf = configuration_of(network)
    topology, is_list = conf.topology(), isinstance(conf, MultiLayerConfiguration)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # loading has given them
        edges = wire(conf).edges
    keys = {step.name: f"activation_{index if is_list else step.name}" for index, step in enumerate(topology.steps)}
    theirs = {name: reply.arrays[key] for name, key in keys.items() if key in reply.arrays}
    hidden = [name for name in theirs if name not in topology.outputs]
    ports = {edges[name].name: Output(edges[name].name, channels_first=edges[name].channels_first) for name in hidden}

    def activations(model: Model) -> Arrays:
        model = model.replace(graph=replace(model.graph, outputs=tuple(ports.values())))
        arrays = dict(zip(ports, model.predict(sample.inputs, mask=sample.input_mask, outputs=[*ports]), strict=True))
        return {name: arrays[edges[name].name] for name in hidden}

    # An activation layer works in place, so DL4J's array for the layer before it may hold its result instead.
    ours, overwritten = activations(network) if hidden else {}, {}
    for step in (step for step in topology.steps if step.name in theirs):
        for source in (name for name in step.inputs if name in ours):
            if np.array_equal(theirs[source], theirs[step.name]) and not np.array_equal(
                ours[source], ours.get(step.name, ())
            ):
                overwritten[step.name] = source
    kept = {name: theirs[name] for name in hidden if name not in overwritten.values()}
    checks = compare("layer", network, activations, kept) if kept else []
    return [
        replace(check, note=f"this covers {overwritten[check.name]!r} too, whose activations DL4J overwrites")
        if check.verdict == "differs" and check.name in overwritten
        else check
        for check in checks
    ]


def _compare_steps(model: Model, sample: Batch, reply: Reply, version: str) -> list[Check]:
    layout = FlatLayout(configuration_of(model), release_named(version))

    def by_layer(*trees: Mapping[str, Mapping[str, ArrayLike]]) -> dict[str, Values]:
        table = layout.table(*trees)
        layers = {node: [table[key].ravel() for key in table if key[0] == node] for node, _ in table}
        return {node: np.concatenate(arrays, dtype="float64") for node, arrays in layers.items()}

    def step(model: Model) -> Arrays:
        trained = functional.train_step(model, sample)[0]
        return {node: after - before[node] for node, after in by_layer(trained.params, trained.statistics).items()}

    before = by_layer(model.params, model.statistics)
    start, end = (by_layer(*layout.unflatten(reply.arrays[name])) for name in ("parameters", "resumed_parameters"))
    theirs, spacing = {node: end[node] - start[node] for node in end}, float(np.spacing(model.dtype.type(1)))
    # A step that is small beside the parameters has lost digits by being added to them.
    floors = {n: spacing * float(np.linalg.norm(start[n]) / (np.linalg.norm(theirs[n]) or np.inf)) for n in theirs}
    checks = compare("update", model, step, theirs, floors)
    if any(check.verdict == "differs" for check in checks):
        first, second = step(model), step(model.replace(key=model.key + 1))
        if not all(np.array_equal(first[node], second[node], equal_nan=True) for node in first):
            return [Check("update", "", "not compared", note="it draws random numbers")]
    return checks


def _explained(check: Check, model: Model, known: Sequence[KnownDifference]) -> Check:
    """A difference in predictions is named, but is a difference all the same."""
    for difference in known if check.verdict == "differs" else ():
        if difference.in_outputs and model.graph.ancestors([check.name]) & set(difference.layers):
            return replace(check, note=f"a documented difference. {difference}")
    return check


def _excused(check: Check, model: Model, known: Sequence[KnownDifference]) -> Check:
    """A layer's gradient reaches only the layers before it, so a difference in it can excuse only theirs."""
    for difference in (each for each in known if check.verdict == "differs" and not each.in_outputs):
        if not difference.layers or check.name in model.graph.ancestors(difference.layers):
            return replace(check, verdict="documented", note=str(difference))
    return check
