"""DL4J's vocabulary: words in the order of a model's rows or columns, with their counts."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import IO

from compat.common.errors import ConversionError
from compat.dl4j.data.transform.cells import JAVA_BLANKS
from compat.dl4j.schema.javalike import JavaList

_BITS = (1 << 64) - 1


class VocabCache:
    """``words`` in order. ``frequencies`` and ``appearances`` count their uses and their ``documents``."""

    def __init__(
        self, words: Sequence[str], frequencies: Sequence[int] = (), appearances: Sequence[int] = (), documents: int = 0
    ) -> None:
        self._words, self._documents = words, documents
        self._frequencies, self._appearances = (dict(zip(words, n, strict=False)) for n in (frequencies, appearances))
        self.places = {word: place for place, word in enumerate(words)}

    @classmethod
    def count(cls, documents: Iterable[Sequence[str]], least: int, stop_words: Collection[str]) -> "VocabCache":
        """The words that the tokenised ``documents`` use at least so often, the commonest first."""
        uses, appearances, total = Counter[str](), Counter[str](), 0
        for tokens in documents:
            kept = [token for token in tokens if token.strip(JAVA_BLANKS) and token not in stop_words]
            uses.update(kept)
            appearances.update(set(kept))
            total += 1
        common = [word for word in _hashed_order(uses) if uses[word] >= least]
        words = sorted(_hashed_order(_hashed_order(common)), key=lambda word: -uses[word])
        return cls(words, [uses[word] for word in words], [appearances[word] for word in words], total)

    @classmethod
    def read(cls, stream: IO[bytes]) -> "VocabCache":
        """From what ``writeVocabCache`` wrote: three counts, and then JSON for each word."""
        lines = [line for line in stream if line.strip()]
        try:
            documents = 0 if lines[0].startswith(b"{") else int(lines.pop(0).split()[1])
            items = sorted(map(json.loads, lines), key=lambda item: item["index"])
            counts = ([int(item[key]) for item in items] for key in ("elementFrequency", "sequencesCount"))
            return cls([item["word"] for item in items], next(counts), next(counts), documents)
        except (ValueError, LookupError, TypeError) as error:
            raise ConversionError("this is not a vocabulary that writeVocabCache wrote") from error

    def write(self, stream: IO[bytes]) -> None:
        """The inverse of `read`."""
        stream.write(f"{self.numWords()} {self._documents} {self.totalWordOccurrences()}\n".encode())
        for index, word in enumerate(self._words):
            item = {"@class": "org.deeplearning4j.models.word2vec.VocabWord", "word": word, "index": index}
            counts = {"elementFrequency": float(self.wordFrequency(word)), "sequencesCount": self.docAppearedIn(word)}
            stream.write(json.dumps(item | counts).encode() + b"\n")

    def words(self) -> JavaList[str]:
        """The words, in order."""
        return JavaList(self._words)

    def numWords(self) -> int:
        """How many there are."""
        return len(self._words)

    def containsWord(self, word: str) -> bool:
        """Whether it has ``word``, exactly so written."""
        return word in self.places

    def indexOf(self, word: str) -> int:
        """The place of ``word``; as in DL4J, -2 if it has none."""
        return self.places.get(word, -2)

    def wordAtIndex(self, index: int) -> str:
        """The word at a place."""
        return self._words[index]

    def wordFrequency(self, word: str) -> int:
        """How often ``word`` was used, or 0 if that is not known."""
        return self._frequencies.get(word, 0)

    def docAppearedIn(self, word: str) -> int:
        """In how many documents, likewise."""
        return self._appearances.get(word, 0)

    def totalNumberOfDocs(self) -> int:
        """How many documents were counted."""
        return self._documents

    def totalWordOccurrences(self) -> int:
        """How often all the words were used."""
        return sum(self._frequencies.values())


def _hashed_order(words: Iterable[str]) -> list[str]:
    """The order of the ``ConcurrentHashMap`` that DL4J puts them in. It decides between equally common words."""
    buckets: list[list[tuple[int, str]]] = [[] for _ in range(16)]
    for count, word in enumerate(words, 1):
        folded = ((code := _hash(word)) ^ code >> 32) & 0xFFFFFFFF
        buckets[(spread := folded ^ folded >> 16) % len(buckets)].append((spread, word))
        if 4 * count >= 3 * len(buckets):
            size, old, buckets = len(buckets), buckets, [[] for _ in range(2 * len(buckets))]
            for chain in old:  # a chain's last run moves as it is, and what precedes it is reversed
                cut = max((n for n in range(1, len(chain)) if (chain[n][0] ^ chain[n - 1][0]) & size), default=0)
                for entry in (*reversed(chain[:cut]), *chain[cut:]):
                    buckets[entry[0] % (2 * size)].append(entry)
    return [word for chain in buckets for _, word in chain]


def _hash(word: str) -> int:
    """The hash of "Numerical Recipes", over UTF-16."""
    code, table = 0xBB40E64DA205B064, _hash_table()
    for byte in word.encode("utf-16-le", "surrogatepass"):
        code = (code * 7664345821815920749 & _BITS) ^ table[byte]
    return code


@cache
def _hash_table() -> list[int]:
    state, states = 0x544B2FBACAAF1684, []
    for _ in range(256 * 31):
        state ^= state >> 7
        state ^= state << 11 & _BITS
        state ^= state >> 10
        states.append(state)
    return states[30::31]
