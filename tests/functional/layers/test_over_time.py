import jax
import numpy as np
import pytest

import functional
from functional import Context, Graph, Input, Node, Output, Share, Signal
from functional.layers import LSTM, BatchNorm, Dense, Dropout, ElementWise, Embedding, GlobalPool, Subset
from functional.layers.over_time import Cell, Memory, OverTime

MASK = np.array([[1, 1, 1, 1], [1, 0, 1, 0]], "float32")


def lstm_over_time(**options):
    nodes = Node("cell", Cell(LSTM(3)), ("x", "state")), Node("h", Subset(0, 3), "cell")
    return OverTime(Graph((Input("x"), Input("state", (6,))), nodes, Output("h")), Memory("state", "cell"), **options)


def single(layer, source=Input("x", (None, 2))):
    return functional.init(Graph.sequential(source, {"steps": layer}))


@pytest.mark.parametrize("reverse", [False, True])
def test_a_cell_over_time_equals_the_recurrent_layer_whose_parameters_it_shares(rng, reverse):
    shares = tuple(Share(f"cell/{name}", "lstm", name) for name in "wub")
    nodes = (
        Node("lstm", LSTM(3, reverse=reverse), "x"),
        Node("steps", lstm_over_time(reverse=reverse), "x", shares=shares),
    )
    model = functional.init(Graph(Input("x", (None, 2)), nodes, (Output("lstm"), Output("steps"))))
    x = np.where(MASK[..., None], rng.normal(size=(2, 4, 2)), np.nan)
    expected, actual = model.predict(x, mask=MASK)
    assert list(model.params) == ["lstm"]
    assert np.isfinite(actual).all()
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_streaming_in_pieces_equals_one_pass(rng):
    model, x = single(lstm_over_time()), rng.normal(size=(2, 4, 2))
    first, carry = functional.stream(model, x[:, :2])
    second, _ = functional.stream(model, x[:, 2:], carry)
    np.testing.assert_allclose(np.concatenate([first, second], 1), model.predict(x), atol=1e-6)


def test_boots_statics_and_nested_sequences_keep_their_masks(rng):
    nodes = (
        Node("inner", GlobalPool("sum"), "nested"),
        Node("whole", GlobalPool("sum"), "static"),
        Node("total", ElementWise("add"), ("inner", "whole", "before")),
    )
    step = Graph((Input("nested"), Input("static"), Input("before")), nodes, (Output("total"), Output("inner")))
    layer = OverTime(step, Memory("before", "total", boot=True), statics="static")
    nested, static, boot = (rng.normal(size=shape).astype("float32") for shape in ((2, 4, 2, 1), (2, 4, 1), (2, 1)))
    inner_mask = MASK[..., None] * np.array([1, 0], "float32")
    inputs = Signal(nested, inner_mask), Signal(static, MASK), Signal(boot)
    (y, mask), _, carry = jax.jit(lambda inputs: layer.forward({}, {}, None, inputs, Context(2)))(inputs)
    totals = boot + np.cumsum(MASK * (nested[:, :, 0, 0] + (static[..., 0] * MASK).sum(1, keepdims=True)), 1)
    np.testing.assert_allclose(y, MASK[..., None] * np.stack([totals, nested[:, :, 0, 0]], -1), atol=1e-5)
    np.testing.assert_allclose(carry["before"], totals[:, -1:], atol=1e-5)
    np.testing.assert_array_equal(mask, MASK)


def test_each_step_draws_its_own_noise():
    layer = OverTime(Graph.sequential(Input("x"), {"drop": Dropout()}))
    context = Context(1, training=True, root_key=jax.random.PRNGKey(0))
    y = layer.forward({}, {}, None, (Signal(np.ones((1, 2, 64), "float32")),), context)[0].value
    assert (y[0, 0] != y[0, 1]).any()


def test_ids_that_the_step_reads_are_checked():
    layer = OverTime(Graph.sequential(Input("id", ids=True), {"table": Embedding(3, 2)}))
    with pytest.raises(ValueError, match="out of range for 3 ids"):
        single(layer, Input("x", (None,), ids=True)).predict([[1, 3]])


def test_mistakes_in_the_step_are_named():
    step = Graph((Input("x"), Input("before", (2,))), Node("dense", Dense(3), "x"), Output("dense"))
    with pytest.raises(ValueError, match="reads 'dens', which the step lacks"):
        OverTime(step, Memory("before", "dens"))
    with pytest.raises(ValueError, match="'x' has no boot"):
        OverTime(step, Memory("x", "dense"))
    with pytest.raises(ValueError, match=r"'before' starts as float32\[1, 2\], but 'dense' gives float32\[1, 3\]"):
        single(OverTime(step, Memory("before", "dense"))).predict(np.zeros((1, 2, 2)))
    with pytest.raises(ValueError, match="running statistics"):
        single(OverTime(Graph.sequential(Input("x"), {"norm": BatchNorm()})))
