"""DL4J's `ROC`, `ROCMultiClass` and `ROCBinary`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from compat.dl4j.data.evaluations import BaseEvaluation, BaseMetric, json_vector, require_whole_rows
from functional.display.tables import format_table
from functional.evaluation.metrics import Counts, area, counts_above

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Curve:
    """Three arrays ``[points]``: false and true positive rate for a ROC curve, or else recall and precision."""

    threshold: np.ndarray
    x: np.ndarray
    y: np.ndarray

    def numPoints(self) -> int:
        """The number of points."""
        return len(self.x)

    def getThreshold(self, index: int | None = None) -> Any:
        """The thresholds, or one."""
        return self.threshold if index is None else self.threshold[index]

    def getX(self, index: int | None = None) -> Any:
        """The values along the first axis, or one."""
        return self.x if index is None else self.x[index]

    def getY(self, index: int | None = None) -> Any:
        """The values along the second axis, or one."""
        return self.y if index is None else self.y[index]

    def calculateAUC(self) -> float:
        """The area under the curve, by trapezoids."""
        return area(self.x, self.y)

    getFpr = getFalsePositiveRate = getRecall = getX
    getTpr = getTruePositiveRate = getPrecision = getY
    calculateAUPRC = calculateAUC


def _corners(curve: Curve) -> Curve:
    """``curve`` without the points inside a level or an upright run."""
    level, upright = ((values[:-2] == values[1:-1]) & (values[1:-1] == values[2:]) for values in (curve.y, curve.x))
    kept = np.r_[True, ~(level | upright), True]
    return Curve(curve.threshold[kept], curve.x[kept], curve.y[kept])


def _curves(thresholds: np.ndarray, counts: Counts) -> tuple[Curve, Curve]:
    found = counts.recall()
    return Curve(thresholds, counts.false_positive_rate(), found), Curve(thresholds, found, counts.precision(1))


class ROC(BaseEvaluation):
    """Curves for two classes, given as one column or two: exact, or at ``thresholdSteps`` even steps from 0 to 1.

    Rows with equal scores enter an exact curve together, so the area does not depend on their order.
    """

    class Metric(BaseMetric):
        """For `scoreForMetric`."""

        AUROC = "AUROC"
        AUPRC = "AUPRC"

    def __init__(self, thresholdSteps: int = 0, rocRemoveRedundantPts: bool = True) -> None:
        self._steps, self._corners_only = thresholdSteps, rocRemoveRedundantPts
        self.reset()

    def reset(self) -> None:
        """Forget what has been counted."""
        self._rows: list[np.ndarray] = []  # each [rows, 2]: score and label
        self._totals = np.zeros(2, int)  # positives and negatives
        self._stored: tuple[Curve, Curve] | None = None

    def merge(self, other: "ROC") -> None:
        """Add the rows of ``other``."""
        if self._stored or other._stored:
            raise ValueError("a ROC that was read from JSON has only its curves, so it cannot take more rows")
        self._rows, self._totals = self._rows + other._rows, self._totals + other._totals

    def getCountActualPositive(self) -> int:
        """The rows of class 1."""
        return int(self._totals[0])

    def getCountActualNegative(self) -> int:
        """The rows of class 0."""
        return int(self._totals[1])

    def getRocCurve(self) -> Curve:
        """True against false positive rate."""
        return self._curves()[0]

    def getPrecisionRecallCurve(self) -> Curve:
        """Precision against recall."""
        return self._curves()[1]

    def calculateAUC(self) -> float:
        """The area under the ROC curve."""
        return self.getRocCurve().calculateAUC()

    def calculateAUCPR(self) -> float:
        """The area under the precision-recall curve."""
        return self.getPrecisionRecallCurve().calculateAUC()

    def scoreForMetric(self, metric: str) -> float:
        """The figure for a `Metric`."""
        return self.calculateAUC() if self.Metric(metric) == self.Metric.AUROC else self.calculateAUCPR()

    getValue = scoreForMetric

    def stats(self) -> str:
        """Both areas."""
        if not self._totals.any():
            return "ROC: no data"
        return f"AUC:   {self.calculateAUC():.4f}\nAUPRC: {self.calculateAUCPR():.4f}"

    def _count(self, labels: np.ndarray, predictions: np.ndarray, counted: NDArray[np.bool_]) -> None:
        require_whole_rows(counted, self)
        if labels.shape[1] > 2:
            raise ValueError(f"ROC takes one column or two, not {labels.shape[1]}: use ROCMultiClass")
        batch, positive = ROC(), labels[:, -1] > 0.5
        batch._rows = [np.stack([predictions[:, -1], positive], 1)]
        batch._totals = np.array([positive.sum(), (~positive).sum()])
        self.merge(batch)

    def _curves(self) -> tuple[Curve, Curve]:
        if self._stored:
            return self._stored
        if not self._rows:
            raise ValueError("nothing has been evaluated yet")
        scores, labels = np.concatenate(self._rows).T
        exact = self._steps <= 0
        thresholds = np.hstack([0, np.unique(scores), 1]) if exact else np.arange(self._steps + 1) * (1 / self._steps)
        # DL4J counts nothing at the threshold 1, and in an exact curve everything at 0.
        reached = np.hstack([-np.inf if exact else 0, thresholds[1:-1], np.nan])
        rates, precisions = _curves(thresholds, counts_above(scores, labels, reached))
        rates = Curve(thresholds[::-1], rates.x[::-1], rates.y[::-1]) if exact else rates
        return (_corners(rates), _corners(precisions)) if exact and self._corners_only else (rates, precisions)

    @classmethod
    def _from_fields(cls, fields: Mapping[str, Any]) -> Self:
        roc = cls(int(fields["thresholdSteps"]))
        roc._totals = np.array([fields["countActualPositive"], fields["countActualNegative"]], int)
        if roc._steps > 0:
            names = ("threshold", "countTruePositive", "countFalsePositive")
            thresholds, true, false = (json_vector([c[n] for c in fields["counts"].values()]) for n in names)
            roc._stored = _curves(thresholds, Counts(true, true + false, roc._totals[0], roc._totals.sum()))
        elif roc._totals.any():
            rates, precisions = (
                Curve(*np.stack([json_vector(fields[curve][name]) for name in ("threshold", x, y)]))
                for curve, x, y in (("rocCurve", "fpr", "tpr"), ("prCurve", "recall", "precision"))
            )
            roc._stored = rates, precisions
        return roc


def _of_one_class(method: Callable[[ROC], Result]) -> Callable[["ROCMultiClass", int], Result]:
    return lambda self, index: method(self._each[index])


class ROCMultiClass(BaseEvaluation):
    """A `ROC` for each class against the rest."""

    Metric = ROC.Metric

    def __init__(self, thresholdSteps: int = 0, rocRemoveRedundantPts: bool = True) -> None:
        self._steps, self._corners_only = thresholdSteps, rocRemoveRedundantPts
        self.reset()

    def reset(self) -> None:
        """Forget what has been counted."""
        self._each: list[ROC] = []

    def merge(self, other: "ROCMultiClass") -> None:
        """Add the rows of ``other``."""
        if other._each:
            for ours, theirs in zip(self._for_columns(len(other._each)), other._each, strict=True):
                ours.merge(theirs)

    def getNumClasses(self) -> int:
        """The number of classes."""
        return len(self._each)

    getRocCurve = _of_one_class(ROC.getRocCurve)
    getPrecisionRecallCurve = _of_one_class(ROC.getPrecisionRecallCurve)
    calculateAUC, calculateAUCPR = _of_one_class(ROC.calculateAUC), _of_one_class(ROC.calculateAUCPR)

    def calculateAverageAUC(self) -> float:
        """The mean of `calculateAUC`."""
        return self.scoreForMetric(ROC.Metric.AUROC)

    def calculateAverageAUCPR(self) -> float:
        """The mean of `calculateAUCPR`."""
        return self.scoreForMetric(ROC.Metric.AUPRC)

    def scoreForMetric(self, metric: str) -> float:
        """The figure for a `ROC.Metric`, averaged over the classes."""
        if not self._each:
            raise ValueError("nothing has been evaluated yet")
        return float(np.mean([roc.scoreForMetric(metric) for roc in self._each]))

    getValue = scoreForMetric

    def stats(self) -> str:
        """The area and the counts of each class."""
        if not self._each:
            return f"{type(self).__name__}: no data"
        rows = [(str(n), f"{roc.calculateAUC():.4f}", *map(str, roc._totals)) for n, roc in enumerate(self._each)]
        return (
            f"{format_table(('Label', 'AUC', '# Pos', '# Neg'), rows)}\nAverage AUC: {self.calculateAverageAUC():.4f}"
        )

    def _count(self, labels: np.ndarray, predictions: np.ndarray, counted: NDArray[np.bool_]) -> None:
        for column, roc in enumerate(self._for_columns(labels.shape[1])):
            roc.eval(labels[:, [column]], predictions[:, [column]], counted[:, column])

    def _for_columns(self, count: int) -> list[ROC]:
        self._each = self._each or [ROC(self._steps, self._corners_only) for _ in range(count)]
        if count != len(self._each):
            raise ValueError(f"this {type(self).__name__} has {len(self._each)} classes, but was given {count}")
        return self._each

    @classmethod
    def _from_fields(cls, fields: Mapping[str, Any]) -> Self:
        evaluation = cls(int(fields["thresholdSteps"]))
        evaluation._each = [ROC._from_fields(each) for each in fields["underlying"] or ()]
        return evaluation


class ROCBinary(ROCMultiClass):
    """A `ROC` for each of several independent yes-or-no outputs."""

    numLabels, calculateAverageAuc = ROCMultiClass.getNumClasses, ROCMultiClass.calculateAverageAUC
