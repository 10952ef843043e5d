"""Ways to watch and steer `fit`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

from functional.model import Model
from functional.training.history import History, format_figures


def copy_model(model: Model) -> Model:
    """A model with buffers of its own, which training in place cannot touch."""
    with model.numerics.scope():
        copy: Model = jax.tree.map(lambda leaf: jnp.array(leaf, jnp.result_type(leaf)), model)
    return copy


class Run:
    """A run of `fit` in progress, as callbacks see it.

    Attributes:
        history: The record so far.
        epochs: How many epochs the run is to have.
        batches_per_epoch: ``None`` if the data does not say.
        batches: The batches trained so far in this run.
    """

    def __init__(self, model: Model, epochs: int, batches_per_epoch: int | None) -> None:
        self.model, self.history = model, History(first_step=int(model.step))
        self.epochs, self.batches_per_epoch, self.batches, self.stopped = epochs, batches_per_epoch, 0, False

    @property
    def model(self) -> Model:
        """A copy of the model as it is now, yours to keep. Assign to it to go on with another."""
        return copy_model(self.live_model)

    @model.setter
    def model(self, model: Model) -> None:
        self.live_model = copy_model(model)  # training consumes its buffers

    def stop(self) -> None:
        """End the run now."""
        self.stopped = True


class Callback:
    """Override the moments that matter to you. A plain ``function(run)`` serves as an `on_epoch`."""

    every: int | None = None
    """`on_batches` is called after every so many batches. With ``None``, about ten times a second."""

    def on_start(self, run: Run) -> None:
        """Before the first batch."""

    def on_batches(self, run: Run) -> None:
        """After some more batches."""

    def on_epoch(self, run: Run) -> None:
        """After each epoch and its validation."""

    def on_end(self, run: Run) -> None:
        """When the run ends, even by an error."""


@dataclass
class EachEpoch(Callback):
    """Calls ``function(run)`` after each epoch."""

    function: Callable[[Run], object]

    def on_epoch(self, run: Run) -> None:
        self.function(run)


class ProgressBar(Callback):
    """One bar for the whole run, with the latest figures."""

    def on_start(self, run: Run) -> None:
        from tqdm import tqdm  # the text bar works in Jupyter too, and needs no widgets

        total = None if run.batches_per_epoch is None else run.batches_per_epoch * run.epochs
        stream = sys.stdout if _in_notebook() else sys.stderr
        self._bar: Any = tqdm(total=total, initial=run.batches, unit="batch", file=stream, mininterval=0.25)

    def on_batches(self, run: Run) -> None:
        recent = run.history.loss[-20:]
        figures = (run.history.epochs[-1] if run.history.epochs else {}) | {"loss": sum(recent) / len(recent)}
        self._bar.set_description_str(f"epoch {len(run.history.epochs) + 1}/{run.epochs}", refresh=False)
        self._bar.set_postfix_str(format_figures(figures), refresh=False)
        self._bar.update(run.batches - self._bar.n)

    def on_epoch(self, run: Run) -> None:
        self._bar.set_postfix_str(format_figures(run.history.epochs[-1]), refresh=False)

    def on_end(self, run: Run) -> None:
        self._bar.close()


def someone_is_watching() -> bool:
    """Whether output goes to a terminal or a notebook, as opposed to a pipe or a file."""
    return _in_notebook() or sys.stderr.isatty()


def _in_notebook() -> bool:
    return hasattr(sys.modules.get("IPython") and sys.modules["IPython"].get_ipython(), "kernel")
