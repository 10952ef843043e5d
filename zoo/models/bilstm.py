"""A bidirectional LSTM over the words."""

from dataclasses import dataclass

from functional import Graph, Layer, chain
from functional.layers import LSTM, Bidirectional, Dense, Dropout, GlobalPool
from functional.optimizers import Adam, Clipped
from zoo.models.base import ReadsWords, classes


@dataclass(frozen=True, kw_only=True)
class BiLSTM(ReadsWords):
    """A sentence classifier, ``[batch, time] -> [batch, labels]``, on the maximum of its states over time.

    Attributes:
        hidden_size: The size of each direction's state.
        tagger: Whether to label each token instead: ``[batch, time] -> [batch, time, labels]``.
    """

    embedding_size: int = 128
    hidden_size: int = 128
    layers: int = 1
    dropout: float = 0.5
    tagger: bool = False

    optimizer = Clipped(Adam(2e-3), 5.0)

    def graph(self, num_labels: int) -> Graph:
        source, embedding = self.words()
        layers: dict[str, Layer] = {}
        for depth in range(1, self.layers + 1):
            layers |= {f"dropout{depth}": Dropout(self.dropout), f"lstm{depth}": Bidirectional(LSTM(self.hidden_size))}
        if not self.tagger:
            layers["features"] = GlobalPool("max")
        layers |= {"dropout": Dropout(self.dropout), "output": Dense(num_labels)}
        return Graph((source,), (embedding, *chain("embedding", layers)), (classes(per_token=self.tagger),))
