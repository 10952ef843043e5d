"""From Paddle's samples, which are ragged lists, to padded arrays and masks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from compat.paddle.lowering.input_types import describe_type
from compat.paddle.lowering.storage import Column, origin_of
from compat.paddle.parts.sparse import as_pairs
from compat.paddle.schema.data_types import DataType
from functional import Batch, Graph, Model, Signal

Feeding = Mapping[str, int] | Sequence[str] | None
Rows = np.ndarray


def batch_of(model: Model, samples: Sequence[object], feeding: Feeding = None) -> Batch:
    """Paddle's samples as a batch for a converted model, with sequences padded to ``[batch, time, ...]`` and masked.

    A sample is a dict by data layer name, or a tuple whose order ``feeding`` gives: names, or a position for each name.
    """
    columns = origin_of(model).columns
    return as_batch(model.graph, columns, read_columns(columns, samples, positions(columns, feeding)))


def positions(columns: Sequence[Column], feeding: Feeding) -> dict[str, int]:
    """The place of each data layer in a sample."""
    if isinstance(feeding, Mapping):
        return dict(feeding)
    return {name: place for place, name in enumerate(feeding or [column.name for column in columns])}


def read_columns(columns: Sequence[Column], samples: Sequence[Any], places: Mapping[str, int]) -> dict[str, Signal]:
    """Those of ``columns`` that the samples hold, as checked NumPy arrays."""
    if not len(samples):
        raise ValueError("a batch holds no samples")
    first = samples[0]
    if not isinstance(first, Mapping | Sequence | np.ndarray):
        raise ValueError(f"a sample must be a tuple or a dict, not {first!r}; was the reader passed through batch()?")
    keys: Mapping[str, Any] = (
        {name: name for name in first}
        if isinstance(first, Mapping)
        else {name: place for name, place in places.items() if place < len(first)}
    )
    data, lengths = {}, dict[str, tuple[str, Rows]]()
    for column in (column for column in columns if column.name in keys):
        try:
            data[column.name] = signal = _read(column, [sample[keys[column.name]] for sample in samples])
        except (LookupError, TypeError, ValueError) as error:
            kind = describe_type(column.type)
            raise ValueError(f"the samples do not fit data layer {column.name!r}, of type {kind}: {error}") from None
        if signal.mask is not None:
            own = np.asarray(signal.mask).sum(1)
            other, expected = lengths.setdefault(column.time_line, (column.name, own))
            if (own != expected).any():
                place = int((own != expected).argmax())
                raise ValueError(
                    f"sample {place} has {own[place]:.0f} steps of {column.name!r}"
                    f" but {expected[place]:.0f} of {other!r}, which are read side by side"
                )
    return data


def as_batch(graph: Graph, columns: Sequence[Column], data: Mapping[str, Signal]) -> Batch:
    """``data`` as the inputs and labels of ``graph``, each by name."""
    inputs = {port.name: data[port.name] for port in graph.inputs if port.name in data}
    ports, labels = {port.name: port for port in graph.outputs}, {}
    for column in (column for column in columns if column.name in data):
        for name in column.labels:
            (value, mask), loss = data[column.name], ports[name].loss
            numbers = column.type.ids and not (loss and loss.classifies)
            labels[name] = Signal(value[..., None].astype("float32") if numbers else value, mask)
    values = ({name: x.value for name, x in signals.items()} for signals in (inputs, labels))
    masks = ({name: x.mask for name, x in signals.items() if x.mask is not None} for signals in (inputs, labels))
    return Batch(*values, *masks)


def require_columns(data: Mapping[str, Signal], needed: Sequence[str]) -> None:
    """Refuse samples that lack one of the data layers ``needed``."""
    if missing := [name for name in needed if name not in data]:
        raise ValueError(f"the samples hold nothing for data layer {missing[0]!r}; the network reads {list(needed)}")


def padded_length(longest: int) -> int:
    """The next of 1, 8, 16, 24, 32, 48, 64, 96 and so on. Each length costs a compilation, and changes no number."""
    step = max(8, 2 ** (longest - 1).bit_length() // 4)
    return 1 if longest == 1 else -(-longest // step) * step


def _read(column: Column, items: list[Any]) -> Signal:
    if not column.type.sequence:
        return Signal(_rows(column, items))  # type: ignore[arg-type]
    lengths = np.array([len(item) for item in items])
    if not lengths.any():
        raise ValueError("all the sequences are empty")
    rows = _rows(column, [row for item in items for row in item])
    present = np.arange(padded_length(int(lengths.max()))) < lengths[:, None]
    padded = np.zeros(present.shape + rows.shape[1:], rows.dtype)
    padded[present] = rows
    return Signal(padded, present.astype("float32"))  # type: ignore[arg-type]


def _rows(column: Column, rows: list[Any]) -> Rows:
    kind = column.type
    if kind.type == DataType.Index:
        ids = _integers(rows, column.limit or 2**31)
        if ids.size != len(rows):
            raise ValueError("a row must be one integer")
        return ids.reshape(-1)
    if kind.type == DataType.Dense:
        dense = _numbers(rows).astype("float32", copy=False).reshape(len(rows), -1)
        if dense.shape[1] != kind.dim:
            raise ValueError(f"a row has {dense.shape[1]} values")
        return dense
    entries = [entry for row in rows for entry in row]
    places, values = (
        (entries, 1) if kind.type == DataType.SparseNonValue else _numbers(entries).reshape(len(entries), 2).T
    )
    where = np.repeat(np.arange(len(rows)), [len(row) for row in rows]), _integers(places, kind.dim)
    if column.pairs:
        return as_pairs(*where, values, len(rows))
    dense = np.zeros((len(rows), kind.dim), "float32")
    np.add.at(dense, where, values)
    return dense


def _numbers(given: object) -> Rows:
    array = np.asarray(given)
    if array.dtype.kind not in "biuf":
        raise ValueError("they hold something other than numbers")
    return array


def _integers(given: object, limit: int) -> Rows:
    array = _numbers(given)
    wrong = ~((array >= 0) & (array < limit) & (array == np.floor(array)))
    if wrong.any():
        raise ValueError(f"{array[wrong][0]} is not a whole number from 0 to {limit - 1}")
    return array.astype("int32")
