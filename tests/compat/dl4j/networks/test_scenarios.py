"""Whole programs of the kinds that people write with a ComputationGraph."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from compat import dl4j as d
from functional.layers import Rescale
from tests.compat.dl4j.networks.samples import dense, graph_conf, one_hot_series, points, settings, softmax, started


def test_a_graph_comes_back_from_a_file_stream(tmp_path):
    graph, path = started(graph_conf()), tmp_path / "graph"
    graph.fit(points())
    d.ModelSerializer.writeModel(graph, path, True)
    with path.open("rb") as stream:
        again = d.ModelSerializer.restoreComputationGraph(stream)
    again.init()  # must not draw new parameters
    assert again.getConfiguration().toJson() == graph.getConfiguration().toJson()
    assert_array_equal(again.params(), graph.params())
    assert_array_equal(again.getUpdater().getStateViewArray(), graph.getUpdater().getStateViewArray())
    guessed, x = d.ModelGuesser.loadModelGuess(path), points().getFeatures()
    assert isinstance(guessed, d.ComputationGraph)
    assert_array_equal(guessed.output(x)[0], graph.outputSingle(x))


def test_a_vae_is_rebuilt_from_json_and_a_vector(rng):
    layer = d.VariationalAutoencoder.Builder().nIn(4).nOut(2).encoderLayerSizes(3).decoderLayerSizes(3).build()
    text = settings().graphBuilder().addInputs("in").addLayer("vae", layer, "in").setOutputs("vae").build().toJson()
    graph = started(d.ComputationGraphConfiguration.fromJson(text))
    assert (graph.numParams(False), graph.numParams(True)) == (15 + 8 + 8 + 9 + 32, 15 + 8)
    graph.setParams(values := rng.random(72, "float32"))
    assert isinstance(graph.getLayer(0), d.VariationalAutoencoder)
    assert_array_equal(graph.getLayer(0).params(), values)


@pytest.mark.parametrize("windows", [False, True])
def test_a_graph_is_assembled_from_another_s_layers(windows, rng):
    first = d.SimpleRnn.Builder().nOut(2).build() if windows else d.DenseLayer.Builder().nOut(2).build()
    last = (d.RnnOutputLayer if windows else d.OutputLayer).Builder().activation(d.Activation.SOFTMAX).nOut(2).build()
    x, y = (rng.random((2, 5, 4)), one_hot_series(rng, 2, 3, 4)) if windows else (rng.random((2, 5)), np.eye(3)[:2])

    def assemble(layers):
        builder = settings().trainingWorkspaceMode(d.WorkspaceMode.SEPARATE).graphBuilder().addInputs(source := "in")
        for index, layer in enumerate(layers):
            builder.addLayer(name := layer.getLayerName() or f"n{index}", layer, source)
            source = name
        builder.backpropType("TruncatedBPTT" if windows else "Standard").tBPTTForwardLength(2).tBPTTBackwardLength(2)
        builder.setOutputs(source).setInputTypes(d.InputType.inferInputType(x))
        return started(builder.pretrain(False).backprop(True).build())

    layers = [layer.conf().getLayer() for layer in assemble([first, last]).getLayers()]
    layers[-1].setNOut(3)
    graph = assemble(layers)
    graph.fit(d.DataSet(x, y))
    assert (graph.layerInputSize("n0"), graph.layerSize("n1"), graph.getIterationCount()) == (5, 3, 1 + windows)


def test_an_output_is_added_to_a_trained_graph(rng):
    def regression(n_in, n_out):
        return d.OutputLayer.Builder(d.LossFunctions.LossFunction.MSE).nIn(n_in).nOut(n_out).build()

    builder = settings(d.Sgd(0.5)).graphBuilder().addInputs("a", "b").addLayer("left", dense(2, 2), "a")
    builder.addLayer("right", dense(2, 2), "b").addVertex("both", d.MergeVertex(), "left", "right")
    source = started(builder.addLayer("old", regression(4, 2), "both").setOutputs("old").build())
    graph = d.TransferLearning.GraphBuilder(source).addLayer("new", regression(2, 3), "left")
    graph, inputs = graph.setOutputs("old", "new").build(), [rng.random((2, 2)), rng.random((2, 2))]
    assert graph.getNumOutputArrays() == 2
    assert_array_equal(graph.output(*inputs)[0], source.outputSingle(*inputs))
    assert [graph.getLearningRate(name) for name in ("old", "new")] == [0.5, 1e-3]
    data = d.MultiDataSet(inputs, [rng.random((2, 2)), rng.random((2, 3))])
    graph.fit(data)
    assert graph.score(data) < graph.score()
    assert "Total parameters: 31" in graph.summary()
    assert "[?, 4]" in graph.summary(d.InputType.feedForward(2), d.InputType.feedForward(2))


def test_a_builder_extends_an_existing_configuration():
    conf = graph_conf()
    builder = d.ComputationGraphConfiguration.GraphBuilder(conf, settings())
    graph = started(builder.addLayer("more", softmax(5, 2), "hidden").setOutputs("out", "more").build())
    assert (graph.getLayerNames(), list(conf.getVertices())) == (["hidden", "out", "more"], ["hidden", "out"])


def test_outputs_with_no_loss(rng):
    builder = settings().graphBuilder().addInputs("a", "b").addLayer("unused", dense(3, 1), "a")
    builder.addVertex("minus", d.ElementWiseVertex(d.ElementWiseVertex.Op.Subtract), "a", "b")
    builder.addLayer("same", d.ActivationLayer.Builder().activation(d.Activation.IDENTITY).build(), "minus")
    graph, (a, b) = started(builder.setOutputs("same", "unused").build()), rng.random((2, 4, 3), "float32")
    assert_array_equal(graph.output(a, b)[0], a - b)


@pytest.mark.slow
def test_a_preprocessor_of_one_s_own(rng):
    def build(*preprocessor):
        builder = settings().graphBuilder().addInputs("in").setInputTypes(d.InputType.recurrent(2))
        builder.addLayer("rnn", d.GravesLSTM.Builder().nOut(3).build(), *preprocessor, "in")
        head = d.RnnOutputLayer.Builder("MSE").activation(d.Activation.SIGMOID).nOut(2).build()
        return started(builder.addLayer("out", head, "rnn").setOutputs("out").build())

    graph, x = build(d.register("Doubling", Rescale(2.0))()), rng.random((1, 2, 3))
    graph.clear()
    assert_allclose(graph.feedForward([x], True)["out"], build().outputSingle(2 * x), atol=1e-6)
    graph.setInputs([x])
    graph.setLabels(y := rng.random((1, 2, 3)))
    graph.computeGradientAndScore()
    assert graph.score() == pytest.approx(((graph.outputSingle(x) - y) ** 2).sum() / 2, rel=1e-5)


@pytest.mark.slow
def test_a_text_cnn_learns(rng):
    old = (
        d.NeuralNetConfiguration.Builder()
        .seed(1)
        .weightInit("RELU")
        .activation(d.Activation.LEAKYRELU)
        .updater(d.Updater.ADAM)
    )
    builder = (
        old.convolutionMode("Same").regularization(True).l2(1e-4).learningRate(0.05).graphBuilder().addInputs("in")
    )
    for width in (2, 3):
        convolution = d.ConvolutionLayer.Builder().kernelSize(width, 4).stride(1, 4).nIn(1).nOut(3).build()
        builder.addLayer(f"width{width}", convolution, "in")
    builder.addVertex("all", d.MergeVertex(), "width2", "width3")
    builder.addLayer("pool", d.GlobalPoolingLayer.Builder().poolingType(d.PoolingType.MAX).build(), "all")
    head = d.OutputLayer.Builder().lossFunction("MCXENT").activation(d.Activation.SOFTMAX).nIn(6).nOut(2).build()
    graph = started(builder.addLayer("out", head, "pool").setOutputs("out").build())
    x = rng.normal(size=(4, 1, 5, 4))
    data = d.DataSet(x, np.eye(2)[[0, 1, 0, 1]])
    graph.fit(d.ViewIterator(data, 4), 60)
    assert graph.evaluate(data).accuracy() == 1
    assert graph.feedForward(x, False)["all"].shape == (4, 6, 5, 1)


@pytest.mark.slow
def test_an_encoder_and_decoder_learn(rng):
    def lstm(n_in):
        return (
            d.GravesLSTM.Builder()
            .nIn(n_in)
            .nOut(4)
            .activation(d.Activation.TANH)
            .gateActivationFunction("HARDSIGMOID")
            .build()
        )

    old = d.NeuralNetConfiguration.Builder().seed(1).iterations(1).learningRate(0.05).rmsDecay(0.9)
    builder = old.updater(d.Updater.RMSPROP).gradientNormalization("RenormalizeL2PerLayer").graphBuilder()
    builder.addInputs("ids", "previous").setInputTypes(d.InputType.recurrent(5), d.InputType.recurrent(5))
    builder.addLayer("vectors", d.EmbeddingLayer.Builder().nIn(5).nOut(3).build(), "ids")
    builder.addLayer("encoder", lstm(3), "vectors").addVertex("gist", d.LastTimeStepVertex("ids"), "encoder")
    builder.addVertex("spread", d.DuplicateToTimeSeriesVertex("previous"), "gist")
    builder.addVertex("both", d.MergeVertex(), "previous", "spread").addLayer("decoder", lstm(9), "both")
    builder.addLayer(
        "out", d.RnnOutputLayer.Builder("MCXENT").nIn(4).nOut(5).activation(d.Activation.SOFTMAX).build(), "decoder"
    )
    graph = started(builder.setOutputs("out").tBPTTForwardLength(2).pretrain(False).backprop(True).build())
    inputs, mask = [rng.integers(5, size=(2, 1, 3)), one_hot_series(rng, 2, 5, 4)], np.array([[1, 1, 1], [1, 1, 0]])
    graph.setListeners(scores := d.CollectScoresListener())
    graph.fit([d.MultiDataSet(inputs, [one_hot_series(rng, 2, 5, 4)], [mask, None])], 60)
    assert graph.getIterationCount() == 60
    assert scores.getListScore()[-1] < 0.7 * scores.getListScore()[0]
    assert "[?, 9, ?]" in graph.summary(d.InputType.recurrent(5), d.InputType.recurrent(5))


@pytest.mark.slow
def test_a_bidirectional_graph_is_the_same_after_bytes(rng):
    both = d.Bidirectional(d.Bidirectional.Mode.ADD, d.GravesLSTM.Builder().nIn(2).nOut(2).build())
    builder = settings().graphBuilder().addInputs("in").layer("0", both, "in")
    graph = started(
        builder.layer("1", d.RnnOutputLayer.Builder("MSE").nIn(2).nOut(2).build(), "0").setOutputs("1").build()
    )
    x, y = rng.random((2, 2, 2, 3))
    graph.fit(d.DataSet(x, y))
    d.ModelSerializer.writeModel(graph, stream := io.BytesIO(), True)
    again = d.ModelSerializer.restoreComputationGraph(io.BytesIO(stream.getvalue()), True)
    for each in (graph, again):
        each.setInput(0, x)
        each.setLabels(y)
        each.computeGradientAndScore()
    assert_array_equal(again.outputSingle(x), graph.outputSingle(x))
    assert again.score() == graph.score()
    assert_array_equal(again.gradient().gradient(), graph.gradient().gradient())


@pytest.mark.slow
def test_fit_pretrains_a_graph_of_rbms_and_leaves_its_output(capsys):
    def rbm(n_in):
        builder = d.RBM.Builder(d.RBM.HiddenUnit.GAUSSIAN, d.RBM.VisibleUnit.GAUSSIAN).nIn(n_in).nOut(3)
        return builder.activation(d.Activation.TANH).lossFunction(d.LossFunctions.LossFunction.KL_DIVERGENCE).build()

    old = d.NeuralNetConfiguration.Builder().updater(d.Updater.SGD).learningRate(1e-4).regularization(True).l2(1e-4)
    builder = old.graphBuilder().addInputs("in").addLayer("low", rbm(4), "in").addLayer("high", rbm(3), "low")
    builder.addLayer("out", softmax(6), "low", "high").setOutputs("out")
    graph = started(builder.pretrain(True).backprop(False).build())
    before = graph.clone()
    graph.setListeners(d.ScoreIterationListener(1))
    graph.fit(d.IrisDataSetIterator(50, 150))
    moved = [np.any(graph.getLayer(name).params() != before.getLayer(name).params()) for name in graph.getLayerNames()]
    assert moved == [True, True, False]
    assert capsys.readouterr().out.count("Score at iteration 2") == 2
