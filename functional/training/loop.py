"""The training loop."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import jax
import numpy as np

from functional.data.sources import Source
from functional.evaluation.evaluate import evaluate_source, evaluation_source
from functional.model import Model
from functional.training.callbacks import Callback, EachEpoch, ProgressBar, Run, someone_is_watching
from functional.training.dispatch import Dispatcher
from functional.training.history import History
from functional.training.step import bare, check_batch, dressed


class NonFiniteLossError(FloatingPointError, ValueError):
    """Training stopped at ``step`` because the loss was NaN or infinite."""

    def __init__(self, step: int, value: float) -> None:
        super().__init__(f"the loss is {value} at step {step}: check the data for NaN, or lower the learning rate")
        self.step = step


def fit(
    model: Model,
    data: Any,
    *,
    epochs: int = 1,
    batch_size: int | None = None,
    shuffle: bool = True,
    validation: Any = None,
    callbacks: Iterable[Callback | Callable[[Run], object]] = (),
    progress: bool | None = None,
) -> tuple[Model, History]:
    """Train for some epochs. Returns the trained model and the history; ``model`` itself is left as it is.

    Args:
        model: The model to start from.
        data: A `Batch` or an ``(x, y)`` pair of all the examples, ``[examples, ...]``; or an iterable of batches, or
            a function that returns one. An iterable brings its own batch size and order.
        epochs: The number of passes over the data.
        batch_size: 32 unless given.
        shuffle: Whether each epoch takes the examples in a new order, drawn from the model's key and epoch count.
        validation: Data to `evaluate` after each epoch.
        callbacks: `Callback` objects, or functions of the `Run` to call after each epoch.
        progress: Whether to show a bar. By default there is one in a terminal or a notebook, and none in a pipe.

    Raises:
        NonFiniteLossError: If the loss becomes NaN or infinite.
    """
    if epochs < 0:
        raise ValueError(f"epochs must not be negative, but is {epochs}")
    watchers = [callback if isinstance(callback, Callback) else EachEpoch(callback) for callback in callbacks]
    if someone_is_watching() if progress is None else progress:
        watchers.append(ProgressBar())
    with model.numerics.scope(), ExitStack() as endings:
        source = Source(data, partial(check_batch, model), batch_size)
        held_out = None if validation is None else evaluation_source(model, validation)
        for repeated in filter(None, (source, held_out) if epochs > 1 else ()):
            repeated.require_repeatable()
        run, dispatcher = Run(model, epochs, source.length), Dispatcher()
        for watcher in watchers:
            watcher.on_start(run)
            endings.callback(watcher.on_end, run)
        while len(run.history.epochs) < epochs and not run.stopped:
            start = len(run.history.loss)
            _train_epoch(run, dispatcher, source, shuffle, watchers)
            if not run.stopped:
                _finish_epoch(run, run.history.loss[start:], held_out, watchers)
    return run.live_model, run.history


def _train_epoch(run: Run, dispatcher: Dispatcher, source: Source, shuffle: bool, watchers: Sequence[Callback]) -> None:
    def until_next_call() -> int | None:
        return min((watcher.every - run.batches % watcher.every for watcher in watchers if watcher.every), default=None)

    seed = [*np.asarray(run.live_model.key).tolist(), int(run.live_model.epoch)]
    for chunk in dispatcher.chunks(source.batches(np.random.default_rng(seed) if shuffle else None), until_next_call):
        trained, losses = dispatcher.train(bare(run.live_model), chunk)
        run.live_model = dressed(trained, run.live_model)
        run.batches += len(losses)
        _record(run.history, losses.ravel())
        for watcher in watchers:
            if watcher.every is None or run.batches % watcher.every == 0:
                watcher.on_batches(run)
        if run.stopped:
            return


def _record(history: History, losses: np.ndarray[Any, Any]) -> None:
    bad = np.flatnonzero(~np.isfinite(losses))
    history.loss += losses[: bad[0] if len(bad) else None].tolist()
    if len(bad):
        raise NonFiniteLossError(history.first_step + len(history.loss), float(losses[bad[0]]))


def _finish_epoch(run: Run, losses: list[float], held_out: Source | None, watchers: Sequence[Callback]) -> None:
    model = run.live_model = run.live_model.replace(epoch=run.live_model.epoch + 1)
    epoch, step = map(int, jax.device_get((model.epoch, model.step)))
    figures = {"epoch": epoch, "step": step, "loss": sum(losses) / len(losses)}
    if held_out is not None:
        figures |= {f"val_{name}": value for name, value in evaluate_source(model, held_out).figures().items()}
    run.history.epochs.append(figures)
    for watcher in watchers:
        watcher.on_epoch(run)
