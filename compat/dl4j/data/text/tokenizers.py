"""Tokenizer factories and their preprocessors. A preprocessor is anything with ``preProcess(token)``."""

import re
from dataclasses import dataclass
from typing import Protocol

from compat.dl4j.schema.javalike import JavaList
from functional import Static

_TOKEN = re.compile(r"[^ \t\n\r\f]+")
_PUNCTUATION = re.compile(r"""[0-9.:,"'()\[\]|/?!;]+""")


class TokenPreProcess(Protocol):
    """Changes each token."""

    def preProcess(self, token: str) -> str: ...


@dataclass(frozen=True)
class CommonPreprocessor(Static):
    """Removes digits and common punctuation, and lowers the case."""

    def preProcess(self, token: str) -> str:
        return _PUNCTUATION.sub("", token).lower()


@dataclass(frozen=True)
class LowCasePreProcessor(Static):
    """Lowers the case."""

    def preProcess(self, token: str) -> str:
        return token.lower()


@dataclass(frozen=True)
class EndingPreProcessor(Static):
    """Removes the endings s, a full stop, ed, ing and ly, in that order."""

    def preProcess(self, token: str) -> str:
        for ending in ("" if token.endswith("ss") else "s", ".", "ed", "ing", "ly"):
            token = token.removesuffix(ending)
        return token


class CompositePreProcessor:
    """Some preprocessors, one after another."""

    def __init__(self, *preProcessors: TokenPreProcess | list[TokenPreProcess]) -> None:
        listed = (each for given in preProcessors for each in (given if isinstance(given, list) else [given]))
        self.steps: tuple[TokenPreProcess, ...] = tuple(step for each in listed for step in _steps_of(each))

    def preProcess(self, token: str) -> str:
        for step in self.steps:
            token = step.preProcess(token)
        return token


@dataclass(frozen=True)
class Tokenization(Static):
    """A factory as a value: words between blanks pass through ``steps``, and join in runs of ``grams`` lengths."""

    steps: tuple[TokenPreProcess, ...] = ()
    grams: tuple[int, int] = (1, 1)

    def tokens(self, text: str) -> list[str]:
        """Those of ``text``. As in DL4J, a token that a step empties stays."""
        words: list[str] = _TOKEN.findall(text)
        for step in self.steps:
            words = list(map(step.preProcess, words))
        if self.grams[1] == 1:
            return words
        lengths = range(self.grams[0], self.grams[1] + 1)
        return [" ".join(words[start : start + n]) for n in lengths for start in range(len(words) - n + 1)]


class Tokenizer:
    """The tokens of one text."""

    def __init__(self, tokens: list[str]) -> None:
        self._left = tokens[::-1]

    def countTokens(self) -> int:
        """How many are left."""
        return len(self._left)

    def hasMoreTokens(self) -> bool:
        """Whether any is left."""
        return bool(self._left)

    def nextToken(self) -> str:
        """Take one."""
        return self._left.pop()

    def getTokens(self) -> JavaList[str]:
        """Take all that are left."""
        return JavaList(self._left.pop() for _ in range(len(self._left)))


class DefaultTokenizerFactory:
    """Splits text at blanks.

    >>> factory = DefaultTokenizerFactory()
    >>> factory.setTokenPreProcessor(CommonPreprocessor())
    >>> factory.create("It's good, (really)!").getTokens()
    ['its', 'good', 'really']
    """

    _preprocessor: TokenPreProcess | None = None
    _grams = (1, 1)

    def setTokenPreProcessor(self, preProcessor: TokenPreProcess | None) -> None:
        """Pass each word through ``preProcessor``."""
        self._preprocessor = preProcessor

    def getTokenPreProcessor(self) -> TokenPreProcess | None:
        """The preprocessor, or ``None``."""
        return self._preprocessor

    def create(self, text: str) -> Tokenizer:
        """The tokens of ``text``."""
        return Tokenizer(Tokenization(_steps_of(self._preprocessor), self._grams).tokens(text))


class NGramTokenizerFactory(DefaultTokenizerFactory):
    """Runs of ``minN`` to ``maxN`` words. As in DL4J, the preprocessor is this factory's, not the inner one's."""

    def __init__(self, tokenizerFactory: DefaultTokenizerFactory, minN: int, maxN: int) -> None:
        if type(tokenizerFactory) is not DefaultTokenizerFactory or not 1 <= minN <= maxN:
            raise ValueError("NGramTokenizerFactory takes a DefaultTokenizerFactory, and lengths 1 <= minN <= maxN")
        self._grams = (minN, maxN)


def tokenization_of(factory: DefaultTokenizerFactory) -> Tokenization:
    """The present state of ``factory``."""
    if getattr(type(factory), "create", None) is not DefaultTokenizerFactory.create:
        raise TypeError(f"expected a DefaultTokenizerFactory or an NGramTokenizerFactory, not {type(factory).__name__}")
    return Tokenization(_steps_of(factory.getTokenPreProcessor()), factory._grams)


def _steps_of(given: TokenPreProcess | None) -> tuple[TokenPreProcess, ...]:
    return () if given is None else given.steps if isinstance(given, CompositePreProcessor) else (given,)
