"""CoNLL-2005's test set, for semantic roles.

A sample is nine sequences of one length: the words, the five words round the predicate, the predicate, a mark on
those five, and the roles in IOB form.
"""

import gzip
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from compat.paddle.v2.dataset.common import download, members, on_first_read
from compat.paddle.v2.minibatch import Reader
from functional.core.files import decode_text

__all__ = ["get_dict", "get_embedding", "test"]


def get_dict() -> tuple[dict[str, int], ...]:
    """The ids of the words, of the predicates and of the roles."""
    paths = (Path(download(f"{kind}Dict.txt", "conll05st")) for kind in ("word", "verb", "target"))
    return tuple({line.strip(): i for i, line in enumerate(decode_text(p.read_bytes()).splitlines())} for p in paths)


def get_embedding() -> str:
    """The path of the parameter file of trained word vectors."""
    return download("emb", "conll05st")


@on_first_read
def test() -> Reader:
    """A reader with one sample for each predicate."""
    (word_ids, verb_ids, role_ids), path = get_dict(), download("conll05st-tests.tar.gz", "conll05st")

    def samples() -> Iterator[Any]:
        for words, verbs, *columns in _sentences(path):
            for verb, roles in zip([verb for verb in verbs if verb != "-"], map(_tags, columns), strict=False):
                window, n = range(roles.index("B-V") - 2, roles.index("B-V") + 3), len(words)
                around = ["bos" if place < 0 else "eos" if place >= n else words[place] for place in window]
                ids = [[word_ids.get(word, 0) for word in row] for row in (words, *([word] * n for word in around))]
                marks = [int(place in window) for place in range(n)]
                yield (*ids, [verb_ids.get(verb)] * n, marks, [role_ids.get(role) for role in roles])

    return samples


def _sentences(path: str) -> Iterator[list[tuple[str, ...]]]:
    """Each sentence's columns: its words, its predicates, and the brackets of each predicate's roles."""
    files = dict(members(path, lambda name: name.endswith(("test.wsj.words.gz", "test.wsj.props.gz"))))
    props, words = (decode_text(gzip.decompress(files[name])).splitlines() for name in sorted(files))
    rows = (word.split() + cells.split() for word, cells in zip(words, props, strict=False))
    return (list(zip(*sentence, strict=True)) for filled, sentence in groupby(rows, bool) if filled)


def _tags(brackets: tuple[str, ...]) -> list[str]:
    tags, role = [], ""
    for cell in brackets:
        opened = cell.partition("*")[0].removeprefix("(")
        tags.append(f"B-{opened}" if opened else f"I-{role}" if role else "O")
        role = "" if cell.endswith(")") else opened or role
    return tags
