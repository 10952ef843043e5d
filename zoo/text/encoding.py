"""Texts to ids and back, by a vocabulary or by a model's own."""

from collections.abc import Iterable, Sequence

from numpy.typing import ArrayLike

from functional import Model, Reader
from functional.data.raw import as_texts
from functional.data.steps import warn
from functional.model.reading import is_trained
from zoo.text.ids import DEFAULT_SIZE, UNKNOWN, HashedWords, Ids, Numbering
from zoo.text.tokens import Text
from zoo.text.vocabulary import Target


def encode(
    texts: Iterable[Text],
    vocabulary: Numbering | Model | None = None,
    *,
    vocab_size: int | None = None,
    length: int | None = None,
    target: bool = False,
) -> Ids:
    """Ids ``[texts, time]`` for the zoo's text models, padded with 0. The models also take the texts themselves.

    The default vocabulary needs no fitting: it hashes each word, in lower case, to one of ``vocab_size`` ids.

    >>> encode(["A fine film", "Dull"]).shape
    (2, 3)

    Args:
        texts: Strings, or lists of tokens.
        vocabulary: A fitted `Vocabulary`; or a model, for the one that it holds or else the default one at its size.
        vocab_size: The size of the default vocabulary: 20,000 unless given.
        length: Pad and cut to this many ids, and not to the longest text.
        target: Take the vocabulary that the model writes, and not the one that it reads.
    """
    texts = as_texts(texts)
    if vocabulary is not None and vocab_size is not None:
        raise ValueError("give a vocabulary or vocab_size, not both")
    if isinstance(vocabulary, Model):
        vocabulary = _written_by(vocabulary) if target else _read_by(vocabulary, texts)
    elif target:
        raise ValueError("target=True chooses between the vocabularies of a model, so give it one")
    if vocabulary is None:
        vocabulary = HashedWords(DEFAULT_SIZE if vocab_size is None else vocab_size)
    if not isinstance(vocabulary, Numbering):
        raise TypeError(f"vocabulary must be a Vocabulary or a Model, not {type(vocabulary).__name__}")
    return vocabulary.encode(texts, length)


def decode(ids: ArrayLike, vocabulary: Numbering | Model) -> list[str]:
    """The texts for ``ids [texts, time]``, by a `Vocabulary` or by the one that a model writes."""
    if not isinstance(vocabulary, Model):
        return vocabulary.decode(ids)
    return (vocabulary.attachment(Target) or _written_by(vocabulary)).decode(ids)


def _read_by(model: Model, texts: Sequence[Text]) -> Numbering:
    reader, target = model.attachment(Reader), model.attachment(Target)
    if reader is None:
        limits = (node.layer.id_limit() for node in model.graph.nodes if model.graph.inputs[0].name in node.inputs)
        reader = next((HashedWords(limit, assumed=True) for limit in limits if limit), None)
    if not isinstance(reader, Numbering):
        raise ValueError("this model reads no ids; for one that reads word vectors, use WordVectors.encode")
    if (doubt := reader.doubt()) and is_trained(model):
        warn(doubt)
    if target and target.vocabulary and _unknown(target.vocabulary, texts) < _unknown(reader, texts):
        warn("these texts look like the model's targets, but are encoded as its source; target=True changes that")
    return reader


def _written_by(model: Model) -> Numbering:
    target = model.attachment(Target)
    found = target.vocabulary if target else model.attachment(Numbering)
    if found is None or isinstance(found, HashedWords) or (target is None and len(model.graph.inputs) > 1):
        raise ValueError("this model does not hold the vocabulary that it writes: pass that Vocabulary itself")
    return found


def _unknown(vocabulary: Numbering, texts: Sequence[Text]) -> float:
    """The share of the first texts' tokens that ``vocabulary`` lacks. Hashing cannot tell, so it counts as a tenth."""
    ids = [number for row in vocabulary.rows(texts[:100]) for number in row]
    return 0.1 if isinstance(vocabulary, HashedWords) else ids.count(UNKNOWN) / max(len(ids), 1)
