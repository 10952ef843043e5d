"""Compares a converted model with what real DL4J recorded, stage by stage."""

import io
import warnings
from dataclasses import replace

import jax
import numpy as np

import compat
import functional
from compat.common.nd4j_arrays import read_array
from compat.dl4j.files.loading import configuration_of
from compat.dl4j.lowering.parameters import FlatLayout
from compat.dl4j.schema.releases import release_named
from functional.data.batch import read_batch
from functional.model.objective import data_loss
from functional.model.step import check_batch
from functional.model.update import score
from tests.oracle.defects import emptied_examples, left_out, with_defects
from tests.oracle.recordings import unzipped

OUTPUT_TOLERANCE, TRAINING_TOLERANCE = 1e-5, 1e-4
FITS = 5
_AMBIGUOUS = {"beta7": "beta7", "M1.1": "M1.1"}  # every other release must be recognised from its files


def load(case, name="model.zip", **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", compat.ConversionWarning)
        return compat.load(case.files[name], bug_compatible=True, version=_AMBIGUOUS.get(case.release), **options)


def batch_of(case):
    return functional.Batch(case.arrays("input"), case.arrays("label"), case.masks("input"), case.masks("label"))


def assert_close(actual, expected, tolerance, what):
    """Within ``tolerance`` absolutely, or relatively where a value is above 1."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"{what}: shape {actual.shape}, but DL4J's is {expected.shape}"
    error = np.abs(actual - expected) / np.maximum(np.abs(expected), 1)
    assert np.all(error <= tolerance), f"{what}: off by {np.max(error):.2g}"


def assert_same_arrays(layout, actual, expected, what):
    """Two flat parameter vectors, compared array by array so that a failure names the array."""
    ours, theirs = (layout.table(*layout.unflatten(flat)) for flat in (actual, expected))
    errors = {key: np.max(np.abs(ours[key] - x) / np.maximum(np.abs(x), 1), initial=0) for key, x in theirs.items()}
    wrong = {"/".join(key): f"{error:.2g}" for key, error in errors.items() if not error <= TRAINING_TOLERANCE}
    assert not wrong, f"{what}: {wrong}"


def layout_of(case, model):
    return FlatLayout(configuration_of(model), release_named(case.release))


def stored(case, archive, entry):
    files = unzipped(case.files[archive])
    return read_array(io.BytesIO(files[entry])).ravel() if files.get(entry) else np.zeros(0, "float32")


def judge_outputs(case, model, examples=...):
    outputs = model.predict(case.arrays("input"), mask=case.masks("input"))
    outputs = outputs if isinstance(outputs, tuple) else (outputs,)
    for port, ours, theirs in zip(model.graph.outputs, outputs, case.arrays("output"), strict=True):
        assert_close(ours[examples], theirs[examples], OUTPUT_TOLERANCE, f"output {port.name}")


def judge_score(case, model):
    assert_close(functional.loss(model, batch_of(case), training=False), case["score"][0], TRAINING_TOLERANCE, "score")


def judge_gradient(case, model):
    """DL4J's gradient is a sum over examples, without penalties, and holds the statistics' moves too."""

    @jax.jit
    def gradient(model, batch):
        feed = read_batch(model.graph, batch)

        def objective(params):
            result = score(model.replace(params=params), feed, training=True)[2]
            return data_loss(model.graph, result.signals, feed.labels), result.statistics

        grads, statistics = jax.grad(objective, has_aux=True)(model.params)
        count = len(case["label_0"]) if model.optimizer.mini_batch else 1
        moves = jax.tree.map(lambda old, new: old - new, model.statistics, statistics)
        return {
            name: jax.tree.map(lambda g: g * count, grads[name]) for name in grads if not model.graph[name].frozen
        }, moves

    with model.numerics.scope():
        grads, moves = gradient(model, check_batch(model, batch_of(case)))
    layout = layout_of(case, model)
    flat = layout.flatten(grads, moves if layout.release.statistics_in_gradient else {})
    assert_same_arrays(layout, flat, case["gradient"].ravel(), "gradient")


def judge_training(case, model):
    fits = [batch_of(case)] * (1 if case.facts.get("fit_is_epoch") else FITS)
    trained, history = functional.fit(model, fits, epochs=FITS // len(fits), progress=False)
    if not case.facts.get("fit_is_epoch"):
        trained = trained.replace(epoch=model.epoch)
    judge_trained(case, trained, history.loss)
    state = layout_of(case, model).flatten_state(trained)
    assert_close(state, stored(case, "trained.zip", "updaterState.bin"), TRAINING_TOLERANCE, "state")


def judge_trained(case, trained, scores):
    layout = layout_of(case, trained)
    flat = layout.flatten(trained.params, trained.statistics)
    assert_same_arrays(layout, flat, stored(case, "trained.zip", "coefficients.bin"), "parameters")
    if "scores" not in left_out(case):
        assert_close(scores, case["scores"], TRAINING_TOLERANCE, "scores")


def judge_resumption(case, model):
    resumed = functional.fit(with_defects(case, load(case, "trained.zip")), [batch_of(case)], progress=False)[0]
    judge_resumed(case, resumed)


def judge_resumed(case, resumed):
    layout = layout_of(case, resumed)
    flat = layout.flatten(resumed.params, resumed.statistics)
    assert_same_arrays(layout, flat, case["resumed_parameters"].ravel(), "resumed")


STAGES = {
    "output_0": judge_outputs,
    "score": judge_score,
    "gradient": judge_gradient,
    "trained.zip": judge_training,
    "resumed_parameters": judge_resumption,
}
"""Each stage, by the entry that a recording has if DL4J could run it."""


def judge(case, stages=tuple(STAGES)):
    """Assert that the converted model does what DL4J did, in each of ``stages`` that was recorded."""
    model = load(case)
    for stage in stages:
        if stage in case and stage not in left_out(case):
            STAGES[stage](case, model if stage in ("output_0", "score") else with_defects(case, model))


def judge_briefly(case, *, tuned=True):
    """The outputs, the fits and the resumption, with one compilation for all. Returns the stages that were compared."""
    model = load(case)
    model = model.replace(numerics=replace(model.numerics, tuned=tuned))
    if (emptied := emptied_examples(case, model)).any():
        judge_outputs(case, model, ~emptied)
        return ["outputs", "undefined in part"]
    if "trained.zip" not in case or not np.isfinite(case["scores"]).all():
        judge_outputs(case, model)
        return ["outputs"]
    batch, names = batch_of(case), [port.name for port in model.graph.outputs]

    @jax.jit
    def compiled(model):
        return model.predict(batch.inputs, mask=batch.input_mask, outputs=names), *functional.train_step(model, batch)

    def step(model):
        with model.numerics.scope():
            return jax.tree.map(np.asarray, compiled(model))

    model, results = with_defects(case, model), []
    for _ in range(FITS):
        outputs, model, loss = step(model)
        results.append((outputs, loss))
    for name, ours, theirs in zip(names, results[0][0], case.arrays("output"), strict=True):
        assert_close(ours, theirs, OUTPUT_TOLERANCE, f"output {name}")
    judge_trained(case, model, [loss for _, loss in results])
    if "resumed_parameters" not in case:
        return ["outputs", "training"]
    restored = jax.tree.unflatten(jax.tree.structure(model), jax.tree.leaves(load(case, "trained.zip")))
    judge_resumed(case, step(restored)[1])
    return ["outputs", "training", "resumption"]
