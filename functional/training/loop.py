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
from numpy.typing import ArrayLike

from functional.checkpoints.saving import Folder
from functional.data.batch import Batch
from functional.data.sources import Source
from functional.evaluation.evaluate import NotANumberError, evaluate_source
from functional.evaluation.requests import Metrics, Request, read_requests
from functional.model import Model
from functional.model.model import require_model
from functional.model.preparing import for_training
from functional.model.procedures import Standard
from functional.model.update import trainable_params
from functional.parallel.layouts import choose_layout
from functional.training.callbacks import Callback, ProgressBar, as_callback, in_notebook, someone_is_watching
from functional.training.checkpointing import Checkpoints, Saver
from functional.training.history import Histories, History
from functional.training.interrupts import Interrupts, Terminated
from functional.training.recovery import NonFiniteLossError, Trainer, has_diverged
from functional.training.run import Mark, Run
from functional.training.supply import Supply
from functional.training.weighting import ClassWeight

__all__ = ["NonFiniteLossError", "fit"]


def fit(
    model: Model,
    data: Any,
    *,
    epochs: int = 1,
    batch_size: int | None = None,
    shuffle: bool = True,
    validation: Any = None,
    metrics: Metrics = None,
    class_weight: ClassWeight | None = None,
    sample_weight: ArrayLike | None = None,
    accumulate: int = 1,
    callbacks: Iterable[Callback | Callable[[Run], object]] = (),
    progress: bool | None = None,
    checkpoint: Folder | Checkpoints | None = None,
    mesh: Mesh | None = None,
    shard_parameters: bool = False,
    own_share: bool = False,
) -> tuple[Model, History]:
    """Train for some epochs. Returns the trained model and the history; ``model`` itself is left as it is.

    Whatever exception ends the training, Ctrl-C included, has the ``model`` and the ``history`` so far as attributes.
    In a notebook, an interrupted `fit` returns them, with ``history.interrupted`` true.

    Args:
        model: The model to start from, or an ensemble from `stack`.
        data: A `Batch` or an ``(x, y)`` pair of all the examples, ``[examples, ...]``; or an iterable of batches, or
            a function that returns one. An iterable brings its own batch size and order. If it has a method
            ``set_epoch``, that is given the model's epoch count before each pass. In place of arrays, ``x`` may be
            raw data as for `predict` and ``y`` names; a table or a folder that holds its labels may stand alone.
        epochs: The number of passes over the data, counting those before a resumption.
        batch_size: 32 unless given.
        shuffle: Whether each epoch takes the examples in a new order, drawn from the model's key and epoch count.
        validation: Data to `evaluate` after each epoch, or the share of ``data`` to hold out for that, such as 0.1.
        metrics: As for `evaluate`. They are recorded as ``val_name``, or without validation as ``name``, on ``data``.
        class_weight: A factor on the loss by class name or number, or ``"balanced"`` for the same total in each class.
        sample_weight: A factor on each example's loss, ``[examples]``. Validation is weighted by neither.
        accumulate: Make one update of so many batches. Callbacks count them as one.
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
    require_model(model, "fit")
    if not isinstance(epochs, int | np.integer) or epochs < 0:
        raise ValueError(f"epochs must be a whole number and not negative, but is {epochs!r}")
    if not isinstance(accumulate, int | np.integer) or accumulate < 1:
        raise ValueError(f"accumulate must be a whole number of at least 1, not {accumulate!r}")
    if accumulate > 1 and model.procedure != Standard():
        raise ValueError(f"accumulate needs one update for each batch, but the procedure is {model.procedure}")
    layout, requests = choose_layout(mesh, shard=shard_parameters, own_share=own_share), read_requests(model, metrics)
    watchers = [as_callback(given) for given in (callbacks if isinstance(callbacks, Iterable) else [callbacks])]
    if someone_is_watching() if progress is None else progress:
        watchers.append(ProgressBar())
    with model.numerics.scope(model.params):
        model, data = for_training(model, data, whole=not own_share)
        supply = Supply(model, data, batch_size, shuffle, validation, class_weight, sample_weight)
        judged = supply.held_out or (supply.training if requests else None)
        for repeated in filter(None, (supply.training, judged) if epochs > 1 or judged is supply.training else ()):
            repeated.require_repeatable()
        length = None if supply.length is None else -(-supply.length // accumulate)
        run, saver = Run(model, epochs, length, layout, validates=supply.held_out is not None), None
        if supply.held_out is not None and supply.held_out.holds_nan:
            _evaluate(run, supply.held_out, ())  # so that a missing value is reported now, not after an epoch
        if checkpoint is not None:
            saver = Saver(checkpoint if isinstance(checkpoint, Checkpoints) else Checkpoints(checkpoint), model)
            watchers.append(as_callback(saver))  # last, so that it saves what the others have done
        trainer = Trainer(run, Mark(model) if saver is None else saver.resume(run, model), accumulate)
        batches = partial(_remaining_batches, run, supply, accumulate, saver)
        try:
            _Loop(run, trainer, batches, judged, requests, watchers, Interrupts(termination=saver is not None)).train()
        except BaseException as error:
            run.history.interrupted = isinstance(error, KeyboardInterrupt | Terminated)
            if not (isinstance(error, KeyboardInterrupt) and in_notebook()):
                _hand_over(run, error)
                raise
            warnings.warn(f"interrupted: fit returns the model of step {np.max(run.live_model.step)}", stacklevel=2)
        _warn_of_idle_run(run, model)
        return layout.release(run.live_model), _history(run, run.history)


@dataclass
class _Loop:
    run: Run
    trainer: Trainer
    batches: Callable[[], Iterable[Batch]]
    judged: Source | None
    requests: Sequence[Request]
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
        epoch, step = (int(np.max(count)) for count in jax.device_get((model.epoch, model.step)))
        figures = {"epoch": epoch, "step": step, "loss": (np.sum(losses, 0) / len(losses)).tolist()}
        if self.judged is not None:
            found = _evaluate(run, self.judged, self.requests)
            if run.validates:
                figures |= {f"val_{name}": value for name, value in found.items()}
            else:
                figures |= {request.name: found[request.name] for request in self.requests}
        run.count_epoch(model, figures)
        try:
            for watcher in self.watchers:
                watcher.on_epoch(run)
        finally:
            run.judge_epoch(model)  # after the callbacks, which may add figures of their own
        self.interrupts.check()


def _evaluate(run: Run, source: Source, requests: Sequence[Request]) -> dict[str, Any]:
    try:
        figures = evaluate_source(run.live_model, source, run.layout, requests).figures()
    except NotANumberError as error:
        if has_diverged(run.live_model).all():
            raise NonFiniteLossError(run.history.first_step + run.position.updates, "the model is not finite") from None
        raise NotANumberError(f"in the validation data, {error}" if run.validates else error) from None
    return {name: np.asarray(value).tolist() for name, value in figures.items()}


def _warn_of_idle_run(run: Run, start: Model) -> None:
    if run.members and (diverged := np.flatnonzero(has_diverged(run.live_model, start)).tolist()):
        warnings.warn(f"the members {diverged} have diverged, and hold NaN or infinite values", stacklevel=3)
    pairs = list(zip(*(jax.tree.leaves(trainable_params(m)) for m in (start, run.live_model)), strict=False))
    trained = pairs and int(np.max(run.live_model.step)) > int(np.max(start.step))  # they may be on different devices
    if trained and jax.process_count() == 1 and all(np.array_equal(*pair) for pair in pairs):
        warnings.warn(
            f"no parameter changed in {len(run.history.loss)} updates: is the learning rate 0, or its schedule over? "
            "Model.with_optimizer starts a new one",
            stacklevel=3,
        )


def _history(run: Run, history: History) -> History:
    return Histories(history, run.members) if run.members else history


def _remaining_batches(run: Run, supply: Supply, accumulate: int, saver: Saver | None) -> Iterable[Batch]:
    """What is left of the present epoch."""
    done = run.position.epoch_batches * accumulate
    batches = supply.batches(run.live_model)
    fed = run.layout.feed(batches if saver is None else saver.note_order(batches, resumed=done > 0))
    return islice(fed, done, None) if done else fed


def _hand_over(run: Run, error: BaseException) -> None:
    """Put the work so far on the exception, if its buffers are whole."""
    if not any(leaf.is_deleted() for leaf in jax.tree.leaves(run.live_model)):
        vars(error).setdefault("model", run.layout.release(run.live_model))
        vars(error)["history"] = _history(run, vars(error).get("history", run.history))
