"""Reads event files. TensorBoard's own reader stops in silence at a damaged record; this one says so."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from compat.common.errors import ConversionError, located, warn
from compat.common.limits import enforce
from compat.common.sources import Readable, SourceFile
from compat.tensorflow.tensors import Array, read_tensor
from functional.tensorboard.records import CHECKSUM_BYTES, LENGTH, checksum

_HEADER_BYTES = LENGTH.size + CHECKSUM_BYTES


class Curve(NamedTuple):
    """One logged scalar over a run. Each field is ``[points]``; ``times`` are seconds since 1970."""

    steps: Array
    values: Array
    times: Array


def read_scalars(source: Readable) -> dict[str, Curve]:
    """The scalars logged in an event file, or in all those of one run's folder, by tag and in the order written.

    A file whose end is cut off, as a killed run leaves it, gives a `ConversionWarning`; any other damage is a
    `ConversionError`.
    """
    points = defaultdict(list)
    for file in event_files(SourceFile.of(source)):
        with located(file.name):
            for event in read_events(file):
                for entry in event.summary.value:
                    kind = entry.WhichOneof("value")
                    # TensorFlow 2 logs tensors, and names their kind only in a tag's first entry.
                    if kind == "tensor" and (
                        entry.metadata.plugin_data.plugin_name == "scalars" or entry.tag in points
                    ):
                        points[entry.tag].append((event.step, _single_value(entry), event.wall_time))
                    elif kind == "simple_value":
                        points[entry.tag].append((event.step, entry.simple_value, event.wall_time))
    return {tag: Curve(*map(np.array, zip(*rows, strict=True))) for tag, rows in points.items()}


def holds_events(source: SourceFile) -> bool:
    """Whether ``source`` is an event file, or a folder with one in it."""
    if source.path is not None and source.is_folder:
        return any(source.path.glob("*tfevents*"))
    length, stated = source.head[: LENGTH.size], source.head[LENGTH.size : _HEADER_BYTES]
    return b"brain.Event:" in source.head[:40] or checksum(length) == stated


def event_files(source: SourceFile) -> list[SourceFile]:
    """``source``, or the event files in that folder, oldest first."""
    if not holds_events(source):
        raise ConversionError(f"{source.name} is neither a TensorBoard event file nor a folder with one directly in it")
    if source.path is None or not source.is_folder:
        return [source]
    return [SourceFile.of(path) for path in sorted(source.path.glob("*tfevents*")) if path.is_file()]


def read_events(file: SourceFile) -> Iterator[Any]:
    """The ``Event`` messages of one file."""
    from tensorboardX.proto.event_pb2 import Event

    with file.open() as stream:
        size = stream.seek(0, os.SEEK_END)
        start = stream.seek(0)
        while start + _HEADER_BYTES <= size:
            stated = _checked(stream.read(LENGTH.size), stream.read(CHECKSUM_BYTES), start)
            (length,) = LENGTH.unpack(stated)
            if stream.tell() + length + CHECKSUM_BYTES > size:
                break
            enforce("unpacked_bytes", length, f"the size of the record at byte {start:,}")
            record = _checked(stream.read(length), stream.read(CHECKSUM_BYTES), start)
            yield parse(Event, record, f"the record at byte {start:,}")
            start = stream.tell()
    if start < size:
        warn(f"{file.name} is cut off: its last {size - start:,} bytes are not a whole record, and were left out")


def parse(kind: Any, data: bytes, what: str) -> Any:
    """``data`` as a protobuf message of the class ``kind``."""
    from google.protobuf.message import DecodeError

    try:
        return kind.FromString(data)
    except (DecodeError, UnicodeDecodeError) as error:
        raise ConversionError(f"{what} is damaged, cut off or of another kind ({error})") from error


def _checked(data: bytes, stated: bytes, start: int) -> bytes:
    if checksum(data) != stated:
        raise ConversionError(f"the record at byte {start:,} is corrupt: its checksum does not match")
    return data


def _single_value(entry: Any) -> float:
    with located(f"the scalar {entry.tag!r}"):
        values = read_tensor(entry.tensor).array()
        if values.size != 1:
            raise ConversionError(f"it holds {values.size} values")
    return float(values.item())
