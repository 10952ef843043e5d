"""Statistics of features, and the affine scaling that they give."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from functional.core.static import Static


class FeatureStatistics(NamedTuple):
    """The number of ``rows`` seen, and four float64 arrays ``[features]``. The variance is the population's."""

    rows: int
    mean: np.ndarray
    variance: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray

    @classmethod
    def of(cls, array: ArrayLike, axis: int = -1, mask: ArrayLike | None = None) -> "FeatureStatistics | None":
        """Over every axis but ``axis``; ``mask`` has those other axes. ``None`` if it leaves nothing."""
        rows = np.moveaxis(np.asarray(array), axis, -1)
        rows = rows.reshape(-1, rows.shape[-1]) if mask is None else rows[np.asarray(mask) != 0]
        if not len(rows):
            return None
        if not np.isfinite(rows).all():
            raise ValueError(f"feature {np.argwhere(~np.isfinite(rows))[0, 1]} holds NaN or an infinite value")
        extremes = rows.min(0).astype(float), rows.max(0).astype(float)
        return cls(len(rows), rows.mean(0, float), rows.var(0, float), *extremes)

    def merge(self, other: "FeatureStatistics") -> "FeatureStatistics":
        """The statistics of the rows of both."""
        if self.mean.shape != other.mean.shape:
            raise ValueError(f"one batch has {self.mean.size} features, and another has {other.mean.size}")
        share, gap = other.rows / (self.rows + other.rows), other.mean - self.mean
        variance = (1 - share) * self.variance + share * other.variance + share * (1 - share) * gap**2
        extremes = np.minimum(self.minimum, other.minimum), np.maximum(self.maximum, other.maximum)
        return FeatureStatistics(self.rows + other.rows, self.mean + share * gap, variance, *extremes)


@dataclass(frozen=True)
class Scaling(Static):
    """``(x - offset) / divisor``, with a value for each feature along ``axis``, or one for all if that is ``None``.

    >>> Scaling((1.0, 10.0), (2.0, 5.0)).apply([[3, 0]]).tolist()
    [[1.0, -2.0]]
    """

    offset: tuple[float, ...]
    divisor: tuple[float, ...]
    axis: int | None = -1

    @classmethod
    def of(cls, offset: ArrayLike, divisor: ArrayLike, axis: int | None = -1) -> "Scaling":
        """From arrays ``[features]``."""
        return cls(tuple(np.ravel(offset).tolist()), tuple(np.ravel(divisor).tolist()), axis)

    def apply(self, array: ArrayLike) -> np.ndarray:
        """The scaled array, in floats."""
        array, offset, divisor = self._operands(array)
        return np.asarray((array - offset) / divisor)

    def revert(self, array: ArrayLike) -> np.ndarray:
        """The inverse of `apply`."""
        array, offset, divisor = self._operands(array)
        return np.asarray(array * divisor + offset)

    def _operands(self, given: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        array = np.asarray(given)
        shape, dtype = [1] * array.ndim, np.result_type(array.dtype, np.float32)
        if self.axis is not None:
            if array.shape[self.axis] != len(self.offset):
                raise ValueError(
                    f"the scaling was learnt on {len(self.offset)} features along axis {self.axis}, "
                    f"but the array has the shape {list(array.shape)}"
                )
            shape[self.axis] = -1
        return array, np.array(self.offset, dtype).reshape(shape), np.array(self.divisor, dtype).reshape(shape)
