"""What the architectures share."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

import functional
from functional import Carry, Context, Forward, Graph, Input, Inputs, Layer, Model, Node, Params, Signal, fill_padding
from functional.initializers import Uniform
from functional.layers import Embedding
from functional.optimizers import Adam, Optimizer
from zoo.text.ids import DEFAULT_SIZE, PADDING, RESERVED, HashedWords, Numbering
from zoo.text.vectors import WordVectors
from zoo.text.vocabulary import Vocabulary


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """A recipe for a model. Its fields are the options of `zoo.init`, and each is checked against its default."""

    optimizer: ClassVar[Optimizer] = Adam()
    fixed_if_pretrained: ClassVar[tuple[str, ...]] = ()
    """The options that a pretrained model decides."""

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if isinstance(option.default, tuple) and isinstance(value, list):
                object.__setattr__(self, option.name, value := tuple(value))
            example = 1 if option.type == int | None and value is not None else option.default
            if need := _unmet(example, value):
                raise ValueError(f"{option.name} must be {need}, not {value!r}")

    @property
    def fewest_labels(self) -> int:
        """The least ``num_labels`` that makes sense."""
        return 2

    def graph(self, num_labels: int) -> Graph:
        """The structure."""
        raise NotImplementedError

    def build(self, num_labels: int, seed: int | Array) -> Model:
        """A fresh model."""
        return functional.init(self.graph(num_labels), seed, optimizer=self.optimizer)


@dataclass(frozen=True, kw_only=True)
class ReadsTokens(Architecture):
    """A model that reads ids ``[batch, time]``, where 0 is padding."""

    vocabulary: Numbering | None = None
    vocab_size: int | None = None

    @property
    def ids(self) -> int:
        """How many ids there are."""
        if self.vocabulary is None:
            return self.vocab_size or DEFAULT_SIZE
        return agreed(self.vocabulary, "vocab_size", self.vocab_size)

    def build(self, num_labels: int, seed: int | Array) -> Model:
        model = super().build(num_labels, seed)
        if self.vocabulary is not None:
            return model.attach(self.vocabulary)
        return model.attach(HashedWords(self.ids, assumed=True)) if self._may_hash() else model

    def _may_hash(self) -> bool:
        return self.ids > len(RESERVED)


@dataclass(frozen=True, kw_only=True)
class ReadsWords(ReadsTokens):
    """A model whose words are ids into a random or a given table, or with ``vector_size`` ready vectors."""

    embedding_size: int = 300
    embeddings: Any = field(default=None, repr=False)
    freeze_embeddings: bool = False
    vector_size: int | None = None

    def words(self) -> tuple[Input, Node]:
        """The input, and the node ``"embedding"``, which gives ``[batch, time, n]`` with 0 in the padding."""
        if self.vector_size is not None:
            if self.vocabulary or self.vocab_size or self.embeddings is not None or self.freeze_embeddings:
                raise ValueError("with vector_size the model reads vectors, so it has no vocabulary and no embeddings")
            return Input("vectors", (None, self.vector_size)), Node("embedding", PaddedVectors(), ("vectors",))
        shape = (self.ids, self.embedding_size) if (table := self._table()) is None else table.shape
        layer = Embedding(shape[0], shape[1], weight_init=Uniform(-0.05, 0.05))
        return tokens("tokens"), Node("embedding", layer, ("tokens",), frozen=self.freeze_embeddings)

    def build(self, num_labels: int, seed: int | Array) -> Model:
        model = super().build(num_labels, seed)
        if (table := self._table()) is None:
            return model
        return model.replace(params=model.params | {"embedding": {"w": jnp.array(table, model.dtype)}})

    def _may_hash(self) -> bool:
        return self.vector_size is None and self.embeddings is None and super()._may_hash()

    def _table(self) -> np.ndarray | None:
        if self.embeddings is None:
            return None
        if isinstance(self.embeddings, WordVectors):
            if not isinstance(self.vocabulary, Vocabulary):
                raise ValueError("to fill the table from WordVectors, give a fitted vocabulary= too")
            return self.embeddings.table(self.vocabulary)
        table, rows = np.asarray(self.embeddings), self.ids if self.vocabulary or self.vocab_size else None
        if table.ndim != 2 or table.dtype.kind not in "fiu" or len(table) != (rows or len(table)):
            raise ValueError(
                f"embeddings must be WordVectors, or a table of numbers [{rows or 'ids'}, size];"
                f" got {table.dtype}{list(table.shape)}"
            )
        return table


@dataclass(frozen=True)
class PaddedVectors(Layer):
    """Zeroes the padding of ``[batch, time, n]``. If no mask is given, the padding is the vectors that are all 0."""

    keeps_examples_apart = True

    def forward(self, params: Params, statistics: Params, carry: Carry, inputs: Inputs, context: Context) -> Forward:
        ((x, mask),) = inputs
        mask = (x != 0).any(-1).astype(x.dtype) if mask is None else mask
        return Signal(fill_padding(x, mask), mask), statistics, carry


def tokens(name: str) -> Input:
    """An input of padded ids ``[batch, time]``."""
    return Input(name, (None,), ids=True, padding_id=PADDING)


def image(shape: tuple[int, ...], smallest: int = 1) -> Input:
    """An input of images ``[batch, height, width, channels]``, at least ``smallest`` pixels each way."""
    if len(shape) != 3 or min(shape[:2]) < smallest:
        raise ValueError(f"input_shape must be (height, width, channels), at least {smallest} each way; got {shape}")
    return Input("image", shape)


def agreed(vocabulary: Numbering, name: str, size: int | None) -> int:
    """The size of ``vocabulary``, which the option ``name`` must not contradict."""
    if not isinstance(vocabulary, Numbering):
        raise TypeError(f"expected a zoo.Vocabulary or zoo.Subwords, not {type(vocabulary).__name__}")
    if size not in (None, len(vocabulary)):
        raise ValueError(f"{name} is {size}, but the vocabulary has {len(vocabulary)} ids: pass len(vocabulary)")
    return len(vocabulary)


def is_count(value: object) -> bool:
    """Whether ``value`` is a whole number of at least 1."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def _unmet(default: object, value: object) -> str | None:
    """What an option with this default must be, if ``value`` is not that."""
    if isinstance(default, bool):
        return None if isinstance(value, bool | np.bool_) else "True or False"
    if isinstance(default, int):
        return None if is_count(value) else "a whole number of at least 1"
    if isinstance(default, float):
        return None if isinstance(value, Real) and 0 <= float(value) < np.inf else "a number of at least 0"
    if isinstance(default, tuple):
        return None if isinstance(value, tuple) and value and all(map(is_count, value)) else "a tuple of sizes"
    return None
