"""The convolutional sentence classifier of Kim (2014)."""

from dataclasses import dataclass

from functional import Graph, Node
from functional.activations import ReLU
from functional.layers import Conv, Dense, Dropout, GlobalPool, Merge
from functional.optimizers import Adam, Optimizer
from functional.regularizers import MaxNorm
from zoo.models.base import ReadsWords
from zoo.models.heads import Predictor


@dataclass(frozen=True, kw_only=True)
class TextCNN(Predictor, ReadsWords):
    """Filters of several widths over the words, and the largest response of each: ``[batch, time] -> [batch, labels]``.

    Attributes:
        filters: How many there are of each width.
        max_norm: The limit on the length of each class's weights; 0 for none.
    """

    widths: tuple[int, ...] = (3, 4, 5)
    filters: int = 100
    dropout: float = 0.5
    max_norm: float = 3.0

    @property
    def optimizer(self) -> Optimizer:  # type: ignore[override]
        """A large ``eps`` keeps Adam from magnifying the small gradients of rare words, which learns them by heart.

        It presumes a scale of the loss, so it is only for the case that it was validated on.
        """
        is_usual = self.task == "classification" and self.vector_size is None and self.embeddings is None
        return Adam(2e-3, eps=1e-3) if is_usual else Adam()

    def graph(self, num_labels: int) -> Graph:
        source, embedding = self.words()
        nodes = [embedding]
        for width in self.widths:
            # Every window that holds a word counts, so a sentence may be shorter than the filter.
            conv = Conv(self.filters, (width,), ReLU(), padding=((width - 1, width - 1),))
            nodes += [Node(f"conv{width}", conv, ("embedding",)), Node(f"max{width}", GlobalPool(), (f"conv{width}",))]
        limits = (MaxNorm(self.max_norm),) if self.max_norm else ()
        nodes += [
            Node("features", Merge(), tuple(f"max{width}" for width in self.widths)),
            Node("dropout", Dropout(self.dropout), ("features",)),
            Node("output", Dense(num_labels), ("dropout",), constraints=limits),
        ]
        return Graph((source,), tuple(nodes), (self.output(),))
