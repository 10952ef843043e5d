"""DL4J's `Evaluation`, whose averages differ from those of `functional.evaluate`."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from compat.common.limits import enforce
from compat.dl4j.data.evaluations import BaseEvaluation, BaseMetric, json_vector, require_whole_rows
from functional.evaluation.metrics import Counts, ratio

_MOST_SHOWN = 20  # classes


class EvaluationAveraging(StrEnum):
    """``Macro`` averages the classes' figures; ``Micro`` adds up their counts first."""

    Macro = "Macro"
    Micro = "Micro"


class ConfusionMatrix(NamedTuple):
    """``matrix`` holds the counts ``[actual, predicted]``."""

    matrix: NDArray[np.int64]

    def getCount(self, actual: int, predicted: int) -> int:
        """The rows of one class that were taken for another, or for itself."""
        return int(self.matrix[actual, predicted])

    def getActualTotal(self, actual: int) -> int:
        """The rows of a class."""
        return int(self.matrix[actual].sum())

    def getPredictedTotal(self, predicted: int) -> int:
        """The rows that were taken for a class."""
        return int(self.matrix[:, predicted].sum())

    def getClasses(self) -> list[int]:
        """The indices of the classes."""
        return list(range(len(self.matrix)))


def _by_class(count: Callable[[Counts], np.ndarray]) -> Callable[["Evaluation"], dict[int, int]]:
    return lambda self: dict(enumerate(map(int, count(self._counts()))))


