"""Keeps a good model within reach while training overwrites its buffers."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from functional.model import Model
from functional.model.ensembles import count_members
from functional.model.step import bare, dressed
from functional.parallel.layouts import MeshLayout
from functional.parallel.processes import anywhere
from functional.training.accumulation import Accumulator
from functional.training.dispatch import Dispatcher
from functional.training.history import History
from functional.training.interrupts import Agreed
from functional.training.mesh_dispatch import MeshDispatcher
from functional.training.run import Mark, Run

_SHARE_OF_TIME = 0.01  # for copying the model
_FREE_SECONDS = 0.005
_LARGE_BYTES, _MOST_GROWTH = 32 << 20, 2


class NonFiniteLossError(FloatingPointError, ValueError, Agreed):
    """Training stopped at ``step`` because the loss, or the model itself, became NaN or infinite.

    ``model`` is the last good model, and ``history`` holds the losses up to the failure.
    """

    model: Model
    history: History

    def __init__(self, step: int, problem: str) -> None:
        super().__init__(step, problem)
        self.step = step

    def __str__(self) -> str:
        return f"{self.args[1]} at step {self.step}: check the data for NaN, or lower the learning rate"


class Trainer:
    """Trains chunk by chunk, now and then copying the model. A copy is good once a finite loss has come of it."""

    def __init__(self, run: Run, start: Mark, accumulate: int = 1) -> None:
        self._run, self._start, self._torn = run, start, False
        layout, devices = run.layout, run.live_model.step.devices()
        self.dispatcher: Any = MeshDispatcher(layout) if isinstance(layout, MeshLayout) else Dispatcher(devices)
        if accumulate > 1:
            self.dispatcher = Accumulator(accumulate, run.layout)
        self._good: tuple[Mark, Any, int] = (start, None, 0)  # with the chunk after it, and how much of that is good
        leaves = jax.tree.leaves(run.live_model)
        self._copy_seconds = sum(1e-5 + leaf.nbytes / 2e9 for leaf in leaves)
        self._large = not isinstance(layout, MeshLayout) and sum(leaf.nbytes for leaf in leaves) >= _LARGE_BYTES
        self._copied_until = time.monotonic() - _FREE_SECONDS / _SHARE_OF_TIME

    def train(self, chunk: Any) -> None:
        """Move the run on by one chunk."""
        run, price = self._run, self._copy_seconds / _SHARE_OF_TIME
        mark = None
        if anywhere(time.monotonic() >= self._copied_until + price):
            mark, self._copied_until = self._copy(), self._copied_until + price
        self._torn = True
        losses = self._advance(chunk)
        flat = _flat(losses)
        bad = np.flatnonzero(~np.isfinite(flat).reshape(len(flat), -1).any(1))  # one member that diverges ends no sweep
        good = (
            int(np.searchsorted(np.cumsum([len(row) for row in losses]), bad[0], "right")) if len(bad) else len(losses)
        )
        if mark is not None and good:
            self._good = mark, chunk, good
        run.count_batches(good, flat[: bad[0] if len(bad) else None].tolist())
        if len(bad):
            raise NonFiniteLossError(run.history.first_step + run.position.updates, f"the loss is {flat[bad[0]]}")
        self._torn = False

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Whatever ends the training within, the run is left at a good model."""
        run = self._run
        try:
            yield
            if not is_sound(run.live_model, self._start.model):
                raise NonFiniteLossError(run.history.first_step + run.position.updates, "the model is not finite")
        except NonFiniteLossError as error:
            run.failure, error.history = error, deepcopy(run.history)
            mark, chunk, good = self._good
            run.go_to(mark)
            if chunk is not None and not good:  # a copy that has yet to give a finite loss tries an earlier batch
                passes = np.isfinite(_flat(self._advance(chunk._replace(size=1)))).reshape(-1, run.members or 1).any(1)
                run.go_to(mark if passes.all() else self._start)
            if good > 1:  # up to the last batch that gave a finite loss, whose own update may be the culprit
                run.count_batches(good - 1, _flat(self._advance(chunk._replace(size=good - 1))).tolist())
            raise
        except BaseException as error:
            run.failure = error
            if self._torn and jax.process_count() == 1:
                run.go_to(self._good[0])
            raise

    def _copy(self) -> Mark:
        """A copy of the live model. A large one that shows no sign of diverging replaces the good one at once."""
        run, chunk = self._run, self._good[1]
        if not self._large or chunk is None or not _peak(run.live_model) <= _MOST_GROWTH * _peak(self._good[0].model):
            return run.mark()
        self._good = self._start, None, 0  # so that the two are never in memory together
        self._good = run.mark(), chunk, 0
        return self._good[0]

    def _advance(self, chunk: Any) -> Sequence[Any]:
        trained, losses = self.dispatcher.train(bare(self._run.live_model), chunk)
        self._run.live_model = dressed(trained, self._run.live_model)
        return losses  # type: ignore[no-any-return]


def is_sound(model: Model, start: Model) -> bool:
    """Whether training has kept the parameters and statistics finite, which the loss shows only an update later.

    Of an ensemble, one member is enough.
    """
    return not has_diverged(model, start).all()


def has_diverged(model: Model, start: Model | None = None) -> NDArray[np.bool_]:
    """Whether the model, or each member, holds more values that are not finite than it did at the ``start``."""
    count = _count_non_finite(model)
    return np.asarray(count > (_count_non_finite(start) if start and count.any() else 0))


def _peak(model: Model) -> float:
    """The greatest size of a parameter, or NaN."""
    arrays = map(np.asarray, jax.tree.leaves(model.params))
    return float(np.max([abs(float(end(x, initial=0))) for x in arrays for end in (np.min, np.max)], initial=0))


def _flat(losses: Sequence[Any]) -> Any:
    return (losses.reshape(-1, *losses.shape[2:]) if isinstance(losses, np.ndarray) else np.concatenate(losses)).astype(
        float
    )


def _count_non_finite(model: Model) -> NDArray[np.intp]:
    def count(leaf: Any) -> NDArray[np.intp]:
        library = jnp if isinstance(leaf, jax.Array) and not leaf.is_fully_addressable else np
        wrong = ~library.isfinite(library.asarray(leaf))
        return np.asarray(wrong.sum(tuple(range(bool(count_members(model)), wrong.ndim))) if wrong.any() else 0)

    return np.asarray(sum(map(count, jax.tree.leaves((model.params, model.statistics)))))
