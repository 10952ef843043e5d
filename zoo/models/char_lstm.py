"""A language model over characters."""

from dataclasses import dataclass

from jax import Array

from functional import Decoding, Graph, Layer, Model, chain
from functional.layers import LSTM, Dense, Dropout, Embedding
from functional.optimizers import Adam, Clipped
from zoo.models.base import Architecture, agreed, tokens
from zoo.models.heads import NEXT_ID
from zoo.text.ids import PADDING, RESERVED
from zoo.text.vocabulary import Vocabulary


@dataclass(frozen=True, kw_only=True)
class CharLSTM(Architecture):
    """Predicts each next id: ``[batch, time] -> [batch, time, labels]``, where the labels are the ids themselves.

    Train it on `zoo.next_token`, and sample from it with `functional.generate` and a prompt.
    """

    vocabulary: Vocabulary | None = None
    embedding_size: int = 64
    hidden_size: int = 200
    layers: int = 2
    dropout: float = 0.1

    optimizer = Clipped(Adam(3e-3), 1.0)

    def graph(self, num_labels: int) -> Graph:
        layers: dict[str, Layer] = {"embedding": Embedding(num_labels, self.embedding_size)}
        for depth in range(1, self.layers + 1):
            layers |= {f"lstm{depth}": LSTM(self.hidden_size), f"dropout{depth}": Dropout(self.dropout)}
        layers["output"] = Dense(num_labels)
        return Graph((tokens("tokens"),), chain("tokens", layers), (NEXT_ID,))

    def build(self, num_labels: int, seed: int | Array) -> Model:
        model = super().build(num_labels, seed)
        if self.vocabulary is None:
            return model.attach(Decoding(never=(PADDING,)))
        agreed(self.vocabulary, "num_labels", num_labels)
        return model.attach(self.vocabulary).attach(Decoding(never=tuple(range(len(RESERVED)))))
