"""Reading text as people save it, and writing files without risk to the old ones."""

import codecs
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode_text(data: bytes) -> str:
    """UTF-8, UTF-16, UTF-32, GBK or Latin-1 text, with no byte order mark and with ``\\n`` for every line end."""
    return data.decode(_encoding(data), errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    head = data[:4096]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) < len(head) / 20:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode()
    except UnicodeDecodeError:
        return "gbk" if _looks_chinese(data) else "latin-1"
    return "utf-8"


def _looks_chinese(data: bytes) -> bool:
    """Latin-1 often decodes as GBK too, but its accents pair with ASCII letters, giving only rare characters."""
    try:
        wide = [character for character in data.decode("gbk") if not character.isascii()]
    except UnicodeDecodeError:
        return False
    return len("".join(wide).encode("gb2312", errors="ignore")) >= 1.8 * len(wide)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream that becomes the file ``path`` only once it is written whole. On any failure the old file stays."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if target.exists() and not target.is_file():  # a pipe or a device is written to, never replaced
        with target.open("wb") as stream:
            yield stream
        return
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"cannot write {path}: the folder {target.parent} is not writable")
    partial = target.with_name(_partial_name(target, secrets.token_hex(4)))
    try:
        with partial.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if target.is_file():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def discard_partials(path: Path) -> None:
    """Remove what killed calls of `replacing` left beside ``path``. Nobody else may be writing it."""
    for partial in path.parent.glob(_partial_name(path, "[0-9a-f]" * 8)):
        partial.unlink(missing_ok=True)


def _partial_name(target: Path, token: str) -> str:
    return f".{target.name[:40]}.{token}.partial"
