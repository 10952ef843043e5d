"""How a model ends: its task, and for sequences whether it labels the whole or each token."""

from dataclasses import dataclass, replace

from functional import Graph, Input, Layer, Node, Output, chain
from functional.activations import Activation, Identity, Sigmoid, Softmax
from functional.core.static import require_choice
from functional.layers import CRF, Dense, Dropout
from functional.losses import BinaryCrossEntropy, CrossEntropy, Loss, SquaredError
from zoo.models.base import Architecture

NEXT_ID = Output("output", Softmax(), CrossEntropy(), reduction="positions")
_TASKS: dict[str, tuple[Activation, Loss]] = {
    "classification": (Softmax(), CrossEntropy()),
    "multilabel": (Sigmoid(), BinaryCrossEntropy()),
    "regression": (Identity(), SquaredError()),
}


@dataclass(frozen=True, kw_only=True)
class Predictor(Architecture):
    """A model that gives each example one class, any number of classes (``"multilabel"``), or numbers."""

    task: str = "classification"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice(self, "task", tuple(_TASKS))

    @property
    def fewest_labels(self) -> int:
        return 2 if self.task == "classification" else 1

    def output(self) -> Output:
        """The task's activation and loss, on the node ``"output"``."""
        return Output("output", *_TASKS[self.task])


@dataclass(frozen=True, kw_only=True)
class SequencePredictor(Predictor):
    """A `Predictor` that has a state for each token.

    Attributes:
        tagger: Whether to label each token instead: ``[batch, time] -> [batch, time, labels]``.
        crf: Whether a tagger's labels are chosen together, by a conditional random field.
    """

    tagger: bool = False
    crf: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.crf and not (self.tagger and self.task == "classification"):
            raise ValueError("crf=True chooses one class for each token: it needs tagger=True, and no other task")

    def headed(self, source: Input, nodes: tuple[Node, ...], pool: Layer, dropout: float, dense: Dense) -> Graph:
        """``nodes``, and then ``dense`` on each of their steps or on what ``pool`` makes of them."""
        layers = {} if self.tagger else {"features": pool}
        layers |= {"dropout": Dropout(dropout), "scores" if self.crf else "output": dense}
        nodes += chain(nodes[-1].name, layers)
        if self.crf:
            last, output = CRF.head("output", "scores")
            return Graph((source,), nodes + last, (output,))
        return Graph((source,), nodes, (replace(self.output(), reduction="positions" if self.tagger else "examples"),))
