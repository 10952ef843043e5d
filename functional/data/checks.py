"""Checks a user's arrays against a graph on the host, before JAX can clamp, truncate or broadcast them."""

import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, cast

import jax
import numpy as np

from functional.activations import Softmax
from functional.core.layer import Context, Variables
from functional.core.numerics import is_traced
from functional.core.programs import bounded_jit
from functional.core.signals import Spec, fill_padding
from functional.data.batch import Batch, as_batch, read_batch
from functional.data.holes import IGNORED, as_mask, holes_of, join_masks
from functional.graph import Graph
from functional.graph.execution import run
from functional.graph.ports import Input, Output, Port, fits

Shape = tuple[int, ...]

_MOST_SHAPES = 256


class BatchChecker:
    """Puts batches in order for one model: every field a dict by name, in the model's dtype, with ids as int32.

    Values are checked unless they are traced; shapes always are. ``wanted`` are the nodes to be computed, and
    inputs that they do not depend on may be left out.
    """

    def __init__(
        self, graph: Graph, params: Variables, statistics: Variables, dtype: str, wanted: tuple[str, ...]
    ) -> None:
        self.graph, self.variables, self.dtype, self.wanted = graph, (params, statistics), dtype, wanted

    def inputs(self, inputs: Any, masks: Any) -> Batch:
        """A batch with no labels."""
        graph = self.graph
        names, needed = [port.name for port in graph.inputs], _needed_inputs(graph, self.wanted)
        given, given_masks = _by_name(inputs, names, needed, "input"), _by_name(masks, names, needed, "input mask")
        batch = Batch({}, {}, {}, {})
        for port in graph.inputs:
            if port.name not in needed:
                continue
            if port.name not in given:
                raise ValueError(f"input {port.name!r} is missing; the model takes {list(needed)}")
            what = f"input {port.name!r}"
            x = port.conform(_as_array(given[port.name], what))
            _check_input_shape(graph, port, x.shape)
            batch.inputs[port.name] = _as_ids(x, what) if port.ids else x.astype(self.dtype, copy=False)
            if port.name in given_masks:
                batch.input_mask[port.name] = self._mask(given_masks[port.name], port, x.shape, port.ids, what)
            if (holes := holes_of(given[port.name])) is not None:
                present = as_mask(port.conform(holes), port, port.ids, what, whole_steps=True)
                other = port.read(x, batch.input_mask.get(port.name)).mask
                batch.input_mask[port.name] = join_masks(present, other).astype(self.dtype)
        sizes = {name: x.shape[0] for name, x in batch.inputs.items() if x.ndim}
        if len(set(sizes.values())) > 1 or 0 in sizes.values():
            raise ValueError(f"the inputs must hold the same number of examples, and at least one; they hold {sizes}")
        self._check_ids(batch)
        return batch

    def __call__(self, data: Any) -> Batch:
        """A batch with the labels of every output that takes them."""
        data = as_batch(data)
        batch, graph = self.inputs(data.inputs, data.input_mask), self.graph
        names = [port.name for port in graph.outputs]
        needed = [port.name for port in graph.outputs if port.takes_labels]
        given, masks = (
            _by_name(data.labels, names, needed, "label"),
            _by_name(data.label_mask, names, needed, "label mask"),
        )
        shapes = self.shapes(batch, self.wanted)
        for port in graph.outputs:
            if port.name not in needed:
                continue
            if port.name not in given:
                raise ValueError(f"there are no labels for output {port.name!r}")
            what, shape = f"the labels of output {port.name!r}", shapes[port.name]
            labels = _as_array(given[port.name], what)
            ids = _holds_classes(port, labels.shape, shape)
            labels = labels.reshape(shape[:-1] if ids else port.outer_shape((*shape[:-1], -1)))
            if port.name in masks:
                batch.label_mask[port.name] = self._mask(masks[port.name], port, labels.shape, ids, what)
            if (holes := holes_of(given[port.name])) is not None:
                self._leave_out(batch, port, as_mask(holes.reshape(labels.shape), port, ids, what), what)
            if ids:
                labels = _as_ids(labels, what)
                traced = isinstance(labels, jax.core.Tracer)
                if traced or labels.view(np.uint32).max() >= shape[-1]:  # one pass finds negative ids too
                    if port.loss and port.loss.by_position if traced else IGNORED in labels:
                        self._leave_out(batch, port, labels != IGNORED, what)
                    _check_range(labels, batch.label_mask.get(port.name), shape[-1], what, "classes")
            elif isinstance(port.activation, Softmax) and isinstance(labels, np.ndarray):
                _warn_of_several_classes(port, labels)
            batch.labels[port.name] = labels if ids else labels.astype(self.dtype, copy=False)
        return batch

    def _leave_out(self, batch: Batch, port: Output, present: Any, what: str) -> None:
        """Narrow the label mask to the labels that are ``present``."""
        assert port.loss is not None
        if (
            port.loss.label_mask_decides
            and port.inherit_mask
            and batch.input_mask
            and port.name not in batch.label_mask
        ):
            if is_traced(present):
                return
            if present.ndim > 1:
                raise ValueError(f"{what} leave some steps out, so this model needs a label mask for its padding too")
        mask = batch.label_mask.get(port.name)
        batch.label_mask[port.name] = join_masks(present, mask, port.channels_first).astype(self.dtype)

    def _mask(self, given: Any, port: Port, shape: Shape, ids: bool, what: str) -> Any:
        mask = _as_array(given, f"the mask of {what}")
        if ids and mask.shape == (*shape, 1):
            mask = mask[..., 0]
        inner = shape if ids else port.inner_shape(shape)
        sizes = port.inner_shape(mask.shape) if mask.ndim == len(shape) and not ids else mask.shape
        exact = 2 if len(inner) + ids == 3 else 1  # batch and time must match; other axes may broadcast
        agree = all(a == b or (a == 1 and axis >= exact) for axis, (a, b) in enumerate(zip(sizes, inner, strict=False)))
        if not (agree and exact <= len(sizes) <= len(inner)):
            expected = list(inner if ids else inner[:-1])
            raise ValueError(f"the mask of {what} must have the shape {expected}, not {list(mask.shape)}")
        return mask.astype(self.dtype, copy=False)

    def shapes(self, batch: Batch, names: tuple[str, ...]) -> dict[str, Shape]:
        """The channels-last shapes of the nodes ``names``, for a checked batch."""
        key = tuple((name, x.shape, x.dtype) for name, x in batch.inputs.items())
        known = _shape_cache(self.graph, names)
        if (shapes := known.get(key)) is None:
            if len(known) >= _MOST_SHAPES:
                known.clear()
            signals = jax.eval_shape(partial(_signals, self.graph, names), self.variables, batch)
            shapes = known[key] = {name: signal.value.shape for name, signal in signals.items()}
        return shapes

    def _check_ids(self, batch: Batch) -> None:
        readers = _id_readers(self.graph, self.wanted)
        if not readers or is_traced(batch):
            return
        for label, source, limit in readers:
            if source in batch.inputs:
                ids, mask = read_batch(self.graph, batch).inputs[source]
            elif is_traced(self.variables):
                continue
            else:
                ids, mask = _jitted_signals(self.graph, (source,), self.variables, batch)[source]
            if not is_traced(ids):
                what = f"the ids that {label} reads"
                _check_range(_as_ids(np.asarray(ids), what), mask, limit, what, "ids")


