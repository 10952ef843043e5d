"""The networks' Java-style methods, by table, against a forward and backward pass in NumPy."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn import metrics

from compat import dl4j as d
from tests.compat.dl4j.networks.samples import graph_conf, points, settings, softmax, stack, started
from tests.java_calls import assert_gives, by_name

DATA = d.DataSet(points().getFeatures(), np.eye(3, dtype="float32")[[0, 1, 2, 2, 1, 0]])
X, Y = DATA.getFeatures(), DATA.getLabels()
W0, B0, W1, B1 = (np.random.default_rng(1).normal(size=shape) for shape in [(4, 5), 5, (5, 3), 3])
FLAT = np.concatenate([array.ravel("F") for array in (W0, B0, W1, B1)])
HIDDEN = np.tanh(X @ W0 + B0)
OUTPUT = np.exp(HIDDEN @ W1 + B1) / np.exp(HIDDEN @ W1 + B1).sum(1, keepdims=True)
PENALTY = 0.01 / 2 * ((W0**2).sum() + (W1**2).sum())
SCORE = -np.log(OUTPUT[Y == 1]).mean() + PENALTY
ERRORS = (OUTPUT - Y) @ W1.T * (1 - HIDDEN**2)
GRADIENT = np.concatenate(
    [g.ravel("F") for g in (X.T @ ERRORS, ERRORS.sum(0), HIDDEN.T @ (OUTPUT - Y), (OUTPUT - Y).sum(0))]
)
ACCURACY = (OUTPUT.argmax(1) == Y.argmax(1)).mean()


def known(network):
    network.setParameters(FLAT)
    network.setInputs(X)
    network.setLabels(Y)
    return network


@pytest.fixture(scope="module", params=["list", "graph"])
def computed(request):
    network = known(stack() if request.param == "list" else started(graph_conf()))
    network.computeGradientAndScore()
    return network


@by_name(
    [
        ("isInitCalled", (), True),
        ("getDefaultConfiguration.getSeed", (), 7),
        ("getInput", (), X),
        ("batchSize", (), 6),
        ("getInputMiniBatchSize", (), 6),
        ("calcRegularizationScore", (True,), PENALTY),
        ("getFlattenedGradients", (), GRADIENT),
        ("gradientAndScore.getRight", (), SCORE),
        ("gradientAndScore.getValue", (), SCORE),
        ("gradientAndScore.getLeft.gradient", (), GRADIENT),
        ("gradientAndScore.getKey.gradient", (), GRADIENT),
        ("getOutputLayer.getIndex", (), 1),
        ("getOutputLayer.getConfig.getNOut", (), 3),
        ("getOutputLayer.layerConf.getNIn", (), 5),
        ("getOutputLayer.hasLayer", (), True),
        ("getOutputLayer.isPretrainLayer", (), False),
        ("getOutputLayer.gradient.gradientForVariable.get", ("W",), HIDDEN.T @ (OUTPUT - Y)),
        ("getListeners", (), []),
    ]
)
def test_either_network(computed, call, arguments, expected):
    assert_gives(computed, call, arguments, expected)


def test_evaluations(computed):
    classes, errors = computed.doEvaluation(DATA, d.Evaluation(), d.RegressionEvaluation())
    area = np.mean([metrics.roc_auc_score(Y[:, column], OUTPUT[:, column]) for column in range(3)])
    actual = (
        classes.accuracy(),
        errors.scoreForMetric("MSE"),
        computed.evaluateROCMultiClass(DATA).calculateAverageAUC(),
    )
    np.testing.assert_allclose(actual, [ACCURACY, ((OUTPUT - Y) ** 2).mean(), area], 1e-5)


@pytest.mark.parametrize(
    ("calculator", "score", "minimize"),
    [
        (lambda data: d.DataSetLossCalculator(data, True), SCORE, True),
        (lambda data: d.DataSetLossCalculator(data, False), 6 * SCORE, True),
        (lambda data: d.ClassificationScoreCalculator(d.Evaluation.Metric.ACCURACY, data), ACCURACY, False),
    ],
)
def test_score_calculators(computed, calculator, score, minimize):
    calculator = calculator(d.ViewIterator(DATA, 6))
    assert (calculator.calculateScore(computed), calculator.minimizeScore()) == (pytest.approx(score, 1e-5), minimize)


def test_figures_of_two_classes():
    network, labels = started(settings().list().layer(softmax(4, 2)).build()), np.eye(2)[[0, 1, 1, 0, 1, 1]]
    network.paramTable().putAll({"0_W": W0[:, :2], "0_b": B0[:2]})
    margin = X @ (W0[:, 1] - W0[:, 0]) + B0[1] - B0[0]
    assert network.numLabels() == 2
    assert network.f1Score(X, labels) == pytest.approx(metrics.f1_score(labels[:, 1], margin > 0))
    roc = network.evaluateROC(d.DataSet(X, labels))
    assert roc.calculateAUC() == pytest.approx(metrics.roc_auc_score(labels[:, 1], margin))


def test_a_graph_stores_arrays_by_index():
    graph = started(graph_conf())
    graph.setParameters(FLAT)
    graph.setInput(0, X)
    graph.setLabel(0, Y)
    graph.setLayerMaskArrays(None, [np.zeros((6, 1))])
    graph.clearLayerMaskArrays()
    graph.computeGradientAndScore(d.LayerWorkspaceMgr.noWorkspacesImmutable())
    assert graph.score() == pytest.approx(SCORE, 1e-5)
    np.testing.assert_array_equal(graph.getInputs(), [X])
    assert (graph.getNumInputArrays(), graph.getVertex("hidden").getVertexName()) == (1, "hidden")


def test_setters():
    network = known(stack())
    assert not d.MultiLayerNetwork(network.getConfiguration()).isInitCalled()
    network.setEpochCount(4)
    network.incrementEpochCount()
    network.setScore(1.5)
    for without_meaning in network.initGradientsView, network.clearLayersStates, lambda: network.setCacheMode("NONE"):
        without_meaning()
    assert (network.getEpochCount(), network.getConfiguration().getEpochCount(), network.score()) == (5, 5, 1.5)
    network.computeGradientAndScore()
    network.gradient().setGradientFor("1_b", [1, 2, 3])
    np.testing.assert_allclose(network.gradient().gradient(), [*GRADIENT[:-3], 1, 2, 3], atol=1e-5)
    double = network.convertDataType(d.DataType.DOUBLE)
    assert (double.params().dtype, network.params().dtype, double.getEpochCount()) == ("float64", "float32", 5)
    np.testing.assert_allclose(double.params(), FLAT, 1e-6)


def test_an_updaters_state_can_be_set_and_handed_on():
    first, second, state = stack(), stack(), np.arange(2.0 * len(FLAT))
    first.getUpdater().setStateViewArray(first, state, False)
    second.setUpdater(first.getUpdater())
    np.testing.assert_array_equal(second.updaterState(), state)


def test_recurrent_states_and_a_layers_mask():
    network = started(settings().list().layer(d.SimpleRnn.Builder().nIn(4).nOut(4).build()).build())
    w, u, x, h = W0[:, :4], W0[:, 1:], X[:2, :, None], X[2:4]
    network.paramTable().putAll({"0_W": w, "0_RW": u})
    network.rnnSetPreviousStates({"layer0": {"prevAct": h}})
    network.rnnTimeStep(x)
    np.testing.assert_allclose(network.rnnGetPreviousStates()["layer0"]["prevAct"], np.tanh(X[:2] @ w + h @ u), 1e-4)
    network.getLayer(0).setMaskArray(np.array([[1.0], [0]]))
    np.testing.assert_allclose(network.getLayer(0).activate(x)[..., 0], np.tanh(X[:2] @ w) * [[1], [0]], 1e-4)


def test_listeners_hear_of_epochs_and_export_scores(tmp_path, capsys):
    class Epochs(d.TrainingListener):
        def onEpochStart(self, model):
            heard.append(("start", model.getIterationCount()))

        def onEpochEnd(self, model):
            heard.append(("end", model.getIterationCount()))

    heard, network, scores = [], known(stack()), d.CollectScoresListener()
    before = d.EvaluativeListener(d.ViewIterator(DATA, 6), 1, d.InvocationType.EPOCH_START)
    after = d.EvaluativeListener(d.ViewIterator(DATA, 6), 1, d.InvocationType.EPOCH_END)
    network.setListeners(Epochs(), scores, before, after)
    network.fit(d.ViewIterator(DATA, 6))
    assert heard == [("start", 0), ("end", 1)]
    assert before.getEvaluations()[0].accuracy() == ACCURACY
    assert capsys.readouterr().out.count("Accuracy") == 2
    assert scores.getScoreVsIter() == [(0, pytest.approx(SCORE, 1e-5))]
    scores.exportScores(tmp_path / "scores.csv", ",")
    assert (tmp_path / "scores.csv").read_text() == f"Iteration,Score\n0,{network.score()}\n"


def test_savers_and_the_listener_of_early_stopping():
    saver, network, data, heard = d.InMemoryModelSaver(), known(stack()), d.ViewIterator(DATA, 6), []
    saver.saveBestModel(stack(), 0.0)
    saver.saveLatestModel(network, 1.0)
    builder = d.EarlyStoppingConfiguration.Builder().epochTerminationConditions(d.MaxEpochsTerminationCondition(2))
    conf = builder.scoreCalculator(d.DataSetLossCalculator(data, True)).modelSaver(saver).build()
    trainer = d.EarlyStoppingTrainer(conf, network, data)
    trainer.setListener(SimpleNamespace(onEpoch=lambda epoch, *others: heard.append(epoch)))
    trainer.fit()
    assert (conf.getModelSaver(), heard) == (saver, [0, 1])
    np.testing.assert_allclose(saver.getLatestModel().params(), FLAT, 1e-6)


def test_a_graph_is_restored_with_its_normaliser():
    scaler, stream = d.NormalizerStandardize(), io.BytesIO()
    scaler.fit(DATA)
    d.ModelSerializer.writeModel(known(started(graph_conf())), stream, True, scaler)
    graph, stored = d.ModelSerializer.restoreComputationGraphAndNormalizer(io.BytesIO(stream.getvalue()), True)
    np.testing.assert_allclose(graph.params(), FLAT, 1e-6)
    for each in stored, d.ModelSerializer.restoreNormalizerFromInputStream(io.BytesIO(stream.getvalue())):
        np.testing.assert_allclose(np.ravel(each.getMean()), X.mean(0), 1e-5)


def test_transfer_learning_replaces_and_removes():
    network, graph = known(stack()), known(started(graph_conf()))
    flatten = d.CnnToFeedForwardPreProcessor(1, 1, 2)
    builder = d.TransferLearning.Builder(network).validateOutputLayerConfig(False).setWorkspaceMode("NONE")
    narrower = builder.nInReplace(0, 2, "ZERO").setInputPreProcessor(0, flatten).build()
    assert narrower.getConfiguration().getInputPreProcess(0) == flatten
    for new in narrower, d.TransferLearning.GraphBuilder(graph).nInReplace("hidden", 2, "ZERO").build():
        np.testing.assert_allclose(new.params(), [*np.zeros(15), *FLAT[25:]], 1e-6)
    np.testing.assert_allclose(
        d.TransferLearning.Builder(network).removeLayersFromOutput(1).build().params(), FLAT[:25], 1e-6
    )
    np.testing.assert_allclose(d.TransferLearningHelper(network, 0).unfrozenMLN().params(), FLAT[25:], 1e-6)
    np.testing.assert_allclose(d.TransferLearningHelper(graph, "hidden").unfrozenGraph().params(), FLAT[25:], 1e-6)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def autoencoder():
    layer = d.AutoEncoder.Builder().nIn(4).nOut(5).activation("SIGMOID").build()
    network = started(settings().list().layer(layer).build())
    network.paramTable().putAll({"0_W": W0, "0_b": B0, "0_vb": X[0]})
    return network


def test_an_autoencoder():
    network, code = autoencoder(), sigmoid(X @ W0 + B0)
    layer, again = network.getLayer(0), sigmoid(code @ W0.T + X[0])
    assert layer.isPretrainLayer()
    np.testing.assert_allclose(layer.propUp(X), code, 1e-5)
    np.testing.assert_allclose(layer.propDown(code), again, 1e-5)
    calculator = d.AutoencoderScoreCalculator(d.RegressionEvaluation.Metric.MSE, d.ViewIterator(DATA, 6))
    assert calculator.calculateScore(network) == pytest.approx(((again - X) ** 2).mean(), 1e-5)


def test_a_decoders_penalty_counts_only_when_asked_for():
    layer = d.VariationalAutoencoder.Builder().nIn(4).nOut(2).encoderLayerSizes(3).decoderLayerSizes(3)
    network = started(settings().weightInit("ONES").l2(2).list().layer(layer.build()).build())
    encoder, others = 4 * 3 + 3 * 2, 3 * 2 + 2 * 3 + 3 * 8
    assert [network.calcRegularizationScore(only) for only in (True, False)] == [encoder, encoder + others]


def test_a_variational_autoencoder_of_zeros_tosses_a_coin_for_each_feature():
    layer = (
        d.VariationalAutoencoder.Builder().nIn(4).nOut(2).encoderLayerSizes(2).decoderLayerSizes(2).weightInit("ZERO")
    )
    layer = layer.reconstructionDistribution(d.BernoulliReconstructionDistribution()).build()
    network, data = started(settings().list().layer(layer).build()), d.DataSet((X > 0) * 1.0, Y)
    assert not network.getLayer(0).hasLossFunction()
    np.testing.assert_allclose(
        network.getLayer(0).reconstructionProbability(data.getFeatures(), 1), [[1 / 16]] * 6, 1e-5
    )
    calculator = d.VAEReconProbScoreCalculator(d.ViewIterator(data, 6), 1, True)
    assert (calculator.calculateScore(network), calculator.minimizeScore()) == (pytest.approx(np.log(16), 1e-5), True)


def test_a_layer_on_its_own_keeps_its_index_and_tells_its_listeners():
    conf, scores = autoencoder().getLayer(0).conf(), d.CollectScoresListener()
    layer = conf.getLayer().instantiate(conf, [scores], 3, None, True)
    layer.fit(sigmoid(X))
    assert (layer.getIndex(), scores.getListScore()) == (3, [layer.score()])


def test_a_gradient_check_can_stop_at_its_first_failure(capsys):
    """Central differences with so long a step are wrong for nearly every parameter."""
    network = started(settings().list().layer(softmax(4)).build())
    lines = []
    for exit_on_first_error in True, False:
        assert not d.GradientCheckUtil.checkGradients(network, 0.1, 1e-7, 1e-10, False, exit_on_first_error, X, Y)
        lines.append(capsys.readouterr().out.splitlines()[1:])
    assert len(lines[1]) == 10
    assert lines[0] == lines[1][:1]
