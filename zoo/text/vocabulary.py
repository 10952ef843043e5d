"""Tokens as ids."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from functional import Model
from functional.core.static import Static
from zoo.text.tokens import Level, Text, tokenize_all

PADDING, START, END, UNKNOWN = range(4)
RESERVED = ("<pad>", "<start>", "<end>", "<unk>")
DEFAULT_SIZE = 20_000
Ids = NDArray[np.int32]


@dataclass(frozen=True, repr=False)
class Vocabulary(Static):
    """Numbers ``tokens`` from 4 on: 0 is padding, 1 a start, 2 an end and 3 an unknown token.

    >>> vocabulary = Vocabulary.fit(["the cat", "the dog"])
    >>> vocabulary.encode(["The bird", "cat"]).tolist()
    [[4, 3], [5, 0]]
    """

    tokens: tuple[str, ...]
    level: Level = "word"
    lowercase: bool = True

    def __post_init__(self) -> None:
        (tokens,) = tokenize_all([tuple(self.tokens)], self.level, lowercase=self.lowercase)
        object.__setattr__(self, "tokens", tuple(tokens))
        if len(self._ids) < len(tokens):
            repeated = Counter(tokens).most_common(1)[0][0]
            raise ValueError(f"the token {repeated!r} is listed twice (with lowercase={self.lowercase})")

    @classmethod
    def fit(
        cls,
        texts: Iterable[Text],
        level: Level = "word",
        *,
        lowercase: bool | None = None,
        size: int | None = None,
        min_count: int = 1,
    ) -> Self:
        """The tokens that ``texts`` hold at least ``min_count`` times, commonest first, in at most ``size`` ids.

        Unless told otherwise, words are put in lower case and characters are not.
        """
        if size is not None and size <= len(RESERVED):
            raise ValueError(f"size must be above the {len(RESERVED)} reserved ids, not {size}")
        lowercase = level == "word" if lowercase is None else lowercase
        counts = Counter(token for row in tokenize_all(texts, level, lowercase=lowercase) for token in row)
        common = counts.most_common(None if size is None else size - len(RESERVED))
        if not (tokens := tuple(token for token, count in common if count >= min_count)):
            raise ValueError(f"the texts hold no token that occurs {min_count} time(s) or more")
        return cls(tokens, level, lowercase)

    def encode(self, texts: Iterable[Text], length: int | None = None) -> Ids:
        """Ids ``[texts, time]``, padded with 0 to the longest text, or padded and cut to ``length``."""
        rows = tokenize_all(texts, self.level, lowercase=self.lowercase)
        return pad([[self._ids.get(token, UNKNOWN) for token in row] for row in rows], length)

    def decode(self, ids: ArrayLike) -> list[str]:
        """The texts for ``ids [texts, time]``, without padding and start ids, and up to the first end id."""
        rows = np.asarray(ids)
        if rows.ndim != 2 or rows.dtype.kind not in "iu":
            raise ValueError(f"expected integer ids [texts, time], not {rows.dtype}{list(rows.shape)}")
        if (wrong := (rows < 0) | (rows >= len(self))).any():
            raise ValueError(f"the id {rows[wrong][0]} is out of range for a vocabulary of {len(self)}")
        names, joint = RESERVED + self.tokens, " " if self.level == "word" else ""
        kept = (rows > END) & ((rows == END).cumsum(1) == 0)
        return [joint.join(names[number] for number in row[keep]) for row, keep in zip(rows, kept, strict=True)]

    def __len__(self) -> int:
        """The number of ids, the reserved ones included."""
        return len(RESERVED) + len(self.tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary: {len(self):,} ids, by {self.level}>"

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.tokens, len(RESERVED))}


@dataclass(frozen=True)
class Target(Static):
    """The vocabulary that a model writes, where that is not the one it reads."""

    vocabulary: Vocabulary


def encode(
    texts: Iterable[Text],
    vocabulary: Vocabulary | Model | None = None,
    *,
    vocab_size: int | None = None,
    length: int | None = None,
) -> Ids:
    """Ids ``[texts, time]`` for the zoo's text models, padded with 0.

    The default vocabulary needs no fitting: it hashes each word, in lower case, to one of ``vocab_size`` ids.

    >>> encode(["A fine film", "Dull"]).shape
    (2, 3)

    Args:
        texts: Strings, or lists of tokens.
        vocabulary: A fitted `Vocabulary`; or a model, for the one that it holds or else the default one at its size.
        vocab_size: The size of the default vocabulary: 20,000 unless given.
        length: Pad and cut to this many ids, and not to the longest text.
    """
    if vocabulary is not None and vocab_size is not None:
        raise ValueError("give a vocabulary or vocab_size, not both")
    if isinstance(model := vocabulary, Model) and (vocabulary := model.attachment(Vocabulary)) is None:
        limits = (node.layer.id_limit() for node in model.graph.nodes if model.graph.inputs[0].name in node.inputs)
        if (vocab_size := next(filter(None, limits), None)) is None:
            raise ValueError("this model reads no ids; for one that reads word vectors, use WordVectors.encode")
    if isinstance(vocabulary, Vocabulary):
        return vocabulary.encode(texts, length)
    if vocabulary is not None:
        raise TypeError(f"vocabulary must be a Vocabulary or a Model, not {type(vocabulary).__name__}")
    if (free := (DEFAULT_SIZE if vocab_size is None else vocab_size) - len(RESERVED)) < 1:
        raise ValueError(f"vocab_size must be above the {len(RESERVED)} reserved ids, not {vocab_size}")
    hashes = ([zlib.crc32(token.encode(errors="surrogatepass")) for token in row] for row in tokenize_all(texts))
    return pad([[len(RESERVED) + number % free for number in row] for row in hashes], length)


def decode(ids: ArrayLike, vocabulary: Vocabulary | Model) -> list[str]:
    """The texts for ``ids [texts, time]``, by a `Vocabulary` or by the one that a model writes."""
    if not isinstance(vocabulary, Model):
        return vocabulary.decode(ids)
    target = vocabulary.attachment(Target)
    found = target.vocabulary if target else vocabulary.attachment(Vocabulary)
    if found is None or (target is None and len(vocabulary.graph.inputs) > 1):
        raise ValueError("this model does not hold the vocabulary that it writes: pass that Vocabulary itself")
    return found.decode(ids)


def pad(rows: Sequence[Sequence[Any]], length: int | None = None) -> Ids:
    """Rows of ids as one array ``[rows, time]``, padded with 0 to the longest, or padded and cut to ``length``."""
    if length is not None and length < 1:
        raise ValueError(f"length must be at least 1, not {length}")
    ids = np.zeros((len(rows), length or max([1, *map(len, rows)])), np.int32)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row[:length]
    return ids
