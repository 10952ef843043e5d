"""Subword vocabularies, through the ``tokenizers`` library."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from functional import Batch, Examples, Graph
from functional.data.raw import as_texts
from functional.data.steps import Random, Rows, padded, pick
from zoo.text.ids import RESERVED, Ids, Numbering, checked_ids, pad, tags_tokens, written_ids
from zoo.text.tokens import Text

_BYTES = 256


@dataclass(frozen=True, repr=False)
class Subwords(Numbering):
    """Cuts words into common pieces, so that none is unknown and decoding gives the very text back.

    `fit` learns one. ``Subwords(tokenizer.to_str())`` takes any other, with its own ids and special tokens.

    Attributes:
        definition: The content of a ``tokenizer.json``.
        max_length: The most ids of a text, special ones included; by default as the definition says.
        padding: The id that `encode` fills short rows with.
    """

    definition: str = field(repr=False)
    max_length: int | None = None
    padding: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.definition, str):
            raise TypeError(f"Subwords takes tokenizer.to_str(), not a {type(self.definition).__name__}")

    @classmethod
    def fit(cls, texts: Iterable[Text], size: int = 8000) -> Self:
        """Byte-level BPE of at most ``size`` ids, of which the first four are reserved as in a `Vocabulary`."""
        if size < len(RESERVED) + _BYTES:
            raise ValueError(f"size must be at least {len(RESERVED) + _BYTES}, an id for each byte; it is {size}")
        library = _library()
        tokenizer, bytewise = library.Tokenizer(library.models.BPE()), library.pre_tokenizers.ByteLevel
        tokenizer.normalizer = library.normalizers.Prepend(" ")  # so that a word has the same pieces at the start
        tokenizer.pre_tokenizer = bytewise(add_prefix_space=False)
        tokenizer.decoder = library.decoders.Sequence([library.decoders.ByteLevel(), library.decoders.Strip(" ", 1)])
        trainer = library.trainers.BpeTrainer(
            vocab_size=size, special_tokens=list(RESERVED), initial_alphabet=bytewise.alphabet(), show_progress=False
        )
        tokenizer.train_from_iterator((x if isinstance(x, str) else " ".join(x) for x in as_texts(texts)), trainer)
        return cls(tokenizer.to_str())

    @property
    def reserves_ids(self) -> bool:
        """Whether padding, start and end are 0, 1 and 2, as a model that writes needs."""
        return _reserves_ids(self._tokenizer)

    def rows(self, texts: Iterable[Text]) -> list[list[int]]:
        return [encoding.ids for encoding in self._encodings(as_texts(texts))]

    def encode(self, texts: Iterable[Text], length: int | None = None) -> Ids:
        return pad(self.rows(texts), length, self.padding)

    def decode(self, ids: ArrayLike) -> list[str]:
        rows = (written_ids if self.reserves_ids else checked_ids)(ids, len(self))
        return [self._tokenizer.decode(row.tolist()) for row in rows]

    def examples(self, texts: list[Any], graph: Graph) -> Examples:
        encodings = self._encodings(texts)
        rows, name = [np.array(encoding.ids, np.int32) for encoding in encodings], graph.inputs[0].name

        def take(chosen: Rows, random: Random) -> Batch:
            ids, mask = padded(pick(rows, chosen))
            return Batch({name: ids}, input_mask={name: mask})  # 0 may be a token of another's tokeniser

        steps = (
            [_first_pieces(*each) for each in enumerate(zip(texts, encodings, strict=True))]
            if tags_tokens(graph)
            else None
        )
        return Examples(len(rows), take, lengths=[len(row) for row in rows], token_steps=steps)

    def __len__(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def __repr__(self) -> str:
        return f"<Subwords: {len(self):,} ids>"

    def __str__(self) -> str:
        return f"Text is cut into subwords, with {len(self):,} ids"

    def _encodings(self, texts: list[Any]) -> list[Any]:
        return [self._tokenizer.encode(text, is_pretokenized=not isinstance(text, str)) for text in texts]

    @cached_property
    def _tokenizer(self) -> Any:
        library = _library()
        try:
            tokenizer = library.Tokenizer.from_str(self.definition)
        except Exception as error:  # the library raises no narrower kind
            raise ValueError(f"this is not the content of a tokenizer.json: {error}") from error
        tokenizer.no_padding()
        if self.max_length is not None:
            tokenizer.enable_truncation(self.max_length)
        tokenizer.encode_special_tokens = _reserves_ids(tokenizer)  # "<end>" in a text is only text
        return tokenizer


def _reserves_ids(tokenizer: Any) -> bool:
    return tuple(map(tokenizer.id_to_token, range(len(RESERVED)))) == RESERVED


def _first_pieces(number: int, pair: tuple[Any, Any]) -> list[int]:
    """The step at which each word starts, which is where its tag goes."""
    text, encoding = pair
    starts: dict[int, int] = {}
    for step, word in enumerate(encoding.word_ids):
        if word is not None:
            starts.setdefault(word, step)
    if encoding.overflowing or not (isinstance(text, str) or len(starts) == len(text)):
        raise ValueError(f"text {number} is too long for the tokeniser or holds a blank token, so not all get a tag")
    return list(starts.values())


def _library() -> ModuleType:
    try:
        import tokenizers
    except ImportError as error:
        raise ImportError('subwords need the pretrained extra: pip install "tokenizers<1"') from error
    return tokenizers
