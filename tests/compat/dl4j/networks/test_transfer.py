import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import compat
import functional
from compat import dl4j as d
from tests.compat.dl4j.networks.samples import dense, graph_conf, points, settings, softmax, stack, started


def tuned(source, tuning):
    return d.TransferLearning.Builder(source).fineTuneConfiguration(tuning.build())


def test_frozen_parameters_keep_their_bits_under_penalties_and_momentum():
    norm = d.BatchNormalization.Builder().nIn(5).nOut(5).build()
    source = started(settings().list(dense(4, 5), norm, softmax(5)).build())
    tuning = d.FineTuneConfiguration.Builder().updater(d.Nesterovs(0.1, 0.9)).l1(0.1).weightDecay(0.1).l2Bias(0.1)
    network, before = tuned(source, tuning).setFeatureExtractor(1).build(), source.params().copy()
    network.fit(d.ViewIterator(points(), 6), 3)
    assert network.params()[:45].tobytes() == before[:45].tobytes()
    assert np.all(network.params()[45:] != before[45:])
    assert_array_equal(source.params(), before)
    assert "FrozenLayer(BatchNormalization)" in network.summary()


def test_zero_is_an_override_and_silence_is_not():
    source = started(settings().dropOut(0.5).l2(0.3).list(dense(4, 5), softmax(5)).build())
    kept = tuned(source, d.FineTuneConfiguration.Builder().seed(1)).build().getLayer(0).conf().getLayer()
    assert (kept.getIDropout(), kept.getRegularization()) == (d.Dropout(0.5), [d.L2Regularization(0.3)])
    zeroed = tuned(source, d.FineTuneConfiguration.Builder().dropOut(0).l2(0)).build().getLayer(0).conf().getLayer()
    assert (zeroed.getIDropout(), zeroed.getRegularization()) == (None, [])


@pytest.mark.parametrize(
    ("tuning", "expected"),
    [
        (lambda builder: builder.learningRate(0.003).updater(d.Updater.ADAM), d.Adam(0.003)),
        (lambda builder: builder.updater(d.Adam(0.003)), d.Adam(0.003)),
    ],
)
def test_an_old_network_is_tuned_by_old_and_new_calls(tuning, expected):
    builder = d.NeuralNetConfiguration.Builder().learningRate(0.5).updater(d.Updater.NESTEROVS)
    source = started(builder.list(dense(4, 5), softmax(5)).build())
    network = (
        tuned(source, tuning(d.FineTuneConfiguration.Builder())).removeOutputLayer().addLayer(softmax(5, 2)).build()
    )
    assert [layer.conf().getLayer().getIUpdater() for layer in network.getLayers()] == [expected] * 2


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda b: b.addLayer("hidden", dense(4, 5), "in"), "'hidden' is used twice"),
        (lambda b: b.removeVertexKeepConnections("hidden"), "'hidden', which does not exist"),
        (lambda b: b.removeVertexKeepConnections("hidden").addLayer("hidden", dense(3, 5), "out"), "cycle"),
        (lambda b: b.setFeatureExtractor("nope"), "no vertex 'nope'"),
        (lambda b: b.nOutReplace("nope", 2, "XAVIER"), "no layer 'nope'"),
        (lambda b: b.setInputTypes(d.InputType.feedForward(9)), "'hidden' has changed its size"),
    ],
)
def test_a_bad_edit_is_named_and_leaves_the_source(edit, message):
    source = started(graph_conf())
    before = source.clone()
    with pytest.raises(ValueError, match=message):
        edit(d.TransferLearning.GraphBuilder(source)).build()
    assert source == before


@pytest.mark.parametrize(("make", "last"), [(stack, 0), (lambda: started(graph_conf()), "hidden")])
def test_training_on_features_equals_training_the_frozen_network(make, last):
    network, data = make(), points()
    helper = d.TransferLearningHelper(network, last)
    whole, features = network.clone(), helper.featurize(data)
    for _ in range(2):
        helper.fitFeaturized(features)
        whole.fit(data)
    assert_allclose(network.params(), whole.params(), atol=1e-6)
    expected = np.reshape(whole.output(data.getFeatures()), (6, 3))
    assert_allclose(helper.outputFromFeaturized(features.getFeatures()), expected, atol=1e-6)


def test_a_model_and_a_network_in_each_other_s_place_are_told_the_way_across(tmp_path):
    network = started(settings().list(dense(4, 5), softmax(5)).build())
    with pytest.raises(TypeError, match=r"give it MultiLayerNetwork\(model\)"):
        d.TransferLearning.Builder(network.model)
    for function in (functional.fit, functional.evaluate):
        with pytest.raises(TypeError, match=r"not a MultiLayerNetwork: give its \.model"):
            function(network, points().batch)
    edited = functional.edits.replace_layer(network.model, "layer1", functional.layers.Dense(2))
    with pytest.raises(ValueError, match="TransferLearning makes edits that can be written back"):
        compat.save(edited, tmp_path / "edited.zip")
