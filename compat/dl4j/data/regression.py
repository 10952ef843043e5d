"""DL4J's `RegressionEvaluation`."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from compat.dl4j.data.evaluations import BaseEvaluation, BaseMetric, json_vector
from functional.display.tables import format_table
from functional.evaluation.metrics import Moments, ratio


def _column_and_mean(metric: str, what: str) -> tuple[Callable[..., float], Callable[..., float]]:
    def of_column(self: "RegressionEvaluation", column: int) -> float:
        return float(self._figures()[metric][column])

    def mean(self: "RegressionEvaluation") -> float:
        return self.scoreForMetric(metric)

    of_column.__doc__, mean.__doc__ = f"The {what} of one column.", f"The {what}, averaged over the columns."
    return of_column, mean


class RegressionEvaluation(BaseEvaluation):
    """Figures for predicted quantities. Takes ``(numColumns or names[, precision])`` or ``(*names)``."""

    class Metric(BaseMetric):
        """For `scoreForMetric`."""

        MSE = "MSE"
        MAE = "MAE"
        RMSE = "RMSE"
        RSE = "RSE"
        PC = "PC"
        R2 = "R2"

    def __init__(self, *arguments: object) -> None:
        given: list[Any] = [arguments] if all(isinstance(each, str) for each in arguments) else list(arguments)
        names, self._digits = given[0], given[1] if given[1:] else 5
        self._names = _default_names(names) if isinstance(names, int) else list(names or ())
        self.reset()

    def reset(self) -> None:
        """Forget what has been counted."""
        self._moments: Moments | None = None

    def merge(self, other: "RegressionEvaluation") -> None:
        """Add the rows of ``other``."""
        if other._moments:
            self._names = self._names or other._names
            self._add(other._moments)

    def numColumns(self) -> int:
        """The number of columns."""
        return len(self._names)

    meanSquaredError, averageMeanSquaredError = _column_and_mean("MSE", "mean squared error")
    meanAbsoluteError, averageMeanAbsoluteError = _column_and_mean("MAE", "mean absolute error")
    rootMeanSquaredError, averagerootMeanSquaredError = _column_and_mean("RMSE", "root of the mean squared error")
    relativeSquaredError, averagerelativeSquaredError = _column_and_mean("RSE", "squared error over the variance")
    pearsonCorrelation, averagePearsonCorrelation = _column_and_mean("PC", "correlation of label and prediction")
    rSquared, averageRSquared = _column_and_mean("R2", "share of variance explained")
    correlationR2, averagecorrelationR2 = pearsonCorrelation, averagePearsonCorrelation

    def scoreForMetric(self, metric: str) -> float:
        """The figure for a `Metric`, averaged over the columns."""
        return float(self._figures()[self.Metric(metric)].mean())

    getValue = scoreForMetric

    def stats(self) -> str:
        """A row of figures for each column."""
        if not self._moments:
            return "RegressionEvaluation: no data"
        figures = self._figures()
        rows = [
            (name, *(f"{each[n]:.{self._digits}e}" for each in figures.values())) for n, name in enumerate(self._names)
        ]
        return format_table(("Column", *(name.replace("R2", "R^2") for name in figures)), rows)

    def _count(self, labels: np.ndarray, predictions: np.ndarray, counted: NDArray[np.bool_]) -> None:
        if not np.isfinite(labels - predictions)[counted].all():
            raise ValueError("the labels or the predictions hold NaN or an infinite value")
        self._add(Moments.of(labels, predictions, counted))

    def _add(self, moments: Moments) -> None:
        count = len(moments.rows)
        self._names = self._names or _default_names(count)
        if count != len(self._names):
            raise ValueError(f"this RegressionEvaluation has {len(self._names)} columns, but was given {count}")
        self._moments = self._moments.merge(moments) if self._moments else moments

    def _figures(self) -> dict[str, np.ndarray]:
        if not self._moments:
            raise ValueError("nothing has been evaluated yet")
        (rows, _, covariance), each = self._moments, self._moments.figures()
        each["rse"] = np.where(covariance[0, 0] * rows > 1e-5, ratio(each["mse"], covariance[0, 0]), np.inf)
        return {metric: each["pearson" if metric == "PC" else metric.lower()] for metric in self.Metric}

    @classmethod
    def _from_fields(cls, fields: Mapping[str, Any]) -> Self:
        evaluation = cls(fields["columnNames"], int(fields.get("precision", 5)))
        if fields.get("initialized", True) and (rows := json_vector(fields["exampleCountPerColumn"])).any():
            means = np.stack([json_vector(fields[name]) for name in ("currentMean", "currentPredictionMean")])
            sums = ("sumSquaredLabels", "sumSquaredPredicted", "sumSquaredErrorsPerColumn", "sumAbsErrorsPerColumn")
            labels, predictions, mse, mae = (ratio(json_vector(fields[name]), rows, 0) for name in sums)
            mixed = (labels + predictions - mse) / 2
            covariance = np.array([[labels, mixed], [mixed, predictions]]) - means * means[:, None]
            evaluation._add(Moments(rows, np.stack([*means, mse, mae]), covariance))
        return evaluation


def _default_names(count: int) -> list[str]:
    return [f"col_{column}" for column in range(count)]
