"""An LSTM encoder and decoder, with the attention of Luong, Pham and Manning (2015) as an option."""

from dataclasses import dataclass

from jax import Array

from functional import Decoding, Graph, Input, Model, Node, Output
from functional.activations import Tanh
from functional.initializers import Normal
from functional.layers import (
    LSTM,
    Bidirectional,
    Cell,
    Dense,
    DotAttention,
    Dropout,
    Embedding,
    LastStep,
    Memory,
    Merge,
    OverTime,
    RepeatOverTime,
    Subset,
)
from functional.optimizers import Adam, Clipped
from zoo.models.base import ReadsTokens, agreed, tokens
from zoo.models.heads import NEXT_ID
from zoo.text.ids import END, PADDING, START, Numbering
from zoo.text.vocabulary import Target


@dataclass(frozen=True, kw_only=True)
class Seq2Seq(ReadsTokens):
    """Reads a source and the target so far, each ``[batch, time]``; predicts the next id, ``[batch, time, labels]``.

    Train it on pairs of strings or on `zoo.teacher_forcing`, and decode with `functional.generate`.

    Attributes:
        vocabulary: That of the source.
        target_vocabulary: By default it is learnt from the first strings, in at most ``num_labels`` ids.
        attention: Whether the decoder looks back at a bidirectional encoding, with the weights that the layer
            ``"alignment"`` gives. If not, it reads the encoder's last state at every step.
    """

    target_vocabulary: Numbering | None = None
    embedding_size: int = 64
    hidden_size: int = 256
    dropout: float = 0.1
    attention: bool = False

    optimizer = Clipped(Adam(2e-3), 1.0)

    def graph(self, num_labels: int) -> Graph:
        if num_labels <= END + 1:
            raise ValueError(f"num_labels counts the ids of padding, start and end too, so {num_labels} is too few")
        nodes = (
            Node("source_embedding", Embedding(self.ids, self.embedding_size, weight_init=Normal(0.5)), ("source",)),
            Node("target_embedding", Embedding(num_labels, self.embedding_size, weight_init=Normal(0.5)), ("target",)),
            *(self._attentive() if self.attention else self._plain()),
            Node("dropout", Dropout(self.dropout), ("decoder",)),
            Node("output", Dense(num_labels), ("dropout",)),
        )
        return Graph((tokens("source"), tokens("target")), nodes, (NEXT_ID,))

    def build(self, num_labels: int, seed: int | Array) -> Model:
        model = super().build(num_labels, seed).attach(Decoding("target", START, END, never=(PADDING, START)))
        if self.target_vocabulary is not None:
            agreed(self.target_vocabulary, "num_labels", num_labels)
        return model.attach(Target(self.target_vocabulary))

    def _plain(self) -> tuple[Node, ...]:
        return (
            Node("encoder", LSTM(self.hidden_size), ("source_embedding",)),
            Node("thought", LastStep(), ("encoder",)),
            Node("repeated", RepeatOverTime(), ("thought", "target_embedding")),
            Node("merged", Merge(), ("target_embedding", "repeated")),
            Node("decoder", LSTM(self.hidden_size), ("merged",)),
        )

    def _attentive(self) -> tuple[Node, ...]:
        n = self.hidden_size
        step = Graph(
            (Input("token"), Input("encoded"), Input("last_context", (n,)), Input("state", (2 * n,))),
            (
                Node("fed", Merge(), ("token", "last_context")),
                Node("cell", Cell(LSTM(n)), ("fed", "state")),
                Node("query", Subset(0, n), ("cell",)),
                Node("context", DotAttention(), ("query", "encoded", "encoded")),
            ),
            (Output("query"), Output("context")),
        )
        if n % 2:
            raise ValueError(f"with attention, hidden_size must be even, to be split between two directions; got {n}")
        memories = Memory("last_context", "context"), Memory("state", "cell")
        return (
            Node("encoder", Bidirectional(LSTM(n // 2)), ("source_embedding",)),
            Node("steps", OverTime(step, memories, statics=("encoded",)), ("target_embedding", "encoder")),
            Node("queries", Subset(0, n), ("steps",)),
            Node("alignment", DotAttention(), ("queries", "encoder")),
            Node("decoder", Dense(n, Tanh()), ("steps",)),
        )
