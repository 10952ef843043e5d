"""Early stopping: the configuration, the trainer and its result. `stopping_parts` has what they are given."""

import math
from dataclasses import dataclass, field, replace
from enum import auto
from itertools import count
from typing import Any, ClassVar

from compat.dl4j.networks.arguments import batches, rewind
from compat.dl4j.networks.networks import MultiLayerNetwork, Network
from compat.dl4j.networks.stopping_parts import InMemoryModelSaver
from compat.dl4j.schema.javalike import JavaEnum, JavaMap


@dataclass
class EarlyStoppingConfiguration:
    """When to stop, how to score an epoch, and where to keep the best network."""

    scoreCalculator: Any = None
    epochTerminationConditions: tuple[Any, ...] = ()
    iterationTerminationConditions: tuple[Any, ...] = ()
    modelSaver: Any = field(default_factory=InMemoryModelSaver)
    evaluateEveryNEpochs: int = 1
    saveLastModel: bool = False

    class Builder:
        """Has a method for each field."""

        def __init__(self) -> None:
            self._draft = EarlyStoppingConfiguration()

        def __getattr__(self, name: str) -> Any:
            if name not in EarlyStoppingConfiguration.__dataclass_fields__:
                raise AttributeError(f"EarlyStoppingConfiguration.Builder has no method {name!r}")

            def setter(*values: object) -> Any:
                listed = tuple(values[0]) if len(values) == 1 and isinstance(values[0], list) else values
                setattr(self._draft, name, listed if name.endswith("Conditions") else values[0])
                return self

            return setter

        def build(self) -> "EarlyStoppingConfiguration":
            return replace(self._draft)

    def getModelSaver(self) -> Any:
        return self.modelSaver


class TerminationReason(JavaEnum):
    """Why training stopped. An error is raised here, so ``Error`` is never the reason."""

    Error = auto()
    IterationTerminationCondition = auto()
    EpochTerminationCondition = auto()


@dataclass
class EarlyStoppingResult:
    """Has a getter for each field. Epochs count from 0; with no scored epoch, there is no best network."""

    terminationReason: TerminationReason
    terminationDetails: str
    scoreVsEpoch: JavaMap[int, float]
    bestModelEpoch: int
    bestModelScore: float
    totalEpochs: int
    bestModel: Any

    TerminationReason: ClassVar[type[TerminationReason]] = TerminationReason

    def __getattr__(self, name: str) -> Any:
        if name.startswith("get") and (own := name[3:4].lower() + name[4:]) in self.__dict__:
            return lambda: self.__dict__[own]
        raise AttributeError(f"EarlyStoppingResult has no attribute {name!r}")


class EarlyStoppingTrainer:
    """Trains a network of either kind, in place, until a condition is met.

    ``listener`` may have ``onStart(conf, net)``, ``onEpoch(epoch, score, conf, net)`` and ``onCompletion(result)``.
    """

    def __init__(
        self, conf: EarlyStoppingConfiguration, network: object, data: object, listener: object = None
    ) -> None:
        if conf.scoreCalculator is None or conf.evaluateEveryNEpochs < 1:
            raise ValueError("early stopping needs a scoreCalculator, and evaluateEveryNEpochs of at least 1")
        if not conf.epochTerminationConditions and not conf.iterationTerminationConditions:
            raise ValueError("early stopping needs a termination condition, or it would never stop")
        network = network if isinstance(network, Network) else MultiLayerNetwork(network)
        self._conf, self._network, self._data, self._listener = conf, network, data, listener

    def setListener(self, listener: object) -> None:
        self._listener = listener

    def fit(self) -> EarlyStoppingResult:
        return self._train(self._network.fit)

    def pretrain(self) -> EarlyStoppingResult:
        return self._train(self._network.pretrain)

    def _train(self, train: object) -> EarlyStoppingResult:
        conf, network = self._conf, self._network
        minimize = conf.scoreCalculator.minimizeScore() if hasattr(conf.scoreCalculator, "minimizeScore") else True
        for condition in (*conf.epochTerminationConditions, *conf.iterationTerminationConditions):
            condition.initialize()
        self._tell("onStart", conf, network)
        self._scores: JavaMap[int, float] = JavaMap()
        self._best = -1
        for epoch in count():
            network.setEpochCount(epoch)  # as in DL4J: from 0, and an epoch is scored before it is counted
            if (met := self._train_epoch(train)) is not None:
                if conf.saveLastModel:
                    conf.modelSaver.saveLatestModel(network, network.score())
                return self._result(TerminationReason.IterationTerminationCondition, met, epoch)
            if epoch % conf.evaluateEveryNEpochs == 0:
                score = self._score_epoch(epoch, minimize)
                for condition in conf.epochTerminationConditions:
                    if condition.terminate(epoch, score, minimize):
                        return self._result(TerminationReason.EpochTerminationCondition, condition, epoch + 1)
        raise AssertionError("unreachable")

    def _train_epoch(self, train: Any) -> object:
        """Returns the condition that cut the epoch short, if one did."""
        network = self._network
        rewind(self._data)
        network._tell("onEpochStart")
        for batch in batches(self._data):
            train(batch)
            for condition in self._conf.iterationTerminationConditions:
                if condition.terminate(network.score()):
                    return condition
        network._tell("onEpochEnd")
        return None

    def _score_epoch(self, epoch: int, minimize: bool) -> float:
        conf, network, sign = self._conf, self._network, 1 if minimize else -1
        score = self._scores[epoch] = float(conf.scoreCalculator.calculateScore(network))
        record = self._scores.get(self._best, math.nan)
        if self._best < 0 or sign * score < sign * record or (math.isnan(record) and not math.isnan(score)):
            self._best = epoch
            conf.modelSaver.saveBestModel(network, score)
        if conf.saveLastModel:
            conf.modelSaver.saveLatestModel(network, score)
        self._tell("onEpoch", epoch, score, conf, network)
        return score

    def _result(self, reason: TerminationReason, condition: object, epochs: int) -> EarlyStoppingResult:
        best = self._conf.modelSaver.getBestModel() if self._best >= 0 else None
        score = self._scores.get(self._best, math.nan)
        result = EarlyStoppingResult(reason, str(condition), self._scores, self._best, score, epochs, best)
        self._tell("onCompletion", result)
        return result

    def _tell(self, event: str, *arguments: object) -> None:
        if hasattr(self._listener, event):
            getattr(self._listener, event)(*arguments)


EarlyStoppingGraphTrainer = EarlyStoppingTrainer
