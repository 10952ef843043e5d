"""Saves a run as it goes, and takes it up again."""

import base64
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import KW_ONLY, asdict, dataclass
from itertools import chain
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from functional.checkpoints.arrays import orbax
from functional.checkpoints.folder import CheckpointError, Save, is_checkpoint, prepare, refuse_lost_index
from functional.checkpoints.records import describe_model
from functional.checkpoints.saving import Folder, absolute, begin_save, read_model, snapshot_model, warn_of_code
from functional.data.batch import Batch
from functional.data.sources import ArrayBatches
from functional.model import Model
from functional.model.scaling import normalized, scalings_of
from functional.model.step import dressed
from functional.parallel.layouts import MeshLayout
from functional.parallel.meshes import placement
from functional.parallel.processes import anywhere, is_primary, wait_for_all
from functional.parallel.shares import fingerprint
from functional.training.callbacks import Callback
from functional.training.history import History
from functional.training.interrupts import Agreed
from functional.training.recovery import NonFiniteLossError, is_sound
from functional.training.run import Best, Criterion, Mark, Position, Run

_SHARE_OF_TIME, _LEAST_SECONDS = 0.02, 2.0


@dataclass(frozen=True)
class Checkpoints:
    """Where and how often `fit` saves. The end of a run, however it comes, is saved too.

    Attributes:
        folder: It holds the latest model and the best one, for `load`.
        resume: Whether to go on with the run in the folder, if there is one. If false, the first save replaces it.
        seconds: The time between saves. By default it is 50 times as long as a save takes, and at least 2.
        every: Save after every so many batches instead.
        monitor: The figure that says which epoch is best. By default that of `EarlyStopping`, or else the loss.
        maximize: Whether more of it is better. By default that follows from its name.
    """

    folder: Folder
    _: KW_ONLY
    resume: bool = True
    seconds: float | None = None
    every: int | None = None
    monitor: str | None = None
    maximize: bool | None = None


