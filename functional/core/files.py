"""Reading text as people save it, and writing files without risk to the old ones."""

import codecs
import glob
import io
import os
import re
import secrets
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from pathlib import Path
from typing import BinaryIO

# Unicode, and the code pages in which Windows saves text.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "gb18030", "big5hkscs"),
)
_BEYOND_ASCII = re.compile(rb"(?<![^,;\t\n])[^,;\t\n\x80-\xff]*+[\x80-\xff][^,;\t\n]*")
_STATED: ContextVar[str | None] = ContextVar("encoding", default=None)


def _guess(data: bytes, name: str | None, remedy: str) -> str:
    """The codec that chardet takes ``data`` to be in. If the file has a ``name``, any but Unicode is a warning."""
    import chardet

    # A table's numbers and repeated labels would drown the few words that tell, so it sees each of those once.
    words = (word[0] + b"\n" for word in islice(_BEYOND_ASCII.finditer(data), 10_000))
    sample = data[:4096] if data.isascii() or b"\0" in data[:4096] else b"".join(dict.fromkeys(words))
    found = chardet.detect(sample, include_encodings=("ascii", *_ENCODINGS), compat_names=False)["encoding"]
    encoding = "utf-8" if found is None or found == "ascii" else found
    if name and not encoding.startswith("utf"):
        message = f"{name} is not Unicode, and is taken to have the encoding {encoding}"
        warnings.warn(f"{message}; if its words come out wrong, {remedy}", stacklevel=4)
    return encoding


def decode_text(data: bytes, name: str | None = None) -> str:
    """Source code, or the start of any file, with ``\\n`` for every line end. What cannot be decoded is replaced."""
    return io.TextIOWrapper(io.BytesIO(data), _guess(data, name, "save it as UTF-8"), errors="replace").read()


@contextmanager
def open_text(data: bytes, name: str, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """The text of the data file ``name``. A byte that does not fit its encoding is an error."""
    encoding = encoding or _STATED.get() or _guess(data, name, "name the right one with encoding= (--encoding)")
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        stream = io.TextIOWrapper(io.BytesIO(data), codec)
    except LookupError:
        raise ValueError(f"there is no encoding {encoding!r}; some are utf-8, cp1252, cp1251 and gbk") from None
    try:
        yield stream
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 20, 0) : error.end + 20]
        raise ValueError(f"{name} is not {encoding} text, at {near!r}; say what it is with encoding=") from error


def read_text(path: str | os.PathLike[str]) -> str:
    """All that `open_text` gives for a file."""
    with open_text(Path(path).read_bytes(), str(path)) as stream:
        return stream.read()


@contextmanager
def data_encoding(encoding: str | None) -> Iterator[None]:
    """Within, data files are read in ``encoding``, whichever reader opens them."""
    token = _STATED.set(encoding)
    try:
        yield
    finally:
        _STATED.reset(token)


def writable(path: str | os.PathLike[str]) -> Path:
    """Where ``path`` leads, if `replacing` can write there."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"cannot write {path}: there is no folder {target.parent if Path(path).is_symlink() else Path(path).parent}"
        )
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if not os.access(target.parent, os.W_OK) and (target.is_file() or not target.exists()):
        raise PermissionError(f"cannot write {path}: the folder {target.parent} is not writable")
    return target


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream that becomes the file ``path`` only once it is written whole. On any failure the old file stays."""
    target = writable(path)
    if target.exists() and not target.is_file():  # a pipe or a device is written to, never replaced
        with target.open("wb") as stream:
            yield stream
        return
    partial = target.with_name(f"{_partial_stem(target)}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.is_file():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        if error.strerror and error.filename in (None, str(partial)):  # a full disk names no file
            error.filename = os.fspath(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def discard_partials(path: Path) -> None:
    """Remove what killed calls of `replacing` left beside ``path``. Nobody else may be writing it."""
    for partial in path.parent.glob(f"{glob.escape(_partial_stem(path))}.{'[0-9a-f]' * 8}.partial"):
        partial.unlink(missing_ok=True)


def _partial_stem(target: Path) -> str:
    return f".{target.name[:40]}"
