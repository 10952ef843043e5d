"""Figures for predicted quantities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.typing import NDArray

from functional.display.tables import format_table
from functional.evaluation.metrics import Moments, headline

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

    FIGURES: ClassVar = ("mse", "rmse", "mae", "r2", "pearson")

    @classmethod
    def join(cls, parts: Sequence["Regression"]) -> "Regression":
        """The rows of all ``parts``."""
        return cls(*(np.concatenate([getattr(p, name) for p in parts]) for name in ("actual", "predicted", "counted")))

    @property
    def per_column(self) -> dict[str, np.ndarray]:
        """``mse``, ``rmse``, ``mae``, ``r2`` and ``pearson``, each ``[columns]``. The last two need variance."""
        return Moments.of(self.actual, self.predicted, self.counted).figures()

    mse = headline("mse", "The mean squared error.")
    rmse = headline("rmse", "The root of the mean squared error.")
    mae = headline("mae", "The mean absolute error.")
    r2 = headline("r2", "The share of the variance that the predictions explain.")
    pearson = headline("pearson", "The correlation of predicted and actual values.")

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
        line = "  ".join(f"{name} {value:.4g}" for name, value in self.figures().items())
        if not 1 < self.actual.shape[1] <= _MOST_SHOWN:
            return line
        each = self.per_column
        rows = [(str(c), *(f"{values[c]:.4g}" for values in each.values())) for c in range(self.actual.shape[1])]
        return f"{line}\n\n{format_table(('column', *each), rows)}"
