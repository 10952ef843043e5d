"""Runs a model over labelled data and gathers its figures."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh

from functional.core.programs import bounded_jit
from functional.core.signals import expand_mask
from functional.data.batch import Batch, Feed, count_examples, read_batch
from functional.data.preparation import classes_of
from functional.data.sources import Source
from functional.evaluation.classification import Classification
from functional.evaluation.multilabel import Multilabel
from functional.evaluation.regression import Regression
from functional.evaluation.requests import Metrics, Request, read_requests, reported_outputs
from functional.evaluation.results import Evaluation, Evaluations, Report
from functional.evaluation.sequences import Ids, written_pairs
from functional.graph import Graph
from functional.graph.ports import Output
from functional.model import Model
from functional.model.ensembles import count_members, each_member, unstack
from functional.model.execution import run
from functional.model.model import require_model
from functional.model.objective import loss_nodes, sum_and_count, targets
from functional.model.preparing import as_arrays, for_evaluation
from functional.model.step import bare, length_padding
from functional.model.update import context_of, score
from functional.parallel.layouts import Layout, choose_layout

__all__ = ["Evaluation", "evaluate"]

EVALUATION_BATCH_SIZE = 256


class NotANumberError(ValueError):
    """An example's labels or predictions hold NaN, so no figure would mean anything."""


def evaluate(
    model: Model,
    data: Any,
    *,
    metrics: Metrics = None,
    batch_size: int | None = None,
    mesh: Mesh | None = None,
    own_share: bool = False,
) -> Evaluation:
    """The model's figures on ``data``. Each unmasked time step or pixel counts as a row.

    ``metrics`` are further figures: names, such as ``"roc_auc"`` or ``"bleu"``, and functions ``(actual, predicted)``,
    such as scikit-learn's. The other arguments are as for `fit`. On a mesh, every process gets the figures of all
    the data.
    """
    require_model(model, "evaluate")
    layout = Layout() if mesh is None and not own_share else choose_layout(mesh, own_share=own_share)
    with model.numerics.scope(model.params):
        model, data = for_evaluation(model, data)
        return evaluate_source(model, evaluation_source(model, data, batch_size), layout, read_requests(model, metrics))


def evaluation_source(model: Model, data: Any, batch_size: int | None = None) -> Source:
    """``data`` in batches for `evaluate_source`."""
    metrics = _metric_names(model.graph)
    check, pad = model.checker(loss_nodes(model.graph) + metrics), None if metrics else length_padding(model)
    return Source(
        data,
        lambda batch: check(as_arrays(model, batch)),
        EVALUATION_BATCH_SIZE if batch_size is None else batch_size,
        pad,
    )


def evaluate_source(
    model: Model, source: Source, layout: Layout = Layout(), requests: Sequence[Request] = ()
) -> Evaluation:
    """`evaluate`, on data that is already checked."""
    placed, members = layout.borrow(bare(model)), count_members(model)
    writes = any(request.output is None for request in requests)
    if writes and jax.process_count() > 1:
        raise ValueError("the metrics of written sequences need a single process")
    tallies = [
        _Tally(one, source, writes) for one in (unstack(model) if members and writes else [model] * (members or 1))
    ]
    for batch in layout.feed(source.batches()):
        measured = jax.device_get(_measure(layout, placed, batch))
        for index, tally in enumerate(tallies):
            try:
                if not tally.failure:
                    tally.add(batch, *(jax.tree.map(lambda x, i=index: x[i], measured) if members else measured))
            except NotANumberError as error:
                tally.failure = error
                if all(each.failure for each in tallies):
                    raise
    if failed := [index for index, tally in enumerate(tallies) if tally.failure]:
        warnings.warn(f"the members {failed} predict NaN, so their figures are NaN", stacklevel=3)
    if not members:
        return tallies[0].result(requests)
    return Evaluations([None if tally.failure else tally.result(requests) for tally in tallies])


class _Rows(NamedTuple):
    """What a batch leaves of one output. ``decoded`` are the ids of the best path, where the loss chooses one."""

    labels: Any
    predictions: Any
    mask: Any
    decoded: Any


