"""Runs a function of batches over raw examples, so that each gets the answer that it would get alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from functional.data.batch import Batch
from functional.data.buckets import padding_is_harmless
from functional.data.steps import Examples
from functional.graph.ports import Port
from functional.graph.structure import port_of
from functional.model.reading import is_raw, read_examples, reading_graph
from functional.model.scaling import normalized

if TYPE_CHECKING:
    from functional.model import Model

_BATCH_SIZE, _STREAMED_BATCH_SIZE = 256, 32


def examples_for(model: "Model", inputs: object, mask: object, wanted: tuple[str, ...]) -> tuple["Model", Examples]:
    """Those in arrays or in raw data, for the nodes ``wanted``; and the model, with the scaling that raw data needs."""
    if not is_raw(model, inputs):
        return model, Examples.of(model.checker(wanted).inputs(inputs, mask))
    if mask is not None:
        raise ValueError("a mask goes with arrays: raw data gets its own")
    model = normalized(model)
    return model, read_examples(model, inputs, wanted=wanted)


def predict_raw(
    predict: Callable[..., Any], model: "Model", raw: object, mask: object, names: tuple[str, ...], size: int | None
) -> tuple[Any, ...]:
    """The values of the nodes ``names``, from a ``predict`` that takes arrays."""
    model, examples = examples_for(model, raw, mask, names)

    def run(batch: Batch) -> Any:
        arrays = predict(model, batch.inputs, mask=batch.input_mask, outputs=names)
        if examples.lengths is None:  # any padding is the user's own
            return arrays
        return [
            _without_padding(y, batch, port_of(model.graph, name), np.ndim(model.step))
            for name, y in zip(names, arrays, strict=True)
        ]

    return answer_each(model, examples, run, size)


def _without_padding(y: np.ndarray, batch: Batch, port: Port, axis: int) -> np.ndarray:
    """With zeros at the steps that a batch's shorter sequences do not have. The batch lies along ``axis``."""
    masks = list(batch.input_mask.values())
    if len(masks) != 1 or y.ndim - axis != 3 or masks[0].shape != port.inner_shape(y.shape[axis:])[:2]:
        return y
    return np.where(port.write(masks[0][..., None]) != 0, y, 0)


def output_lengths(model: "Model", examples: Examples, name: str, steps: int) -> Sequence[int] | None:
    """How many of the node's ``steps`` each sequence has. A stride or an upsampling changes that from its length."""
    lengths = examples.lengths
    if lengths is None or max(lengths) == steps:
        return lengths

    def alone(row: int) -> int:
        batch = examples.take(np.array([row]), None)
        with model.numerics.scope():
            y = jax.eval_shape(lambda model: model.predict(batch.inputs, mask=batch.input_mask, outputs=name), model)
        return int(port_of(model.graph, name).inner_shape(y.shape)[1])

    row_of_length = {length: row for row, length in enumerate(lengths)}
    found = {length: alone(row) for length, row in row_of_length.items()}
    return [found[length] for length in lengths]


def answer_each(
    model: "Model", examples: Examples, run: Callable[[Batch], Sequence[np.ndarray]], size: int | None = None
) -> tuple[np.ndarray, ...]:
    """What ``run`` gives for batches of ``size``, joined in the order of the ``examples``. Zeros fill up sequences."""
    if size is not None and size < 1:
        raise ValueError(f"batch_size must be at least 1, not {size}")
    lengths, axis = examples.lengths, np.ndim(model.step)  # an ensemble's members come first
    size = size or (_STREAMED_BATCH_SIZE if examples.streamed else examples.count if lengths is None else _BATCH_SIZE)
    unpadded = lengths is not None and not padding_is_harmless(reading_graph(model))
    order = None if lengths is None else np.argsort(lengths, kind="stable")
    pieces = replace(examples, unpadded=unpadded).split(size, order)
    parts = [run(examples.take(rows, None)) for rows in pieces]
    if len(parts) == 1 and order is None:
        return tuple(parts[0])
    results = []
    for arrays in zip(*parts, strict=True):
        shape = np.max([y.shape for y in arrays], 0)
        shape[axis] = examples.count
        results.append(np.zeros(shape, arrays[0].dtype))
        for rows, y in zip(pieces, arrays, strict=True):
            results[-1][tuple(rows if each == axis else slice(n) for each, n in enumerate(y.shape))] = y
    return tuple(results)
