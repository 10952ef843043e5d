"""Dialects with no recording: the 0.4 release candidates, and what the Keras import leaves behind."""

import io
import json

import numpy as np
import pytest

import compat
from compat.dl4j import MultiLayerConfiguration, WeightDecay
from compat.dl4j.schema.releases import release_named
from tests.compat.dl4j.files.test_loading import FILES, assert_predicts, zipped

RANDOM = np.random.default_rng(0)
LINEAR = {"activationFunction": "identity", "updater": "SGD"}
KERAS = "org.deeplearning4j.nn.modelimport.keras.preprocessors"


def old_network(kind, layer, **beside):
    return json.dumps({"confs": [{"layer": {kind: LINEAR | layer}, **beside}], "backprop": True}).encode()


def after(preprocessor, **fields):
    """A network that is nothing but this preprocessor."""
    layer = {"@class": "org.deeplearning4j.nn.conf.layers.ActivationLayer", "activationFn": {"Identity": {}}}
    steps = {"0": {"@class": f"{KERAS}.{preprocessor}", **fields}}
    return compat.load(json.dumps({"confs": [{"layer": layer}], "inputPreProcessors": steps}).encode())


@pytest.mark.parametrize(
    ("given", "meant"),
    [("0.4-rc1.2", "0.4-rc3.3"), ("0.4-rc3.6", "0.4-rc3.8"), ("0.4-rc3.10", "0.4.0"), ("0.4", "0.4.0")],
)
def test_release_candidates_are_told_apart(given, meant):
    assert release_named(given).name == meant


@pytest.mark.parametrize(("beside", "order"), [({"useSchedules": False}, "F"), ({"leakyreluAlpha": 0.01}, "C")])
def test_convolution_weights_lay_by_columns_up_to_rc3_8(beside, order):
    text = old_network("convolution", {"nin": 2, "nout": 3, "kernelSize": [2, 2], "stride": [1, 1]}, **beside)
    w, b, x = RANDOM.normal(size=(3, 2, 2, 2)), RANDOM.normal(size=3), RANDOM.normal(size=(1, 2, 2, 2))
    model = compat.load(text, weights=np.concatenate([b, w.ravel(order)]).astype("float32"))
    saved = io.BytesIO()
    with pytest.warns(compat.ConversionWarning, match="newest rules"):
        compat.save(model, saved)
    for each in (model, compat.load(saved.getvalue())):
        np.testing.assert_allclose(each.predict(x).ravel(), (w * x).sum((1, 2, 3)) + b, atol=1e-5)


def test_settings_beside_the_layer_are_the_layers():
    layer = {"nin": 2, "nout": 2, "updater": "NESTEROVS", "lr": "NaN", "l2": "NaN"}
    text = old_network("dense", layer, lr=0.25, momentum=0.75, l2=0.5, useRegularization=True, minimize=False)
    with pytest.warns(compat.ConversionWarning, match="before 0.4-rc3.5"):
        read = MultiLayerConfiguration.fromJson(text.decode()).confs[0].layer
    assert (read.iUpdater.learningRate, read.iUpdater.momentum) == (0.25, 0.75)
    assert read.regularization == [WeightDecay(0.5, False)]


def test_what_came_before_0_4_is_refused():
    with pytest.raises(compat.ConversionError, match="layers had no settings"):
        compat.load(old_network("RBM", {}, weightShape=[0, 0]))


def test_text_after_the_json_is_ignored():
    with pytest.warns(compat.ConversionWarning, match="what follows"):
        assert_predicts(compat.load(zipped(FILES | {"configuration.json": FILES["configuration.json"] + b"\n}"})))


def test_a_schedule_that_was_switched_off_stays_off():
    text = old_network("dense", {"nin": 2, "nout": 2, "learningRateAfter": {"3": 0.5}}, useSchedules=False)
    assert MultiLayerConfiguration.fromJson(text.decode()).confs[0].layer.iUpdater.learningRateSchedule is None


@pytest.mark.parametrize(
    ("name", "fields", "shape", "expected"),
    [
        ("ReshapePreprocessor", {"inputShape": [6], "targetShape": [3, 2]}, (6,), lambda x: x.reshape(2, 3, 2)),
        (
            "ReshapePreprocessor",
            {"inputShape": [9, 3, 4], "targetShape": [9, 2, 3, 2], "hasMiniBatchDimension": True, "format": "NHWC"},
            (3, 4),
            lambda x: x.reshape(2, 2, 3, 2),
        ),
        ("KerasFlattenRnnPreprocessor", {"depth": 3, "tsLength": 4}, (3, 4), lambda x: x.reshape(2, 12)),
        ("PermutePreprocessor", {"permutationIndices": [3, 1, 2]}, (3, 4, 5), lambda x: x.transpose(0, 3, 1, 2)),
        ("PermutePreprocessor", {"permutationIndices": [0, 2, 1]}, (3, 4), lambda x: x.transpose(0, 2, 1)),
        ("TensorFlowCnnToFeedForwardPreProcessor", {}, (3, 4, 5), lambda x: x.transpose(0, 2, 3, 1).reshape(2, 60)),
    ],
)
def test_keras_preprocessors(name, fields, shape, expected):
    x = RANDOM.normal(size=(2, *shape)).astype("float32")
    np.testing.assert_array_equal(after(name, **fields).predict(x), expected(x))


def test_a_reshape_never_moves_values_between_examples():
    with pytest.raises(ValueError, match="cannot be reshaped"):
        after("ReshapePreprocessor", inputShape=[2, 3], targetShape=[3]).predict(np.zeros((2, 2, 3)))


@pytest.mark.parametrize("state", [b"", FILES["coefficients.bin"]], ids=["empty", "short"])
def test_updater_state_that_does_not_fit_costs_only_itself(state):
    with pytest.warns(compat.ConversionWarning, match="start afresh"):
        assert_predicts(compat.load(zipped(FILES | {"updaterState.bin": state})))


def test_missing_parameters_are_never_made_up_in_silence():
    with pytest.raises(compat.ConversionError, match="there are 0 parameters"):
        compat.load(zipped(FILES | {"coefficients.bin": b""}))
    with pytest.warns(compat.ConversionWarning, match="drawn afresh"):
        compat.load(zipped(FILES | {"coefficients.bin": b"", "noParams.marker": b""}))
