"""The one rule for what a command may write, which it checks before it starts work."""

import os
import zipfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from compat.cli.options import DataOptions, ModelOptions
from compat.formats import FORMATS, Format, format_for

if TYPE_CHECKING:
    from functional import Model

CHECKPOINT = FORMATS["checkpoint"]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Write even over an input, a run, or a file beside the output that is not ours.")
]


def inputs_of(source: ModelOptions, reading: DataOptions | None = None) -> dict[Path, str]:
    """The files that the options name, each with what a message calls it."""
    given = {source.model: "the model", source.weights: "the weights", source.prepare: "the preparation"}
    if reading:
        given |= {Path(reading.data) if reading.data else None: "the data", reading.normalizer: "the normaliser"}
    return {path: role for path, role in given.items() if path}


def files_of(out: Path, form: Format | None) -> list[Path]:
    """``out``, and what is written beside it."""
    return [out, out.with_suffix(".npz")] if form is FORMATS["python"] else [out]


def is_among(path: Path, others: Iterable[Path | None]) -> bool:
    """Whether ``path`` exists and is one of ``others``, under whatever name."""
    return path.exists() and any(x and x.expanduser().exists() and path.samefile(x.expanduser()) for x in others)


def check_target(out: Path, form: Format | None, inputs: Mapping[Path, str], overwrite: bool) -> None:
    """Refuse an ``out`` that cannot be written or, unless ``overwrite``, one that would destroy something."""
    from functional.checkpoints.folder import refuse_lost_index
    from functional.core.files import writable

    files = files_of(out, form)
    if form is CHECKPOINT or (form is FORMATS["paddle"] and format_for(out) is not form):
        check_folder(out)
    else:
        for path in files:
            writable(path)
    if overwrite:
        return
    for path in files:
        if roles := [role for given, role in inputs.items() if is_among(path, [given])]:
            raise ValueError(f"that would replace {roles[0]} in {path}: choose another name, or add --overwrite")
    for path in files[1:]:
        if path.exists() and not _holds_weights(path):
            raise ValueError(
                f"the weights of {out} would replace {path}, which holds something else: "
                "choose another name, or add --overwrite"
            )
    if form is CHECKPOINT:
        try:
            refuse_lost_index(out)
        except ValueError as error:
            raise ValueError(f"{error}, or start afresh with --overwrite") from error


def check_folder(folder: Path) -> None:
    """Refuse a folder that can neither be written to nor be made."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(f"cannot write to the folder {folder}: {nearest} is a file")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(f"cannot write to the folder {folder}: {nearest} is not writable")


def check_no_training_lost(folder: Path, model: "Model") -> None:
    """Refuse to put ``model`` in the place of a run, or of a checkpoint that is further on."""
    import numpy as np

    from functional import load
    from functional.checkpoints.folder import Save, is_checkpoint

    if not is_checkpoint(folder):
        return
    with suppress(ValueError):  # what cannot be opened may be worth keeping too
        if "run.json" not in Save(folder).files and np.max(load(folder).step) <= np.max(model.step):
            return
    raise ValueError(f"{folder} holds training that this model lacks: choose another name, or add --overwrite")


def _holds_weights(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return all(name.startswith(("params/", "statistics/", "descriptions/")) for name in archive.namelist())
    return False
