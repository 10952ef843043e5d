"""Inputs that could give a wrong number without a word."""

import signal
import sys
from types import SimpleNamespace

import jax
import numpy as np
import pandas
import pytest
from scipy.special import log_softmax

import functional
from functional import Batch, Graph, Input, Output, evaluate, fit
from functional.activations import Identity, Softmax
from functional.layers import AutoEncoder, BatchNorm, Dense
from functional.losses import CrossEntropy, SquaredError
from tests.functional.tiny import classifier, in_batches, points

X, Y = points()
HOLED = np.where(np.arange(48)[:, None] == 35, np.nan, X)


def passing(*output, **options):
    return functional.init(Graph(Input("x"), (), Output("x", *output, **options)))


def test_nan_is_reported_with_its_example():
    with pytest.raises(ValueError, match=r"predictions .* NaN for example 35"):
        evaluate(classifier(), (HOLED, Y), batch_size=16)
    with pytest.raises(ValueError, match=r"labels .* NaN for example 35"):
        evaluate(passing(Identity(), SquaredError()), (X, HOLED))


def test_nan_in_the_validation_data_is_reported_before_any_training():
    with pytest.raises(ValueError, match=r"validation data.*example 35"):
        fit(classifier(), (X, Y), validation=(HOLED, Y), callbacks=lambda run: pytest.fail("it has trained"))


def test_an_interrupt_in_a_notebook_ends_pretraining_and_marks_the_history(monkeypatch):
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=None)))
    model = functional.init(Graph.sequential(Input("x", (4,)), {"a": AutoEncoder(3), "b": AutoEncoder(2)}))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.warns(UserWarning, match="interrupted"):
            _, histories = functional.pretrain(
                model, X[:32], epochs=5, callbacks=lambda run: signal.raise_signal(signal.SIGINT), progress=False
            )
    finally:
        signal.signal(signal.SIGINT, before)
    assert [(name, len(each.epochs), each.interrupted) for name, each in histories.items()] == [("a", 1, True)]
    assert "INTERRUPTED" in repr(histories["a"])


def test_a_lone_last_example_joins_the_batch_before_or_is_warned_of():
    layers = {"norm": BatchNorm(), "out": Dense(3)}
    model = functional.init(Graph.sequential(Input("x", (4,)), layers, Softmax(), CrossEntropy()))
    data = X[:25], Y[:25]
    trained, _ = fit(model, data, batch_size=8, shuffle=False)
    joined, _ = fit(model, [(X[part], Y[part]) for part in (slice(8), slice(8, 16), slice(16, 25))])
    assert (int(trained.step), int(trained.examples)) == (3, 25)
    np.testing.assert_array_equal(trained.statistics["norm"]["var"], joined.statistics["norm"]["var"])
    with pytest.warns(UserWarning, match="last batch holds one example"):
        fit(model, in_batches(data, 8))


@pytest.mark.parametrize("how", ["label mask", "-100", "-100 under jit", "masked arrays"])
def test_neither_padding_nor_a_label_that_is_left_out_counts(how):
    model, z, y = passing(Softmax(), CrossEntropy(), reduction="positions"), X.reshape(8, 6, 4), Y.reshape(8, 6)
    real, labelled = np.arange(6) <= np.arange(8)[:, None], np.broadcast_to(np.arange(6) != 1, (8, 6))
    batch = {
        "label mask": Batch(z, y, real, labelled),
        "masked arrays": Batch(np.ma.array(z, mask=np.repeat(~real[..., None], 4, 2)), np.ma.array(y, mask=~labelled)),
    }.get(how, Batch(z, np.where(labelled, y, -100), real))
    loss = (jax.jit(functional.loss) if "jit" in how else functional.loss)(model, batch)
    expected = -np.take_along_axis(log_softmax(z, -1), y[..., None], -1)[real & labelled].mean()
    assert loss == pytest.approx(expected, rel=1e-5)


def test_masked_single_values_are_left_out_of_labels_and_refused_in_inputs():
    model, holed = passing(Identity(), SquaredError()), np.ma.masked_greater(X, 1.5)
    assert evaluate(model, (0 * X, holed)).mse == pytest.approx(np.square(holed).mean(0).mean(), rel=1e-5)
    with pytest.raises(ValueError, match=f"masked values in example {holed.mask.any(1).argmax()}"):
        model.predict(holed)


def test_a_frame_may_mix_its_kinds_of_number():
    frame = pandas.DataFrame({"a": [True, False], "b": [0.5, 2.0], "c": pandas.array([3, 4], "Int64")})
    assert passing().predict(frame).tolist() == [[1, 0.5, 3], [0, 2, 4]]


def test_several_classes_under_a_softmax_are_warned_of():
    with pytest.warns(UserWarning, match="several classes at once"):
        functional.loss(passing(Softmax(), CrossEntropy()), (X, X > 0))
