"""The encoder of Vaswani and others (2017), from scratch or from a pretrained BERT or DistilBERT."""

from collections.abc import Mapping
from dataclasses import dataclass

from jax import Array

from functional import Graph, Input, Layer, Model, Node, chain
from functional.core.static import require_choice
from functional.initializers import Normal
from functional.layers import (
    Dense,
    Dropout,
    FirstStep,
    GlobalPool,
    LayerNorm,
    LearnedPositions,
    SinusoidalPositions,
    TransformerBlock,
)
from functional.optimizers import Adam, Clipped
from functional.schedules import InverseSqrt
from zoo.models.base import ReadsWords
from zoo.models.heads import SequencePredictor
from zoo.pretrained.bert import Bert
from zoo.pretrained.files import Location
from zoo.text.subwords import Subwords

_POOLS = {"mean": GlobalPool("mean"), "max": GlobalPool("max"), "first": FirstStep()}


@dataclass(frozen=True, kw_only=True)
class Transformer(SequencePredictor, ReadsWords):
    """Blocks of self-attention over the tokens, whose last states are pooled: ``[batch, time] -> [batch, labels]``.

    Attributes:
        pretrained: A folder, or a name on the Hugging Face Hub. It brings its own sizes and tokeniser.
        hidden_size: The size between each block's two dense layers.
        positions: ``"learned"``, or ``"sinusoidal"`` for texts of any length.
        max_length: How many positions are learnt; for a pretrained model, where its tokeniser cuts a text.
        pooling: ``"mean"``, ``"max"``, or the ``"first"`` token's state.
    """

    pretrained: Location | None = None
    embedding_size: int = 128
    hidden_size: int = 256
    layers: int = 2
    heads: int = 4
    dropout: float = 0.1
    positions: str = "learned"
    max_length: int = 512
    pooling: str = "mean"

    optimizer = Clipped(Adam(InverseSqrt(1e-3, 50)), 1.0)
    fixed_if_pretrained = (
        *("vocabulary", "vocab_size", "embeddings", "vector_size"),
        *("embedding_size", "hidden_size", "layers", "heads", "positions"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self, "positions", ("learned", "sinusoidal"))
        require_choice(self, "pooling", tuple(_POOLS))
        if self.tagger and self.pooling != Transformer.pooling:
            raise ValueError("a tagger labels every token, so it has no pooling")
        if self.positions == "sinusoidal" and self.max_length != Transformer.max_length:
            raise ValueError("sinusoidal positions have no max_length")

    def graph(self, num_labels: int) -> Graph:
        block = TransformerBlock(self.heads, self.hidden_size, dropout=self.dropout, attention_dropout=self.dropout)
        norm, learned = {"embedding_norm": LayerNorm()}, {"positions": LearnedPositions(self.max_length)}
        # The waves would drown embeddings that are not yet normalised.
        first = learned | norm if self.positions == "learned" else norm | {"positions": SinusoidalPositions()}
        return self._stack(*self.words(), first, (block,) * self.layers, num_labels)

    def build(self, num_labels: int, seed: int | Array) -> Model:
        if self.pretrained is None:
            return super().build(num_labels, seed)
        bert = Bert(self.pretrained)
        (tokenizer, padding), block = bert.tokenizer(self.max_length), bert.block(self.dropout)
        source = Input("tokens", (None,), ids=True, padding_id=padding)
        embedding = Node("embedding", bert.embedding, ("tokens",), frozen=self.freeze_embeddings)
        first = {"positions": bert.positions, "embedding_norm": LayerNorm(block.eps)}
        graph = self._stack(source, embedding, first, (block,) * bert.depth, num_labels)
        peak = min(1e-4 * 384 / bert.embedding.features, 1e-3)  # a wider model needs smaller steps
        model = bert.model(graph, seed, Clipped(Adam(InverseSqrt(peak, 50)), 1.0), bert.params(), {})
        return model.attach(Subwords(tokenizer.to_str(), padding=padding))

    def _stack(
        self, source: Input, embedding: Node, first: Mapping[str, Layer], blocks: tuple[Layer, ...], num_labels: int
    ) -> Graph:
        layers = {**first, "embedding_dropout": Dropout(self.dropout)}
        layers |= {f"block{depth}": block for depth, block in enumerate(blocks, 1)}
        nodes, dense = (embedding, *chain("embedding", layers)), Dense(num_labels, weight_init=Normal(0.02))
        return self.headed(source, nodes, _POOLS[self.pooling], self.dropout, dense)
