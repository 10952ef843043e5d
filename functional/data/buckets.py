"""Pads batches of sequences to a few lengths, so that few shapes are compiled, but only where no number can change.

That is proved from the graph, node by node, for exact classes of layer. An unknown layer that reads a sequence
rules it out, and so does batch normalisation that counts padding, or a window that would reach into the new steps.
A layer of another class may say that no later step affects it, with a true attribute ``reads_only_the_past``.
"""

from collections.abc import Callable, Set
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from functional import layers
from functional.activations import Tanh
from functional.core.layer import Layer
from functional.data.batch import Batch
from functional.graph import Graph
from functional.graph.ports import Input, Port
from functional.layers.crf import PathLikelihood

_SHORTEST = 16
_STEP_BY_STEP = (layers.Dense, layers.Embedding, layers.Activate, layers.ApplyMask, layers.StopGradient)
_SKIPS_MASKED_STEPS = (layers.LayerNorm, layers.SinusoidalPositions, layers.MultiHeadAttention, layers.TransformerBlock)


class _Sequence(NamedTuple):
    """A signal that gains masked steps when the input ``source`` does, and is otherwise as it was."""

    source: str
    zeroed: bool = False
    """Whether the new steps hold 0, as a window's own padding does."""


class _UnprovenError(Exception):
    """Padding might change a number."""


def padding_for(graph: Graph, dtype: str) -> Callable[[Batch], Batch] | None:
    """What pads a checked batch's sequences to a power of two; ``None`` if the graph reads none."""
    return partial(_pad_batch, graph, dtype) if any(map(_may_vary, graph.inputs)) else None


def padding_is_harmless(graph: Graph) -> bool:
    """Whether a sequence is proven to give the same numbers in a padded batch as it does alone."""
    ports = [port for port in graph.inputs if _may_vary(port)]
    if any(port.shape is None or len(port.shape) != 2 - port.ids for port in ports):
        return False
    sequences, lost = _trace(graph, tuple(port.name for port in ports), _output_nodes(graph))
    return bool(sequences) and not lost and _losses_ignore_padding(graph, sequences.keys())


def lengthened(graph: Graph, dtype: str, batch: Batch, wanted: tuple[str, ...]) -> tuple[Batch, dict[str, int]]:
    """A checked batch with padded inputs, if that changes no node that is ``wanted``, and the steps that each gains."""
    ports = [port for port in graph.inputs if _may_vary(port) and _is_sequence(port, batch.inputs.get(port.name))]
    sequences, lost = _trace(graph, tuple(port.name for port in ports), wanted)
    steps = {port.name: batch.inputs[port.name].shape[_time_axis(port, batch.inputs[port.name])] for port in ports}
    if not sequences or min(steps.values()) <= lost or any(mask.ndim != 2 for mask in batch.input_mask.values()):
        return batch, {}
    padded = Batch(*map(dict, batch))
    extra = {name: max(_SHORTEST, 1 << (count - 1).bit_length()) - count for name, count in steps.items()}
    for port in ports:
        name, x = port.name, batch.inputs[port.name]
        padded.inputs[name] = _extend(x, _time_axis(port, x), extra[name], port.padding_id or 0)
        if name in batch.input_mask or port.padding_id is None:
            mask = batch.input_mask.get(name, np.ones((len(x), steps[name]), dtype))
            padded.input_mask[name] = _extend(mask, 1, extra[name])
    return padded, {name: extra[sequence.source] for name, sequence in sequences.items()}


def _pad_batch(graph: Graph, dtype: str, batch: Batch) -> Batch:
    padded, added = lengthened(graph, dtype, batch, _output_nodes(graph))
    if any(mask.ndim != 2 for mask in batch.label_mask.values()) or not _losses_ignore_padding(graph, added.keys()):
        return batch
    for output in graph.outputs:
        if output.name in added and (y := batch.labels.get(name := output.name)) is not None:
            axis, more = _time_axis(output, y), added[name]
            padded.labels[name] = _extend(y, axis, more)
            if name in batch.label_mask or not output.inherit_mask:
                padded.label_mask[name] = _extend(
                    batch.label_mask.get(name, np.ones((len(y), y.shape[axis]), dtype)), 1, more
                )
    return padded


def _output_nodes(graph: Graph) -> tuple[str, ...]:
    return tuple(name for port in graph.outputs for name in (port.name, *port.extras))


def _losses_ignore_padding(graph: Graph, growing: Set[str]) -> bool:
    return all(
        growing.isdisjoint(port.extras) and (port.name not in growing or (port.takes_labels and port.loss.by_position))
        for port in graph.outputs
        if port.loss is not None and type(port.loss) is not PathLikelihood
    )


def _may_vary(port: Input) -> bool:
    return port.shape is None or None in port.shape


def _is_sequence(port: Input, x: Any) -> bool:
    return x is not None and x.ndim == (2 if port.ids else 3)


