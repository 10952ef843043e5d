"""Cuts what `predict` is given into pieces that fit in memory, and fills them up to a few shapes.

Both are done only where no number can change: for layers that are known to treat each example alone, and, for the
length, to ignore padding. A layer from outside `functional.layers` may say the first of its own class, with a true
attribute ``keeps_examples_apart``.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from functional.core.layer import Layer
from functional.core.numerics import is_traced
from functional.data.batch import Batch, count_examples, split_batch
from functional.data.buckets import lengthened
from functional.data.checks import BatchChecker
from functional.graph import Graph
from functional.graph.structure import port_of
from functional.graph.walking import layers_within
from functional.layers import FlaxLayer, SpaceToBatch

Arrays = tuple[Any, ...]

_USUAL_SHAPES = 2  # so many are run as they come: a service with one shape should not pay for filling
_SMALLEST_PIECE, _ALWAYS_WHOLE = 8, 32
_WIDEST_BYTES = 32 << 20


def in_pieces(
    checker: BatchChecker, batch: Batch, size: int | None, run: Callable[[Batch], Arrays], members: int
) -> Arrays:
    """``run(batch)``, ``size`` examples at a time. It gives the checker's ``wanted``, with ``members`` in front."""
    if size is None and any(isinstance(x, jax.core.Tracer) for x in batch.inputs.values()):
        return run(batch)
    count = count_examples(batch)
    if size is None and count > _ALWAYS_WHOLE and _keeps_examples_apart(checker.graph, checker.wanted):
        size = _fitting_size(checker, batch, members or 1)
    axis = 1 if members else 0
    if size is None or size >= count:
        return _run_filled(checker, batch, count, run, axis)
    parts = [_run_filled(checker, piece, size, run, axis) for piece in split_batch(batch, size)]
    return tuple((jnp if is_traced(arrays[0]) else np).concatenate(arrays, axis) for arrays in zip(*parts, strict=True))


def _run_filled(checker: BatchChecker, batch: Batch, size: int, run: Callable[[Batch], Arrays], axis: int) -> Arrays:
    graph, names = checker.graph, checker.wanted
    shapes, usual = [x.shape for x in batch.inputs.values()], _usual_shapes(graph, names)
    if shapes not in usual and len(usual) < _USUAL_SHAPES:
        usual.append(shapes)
    if shapes in usual or is_traced(batch) or not _keeps_examples_apart(graph, names):
        return run(batch)
    count = count_examples(batch)
    batch, added = lengthened(graph, checker.dtype, batch, names)
    rows = np.minimum(np.arange(min(1 << (count - 1).bit_length(), size if size > count else 2 * count)), count - 1)
    results = []
    for name, y in zip(names, run(jax.tree.map(lambda x: x[rows] if x.ndim else x, batch)), strict=True):
        kept = [*[slice(None)] * axis, slice(count)]
        if added.get(name):
            features_first = port_of(graph, name).channels_first and y.ndim - axis == 3
            kept += [*[slice(None)] * features_first, slice(-added[name])]
        results.append(y[tuple(kept)].copy())
    return tuple(results)


def _fitting_size(checker: BatchChecker, batch: Batch, members: int) -> int:
    """The power of two of examples at which no layer's output is very large."""
    nodes = checker.graph.ancestors(checker.wanted)
    example = lengthened(checker.graph, checker.dtype, next(split_batch(batch, 1)), checker.wanted)[0]
    widest = (
        max(map(math.prod, checker.shapes(example, tuple(sorted(nodes))).values()))
        * np.dtype(checker.dtype).itemsize
        * members
    )
    return max(_SMALLEST_PIECE, 1 << int(_WIDEST_BYTES // max(widest, 1)).bit_length() >> 1)


@lru_cache(maxsize=256)
def _usual_shapes(graph: Graph, names: tuple[str, ...]) -> list[object]:
    return []


@lru_cache(maxsize=256)
def _keeps_examples_apart(graph: Graph, names: tuple[str, ...]) -> bool:
    def known(layer: Layer) -> bool:
        kind, axes = type(layer), (getattr(layer, "axis", -1), *(getattr(layer, "axes", None) or ()))
        ours = kind.__module__.startswith("functional.layers.") and kind not in (FlaxLayer, SpaceToBatch)
        return bool(vars(kind).get("keeps_examples_apart", ours)) and all(axis == -1 or axis > 0 for axis in axes)

    needed = graph.ancestors(names)
    return all(known(layer) for node in graph.nodes if node.name in needed for layer in layers_within(node.layer))
