"""Data that is already in arrays: .npz, .npy, and what ND4J saved."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from compat.common.errors import ConversionError, located
from compat.common.file_kinds import seems_to_be
from compat.common.limits import enforce
from compat.common.nd4j_arrays import is_array, read_array, read_bytes
from compat.common.sources import SourceFile
from compat.dl4j.data.datasets import saved_kind
from functional import Batch, Graph
from functional.data.labels import Words, listed
from functional.data.port_sizes import label_width, labelled_outputs, shaped

Arrays = dict[str, np.ndarray]

_INPUT_NAMES = ("x", "features", "inputs", "input", "images", "data", "arr_0")
_LABEL_NAMES = ("y", "labels", "label", "targets", "target", "arr_1")
_INPUT_MASK_NAMES = ("input_mask", "features_mask", "x_mask", "mask")
_LABEL_MASK_NAMES = ("label_mask", "labels_mask", "y_mask")


def holds_arrays(file: SourceFile) -> bool:
    """Whether ``file`` is of one of these kinds. A workbook is a zip too."""
    with suppress(zipfile.BadZipFile, NotImplementedError, ValueError), file.open() as stream:
        if file.head.startswith(b"PK") and "xl/workbook.xml" in zipfile.ZipFile(stream).namelist():
            return False
    return file.head.startswith((b"PK\x03\x04", b"\x93NUMPY")) or is_array(file.head) or bool(saved_kind(file.head))


def read_arrays(file: SourceFile, graph: Graph, chosen: list[str], labelled: bool) -> list[Batch]:
    """The examples in ``file``, with any ``chosen`` labels. Names such as ``x_train`` and ``x_test`` make two parts."""
    with located(file.name):
        arrays = load_arrays(file)
        parts = [_part(arrays, part) for part in ("train", "test")]
        return [
            _checked(_batch(part, file.name, graph, chosen, labelled))
            for part in [part for part in parts if part] or [arrays]
        ]


def load_arrays(file: SourceFile) -> Arrays:
    """The arrays in ``file``, by name."""
    with file.open() as stream:
        if kind := saved_kind(file.head):
            groups = zip(("input", "label", "input_mask", "label_mask"), kind().load(stream).groups, strict=True)
            return {f"{name}_{n}": a for name, group in groups for n, a in enumerate(group) if a is not None}
        if is_array(file.head):
            return {"x": read_array(stream)}
        if not file.head.startswith(b"PK"):
            return {"x": _read_npy(stream)}
        try:
            with zipfile.ZipFile(stream) as archive:
                entries = [entry for entry in archive.infolist() if entry.filename.endswith(".npy")]
                enforce("unpacked_bytes", sum(entry.file_size for entry in entries), "the unpacked size")
                arrays = {entry.filename[:-4]: _read_npy(archive.open(entry)) for entry in entries}
        except ConversionError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
            raise ConversionError(f"the zip is cut or damaged ({error})") from error
    if not arrays:
        raise ConversionError(f"it seems to be {seems_to_be(file)}; unpack images, and save a spreadsheet as CSV")
    return arrays


def _read_npy(stream: IO[bytes]) -> np.ndarray:
    """Unlike `numpy.load`, allocates no more than the file holds."""
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, fortran, dtype = read_header(stream)
    except (ValueError, TypeError, SyntaxError, TokenError, io.UnsupportedOperation) as error:
        raise ConversionError(f"an array's header is damaged ({error})") from error
    if dtype.kind not in "biufUS" or not dtype.itemsize or min(shape, default=0) < 0:
        raise ConversionError(f"arrays must hold numbers or text, not {dtype}; pickled objects are never opened")
    enforce("elements", math.prod(max(size, 1) for size in shape), "the number of values in an array")
    values = np.frombuffer(read_bytes(stream, math.prod(shape) * dtype.itemsize), dtype)
    stream.read(1)  # reaching the end makes a zip compare its checksum
    return values.reshape(shape, order="F" if fortran else "C").astype(dtype.newbyteorder("="), copy=False)


def _part(arrays: Arrays, part: str) -> Arrays:
    marked = re.compile(rf"^{part}_|_{part}$", re.IGNORECASE)
    return {marked.sub("", name): array for name, array in arrays.items() if marked.search(name)}


def _batch(arrays: Arrays, name: str, graph: Graph, chosen: list[str], labelled: bool) -> Batch:
    def find(port: str, index: int, count: int, usual: Sequence[str], suffix: str = "") -> np.ndarray | None:
        """By the port's own name, or by a usual one, which is numbered where there are several."""
        lowered = {key.lower(): array for key, array in arrays.items()}
        names = [*(usual if count == 1 else ()), *(f"{stem}{gap}{index}" for stem in usual for gap in ("_", ""))]
        return arrays.get(port + suffix, next((lowered[key] for key in names if key in lowered), None))

    ports, outputs, batch = graph.inputs, labelled_outputs(graph), Batch({}, {}, {}, {})
    if unknown := [key for key in chosen if key not in arrays]:
        raise ConversionError(f"there is no array {unknown[0]!r}; there are {listed(list(arrays))}")
    unlabelled = [array for key, array in arrays.items() if key not in chosen and key.lower() not in _LABEL_NAMES]
    for index, port in enumerate(ports):
        place = index, len(ports)
        array = find(port.name, *place, _INPUT_NAMES)
        if array is None and not (len(unlabelled) == len(ports) == 1):
            expected = repr(port.name) + (" or 'x'" if len(ports) == 1 else "")
            raise ConversionError(f"there is no array named {expected}; there are {listed(list(arrays))}")
        batch.inputs[port.name] = shaped(unlabelled[0] if array is None else array, port)
        if (mask := find(port.name, *place, _INPUT_MASK_NAMES, "_mask")) is not None:
            batch.input_mask[port.name] = mask
    for index, output in enumerate(outputs if labelled else ()):
        place = index, len(outputs)
        array = arrays[chosen[index]] if index < len(chosen) else find(output.name, *place, _LABEL_NAMES)
        if array is None:
            continue
        one_each = array.ndim and array.size == len(array)
        if one_each and (array.dtype.kind in "US" or output.classifies or (label_width(graph, output) or 1) > 1):
            batch.labels[output.name] = Words(array.ravel().astype(str).tolist(), lambda row: f"{name}, label {row}")
        else:
            batch.labels[output.name] = array
        if (mask := find(output.name, *place, _LABEL_MASK_NAMES, "_mask")) is not None:
            batch.label_mask[output.name] = mask
    return batch


def _checked(batch: Batch) -> Batch:
    """Refuse what the model would turn into NaN, and arrays that cannot be split alike."""
    every = [x.texts if isinstance(x, Words) else x for arrays in batch for x in arrays.values()]
    if len(counts := {len(x) for x in every if getattr(x, "ndim", 1)}) != 1 or 0 in counts:
        raise ConversionError(f"the arrays must hold the same number of examples, at least 1, not {sorted(counts)}")
    for arrays, masks in ((batch.inputs, batch.input_mask), (batch.labels, batch.label_mask)):
        for name, array in ((name, x) for name, x in arrays.items() if not isinstance(x, Words)):
            if array.dtype.kind in "US":
                raise ConversionError(f"the array for {name!r} holds text, not numbers")
            if name not in masks and not (finite := np.isfinite(array)).all():
                place = np.argwhere(~finite)[0].tolist()
                raise ConversionError(f"the array for {name!r} holds {array[tuple(place)]} at {place}")
    return batch
