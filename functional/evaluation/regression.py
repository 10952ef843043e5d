"""Figures for predicted quantities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from functional.display.summaries import format_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SHOWN = 10  # columns


@dataclass(frozen=True, eq=False, repr=False)
class Regression:
    """Actual and predicted values, both ``[rows, columns]``. Each figure is a mean over the columns.

    ``counted`` is false for single values that a mask leaves out.
    """

    actual: np.ndarray
    predicted: np.ndarray
    counted: NDArray[np.bool_]

    @classmethod
    def join(cls, parts: Sequence["Regression"]) -> "Regression":
        """The rows of all ``parts``."""
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in ("actual", "predicted", "counted")))

    @property
    def per_column(self) -> dict[str, np.ndarray]:
        """``mse``, ``rmse``, ``mae``, ``r2`` and ``pearson``, each ``[columns]``. The last two need variance."""

        def mean(values: np.ndarray) -> np.ndarray:
            return np.asarray(np.where(self.counted, values, 0).sum(0) / self.counted.sum(0))

        actual, predicted = self.actual.astype(float), self.predicted.astype(float)
        with np.errstate(divide="ignore", invalid="ignore"):
            a, p, mse = actual - mean(actual), predicted - mean(predicted), mean((actual - predicted) ** 2)
            return {
                "mse": mse,
                "rmse": np.sqrt(mse),
                "mae": mean(np.abs(actual - predicted)),
                "r2": 1 - mse / mean(a * a),
                "pearson": mean(a * p) / np.sqrt(mean(a * a) * mean(p * p)),
            }

    @property
    def mse(self) -> float:
        """The mean squared error."""
        return self.figures()["mse"]

    @property
    def rmse(self) -> float:
        """The root of the mean squared error."""
        return self.figures()["rmse"]

    @property
    def mae(self) -> float:
        """The mean absolute error."""
        return self.figures()["mae"]

    @property
    def r2(self) -> float:
        """The share of the variance that the predictions explain."""
        return self.figures()["r2"]

    @property
    def pearson(self) -> float:
        """The correlation of predicted and actual values."""
        return self.figures()["pearson"]

    def figures(self) -> dict[str, float]:
        """The headline figures, by name."""
        return {name: float(values.mean()) for name, values in self.per_column.items()}

    def plot(self) -> "Figure":
        """Predicted against actual values."""
        from functional.display.plotting import new_figure

        figure, (axes,) = new_figure(1, (4.6, 4.2))
        for column, rows in enumerate(self.counted.T[:_MOST_SHOWN]):
            axes.scatter(self.actual[rows, column], self.predicted[rows, column], s=8, alpha=0.6, label=str(column))
        centre = float(self.actual[self.counted].mean())
        axes.axline((centre, centre), slope=1, color="grey", linewidth=1)
        axes.set(xlabel="actual", ylabel="predicted", title=f"R² {self.r2:.4f}")
        if self.actual.shape[1] > 1:
            axes.legend(title="column", fontsize=8)
        return figure

    def __repr__(self) -> str:
        headline = "  ".join(f"{name} {value:.4g}" for name, value in self.figures().items())
        if not 1 < self.actual.shape[1] <= _MOST_SHOWN:
            return headline
        each = self.per_column
        rows = [(str(c), *(f"{values[c]:.4g}" for values in each.values())) for c in range(self.actual.shape[1])]
        return f"{headline}\n\n{format_table(('column', *each), rows)}"