def _signals(graph: Graph, wanted: tuple[str, ...], variables: tuple[Variables, Variables], batch: Batch) -> object:
    feed = read_batch(graph, batch)
    return run(graph, *variables, feed.inputs, Context(feed.size), wanted).signals


_jitted_signals: Any = bounded_jit(_signals, static_argnums=(0, 1))


@lru_cache(maxsize=256)
def _shape_cache(graph: Graph, wanted: tuple[str, ...]) -> dict[object, dict[str, Shape]]:
    return {}


@lru_cache(maxsize=256)
def _needed_inputs(graph: Graph, wanted: tuple[str, ...]) -> tuple[str, ...]:
    needed = graph.ancestors(wanted)
    return tuple(port.name for port in graph.inputs if port.name in needed)


@lru_cache(maxsize=256)
def _id_readers(graph: Graph, wanted: tuple[str, ...]) -> tuple[tuple[str, str, int], ...]:
    needed = graph.ancestors(wanted)
    limits = ((node, node.layer.id_limit()) for node in graph.nodes if node.name in needed)
    return tuple((node.label, node.inputs[0], limit) for node, limit in limits if limit is not None)


def _by_name(given: Any, names: Sequence[str], needed: Sequence[str], what: str) -> dict[str, Any]:
    """One array, a sequence for all ``names`` or for the ``needed`` ones, or a mapping, as a dict with no ``None``."""
    if given is None:
        return {}
    if isinstance(given, Mapping):
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"there is no {what} named {unknown[0]!r}; the names are {list(names)}")
        pairs = list(given.items())
    else:
        several = isinstance(given, tuple) or (isinstance(given, list) and _lists_arrays(given, len(needed)))
        arrays = list(given) if several else [given]
        if len(arrays) not in (len(names), len(needed)):
            raise ValueError(f"expected {len(needed)} {what} array(s), for {list(needed)}, but got {len(arrays)}")
        pairs = list(zip(names if len(arrays) == len(names) else needed, arrays, strict=True))
    return {name: value for name, value in pairs if value is not None}


def _lists_arrays(given: list[Any], count: int) -> bool:
    """A list is several arrays where several are needed; otherwise it is the rows of one."""
    return count > 1 and all(item is None or hasattr(item, "shape") or isinstance(item, list) for item in given)


