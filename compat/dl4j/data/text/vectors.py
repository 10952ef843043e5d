"""Trained word vectors under DL4J's names, and `WordVectorSerializer`."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from compat.common.errors import ConversionError
from compat.dl4j.data.streams import Place, reading, writing
from compat.dl4j.data.text.vector_models import MODEL_FILES
from compat.dl4j.data.text.vocabularies import VocabCache
from compat.dl4j.schema.javalike import JavaList
from functional.data.vector_files import CONTAINERS, read_vector_file

Vectors = NDArray[np.float32]

_UNKNOWN = "UNK"
CONTAINERS.update(MODEL_FILES)


class WordVectors:
    """``vectors [words, size]`` for ``words``, which are looked up exactly as written. They are not trained here."""

    def __init__(self, words: Sequence[str], vectors: ArrayLike, settings: Mapping[str, Any] | None = None) -> None:
        self._vocabulary, self._vectors = VocabCache(list(words)), np.asarray(vectors, np.float32)
        self.settings = dict(settings or {})
        if self._vectors.ndim != 2 or len(self._vectors) != len(words):
            raise ValueError(f"expected vectors [{len(words)}, size], not {list(self._vectors.shape)}")

    def vocab(self) -> VocabCache:
        """The words."""
        return self._vocabulary

    getVocab = vocab

    def getWeights(self) -> Vectors:
        """All the vectors, as from Java's ``lookupTable().getWeights()``."""
        return self._vectors

    def lookupTable(self) -> "WordVectors":
        """Itself."""
        return self

    getLookupTable = lookupTable

    def vectorSize(self) -> int:
        """The length of one vector."""
        return int(self._vectors.shape[1])

    getLayerSize = layerSize = vectorSize

    def hasWord(self, word: str) -> bool:
        """Whether ``word`` has a vector."""
        return self._vocabulary.containsWord(word)

    def indexOf(self, word: str) -> int:
        """The row of ``word``, which is negative if it has none."""
        return self._vocabulary.indexOf(word)

    def getUNK(self) -> str:
        """The word that stands for unknown ones, if there is a vector for it."""
        return _UNKNOWN

    def getWordVectorMatrix(self, word: str) -> Vectors | None:
        """``[size]``: that of ``word``, or else of "UNK", or else ``None``."""
        row = self.indexOf(word if self.hasWord(word) else _UNKNOWN)
        return None if row < 0 else np.array(self._vectors[row])

    getWordVector = getWordVectorMatrix

    def getWordVectorMatrixNormalized(self, word: str) -> Vectors | None:
        """Likewise, of length 1."""
        vector = self.getWordVectorMatrix(word)
        return None if vector is None else unit(vector)

    def getWordVectors(self, words: Iterable[str]) -> Vectors:
        """``[known words, size]``. A model that was trained with ``useUnknown`` gives that vector for the others."""
        stand_in = self.indexOf(_UNKNOWN) if self.settings.get("useUnknown") else -1
        rows = (self._vocabulary.places.get(word, stand_in) for word in words)
        return self._vectors[[row for row in rows if row >= 0]]

    def getWordVectorsMean(self, words: Iterable[str]) -> Vectors:
        """The mean of `getWordVectors`."""
        if not len(vectors := self.getWordVectors(words)):
            raise ValueError("none of the words has a vector")
        return np.asarray(vectors.mean(0))

    def similarity(self, first: str, second: str) -> float:
        """The cosine of their vectors, or NaN if one has none."""
        both = self.getWordVectorMatrixNormalized(first), self.getWordVectorMatrixNormalized(second)
        return float("nan") if both[0] is None or both[1] is None else float(both[0] @ both[1])

    def wordsNearest(self, word: str | ArrayLike, count: int) -> JavaList[str]:
        """The ``count`` other words whose cosine with a word, or with a vector, is largest."""
        if isinstance(word, str) and not self.hasWord(word):
            return JavaList()
        own = self.indexOf(word) if isinstance(word, str) else None
        cosines = unit(self._vectors) @ (np.ravel(word) if own is None else self._vectors[own])
        nearest = [row for row in np.argsort(-cosines)[: count + 1] if row != own]
        return JavaList(map(self._vocabulary.wordAtIndex, nearest[:count]))


class WordVectorSerializer:
    """Reads every file of vectors that DL4J's class of this name writes, and those of word2vec and GloVe."""

    @staticmethod
    def readWord2VecModel(source: Place | bytes, extendedModel: bool = False) -> WordVectors:
        """The vectors in a file or stream, which is recognised by its content. Only training needs the rest."""
        with reading(source) as stream:
            try:
                return WordVectors(*read_vector_file(stream))
            except ValueError as error:
                raise ConversionError(str(error)) from error

    loadStaticModel = loadFullModel = loadTxtVectors = readWord2Vec = readParagraphVectors = readWord2VecModel

    @staticmethod
    def writeWordVectors(vectors: WordVectors, target: Place) -> None:
        """Write DL4J's text form, which keeps any word intact."""
        with writing(target) as stream:
            stream.write(f"{vectors.vocab().numWords()} {vectors.vectorSize()} 0\n".encode())
            for word, vector in zip(vectors.vocab().words(), vectors.getWeights(), strict=True):
                stream.write(b"B64:%s %s\n" % (base64.b64encode(word.encode()), " ".join(map(str, vector)).encode()))

    @staticmethod
    def readVocabCache(source: Place | bytes) -> VocabCache:
        """A vectoriser's vocabulary."""
        with reading(source) as stream:
            return VocabCache.read(stream)

    @staticmethod
    def writeVocabCache(vocabulary: VocabCache, target: Place) -> None:
        """The inverse of `readVocabCache`."""
        with writing(target) as stream:
            vocabulary.write(stream)


def unit(vectors: Vectors) -> Vectors:
    """Each vector divided by its length. One of zeros stays so, where DL4J gives NaN."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths, lengths, 1), np.float32)
