"""Builders and noise. That the builders build what Java's do is shown by reading the oracle's Java sources."""

import jax
import numpy as np
import pytest

import compat
import functional
from compat import dl4j
from compat.dl4j import (
    Activation,
    ConvolutionLayer,
    DenseLayer,
    InputType,
    NeuralNetConfiguration,
    OutputLayer,
    SubsamplingLayer,
)
from functional import Context, Signal


def output(n=3):
    return OutputLayer.Builder().nOut(n).build()


def test_sizes_and_preprocessors_follow_from_the_input_type():
    conf = (
        NeuralNetConfiguration.Builder()
        .activation(Activation.RELU)
        .list()
        .layer(ConvolutionLayer.Builder(5, 5).nOut(20).build())
        .layer(SubsamplingLayer.Builder(2, 2).build())
        .layer(DenseLayer.Builder().nOut(7).activation(Activation.TANH).name("hidden").build())
        .layer(output())
        .setInputType(InputType.convolutionalFlat(28, 28, 1))
        .build()
    )
    assert [conf.getConf(index).getLayer().getNIn() for index in (0, 2, 3)] == [1, 20 * 12 * 12, 7]
    assert conf.getInputPreProcessors() == {
        0: dl4j.FeedForwardToCnnPreProcessor(28, 28, 1),
        2: dl4j.CnnToFeedForwardPreProcessor(12, 12, 20),
    }
    activations = [type(conf.getConf(index).getLayer().getActivationFn()) for index in (0, 2, 3)]
    assert activations == [dl4j.ActivationReLU, dl4j.ActivationTanH, dl4j.ActivationSoftmax]
    model, images = dl4j.to_model(conf), np.random.default_rng(0).random((2, 1, 28, 28))
    assert model.params["hidden"]["w"].shape == (2880, 7)
    np.testing.assert_array_equal(model.predict(images), model.predict(images.reshape(2, 784)))


@pytest.mark.parametrize(
    ("configure", "release"),
    [
        (lambda settings: settings.list(), "1.0.0-M2.1"),
        (lambda settings: settings.list().pretrain(False).backprop(True), "1.0.0-beta3"),
        (lambda settings: settings.learningRate(0.1).list(), "0.9.1"),
        (lambda settings: settings.activation("relu").list(), "0.9.1"),
    ],
)
def test_the_release_is_inferred_from_the_calls(configure, release):
    builder = configure(NeuralNetConfiguration.Builder())
    assert builder.layer(OutputLayer.Builder().nIn(2).nOut(3).build()).build().release.name == release


def test_an_edit_after_build_reaches_the_model():
    conf = NeuralNetConfiguration.Builder().list().layer(OutputLayer.Builder().nIn(2).nOut(3).build()).build()
    conf.getConf(0).getLayer().setNOut(5)
    assert dl4j.to_model(conf).num_params == 15


def graph():
    return NeuralNetConfiguration.Builder().graphBuilder().addInputs("in")


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: DenseLayer.Builder().nOutt(3), AttributeError, "did you mean nOut"),
        (lambda: DenseLayer.Builder().nOut(2.5), ValueError, r"DenseLayer.Builder.nOut.*whole number"),
        (lambda: DenseLayer.Builder().activation("relish"), ValueError, "relish"),
        (lambda: dl4j.Adam(1, 2), ValueError, r"Adam takes \(learningRate\) or"),
        (lambda: NeuralNetConfiguration.Builder().list().layer(DenseLayer.Builder()), ValueError, r"call build\(\)"),
        (lambda: NeuralNetConfiguration.Builder().list().layer(1, output()).build(), ValueError, "no layer 0"),
        (lambda: NeuralNetConfiguration.Builder(version="2.0"), ValueError, "not a DL4J release"),
        (lambda: graph().addLayer("a", output(), "b").setOutputs("a").build(), ValueError, "'a' reads 'b'"),
        (lambda: graph().addLayer("a", output(), "in").addLayer("a", output(), "in"), ValueError, "'a' is used twice"),
        (
            lambda: graph().addLayer("a", output(), "in", "b").addLayer("b", output(), "a").setOutputs("b").build(),
            ValueError,
            "cycle",
        ),
        (
            lambda: dl4j.to_model(graph().addLayer("a", output(), "in").setOutputs("a").build()),
            compat.ConversionError,
            r"layer 'a' \(OutputLayer\): nIn is not set",
        ),
    ],
)
def test_mistakes_are_named(build, error, message):
    with pytest.raises(error, match=message):
        build()


