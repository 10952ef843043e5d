"""Evaluators: the metrics that a trainer's events carry. They have no effect on training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from compat.common.errors import ConversionError, warn
from compat.paddle.schema.attributes import Name
from compat.paddle.schema.declaration import require_layer
from compat.paddle.schema.draft import LayerOutput, current
from functional.evaluation.metrics import Counts, area, ratio, roc_curve, spans

Rows = np.ndarray
Weights = LayerOutput | None


@dataclass(frozen=True)
class Evaluator:
    """A metric of the layers ``input_layers``."""

    name: str
    input_layers: tuple[str, ...]

    reads_ids = False
    """Whether it reads the ids of a layer that has both ids and a value."""

    def condense(self, *values: Array) -> tuple[Array, ...]:
        """What leaves the device, with the batch and time axes kept."""
        return values

    def tally(self, starts: Rows, *rows: Rows) -> Rows:
        """A table for one batch, from its rows without padding. ``starts`` is true where a sequence begins."""
        raise NotImplementedError

    def report(self, table: Rows) -> dict[str, float]:
        """The metrics, from the tables of some batches one below the other."""
        return {self.name: float(ratio(table[:, 0].sum(), table[:, 1].sum(), 0))}


def _weights(rows: Rows, weights: tuple[Rows, ...]) -> Rows:
    return weights[0].reshape(-1).astype(float) if weights else np.ones(len(rows))


@dataclass(frozen=True)
class Sum(Evaluator):
    """The mean, over the rows, of their sums."""

    def tally(self, starts: Rows, *rows: Rows) -> Rows:
        weights = _weights(rows[0], rows[1:])
        return np.array([[weights @ rows[0].reshape(len(weights), -1).sum(1), weights.sum()]])


@dataclass(frozen=True)
class ClassificationError(Sum):
    """The share of rows whose label is not among the ``top_k``; with dense labels, of values beyond ``threshold``."""

    top_k: int = 1
    threshold: float = 0.5

    def condense(self, *values: Array) -> tuple[Array, ...]:
        y, labels, *weights = values
        if not jnp.issubdtype(labels.dtype, jnp.integer):
            return ((y > self.threshold) != (labels > self.threshold)).mean(-1), *weights
        own = jnp.take_along_axis(y, labels[..., None], -1)
        ahead = (y > own) | ((y == own) & (jnp.arange(y.shape[-1]) < labels[..., None]))
        return (ahead.sum(-1) >= self.top_k) | jnp.isnan(own[..., 0]), *weights


@dataclass(frozen=True)
class Auc(Evaluator):
    """The area under the ROC curve of the last column."""

    def tally(self, starts: Rows, *rows: Rows) -> Rows:
        return np.column_stack([rows[0][:, -1], rows[1].reshape(-1) > 0, _weights(rows[0], rows[2:])])

    def report(self, table: Rows) -> dict[str, float]:
        return {self.name: float(np.nan_to_num(area(*roc_curve(*table.T))))}


@dataclass(frozen=True)
class PrecisionRecall(Evaluator):
    """Precision, recall and F1: of ``positive_label``, or averaged over the classes."""

    positive_label: int | None = None

    def tally(self, starts: Rows, *rows: Rows) -> Rows:
        (y, labels), weights = rows[:2], _weights(rows[0], rows[2:])
        if labels.ndim > 1:
            return np.array([Counts.of_answers(labels > 0, y > 0.5, weights)[:3]])
        return np.array([Counts.of_classes(labels, y.argmax(1), y.shape[1], weights)[:3]])

    def report(self, table: Rows) -> dict[str, float]:
        if self.positive_label is not None:  # "recal" is Paddle's spelling
            return _scores(f"{self.name}.", Counts(*table.sum(0)[:, self.positive_label]), recall_key="recal")
        counts = Counts(*table.sum(0))
        return _scores(f"{self.name}.macro-average-", counts) | _scores(f"{self.name}.micro-average-", counts.pooled())


def _scores(prefix: str, counts: Counts, undefined: float = 1, recall_key: str = "recall") -> dict[str, float]:
    """Paddle's F1 is that of the mean precision and the mean recall."""
    precision, recall = float(counts.precision(undefined).mean()), float(counts.recall(undefined).mean())
    f1 = float(ratio(2 * precision * recall, precision + recall, 0))
    return {f"{prefix}precision": precision, prefix + recall_key: recall, f"{prefix}F1-score": f1}


