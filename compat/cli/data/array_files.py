"""Data that is already in arrays: .npz, .npy, and what ND4J saved."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Sequence
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from compat.cli.data.examples import Examples, Request, Words, classifies, shaped
from compat.common.errors import ConversionError, located
from compat.common.file_kinds import seems_to_be
from compat.common.limits import enforce
from compat.common.nd4j_arrays import is_array, read_array, read_bytes
from compat.common.sources import SourceFile
from compat.dl4j.data.datasets import saved_kind
from functional.data.labels import listed

Arrays = dict[str, np.ndarray]

_INPUT_NAMES = ("x", "features", "inputs", "input", "images", "data", "arr_0")
_LABEL_NAMES = ("y", "labels", "label", "targets", "target", "arr_1")
_INPUT_MASK_NAMES = ("input_mask", "features_mask", "x_mask", "mask")
_LABEL_MASK_NAMES = ("label_mask", "labels_mask", "y_mask")


def read_arrays(file: SourceFile, request: Request) -> list[Examples]:
    """The examples in ``file``. Arrays named as ``x_train`` and ``x_test`` make two parts."""
    with located(file.name):
        arrays = _load(file)
        parts = [_part(arrays, part) for part in ("train", "test")]
        return [_examples(part, file.name, request) for part in [part for part in parts if part] or [arrays]]


def _load(file: SourceFile) -> Arrays:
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


def _examples(arrays: Arrays, name: str, request: Request) -> Examples:
    def find(port: str, index: int, count: int, usual: Sequence[str], suffix: str = "") -> np.ndarray | None:
        """By the port's own name, or by a usual one, which is numbered where there are several."""
        lowered = {key.lower(): array for key, array in arrays.items()}
        names = [*(usual if count == 1 else ()), *(f"{stem}{gap}{index}" for stem in usual for gap in ("_", ""))]
        return arrays.get(port + suffix, next((lowered[key] for key in names if key in lowered), None))

    chosen, ports, examples = request.options.label or [], request.model.graph.inputs, Examples({})
    if unknown := [key for key in chosen if key not in arrays]:
        raise ConversionError(f"there is no array {unknown[0]!r}; there are {listed(list(arrays))}")
    unlabelled = [array for key, array in arrays.items() if key not in chosen and key.lower() not in _LABEL_NAMES]
    for port in request.inputs:
        place = [other.name for other in ports].index(port.name), len(ports)
        array = find(port.name, *place, _INPUT_NAMES)
        if array is None and not (len(unlabelled) == len(request.inputs) == 1):
            expected = repr(port.name) + (" or 'x'" if len(ports) == 1 else "")
            raise ConversionError(f"there is no array named {expected}; there are {listed(list(arrays))}")
        examples.inputs[port.name] = shaped(unlabelled[0] if array is None else array, port)
        if (mask := find(port.name, *place, _INPUT_MASK_NAMES, "_mask")) is not None:
            examples.input_masks[port.name] = mask
    for index, output in enumerate(request.outputs if request.labelled else ()):
        place = index, len(request.outputs)
        array = arrays[chosen[index]] if index < len(chosen) else find(output.name, *place, _LABEL_NAMES)
        if array is None:
            continue
        one_each = array.ndim and array.size == len(array)
        if one_each and (array.dtype.kind in "US" or classifies(output) or (request.width(output) or 1) > 1):
            examples.labels[output.name] = Words(array.ravel().astype(str).tolist(), lambda row: f"{name}, label {row}")
        else:
            examples.labels[output.name] = array
        if (mask := find(output.name, *place, _LABEL_MASK_NAMES, "_mask")) is not None:
            examples.label_masks[output.name] = mask
    return examples