def noised(record, x, training=True):
    context = Context(len(x), training, root_key=jax.random.PRNGKey(1))
    return np.asarray(record.lower().forward({}, {}, None, (Signal(x),), context)[0].value)


@pytest.mark.parametrize(
    ("record", "variance"),
    [
        (dl4j.Dropout(0.8), 0.2 / 0.8),
        (dl4j.Dropout(dl4j.MapSchedule("ITERATION", {0: 0.5})), 1),
        (dl4j.SpatialDropout(0.8), 0.2 / 0.8),
        (dl4j.GaussianDropout(0.2), 0.2 / 0.8),
        (dl4j.GaussianNoise(0.3), 0.09),
    ],
    ids=repr,
)
def test_input_noise_keeps_the_mean_and_has_its_variance(record, variance):
    ones = np.ones((200, 3, 200), "float32")
    y = noised(record, ones)
    assert (y.mean(), y.var()) == pytest.approx((1, variance), abs=0.02)
    assert (y == y[:, :1]).all() == isinstance(record, dl4j.SpatialDropout)
    np.testing.assert_array_equal(noised(record, ones, training=False), ones)


def test_alpha_dropout_keeps_a_standard_normal_standard(rng):
    x = rng.standard_normal((300, 300), "float32")
    y = noised(dl4j.AlphaDropout(0.8), x)
    assert (y.mean(), y.std()) == pytest.approx((0, 1), abs=0.02)
    assert np.unique(y, return_counts=True)[1].max() / y.size == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("noise", "mean_square"), [(dl4j.DropConnect(0.6), 0.6), (dl4j.WeightNoise(dl4j.NormalDistribution(0, 0.5)), 1.25)]
)
def test_weight_noise_acts_in_training_and_passes_its_gradient_to_every_weight(noise, mean_square):
    layer = OutputLayer.Builder("MSE").nIn(1).nOut(4096).activation(Activation.IDENTITY).weightNoise(noise).build()
    model = dl4j.to_model(NeuralNetConfiguration.Builder().seed(1).weightInit("ONES").list(layer).build())
    x, zeros = np.ones((1, 1)), np.zeros((1, 4096))
    assert functional.loss(model, (x, zeros), training=False) == pytest.approx(1)
    assert functional.loss(model, (x, zeros)) == pytest.approx(mean_square, abs=0.05)
    grads = jax.grad(lambda params: functional.loss(model.replace(params=params), (x, zeros - 9)))(model.params)
    assert (grads["layer0"]["w"] > 0).all()


def test_binomial_sampling_draws_each_value_as_a_probability():
    layer = OutputLayer.Builder("MSE").nIn(1).nOut(1).activation(Activation.IDENTITY).build()
    conf = NeuralNetConfiguration.Builder().weightInit("ONES").list(layer)
    drawn = dl4j.to_model(conf.inputPreProcessor(0, dl4j.BinomialSamplingPreProcessor()).build()).predict(
        np.full((5000, 1), 0.3)
    )
    assert set(np.unique(drawn)) == {0, 1}
    assert drawn.mean() == pytest.approx(0.3, abs=0.03)


def test_a_corrected_defect_is_warned_of():
    conf = NeuralNetConfiguration.Builder().list(dl4j.LocalResponseNormalization.Builder().build()).build()
    with pytest.warns(compat.ConversionWarning, match=r"\['layer0'\]: DL4J divides.*training is corrected"):
        dl4j.to_model(conf)
