"""Padding changes nothing, whatever it holds. The layers' arithmetic is judged against real DL4J in tests/oracle."""

import jax
import numpy as np
import pytest

import functional
from functional import Batch, Graph, Input
from functional.activations import Softmax
from functional.layers import LSTM, BatchNorm, Bidirectional, Conv, Dense, GlobalPool, LastStep, Pool, SimpleRNN
from functional.losses import CrossEntropy

NETWORKS = {
    "last step": (LSTM(3, peepholes=True), LastStep()),
    "bidirectional mean": (Bidirectional(SimpleRNN(3)), GlobalPool("mean")),
    "reversed norm": (LSTM(3, reverse=True), GlobalPool("norm")),
    "convolution": (Dense(3), Conv(3, (2,), mask_rule="all"), Pool((2,), stride=1, mask_rule="all"), GlobalPool()),
    "batch norm": (Dense(3), BatchNorm(), GlobalPool("max")),
}


def model_of(layers):
    named = {str(index): layer for index, layer in enumerate((*layers, Dense(2)))}
    return functional.init(Graph.sequential(Input("x", (None, 2)), named, Softmax(), CrossEntropy()))


def loss_and_gradient(model, batch):
    return jax.value_and_grad(lambda params: functional.loss(model.replace(params=params), batch))(model.params)


@pytest.mark.parametrize("name", NETWORKS)
def test_padding_changes_neither_loss_nor_gradient(rng, name):
    model, x, y = model_of(NETWORKS[name]), rng.normal(size=(2, 4, 2)), [0, 1]
    padded = np.concatenate([x, np.full((2, 3, 2), np.nan)], 1)
    actual = loss_and_gradient(model, Batch(padded, y, ~np.isnan(padded[..., 0])))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), actual, loss_and_gradient(model, (x, y)))


@pytest.mark.parametrize("last", [GlobalPool("max"), GlobalPool("mean"), GlobalPool("norm"), LastStep()], ids=str)
def test_an_example_that_is_all_padding_is_harmless(rng, last):
    batch = Batch(rng.normal(size=(2, 3, 2)), [0, 1], np.array([[1, 1, 0], [0, 0, 0]]))
    assert all(
        np.isfinite(leaf).all() for leaf in jax.tree.leaves(loss_and_gradient(model_of((Dense(3), last)), batch))
    )


def test_a_sequence_fed_in_pieces_equals_the_whole(rng):
    model, x = model_of((LSTM(3), SimpleRNN(4))), rng.normal(size=(2, 6, 2))
    first, carry = functional.stream(model, x[:, :3])
    second, _ = functional.stream(model, x[:, 3:], carry)
    np.testing.assert_allclose(np.concatenate([first, second], 1), model.predict(x), atol=1e-6)
    with pytest.raises(ValueError, match="batch size"):
        functional.stream(model, x[:1], carry)
    with pytest.raises(ValueError, match="reads later time steps"):
        functional.stream(model_of((Bidirectional(LSTM(3)),)), x)


def test_a_last_window_may_overhang():
    x = np.arange(5.0).reshape(1, 5, 1)
    assert Pool((2,), "mean", ceil=True).apply({}, x).ravel().tolist() == [0.5, 2.5, 4]
