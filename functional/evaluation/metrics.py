"""The arithmetic behind every reported figure. Reports differ only in how they average, and in what 0/0 stands for."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike


def ratio(top: ArrayLike, bottom: ArrayLike, undefined: float | None = None) -> np.ndarray:
    """Division with no warning. Where ``bottom`` is 0 it gives ``undefined``, or else NaN or infinity."""
    with np.errstate(divide="ignore", invalid="ignore"):
        quotient = np.true_divide(top, bottom, dtype=float)
    return np.asarray(quotient if undefined is None else np.where(np.equal(bottom, 0), undefined, quotient))


def headline(name: str, doc: str) -> property:
    """An attribute of a report, for one of its ``figures()``."""
    return property(lambda report: report.figures()[name], doc=doc)


class Counts(NamedTuple):
    """For each class, the rows that are ``actual``-ly of it, that are ``predicted`` as it, and both, of ``rows``.

    >>> Counts.of_classes([0, 0, 1], [0, 1, 1], classes=2).precision().tolist()
    [1.0, 0.5]
    """

    hits: np.ndarray
    predicted: np.ndarray
    actual: np.ndarray
    rows: float = np.nan

    @classmethod
    def of_classes(
        cls, actual: ArrayLike, predicted: ArrayLike, classes: int, weights: np.ndarray | None = None
    ) -> Self:
        """From class ids ``[rows]``."""
        weights = np.ones(np.shape(actual)) if weights is None else weights
        hits = np.bincount(actual, weights * np.equal(actual, predicted), classes)
        return cls(hits, np.bincount(predicted, weights, classes), np.bincount(actual, weights, classes), weights.sum())

    @classmethod
    def of_answers(cls, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Self:
        """From a yes or no for each class, ``[rows, classes]``."""
        return cls(weights @ (actual & predicted), weights @ predicted, weights @ actual, weights.sum())

    def pooled(self) -> "Counts":
        """The classes added up, for a micro average."""
        return Counts(self.hits.sum(), self.predicted.sum(), self.actual.sum(), self.rows * len(self.hits))

    def precision(self, undefined: float | None = None) -> np.ndarray:
        """Of the rows predicted as a class, the share that are of it."""
        return ratio(self.hits, self.predicted, undefined)

    def recall(self, undefined: float | None = None) -> np.ndarray:
        """Of the rows of a class, the share predicted as it."""
        return ratio(self.hits, self.actual, undefined)

    def f_score(self, undefined: float | None = None, beta: float = 1.0) -> np.ndarray:
        """The harmonic mean of precision and recall, in which recall weighs ``beta ** 2`` times as much."""
        return ratio((1 + beta**2) * self.hits, beta**2 * self.actual + self.predicted, undefined)

    def table(self) -> dict[str, np.ndarray]:
        """``precision``, ``recall``, ``f1`` and ``support``. A ratio 0/0 counts as 0."""
        ratios = {"precision": self.precision(0), "recall": self.recall(0), "f1": self.f_score(0)}
        return ratios | {"support": self.actual.astype(int)}

    def means(self) -> dict[str, float]:
        """``precision``, ``recall`` and ``f1``, as means over the classes that are actual or predicted."""
        occurs, table = self.actual + self.predicted > 0, self.table()
        return {name: float(ratio(table[name].sum(), occurs.sum(), 0)) for name in ("precision", "recall", "f1")}

    def false_positive_rate(self) -> np.ndarray:
        """Of the rows of other classes, the share predicted as a class."""
        return ratio(self.predicted - self.hits, self.rows - self.actual)

    def matthews(self) -> np.ndarray:
        """The correlation of being of a class with being predicted as it."""
        hits, predicted, actual, rows = self
        return ratio(
            rows * hits - predicted * actual, np.sqrt(predicted * actual * (rows - predicted) * (rows - actual))
        )


def counts_above(scores: np.ndarray, positive: ArrayLike, thresholds: np.ndarray, weights: ArrayLike = 1.0) -> Counts:
    """The counts, ``[thresholds]``, of saying yes to the ``scores`` that reach each threshold."""
    order = np.argsort(scores)
    tallies = np.stack([np.multiply(positive, weights), np.broadcast_to(weights, scores.shape)])[:, order]
    from_here = np.pad(tallies[:, ::-1].cumsum(1), ((0, 0), (1, 0)))[:, ::-1]
    hits, predicted = from_here[:, np.searchsorted(scores[order], thresholds)]
    return Counts(hits, predicted, *from_here[:, 0])


def roc_curve(scores: np.ndarray, positive: ArrayLike, weights: ArrayLike = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rates, from 0 to 1. Rows with equal scores enter together."""
    counts = counts_above(scores, positive, np.append(np.unique(scores), np.nan)[::-1], weights)  # nothing reaches NaN
    return counts.false_positive_rate(), counts.recall()


def area(x: np.ndarray, y: np.ndarray) -> float:
    """The area under a curve that runs either way, by trapezoids."""
    return float(abs(np.trapezoid(y, x)))


class Moments(NamedTuple):
    """All that a regression's figures need. Unlike sums of squares, these stay accurate for values far from zero.

    The last axis of each is that of the columns. ``mean`` ``[4, columns]`` is that of the actual value, the predicted
    one, the squared error and the absolute error; ``covariance`` ``[2, 2, columns]`` is that of the first two.
    """

    rows: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, actual: np.ndarray, predicted: np.ndarray, counted: np.ndarray) -> Self:
        """From arrays ``[rows, columns]``."""
        rows, pair = counted.sum(0, float), np.where(counted, np.array([actual, predicted], float), 0)
        mean = ratio([*pair.sum(1), np.square(pair[0] - pair[1]).sum(0), np.abs(pair[0] - pair[1]).sum(0)], rows, 0)
        centred = np.where(counted, pair - mean[:2, None], 0)
        return cls(rows, mean, ratio(np.einsum("irc,jrc->ijc", centred, centred), rows, 0))

    def merge(self, other: "Moments") -> "Moments":
        """The moments of the rows of both."""
        share, gap = ratio(other.rows, self.rows + other.rows, 0), other.mean - self.mean
        between = share * (1 - share) * gap[:2] * gap[:2, None]
        covariance = (1 - share) * self.covariance + share * other.covariance + between
        return Moments(self.rows + other.rows, self.mean + share * gap, covariance)

    def figures(self) -> dict[str, np.ndarray]:
        """``mse``, ``rmse``, ``mae``, ``r2`` and ``pearson``, each ``[columns]``. The last two need variance."""
        (mse, mae), ((actual, shared), (_, predicted)) = np.where(self.rows, self.mean[2:], np.nan), self.covariance
        pearson = ratio(shared, np.sqrt(actual * predicted))
        return {"mse": mse, "rmse": np.sqrt(mse), "mae": mae, "r2": 1 - ratio(mse, actual), "pearson": pearson}


def spans(steps: Sequence[tuple[object, str]], starts: Sequence[bool]) -> set[tuple[int, int, object]]:
    """The ``(start, stop, kind)`` of each span in ``(kind, tag)`` steps, with the tags B, I, E and S.

    ``starts`` is true where a sequence begins.
    """
    cuts = [
        place
        for place, (kind, tag) in enumerate(steps)
        if starts[place] or kind != steps[place - 1][0] or tag in "BS" or steps[place - 1][1] in "ES"
    ]
    return {(start, stop, steps[start][0]) for start, stop in zip(cuts, [*cuts[1:], len(steps)], strict=False)}
