"""What DL4J's evaluation classes share: the rows that count, and their JSON."""

import json
from collections.abc import Mapping
from enum import StrEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from compat.common.errors import ConversionError


class BaseMetric(StrEnum):
    """The name of a figure."""

    def minimize(self) -> bool:
        """Whether less is better."""
        return self in ("MSE", "MAE", "RMSE", "RSE")


class BaseEvaluation:
    """Gathers figures over calls of `eval`. Classes or columns lie along axis 1 unless `setAxis` says otherwise."""

    _axis = 1

    def eval(self, labels: ArrayLike, predictions: ArrayLike, mask: ArrayLike | None = None) -> None:
        """Count ``labels`` and ``predictions`` ``[batch, classes, ...]``: each unmasked step or pixel is a row."""
        labels, predictions = np.asarray(labels), np.asarray(predictions)
        if labels.shape != predictions.shape or labels.ndim < 2:
            raise ValueError(
                f"labels and predictions must have one shape, [batch, classes, ...]; "
                f"they are {list(labels.shape)} and {list(predictions.shape)}"
            )
        axis = self._axis if labels.ndim > 2 else 1
        counted = np.broadcast_to(True if mask is None else _spread(np.asarray(mask) != 0, labels, axis), labels.shape)
        labels, predictions, counted = (np.moveaxis(array, axis, -1) for array in (labels, predictions, counted))
        rows = counted.any(-1)
        if np.isnan(predictions[counted]).any():
            raise ValueError("the predictions hold NaN")
        if rows.any():
            self._count(labels[rows].astype(float), predictions[rows].astype(float), counted[rows])

    evalTimeSeries = eval

    def setAxis(self, axis: int) -> None:
        """Where the classes are in arrays of three or more axes: -1 for channels last."""
        self._axis = axis

    def getAxis(self) -> int:
        """Where the classes are."""
        return self._axis

    def stats(self) -> str:
        """The figures, as text."""
        raise NotImplementedError

    @classmethod
    def fromJson(cls, text: str | bytes) -> Self:
        """The evaluation that DL4J's ``toJson`` wrote."""
        try:
            fields = json.loads(text)
            written_by = fields.get("@class", cls.__name__).rpartition(".")[2]
            if written_by != cls.__name__:
                raise ConversionError(f"this JSON holds a {written_by}")
            return cls._from_fields(fields)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ConversionError(f"cannot read a {cls.__name__} from JSON: {reason}") from error

    def __repr__(self) -> str:
        return self.stats()

    def _count(self, labels: np.ndarray, predictions: np.ndarray, counted: NDArray[np.bool_]) -> None:
        """Take in rows; all three are ``[rows, columns]``."""
        raise NotImplementedError

    @classmethod
    def _from_fields(cls, fields: Mapping[str, object]) -> Self:
        raise NotImplementedError


def json_vector(field: object) -> np.ndarray:
    """An ND4J vector, as any release wrote it in JSON."""
    return np.array(field["data"] if isinstance(field, Mapping) else field, float).ravel()


def require_whole_rows(counted: NDArray[np.bool_], who: object) -> None:
    """Refuse a mask that leaves out single classes."""
    if not counted.all():
        raise ValueError(f"{type(who).__name__} takes a mask for each example or time step, not for each class")


def _spread(mask: NDArray[np.bool_], labels: np.ndarray, axis: int) -> NDArray[np.bool_]:
    shape = mask.shape
    if mask.ndim < labels.ndim:
        per_example = mask.size == len(labels) == len(mask)
        mask = mask.reshape(-1, *[1] * (labels.ndim - 1)) if per_example else np.expand_dims(mask, axis)
    if mask.ndim != labels.ndim or any(a not in (1, b) for a, b in zip(mask.shape, labels.shape, strict=True)):
        raise ValueError(f"a mask of the shape {list(shape)} does not fit labels of the shape {list(labels.shape)}")
    return mask
