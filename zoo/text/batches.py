"""Arranges padded ids for training."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from functional import Batch
from functional.data.batch import as_batch
from zoo.text.ids import END, PADDING, START, Ids


def teacher_forcing(source: ArrayLike, target: ArrayLike) -> Batch:
    """A batch for ``seq2seq`` from padded ids ``[batch, time]``: it reads the true target, one step behind.

    >>> batch = teacher_forcing([[7, 8]], [[5, 6, 0]])
    >>> batch.inputs[1].tolist(), batch.labels.tolist()
    ([[1, 5, 6, 0]], [[5, 6, 2, 0]])
    """
    ids = _as_ids(target, "target")
    if np.isin(ids, (START, END)).any():
        raise ValueError(f"the target must not hold the ids {START} and {END}, which mark its start and its end")
    lengths = _lengths(ids)
    if ((ids != PADDING).sum(1) != lengths).any():
        raise ValueError(f"the target's padding, {PADDING}, must all come at the end of each row")
    labels = np.pad(ids, ((0, 0), (0, 1)))
    labels[np.arange(len(ids)), lengths] = END
    return Batch((_as_ids(source, "source"), np.insert(ids, 0, START, 1)), labels)


def next_token(ids: ArrayLike, length: int | None = None) -> Batch:
    """A batch for ``char_lstm`` from padded ids ``[texts, time]``: each id's label is the one after it.

    With ``length``, long texts are cut into examples of that many steps.

    >>> next_token([[4, 5, 6, 7]], 2).labels.tolist()
    [[5, 6], [7, 0]]
    """
    ids = _as_ids(ids, "ids")
    if length is not None and length < 1:
        raise ValueError(f"length must be at least 1, not {length}")
    labels = ids[:, 1:]
    inputs = np.where(labels == PADDING, PADDING, ids[:, :-1])
    if length is not None:
        inputs, labels = (np.pad(x, ((0, 0), (0, -x.shape[1] % length))).reshape(-1, length) for x in (inputs, labels))
    if not (kept := inputs.any(1)).any():
        raise ValueError("no text has the two ids that an example needs")
    return Batch(inputs[kept], labels[kept])


class by_length:  # named like the function that it is used as
    """Batches of texts of like length, so that little time goes on padding. Give it to ``fit`` as its data.

    Each pass draws new batches in a new order. Lengths are rounded up to a ``multiple``, since each length compiles.

    Args:
        data: A `Batch` or an ``(x, y)`` pair whose inputs are padded ids ``[examples, time]``. Labels and masks
            with a time axis are cut with the last input.
    """

    def __init__(self, data: Any, batch_size: int = 32, *, multiple: int = 8, seed: int = 0) -> None:
        if min(batch_size, multiple) < 1:
            raise ValueError(f"batch_size and multiple must be at least 1, not {batch_size} and {multiple}")
        batch = as_batch(data)
        if batch.input_mask is not None or isinstance(batch.inputs, dict):
            raise ValueError("by_length takes one array of ids or a tuple of them, with 0 for padding and no mask")
        inputs = batch.inputs if isinstance(batch.inputs, tuple) else (batch.inputs,)
        self._inputs = tuple(_as_ids(ids, "inputs") for ids in inputs)
        self._labels, self._mask = (None if x is None else np.asarray(x) for x in (batch.labels, batch.label_mask))
        if len(sizes := {len(x) for x in jax.tree.leaves((self._inputs, self._labels, self._mask))}) > 1:
            raise ValueError(f"the inputs and labels must hold the same number of examples, not {sorted(sizes)}")
        longest = np.max([_lengths(ids) for ids in self._inputs], 0)
        self._lengths = -(-np.maximum(longest, 1) // multiple) * multiple
        self._batch_size, self._rng = batch_size, np.random.default_rng(seed)

    def __len__(self) -> int:
        return -(-len(self._lengths) // self._batch_size)

    def __iter__(self) -> Iterator[Batch]:
        order = np.lexsort((self._rng.random(len(self._lengths)), -self._lengths))
        for start in self._rng.permutation(len(self)) * self._batch_size:
            rows = order[start : start + self._batch_size]
            length = self._lengths[rows[0]]
            inputs = tuple(ids[rows, :length] for ids in self._inputs)
            labels, mask = (
                None if x is None else x[rows, :length] if self._has_time(x) else x[rows]
                for x in (self._labels, self._mask)
            )
            yield Batch(inputs if len(inputs) > 1 else inputs[0], labels, None, mask)

    def _has_time(self, x: np.ndarray) -> bool:
        if x.shape[1:2] != self._inputs[-1].shape[1:]:
            return False
        # One-hot classes may by chance be as many as the steps; real tags hardly have a single 1 in every row.
        return x.ndim > 2 or x is self._mask or not (x.min() >= 0 and np.allclose(x.sum(1), 1))


def _as_ids(given: ArrayLike, what: str) -> Ids:
    ids = np.asarray(given)
    if ids.ndim != 2 or ids.dtype.kind not in "iu":
        raise ValueError(f"the {what} must be integer ids [batch, time], not {ids.dtype}{list(ids.shape)}")
    return ids


def _lengths(ids: Ids) -> Any:
    return np.where(ids != PADDING, np.arange(1, ids.shape[1] + 1), 0).max(1, initial=0)
