from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

import functional
from functional import Batch, Graph, Input, Node, Output, evaluate
from functional.activations import Sigmoid, Softmax
from functional.layers import ElementWise, Embedding, GlobalPool, RepeatOverTime
from functional.losses import BinaryCrossEntropy, CrossEntropy, Minimize, SquaredError


def passing(*output, shape=None, channels_first=False, **options):
    """A model whose pre-activations are its input, so that scikit-learn can be given the same predictions."""
    port = Output("x", *output, channels_first=channels_first, **options)
    return functional.init(Graph(Input("x", shape, channels_first=channels_first), (), port))


@pytest.mark.parametrize("one_hot", [False, True])
def test_classes(rng, one_hot):
    y = rng.integers(0, 4, 50)
    z = rng.normal(size=(50, 4)) + np.eye(4)[y]
    scores, predicted = softmax(z, 1), z.argmax(1)
    found = evaluate(passing(Softmax(), CrossEntropy()), (z, np.eye(4)[y] if one_hot else y), batch_size=32)
    assert found.loss == pytest.approx(metrics.log_loss(y, scores), rel=1e-5)
    assert found.accuracy == metrics.accuracy_score(y, predicted)
    expected = metrics.precision_recall_fscore_support(y, predicted, average="macro")[:3]
    assert (found.precision, found.recall, found.f1) == pytest.approx(expected)
    assert found.roc_auc == pytest.approx(metrics.roc_auc_score(y, scores, multi_class="ovr"))
    np.testing.assert_array_equal(found.confusion_matrix, metrics.confusion_matrix(y, predicted))
    assert f"accuracy {found.accuracy:.4f}" in repr(found)


@pytest.mark.parametrize("width", [1, 3])
def test_yes_or_no_outputs(rng, width):
    y = rng.integers(0, 2, (20, width))
    z = rng.normal(size=y.shape) + y - 0.5
    found = evaluate(passing(Sigmoid(), BinaryCrossEntropy()), (z, y))
    assert found.loss == pytest.approx(width * metrics.log_loss(y.ravel(), expit(z).ravel()), rel=1e-5)
    assert found.accuracy == pytest.approx(1 - metrics.hamming_loss(y, z > 0))
    assert found.roc_auc == pytest.approx(metrics.roc_auc_score(y.ravel(), z.ravel()))


def test_quantities(rng):
    y = rng.normal(size=(20, 2))
    z = y + rng.normal(size=y.shape)
    found = evaluate(passing(functional.activations.Identity(), SquaredError()), (z, y))
    expected = [
        metrics.mean_squared_error,
        metrics.root_mean_squared_error,
        metrics.mean_absolute_error,
        metrics.r2_score,
    ]
    assert [found.mse, found.rmse, found.mae, found.r2] == pytest.approx([f(y, z) for f in expected], rel=1e-5)
    assert found.loss == pytest.approx(found.mse, rel=1e-5)
    assert found.pearson == pytest.approx(np.mean([np.corrcoef(y[:, c], z[:, c])[0, 1] for c in (0, 1)]), rel=1e-5)


@pytest.mark.parametrize("reduction", ["examples", "positions", "sum"])
def test_masked_steps_do_not_count_and_the_batch_size_does_not_matter(rng, reduction):
    z, y = rng.normal(size=(6, 5, 3)), rng.integers(0, 3, (6, 5))
    mask = np.arange(5) < np.array([[5], [2], [0], [0], [1], [4]])  # the second batch is all padding
    model = passing(Softmax(), CrossEntropy(), channels_first=True, reduction=reduction)
    found = evaluate(model, Batch(z.swapaxes(1, 2), y, None, mask), batch_size=2)
    total = metrics.log_loss(y[mask], softmax(z[mask], 1), normalize=False)
    assert found.loss == pytest.approx(total / {"examples": 6, "positions": 12, "sum": 1}[reduction], rel=1e-5)
    assert found.accuracy == metrics.accuracy_score(y[mask], z[mask].argmax(1))


def test_each_output_has_its_report(rng):
    outputs = Output("a", Softmax(), CrossEntropy()), Output("b", loss=SquaredError(), weight=2.0)
    model = functional.init(Graph((Input("a"), Input("b")), (), outputs))
    z, y, values = rng.normal(size=(8, 2)), np.arange(8) % 2, rng.normal(size=(8, 1))
    found = evaluate(model, Batch((z, values), (y, values + 3)))
    assert found.loss == pytest.approx(metrics.log_loss(y, softmax(z, 1)) + 2 * 9, rel=1e-5)
    assert found.figures()["b/mae"] == found["b"].mae == pytest.approx(3)
    assert found.accuracy == found["a"].accuracy == metrics.accuracy_score(y, z.argmax(1))


@dataclass(frozen=True)
class BatchMean(functional.Layer):
    def apply(self, params, x):
        return x.mean()


def test_a_loss_that_the_graph_has_reduced_is_weighted_by_the_size_of_its_batch():
    model = functional.init(Graph(Input("x", (1,)), Node("mean", BatchMean(), "x"), Output("mean", loss=Minimize())))
    assert evaluate(model, Batch(np.array([[1.0], [2], [9]])), batch_size=2).loss == pytest.approx(4)


