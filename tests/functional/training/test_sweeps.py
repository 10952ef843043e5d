"""Ensembles, and settings that compile nothing. A member is held to the same model trained alone."""

import jax
import numpy as np
import optax
import pytest

import functional
from functional import EarlyStopping, Graph, Input, Node, Output, evaluate, fit, stack, unstack
from functional.activations import Softmax, Tanh
from functional.layers import Dense, Dropout
from functional.losses import CrossEntropy
from functional.optimizers import SGD, Adam
from functional.regularizers import Penalty
from functional.schedules import Cosine
from tests.functional.tiny import assert_identical, compilations, points

DATA, TEST = points(32), points(32, seed=1)


def network(seed=0, optimizer=SGD(0.1), dropout=0.25, l2=0.01, width=5):
    nodes = (
        Node("hidden", Dense(width, Tanh()), "x", penalties=Penalty(l2=l2)),
        Node("drop", Dropout(dropout), "hidden"),
        Node("out", Dense(3), "drop"),
    )
    graph = Graph(Input("x", (4,)), nodes, Output("out", Softmax(), CrossEntropy()))
    return functional.init(graph, seed, optimizer=optimizer)


@pytest.fixture(scope="module")
def models():
    return [network(0, SGD(0.1)), network(1, SGD(3.0), dropout=0.5), network(2, SGD(0.7), l2=0.1)]


def assert_close(model, other):
    assert jax.tree.structure(model) == jax.tree.structure(other)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-4), model, other)


def test_new_settings_compile_nothing_and_take_effect():
    def run(rate, dropout, l2):
        model = network(0, Adam(Cosine(rate, 10), weight_decay=l2), dropout, l2)
        model = fit(model, DATA, validation=TEST)[0]
        model.predict(TEST[0])
        return model

    first = run(0.1, 0.2, 0.01)
    with compilations() as compiled:
        model = run(0.03, 0.4, 0.2)
    assert compiled == []
    assert (model.optimizer.learning_rate.peak, model.graph["drop"].layer.rate) == (0.03, 0.4)
    for trained, rate, decay in ((first, 0.1, 0.01), (model, 0.03, 0.2)):  # Adam's first step is the gradient's sign
        before = network().params["out"]["w"]
        np.testing.assert_allclose(abs(before * (1 - rate * decay) - trained.params["out"]["w"]), rate, rtol=1e-3)


def test_each_member_trains_and_stops_as_it_would_alone(models):
    options = {"epochs": 12, "batch_size": 8, "validation": TEST, "callbacks": EarlyStopping(patience=1)}
    ensemble, history = fit(stack(models), DATA, **options)
    alone = [fit(model, DATA, **options) for model in models]
    assert len({len(own.epochs) for _, own in alone}) > 1
    for index, (member, (model, own)) in enumerate(zip(unstack(ensemble), alone, strict=True)):
        assert_close(member, model)
        np.testing.assert_allclose(history.loss[index][: len(own.loss)], own.loss, atol=2e-4)
        np.testing.assert_allclose(history["val_loss"][index, : len(own.epochs)], own["val_loss"], atol=2e-4)
    assert history.to_frame().groupby("member")["epoch"].max().tolist() == [len(history.epochs)] * 3
    found, own = evaluate(ensemble, TEST), [evaluate(model, TEST) for model, _ in alone]
    assert found.accuracy.tolist() == dict(found)["accuracy"].tolist() == [each.accuracy for each in own]
    assert found.confusion_matrix.shape == (3, 3, 3)
    expected = [model.predict(TEST[0]) for model, _ in alone]
    np.testing.assert_allclose(ensemble.predict(TEST[0], batch_size=20), expected, atol=2e-4)


def test_an_ensemble_is_saved_and_resumed(models, tmp_path):
    options = {"batch_size": 8, "validation": TEST}
    fit(stack(models), DATA, **options, checkpoint=tmp_path)
    resumed, history = fit(functional.load(tmp_path), DATA, epochs=2, **options, checkpoint=tmp_path)
    expected, whole = fit(stack(models), DATA, epochs=2, **options)
    assert_identical(resumed, expected)
    assert np.array_equal(history.loss, whole.loss)
    assert [member.optimizer for member in unstack(resumed)] == [model.optimizer for model in models]


def test_one_member_that_diverges_ends_no_sweep(models):
    wild = models[1].with_optimizer(SGD(1e30))
    with pytest.warns(UserWarning, match=r"members \[1\]"):
        ensemble, history = fit(stack([models[0], wild, models[2]]), DATA, epochs=2, batch_size=8, validation=TEST)
    assert np.isnan(history["val_accuracy"][:, -1]).tolist() == [False, True, False]
    assert_close(unstack(ensemble)[2], fit(models[2], DATA, epochs=2, batch_size=8)[0])


def test_models_that_differ_in_more_are_refused(models):
    with pytest.raises(ValueError, match=r"graph.nodes\['hidden'\].layer.features: 5 and 6"):
        stack([models[0], network(width=6)])
    with pytest.raises(ValueError, match="an optax one they must share"):
        stack(models[0].with_optimizer(optax.sgd(rate)) for rate in (0.1, 0.2))
    with pytest.raises(ValueError, match="unstack"):
        jax.vmap(lambda model: model.predict(TEST[0]))(stack(models))
