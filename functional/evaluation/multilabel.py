"""Figures for rows that may each have several labels, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from functional.display.tables import format_table
from functional.evaluation.classification import MOST_SHOWN, Classification
from functional.evaluation.metrics import Counts

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Multilabel:
    """Which labels are ``given`` and the ``chances`` of them, both ``[rows, labels]``. A chance above 0.5 says yes.

    It has every figure of a `Classification`, with each label of each row counted as one decision between no and yes.
    ``macro_f1`` and ``micro_f1`` are those of the yeses alone. ``counted`` is false for what a mask leaves out.
    """

    given: NDArray[np.bool_]
    chances: np.ndarray
    counted: NDArray[np.bool_]
    names: tuple[str, ...] = ()

    FIGURES: ClassVar = ("accuracy", "precision", "recall", "f1", "macro_f1", "micro_f1", "subset_accuracy", "roc_auc")

    @classmethod
    def join(cls, parts: Sequence["Multilabel"]) -> "Multilabel":
        """The rows of all ``parts``."""
        given, chances, counted = map(
            np.concatenate, zip(*((p.given, p.chances, p.counted) for p in parts), strict=True)
        )
        return cls(given, chances, counted, parts[0].names)

    @property
    def chosen(self) -> NDArray[np.bool_]:
        """``[rows, labels]``."""
        return self.chances > 0.5

    @cached_property
    def decisions(self) -> Classification:
        """Each label of each row, as a choice between no and yes."""
        return Classification.of(self.given[self.counted][:, None], self.chances[self.counted][:, None])

    @property
    def per_label(self) -> dict[str, np.ndarray]:
        """``precision``, ``recall``, ``f1`` and ``support``, each ``[labels]``. A ratio 0/0 counts as 0."""
        return self._counts.table()

    @property
    def subset_accuracy(self) -> float:
        """The share of rows whose labels are all right."""
        return float(((self.given == self.chosen) | ~self.counted).all(1).mean())

    def figures(self) -> dict[str, float]:
        """The headline figures, by name."""
        by_label = {"macro_f1": self._counts.means()["f1"], "micro_f1": float(self._counts.pooled().f_score(0))}
        return self.decisions.figures() | by_label | {"subset_accuracy": self.subset_accuracy}

    def plot(self) -> "Figure":
        """The confusion matrix and the ROC curve of all the decisions."""
        return self.decisions.plot()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "decisions":
            raise AttributeError(name)
        return self.figures()[name] if name in ("macro_f1", "micro_f1") else getattr(self.decisions, name)

    def __repr__(self) -> str:
        headline = "  ".join(f"{name} {value:.4f}" for name, value in self.figures().items())
        each, names = self.per_label, self.names or range(self.given.shape[1])
        rows = [
            (str(name), *(f"{v:.4f}" for v in row[:3]), str(row[3]))
            for name, *row in zip(names, *each.values(), strict=True)
        ]
        return headline if len(rows) > MOST_SHOWN else f"{headline}\n\n{format_table(('label', *each), rows)}"

    @cached_property
    def _counts(self) -> Counts:
        return Counts.of_answers(self.given & self.counted, self.chosen & self.counted, np.ones(len(self.given)))
