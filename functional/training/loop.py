"""The training loop."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh

from functional.checkpoints.saving import Folder
from functional.data.batch import Batch
from functional.data.sources import Source
from functional.evaluation.evaluate import EVALUATION_BATCH_SIZE, evaluate_source, evaluation_source
from functional.model import Model
from functional.model.preparing import for_evaluation, for_training
from functional.model.step import check_batch, length_padding
from functional.parallel.layouts import choose_layout
from functional.training.callbacks import Callback, ProgressBar, as_callback, in_notebook, someone_is_watching
from functional.training.checkpointing import Checkpoints, Saver
from functional.training.history import History
from functional.training.interrupts import Interrupts
from functional.training.recovery import NonFiniteLossError, Trainer
from functional.training.run import Mark, Run

__all__ = ["NonFiniteLossError", "fit"]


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
    checkpoint: Folder | Checkpoints | None = None,
    mesh: Mesh | None = None,
    shard_parameters: bool = False,
    own_share: bool = False,
) -> tuple[Model, History]:
    """Train for some epochs. Returns the trained model and the history; ``model`` itself is left as it is.

    Whatever exception ends the training, Ctrl-C included, has the ``model`` and the ``history`` so far as attributes.
    In a notebook, an interrupted `fit` returns them.

    Args:
        model: The model to start from.
        data: A `Batch` or an ``(x, y)`` pair of all the examples, ``[examples, ...]``; or an iterable of batches, or
            a function that returns one. An iterable brings its own batch size and order. If it has a method
            ``set_epoch``, that is given the model's epoch count before each pass. In place of arrays, ``x`` may be
            raw data as for `predict` and ``y`` names; a table or a folder that holds its labels may stand alone.
        epochs: The number of passes over the data, counting those before a resumption.
        batch_size: 32 unless given.
        shuffle: Whether each epoch takes the examples in a new order, drawn from the model's key and epoch count.
        validation: Data to `evaluate` after each epoch.
        callbacks: `Callback` objects, such as `EarlyStopping`, or functions of the `Run` to call after each epoch.
        progress: Whether to show a bar. By default there is one in a terminal or a notebook, and none in a pipe.
        checkpoint: A folder, or `Checkpoints`, to save to in the background. A run that it holds is resumed.
        mesh: The devices to split each batch over. With several processes, the default is all of theirs.
        shard_parameters: Whether to split the parameters and the optimiser's state over the mesh too.
        own_share: With several processes: whether each is given only its own examples, and takes ``batch_size`` of
            them for each batch. Otherwise all are given the same data.

    Raises:
        NonFiniteLossError: If the loss becomes NaN or infinite. Its ``model`` is the last good one.
    """
    if not isinstance(epochs, int | np.integer) or epochs < 0:
        raise ValueError(f"epochs must be a whole number and not negative, but is {epochs!r}")
    layout = choose_layout(mesh, shard=shard_parameters, own_share=own_share)
    watchers = [as_callback(given) for given in (callbacks if isinstance(callbacks, Iterable) else [callbacks])]
    if someone_is_watching() if progress is None else progress:
        watchers.append(ProgressBar())
    with model.numerics.scope(model.params):
        model, data = for_training(model, data, whole=not own_share)
        validation = for_evaluation(model, validation)[1]
        source = Source(data, partial(check_batch, model), batch_size, length_padding(model))
        larger = batch_size and max(batch_size, min(8 * batch_size, EVALUATION_BATCH_SIZE))  # it keeps no gradients
        held_out = None if validation is None else evaluation_source(model, validation, larger)
        for repeated in filter(None, (source, held_out) if epochs > 1 else ()):
            repeated.require_repeatable()
        run, saver = Run(model, epochs, source.length, layout, validates=held_out is not None), None
        if checkpoint is not None:
            saver = Saver(checkpoint if isinstance(checkpoint, Checkpoints) else Checkpoints(checkpoint), model)
            watchers.append(as_callback(saver))  # last, so that it saves what the others have done
        trainer = Trainer(run, Mark(model) if saver is None else saver.resume(run, model))
        batches = partial(_remaining_batches, run, data, source, shuffle, saver)
        try:
            _Loop(run, trainer, batches, held_out, watchers, Interrupts(termination=saver is not None)).train()
        except BaseException as error:
            if not (isinstance(error, KeyboardInterrupt) and in_notebook()):
                _hand_over(run, error)
                raise
            warnings.warn(f"interrupted: fit returns the model of step {int(run.live_model.step)}", stacklevel=2)
        return layout.release(run.live_model), run.history


@dataclass
class _Loop:
    run: Run
    trainer: Trainer
    batches: Callable[[], Iterable[Batch]]
    held_out: Source | None
    watchers: Sequence[Callback]
    interrupts: Interrupts

    def train(self) -> None:
        run = self.run
        with self.interrupts, ExitStack() as endings:
            for watcher in self.watchers:
                watcher.on_start(run)
                endings.callback(watcher.on_end, run)
            with self.trainer.guarding():
                while run.position.epochs < run.epochs and not run.stopped:
                    self._train_epoch()
                    if not run.stopped:
                        self._finish_epoch()

    def _train_epoch(self) -> None:
        run = self.run

        def until_next_call() -> int | None:
            return min((w.every - run.batches % w.every for w in self.watchers if w.every), default=None)

        for chunk in self.trainer.dispatcher.chunks(self.batches(), until_next_call):
            self.trainer.train(chunk)
            for watcher in self.watchers:
                if watcher.every is None or run.batches % watcher.every == 0:
                    watcher.on_batches(run)
            self.interrupts.check()
            if run.stopped:
                return

    def _finish_epoch(self) -> None:
        run = self.run
        model, losses = run.live_model, run.history.loss[-run.position.epoch_updates :]
        model = model.replace(epoch=model.epoch + 1)
        epoch, step = map(int, jax.device_get((model.epoch, model.step)))
        figures = {"epoch": epoch, "step": step, "loss": sum(losses) / len(losses)}
        if self.held_out is not None:
            validated = evaluate_source(model, self.held_out, run.layout)
            figures |= {f"val_{name}": value for name, value in validated.figures().items()}
        run.count_epoch(model, figures)
        try:
            for watcher in self.watchers:
                watcher.on_epoch(run)
        finally:
            run.judge_epoch(model)  # after the callbacks, which may add figures of their own
        self.interrupts.check()


def _remaining_batches(run: Run, data: object, source: Source, shuffle: bool, saver: Saver | None) -> Iterable[Batch]:
    """What is left of the present epoch."""
    epoch, done = int(run.live_model.epoch), run.position.epoch_batches
    if hasattr(data, "set_epoch"):
        data.set_epoch(epoch)
    random = np.random.default_rng([*np.asarray(run.live_model.key).tolist(), epoch])
    batches = source.batches(random if shuffle else None, random)
    fed = run.layout.feed(batches if saver is None else saver.note_order(batches, resumed=done > 0))
    return islice(fed, done, None) if done else fed


def _hand_over(run: Run, error: BaseException) -> None:
    """Put the work so far on the exception, if its buffers are whole."""
    if not any(leaf.is_deleted() for leaf in jax.tree.leaves(run.live_model)):
        vars(error).setdefault("model", run.layout.release(run.live_model))
        vars(error).setdefault("history", run.history)
