"""A model with its labelled data: from ``--data``, or from the provider that a Paddle config names."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import functional
from compat.cli.data import feeding
from compat.cli.options import DataOptions, ModelOptions
from compat.common.sources import SourceFile
from compat.formats import format_of
from functional import Evaluation, Model, load
from functional.checkpoints.folder import is_checkpoint
from functional.data.preparation import classes_of
from functional.model.naming import inheriting


class Training(NamedTuple):
    """The options of ``train`` that bear on its data. ``resumed`` is the folder of a run to go on with."""

    test_data: str | None
    holdout: float | None
    scale_labels: bool
    resumed: Path | None


@dataclass(frozen=True)
class Job:
    """``train`` and ``test`` are as `functional.fit` takes them, or ``None``."""

    model: Model
    train: Any
    test: Any
    for_testing: Callable[[Model], Model] = lambda model: model

    @property
    def classes(self) -> dict[str, tuple[str, ...]]:
        """The names of the classes, by output."""
        return classes_of(self.model)

    def evaluate(self, model: Model, data: Any, batch_size: int | None = None, **options: Any) -> Evaluation:
        """`functional.evaluate`, of the model as its format tests it."""
        return functional.evaluate(self.for_testing(model), data, batch_size=batch_size, **options)


@contextmanager
def open_job(
    source: ModelOptions, reading: DataOptions, batch_size: int | None, training: Training | None = None
) -> Iterator[Job]:
    """The job for ``train``, or without ``training`` for ``evaluate``. Its data can be read only within."""
    if reading.data is None:
        with _provided(source, reading, batch_size, training) as job:
            yield job
    elif training is None:
        model, test = feeding.for_testing(source.trained(source.load()), reading.data, reading)
        yield Job(model, None, test)
    else:
        data, model, scale_labels = reading.data, source.load(), training.scale_labels
        if training.resumed and is_checkpoint(training.resumed):  # it must see the data as the run has so far
            model, scale_labels = inheriting(model.with_scaling(), load(training.resumed)), False
            reading = replace(reading, scale=None, normalizer=None)
        yield Job(
            *feeding.for_training(model, data, reading, training.test_data, training.holdout, scale_labels=scale_labels)
        )


@contextmanager
def _provided(
    source: ModelOptions, reading: DataOptions, batch_size: int | None, training: Training | None
) -> Iterator[Job]:
    form = format_of(SourceFile.of(source.model))
    if form.job is None:
        raise ValueError("give the data with --data: a CSV or .npz file, a folder of images, digits, iris or mnist")
    from compat.paddle.lowering.storage import averaged

    arguments = source.arguments()
    if unknown := sorted(arguments.keys() - {"values", "weights", "version", "seed"}):
        raise ValueError(f"a Paddle config does not take --{unknown[0].replace('_', '-')}")
    if reading != DataOptions() or (training and (training.test_data or training.holdout or training.scale_labels)):
        raise ValueError("the options about data go with --data; without it, the config's provider gives the data")
    with form.function("job")(source.model, batch_size=batch_size, **arguments) as job:
        if (job.test if training is None else job.train) is None:
            raise ValueError(
                f"{source.model} names no {'training' if training else 'test'} data: give some with --data"
            )
        yield Job(job.model if training else source.trained(job.model), job.train, job.test, for_testing=averaged)
