"""The arguments of `fit` that papers need. Plain gradient descent on a linear model lets NumPy say what is right."""

import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.special import expit, log_softmax, softmax
from sklearn import metrics
from sklearn.utils.class_weight import compute_sample_weight

import functional
from functional import Batch, EarlyStopping, Graph, Input, Node, Output, edits, evaluate, fit
from functional.activations import Sigmoid, Softmax
from functional.layers import Dense
from functional.losses import BinaryCrossEntropy, CrossEntropy
from functional.optimizers import SGD
from functional.regularizers import Penalty
from functional.schedules import Exponential
from tests.functional.tiny import assert_identical, classifier, in_batches, points

X, Y = points(24)
ONE_HOT = np.eye(3)[Y]


def linear(activation=Softmax(), loss=CrossEntropy(), width=3, shape=(4,), l2=0.0, **options):
    node = Node("out", Dense(width), "x", penalties=Penalty(l2=l2))
    graph = Graph(Input("x", shape), node, Output("out", activation, loss, **options))
    return functional.init(graph, optimizer=SGD(1.0))


def logits(model, x=X):
    return x @ np.asarray(model.params["out"]["w"]) + np.asarray(model.params["out"]["b"])


def assert_descends(model, trained, slopes):
    """``slopes`` are those of the loss by each logit."""
    np.testing.assert_allclose(model.params["out"]["w"] - trained.params["out"]["w"], X.T @ slopes, atol=1e-6)


@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}])
def test_weights_are_those_of_scikit_learn(rng, class_weight):
    model, own = linear(), rng.random(24)
    weights = own * compute_sample_weight(class_weight, Y)
    trained, history = fit(model, (X, Y), class_weight=class_weight, sample_weight=own)
    assert history.loss == pytest.approx([-weights @ log_softmax(logits(model), 1)[range(24), Y] / 24], rel=1e-5)
    assert_descends(model, trained, weights[:, None] * (softmax(logits(model), 1) - ONE_HOT) / 24)
    named = model.with_classes(["a", "b", "c"])
    if class_weight != "balanced":
        by_name = fit(named, (X, Y), class_weight={"a": 3, "c": 0.5}, sample_weight=own)[1]
        assert by_name.loss == history.loss


@pytest.mark.parametrize("width", [1, 3])
def test_each_yes_or_no_output_is_balanced_alone(width):
    model, y = linear(Sigmoid(), BinaryCrossEntropy(), width), (X[:, :width] > 0.5).astype(int)
    weights = np.stack([compute_sample_weight("balanced", column) for column in y.T], 1)
    assert_descends(model, fit(model, (X, y), class_weight="balanced")[0], weights * (expit(logits(model)) - y) / 24)


def test_a_taggers_classes_are_balanced_without_its_padding():
    model, x, y = linear(shape=(None, 4), reduction="positions"), X.reshape(4, 6, 4), Y.reshape(4, 6)
    mask = np.arange(6) < np.array([[6], [2], [3], [5]])
    losses = -np.take_along_axis(log_softmax(logits(model, x), -1), y[..., None], -1)[mask, 0]
    expected = np.mean(compute_sample_weight("balanced", y[mask]) * losses)
    assert fit(model, Batch(x, y, mask), class_weight="balanced")[1].loss == pytest.approx([expected], rel=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"class_weight": {3: 1}}, "names 3, but the classes are 0 to 2"),
        ({"class_weight": {0: -1}}, "not negative"),
        ({"class_weight": "even"}, "or 'balanced'"),
        ({"sample_weight": [1, 2]}, r"shape \[24\]"),
        ({"validation": 1.5}, "between 0 and 1"),
        ({"accumulate": 0}, "at least 1"),
        ({"metrics": ["mse"]}, "no metric 'mse'"),
        ({"metrics": ["span_f1"]}, "B-PER"),
        ({"metrics": ["bleu"]}, "writes a sequence"),
        ({"data": [(X, Y)], "sample_weight": Y}, "all the examples at once"),
        ({"data": [(X, Y)], "validation": 0.5}, "all the examples at once"),
    ],
)
def test_what_cannot_be_honoured_is_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(linear(), **{"data": (X, Y)} | options)


def test_a_share_is_held_out_with_its_part_of_each_class():
    held = []

    def note(actual, predicted):
        held.append(np.bincount(actual).tolist())
        return 0

    y, model = np.repeat([0, 1, 2], [12, 8, 4]), linear()
    trained, history = fit(model, (X, y), validation=0.25, metrics=[note])
    assert (held, int(trained.examples)) == ([[3, 2, 1]], 18)
    with pytest.warns(UserWarning, match="learning rate 0"):
        held_loss = fit(model.with_optimizer(SGD(0.0)), (X, y), validation=0.25)[1]["val_loss"][0]
    assert (18 * history["loss"][0] + 6 * held_loss) / 24 == pytest.approx(evaluate(model, (X, y)).loss, rel=1e-5)


