"""`predict` fills and cuts its input. `forward`, which does neither, says what is right."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import softmax

import functional
from functional import Graph, Input
from functional.activations import ReLU, Softmax
from functional.layers import LSTM, Conv, Dense, Embedding, GlobalPool, Merge, SpaceToBatch
from functional.model import inference, pieces
from tests.functional.tiny import compilations


@dataclass(frozen=True)
class Centred(functional.Layer):
    def apply(self, params, x):
        return x - x.mean((0, 1))


@pytest.fixture
def shapes_run(monkeypatch):
    shapes, infer = [], inference._infer

    def noting(model, names, batch, *others):
        shapes.append(batch.inputs["x"].shape)
        return infer(model, names, batch, *others)

    monkeypatch.setattr(inference, "_infer", noting)
    monkeypatch.setattr(pieces, "_USUAL_SHAPES", 0)
    return shapes


@pytest.mark.parametrize(
    ("layers", "shape"),
    [
        ({"conv": Conv(3, (3,), padding="same"), "lstm": LSTM(2)}, (4, 2, 16)),
        ({"conv": Conv(3, (3,), padding=((2, 2),)), "max": GlobalPool()}, (4, 2, 16)),
        ({"conv": Conv(3, (2,), stride=2)}, (4, 2, 5)),
        ({"centred": Centred()}, (3, 2, 5)),
    ],
    ids=["each step", "pooled", "strided", "unknown"],
)
def test_filling_changes_no_number(rng, shapes_run, layers, shape):
    model = functional.init(Graph.sequential(Input("x", (2, None), channels_first=True), layers))
    x = rng.normal(size=(3, 2, 5))
    np.testing.assert_allclose(model.predict(x), functional.forward(model, x).values[0], atol=1e-6)
    assert shapes_run == [shape]


def test_padding_does_not_hide_that_a_sequence_is_too_short(shapes_run):
    model = functional.init(Graph.sequential(Input("x", (None, 2)), {"conv": Conv(1, (4,), mask_rule="all")}))
    with pytest.raises(ValueError, match="'conv'"):
        model.predict(np.ones((1, 3, 2)))


def test_many_shapes_compile_few_programs():
    layers = {"embedding": Embedding(5, 2), "mean": GlobalPool("mean"), "out": Dense(2)}
    model = functional.init(Graph.sequential(Input("x", (None,), ids=True, padding_id=0), layers))
    with compilations() as compiled:
        results = [model.predict(np.ones((size, length), int)) for size in (3, 4) for length in range(1, 17)]
    assert len(compiled) == 3
    np.testing.assert_allclose(np.concatenate(results), np.tile(results[0][0], (7 * 16, 1)), atol=1e-6)


def test_a_large_input_is_cut_by_its_widest_layer(rng, shapes_run, monkeypatch):
    monkeypatch.setattr(pieces, "_WIDEST_BYTES", 20 * 50 * 4)
    model = functional.init(Graph.sequential(Input("x", (2,)), {"a": Dense(50), "b": Dense(3)}, Softmax()))
    x, (a, b) = rng.normal(size=(35, 2)), (np.asarray(model.params[name]["w"]) for name in "ab")
    np.testing.assert_allclose(model.predict(x, logits=True), x @ a @ b, atol=1e-5)
    assert shapes_run == [(16, 2), (16, 2), (4, 2)]
    np.testing.assert_allclose(model.predict(x[:4]), softmax(x[:4] @ a @ b, 1), atol=1e-5)


def test_logits_are_refused_where_the_activation_is_inside_the_layer():
    with pytest.raises(ValueError, match="logits are not known"):
        functional.init(Graph.sequential(Input("x", (2,)), {"out": Dense(2, ReLU())})).predict([[1, 2]], logits=True)


@pytest.mark.parametrize(("layer", "inputs"), [(SpaceToBatch((2, 1)), ("x",)), (Merge(-4), ("x", "x"))])
def test_a_layer_that_makes_more_rows_gets_the_batch_as_it_is(rng, shapes_run, layer, inputs):
    model = functional.init(
        Graph((Input("x", (2, 2, 1)),), (functional.Node("y", layer, inputs),), functional.Output("y"))
    )
    assert len(model.predict(rng.normal(size=(3, 2, 2, 1)))) == 6
    assert shapes_run == [(3, 2, 2, 1)]
