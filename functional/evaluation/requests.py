"""The ``metrics=`` of `evaluate` and `fit`: figures by name, and the user's own functions."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, SupportsFloat

from functional.data.port_sizes import label_width
from functional.data.preparation import classes_of
from functional.evaluation import sequences
from functional.evaluation.classification import Classification, span_tags
from functional.evaluation.multilabel import Multilabel
from functional.evaluation.regression import Regression
from functional.evaluation.results import Report
from functional.generation.decoding import Decoding
from functional.graph.ports import Output
from functional.model import Model

Metric = str | Callable[[Any, Any], SupportsFloat]
Metrics = Metric | Iterable[Metric] | Mapping[str, Metric] | None

_SCORES = ("y_score", "y_prob", "y_proba", "scores", "probabilities")


class Request(NamedTuple):
    """A ``metric`` of the report on ``output``, or with no output, of the sequences that the model writes."""

    name: str
    metric: Metric
    output: str | None

    def answer(self, reports: Mapping[str, Report], pairs: sequences.Pairs) -> float:
        """The figure."""
        if self.output is None:
            return sequences.FIGURES[str(self.metric)](pairs)
        report = reports[self.output]
        if isinstance(self.metric, str):
            return float(getattr(report, self.metric))
        if not (isinstance(report, Classification) or report.counted.all()):
            raise ValueError(f"{self.name} takes whole rows, but the mask leaves out single values: name a metric")
        reads_scores = set([*inspect.signature(self.metric).parameters][1:2]) & set(_SCORES)
        if isinstance(report, Multilabel):
            return float(self.metric(report.given, report.chances if reads_scores else report.chosen))
        if not reads_scores or isinstance(report, Regression):
            return float(self.metric(report.actual, report.predicted))
        if report.scores is None:
            raise ValueError(f"{self.name} reads scores, which are not kept for so many classes")
        return float(self.metric(report.actual, report.scores[:, 1] if report.classes == 2 else report.scores))


def reported_outputs(model: Model) -> list[Output]:
    """The outputs that get a report."""
    return [port for port in model.graph.outputs if port.takes_labels and port.predicted]


def read_requests(model: Model, metrics: Metrics) -> tuple[Request, ...]:
    """``metrics``, checked as far as that can be done before any data is run."""
    if not isinstance(metrics, Mapping):
        listed = [] if metrics is None else [metrics] if isinstance(metrics, str) or callable(metrics) else [*metrics]
        metrics = {_name(metric): metric for metric in listed}
        if len(metrics) < len(set(listed)):
            raise ValueError("two metrics have one name: give them in a dict, by name")
    return tuple(_request(model, name, metric) for name, metric in metrics.items())


def _name(metric: Metric) -> str:
    function = getattr(metric, "func", metric)
    return metric if isinstance(metric, str) else getattr(function, "__name__", type(function).__name__)


def _request(model: Model, name: str, metric: Metric) -> Request:
    if not (isinstance(metric, str) or callable(metric)):
        raise TypeError(f"a metric is a name or a function (actual, predicted), not {metric!r}")
    if metric in list(sequences.FIGURES):
        if len(model.graph.inputs) < 2 or not model.attachment(Decoding):
            raise ValueError(f"{metric} is for a model that writes a sequence for a source, and has a Decoding")
        return Request(name, metric, None)
    ports = reported_outputs(model)
    output, _, figure = metric.rpartition("/") if isinstance(metric, str) else ("", "", None)
    if (port := next((port for port in ports if output in ("", port.name)), None)) is None:
        raise ValueError(f"there is no output for the metric {name!r}; those with labels are {[p.name for p in ports]}")
    if figure is None:
        return Request(name, metric, port.name)
    known: tuple[str, ...] = Classification.FIGURES if port.classifies else Regression.FIGURES
    if port.yes_or_no and (width := label_width(model.graph, port)) != 1:
        known = Multilabel.FIGURES if width else tuple(dict.fromkeys((*known, *Multilabel.FIGURES)))
    if figure not in known:
        raise ValueError(
            f"output {port.name!r} has no metric {figure!r}; give a function, or one of {', '.join(known)}"
        )
    if figure.startswith("span_"):
        span_tags(classes_of(model).get(port.name, ()), needed=True)
    return Request(name, figure, port.name)