def test_early_stopping_watches_a_function():
    stopping, asked = EarlyStopping("val_cohen_kappa_score", patience=2), [metrics.cohen_kappa_score, "roc_auc"]
    best, history = fit(linear(), (X, Y), epochs=30, validation=(X, Y), metrics=asked, callbacks=stopping)
    frame = history.to_frame()
    assert frame["val_cohen_kappa_score"].max() == metrics.cohen_kappa_score(Y, logits(best).argmax(1))
    assert frame["epoch"].tolist() == list(range(1, len(frame) + 1))
    assert len(frame) < 30
    assert "val_roc_auc" in frame


def test_without_validation_metrics_are_those_of_the_training_data():
    trained, history = fit(linear(), (X, Y), metrics="f1")
    assert history["f1"] == pytest.approx([metrics.f1_score(Y, logits(trained).argmax(1), average="macro")])


def test_accumulating_is_training_on_the_joined_batches():
    model, x, y = linear(shape=(None, 4), l2=0.1, reduction="positions"), X.reshape(8, 3, 4), Y.reshape(8, 3)
    data = Batch(x, y, np.arange(3) <= np.array([[0], [0], [2], [1], [2], [2], [0], [1]]))
    joined, expected = fit(model, data, batch_size=6, shuffle=False, epochs=2)
    trained, history = fit(model, in_batches(data, 2), accumulate=3, epochs=2)
    assert (int(trained.step), int(trained.examples)) == (4, 16)
    np.testing.assert_allclose(history.loss, expected.loss, rtol=1e-5)
    np.testing.assert_allclose(trained.params["out"]["w"], joined.params["out"]["w"], atol=1e-6)


def test_an_accumulating_run_resumes_within_an_epoch(tmp_path):
    class Stop(functional.Callback):
        every = 1

        def on_batches(self, run):
            run.stop()

    options = {"batch_size": 8, "accumulate": 2, "epochs": 2}
    fit(classifier(), points(), **options, checkpoint=tmp_path, callbacks=Stop())
    assert_identical(*(fit(classifier(), points(), **options, checkpoint=to)[0] for to in (tmp_path, None)))


@pytest.mark.parametrize(
    "function",
    [
        optax.softmax_cross_entropy,
        lambda z, y: optax.softmax_cross_entropy_with_integer_labels(z, y).mean(),
        lambda y_true, y_pred: -y_true * jnp.log(y_pred),
    ],
)
def test_a_function_is_a_loss(function):
    model = linear().with_loss(function)
    trained, loss = functional.train_step(model, (X, Y))
    assert loss == pytest.approx(metrics.log_loss(Y, softmax(logits(model), 1)), rel=1e-5)
    assert_descends(model, trained, (softmax(logits(model), 1) - ONE_HOT) / 24)


def test_a_function_that_takes_the_mean_cannot_be_masked_or_weighted():
    model = linear(loss=lambda z, y: optax.softmax_cross_entropy(z, y).mean())
    with pytest.raises(ValueError, match="what a mask leaves out"):
        functional.loss(model, Batch(X, Y, None, Y > 0))
    with pytest.raises(ValueError, match="cannot take weights"):
        fit(model, (X, Y), sample_weight=Y)


def test_optax_schedules_and_multi_steps_serve_as_they_are():
    model = linear()
    slopes = (softmax(logits(model), 1) - ONE_HOT) / 24
    scheduled = model.with_optimizer(SGD(optax.linear_schedule(0.5, 0, 10)))
    assert_descends(model, functional.train_step(scheduled, (X, Y))[0], slopes / 2)
    assert_descends(
        model, fit(model.with_optimizer(optax.MultiSteps(optax.sgd(1), 2)), (X, Y), batch_size=12)[0], slopes
    )


def test_a_new_optimiser_starts_its_schedule_afresh(tmp_path):
    first, _ = fit(linear(), (X, Y), epochs=3)
    functional.save(first.with_optimizer(SGD(Exponential(1.0, 0.5))), tmp_path)
    model = functional.load(tmp_path)
    for rate in (1, 0.5):
        trained = functional.train_step(model, (X, Y))[0]
        assert_descends(model, trained, rate * (softmax(logits(model), 1) - ONE_HOT) / 24)
        model = trained
    assert model.step == 5


def test_a_model_is_frozen_and_edited_as_its_graph_is():
    model = edits.freeze(classifier(), "hidden")
    trained = functional.train_step(model, (X, Y))[0]
    assert np.array_equal(trained.params["hidden"]["w"], model.params["hidden"]["w"])
    assert not np.array_equal(trained.params["out"]["w"], model.params["out"]["w"])
    wider = edits.replace_layer(trained, "out", Dense(5))
    assert wider.params["out"]["w"].shape == (8, 5)
    assert np.array_equal(wider.statistics["norm"]["var"], trained.statistics["norm"]["var"])
