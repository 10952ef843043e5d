"""The contract of the steps that lead from what people have to the arrays that a graph reads, and back to text.

A step is a `Static` value that is attached to a model, so it is saved with it and never reaches a compiled function.
One that is large keeps its bulk in a ``bytes`` or ``str`` field, whose hash Python remembers, and unpacks it in a
``cached_property``. Arithmetic is no step: it is the `Scaling` of a port, and runs in the graph.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray

from functional.core.static import Static, describe
from functional.core.warning import warn_beyond
from functional.data.batch import Batch
from functional.data.labels import Words
from functional.graph import Graph

Rows = NDArray[np.intp]
Random = np.random.Generator | None


class PreparationWarning(UserWarning):
    """Something was assumed in preparing data, or a model's preparation is not where its user may expect it."""


@dataclass(frozen=True, eq=False)
class Examples:
    """Raw data that has been looked over. Its arrays are made a batch at a time.

    Attributes:
        count: How many examples there are.
        take: ``take(rows, random)`` is the `Batch` of those examples, in the model's own layout. ``random`` is a
            generator in training, for augmentation, and otherwise ``None``. It may leave out the labels.
        labels: One for each example: `Words`, an array, or a dict of these by output.
        lengths: For sequences, the steps of each. ``take`` pads to the longest of its rows, and no further.
        token_steps: For each text, the step at which each word starts, where a word may take several.
        names: What to call each example, such as its file.
        streamed: Whether the arrays are too large, or too random, to be made once for all the examples.
        kept: After a filter, the indices of the raw rows that are left, of ``raw_count``.
        learnt: What was found out in reading, such as a table's columns. Training attaches it to the model.
        unpadded: Whether a batch may hold only sequences of one length.
    """

    count: int
    take: Callable[[Rows, Random], Batch]
    labels: Any = None
    lengths: Sequence[int] | None = None
    token_steps: Sequence[Sequence[int]] | None = None
    names: Sequence[str] = ()
    streamed: bool = False
    kept: Sequence[int] | None = None
    learnt: tuple[Static, ...] = ()
    unpadded: bool = False
    raw_count: int | None = None

    @classmethod
    def of(cls, arrays: Batch, **fields: Any) -> "Examples":
        """From a batch of all the examples. Its labels may be `Words`."""
        arrays, labels = arrays._replace(labels=None), arrays.labels
        counts = {len(x) for x in jax.tree.leaves(arrays) if x.ndim} or {1}
        if len(counts) > 1:
            raise ValueError(f"the arrays must hold the same number of examples, not {sorted(counts)}")

        def take(rows: Rows, random: Random) -> Batch:
            return Batch(*jax.tree.map(lambda x: x[rows] if x.ndim else x, arrays))

        return cls(counts.pop(), take, **{"labels": labels} | fields)

    def left_of(self, raw_count: int, kept: Sequence[int]) -> "Examples":
        """These examples, as the rows ``kept`` that a filter left of so many."""
        return replace(self, kept=kept, raw_count=raw_count) if len(kept) < raw_count else self

    def batch(self, most: int | None = None) -> Batch:
        """All the examples, or the first so many, without augmentation."""
        return self.take(np.arange(self.count)[:most], None)

    def subset(self, rows: ArrayLike) -> "Examples":
        """The examples with these indices."""
        chosen = np.asarray(rows, np.intp)
        parts = {name: pick(getattr(self, name), chosen) for name in ("labels", "lengths", "token_steps", "kept")}
        names = self.names and pick(self.names, chosen)
        return replace(
            self, count=len(chosen), take=lambda rows, random: self.take(chosen[rows], random), names=names, **parts
        )

    def split(self, size: int, order: Rows | None = None) -> list[Rows]:
        """The rows of each batch of at most ``size`` examples, taken in ``order`` if that is given."""
        groups = [np.arange(self.count) if order is None else order]
        if self.unpadded and self.lengths is not None:
            lengths = np.asarray(self.lengths)[groups[0]]
            groups = [groups[0][lengths == length] for length in np.unique(lengths)]
        return [rows[start : start + size] for rows in groups for start in range(0, len(rows), size)]


class Reader(Static):
    """The step from raw data to a model's inputs. A model has one: ``model.attach(reader)``.

    Its ``str`` tells the user of an export what to do in its place.
    """

    def read(self, raw: Any, graph: Graph, labelled: bool) -> Examples:
        """The examples in ``raw``, with its labels if ``labelled``. A ``str`` is text, and a ``Path`` a file."""
        raise NotImplementedError

    def input_shapes(self, graph: Graph) -> dict[str, tuple[int | None, ...]]:
        """The shape that it gives one example, for inputs whose ports may leave that open."""
        return {}

    def __str__(self) -> str:
        return f"Raw data is read by {describe(self)}"

    def doubt(self) -> str | None:
        """Why a model that is already trained may have had its data prepared in another way."""
        return None


class Writer(Static):
    """The step between texts and the ids that a model writes. A model has one: ``model.attach(writer)``."""

    def learn(self, texts: Any, graph: Graph) -> "Writer":
        """This step, with whatever an untrained model takes from the ``texts`` that it is to write."""
        return self

    def teach(self, examples: Examples, texts: Any, graph: Graph) -> Examples:
        """``examples``, with the inputs and labels that train the model to write ``texts``."""
        raise NotImplementedError

    def decode(self, ids: ArrayLike) -> list[str]:
        """The texts for ``ids [texts, time]``."""
        raise NotImplementedError


def padded(sequences: Sequence[np.ndarray], axis: int = 0) -> tuple[np.ndarray, NDArray[np.float32]]:
    """One array of ``sequences``, with zeros after each along its own ``axis``, and their mask ``[batch, time]``.

    >>> values, mask = padded([np.array([7, 8]), np.array([9])])
    >>> values.tolist(), mask.tolist()
    ([[7, 8], [9, 0]], [[1.0, 1.0], [1.0, 0.0]])
    """
    lengths = np.array([sequence.shape[axis] for sequence in sequences])
    shape = list(sequences[0].shape)
    shape[axis] = max(1, lengths.max())
    values = np.zeros((len(sequences), *shape), sequences[0].dtype)
    for row, sequence in zip(values, sequences, strict=True):
        row[tuple(map(slice, sequence.shape))] = sequence
    return values, (np.arange(shape[axis]) < lengths[:, None]).astype(np.float32)


def pick(values: Any, rows: Rows) -> Any:
    """Those ``rows`` of an array, a list or `Words`, or of each in a dict."""
    if isinstance(values, Mapping):
        return {name: pick(each, rows) for name, each in values.items()}
    if isinstance(values, Words):
        return values._replace(texts=pick(values.texts, rows), place=lambda row: values.place(rows[row]))
    if values is None or isinstance(values, np.ndarray):
        return values if values is None else values[rows]
    return [values[row] for row in rows]


def warn(message: str) -> None:
    """Issue a `PreparationWarning` that points at the first caller outside this package."""
    warn_beyond(Path(__file__).parents[1], message, PreparationWarning)
