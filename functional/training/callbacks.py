"""Ways to watch and steer `fit`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from functional.parallel.processes import is_primary
from functional.training.history import format_figures
from functional.training.run import Run

__all__ = ["Callback", "ProgressBar", "Run"]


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


def as_callback(given: Callback | Callable[[Run], object]) -> Callback:
    """``given``, wrapped if it is a plain function."""
    if isinstance(given, type) or not (isinstance(given, Callback) or callable(given)):
        raise TypeError(f"a callback is an instance of Callback or a function of the run, not {given!r}")
    callback = given if isinstance(given, Callback) else EachEpoch(given)
    if callback.every is not None and callback.every < 1:
        raise ValueError(f"every must be at least 1 batch, not {callback.every}")
    return callback


class ProgressBar(Callback):
    """One bar for the whole run, with the latest figures."""

    def on_start(self, run: Run) -> None:
        from tqdm import tqdm  # the text bar works in Jupyter too, and needs no widgets

        total = None if run.batches_per_epoch is None else run.batches_per_epoch * run.epochs
        stream = sys.stdout if in_notebook() else sys.stderr
        self._bar: Any = tqdm(
            total=total, initial=run.batches, unit="batch", file=stream, mininterval=0.25, disable=not is_primary()
        )

    def on_batches(self, run: Run) -> None:
        recent = np.mean(run.history.loss[-20:], 0)
        figures = (run.history.epochs[-1] if run.history.epochs else {}) | {"loss": recent}
        self._bar.set_description_str(f"epoch {len(run.history.epochs) + 1}/{run.epochs}", refresh=False)
        self._bar.set_postfix_str(format_figures(figures), refresh=False)
        self._bar.update(run.batches - self._bar.n)

    def on_epoch(self, run: Run) -> None:
        self._bar.set_postfix_str(format_figures(run.history.epochs[-1]), refresh=False)

    def on_end(self, run: Run) -> None:
        self._bar.close()


def someone_is_watching() -> bool:
    """Whether output goes to a terminal or a notebook, as opposed to a pipe or a file."""
    return in_notebook() or (sys.stderr is not None and sys.stderr.isatty())


def in_notebook() -> bool:
    """Whether this is a Jupyter kernel."""
    return hasattr(sys.modules.get("IPython") and sys.modules["IPython"].get_ipython(), "kernel")
