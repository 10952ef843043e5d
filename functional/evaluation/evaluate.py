"""Runs a model over labelled data and gathers its figures."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from functional.activations import Softmax
from functional.core.signals import Signal, expand_mask
from functional.data.batch import Batch, Feed, read_batch
from functional.data.sources import Source
from functional.evaluation.classification import Classification
from functional.evaluation.regression import Regression
from functional.graph import Graph
from functional.graph.ports import Output
from functional.model import Model
from functional.model.execution import run
from functional.model.objective import loss_nodes, output_loss, targets
from functional.model.preparing import as_arrays, for_evaluation
from functional.model.step import bare, length_padding
from functional.model.update import context_of, score
from functional.parallel.layouts import Layout, choose_layout

Report = Classification | Regression

EVALUATION_BATCH_SIZE = 256


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The ``loss``, penalties included, and a `Classification` or `Regression` for each of the labelled ``outputs``.

    It has the figures and the ``plot`` of its first output as its own: ``evaluation.accuracy``,
    ``evaluation.confusion_matrix``, ``evaluation.mse``. For another output, ``evaluation["name"].accuracy``.
    ``metrics`` has the mean of each output that is marked as a ``metric``.
    """

    loss: float
    outputs: dict[str, Report]
    metrics: dict[str, float] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Report:
        return self.outputs[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not self.outputs:
            raise AttributeError(name)
        return getattr(next(iter(self.outputs.values())), name)

    def figures(self) -> dict[str, float]:
        """The headline figures, by name; those of later outputs as ``output/name``."""
        figures = {"loss": self.loss}
        for index, (output, report) in enumerate(self.outputs.items()):
            figures |= {f"{output}/{name}" if index else name: value for name, value in report.figures().items()}
        return figures | {f"metric/{name}" if name in figures else name: value for name, value in self.metrics.items()}

    def __repr__(self) -> str:
        several = len(self.outputs) > 1
        reports = [f"\nOutput {name!r}\n{report}" if several else str(report) for name, report in self.outputs.items()]
        metrics = [f"{name} {value:.4g}" for name, value in self.metrics.items()]
        return "\n".join([f"loss {self.loss:.4g}", *metrics, *reports])


def evaluate(
    model: Model, data: object, *, batch_size: int | None = None, mesh: Mesh | None = None, own_share: bool = False
) -> Evaluation:
    """The model's figures on ``data``. Each unmasked time step or pixel counts as a row.

    The arguments are as for `fit`. On a mesh, every process gets the figures of all the data.
    """
    layout = Layout() if mesh is None and not own_share else choose_layout(mesh, own_share=own_share)
    with model.numerics.scope(model.params):
        model, data = for_evaluation(model, data)
        return evaluate_source(model, evaluation_source(model, data, batch_size), layout)


def evaluation_source(model: Model, data: object, batch_size: int | None = None) -> Source:
    """``data`` in batches for `evaluate_source`."""
    metrics = _metric_names(model.graph)
    check, pad = model.checker(loss_nodes(model.graph) + metrics), None if metrics else length_padding(model)
    return Source(
        data,
        lambda batch: check(as_arrays(model, batch)),
        EVALUATION_BATCH_SIZE if batch_size is None else batch_size,
        pad,
    )


def evaluate_source(model: Model, source: Source, layout: Layout = Layout()) -> Evaluation:
    """`evaluate`, on data that is already checked."""
    ports = [port for port in model.graph.outputs if port.takes_labels and port.predicted]
    parts: dict[str, list[Any]] = {port.name: [] for port in ports}
    sums, placed = [], layout.borrow(bare(model))
    for batch in layout.feed(source.batches()):
        totals, rows = jax.device_get(_measure(layout, placed, batch))
        sums.append(np.array(totals, float))
        for port in ports:
            if rows[port.name][0].shape == rows[port.name][1].shape:
                parts[port.name].append(_report(port, *rows[port.name]))
    totals, counts = np.sum(sums, 0).T
    reports = {name: type(found[0]).join(found) for name, found in parts.items() if found}
    means, metrics = (totals / np.where(counts == 0, 1, counts)).tolist(), _metric_names(model.graph)
    return Evaluation(sum(means[len(metrics) :]), reports, dict(zip(metrics, means, strict=False)))


@partial(jax.jit, static_argnums=0)
def _measure(layout: Layout, model: Model, batch: Batch) -> Any:
    """The (sum, count) of each metric and each part of the loss, and each output's labels, predictions and mask."""
    feed = read_batch(model.graph, layout.split(batch))
    _, penalty, result = score(model, feed, training=False)
    totals: list[Any] = [(mean * feed.size, feed.size) for mean in (*_metric_means(model, feed), penalty)]
    rows = {}
    for port in model.graph.outputs:
        if port.loss is not None:
            totals.append(_sum_and_count(port, result.signals, feed))
        if port.takes_labels:
            signal = result.signals[port.name]
            labels, mask = targets(port, signal, feed.labels[port.name])
            rows[port.name] = port.unscaled(labels), port.unscaled(port.activation(signal.value)), mask
    return layout.whole((totals, rows))


def _metric_names(graph: Graph) -> tuple[str, ...]:
    return tuple(port.name for port in graph.outputs if port.metric)


def _metric_means(model: Model, feed: Feed) -> list[Any]:
    graph, context = model.graph, context_of(model, feed.size, training=False)
    names = _metric_names(graph)
    signals = run(graph, model.params, model.statistics, feed.inputs, context, names, numerics=model.numerics).signals
    return [port.activation(signals[port.name].value).mean() for port in graph.outputs if port.metric]


def _sum_and_count(port: Output, signals: dict[str, Signal], feed: Feed) -> tuple[Any, Any]:
    """A batch's part in an output's loss over all the data. A count of 0 throughout leaves the plain sum."""
    losses, count = output_loss(port, signals, feed.labels)
    total = losses.sum(dtype=jnp.promote_types(losses.dtype, "float32"))
    if not signals[port.name].value.ndim:  # the graph has already reduced it
        return total * feed.size, feed.size
    if port.reduction == "sum":
        return total, 0
    mask = targets(port, signals[port.name], feed.labels.get(port.name)).mask
    return total, count if port.reduction == "examples" or mask is None else count * mask.any()


def _report(port: Output, labels: Any, predictions: Any, mask: Any) -> Report:
    assert port.loss is not None
    counted = np.broadcast_to(True if mask is None else expand_mask(mask, labels.ndim) != 0, labels.shape)
    labels, predictions = (np.asarray(x, np.promote_types(x.dtype, "float32")) for x in (labels, predictions))
    kept = counted.any(-1)
    labels, predictions, counted = labels[kept], predictions[kept], counted[kept]
    if not (port.loss.classifies or isinstance(port.activation, Softmax)):
        return Regression(labels, predictions, counted)
    if port.loss.independent_classes:
        return Classification.of(labels[counted][:, None], predictions[counted][:, None])
    return Classification.of(labels, predictions)
