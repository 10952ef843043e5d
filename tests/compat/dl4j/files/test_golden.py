"""Models, curves and outputs that real DL4J wrote over the years. The limits are those that came with the files."""

import json
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import compat
import functional
from compat import dl4j
from compat.common.nd4j_arrays import read_array
from compat.dl4j.files.loading import configuration_of
from compat.dl4j.lowering.parameters import FlatLayout
from compat.dl4j.schema.releases import release_named
from functional.activations import Activation

pytestmark = pytest.mark.filterwarnings("ignore::compat.ConversionWarning")
UNTRAINED = "Model_RANDOM_INIT_UNTRAINED.zip"


def array(path):
    with path.open("rb") as stream:
        return read_array(stream)


def assert_within(actual, expected, limit):
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(float) - expected).max() <= limit


def summed_gradient(model, batch):
    unpenalised = [functional.Node(n.name, n.layer, n.inputs, in_features=n.in_features) for n in model.graph.nodes]
    plain = model.replace(graph=functional.Graph(model.graph.inputs, unpenalised, model.graph.outputs))
    grads = jax.grad(lambda params: functional.loss(plain.replace(params=params), batch))(model.params)
    return FlatLayout(configuration_of(model)).flatten(grads) * len(batch.inputs)


@pytest.mark.parametrize(
    ("name", "limits", "right"), [("train-moon", (1e-6, 5e-6, 2e-6), 778), ("train-rnn-csv", (1e-5, 2e-5, 1e-4), 90)]
)
def test_training_follows_dl4j_s_curve(shared, name, limits, right):
    folder = shared / "dl4j" / name
    model, data = compat.load(folder / UNTRAINED), np.load(folder / "batches.npz")

    def batches(prefix):
        names = sorted({key.rpartition("_")[0] for key in data if key.startswith(prefix)})
        return [functional.Batch(data[f"{name}_features"], data[f"{name}_labels"]) for name in names]

    gradient = summed_gradient(model, *batches("gradient"))
    assert_within(gradient, array(folder / "flattenedGradients.bin").ravel(), limits[0])
    curve = []
    for batch in batches("train"):
        model, loss = functional.train_step(model, batch)
        curve.append(loss)
    np.testing.assert_allclose(curve, np.loadtxt(folder / "trainingCurve.csv", delimiter=","), rtol=limits[1])
    flat = FlatLayout(configuration_of(model)).flatten(model.params)
    assert_within(flat, array(folder / "paramsPostTrain.bin").ravel(), limits[2])
    matrix = functional.evaluate(model, batches("eval")).confusion_matrix
    recorded = dl4j.Evaluation.fromJson((folder / "evaluation" / "0.Evaluation.json").read_text())
    counts = [[recorded.getConfusionMatrix().getCount(a, p) for p in range(len(matrix))] for a in range(len(matrix))]
    assert matrix.tolist() == counts
    assert matrix.trace() == right


@pytest.mark.parametrize(
    ("pattern", "limit"),
    [
        ("100b4-synthetic-cnn/SyntheticCNN_{}100b4.bin", 2e-6),
        ("100b4-bidirectional-graph/SyntheticBidirectionalRNNGraph_{}100b4.bin", 2e-6),
        ("100b4-char-lstm/GravesLSTMCharModelingExample_{}100b4.bin", 2e-7),
        ("100b4-vae/VaeMNISTAnomaly_{}100b4.bin", 1e-5),
    ],
)
def test_outputs(shared, pattern, limit):
    model, x, y = (shared / "dl4j" / pattern.format(part) for part in ("", "Input_", "Output_"))
    assert_within(compat.load(model).predict(array(x)), array(y), limit)


def test_alpha_s_upsampling_network(shared):
    folder = shared / "dl4j" / "100a-upsampling"
    model, x = compat.load(folder / "net.bin"), array(folder / "in.bin")
    assert model.origin.release == "1.0.0-alpha"
    assert_within(model.predict(x), array(folder / "out.bin"), 1e-5)
    gradient = summed_gradient(model, functional.Batch(x, array(folder / "labels.bin")))
    assert_within(gradient, array(folder / "gradient.bin").ravel(), 1e-5)


@pytest.mark.parametrize(("name", "index"), [("MLPMoon", 0), ("MLPMoon", 1), ("RnnCsvSequenceClassification1", 0)])
def test_integration_cases(shared, name, index):
    folder = shared / "dl4j" / name
    x, y = np.load(folder / "inputs.npz")[f"input_{index}"], array(folder / "predictions" / f"output_{index}_0.bin")
    assert_within(compat.load(folder / UNTRAINED).predict(x), y, 1e-6)
    assert_within(compat.load(folder / "config.mlc.json", weights=folder / UNTRAINED).predict(x), y, 1e-6)