class Evaluation(BaseEvaluation):
    """Figures for predicted classes. One column of labels stands for two classes.

    Takes ``()``, ``(numClasses[, binaryPositiveClass])``, ``(labels[, topN or costArray])``, ``(costArray)`` or
    ``(binaryDecisionThreshold[, binaryPositiveClass])``.

    A figure's argument is a class or an `EvaluationAveraging`. With none it is that of the positive class where there
    are two, and otherwise the mean over the classes for which it is not 0/0.
    """

    class Metric(BaseMetric):
        """For `scoreForMetric`."""

        ACCURACY = "ACCURACY"
        F1 = "F1"
        PRECISION = "PRECISION"
        RECALL = "RECALL"
        GMEASURE = "GMEASURE"
        MCC = "MCC"

    def __init__(self, *arguments: Any) -> None:
        self._labels: list[str] = []
        self._positive: int | None = 1
        self._top_n = 1
        self._threshold: float | None = None
        self._costs: np.ndarray | None = None
        match arguments:
            case () | (None,):
                pass
            case (int() | np.integer() as count, *positive) if len(positive) < 2:
                self._labels, self._positive = [str(index) for index in range(max(count, 2))], [*positive, 1][0]
            case (float(threshold), *positive) if len(positive) < 2:
                self._threshold, self._positive = threshold, [*positive, 1][0]
            case (np.ndarray() as costs,) if costs.dtype.kind in "fiu":
                self._costs = costs.ravel()
            case (names,) | (names, _) if not isinstance(names, str):
                names = [names[index] for index in range(len(names))] if names is not None else []
                self._labels, option = list(map(str, names)), [*arguments, 1][1]
                self._top_n, self._costs = (option, None) if isinstance(option, int) else (1, np.ravel(option))
            case _:
                raise TypeError(f"Evaluation has no constructor for {arguments!r}")
        if self._positive not in (0, 1, None) or (self._costs is not None and self._costs.min() < 0):
            raise ValueError("binaryPositiveClass must be 0, 1 or None, and no cost may be negative")
        self.reset()

    def reset(self) -> None:
        """Forget what has been counted."""
        self._matrix = np.zeros((len(self._labels),) * 2, np.int64)
        self._in_top_n = self._ranked = 0

    def eval(self, labels: Any, predictions: Any, mask: Any = None) -> None:
        """Count one-hot ``labels`` and ``predictions`` ``[batch, classes, ...]``, or ``(predicted, actual)`` ids."""
        if np.ndim(labels) or np.ndim(predictions):
            super().eval(labels, predictions, mask)
        elif 0 <= min(labels, predictions) <= max(labels, predictions) < len(self._matrix):
            self._matrix[predictions, labels] += 1
        else:
            raise ValueError(f"this Evaluation has {len(self._matrix)} classes, so not {labels} and {predictions}")

    def merge(self, other: "Evaluation") -> None:
        """Add the counts of ``other``."""
        if other.getNumRowCounter():
            self._labels = self._labels or other._labels
            self._require_classes(len(other._matrix))
            self._matrix += other._matrix
            self._in_top_n, self._ranked = self._in_top_n + other._in_top_n, self._ranked + other._ranked

    def accuracy(self) -> float:
        """The share of rows whose class is predicted."""
        return float(self._counts().hits.sum() / self.getNumRowCounter())

    def topNAccuracy(self) -> float:
        """The share of rows whose class is among the ``topN`` most probable."""
        return self.accuracy() if self._top_n <= 1 else self._in_top_n / max(self._ranked, 1)

    def precision(self, which: int | str | None = None, edgeCase: float = 0.0) -> float:
        """Of the rows predicted as a class, the share that are of it. ``edgeCase`` stands for 0/0."""
        return self._figure(Counts.precision, which, edgeCase)

    def recall(self, which: int | str | None = None, edgeCase: float = 0.0) -> float:
        """Of the rows of a class, the share predicted as it."""
        return self._figure(Counts.recall, which, edgeCase)

    def f1(self, which: int | str | None = None) -> float:
        """The harmonic mean of precision and recall."""
        return self.fBeta(1.0, which)

    def fBeta(self, beta: float, which: int | str | None = None, defaultValue: float = 0.0) -> float:
        """The F score that weighs recall ``beta`` times as much. Of two classes, any average is that of class 1."""
        if len(self._matrix) == 2 and (isinstance(which, str) or (which is None and self._positive is None)):
            which = 1
        return self._figure(
            lambda c: np.where(c.actual * c.predicted, c.f_score(beta=beta), np.nan), which, defaultValue
        )

    def falsePositiveRate(self, which: int | str | None = None, edgeCase: float = 0.0) -> float:
        """Of the rows of other classes, the share predicted as a class. Its average leaves no class out."""
        return self._figure(Counts.false_positive_rate, which, edgeCase, np.nan_to_num)

    def falseNegativeRate(self, which: int | str | None = None, edgeCase: float = 0.0) -> float:
        """Of the rows of a class, the share predicted as another. Its average leaves no class out."""
        return self._figure(lambda counts: 1 - counts.recall(), which, edgeCase, np.nan_to_num)

    def falseAlarmRate(self) -> float:
        """The mean of the false positive and false negative rates."""
        return (self.falsePositiveRate() + self.falseNegativeRate()) / 2

    def gMeasure(self, which: int | str = EvaluationAveraging.Macro) -> float:
        """The geometric mean of precision and recall."""
        return self._figure(lambda counts: np.sqrt(counts.precision(0) * counts.recall(0)), which, 0.0)

    def matthewsCorrelation(self, which: int | str = EvaluationAveraging.Macro) -> float:
        """The correlation of being of a class with being predicted as it."""
        return self._figure(Counts.matthews, which, np.nan, np.asarray)

    def scoreForMetric(self, metric: str) -> float:
        """The figure for a `Metric`."""
        figures = (self.accuracy, self.f1, self.precision, self.recall, self.gMeasure, self.matthewsCorrelation)
        return figures[list(self.Metric).index(self.Metric(metric))]()

    getValue = scoreForMetric

    truePositives = _by_class(lambda counts: counts.hits)
    falsePositives = _by_class(lambda counts: counts.predicted - counts.hits)
    falseNegatives = _by_class(lambda counts: counts.actual - counts.hits)
    trueNegatives = _by_class(lambda counts: counts.rows - counts.actual - counts.predicted + counts.hits)

    def classCount(self, index: int) -> int:
        """The rows of a class."""
        return int(self._matrix[index].sum())

    def getNumRowCounter(self) -> int:
        """The rows counted."""
        return int(self._matrix.sum())

    def getConfusionMatrix(self) -> ConfusionMatrix:
        """The counts by actual and predicted class."""
        return ConfusionMatrix(self._matrix.copy())

    def getLabelsList(self) -> list[str]:
        """The names of the classes."""
        return list(self._labels)

    def setLabelsList(self, labels: Sequence[str]) -> None:
        """Name the classes."""
        if labels:
            self._require_classes(len(labels))
            self._labels = list(labels)

    def getClassLabel(self, index: int) -> str:
        """The name of one class."""
        return self._labels[index]

    def confusionMatrix(self) -> str:
        """The confusion matrix as text, with a row for each actual class."""
        width = len(str(max(self._matrix.max(initial=0), len(self._matrix)))) + 1
        heading = "".join(f"{index:{width}}" for index in range(len(self._matrix)))
        rows = [
            "".join(f"{count:{width}}" for count in row) + f" | {index} = {self._labels[index]}"
            for index, row in enumerate(self._matrix)
        ]
        return "\n".join([heading, "-" * (len(heading) + 1), *rows, "Rows are actual classes, columns predicted ones"])

    confusionToString = confusionMatrix

    def stats(self, suppressWarnings: bool = False, includeConfusion: bool | None = None) -> str:
        """The figures under DL4J's headings, and the confusion matrix if there are at most 20 classes."""
        if not self.getNumRowCounter():
            return "Evaluation: no data"
        classes, counts = len(self._matrix), self._counts()
        figures = {"Accuracy": self.accuracy()}
        figures |= {f"Top {self._top_n} Accuracy": self.topNAccuracy()} if self._top_n > 1 else {}
        figures |= {"Precision": self.precision(), "Recall": self.recall(), "F1 Score": self.f1()}
        lines = [" Evaluation Metrics ".center(66, "="), f" {'# of classes:':17}{classes}"]
        lines += [f" {name + ':':17}{value:.4f}" for name, value in figures.items()]
        if classes == 2 and self._positive is not None:
            lines.append(f"Precision, recall and F1 are those of the class {self._labels[self._positive]!r}")
        else:
            lines.append("Precision, recall and F1 are macro-averaged")
            for name, values in (("precision", counts.precision()), ("recall", counts.recall())):
                if not suppressWarnings and (left_out := np.flatnonzero(np.isnan(values)).tolist()):
                    lines.append(f"Left out of the average {name} and F1, where it is 0/0: classes {left_out}")
        if classes <= _MOST_SHOWN if includeConfusion is None else includeConfusion:
            lines += ["", " Confusion Matrix ".center(66, "="), self.confusionMatrix()]
        return "\n".join([*lines, "=" * 66])

    def _count(self, labels: np.ndarray, predictions: np.ndarray, counted: NDArray[np.bool_]) -> None:
        require_whole_rows(counted, self)
        columns = labels.shape[1]
        if self._threshold is not None and columns > 2:
            raise ValueError(f"a decision threshold is for two classes, but there are {columns}")
        self._require_classes(max(columns, 2))
        actual = (labels[:, 0] > 0.5).astype(int) if columns == 1 else labels.argmax(1)
        if columns == 1 or self._threshold is not None:
            predicted = (predictions[:, -1] > (0.5 if self._threshold is None else self._threshold)).astype(int)
        else:
            predicted = (predictions if self._costs is None else predictions * self._costs).argmax(1)
        np.add.at(self._matrix, (actual, predicted), 1)
        if columns > 1 and self._top_n > 1:
            ahead = (predictions > np.take_along_axis(predictions, actual[:, None], 1)).sum(1)
            self._in_top_n, self._ranked = self._in_top_n + int((ahead < self._top_n).sum()), self._ranked + len(ahead)

    def _require_classes(self, classes: int) -> None:
        if not self._matrix.size:
            self._labels = self._labels or [str(index) for index in range(classes)]
            self.reset()
        if len(self._matrix) != classes:
            raise ValueError(f"this Evaluation has {len(self._matrix)} classes, but was given {classes}")

    def _counts(self) -> Counts:
        if not self.getNumRowCounter():
            raise ValueError("nothing has been evaluated yet")
        matrix = self._matrix.astype(float)
        return Counts(matrix.diagonal(), matrix.sum(0), matrix.sum(1), matrix.sum())

    def _figure(
        self,
        formula: Callable[[Counts], Any],
        which: int | str | None,
        undefined: float,
        averaged: Callable[[Any], Any] = lambda values: values[~np.isnan(values)],
    ) -> float:
        """``averaged`` picks, from the classes' values, those that enter a macro average."""
        counts = self._counts()
        if which is None:
            which = self._positive if self._positive is not None and len(self._matrix) == 2 else "Macro"
        if not isinstance(which, str):
            value = formula(counts)[which]
        elif EvaluationAveraging(which) == EvaluationAveraging.Micro:
            value = formula(counts.pooled())
        else:
            values = averaged(formula(counts))
            return float(ratio(values.sum(), len(values)))
        return undefined if np.isnan(value) else float(value)

    @classmethod
    def _from_fields(cls, fields: Mapping[str, Any]) -> Self:
        confusion = fields["confusion"] or {"classes": [], "matrix": {}}
        names = fields.get("labelsList") or confusion["classes"]
        enforce("elements", len(names) ** 2, "the size of the confusion matrix")
        evaluation = cls(names, int(fields.get("topN", 1)))
        for actual, (predicted, counts) in confusion["matrix"].items():
            np.add.at(evaluation._matrix[int(actual)], np.array(predicted, int), np.array(counts, int))
        evaluation._positive = fields.get("binaryPositiveClass", 1)
        evaluation._threshold = fields.get("binaryDecisionThreshold")
        evaluation._costs = json_vector(fields["costArray"]) if fields.get("costArray") else None
        evaluation._in_top_n, evaluation._ranked = (int(fields.get(f"topN{n}Count", 0)) for n in ("Correct", "Total"))
        return evaluation
