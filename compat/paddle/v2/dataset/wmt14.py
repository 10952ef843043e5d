"""WMT14, French to English: samples of source ids, target ids, and the target's next ids."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from compat.paddle.v2.dataset.common import download, lines, on_first_read
from compat.paddle.v2.minibatch import Reader
from compat.paddle.v2.parameters import Parameters

__all__ = ["gen", "get_dict", "model", "test", "train"]

_UNKNOWN, _LONGEST = 2, 80


def get_dict(dict_size: int, reverse: bool = True) -> tuple[dict[Any, Any], ...]:
    """The source's and the target's words by id, or without ``reverse`` their ids by word."""
    path = download("wmt14.tgz", "wmt14")
    sides = (
        enumerate(line.strip() for line in islice(lines(path, f"{side}.dict"), dict_size)) for side in ("src", "trg")
    )
    return tuple(dict(side) if reverse else {word: index for index, word in side} for side in sides)


def train(dict_size: int) -> Reader:
    """A reader of the training set."""
    return _reader("train", dict_size)


def test(dict_size: int) -> Reader:
    """A reader of the test set."""
    return _reader("test", dict_size)


def gen(dict_size: int) -> Reader:
    """A reader of the set for generation."""
    return _reader("gen", dict_size)


def model() -> Parameters:
    """The book's trained translator."""
    with Path(download("wmt14_model.tar.gz", "wmt14")).open("rb") as stream:
        return Parameters.from_tar(stream)


@on_first_read
def _reader(part: str, dict_size: int) -> Reader:
    french, english = get_dict(dict_size, reverse=False)

    def samples() -> Iterator[Any]:
        for line in lines(download("wmt14.tgz", "wmt14"), f"{part}/{part}"):
            if len(pair := line.strip().split("\t")) == 2:
                source, target = (
                    [ids.get(word, _UNKNOWN) for word in ("<s>", *text.split(), "<e>")]
                    for ids, text in zip((french, english), pair, strict=True)
                )
                if max(len(source), len(target) - 2) <= _LONGEST:
                    yield source, target[:-1], target[1:]

    return samples
