"""Java's methods take a file or a stream; so do ours."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from compat.common.errors import located
from compat.common.file_kinds import refuse_placeholder
from compat.common.sources import SourceFile
from functional.core.files import replacing

Place = str | os.PathLike[str] | IO[bytes]


@contextmanager
def reading(source: Place | bytes) -> Iterator[IO[bytes]]:
    """A stream of ``source``. One that is given stays open, and is read no further than needed."""
    if isinstance(source, bytes):
        yield io.BytesIO(source)
    elif isinstance(source, str | os.PathLike):
        refuse_placeholder(file := SourceFile.of(source))
        with file.open() as stream, located(file.name):
            yield stream
    else:
        yield source


@contextmanager
def writing(target: Place) -> Iterator[IO[bytes]]:
    """A stream into ``target``. A file is replaced only once it is whole."""
    if isinstance(target, str | os.PathLike):
        with replacing(target) as stream:
            yield stream
    else:
        yield target
