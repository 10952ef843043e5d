import io
import pickle
import signal
import sys
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import functional
from functional import Callback, Graph, Input, NonFiniteLossError, fit
from functional.layers import Dense
from functional.losses import SquaredError
from functional.optimizers import SGD
from functional.training import recovery
from functional.training.run import Run
from functional.training.stopping import EarlyStopping
from tests.functional.tiny import assert_identical, classifier, in_batches, points

DATA = points()


@pytest.fixture(scope="module")
def model():
    return classifier()


class Every(Callback):
    def __init__(self, every, action):
        self.every, self.on_batches = every, action


def line(rate=0.1):
    graph = Graph.sequential(Input("x", (1,)), {"line": Dense(1, use_bias=False)}, loss=SquaredError())
    return functional.init(graph, optimizer=SGD(rate), variables=({"line": {"w": np.ones((1, 1))}}, {}))


def test_follows_gradient_descent_worked_by_hand():
    x, y, w, losses = np.arange(1.0, 5.0)[:, None], np.array([[2.0], [3], [7], [8]]), 1.0, []
    for rows in [slice(0, 3), slice(3, 4)] * 2:
        losses.append(np.mean((w * x[rows] - y[rows]) ** 2))
        w -= 0.01 * np.mean(2 * (w * x[rows] - y[rows]) * x[rows])
    trained, history = fit(line(0.01), (x, y), epochs=2, batch_size=3, shuffle=False, validation=(x, y))
    np.testing.assert_allclose(history.loss, losses, rtol=1e-5)
    np.testing.assert_allclose(trained.params["line"]["w"], w, rtol=1e-5)
    np.testing.assert_allclose(history["loss"], [np.mean(losses[:2]), np.mean(losses[2:])], rtol=1e-5)
    assert history["val_loss"][-1] == pytest.approx(np.mean((w * x - y) ** 2), rel=1e-5)
    assert (history["step"], history["epoch"], int(trained.examples)) == ([2, 4], [1, 2], 8)


def test_leaves_its_argument_alone_and_goes_on_where_it_ended(model):
    whole, history = fit(model, DATA, epochs=3, batch_size=8)
    assert_identical(model, classifier())
    rest, later = fit(fit(model, DATA, batch_size=8)[0], DATA, epochs=2, batch_size=8)
    assert_identical(rest, whole)
    assert (later.first_step, later.loss) == (6, history.loss[6:])


def test_each_epoch_takes_every_example_once_in_a_new_order():
    y = np.arange(2.0, 12.0)[:, None]
    losses = fit(line(0.0), (np.zeros((10, 1)), y), epochs=2, batch_size=1)[1].loss
    assert sorted(losses[:10]) == sorted(losses[10:]) == (y.ravel() ** 2).tolist()
    assert losses[:10] != losses[10:]


def test_arrays_lists_functions_and_generators_train_alike(model):
    batches = in_batches(DATA, 8)
    expected = fit(model, DATA, batch_size=8, shuffle=False)[0]
    for data in (batches, lambda: iter(batches), iter(batches), functional.Batch(*DATA)):
        assert_identical(fit(model, data, batch_size=8, shuffle=False)[0], expected)


def test_tells_the_data_which_epoch_it_is(model):
    class Batches(list):
        def set_epoch(self, epoch):
            told.append(epoch)

    told = []
    fit(model.replace(epoch=model.epoch + 5), Batches(in_batches(DATA, 8)), epochs=2)
    assert told == [5, 6]