def _time_axis(port: Port, array: Any) -> int:
    return 2 if port.channels_first and array.ndim == 3 else 1


def _extend(array: Any, axis: int, count: int, fill: int = 0) -> object:
    shape = (*array.shape[:axis], count, *array.shape[axis + 1 :])
    return np.concatenate([array, np.full(shape, fill, array.dtype)], axis)


@lru_cache(maxsize=256)
def _trace(graph: Graph, inputs: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[dict[str, _Sequence], int]:
    """The signals that grow with ``inputs``, or none if those ``wanted`` are not proven to stay the same.

    Also the most steps that unpadded windows take away: padding must not hide that a sequence is too short for them.
    """
    found = {port.name: _Sequence(port.name, not port.ids) for port in graph.inputs if port.name in inputs}
    needed, lost = graph.ancestors(wanted), 0
    try:
        for node in (node for node in graph.nodes if node.name in needed):
            sources = [found.get(name) for name in node.inputs]
            if any(sources) and (result := _after(node.layer, sources)):
                found[node.name], conv = result, node.layer
                if isinstance(conv, layers.Conv) and conv.padding not in ("same", "causal"):
                    lost += max(0, conv.extents[0] - 1 - (0 if isinstance(conv.padding, str) else sum(conv.padding[0])))
    except _UnprovenError:
        return {}, 0
    return found, lost


def _after(layer: Any, inputs: list[_Sequence | None]) -> _Sequence | None:
    """What ``layer`` makes of its inputs, of which some are sequences; ``None`` if its output does not grow."""
    kind, first = type(layer), inputs[0]
    if kind is layers.RepeatOverTime and first is None and inputs[1]:
        return _Sequence(inputs[1].source)
    if first is None or not all(inputs):
        raise _UnprovenError
    if kind is layers.CRF:
        return None if layer.gives == "transitions" else _Sequence(first.source, zeroed=True)
    if (kind is layers.DotAttention and len(inputs) == 3) or (kind is layers.OverTime and _only_attends(layer)):
        return _Sequence(first.source)
    if kind is layers.FinalState and _after(layer.layer, inputs):
        return None
    if kind in (layers.FirstStep, layers.LastStep) or (kind is layers.GlobalPool and layer.axes in (None, (1,))):
        return None
    if kind is layers.Bidirectional and _is_recurrent(layer.layer, backwards=True):
        return _Sequence(first.source, zeroed=True)
    if _is_recurrent(layer, backwards=False) or (kind is layers.Conv and first.zeroed and _ignores_padding(layer)):
        return _Sequence(first.source, zeroed=kind is not layers.Conv or layer.zero_masked)
    if "reads_only_the_past" in vars(kind) and layer.reads_only_the_past:  # its own claim, not an inherited one
        return _Sequence(first.source)
    # Lengths grow to a power of two, which a table of another length might not hold.
    has_room = kind is layers.LearnedPositions and layer.length >= _SHORTEST and layer.length.bit_count() == 1
    if has_room or (kind in _SKIPS_MASKED_STEPS and len(inputs) == 1):
        return _Sequence(first.source, zeroed=True)
    if kind is layers.Dropout or (kind is layers.Subset and layer.axis == -1):
        return first
    joins = kind is layers.ElementWise or (kind is layers.Merge and layer.axis == -1)
    if kind in _STEP_BY_STEP or joins or (kind is layers.BatchNorm and not layer.count_padding):
        return _Sequence(first.source, zeroed=layer.zero_masked)
    raise _UnprovenError


def _only_attends(layer: layers.OverTime) -> bool:
    """Whether it steps forward along its first input, and reads the others only as the keys and values of attention."""
    statics, step = set(layer.statics), layer.step
    attends = {node.name for node in step.nodes if type(node.layer) is layers.DotAttention and len(node.inputs) == 3}
    read = {name for node in step.nodes for name in node.inputs[: 1 if node.name in attends else None]}
    read |= {port.name for port in step.outputs} | {memory.source for memory in layer.memories}
    return bool(attends) and statics == set(layer.input_names[1:]) and statics.isdisjoint(read) and not layer.reverse


def _is_recurrent(layer: Layer, *, backwards: bool) -> bool:
    """Whether ``layer`` is a known recurrent one that reaches the real steps with its state untouched.

    One that runs on through the padding must also stay finite there.
    """
    if type(layer) not in (layers.LSTM, layers.GRU, layers.SimpleRNN):
        return False
    assert isinstance(layer, layers.Recurrent)
    return layer.on_padding != "ignore" or not (backwards or layer.reverse or layer.activation != Tanh())


def _ignores_padding(conv: layers.Conv) -> bool:
    """Whether every window that the new steps add is masked, and every old one keeps its mask."""
    if conv.strides != (1,):
        return False
    if conv.padding in ("same", "causal"):
        return True
    after = 0 if isinstance(conv.padding, str) else conv.padding[0][1]
    return after == 0 if conv.mask_rule == "all" else after >= conv.extents[0] - 1
