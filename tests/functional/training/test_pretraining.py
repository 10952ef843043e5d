import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import functional
from functional import Graph, Input
from functional.layers import RBM, AutoEncoder, Dense
from functional.optimizers import SGD


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


def test_one_step_of_contrastive_divergence_above_a_layer_that_stays(rng):
    graph = Graph.sequential(Input("x", (4,)), {"below": Dense(3), "rbm": RBM(2, sample_first=False), "out": Dense(1)})
    model, x = functional.init(graph, optimizer=SGD(0.5)), rng.random((6, 4))
    trained, histories = functional.pretrain(model, x)
    before, after = jax.device_get((model.params, trained.params))
    x, w = x @ before["below"]["w"], before["rbm"]["w"]
    first = sigmoid(x @ w)
    v = sigmoid(first @ w.T)
    h = sigmoid(v @ w)
    assert_allclose(after["rbm"]["w"], w + 0.5 * (x.T @ first - v.T @ h) / 6, atol=1e-6)
    assert_allclose(after["rbm"]["b"], 0.5 * (first - h).mean(0), atol=1e-6)
    assert_allclose(after["rbm"]["visible_b"], 0.5 * (x - v).mean(0), atol=1e-6)
    assert histories["rbm"].loss == pytest.approx([((x - v) ** 2).mean()], rel=1e-5)
    assert np.array_equal(after["below"]["w"], before["below"]["w"])
    assert trained.step == 0


def test_labelled_batches_serve_and_other_layers_are_refused(rng):
    graph = Graph.sequential(Input("x", (4,)), {"code": AutoEncoder(3, corruption=0), "out": Dense(1)})
    model = functional.init(graph, optimizer=SGD(0.5))
    losses = functional.pretrain(model, [functional.Batch(rng.random((6, 4)), np.zeros(6))], epochs=5)[1]["code"].loss
    assert np.all(np.diff(losses) < 0)
    with pytest.raises(ValueError, match=r"'out'.*no loss of its own"):
        functional.pretrain(model, np.ones((2, 4)), layers=["out"])
