"""bfloat16 compute with float32 parameters."""

import jax
import numpy as np
import pytest

import functional
from functional import Graph, Input
from functional.activations import ReLU, Softmax
from functional.layers import (
    LSTM,
    BatchNorm,
    Conv,
    ConvTranspose,
    Dense,
    Embedding,
    GlobalPool,
    OverTime,
    SeparableConv,
)
from functional.losses import CrossEntropy


def test_products_are_narrow_and_everything_that_is_kept_is_wide(rng):
    layers = {"lstm": LSTM(4), "conv": Conv(4, (2,), ReLU()), "max": GlobalPool(), "norm": BatchNorm(), "out": Dense(2)}
    wide = functional.init(Graph.sequential(Input("x", (5, 3)), layers, Softmax(), CrossEntropy()))
    narrow, batch = wide.with_numerics(compute="bfloat16"), (rng.normal(size=(16, 5, 3)), rng.integers(2, size=16))
    trained, loss = functional.train_step(narrow, batch)
    exact = float(functional.loss(wide, batch))
    assert loss != exact
    assert loss == pytest.approx(exact, rel=0.03)
    assert [leaf.dtype for leaf in jax.tree.leaves(trained)] == [leaf.dtype for leaf in jax.tree.leaves(wide)]


def test_ids_that_travel_as_floats_are_not_rounded():
    graph = Graph.sequential(Input("x", (1,)), {"table": Embedding(300, 2), "out": Dense(2)})
    model = functional.init(graph).with_numerics(compute="bfloat16")
    rows = model.predict(np.array([[257.0]]), outputs="table")
    np.testing.assert_array_equal(rows[0, 0], model.params["table"]["w"][257])


def over_time(**layers):
    nodes = functional.chain("row", layers)
    return OverTime(Graph(Input("row"), nodes, functional.Output(nodes[-1].name)))


@pytest.mark.parametrize(
    ("layer", "source"),
    [
        (ConvTranspose(2, (2,)), Input("x", (5, 3))),
        (SeparableConv(2, (2,)), Input("x", (5, 3))),
        (over_time(dense=Dense(2)), Input("x", (5, 3))),
        (over_time(inner=over_time(dense=Dense(2))), Input("x", (5, 4, 3))),
        (over_time(table=Embedding(9, 3), dense=Dense(2)), Input("x", (5, 1))),
    ],
)
def test_every_product_is_narrow_wherever_its_layer_stands(layer, source):
    model = functional.init(Graph.sequential(source, {"layer": layer})).with_numerics(compute="bfloat16")
    program = jax.jit(model.predict).lower(np.ones((2, *source.shape), "float32")).as_text()
    products = [line for line in program.splitlines() if "dot_general" in line or "stablehlo.convolution" in line]
    assert products
    assert all("xbf16>" in line and "xf32>" not in line for line in products)
