"""Finds the reader for ``--data``."""

import gzip
import zlib
from pathlib import Path

import numpy as np

from compat.cli.data.array_files import read_arrays
from compat.cli.data.examples import Examples, Request, Words, shaped
from compat.cli.data.image_files import read_images
from compat.cli.data.table_files import read_columns
from compat.common.file_kinds import refuse_placeholder, seems_to_be
from compat.common.limits import enforce
from compat.common.nd4j_arrays import is_array
from compat.common.sources import SourceFile
from compat.dl4j.data.datasets import saved_kind
from functional.core.files import decode_text
from functional.data import bundled
from functional.data.images import is_image

_BUNDLED = ("digits", "iris", "mnist")


def read_parts(data: str, request: Request) -> list[Examples]:
    """The examples of ``data``; or, where it has such parts, those for training and those for testing."""
    path = Path(data).expanduser()
    if data.lower() in _BUNDLED and not path.is_file() and not (path.is_dir() and any(map(is_image, path.rglob("*")))):
        return _read_bundled(data.lower(), request)
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {path}; the built-in data sets are {', '.join(_BUNDLED)}")
    if path.is_dir() or is_image(path):
        return read_images(path, request)
    file = SourceFile.of(path) if path.is_file() else SourceFile(data, content=path.read_bytes())  # a pipe
    if file.head.startswith(b"\x1f\x8b"):
        file = SourceFile(file.name, content=_gunzip(file))
    refuse_placeholder(file)
    if file.head.startswith((b"PK\x03\x04", b"\x93NUMPY")) or is_array(file.head) or saved_kind(file.head):
        return read_arrays(file, request)
    start = decode_text(file.head)
    if "\0" in start[:1000] or start.lstrip().startswith(("{", "[{", "[[", "<?xml", "%PDF")):
        raise ValueError(f"{file.name} seems to be {seems_to_be(file)}; data is read from CSV, .npz, .npy and images")
    return [read_columns(file, request)]


def _gunzip(file: SourceFile) -> bytes:
    content = bytearray()
    try:
        with file.open() as packed, gzip.open(packed) as stream:
            while chunk := stream.read(1 << 24):
                content += chunk
                enforce("unpacked_bytes", len(content), f"the unpacked size of {file.name}")
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"{file.name} is a damaged gzip file: {error}") from error
    return bytes(content)


def _read_bundled(name: str, request: Request) -> list[Examples]:
    """A fifth of each class of the digits and the irises is kept for testing, the same every time."""
    if name == "mnist":
        parts = [(images / np.float32(255), ids) for images, ids in map(bundled.load_mnist, (True, False))]
    else:
        x, y = bundled.load_digits() if name == "digits" else bundled.load_iris()
        test = np.zeros(len(y), bool)
        for label in np.unique(y):
            test[np.flatnonzero(y == label)[4::5]] = True
        parts = [(x[~test], y[~test]), (x[test], y[test])]
    classes = bundled.IRIS_SPECIES if name == "iris" else tuple("0123456789")
    port = request.single_input(name)
    return [
        Examples(
            {port.name: shaped(x, port)},
            {output.name: Words([classes[n] for n in y], lambda _: name, classes) for output in request.outputs},
            white=None if name == "iris" else 1.0,
        )
        for x, y in parts
    ]