class _Tally:
    """One model's results, batch by batch."""

    def __init__(self, model: Model, source: Source, writes: bool) -> None:
        self._model, self._source, self._writes, self._examples = model, source, writes, 0
        self._sums: list[Any] = []
        self._parts: dict[str, list[Any]] = {port.name: [] for port in reported_outputs(model)}
        self._pairs: list[tuple[Ids, Ids]] = []
        self.failure: NotANumberError | None = None

    def add(self, batch: Batch, totals: Iterable[Any], rows: dict[str, _Rows]) -> None:
        self._sums.append(np.array(totals, float))
        for port in reported_outputs(self._model):
            if rows[port.name].labels.shape == rows[port.name].predictions.shape:
                self._parts[port.name].append(self._report(port, *rows[port.name]))
        if self._writes:
            self._pairs += written_pairs(self._model, jax.device_get(batch))
        self._examples += count_examples(batch)

    def result(self, requests: Sequence[Request]) -> Evaluation:
        totals, counts = np.sum(self._sums, 0).T
        reports = {name: type(found[0]).join(found) for name, found in self._parts.items() if found}
        means, names = (totals / np.where(counts == 0, 1, counts)).tolist(), _metric_names(self._model.graph)
        found = Evaluation(sum(means[len(names) :]), reports, dict(zip(names, means, strict=False)))
        asked = (each for each in requests if each.name != each.metric or each.name not in found)
        return replace(found, metrics=found.metrics | {each.name: each.answer(reports, self._pairs) for each in asked})

    def _report(self, port: Output, labels: Any, predictions: Any, mask: Any, decoded: Any) -> Report:
        counted = np.broadcast_to(True if mask is None else expand_mask(mask, labels.ndim) != 0, labels.shape)
        labels, predictions = (np.asarray(x, np.promote_types(x.dtype, "float32")) for x in (labels, predictions))
        for what, values, cause in (("labels", labels, "it"), ("predictions", predictions, "its inputs")):
            if (holes := np.isnan(values)).any() and (rows := np.nonzero(holes & counted)[0]).size:
                example = self._source.place(self._examples + rows[0])
                raise NotANumberError(
                    f"the {what} of output {port.name!r} are NaN for example {example} (counting from 0): "
                    f"look for a missing value in {cause}"
                )
        kept, names = counted.any(-1), classes_of(self._model).get(port.name, ())
        labels, predictions, counted = labels[kept], predictions[kept], counted[kept]
        if not port.classifies:
            return Regression(labels, predictions, counted)
        if port.yes_or_no and labels.shape[1] > 1:
            return Multilabel(labels > 0.5, predictions, counted, names)
        report = Classification.of(labels, predictions)
        starts = (kept.cumsum(1) == 1)[kept] if kept.ndim == 2 else None
        predicted = report.predicted if decoded is None else decoded[kept]
        return replace(report, predicted=predicted, names=names, starts=starts)


@partial(bounded_jit, static_argnums=0)
def _measure(layout: Layout, model: Model, batch: Batch) -> Any:
    return layout.whole(each_member(_measure_one, model, read_batch(model.graph, layout.split(batch))))


def _measure_one(model: Model, feed: Feed) -> tuple[list[Any], dict[str, _Rows]]:
    """The (sum, count) of each metric and each part of the loss, and the rows of each output."""
    _, penalty, result = score(model, feed, training=False)
    totals: list[Any] = [(mean * feed.size, feed.size) for mean in (*_metric_means(model, feed), penalty)]
    rows = {}
    for port in model.graph.outputs:
        if port.loss is not None:
            totals.append(sum_and_count(port, result.signals, feed))
        if port.takes_labels:
            signal, decode = result.signals[port.name], getattr(port.loss, "decode", None)
            labels, mask = targets(port, signal, feed.labels[port.name])
            decoded = decode and decode(*signal, *(result.signals[name] for name in port.extras))
            rows[port.name] = _Rows(port.unscaled(labels), port.unscaled(port.activation(signal.value)), mask, decoded)
    return totals, rows


def _metric_names(graph: Graph) -> tuple[str, ...]:
    return tuple(port.name for port in graph.outputs if port.metric)


def _metric_means(model: Model, feed: Feed) -> list[Any]:
    graph, context = model.graph, context_of(model, feed.size, training=False)
    names = _metric_names(graph)
    signals = run(graph, model.params, model.statistics, feed.inputs, context, names, numerics=model.numerics).signals
    return [port.activation(signals[port.name].value).mean() for port in graph.outputs if port.metric]
