import random
import signal
import time

import numpy as np
import optax
import pytest

from functional import Callback, NonFiniteLossError, fit
from functional.checkpoints import folder as folders
from functional.checkpoints.folder import CheckpointError
from functional.checkpoints.saving import load, save
from functional.optimizers import SGD
from functional.training.checkpointing import Checkpoints
from functional.training.stopping import EarlyStopping
from tests.functional.tiny import assert_identical, classifier, in_batches, points, start_python

DATA = points()
RUN = {"data": DATA, "epochs": 3, "batch_size": 8, "validation": (DATA[0], (DATA[1] + 1) % 3)}


@pytest.fixture(scope="module")
def model():
    return classifier()


class At(Callback):
    every = 1

    def __init__(self, batch, action=lambda run: run.stop()):
        self.batch, self.action = batch, action

    def on_batches(self, run):
        if run.batches == self.batch:
            self.action(run)


@pytest.mark.parametrize("batch", [1, 6, 9, 18])
def test_a_resumed_run_ends_as_one_never_stopped(model, tmp_path, batch):
    expected, history = fit(model, **RUN)
    fit(model, **RUN, checkpoint=tmp_path, callbacks=[At(batch)])
    resumed, resumed_history = fit(model if batch % 2 else load(tmp_path), **RUN, checkpoint=tmp_path)
    assert_identical(resumed, expected)
    assert_identical(load(tmp_path), expected)
    assert resumed_history == history
    best = int(np.argmin(history["val_loss"])) + 1
    assert best < 3
    assert_identical(load(tmp_path, best=True), fit(model, **RUN | {"epochs": best})[0])


@pytest.mark.parametrize(("number", "ending"), [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)])
def test_a_signal_saves_first(model, tmp_path, keyboard, number, ending):
    with pytest.raises(ending) as caught:
        fit(model, **RUN, checkpoint=tmp_path, callbacks=[At(8, lambda run: signal.raise_signal(number))])
    assert int(load(tmp_path).step) == 8
    assert_identical(load(tmp_path), caught.value.model)
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_saves_as_it_goes(model, tmp_path):
    steps = []
    look = At(9, lambda run: steps.append(int(load(tmp_path).step)))
    fit(model, **RUN, checkpoint=Checkpoints(tmp_path, every=4), callbacks=[look])
    assert steps in ([4], [8])


@pytest.mark.parametrize(("seconds", "saves"), [(0, True), (1e9, False)])
def test_saves_by_the_clock(model, tmp_path, seconds, saves):
    fit(model, **RUN, checkpoint=Checkpoints(tmp_path, seconds=seconds))
    assert (tmp_path / "dl4jax-000001").exists() != saves  # the last save is the only one, or a later one


def test_early_stopping_keeps_its_patience_and_its_best_model(model, tmp_path):
    run = RUN | {"epochs": 50}
    expected, history = fit(model, **run, callbacks=[EarlyStopping(patience=3)])
    fit(model, **run, checkpoint=tmp_path, callbacks=[EarlyStopping(patience=3), At(len(history.loss) - 8)])
    for _ in range(2):
        resumed, resumed_history = fit(model, **run, checkpoint=tmp_path, callbacks=[EarlyStopping(patience=3)])
        assert resumed_history == history
        assert_identical(resumed, expected)


def test_your_own_optimiser_resumes_with_its_state(tmp_path):
    model, run = classifier(optimizer=optax.adam(0.01)), {"data": DATA, "batch_size": 8, "epochs": 2}
    fit(model, **run, checkpoint=tmp_path, callbacks=[At(4)])
    assert_identical(fit(model, **run, checkpoint=tmp_path)[0], fit(model, **run)[0])


def test_after_a_non_finite_loss_the_folder_has_the_last_good_model(model, tmp_path):
    good = in_batches(DATA, 8)
    bad = [*good[:4], (good[4][0] * np.nan, good[4][1]), good[5]]
    with pytest.raises(NonFiniteLossError) as caught:
        fit(model, bad, checkpoint=Checkpoints(tmp_path, every=2))
    assert_identical(load(tmp_path), caught.value.model)
    assert_identical(fit(model, good, checkpoint=tmp_path)[0], fit(model, good)[0])


