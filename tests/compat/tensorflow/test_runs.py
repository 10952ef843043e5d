"""Converted graphs against what real TensorFlow computed."""

from pathlib import Path

import numpy as np
import pytest

import compat
import functional
from compat.tensorflow import read_scalars
from functional import Batch

FIXTURES = Path(__file__).parent / "fixtures"
# The other release's run of the same script is checked with the slow tests.
QUICK = {"adadelta-tf1", "adagrad-tf2", "adam-tf2", "batch_norm-tf1", "centered-tf1", "clipped-tf2", "convnet-tf1"}
QUICK |= {
    "double-tf1",
    "embedding-tf1",
    "momentum-tf1",
    "nesterov-tf2",
    "operations-tf1",
    "piecewise-tf1",
    "rmsprop-tf1",
}
RUNS = [
    pytest.param(path.stem, marks=() if path.stem in QUICK else pytest.mark.slow)
    for path in sorted(FIXTURES.glob("*.npz"))
]


def follow(model, run, tolerance=1e-4):
    losses = []
    for step in range(len(run.arrays["losses"])):
        model, loss = functional.train_step(model, Batch(run.feed(step), None))
        losses.append(loss)
    np.testing.assert_allclose(losses, run.arrays["losses"].reshape(len(losses), -1).sum(1), rtol=tolerance)
    variables = model.params | model.statistics
    assert variables.keys() == run["final"].keys()
    for name, expected in run["final"].items():
        np.testing.assert_allclose(variables[name]["value"], expected, tolerance, tolerance / 100, err_msg=name)
    return model


@pytest.mark.filterwarnings("error::compat.ConversionWarning")
@pytest.mark.parametrize("name", RUNS)
def test_follows_tensorflow(recording, name):
    run = recording(name)
    model = run.load()
    assert model.origin.loss == run.arrays["loss_name"]
    if fetched := run["fetch"]:
        for (node, expected), found in zip(
            fetched.items(), model.predict(run.feed(0), outputs=list(fetched)), strict=True
        ):
            np.testing.assert_allclose(found, expected, 1e-5, 1e-5, err_msg=node)
            assert found.shape == expected.shape
    follow(model, run, 1e-12 if name.startswith("double") else 1e-4)


@pytest.mark.parametrize(("name", "prediction"), [("prices", "add"), ("mlp", "BiasAdd")])
def test_follows_the_reference_event_files(shared, recording, name, prediction):
    folder = shared / "tensorboard" / name
    run = recording(folder / "run.npz")
    with pytest.warns(compat.ConversionWarning, match="event file holds only the initial values"):
        model = compat.load(next(folder.glob("events*")))
    assert model.origin.outputs == (prediction,)
    follow(model, run)
    np.testing.assert_allclose(read_scalars(folder)["Loss_1"].values, run.arrays["losses"], 1e-6)


@pytest.mark.parametrize(
    ("name", "prediction"),
    [("adam-tf1", "prediction"), ("convnet-tf2", "logits"), ("embedding-tf2", "p"), ("batch_norm-tf1", "out/BiasAdd")],
)
def test_predicts_the_last_layer_before_the_labels(recording, name, prediction):
    assert recording(name).load().origin.outputs == (prediction,)


def test_predicts_without_labels_and_reports_summaries_as_metrics(recording):
    run = recording("convnet-tf1")
    model, feed = run.load(), run.feed(0)
    logits = model.predict({"x": feed["x"], "keep_prob": 1.0})
    np.testing.assert_allclose(logits, run["fetch"]["logits"], atol=1e-6)
    assert functional.evaluate(model, Batch(feed)).metrics == {"accuracy": pytest.approx(run["fetch"]["hits"])}


def test_random_initialisers_follow_the_seed(recording, load_quietly):
    graph = recording("convnet-tf1").graph
    first, second = (load_quietly(graph, seed=seed).params for seed in (1, 2))
    kernel, weights = np.asarray(first["kernel"]["value"]), np.asarray(first["dense/w"]["value"])
    assert abs(kernel).max() <= 0.2
    assert kernel.std() == pytest.approx(0.088, rel=0.3)  # a normal of 0.1, cut at two deviations
    assert 0.9 < abs(weights).max() / np.sqrt(6 / (64 + 3)) <= 1
    assert (kernel != second["kernel"]["value"]).all()
    assert (first["Variable"]["value"] == np.float32(0.1)).all()


def test_a_value_for_training_switches_dropout_on_only_there(recording):
    run = recording("convnet-tf1")
    model = run.load(values={"keep_prob": 1.0}, training_values={"keep_prob": 0.5})
    batch = Batch({name: run.feed(0)[name] for name in "xy"})
    assert functional.loss(model, batch, training=False) == pytest.approx(run.arrays["losses"][0], rel=1e-5)
    assert functional.loss(model, batch) != pytest.approx(run.arrays["losses"][0], rel=1e-3)


def test_fit_runs_the_schedule_and_the_step_counter(recording):
    run = recording("clipped-tf1")
    model, history = functional.fit(run.load(), [Batch(run.feed(step)) for step in range(5)])
    np.testing.assert_allclose(history.loss, run.arrays["losses"], 1e-5)
    assert model.statistics["global_step"]["value"] == 5
    assert model.optimizer.rate(model.clock) == 0.5 * 0.5 ** (5 // 2)


@pytest.mark.parametrize("name", ["clipped-tf2", pytest.param("batch_norm-tf1", marks=pytest.mark.slow)])
def test_survives_a_checkpoint(recording, tmp_path, name):
    run = recording(name)
    model = run.load()
    functional.save(model, tmp_path / "run")
    restored = functional.load(tmp_path / "run")
    assert (restored.graph, restored.optimizer, restored.origin) == (model.graph, model.optimizer, model.origin)
    follow(restored, run)


def test_its_graph_can_be_initialised_again_and_summarised(recording, load_quietly):
    model = load_quietly(recording("momentum-tf1").graph)
    np.testing.assert_array_equal(functional.init(model.graph).params["w"]["value"], model.params["w"]["value"])
    assert "[?, 2]" in model.summary()
    assert "predicts 'prediction' and minimises 'loss'" in model.summary()
