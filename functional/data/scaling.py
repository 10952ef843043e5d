"""Statistics of features, and the affine scaling that they give."""

from dataclasses import dataclass
from functools import partialmethod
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
        """Over every axis but ``axis``; without masked rows or time steps. ``None`` if that leaves nothing."""
        rows = np.moveaxis(np.asarray(array), axis, -1)
        rows = rows[np.asarray(mask) != 0] if _masks_steps(mask, rows) else rows.reshape(-1, rows.shape[-1])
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

    def apply(self, array: ArrayLike, mask: ArrayLike | None = None, *, revert: bool = False) -> np.ndarray:
        """The scaled array, in floats, with 0 in masked rows or time steps. To ``revert`` is to undo the scaling."""
        array = np.asarray(array)
        shape, dtype = [1] * array.ndim, np.result_type(array.dtype, np.float32)
        if self.axis is not None:
            if array.shape[self.axis] != len(self.offset):
                raise ValueError(
                    f"the scaling was learnt on {len(self.offset)} features along axis {self.axis}, "
                    f"but the array has the shape {list(array.shape)}"
                )
            shape[self.axis] = -1
        offset, divisor = (np.array(values, dtype).reshape(shape) for values in (self.offset, self.divisor))
        result: np.ndarray = array * divisor + offset if revert else (array - offset) / divisor
        if self.axis is None or mask is None or not _masks_steps(mask, array):
            return result
        return np.where(np.expand_dims(mask, self.axis) != 0, result, 0)

    revert = partialmethod(apply, revert=True)


def _masks_steps(mask: ArrayLike | None, array: np.ndarray) -> bool:
    return mask is not None and np.ndim(mask) + 1 == array.ndim <= 3
