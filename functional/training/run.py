"""The state of a run of `fit`."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from functional.checkpoints.saving import snapshot_model
from functional.core.signals import expand_mask
from functional.model import Model
from functional.model.ensembles import count_members
from functional.parallel.layouts import Layout
from functional.training.history import History

_RISING = ("accuracy", "precision", "recall", "f1", "r2", "pearson", "auc", "matthews", "bleu", "score")
_FALLING = ("loss", "mse", "mae", "error")


@dataclass(frozen=True)
class Criterion:
    """The figure of an epoch by which models are compared, and its direction."""

    monitor: str
    maximize: bool

    def cost(self, figures: dict[str, float]) -> NDArray[np.float64]:
        """The figure, or each member's, signed so that less is better. NaN is worst."""
        if self.monitor not in figures:
            raise ValueError(f"there is no figure {self.monitor!r} to monitor; an epoch has {list(figures)}")
        value = np.asarray(figures[self.monitor], float)
        return np.where(np.isnan(value), math.inf, -value if self.maximize else value)


class Best(NamedTuple):
    """The best model so far, and the index of its epoch in the history; of an ensemble, each member's best."""

    model: Model
    epoch: Any
    criterion: Criterion


class Position(NamedTuple):
    """How far a run has come. The last two count within the unfinished epoch."""

    batches: int = 0
    epochs: int = 0
    updates: int = 0
    epoch_batches: int = 0
    epoch_updates: int = 0


class Mark(NamedTuple):
    """A point that a run can go on from, given its history."""

    model: Model
    position: Position = Position()
    best: Best | None = None


class Run:
    """A run of `fit` in progress, as callbacks see it.

    Attributes:
        history: The record so far, including what came before a resumption. For an ensemble, each loss and figure
            is a list with a value for each member.
        epochs: How many epochs the run is to have.
        batches_per_epoch: ``None`` if the data does not say.
        failure: In `Callback.on_end`, the error or interruption that ends the run, if any.
    """

    position: Position
    best: Best | None

    def __init__(
        self,
        model: Model,
        epochs: int,
        batches_per_epoch: int | None,
        layout: Layout = Layout(),
        validates: bool = False,
    ) -> None:
        self.epochs, self.batches_per_epoch, self.layout, self.validates = epochs, batches_per_epoch, layout, validates
        self.history, self.stopped = History(first_step=int(np.max(model.step))), False
        self.members, self.finished = count_members(model), np.zeros(np.shape(model.step), bool)
        self.criterion: Criterion | None = None
        self.failure: BaseException | None = None
        self.go_to(Mark(model))

    @property
    def model(self) -> Model:
        """A copy of the model as it is now, yours to keep. Assign to it to go on with another."""
        return self.layout.release(self.layout.adopt(self.live_model))

    @model.setter
    def model(self, model: Model) -> None:
        self.live_model = self.layout.adopt(model)  # training consumes its buffers

    @property
    def batches(self) -> int:
        """The batches trained so far in this run."""
        return self.position.batches

    def stop(self) -> None:
        """End the run now."""
        self.stopped = True

    def keep_best(self, monitor: str | None = None, maximize: bool | None = None) -> Criterion:
        """From now on, keep the best epoch's model as ``best``: by default that of the least (validation) loss."""
        monitor = monitor or ("val_loss" if self.validates else "loss")
        if monitor.startswith("val_") and not self.validates:
            raise ValueError(f"to monitor {monitor!r}, fit needs validation=")
        if maximize is None and not monitor.endswith(_RISING + _FALLING):
            raise ValueError(f"to monitor {monitor!r}, say whether more is better: maximize=True or False")
        criterion = Criterion(monitor, monitor.endswith(_RISING) if maximize is None else maximize)
        if self.criterion not in (None, criterion):
            raise ValueError(f"a run has one best model, but is asked for that by {self.criterion} and by {criterion}")
        if self.best is not None and self.best.criterion != criterion:
            warnings.warn(f"the best model so far is by {self.best.criterion}; the search starts again", stacklevel=2)
            self.best = None
        self.criterion = criterion
        return criterion

    def count_batches(self, count: int, losses: list[float]) -> None:
        """Record some more batches and the losses of their updates."""
        batches, epochs, updates, epoch_batches, epoch_updates = self.position
        self.history.loss += losses
        more = len(losses)
        self.position = Position(batches + count, epochs, updates + more, epoch_batches + count, epoch_updates + more)

    def count_epoch(self, model: Model, figures: dict[str, float]) -> None:
        """Record the end of an epoch."""
        self.live_model, self.position = model, Position(self.batches, self.position.epochs + 1, self.position.updates)
        self.history.epochs.append(figures)

    def judge_epoch(self, model: Model) -> None:
        """Keep ``model`` if its epoch, the latest, is the best so far."""
        if (criterion := self.criterion) is None:
            return
        epochs, latest = self.history.epochs, self.position.epochs - 1
        kept, record = np.full(self.finished.shape, latest), np.full(self.finished.shape, math.inf)
        for place in np.ndindex(kept.shape) if self.best else ():
            kept[place] = np.asarray(self.best and self.best.epoch)[place]
            record[place] = criterion.cost(epochs[kept[place]])[place]
        better = (criterion.cost(epochs[-1]) < record) & ~self.finished
        if better.any():
            if self.best and not better.all():
                model = jax.tree.map(
                    lambda a, b: jnp.where(expand_mask(jnp.asarray(better), a.ndim), a, b), model, self.best.model
                )
            self.best = Best(snapshot_model(model), np.where(better, latest, kept).tolist(), criterion)

    def mark(self) -> Mark:
        """The present point, safe from further training."""
        return Mark(snapshot_model(self.live_model), self.position, self.best)

    def go_to(self, mark: Mark) -> None:
        """Go on from ``mark``, forgetting whatever the history holds beyond it."""
        self.model, self.position, self.best = mark
        del self.history.loss[mark.position.updates :], self.history.epochs[mark.position.epochs :]
