"""Ready word vectors, and the files of word2vec and GloVe."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from functional.checkpoints.registry import import_packages
from functional.data.vector_files import read_vector_file
from zoo.text.ids import RESERVED, pad
from zoo.text.tokens import Text, tokenize_all
from zoo.text.vocabulary import Vocabulary

Vectors = NDArray[np.float32]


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
    """The vectors of a file, gzipped or not, which is recognised by its content.

    It may be word2vec's (text or binary), GloVe's, or any that Deeplearning4j's ``WordVectorSerializer`` writes.
    ``limit`` reads only the first so many words, which in most files are the commonest.
    """
    import_packages()  # a converter adds the files of its framework
    return WordVectors(*read_vector_file(path, limit)[:2])
