"""What the steps that turn text into ids share, and the one that needs no fitting."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from functional import Batch, Examples, Graph
from functional.data.port_sizes import has_time
from functional.data.steps import Random, Rows, pick
from functional.data.texts import TextReader
from zoo.text.tokens import Text, tokenize_all

PADDING, START, END, UNKNOWN = range(4)
RESERVED = ("<pad>", "<start>", "<end>", "<unk>")
DEFAULT_SIZE = 20_000
Ids = NDArray[np.int32]


class Numbering(TextReader):
    """Numbers the tokens of texts. ``len`` is the number of ids."""

    def rows(self, texts: Iterable[Text]) -> list[list[int]]:
        """The ids of each text."""
        raise NotImplementedError

    def encode(self, texts: Iterable[Text], length: int | None = None) -> Ids:
        """Ids ``[texts, time]``, padded with 0 to the longest text, or padded and cut to ``length``."""
        return pad(self.rows(texts), length)

    def decode(self, ids: ArrayLike) -> list[str]:
        """The texts for ``ids [texts, time]``, without padding and start ids, and up to the first end id."""
        raise ValueError("hashed words cannot be turned back into text: give the model a fitted vocabulary")

    def examples(self, texts: list[Any], graph: Graph) -> Examples:
        rows = self.rows(texts)

        def take(chosen: Rows, random: Random) -> Batch:
            return Batch({graph.inputs[0].name: pad(pick(rows, chosen))})

        lengths = [len(row) for row in rows]
        steps = [range(length) for length in lengths] if tags_tokens(graph) else None
        return Examples(len(rows), take, lengths=lengths, token_steps=steps)

    def __len__(self) -> int:
        raise NotImplementedError


@dataclass(frozen=True)
class HashedWords(Numbering):
    """The default vocabulary: it hashes each word, in lower case, to one of ``size`` ids.

    Attributes:
        assumed: Whether the model has never been trained through it, so that its ids may have come from elsewhere.
    """

    size: int = DEFAULT_SIZE
    assumed: bool = False

    def __post_init__(self) -> None:
        if self.size <= len(RESERVED):
            raise ValueError(f"vocab_size must be above the {len(RESERVED)} reserved ids, not {self.size}")

    def rows(self, texts: Iterable[Text]) -> list[list[int]]:
        @cache
        def number(token: str) -> int:
            return len(RESERVED) + zlib.crc32(token.encode(errors="surrogatepass")) % (self.size - len(RESERVED))

        return [list(map(number, row)) for row in tokenize_all(texts)]

    def examples(self, texts: list[Any], graph: Graph) -> Examples:
        return replace(super().examples(texts, graph), learnt=(HashedWords(self.size),))

    def doubt(self) -> str | None:
        if not self.assumed:
            return None
        return (
            "this model was trained on ids and holds no vocabulary, so words are hashed, which is right only if "
            "zoo.encode(texts) made those ids. Say which: model.attach(vocabulary), or "
            f"model.attach(zoo.HashedWords({self.size}))"
        )

    def __len__(self) -> int:
        return self.size

    def __str__(self) -> str:
        return f"Words are hashed to {self.size:,} ids, as by zoo.encode"


def tags_tokens(graph: Graph) -> bool:
    """Whether the model has an answer for each token of the one text that it reads."""
    return len(graph.inputs) == 1 and any(has_time(graph, port) for port in graph.outputs)


def written_ids(ids: ArrayLike, count: int) -> list[Ids]:
    """Each row of ``ids [texts, time]``, without padding and start ids, and up to the first end id."""
    rows = checked_ids(ids, count)
    kept = (rows > END) & ((rows == END).cumsum(1) == 0)
    return [row[keep] for row, keep in zip(rows, kept, strict=True)]


def checked_ids(ids: ArrayLike, count: int) -> Ids:
    """``ids [texts, time]`` of a vocabulary of ``count``."""
    rows = np.asarray(ids)
    if rows.ndim != 2 or rows.dtype.kind not in "iu":
        raise ValueError(f"expected integer ids [texts, time], not {rows.dtype}{list(rows.shape)}")
    if (wrong := (rows < 0) | (rows >= count)).any():
        raise ValueError(f"the id {rows[wrong][0]} is out of range for a vocabulary of {count}")
    return rows


def pad(rows: Sequence[Sequence[Any]], length: int | None = None, fill: int = PADDING) -> Ids:
    """Rows of ids as one array ``[rows, time]``, padded to the longest, or padded and cut to ``length``."""
    if length is not None and length < 1:
        raise ValueError(f"length must be at least 1, not {length}")
    ids = np.full((len(rows), length or max([1, *map(len, rows)])), fill, np.int32)
    for padded, row in zip(ids, rows, strict=True):
        padded[: len(row)] = row[:length]
    return ids
