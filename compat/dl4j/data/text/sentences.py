"""Sentences as word vectors: `CnnSentenceDataSetIterator`, its providers, and the same as a model's step."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import auto
from functools import cached_property
from typing import Any, Self

import numpy as np

from compat.common.errors import warn
from compat.dl4j.data.datasets import DataSet, Seed, generator
from compat.dl4j.data.iterators import DataSetIterator
from compat.dl4j.data.splits import PathLike
from compat.dl4j.data.text.tokenizers import DefaultTokenizerFactory, Tokenization, tokenization_of
from compat.dl4j.data.text.vectors import WordVectors, unit
from compat.dl4j.schema.javalike import JavaEnum, JavaList, JavaMap
from functional import Batch, Examples, Graph, Input, Static
from functional.core.files import read_text
from functional.data.labels import listed
from functional.data.port_sizes import single_input
from functional.data.raw import Text
from functional.data.steps import Random, Rows, padded
from functional.data.texts import TextReader


@dataclass(frozen=True)
class SentenceFormat(Static):
    """How a sentence becomes an array.

    Attributes:
        time_axis: In DL4J's array: 2 or 3 of ``[batch, 1, height, width]``, or -1 of ``[batch, size, time]``.
        keeps_unknown: Whether an unknown word gets the vector of "UNK", or else zeros, as opposed to being left out.
        longest: The most words that are taken.
    """

    tokenization: Tokenization = Tokenization()
    time_axis: int = 2
    keeps_unknown: bool = False
    unit_length: bool = True
    longest: int | None = None

    def rows(self, text: Text, vectors: WordVectors) -> list[int]:
        """The row of each word's vector; a negative one stands for zeros."""
        places, unknown = vectors.vocab().places, vectors.indexOf(vectors.getUNK())
        tokens = self.tokenization.tokens(text) if isinstance(text, str) else text
        return [places.get(token, unknown) for token in tokens if self.keeps_unknown or token in places][: self.longest]

    def arrays(self, sentences: Sequence[list[int]], vectors: WordVectors, port: Input) -> Batch:
        """The features, in the layout of ``port``, and their mask if the ``sentences`` differ in length."""
        rows, mask = padded(list(map(np.array, sentences)))
        values = vectors.getWeights()[np.maximum(rows, 0)] * (mask * (rows >= 0))[..., None].astype(np.float32)
        values, is_needed = unit(values) if self.unit_length else values, not mask.all()
        if self.time_axis > 0:
            values, mask = (x[..., None].swapaxes(1, self.time_axis - 1) for x in (values, mask[..., None]))
            mask = port.write(mask)
        return Batch(port.write(values), input_mask=mask if is_needed else None)


@dataclass(frozen=True)
class Sentences(TextReader):
    """Reads texts as DL4J's iterator does. ``words`` is a list in JSON, and ``table`` holds their vectors."""

    format: SentenceFormat
    words: str = field(repr=False)
    table: bytes = field(repr=False)

    @classmethod
    def of(cls, form: SentenceFormat, vectors: WordVectors) -> Self:
        """With a copy of ``vectors``."""
        return cls(form, json.dumps(vectors.vocab().words()), vectors.getWeights().astype("<f4", copy=False).tobytes())

    @cached_property
    def vectors(self) -> WordVectors:
        """The vectors again."""
        words = json.loads(self.words)
        return WordVectors(words, np.frombuffer(self.table, "<f4").reshape(len(words), -1))

    def examples(self, texts: list[Text], graph: Graph) -> Examples:
        port, sentences = single_input(graph, "a sentence"), [self.format.rows(text, self.vectors) for text in texts]

        def take(rows: Rows, random: Random) -> Batch:
            if empty := [row for row in rows if not sentences[row]]:
                raise ValueError(f"no word of text {empty[0]}, {texts[empty[0]]!r:.60}, has a vector")
            return self.format.arrays([sentences[row] for row in rows], self.vectors, port)

        return Examples(len(texts), take, lengths=list(map(len, sentences)), streamed=True)

    def read(self, raw: Any, graph: Graph, labelled: bool) -> Examples:
        examples = super().read(raw, graph, labelled)
        lengths = np.asarray(examples.lengths)
        if lengths.all() or not lengths.any():
            return examples
        empty = listed(list(map(str, np.flatnonzero(lengths == 0))), 100)
        warn(
            f"as by DL4J's iterator, texts are left out if none of their words has a vector. From 0, they are: {empty}"
        )
        kept = np.flatnonzero(lengths).tolist()
        return examples.subset(kept).left_of(examples.count, kept)

    def __str__(self) -> str:
        return f"Texts become vectors of size {self.vectors.vectorSize()}, as by DL4J's CnnSentenceDataSetIterator"


