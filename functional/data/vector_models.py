"""The word vectors in the files where Deeplearning4j keeps a whole model. Each reader fills in its ``settings``."""

import base64
import json
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Entry = tuple[bytes, NDArray[np.float32]]

_TYPES = {b"INT": ">i4", b"LONG": ">i8", b"HALF": ">f2", b"FLOAT": ">f4", b"DOUBLE": ">f8"}


def zipped_entries(
    stream: IO[bytes], settings: dict[str, Any], read_table: Callable[[IO[bytes]], Iterator[Entry]]
) -> Iterator[Entry]:
    """Of ``writeWord2VecModel``, ``writeParagraphVectors`` and ``writeWord2Vec``, or of one zipped file."""
    with zipfile.ZipFile(stream) as archive:
        files = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        names = {name.rpartition("/")[2]: name for name in files}
        if "config.json" in names:
            settings.update(json.loads(archive.read(names["config.json"])))
        if "syn0.bin" in names:
            listed = json.loads(archive.read(names["vocabulary.json"]))["VocabList"]
            words = sorted((json.loads(item["VocabItem"]) for item in listed), key=lambda word: word["index"])
            with archive.open(names["syn0.bin"]) as entry:
                table = _read_matrix(entry)
            yield from ((word["word"].encode(), table[word["index"]]) for word in words)
        elif "syn0.txt" in names or len(files) == 1:
            with archive.open(names.get("syn0.txt", files[0])) as entry:
                yield from read_table(entry)
        else:
            raise ValueError(f"the zip has no syn0.txt; unpack the file of vectors from among {', '.join(files[:8])}")


def line_entries(stream: IO[bytes], settings: dict[str, Any]) -> Iterator[Entry]:
    """Of ``writeFullModel``, which has JSON on each line, and of ``writeSequenceVectors``, which has it in base 64."""
    lines = (base64.b64decode(line) if line.startswith(b"eyJ") else line for line in stream)
    objects = (json.loads(line) for line in lines if line.startswith(b"{"))  # the others are tables for training
    settings.update(next(objects, {}))
    entries = {}
    for item in objects:
        word = json.loads(item["object"]) if "object" in item else item | {"index": item["huffmanNode"]["idx"]}
        entries[word["index"]] = word["word"].encode(), np.array(item.get("vector") or item["syn0"], np.float32)
    yield from (entries[index] for index in sorted(entries))


def _read_matrix(stream: IO[bytes]) -> NDArray[np.float32]:
    """An ND4J array is two buffers: its rank, shape and strides, and then its values."""

    def text() -> bytes:
        return stream.read(int.from_bytes(stream.read(2)))

    def buffer() -> np.ndarray:
        count = int.from_bytes(stream.read(8 if text() in (b"MIXED_DATA_TYPES", b"LONG_SHAPE") else 4))
        dtype = np.dtype(_TYPES[text()])
        return np.frombuffer(stream.read(min(count * dtype.itemsize, 1 << 62)), dtype)

    layout, values = buffer().tolist(), buffer()
    return values.reshape(layout[1:3], order="F" if layout[-1] == ord("f") else "C").astype(np.float32)
