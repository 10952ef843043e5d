"""A file to convert, whether it comes as a path, as bytes or as a stream."""

import io
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from compat.common.limits import enforce

Readable = str | os.PathLike[str] | bytes | BinaryIO

_HEAD_BYTES = 1 << 16


@dataclass(frozen=True)
class SourceFile:
    """A file or folder at ``path``, or ``content`` in memory. ``name`` is what messages call it."""

    name: str
    path: Path | None = None
    content: bytes = b""

    @classmethod
    def of(cls, source: "Readable | SourceFile") -> "SourceFile":
        """Wrap what the user passed. A stream is read to its end."""
        if isinstance(source, SourceFile):
            return source
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            if not path.exists():
                raise FileNotFoundError(f"there is no file {path}")
            return cls(str(source), path)
        if isinstance(source, bytes | bytearray | memoryview):
            return cls("<bytes>", content=bytes(source))
        if not hasattr(source, "read"):
            raise TypeError(f"expected a path, bytes or a stream, not {type(source).__name__}")
        content = source.read()
        return cls(
            str(getattr(source, "name", "<stream>")), None, content.encode() if isinstance(content, str) else content
        )

    @property
    def is_folder(self) -> bool:
        """Whether this is a folder, which has no bytes."""
        return self.path is not None and self.path.is_dir()

    def open(self) -> BinaryIO:
        """A seekable stream of the bytes."""
        return io.BytesIO(self.content) if self.path is None or self.is_folder else self.path.open("rb")

    @cached_property
    def head(self) -> bytes:
        """The first 64 KiB, for recognising the format."""
        with self.open() as stream:
            return stream.read(_HEAD_BYTES)

    def read(self) -> bytes:
        """All the bytes."""
        with self.open() as stream:
            enforce("unpacked_bytes", stream.seek(0, os.SEEK_END), "the file's size")
            stream.seek(0)
            return stream.read()

    def text(self) -> str:
        """All the text, in whichever encoding it was saved."""
        from functional.core.files import decode_text  # it brings JAX, for which the command line's help cannot wait

        return decode_text(self.read(), self.name)