class CollectionLabeledSentenceProvider:
    """``sentences`` with their ``labels``, shuffled for each pass by ``rng`` unless that is ``None``."""

    def __init__(self, sentences: Iterable[str], labels: Iterable[str], rng: Seed = 0) -> None:
        self._sentences, self._labels = list(sentences), list(labels)
        if len(self._sentences) != len(self._labels):
            raise ValueError(f"there are {len(self._sentences)} sentences, but {len(self._labels)} labels")
        self._rng = None if rng is None else generator(rng)

    def allLabels(self) -> JavaList[str]:
        """The classes, in order of name."""
        return JavaList(sorted(set(self._labels)))

    def totalNumSentences(self) -> int:
        """How many there are."""
        return len(self._sentences)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        order = range(len(self._labels)) if self._rng is None else self._rng.permutation(len(self._labels))
        return ((self._sentences[index], self._labels[index]) for index in order)


class FileLabeledSentenceProvider(CollectionLabeledSentenceProvider):
    """Likewise, with a sentence in each file."""

    def __init__(self, filesByLabel: Mapping[str, Iterable[PathLike]], rng: Seed = 0) -> None:
        pairs = [(file, label) for label, files in filesByLabel.items() for file in files]
        super().__init__((read_text(file) for file, _ in pairs), (x for _, x in pairs), rng)


class CnnSentenceDataSetIterator(DataSetIterator):
    """Sentences as word vectors, with one-hot labels. One with no known word is left out. Made by its `Builder`."""

    class Format(JavaEnum):
        RNN = auto()
        CNN1D = auto()
        CNN2D = auto()

    class UnknownWordHandling(JavaEnum):
        RemoveWord = auto()
        UseUnknownVector = auto()

    @dataclass
    class Settings:
        """What the builder has a method for."""

        format: str
        wordVectors: WordVectors | None = None
        sentenceProvider: CollectionLabeledSentenceProvider | None = None
        tokenizerFactory: DefaultTokenizerFactory = field(default_factory=DefaultTokenizerFactory)
        unknownWordHandling: str = "RemoveWord"
        useNormalizedWordVectors: bool = True
        maxSentenceLength: int = -1
        minibatchSize: int = 32
        sentencesAlongHeight: bool = True
        dataSetPreProcessor: object = None

    class Builder:
        """Needs ``wordVectors``. Without a ``sentenceProvider``, the iterator serves for single sentences."""

        def __init__(self, format: str = "CNN2D") -> None:
            self._settings = CnnSentenceDataSetIterator.Settings(format)

        def __getattr__(self, name: str) -> Any:
            if name not in CnnSentenceDataSetIterator.Settings.__dataclass_fields__:
                raise AttributeError(f"CnnSentenceDataSetIterator.Builder has no method {name!r}")

            def setter(value: object) -> "CnnSentenceDataSetIterator.Builder":
                setattr(self._settings, name, value)
                return self

            return setter

        def build(self) -> "CnnSentenceDataSetIterator":
            """The iterator."""
            return CnnSentenceDataSetIterator(self._settings)

    def __init__(self, given: Settings) -> None:
        super().__init__(given.minibatchSize)
        if not isinstance(given.wordVectors, WordVectors):
            raise TypeError("give the builder wordVectors(WordVectorSerializer.readWord2VecModel(path))")
        self.wordVectors, self._provider = given.wordVectors, given.sentenceProvider
        self.format = SentenceFormat(
            tokenization_of(given.tokenizerFactory),
            (2 if given.sentencesAlongHeight else 3) if self.Format.valueOf(given.format) == "CNN2D" else -1,
            self.UnknownWordHandling.valueOf(given.unknownWordHandling) == "UseUnknownVector",
            bool(given.useNormalizedWordVectors),
            int(given.maxSentenceLength) if given.maxSentenceLength > 0 else None,
        )
        self.setPreProcessor(given.dataSetPreProcessor)

    def loadSingleSentence(self, sentence: str) -> np.ndarray:
        """The features of one sentence, with a batch axis."""
        if not (rows := self.format.rows(sentence, self.wordVectors)):
            raise ValueError(f"no word of {sentence!r:.60} has a vector")
        return np.asarray(self._arrays([rows]).inputs)

    def getLabels(self) -> list[str] | None:
        return None if self._provider is None else JavaList(sorted(self._provider.allLabels()))

    def getLabelClassMap(self) -> JavaMap[str, int]:
        """The number of each class."""
        return JavaMap({label: number for number, label in enumerate(self.getLabels() or ())})

    def inputColumns(self) -> int:
        return self.wordVectors.vectorSize()

    def totalExamples(self) -> int:
        return len(self._pass)

    def fetch(self, start: int, stop: int) -> DataSet:
        sentences, labels = zip(*self._pass[start:stop], strict=True)
        batch, classes = self._arrays(sentences), self.getLabelClassMap()
        one_hot = np.eye(len(classes), dtype=np.float32)[[classes[label] for label in labels]]
        return DataSet(np.ascontiguousarray(batch.inputs), one_hot, batch.input_mask)

    def reset(self) -> None:
        super().reset()
        self.__dict__.pop("_pass", None)

    @cached_property
    def _pass(self) -> list[tuple[list[int], str]]:
        if self._provider is None:
            raise ValueError("the iterator has no sentenceProvider")
        return [(rows, label) for text, label in self._provider if (rows := self.format.rows(text, self.wordVectors))]

    def _arrays(self, sentences: Sequence[list[int]]) -> Batch:
        return self.format.arrays(sentences, self.wordVectors, Input("features", channels_first=True))
