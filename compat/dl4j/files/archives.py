"""The entries of a saved model: in a zip, or in the folder that one was unpacked to."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from compat.common.errors import ConversionError, located
from compat.common.limits import enforce
from compat.common.sources import SourceFile

CONFIGURATION = "configuration.json"
_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    NotImplementedError,
    RuntimeError,
    OSError,
    OverflowError,
    ValueError,
)


class Archive:
    """The files beside ``configuration.json``, wherever in the zip or folder that lies. Nothing is extracted."""

    def __init__(self, source: SourceFile, stream: IO[bytes], nested: bool = False) -> None:
        self._folder = source.path if source.is_folder else None
        self._zip = None if self._folder else _open_zip(stream)
        paths = self._paths()
        homes = [path.parent for path in paths if path.name == CONFIGURATION]
        inner = [path for path in paths if path.suffix in (".zip", ".bin")]
        if not homes and len(inner) == 1 and self._zip and not nested:  # a model zip, zipped again
            self._root = PurePosixPath()
            with self.open(str(inner[0])) as packed:
                self.__dict__ = Archive(source, io.BytesIO(packed.read()), nested=True).__dict__
            return
        if len(homes) != 1 and PurePosixPath() not in homes:
            found = f"several models, in {', '.join(map(str, homes))}" if homes else f"no {CONFIGURATION}"
            raise ConversionError(f"it holds {found}")
        self._root = min(homes, key=lambda home: len(home.parts))
        self.names = [str(path.relative_to(self._root)) for path in paths if path.is_relative_to(self._root)]

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """One entry. Errors name it, and a zip's checksum is verified even if the reader stops short."""
        path = str(self._root / name)
        with located(name):
            try:
                size = self._zip.getinfo(self._stored[path]).file_size if self._zip else self._file(path).stat().st_size
                enforce("unpacked_bytes", size, "its size")
                with self._zip.open(self._stored[path]) if self._zip else self._file(path).open("rb") as stream:
                    yield stream
                    while stream.read(1 << 20):
                        pass
            except ConversionError:
                raise
            except _ZIP_ERRORS as error:
                raise ConversionError(f"it cannot be unpacked: {error}") from error

    def read(self, name: str) -> bytes:
        """The whole of one entry."""
        with self.open(name) as stream:
            return stream.read()

    def _file(self, path: str) -> Path:
        assert self._folder is not None
        return self._folder / path

    def _paths(self) -> list[PurePosixPath]:
        if self._zip is None:
            assert self._folder is not None
            found = [
                path for pattern in ("*", "*/*", "*/objects/*") for path in self._folder.glob(pattern) if path.is_file()
            ]
            return [PurePosixPath(path.relative_to(self._folder).as_posix()) for path in found]
        names = [name for name in self._zip.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        self._stored = {str(PurePosixPath(name.replace("\\", "/"))): name for name in names}
        return list(map(PurePosixPath, self._stored))


@contextmanager
def open_archive(source: SourceFile) -> Iterator[Archive]:
    """The model that ``source`` holds."""
    with source.open() as stream:
        yield Archive(source, stream)


def _open_zip(stream: IO[bytes]) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(stream)
    except _ZIP_ERRORS as error:
        raise ConversionError(f"the zip is damaged or cut short: {error}") from error
