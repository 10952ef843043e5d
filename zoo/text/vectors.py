"""Ready word vectors, and the files of word2vec and GloVe."""

import codecs
import gzip
import os
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import IO, cast

import numpy as np
from numpy.typing import NDArray

from zoo.text.tokens import Text, tokenize_all
from zoo.text.vocabulary import RESERVED, Vocabulary, pad

Vectors = NDArray[np.float32]
Entry = tuple[bytes, Vectors]
_LONGEST_LINE = 1 << 20


@dataclass(frozen=True, eq=False, repr=False)
class WordVectors:
    """``vectors [words, size]`` for ``words``. A word is looked up as it is written, then in any case."""

    words: Sequence[str]
    vectors: Vectors

    def __post_init__(self) -> None:
        object.__setattr__(self, "vectors", np.asarray(self.vectors, np.float32))
        if self.vectors.ndim != 2 or len(self.vectors) != len(self.words) or not self.vectors.size:
            raise ValueError(f"expected vectors [{len(self.words)}, size], not {list(self.vectors.shape)}")

    @property
    def size(self) -> int:
        """The length of one vector."""
        return int(self.vectors.shape[1])

    def encode(self, texts: Iterable[Text], length: int | None = None) -> Vectors:
        """Inputs ``[texts, time, size]`` for a model with ``vector_size``: 0 as padding, the mean for unknown words."""
        rows = [[self._find(token) + 2 for token in row] for row in tokenize_all(texts, lowercase=False)]
        places = pad(rows, length)[..., None] - 2
        known = self.vectors[np.maximum(places[..., 0], 0)]
        return np.where(places >= 0, known, np.where(places == -1, self._mean, np.float32(0)))

    def table(self, vocabulary: Vocabulary) -> Vectors:
        """An embedding table ``[len(vocabulary), size]``. Missing words get fixed draws, as spread as the others."""
        places = np.array([-1] * len(RESERVED) + [self._find(token) for token in vocabulary.tokens])
        if not (found := places >= 0).any():
            raise ValueError("none of the vocabulary's tokens has a word vector")
        known = self.vectors[places[found]]
        table = np.random.default_rng(0).normal(0, known.std(), (len(places), self.size)).astype(np.float32)
        table[found] = known
        return table

    def __contains__(self, word: str) -> bool:
        return self._find(word) >= 0

    def __getitem__(self, word: str) -> Vectors:
        if word not in self:
            raise KeyError(word)
        return cast(Vectors, self.vectors[self._find(word)])

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"<WordVectors: {len(self):,} words of size {self.size}>"

    def _find(self, word: str) -> int:
        word = unicodedata.normalize("NFC", word)
        return self._places.get(word, self._places.get(word.lower(), -1))

    @cached_property
    def _places(self) -> dict[str, int]:
        exact: dict[str, int] = {}
        folded: dict[str, int] = {}
        for place, word in enumerate(unicodedata.normalize("NFC", word) for word in self.words):
            exact.setdefault(word, place)
            folded.setdefault(word.lower(), place)
        return folded | exact

    @cached_property
    def _mean(self) -> Vectors:
        return cast(Vectors, self.vectors.mean(0, dtype=np.float64).astype(np.float32))


def read_vectors(path: str | os.PathLike[str], *, limit: int | None = None) -> WordVectors:
    """The vectors of a word2vec file (text or binary) or a GloVe file, gzipped or not, recognised by its content.

    ``limit`` reads only the first so many words, which in these files are the commonest.
    """
    if limit is not None and limit < 1:
        raise ValueError(f"limit must be at least 1, not {limit}")
    with open(path, "rb") as raw:
        stream = cast(IO[bytes], gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw)
        words: list[str] = []
        values = bytearray()
        try:
            for word, vector in islice(_entries(stream), limit):
                if not np.isfinite(vector).all():
                    raise ValueError(f"the vector of word {len(words) + 1} is not finite")
                words.append(word.decode(errors="replace"))  # word2vec cuts long words in mid-character
                values += vector.tobytes()
            if not words:
                raise ValueError("it holds no word vectors")
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path}: {error}") from error
    return WordVectors(words, np.frombuffer(values, np.float32).reshape(len(words), -1))


def _entries(stream: IO[bytes]) -> Iterator[Entry]:
    first = stream.readline(_LONGEST_LINE).removeprefix(codecs.BOM_UTF8)
    lines = iter(lambda: stream.readline(_LONGEST_LINE), b"")
    if not (header := re.fullmatch(rb"(\d{1,12})[ \t]+(\d{1,6})\s*", first)):
        yield from _text_entries(chain([first], lines), max(len(first.split()) - 1, 1), 1)
        return
    (count, size), start = map(int, header.groups()), stream.tell()
    if not size:
        raise ValueError("its first line gives the vectors the size 0")
    is_text = _is_text(stream.readline(_LONGEST_LINE), size)
    stream.seek(start)
    read = 0
    for entry in _text_entries(lines, size, 2) if is_text else _binary_entries(stream, size):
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
        yield word, vector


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
