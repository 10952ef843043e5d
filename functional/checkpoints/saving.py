"""`save` and `load`."""

import json
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

import jax
from jax.sharding import Mesh

from functional.checkpoints.arrays import Placement, check_arrays, read_arrays, snapshot, writing_arrays
from functional.checkpoints.codec import flax_description
from functional.checkpoints.folder import PARTIAL, CheckpointError, Save, new_save
from functional.checkpoints.records import describe_model, from_record, to_record
from functional.core.numerics import is_traced
from functional.model import Model
from functional.optimizers import Optimizer, Transformation, as_optimizer
from functional.parallel.meshes import placement
from functional.parallel.processes import is_primary, wait_for_all

Folder = str | os.PathLike[str]
Result = TypeVar("Result")


def save(model: Model, folder: Folder) -> None:
    """Write the whole model, with the state of its training, to ``folder``.

    A checkpoint that is already there is replaced only once the new one has been read back, and other files stay.
    In a run of several processes, all of them call this.
    """
    if not isinstance(model, Model):
        raise TypeError(f"save takes a Model and then a folder, not a {type(model).__name__} first")
    if is_traced(model):
        raise TypeError("a model cannot be saved from inside jit, grad or vmap")
    warn_of_code(model)
    begin_save(absolute(folder), {"latest": snapshot_model(model)}, {})()
    wait_for_all()


def load(
    folder: Folder,
    *,
    best: bool = False,
    optimizer: Optimizer | Transformation | None = None,
    like: Model | None = None,
    mesh: Mesh | None = None,
) -> Model:
    """The model that `save` or ``fit(checkpoint=...)`` wrote, on however many devices.

    Args:
        folder: The checkpoint.
        best: Take the model of the best epoch of a `fit`, in place of the latest.
        optimizer: The optimiser to give the saved optimiser state to. A model that was saved with an optax
            transformation of your own needs it to train on, but not to predict.
        like: A model built by the same code. It supplies what is not data, such as a function in a layer's field.
        mesh: Read the arrays straight into shards over this mesh, as ``shard_parameters=True`` lays them out.

    Raises:
        CheckpointError: If a file is damaged, the format is too new, or a class is unknown.
    """
    given = None if optimizer is None else as_optimizer(optimizer)
    where = None if mesh is None else placement(mesh, shard=True)

    def read(found: Save) -> Model:
        name = "best" if best else "latest"
        if f"{name}.json" not in found.files:
            raise CheckpointError(f"{folder} has no best model: that takes a finished epoch of fit(checkpoint=...)")
        return read_model(found, name, like, given, where)

    return reading(absolute(folder), read)


def absolute(folder: Folder) -> Path:
    """``folder`` as Orbax needs it, and safe from a later change of directory."""
    return Path(folder).expanduser().resolve()


def snapshot_model(model: Model) -> Model:
    """A model whose arrays are each a `snapshot`."""
    with model.numerics.scope():
        copy: Model = jax.tree.map(snapshot, model)
    return copy


def warn_of_code(model: Model) -> None:
    """Say so now if `load` will need more than the folder to give a model that predicts."""
    for place, value in describe_model(model)[1].items():
        if not place.startswith("optimizer") and not flax_description(value, place):
            message = f"{place} is a {type(value).__name__}, which a file cannot hold: load will need like=model"
            warnings.warn(message, stacklevel=3)


def begin_save(
    folder: Path, models: Mapping[str, Model], notes: Mapping[str, object], *, packed: bool = True
) -> Callable[[], None]:
    """Start to save snapshots of models, and JSON ``notes``, each by name. Any thread may call the result to finish."""
    records = {name: to_record(model) for name, model in models.items()}

    def reopen(written: Path) -> None:
        for name in models:
            check_arrays(written / "arrays" / name, json.loads((written / f"{name}.json").read_bytes())["arrays"])

    with _blaming_disk(folder), ExitStack() as stack:
        if is_primary():
            stack.enter_context(new_save(folder, reopen))
            for name, content in ({name: record for name, (record, _) in records.items()} | dict(notes)).items():
                (folder / PARTIAL / f"{name}.json").write_text(json.dumps(content, default=float))
        wait_for_all()
        groups = {name: arrays for name, (_, arrays) in records.items()}
        stack.enter_context(writing_arrays(folder / PARTIAL / "arrays", groups, packed))
        return _blaming_disk(folder)(stack.pop_all().close)


def reading(folder: Path, read: Callable[[Save], Result]) -> Result:
    """``read`` of the present save, begun again if a run in progress replaces that meanwhile."""
    while True:
        found = Save(folder)
        try:
            return read(found)
        except (CheckpointError, OSError):
            if Save(folder).path == found.path:
                raise


def read_model(
    found: Save, name: str, like: Model | None, optimizer: Optimizer | None, where: Placement | None
) -> Model:
    """The model that a save holds under ``name``."""
    record, path = found.read(f"{name}.json"), found.verified(f"arrays/{name}")
    try:
        return from_record(record, read_arrays(path, record["arrays"], where), like, optimizer)
    except (ValueError, TypeError, LookupError) as error:
        raise CheckpointError(f"{found.path / name}.json: {error}") from error


@contextmanager
def _blaming_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except CheckpointError:
        raise
    except Exception as error:  # Orbax's storage raises several kinds, and gives the system's error as a number
        if isinstance(error, OSError) and str(error).startswith("cannot "):
            raise
        found = re.search(r"os_error_code='(\d+)'", str(error))
        code = int(found[1]) if found else getattr(error, "errno", None)
        cause = os.strerror(code) if code else " ".join(str(error).split())[:200]
        failure = OSError(f"could not save to {folder}, where any earlier checkpoint is unchanged: {cause}")
        failure.errno = code
        raise failure from error
