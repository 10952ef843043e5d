"""The Java-style methods of configurations and their parts, by table."""

import numpy as np
import pytest

from compat import dl4j as d
from tests.compat.dl4j.networks.samples import dense, settings, softmax
from tests.java_calls import assert_gives, by_name

IMAGE, FEATURES = d.InputType.convolutional, d.InputType.feedForward
FLATTEN = d.CnnToFeedForwardPreProcessor(3, 4, 2)
NORMAL = d.NormalDistribution(0, 2)


@pytest.mark.parametrize(
    ("subject", "call", "arguments", "expected"),
    [
        (d.Activation, "fromString", ("relu",), d.Activation.RELU),
        (d.Activation.TANH, "getActivationFunction", (), d.ActivationTanH()),
        (d.LossFunction.XENT, "getILossFunction", (), d.LossBinaryXENT()),
        (d.Updater.NESTEROVS, "getIUpdaterWithDefaultConfig", (), d.Nesterovs(0.1, 0.9)),
        (d.WeightInit.RELU, "getWeightInitFunction", (), d.WeightInitRelu()),
        (d.WeightInit.DISTRIBUTION, "getWeightInitFunction", (NORMAL,), d.WeightInitDistribution(NORMAL)),
        (d.StepSchedule("ITERATION", 0.5, 0.1, 2), "valueAt", (5, 0), 0.005),
        (d.ExponentialSchedule("EPOCH", 0.5, 0.9), "valueAt", (7, 2), 0.405),
        (d.GaussianReconstructionDistribution(), "distributionInputSize", (3,), 6),
        (d.BernoulliReconstructionDistribution(), "distributionInputSize", (3,), 3),
        (d.BernoulliReconstructionDistribution(), "hasLossFunction", (), False),
        (d.LossFunctionWrapper(d.Activation.TANH, d.LossFunction.MSE), "hasLossFunction", (), True),
        (d.InputType.convolutional3D(2, 3, 4, 5), "arrayElementsPerExample", (), 120),
        (d.InputType.recurrent(3, 7), "arrayElementsPerExample", (), 21),
        (d.InputType, "inferInputTypes", (np.ones((1, 2)), np.ones((1, 2, 3, 4))), [FEATURES(2), IMAGE(3, 4, 2)]),
        (d.LSTM.Builder().nIn(1).nOut(1).build(), "initializer.paramKeys", (), ["W", "RW", "b"]),
        (d.LSTM.Builder().nIn(1).nOut(1).build(), "initializer.weightKeys", (), ["W", "RW"]),
        (dense(1, 1), "initializer.biasKeys", (), ["b"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_parts(subject, call, arguments, expected):
    assert_gives(subject, call, arguments, expected)


def convolution():
    return d.ConvolutionLayer.Builder(2, 2).nOut(2).build()


def test_a_list_knows_its_layers_types():
    builder = settings().list().layer(convolution()).layer(softmax(0)).cnnInputSize(4, 5, 1)
    conf, types = builder.build(), [IMAGE(3, 4, 2), FEATURES(3)]
    assert builder.getLayerActivationTypes() == types
    assert conf.getLayerActivationTypes(d.InputType.convolutionalFlat(4, 5, 1)) == types
    assert (conf.getInputPreProcess(0), conf.getInputPreProcess(1)) == (
        d.FeedForwardToCnnPreProcessor(4, 5, 1),
        FLATTEN,
    )
    given = settings().list().layer(softmax(24)).setInputPreProcessors({0: FLATTEN}).build()
    assert (given.getInputPreProcess(0), given.getInputPreProcess(1)) == (FLATTEN, None)


def graph():
    builder = settings().graphBuilder().addInputs("in").appendLayer("conv", convolution())
    return builder.appendVertex("twice", d.ScaleVertex(2)).appendLayer("out", softmax(0)).setOutputs("out")


TYPES = {"in": IMAGE(4, 5, 1), "conv": IMAGE(3, 4, 2), "twice": IMAGE(3, 4, 2), "out": FEATURES(3)}


@by_name(
    [
        ("getNetworkInputs", (), ["in"]),
        ("getNetworkOutputs", (), ["out"]),
        ("getVertexInputs", (), {"conv": ["in"], "twice": ["conv"], "out": ["twice"]}),
        ("getVertexInputs.containsKey", ("twice",), True),
        ("getVertexInputs.containsKey", ("in",), False),
        ("getLayerActivationTypes", (), TYPES),
        ("build.getLayerActivationTypes", (IMAGE(4, 5, 1),), TYPES),
    ]
)
def test_a_graph_builder(call, arguments, expected):
    assert_gives(graph().setInputTypes(IMAGE(4, 5, 1)), call, arguments, expected)


@pytest.mark.parametrize(("connections", "left"), [(True, []), (False, ["twice"])])
def test_removing_a_vertex(connections, left):
    inputs = graph().removeVertex("twice", connections).getVertexInputs()
    assert (sorted(inputs.keySet()), inputs["out"]) == (["conv", "out"], left)


def test_a_graph_is_given_or_finds_its_preprocessors():
    builder = settings().graphBuilder().addInputs("in").appendLayer("out", softmax(24)).setOutputs("out")
    found = builder.build()
    assert found.getVertices()["out"].getPreProcessor() is None
    found.addPreProcessors(IMAGE(3, 4, 2))
    for conf in found, builder.setInputPreProcessors({"out": FLATTEN}).build():
        assert conf.getVertices()["out"].getPreProcessor() == FLATTEN
