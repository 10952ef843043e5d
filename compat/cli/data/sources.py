"""Finds the reader for ``--data``."""

import gzip
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from compat.cli.options import DataOptions, input_shapes
from compat.common.file_kinds import refuse_placeholder, seems_to_be
from compat.common.limits import enforce
from compat.common.sources import SourceFile
from compat.dl4j.data.normalizer_files import StoredNormalizer
from compat.dl4j.files.array_files import holds_arrays, read_arrays
from functional import Batch, Examples, Graph, Model, Reader
from functional.core.files import decode_text
from functional.data import bundled
from functional.data.cells import fold
from functional.data.images import is_image
from functional.data.labels import Words
from functional.data.port_sizes import shaped, single_input
from functional.data.preparation import preparation_of
from functional.data.raw import Columns
from functional.data.series import Series, holds_series
from functional.data.tables import OLD_WORKBOOK, PARQUET, WORKBOOK, parse_table
from functional.data.texts import TextReader
from functional.model.reading import read_examples, reading_graph

Part = Callable[[], Examples]
"""A part of the data, which is read when it is called."""

_TRAINING, _TESTING = {"train", "training"}, {"test", "testing", "val", "valid", "validation"}
_BUNDLED = ("digits", "iris", "mnist")


def read_parts(model: Model, data: str, options: DataOptions, wanted: list[str] | None = None) -> list[Part]:
    """The examples of ``data``; or, where it has such parts, those for training and those for testing.

    They are labelled, unless only the inputs of the nodes ``wanted`` are asked for.
    """
    path, shapes = Path(data).expanduser(), input_shapes(options.input_shape, model)
    graph = reading_graph(model, wanted, shapes)
    if data.lower() in _BUNDLED and not path.is_file() and not (path.is_dir() and any(map(is_image, path.rglob("*")))):
        return [partial(_read_bundled, data.lower(), model, graph, training) for training in (True, False)]
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {path}; the built-in data sets are {', '.join(_BUNDLED)}")
    if options.scale and (path.is_dir() or is_image(path)):
        model = model.attach(replace(preparation_of(model), white=preparation_of(model).white or 255.0))
    reader = model.attachment(Reader)
    if reader and not isinstance(reader, TextReader) and (options.ignore or (options.label and path.suffix != ".npz")):
        raise ValueError("the model's preparation says which columns it reads: --label and --ignore cannot change that")
    spelling = _spelling(options)
    series = reader or (holds_series(path) and Series((), tuple(options.label or ()), tuple(options.ignore or ())))
    if isinstance(series, Series):
        model = model.attach(replace(series, **spelling))
    read = partial(read_examples, model, labelled=wanted is None, wanted=wanted, shapes=shapes)
    if path.is_dir() or is_image(path):
        return [partial(_read_part, read, folder, path) for folder in _folders(path)]
    file = SourceFile.of(path) if path.is_file() else SourceFile(data, content=path.read_bytes())  # a pipe
    if file.head.startswith(b"\x1f\x8b"):
        file = SourceFile(file.name, content=_gunzip(file))
    refuse_placeholder(file)
    if holds_arrays(file):
        return [partial(Examples.of, part) for part in read_arrays(file, graph, options.label or [], wanted is None)]
    is_binary = file.head.startswith((PARQUET, WORKBOOK, OLD_WORKBOOK))
    start = "" if is_binary or options.encoding else decode_text(file.head)
    if start[:1000].count("\0") > 2 or start.lstrip().startswith(("{", "[{", "[[", "<?xml", "%PDF")):
        raise ValueError(f"{file.name} seems to be {seems_to_be(file)}; data is read from tables, arrays and images")
    if reader and file.path and not (spelling or options.label or options.ignore):
        return [partial(read, path)]
    table = parse_table(file.read(), file.name, encoding=options.encoding, **spelling)
    return [partial(read, Columns(table, options.label or (), options.ignore or ()))]


def _spelling(options: DataOptions) -> dict[str, Any]:
    """What the options say of how a table is written."""
    separator = {"\\t": "\t", "tab": "\t", "space": " "}.get(options.separator or "", options.separator)
    given = {"separator": separator, "decimal": options.decimal, "header": options.header, "sheet": options.sheet}
    return {name: value for name, value in given.items() if value is not None}


def _folders(path: Path) -> list[Path]:
    """Folders named as ``train`` and ``test`` make two parts, unless they may be two classes."""
    inside = sorted(entry for entry in path.iterdir() if entry.is_dir()) if path.is_dir() else []
    parts = [next((entry for entry in inside if fold(entry.name) in names), None) for names in (_TRAINING, _TESTING)]
    found = [part for part in parts if part]
    return found if len(found) == 2 and any(entry.is_dir() for part in found for entry in part.iterdir()) else [path]


def _read_part(read: Callable[[Path], Examples], folder: Path, root: Path) -> Examples:
    examples = read(folder)
    return examples if folder == root else replace(examples, names=[f"{folder.name}/{x}" for x in examples.names])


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


def _read_bundled(name: str, model: Model, graph: Graph, training: bool) -> Examples:
    """A fifth of each class of the digits and the irises is kept for testing, the same every time."""
    if name == "mnist":
        images, y = bundled.load_mnist(training)
        x = images / np.float32(255)
    else:
        x, y = bundled.load_digits() if name == "digits" else bundled.load_iris()
        test = np.zeros(len(y), bool)
        for label in np.unique(y):
            test[np.flatnonzero(y == label)[4::5]] = True
        x, y = x[test != training], y[test != training]
    classes, port = bundled.IRIS_SPECIES if name == "iris" else tuple("0123456789"), single_input(graph, name)
    learnt = preparation_of(model)
    if name != "iris":  # its pixels go up to 1, and are brought to what the model knows
        stored, uniform = model.attachment(StoredNormalizer), port.scaling is not None and port.scaling.axis is None
        white = (getattr(stored and stored.restore(), "maxPixelVal", 255.0) if uniform else learnt.white) or 1.0
        x, learnt = x * np.float32(white), replace(learnt, white=white)
    labels = Words([classes[n] for n in y], lambda _: name, classes)
    return Examples.of(Batch({port.name: shaped(x, port)}, labels), learnt=(learnt,))
