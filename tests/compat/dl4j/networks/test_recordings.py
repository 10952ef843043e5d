"""The networks against what real DL4J recorded."""

import numpy as np
import pytest

from compat import dl4j as d
from compat.dl4j.networks.serializer import network_of
from tests.oracle.judge import FITS, assert_close, load, stored
from tests.oracle.recordings import recording, recordings


def restored(case, name="model.zip"):
    return network_of(load(case, name))


def data_of(case):
    return d.MultiDataSet(case.arrays("input"), case.arrays("label"), case.masks("input"), case.masks("label"))


def fit_and_compare(case, network):
    network.setListeners(scores := d.CollectScoresListener())
    for _ in range(FITS):
        network.fit(data_of(case))
    assert_close(scores.getListScore(), case["scores"], 1e-4, "scores")
    assert scores.getListIteration() == list(range(len(case["scores"])))
    assert_close(network.params(), stored(case, "trained.zip", "coefficients.bin"), 1e-4, "parameters")
    state = network.getUpdater().getStateViewArray()
    assert_close([] if state is None else state, stored(case, "trained.zip", "updaterState.bin"), 1e-4, "state")


@pytest.mark.parametrize(
    ("release", "name"),
    [
        ("0.9.1", "shortBackwardPass"),
        ("0.9.1", "iterations"),
        pytest.param("M2.1", "truncated", marks=pytest.mark.slow),
        pytest.param("M2.1", "truncatedGraph", marks=pytest.mark.slow),
        pytest.param("beta3", "truncated", marks=pytest.mark.slow),
        pytest.param("0.9.1", "truncated", marks=pytest.mark.slow),
    ],
)
def test_listeners_hear_every_update_of_a_batch(release, name):
    case = recording(release, name)
    fit_and_compare(case, restored(case))


@pytest.mark.parametrize("name", ["perceptron", "normalisedBatchNorm", "frozenLayers", "summedBatch"])
def test_gradient_and_score(name):
    case = recording("M2.1", name)
    network = restored(case)
    network.setInputs(*case.arrays("input"))
    network.setLabels(*case.arrays("label"))
    network.computeGradientAndScore()
    assert_close(network.gradient().gradient(), case["gradient"].ravel(), 1e-4, "gradient")
    assert_close(network.score(), case["training_score"][0], 1e-4, "score")
    prefix = {key: list(array.shape) for key, array in network.paramTable().items()}
    assert {key: np.prod(shape) for key, shape in prefix.items()} == {
        key: np.prod(shape) for key, shape in case.facts["parameter_shapes"].items()
    }


@pytest.mark.parametrize("case", recordings(having="stream_input_0"), ids=str)
def test_rnn_time_step(case):
    network = restored(case)
    for piece, expected in zip(case.arrays("stream_input"), case.arrays("stream_output"), strict=True):
        output = network.rnnTimeStep(piece)
        assert_close(output[0] if isinstance(output, list) else output, expected, 1e-5, "output")


@pytest.mark.parametrize("case", recordings(having="error_gradient"), ids=str)
def test_external_errors(case):
    network, (x,) = restored(case), case.arrays("input")
    for step in range(FITS):
        network.feedForward(x, True, False)
        gradient = network.backpropGradient(*case.arrays("error"))
        if isinstance(network, d.MultiLayerNetwork):
            gradient, inward = gradient
            if step == 0:
                assert_close(inward, case["error_input_gradient"], 1e-4, "the input's gradient")
        if step == 0:
            assert_close(gradient.gradient(), case["error_gradient"].ravel(), 1e-4, "gradient")
        network.getUpdater().update(network, gradient, step, 0, len(x), d.LayerWorkspaceMgr.noWorkspaces())
        network.params()[:] -= gradient.gradient()
    assert_close(network.params(), case["error_trained_parameters"].ravel(), 1e-4, "parameters")
    assert network.getIterationCount() == 0


def tuning():
    return d.FineTuneConfiguration.Builder().seed(2).updater(d.Adam(0.01)).build()


def transfer_stack(source):
    head = d.OutputLayer.Builder("MSE").nIn(3).nOut(2).activation(d.Activation.TANH).build()
    builder = d.TransferLearning.Builder(source).fineTuneConfiguration(tuning()).setFeatureExtractor(0)
    return builder.nOutReplace(2, 5, d.WeightInit.RELU).removeOutputLayer().addLayer(head).build(), [0, 1]


def transfer_graph(source):
    builder = d.TransferLearning.GraphBuilder(source).fineTuneConfiguration(tuning()).setFeatureExtractor("left")
    builder.nOutReplace("neck", 5, d.WeightInit.RELU).removeVertexAndConnections("out")
    builder.addLayer("labels", d.OutputLayer.Builder().nIn(3).nOut(6).build(), "head").setOutputs("labels")
    return builder.build(), ["stem", "left", "right"]


@pytest.mark.parametrize(("name", "edit"), [("transferredStack", transfer_stack), ("transferredGraph", transfer_graph)])
def test_transfer_learning(name, edit):
    case = recording("M2.1", name)
    (ours, kept), theirs = edit(restored(case, "source.zip")), restored(case)
    source = restored(case, "source.zip")
    for layer in kept:
        np.testing.assert_array_equal(ours.getLayer(layer).params(), source.getLayer(layer).params())
    assert list(ours.paramTable()) == list(theirs.paramTable())
    ours.setParams(theirs.params())
    fit_and_compare(case, ours)


def pretrain_and_compare(case, network):
    network.setListeners(scores := d.CollectScoresListener())
    for _ in range(FITS):
        network.pretrainLayer(0, case["pretraining_input"])
    assert_close(network.params(), case["pretrained_parameters"].ravel(), 1e-4, "parameters")
    return scores.getListScore()


def test_contrastive_divergence_moves_the_parameters_as_in_dl4j():
    case = recording("0.9.1", "pretrainedBoltzmannMachine")
    network = restored(case)
    start = network.params().copy()
    pretrain_and_compare(case, network)  # the scores are those of a sample, so only the parameters can be compared
    assert np.abs(network.params() - start).max() > 0.01


def test_an_autoencoder_at_a_negative_rate_climbs_as_dl4j_does():
    case = recording("M2.1", "autoEncoder")
    network = restored(case)
    network.setLearningRate(-0.01)
    assert_close(pretrain_and_compare(case, network), case["pretraining_scores"], 1e-4, "scores")


@pytest.mark.slow
def test_the_character_model_s_recorded_curve(shared):
    folder = shared / "dl4j" / "train-char-tbptt"
    network = d.ModelSerializer.restoreMultiLayerNetwork(
        folder / "Model_RANDOM_INIT_UNTRAINED.zip", bug_compatible=True
    )
    network.setListeners(scores := d.CollectScoresListener())
    batch = np.load(folder / "batch.npz")
    network.fit(batch["features"], batch["labels"])
    expected = np.loadtxt(folder / "trainingCurve.csv", delimiter=",")[:4]
    np.testing.assert_allclose(scores.getListScore(), expected, rtol=1e-5)
