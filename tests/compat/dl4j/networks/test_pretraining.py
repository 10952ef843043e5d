import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import functional
from compat import ConversionWarning
from compat import dl4j as d
from functional.data.bundled import load_digits
from tests.compat.dl4j.networks.samples import points, settings, softmax, started

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def digits():
    images = load_digits()[0].reshape(-1, 64)
    return (images / images.max()).astype("float32")


def vae(n_in, distribution, size=4, code=2):
    builder = d.VariationalAutoencoder.Builder().nIn(n_in).nOut(code).encoderLayerSizes(size).decoderLayerSizes(size)
    return builder.reconstructionDistribution(distribution).build()


@pytest.mark.parametrize(
    "layer",
    [
        vae(64, d.BernoulliReconstructionDistribution(), 64, 8),
        d.RBM.Builder().nIn(64).nOut(48).k(2).build(),
        d.AutoEncoder.Builder(0.1).nIn(64).nOut(32).activation(d.Activation.SIGMOID).build(),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_pretraining_on_the_digits_beats_the_mean_digit(layer, digits):
    network = started(
        d.NeuralNetConfiguration.Builder(version="M2.1")
        .seed(1)
        .activation(d.Activation.TANH)
        .updater(d.Adam(0.01))
        .list(layer)
        .build()
    )
    train, held_out = digits[:1500], digits[1500:]

    def error():
        return ((network.getLayer(0).reconstruct(held_out) - held_out) ** 2).mean()

    before = error()
    network.pretrain(d.ViewIterator(d.DataSet(train), 50), 20)
    assert error() < before / 3
    assert error() < 0.75 * ((train.mean(0) - held_out) ** 2).mean()
    assert network.getIterationCount() == 0
    assert not network.getUpdater().getStateViewArray().any()


def composite():
    builder = d.CompositeReconstructionDistribution.Builder()
    builder.addDistribution(1, d.BernoulliReconstructionDistribution())
    builder.addDistribution(2, d.GaussianReconstructionDistribution())
    return builder.addDistribution(1, d.ExponentialReconstructionDistribution()).build()


def test_a_vae_s_probabilities_and_samples_follow_its_distributions(rng):
    layer = started(settings().list(vae(4, composite())).build()).getLayer(0)
    layer.setParam("pXZW", np.zeros((4, 6)))
    layer.setParam("pXZb", [np.log(3), 1, -2, np.log(4), 0, np.log(5)])  # p = 3/4; N(1, 4), N(-2, 1); rate 5
    x = np.array([[1, 0.5, -1, 0.2]])
    gaussians = -np.log(2 * np.pi) - np.log(2) - 0.25 / 8 - 1 / 2
    assert_allclose(layer.reconstructionLogProbability(x, 3), [[np.log(0.75) + gaussians + np.log(5) - 1]], rtol=1e-5)
    codes = rng.normal(size=(20_000, 2))
    assert_allclose(layer.generateAtMeanGivenZ(codes)[0], [0.75, 1, -2, 0.2], rtol=1e-5)
    samples = layer.generateRandomGivenZ(codes)
    assert_allclose(samples.mean(0), [0.75, 1, -2, 0.2], rtol=0.05)
    assert_allclose(samples.var(0), [3 / 16, 4, 1, 1 / 25], rtol=0.08)
    with pytest.raises(ValueError, match="needs a loss function"):
        layer.reconstructionError(x)


def test_a_vae_s_pretraining_score_adds_the_divergence_and_the_decoder_s_penalty():
    network = started(settings().l2(0.5).list(vae(4, d.LossFunctionWrapper("IDENTITY", d.LossL2()))).build())
    layer, x = network.getLayer(0), points().getFeatures()
    network.setParams(np.zeros(network.numParams()))
    layer.setParamTable({"pZXMeanb": [1, 2], "pZXLogStd2b": np.log([1, 3]), "d0W": np.ones((2, 4))})
    assert_allclose(layer.reconstructionError(x)[:, 0], (x**2).sum(1), rtol=1e-6)
    network.pretrainLayer(0, x)
    divergence = (1 + 4 + 3 - 1 - np.log(3)) / 2
    assert network.score() == pytest.approx((x**2).sum(1).mean() + divergence + 0.25 * 8, rel=1e-5)


@slow
def test_a_vae_s_pretraining_gradient(rng):
    layer = started(settings().l2(0.1).list(vae(4, composite())).build()).getLayer(0)
    assert d.GradientCheckUtil.checkGradientsPretrainLayer(layer, 1e-6, 1e-5, 1e-8, False, False, rng.random((3, 4)), 1)


@slow
@pytest.mark.parametrize(("hidden", "visible"), [*zip(d.RBM.HiddenUnit, d.RBM.VisibleUnit, strict=True)])
def test_every_kind_of_unit_trains(hidden, visible, rng):
    layer = d.RBM.Builder(hidden, visible).nIn(4).nOut(3).k(2).sparsity(0.1).lossFunction("MSE").build()
    network = started(settings(d.Updater.SGD).learningRate(0.01).list(layer).pretrain(True).backprop(False).build())
    before = network.params().copy()
    network.fit(rng.normal(size=(8, 4)))  # both signs, so that no rectified unit is always off
    assert np.isfinite(network.params()).all()
    assert np.all(network.getParam("0_W").ravel("F") != before[:12])


@slow
def test_the_model_pretrains_a_batch_as_the_network_does_and_can_be_saved(tmp_path):
    layer = d.AutoEncoder.Builder(0).nIn(4).nOut(5).activation(d.Activation.SIGMOID).build()
    network = started(settings().list(layer, softmax(5)).pretrain(True).backprop(True).build())
    model, data = network.model, points()
    with pytest.warns(ConversionWarning, match="uphill"):
        network.fit(data)
    functional.save(functional.train_step(model, data.batch)[0], tmp_path / "run")
    network.fit(data)
    twin = d.MultiLayerNetwork(functional.train_step(functional.load(tmp_path / "run"), data.batch)[0])
    assert network.getParam("0_vb").any()
    assert_allclose(twin.params(), network.params(), atol=1e-6)
    network.save(stream := io.BytesIO())
    assert_array_equal(d.MultiLayerNetwork.load(stream.getvalue()).updaterState(), network.updaterState())
