"""Views, bad input, files and listeners."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import functional
from compat import ConversionError, ConversionWarning
from compat import dl4j as d
from tests.compat.dl4j.data.judge.recorded import recorded
from tests.compat.dl4j.networks.samples import dense, graph_conf, points, settings, softmax, stack, started
from tests.functional.tiny import run_python


def by_hand(network, x):
    w0, b0, w1, b1 = (array.copy() for array in network.paramTable().values())
    hidden = np.tanh(x @ w0 + b0)
    exp = np.exp(hidden @ w1 + b1)
    return hidden, exp / exp.sum(1, keepdims=True)


def test_outputs_scores_and_classes():
    network, data = stack(), points()
    x, y = data.getFeatures(), data.getLabels()
    hidden, output = by_hand(network, x)
    for ours, expected in zip(network.feedForward(x), (x, hidden, output), strict=True):
        assert_allclose(ours, expected, atol=1e-6)
    assert len(network.feedForwardToLayer(0, x)) == 2
    assert_allclose(network.activateSelectedLayers(1, 1, hidden), output, atol=1e-6)
    assert_allclose(network.output(d.ViewIterator(data, 6)), output, atol=1e-6)
    assert_array_equal(network.predict(x), output.argmax(1))
    losses = -(y * np.log(output)).sum(1)
    penalty = 0.005 * sum((network.getParam(key) ** 2).sum() for key in ("0_W", "1_W"))
    assert_allclose(network.scoreExamples(data, True)[:, 0], losses + penalty, rtol=1e-5)
    assert network.score(data) == pytest.approx(losses.mean() + penalty, rel=1e-5)
    assert network.evaluate(data).accuracy() == np.mean(output.argmax(1) == y.argmax(1))
    error = network.evaluateRegression(d.ViewIterator(data, 6)).meanSquaredError(1)
    assert error == pytest.approx(((output - y)[:, 1] ** 2).mean(), rel=1e-5)


def test_a_list_and_its_graph_train_alike():
    network, data = stack(), points()
    network.fit(data)
    graph = network.toComputationGraph()
    for each in (network, graph):
        each.fit(d.ViewIterator(data, 6), 2)
    assert_allclose(graph.params(), network.params(), atol=1e-6)
    assert (graph.getIterationCount(), graph.getEpochCount()) == (3, 2)
    assert list(graph.feedForward(data.getFeatures(), False)) == ["in", "0", "1"]


def test_writes_into_views_reach_the_network():
    network, x = stack(), points().getFeatures()
    network.getLayer(1).getParam("W")[:] = 0  # the view is gone before the network is next used
    network.paramTable().put("1_b", np.log([1, 2, 5]))
    assert_allclose(network.output(x), np.tile([1 / 8, 2 / 8, 5 / 8], (6, 1)), rtol=1e-6)
    assert not np.asarray(network.model.params["layer1"]["w"]).any()


def test_views_follow_training_and_copies_do_not():
    network = stack()
    view, state, model = network.getParam("0_W"), network.getUpdater().getStateViewArray(), network.model
    before, twin = network.params().copy(), network.clone()
    step = network.getGradientsViewArray()
    network.fit(points())
    assert_allclose(step, before - network.params(), atol=1e-7)
    assert_array_equal(view, network.model.params["layer0"]["w"])
    assert state.any()
    assert_allclose(network.gradient().gradient(), before - network.params(), atol=1e-7)
    assert_array_equal(twin.params(), before)
    assert np.abs(view - model.params["layer0"]["w"]).min() > 0
    state[:] = 0
    network.setParams(before)
    network.setIterationCount(0)
    assert network == twin


def test_the_model_can_be_trained_outside_and_put_back():
    network, data = stack(), points()
    twin = network.clone()
    network.model = functional.train_step(network.model, data.batch)[0]
    twin.fit(data)
    assert_allclose(network.params(), twin.params(), atol=1e-7)
    with pytest.raises(ValueError, match="its own layers"):
        network.model = started(graph_conf()).model


def test_a_new_rate_and_an_edited_configuration_take_effect():
    network, data = stack(d.Sgd(0.1)), points()
    network.setLearningRate(0, 0.0)
    network.getLayer(1).conf().getLayer().setIUpdater(d.Sgd(0.5))
    assert [network.getLearningRate(layer) for layer in (0, 1)] == [0.0, 0.5]
    before = network.clone()
    raw, _ = before.calculateGradients(data.getFeatures(), data.getLabels())
    network.fit(data)
    assert_array_equal(network.getLayer(0).params(), before.getLayer(0).params())
    assert_allclose(network.getParam("1_b"), -0.5 * raw.getGradientFor("1_b") / 6, atol=1e-7)


def test_each_pass_in_training_mode_has_its_own_dropout_and_its_gradient_has_the_same():
    network = started(settings().activation(d.Activation.IDENTITY).dropOut(0.5).list().layer(dense(40, 1)).build())
    network.setParams(np.r_[np.ones(40), 0])
    x = np.ones((1, 40))
    first, second = (network.output(x, True) for _ in range(2))
    _, inward = network.backpropGradient(np.ones((1, 1)))
    assert first != second
    assert inward.sum() == second


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net, x, y: net.output(x, x), r"expected 1 input array\(s\), for \['in'\], but got 2"),
        (lambda net, x, y: net.fit([x], [y, y]), "expected 1 label"),
        (lambda net, x, y: net.fit(d.DataSet(x)), "no labels for output 'out'"),
        (lambda net, x, y: net.fit(x[:, :3], y), "features=4"),
        (lambda net, x, y: net.backpropGradient(y, y), "expected 1 epsilon"),
        (lambda net, x, y: net.backpropGradient(y), "'out' has a loss"),
        (lambda net, x, y: net.computeGradientAndScore(), "no input"),
        (lambda net, x, y: net.setInput(1, x), "no input 1"),
        (lambda net, x, y: net.setParams(np.zeros(5)), "needs 43"),
        (lambda net, x, y: net.setParam("hidden_W", np.zeros((5, 4))), r"shape \[4, 5\]"),
        (lambda net, x, y: net.setParamTable({"out_b": np.ones(3), "nope": x}), "no parameter 'nope'"),
        (lambda net, x, y: net.getLayer("nope"), "no layer 'nope'"),
        (lambda net, x, y: net.rnnGetPreviousState("out"), "not recurrent"),
        (lambda net, x, y: net.fit(iter(())), "no data"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(call, message):
    network, data = started(graph_conf()), points()
    before = network.clone()
    with pytest.raises(ValueError, match=message):
        call(network, data.getFeatures(), data.getLabels())
    assert network == before


def test_a_normaliser_travels_in_the_zip(tmp_path):
    network, path, normalizer = stack(), tmp_path / "net.zip", d.NormalizerStandardize()
    normalizer.fit(points())
    network.save(path)
    assert d.ModelSerializer.restoreNormalizerFromFile(path) is None
    d.ModelSerializer.addNormalizerToModel(path, normalizer)
    again, found = d.ModelSerializer.restoreMultiLayerNetworkAndNormalizer(path, True)
    assert again == network
    assert_allclose(found.getMean(), normalizer.getMean())
    d.ModelSerializer.writeModel(network, stream := io.BytesIO(), False, normalizer)
    assert_allclose(d.ModelSerializer.restoreNormalizerFromFile(stream.getvalue()).getStd(), normalizer.getStd())
    with pytest.raises(ConversionError, match="holds a MultiLayerNetwork"):
        d.ModelSerializer.restoreComputationGraph(path)


def test_listeners(capsys, tmp_path):
    class Old:
        def iterationDone(self, model, iteration):
            heard.append(iteration)

    network, heard, data = stack(), [], points(12)
    evaluative = d.EvaluativeListener(d.ViewIterator(data, 6), 1, d.InvocationType.EPOCH_END)
    network.setListeners(d.ScoreIterationListener(2), d.PerformanceListener(1, True), evaluative, Old())
    network.addListeners(d.StatsListener(d.FileStatsStorage(tmp_path), 3))
    network.fit(d.ViewIterator(data, 6), 2)
    printed = capsys.readouterr().out
    assert heard == [0, 1, 2, 3]
    assert [printed.count(text) for text in ("Score at iteration", "samples/sec", "Accuracy")] == [2, 3, 2]
    assert evaluative.getEvaluations()[0].accuracy() == network.evaluate(d.ViewIterator(data, 6)).accuracy()
    assert b"updates/layer0/w" in next(tmp_path.iterdir()).read_bytes()


@pytest.mark.parametrize("saver", [lambda folder: d.InMemoryModelSaver(), d.LocalFileModelSaver])
def test_early_stopping_keeps_the_best_epoch(saver, tmp_path):
    train, held_out = points(), points()
    held_out.setLabels(np.roll(held_out.getLabels(), 1, 1) * 0.5 + held_out.getLabels() * 0.5)
    conf = (
        d.EarlyStoppingConfiguration.Builder()
        .epochTerminationConditions(d.MaxEpochsTerminationCondition(50), d.ScoreImprovementEpochTerminationCondition(2))
        .iterationTerminationConditions(d.MaxTimeIterationTerminationCondition(1, d.TimeUnit.HOURS))
        .scoreCalculator(d.DataSetLossCalculator(d.ViewIterator(held_out, 6), True))
        .modelSaver(saver(tmp_path))
        .build()
    )
    result = d.EarlyStoppingTrainer(conf, stack(), d.ViewIterator(train, 6)).fit()
    scores = list(result.getScoreVsEpoch().values())
    assert result.getTerminationReason() == d.EarlyStoppingResult.TerminationReason.EpochTerminationCondition
    assert result.getBestModelEpoch() == np.argmin(scores) == result.getTotalEpochs() - 3
    assert result.getBestModel().score(held_out) == pytest.approx(min(scores))


def test_early_stopping_counts_epochs_as_dl4j_does():
    conf = d.EarlyStoppingConfiguration.Builder().epochTerminationConditions(d.MaxEpochsTerminationCondition(3))
    data, network = d.ViewIterator(points(), 6), stack()
    network.setEpochCount(5)
    result = d.EarlyStoppingTrainer(
        conf.scoreCalculator(d.DataSetLossCalculator(data, True)).build(), network, data
    ).fit()
    counts = [result.getBestModelEpoch(), result.getBestModel().getEpochCount(), network.getEpochCount()]
    assert [*counts, result.getTotalEpochs()] == recorded("Systems").array("table/stopping").tolist()


def test_early_stopping_within_an_epoch():
    conf = d.EarlyStoppingConfiguration.Builder().iterationTerminationConditions(
        d.MaxScoreIterationTerminationCondition(0)
    )
    conf.scoreCalculator(d.ClassificationScoreCalculator(d.Evaluation.Metric.F1, points()))
    result = d.EarlyStoppingTrainer(conf.build(), network := stack(), d.ViewIterator(points(12), 6)).fit()
    assert (result.getTerminationReason(), network.getIterationCount()) == ("IterationTerminationCondition", 1)


@pytest.mark.parametrize(
    "algorithm", ["LBFGS", "CONJUGATE_GRADIENT", pytest.param("LINE_GRADIENT_DESCENT", marks=pytest.mark.slow)]
)
def test_line_searches_find_the_ridge_solution_and_never_climb(algorithm, rng):
    x, y = rng.normal(size=(20, 3)), rng.normal(size=(20, 1))
    layer = d.OutputLayer.Builder("MSE").activation(d.Activation.IDENTITY).nIn(3).nOut(1).hasBias(False).build()
    with pytest.warns(ConversionWarning, match="another path"):
        network = started(settings(d.Sgd(2.0)).optimizationAlgo(algorithm).l2(0.2).list().layer(layer).build())
    network.setListeners(scores := d.CollectScoresListener())
    for _ in range(40):
        network.fit(x, y)
    assert np.all(np.diff(scores.getListScore()) <= 1e-6)
    assert_allclose(network.getParam("0_W"), np.linalg.solve(x.T @ x + 2 * np.eye(3), x.T @ y), atol=2e-3)


def test_a_network_with_no_parameters(rng):
    network = started(
        settings().list().layer(d.ActivationLayer.Builder().activation(d.Activation.RELU).build()).build()
    )
    x = rng.normal(size=(2, 3))
    network.save(stream := io.BytesIO())
    assert network.params().size == network.numParams() == 0
    assert_allclose(d.ModelGuesser.loadModelGuess(stream.getvalue()).output(x), np.maximum(x, 0), rtol=1e-6)


def test_backprop_false_with_nothing_to_pretrain_is_refused():
    network = started(settings().list().layer(softmax(4)).backprop(False).build())
    with pytest.raises(ConversionError, match=r"backprop\(true\)"):
        network.fit(points())


def train_in_parallel():
    network, data = stack(), points(12)
    alone = network.clone()
    network.setListeners(scores := d.CollectScoresListener())
    wrapper = d.ParallelWrapper.Builder(network).prefetchBuffer(4).workers(2).averagingFrequency(3).build()
    for each in (wrapper, alone, wrapper, alone):
        each.fit(d.ViewIterator(data, 6))
    assert_allclose(network.params(), alone.params(), atol=1e-5)
    assert (scores.getListIteration(), network.getEpochCount()) == ([0, 1, 2, 3], 2)
    assert network.score(data) == pytest.approx(alone.score(data), rel=1e-5)


def test_parallel_wrapper_gives_the_numbers_of_fit():
    train_in_parallel()


@pytest.mark.slow
@pytest.mark.promise
def test_parallel_wrapper_on_two_devices():
    run_python("-c", "from tests.compat.dl4j.networks.test_networks import *; train_in_parallel()", devices=2)
