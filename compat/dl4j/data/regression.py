"""DL4J's `RegressionEvaluation`."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from compat.dl4j.data.evaluations import BaseEvaluation, json_vector, ratio
from functional.data.scaling import FeatureStatistics
from functional.display.summaries import format_table


def _column_and_mean(metric: str, what: str) -> tuple[Callable[..., float], Callable[..., float]]:
    def of_column(self: "RegressionEvaluation", column: int) -> float:
        return float(self._figures()[metric][column])

    def mean(self: "RegressionEvaluation") -> float:
        return self.scoreForMetric(metric)

    of_column.__doc__, mean.__doc__ = f"The {what} of one column.", f"The {what}, averaged over the columns."
    return of_column, mean


class RegressionEvaluation(BaseEvaluation):
    """Figures for predicted quantities. Takes ``(numColumns or names[, precision])`` or ``(*names)``."""

    class Metric(StrEnum):
        """For `scoreForMetric`."""

        MSE = "MSE"
        MAE = "MAE"
        RMSE = "RMSE"
        RSE = "RSE"
        PC = "PC"
        R2 = "R2"

        def minimize(self) -> bool:
            """Whether less is better."""
            return self not in ("PC", "R2")

    def __init__(self, *arguments: object) -> None:
        given: list[Any] = [arguments] if all(isinstance(each, str) for each in arguments) else list(arguments)
        names, self._digits = given[0], given[1] if given[1:] else 5
        self._names = _default_names(names) if isinstance(names, int) else list(names or ())
        self.reset()

    def reset(self) -> None:
        """Forget what has been counted."""
        # For each column, the statistics of label, prediction, error and absolute error. Unlike sums of squares,
        # they stay accurate for labels far from zero.
        self._columns: dict[int, FeatureStatistics] = {}

    def merge(self, other: "RegressionEvaluation") -> None:
        """Add the rows of ``other``."""
        if other._columns:
            self._names = self._names or other._names
            self._add(other._columns, other.numColumns())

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
        if not self._columns:
            return "RegressionEvaluation: no data"
        figures = self._figures()
        rows = [
            (name, *(f"{each[n]:.{self._digits}e}" for each in figures.values())) for n, name in enumerate(self._names)
        ]
        return format_table(("Column", *(name.replace("R2", "R^2") for name in figures)), rows)

    def _count(self, labels: np.ndarray, predictions: np.ndarray, counted: NDArray[np.bool_]) -> None:
        values = np.stack([labels, predictions, predictions - labels, np.abs(predictions - labels)], -1)
        found = (FeatureStatistics.of(values[:, column], mask=rows) for column, rows in enumerate(counted.T))
        self._add({column: statistics for column, statistics in enumerate(found) if statistics}, labels.shape[1])

    def _add(self, columns: Mapping[int, FeatureStatistics], count: int) -> None:
        self._names = self._names or _default_names(count)
        if count != len(self._names):
            raise ValueError(f"this RegressionEvaluation has {len(self._names)} columns, but was given {count}")
        for column, found in columns.items():
            self._columns[column] = self._columns[column].merge(found) if column in self._columns else found

    def _figures(self) -> dict[str, np.ndarray]:
        if not self._columns:
            raise ValueError("nothing has been evaluated yet")
        rows, mean, variance = np.zeros(len(self._names)), *np.full((2, 4, len(self._names)), np.nan)
        for column, found in self._columns.items():
            rows[column], mean[:, column], variance[:, column] = found[:3]
        of_labels, of_predictions, of_errors = variance[:3]
        mse = of_errors + mean[2] ** 2
        return {
            "MSE": mse,
            "MAE": mean[3],
            "RMSE": np.sqrt(mse),
            "RSE": np.where(of_labels * rows > 1e-5, ratio(mse, of_labels), np.inf),
            "PC": ratio(of_labels + of_predictions - of_errors, 2 * np.sqrt(of_labels * of_predictions)),
            "R2": 1 - ratio(mse, of_labels),
        }

    @classmethod
    def _from_fields(cls, fields: Mapping[str, Any]) -> Self:
        evaluation = cls(fields["columnNames"], int(fields.get("precision", 5)))
        if not fields.get("initialized", True):
            return evaluation
        rows = json_vector(fields["exampleCountPerColumn"])
        label, prediction = json_vector(fields["currentMean"]), json_vector(fields["currentPredictionMean"])
        sums = ("sumAbsErrorsPerColumn", "sumSquaredLabels", "sumSquaredPredicted", "sumSquaredErrorsPerColumn")
        absolute, *squares = (ratio(json_vector(fields[name]), rows) for name in sums)
        mean = np.stack([label, prediction, prediction - label, absolute], 1)
        variance = np.stack([*squares, squares[-1]], 1) - mean**2
        unknown = np.full(4, np.nan)
        columns = {n: FeatureStatistics(int(rows[n]), mean[n], variance[n], unknown, unknown) for n in range(len(rows))}
        evaluation._add({column: found for column, found in columns.items() if found.rows}, len(rows))
        return evaluation


def _default_names(count: int) -> list[str]:
    return [f"col_{column}" for column in range(count)]
