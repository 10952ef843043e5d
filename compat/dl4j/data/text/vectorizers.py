"""Texts as a number for each word of a vocabulary: TF-IDF and the bag of words."""

import io
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from compat.dl4j.data.datasets import DataSet
from compat.dl4j.data.splits import PathLike
from compat.dl4j.data.text.tokenizers import DefaultTokenizerFactory, Tokenization, tokenization_of
from compat.dl4j.data.text.vocabularies import VocabCache
from compat.dl4j.schema.javalike import JavaList
from functional import Batch, Examples, Graph
from functional.core.files import read_text
from functional.data.raw import Text
from functional.data.texts import TextReader


@dataclass(frozen=True)
class WordWeights(TextReader):
    """Reads texts as a vectoriser does. ``counts`` is its vocabulary, as ``writeVocabCache`` writes one."""

    tokenization: Tokenization
    tfidf: bool
    counts: bytes = field(repr=False)

    @cached_property
    def vocabulary(self) -> VocabCache:
        """The vocabulary again."""
        return VocabCache.read(io.BytesIO(self.counts))

    def weights(self, texts: Sequence[Text]) -> np.ndarray:
        """``[texts, words]``."""
        known = self.vocabulary
        weights = np.zeros((len(texts), known.numWords()), np.float32)
        for row, text in zip(weights, texts, strict=True):
            tokens = self.tokenization.tokens(text) if isinstance(text, str) else text
            for word, count in Counter(filter(known.containsWord, tokens)).items():
                weight: float = known.wordFrequency(word)
                if self.tfidf:
                    weight = count / len(tokens) * math.log10(known.totalNumberOfDocs() / known.docAppearedIn(word))
                row[known.indexOf(word)] = weight
        return weights

    def examples(self, texts: list[Text], graph: Graph) -> Examples:
        return Examples(len(texts), lambda rows, _: Batch(self.weights([texts[row] for row in rows])), streamed=True)

    def __str__(self) -> str:
        kind = "TfidfVectorizer" if self.tfidf else "BagOfWordsVectorizer"
        return f"Texts become weights of {self.vocabulary.numWords():,} words, as by DL4J's {kind}"


class CollectionSentenceIterator(list[str]):
    """Some sentences. Any list of them does as well."""


class BasicLineIterator(CollectionSentenceIterator):
    """The lines of a file."""

    def __init__(self, path: PathLike) -> None:
        super().__init__(read_text(path).removesuffix("\n").split("\n"))


class _VectorizerBuilder:
    """Needs sentences to `fit` to, or a vocabulary."""

    kind: ClassVar[type["BagOfWordsVectorizer"]]

    def __init__(self) -> None:
        self.factory, self.least, self.stop_words = DefaultTokenizerFactory(), 0, frozenset[str]()
        self.documents: list[str | tuple[str, str]] = []
        self.vocabulary: VocabCache | None = None

    def setTokenizerFactory(self, factory: DefaultTokenizerFactory) -> Self:
        """How texts are cut into words."""
        self.factory = factory
        return self

    def setIterator(self, documents: Iterable[str | tuple[str, str]]) -> Self:
        """The texts to fit to, or pairs of a text and its label."""
        self.documents = list(documents)
        return self

    def setVocab(self, vocabulary: VocabCache) -> Self:
        """That of a trained network, from ``WordVectorSerializer.readVocabCache``."""
        self.vocabulary = vocabulary
        return self

    def setMinWordFrequency(self, least: int) -> Self:
        """Leave out rarer words."""
        self.least = least
        return self

    def setStopWords(self, words: Iterable[str]) -> Self:
        """Leave out these."""
        self.stop_words = frozenset(words)
        return self

    def allowParallelTokenization(self, allowed: bool) -> Self:
        """Changes nothing: words are counted in order, as by DL4J without it."""
        return self

    def build(self) -> "BagOfWordsVectorizer":
        """The vectoriser."""
        return self.kind(self)


class BagOfWordsVectorizer:
    """As in DL4J, each word of a text gets its count in the whole corpus, however often the text has it."""

    class Builder(_VectorizerBuilder):
        """Has Java's methods."""

    def __init__(self, builder: _VectorizerBuilder) -> None:
        self._tokenization, self._documents = tokenization_of(builder.factory), builder.documents
        self._least, self._stop_words, self._vocabulary = builder.least, builder.stop_words, builder.vocabulary

    def fit(self) -> None:
        """Count the words of the builder's texts."""
        if not self._documents:
            raise ValueError("there are no texts to fit to: give them to the builder's setIterator")
        texts = (document if isinstance(document, str) else document[0] for document in self._documents)
        self._vocabulary = VocabCache.count(map(self._tokenization.tokens, texts), self._least, self._stop_words)
        self.__dict__.pop("step", None)

    buildVocab = fit

    def getVocabCache(self) -> VocabCache:
        """The words, in the order of the columns."""
        if self._vocabulary is None:
            raise ValueError("the vectoriser has no vocabulary: fit() it, or give one to the builder's setVocab")
        return self._vocabulary

    def getLabels(self) -> JavaList[str]:
        """The labels of the builder's texts, in the order of their first use."""
        return JavaList(dict.fromkeys(pair[1] for pair in self._documents if not isinstance(pair, str)))

    def transform(self, text: str | list[str]) -> np.ndarray:
        """``[1, words]``, for a text or its tokens."""
        return self.step.weights([text])

    def vectorize(self, text: str, label: str) -> DataSet:
        """Likewise, with a one-hot label."""
        if label not in (labels := self.getLabels()):
            raise ValueError(f"{label!r} is not among the labels that setIterator was given: {labels}")
        return DataSet(self.transform(text), np.array([[each == label for each in labels]], np.float32))

    @cached_property
    def step(self) -> WordWeights:
        """The same as a model's step."""
        vocabulary, tfidf = self.getVocabCache(), isinstance(self, TfidfVectorizer)
        counts = (vocabulary.totalNumberOfDocs(), *map(vocabulary.docAppearedIn, vocabulary.words()))
        if not (all(counts) if tfidf else vocabulary.totalWordOccurrences()):
            raise ValueError(
                "the vocabulary does not count its words: give the one that the vectoriser was fitted with"
            )
        vocabulary.write(stream := io.BytesIO())
        return WordWeights(self._tokenization, tfidf, stream.getvalue())


class TfidfVectorizer(BagOfWordsVectorizer):
    """A word's share of a text, times the base-10 logarithm of the inverse of its share of the documents."""

    class Builder(_VectorizerBuilder):
        """Has Java's methods."""


BagOfWordsVectorizer.Builder.kind, TfidfVectorizer.Builder.kind = BagOfWordsVectorizer, TfidfVectorizer
