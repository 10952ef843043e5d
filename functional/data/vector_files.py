"""Files of word vectors: word2vec's and GloVe's, in the variants that programs write."""

import base64
import codecs
import gzip
import os
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

Entry = tuple[bytes, NDArray[np.float32]]
Container = Callable[[IO[bytes], dict[str, Any]], Iterator[Entry]]
CONTAINERS: dict[bytes, Container] = {}
"""Other packages' readers of further kinds of file, by how those start. Each fills in the settings that it finds."""

_LONGEST_LINE = 1 << 20
_LONG_WORD = 48
_SPACE = b"_Az92_"


class VectorFile(NamedTuple):
    """``vectors [words, size]`` for ``words``, and the ``settings`` that they were trained with, if the file says."""

    words: list[str]
    vectors: NDArray[np.float32]
    settings: dict[str, Any]


def read_vector_file(source: str | os.PathLike[str] | IO[bytes], limit: int | None = None) -> VectorFile:
    """The first ``limit`` words of a file or seekable stream, gzipped or not, which is recognised by its content."""
    if limit is not None and limit < 1:
        raise ValueError(f"limit must be at least 1, not {limit}")
    if not isinstance(source, str | os.PathLike):
        return _read(source, limit)
    with open(source, "rb") as stream:
        try:
            return _read(stream, limit)
        except ValueError as error:
            raise ValueError(f"{source}: {error}") from error


def _read(stream: IO[bytes], limit: int | None) -> VectorFile:
    settings: dict[str, Any] = {}
    words, values = list[bytes](), bytearray()
    try:
        for word, vector in islice(_entries(stream, settings), limit):
            if not np.isfinite(vector).all():
                raise ValueError(f"the vector of word {len(words) + 1} is not finite")
            if len(values) != len(words) * vector.nbytes:
                raise ValueError(f"the vector of word {len(words) + 1} has another size than those before it")
            words.append(word)
            values += vector.tobytes()
    except (EOFError, gzip.BadGzipFile, zlib.error, zipfile.BadZipFile) as error:
        raise ValueError(str(error)) from error
    except (LookupError, TypeError) as error:
        raise ValueError(f"it is not a model of word vectors, or it is damaged ({error!r})") from error
    if not values:
        raise ValueError("it holds no word vectors")
    return VectorFile(_decoded(words), np.frombuffer(values, np.float32).reshape(len(words), -1), settings)


def _decoded(words: list[bytes]) -> list[str]:
    """word2vec cuts long words in mid-character, and a large corpus holds some rubbish; more is another encoding."""
    texts = [word.decode(errors="replace") for word in words]
    pairs = zip(words, texts, strict=True)
    if broken := [
        word for word, text in pairs if "\ufffd" in text and text.encode() != word and len(word) < _LONG_WORD
    ]:
        message = f"{len(broken):,} of the {len(words):,} words, such as {broken[0]!r}, are not UTF-8"
        if 100 * len(broken) > len(words):
            raise ValueError(f"{message}; convert the file to that encoding")
        warnings.warn(f"{message}, and will match no text", stacklevel=5)
    return texts


def _entries(stream: IO[bytes], settings: dict[str, Any]) -> Iterator[Entry]:
    head = stream.read(16)
    stream.seek(0)
    if head.startswith(b"\x1f\x8b"):
        yield from _entries(cast(IO[bytes], gzip.GzipFile(fileobj=stream)), settings)
    elif container := next((read for start, read in CONTAINERS.items() if re.match(start, head)), None):
        yield from container(stream, settings)
    else:
        yield from table_entries(stream)


def table_entries(stream: IO[bytes]) -> Iterator[Entry]:
    """Text or binary, with or without a first line of the count, the size and perhaps the number of documents."""
    first = stream.readline(_LONGEST_LINE).removeprefix(codecs.BOM_UTF8)
    start, second = stream.tell(), stream.readline(_LONGEST_LINE)
    lines = chain([second], iter(lambda: stream.readline(_LONGEST_LINE), b""))
    header = re.fullmatch(rb"(\d{1,12})[ \t]+(\d{1,6})( \d{1,18})?\s*", first)
    if not header or (header[3] and len(second.split()) == 3 and int(header[2]) != 2):
        top = [first, *islice(lines, 2)]
        rows: Iterable[bytes] = chain(top, lines)
        if is_marked := all(line.startswith((b"E ", b"L ")) for line in top):  # as an element, or a document's label
            rows = (line[2:] for line in rows)
        yield from _text_entries(rows, max(len(first.split()) - 1 - is_marked, 1), 1)
        return
    count, size = int(header[1]), int(header[2])
    if not size:
        raise ValueError("its first line gives the vectors the size 0")
    if header[3] and second.split()[2:4] == [header[1], header[2]] and len(second.split()) == 4 + count * size:
        table = np.array(second.split()[4:], np.float32).reshape(count, size)  # every line repeats the whole of it
        entries: Iterable[Entry] = zip((line.rsplit(None, 3 + table.size)[0] for line in lines), table, strict=False)
    elif _is_text(second, size):
        entries = _text_entries(lines, size, 2)
    else:
        stream.seek(start)
        entries = _binary_entries(stream, size)
    read = 0
    for entry in entries:
        read += 1
        yield entry
    if read != count:
        raise ValueError(f"its first line announces {count} words, but it holds {read}")


def _is_text(line: bytes, size: int) -> bool:
    """Binary floats may spell a short number by chance, but hardly a whole row, or a dozen bytes of one."""
    numbers = line.partition(b" ")[2] or line.partition(b"\t")[2]
    spelt = re.fullmatch(rb"[-+.\deEnNaAiIfF\s]+", numbers) is not None
    return spelt and (len(numbers.split()) >= size or len(numbers) > 12)


def _text_entries(lines: Iterable[bytes], size: int, first_line: int) -> Iterator[Entry]:
    for number, line in enumerate(lines, first_line):
        if not line.strip():
            continue
        word, *fields = line.rsplit(None, size)  # some GloVe words hold spaces
        try:
            if len(fields) != size or re.search(rb"\s-?\d+\.\d+(e[-+]?\d+)?$", word):
                raise ValueError
            with np.errstate(over="ignore"):
                vector = np.array(fields, np.float32)
        except ValueError:
            raise ValueError(f"line {number} is not a word and {size} numbers: {line[:60]!r}") from None
        yield base64.b64decode(word[4:]) if word.startswith(b"B64:") else word.replace(_SPACE, b" "), vector


def _binary_entries(stream: IO[bytes], size: int) -> Iterator[Entry]:
    buffer, start, width = b"", 0, 4 * size
    while True:
        space = buffer.find(b" ", start)
        if space >= 0 and space + 1 + width <= len(buffer):
            yield buffer[start:space].lstrip(b"\n"), np.frombuffer(buffer, "<f4", size, space + 1).astype(np.float32)
            start = space + 1 + width
        elif (space >= 0 or len(buffer) - start < _LONGEST_LINE) and (more := stream.read(1 << 20)):
            buffer, start = buffer[start:] + more, 0
        elif buffer[start:].strip():
            raise ValueError(f"it ends in the middle of a vector, after {buffer[start : start + 30]!r}")
        else:
            return
