"""Gradient checks of every loss, and of layers one at a time."""

from dataclasses import dataclass

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import functional
from compat import dl4j as d
from functional.core.gradients import with_gradient_of
from tests.compat.dl4j.networks.samples import dense, one_hot_series, points, softmax, started

ACTIVATIONS = {
    d.LossBinaryXENT: ("sigmoid",),
    d.LossL1: ("tanh", "softmax"),
    d.LossL2: ("tanh", "softmax"),
    d.LossMAE: ("identity", "softmax"),
    d.LossMAPE: ("identity", "softmax"),
    d.LossMCXENT: ("softmax",),
    d.LossMSE: ("identity", "softmax"),
    d.LossMSLE: ("sigmoid", "softmax"),
    d.LossNegativeLogLikelihood: ("sigmoid", "softmax"),
    d.LossCosineProximity: ("tanh",),
    d.LossHinge: ("tanh",),
    d.LossKLD: ("sigmoid", "softmax"),
    d.LossPoisson: ("sigmoid",),
    d.LossSquaredHinge: ("tanh",),
}


def spread(limit=2):
    builder = d.NeuralNetConfiguration.Builder().seed(3).updater(d.Updater.NONE).activation(d.Activation.TANH)
    return builder.weightInit(d.WeightInit.DISTRIBUTION).dist(d.UniformDistribution(-limit, limit))


def passes(network, inputs, labels):
    return d.GradientCheckUtil.checkGradients(network, 1e-6, 1e-5, 1e-8, False, False, inputs, labels)


def labels_for(loss, batch, rng):
    classes = np.eye(3)[rng.integers(3, size=batch)]
    if isinstance(loss, d.LossHinge | d.LossSquaredHinge):
        return 2 * classes - 1
    return classes if loss.classifies else rng.uniform(0.2, 1, (batch, 3))


@pytest.mark.parametrize("batch", [3, pytest.param(1, marks=pytest.mark.slow)])
@pytest.mark.parametrize("weights", [None, (0.3, 1.0, 2.5)])
def test_every_loss_with_every_activation(weights, batch, rng):
    """Each pair has a branch of its own, so that one compilation checks them all."""
    builder, labels = spread().iterations(1).graphBuilder().addInputs("in"), {}
    for kind, activations in ACTIVATIONS.items():
        for activation in activations if weights is None or "weights" in kind.fields else ():
            name, loss = f"{kind.__name__} {activation}", kind() if weights is None else kind(np.array(weights))
            if weights is None:
                builder.addLayer(f"{name} in", dense(2, 3), "in")
                builder.addLayer(name, d.LossLayer.Builder(loss).activation(activation).build(), f"{name} in")
            else:
                builder.addLayer(name, d.OutputLayer.Builder(loss).nIn(2).nOut(3).activation(activation).build(), "in")
            labels[name] = labels_for(loss, batch, rng)
    network = started(builder.setOutputs(*labels).pretrain(False).backprop(True).build())
    assert type(network.getLayer("LossL1 tanh").conf().getLayer().getLossFn()) is d.LossL1
    assert passes(network, [rng.uniform(-1, 1, (batch, 2))], list(labels.values()))


@dataclass(frozen=True)
class SteeperThanItLooks(functional.activations.Activation):
    def __call__(self, x):
        return with_gradient_of(jax.numpy.tanh(x), 1.01 * jax.numpy.tanh(x))


def test_a_wrong_gradient_fails_and_is_named(capsys):
    wrong = d.DenseLayer.Builder().nIn(4).nOut(2).activation(d.register("Steeper", SteeperThanItLooks())()).build()
    network, data = started(spread(1).list(wrong, softmax(2)).build()), points()
    assert not passes(network, data.getFeatures(), data.getLabels())
    assert "10 of 19 derivatives failed the check\nlayer0/" in capsys.readouterr().out
    config = d.GradientCheckUtil.MLNConfig().net(network).input(data.getFeatures()).labels(data.getLabels())
    assert d.GradientCheckUtil.checkGradients(config.excludeParams({"0_W", "0_b"}))
    assert network.params().dtype == "float32"


@pytest.mark.slow
def test_video_through_convolution_dense_and_lstm(rng):
    conf = (
        spread(1)
        .list()
        .layer(0, d.ConvolutionLayer.Builder(3, 3).nIn(2).nOut(2).build())
        .layer(1, d.SubsamplingLayer.Builder(d.SubsamplingLayer.PoolingType.MAX).kernelSize(2, 2).stride(1, 1).build())
        .layer(2, dense(8, 3))
        .layer(3, d.GravesLSTM.Builder().nIn(3).nOut(2).build())
        .layer(4, d.RnnOutputLayer.Builder().lossFunction("MCXENT").nOut(3).activation(d.Activation.SOFTMAX).build())
        .setInputType(d.InputType.convolutional(5, 5, 2))
        .pretrain(False)
        .backprop(True)
        .build()
    )
    conf.getInputPreProcessors().put(0, d.RnnToCnnPreProcessor(5, 5, 2))
    network = started(conf)
    assert [network.getLayer(i).numParams() for i in range(network.getnLayers())] == [38, 0, 27, 54, 9]
    assert passes(network, rng.random((2, 50, 3)), one_hot_series(rng, 2, 3, 3))


@pytest.mark.slow
def test_a_subset_of_an_lstm(rng):
    builder = spread(1).graphBuilder().addInputs("in").setOutputs("out")
    builder.addLayer("lstm", d.GravesLSTM.Builder().nIn(2).nOut(4).build(), "in")
    builder.addVertex("half", d.SubsetVertex(0, 1), "lstm")
    graph = started(
        builder.addLayer(
            "out", d.RnnOutputLayer.Builder().activation(d.Activation.SOFTMAX).nIn(2).nOut(3).build(), "half"
        ).build()
    )
    assert [graph.getLayer(i).numParams() for i in range(graph.getNumLayers())] == [124, 9]
    assert passes(graph, [rng.random((2, 2, 3))], [one_hot_series(rng, 2, 3, 3)])


def alone(kind):
    conf = spread(0.5).layer(kind.Builder().nIn(2).nOut(3).build()).build()
    params = np.zeros((1, conf.getLayer().initializer().numParams(conf)), "float32")
    layer = conf.getLayer().instantiate(conf, None, 0, params, True)
    layer.setBackpropGradientsViewArray(np.zeros_like(params))
    return layer, params


@pytest.mark.slow
def test_each_half_of_a_bidirectional_lstm_is_an_lstm(rng):
    (plain, _), (both, params) = alone(d.GravesLSTM), alone(d.GravesBidirectionalLSTM)
    x, errors = rng.random((1, 2, 4)), rng.random((1, 3, 4))
    y, (expected, inward) = plain.activate(x), plain.backpropGradient(errors)
    assert params.any()
    assert d.GravesBidirectionalLSTMParamInitializer.RECURRENT_WEIGHT_KEY_BACKWARDS in both.paramTable()
    for half, order in (("F", slice(None)), ("B", slice(None, None, -1))):
        params[:] = 0
        for key, values in plain.paramTable().items():
            both.setParam(key + half, values)
        assert_allclose(both.activate(x[..., order])[..., order], y, atol=1e-6)
        result = both.backpropGradient(errors[..., order])
        assert_allclose(result.getSecond()[..., order], inward, atol=1e-6)
        for key in plain.paramTable():
            assert_allclose(result.getFirst().getGradientFor(key + half), expected.getGradientFor(key), atol=1e-6)
