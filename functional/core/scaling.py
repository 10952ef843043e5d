"""The affine scaling of features."""

import math
from dataclasses import dataclass
from functools import partialmethod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from functional.core.static import Static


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

    def apply(self, array: ArrayLike, mask: ArrayLike | None = None, *, revert: bool = False) -> Any:
        """The scaled array, in floats, with 0 in masked rows or time steps. To ``revert`` is to undo the scaling."""
        xp: Any = jnp if isinstance(array, jax.Array) or isinstance(mask, jax.Array) else np
        x = xp.asarray(array)
        shape, dtype = self._shape(x.shape), np.result_type(x.dtype, np.float32)
        offset, divisor = (np.array(values, dtype).reshape(shape) for values in (self.offset, self.divisor))
        result = x * divisor + offset if revert else (x - offset) / divisor
        if self.axis is None or not masks_rows(mask, x):
            return result
        return xp.where(xp.expand_dims(xp.asarray(mask), self.axis) != 0, result, 0)

    revert = partialmethod(apply, revert=True)

    def _shape(self, given: tuple[int, ...]) -> list[int]:
        shape = [1] * len(given)
        if self.axis is None:
            return shape
        if given[self.axis] == len(self.offset):
            shape[self.axis] = -1
            return shape
        if len(given) > 3 and math.prod(given[1:]) == len(self.offset):  # it was learnt on flattened images
            return [1, *given[1:]]
        raise ValueError(
            f"the scaling was learnt on {len(self.offset)} features along axis {self.axis}, "
            f"but the array has the shape {list(given)}"
        )


def masks_rows(mask: ArrayLike | None, array: np.ndarray) -> bool:
    """Whether ``mask`` has a value for each row or time step of ``array``."""
    return mask is not None and np.ndim(mask) + 1 == array.ndim <= 3
