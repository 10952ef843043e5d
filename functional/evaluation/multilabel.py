"""Figures for rows that may each have several labels, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from functional.display.summaries import format_table
from functional.evaluation.classification import MOST_SHOWN, Classification
from functional.evaluation.metrics import Counts

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Multilabel:
    """Which labels are ``actual`` and the ``scores`` for them, both ``[rows, labels]``. A score above 0.5 says yes.

    Precision, recall and F1 are means over the labels that occur. ``accuracy``, ``confusion_matrix`` and ``roc_auc``
    count each label of each row as one decision. ``counted`` is false for those that a mask leaves out.
    """

    actual: NDArray[np.bool_]
    scores: np.ndarray
    counted: NDArray[np.bool_]
    names: tuple[str, ...] = ()

    FIGURES: ClassVar = ("accuracy", "precision", "recall", "f1", "micro_f1", "subset_accuracy", "roc_auc")

    @classmethod
    def join(cls, parts: Sequence["Multilabel"]) -> "Multilabel":
        """The rows of all ``parts``."""
        actual, scores, counted = map(
            np.concatenate, zip(*((p.actual, p.scores, p.counted) for p in parts), strict=True)
        )
        return cls(actual, scores, counted, parts[0].names)

    @property
    def predicted(self) -> NDArray[np.bool_]:
        """``[rows, labels]``."""
        return self.scores > 0.5

    @cached_property
    def decisions(self) -> Classification:
        """Each label of each row, as a choice between no and yes."""
        return Classification.of(self.actual[self.counted][:, None], self.scores[self.counted][:, None])

    @property
    def per_class(self) -> dict[str, np.ndarray]:
        """``precision``, ``recall``, ``f1`` and ``support``, each ``[labels]``. A ratio 0/0 counts as 0."""
        return self._counts.table()

    @property
    def subset_accuracy(self) -> float:
        """The share of rows whose labels are all right."""
        return float(((self.actual == self.predicted) | ~self.counted).all(1).mean())

    def figures(self) -> dict[str, float]:
        """The headline figures, by name."""
        micro = float(self._counts.pooled().f_score(0))
        others = {"micro_f1": micro, "subset_accuracy": self.subset_accuracy}
        return {"accuracy": self.decisions.accuracy} | self._counts.means() | others

    def plot(self) -> "Figure":
        """The confusion matrix and the ROC curve of all the decisions."""
        return self.decisions.plot()

    def __getattr__(self, name: str) -> Any:
        if name in ("precision", "recall", "f1", "micro_f1"):
            return self.figures()[name]
        if name in ("accuracy", "confusion_matrix", "roc_auc", "roc_curves", "classes"):
            return getattr(self.decisions, name)
        raise AttributeError(f"the figures of several labels have no {name!r}")

    def __repr__(self) -> str:
        headline = "  ".join(f"{name} {value:.4f}" for name, value in self.figures().items())
        each, names = self.per_class, self.names or range(self.actual.shape[1])
        rows = [
            (str(name), *(f"{v:.4f}" for v in row[:3]), str(row[3]))
            for name, *row in zip(names, *each.values(), strict=True)
        ]
        return headline if len(rows) > MOST_SHOWN else f"{headline}\n\n{format_table(('label', *each), rows)}"

    @cached_property
    def _counts(self) -> Counts:
        return Counts.of_answers(self.actual & self.counted, self.predicted & self.counted, np.ones(len(self.actual)))
