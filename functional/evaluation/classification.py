"""Figures for predicted classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from functional.display.tables import format_table
from functional.evaluation.metrics import Counts, area, ratio, roc_curve, spans

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SHOWN = 30  # classes; beyond that a table or a matrix is not readable
_MOST_SCORED = 1000  # classes; beyond that every row's scores would not fit in memory
_SPAN_FIGURES = ("span_precision", "span_recall", "span_f1")


@dataclass(frozen=True, eq=False, repr=False)
class Classification:
    """Actual and predicted classes, ``[rows]``, and the scores ``[rows, classes]`` behind the predictions.

    Precision, recall and F1 are means over the classes that occur among the actual or the predicted ones.
    ``names`` are those of the classes. For sequences, ``starts`` is true for the first row of each.
    """

    actual: NDArray[np.intp]
    predicted: NDArray[np.intp]
    classes: int
    scores: np.ndarray | None = None
    names: tuple[str, ...] = ()
    starts: NDArray[np.bool_] | None = None

    FIGURES: ClassVar = ("accuracy", "precision", "recall", "f1", "roc_auc", "matthews", *_SPAN_FIGURES)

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
        columns = {name: [getattr(p, name) for p in parts] for name in ("actual", "predicted", "scores", "starts")}
        joined: dict[str, Any] = {name: np.concatenate(c) for name, c in columns.items() if c[0] is not None}
        return replace(parts[0], **joined)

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
        return self._counts().table()

    @property
    def precision(self) -> float:
        """Of the rows predicted as a class, the share that are of it."""
        return self._counts().means()["precision"]

    @property
    def recall(self) -> float:
        """Of the rows of a class, the share predicted as it."""
        return self._counts().means()["recall"]

    @property
    def f1(self) -> float:
        """The harmonic mean of a class's precision and recall."""
        return self._counts().means()["f1"]

    @property
    def matthews(self) -> float:
        """Matthews' correlation of the actual with the predicted class."""
        hits, predicted, actual, rows = self._counts()
        spread = np.sqrt((rows**2 - predicted @ predicted) * (rows**2 - actual @ actual))
        return float(ratio(rows * hits.sum() - predicted @ actual, spread, 0))

    @property
    def span_precision(self) -> float:
        """Of the predicted spans, such as ``B-PER I-PER``, the share that are right in kind and extent."""
        return float(self._spans.precision(0))

    @property
    def span_recall(self) -> float:
        """Of the actual spans, the share that are predicted exactly."""
        return float(self._spans.recall(0))

    @property
    def span_f1(self) -> float:
        """The harmonic mean of the two, as CoNLL counts it."""
        return float(self._spans.f_score(0))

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
        of_spans = _SPAN_FIGURES if self.starts is not None and span_tags(self.names) else ()
        return {"accuracy": self.accuracy} | self._counts().means() | {name: getattr(self, name) for name in of_spans}

    def plot(self) -> "Figure":
        """The confusion matrix, and beside it the ROC curves."""
        from functional.display.plotting import new_figure

        curves = self.roc_curves() if self.classes <= MOST_SHOWN and len(np.unique(self.actual)) > 1 else {}
        figure, axes = new_figure(2 if curves else 1, (4.6, 4.2))
        matrix, names = self.confusion_matrix, [name.replace("$", r"\$") for name in self._labels()]
        axes[0].imshow(matrix, cmap="Blues")
        axes[0].set(xlabel="predicted", ylabel="actual", title=f"accuracy {self.accuracy:.4f}")
        if self.classes <= MOST_SHOWN:
            slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if self.names else {}
            axes[0].set_xticks(range(self.classes), names, **slanted)
            axes[0].set_yticks(range(self.classes), names)
            for row, column in np.argwhere(matrix):
                colour = "white" if matrix[row, column] > matrix.max() / 2 else "black"
                axes[0].text(column, row, str(matrix[row, column]), ha="center", va="center", color=colour, size=8)
        for label, (false, found) in curves.items():
            axes[1].plot(false, found, label=names[label])
        if curves:
            axes[1].set(xlabel="false positive rate", ylabel="true positive rate", title=f"ROC AUC {self.roc_auc:.4f}")
            axes[1].legend(title="class", fontsize=8, ncols=1 + len(curves) // 11)
        return figure

    def __repr__(self) -> str:
        headline = "  ".join(f"{name} {value:.4f}" for name, value in self.figures().items())
        if self.classes > MOST_SHOWN:
            return headline
        each, matrix, ratios = self.per_class, self.confusion_matrix, ("precision", "recall", "f1")
        names = self._labels()
        rows = [(names[c], *(f"{each[n][c]:.4f}" for n in ratios), *map(str, matrix[c])) for c in range(self.classes)]
        return f"{headline}\n\n{format_table(('class', *ratios, *(f'as {name}' for name in names)), rows)}"

    def _labels(self) -> Sequence[str]:
        return self.names if len(self.names) == self.classes else [str(c) for c in range(self.classes)]

    def _counts(self) -> Counts:
        return Counts.of_classes(self.actual, self.predicted, self.classes)

    @cached_property
    def _spans(self) -> Counts:
        tags = span_tags(self.names, needed=True)
        if self.starts is None:
            raise ValueError("spans need an output with a class for each step of a sequence")
        actual, predicted = (
            {span for span in spans([tags[c] for c in ids.tolist()], self.starts.tolist()) if span[2] is not None}
            for ids in (self.actual, self.predicted)
        )
        return Counts(*np.array([len(actual & predicted), len(predicted), len(actual)], float))


def span_tags(names: Sequence[str], *, needed: bool = False) -> list[tuple[str | None, str]]:
    """The kind and the tag of each class, if their names are those of spans: IOB, IOBES or BILOU. Otherwise none.

    >>> span_tags(["O", "B-PER", "L-PER"])
    [(None, 'I'), ('PER', 'B'), ('PER', 'E')]
    """
    found = [re.fullmatch(r"([BIESLU])(?:[-_](.+))?", name) for name in names]
    outside = [name for name, match in zip(names, found, strict=True) if not match]
    if any(found) and all(name == "O" or re.fullmatch(r"[<\[].*[>\]]", name) for name in outside):  # such as <pad>
        return [
            (match[2] or "", {"L": "E", "U": "S"}.get(match[1], match[1])) if match else (None, "I") for match in found
        ]
    if needed:
        raise ValueError(f"spans need classes named like O, B-PER and I-PER, not {list(names)}: see Model.with_classes")
    return []
