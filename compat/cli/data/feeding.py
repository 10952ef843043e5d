"""Says the options about data in the terms of the model's own preparation, which does the work."""

from dataclasses import replace

import numpy as np

from compat.cli.data.sources import read_parts
from compat.cli.options import DataOptions, Scale, class_names, input_shapes
from compat.cli.output import note
from compat.common.errors import warn
from compat.dl4j.data.normalizer_files import NormalizerSerializer, StoredNormalizer
from functional import Batch, Examples, Model
from functional.data.preparation import preparation_of
from functional.data.scaling import PIXELS, learn_scalings
from functional.graph.structure import port_of
from functional.model.preparing import labelled
from functional.model.scaling import held_scalings, normalized, scalings_of, without_scaling

_LEARNT = (Scale.STANDARD, Scale.MIN_MAX)


def configured(model: Model, options: DataOptions, *, training: bool = False) -> Model:
    """``model`` with the classes, the shape and the scaling that the options give it, or that it holds."""
    if options.normalizer and options.scale:
        raise ValueError("give either --scale or --normalizer")
    if options.scale in _LEARNT and not training:
        raise ValueError(
            f"--scale {options.scale} is learnt by `dl4jax train`; for a model from DL4J, give its --normalizer"
        )
    if options.input_shape:
        shape = input_shapes(options.input_shape, model).get(model.graph.inputs[0].name)
        model = model.attach(replace(preparation_of(model), input_shape=shape))
    if options.normalizer or options.scale:
        model = without_scaling(model.attach(replace(preparation_of(model), white=None)))
    if options.normalizer:
        model = model.attach(NormalizerSerializer().restore(options.normalizer).stored)
    if (stored := model.attachment(StoredNormalizer)) and held_scalings(model):
        note(f"Applying the model's {stored.kind}; --scale none leaves it out.")
    model = normalized(model)
    if options.scale == Scale.PIXELS:
        model = model.with_scaling({port.name: PIXELS for port in model.graph.inputs if not port.ids})
    return model.with_classes(names) if (names := class_names(options.classes)) else model


def for_training(
    model: Model, data: str, options: DataOptions, test_data: str | None, holdout: float | None, *, scale_labels: bool
) -> tuple[Model, Examples, Examples | None]:
    """The model, the examples to train on, and any to test on. Classes and scaling are learnt from the former alone."""
    if test_data and holdout:
        raise ValueError("give either --test-data or --holdout")
    model = configured(model, options, training=True)
    if scale_labels and options.scale not in _LEARNT:
        raise ValueError("--scale-labels needs --scale standard or min-max")
    first, *others = read_parts(model, data, options)
    model, train = labelled(model, Batch(first()), learn=True)
    others = read_parts(model, test_data or data, options) if test_data or others else []
    test = labelled(model, Batch(others[-1]()))[1] if others else None
    if holdout is not None and not test_data:
        train, test = _hold_out(train, holdout)
    if options.scale in (*_LEARNT, Scale.PIXELS):
        model = model.with_scaling(*learn_scalings(model, train, str(options.scale), labels=scale_labels))
    elif options.scale is None and _has_large_features(model, train):
        warn("some features are beyond ±100 and are used as they are; --scale standard often trains better")
    return model, train, test


def for_testing(model: Model, data: str, options: DataOptions) -> tuple[Model, Examples]:
    """The model, and the examples to measure on: the test part, where there are parts."""
    model = configured(model, options)
    return labelled(model, Batch(read_parts(model, data, options)[-1]()))


def for_predicting(model: Model, data: str, options: DataOptions, wanted: list[str]) -> tuple[Model, Examples]:
    """The model, and the inputs for the nodes ``wanted``."""
    for name in wanted:
        port_of(model.graph, name)
    model = configured(model, options)
    return model, read_parts(model, data, options, wanted)[-1]()


def _has_large_features(model: Model, examples: Examples) -> bool:
    graph = model.graph
    if examples.streamed or any(scalings_of(graph)) or any(node.layer.id_limit() for node in graph.nodes):
        return False
    inputs = examples.batch(1000).inputs
    return any(np.abs(array).max() > 100 for array in inputs.values())


def _hold_out(examples: Examples, share: float) -> tuple[Examples, Examples | None]:
    """The same examples every time, so that a resumed run never trains on them."""
    kept = np.random.default_rng(0).permutation(examples.count) < round(share * examples.count)
    if share and kept.sum() in (0, examples.count):
        raise ValueError(f"--holdout {share} of {examples.count} examples leaves none on one side")
    return examples.subset(np.flatnonzero(~kept)), examples.subset(np.flatnonzero(kept)) if share else None
