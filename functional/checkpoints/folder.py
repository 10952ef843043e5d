"""The folder of a checkpoint: each save is written aside, and takes over by the renaming of one small file."""

import json
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from functional.core.files import discard_partials, replacing

VERSION = 1
INDEX = "dl4jax.json"
PARTIAL = ".dl4jax-partial"

_FORMAT = "dl4jax checkpoint"
_MANIFEST = "files.json"
_FIRST = ".dl4jax-first"
"""Marks a first save until its index is there, to tell one that was killed from one that has lost its index."""
_SAVE = re.compile(r"dl4jax-(\d{6,})")


class CheckpointError(ValueError):
    """A checkpoint is damaged, too new, or not what the call needs."""


def is_checkpoint(folder: str | os.PathLike[str]) -> bool:
    """Whether ``folder`` holds something for `load`."""
    return (Path(folder).expanduser() / INDEX).is_file()


def refuse_lost_index(folder: Path) -> None:
    """Raise if ``folder`` holds a save but no index, as a run does that was copied in part."""
    if folder.is_dir() and not is_checkpoint(folder) and not (folder / _FIRST).exists() and (saves := _saves(folder)):
        raise CheckpointError(f"{saves[max(saves)]} is a save whose {INDEX} is missing from {folder}: copy that too")


class Save:
    """The present save of a checkpoint folder. Nothing in it is used before its checksum has been compared."""

    def __init__(self, folder: Path) -> None:
        if not is_checkpoint(folder):
            problem = f"it has no {INDEX}" if folder.is_dir() else "there is no such folder"
            raise FileNotFoundError(f"{folder} is not a checkpoint: {problem}")
        name, checksum = _read_index(folder)
        self.path = folder / name
        _verify(self.path / _MANIFEST, checksum, f"it or {folder / INDEX}")
        self.files: dict[str, str] = json.loads((self.path / _MANIFEST).read_bytes())

    def verified(self, name: str) -> Path:
        """The path of a file or a subfolder that is as it was written."""
        for file, checksum in self.files.items():
            if f"{file}/".startswith(f"{name}/"):
                _verify(self.path / file, checksum)
        return self.path / name

    def read(self, name: str) -> Any:
        """A JSON file's content, or ``None`` if the save has no such file."""
        return json.loads(self.verified(name).read_bytes()) if name in self.files else None


def prepare(folder: Path) -> None:
    """Make sure that ``folder`` can be saved to."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"cannot save to {folder}: a checkpoint is a folder, and this is a file")
    if awkward := re.search(r"\*\*|\\", folder.as_posix()):
        raise OSError(f"cannot save to {folder}: Orbax cannot write to a path that holds {awkward[0]}")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"cannot save to {folder}: it is not writable")
    if is_checkpoint(folder):
        _read_index(folder)  # what we cannot read may not be ours to replace


@contextmanager
def new_save(folder: Path, reopen: Callable[[Path], None]) -> Iterator[None]:
    """What is written to ``folder / PARTIAL`` within becomes the present save, if ``reopen`` raises no error for it."""
    prepare(folder)
    partial = folder / PARTIAL
    with _locked(folder):
        discard_partials(folder / INDEX)
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        try:
            yield
            _commit(folder, partial, reopen)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _commit(folder: Path, partial: Path, reopen: Callable[[Path], None]) -> None:
    files = {path.relative_to(partial).as_posix(): _checksum(path) for path in partial.rglob("*") if path.is_file()}
    (partial / _MANIFEST).write_text(json.dumps(files, indent=1, sort_keys=True))
    for path in (*partial.rglob("*"), partial):
        _flush(path)
    older = _saves(folder)
    if not older:
        (folder / _FIRST).touch()
    save = partial.rename(folder / f"dl4jax-{max(older, default=0) + 1:06}")
    try:
        _flush(folder)
        reopen(save)
    except BaseException:
        _discard(save)
        raise
    index = {"format": _FORMAT, "version": VERSION, "save": save.name, "checksum": _checksum(save / _MANIFEST)}
    with replacing(folder / INDEX) as stream:
        stream.write(json.dumps(index, indent=1).encode())
    (folder / _FIRST).unlink(missing_ok=True)
    _flush(folder)
    for path in older.values():
        _discard(path)


def _saves(folder: Path) -> dict[int, Path]:
    return {int(match[1]): path for path in folder.iterdir() if (match := _SAVE.fullmatch(path.name))}


def _discard(save: Path) -> None:
    """Remove the files that a save lists as its own, and then the folders that this leaves empty."""
    with suppress(OSError, ValueError, TypeError):
        listed = set(json.loads((save / _MANIFEST).read_bytes()))
        for path in () if save.is_symlink() else sorted(save.rglob("*"), reverse=True):
            if path.relative_to(save).as_posix() in listed:
                path.unlink()
            elif path.is_dir() and not any(path.iterdir()):
                path.rmdir()
        if not save.is_symlink():
            (save / _MANIFEST).unlink()
            save.rmdir()


def _read_index(folder: Path) -> tuple[str, str]:
    path = folder / INDEX
    try:
        index = json.loads(path.read_bytes())
    except ValueError:
        index = None
    match index:
        case {"format": form, "version": int(version)} if form == _FORMAT and version > VERSION:
            raise CheckpointError(
                f"{path} has format version {version}, and this release reads up to {VERSION}: upgrade dl4jax"
            )
        case {"format": form, "version": 1, "save": str(name), "checksum": str(checksum)} if form == _FORMAT:
            if _SAVE.fullmatch(name):
                return name, checksum
    raise CheckpointError(f"{path} is damaged, or was not written by dl4jax")


def _verify(path: Path, checksum: str, suspects: str = "it") -> None:
    if not path.is_file():
        raise CheckpointError(f"{path} is missing: {suspects} has been lost or changed since it was saved")
    if _checksum(path) != checksum:
        raise CheckpointError(f"{path} fails its checksum: {suspects} has been damaged since it was saved")


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            crc = zlib.crc32(block, crc)
        return f"{stream.tell()}:{crc:08x}"


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _flush(path: Path) -> None:
    """Force a file or a folder's entries to the disk, so that a power cut cannot reorder the steps of a save."""
    if sys.platform != "win32":
        with _opened(path) as descriptor:
            os.fsync(descriptor)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Make other writers wait, where the file system allows. The lock dies with its process."""
    if sys.platform == "win32":
        yield
    else:
        import fcntl

        with _opened(folder) as descriptor:
            with suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            try:
                yield
            finally:
                with suppress(OSError):
                    fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked data loader may hold the descriptor too
