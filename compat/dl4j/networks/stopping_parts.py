"""The termination conditions, score calculators and savers of early stopping."""

import math
import os
import time
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

from compat.dl4j.data import ROC, Evaluation, RegressionEvaluation, ROCBinary, ROCMultiClass, TimeUnit
from compat.dl4j.networks.arguments import as_arrays, batches, rewind
from compat.dl4j.networks.networks import Network
from compat.dl4j.networks.serializer import ModelGuesser


class TerminationCondition:
    """A subclass defines ``terminate(epoch, score, minimize)`` for epochs, or ``terminate(score)`` for updates."""

    def initialize(self) -> None:
        """Before each training."""


EpochTerminationCondition = IterationTerminationCondition = TerminationCondition


@dataclass
class MaxEpochsTerminationCondition(TerminationCondition):
    """Stops after so many epochs."""

    maxEpochs: int

    def terminate(self, epoch: int, score: float, minimize: bool = True) -> bool:
        return epoch + 1 >= self.maxEpochs


@dataclass
class ScoreImprovementEpochTerminationCondition(TerminationCondition):
    """Stops after so many epochs in which the score has not improved by more than ``minImprovement``."""

    maxEpochsWithNoImprovement: int
    minImprovement: float = 0.0

    def initialize(self) -> None:
        self._best: tuple[int, float] | None = None

    def terminate(self, epoch: int, score: float, minimize: bool = True) -> bool:
        cost = score if minimize else -score
        if self._best is None or self._best[1] - cost > self.minImprovement:
            self._best = epoch, cost
            return False
        return epoch >= self._best[0] + self.maxEpochsWithNoImprovement


@dataclass
class BestScoreEpochTerminationCondition(TerminationCondition):
    """Stops once the score is better than this."""

    bestExpectedScore: float
    lesserBetter: bool = True

    def terminate(self, epoch: int, score: float, minimize: bool = True) -> bool:
        return score < self.bestExpectedScore if minimize else score > self.bestExpectedScore


@dataclass
class MaxTimeIterationTerminationCondition(TerminationCondition):
    """Stops after this long."""

    amount: float
    unit: TimeUnit = TimeUnit.SECONDS

    def initialize(self) -> None:
        self._end = time.monotonic() + self.amount * float(self.unit.value)

    def terminate(self, score: float) -> bool:
        return time.monotonic() >= self._end


@dataclass
class MaxScoreIterationTerminationCondition(TerminationCondition):
    """Stops at a batch whose score is above this, or NaN."""

    maxScore: float

    def terminate(self, score: float) -> bool:
        return not score <= self.maxScore


@dataclass
class InvalidScoreIterationTerminationCondition(TerminationCondition):
    """Stops at a batch whose score is NaN or infinite."""

    def terminate(self, score: float) -> bool:
        return not math.isfinite(score)


@dataclass
class DataSetLossCalculator:
    """The loss on ``data``, with penalties: the mean over the examples, or their sum."""

    data: Any
    average: bool = True

    def calculateScore(self, network: Network) -> float:
        rewind(self.data)
        scores, sizes = np.array([(network.score(b), len(as_arrays(b.inputs)[0])) for b in batches(self.data)]).T
        return float(scores @ sizes / (sizes.sum() if self.average else 1))

    def minimizeScore(self) -> bool:
        return True


DataSetLossCalculatorCG = DataSetLossCalculator


@dataclass
class ClassificationScoreCalculator:
    """An ``Evaluation.Metric`` on ``data``."""

    metric: Any
    data: Any

    def evaluation(self) -> Any:
        """A new one."""
        return Evaluation()

    def calculateScore(self, network: Network) -> float:
        rewind(self.data)
        return float(network.doEvaluation(self.data, self.evaluation())[0].scoreForMetric(self.metric))

    def minimizeScore(self) -> bool:
        return bool(self.metric.minimize())


class RegressionScoreCalculator(ClassificationScoreCalculator):
    """A ``RegressionEvaluation.Metric`` on ``data``."""

    def evaluation(self) -> Any:
        return RegressionEvaluation()


class ROCScoreCalculator(ClassificationScoreCalculator):
    """``(ROCType, [Metric,] data)``: the area under a curve."""

    class ROCType(Enum):
        """The evaluation to use."""

        ROC = ROC
        BINARY = ROCBinary
        MULTICLASS = ROCMultiClass

    class Metric:
        """The curve."""

        AUC, AUPRC = ROC.Metric.AUROC, ROC.Metric.AUPRC

    def __init__(self, kind: ROCType, *arguments: object) -> None:
        super().__init__(*(self.Metric.AUC, *arguments)[-2:])
        self._kind = kind

    def evaluation(self) -> Any:
        return self._kind.value()


class AutoencoderScoreCalculator(RegressionScoreCalculator):
    """A ``RegressionEvaluation.Metric`` of the first layer's reconstruction of the features."""

    def calculateScore(self, network: Network) -> float:
        rewind(self.data)
        evaluation = self.evaluation()
        for batch in batches(self.data):
            features = as_arrays(batch.inputs)[0]
            evaluation.eval(features, network.getLayer(0).reconstruct(features))
        return float(evaluation.scoreForMetric(self.metric))


VAEReconErrorScoreCalculator = AutoencoderScoreCalculator


@dataclass
class VAEReconProbScoreCalculator:
    """Minus the first layer's reconstruction probability, or log-probability: its mean or its sum."""

    data: Any
    numSamples: int
    logProb: bool
    average: bool = True

    def calculateScore(self, network: Network) -> float:
        rewind(self.data)
        layer = network.getLayer(0)
        measure = layer.reconstructionLogProbability if self.logProb else layer.reconstructionProbability
        values = np.concatenate([measure(as_arrays(b.inputs)[0], self.numSamples) for b in batches(self.data)])
        return -float(values.mean() if self.average else values.sum())

    def minimizeScore(self) -> bool:
        return True


class InMemoryModelSaver:
    """Keeps the best and the latest network."""

    def __init__(self) -> None:
        self._kept: dict[str, Network] = {}

    def saveBestModel(self, network: Network, score: float) -> None:
        self._put("best", network)

    def saveLatestModel(self, network: Network, score: float) -> None:
        self._put("latest", network)

    def getBestModel(self) -> Network | None:
        return self._get("best")

    def getLatestModel(self) -> Network | None:
        return self._get("latest")

    def _put(self, which: str, network: Network) -> None:
        self._kept[which] = network.clone()

    def _get(self, which: str) -> Network | None:
        return self._kept.get(which)


class LocalFileModelSaver(InMemoryModelSaver):
    """Keeps them in ``directory``, as ``bestModel.bin`` and ``latestModel.bin``."""

    _noun = "Model"

    def __init__(self, directory: str | os.PathLike[str], encoding: object = None) -> None:
        self._folder = Path(directory)
        self._folder.mkdir(parents=True, exist_ok=True)

    def _put(self, which: str, network: Network) -> None:
        network.save(self._folder / f"{which}{self._noun}.bin")

    def _get(self, which: str) -> Network | None:
        return ModelGuesser.loadModelGuess(self._folder / f"{which}{self._noun}.bin")


class LocalFileGraphSaver(LocalFileModelSaver):
    """The same, as ``bestGraph.bin`` and ``latestGraph.bin``."""

    _noun = "Graph"
