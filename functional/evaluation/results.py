"""What `evaluate` returns."""

from collections.abc import Iterator, KeysView, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from functional.display.tables import format_table
from functional.evaluation.classification import Classification
from functional.evaluation.multilabel import Multilabel
from functional.evaluation.regression import Regression

Report = Classification | Multilabel | Regression


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The ``loss``, penalties included, and a report for each of the labelled ``outputs``.

    It has the figures and the ``plot`` of its first output as its own: ``evaluation.accuracy``,
    ``evaluation.confusion_matrix``, ``evaluation.mse``. For another output, ``evaluation["name"].accuracy``.
    ``metrics`` has those that were asked for, and the mean of each output that is marked as a ``metric``.
    ``dict(evaluation)`` has the `figures`.
    """

    loss: float
    outputs: dict[str, Report]
    metrics: dict[str, float] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Any:
        return self.outputs[name] if name in self.outputs else self.figures()[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not (self.outputs or name in self.metrics):
            raise AttributeError(name)
        report = next(iter(self.outputs.values()), None)
        return getattr(report, name, self.metrics[name]) if name in self.metrics else getattr(report, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> KeysView[str]:
        """The names of the `figures`."""
        return self.figures().keys()

    def figures(self) -> dict[str, float]:
        """The headline figures and the metrics, by name; those of later outputs as ``output/name``."""
        figures = {"loss": self.loss}
        for index, (output, report) in enumerate(self.outputs.items()):
            figures |= {f"{output}/{name}" if index else name: value for name, value in report.figures().items()}
        return figures | {f"metric/{name}" if name in figures else name: value for name, value in self.metrics.items()}

    def __repr__(self) -> str:
        several = len(self.outputs) > 1
        reports = [f"\nOutput {name!r}\n{report}" if several else str(report) for name, report in self.outputs.items()]
        metrics = [f"{name} {value:.4g}" for name, value in self.metrics.items()]
        return "\n".join([f"loss {self.loss:.4g}", *metrics, *reports])


class Evaluations(Evaluation):
    """An ensemble's: each figure has a first axis, with NaN for a member that predicts NaN.

    ``members`` has each one's own `Evaluation`, and ``None`` for such a member.
    """

    members: Sequence[Any]

    def __init__(self, members: Sequence[Any]) -> None:
        object.__setattr__(self, "members", members)

    def __getitem__(self, name: str) -> Any:
        return _gathered([None if each is None else each[name] for each in self.members])

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or name in ("members", "figures", "keys"):
            return super().__getattribute__(name)
        return _gathered([None if each is None else getattr(each, name) for each in self.members])

    def figures(self) -> dict[str, Any]:
        figures: dict[str, Any] = _gathered([None if each is None else each.figures() for each in self.members])
        return figures

    def __repr__(self) -> str:
        figures = self.figures()
        rows = [
            (str(n), *(f"{value:.4g}" for value in row)) for n, row in enumerate(zip(*figures.values(), strict=True))
        ]
        return format_table(("member", *figures), rows)


def _gathered(values: Sequence[Any]) -> Any:
    """The members' ``values`` as one: arrays, a dict of them, reports, or a function that calls each."""
    first = next(value for value in values if value is not None)
    if isinstance(first, Report):
        return Evaluations(values)
    if isinstance(first, dict):
        return {name: _gathered([None if each is None else each[name] for each in values]) for name in first}
    if callable(first):
        return lambda: [None if each is None else each() for each in values]
    if isinstance(first, tuple | int):  # names and counts, which the members share
        return first
    return np.array([np.full(np.shape(first), np.nan) if value is None else value for value in values])
