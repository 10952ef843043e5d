"""Standard architectures, ready to train, and the helpers that turn text into their inputs."""

from typing import TYPE_CHECKING

from zoo.models.catalogue import architectures, init
from zoo.text.batches import by_length, next_token, teacher_forcing
from zoo.text.encoding import decode, encode
from zoo.text.ids import HashedWords
from zoo.text.subwords import Subwords
from zoo.text.tokens import tokenize
from zoo.text.vectors import WordVectors, read_vectors
from zoo.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from zoo.models.classifier import Classifier

__all__ = [
    "Classifier",
    "HashedWords",
    "Subwords",
    "Vocabulary",
    "WordVectors",
    "architectures",
    "by_length",
    "decode",
    "encode",
    "init",
    "next_token",
    "read_vectors",
    "teacher_forcing",
    "tokenize",
]


def __getattr__(name: str) -> object:
    if name != "Classifier":
        raise AttributeError(f"module 'zoo' has no attribute {name!r}")
    from zoo.models.classifier import Classifier  # only now, since it imports scikit-learn

    return Classifier
