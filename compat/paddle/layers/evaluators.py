"""Evaluators: the metrics that a trainer's events carry. They have no effect on training."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from compat.common.errors import ConversionError, warn
from compat.paddle.schema.attributes import Name
from compat.paddle.schema.declaration import require_layer
from compat.paddle.schema.draft import LayerOutput, current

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
        return {self.name: _ratio(*table.sum(0))}


def _ratio(part: Any, whole: Any, default: float = 0.0) -> float:
    return float(part / whole) if whole else default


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
        scores, positive, weights = table.T
        ranks = np.unique(scores, return_inverse=True)[1]
        hits, misses = np.bincount(ranks, weights * positive), np.bincount(ranks, weights * (1 - positive))
        return {self.name: _ratio(hits @ (misses.cumsum() - misses / 2), hits.sum() * misses.sum())}


@dataclass(frozen=True)
class PrecisionRecall(Evaluator):
    """Precision, recall and F1: of ``positive_label``, or averaged over the classes."""

    positive_label: int | None = None

    def tally(self, starts: Rows, *rows: Rows) -> Rows:
        (y, labels), weights = rows[:2], _weights(rows[0], rows[2:])
        classes = np.arange(y.shape[1])
        said, true = (
            (y > 0.5, labels > 0) if labels.ndim > 1 else (x[:, None] == classes for x in (y.argmax(1), labels))
        )
        return np.array([[weights @ (said & true), weights @ said, weights @ true]])

    def report(self, table: Rows) -> dict[str, float]:
        counts = table.sum(0)
        each = np.array([[_ratio(hits, said, 1), _ratio(hits, true, 1)] for hits, said, true in counts.T])
        if self.positive_label is not None:
            return _scores(f"{self.name}.", *each[self.positive_label], recall_key="recal")  # Paddle's spelling
        hits, said, true = counts.sum(1)
        micro = _scores(f"{self.name}.micro-average-", _ratio(hits, said, 1), _ratio(hits, true, 1))
        return _scores(f"{self.name}.macro-average-", *each.mean(0)) | micro


def _scores(prefix: str, precision: float = 0, recall: float = 0, *, recall_key: str = "recall") -> dict[str, float]:
    f1 = _ratio(2 * precision * recall, precision + recall)
    return {f"{prefix}precision": float(precision), prefix + recall_key: float(recall), f"{prefix}F1-score": f1}


_TAGS = {"plain": "I", "IOB": "BI", "IOE": "IE", "IOBES": "BIES"}


@dataclass(frozen=True)
class Chunk(Evaluator):
    """Precision, recall and F1 of whole chunks. An id is ``type * tags + tag``; the type ``types`` is outside."""

    scheme: str
    types: int
    excluded: tuple[int, ...]

    reads_ids = True

    def tally(self, starts: Rows, *rows: Rows) -> Rows:
        said, true = (set(self._chunks(ids.tolist(), starts.tolist())) for ids in rows)
        return np.array([[len(said & true), len(said), len(true)]])

    def report(self, table: Rows) -> dict[str, float]:
        hits, said, true = table.sum(0)
        return _scores(f"{self.name}.", _ratio(hits, said), _ratio(hits, true))

    def _chunks(self, ids: list[int], starts: list[bool]) -> Iterator[tuple[int, int, int]]:
        tags = _TAGS[self.scheme]
        steps = [(label // len(tags), tags[label % len(tags)]) for label in ids]
        cuts = [
            place
            for place, (kind, tag) in enumerate(steps)
            if starts[place] or kind != steps[place - 1][0] or tag in "BS" or steps[place - 1][1] in "ES"
        ]
        for start, stop in zip(cuts, [*cuts[1:], len(steps)], strict=True):
            if steps[start][0] not in (self.types, *self.excluded):
                yield start, stop, steps[start][0]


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
