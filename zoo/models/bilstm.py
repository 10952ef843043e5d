"""A bidirectional LSTM over the words."""

from dataclasses import dataclass

from functional import Graph, Layer, chain
from functional.layers import LSTM, Bidirectional, Dense, Dropout, GlobalPool
from functional.optimizers import Adam, Clipped
from zoo.models.base import ReadsWords
from zoo.models.heads import SequencePredictor


@dataclass(frozen=True, kw_only=True)
class BiLSTM(SequencePredictor, ReadsWords):
    """A sentence classifier, ``[batch, time] -> [batch, labels]``, on the maximum of its states over time.

    Attributes:
        hidden_size: The size of each direction's state.
    """

    embedding_size: int = 128
    hidden_size: int = 128
    layers: int = 1
    dropout: float = 0.5

    optimizer = Clipped(Adam(2e-3), 5.0)

    def graph(self, num_labels: int) -> Graph:
        source, embedding = self.words()
        layers: dict[str, Layer] = {}
        for depth in range(1, self.layers + 1):
            layers |= {f"dropout{depth}": Dropout(self.dropout), f"lstm{depth}": Bidirectional(LSTM(self.hidden_size))}
        nodes = (embedding, *chain("embedding", layers))
        return self.headed(source, nodes, GlobalPool("max"), self.dropout, Dense(num_labels))