class Saver(Callback):
    """Carries out `Checkpoints` for one run."""

    def __init__(self, settings: Checkpoints, model: Model) -> None:
        self._settings, self._folder, self.every = settings, absolute(settings.folder), settings.every
        self._given, self._identity, self._order = model, _identity(model), 0
        self._pending: Future[None] | None = None
        prepare(self._folder)
        if settings.resume:
            refuse_lost_index(self._folder)
        warn_of_code(model)
        with orbax():  # imported now, so that the first save is timed fairly
            pass

    def resume(self, run: Run, model: Model) -> Mark:
        """Move ``run`` to where the folder's run stands. Returns that point."""
        if not (self._settings.resume and is_checkpoint(self._folder)):
            return Mark(model)
        found = Save(self._folder)
        notes, latest = found.read("run.json"), self._read(found, "latest", run, model)
        if not any(_same(self._identity, other) for other in [_identity(latest), *([notes["start"]] if notes else [])]):
            raise self._foreign("which is not this one and did not start from it")
        if notes is None:
            return Mark(model)
        best = None
        if notes["best"] is not None:
            epoch, criterion = notes["best"]["epoch"], Criterion(**notes["best"]["criterion"])
            best = Best(self._read(found, "best", run, model), epoch, criterion)
        losses = np.frombuffer(base64.b64decode(notes["loss"]), "<f8").reshape(-1, *np.shape(model.step)).tolist()
        self._identity, self._order = notes["start"], notes["order"]
        run.history = History(losses, notes["epochs"], notes["first_step"])
        run.go_to(mark := Mark(latest, Position(**notes["position"]), best))
        if run.position.epochs >= run.epochs:
            message = (
                f"the run in {self._folder} already has {run.position.epochs} epochs, and epochs= counts those too"
            )
            warnings.warn(message, stacklevel=3)
        return mark

    def note_order(self, batches: Iterator[Batch], resumed: bool) -> Iterator[Batch]:
        """An epoch's batches. If it is ``resumed``, they should begin as they did before."""
        direct = isinstance(batches, ArrayBatches)  # the dispatcher reads these faster if they stay as they are
        first = next(copy(batches) if direct else batches)
        before, self._order = self._order, int(fingerprint(first))
        if resumed and is_primary() and before != self._order:
            message = "the data or its order has changed, so the rest of this epoch may repeat or miss examples"
            warnings.warn(message, stacklevel=2)
        return batches if direct else chain([first], batches)

    def on_start(self, run: Run) -> None:
        if self._settings.monitor is not None or run.criterion is None:
            run.keep_best(self._settings.monitor, self._settings.maximize)
        self._saved, self._saved_at, self._took = run.position, time.monotonic(), 0.0
        self._writer = ThreadPoolExecutor(1, "dl4jax-checkpoint")

    def on_batches(self, run: Run) -> None:
        if self.every or not anywhere(self._too_soon()):
            self._wait()
            try:
                finish = self._begin(run)
            except OSError as error:
                if jax.process_count() > 1:
                    raise
                _warn_unsaved(error)
            else:
                self._pending = self._writer.submit(self._timed, finish)

    def on_end(self, run: Run) -> None:
        with self._writer:
            self._wait()
        if run.failure is not None:
            able = jax.process_count() == 1 or isinstance(run.failure, Agreed)
            went_back = isinstance(run.failure, NonFiniteLossError) and run.position < self._saved
            if not (able and (run.position > self._saved or went_back)):
                return
        self._begin(run)()
        wait_for_all()

    def _too_soon(self) -> bool:
        seconds, busy = self._settings.seconds, self._pending is not None and not self._pending.done()
        pause = max(_LEAST_SECONDS, self._took / _SHARE_OF_TIME) if seconds is None else seconds
        return busy or time.monotonic() < self._saved_at + pause

    def _timed(self, finish: Callable[[], None]) -> None:
        try:
            finish()
        finally:
            self._took = time.monotonic() - self._saved_at

    def _begin(self, run: Run) -> Callable[[], None]:
        self._saved_at = time.monotonic()
        model, position, best = run.mark()
        if not is_sound(model, self._given):
            return lambda: None
        notes: dict[str, Any] = {"start": self._identity, "position": position._asdict(), "order": self._order}
        notes |= {"first_step": run.history.first_step, "epochs": run.history.epochs, "best": None}
        notes["loss"] = base64.b64encode(np.array(run.history.loss, "<f8").tobytes()).decode()
        models = {"latest": model}
        if best is not None:
            models["best"] = best.model
            notes["best"] = {"epoch": best.epoch, "criterion": asdict(best.criterion)}
        self._saved = position
        return begin_save(self._folder, models, {"run": notes})

    def _wait(self) -> None:
        try:
            if self._pending is not None:
                self._pending.result()
        except OSError as error:
            self._saved = Position()
            _warn_unsaved(error)
        self._pending = None

    def _read(self, found: Save, name: str, run: Run, model: Model) -> Model:
        """The saved numbers, in ``model``: its optimiser and procedure apply, so a learning rate can be changed."""
        layout = run.layout
        where = placement(layout.mesh, shard=True) if isinstance(layout, MeshLayout) and layout.shard else None
        saved = read_model(found, name, model, model.optimizer, where)
        saved = normalized(saved) if any(scalings_of(model.graph)) else saved  # release 0.1 kept it beside the graph
        if describe_model(saved)[0]["graph"] != describe_model(model)[0]["graph"] or saved.dtype != model.dtype:
            raise self._foreign("with other layers or another dtype")
        return snapshot_model(dressed(saved, model))

    def _foreign(self, how: str) -> CheckpointError:
        return CheckpointError(
            f"{self._folder} holds a model {how}. To go on with that, pass functional.load(folder); to train this one, "
            "choose another folder, or replace the run with Checkpoints(folder, resume=False)"
        )


def _warn_unsaved(error: OSError) -> None:
    warnings.warn(f"a checkpoint could not be saved, and training goes on: {error}", RuntimeWarning, stacklevel=2)


def _identity(model: Model) -> dict[str, object]:
    """Enough to know a model again, even where other hardware has rounded its initial parameters differently."""

    def size(leaf: Any) -> float:
        if isinstance(leaf, jax.Array) and not leaf.is_fully_addressable:
            return float(jnp.abs(leaf).sum(dtype="float32"))
        return float(np.abs(np.asarray(leaf)).sum(dtype=float))

    sizes = [size(leaf) for leaf in jax.tree.leaves(model.params)]
    return {"step": np.asarray(model.step).tolist(), "key": np.asarray(model.key).tolist(), "sizes": sizes}


def _same(one: dict[str, Any], other: dict[str, Any]) -> bool:
    counts = [(each["step"], each["key"], len(each["sizes"])) for each in (one, other)]
    return counts[0] == counts[1] and np.allclose(one["sizes"], other["sizes"], rtol=1e-4, equal_nan=True)
