import numpy as np
import pytest
from tensorboardX.proto.graph_pb2 import GraphDef

import functional
from compat.common.sources import SourceFile
from compat.tensorflow import read_scalars
from compat.tensorflow.events import read_events
from functional import Graph, Input
from functional.activations import Softmax
from functional.layers import Dense
from functional.losses import CrossEntropy
from functional.optimizers import SGD
from functional.schedules import Exponential
from functional.tensorboard import EventLog, TensorBoard

DATA = np.random.default_rng(0).normal(size=(12, 4)).astype("float32"), np.arange(12) % 3


@pytest.fixture(scope="module")
def model():
    graph = Graph.sequential(Input("x", (4,)), {"a:b": Dense(5), "out": Dense(3)}, Softmax(), CrossEntropy())
    return functional.init(graph, optimizer=SGD(Exponential(0.5, 0.5)))


@pytest.fixture(scope="module")
def logged(model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs") / "第一 run"
    board = TensorBoard(folder, scalars=lambda run: {"mine/batches": run.batches})
    return folder, *functional.fit(model, DATA, epochs=2, batch_size=4, validation=DATA, callbacks=[board])


def events(folder):
    (path,) = folder.iterdir()
    return list(read_events(SourceFile.of(path)))


def histograms(folder, tag):
    return {event.step: entry.histo for event in events(folder) for entry in event.summary.value if entry.tag == tag}


def test_scalars(logged):
    folder, _, history = logged
    curves = read_scalars(folder)
    assert (curves["loss"].steps.tolist(), curves["loss"].values.tolist()) == (list(range(6)), history.loss)
    np.testing.assert_allclose(curves["learning_rate"].values, 0.5 * 0.5 ** curves["learning_rate"].steps)
    assert {0, 3, 6} <= set(curves["learning_rate"].steps)
    np.testing.assert_allclose(curves["validation/accuracy"].values, history["val_accuracy"], 1e-6)
    assert curves["mine/batches"].steps.tolist() == curves["mine/batches"].values.tolist() == [3, 6]


def test_graph(logged):
    (graph,) = (GraphDef.FromString(event.graph_def) for event in events(logged[0]) if event.graph_def)
    assert [(node.name, node.op, list(node.input)) for node in graph.node] == [
        ("x", "Input", []),
        ("a_b", "Dense", ["x"]),
        ("out", "Dense", ["a_b"]),
        ("out_output", "Softmax", ["out"]),
        ("out_loss", "CrossEntropy", ["out"]),
    ]


def test_histograms(model, logged):
    folder, trained, _ = logged
    first, last = (np.asarray(each.params["out"]["w"], float) for each in (model, trained))
    final, updates = histograms(folder, "parameters/out/w")[6], histograms(folder, "updates/out/w")
    assert (final.min, final.max, sum(final.bucket)) == (last.min(), last.max(), 15)
    assert updates[3].sum_squares > 0
    assert updates[3].sum + updates[6].sum == pytest.approx((last - first).sum())
    assert list(histograms(folder, "parameters/out/b")[0].bucket) == [3]


def test_a_second_run_continues_the_curves(model, tmp_path):
    board = TensorBoard(tmp_path, every=2)
    for _ in range(2):
        model, _ = functional.fit(model, DATA, batch_size=4, callbacks=[board])
    assert read_scalars(tmp_path)["loss"].steps.tolist() == list(range(6))
    assert list(histograms(tmp_path, "updates/out/w")) == [2, 5]


def test_an_array_is_no_scalar(tmp_path):
    with pytest.raises(ValueError, match=r"'mine' must be one number, but has the shape \(2,\)"):
        EventLog(tmp_path).scalars(0, {"mine": np.zeros(2)})


def test_tensorboard_itself_reads_the_log(logged):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator", reason="needs tensorboard")
    found = reader.EventAccumulator(str(logged[0])).Reload()
    assert [event.value for event in found.Scalars("loss")] == logged[2].loss
    assert [node.name for node in found.Graph().node][:3] == ["x", "a_b", "out"]
    assert found.Histograms("parameters/out/w")[-1].histogram_value.num == 15
