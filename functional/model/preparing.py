"""From raw data and the names of classes to the batches that train or measure a model."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from functional.data.batch import Batch
from functional.data.buckets import padding_is_harmless
from functional.data.classes import Cells, Lists, as_labels, find_order
from functional.data.labelling import Labels, by_port, reconstructs, with_labels
from functional.data.labels import Words
from functional.data.port_sizes import has_time, label_width, labelled_outputs, size_of
from functional.data.preparation import classes_of, preparation_of
from functional.data.raw import Columns, as_table, holds_objects, is_frame
from functional.data.steps import Examples, Reader, Writer, pick, warn
from functional.data.tables import Table
from functional.data.texts import TextReader, independent_classes
from functional.model.naming import named
from functional.model.objective import loss_nodes
from functional.model.reading import is_raw, is_trained, read_examples, reading_graph
from functional.model.scaling import held_scalings, normalized, warn_of_held_scaling

if TYPE_CHECKING:
    from functional.model import Model

_SHORT = 64  # steps, up to which it is cheaper to pad every sequence alike than to compile for several lengths


def prepare(model: "Model", raw: Any, labels: Any = None) -> Batch:
    """The `Batch` that the model's graph would get for ``raw``: strings, a table or paths. Arrays stay as they are.

    Scaling is part of the graph, so it is not yet applied.

    Args:
        model: The model, with its steps and classes.
        raw: Whatever `predict` takes.
        labels: Names or numbers; lists of tags; or the texts that the model is to write.
    """
    if not (is_raw(model, raw) or holds_objects(labels)):
        return Batch(raw, labels)
    if is_raw(model, raw):
        warn_of_held_scaling(model, "this batch is unscaled")
    examples = read_examples(model, raw) if labels is None else labelled(model, Batch(raw, labels))[1]
    whole = examples.batch()
    ports = (model.graph.inputs, labelled_outputs(model.graph)) * 2
    fields = (by_port(field, among) for field, among in zip(whole, ports, strict=True))
    return Batch(*(
        next(iter(field.values())) if len(field) == len(among) == 1 else field or None
        for field, among in zip(fields, ports, strict=True)
    ))  # fmt: skip


def for_training(model: "Model", data: Any, *, whole: bool = True) -> tuple["Model", Any]:
    """The model with what it learns from ``data``, and that as arrays or `Examples`. Batches are left for their turn.

    Unless the data is ``whole``, as opposed to one process's share, nothing may be learnt from it.
    """
    if isinstance(data, Examples):
        return model, _arrays_if_small(model, data)
    first, data = _first_batch(model, data)
    batch = _as_raw_batch(model, first)
    if batch is None or not is_raw(model, batch.inputs):
        warn_of_held_scaling(model, "it is trained on these arrays as they are")
        model = _with_columns(model, first)
    if batch is None:
        return model, data
    if first is data:
        model, examples = labelled(_scaling_raw_data(model, batch), batch, learn=whole)
        return model, _arrays_if_small(model, examples)
    if whole and isinstance(data, Sequence) and holds_objects(batch.labels) and len(labelled_outputs(model.graph)) == 1:
        joined = [label for pair in data for label in Batch(*pair).labels]
        model = _learn_labels(model, joined, fresh=not is_trained(model))[0]
    return trained_through(model, first), data


def for_evaluation(model: "Model", data: Any) -> tuple["Model", Any]:
    """As `for_training`, but nothing is learnt, and no sequence is padded where that could change a number."""
    if (batch := _as_raw_batch(model, data)) is not None:
        model, data = labelled(normalized(model) if is_raw(model, batch.inputs) else model, batch)
    if not isinstance(data, Examples):
        first, data = _first_batch(model, data)
        batch = _as_raw_batch(model, first)
        return normalized(model) if batch and is_raw(model, batch.inputs) else model, data
    if data.lengths is not None and not padding_is_harmless(reading_graph(model)):
        return model, replace(data, unpadded=True)
    return model, _arrays_if_small(model, data)


def trained_through(model: "Model", data: Any) -> "Model":
    """``model`` with what it learns from one of many batches: its classes, only if that shows them all."""
    if (batch := _as_raw_batch(model, data)) is None:
        return model
    model = _scaling_raw_data(model, batch)
    if is_raw(model, batch.inputs):
        model = _keeping(model, read_examples(model, batch.inputs, labelled=batch.labels is None))
    return _learn_labels(model, batch.labels, fresh=False)[0]


def as_arrays(model: "Model", data: Any) -> Any:
    """One batch, prepared if it needs that."""
    if (batch := _as_raw_batch(model, data)) is None:
        return data
    if is_raw(model, batch.inputs):
        warn_of_held_scaling(model, "this batch is unscaled")
    examples = labelled(model, batch)[1]
    return examples.batch()


def labelled(model: "Model", batch: Batch, *, learn: bool = False) -> tuple["Model", Examples]:
    """The examples of a batch of raw data or names, with their labels. To ``learn`` is to keep what they show."""
    if not is_raw(model, batch.inputs):
        arrays = model.checker(loss_nodes(model.graph)).inputs(batch.inputs, batch.input_mask)
        examples = Examples.of(arrays._replace(label_mask=_masks(model, batch.label_mask)))
    elif batch.input_mask is not None or batch.label_mask is not None:
        raise ValueError("masks go with arrays: raw data gets its own")
    else:
        examples = read_examples(model, batch.inputs, labelled=batch.labels is None)
    fresh = learn and not is_trained(model)
    model = _keeping(model, examples) if learn and is_raw(model, batch.inputs) else model
    given = examples.labels if batch.labels is None else batch.labels
    model, labels = _learn_labels(model, given, fresh=fresh)
    if examples.kept is not None and batch.labels is not None:
        labels = {name: _kept(each, examples) for name, each in labels.items()}
    graph = reading_graph(model)
    if (writer := model.attachment(Writer)) and given is not None and not labels:
        return model, writer.teach(examples, _texts(given), graph)
    return model, with_labels(examples, labels, graph, classes_of(model))


def _learn_labels(model: "Model", given: Any, *, fresh: bool) -> tuple["Model", Labels]:
    """The labels by output, and the model with classes for them. Texts for the model to write are left out."""
    graph = reading_graph(model)
    if (writer := model.attachment(Writer)) and holds_objects(given):
        return model.attach(writer.learn(_texts(given), graph)) if fresh else model, {}
    ports = labelled_outputs(graph)
    labels = {name: as_labels(each) for name, each in by_port(given, ports).items()}
    for port in ports if model.attachment(TextReader) else ():
        if isinstance(cells := labels.get(port.name), Words) and has_time(graph, port):  # tags between spaces
            labels[port.name] = Lists(text.split() for text in cells.texts)
        elif isinstance(cells, Words) and not (cells.exact or cells.order) and independent_classes(graph):
            labels[port.name] = Cells(cells, classes_of(model).get(port.name, ()))
    for port in (port for port in ports if port.name in labels and port.name not in classes_of(model)):
        each, width = labels[port.name], label_width(graph, port)
        if not isinstance(words := each.words if isinstance(each, Lists) else each, Words):
            continue
        if words.order and reconstructs(graph, port) and not port.classifies:  # the folders only sort its images
            del labels[port.name]
        elif words.exact and not port.classifies and width == 1:
            raise ValueError(f"{words.place(0)}: the output {port.name!r} takes numbers, not {words.texts[0]!r}")
        elif names := find_order(words, port, width, fresh=fresh or _shows_all(model, words, width)):
            model = named(model, classes_of(model) | {port.name: names})
    return model, labels


def _shows_all(model: "Model", words: Words, width: int | None) -> bool:
    """Whether ``words`` give an untrained model the classes that any fuller data would."""
    return words.exact and len(set(words.texts)) == max(width or 0, 2) and not is_trained(model)


def _texts(given: Any) -> Any:
    return given.texts if isinstance(given, Words) else given


def _scaling_raw_data(model: "Model", batch: Batch) -> "Model":
    if not (is_raw(model, batch.inputs) and held_scalings(model)):
        return model
    warn("the model's normaliser is now in its graph, so the trained model takes arrays unscaled too")
    return normalized(model)


def _first_batch(model: "Model", data: Any) -> tuple[Any, Any]:
    """The first of several batches, if looking disturbs nothing, or else ``data``; and the data to go on with."""
    if isinstance(data, list | tuple) and data and not _is_pair(data) and _is_pair(data[0]):
        return data[0], data
    if not model.attachment(Reader) or not isinstance(data, Iterator | FunctionType) or hasattr(data, "set_epoch"):
        return data, data
    batches = iter(data() if callable(data) else data)
    head = list(islice(batches, 1))
    begun = [chain(head, batches)]
    return head[0] if head else None, (lambda: begun.pop() if begun else data()) if callable(data) else begun[0]


def _keeping(model: "Model", examples: Examples) -> "Model":
    """``model`` with what the examples showed, and with the size of images that it leaves open."""
    for learnt in examples.learnt:
        model = model.attach(learnt)
    port = model.graph.inputs[0]
    if examples.lengths is not None or size_of(port):
        return model
    shape = np.shape(examples.batch(1).inputs.get(port.name))[1:]
    return model.attach(replace(preparation_of(model), input_shape=shape)) if len(shape) > 2 else model


def _kept(labels: Any, examples: Examples) -> Any:
    if (count := len(labels.texts if isinstance(labels, Words) else labels)) != examples.raw_count:
        raise ValueError(f"there are {examples.raw_count:,} examples before any is left out, but {count:,} labels")
    picked = pick(labels, np.asarray(examples.kept))
    return Lists(picked) if isinstance(labels, Lists) else picked


def _masks(model: "Model", masks: Any) -> dict[str, Any]:
    return {name: np.asarray(mask) for name, mask in by_port(masks, labelled_outputs(model.graph)).items()}


def _as_raw_batch(model: "Model", data: Any) -> Batch | None:
    """``data`` as one batch, if it is one and its inputs or its labels need steps."""
    if isinstance(data, str):
        raise TypeError(f"the data is the str {data!r:.60}: give a file or a folder as a pathlib.Path")
    if isinstance(data, dict) or is_frame(data):
        return Batch(data if is_raw(model, data) else as_table(data))
    if isinstance(data, os.PathLike | Table | Columns):
        return Batch(data)
    if isinstance(data, list) and data and isinstance(data[0], os.PathLike | dict | str):
        return Batch(data)
    if not _is_pair(data):
        return None
    batch = Batch(*data)
    return batch if is_raw(model, batch.inputs) or holds_objects(batch.labels) else None


def _is_pair(data: Any) -> bool:
    if isinstance(data, list):
        return (
            len(data) == 2 and not isinstance(data[0], tuple) and (hasattr(data[0], "shape") or holds_objects(data[0]))
        )
    return isinstance(data, Batch) or (isinstance(data, tuple) and len(data) == 2 and not isinstance(data[0], Batch))


def _with_columns(model: "Model", data: Any) -> "Model":
    """A model that is trained on a data frame of numbers finds those columns by name from then on."""
    if not (_is_pair(data) and is_frame(data[0])) or model.attachment(Reader) or held_scalings(model):
        return model
    table = as_table(data[0])
    if len(table.by_name) != table.width or "" in table.by_name or model.graph.inputs[0].shape != (table.width,):
        return model
    return model.attach(replace(preparation_of(model), feature_columns=table.header))


def _arrays_if_small(model: "Model", examples: Examples) -> Batch | Examples:
    """A few long sequences among short ones would make every batch long, so then each is padded by itself."""
    lengths = [0] if examples.lengths is None else examples.lengths
    uneven = max(lengths) > max(_SHORT, 4 * np.mean(lengths)) and padding_is_harmless(reading_graph(model))
    return examples if examples.streamed or uneven else examples.batch()
