"""Listeners. Where DL4J's write to its log, these print."""

import os
import tempfile
import time
from enum import auto
from pathlib import Path
from typing import Any, Self

from compat.dl4j.data import Evaluation
from compat.dl4j.networks.arguments import rewind
from compat.dl4j.networks.networks import Network
from compat.dl4j.networks.views import Pair
from compat.dl4j.schema.javalike import JavaEnum, JavaList
from functional import Model


class TrainingListener:
    """Override what matters to you.

    All the updates of one batch run as one compiled step. `iterationDone` is then called for each, with its own
    ``score()``, and with the parameters as they are after the last.
    """

    def iterationDone(self, model: Network, iteration: int, epoch: int) -> None:
        """After an update. ``iteration`` counts from 0."""

    def onEpochStart(self, model: Network) -> None:
        """Before a pass over an iterator."""

    def onEpochEnd(self, model: Network) -> None:
        """After a pass over an iterator."""


BaseTrainingListener = IterationListener = TrainingListener


class PeriodicListener(TrainingListener):
    """Calls `report` at every ``frequency``-th update."""

    def __init__(self, frequency: int = 1) -> None:
        self.frequency = max(frequency, 1)

    def iterationDone(self, model: Network, iteration: int, epoch: int) -> None:
        if iteration % self.frequency == 0:
            self.report(model, iteration)

    def report(self, model: Network, iteration: int) -> None:
        raise NotImplementedError


class ScoreIterationListener(PeriodicListener):
    """Prints the score."""

    def __init__(self, printIterations: int = 10) -> None:
        super().__init__(printIterations)

    def report(self, model: Network, iteration: int) -> None:
        print(f"Score at iteration {iteration} is {model.score()}")


class CollectScoresListener(PeriodicListener):
    """Keeps the scores."""

    def __init__(self, frequency: int = 1, logScore: bool = False) -> None:
        super().__init__(frequency)
        self._scores: JavaList[Pair] = JavaList()
        self._prints = logScore

    def report(self, model: Network, iteration: int) -> None:
        self._scores.append(Pair(iteration, model.score()))
        if self._prints:
            ScoreIterationListener().report(model, iteration)

    def getListIteration(self) -> JavaList[int]:
        return JavaList(iteration for iteration, _ in self._scores)

    def getListScore(self) -> JavaList[float]:
        return JavaList(score for _, score in self._scores)

    def getScoreVsIter(self) -> JavaList[Pair]:
        return self._scores

    def exportScores(self, path: str | os.PathLike[str], delimiter: str = "\t") -> None:
        rows = [("Iteration", "Score"), *self._scores]
        Path(path).write_text("".join(f"{iteration}{delimiter}{score}\n" for iteration, score in rows))


class CollectScoresIterationListener(CollectScoresListener):
    """Keeps the scores, under its own count of updates, which starts at 1."""

    _calls = 0

    def iterationDone(self, model: Network, iteration: int, epoch: int) -> None:
        self._calls += 1
        super().iterationDone(model, self._calls, epoch)


class PerformanceListener(PeriodicListener):
    """Prints the updates and the examples per second since its last report."""

    def __init__(self, frequency: int = 1, reportScore: bool = False, reportGC: bool = False) -> None:
        super().__init__(frequency)
        self._reports_score = reportScore
        self._since: tuple[float, int, int] | None = None

    def report(self, model: Network, iteration: int) -> None:
        now = time.perf_counter(), model.getIterationCount(), int(model.model.examples)
        if self._since is not None and now[1] > self._since[1]:
            seconds, updates, examples = (a - b for a, b in zip(now, self._since, strict=True))
            rates = f"batches/sec: {updates / seconds:.3f}; samples/sec: {examples % 2**32 / seconds:.3f}"
            print(f"iteration {iteration}; {rates}" + (f"; score: {model.score()}" if self._reports_score else ""))
        elif self._since is not None:
            return
        self._since = now


class InvocationType(JavaEnum):
    """When an `EvaluativeListener` runs."""

    ITERATION_END = auto()
    EPOCH_START = auto()
    EPOCH_END = auto()


class EvaluativeListener(TrainingListener):
    """Evaluates on ``data`` and prints the figures: ``(data, frequency[, InvocationType][, evaluations...])``."""

    def __init__(self, data: Any, frequency: int = 1, *options: Any) -> None:
        self._data, self._frequency, self._calls = data, max(frequency, 1), 0
        self._moment = next((option for option in options if isinstance(option, str)), InvocationType.ITERATION_END)
        self._evaluations = JavaList(option for option in options if not isinstance(option, str))
        self._evaluations = self._evaluations or JavaList([Evaluation()])

    def getEvaluations(self) -> JavaList[Any]:
        return self._evaluations

    def iterationDone(self, model: Network, iteration: int, epoch: int) -> None:
        self._invoke(model, InvocationType.ITERATION_END)

    def onEpochStart(self, model: Network) -> None:
        self._invoke(model, InvocationType.EPOCH_START)

    def onEpochEnd(self, model: Network) -> None:
        self._invoke(model, InvocationType.EPOCH_END)

    def _invoke(self, model: Network, moment: InvocationType) -> None:
        if moment != self._moment:
            return
        self._calls += 1
        if (self._calls - 1) % self._frequency == 0:
            rewind(self._data)
            for evaluation in self._evaluations:
                evaluation.reset()
            for evaluation in model.doEvaluation(self._data, *self._evaluations):
                print(evaluation.stats())


class FileStatsStorage:
    """A folder of TensorBoard events."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)


class InMemoryStatsStorage(FileStatsStorage):
    """TensorBoard reads only files, so this is a new temporary folder."""

    def __init__(self) -> None:
        super().__init__(tempfile.mkdtemp(prefix="dl4jax-events-"))


class UIServer:
    """Starts no server: `attach` prints the command that shows a storage in TensorBoard."""

    @classmethod
    def getInstance(cls) -> Self:
        return cls()

    def attach(self, storage: FileStatsStorage) -> None:
        print(f"To watch the training: tensorboard --logdir {storage.folder}")

    def stop(self) -> None:
        """There is nothing to stop."""


class StatsListener(PeriodicListener):
    """Writes the graph, the score, the rate and histograms for TensorBoard, to a storage or a folder."""

    def __init__(self, storage: FileStatsStorage | str | os.PathLike[str], listenerFrequency: int = 1) -> None:
        from functional.tensorboard import EventLog

        super().__init__(listenerFrequency)
        self._log = EventLog(storage.folder if isinstance(storage, FileStatsStorage) else storage)
        self._before: Model | None = None

    def report(self, model: Network, iteration: int) -> None:
        now = model.model
        if self._before is None:
            self._log.graph(now)
        self._log.progress(now.replace(step=now.step * 0 + iteration), model.score())
        if self._before is None or now.params is not self._before.params:
            self._log.histograms(now, self._before)
        self._before = now
