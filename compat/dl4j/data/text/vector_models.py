"""The word vectors in the files where Deeplearning4j keeps a whole model. Each reader fills in its ``settings``."""

import base64
import json
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from compat.common.nd4j_arrays import read_array
from functional.data.vector_files import Container, Entry, table_entries


def _zipped_entries(stream: IO[bytes], settings: dict[str, Any]) -> Iterator[Entry]:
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
                table = read_array(entry).astype(np.float32)
            yield from ((word["word"].encode(), table[word["index"]]) for word in words)
        elif "syn0.txt" in names or len(files) == 1:
            with archive.open(names.get("syn0.txt", files[0])) as entry:
                yield from table_entries(entry)
        else:
            raise ValueError(f"the zip has no syn0.txt; unpack the file of vectors from among {', '.join(files[:8])}")


def _line_entries(stream: IO[bytes], settings: dict[str, Any]) -> Iterator[Entry]:
    """Of ``writeFullModel``, which has JSON on each line, and of ``writeSequenceVectors``, which has it in base 64."""
    lines = (base64.b64decode(line) if line.startswith(b"eyJ") else line for line in stream)
    objects = (json.loads(line) for line in lines if line.startswith(b"{"))  # the others are tables for training
    settings.update(next(objects, {}))
    entries = {}
    for item in objects:
        word = json.loads(item["object"]) if "object" in item else item | {"index": item["huffmanNode"]["idx"]}
        entries[word["index"]] = word["word"].encode(), np.array(item.get("vector") or item["syn0"], np.float32)
    yield from (entries[index] for index in sorted(entries))


def _java_object(stream: IO[bytes], settings: dict[str, Any]) -> Iterator[Entry]:
    raise ValueError("it is a serialised Java object; for FastText, give the .vec file that fastText wrote")


MODEL_FILES: dict[bytes, Container] = {
    rb"PK\x03\x04": _zipped_entries,
    rb'\{"[a-zA-Z":]{14}|eyJ[a-zA-Z0-9]{13}': _line_entries,
    rb"\xac\xed": _java_object,
}
