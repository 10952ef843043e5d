"""The conditional random field against a sum over every path."""

from itertools import product

import jax
import numpy as np
import pytest

import functional
from functional import Batch, Graph, Input
from functional.layers import CRF

RNG = np.random.default_rng(5)
SCORES, W = RNG.normal(size=(3, 4, 3)).astype("float32"), 2 * RNG.normal(size=(5, 3)).astype("float32")
MASK = np.array([[1, 1, 1, 1], [0, 1, 0, 1], [1, 0, 0, 0]])
LABELS = RNG.integers(3, size=(3, 4))


def paths(example):
    """Each path over the unmasked steps, and its probability."""
    scores = SCORES[example][MASK[example] == 1]
    every = np.array(list(product(range(3), repeat=len(scores))))
    steps = scores[np.arange(len(scores)), every].sum(1) + W[2 + every[:, :-1], every[:, 1:]].sum(1)
    weights = np.exp(W[0, every[:, 0]] + steps + W[1, every[:, -1]], dtype=float)
    return every, weights / weights.sum()


@pytest.fixture(scope="module")
def model():
    nodes, output = CRF.head("tags", "scores")
    return functional.init(Graph((Input("scores", (None, 3)),), nodes, (output,)), variables=({"tags": {"w": W}}, {}))


def test_predict_gives_the_marginals(model):
    for example, found in enumerate(model.predict(SCORES, mask=MASK)):
        every, chances = paths(example)
        np.testing.assert_allclose(found[MASK[example] == 1], np.tensordot(chances, np.eye(3)[every], 1), atol=1e-6)


def test_the_loss_sums_over_the_unlabelled_steps(model):
    labelled, expected = MASK * [1, 0, 1, 1], 0
    for example in range(3):
        every, chances = paths(example)
        steps = MASK[example] == 1
        expected -= np.log(chances[((every == LABELS[example, steps]) | (labelled[example, steps] == 0)).all(1)].sum())
    batch = Batch(SCORES, LABELS, MASK, labelled)
    loss, gradient = jax.value_and_grad(lambda p: functional.loss(model.replace(params=p), batch))(model.params)
    assert loss == pytest.approx(expected / labelled.sum(), rel=1e-5)
    assert np.isfinite(gradient["tags"]["w"]).all()


def test_the_path_is_the_likeliest_and_not_each_steps_own_best(model):
    best = np.zeros_like(LABELS)
    for example in range(3):
        every, chances = paths(example)
        best[example, MASK[example] == 1] = every[chances.argmax()]
    assert (model.predict(SCORES, mask=MASK).argmax(-1) * MASK != best).any()
    np.testing.assert_array_equal(jax.jit(CRF("path"))({"w": W}, SCORES, mask=MASK).argmax(-1), best)
