"""Cuts text in any script into tokens."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import regex

from functional.data.raw import as_texts

Text = str | Sequence[str]
"""A string, or its tokens if it is already cut."""
Level = Literal["word", "spaced", "char"]

# These scripts put no spaces between words, so each character stands for one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(rf"(?:(?!{_UNSPACED})(?=[\p{{L}}\p{{N}}_])\X)+|(?=\S)\X")
_SPACED = regex.compile(rf" ?(?:{_WORD.pattern})|(?s:.)")


def tokenize(text: Text, level: Level = "word", *, lowercase: bool = True) -> list[str]:
    """The words and signs of ``text``, or its characters. A sequence of tokens is not cut again.

    At the level ``"spaced"`` no blank is lost: a word keeps the space before it, and the first is given one.

    >>> tokenize("Ça va, 世界?")
    ['ça', 'va', ',', '世', '界', '?']
    >>> tokenize("Ça va?", "spaced", lowercase=False)
    [' Ça', ' va', '?']
    """
    if level not in ("word", "spaced", "char"):
        raise ValueError(f"level must be 'word', 'spaced' or 'char', not {level!r}")
    if isinstance(text, str):
        text = _normal(text, lowercase)
        if level == "spaced":
            return _SPACED.findall(f" {text}") if text else []
        return list(text) if level == "char" else _WORD.findall(text)
    if isinstance(text, Mapping) or not isinstance(text, Iterable) or not all(isinstance(token, str) for token in text):
        raise TypeError(f"a text must be a string or a sequence of strings, not {text!r:.60}")
    return [_normal(token, lowercase) for token in text]


def tokenize_all(texts: Iterable[Text], level: Level = "word", *, lowercase: bool = True) -> list[list[str]]:
    """`tokenize` on each text. A lone string is one text."""
    found = (" ".join(x) if level == "spaced" and not isinstance(x, str) else x for x in as_texts(texts))
    return [tokenize(text, level, lowercase=lowercase) for text in found]


def _normal(text: str, lowercase: bool) -> str:
    return unicodedata.normalize("NFC", text.lower() if lowercase else text)