def test_resumes_with_the_learning_rate_that_it_is_given(model, tmp_path):
    before = fit(model, DATA, batch_size=8, checkpoint=tmp_path)[0]
    after = fit(model.with_optimizer(SGD(0.0, momentum=0.9)), DATA, epochs=2, batch_size=8, checkpoint=tmp_path)[0]
    assert int(after.step) == 12
    assert_identical(after.params, before.params)


def test_another_run_is_neither_resumed_nor_replaced_unasked(model, tmp_path):
    trained = fit(model, **RUN, checkpoint=tmp_path)[0]
    doubled = model.replace(params=model.params | {"out": {k: 2 * v for k, v in model.params["out"].items()}})
    for other in (classifier(seed=1), doubled, load(tmp_path, best=True)):
        with pytest.raises(CheckpointError, match="resume=False"):
            fit(other, **RUN, checkpoint=tmp_path)
    with pytest.warns(UserWarning, match="already has 3 epochs"):
        assert_identical(fit(model, **RUN, checkpoint=tmp_path)[0], trained)
    fresh = fit(doubled, **RUN, checkpoint=Checkpoints(tmp_path, resume=False))[0]
    assert_identical(load(tmp_path), fresh)


def test_a_saved_model_can_start_a_run_in_its_own_folder(model, tmp_path):
    save(model, tmp_path)
    assert_identical(fit(load(tmp_path), **RUN, checkpoint=tmp_path)[0], fit(model, **RUN)[0])


def test_warns_if_the_order_of_a_half_done_epoch_has_changed(model, tmp_path):
    fit(model, in_batches(DATA, 8), checkpoint=tmp_path, callbacks=[At(2)])
    with pytest.warns(UserWarning, match="order"):
        fit(model, in_batches(DATA, 8)[::-1], checkpoint=tmp_path)


def test_a_full_disk_does_not_stop_the_training_or_lose_its_result(model, tmp_path, monkeypatch):
    def full(path):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(folders, "_flush", full)
    with pytest.warns(RuntimeWarning, match="training goes on"), pytest.raises(OSError, match="No space") as caught:
        fit(model, **RUN, checkpoint=Checkpoints(tmp_path, every=10))
    assert_identical(caught.value.model, fit(model, **RUN)[0])


def test_an_unusable_folder_is_refused_before_training(model, tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(NotADirectoryError, match="this is a file"):
        fit(model, **RUN, checkpoint=tmp_path / "file", callbacks=[At(1, lambda run: pytest.fail("it trained"))])


KILLED = """
import sys
from functional import Callback, fit
from functional.training.checkpointing import Checkpoints
from tests.functional.tiny import classifier, points

class Announce(Callback):
    every = 7
    def on_batches(self, run):
        print(run.batches, flush=True)

fit(classifier(), points(), epochs=300, batch_size=8, validation=points(), callbacks=[Announce()],
    checkpoint=Checkpoints(sys.argv[1], every=7))
"""


@pytest.mark.slow
@pytest.mark.promise
def test_a_run_killed_twenty_times_ends_bit_for_bit_the_same(model, tmp_path):
    chance, in_mid_save, starts = random.Random(0), 0, []
    for _ in range(20):
        with start_python("-c", KILLED, tmp_path) as process:
            starts.append(int(process.stdout.readline()))
            for _ in range(chance.randint(1, 3)):
                process.stdout.readline()
            time.sleep(chance.uniform(0, 0.15))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        in_mid_save += (tmp_path / folders.PARTIAL).exists()
    print(f"{in_mid_save} kills in mid-save; resumed before batches {starts}")
    assert in_mid_save > 0
    assert len(set(starts)) > 10
    run = {"data": DATA, "epochs": 300, "batch_size": 8, "validation": DATA}
    (resumed, resumed_history), (expected, history) = fit(model, **run, checkpoint=tmp_path), fit(model, **run)
    assert_identical(resumed, expected)
    assert resumed_history == history
    assert len(list(tmp_path.iterdir())) == 2
