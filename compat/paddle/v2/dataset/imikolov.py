"""The Penn Treebank: n-grams of word ids, or each sentence with its next words."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from compat.paddle.v2.dataset.common import download, lines, on_first_read, ranked
from compat.paddle.v2.minibatch import Reader

__all__ = ["DataType", "build_dict", "test", "train"]


class DataType:
    """What a sample is."""

    NGRAM, SEQ = 1, 2


def build_dict(min_word_freq: int = 50) -> dict[str, int]:
    """Ids for the words seen more than ``min_word_freq`` times, ``<s>`` and ``<e>`` among them."""
    return ranked(Counter(w for part in ("train", "valid") for words in _sentences(part) for w in words), min_word_freq)


def train(word_idx: Mapping[str, int], n: int, data_type: int = DataType.NGRAM) -> Reader:
    """A reader of the training set. For sentences, a positive ``n`` is the greatest length."""
    return _reader("train", word_idx, n, data_type)


def test(word_idx: Mapping[str, int], n: int, data_type: int = DataType.NGRAM) -> Reader:  # noqa: PT028
    """A reader of the validation set."""
    return _reader("valid", word_idx, n, data_type)


def _sentences(part: str) -> list[list[str]]:
    path = download("simple-examples.tgz", "imikolov")
    return [["<s>", *line.split(), "<e>"] for line in lines(path, f"/data/ptb.{part}.txt")]


@on_first_read
def _reader(part: str, word_idx: Mapping[str, int], n: int, data_type: int) -> Reader:
    sentences = [[word_idx.get(word, word_idx["<unk>"]) for word in words] for words in _sentences(part)]

    def samples() -> Iterator[Any]:
        for ids in sentences:
            if data_type == DataType.NGRAM:
                yield from zip(*(ids[start:] for start in range(n)), strict=False)
            elif n <= 0 or len(ids) - 1 <= n:
                yield ids[:-1], ids[1:]

    return samples