def test_no_epochs_change_nothing(model):
    assert_identical(fit(model, DATA, epochs=0)[0], model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": -1}, "epochs must"),
        ({"epochs": 1.5}, "epochs must"),
        ({"batch_size": 0}, "batch_size must"),
        ({"data": []}, "no batches"),
        ({"data": iter([DATA]), "epochs": 2}, "only once"),
        ({"validation": (DATA[0][:, :2], DATA[1])}, "features=4"),
        ({"callbacks": [EarlyStopping]}, "an instance of Callback"),
        ({"callbacks": [Every(0, print)]}, "at least 1"),
        ({"callbacks": [EarlyStopping("val_loss")]}, "needs validation"),
        ({"callbacks": [EarlyStopping("luck")]}, "more is better"),
        ({"callbacks": [EarlyStopping("accuracy")]}, "no figure 'accuracy'"),
        ({"mesh": 4}, "must be a jax.sharding.Mesh"),
    ],
)
def test_refuses(model, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit(model, **{"data": DATA, "batch_size": 8} | options)


def test_callbacks_come_in_order_and_keep_their_models(model):
    events, kept = [], []

    class Watcher(Callback):
        every = 4

        def on_start(self, run):
            events.append("start")

        def on_batches(self, run):
            events.append(run.batches)
            kept.append(run.model)

        def on_end(self, run):
            events.append("end")

    watched = fit(model, DATA, epochs=2, batch_size=8, callbacks=[Watcher(), lambda run: events.append("epoch")])[0]
    assert events == ["start", 4, "epoch", 8, 12, "epoch", "end"]
    assert [int(each.step) for each in kept] == [4, 8, 12]
    assert_identical(watched, fit(model, DATA, epochs=2, batch_size=8)[0])


def test_a_callback_can_stop_the_run_or_replace_the_model(model):
    stopped, history = fit(model, DATA, epochs=9, batch_size=8, callbacks=Every(8, lambda run: run.stop()))
    assert (int(stopped.step), int(stopped.epoch), len(history.loss)) == (8, 1, 8)
    losses = fit(model, in_batches(DATA, 8), epochs=2, callbacks=[lambda run: setattr(run, "model", model)])[1].loss
    assert losses[:6] == losses[6:]


@pytest.mark.parametrize("bad", [0, 1, 5])
def test_a_non_finite_loss_leaves_the_last_model_that_gave_a_finite_one(model, bad):
    batches = in_batches(DATA, 8)
    batches[bad] = (np.full((8, 4), np.nan), batches[bad][1])
    with pytest.raises(NonFiniteLossError, match=f"the loss is nan at step {bad}") as caught:
        fit(model, batches)
    error = caught.value
    assert (error.step, len(error.history.loss)) == (bad, bad)
    expected = fit(model, batches[: bad - 1])[0].replace(epoch=model.epoch) if bad > 1 else model
    assert_identical(error.model, expected)
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@pytest.mark.parametrize(
    ("rate", "examples", "step", "w", "copies"),
    [
        pytest.param(0.25, [(1, 0)] * 3 + [(np.nan, 0)], 3, 1 / 8, 1, id="halved thrice, then bad data"),
        pytest.param(0.25, [(1, 0)] * 2 + [(1, 1e3), (1e36, 0)], 2, 1 / 4, 2, id="halved twice, then a leap"),
        pytest.param(1e-37, [(0, 0)] * 2 + [(1e20, 1.0004e20)] * 2, 0, 1, 1, id="spoilt by a step to 1.8"),
    ],
)
def test_a_large_model_is_kept_once_while_its_parameters_keep_their_size(monkeypatch, rate, examples, step, w, copies):
    held, alive, mark = [], [], Run.mark

    def watched(run):
        alive.append(1 + sum(ref() is not None for ref in held))
        held.append(weakref.ref((made := mark(run)).model.params["line"]["w"]))
        return made

    monkeypatch.setattr(Run, "mark", watched)
    for name, value in {"_LARGE_BYTES": 0, "_SHARE_OF_TIME": 1e9}.items():
        monkeypatch.setattr(recovery, name, value)
    batches = [(np.full((1, 1), x, float), np.full((1, 1), y, float)) for x, y in examples]
    with pytest.raises(NonFiniteLossError, match="at step 3") as caught:
        fit(line(rate), batches, callbacks=Every(1, lambda run: None))
    assert (caught.value.model.step, caught.value.model.params["line"]["w"], max(alive)) == (step, w, copies)


def test_a_last_update_that_overflows_is_an_error_too():
    with pytest.raises(NonFiniteLossError, match="the model is not finite at step 1") as caught:
        fit(line(1e38), (np.full((1, 1), 100.0), np.zeros((1, 1))))
    assert caught.value.model.params["line"]["w"] == 1


def test_any_error_carries_the_model_so_far(model):
    def fail(run):
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError) as caught:
        fit(model, DATA, epochs=3, batch_size=8, callbacks=[fail])
    assert_identical(caught.value.model, fit(model, DATA, batch_size=8)[0])


