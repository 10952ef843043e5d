"""Truncated BPTT and recurrent state."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from compat import ConversionWarning
from compat import dl4j as d
from tests.compat.dl4j.networks.samples import one_hot_series, settings, softmax, started


def recurrent(kind, n_in=2):
    return kind.Builder().nIn(n_in).nOut(4).build()


def head():
    return d.RnnOutputLayer.Builder().activation(d.Activation.SOFTMAX).nIn(4).nOut(3).build()


def truncated(*layers, builder=None):
    return started((builder or settings(d.Sgd(0.1))).list(*layers).backpropType("TruncatedBPTT").tBPTTLength(3).build())


@pytest.mark.parametrize(
    "kind", [d.SimpleRnn, *(pytest.param(k, marks=pytest.mark.slow) for k in (d.LSTM, d.GravesLSTM))]
)
def test_a_series_in_pieces_equals_the_whole(kind, rng):
    network = started(settings().list(recurrent(kind), recurrent(kind, 4), head()).build())
    graph, x = network.toComputationGraph(), rng.random((3, 2, 6))
    whole = network.output(x)
    assert_allclose(np.concatenate([network.rnnTimeStep(piece) for piece in np.split(x, 3, 2)], 2), whole, atol=1e-6)
    assert_allclose(np.stack([graph.rnnTimeStep(x[..., t])[0] for t in range(6)], 2), whole, atol=1e-6)


def test_state_is_got_set_and_cleared(rng):
    network, x = started(settings().list(recurrent(d.LSTM), head()).build()), rng.random((3, 2, 2))
    assert network.rnnGetPreviousState(0) == {}
    first = network.rnnTimeStep(x)
    state = network.rnnGetPreviousState(0)
    assert sorted(state) == ["prevAct", "prevMem"]
    peeked = network.rnnActivateUsingStoredState(x, False, False)[-1]
    with pytest.raises(ValueError, match="batch size changed in mid-stream, from 3 to 1"):
        network.rnnTimeStep(x[:1])
    with pytest.raises(ValueError, match=r"must be \[batch, 4\]"):
        network.rnnSetPreviousState(0, {"prevAct": np.zeros((3, 5)), "prevMem": np.zeros((3, 5))})
    assert_allclose(network.rnnTimeStep(x), peeked, atol=1e-6)
    assert np.abs(peeked - first).max() > 1e-3
    network.rnnClearPreviousState()
    assert_array_equal(network.rnnTimeStep(x), first)
    network.rnnSetPreviousState(0, state)
    assert_allclose(network.rnnTimeStep(x), peeked, atol=1e-6)


def test_each_window_descends_its_own_gradient_from_the_carried_state(rng):
    network = truncated(recurrent(d.SimpleRnn), head())
    x, y = rng.random((2, 2, 7)), one_hot_series(rng, 2, 3, 7)
    mask = np.array([[1] * 7, [1] * 5 + [0] * 2])
    by_hand = network.clone()
    for window in (slice(0, 3), slice(3, 6), slice(6, 7)):
        by_hand.setLayerMaskArrays(mask[:, window], mask[:, window])
        by_hand.rnnActivateUsingStoredState(x[..., window], False, True)
        by_hand.setLabels(y[..., window])
        by_hand.computeGradientAndScore()
        by_hand.params()[:] -= 0.1 / 2 * by_hand.gradient().gradient()
        by_hand.updateRnnStateWithTBPTTState()
    network.fit(d.DataSet(x, y, mask, mask))
    assert network.getIterationCount() == 3
    assert_allclose(network.params(), by_hand.params(), atol=1e-6)


@pytest.mark.slow
def test_old_releases_drop_the_short_window(rng):
    builder = d.NeuralNetConfiguration.Builder(version="0.6.0").iterations(2).list(recurrent(d.GravesLSTM), head())
    network = started(builder.backpropType("TruncatedBPTT").tBPTTLength(3).pretrain(False).backprop(True).build())
    network.fit(rng.random((1, 2, 5)), one_hot_series(rng, 1, 3, 5))
    with pytest.warns(ConversionWarning, match="too few for one window"):
        network.fit(rng.random((1, 2, 2)), one_hot_series(rng, 1, 3, 2))
    assert network.getIterationCount() == 2


def test_batches_that_dl4j_skips_are_skipped_with_a_warning(rng):
    builder = settings().graphBuilder().addInputs("long", "short").addLayer("a", recurrent(d.SimpleRnn), "long")
    builder.addVertex("last", d.LastTimeStepVertex("long"), "a").addLayer("b", head(), "short")
    builder.addLayer("out", softmax(4), "last").setOutputs("out", "b").backpropType("TruncatedBPTT")
    graph = started(builder.build())
    with pytest.warns(ConversionWarning, match="input 'long' 5, input 'short' 4"):
        graph.fit([rng.random((1, 2, 5)), rng.random((1, 4, 4))], [np.eye(3)[:1], one_hot_series(rng, 1, 3, 4)])
    pooled = truncated(d.LastTimeStep(recurrent(d.SimpleRnn)), softmax(4))
    with pytest.warns(ConversionWarning, match="needs a sequence of labels"):
        pooled.fit(rng.random((1, 2, 5)), np.eye(3)[:1])
    assert graph.getIterationCount() == pooled.getIterationCount() == 0


def test_bidirectional_layers_cannot_take_pieces(rng):
    network = truncated(d.Bidirectional("ADD", recurrent(d.SimpleRnn)), head())
    x = rng.random((1, 2, 5))
    for call in (lambda: network.rnnTimeStep(x), lambda: network.fit(x, one_hot_series(rng, 1, 3, 5))):
        with pytest.raises(ValueError, match=r"'layer0'.*reads time backwards"):
            call()


def test_external_errors_go_back_only_the_backward_length(rng):
    builder = settings().graphBuilder().addInputs("in").addLayer("rnn", recurrent(d.SimpleRnn), "in").setOutputs("rnn")
    graph = started(builder.backpropType("TruncatedBPTT").tBPTTBackwardLength(2).build())
    x, errors = rng.random((1, 2, 5)), rng.random((1, 4, 5))
    graph.feedForward(x, True)
    late = graph.backpropGradient(errors).gradient()
    errors[..., :3] = 0
    assert late.any()
    assert_array_equal(graph.backpropGradient(errors).gradient(), late)
