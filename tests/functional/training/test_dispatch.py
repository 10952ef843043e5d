"""However batches are grouped, gathered or read ahead, each is trained once, in order."""

import jax
import numpy as np
import pytest

import functional
from functional import Batch, Graph, Input
from functional.core.devices import targeting
from functional.data.sources import Lookahead
from functional.kernels.cpu.canonical import is_slow_in_a_loop
from functional.layers import Conv, Dense, Flatten
from functional.losses import SquaredError
from functional.optimizers import SGD
from functional.training import resident


@pytest.fixture(scope="module")
def model():
    return functional.init(Graph.sequential(Input("x", (3,)), {"out": Dense(1)}, loss=SquaredError()), optimizer=SGD())


@pytest.fixture
def arrays(rng):
    return rng.normal(size=(203, 3)).astype("float32"), rng.normal(size=(203, 1)).astype("float32")


def step_by_step(model, x, y):
    losses = []
    for start in range(0, len(x), 2):
        model, loss = functional.train_step(model, (x[start : start + 2], y[start : start + 2]))
        losses.append(float(loss))
    return losses


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
def test_arrays_are_gathered_in_blocks(model, arrays, layout):
    history = functional.fit(model, (layout(arrays[0]), arrays[1]), batch_size=2, shuffle=False)[1]
    np.testing.assert_allclose(history.loss, step_by_step(model, *arrays), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(("free", "uploads"), [(1 << 20, 1), (1000, 0)])
def test_an_accelerator_keeps_arrays_that_fit_and_gathers_the_same_batches(model, arrays, monkeypatch, free, uploads):
    expected, copies, gather = functional.fit(model, arrays, epochs=2, batch_size=2)[1].loss, {}, resident._gather
    monkeypatch.setattr(resident, "free_bytes", lambda device: free)
    monkeypatch.setattr(resident, "_gather", lambda copy, rows: gather(copies.setdefault(id(copy), copy), rows))
    with targeting("gpu"):
        np.testing.assert_allclose(functional.fit(model, arrays, epochs=2, batch_size=2)[1].loss, expected, rtol=1e-6)
    assert len(copies) == uploads


def test_an_iterator_may_reuse_its_buffers(model, arrays):
    x, y = (array[:200] for array in arrays)

    def batches():
        buffers = np.empty((2, 3), "float32"), np.empty((2, 1), "float32")
        for start in range(0, len(x), 2):
            buffers[0][:], buffers[1][:] = x[start : start + 2], y[start : start + 2]
            yield Batch(*buffers)

    assert functional.fit(model, batches)[1].loss == functional.fit(model, (x, y), batch_size=2, shuffle=False)[1].loss


def test_the_next_batch_is_read_while_one_is_trained(model, arrays):
    read, seen = [], []

    def batches():
        for number in range(1, 5):
            read.append(number)
            yield arrays[0][:2], arrays[1][:2]

    class Watch(functional.Callback):
        every = 1

        def on_batches(self, run):
            seen.append(len(read))

    functional.fit(model, batches, callbacks=[Watch()])
    assert seen == [2, 3, 4, 4]


def test_an_error_in_reading_ahead_waits_for_its_turn():
    def batches():
        yield Batch(np.ones(1))
        raise OSError("the disk is gone")

    stream = Lookahead(batches())
    assert [stream.read_ahead() for _ in range(3)] == [True, False, False]
    assert stream.peek().inputs == 1
    stream.advance()
    with pytest.raises(OSError, match="the disk is gone"):
        stream.peek()


def test_the_train_step_runs_inside_a_jit_of_the_user_even_on_constants(model, arrays):
    batch = arrays[0][:2], arrays[1][:2]
    assert jax.jit(lambda: functional.train_step(model, batch)[1])() == pytest.approx(step_by_step(model, *batch)[0])


def test_only_a_plain_convolution_is_kept_out_of_the_loop_and_it_trains_the_same(rng):
    layers = {"conv": Conv(2, (2,)), "flat": Flatten(), "out": Dense(1)}
    tuned = functional.init(Graph.sequential(Input("x", (4, 3)), layers, loss=SquaredError()), optimizer=SGD())
    plain, data = tuned.with_numerics(tuned=False), (rng.normal(size=(40, 4, 3)), rng.normal(size=(40, 1)))
    with jax.default_device("cpu"):
        steps = [jax.make_jaxpr(functional.train_step)(model, data) for model in (tuned, plain)]
    assert list(map(is_slow_in_a_loop, steps)) == [False, True]
    looped, single = (functional.fit(m, data, batch_size=2)[1].loss for m in (tuned, plain))
    assert len(single) == 20
    np.testing.assert_allclose(single, looped, rtol=1e-4, atol=1e-6)