def test_peepholes(shared):
    folder = shared / "dl4j" / "100a-graves-lstm"
    conf = dl4j.NeuralNetConfiguration.Builder().activation(dl4j.Activation.TANH).list()
    conf.layer(dl4j.GravesLSTM.Builder().nIn(77).nOut(200).build()).layer(dl4j.GravesLSTM.Builder().nOut(200).build())
    conf.layer(dl4j.RnnOutputLayer.Builder().nOut(77).build())
    model = dl4j.to_model(conf.build(), weights=np.load(folder / "params.npz")["params"])
    x, y = (array(folder / f"GravesLSTMCharModelingExample_{part}_100a.bin") for part in ("Input", "Output"))
    assert_within(model.predict(x), y, 2e-7)


@dataclass(frozen=True)
class Halves(Activation):
    first: Activation
    second: Activation

    def __call__(self, x):
        half = x.shape[-1] // 2
        return jnp.concatenate([self.first(x[..., :half]), self.second(x[..., half:])], -1)


class CustomLayer(dl4j.DenseLayer):
    secondActivationFunction: dl4j.IActivation | None = None

    def activation(self):
        return Halves(super().activation(), self.secondActivationFunction.lower())


@pytest.mark.parametrize(
    ("model", "x", "y", "limit"),
    [
        ("100a", "Input_100a", "Output_100a", 1e-12),
        ("Graph_100a", "Input_100a", "Graph_Output_100a", 1e-12),
        *(
            (f"{release}_{kind}", f"Input_{release}_{kind}", f"Output_{release}_{kind}", limit)
            for release in ("100b3", "100b4")
            for kind, limit in (("double", 1e-12), ("float", 1e-6), ("half", 2e-3))
            if (release, kind) != ("100b3", "half")
        ),
    ],
)
def test_a_user_s_own_layer(shared, monkeypatch, model, x, y, limit):
    model, x, y = (next((shared / "dl4j").glob(f"*/CustomLayerExample_{name}.bin")) for name in (model, x, y))
    monkeypatch.setattr(dl4j.Layer, "members", dict(dl4j.Layer.members))
    with pytest.raises(compat.ConversionError, match=r"CustomLayer.*compat\.dl4j\.register"):
        compat.load(model)
    dl4j.register("CustomLayer", CustomLayer)
    predicted = compat.load(model).predict(array(x))
    assert predicted.dtype == array(y).dtype
    assert_within(predicted, array(y), limit)


REGRESSION = [
    (release, name, size)
    for release in ("050", "060", "080")
    for name, size in {"MLP_1": 41, "MLP_2": 41, "CNN_1": 10184, "LSTM_1": 477, "CG_LSTM_1": 477}.items()
    if release != "050" or "LSTM" not in name
]


def regression_model(shared, release, name):
    return compat.load(shared / "dl4j" / f"regression-{release}" / f"{release}_ModelSerializer_Regression_{name}.zip")


@pytest.mark.parametrize(("release", "name", "size"), REGRESSION)
def test_old_zips_load_whole(shared, release, name, size):
    model = regression_model(shared, release, name)
    assert model.origin.release == ".".join(release)
    layout = FlatLayout(configuration_of(model), release_named(model.origin.release))
    np.testing.assert_array_equal(layout.flatten(model.params), np.arange(1, size + 1))
    np.testing.assert_array_equal(layout.flatten_state(model), np.arange(1, size + 1))


@pytest.mark.parametrize("release", ["050", "060", "080"])
def test_old_settings_are_read(shared, release):
    first, second = (configuration_of(regression_model(shared, release, f"MLP_{n}")).confs for n in (1, 2))
    assert first[0].layer.iUpdater == dl4j.Nesterovs(0.15, 0.9)
    assert first[0].layer.weightInitFn == dl4j.WeightInitXavier()
    assert isinstance(first[1].layer.lossFn, dl4j.LossMCXENT)
    hidden, output = (conf.layer for conf in second)
    assert hidden.activationFn == dl4j.ActivationLReLU(0.01)
    assert hidden.weightInitFn == dl4j.WeightInitDistribution(dl4j.NormalDistribution(0.1, 1.2))
    assert hidden.iUpdater == dl4j.RmsProp(0.15, 0.96, 1e-8)
    assert hidden.iDropout == dl4j.Dropout(0.6)
    assert hidden.regularization == [dl4j.L1Regularization(0.1), dl4j.WeightDecay(0.2, False)]
    assert output.lossFn == dl4j.LossMSE()
    assert hidden.gradientNormalization == ("None" if release == "050" else "ClipElementWiseAbsoluteValue")
    assert json.loads(regression_model(shared, release, "MLP_2").origin.json)["trainedAs"] == ".".join(release)


def test_a_convolution_with_no_preprocessor_is_flattened_and_a_contradictory_one_fails_when_run(shared):
    images = np.zeros((2, 3, 28, 28))
    assert regression_model(shared, "050", "CNN_1").predict(images).shape == (2, 5)
    with pytest.raises(ValueError, match="expects 2028 features, not 2352"):
        regression_model(shared, "080", "CNN_1").predict(images)
