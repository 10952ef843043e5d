"""Fitted vocabularies: the one that a model reads, and the one that it writes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from functional import Batch, Examples, Graph, register
from functional.data.port_sizes import label_width
from functional.data.raw import as_texts
from functional.data.steps import Random, Rows, Writer, pick, warn
from zoo.text.batches import teacher_forcing
from zoo.text.ids import RESERVED, UNKNOWN, Numbering, pad, written_ids
from zoo.text.tokens import Level, Text, tokenize, tokenize_all

_MOST_UNKNOWN = 0.05


@register("zoo.Vocabulary")
@dataclass(frozen=True, repr=False)
class Vocabulary(Numbering):
    """Numbers ``tokens`` from 4 on: 0 is padding, 1 a start, 2 an end and 3 an unknown token.

    The ``level`` is that of `tokenize`. With ``"spaced"`` or ``"char"``, decoding gives the very text back.

    >>> vocabulary = Vocabulary.fit(["the cat", "the dog"])
    >>> vocabulary.encode(["The bird", "cat"]).tolist()
    [[4, 3], [5, 0]]
    """

    tokens: tuple[str, ...]
    level: Level = "word"
    lowercase: bool = True

    def __post_init__(self) -> None:
        tokens = tokenize(tuple(self.tokens), self.level, lowercase=self.lowercase)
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

        Unless told otherwise, only the level ``"word"`` is put in lower case.
        """
        if size is not None and size <= len(RESERVED):
            raise ValueError(f"size must be above the {len(RESERVED)} reserved ids, not {size}")
        lowercase = level == "word" if lowercase is None else lowercase
        counts = Counter(token for row in tokenize_all(texts, level, lowercase=lowercase) for token in row)
        common = counts.most_common(None if size is None else size - len(RESERVED))
        if not (tokens := tuple(token for token, count in common if count >= min_count)):
            raise ValueError(f"the texts hold no token that occurs {min_count} time(s) or more")
        return cls(tokens, level, lowercase)

    def rows(self, texts: Iterable[Text]) -> list[list[int]]:
        ids = self._ids
        return [
            [ids.get(token, UNKNOWN) for token in row]
            for row in tokenize_all(texts, self.level, lowercase=self.lowercase)
        ]

    def decode(self, ids: ArrayLike) -> list[str]:
        spaced = self.level == "spaced"
        names = (*(" " * spaced + name for name in RESERVED), *self.tokens)
        joint = " " if self.level == "word" else ""
        texts = (joint.join(names[number] for number in row) for row in written_ids(ids, len(self)))
        return [text.removeprefix(" " * spaced) for text in texts]

    def __len__(self) -> int:
        """The number of ids, the reserved ones included."""
        return len(RESERVED) + len(self.tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary: {len(self):,} ids, by {self.level}>"

    def __str__(self) -> str:
        return f"Text is numbered by a vocabulary of {len(self):,} ids, by {self.level}"

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {token: number for number, token in enumerate(self.tokens, len(RESERVED))}


@register("zoo.Target")
@dataclass(frozen=True)
class Target(Writer):
    """The vocabulary that a model writes, where that is not the one it reads. ``None`` is one still to be learnt."""

    vocabulary: Numbering | None = None

    def __post_init__(self) -> None:
        if not getattr(self.vocabulary, "reserves_ids", True):
            raise ValueError("a target vocabulary needs padding, start and end as its first ids: use Subwords.fit")

    def learn(self, texts: Any, graph: Graph) -> "Target":
        """Words with their case and spacing, or characters where the model has far too few ids for the words."""
        texts, size = as_texts(texts), label_width(graph, graph.outputs[0])
        if self.vocabulary is not None:
            sample = [text for text in texts[:100] if isinstance(text, str)]
            written = self.vocabulary.decode(self.vocabulary.encode(sample))
            if lost := [pair for pair in zip(sample, written, strict=True) if pair[0] != pair[1]]:
                warn(
                    f"by its target vocabulary, the model can write {lost[0][0]!r:.60} only as {lost[0][1]!r:.60}. "
                    'Vocabulary.fit(texts, "spaced") and Subwords.fit(texts) keep case and spacing'
                )
            return self
        texts = [text if isinstance(text, str) else " ".join(text) for text in texts]
        words, letters = Vocabulary.fit(texts, "spaced", size=size), Vocabulary.fit(texts, "char")
        ids = [number for row in words.rows(texts) for number in row]
        share = ids.count(UNKNOWN) / len(ids)
        if share > _MOST_UNKNOWN and len(letters) <= (size or 0):
            warn(f"the targets have far more words than the model's {size} ids, so it will write by character")
            return Target(letters)
        if share:
            needed = len(Vocabulary.fit(texts, "spaced"))
            warn(f"{share:.1%} of the targets' words become <unk>: give num_labels={needed}, or use Subwords")
        return Target(words)

    def teach(self, examples: Examples, texts: Any, graph: Graph) -> Examples:
        rows, (source, target) = self._known.rows(as_texts(texts)), (port.name for port in graph.inputs)
        if len(rows) != examples.count:
            raise ValueError(f"there are {examples.count:,} sources, but {len(rows):,} targets")

        def take(chosen: Rows, random: Random) -> Batch:
            batch = examples.take(chosen, random)
            forced = teacher_forcing(batch.inputs[source], pad(pick(rows, chosen)))
            return batch._replace(inputs=batch.inputs | {target: forced.inputs[1]}, labels=forced.labels)

        return replace(examples, take=take, labels={})

    def decode(self, ids: ArrayLike) -> list[str]:
        ids = np.asarray(ids)  # a model may have more ids than it needed
        return self._known.decode(np.where(ids < len(self._known), ids, UNKNOWN).astype(ids.dtype))

    def __str__(self) -> str:
        return f"The ids that it writes are those of {self.vocabulary!r}" if self.vocabulary else ""

    @property
    def _known(self) -> Numbering:
        if self.vocabulary is None:
            raise ValueError(
                "this model does not hold the vocabulary that it writes: train it from strings from the start, "
                "or give zoo.init its target_vocabulary"
            )
        return self.vocabulary
