"""IMDB reviews: samples of word ids and a class, 0 for positive and 1 for negative."""

import re
import string
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from compat.paddle.v2.dataset.common import download, members, on_first_read, ranked
from compat.paddle.v2.minibatch import Reader

__all__ = ["build_dict", "test", "train", "word_dict"]


def build_dict(pattern: str | re.Pattern[str], cutoff: int) -> dict[str, int]:
    """Ids for the words seen more than ``cutoff`` times in the files whose names match ``pattern``."""
    return ranked(Counter(word for _, words in _reviews(pattern) for word in words), cutoff)


def word_dict() -> dict[str, int]:
    """Ids for the words seen more than 150 times in the labelled reviews."""
    return build_dict(r"aclImdb/(train|test)/(pos|neg)/.*\.txt$", 150)


def train(word_idx: Mapping[str, int]) -> Reader:
    """A reader of the training set, positive and negative in turn."""
    return _reader("train", word_idx)


def test(word_idx: Mapping[str, int]) -> Reader:
    """A reader of the test set, positive and negative in turn."""
    return _reader("test", word_idx)


def _reviews(pattern: str | re.Pattern[str]) -> Iterator[tuple[str, list[str]]]:
    for name, content in members(download("aclImdb_v1.tar.gz", "imdb"), re.compile(pattern).match):
        words = content.translate(None, string.punctuation.encode()).lower().split()
        yield name, [word.decode(errors="surrogateescape") for word in words]


@on_first_read
def _reader(part: str, ids: Mapping[str, int]) -> Reader:
    classes: tuple[list[Any], list[Any]] = [], []
    for name, words in _reviews(rf"aclImdb/{part}/(pos|neg)/.*\.txt$"):
        label = int("/neg/" in name)
        classes[label].append(([ids.get(word, ids["<unk>"]) for word in words], label))
    return lambda: (sample for pair in zip_longest(*classes) for sample in pair if sample is not None)
