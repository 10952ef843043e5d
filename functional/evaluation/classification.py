"""Figures for predicted classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from functional.display.summaries import format_table
from functional.evaluation.metrics import Counts, area, roc_curve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SHOWN = 30  # classes; beyond that a table or a matrix is not readable
_MOST_SCORED = 1000  # classes; beyond that every row's scores would not fit in memory


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """Actual and predicted classes, ``[rows]``, and the scores ``[rows, classes]`` behind the predictions.

    Precision, recall and F1 are means over the classes that occur among the actual or the predicted ones.
    """

    actual: NDArray[np.intp]
    predicted: NDArray[np.intp]
    classes: int
    scores: np.ndarray | None = None

    @classmethod
    def of(cls, labels: np.ndarray, scores: np.ndarray) -> "Classification":
        """From one-hot ``labels`` and ``scores``, both ``[rows, classes]``. One column stands for two classes."""
        if scores.shape[1] == 1:
            labels, scores = np.hstack([1 - labels, labels]), np.hstack([1 - scores, scores])
        classes = scores.shape[1]
        return cls(labels.argmax(1), scores.argmax(1), classes, scores if classes <= _MOST_SCORED else None)

    @classmethod
    def join(cls, parts: Sequence["Classification"]) -> "Classification":
        """The rows of all ``parts``."""
        scores = [part.scores for part in parts if part.scores is not None]
        actual, predicted = np.concatenate([p.actual for p in parts]), np.concatenate([p.predicted for p in parts])
        return cls(actual, predicted, parts[0].classes, np.concatenate(scores) if scores else None)

    @property
    def accuracy(self) -> float:
        """The share of rows whose class is predicted."""
        return float(np.mean(self.actual == self.predicted))

    @property
    def confusion_matrix(self) -> NDArray[np.intp]:
        """Counts ``[actual, predicted]``."""
        cells = np.bincount(self.actual * self.classes + self.predicted, minlength=self.classes**2)
        return cells.reshape(self.classes, self.classes)

    @property
    def per_class(self) -> dict[str, np.ndarray]:
        """``precision``, ``recall``, ``f1`` and ``support``, each ``[classes]``. A ratio 0/0 counts as 0."""
        counts = Counts.of_classes(self.actual, self.predicted, self.classes)
        ratios = {"precision": counts.precision(0), "recall": counts.recall(0), "f1": counts.f_score(0)}
        return ratios | {"support": counts.actual.astype(int)}

    @property
    def precision(self) -> float:
        """Of the rows predicted as a class, the share that are of it."""
        return self._mean("precision")

    @property
    def recall(self) -> float:
        """Of the rows of a class, the share predicted as it."""
        return self._mean("recall")

    @property
    def f1(self) -> float:
        """The harmonic mean of a class's precision and recall."""
        return self._mean("f1")

    @property
    def roc_auc(self) -> float:
        """The area under the ROC curve of each class that occurs against the rest, averaged."""
        return float(np.mean([area(*curve) for curve in self.roc_curves().values()]))

    def roc_curves(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """The false and true positive rates of each class that occurs, against the rest."""
        if self.scores is None or len(np.unique(self.actual)) < 2:
            raise ValueError(f"ROC curves need rows of at least 2 classes, out of at most {_MOST_SCORED}")
        return {int(c): roc_curve(self.scores[:, c], self.actual == c) for c in np.unique(self.actual)}

    def figures(self) -> dict[str, float]:
        """The headline figures, by name."""
        return {name: getattr(self, name) for name in ("accuracy", "precision", "recall", "f1")}

    def plot(self) -> "Figure":
        """The confusion matrix, and beside it the ROC curves."""
        from functional.display.plotting import new_figure

        curves = self.roc_curves() if self.classes <= _MOST_SHOWN and len(np.unique(self.actual)) > 1 else {}
        figure, axes = new_figure(2 if curves else 1, (4.6, 4.2))
        matrix = self.confusion_matrix
        axes[0].imshow(matrix, cmap="Blues")
        axes[0].set(xlabel="predicted", ylabel="actual", title=f"accuracy {self.accuracy:.4f}")
        if self.classes <= _MOST_SHOWN:
            axes[0].set(xticks=range(self.classes), yticks=range(self.classes))
            for row, column in np.argwhere(matrix):
                colour = "white" if matrix[row, column] > matrix.max() / 2 else "black"
                axes[0].text(column, row, str(matrix[row, column]), ha="center", va="center", color=colour, size=8)
        for label, (false, found) in curves.items():
            axes[1].plot(false, found, label=str(label))
        if curves:
            axes[1].set(xlabel="false positive rate", ylabel="true positive rate", title=f"ROC AUC {self.roc_auc:.4f}")
            axes[1].legend(title="class", fontsize=8, ncols=1 + len(curves) // 11)
        return figure

    def __repr__(self) -> str:
        headline = "  ".join(f"{name} {value:.4f}" for name, value in self.figures().items())
        if self.classes > _MOST_SHOWN:
            return headline
        each, matrix, ratios = self.per_class, self.confusion_matrix, ("precision", "recall", "f1")
        rows = [
            (str(c), *(f"{each[name][c]:.4f}" for name in ratios), *map(str, matrix[c])) for c in range(self.classes)
        ]
        return f"{headline}\n\n{format_table(('class', *ratios, *(f'as {c}' for c in range(self.classes))), rows)}"

    def _mean(self, name: str) -> float:
        return float(self.per_class[name][np.union1d(self.actual, self.predicted)].mean())
