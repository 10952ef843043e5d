"""Sequences of many lengths are padded to a few, and only where that changes no number."""

import jax
import pytest

import functional
from functional import Batch, Graph, Input, Output, chain
from functional.activations import Softmax, Tanh
from functional.data.sources import Source
from functional.layers import LSTM, BatchNorm, Bidirectional, Conv, Dense, Dropout, Embedding, GlobalPool, LastStep
from functional.losses import CrossEntropy
from functional.model.step import check_batch, length_padding
from functional.optimizers import SGD

TOKENS = Input("x", (None,), ids=True, padding_id=0)
VECTORS = Input("x", (3, None), channels_first=True)


def model_of(source, *layers, **output):
    named = {f"layer{index}": layer for index, layer in enumerate((*layers, Dense(2)))}
    port = Output([*named][-1], Softmax(), CrossEntropy(), channels_first=source.channels_first, **output)
    return functional.init(Graph(source, chain("x", named), port), optimizer=SGD(0.1))


def sentences(rng, length):
    return Batch(rng.integers(1, 9, (2, length)), rng.integers(2, size=2))


@pytest.mark.parametrize(
    ("source", "layers", "output"),
    [
        (TOKENS, [Embedding(9, 3), Conv(2, (3,), Tanh(), padding=((2, 2),)), GlobalPool()], {}),
        (TOKENS, [Embedding(9, 3), Dropout(), Bidirectional(LSTM(2)), LastStep()], {}),
        (VECTORS, [Conv(2, (2,), padding="same"), BatchNorm()], {"reduction": "positions"}),
        (VECTORS, [LSTM(2, on_padding="reset")], {"inherit_mask": False}),
    ],
)
def test_padding_leaves_the_loss_as_it_is(rng, source, layers, output):
    model = model_of(source, *layers, **output)
    steps = Batch(rng.normal(size=(2, 3, 5)), rng.integers(2, size=(2, 5)))
    batch = check_batch(model, sentences(rng, 5) if source.ids else steps)
    padded = length_padding(model)(batch)
    assert padded.inputs["x"].shape[-1] == 16
    assert functional.loss(model, padded) == pytest.approx(float(functional.loss(model, batch)), rel=1e-6)


@pytest.mark.parametrize(
    "layer",
    [
        BatchNorm(count_padding=True),
        Conv(2, (3,)),
        Conv(2, (3,), stride=2, padding="same"),
        Bidirectional(LSTM(2, on_padding="ignore")),
        type("OwnDense", (Dense,), {})(2),
    ],
)
def test_a_layer_that_padding_might_disturb_rules_it_out(rng, layer):
    model = model_of(TOKENS, Embedding(9, 3), layer, GlobalPool())
    batch = check_batch(model, sentences(rng, 5))
    assert length_padding(model)(batch) is batch


def test_batches_of_one_length_are_left_alone(rng):
    model = model_of(TOKENS, Embedding(9, 3), GlobalPool())
    data = [sentences(rng, length) for length in (5, 5, 7, 5)]
    source = Source(data, lambda batch: check_batch(model, batch), pad=length_padding(model))
    assert [batch.inputs["x"].shape[1] for batch in source.batches()] == [5, 5, 16, 5]


def test_an_epoch_of_every_length_compiles_a_few_times(rng, caplog):
    model = model_of(TOKENS, Embedding(9, 5), GlobalPool("mean"))
    data = [sentences(rng, length) for length in rng.permutation(60) + 1]
    with jax.log_compiles():
        history = functional.fit(model, data)[1]
    assert sum("Compiling jit(_train_chunk)" in record.message for record in caplog.records) == 3
    assert history.loss[0] == pytest.approx(float(functional.loss(model, data[0])), rel=1e-6)