def _as_array(given: object, what: str) -> Any:
    if isinstance(given, jax.core.Tracer):
        return given
    try:
        array = np.asarray(given.filled(0) if isinstance(given, np.ma.MaskedArray) else given)
    except ValueError as error:
        raise ValueError(f"the rows of {what} differ in length: pad them, and give a mask") from error
    if array.dtype == object and hasattr(given, "iloc") and _all_numeric(given):
        return cast(Any, given).to_numpy(float, na_value=np.nan)
    if array.dtype.kind not in "biuf" and array.dtype.name != "bfloat16":
        raise TypeError(f"{what} must hold real numbers, not {array.dtype}")
    return array


def _all_numeric(table: Any) -> bool:
    """Whether the columns of a pandas object hold numbers, though of several types or nullable ones."""
    return all(dtype.kind in "biuf" for dtype in (table.dtypes if table.ndim == 2 else [table.dtype]))


def _as_ids(array: Any, what: str) -> Any:
    if array.dtype == np.int32 or isinstance(array, jax.core.Tracer):
        return array.astype(np.int32, copy=False)
    with np.errstate(invalid="ignore"):
        ids = array.astype(np.int32)
    if (wrong := ids != array).any():
        place = np.argwhere(wrong)[0].tolist()
        raise ValueError(f"{what} must be whole numbers in range, but there is {array[tuple(place)]} at {place}")
    return ids


def _check_range(ids: Any, mask: Any, limit: int, what: str, noun: str) -> None:
    if is_traced(ids, mask) or (ids.min() >= 0 and ids.max() < limit):
        return
    wrong = np.asarray(fill_padding((ids < 0) | (ids >= limit), mask))
    if wrong.any():
        place = np.argwhere(wrong)[0].tolist()
        raise ValueError(
            f"{what} hold {ids[tuple(place)]} at {place}, out of range for {limit} {noun} (0 to {limit - 1})"
        )


def _warn_of_several_classes(port: Output, labels: Any) -> None:
    axis = 1 if port.channels_first else -1
    one_hot = np.count_nonzero(labels) * labels.shape[axis] == labels.size  # a quick look, for the usual case
    if not (one_hot or port.yes_or_no) and ((labels == 1).sum(axis) > 1).any():
        warnings.warn(
            f"some labels of output {port.name!r} mark several classes at once, but a softmax chooses one: use a "
            'sigmoid with BinaryCrossEntropy, as zoo.init(task="multilabel") does',
            stacklevel=2,
        )


def _check_input_shape(graph: Graph, port: Input, shape: Shape) -> None:
    if port.shape is None:
        return
    expected = (None, *port.shape)
    if fits(shape, expected):
        return
    axes = port.axes(len(expected), ids=port.ids)
    described = ", ".join(axis if size is None else f"{axis}={size}" for axis, size in zip(axes, expected, strict=True))
    readers = [node for node in graph.nodes if port.name in graph.ancestors([node.name])]
    reader = next((node for node in readers if node.in_features is not None), readers[0] if readers else None)
    who = f"{reader.label} reads input {port.name!r} as" if reader else f"input {port.name!r} must be"
    raise ValueError(f"{who} [{described}], but it has the shape {list(shape)}{_remedy(port, shape, expected)}")


def _remedy(port: Input, shape: Shape, expected: tuple[int | None, ...]) -> str:
    source, target = (-1, 1) if port.channels_first else (1, -1)
    moved = (
        (shape[0], shape[-1], *shape[1:-1]) if port.channels_first and shape else (*shape[:1], *shape[2:], *shape[1:2])
    )
    if len(shape) > 2 and fits(moved, expected):
        loading = ', or convert the model with layout="channels_last"' if port.channels_first else ""
        return f". Move the axis with np.moveaxis(x, {source}, {target}){loading}"
    return ". If that is one example, give x[None]" if fits((1, *shape), expected) else ""


def _holds_classes(port: Output, given: Shape, shape: Shape) -> bool:
    """Whether labels of the shape ``given`` are class ids, as opposed to targets. Any third shape is an error."""
    assert port.loss is not None
    width, positions = port.loss.label_width(shape[-1]), shape[:-1]
    if given == port.outer_shape((*positions, width)) or (width == 1 and given == positions):
        return False
    if port.classifies:
        if given in (positions, port.outer_shape((*positions, 1))):
            return True
        alternative = f", or {Spec(positions)} for class ids"
    else:
        alternative = ""
    expected = zip(port.axes(len(shape)), port.outer_shape((*positions, width)), strict=True)
    described = ", ".join(f"{axis}={size}" for axis, size in expected)
    raise ValueError(f"the labels of output {port.name!r} must be [{described}]{alternative}; they are {list(given)}")
