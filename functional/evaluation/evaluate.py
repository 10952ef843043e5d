"""Runs a model over labelled data and gathers its figures."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np

from functional.activations import Softmax
from functional.data.batch import Batch, read_batch
from functional.data.sources import Source
from functional.evaluation.classification import Classification
from functional.evaluation.regression import Regression
from functional.model import Model
from functional.objective import output_loss, targets
from functional.ports import Output
from functional.signals import expand_mask
from functional.training.step import bare, check_batch
from functional.training.update import score

Report = Classification | Regression


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The ``loss``, penalties included, and a `Classification` or `Regression` for each of the labelled ``outputs``.

    It has the figures and the ``plot`` of its first output as its own: ``evaluation.accuracy``,
    ``evaluation.confusion_matrix``, ``evaluation.mse``. For another output, ``evaluation["name"].accuracy``.
    """

    loss: float
    outputs: dict[str, Report]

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
        return figures

    def __repr__(self) -> str:
        several = len(self.outputs) > 1
        reports = [f"\nOutput {name!r}\n{report}" if several else str(report) for name, report in self.outputs.items()]
        return "\n".join([f"loss {self.loss:.4g}", *reports])


def evaluate(model: Model, data: Any, *, batch_size: int | None = None) -> Evaluation:
    """The model's figures on ``data``, which is as for `fit`. Each unmasked time step or pixel counts as a row."""
    with model.numerics.scope():
        return evaluate_source(model, evaluation_source(model, data, batch_size))


def evaluation_source(model: Model, data: Any, batch_size: int | None = None) -> Source:
    """``data`` in batches for `evaluate_source`."""
    return Source(data, partial(check_batch, model), 256 if batch_size is None else batch_size)


def evaluate_source(model: Model, source: Source) -> Evaluation:
    """`evaluate`, on data that is already checked."""
    ports = [port for port in model.graph.outputs if port.takes_labels and port.predicted]
    parts: dict[str, list[Any]] = {port.name: [] for port in ports}
    sums = []
    for batch in source.batches():
        totals, rows = jax.device_get(_measure(bare(model), batch))
        sums.append(np.array(totals, float))
        for port in ports:
            if rows[port.name][0].shape == rows[port.name][1].shape:
                parts[port.name].append(_report(port, *rows[port.name]))
    totals, counts = np.sum(sums, 0).T
    reports = {name: type(found[0]).join(found) for name, found in parts.items() if found}
    return Evaluation(float((totals / counts).sum()), reports)


@jax.jit
def _measure(model: Model, batch: Batch) -> Any:
    """The (sum, count) of each part of the loss, and each output's labels, predictions and mask."""
    feed = read_batch(model.graph, batch)
    _, penalty, result = score(model, feed, training=False)
    totals: list[Any] = [(penalty * feed.size, feed.size)]
    rows = {}
    for port in model.graph.outputs:
        if port.loss is not None:
            losses, count = output_loss(port, result.signals, feed.labels)
            totals.append((losses.sum(), count))
        if port.takes_labels:
            signal = result.signals[port.name]
            labels, mask = targets(port, signal, feed.labels[port.name])
            rows[port.name] = labels, port.activation(signal.value), mask
    return totals, rows


def _report(port: Output, labels: Any, predictions: Any, mask: Any) -> Report:
    assert port.loss is not None
    counted = np.broadcast_to(True if mask is None else expand_mask(mask, labels.ndim) != 0, labels.shape)
    kept = counted.any(-1)
    labels, predictions, counted = labels[kept], predictions[kept], counted[kept]
    if not (port.loss.classifies or isinstance(port.activation, Softmax)):
        return Regression(labels, predictions, counted)
    if port.loss.independent_classes:
        return Classification.of(labels[counted][:, None], predictions[counted][:, None])
    return Classification.of(labels, predictions)
