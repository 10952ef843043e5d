"""Follows a run of `fit` in TensorBoard."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import SupportsFloat

import jax

from functional.model import Model
from functional.model.ensembles import require_single
from functional.tensorboard.log import EventLog
from functional.training.callbacks import Callback, Run


class _OptionalLog(EventLog):
    """Once open, it gives up with a warning where it cannot write: a run is worth more than its log."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._is_open = self._has_failed = False
        super().__init__(folder)
        self._is_open = True

    def _write(self, events: Iterable[dict[str, object]]) -> None:
        try:
            if not self._has_failed:
                super()._write(events)
        except OSError as error:
            if not self._is_open:
                raise
            self._has_failed = True
            message = f"the log {self.path} ends here, and training goes on: {error.strerror}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)


class TensorBoard(Callback):
    """Logs the graph, the loss of every update, the learning rate and each epoch's figures to ``folder``.

    Args:
        folder: Where the event file goes. Of several processes, only the first writes.
        every: Log histograms and ``scalars`` after every so many batches, in place of after each epoch.
        histograms: Whether to log those of the parameters, and of their change since they were last logged.
        scalars: A function from the `Run` to further numbers, by name.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        every: int | None = None,
        histograms: bool = True,
        scalars: Callable[[Run], Mapping[str, SupportsFloat]] | None = None,
    ) -> None:
        if every is not None and every < 1:
            raise ValueError(f"every must be at least 1, not {every}")
        self.folder, self.every, self.histograms, self.scalars = folder, every, histograms, scalars
        self._log: EventLog | None = None
        self._before: Model | None = None

    def on_start(self, run: Run) -> None:
        require_single(run.live_model, "TensorBoard")
        if self._log is None and jax.process_index() == 0:
            self._log = _OptionalLog(self.folder)
        self._written, self._before = len(run.history.loss), None
        if self._log is not None:
            self._log.graph(run.live_model)
            self._log.progress(run.live_model)
        self._log_histograms(run)

    def on_batches(self, run: Run) -> None:
        self._log_losses(run)
        if self._log is not None:
            self._log.progress(run.live_model)
        if self.every is not None:
            self._log_details(run)

    def on_epoch(self, run: Run) -> None:
        self._log_losses(run)
        if self._log is not None:
            figures = dict(run.history.epochs[-1])
            step = int(figures.pop("step"))
            self._log.scalars(step, {_tag(name): value for name, value in figures.items()})
        if self.every is None:
            self._log_details(run)

    def on_end(self, run: Run) -> None:
        self._log_losses(run)
        self._before = None

    def _log_losses(self, run: Run) -> None:
        if self._log is not None:
            self._log.curve("loss", run.history.first_step + self._written, run.history.loss[self._written :])
        self._written = len(run.history.loss)

    def _log_details(self, run: Run) -> None:
        self._log_histograms(run)
        scalars = self.scalars(run) if self.scalars else {}  # in every process, since it may compute across them
        if self._log is not None and scalars:
            self._log.scalars(int(run.live_model.step), scalars)

    def _log_histograms(self, run: Run) -> None:
        if self.histograms:
            model = run.model
            if self._log is not None:
                self._log.histograms(model, self._before)
            self._before = model


def _tag(figure: str) -> str:
    """TensorBoard groups curves by what stands before the first slash."""
    if figure.startswith("val_"):
        return f"validation/{figure.removeprefix('val_')}"
    return "epoch/count" if figure == "epoch" else f"epoch/{figure}"