def press_ctrl_c(run):
    signal.raise_signal(signal.SIGINT)


@pytest.fixture
def notebook(monkeypatch):
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=1)))


@pytest.mark.usefixtures("keyboard")
class TestCtrlC:
    def test_raises_with_the_model_so_far(self, model):
        with pytest.raises(KeyboardInterrupt) as caught:
            fit(model, DATA, epochs=3, batch_size=8, callbacks=[Every(7, press_ctrl_c)])
        assert int(caught.value.model.step) == len(caught.value.history.loss) == 7
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler

    def test_twice_gets_out_of_data_that_never_comes(self, model):
        def stuck():
            press_ctrl_c(None)
            press_ctrl_c(None)
            pytest.fail("the second Ctrl-C was held back")

        with pytest.raises(KeyboardInterrupt) as caught:
            fit(model, DATA, epochs=2, batch_size=8, callbacks=[lambda run: stuck()])
        assert int(caught.value.model.step) == 6

    def test_in_a_notebook_returns_the_model_so_far(self, model, notebook):
        with pytest.warns(UserWarning, match="interrupted"):
            trained, history = fit(model, DATA, epochs=3, batch_size=8, callbacks=[Every(7, press_ctrl_c)])
        assert int(trained.step) == len(history.loss) == 7


def scripted(values):
    return lambda run: run.history.epochs[-1].update(score=values[len(run.history.epochs) - 1])


@pytest.mark.parametrize(
    ("values", "options", "epochs", "returned"),
    [
        ([5, 3, 4, 3, 1, 1], {}, 4, 2),
        ([5, 3, 4, 2, 2, 1], {}, 6, 6),
        ([5, 3, 4, 3, 1, 1], {"restore_best": False}, 4, 4),
        ([5, 4.9, 4.8, 1, 1, 1], {"min_delta": 0.5}, 3, 3),
        ([1, 2, 3, 2, np.nan, 9], {"maximize": True}, 5, 3),
        ([3, 2, 1, 1, 0, 5], {}, 6, 5),
    ],
)
def test_early_stopping(model, values, options, epochs, returned):
    stopping = EarlyStopping("score", **{"patience": 2, "maximize": False} | options)
    trained, history = fit(model, DATA, epochs=6, batch_size=8, callbacks=[scripted(values), stopping])
    assert len(history.epochs) == epochs
    assert_identical(trained, fit(model, DATA, epochs=returned, batch_size=8)[0])


def test_early_stopping_goes_by_the_validation_loss(model):
    wrong = (DATA[0], (DATA[1] + 1) % 3)
    trained, history = fit(model, DATA, epochs=50, batch_size=8, validation=wrong, callbacks=[EarlyStopping()])
    assert len(history.epochs) == np.argmin(history["val_loss"]) + 1 + 5
    assert functional.evaluate(trained, wrong).loss == min(history["val_loss"])


def test_progress_is_quiet_in_a_pipe(model, capsys):
    fit(model, DATA, batch_size=8)
    assert capsys.readouterr() == ("", "")


def test_progress_shows_in_a_terminal_unless_refused(model, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    fit(model, DATA, batch_size=8, progress=False)
    assert not terminal.getvalue()
    history = fit(model, DATA, epochs=2, batch_size=8, validation=DATA)[1]
    last = terminal.getvalue().split("\r")[-1]
    assert all(part in last for part in ("epoch 2/2", "12/12", f"val_accuracy {history['val_accuracy'][-1]:.4g}"))


def test_progress_in_a_notebook_avoids_the_red_error_stream(model, notebook, capsys):
    fit(model, lambda: iter(in_batches(DATA, 8)))
    output = capsys.readouterr()
    assert ("6batch" in output.out, output.err) == (True, "")


def test_history_reads_prints_and_plots(model):
    history = fit(model, DATA, epochs=2, batch_size=8, validation=DATA)[1]
    assert repr(history).startswith("<History of 12 updates in 2 epochs: loss ")
    with pytest.raises(KeyError, match="val_accuracy"):
        history["acuracy"]
    losses, accuracies = history.plot().axes
    assert [list(curve.get_ydata()) for curve in losses.lines] == [history.loss, history["loss"], history["val_loss"]]
    assert list(accuracies.lines[0].get_ydata()) == history["val_accuracy"]