_TAGS = {"plain": "I", "IOB": "BI", "IOE": "IE", "IOBES": "BIES"}


@dataclass(frozen=True)
class Chunk(Evaluator):
    """Precision, recall and F1 of whole chunks. An id is ``type * tags + tag``; the type ``types`` is outside."""

    scheme: str
    types: int
    excluded: tuple[int, ...]

    reads_ids = True

    def tally(self, starts: Rows, *rows: Rows) -> Rows:
        said, true = (self._chunks(ids.tolist(), starts.tolist()) for ids in rows)
        return np.array([[len(said & true), len(said), len(true)]])

    def report(self, table: Rows) -> dict[str, float]:
        return _scores(f"{self.name}.", Counts(*table.sum(0)), undefined=0)

    def _chunks(self, ids: list[int], starts: list[bool]) -> set[tuple[int, int, object]]:
        tags = _TAGS[self.scheme]
        found = spans([(label // len(tags), tags[label % len(tags)]) for label in ids], starts)
        return {span for span in found if span[2] not in (self.types, *self.excluded)}


def _add(kind: type[Evaluator], name: Name, prefix: str, layers: list[Any], *options: object) -> None:
    draft, read = current(), [require_layer(layer) for layer in layers if layer is not None]
    evaluator = kind(draft.name(name, prefix), tuple(layer.full_name for layer in read), *options)
    draft.evaluators.append((evaluator, read))


def classification_error_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    name: Name = None,
    weight: Weights = None,
    top_k: int | None = None,
    threshold: float | None = None,
) -> None:
    """Report the error rate."""
    options = top_k or 1, 0.5 if threshold is None else threshold
    _add(ClassificationError, name, "classification_error_evaluator", [input, label, weight], *options)


def sum_evaluator(input: LayerOutput, name: Name = None, weight: Weights = None) -> None:
    """Report the mean of the rows' sums."""
    _add(Sum, name, "sum_evaluator", [input, weight])


def auc_evaluator(input: LayerOutput, label: LayerOutput, name: Name = None, weight: Weights = None) -> None:
    """Report the area under the ROC curve."""
    _add(Auc, name, "auc_evaluator", [input, label, weight])


def precision_recall_evaluator(
    input: LayerOutput, label: LayerOutput, positive_label: int | None = None, weight: Weights = None, name: Name = None
) -> None:
    """Report precision, recall and F1."""
    positive = None if positive_label == -1 else positive_label
    _add(PrecisionRecall, name, "precision_recall_evaluator", [input, label, weight], positive)


def chunk_evaluator(
    input: LayerOutput,
    label: LayerOutput,
    chunk_scheme: str,
    num_chunk_types: int,
    name: Name = None,
    excluded_chunk_types: list[int] | None = None,
) -> None:
    """Report precision, recall and F1 of whole chunks."""
    if chunk_scheme not in _TAGS:
        raise ConversionError(f"chunk_scheme must be one of {list(_TAGS)}, not {chunk_scheme!r}")
    _add(
        Chunk, name, "chunk_evaluator", [input, label], chunk_scheme, num_chunk_types, (*(excluded_chunk_types or ()),)
    )


def _left_out(function: str) -> Callable[..., None]:
    return lambda *arguments, **options: warn(f"{function} is left out; it has no effect on training or predictions")


_PRINTERS = ("classification_error", "gradient", "maxframe", "maxid", "seqtext", "value")
_LEFT_OUT = ("column_sum", "ctc_error", "detection_map", "pnpair", *(f"{kind}_printer" for kind in _PRINTERS))
_COMPUTED = (auc_evaluator, chunk_evaluator, classification_error_evaluator, precision_recall_evaluator, sum_evaluator)

FUNCTIONS: dict[str, Any] = {function.__name__: function for function in _COMPUTED}
FUNCTIONS |= {f"{kind}_evaluator": _left_out(f"{kind}_evaluator") for kind in _LEFT_OUT}
