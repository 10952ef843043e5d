"""Statistics of features, and the scalings that are learnt from them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from functional.core.scaling import Scaling, masks_rows
from functional.data.port_sizes import labelled_outputs
from functional.data.preparation import Prepared, Scalings, classes_of
from functional.data.steps import Examples, warn
from functional.graph.ports import Port

__all__ = ["PIXELS", "FeatureStatistics", "Scaling", "learn_scalings"]

PIXELS = Scaling((0.0,), (255.0,), None)
_BATCH_SIZE = 256
_LARGEST_OFFSET = 1e5  # in spreads; beyond it, float32 leaves a feature about a hundred distinct values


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
        rows = rows[np.asarray(mask) != 0] if masks_rows(mask, rows) else rows.reshape(-1, rows.shape[-1])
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


def learn_scalings(model: Prepared, examples: Examples, kind: str, *, labels: bool) -> tuple[Scalings, Scalings]:
    """Those of the inputs, and of the outputs: if ``labels`` is true, or where they are an autoencoder's inputs.

    ``kind`` is ``"pixels"``, ``"standard"`` or ``"min-max"``. Ids and classes are left alone, and a feature that
    never varies is only shifted.
    """
    graph, first = model.graph, examples.batch(1)
    ports = [port for port in graph.inputs if not port.ids and port.name in first.inputs]
    inputs = {port.name: PIXELS if kind == "pixels" else _learn(examples, kind, port, 0) for port in ports}
    outputs = {}
    for port in labelled_outputs(graph):
        if copied := [name for name in inputs if first.inputs[name] is first.labels[port.name]]:
            outputs[port.name] = inputs[copied[0]]
        elif labels and not port.classifies and port.name not in classes_of(model):
            outputs[port.name] = _learn(examples, kind, port, 1)
    return inputs, outputs


def _learn(examples: Examples, kind: str, port: Port, side: int) -> Scaling:
    seen, axis = None, None
    for rows in examples.split(_BATCH_SIZE if examples.streamed else examples.count):
        batch: Any = examples.take(rows, None)
        array, mask = batch[side][port.name], (batch[side + 2] or {}).get(port.name)
        axis = None if array.ndim == 1 else 1 if port.channels_first or array.ndim == 2 else -1
        found = FeatureStatistics.of(array.reshape(-1, 1) if axis is None else array, axis or 1, mask)
        seen = seen.merge(found) if seen and found else seen or found
    if seen is None:
        raise ValueError(f"the mask of {port.name!r} leaves nothing to learn a scaling from")
    offset, spread = (
        (seen.mean, np.sqrt(seen.variance)) if kind == "standard" else (seen.minimum, seen.maximum - seen.minimum)
    )
    varies = seen.maximum > seen.minimum
    if (coarse := np.flatnonzero(varies & (np.abs(offset) > _LARGEST_OFFSET * spread))).size:
        warn(f"feature {coarse[0]} of {port.name!r} varies too little beside its size for float32: subtract a constant")
    return Scaling.of(offset, np.where(varies, np.maximum(spread, 1e-5), 1.0), axis)
