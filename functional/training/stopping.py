"""Early stopping."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass

import numpy as np

from functional.training.callbacks import Callback
from functional.training.run import Run


@dataclass
class EarlyStopping(Callback):
    """Ends the run when a figure has stopped improving, and makes `fit` return the best epoch's model.

    An ensemble trains until that holds for every member, and each gets the best that it would have had alone.

    Attributes:
        monitor: A figure of `History.epochs`. By default ``val_loss``, or ``loss`` where there is no validation.
        patience: The number of epochs in a row without improvement that end the run.
        min_delta: A gain of no more than this does not count as improvement.
        maximize: Whether more is better. By default that follows from the figure's name.
        restore_best: If false, `fit` returns the last model.
    """

    monitor: str | None = None
    _: KW_ONLY
    patience: int = 5
    min_delta: float = 0.0
    maximize: bool | None = None
    restore_best: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.monitor, str | None):
            raise TypeError(f"EarlyStopping: monitor is the name of a figure, such as 'val_loss', not {self.monitor!r}")
        if self.patience < 0 or not self.min_delta >= 0:
            raise ValueError("EarlyStopping: patience and min_delta must not be negative")

    def on_start(self, run: Run) -> None:
        run.keep_best(self.monitor, self.maximize)
        self.on_epoch(run)

    def on_epoch(self, run: Run) -> None:
        assert run.criterion is not None
        monitor, patience = run.criterion.monitor, max(self.patience, 1)
        record, waited, run.finished = (np.full(run.finished.shape, start) for start in (math.inf, 0, False))
        for figures in run.history.epochs:  # the history is all the state there is, so it survives a resumption
            if monitor in figures:
                run.finished |= (waited >= patience) & bool(run.members)
                gained = (cost := run.criterion.cost(figures)) < record - self.min_delta
                record, waited = np.where(gained, cost, record), np.where(gained, 0, waited + 1)
        if (run.finished | (waited >= patience)).all():
            if np.isnan(run.history.epochs[-1].get(monitor, 0)).all():
                warnings.warn(f"training stops early because {monitor} is NaN", stacklevel=2)
            run.stop()

    def on_end(self, run: Run) -> None:
        if self.restore_best and run.best is not None and run.failure is None:
            run.model = run.best.model