def test_metrics_are_means_over_the_examples_and_never_replace_a_figure():
    outputs = Output("x", loss=Minimize()), Output("loss", metric=True), Output("size", metric=True)
    model = functional.init(Graph((Input("x"), Input("size")), Node("loss", BatchMean(), "size"), outputs))
    found = evaluate(model, Batch((np.ones((3, 1)), np.array([[1.0], [2], [9]]))), batch_size=2)
    assert found.figures() == pytest.approx({"loss": 1, "metric/loss": 4, "size": 4})
    assert "size 4" in repr(found)


def test_several_labels_are_averaged_by_label(rng):
    y = rng.integers(0, 2, (20, 3))
    z = rng.normal(size=y.shape) + y - 0.5
    model = passing(Sigmoid(), BinaryCrossEntropy(), shape=(3,)).with_classes(["news", "sport", "arts"])
    found = evaluate(model, (z, y), metrics=[metrics.average_precision_score])
    as_released = metrics.precision_recall_fscore_support(y.ravel(), z.ravel() > 0, average="macro")[:3]
    assert (found.precision, found.recall, found.f1) == pytest.approx(as_released)
    assert found.actual.tolist() == y.ravel().tolist()
    assert found.macro_f1 == pytest.approx(metrics.f1_score(y, z > 0, average="macro"))
    assert found.per_label["f1"] == pytest.approx(metrics.f1_score(y, z > 0, average=None))
    assert found.micro_f1 == pytest.approx(metrics.f1_score(y, z > 0, average="micro"))
    assert found.subset_accuracy == metrics.accuracy_score(y, z > 0)
    assert dict(found)["average_precision_score"] == pytest.approx(metrics.average_precision_score(y, z))
    assert "sport" in repr(found)


def test_metrics_by_name_and_by_function(rng):
    z, y = rng.normal(size=(20, 3)), rng.integers(0, 3, 20)
    model = passing(Softmax(), CrossEntropy(), shape=(3,)).with_classes(["cat", "$dog$", "eel"])
    found = evaluate(model, (z, y), metrics={"mcc": "matthews", "kappa": metrics.cohen_kappa_score, "f1": "f1"})
    assert list(dict(found)) == ["loss", "accuracy", "precision", "recall", "f1", "mcc", "kappa"]
    expected = metrics.matthews_corrcoef(y, z.argmax(1)), metrics.cohen_kappa_score(y, z.argmax(1))
    assert (found["mcc"], found.kappa) == pytest.approx(expected)
    assert "as eel" in repr(found)
    assert [label.get_text() for label in found.plot().axes[0].get_yticklabels()] == ["cat", r"\$dog\$", "eel"]


def test_a_span_counts_only_if_it_is_whole():
    tags = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    actual = np.array([[1, 2, 0, 3], [4, 1, 1, -100]])  # PER LOC; LOC PER PER, as a new sentence begins a new span
    predicted = np.array([[1, 2, 3, 4], [4, 1, 2, 2]])  # PER and a longer LOC; LOC and one long PER
    model = passing(Softmax(), CrossEntropy(), shape=(None, 5)).with_classes(tags)
    found = dict(evaluate(model, (np.eye(5)[predicted], actual)))
    assert [found[f"span_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx([2 / 4, 2 / 5, 4 / 9])


def test_written_sequences_are_compared_with_their_labels():
    """The model counts up from the start id 1 to the end id 7, whatever its source."""
    ports = tuple(Input(name, (None,), ids=True, padding_id=0) for name in ("source", "target"))
    nodes = (
        Node("read", Embedding(8, 8), "source"),
        Node("mean", GlobalPool("mean"), "read"),
        Node("next", Embedding(8, 8), "target"),
        Node("context", RepeatOverTime(), ("mean", "next")),
        Node("sum", ElementWise("add"), ("next", "context")),
    )
    model = functional.init(Graph(ports, nodes, Output("sum", Softmax(), CrossEntropy())))
    model = model.replace(params={"read": {"w": np.zeros((8, 8), "f")}, "next": {"w": np.eye(8, k=1, dtype="f")}})
    labels = np.array([[2, 3, 4, 5, 6, 7], [2, 4, 5, 2, 7, 0]])
    fed = np.hstack([[[1], [1]], labels[:, :-1]]) * (labels != 0)
    batch, asked = Batch((fed[:, :1], fed), labels), ["word_error", "sequence_error", "bleu"]
    found = evaluate(model.attach(functional.Decoding("target", 1, 7)), batch, metrics=asked)
    assert (found.word_error, found.sequence_error) == (2 / 9, 1 / 2)
    assert found.bleu == pytest.approx(100 * (8 / 10 * 5 / 8 * 3 / 6 * 2 / 4) ** 0.25)


@pytest.mark.parametrize("loss", [SquaredError(), BinaryCrossEntropy()])
def test_a_function_is_not_given_values_that_the_mask_leaves_out(loss):
    model = functional.init(Graph.sequential(Input("x", (2,)), {"y": functional.layers.Dense(2)}, Sigmoid(), loss))
    batch = Batch(np.eye(2), np.eye(2), label_mask=np.array([[1, 1], [1, 0]]))
    with pytest.raises(ValueError, match="mean_absolute_error takes whole rows"):
        evaluate(model, batch, metrics=metrics.mean_absolute_error)
